//! A period that a running signer holds, and the verdict on its flow.

use std::time::Duration;

use evosign::file::KeyPair;
use evosign::flow::{
    Gap, Packets, Reception, SignOptions, Signer, Verdict, Verifier, VerifyOptions,
};
use evosign::store::{Access, KeyFile};
use evosign::{ErrorKind, KeyOptions, Schedule, Theft, Timestamp, TrustedKey};

use crate::{seeded, seeded_with};

#[test]
fn each_period_comes_from_the_file_and_the_last_one_lasts() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my.key");
    let mut file = KeyFile::create(&path, seeded("isum(1, ed25519)", 1), &Access::new()).unwrap();
    let mut held = file.hold_period().unwrap();
    assert_eq!((held.sign(b"").unwrap().claimed_period(), file.key().period()), (0, 1));
    assert!(held.is_over(Duration::ZERO) && !held.is_over(Duration::from_secs(600)));

    let stranger = KeyPair::in_memory(seeded("isum(1, ed25519)", 2)).hold_period().unwrap();
    assert_eq!(held.renew(stranger).unwrap_err().kind(), ErrorKind::Unsupported);
    held.renew(file.hold_period().unwrap()).unwrap();
    assert!(held.is_last() && !held.is_over(Duration::ZERO) && file.key().is_used_up());
    let earlier = KeyPair::in_memory(seeded("isum(1, ed25519)", 1)).hold_period().unwrap();
    assert_eq!(held.renew(earlier).unwrap_err().kind(), ErrorKind::Period);
}

#[test]
fn a_scheduled_period_is_over_by_the_clock() {
    let hour = Duration::from_secs(3600);
    for (start, is_over) in [(Timestamp::now(), false), (Timestamp::now() - hour, true)] {
        let options = KeyOptions::new().schedule(Schedule::new(start, hour).unwrap());
        let held = KeyPair::in_memory(seeded_with("isum(2, ed25519)", 1, &options)).hold_period();
        assert_eq!(held.unwrap().is_over(if is_over { hour } else { Duration::ZERO }), is_over);
    }
}

#[test]
fn a_flow_cannot_evolve_a_held_period() {
    let (mut pair, now) = (KeyPair::in_memory(seeded("isum(2, ed25519)", 1)), Timestamp::now());
    let mut signer = Signer::holding(pair.hold_period().unwrap(), SignOptions::new()).unwrap();
    let mut packets = Packets::new();
    assert!(signer.evolve(now, &mut packets).is_err());
    signer.renew(pair.hold_period().unwrap(), now, &mut packets).unwrap();
    let mut key = signer.finish(now, &mut packets).unwrap();
    assert!(key.evolve().is_err() && key.evolve_to(3).is_err());
    assert_eq!(key.period(), 1);
}

#[test]
fn a_late_theft_or_a_removed_key_spoils_the_verdict_even_of_a_forgotten_flow() {
    let keys = [1, 2].map(|seed| TrustedKey::new(seeded("ed25519", seed).verifying_key().clone()));
    let mut verifier = Verifier::new(keys.clone(), VerifyOptions::recorded());
    assert_eq!(verifier.verdict(&Reception::default()), Verdict::Incomplete(vec![Gap::NoFlow]));
    // The verifier remembers 256 flows, so the first key's is forgotten.
    for (seed, second) in [1].into_iter().chain([2; 300]).zip(0..) {
        let (mut packets, now) = (Packets::new(), Timestamp::from_second(second).unwrap());
        let mut signer = Signer::new(seeded("ed25519", seed), SignOptions::new()).unwrap();
        signer.push(b"tick", now, &mut packets).unwrap();
        signer.finish(now, &mut packets).unwrap();
        verifier.receive_all(packets.iter(), now, |_| ());
    }
    assert_eq!(verifier.verdict(&Reception::default()), Verdict::Valid);
    let [mut stolen, other] = keys;
    for kept in [&stolen, &other] {
        verifier.set_keys([kept.clone()]);
        let verdict = verifier.verdict(&Reception::default());
        assert_eq!(verdict, Verdict::Incomplete(vec![Gap::KeyRemoved]));
    }
    stolen.record_theft(Theft::Period(0)).unwrap();
    verifier.set_keys([stolen, other]);
    assert_eq!(verifier.verdict(&Reception::default()), Verdict::Stolen);
}

#[test]
fn a_recording_needs_its_start_and_its_end_and_a_live_flow_does_not() {
    let (key, now, mut packets) = (seeded("ed25519", 1), Timestamp::now(), Packets::new());
    let trusted = TrustedKey::new(key.verifying_key().clone());
    let mut signer = Signer::new(key, SignOptions::new().block(1)).unwrap();
    for tick in [b"1", b"2", b"3"] {
        signer.push(tick, now, &mut packets).unwrap();
    }
    signer.finish(now, &mut packets).unwrap();
    let incomplete = Verdict::Incomplete(vec![Gap::NoStart, Gap::NoEnd]);
    for (options, verdict) in [
        (VerifyOptions::recorded(), incomplete.clone()),
        (VerifyOptions::live("").wants_all(true), incomplete),
        (VerifyOptions::live(""), Verdict::Valid),
    ] {
        let mut verifier = Verifier::new([trusted.clone()], options);
        verifier.receive_all(packets.iter().nth(1), now, |_| ());
        assert_eq!(verifier.verdict(&Reception::default()), verdict);
    }
}
