//! Reporting a host's tree to its witnesses. It needs the note key, and no signing key.
//!
//! Invariant: only two answers are a conflict: a size beyond the record as it is read afterwards, and
//! a refusal of a proof that was checked here. So concurrent commands, a crash and a lost reply
//! never look like a copy.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::log::SealReader;
use evosign::store::{KeyFile, KeyInfo};
use evosign::witness::Policy;
use evosign::witness::parts::{Note, NoteSigner, Record, TreeFile, origin_of};
use evosign::{Fingerprint, Registry, Timestamp};

use super::peer::{Peer, Verdict, at_once};
use crate::protocol::{Known, STATUS, Seals, Status, Submission, Trouble};
use crate::{Error, Result};

/// How long a command waits for another's report, and goes on trying while others overtake it.
const PATIENCE: Duration = Duration::from_secs(3);
/// How often a witness may answer with yet another size.
const TRIES: usize = 20;

/// Reports one key or one chain of seals.
pub struct Reporter {
    pub(super) record: Record,
    source: Source,
    /// What each witness, by its key, last said that it knows of the chain.
    known: Mutex<HashMap<String, Known>>,
}

enum Source {
    Key(PathBuf),
    Seals(Mutex<SealReader>),
}

/// What came of one report.
pub struct Round {
    pub(super) policy: Policy,
    /// The tree that was reported.
    pub tree: TreeFile,
    /// Its checkpoint, with the cosignatures that it has.
    pub note: Note,
    /// When a quorum had cosigned that checkpoint, if one has just done so.
    pub witnessed: Option<Timestamp>,
    /// Each witness that did not take the whole report, with the reason.
    pub failures: Vec<String>,
    /// Whether each witness that cosigned also took the sign of life and the seals.
    pub is_delivered: bool,
    /// Why this host or another is a copy, if one is.
    pub conflict: Option<String>,
}

/// What came of the report to one witness.
enum Outcome {
    /// With the reason why the seals were not taken, if they were not.
    Cosigned(Note, Timestamp, Option<String>),
    Ahead(u64),
    Inconsistent(u64),
    Failed(String),
}

impl Reporter {
    /// For the key at `path`, which need not be readable.
    pub fn of_key(path: &Path) -> Self {
        Self {
            record: Record::of_key(path),
            source: Source::Key(path.to_owned()),
            known: Mutex::default(),
        }
    }

    /// For the chain in the folder `seals`.
    pub fn of_seals(seals: &Path) -> Result<Self> {
        let reader = SealReader::open(seals)?;
        Ok(Self {
            record: reader.record().clone(),
            source: Source::Seals(reader.into()),
            known: Mutex::default(),
        })
    }

    /// The witnesses to report to. Fails if there has been no enrolment.
    pub fn policy(&self) -> Result<Policy> {
        let folder = self.record.folder().display();
        let missing = || match self.key_info() {
            Some(info) if info.has_chain => {
                Error::other("this key seals a log: report its folder, with --seals")
            }
            _ => Error::other(format!("{folder} has no policy: run `evosign witness enroll`")),
        };
        let unusable = |error| Error::other(format!("{folder}/policy: {error}"));
        self.record.policy().map_err(unusable)?.ok_or_else(missing)
    }

    /// Fails unless the policy and the note key of `key` are at hand.
    pub fn check_ready(&self, key: Fingerprint) -> Result<()> {
        self.policy()?;
        Ok(self.record.note_key(key).map(drop)?)
    }

    /// Whether a chain should be reported now and not after `wait`: it has a new alarm, or a witness
    /// would take it for silent by then.
    pub fn is_urgent(&self, wait: Duration) -> bool {
        let Source::Seals(reader) = &self.source else { return false };
        let has_alarm = lock(reader).catch_up().unwrap_or(false);
        let soon =
            Timestamp::now().as_millisecond().saturating_add_unsigned(wait.as_millis() as u64);
        let size = self.record.tree().map_or(0, |tree| tree.size());
        let is_late =
            |known: &Known| known.next_seal < size && known.due.is_some_and(|due| due <= soon);
        has_alarm || lock(&self.known).values().any(is_late)
    }

    /// Reports to every witness at once, and stores what they cosign.
    pub fn report(&self) -> Result<Round> {
        self.report_with(None)
    }

    /// Reports a key that has found itself to be an old copy, and why.
    pub fn report_copy(&self, reason: &str) -> Result<Round> {
        self.report_with(Some(Trouble { is_rolled_back: true, message: reason.to_owned() }))
    }

