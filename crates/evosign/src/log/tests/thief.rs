//! Plays a thief who has root, a copy of the key, and this crate's internals.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use crate::key::Purpose;
use crate::log::FindingKind::{self, *};
use crate::log::format::chunk;
use crate::log::format::chunk::Chunk;
use crate::log::format::entry::Entry;
use crate::log::format::hints;
use crate::log::format::place::{FileName, Position};
use crate::log::format::record::{Header, Record, details_hash};
use crate::log::format::segment::{self, Segment};
use crate::log::{Audit, Checkpoint, Logs, SealOptions, Sealer, Status, Verdict, last_seal};
use crate::store::{Access, KeyFile};
use crate::{Error, Registry, Scheme, SigningKey, Theft, TrustedKeys, merkle};

const HOUR: Duration = Duration::from_secs(3600);
const LINES: [&str; 3] = ["boot\n", "mallory logged in\n", "mallory became root\n"];

/// A host that sealed one line in each of the periods 0, 1 and 2, and was then broken into.
struct Host {
    folder: tempfile::TempDir,
    trusted: TrustedKeys,
    checkpoint: Checkpoint,
}

impl Host {
    fn broken_into() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [key_path, seals, log] = ["key", "seals", "log"].map(|name| folder.path().join(name));
        let key = SigningKey::generate(&Scheme::default()).unwrap();
        let trusted =
            TrustedKeys::parse(key.verifying_key().to_string().as_bytes(), &Registry::new())
                .unwrap();
        KeyFile::create(&key_path, key, &Access::new()).unwrap();
        for count in 1..=LINES.len() {
            fs::write(&log, LINES[..count].concat()).unwrap();
            let options = SealOptions::new().next_within(HOUR);
            Sealer::open(&key_path, Access::new(), &seals, Logs::new([&log]), options)
                .unwrap()
                .seal()
                .unwrap();
        }
        let host =
            Self { checkpoint: last_seal(&seals).unwrap().unwrap().checkpoint, folder, trusted };
        assert_eq!(host.verdict(|audit| audit).status(), Status::Valid);
        host
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn sealer(&self, key: &str) -> crate::Result<Sealer> {
        Sealer::open(
            self.path(key),
            Access::new(),
            self.path("seals"),
            Logs::new([self.path("log")]),
            SealOptions::new(),
        )
    }

    fn verdict(&self, with: impl FnOnce(Audit) -> Audit) -> Verdict {
        with(Audit::new(self.path("seals"), Logs::new([self.path("log")])))
            .verify(&self.trusted)
            .unwrap()
    }

    #[track_caller]
    fn assert_caught(&self, kind: FindingKind, with: impl FnOnce(Audit) -> Audit) {
        let verdict = self.verdict(with);
        assert!(verdict.findings.iter().any(|finding| finding.kind == kind), "{verdict:#?}");
        assert_ne!(verdict.status(), Status::Valid);
    }

    fn records(&self) -> Vec<Record> {
        Segment::new(&self.path("seals"), 0).read().unwrap().records
    }

    /// Replaces the seals, and appends `details` for the last of them.
    fn store(&self, records: &[Record], details: &[u8]) {
        let segment = Segment::new(&self.path("seals"), 0);
        let framed = records.iter().flat_map(|record| record.to_bytes(None));
        let header = segment::header(&self.trusted.keys()[0].key().to_bytes());
        fs::write(segment.seals(), [header, framed.collect()].concat()).unwrap();
        let old = fs::read(segment.hints()).unwrap();
        fs::write(segment.hints(), [old, hints::framed(3, details)].concat()).unwrap();
    }

