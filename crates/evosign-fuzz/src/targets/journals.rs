//! What `journalctl -o export` prints.

use evosign::internal::journal_lines;

const ENTRY: &[u8] =
    b"__CURSOR=s=1\n__REALTIME_TIMESTAMP=17\n__MONOTONIC_TIMESTAMP=5\n_BOOT_ID=ab\n\
    PRIORITY=6\nMESSAGE\n\x04\0\0\0\0\0\0\0a\n\\b\n\n";

/// Whatever follows an entry does not change its line.
pub(super) fn check(input: &[u8]) -> bool {
    let lines = journal_lines(input);
    assert!(lines.is_empty() || lines.ends_with(b"\n"));
    assert!(lines.starts_with(&journal_lines(&input[..input.len() / 2])));
    assert_eq!(
        journal_lines(&[ENTRY, input].concat()),
        [journal_lines(ENTRY), lines.clone()].concat()
    );
    !lines.is_empty()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    vec![ENTRY.to_vec(), ENTRY.repeat(3)]
}
