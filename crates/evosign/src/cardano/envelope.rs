//! cardano-cli's text envelopes: JSON with a `type`, a `description` and CBOR in hexadecimal.

use evosign_sys::Secret;
use serde::Deserialize;

use super::{tree, verification_key};
use crate::magic::{self, Kind};
use crate::{Error, Result, VerifyingKey, text};

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(rename = "type")]
    kind: String,
    /// Borrowed, so that the secret is not copied to where it would not be wiped.
    #[serde(rename = "cborHex")]
    cbor_hex: &'a str,
}

/// Reads a `kes.vkey`, or a file with just the key's 64 hexadecimal digits.
pub fn read_verification_key(file: &[u8]) -> Result<[u8; 32]> {
    const WHAT: &str = "KES verification key";
    let key = match hex_file(file) {
        Some(bare) => bare,
        None => byte_string(WHAT, open(WHAT, Kind::KesVerificationKey, file)?.expose())?.to_vec(),
    };
    key.try_into().map_err(|_| Error::malformed(WHAT, "it does not have 32 bytes"))
}

/// The bytes of a signature file, which holds them raw or in hexadecimal.
pub fn read_signature(file: &[u8]) -> Vec<u8> {
    hex_file(file).unwrap_or_else(|| file.to_vec())
}

/// The text of a `kes.vkey`.
pub fn write_verification_key(key: &VerifyingKey) -> Result<Vec<u8>> {
    let depth = tree(key.scheme())?.depth();
    let text =
        write(magic::KES_VERIFICATION_KEY, depth, "KES Verification Key", &verification_key(key)?);
    Ok(text.expose().to_vec())
}

/// The CBOR in an envelope of the `expected` kind.
pub(super) fn open(what: &'static str, expected: Kind, file: &[u8]) -> Result<Secret> {
    let invalid = |reason: String| Error::malformed(what, reason);
    // Blanks can all go: none of the fields that we read has one, and a line break inside a
    // rewrapped string would not be valid JSON.
    let compact = text::compact(file);
    if !compact.starts_with('{') {
        return Err(invalid(magic::mismatch(file)));
    }
    // The JSON parser's error is dropped, because its message could quote the secret.
    let envelope: Envelope = serde_json::from_str(&compact)
        .map_err(|_| invalid("it is not whole JSON with `type` and `cborHex`".to_owned()))?;
    if kind_of(&envelope.kind) != Some(expected) {
        return Err(invalid(format!("its type is {}", text::escape(&envelope.kind))));
    }
    let mut cbor = Secret::zeroed(envelope.cbor_hex.len() / 2);
    hex::decode_to_slice(envelope.cbor_hex, cbor.expose_mut())
        .map_err(|_| invalid("its `cborHex` is not hexadecimal".to_owned()))?;
    Ok(cbor)
}

fn kind_of(label: &str) -> Option<Kind> {
    let kinds = [
        (magic::KES_SIGNING_KEY, Kind::KesSigningKey),
        (magic::KES_VERIFICATION_KEY, Kind::KesVerificationKey),
        (magic::OPERATIONAL_CERTIFICATE, Kind::OperationalCertificate),
    ];
    kinds.into_iter().find_map(|(start, kind)| label.starts_with(start).then_some(kind))
}

pub(super) fn byte_string<'a>(what: &'static str, cbor: &'a [u8]) -> Result<&'a [u8]> {
    let mut decoder = minicbor::Decoder::new(cbor);
    let bytes = decoder.bytes().ok().filter(|_| decoder.position() == cbor.len());
    bytes.ok_or_else(|| Error::malformed(what, "its `cborHex` is not one whole byte string"))
}

fn hex_file(file: &[u8]) -> Option<Vec<u8>> {
    let digits = text::compact(file);
    hex::decode(digits.strip_prefix("0x").unwrap_or(&digits)).ok()
}

/// The envelope around `bytes`, formatted as cardano-cli writes it.
pub(super) fn write(label: &str, depth: u32, description: &str, bytes: &[u8]) -> Secret {
    let mut head = minicbor::Encoder::new(Vec::new());
    head.bytes_len(bytes.len() as u64).expect("a vector always has room");
    let mut digits = Secret::zeroed(2 * bytes.len());
    hex::encode_to_slice(bytes, digits.expose_mut()).expect("two digits a byte");

    let start = format!(
        "{{\n    \"type\": \"{label}{depth}\",\n    \"description\": \"{description}\",\n    \
         \"cborHex\": \"{}",
        hex::encode(head.writer())
    );
    let mut text = Secret::copy_of(start.as_bytes());
    text.extend(digits.expose());
    text.extend(b"\"\n}\n");
    text
}
