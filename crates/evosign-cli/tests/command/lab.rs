//! `evosign bench`, `advise` and the lab's server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Cronin and others' Table 1, for the long term.
const TABLE_1: &str =
    "scheme,keygen,sign,verify\nRSA,862,27.6,1.03\nDSA,58500,8.78,11.1\nECDSA,6.72,6.81,13.6\n";
/// Their Table 2, with the short-term bases.
const TABLE_2: &str = "scheme,keygen,sign,verify,update,gen+up
RSA,352,10.5,0.540,,
ECDSA,3.68,3.75,7.61,,
BMTree RSA,5630,10.5,4.47,635,654
ISum RSA,83300,10.4,0.576,1280,1610
Prod RSA,10500,10.5,1.08,959,997
MMM RSA,2980,10.5,1.08,1310,1320
BMTree ECDSA,123,3.75,66.7,14.4,14.9
ISum ECDSA,949,3.74,7.45,14.8,18.5
Prod ECDSA,124,3.73,14.9,11.5,12.0
MMM ECDSA,40.8,3.79,14.9,15.1,15.2
";

fn advice(costs: impl AsRef<[u8]>, flags: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("costs.csv", costs);
    sandbox.ok(&format!("advise --costs costs.csv --json {flags}")).json()
}

fn measured<'a>(report: &'a Value, scheme: &str, operation: &str) -> &'a Value {
    let is_wanted = |each: &&Value| {
        each["scheme"].as_str().unwrap().starts_with(scheme) && each["operation"] == operation
    };
    report["measurements"].as_array().unwrap().iter().find(is_wanted).unwrap()
}

#[test]
fn the_textbook_counts_are_cronins() {
    let schemes = "bmtree(8,ed25519) isum(8,ed25519) product(isum(4,ed25519),isum(4,ed25519)) mmm(8,ed25519) cardano";
    let report =
        Sandbox::new().ok(&format!("bench --textbook --trials 1 --json --scheme {schemes}")).json();
    for (scheme, expected) in [
        ("bmtree", [17.0, 2.0, 9.0, 1.0]),
        ("isum", [256.0, 4.0, 1.0, 1.0]),
        ("product", [32.0, 3.0, 2.0, 1.0]),
        ("mmm", [9.0, 4.0, 2.0, 1.0]),
        ("cardano", [64.0, 3.0, 1.0, 1.0]),
    ] {
        let counts = [
            ("keygen", "keys"),
            ("update", "keys"),
            ("verify", "verifications"),
            ("verify-cached", "verifications"),
        ];
        let counts = counts.map(|(operation, what)| {
            measured(&report, scheme, operation)[format!("base_{what}")].as_f64().unwrap().round()
        });
        assert_eq!(counts, expected, "{scheme}");
    }
    assert!(measured(&report, "isum", "keygen")["variance"].is_null());
}

#[test]
fn cronins_costs_give_cronins_choices() {
    let best = |costs: &str, flags: &str| advice(costs, flags)["ranking"][0]["scheme"].clone();
    let ratios = "--signatures-per-update 1e6 --verifications-per-signature";
    assert_ne!(best(TABLE_1, &format!("{ratios} 1")), "RSA");
    assert_eq!(best(TABLE_1, &format!("{ratios} 2")), "RSA");

    let without_sum = TABLE_2.replace("gen+up", "remark");
    for (costs, periods) in [(TABLE_2, ""), (&without_sum, ""), (&without_sum, "--periods 255")] {
        let choices = ["checkbook", "ca", "receipts"]
            .map(|name| best(costs, &format!("--use {name} {periods}")));
        assert_eq!(choices, ["ISum ECDSA", "ISum RSA", "ISum ECDSA"]);
    }
    let checkbook = advice(TABLE_2, "--use checkbook");
    let is_near = |value: &Value, expected: f64| (value.as_f64().unwrap() - expected).abs() < 0.03;
    assert!(is_near(&checkbook["ranking"][0]["cost"], 7.45 + 3.74 + 18.5));
    assert!(
        is_near(&checkbook["overhead"], 29.69 / 15.04)
            && checkbook["best_plain"]["scheme"] == "ECDSA"
    );
    assert!(is_near(
        &advice(without_sum, "--use checkbook --periods 255")["ranking"][0]["cost"],
        29.67
    ));
}

