//! Seals as a thief with the key can write them: whatever they say, they verify.
//!
//! An input is the auditor's options, two logs, and then each seal's body and its hints.

use std::time::Duration;

use evosign::internal::audit_at_once;
use evosign::log::{self, Audit, LineProof, Logs, SealOptions, Sealer, Status};
use evosign::store::{Access, KeyFile};
use evosign::{Theft, Timestamp};

use super::seals::{HINTS, SEALS};
use crate::credulous::{self, TRUSTED};
use crate::fixtures::Scratch;
use crate::input::{join, sized, split, tagged_hash, take_sized};

const SEALS_MAGIC: &[u8] = b"evosign log seals\0\x02";
const HINTS_MAGIC: &[u8] = b"evosign log hints\0\x01";

pub(super) fn check(input: &[u8]) -> bool {
    let parts = split(input);
    let [&[options, line], current, rotated, ref seals @ ..] = parts[..] else { return false };
    let scratch = Scratch::new();
    write_seals(&scratch, seals);
    let logs = [scratch.write("app.log", current), scratch.write("app.log.1", rotated)];
    let (folder, key) = (scratch.path("seals"), TRUSTED.keys()[0].key());
    let last = log::last_seal(&folder).ok().flatten().map(|last| last.checkpoint);
    _ = log::latest_alarms(&folder);
    let time = last.map_or(Timestamp::UNIX_EPOCH, |last| last.time());

    let has = |bit: u8| options >> bit & 1 == 1;
    let mut audit = Audit::new(&folder, Logs::new(&logs)).until(time);
    if has(0) {
        audit = audit.keep("*.log", Duration::from_secs(line.into())).unwrap();
    }
    if has(1) {
        audit = audit.stolen_at(if has(2) { Theft::Time(time) } else { Theft::Period(2) });
    }
    if has(3)
        && let Some(last) = last
    {
        audit = audit.checkpoint(last);
    }
    if has(4) {
        _ = log::prune(&folder, time);
    }

    if let Ok(proof) = log::prove(&folder, &logs[usize::from(has(5))], line.into()) {
        assert_eq!(LineProof::parse(proof.to_string().as_bytes()).unwrap(), proof);
        if let Ok(proven) = proof.verify(key) {
            assert_eq!(proven.content().number, u64::from(line));
        }
    }
    let Ok(verdict) = audit_at_once(&audit, &TRUSTED) else { return false };
    for file in &verdict.files {
        assert!(file.proven.iter().all(|lines| *lines.end() <= file.sealed_lines));
    }
    verdict.status() == Status::Valid
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let (scratch, access) = (Scratch::new(), || Access::new().registry(credulous::registry()));
    KeyFile::create(scratch.path("key"), credulous::key(), &access()).unwrap();
    let logs = Logs::new([scratch.path("logs")]);
    let (key, folder) = (scratch.path("key"), scratch.path("seals"));
    let options = SealOptions::new().host("h").keep("*", Duration::from_secs(9)).unwrap();
    let options = options.ephemeral("pod*").unwrap();
    let mut sealer = Sealer::open(key, access(), folder, logs, options).unwrap();
    let rotated: String = (1..=24).map(|number| format!("line {}\n", number % 20)).collect();
    let current = "one\ntwo\n\nthree\n";
    // Some seals end in the middle of a line.
    for len in [10, 100, rotated.len()] {
        scratch.write("logs/app.log", &rotated.as_bytes()[..len]);
        sealer.seal().unwrap();
    }
    std::fs::rename(scratch.path("logs/app.log"), scratch.path("logs/app.log.1")).unwrap();
    for len in [6, current.len()] {
        scratch.write("logs/app.log", &current.as_bytes()[..len]);
        sealer.seal().unwrap();
    }
    // A file that is skipped, and one that is rewritten: an event and an alarm.
    scratch.write("logs/empty.log", b"");
    for text in ["old\n", "rewritten\n"] {
        scratch.write("logs/pod", text.as_bytes());
        sealer.seal().unwrap();
    }

    let (seals, hints) = (scratch.read(SEALS), scratch.read(HINTS));
    let (mut seals, mut hints) = (&seals[SEALS_MAGIC.len()..], &hints[HINTS_MAGIC.len()..]);
    take_sized(&mut seals);
    let mut parts = vec![&[][..], current.as_bytes(), rotated.as_bytes()];
    while let Some(frame) = seals.split_off(..8) {
        let len = u32::from_be_bytes(frame[2..6].try_into().unwrap());
        hints = &hints[8..];
        parts.extend([seals.split_off(..len as usize), take_sized(&mut hints)].map(Option::unwrap));
    }
    [[0, 2], [0b10_1001, 2]].map(|options| [&options[..], &join(&parts)].concat()).into()
}

/// Gives each seal its frame, and the hash of its hints.
fn write_seals(scratch: &Scratch, parts: &[&[u8]]) {
    let mut seals = [SEALS_MAGIC, &sized(&TRUSTED.keys()[0].key().to_bytes())].concat();
    let mut hints = HINTS_MAGIC.to_vec();
    for [body, details] in parts.as_chunks().0 {
        let mut body = body.to_vec();
        let digits = body.iter().position(|byte| *byte < 0x80).map_or(0, |last| last + 1);
        let period =
            body[..digits].iter().rfold(0u64, |high, low| high << 7 | u64::from(low & 0x7f));
        if let Some(hash) = body.get_mut(digits + 48..digits + 80) {
            hash.copy_from_slice(&tagged_hash("seal-details", &[details]));
        }
        let [a, b, c, d] = (body.len() as u32).to_be_bytes();
        seals.extend([0xe5, b'S', a, b, c, d, !(a ^ c), !(b ^ d)].iter().chain(&body));
        if !details.is_empty() {
            hints.extend(period.to_be_bytes().iter().chain(&sized(details)));
        }
    }
    scratch.write(SEALS, &seals);
    scratch.write(HINTS, &hints);
}
