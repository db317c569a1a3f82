//! A CA whose key evolves: its use, its theft, and the move to a new one.

use crate::mediators::{CA, free_port};
use crate::relays::Relay;
use crate::sandbox::{EVOSIGN, Sandbox};
use crate::sas::{sign, status, verify};
use crate::witnesses::{ENROLL, next_second};

const MAIL: &[u8] = b"From: alice@example.org\nSubject: Hello\n\nHello.\n";
/// The CA has signed its own certificate, a CRL, and the certificates of `med` and `alice`.
const STOLEN: &str = "--ca-stolen-at 4";

/// Returns the replica's URL too. `loot` is a thief's copy of the CA.
fn robbed(scheme: &str) -> (Sandbox, Relay, String) {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("ca init ca --scheme {scheme}"));
    let url = sandbox.add_replica("med", "");
    sandbox.add_user("alice", &url, 99);
    sandbox.shell("cp -r ca loot");
    let mediator = sandbox.serve("med", "");
    (sandbox, mediator, url)
}

/// The thief certifies a key of his own as Alice's.
fn add_impostor(sandbox: &Sandbox, url: &str) {
    sandbox
        .ok(&format!("sas enroll -o thief --email alice@example.org --mediator {url} --length 99"));
    sandbox.ok("ca issue loot thief.csr -o thief.crt");
}

fn journal_names(sandbox: &Sandbox) -> Vec<String> {
    let entry = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        format!("{} {}", fields[0], fields[2])
    };
    sandbox.text("ca/ca.journal").lines().map(entry).collect()
}

#[test]
fn every_command_works_and_each_document_takes_one_period() {
    // With the second scheme, a certificate is larger than a request's usual limit.
    for scheme in ["mmm(32,ed25519)", "bmtree(4,ml-dsa-44)"] {
        let (sandbox, mut mediator, url) = robbed(scheme);
        sandbox.add_user("bob", &url, 99);
        sign(&sandbox, "alice", "a").expect(0, "");
        verify(&sandbox, "a").expect(0, "");
        sandbox.ok(&format!("sas arbitrate {CA} a.sas"));
        let mail = sandbox.piped(&format!("mail sign -k alice {CA}"), MAIL).expect(0, "").stdout;
        sandbox.piped(&format!("mail verify {CA}"), mail.as_ref()).expect(0, "");
        sandbox.ok(&format!("sas renew -k alice {CA} -o next --length 99"));
        sandbox.ok("ca issue ca next.csr -o next.crt");
        sandbox.ok("ca issue ca next.csr -o again.crt");
        sandbox.ok("ca revoke ca alice.crt");
        mediator.wait_for("with 1 entries");
        sandbox.ok(&format!("sas self-revoke -k bob {CA}"));
        let standings = ["alice", "bob", "next"].map(|name| status(&sandbox, name));
        assert_eq!(standings, ["revoked", "revoked", "ready"]);

        let certificates = ["ca/ca.crt", "med.crt", "alice.crt", "bob.crt", "next.crt"];
        let mut expected = vec!["1 x509/crl".to_owned(), "6 x509/crl".to_owned()];
        for file in certificates {
            let found = sandbox.ok(&format!("inspect --json {file}")).json();
            let serial = found["serial"].as_str().unwrap();
            expected.push(format!("{} x509/certificate {serial}", found["period"]));
        }
        expected.sort();
        assert_eq!(journal_names(&sandbox), expected);
        assert_eq!([sandbox.period("ca/ca.crl"), sandbox.period("ca/ca.key")], [6, 7]);
        assert_eq!(sandbox.read("ca/crls/6.crl"), sandbox.read("ca/ca.crl"));
    }
}