    /// A seal that says whatever the thief likes, in the earliest period that he has.
    fn forge(
        &self,
        after: Option<&Record>,
        time: Timestamp,
        start: Position,
        line: &str,
    ) -> (Record, Vec<u8>) {
        let (file, _) = KeyFile::open_for_chain(&self.path("key"), &Access::new()).unwrap();
        let name = FileName { serial: 0, path: self.path("log") };
        let leaves = chunk::leaves(&[7; 16], &[line.as_bytes()]);
        let details = [&[7; 16][..], &chunk::hint(line.as_bytes(), &leaves[0])].concat();
        let root = merkle::root(leaves);
        let chunk = Chunk {
            file: name.id(),
            start,
            len: line.len(),
            pieces: 1,
            open_len: 0,
            late: false,
            idle: 0,
            root,
        };
        let entries = vec![Entry::File(name), Entry::Chunk(chunk)];
        let previous = after.map_or([0; 32], |record| record.hash(self.checkpoint.key));
        let header = Header {
            previous,
            time,
            due: Timestamp::now() + HOUR,
            details: details_hash(&details),
        };
        let signature = file.key().sign_for(Purpose::Log, &header.content_of(&entries)).unwrap();
        (Record { header, entries, signature }, details)
    }
}

fn after_boot() -> Position {
    Position { offset: LINES[0].len() as u64, line: 2, mid_line: false }
}

#[test]
fn editing_the_log_and_sealing_it_again() {
    let host = Host::broken_into();
    fs::write(host.path("log"), [LINES[0], "alice logged in\n", LINES[2]].concat()).unwrap();
    host.sealer("key").unwrap().seal().unwrap();
    let verdict = host.verdict(|audit| audit);
    assert_eq!(
        (verdict.findings[0].kind, verdict.findings[0].lines.clone()),
        (Altered, Some(2..=2))
    );
}

#[test]
fn emptying_the_log_as_if_it_had_been_rotated() {
    let host = Host::broken_into();
    fs::write(host.path("log"), "all quiet\n").unwrap();
    host.sealer("key").unwrap().seal().unwrap();
    host.assert_caught(Missing, |audit| audit);
    host.assert_caught(Lost, |audit| audit.keep("log", HOUR).unwrap());
}

#[test]
fn sealing_other_lines_for_the_same_place() {
    let host = Host::broken_into();
    let mut records = host.records();
    let (forged, details) =
        host.forge(records.last(), Timestamp::now(), after_boot(), "alice logged in\n");
    records.push(forged);
    host.store(&records, &details);
    fs::write(host.path("log"), [LINES[0], "alice logged in\n"].concat()).unwrap();
    host.assert_caught(SealsReordered, |audit| audit);
    host.assert_caught(Altered, |audit| audit);
}

#[test]
fn cutting_both_the_log_and_the_seals() {
    let host = Host::broken_into();
    let first = host.records().remove(0);
    host.store(std::slice::from_ref(&first), &[]);
    fs::write(host.path("log"), LINES[0]).unwrap();
    host.assert_caught(CheckpointMismatch, |audit| audit.checkpoint(host.checkpoint));
    host.assert_caught(Overdue, |audit| {
        audit.until(host.checkpoint.time + Duration::from_millis(1))
    });
    assert!(matches!(host.sealer("key"), Err(Error::KeyAheadOfSeals { period: 3, seals: 1, .. })));

    let (mut forged, details) =
        host.forge(Some(&first), Timestamp::now(), after_boot(), "alice logged in\n");
    fs::write(host.path("log"), [LINES[0], "alice logged in\n"].concat()).unwrap();
    host.store(&[first.clone(), forged.clone()], &details);
    host.assert_caught(SealsMissing, |audit| audit);
    forged.signature.period = 1;
    host.store(&[first, forged], &details);
    host.assert_caught(SealDamaged, |audit| audit);
}

#[test]
fn starting_a_new_chain() {
    let host = Host::broken_into();
    fs::write(host.path("log"), "all quiet\n").unwrap();
    let (forged, details) = host.forge(None, Timestamp::now(), Position::START, "all quiet\n");
    host.store(&[forged], &details);
    host.assert_caught(Unanchored, |audit| audit);
    host.assert_caught(CheckpointMismatch, |audit| audit.checkpoint(host.checkpoint));

    fs::remove_dir_all(host.path("seals")).unwrap();
    assert!(matches!(host.sealer("key"), Err(Error::KeyAheadOfSeals { .. })));
    KeyFile::create(
        host.path("own key"),
        SigningKey::generate(&Scheme::default()).unwrap(),
        &Access::new(),
    )
    .unwrap();
    host.sealer("own key").unwrap().seal().unwrap();
    host.assert_caught(OtherChain, |audit| audit);
}