    fn report_with(&self, known_trouble: Option<Trouble>) -> Result<Round> {
        let (policy, _turn, began) = (self.policy()?, self.wait_for_turn(), Instant::now());
        let mut peers = Peer::all(&policy);
        peers.retain(|peer| peer.witness.url.is_some());
        let (mut tree, mut trouble) = self.read_tree()?;
        let signer = self.record.note_key(tree.key())?;
        let last = self.record.last_checkpoint(tree.key())?;
        loop {
            let mut note = Note::new(tree.key(), tree.size(), tree.root());
            signer.sign_note(&mut note, Timestamp::now())?;
            let guess = last.as_ref().map_or(0, Note::size);
            let outcomes =
                at_once(&mut peers, |peer| self.report_to(peer, &tree, (&note, guess), &signer));
            let mut largest = None;
            for outcome in &outcomes {
                if let Outcome::Ahead(size) = outcome {
                    largest = largest.max(Some(*size));
                }
            }
            // Another command may have signed and reported meanwhile.
            let mut own_size = tree.size();
            if let Some(largest) = largest {
                let newer = self.read_tree()?;
                own_size = newer.0.size();
                if own_size >= largest && began.elapsed() < 2 * PATIENCE {
                    (tree, trouble) = newer;
                    continue;
                }
            }

            let (mut failures, mut times, mut is_delivered) = (Vec::new(), HashMap::new(), true);
            trouble = trouble.or(known_trouble);
            for (peer, outcome) in peers.iter().zip(outcomes) {
                let name = &peer.witness.name;
                let failure = match outcome {
                    Outcome::Cosigned(cosigned, time, failure) => {
                        note.merge(&cosigned);
                        times.insert(name, time);
                        is_delivered &= failure.is_none();
                        failure
                    }
                    Outcome::Failed(reason) => Some(reason),
                    Outcome::Ahead(size) if size <= own_size => {
                        Some("other commands kept overtaking this one".to_owned())
                    }
                    Outcome::Ahead(size)
                        if self.key_info().is_some_and(|info| info.period >= size) =>
                    {
                        Some(
                            "the record is behind its key; the next `sign` or `evolve` mends it"
                                .to_owned(),
                        )
                    }
                    Outcome::Ahead(size) => {
                        let message = format!(
                            "the witness {name} has seen it reach period {size}, and here it is at {own_size}"
                        );
                        trouble = Some(Trouble { is_rolled_back: true, message });
                        None
                    }
                    Outcome::Inconsistent(size) => {
                        let message = format!(
                            "the witness {name} has seen other signatures in the periods before {size}"
                        );
                        trouble = Some(Trouble { is_rolled_back: false, message });
                        None
                    }
                };
                failures.extend(failure.map(|reason| format!("the witness {name}: {reason}")));
            }
            if trouble.is_some() {
                let status = || Status { trouble: trouble.clone(), seals: None };
                at_once(peers.iter().filter(|peer| peer.is_evosign), |peer| {
                    tell(peer, &signer, status()).ok()
                });
            }
            let in_order: Vec<_> = policy
                .witnesses()
                .iter()
                .map(|witness| times.get(&witness.name).copied())
                .collect();
            let witnessed = policy.complete_by(&in_order);
            if !times.is_empty() {
                // A full disk must not hide a conflict.
                match self.record.store_checkpoint(note.clone(), last) {
                    Ok(stored) => note = stored,
                    Err(error) => failures.push(error.to_string()),
                }
            }
            let conflict = trouble.map(|trouble| trouble.message);
            let policy = policy.clone();
            return Ok(Round { policy, tree, note, witnessed, failures, is_delivered, conflict });
        }
    }

    /// `guess` is the size that the witness probably has.
    fn report_to(
        &self,
        peer: &mut Peer,
        tree: &TreeFile,
        (note, guess): (&Note, u64),
        signer: &NoteSigner,
    ) -> Outcome {
        let mut old =
            if guess <= tree.size() && tree.proof_from(guess).is_ok() { guess } else { 0 };
        for _ in 0..TRIES {
            let verdict = tree.proof_from(old).map_err(|error| error.to_string());
            match verdict
                .and_then(|proof| peer.submit(&Submission { old, proof, note: note.clone() }))
            {
                Ok(Verdict::Cosigned(note, time)) => {
                    let failure = if peer.is_evosign {
                        self.send_status(peer, tree, signer).err()
                    } else {
                        None
                    };
                    return Outcome::Cosigned(note, time, failure);
                }
                Ok(Verdict::HasSize(size)) if size > tree.size() => return Outcome::Ahead(size),
                Ok(Verdict::HasSize(size)) => old = size,
                Ok(Verdict::Inconsistent) => return Outcome::Inconsistent(old),
                Err(reason) => return Outcome::Failed(reason),
            }
        }
        Outcome::Failed("it keeps answering with another size".to_owned())
    }