#[test]
fn verifiers_keep_what_is_older_than_the_theft_and_reject_the_rest() {
    let (sandbox, _mediator, url) = robbed("mmm(32,ed25519)");
    add_impostor(&sandbox, &url);
    sign(&sandbox, "alice", "a").expect(0, "");
    sign(&sandbox, "thief", "b").expect(0, "");
    for name in ["alice", "thief"] {
        let mail = sandbox.piped(&format!("mail sign -k {name} {CA}"), MAIL).expect(0, "").stdout;
        sandbox.write(&format!("{name}.eml"), mail);
    }
    verify(&sandbox, "b").expect(0, "");

    let ca = sandbox.ok("inspect --json ca/ca.crt").json();
    let key = sandbox.ok("inspect --json ca/ca.pub").json();
    let line = sandbox.text("ca/ca.pub");
    let ids = [&ca["fingerprint"], &ca["key_fingerprint"], &key["fingerprint"]];
    let names = ids.map(|id| id.as_str().unwrap()).into_iter().chain([line.trim()]);
    let mut ways = vec![STOLEN.to_owned(), "--mediator-keys 3.txt".to_owned()];
    for (number, name) in names.enumerate() {
        sandbox.write(&format!("{number}.txt"), format!("{name} stolen-at=4\n"));
        ways.push(format!("--thefts {number}.txt"));
    }
    // Of two thefts, the earlier counts.
    ways.push("--thefts 0.txt --ca-stolen-at 9".to_owned());
    let cause = "the user's certificate in period 4, and its key was stolen in period 4";
    for way in ways {
        verify(&sandbox, &format!("{way} a")).expect(0, "");
        verify(&sandbox, &format!("{way} b")).expect(1, cause);
        verify(&sandbox, &format!("{way} --light b")).expect(1, cause);
        sandbox.ok(&format!("mail verify {CA} {way} alice.eml"));
        sandbox.refuses(&format!("mail verify {CA} {way} thief.eml"), 1, cause);
        sandbox.ok(&format!("sas arbitrate {CA} {way} a.sas"));
        sandbox.run(&format!("sas arbitrate {CA} {way} b.sas")).expect(1, "");
    }
    sandbox.write("retired.txt", format!("{} retired-at=4", line.trim()));
    verify(&sandbox, "--thefts retired.txt a b").expect(1, "retired from period 4");
    verify(&sandbox, "--ca-stolen-at 3 a").expect(1, "the user's certificate in period 3");
    assert_eq!(verify(&sandbox, "a").json()["ca_period"], 3);
    sandbox.write("date.txt", format!("{} stolen-at=20270131", line.trim()));
    for way in ["--ca-stolen-at 20270131", "--thefts date.txt", "--mediator-keys date.txt"] {
        verify(&sandbox, &format!("{way} b")).expect(2, "looks like a date");
    }
    sandbox.run(&format!("sas verify {CA} --ca-stolen-at 2027-01-31 b")).expect(2, "no date");
    sandbox.refuses("ca issue ca thief.csr -o other.crt --thefts 3.txt", 2, "CA's own key");
}

#[test]
fn a_replica_that_knows_takes_no_user_or_crl_of_the_thief() {
    let (sandbox, mediator, url) = robbed("mmm(32,ed25519)");
    add_impostor(&sandbox, &url);
    sandbox.ok("ca revoke loot alice.crt");
    mediator.stop().expect(0, "");

    let serve = format!("mediator serve med {CA} {STOLEN} --crl loot/ca.crl");
    sandbox.run(&serve).expect(2, "this CRL in period 5");
    let mut mediator = sandbox.serve("med", STOLEN);
    sign(&sandbox, "thief", "b --timeout 200ms").expect(2, "it refuses your certificate");
    sandbox.run(&format!("sas self-revoke -k thief {CA}")).expect(2, "other-certificate");
    sign(&sandbox, "thief", &format!("b {STOLEN}")).expect(2, "this certificate in period 4");
    sandbox.copy("loot/ca.crl", "ca/ca.crl");
    mediator.wait_for("the last CRL stays in force, since the CA signed this CRL in period 5");
    sign(&sandbox, "alice", &format!("a {STOLEN}")).expect(0, "");
    sandbox.ok(&format!("sas self-revoke -k alice {CA} {STOLEN}"));
}