#[test]
fn backdating() {
    let host = Host::broken_into();
    let (theft, long_ago) =
        (Timestamp::now() + Duration::from_millis(1), Timestamp::now() - 10_000 * HOUR);
    let mut records = host.records();
    let end = records[2].chunks().next().unwrap().end();
    let (forged, details) = host.forge(records.last(), long_ago, end, "alice did it\n");
    records.push(forged);
    host.store(&records, &details);
    fs::write(host.path("log"), LINES.concat() + "alice did it\n").unwrap();

    assert!(
        host.verdict(|audit| audit).findings.iter().any(|finding| finding.kind == ClockStepped)
    );
    for theft in [Theft::Period(3), Theft::Time(theft)] {
        host.assert_caught(PastTheft, |audit| audit.stolen_at(theft));
        assert!(
            host.verdict(|audit| audit.stolen_at(theft)).files[0]
                .proven
                .iter()
                .all(|lines| !lines.contains(&4))
        );
    }
    // Nor does the old date make the file's retention run out.
    fs::write(host.path("log"), "").unwrap();
    host.assert_caught(Removed, |audit| audit.keep("log", HOUR).unwrap());
}

#[test]
fn altering_a_line_so_that_its_hint_still_matches() {
    let host = Host::broken_into();
    let mut records = host.records();
    let end = records[2].chunks().next().unwrap().end();
    // As if he had found such a line: the hint is the new line's, and the root the old one's.
    let (mut forged, details) = host.forge(records.last(), Timestamp::now(), end, "new line\n");
    let Entry::Chunk(chunk) = &mut forged.entries[1] else { unreachable!() };
    chunk.root = merkle::root(chunk::leaves(&[7; 16], &[b"old line\n"]));
    let (key, _) = KeyFile::open_for_chain(&host.path("key"), &Access::new()).unwrap();
    forged.signature = key.key().sign_for(Purpose::Log, &forged.content()).unwrap();
    records.push(forged);
    host.store(&records, &details);
    fs::write(host.path("log"), LINES.concat() + "new line\n").unwrap();
    host.assert_caught(Altered, |audit| audit);
}

#[test]
fn dropping_every_seal_and_following_the_checkpoint() {
    let host = Host::broken_into();
    let (forged, details) = host.forge(
        host.records().last(),
        Timestamp::now() - 10_000 * HOUR,
        Position::START,
        "all quiet\n",
    );
    host.store(&[forged], &details);
    fs::write(host.path("log"), "all quiet\n").unwrap();
    host.assert_caught(Pruned, |audit| audit.checkpoint(host.checkpoint).keep("*", HOUR).unwrap());
}

#[test]
fn claiming_that_a_later_checkpoint_is_an_old_chains() {
    let host = Host::broken_into();
    let (mut records, later) = (host.records(), Checkpoint { period: 9, ..host.checkpoint });
    let (mut forged, details) = host.forge(records.last(), Timestamp::now(), Position::START, "x");
    forged.entries = vec![Entry::Continues(later)];
    let (key, _) = KeyFile::open_for_chain(&host.path("key"), &Access::new()).unwrap();
    forged.signature = key.key().sign_for(Purpose::Log, &forged.content()).unwrap();
    records.push(forged);
    host.store(&records, &details);
    host.assert_caught(CheckpointMismatch, |audit| audit.checkpoint(later));
}

#[test]
fn changing_any_bit_of_a_proof() {
    use base64::Engine;
    let (host, base64) = (Host::broken_into(), base64::engine::general_purpose::STANDARD);
    let text = crate::log::prove(host.path("seals"), host.path("log"), 2).unwrap().to_string();
    let mut bytes = crate::armor::Armor::LOG_PROOF.read("proof", text.as_bytes()).unwrap();
    let check = |bytes: &[u8]| {
        let text = format!(
            "-----BEGIN EVOSIGN LOG PROOF-----{}-----END EVOSIGN LOG PROOF-----",
            base64.encode(bytes)
        );
        crate::log::LineProof::parse(text.as_bytes())?.verify(host.trusted.keys()[0].key())
    };
    assert_eq!(check(&bytes).unwrap().content().text, LINES[1].as_bytes());
    for bit in 0..8 * bytes.len() {
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(check(&bytes).is_err(), "bit {bit}");
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}
