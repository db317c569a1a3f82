//! Files that are gone, changed or unaccounted for, and the excuses that must not work.

use std::io::Write;
use std::time::UNIX_EPOCH;

use super::*;
use crate::log::Status;

fn keep(hours: u32) -> impl FnOnce(Audit) -> Audit {
    move |audit| audit.keep("*", hours * HOUR).unwrap()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn numbered(lines: std::ops::Range<u32>) -> String {
    lines.map(|n| format!("line {n}\n")).collect()
}

#[test]
fn a_chunk_must_append_both_in_bytes_and_in_lines() {
    for (offset, line, mid_line) in [(0, 2, false), (2, 1, false), (2, 3, false), (2, 2, true)] {
        let chain =
            Chain::new().seal(0, &[("a", "1\n")]).seal_with(1, &[("a", "2\n")], |_, all| {
                first_chunk(all).start = Position { offset, line, mid_line };
            });
        assert_eq!(chain.write("a", "1\n").findings(|audit| audit), "seals-reordered");
    }
}

#[test]
fn a_chunk_can_neither_leave_a_hole_nor_miscount_its_lines() {
    let sealed = |edit: fn(&mut Chunk)| {
        Chain::new()
            .seal(0, &[("a", "1\n")])
            .seal_with(1, &[("a", "2\n")], |_, all| edit(first_chunk(all)))
    };
    let hole = sealed(|chunk| chunk.start = Position { offset: 9, line: 3, mid_line: false });
    assert_eq!(hole.write("a", "1\nforged\n2\n").findings(|audit| audit), "seals-reordered");
    let miscounted = sealed(|chunk| chunk.open_len = 2);
    assert_eq!(miscounted.write("a", "1\n2\n").verdict(|audit| audit).status(), Status::Invalid);
}

#[test]
fn no_wrong_clock_shortens_a_retention() {
    for (hours, until) in [
        (&[5, 0][..], 6),
        (&[FUTURE, 0], 6),
        (&[FUTURE, 5], 6),
        (&[5, FUTURE, 0], 6),
        (&[FUTURE], 6),
    ] {
        let sealed = |chain: Chain, hour: &u32| chain.seal(*hour, &[("a", "line\n")]);
        let chain = hours.iter().fold(Chain::new(), sealed);
        let findings = chain.findings(|audit| keep(2)(audit).until(at(until)));
        assert!(findings.starts_with("lost"), "{hours:?}: {findings}");
    }
    let chain = Chain::new().seal(FUTURE, &[("a", "line\n")]).seal(5, &[]).seal(6, &[]);
    assert_eq!(chain.findings(keep(2)), "lost clock-stepped");

    let mut chain = Chain::new().seal(5, &[("a", "1\n")]).seal(0, &[("a", "2\n")]).seal(6, &[]);
    chain.seals.iter_mut().for_each(|(_, details)| details.clear());
    assert!(chain.write("a", "1\n2\n").findings(keep(2)).starts_with("lost"));
}

#[test]
fn lines_whose_seal_is_gone_or_that_have_grown_are_not_proven() {
    let mut chain = Chain::new().seal(0, &[("a", "1\n")]).seal(1, &[("a", "2\n")]);
    chain = chain.seal(2, &[("a", "3\n4")]);
    chain.seals.remove(1);
    let verdict = chain.write("a", "1\nx\n3\n40\n").verdict(|audit| audit);
    assert_eq!(verdict.files[0].proven, [1..=1, 3..=3]);
}

#[test]
fn a_changed_chunk_is_not_proven_and_a_short_files_new_lines_are_noted() {
    let chain = Chain::new().seal(0, &[("a", "1\n2\n"), ("a", "3\n"), ("b", "b\n")]);
    let verdict = chain.write("a", "1\nx\n3\n").write("b", "b\nnew\n").verdict(|audit| audit);
    assert_eq!(kinds(&verdict), "altered newer-lines");
    assert_eq!(verdict.files[0].proven, [3..=3]);
}

#[test]
fn chunks_that_do_not_fit_in_memory_are_still_compared() {
    let text = "\n".repeat(chunk::MAX_PIECES);
    let chunks = [("a", &*text); 620];
    let chain = Chain::new().seal(0, &chunks).seal(1, &chunks);
    let altered = format!("x{}", text.repeat(2 * chunks.len()));
    assert_eq!(chain.write("a", altered).verdict(|audit| audit).status(), Status::Invalid);
}

#[test]
fn a_file_that_no_seal_covers_passes_for_nothing_else() {
    let packed = gzip("forged\n");
    let (cut, head) = (&packed[..packed.len() - 4], &packed[..10]);
    for (name, bytes) in [
        ("other", &b"no newline"[..]),
        ("folder/a", b"forged\n"),
        ("a.1", b"forged\n"),
        ("never.1", b"forged\n"),
        ("a.gz", &packed),
        ("other.gz", cut),
        ("other.gz", head),
    ] {
        let chain = Chain::new().seal(0, &[("a", "a\n"), ("b", "b\n")]);
        chain.write("a", "a\n").write("b.1", "b\n").write(name, bytes);
        assert_eq!(chain.findings(|audit| audit), "unsealed", "{name}");
    }
}

#[test]
fn a_rotation_is_new_only_if_it_was_written_after_the_last_seal() {
    let chain = Chain::new().seal(1, &[("a", "a\n")]);
    chain.write("a.2", "a\n").write("a.1", "later\n");
    let file = fs::File::open(chain.path("logs/a.1")).unwrap();
    for (hour, expected) in [(1, "newer-lines"), (0, "unsealed")] {
        file.set_modified(UNIX_EPOCH + Duration::from_secs(at(hour).as_second() as u64)).unwrap();
        assert_eq!(chain.findings(|audit| audit), expected);
    }
}

#[test]
fn a_compressed_log_must_unpack_to_its_end() {
    let (chain, packed) = (Chain::new().seal(0, &[("a", "a\n")]), gzip("a\n"));
    for (len, expected) in [(packed.len(), ""), (packed.len() - 4, "altered")] {
        assert_eq!(chain.write("a.1.gz", &packed[..len]).findings(|audit| audit), expected);
    }
}

#[test]
fn a_named_log_that_cannot_be_read_is_an_error() {
    let chain = Chain::new().seal(0, &[("a", "a\n")]);
    std::os::unix::fs::symlink("/dev/null", chain.write("a", "a\n").path("a")).unwrap();
    for name in ["typo", "a"] {
        chain.store(0);
        let logs = Logs::new(["logs", name].map(|name| chain.path(name)));
        assert!(Audit::new(chain.path("seals"), logs).verify(&chain.keys()).is_err(), "{name}");
    }
}

#[test]
fn a_file_that_is_gone_is_not_excused_by_another_or_by_anothers_retention() {
    let gone = Chain::new().seal(0, &[("a", "a\n")]);
    assert_eq!(gone.findings(|audit| audit.keep("b", Duration::ZERO).unwrap()), "missing");

    let copied = Chain::new().seal(0, &[("/host/a", "old\n")]).seal(1, &[("/host/a#1", "new\n")]);
    assert_eq!(copied.write("a", "new\n").findings(|audit| audit), "missing");

    let prefix = Chain::new().seal(0, &[("a", "1\n"), ("b", "1\n2\n")]);
    assert_eq!(prefix.write("b", "1\n2\n").findings(|audit| audit), "missing");

    for (sealed, (name, text), expected) in [
        (&[("a", "1\n")][..], ("b", "1\n"), "missing unsealed"),
        (&[("a", "1\n")], ("a.1", "1\n2\n"), "missing newer-lines"),
        (&[("a", "1\n"), ("a#1", "2\n")], ("a", "2\n"), "missing pruned"),
    ] {
        let mut pruned = Chain::new().seal(0, sealed);
        pruned.seals[0].1.clear();
        assert_eq!(pruned.write(name, text).findings(|audit| audit), expected, "{name}");
    }
}

#[test]
fn a_changed_file_is_recognised_under_another_name_and_beside_a_good_copy() {
    let sealed = || Chain::new().seal(0, &[("/host/a", &numbered(0..20))]);
    assert_eq!(sealed().write("b", numbered(0..1)).findings(|audit| audit), "not-given unsealed");
    assert_eq!(sealed().write("b", numbered(0..10)).findings(|audit| audit), "removed moved");
    assert_eq!(sealed().write("b", numbered(0..10)).findings(keep(0)), "unsealed expired");
    let with_copy = sealed();
    with_copy.write("a", numbered(0..19)).write("copy", numbered(0..20));
    assert_eq!(with_copy.findings(|audit| audit), "removed unsealed");
}

#[test]
fn a_long_file_is_recognised_by_its_start_and_a_resealed_one_beside_its_copy() {
    let long = Chain::new().seal(0, &[("/host/a", &numbered(0..200))]);
    assert_eq!(long.write("b", numbered(0..10)).findings(|audit| audit), "removed moved");

    let (old, last) = (numbered(0..20), "last\n");
    let new = numbered(0..15) + &numbered(15..20).replace("line", "lime") + last + "more\n";
    let resealed = Chain::new().seal(0, &[("a", &old), ("a", last)]).seal(1, &[("a#1", &new)]);
    resealed.write("a", new).write("copy", old + last);
    assert_eq!(resealed.verdict(|audit| audit).status(), Status::Invalid);
}

#[test]
fn a_pruned_file_cannot_claim_a_path_that_another_file_has_had_since() {
    for (other, given, expected) in [
        ("b", &[("a", "other\n")][..], "misplaced missing"),
        ("a#1", &[("a.1", "other\n"), ("a", "newer\n")], "missing newer-lines"),
    ] {
        let mut chain = Chain::new().seal(0, &[("a", "1\n")]).seal(1, &[(other, "other\n")]);
        chain.seals[0].1.clear();
        given.iter().for_each(|(name, text)| _ = chain.write(name, text));
        assert_eq!(chain.findings(|audit| audit), expected);
    }
}
