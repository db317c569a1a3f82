//! Renewals, revocations and thefts, and the warnings and lists that go with them.

use serde_json::Value;

use crate::mediators::CA;
use crate::sandbox::{Sandbox, wait_until};
use crate::sas::{sign, status, verify, with_alice};

fn field(sandbox: &Sandbox, file: &str, name: &str) -> String {
    sandbox.ok(&format!("inspect --json {file}")).json()[name].as_str().unwrap().to_owned()
}

/// Returns the command that issues the renewal.
fn renew(sandbox: &Sandbox, old: &str, new: &str, options: &str) -> String {
    sandbox.ok(&format!("sas renew -k {old} {CA} -o {new} --length 99 {options}"));
    format!("ca issue ca {new}.csr -o {new}.crt")
}

fn ids(certificates: &Value) -> Vec<&str> {
    let mut ids: Vec<_> = certificates
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["fingerprint"].as_str().unwrap())
        .collect();
    ids.sort_unstable();
    ids
}

#[test]
fn a_renewal_needs_a_good_replica_and_confirmed_urls() {
    let (sandbox, _mediator, _) = with_alice(1000);
    let elsewhere = "https://elsewhere.example:1";
    let moved = renew(&sandbox, "alice", "moved", &format!("--mediator {elsewhere}"));
    sandbox.refuses(&moved, 2, "--allow-url");
    sandbox
        .run(&format!("{moved} --allow-url {elsewhere}"))
        .expect(0, "no --fingerprint was given");

    let renewed = sandbox.ok(&format!("sas renew -k alice {CA} -o next --json")).json();
    let confirm = format!("--fingerprint {}", renewed["key_fingerprint"].as_str().unwrap());
    assert_eq!(sandbox.ok(&format!("ca issue ca next.csr -o next.crt {confirm}")).stderr, "");

    let late = renew(&sandbox, "alice", "late", "");
    for (stolen, code) in [
        (format!("{} stolen-at=0", sandbox.text("med.pub").trim()), 1),
        (format!("{} stolen-at=3", field(&sandbox, "alice.crt", "fingerprint")), 1),
        (format!("{} stolen-at=1", field(&sandbox, "late.csr", "key_fingerprint")), 2),
    ] {
        sandbox.write("thefts", stolen);
        sandbox.refuses(&format!("{late} --thefts thefts"), code, "stolen");
    }
    let revoked = sandbox.run("ca revoke ca med.crt --json").expect(0, "--with-renewals").json();
    assert_eq!(ids(&revoked["still_live"]).len(), 2);
    sandbox.refuses(&late, 1, "the replica that signed this renewal is revoked");
}

#[test]
fn a_revocation_names_the_renewals_and_can_take_them_along() {
    let (sandbox, mut mediator, url) = with_alice(1000);
    sandbox.add_user("bob", &url, 99);
    sandbox.ok(&renew(&sandbox, "alice", "next", ""));
    sandbox.ok(&renew(&sandbox, "next", "last", ""));
    let mut renewals = ["next.crt", "last.crt"].map(|file| field(&sandbox, file, "fingerprint"));
    renewals.sort();

    let revoked = sandbox.run("ca revoke ca alice.crt --json").expect(0, "renewals").json();
    assert_eq!(ids(&revoked["still_live"]), renewals);
    mediator.wait_for(&format!(
        "revoked the certificate with serial {}",
        revoked["serial"].as_str().unwrap()
    ));
    assert_eq!(status(&sandbox, "last"), "ready");
    let revoked = sandbox.ok("ca revoke ca alice.suicide --with-renewals --json").json();
    assert_eq!(ids(&revoked["also_revoked"]), renewals);
    wait_until(|| status(&sandbox, "last") == "revoked");
    assert_eq!(status(&sandbox, "bob"), "ready");

    sandbox.refuses("ca revoke ca --email carol@example.org", 2, "no certificate to carol");
    sandbox.ok("ca revoke ca --email Bob@Example.org");
    wait_until(|| status(&sandbox, "bob") == "revoked");
    let listed = sandbox.ok("ca list ca").stdout;
    assert_eq!((listed.matches("\nrevoked ").count(), listed.matches("\nlive ").count()), (4, 1));
}

