//! Receipts and policies. The fixtures were made once, and must open for good: never remake them.
//! The ML-DSA cosignature among them is by another implementation, `dilithium-py`.

use std::path::Path;

use evosign::file::{Digest, FileSignature};
use evosign::witness::{Policy, Receipt};
use evosign::{Error, Progress, Registry, Result, Timestamp, TrustedKeys};

use crate::{as_people_save, hard_wrapped};

const COSIGNED: &str = "2026-12-29T05:12:48Z";
const COSIGNED_WITH_ML_DSA: &str = "2026-12-29T05:13:20Z";

fn read(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/witness-1");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

fn receipt() -> String {
    read("b.evosig.tlog-proof")
}

/// The time of the quorum, if it is before any `theft`.
fn verify(
    receipt: impl AsRef<[u8]>,
    policy: impl AsRef<[u8]>,
    theft: Option<&str>,
) -> Result<String> {
    let keys = TrustedKeys::parse(read("my.pub").as_bytes(), &Registry::new())?;
    let signature = FileSignature::parse(read("b.evosig").as_bytes())?;
    let algorithm = signature.claimed_statement().digest().algorithm();
    let digest = Digest::of_reader(read("b").as_bytes(), algorithm, &Progress::new()).unwrap();
    let (receipt, policy) = (Receipt::parse(receipt.as_ref())?, Policy::parse(policy.as_ref())?);
    let witnessed = keys.verify_witnessed_file(&signature, &digest, &receipt, &policy)?;
    let theft = theft.map_or(Timestamp::MAX, |time| time.parse().unwrap());
    Ok(witnessed.before(theft)?.time().to_string())
}

fn policy_of_both(rules: &str) -> String {
    let ed25519 = read("w.policy").split(' ').nth(2).unwrap().to_owned();
    format!("witness one {ed25519}\nwitness two {}{rules}\n", read("ml-dsa.vkey"))
}

#[test]
fn only_a_whole_second_before_the_theft_counts() {
    let policy = read("w.policy");
    assert_eq!(verify(receipt(), &policy, Some("2026-12-29T05:12:49Z")).unwrap(), COSIGNED);
    let within = verify(receipt(), &policy, Some("2026-12-29T05:12:48.999Z"));
    assert!(matches!(within, Err(Error::WitnessedAfterTheft { period: 1000, .. })));
}

#[test]
fn the_time_is_that_at_which_the_quorum_was_complete() {
    let both = receipt() + &read("ml-dsa.cosignature") + "— unknown.example.org AAAAAAAA\n";
    for (rules, time) in [
        ("quorum two", COSIGNED_WITH_ML_DSA),
        ("group g any one two\nquorum g", COSIGNED),
        ("group g all one two\nquorum g", COSIGNED_WITH_ML_DSA),
        ("group inner 1 two\ngroup g 2 inner one\nquorum g", COSIGNED_WITH_ML_DSA),
    ] {
        assert_eq!(verify(&both, policy_of_both(rules), None).unwrap(), time, "{rules}");
    }
    let twice = receipt() + receipt().lines().last().unwrap() + "\n";
    let short = verify(twice, policy_of_both("group g 2 one two\nquorum g"), None);
    assert!(matches!(short, Err(Error::NotWitnessed { .. })));
}

#[test]
fn a_policy_that_could_count_too_few_is_refused() {
    let same_key = format!("witness three {}quorum one", read("ml-dsa.vkey"));
    for (rules, reason) in [
        ("", "no `quorum` line"),
        ("quorum none", "no witness would count"),
        ("quorum one\nquorum two", "second quorum"),
        ("group g 0 one\nquorum g", "a number up to"),
        ("group g all\nquorum g", "a number up to"),
        ("group g 2 one one\nquorum g", "twice"),
        ("group h any one\ngroup g 2 h one\nquorum g", "twice"),
        (&same_key, "the same key"),
    ] {
        let error = Policy::parse(policy_of_both(rules).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(reason), "{rules}: {error}");
    }
}

#[test]
fn any_change_outside_the_hosts_own_line_is_rejected() {
    let (text, policy) = (receipt(), read("w.policy"));
    let own_line = text.find('—').unwrap()..text.rfind('—').unwrap();
    for (at, old) in text.char_indices() {
        if old.is_ascii_alphanumeric() && !own_line.contains(&at) {
            let changed =
                [&text[..at], if old == '2' { "3" } else { "2" }, &text[at + 1..]].concat();
            assert!(verify(changed, &policy, None).is_err(), "{at}");
        }
    }
}

#[test]
fn receipts_and_policies_read_the_same_however_they_were_saved() {
    let (receipt, policy) = (receipt(), format!("# Ours\n{}", read("w.policy")));
    assert_eq!(Receipt::parse(receipt.as_bytes()).unwrap().to_string(), receipt);
    for saved in as_people_save(&receipt).into_iter().chain([hard_wrapped(&receipt, 64).into()]) {
        assert_eq!(verify(saved, &policy, None).unwrap(), COSIGNED);
    }
    for saved in as_people_save(&policy) {
        assert_eq!(verify(&receipt, saved, None).unwrap(), COSIGNED);
    }
}