    /// Sends a sign of life and, for a chain, the seals that the witness lacks.
    fn send_status(&self, peer: &Peer, tree: &TreeFile, signer: &NoteSigner) -> Result<(), String> {
        let Source::Seals(reader) = &self.source else {
            return tell(peer, signer, Status::default()).map(drop);
        };
        let witness = peer.witness.key.to_string();
        let mut from = lock(&self.known).get(&witness).map(|known| known.next_seal);
        loop {
            let seals = from.map(|from| seals_from(&mut lock(reader), from, tree)).transpose();
            let seals = seals.map_err(|error| error.to_string())?.flatten();
            let known = tell(peer, signer, Status { trouble: None, seals })?;
            let next = known.next_seal;
            lock(&self.known).insert(witness.clone(), known);
            if next >= tree.size() {
                return Ok(());
            } else if from.replace(next) == Some(next) {
                // A later report may have overtaken this one, and then sends those seals itself.
                if self.record.tree().is_ok_and(|now| now.size() > tree.size()) {
                    return Ok(());
                }
                return Err(format!(
                    "the seals from {next} on could not be sent: one may be damaged"
                ));
            }
        }
    }

    /// The tree as it is now, and why the host's own files show a copy, if they do.
    fn read_tree(&self) -> Result<(TreeFile, Option<Trouble>)> {
        let advice =
            |reason| format!("{reason}. If the current key is back, `evosign evolve` clears this");
        let mut message = self.record.why_a_copy().map(advice);
        if let Source::Seals(reader) = &self.source {
            match lock(reader).catch_up() {
                Err(evosign::Error::CopyUsed { reason, .. }) => message = Some(reason),
                caught_up => _ = caught_up?,
            }
        }
        let tree = self.record.tree()?;
        match self.key_info() {
            Some(info) if info.key.fingerprint() != tree.key() => {
                let folder = self.record.folder().display();
                return Err(Error::other(format!("{folder} is the record of another key")));
            }
            Some(info) if !info.is_enrolled => {
                message = Some("the key file is from before its enrolment".to_owned());
            }
            Some(KeyInfo { period, .. }) if period < tree.size() => {
                message = Some(format!(
                    "the key file is at period {period}, but the key had reached {}",
                    tree.size()
                ));
            }
            _ => {}
        }
        Ok((tree, message.map(|message| Trouble { is_rolled_back: true, message })))
    }

    /// What the key file shows, if there is one that can be read.
    fn key_info(&self) -> Option<KeyInfo> {
        let Source::Key(path) = &self.source else { return None };
        KeyFile::inspect(path, &Registry::new()).ok()
    }

    /// Taking turns lets each witness cosign the same checkpoint. It is not needed for safety, so
    /// the wait is short.
    fn wait_for_turn(&self) -> Option<File> {
        let (file, began) = (File::open(self.record.note_key_file()).ok()?, Instant::now());
        while file.try_lock().is_err() && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(1));
        }
        Some(file)
    }
}

/// `None` if there is nothing to send.
fn seals_from(
    reader: &mut SealReader,
    from: u64,
    tree: &TreeFile,
) -> evosign::Result<Option<Seals>> {
    let excerpts: Vec<_> =
        reader.excerpts(from, tree)?.iter().map(|bytes| STANDARD.encode(bytes)).collect();
    if excerpts.is_empty() {
        return Ok(None);
    }
    let (key, root) = (STANDARD.encode(reader.key()?.to_bytes()), STANDARD.encode(tree.root()));
    Ok(Some(Seals { key, size: tree.size(), root, from, excerpts }))
}

fn tell(peer: &Peer, signer: &NoteSigner, status: Status) -> Result<Known, String> {
    let reply =
        peer.tell(STATUS, signer.key().name(), status, |bytes| Ok(signer.sign(bytes)?.to_vec()))?;
    serde_json::from_str(&reply.text)
        .ok()
        .filter(|_| reply.status == 200)
        .ok_or_else(|| reply.complaint())
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Round {
    /// The first line of the key's checkpoints.
    pub fn origin(&self) -> String {
        origin_of(self.tree.key())
    }
}