#[test]
fn the_end_of_a_certificate_is_announced_and_final() {
    let (sandbox, _mediator, url) = with_alice(1000);
    for (name, lasting) in [("soon", "20d"), ("brief", "3s")] {
        sandbox.ok(&format!("sas enroll -o {name} --email {name}@b --mediator {url} --length 9"));
        sandbox.ok(&format!("ca issue ca {name}.csr -o {name}.crt --valid-for {lasting}"));
    }
    let renewal = renew(&sandbox, "brief", "next", "");
    sign(&sandbox, "soon", "a").expect(0, "the certificate expires at");
    sandbox.run(&format!("sas status -k soon {CA}")).expect(0, "the certificate expires at");
    assert_eq!(sandbox.ok(&format!("sas status -k alice {CA}")).stderr, "");
    (0..3).for_each(|_| drop(sign(&sandbox, "soon", "a").expect(0, "")));
    sandbox.run(&format!("sas status -k soon {CA}")).expect(0, "3 signatures left");

    wait_until(|| status(&sandbox, "brief") == "expired");
    let expiring = sandbox.ok("ca list ca --expiring 30d --json").json();
    assert_eq!(ids(&expiring["certificates"]), [field(&sandbox, "soon.crt", "fingerprint")]);
    sandbox.refuses("ca issue ca brief.csr -o again.crt", 2, "its certificate expired");
    sandbox.refuses(&renewal, 1, "has expired");
    sandbox
        .ok(&format!("{renewal} --fingerprint {}", field(&sandbox, "next.csr", "key_fingerprint")));
}

#[test]
fn damage_anywhere_in_the_evidence_is_reported() {
    let (sandbox, _mediator, _) = with_alice(1000);
    let mut ends = Vec::new();
    for _ in 0..4 {
        assert!(!sign(&sandbox, "alice", "a").expect(0, "").stderr.contains("warning"));
        ends.push(sandbox.read("alice.evidence").len());
    }
    let (whole, status) = (sandbox.read("alice.evidence"), format!("sas status -k alice {CA}"));
    assert_eq!(sandbox.ok("inspect --json alice.evidence").json()["intact"], true);
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for (evidence, counter) in [
        (flipped(60), 1),
        (flipped(ends[1] - 1), 2),
        ([&whole[..54], &whole[ends[0]..]].concat(), 1),
        ([&whole[..ends[0]], &whole[ends[1]..]].concat(), 2),
        (flipped(ends[1] + 500), 3),
    ] {
        sandbox.write("alice.evidence", evidence);
        sandbox.run(&status).expect(0, &format!("damaged at or before signature {counter}"));
    }
    assert_eq!(sandbox.ok("inspect --json alice.evidence").json()["intact"], false);
    sign(&sandbox, "alice", "a").expect(0, "alice.evidence is damaged");
}

#[test]
fn every_verifier_reads_the_thefts_file() {
    let (sandbox, _mediator, url) = with_alice(1000);
    sandbox.add_user("bob", &url, 99);
    sign(&sandbox, "alice", "a b").expect(0, "");
    let mail =
        sandbox.piped(&format!("mail sign -k alice {CA}"), b"From: alice@example.org\n\nHi\n");
    sandbox.write("mail", mail.expect(0, "").stdout);
    verify(&sandbox, "--signer Alice@example.org a").expect(0, "");
    verify(&sandbox, "--signer bob@example.org a").expect(1, "not by bob@example.org");
    sandbox.run(&format!("mail verify {CA} --signer bob@example.org mail")).expect(1, "not by bob");

    let id = |file, name| field(&sandbox, file, name);
    for (line, first, second) in [
        (format!("{} alice stolen-at=2", id("alice.crt", "fingerprint")), "valid", "stolen"),
        (format!("{} stolen-at=1", id("alice.pem", "key_fingerprint")), "stolen", "stolen"),
        (format!("{} stolen-at=1", id("bob.crt", "fingerprint")), "valid", "valid"),
        (format!("{} stolen-at=0", sandbox.text("med.pub").trim()), "invalid", "invalid"),
        (format!("{} stolen-at=0", id("med.pub", "fingerprint")), "invalid", "invalid"),
        (format!("{} stolen-at=0", id("med.crt", "fingerprint")), "invalid", "invalid"),
        ("alice@example.org stolen-at=1".to_owned(), "error", "error"),
    ] {
        sandbox.write("thefts", &line);
        for (file, expected) in [("a", first), ("b", second), ("--light b", second)] {
            assert_eq!(
                verify(&sandbox, &format!("--thefts thefts {file}")).json()["status"],
                expected
            );
        }
        let code = match second {
            "valid" => 0,
            "error" => 2,
            _ => 1,
        };
        sandbox.run(&format!("mail verify {CA} --thefts thefts mail")).expect(code, "");
        sandbox.run(&format!("sas arbitrate {CA} --thefts thefts b.sas")).expect(code, "");
    }
}

