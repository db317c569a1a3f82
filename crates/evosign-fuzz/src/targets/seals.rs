//! A folder of seals and its logs, as someone without the key can change them.

use std::sync::LazyLock;

use evosign::TrustedKeys;
use evosign::internal::audit_at_once;
use evosign::log::{self, Audit, Checkpoint, Logs, Status};

use crate::fixtures::{self, Scratch, read};
use crate::input::{contains, join, parts};

pub(super) const SEALS: &str = "seals/00000000000000000000.seals";
pub(super) const HINTS: &str = "seals/00000000000000000000.hints";
const INDEX: &str = "seals/00000000000000000000.index";
const SEALED: [&[&str]; 2] = [&["first\r\n", "second\n", "third\n"], &["fourth\n"]];

pub(super) static KNOWN: LazyLock<(TrustedKeys, Checkpoint)> = LazyLock::new(|| {
    let checkpoints = Checkpoint::parse_all(&read("log/checkpoint.txt")).unwrap();
    (fixtures::trusted("log/log.pub"), checkpoints[0])
});

pub(super) fn check(input: &[u8]) -> bool {
    let ((keys, checkpoint), scratch) = (&*KNOWN, Scratch::new());
    let [seals, hints, index, current, rotated] = parts(input);
    for (name, file) in [(SEALS, seals), (HINTS, hints), (INDEX, index)] {
        scratch.write(name, file);
    }
    let logs = [scratch.write("app.log", current), scratch.write("app.log.1.gz", rotated)];
    let folder = scratch.path("seals");
    _ = log::last_seal(&folder);
    if let Ok(proof) = log::prove(&folder, &logs[1], 2)
        && let Ok(line) = proof.verify(keys.keys()[0].key())
    {
        // The first seal ends in the middle of that line.
        assert!([&b"sec"[..], b"second\n"].contains(&&line.content().text[..]));
    }

    let audit = Audit::new(&folder, Logs::new(&logs)).checkpoint(*checkpoint);
    let Ok(verdict) = audit_at_once(&audit.until(checkpoint.time()), keys) else { return false };
    for file in &verdict.files {
        let given = if file.file == logs[0] { current } else { rotated };
        let is_compressed = given.starts_with(b"\x1f\x8b");
        for number in file.proven.iter().cloned().flatten() {
            let mut sealed = SEALED.iter().filter_map(|lines| lines.get(number as usize - 1));
            assert!(sealed.any(|line| is_compressed || contains(given, line.as_bytes())));
        }
    }
    verdict.status() == Status::Valid
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let [seals, hints, current, compressed] =
        [SEALS, HINTS, "app.log", "app.log.1.gz"].map(|name| read(&format!("log/{name}")));
    let index = b"evosign log index 1\n1 3\n1 1\n";
    let seed = |rotated: &[u8]| join(&[&seals[..], &hints, index, &current, rotated]);
    vec![seed(&compressed), seed(SEALED[0].concat().as_bytes())]
}
