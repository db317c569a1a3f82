//! Broken links, wrong checkpoints, thefts and clocks.

use super::*;
use crate::Theft;
use crate::magic;

#[test]
fn seals_cannot_be_repeated_dropped_or_taken_from_another_history() {
    for (order, expected) in [
        (&[0, 1, 2][..], ""),
        (&[0, 1, 1, 2], "seals-reordered"),
        (&[0, 1, 0, 2], "seals-reordered"),
        (&[0, 2], "seals-missing"),
        (&[], "unanchored"),
    ] {
        let mut chain = Chain::of_hours(&[0, 1, 2]);
        chain.seals = order.iter().map(|index| chain.seals[*index].clone()).collect();
        assert_eq!(chain.findings(|audit| audit), expected, "{order:?}");
    }
    let forked = Chain::of_hours(&[0]).seal_with(1, &[], |header, _| header.previous[0] ^= 1);
    assert_eq!(forked.findings(|audit| audit), "other-chain");
}

#[test]
fn a_forged_certificate_does_not_pass_by_being_repeated() {
    let mut chain = Chain::of_hours(&[0, 1]);
    for (record, _) in &mut chain.seals {
        let mut proof = record.signature.proof.to_vec();
        *proof.last_mut().unwrap() ^= 1;
        record.signature.proof = proof.into();
    }
    assert_eq!(chain.findings(|audit| audit), "seal-damaged seal-damaged unanchored");
}

#[test]
fn a_later_segment_that_cannot_be_trusted_is_not_passed_over() {
    let (chain, other) = (Chain::of_hours(&[0]), Chain::of_key(2).seal(0, &[]));
    let both = format!("{}\n{}", chain.key.verifying_key(), other.key.verifying_key());
    let both = TrustedKeys::parse(both.as_bytes(), &Registry::new()).unwrap();
    for (bytes, expected) in [
        (segment::header(&other.key.verifying_key().to_bytes()), "other-chain"),
        ([magic::SEALS, &[3]].concat(), "seal-damaged"),
        (Vec::new(), "seal-damaged"),
        (
            [segment::header(&chain.key.verifying_key().to_bytes()), vec![1]].concat(),
            "seal-damaged",
        ),
    ] {
        fs::write(Segment::new(&chain.path("seals"), 1).seals(), bytes).unwrap();
        assert_eq!(kinds(&chain.audit().verify(&both).unwrap()), expected);
    }
}

#[test]
fn a_checkpoint_must_match_in_key_and_in_hash() {
    let mut chain = Chain::of_hours(&[0, 1, 2, 3]);
    let (kept, key) = (chain.checkpoint(1), Chain::of_key(2).key.verifying_key().fingerprint());
    let wrong = [Checkpoint { seal: [1; 32], ..kept }, Checkpoint { key, ..kept }];
    for (right, rest) in [("", ""), ("pruned", " unanchored")] {
        assert_eq!(chain.findings(|audit| audit.checkpoint(kept)), right);
        for wrong in wrong {
            let findings = chain.findings(|audit| audit.checkpoint(wrong));
            assert_eq!(findings, format!("checkpoint-mismatch{rest}"));
        }
        chain.seals.retain(|(record, _)| record.period() > 1);
    }
    chain.seals.remove(0);
    assert_eq!(chain.findings(|audit| audit.checkpoint(kept)), "unanchored");
    let findings = chain.findings(|audit| audit.checkpoint(wrong[1]));
    assert_eq!(findings, "checkpoint-mismatch unanchored");
}

#[test]
fn a_checkpoint_from_before_the_first_seal_excuses_nothing() {
    let mut chain = Chain::of_hours(&[0, 1, 2]);
    let kept = [0, 2].map(|index| chain.checkpoint(index).received_at(at(2)));
    chain.seals.drain(..2);
    let with_both = |audit: Audit| audit.checkpoint(kept[0]).checkpoint(kept[1]);
    let findings = chain.findings(|audit| with_both(audit).keep("*", Duration::ZERO).unwrap());
    assert_eq!(findings, "expired");
    let findings =
        chain.findings(|audit| audit.checkpoint(kept[0]).keep("*", Duration::ZERO).unwrap());
    assert_eq!(findings, "unanchored");
}

#[test]
fn only_the_first_seal_of_a_new_key_continues_a_chain_and_only_from_its_end() {
    let old = Chain::of_key(2).seal(0, &[]).seal(1, &[]).seal(2, &[]);
    let continued = |chain: Chain, from| {
        chain.seal_with(3, &[], |_, entries| entries.push(Entry::Continues(from)))
    };
    let (from, own) = (old.checkpoint(1), Chain::of_hours(&[0]).checkpoint(0));
    assert_eq!(continued(Chain::of_hours(&[2]), from).findings(|audit| audit), "other-chain");
    assert_eq!(continued(Chain::new(), own).findings(|audit| audit), "other-chain");

    let chain = continued(Chain::new(), from);
    for (kept, expected) in [
        (old.checkpoint(0), "continues"),
        (from, "continues"),
        (Checkpoint { seal: [1; 32], ..from }, "checkpoint-mismatch continues"),
        (old.checkpoint(2), "checkpoint-mismatch continues"),
        (own, "checkpoint-mismatch continues"),
    ] {
        assert_eq!(chain.findings(|audit| audit.checkpoint(kept)), expected);
    }
}