#[test]
fn inspect_knows_every_file() {
    let (sandbox, _mediator, url) = with_alice(1000);
    sandbox.ok(&renew(&sandbox, "alice", "next", ""));
    let mail =
        sandbox.piped(&format!("mail sign -k alice {CA}"), b"From: alice@example.org\n\nHi\n");
    sandbox.write("sent.eml", mail.expect(0, "").stdout);
    sandbox
        .write("thefts.txt", format!("{}{} stolen-at=1", sandbox.text("med.pub"), "ab".repeat(32)));
    let id = field(&sandbox, "next.crt", "fingerprint");
    assert_eq!(sandbox.ok(&format!("ca revoke ca {id} --json")).json()["fingerprint"], id);
    sandbox.ok(&format!("mediator init -o second --url {url}"));
    sandbox.ok("ca issue ca second.csr -o second.crt --mediator");
    sandbox.shell(&format!(
        "find . -type f ! -name '[ab]' ! -name '*.db-*' | xargs -n 1 '{}' inspect",
        crate::sandbox::EVOSIGN
    ));
    for (file, kind) in [
        ("ca/ca.crl", "sas-crl"),
        ("ca/ca.key", "sas-identity"),
        ("sent.eml", "sas-mail"),
        ("thefts.txt", "sas-thefts"),
        ("med.pub", "public-key"),
        ("alice.suicide", "sas-state"),
    ] {
        assert_eq!(field(&sandbox, file, "kind"), kind);
    }
    let secret = sandbox.text("alice.suicide");
    assert!(!sandbox.ok("inspect --json alice.suicide").stdout.contains(&secret[20..60]));
}

#[test]
fn a_theft_reaches_the_renewals_of_a_thiefs_renewal() {
    let (sandbox, _mediator, _) = with_alice(1000);
    sandbox.ok(&renew(&sandbox, "alice", "next", ""));
    let issue = renew(&sandbox, "next", "last", "");
    sandbox.write("thefts", format!("{} stolen-at=1", field(&sandbox, "alice.crt", "fingerprint")));
    sandbox.refuses(&format!("{issue} --thefts thefts"), 1, "comes from one that is rejected");
}

#[test]
fn a_damaged_record_blocks_no_revocation() {
    let (sandbox, _mediator, url) = with_alice(1000);
    for name in ["bob", "carol"] {
        sandbox.add_user(name, &url, 99);
    }
    sandbox.write(&format!("ca/issued/{}.crt", field(&sandbox, "carol.crt", "serial")), "");
    sandbox.run("ca revoke ca alice.suicide").expect(0, "may hide other live certificates");
    let by_serial = format!("ca revoke ca {}", field(&sandbox, "alice.crt", "serial"));
    assert!(sandbox.ok(&by_serial).stdout.contains("alice@example.org"));
    let with_renewals = format!("{by_serial} --with-renewals");
    sandbox.run(&with_renewals).expect(2, "the CRL now has all that could be found");
    sandbox.run("ca revoke ca --email bob@example.org").expect(2, "a damaged record may hide more");
    wait_until(|| status(&sandbox, "alice") == "revoked" && status(&sandbox, "bob") == "revoked");
}