#[test]
fn a_newer_crl_of_the_thief_hides_no_revocation() {
    let (sandbox, mediator, _) = robbed("mmm(32,ed25519)");
    mediator.stop().expect(0, "");
    sandbox.ok("ca revoke ca alice.crt");
    sandbox.shell("rm -r loot; cp -r ca loot; rm loot/revoked/*");
    sandbox.ok("ca revoke loot");
    let serve = format!("mediator serve med {CA} --crl loot/ca.crl");
    let fooled = Relay::start(sandbox.command(EVOSIGN, &serve));
    assert_eq!(status(&sandbox, "alice"), "ready");
    fooled.stop().expect(0, "");
    let _mediator = sandbox.serve("med", "--ca-stolen-at 5");
    assert_eq!(status(&sandbox, "alice"), "revoked");
}

#[test]
fn the_mediator_and_its_clients_apply_every_line_of_a_thefts_file() {
    let (sandbox, mediator, _) = robbed("mmm(32,ed25519)");
    let alice = sandbox.ok("inspect --json alice.crt").json()["fingerprint"].clone();
    sandbox.write("user", format!("{} stolen-at=9", alice.as_str().unwrap()));
    sandbox.write("replica", format!("{} stolen-at=0", sandbox.text("med.pub").trim()));
    sign(&sandbox, "alice", "a --thefts user").expect(2, "listed as stolen");
    sign(&sandbox, "alice", "a --thefts replica").expect(2, "would be rejected");
    assert!(!sandbox.path("a.sas").exists());
    sign(&sandbox, "alice", "a").expect(0, "signature 2");
    mediator.stop().expect(0, "");

    let serve = format!("mediator serve med {CA} --crl ca/ca.crl --thefts replica");
    sandbox.run(&serve).expect(2, "listed as stolen");
    let mediator = sandbox.serve("med", "--thefts user");
    assert_eq!(status(&sandbox, "alice"), "revoked");
    mediator.stop().expect(0, "");

    let (line, next) = (sandbox.text("med.pub"), sandbox.period("med.key") + 1);
    sandbox.write("replica", format!("{} retired-at={next}", line.trim()));
    let mut mediator = sandbox.serve("med", "--thefts replica --evolve-every 100ms");
    sign(&sandbox, "alice", "a").expect(0, "");
    mediator.wait_for("erased period");
    sign(&sandbox, "alice", "b --timeout 200ms").expect(2, "unavailable");
    mediator.wait_for("is retired from period");

    sandbox.write("dated", format!("{} stolen-at=20270131", line.trim()));
    for flag in ["--thefts", "--mediator-keys"] {
        verify(&sandbox, &format!("{flag} dated a")).expect(0, "not as a date");
    }
}

#[test]
fn a_replica_of_the_thief_gets_no_link_and_binds_nobody() {
    let (sandbox, mediator, url) = robbed("mmm(32,ed25519)");
    sandbox.copy_name("alice", "twin");
    sign(&sandbox, "alice", "a").expect(0, "");
    mediator.stop().expect(0, "");
    sandbox.ok(&format!("mediator init -o fake --url {url}"));
    // Without the records, the thief's CA does not mark this one as a replacement.
    sandbox.shell("rm loot/issued/*");
    sandbox.ok("ca issue loot fake.csr -o fake.crt --mediator");
    let serve = format!("mediator serve fake {CA} --crl ca/ca.crl {STOLEN}");
    sandbox.run(&serve).expect(2, "this certificate in period 4");
    let _fake = sandbox.serve("fake", "");

    sandbox.write("thefts", format!("{} stolen-at=4", sandbox.text("ca/ca.pub").trim()));
    for way in [STOLEN, "--thefts thefts"] {
        sign(&sandbox, "twin", &format!("b --timeout 200ms {way}")).expect(2, "after the theft");
    }
    sign(&sandbox, "twin", "b").expect(0, "");
    verify(&sandbox, &format!("{STOLEN} b")).expect(1, "the replica's certificate in period 4");
    let ruling = |way: &str| {
        sandbox.ok(&format!("sas arbitrate {CA} --json {way} a.sas b.sas")).json()["ruling"].clone()
    };
    assert_eq!([ruling(""), ruling(STOLEN)], ["mediator-cheated", "user-bound"]);
}

