//! What a call from Python costs above the same work in Rust. The two take turns.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use evosign::file::{FileSignature, HashAlgorithm, Hasher, Statement};
use evosign::flow::{Packets, SignOptions, Signer, Verifier, VerifyOptions};
use evosign::rsa::{Encoding, Hash, KeySpec, Padding, PrivateKey};
use evosign::{Scheme, Signature, SigningKey, Timestamp, TrustedKey, cardano};

const MESSAGE: &[u8] = &[0; 64];
const ROUNDS: usize = 201;
const CALLS: usize = 256;
const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let package = folder.path().join("evosign");
    Command::new("cp").arg("-r").arg(format!("{HERE}/python/evosign")).arg(&package).status()?;
    fs::copy(
        env::current_exe()?.with_file_name("libevosign_py.so"),
        package.join("_native.abi3.so"),
    )?;
    let mut python = Command::new("python3");
    python.arg(format!("{HERE}/benches/calls.py")).env("PYTHONPATH", folder.path());
    let mut python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut ask, answers) = python.stdin.take().zip(python.stdout.take()).ok_or("no pipes")?;
    let mut answers = BufReader::new(answers).lines();

    let generate = || SigningKey::generate(&Scheme::default());
    let (key, kes) = (generate()?, SigningKey::generate(&"cardano".parse()?)?);
    let (public, signature) = (key.verifying_key(), key.sign(MESSAGE)?.to_bytes());
    let (rsa, encoding) = (
        PrivateKey::generate(&KeySpec::new(2048))?,
        Encoding::new(Padding::Pkcs1).hash(Hash::Sha256),
    );
    let rsa_signature = rsa.sign(&encoding, MESSAGE)?;
    let (mut signer, mut packets) =
        (Signer::new(generate()?, SignOptions::new().block(128))?, Packets::new());
    let mut verifier = Verifier::new([TrustedKey::new(public.clone())], VerifyOptions::live(""));
    let digest = || {
        let mut hasher = Hasher::new(HashAlgorithm::Blake3);
        hasher.update(MESSAGE);
        hasher.digest()
    };
    let text = FileSignature::sign(&key, Statement::new(digest(), "", "")?)?.to_string();

    let calls: [(&str, &mut dyn FnMut() -> evosign::Result<()>); 8] = [
        ("period", &mut || keep(Ok(key.period()))),
        ("sign", &mut || keep(key.sign(MESSAGE).map(|signature| signature.to_bytes()))),
        ("verify", &mut || keep(public.verify(MESSAGE, &Signature::from_bytes(&signature)?))),
        ("verify-data", &mut || {
            keep(FileSignature::parse(text.as_bytes())?.verify(public, &digest()))
        }),
        ("cardano-sign", &mut || keep(cardano::sign(&kes, MESSAGE))),
        ("rsa-verify", &mut || keep(rsa.public_key().verify(&encoding, MESSAGE, &rsa_signature))),
        ("flow-push", &mut || {
            signer.push(MESSAGE, Timestamp::now(), &mut packets).map(|()| packets.clear())
        }),
        ("flow-reject", &mut || keep(Ok(verifier.receive(MESSAGE, Timestamp::now(), |_| ())))),
    ];
    println!(
        "{:14}{:>8}{:>8}   microseconds, as medians; the target is 2 added",
        "", "Rust", "added"
    );
    for (name, call) in calls {
        let (mut own, mut added) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let start = Instant::now();
            (0..CALLS).try_for_each(|_| call())?;
            let time = start.elapsed().as_secs_f64() * 1e6 / CALLS as f64;
            writeln!(ask, "{name} {CALLS}")?;
            added.push(answers.next().ok_or("Python has stopped")??.parse::<f64>()? - time);
            own.push(time);
        }
        println!("{name:14}{:8.2}{:8.2}", median(own), median(added));
    }
    drop(ask);
    python.wait()?;
    Ok(())
}

fn keep<T>(result: evosign::Result<T>) -> evosign::Result<()> {
    result.map(|value| drop(black_box(value)))
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
