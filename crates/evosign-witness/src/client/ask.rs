//! A verifier's questions to witnesses. None of them changes anything there.

use std::time::Duration;

use evosign::witness::Policy;
use evosign::witness::parts::{Answer, Cosigned, Note, Record, Testimony, origin_of};
use evosign::{Fingerprint, Timestamp};

use super::peer::{Peer, Verdict, at_once};
use crate::Result;
use crate::protocol::{Submission, log_id};

/// A cosignature is fresh if its time is within this many seconds of ours.
const FRESH_WITHIN: u64 = 5 * 60;
/// How many checkpoints a witness is asked with, while it answers that it has another size.
const TRIES: usize = 4;
/// Together, a little longer than a report waits for its slowest witness.
const LOOKS: u32 = 70;
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// The period of a theft.
pub struct Dated {
    /// The first period that the thief can sign for. `None` if no quorum had cosigned anything.
    pub period: Option<u64>,
    /// Each witness that could not be asked, with the reason.
    pub failures: Vec<String>,
}

/// Dates the `theft` of `key`, from the `stored` checkpoints and what the witnesses still have.
pub fn date_theft(
    key: Fingerprint,
    policy: &Policy,
    mut stored: Cosigned,
    theft: Timestamp,
    is_offline: bool,
) -> Dated {
    let mut peers = Peer::all(policy);
    peers.retain(|_| !is_offline);
    let (fetched, mut failures) =
        (at_once(&mut peers, |peer| fetch(peer, key, &[theft])), Vec::new());
    for (peer, fetched) in peers.iter().zip(fetched) {
        match fetched {
            Ok(fetched) => _ = stored.add_file(fetched.notes.as_bytes()),
            Err(reason) => failures.push(format!("the witness {}: {reason}", peer.witness.name)),
        }
    }
    Dated { period: stored.period_at(policy, theft), failures }
}

/// Asks each witness how far the chain of `key` reaches, and what it had cosigned before `times`.
/// Call it before reading the seals, which can then only have grown.
pub fn gather_testimony(
    key: Fingerprint,
    policy: Policy,
    record: &Record,
    times: &[Timestamp],
    is_offline: bool,
) -> Result<Testimony> {
    let stored = record.checkpoints(key)?;
    let mut all = stored.clone();
    if is_offline {
        return Ok(Testimony { key, policy, stored, all, answers: None });
    }
    // The size is asked for last, so that it is at least that of all the cosignatures.
    let mut peers = Peer::all(&policy);
    let fetched = at_once(&mut peers, |peer| fetch(peer, key, times));
    for fetched in fetched.iter().flatten() {
        all.add_file(fetched.notes.as_bytes());
    }
    let newest = all.newest(&policy).map(Note::without_cosignatures);
    let asked = at_once(peers.iter_mut().zip(&fetched), |(peer, fetched)| {
        let has_history = fetched.as_ref().is_ok_and(|fetched| fetched.has_history);
        let cosigned_at_size = |peer: &mut Peer, size: u64| {
            let known = all.of_size(size).iter().find(|note| time_of(note, peer).is_some());
            let is_ahead = newest.as_ref().is_some_and(|newest| size > newest.size());
            known
                .cloned()
                .or_else(|| is_ahead.then(|| await_cosignature(peer, key, record, size))?)
        };
        match (&newest, fetched) {
            (Some(newest), _) => ask_size(peer, newest.clone(), has_history, cosigned_at_size),
            (None, Err(reason)) => Err(reason.clone()),
            (None, Ok(_)) => Err("no cosigned checkpoint is stored to ask it with".into()),
        }
    });
    let mut answers = Vec::new();
    for asked in asked {
        let (answer, cosigned) = asked.unwrap_or_else(|reason| (Answer::Missing(reason), None));
        cosigned.into_iter().for_each(|note| all.add(note));
        answers.push(answer);
    }
    drop(peers);
    Ok(Testimony { key, policy, stored, all, answers: Some(answers) })
}