#[test]
fn after_a_theft_everyone_moves_to_a_new_ca_and_database() {
    let (sandbox, mediator, url) = robbed("mmm(32,ed25519)");
    sign(&sandbox, "alice", "a").expect(0, "");
    sandbox.ok(&format!("sas renew -k alice {CA} -o renewed --length 99"));
    mediator.stop().expect(0, "");

    // The owner's own revocation no longer counts.
    sandbox.ok("ca revoke ca alice.crt");
    let serve = format!("mediator serve med {CA} {STOLEN} --crl");
    sandbox.run(&format!("{serve} ca/ca.crl")).expect(2, "this CRL in period 4");
    let old = Relay::start(sandbox.command(EVOSIGN, &format!("{serve} ca/crls/1.crl")));
    assert_eq!(status(&sandbox, "alice"), "ready");
    old.stop().expect(0, "");

    sandbox.shell("mv ca old");
    sandbox.ok("ca init ca --scheme mmm(32,ed25519)");
    sandbox.refuses("ca issue ca renewed.csr -o renewed.crt", 1, "another CA");
    sandbox.ok(&format!("mediator init -o med2 --url {url}"));
    sandbox.ok("ca issue ca med2.csr -o med2.crt --mediator");
    let on_old_database = format!("mediator serve med2 {CA} --crl ca/ca.crl --db med.db");
    sandbox.run(&on_old_database).expect(2, "another CA");
    let mut mediator = sandbox.serve("med2", "");
    sandbox.add_user("alice2", &url, 99);
    sign(&sandbox, "alice2", "b").expect(0, "");
    verify(&sandbox, "b").expect(0, "");
    sandbox.ok(&format!("sas verify --ca old/ca.crt {STOLEN} a"));
    sandbox.ok("ca revoke ca alice2.crt");
    mediator.wait_for("with 1 entries");
    assert_eq!(status(&sandbox, "alice2"), "revoked");
}

#[test]
fn the_theft_of_a_plain_ca_voids_everything() {
    let (sandbox, _mediator, _) = crate::sas::with_alice(99);
    sign(&sandbox, "alice", "a").expect(0, "");
    let id = sandbox.ok("inspect --json ca/ca.crt").json()["fingerprint"].clone();
    sandbox.write("thefts", format!("{} stolen-at=7", id.as_str().unwrap()));
    for way in ["--ca-stolen-at 7", "--thefts thefts", "--thefts thefts --light"] {
        verify(&sandbox, &format!("{way} a")).expect(1, "stolen and does not evolve");
    }
}

#[test]
fn an_unfit_scheme_is_refused_and_the_last_periods_are_kept_for_crls() {
    let sandbox = Sandbox::new();
    for (scheme, cause) in [
        ("ed25519", "it has only 1"),
        ("cardano", "raw bytes"),
        ("isum(4,rsa-1024)", "1024"),
        ("bmtree(8,ml-dsa-87)", "TLS leaves room"),
    ] {
        sandbox.refuses(&format!("ca init ca --scheme {scheme}"), 2, cause);
        assert!(!sandbox.path("ca").exists());
    }
    sandbox.ok("ca init ca --scheme isum(4,ed25519)");
    sandbox.ok("evolve -k ca/ca.key --to 7");
    let url = sandbox.add_replica("med", "");
    sandbox.ok(&format!("sas enroll -o late --email a@example.org --mediator {url} --length 9"));
    sandbox.refuses("ca issue ca late.csr -o late.crt", 2, "keeps for CRLs");
    let warning = &sandbox.ok("ca revoke ca --json").json()["warnings"][0];
    assert!(warning.as_str().unwrap().contains("7 of 16 periods left"));
    sandbox.ok("evolve -k ca/ca.key --to 15");
    sandbox.ok("ca revoke ca");
    sandbox.refuses("ca revoke ca med.crt", 2, "used up: move to a new CA");
    assert_eq!(sandbox.ok("ca list ca --json").json()["certificates"][0]["status"], "live");
}

