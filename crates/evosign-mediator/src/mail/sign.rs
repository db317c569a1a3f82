//! Signing a message: wraps its content and the signature in `multipart/signed`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::sas::{Content, SasSignature};

use super::entity::{head_and_body, is_one_line, with_line_ends};
use super::transport::{header_line, is_about_content, safe_entity};
use super::{COPIED, COPY_PREFIX, PROTOCOL, content_of, header_text, sender, without_preface};
use crate::{Client, Error, Result};

/// Signs a message, given with its headers. Its `From` must be the address in the client's
/// certificate. The result ends its lines as the message does, with LF or CRLF.
pub fn sign(client: &mut Client, message: &[u8]) -> Result<Vec<u8>> {
    let signer = client.certificate().subject.to_string();
    sign_as(&signer, message, |content| client.sign(content))
}

pub(crate) fn sign_as(
    signer: &str,
    message: &[u8],
    sign: impl FnOnce(&Content) -> Result<SasSignature>,
) -> Result<Vec<u8>> {
    let (preface, message) = without_preface(message);
    let (headers, body) = head_and_body(message)
        .map_err(|reason| Error::unusable(format!("it is no mail message: {reason}")))?;
    let from = sender(&headers)
        .ok_or_else(|| Error::unusable("the message needs one From header, with one address"))?;
    if !from.eq_ignore_ascii_case(signer) {
        return Err(Error::unusable(format!(
            "the message is from {from}, and the key is that of {signer}"
        )));
    }

    let mut signed = Vec::new();
    for name in COPIED {
        let twice = || Error::unusable(format!("the message has more than one {name} header"));
        let text = header_text(&headers, name).ok_or_else(twice)?;
        if !text.is_empty() {
            signed.extend(format!("{COPY_PREFIX}{name}: {}\r\n", encoded_words(&text)).bytes());
        }
    }
    let (own, outer): (Vec<_>, Vec<_>) = headers.into_iter().partition(is_about_content);
    signed.extend(safe_entity(&own, body)?);
    let signature = sign(&content_of(&signed)?)?.to_string();

    let boundary = format!("=_evosign_{}", hex::encode(evosign::random_secret(12)?.expose()));
    let outer =
        outer.iter().filter(|header| !header.get_key_ref().eq_ignore_ascii_case("MIME-Version"));
    let parts = [
        if is_one_line(preface) { preface } else { b"" },
        &outer.flat_map(header_line).collect::<Vec<_>>(),
        format!(
            "MIME-Version: 1.0\nContent-Type: multipart/signed; micalg=sha-256;\n protocol=\"{PROTOCOL}\";\n \
             boundary=\"{boundary}\"\n\n--{boundary}\n"
        )
        .as_bytes(),
        &signed,
        format!(
            "\n--{boundary}\nContent-Type: {PROTOCOL}; name=\"signature.sas\"\n\
             Content-Disposition: attachment; filename=\"signature.sas\"\n\n{signature}\n--{boundary}--\n"
        )
        .as_bytes(),
    ]
    .concat();
    let has_crlf =
        message.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"));
    Ok(with_line_ends(&parts, if has_crlf { b"\r\n" } else { b"\n" }))
}

/// Encodes a header's text as RFC 2047 words on short lines, which relays leave unchanged.
fn encoded_words(mut text: &str) -> String {
    let mut words = Vec::new();
    while !text.is_empty() {
        let end =
            (0..=text.len().min(33)).rfind(|end| text.is_char_boundary(*end)).unwrap_or(text.len());
        words.push(format!("=?utf-8?B?{}?=", STANDARD.encode(&text[..end])));
        text = &text[end..];
    }
    words.join("\r\n ")
}
