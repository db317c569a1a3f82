//! Signing a message: wraps its content and the signature in `multipart/signed`.

use evosign::sas::{Content, SasSignature};
use mailparse::MailHeaderMap;

use super::entity::{head_and_body, is_one_line, with_line_ends};
use super::header::{header_line, is_about_content};
use super::transport::safe_entity;
use super::verify::Parts;
use super::{MAX_MIB, PROTOCOL, content_of, copies, sender, without_preface};
use crate::{Client, Error, Result};

/// Room for the signature, and for the headers that servers add.
const MARGIN: usize = 1 << 20;

/// Signs a message, given with its headers. Its `From` must be the address in the client's
/// certificate, and a `Date` is added if it has none. The result ends its lines as the message
/// does, with LF or CRLF.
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
    let (mut headers, body) = head_and_body(message)
        .map_err(|reason| Error::unusable(format!("it is no mail message: {reason}")))?;
    let from = sender(&headers)
        .ok_or_else(|| Error::unusable("the message needs one From header, with one address"))?;
    if !from.eq_ignore_ascii_case(signer) {
        return Err(Error::unusable(format!(
            "the message is from {from}, and the key is that of {signer}"
        )));
    }
    // Otherwise the first server would add one, which would count as a change.
    let now =
        jiff::fmt::rfc2822::to_string(&jiff::ZonedDateTime::now()).map_err(Error::unusable)?;
    let date = format!("Date: {now}");
    if headers.get_first_header("Date").is_none() {
        headers.push(mailparse::parse_header(date.as_bytes()).map_err(Error::unusable)?.0);
    }

    let mut signed = copies::make(&headers)?.into_bytes();
    let (own, mut outer): (Vec<_>, Vec<_>) = headers.into_iter().partition(is_about_content);
    signed.extend(safe_entity(&own, body)?);
    outer.retain(|header| !header.get_key_ref().eq_ignore_ascii_case("MIME-Version"));

    let boundary = format!("=_evosign_{}", hex::encode(evosign::random_secret(12)?.expose()));
    let mut whole: Vec<_> = outer.iter().flat_map(header_line).collect();
    whole.extend(opening(&boundary).bytes());
    whole.extend(&signed);
    let content = content_of(&signed)?;
    drop(signed);

    let signature_at = whole.len();
    whole.extend(closing(&boundary, "").bytes());
    check_verifiable(&whole, &content)?;
    whole.truncate(signature_at);
    whole.extend(closing(&boundary, &sign(&content)?.to_string()).bytes());

    if is_one_line(preface) {
        whole.splice(..0, preface.iter().copied());
    }
    let has_crlf =
        message.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"));
    Ok(with_line_ends(&whole, if has_crlf { b"\r\n" } else { b"\n" }))
}

/// What stands between the message's own headers and the signed part.
fn opening(boundary: &str) -> String {
    format!(
        "MIME-Version: 1.0\r\nContent-Type: multipart/signed; micalg=sha-256;\r\n \
         protocol=\"{PROTOCOL}\";\r\n boundary=\"{boundary}\"\r\n\r\n--{boundary}\r\n"
    )
}

fn closing(boundary: &str, signature: &str) -> String {
    format!(
        "\r\n--{boundary}\r\nContent-Type: {PROTOCOL}; name=\"signature.sas\"\r\n\
         Content-Disposition: attachment; filename=\"signature.sas\"\r\n\r\n\
         {signature}\r\n--{boundary}--\r\n"
    )
}

/// Reads the message as a verifier will, before a signature is spent on it.
fn check_verifiable(whole: &[u8], content: &Content) -> Result<()> {
    if whole.len() + MARGIN > (MAX_MIB as usize) << 20 {
        return Err(Error::unusable(format!(
            "once encoded and signed, the message would be larger than the limit of {MAX_MIB} MiB"
        )));
    }
    let cannot = |reason| Error::unusable(format!("the message would not verify: {reason}"));
    let parts = Parts::of(whole).map_err(|error| cannot(error.to_string()))?;
    let mut changes = parts.unsigned_changes();
    if content_of(parts.content)? != *content {
        changes.push("body");
    }
    match changes.first() {
        Some(name) => Err(cannot(format!("its {name} does not read back as it was written"))),
        None => Ok(()),
    }
}
