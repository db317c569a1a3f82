//! The one reader and writer of PEM: base64 between a BEGIN and an END line.
//!
//! These files may hold secrets, so base64 is done without table look-ups, whose addresses would
//! tell the key.

use base64ct::{Base64, Encoding};
use der::asn1::AnyRef;
use der::{Decode, Tag, Tagged};
use evosign_sys::Secret;

use crate::text;

pub(crate) const BEGIN: &str = "-----BEGIN";
const END: &str = "-----END";
const DASHES: &str = "-----";

/// One block of a text whose blanks have been taken out.
pub(crate) struct Block<'a> {
    /// As in `PRIVATEKEY`.
    pub(crate) label: &'a str,
    /// The base64, or `None` if the block has no END line.
    pub(crate) body: Option<&'a str>,
}

/// The DER in the first block whose label ends in `label`, which is given without blanks. A file
/// that is DER already is returned as it is.
pub fn read(file: &[u8], label: &str) -> Option<Secret> {
    if AnyRef::from_der_partial(file).is_ok_and(|(value, _)| {
        value.tag() == Tag::Sequence && !value.value().is_empty() && !file.is_ascii()
    }) {
        return Some(Secret::copy_of(file));
    }
    let text = text::compact(file);
    decode(blocks(&text).find(|block| block.label.ends_with(label))?.body?)
}

/// `der` under a label.
pub fn write(label: &str, der: &[u8]) -> Secret {
    let mut pem = Secret::copy_of(format!("{BEGIN} {label}{DASHES}\n").as_bytes());
    let mut line = Secret::zeroed(64);
    for bytes in der.chunks(48) {
        pem.extend(Base64::encode(bytes, line.expose_mut()).expect("48 bytes make 64").as_bytes());
        pem.extend(b"\n");
    }
    pem.extend(format!("{END} {label}{DASHES}\n").as_bytes());
    pem
}

/// The blocks in `compact`, a text without blanks. Anything may stand between them.
pub(crate) fn blocks(compact: &str) -> impl Iterator<Item = Block<'_>> {
    compact.split(BEGIN).skip(1).map(|block| {
        let (label, rest) = block.split_once(DASHES).unwrap_or((block, ""));
        Block { label, body: rest.split_once(END).map(|(body, _)| body) }
    })
}

pub(crate) fn decode(base64: &str) -> Option<Secret> {
    let mut room = Secret::zeroed(base64.len());
    Base64::decode(base64, room.expose_mut()).ok().map(Secret::copy_of)
}