/// Looks for the witness's cosignature on `size` or more. On a live host, the report that has just
/// taken the witness there is about to store it.
fn await_cosignature(
    peer: &mut Peer,
    key: Fingerprint,
    record: &Record,
    size: u64,
) -> Option<Note> {
    let (witness, origin) = (peer.witness, origin_of(key));
    let will_do = |note: &Note| {
        let is_cosigned = matches!(note.cosigned_at(&witness.key), Ok(Some(_)));
        is_cosigned && note.origin() == origin && note.size() >= size
    };
    let served = fetch(peer, key, &[]).ok().and_then(|fetched| Note::parse(&fetched.notes).ok());
    let stored = |_| {
        std::thread::sleep(LOOK_EVERY);
        record.last_checkpoint(key).ok().flatten()
    };
    served.into_iter().chain((0..LOOKS).filter_map(stored)).find(will_do)
}

struct Fetched {
    /// Cosigned checkpoints, unverified.
    notes: String,
    has_history: bool,
}

/// Fetches the latest checkpoint if the witness serves it, and the last before each of `times` if it
/// keeps a history.
fn fetch(peer: &mut Peer, key: Fingerprint, times: &[Timestamp]) -> Result<Fetched, String> {
    let log = hex::encode(log_id(&origin_of(key)));
    let latest = peer.get(&format!("/{log}/checkpoint"))?;
    let mut fetched = match latest.status {
        200 => Fetched { notes: latest.text, has_history: peer.is_evosign },
        400..429 => return Ok(Fetched { notes: String::new(), has_history: false }),
        _ => return Err(latest.complaint()),
    };
    for time in times.iter().filter(|_| fetched.has_history) {
        let reply = peer.get(&format!("/{log}/history?before={}&limit=1", time.as_second()))?;
        if reply.status != 200 {
            return Err(reply.complaint());
        }
        fetched.notes += &reply.text;
    }
    Ok(fetched)
}

/// Submits `note` from its own size, which any witness answers and none can grow by.
///
/// The answer that it has another size is not signed, so anyone on the way could give it. It is
/// followed up until there is a fresh cosignature. Without one, it can count only against the chain.
fn ask_size(
    peer: &mut Peer,
    mut note: Note,
    has_history: bool,
    cosigned_at_size: impl Fn(&mut Peer, u64) -> Option<Note>,
) -> Result<(Answer, Option<Note>), String> {
    let newest = note.size();
    for _ in 0..TRIES {
        let old = note.size();
        let cosigned = match peer.submit(&Submission { old, proof: Vec::new(), note })? {
            Verdict::Cosigned(_, time) if !is_fresh(time) => {
                return Err(format!(
                    "its answer is dated {time}, so it is old or a clock is wrong"
                ));
            }
            Verdict::Cosigned(cosigned, _) => cosigned,
            Verdict::Inconsistent => return Ok((Answer::OtherRoot(old), None)),
            Verdict::HasSize(size) if size == old => {
                return Err(format!("it refuses the size {size}, which it says that it has"));
            }
            Verdict::HasSize(size) => match cosigned_at_size(peer, size) {
                Some(cosigned) => cosigned,
                None if size > newest => {
                    return Ok((Answer::Size { size, has_history: false }, None));
                }
                None => return Err(format!("no cosignature bears out that it has {size} seals")),
            },
        };
        if time_of(&cosigned, peer).is_some_and(is_fresh) {
            return Ok((Answer::Size { size: cosigned.size(), has_history }, Some(cosigned)));
        }
        note = cosigned.without_cosignatures();
    }
    Err("it keeps answering with another size".to_owned())
}

/// When the witness of `peer` cosigned `note`, if it did.
fn time_of(note: &Note, peer: &Peer) -> Option<Timestamp> {
    note.cosigned_at(&peer.witness.key).ok()?
}

fn is_fresh(time: Timestamp) -> bool {
    time.as_second().abs_diff(Timestamp::now().as_second()) <= FRESH_WITHIN
}
