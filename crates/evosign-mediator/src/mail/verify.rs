//! Checking a message. Whatever two mail programs could read differently is refused.

use evosign::sas::SasSignature;
use mailparse::{MailHeader, MailHeaderMap};

use super::entity::{head_and_body, is_one_line, sections, with_line_ends};
use super::{PROTOCOL, content_of, copies, sender, without_preface};
use crate::{Depth, Error, Rejection, Result, Signed, Trust};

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
    /// text was put outside the two MIME parts, such as a mailing list's footer. Show these to the reader.
    pub unsigned_changes: Vec<&'static str>,
}

/// Verifies a message, given with its headers, at [`Depth::Full`]. Check
/// [`VerifiedMail::unsigned_changes`] before relying on the headers.
pub fn verify(trust: &Trust, message: &[u8]) -> Result<VerifiedMail> {
    let message = with_crlf(message)?;
    let parts = Parts::of(&message)?;
    let signed = trust.verify(&parts.signature()?, &content_of(parts.content)?, Depth::Full)?;

    let from = sender(&parts.headers);
    let from = from.ok_or_else(|| Error::rejected("the message has no single From address"))?;
    let signer = signed.user.subject.to_string();
    if !from.eq_ignore_ascii_case(&signer) {
        return Err(Error::rejected(format!("the message is from {from}, but {signer} signed it")));
    }
    Ok(VerifiedMail {
        signed,
        content: parts.content.to_vec(),
        subject: copies::signed_text(&parts.copies, "Subject").unwrap_or_default(),
        unsigned_changes: parts.unsigned_changes(),
    })
}

/// The signature that `message` carries, unverified.
pub(crate) fn claimed_signature(message: &[u8]) -> Result<SasSignature> {
    Parts::of(&with_crlf(message)?)?.signature()
}

/// A signed message, taken apart. Nothing in it is verified.
pub(super) struct Parts<'a> {
    headers: Vec<MailHeader<'a>>,
    /// The signed part.
    pub(super) content: &'a [u8],
    /// The headers of the signed part.
    copies: Vec<MailHeader<'a>>,
    signature: Vec<u8>,
    has_text_outside: bool,
}

impl<'a> Parts<'a> {
    /// `message` must have CRLF line ends.
    pub(super) fn of(message: &'a [u8]) -> Result<Self> {
        let (headers, body) = head_and_body(message)
            .map_err(|reason| Error::rejected(format!("it is no mail message: {reason}")))?;
        let wrapped = first_of_mixed(&headers, body);
        let (own_headers, body) = wrapped.as_ref().map_or((&headers, body), |it| (&it.0, it.1));
        let boundary = boundary(own_headers).ok_or_else(|| no_signature(own_headers))?;

        let damaged = || Error::rejected("the message's signed parts are damaged");
        let (parts, after) = sections(body, &boundary);
        let (&[before, content, second], Some(after)) = (&parts[..], after) else {
            return Err(damaged());
        };
        let has_text = [before, after].iter().any(|text| !text.trim_ascii().is_empty());
        Ok(Self {
            content,
            copies: mailparse::parse_headers(content).map_err(|_| damaged())?.0,
            signature: attached_signature(second).ok_or_else(damaged)?,
            has_text_outside: has_text || wrapped.is_some(),
            headers,
        })
    }

    pub(super) fn unsigned_changes(&self) -> Vec<&'static str> {
        let mut changes = copies::changed(&self.headers, &self.copies);
        changes.extend(self.has_text_outside.then_some("text"));
        changes
    }

    fn signature(&self) -> Result<SasSignature> {
        SasSignature::parse(&self.signature).map_err(|error| match error {
            evosign::Error::NewerFormat { .. } => error.into(),
            _ => Error::rejected(error),
        })
    }
}

/// The message without an mbox line, and with CRLF line ends.
fn with_crlf(message: &[u8]) -> Result<Vec<u8>> {
    let (preface, message) = without_preface(message);
    if !is_one_line(preface) {
        return Err(Error::rejected("the message has no evosign signature, or not over all of it"));
    }
    Ok(with_line_ends(message, b"\r\n"))
}

/// The first part of a `multipart/mixed`, which is where a mailing list puts the message when it
/// adds a footer.
fn first_of_mixed<'a>(
    headers: &[MailHeader],
    body: &'a [u8],
) -> Option<(Vec<MailHeader<'a>>, &'a [u8])> {
    let [value] = &headers.get_all_values("Content-Type")[..] else { return None };
    let kind = mailparse::parse_content_type(value);
    let boundary = kind.params.get("boundary").filter(|_| kind.mimetype == "multipart/mixed")?;
    head_and_body(sections(body, boundary).0.get(1)?).ok()
}

/// The error for an entity whose `headers` do not plainly say that it is signed.
fn no_signature(headers: &[MailHeader]) -> Error {
    let kinds = headers.get_all_values("Content-Type");
    if kinds.iter().any(|kind| kind.to_ascii_lowercase().contains(PROTOCOL)) {
        return Error::rejected("the message has no evosign signature, or not over all of it");
    }
    let reason = "the message has no evosign signature".to_owned();
    Error::Rejected { reason, kind: Rejection::Unsigned }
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