#[test]
fn trust_ends_with_the_last_checkpoint_that_was_received_before_the_theft() {
    let chain = Chain::new().seal(0, &[("a", "1\n")]).seal(1, &[("a", "2\n")]);
    let chain = chain.seal(5, &[("a", "3\n")]).seal(6, &[]);
    chain.write("a", "1\n2\n3\n");
    let kept = [
        chain.checkpoint(0).received_at(at(0)),
        chain.checkpoint(1).received_at(at(1)),
        chain.checkpoint(2),
    ];
    for (in_key_file, theft, stolen_at) in [
        (8, Theft::Time(at(1)), 1),
        (8, Theft::Time(at(2)), 2),
        (8, Theft::Time(at(6)), 2),
        (2, Theft::Time(at(1)), 1),
        (1, Theft::Time(at(5)), 1),
        (1, Theft::Period(2), 1),
        (8, Theft::Period(2), 2),
    ] {
        let line = format!("{} stolen-at={in_key_file}", chain.key.verifying_key());
        let keys = TrustedKeys::parse(line.as_bytes(), &Registry::new()).unwrap();
        let audit = kept.into_iter().fold(chain.audit(), Audit::checkpoint);
        let verdict = audit.stolen_at(theft).verify(&keys).unwrap();
        assert_eq!(kinds(&verdict), "past-theft sealer-off");
        assert_eq!(verdict.stolen_at, Some(stolen_at), "{theft}");
        assert_eq!(verdict.files[0].proven, [1..=stolen_at], "{theft}");
    }
    assert!(chain.audit().stolen_at(Theft::Period(9)).verify(&chain.keys()).is_err());
}

#[test]
fn a_seal_dated_in_the_future_reaches_nothing() {
    let findings = Chain::of_hours(&[0, FUTURE]).findings(|audit| audit.until(at(2)));
    assert_eq!(findings, "overdue future sealer-off");
}

#[test]
fn lost_seals_expire_only_with_a_retention_for_everything_and_a_dated_checkpoint() {
    let mut chain = Chain::of_hours(&[0, 1, 2]);
    let (claimed, dated) = (chain.checkpoint(1), chain.checkpoint(1).received_at(at(1)));
    chain.seals.remove(0);
    for (kept, pattern, hours, expected) in [
        (dated, "*", 1, "expired"),
        (dated, "*", 2, "pruned"),
        (dated, "a", 1, "pruned"),
        (claimed, "*", 1, "pruned"),
    ] {
        let keep = |audit: Audit| audit.keep("b", hours * HOUR)?.keep(pattern, Duration::ZERO);
        assert_eq!(chain.findings(|audit| keep(audit).unwrap().checkpoint(kept)), expected);
    }
}

#[test]
fn a_log_that_outlives_the_seals_of_its_first_lines_is_not_whole() {
    let mut chain = Chain::new().seal(0, &[("a", "1\n")]).seal(1, &[]).seal(5, &[("a", "2\n")]);
    let kept = chain.checkpoint(1).received_at(at(1));
    chain.seals.remove(0);
    let findings = chain
        .write("a", "x\n2\n")
        .findings(|audit| audit.keep("*", HOUR).unwrap().checkpoint(kept));
    assert_eq!(findings, "pruned sealer-off expired");
}

#[test]
fn a_checkpoint_in_a_gap_is_not_in_the_chain() {
    let mut chain = Chain::of_hours(&[0, 1, 2, 3]);
    let kept = chain.checkpoint(1);
    chain.seals.drain(1..3);
    assert_eq!(chain.findings(|audit| audit.checkpoint(kept)), "seals-missing checkpoint-mismatch");
}

#[test]
fn neither_backdating_nor_a_damaged_header_proves_a_thiefs_lines() {
    let chain = Chain::new().seal(0, &[("a", "1\n")]).seal(0, &[("a", "2\n")]);
    let verdict = chain.write("a", "1\n2\n").verdict(|audit| audit.stolen_at(Theft::Time(at(1))));
    assert!(verdict.files[0].proven.is_empty());

    let (audit, seals) = (chain.audit().stolen_at(Theft::Period(1)), chain.store(0).seals());
    fs::write(&seals, [b"x", &fs::read(&seals).unwrap()[1..]].concat()).unwrap();
    assert_eq!(audit.verify(&chain.keys()).unwrap().files[0].proven, [1..=1]);
    assert!(audit.stolen_at(Theft::Period(9)).verify(&chain.keys()).is_err());
}