#[test]
fn a_cost_file_reads_the_same_however_it_was_saved() {
    let expected = advice(TABLE_1, "--use tls")["ranking"].clone();
    let german = "Kosten \"alt;;;\r\n\r\n Verify ;SCHEME;Sign;Key gen\r\n1,03;RSA;27,6;862\r\n;;;\r\n11,1;DSA;8,78;58.500\r\n13,6;ECDSA;6,81;6,72\r\nQuelle: Tabelle 1";
    let utf16 = format!("\u{feff}{}", TABLE_1.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let units = "scheme,keygen (secs),sign (ms),verify [msec]\nRSA,0.862,27.6,1.03\nDSA,58.5,8.78,11.1\nECDSA,0.00672,6.81,13.6";
    for file in
        [german.into(), utf16, TABLE_1.replace("58500", "\"58,500\"").into_bytes(), units.into()]
    {
        let ranking = advice(&file, "--use tls")["ranking"].clone();
        for at in 0..3 {
            let (found, wanted) = (&ranking[at], &expected[at]);
            assert!(
                (found["cost"].as_f64().unwrap() - wanted["cost"].as_f64().unwrap()).abs() < 1e-9
            );
            assert_eq!(found["scheme"], wanted["scheme"]);
        }
    }
    let unquoted = advice("scheme,keygen,sign,verify,update\nisum(8, ed25519),9,1,1,1", "--use ca");
    assert_eq!(unquoted["keygen"], "evosign keygen -o my --scheme 'isum(8, ed25519)'");

    let sandbox = Sandbox::new();
    for (rows, cause) in [
        ("a;1,280;2;3", "line 2: \"1,280\" may have decimals or thousands"),
        ("a;1,5;2.5;3", "different decimal marks"),
        ("a;1;-2;3", "line 2: \"-2\" is not a number"),
        ("a;1;NaN;3", "not a number"),
        ("\na;1;;3", "line 3: sign is missing"),
        ("a;1;2;3;4", "more cells"),
        ("a;1;2;3\na;1;2;4", "listed twice"),
    ] {
        sandbox.write("costs", format!("scheme;keygen;sign;verify\n{rows}"));
        sandbox.refuses("advise --use ca --costs costs", 2, cause);
    }
    sandbox.write("costs", "scheme,keygen (ops/s),sign (ops/s),verify (ops/s)\na,1,2,3");
    sandbox.refuses("advise --use ca --costs costs", 2, "the unit of");
    sandbox.write("costs", format!("scheme,keygen,sign,verify\n({}1", ",".repeat(1 << 20)));
    sandbox.refuses("advise --use ca --costs costs", 2, "costs");
    let zero = advice("scheme,keygen,sign,verify,update\nplain,9,1,1,0\nb,9,1,1,1", "--use ca");
    assert_eq!([&zero["ranking"][0]["scheme"], &zero["best_plain"]["scheme"]], ["b", "plain"]);
    sandbox.refuses("advise --use ca --costs a", 2, "no row names the columns");
}

#[test]
fn a_named_scheme_is_held_to_its_periods() {
    let sandbox = Sandbox::new();
    sandbox.ok("bench --scheme ed25519 isum(2,ed25519) mmm(8,ed25519) --trials 1 --csv measured");
    let advice = sandbox.ok("advise --use ca --costs measured --periods 100 --json").json();
    assert_eq!(advice["ranking"].as_array().unwrap().len(), 1);
    assert_eq!(advice["ranking"][0]["scheme"], "mmm(8, ed25519)");
    sandbox.refuses("advise --use ca --costs measured --periods 999", 2, "that many periods");
    for (row, cause) in [
        ("mmm(8, ed25519),9,1,1,", "needs a cost"),
        ("ed25519,9,1,1,1", "can have no update"),
        ("a,9,1,1,\nb,90,000,7,2,", "more cells"),
    ] {
        sandbox.write("costs", format!("scheme,keygen,sign,verify,update time\n{row}"));
        sandbox.refuses("advise --use ca --costs costs", 2, cause);
    }
}

#[test]
fn measured_advice_meets_the_demands_and_its_line_makes_a_key() {
    let sandbox = Sandbox::new();
    let advice = sandbox
        .ok("advise --use checkbook --periods 300 --post-quantum --max-signature-bytes 5000 --json")
        .json();
    assert_eq!(advice["ranking"].as_array().unwrap().len(), 1);
    let line = advice["keygen"].as_str().unwrap();
    assert_eq!(line, "evosign keygen -o my --scheme 'isum(9, ml-dsa-44)'");
    sandbox.shell(&line.replacen("evosign", crate::sandbox::EVOSIGN, 1));
    let real = sandbox.ok("bench --scheme isum(9,ml-dsa-44) --trials 1 --periods 2 --json").json();
    assert_eq!(
        measured(&real, "isum", "sign")["signature_bytes"],
        advice["ranking"][0]["signature_bytes"]
    );
    sandbox.refuses(
        "advise --use ca --post-quantum --max-signature-bytes 99",
        2,
        "no scheme meets",
    );
    sandbox.refuses("advise --use ca --signatures-per-update 0", 2, "must be from");
}

#[test]
fn names_stay_text_and_nothing_is_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("costs", "scheme,keygen,sign,verify\n=1+1,1,1,1\n</script><b>\x1b,2,2,2");
    let ran = sandbox.ok("advise --use ca --costs costs --csv out --html page");
    assert!(!ran.stdout.contains('\x1b') && !sandbox.text("page").contains("</script><b>"));
    assert!(sandbox.text("out").contains(",'=1+1,"));
    sandbox.refuses("advise --use ca --costs costs --csv out", 2, "already exists");
    sandbox.refuses("advise --use ca --costs costs --csv costs --force", 2, "both an input");
    sandbox.refuses("bench --scheme ed25519 --csv - --json", 2, "two results");
    sandbox.refuses("bench --scheme ed25519 --trials 0", 2, "must be from 1");
}

