//! The lab's cost files, and the lists that its web page uploads. An input's first byte picks the
//! kind of file.
//!
//! Lists are uploaded as the page uploads them, to a server in this process on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{LazyLock, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::hazmat;
use evosign::rsa::KeySpec;
use evosign_lab::{Periods, Question, Server, Watch};
use serde_json::{Value, json};

use crate::input::utf16;

static PAGE: LazyLock<Mutex<Page>> = LazyLock::new(|| Mutex::new(Page::open()));

struct Page {
    stream: BufReader<TcpStream>,
    host: String,
    query: String,
}

pub(super) fn check(input: &[u8]) -> bool {
    match input {
        [b'c', file @ ..] => costs(file),
        [b'm', file @ ..] => messages("list.txt", file),
        [b't', file @ ..] => messages("list.csv", file),
        [b'k', file @ ..] => reads_back("read-keys", "public", file),
        [b's', file @ ..] => reads_back("read-signatures", "text", file),
        [b'r', file @ ..] => reads_back("read-rests", "text", file),
        _ => false,
    }
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let key = hazmat::rsa_key_from_seed(&KeySpec::new(512).allow_weak(true), &[1; 32]).unwrap();
    let keys = format!("kGroup: small\nLabel: one\n{}", key.public_key().to_pem());
    let typed = [
        "cscheme,keygen,sign,verify,update,signature_bytes\ned25519,10,11,47,,64\n\
         isum(8, ed25519),2560,11,50.5,1e1,320\nTotal,1,2,3\n",
        "cCosts\n\nScheme;Keygen (s);Sign [µs];Verify (ms);GenUp (ns)\r\n\"a;b\";1.000,5;2,25;3;n/a\r\n",
        "m=1+1\n\n10 € für Zoë\r\n",
        "tNo.;Message\n1;'=1+1\n2;\"a, b; \"\"c\"\"\"\n",
        "skey,padding,hash,hash_bits,message,signature\n1,iso9796,shake128,256,2,00ff\n",
        "r0\n1 00ff\n",
        &keys,
    ];
    let wide = [b"t".to_vec(), utf16(b"one\n\"two\nlines\"\n")].concat();
    typed.map(Vec::from).into_iter().chain([wide]).collect()
}

fn costs(file: &[u8]) -> bool {
    let question = Question {
        verifications_per_signature: 10.0,
        signatures_per_update: 10.0,
        periods: Periods::Known(256),
        post_quantum: false,
        max_signature_bytes: None,
        costs: Some(("costs.csv".to_owned(), file.to_vec())),
    };
    let Ok(report) = question.answer(&Watch::default()) else { return false };
    assert!(!report.to_string().contains(|c: char| c.is_control() && c != '\n'));
    for ranked in report.to_json()["ranking"].as_array().unwrap() {
        assert!(ranked["cost"].as_f64().is_some_and(|cost| cost >= 0.0), "{ranked}");
    }
    true
}

fn messages(name: &str, file: &[u8]) -> bool {
    let Some(read) = upload("read-messages", name, file) else { return false };
    let again = upload("read-messages", "saved.csv", read["csv"].as_str().unwrap().as_bytes());
    assert_eq!(again.unwrap()["list"], read["list"]);
    true
}

/// Uploads `file`, then uploads the lab's saved form of it, found in the answer's `field`, and
/// asserts that both hold as many items.
fn reads_back(job: &str, field: &str, file: &[u8]) -> bool {
    let Some(read) = upload(job, "file", file) else { return false };
    let again = upload(job, "file", read[field].as_str().unwrap().as_bytes()).unwrap();
    let count = |read: &Value| (read["count"].as_u64(), read["list"].as_array().map(Vec::len));
    assert_eq!(count(&again), count(&read));
    true
}

fn upload(job: &str, name: &str, file: &[u8]) -> Option<Value> {
    let mut page = PAGE.lock().unwrap_or_else(PoisonError::into_inner);
    let job = json!({ "job": job, "file": { "name": name, "base64": STANDARD.encode(file) } });
    assert!(page.post("start", &job.to_string())["id"].is_u64());
    for _ in 0..100_000 {
        let answer = page.post("poll", "");
        // This is the error that the server reports when a job panics.
        assert_ne!(answer["error"], "the measurement broke down");
        if answer.get("stage").is_none() {
            return answer.get("result").cloned();
        }
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    panic!("the lab hangs")
}

impl Page {
    fn open() -> Self {
        let server = Server::bind(0).unwrap();
        let url = server.url();
        let (host, query) = url.trim_start_matches("http://").split_once('/').unwrap();
        std::thread::spawn(|| server.run());
        let stream = BufReader::new(TcpStream::connect(host).unwrap());
        Self { stream, host: host.to_owned(), query: query.to_owned() }
    }

    fn post(&mut self, path: &str, body: &str) -> Value {
        let (Self { stream, host, query }, len) = (self, body.len());
        let request = format!(
            "POST /{path}{query} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {len}\r\n\r\n{body}"
        );
        stream.get_mut().write_all(request.as_bytes()).unwrap();
        let head = stream.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let lengths =
            head.filter_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
        let mut answer = vec![0; lengths.sum()];
        stream.read_exact(&mut answer).unwrap();
        serde_json::from_slice(&answer).unwrap()
    }
}