#[test]
fn the_key_can_be_protected_and_an_old_copy_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("words", "open sesame\n");
    let protection = "--passphrase-file words --wrap-file ca.wrap";
    sandbox.ok(&format!("ca init ca --scheme mmm(32,ed25519) {protection}"));
    sandbox.refuses("ca revoke ca --wrap-file ca.wrap", 2, "passphrase");
    sandbox.refuses("ca revoke ca --passphrase-file words", 2, "wrap file");
    sandbox.shell("mkdir backup; cp ca/ca.key ca.wrap backup");
    assert_eq!(sandbox.ok(&format!("ca revoke ca {protection}")).stderr, "");
    sandbox.shell("cp backup/ca.key ca; cp backup/ca.wrap .");
    sandbox.refuses(&format!("ca revoke ca {protection}"), 2, "using periods again");
    sandbox.shell("rm ca/ca.journal");
    sandbox.refuses(&format!("ca revoke ca {protection}"), 2, "has a CRL of period 2");
    sandbox.ok(&format!("evolve -k ca/ca.key --to 3 {protection}"));
    sandbox.ok(&format!("ca revoke ca {protection}"));
    sandbox.refuses(
        "ca init new --scheme mmm(32,ed25519) --wrap-file backup/../new/ca.crl",
        2,
        "backups",
    );
}

#[test]
fn witnesses_date_the_theft_and_notice_the_thief() {
    let sandbox = Sandbox::new();
    sandbox.ok("ca init ca --scheme mmm(32,ed25519)");
    let _witness = sandbox.add_witness("w", "");
    sandbox.ok(&format!("{ENROLL} -k ca/ca.key --name ca"));
    sandbox.add_replica("med", "");
    let theft = next_second();
    sandbox.shell("cp -r ca loot");
    sandbox.ok("ca revoke ca");

    let ask = format!("witness period -p ca/ca.pub --policy w.policy --json --at {theft}");
    assert_eq!(sandbox.ok(&ask).json()["period"], 3);
    sandbox.ok(&format!("mediator init -o fake --url https://127.0.0.1:{}", free_port()));
    sandbox.run("ca issue loot fake.csr -o fake.crt --mediator").expect(2, "another copy");
    sandbox.run("ca revoke loot med.crt").expect(2, "another copy");
    assert_eq!([sandbox.period("loot/ca.key"), sandbox.period("loot/ca.crl")], [3, 1]);
}

/// The fixtures were made once, and must open for good: never remake them.
#[test]
fn a_ca_of_the_first_version_still_verifies_and_revokes() {
    let sandbox = Sandbox::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../evosign/tests/fixtures/ca-1");
    sandbox.shell(&format!("cp -r '{fixtures}'/* .; chmod 600 ca/ca.key"));
    verify(&sandbox, &format!("{STOLEN} order.txt")).expect(0, "");
    verify(&sandbox, "--ca-stolen-at 3 order.txt").expect(1, "in period 3");
    sandbox.ok("ca revoke ca");
    let crl = sandbox.ok("inspect --json ca/ca.crl").json();
    assert!(crl["period"] == 5 && crl["revoked"][0] == "4c5f291ee538c697a3c61ab307cda15ccb717da3");
}
