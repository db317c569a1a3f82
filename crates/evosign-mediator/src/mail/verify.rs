//! Checking a message. Whatever two mail programs could read differently is refused.

use evosign::sas::SasSignature;
use mailparse::{MailHeader, MailHeaderMap};

use super::entity::{head_and_body, is_one_line, sections, with_line_ends};
use super::{COPIED, COPY_PREFIX, PROTOCOL, content_of, header_text, sender, without_preface};
use crate::{Depth, Error, Result, Signed, Trust};

/// A message whose content was signed by the user in its `From`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifiedMail {
    /// The signature.
    pub signed: Signed,
    /// The signed part, as a MIME entity with CRLF line ends.
    pub content: Vec<u8>,
    /// The subject as it was signed.
    pub subject: String,
    /// The names of the headers that were added, changed or removed after signing, and `text` if
    /// text was put outside the two MIME parts. Show these to the reader.
    pub unsigned_changes: Vec<&'static str>,
}

/// Verifies a message, given with its headers, at [`Depth::Full`]. Check
/// [`VerifiedMail::unsigned_changes`] before relying on the headers.
pub fn verify(trust: &Trust, message: &[u8]) -> Result<VerifiedMail> {
    let (preface, message) = without_preface(message);
    let message = with_line_ends(message, b"\r\n");
    let damaged = || Error::rejected("the message's signed parts are damaged");
    let (headers, body) = head_and_body(&message)
        .map_err(|reason| Error::rejected(format!("it is no mail message: {reason}")))?;
    let boundary = boundary(&headers).filter(|_| is_one_line(preface)).ok_or_else(|| {
        Error::rejected("the message has no evosign signature, or not over all of it")
    })?;
    let (parts, after) = sections(body, &boundary);
    let (&[before, content, second], Some(after)) = (&parts[..], after) else {
        return Err(damaged());
    };
    let signature = SasSignature::parse(&attached_signature(second).ok_or_else(damaged)?)
        .map_err(Error::rejected)?;
    let signed = trust.verify(&signature, &content_of(content)?, Depth::Full)?;

    let signer = signed.user.subject.to_string();
    match sender(&headers) {
        Some(from) if from.eq_ignore_ascii_case(&signer) => {}
        Some(from) => {
            return Err(Error::rejected(format!(
                "the message is from {from}, but {signer} signed it"
            )));
        }
        None => return Err(Error::rejected("the message has no single From address")),
    }
    let (copies, _) = mailparse::parse_headers(content).map_err(|_| damaged())?;
    let copy = |name: &str| header_text(&copies, &format!("{COPY_PREFIX}{name}"));
    let changed = COPIED.into_iter().filter(|name| copy(name) != header_text(&headers, name));
    let has_text = [before, after].iter().any(|text| !text.trim_ascii().is_empty());
    let unsigned_changes = changed.chain(has_text.then_some("text")).collect();
    Ok(VerifiedMail {
        signed,
        content: content.to_vec(),
        subject: copy("Subject").unwrap_or_default(),
        unsigned_changes,
    })
}

fn boundary(headers: &[MailHeader]) -> Option<String> {
    let encodings = headers.get_all_values("Content-Transfer-Encoding");
    let is_plain = |encoding: &String| {
        ["7bit", "8bit", "binary"].contains(&&*encoding.trim().to_ascii_lowercase())
    };
    let (kind, parameters) = plain_value(headers, "Content-Type")?;
    let value = |wanted: &str| {
        let mut values = parameters.iter().filter(|(name, _)| name == wanted);
        values.next().filter(|_| values.next().is_none()).map(|(_, value)| value.clone())
    };
    let is_ours = kind == "multipart/signed" && value("protocol")?.eq_ignore_ascii_case(PROTOCOL);
    value("boundary").filter(|_| is_ours && encodings.iter().all(is_plain))
}

/// Decodes the signature from the message's second part. That part is not signed, so anything other
/// than a plain attachment named `signature.sas` is refused: it could show forged text.
fn attached_signature(part: &[u8]) -> Option<Vec<u8>> {
    let (headers, _) = head_and_body(part).ok()?;
    let holds = |header: &str, expected: &str| {
        plain_value(&headers, header).is_some_and(|(found, parameters)| {
            found == expected && parameters.iter().all(|(_, value)| value == "signature.sas")
        })
    };
    let encodings = headers.get_all_headers("Content-Transfer-Encoding").len().min(1);
    let is_ours = holds("Content-Type", PROTOCOL) && holds("Content-Disposition", "attachment");
    let part = (is_ours && headers.len() == 2 + encodings).then_some(part)?;
    mailparse::parse_mail(part).ok()?.get_body_raw().ok()
}

/// Splits the header `name` into its value and parameters. Returns `None` if the header is missing
/// or repeated, or its parameters use escapes, comments or encodings.
fn plain_value(headers: &[MailHeader], name: &str) -> Option<(String, Vec<(String, String)>)> {
    let [header] = headers.get_all_headers(name)[..] else { return None };
    let is_plain = |text: &str, signs: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let mut pieces = str::from_utf8(header.get_value_raw()).ok()?.split(';').map(str::trim_ascii);
    let first = pieces.next()?.to_ascii_lowercase();
    let parameters = pieces.filter(|piece| !piece.is_empty()).map(|piece| {
        let (name, value) = piece.split_once('=')?;
        let quoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
        let (value, signs) = quoted.map_or((value, "_-."), |value| (value, "_-./="));
        (is_plain(name, "-") && is_plain(value, signs))
            .then(|| (name.to_ascii_lowercase(), value.to_owned()))
    });
    Some((first, parameters.collect::<Option<_>>()?))
}
