//! Signed mail, as RFC 1847's `multipart/signed`.
//!
//! The signed part is the message's own content, made safe for any transport, with a copy of the
//! headers that a reader relies on. It is signed with CRLF line ends, whichever it travels with.

mod addresses;
mod copies;
mod entity;
mod header;
mod sign;
mod transport;
mod verify;

use evosign::file::{Digest, HashAlgorithm};
use evosign::sas::{Content, Use};
use mailparse::{MailHeader, MailHeaderMap};

pub use sign::sign;
pub(crate) use sign::sign_as;
pub(crate) use verify::claimed_signature;
pub use verify::{VerifiedMail, verify};

use crate::{Error, Result};

const PROTOCOL: &str = "application/x-evosign-sas-signature";

/// The size of the largest message that is signed or verified, in mebibytes.
#[doc(hidden)]
pub const MAX_MIB: u64 = 256;

/// Drops a byte order mark, and returns the mbox `From ` line (or nothing) and the message after
/// it.
fn without_preface(message: &[u8]) -> (&[u8], &[u8]) {
    let message = message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message);
    let first_line = message.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
    message.split_at(if first_line.starts_with(b"From ") { first_line.len() } else { 0 })
}

fn content_of(signed_part: &[u8]) -> Result<Content> {
    let hash = Digest::of_reader(signed_part, HashAlgorithm::Sha256, &Default::default());
    Ok(Content::new(Use::Mail, hash.map_err(Error::unusable)?))
}

/// The sender's address. `None` unless there is exactly one `From` header, with one address.
fn sender(headers: &[MailHeader]) -> Option<String> {
    let [from] = headers.get_all_headers("From")[..] else { return None };
    Some(mailparse::addrparse_header(from).ok()?.extract_single_info()?.addr)
}
