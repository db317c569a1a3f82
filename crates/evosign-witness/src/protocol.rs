//! What hosts and witnesses send each other: the standard's submission, and evosign's two messages.
//!
//! Invariant: anyone can replay a submission, so it never counts as a sign of life of an evosign
//! host. A message of our own names its witness and its time, and is taken only once.

use std::fmt;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::witness::parts::{Note, decimal, hash_of_base64};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The standard's route for a submission.
pub const ADD_CHECKPOINT: &str = "/add-checkpoint";
pub(crate) const ENROLL: &str = "/evosign/v1/enroll";
/// The route for a [`Status`].
pub const STATUS: &str = "/evosign/v1/status";
/// The header by which evosign's witness makes itself known. No other is sent a [`Status`].
pub(crate) const MARK: &str = "evosign-witness";
pub(crate) const TEXT: &str = "text/plain; charset=utf-8";
/// The answer to a message with a wrong or a used time. Its body is the time to use.
pub(crate) const STALE: u16 = 412;

const MAX_PROOF_LINES: usize = 63;

/// The body of `add-checkpoint`.
#[derive(Debug, PartialEq, Eq)]
pub struct Submission {
    /// The size that the witness is thought to have.
    pub old: u64,
    /// The proof that `note` extends that tree.
    pub proof: Vec<[u8; 32]>,
    /// The new checkpoint.
    pub note: Note,
}

/// One of evosign's own messages, before it is authenticated.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message<T> {
    /// The public key of the witness that it is for.
    pub witness: String,
    /// Milliseconds since 1970, by the witness's clock as far as the sender knows it.
    pub time: i64,
    /// The log that it is about.
    pub origin: String,
    /// What it says.
    pub body: T,
}

/// Asks a witness to watch a log. It is authenticated with the witness's token.
#[derive(Debug, Serialize, Deserialize)]
pub struct Enrolment {
    pub(crate) note_key: String,
    pub(crate) name: String,
    /// Whether `name` replaces that of a log that is enrolled already.
    pub(crate) renames: bool,
}

/// A host's sign of life. It is signed with the note key.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Status {
    /// What the host has found wrong with its own tree.
    pub trouble: Option<Trouble>,
    /// For a chain, what is new in it.
    pub seals: Option<Seals>,
}

/// Why a host takes itself, or another, for a copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    /// The host has fewer periods than it had. Otherwise it has other ones.
    pub is_rolled_back: bool,
    /// The facts in words.
    pub message: String,
}

/// The excerpts of seals. Bytes are in base64.
#[derive(Debug, Serialize, Deserialize)]
pub struct Seals {
    /// The chain's public key.
    pub key: String,
    /// The size of the tree that the excerpts lead to.
    pub size: u64,
    /// That tree's root.
    pub root: String,
    /// No seal with an alarm is left out from this period on.
    pub from: u64,
    /// In order.
    pub excerpts: Vec<String>,
}

/// The answer to a [`Status`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Known {
    /// The period after the newest seal that the witness has.
    pub(crate) next_seal: u64,
    /// When that is due, in milliseconds since 1970.
    pub(crate) due: Option<i64>,
}

/// A message as it arrives: its tag in base64, a newline, and JSON.
pub struct Sealed<T> {
    /// Unauthenticated.
    pub claimed: Message<T>,
    pub(crate) tag: Vec<u8>,
    /// What the tag is over.
    pub(crate) signed: Vec<u8>,
}

impl Submission {
    /// The error is the reason in words.
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(body).map_err(|_| "it is not UTF-8")?;
        let (front, note) = text.split_once("\n\n").ok_or("it has no checkpoint")?;
        let mut lines = front.split('\n');
        let old = lines.next().and_then(|line| decimal(line.strip_prefix("old ")?));
        let proof = lines.map(hash_of_base64).collect::<Option<Vec<_>>>();
        Ok(Self {
            old: old.ok_or("it does not start with the old size")?,
            proof: proof
                .filter(|proof| proof.len() <= MAX_PROOF_LINES)
                .ok_or("its proof is damaged")?,
            note: Note::parse(note).map_err(|error| error.to_string())?,
        })
    }
}

impl fmt::Display for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old {}", self.old)?;
        self.proof.iter().try_for_each(|hash| writeln!(f, "{}", STANDARD.encode(hash)))?;
        write!(f, "\n{}", self.note)
    }
}

impl<T: Serialize> Message<T> {
    /// The body for `route`. `authenticate` makes the tag.
    pub fn seal(
        &self,
        route: &str,
        authenticate: impl FnOnce(&[u8]) -> evosign::Result<Vec<u8>>,
    ) -> evosign::Result<String> {
        let json = serde_json::to_string(self).expect("strings and numbers always make JSON");
        Ok(format!("{}\n{json}", STANDARD.encode(authenticate(&signed_bytes(route, &json))?)))
    }
}

impl<T: DeserializeOwned> Sealed<T> {
    /// Reads what was sent to `route`. The error is the reason in words.
    pub fn parse(route: &str, body: &[u8]) -> Result<Self, String> {
        let parts = str::from_utf8(body).ok().and_then(|text| text.split_once('\n'));
        let (tag, json) = parts.ok_or("it is not a tag and a line of JSON")?;
        Ok(Self {
            claimed: serde_json::from_str(json)
                .map_err(|_| "its JSON is not that of this route")?,
            tag: STANDARD.decode(tag).map_err(|_| "its tag is damaged")?,
            signed: signed_bytes(route, json),
        })
    }
}

/// The id by which routes and the database name a log.
pub(crate) fn log_id(origin: &str) -> [u8; 32] {
    Sha256::digest(origin).into()
}

pub(crate) fn token_key(token: &[u8]) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, token)
}

/// No note has a zero byte, so a note key's signature over these bytes is never one over a note.
fn signed_bytes(route: &str, json: &str) -> Vec<u8> {
    format!("{route}\0{json}").into()
}
