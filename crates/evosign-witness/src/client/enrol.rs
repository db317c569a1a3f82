//! Enrolling a key or a chain: making its note key, and having witnesses pin that.

use aws_lc_rs::hmac;
use evosign::Fingerprint;
use evosign::witness::Policy;
use evosign::witness::parts::{Record, Role, SecretFile, Vkey, Witness, origin_of};

use super::peer::Peer;
use crate::protocol::{ENROLL, Enrolment, token_key};
use crate::{Error, Result};

/// What enrolling takes.
pub struct Enrolling<'a> {
    /// Where the record is to be.
    pub record: &'a Record,
    /// The signing key's id.
    pub key: Fingerprint,
    /// Whether the key file says that it is enrolled already.
    pub is_enrolled: bool,
    /// The text of the policy.
    pub policy: &'a [u8],
    /// The tokens of evosign's own witnesses. No token leaves the host.
    pub tokens: &'a [SecretFile],
    /// What the witnesses are to call the host.
    pub name: &'a str,
    /// Whether that replaces a name that they have.
    pub renames: bool,
}

/// Enrols with each witness that has a token, calls `start_record`, and stores the policy. Returns
/// the public note key. It can be run again, and after a refusal has left nothing behind.
pub fn enrol(
    enrolling: &Enrolling,
    start_record: impl FnOnce() -> evosign::Result<()>,
) -> Result<Vkey> {
    let Enrolling { record, key, tokens, .. } = enrolling;
    let policy = Policy::parse(enrolling.policy)?;
    let with_url: Vec<_> =
        policy.witnesses().iter().map(|witness| witness.url.as_ref().map(drop)).collect();
    if policy.complete_by(&with_url).is_none() {
        return Err(Error::other(
            "the policy must give the URLs of a quorum, for the host to report to",
        ));
    }
    let witnesses =
        tokens.iter().map(|token| witness_of(token, &policy)).collect::<Result<Vec<_>>>()?;

    let (path, origin) = (record.note_key_file(), origin_of(*key));
    let is_new = path.symlink_metadata().is_err();
    if is_new && (enrolling.is_enrolled || record.policy()?.is_some()) {
        return Err(Error::other(format!(
            "it is enrolled already, but its note key {} is missing",
            path.display()
        )));
    } else if is_new {
        SecretFile::generate(Role::NoteKey, &origin)?.create(path)?;
    }
    let note_key = record.note_key(*key)?.key().clone();

    for (place, (token, witness)) in tokens.iter().zip(witnesses).enumerate() {
        let body = Enrolment {
            note_key: note_key.to_string(),
            name: enrolling.name.to_owned(),
            renames: enrolling.renames,
        };
        let tag =
            |bytes: &[u8]| Ok(hmac::sign(&token_key(token.expose()), bytes).as_ref().to_vec());
        let reason = match Peer::new(witness).tell(ENROLL, &origin, body, tag) {
            Ok(reply) if reply.status == 200 => continue,
            Ok(reply) => {
                // Otherwise a witness may have pinned the note key, which must then stay.
                if is_new && place == 0 && (400..500).contains(&reply.status) {
                    std::fs::remove_file(path).ok();
                }
                reply.complaint()
            }
            Err(reason) => reason,
        };
        let advice = match path.exists() {
            true => format!(". Keep {}, and run this again", path.display()),
            false => String::new(),
        };
        return Err(Error::other(format!(
            "cannot enrol with the witness {}: {reason}{advice}",
            witness.name
        )));
    }
    start_record()?;
    record.set_policy(enrolling.policy)?;
    Ok(note_key)
}

fn witness_of<'a>(token: &SecretFile, policy: &'a Policy) -> Result<&'a Witness> {
    let found = policy.witnesses().iter().find(|witness| witness.key.to_string() == token.label());
    found.ok_or_else(|| {
        Error::other(format!("the token is for {}, which the policy does not list", token.label()))
    })
}