#[test]
fn force_replaces_every_report_whatever_it_quotes_but_never_a_key() {
    let sandbox = Sandbox::with_key("");
    sandbox.write("costs", "scheme,keygen,sign,verify\nPRIVATE KEY,1,1,1\nSQLite format 3,2,2,2");
    for (command, flags) in [
        ("advise --use ca --costs costs", &["csv", "html"][..]),
        ("bench --scheme isum(2,ed25519) --trials 2", &["csv", "html", "samples"]),
    ] {
        for flag in flags {
            let name = format!("{}.{flag}", &command[..5]);
            let line = format!("{command} --{flag} {name}");
            sandbox.ok(&line);
            sandbox.append(&name, "PRIVATE KEY of an earlier run");
            sandbox.refuses(&line, 2, "hint: add --force");
            sandbox.ok(&format!("{line} --force"));
            assert!(!sandbox.text(&name).contains("an earlier run"), "{line}");
            sandbox.refuses(&format!("{command} --{flag} my.key --force"), 2, "never overwritten");
        }
    }
}

#[test]
fn force_spares_a_key_that_was_appended_to_a_report() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("rsa keygen -o rsa --bits 2048");
    sandbox.write("crl", "-----BEGIN X509 CRL-----\nAAAA\n-----END X509 CRL-----\n");
    sandbox.write("minisign", "untrusted comment: minisign encrypted secret key\nRWRT\n");
    sandbox.write("cardano", "{\n    \"cborHex\": \"5820\"\n}\n");
    sandbox.write("one-line", r#"{"type":"","cborHex":"5820"}"#);
    for key in ["rsa.pem", "my.key", "my.pub", "crl", "minisign", "cardano", "one-line"] {
        sandbox.write("r.csv", "table,row,column,value\n");
        sandbox.append("r.csv", sandbox.read(key));
        let line = "bench --scheme ed25519 --trials 2 --csv r.csv --force";
        sandbox.refuses(line, 2, "never overwritten");
    }
    let line = "bench --scheme ed25519 --trials 2 --html r.html --force";
    sandbox.ok(line);
    sandbox.append("r.html", sandbox.read("rsa.pem"));
    sandbox.refuses(line, 2, "never overwritten");
}

#[test]
fn advice_that_finds_no_scheme_names_the_periods_that_would_give_one() {
    let sandbox = Sandbox::new();
    let demands = "advise --use ca --post-quantum --max-signature-bytes 4000";
    let refusal = sandbox.refuses(demands, 2, "for an unknown number of periods").stderr;
    let most = refusal.split("up to ").nth(1).unwrap().split(' ').next().unwrap();
    let best = &sandbox.ok(&format!("{demands} --periods {most} --json")).json()["ranking"][0];
    let fit =
        format!("{} does with {} bytes", best["scheme"].as_str().unwrap(), best["signature_bytes"]);
    assert!(refusal.contains(&fit), "{refusal}");
    let more = most.parse::<u64>().unwrap() + 1;
    sandbox.refuses(&format!("{demands} --periods {more}"), 2, &format!("up to {most} gives one"));
    assert!(!refusal.contains("Taller"), "{refusal}");
    sandbox.refuses(&demands.replace("4000", "8000"), 2, "Taller trees fit too");
}

#[test]
fn an_error_names_its_scheme() {
    let sandbox = Sandbox::new();
    sandbox.refuses("bench --scheme ed25519 ed2559", 2, "scheme 2: unknown scheme");
    sandbox.refuses("bench --scheme ed25519 isum(40,ed25519)", 2, "scheme 2: too many base keys");
}

#[test]
fn every_study_has_its_tables_and_judges_its_findings() {
    let studies = [
        ("fss", 1..4, 8),
        ("flow", 2..14, 10),
        ("effs", 14..23, 8),
        ("rsa", 0..0, 8),
        ("sas", 1..4, 5),
    ];
    for (study, tables, least_findings) in studies {
        let report =
            Sandbox::new().ok(&format!("bench --study {study} --quick --trials 1 --json")).json();
        let titles: Vec<_> = report["tables"]
            .as_array()
            .unwrap()
            .iter()
            .map(|table| table["title"].as_str().unwrap())
            .collect();
        assert!(
            tables
                .into_iter()
                .all(|n| titles.iter().any(|title| title.starts_with(&format!("Table {n}:"))))
        );
        let findings = report["findings"].as_array().unwrap();
        assert!(findings.len() >= least_findings, "{study}");
        for each in findings {
            let ours = each["ours"].as_str().unwrap();
            assert!(!ours.contains("NaN") && !ours.contains("inf"), "{each}");
            // These rest on sizes, and so do not depend on the machine.
            let is_of_sizes = ["least overhead", "A key has"]
                .iter()
                .any(|words| each["paper"].as_str().unwrap().contains(words));
            assert!(!is_of_sizes || each["holds"] == true, "{each}");
        }
    }
}

#[test]
fn the_server_answers_only_its_own_page() {
    let sandbox = Sandbox::new();
    let (mut lab, mut url) = (sandbox.spawn("lab"), String::new());
    BufReader::new(lab.0.stdout.take().unwrap()).read_line(&mut url).unwrap();
    let (host, query) = url.trim().strip_prefix("http://").unwrap().split_once('/').unwrap();
    let status = |request: String, headers: String| {
        let (mut stream, mut answer) = (TcpStream::connect(host).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer[9..12].to_owned()
    };
    let own = format!("Host: {host}");
    for path in ["GET /", "POST /poll"] {
        let request = || format!("{path}{query}");
        assert_eq!(status(request(), format!("{own}\r\nOrigin: http://{host}")), "200");
        assert_eq!(status(path.to_owned(), own.clone()), "403");
        assert_eq!(status(request() + "0", own.clone()), "403");
        assert_eq!(status(request(), own.replace("127.0.0.1", "elsewhere.example")), "403");
        assert_eq!(status(request(), format!("{own}\r\nOrigin: http://127.0.0.1:1")), "403");
        assert_eq!(status(request(), format!("{own}\r\nOrigin: null")), "403");
    }
}
