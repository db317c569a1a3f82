//! Re-encodes a MIME entity so that no relay or mailbox has a reason to change it (RFC 1847,
//! section 2.1): seven bits, short lines, no trailing blanks, and no line that starts with `From `.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mailparse::{MailHeader, MailHeaderMap};

use super::entity::{head_and_body, is_one_line, sections, with_line_ends, without_line_end};
use super::header::ascii_header_line;
use crate::{Error, Result};

const ENCODING: &str = "Content-Transfer-Encoding";
const GLOBAL: &str = "message/global";
const MAX_DEPTH: usize = 32;

/// Returns the entity, headers and body, re-encoded for safe transport and with CRLF line ends.
pub(super) fn safe_entity(headers: &[MailHeader], body: &[u8]) -> Result<Vec<u8>> {
    rewrite(headers, body, "text/plain", 0).map(in_seven_bits)
}

/// What still has eight bits cannot be re-encoded in place: another signature covers it, or MIME
/// forbids that. So it is attached whole, as the one kind of message that may be encoded (RFC 6532).
fn in_seven_bits(entity: Vec<u8>) -> Vec<u8> {
    if entity.is_ascii() {
        return entity;
    }
    let head = format!("Content-Type: {GLOBAL}\r\n{ENCODING}: base64\r\n\r\n");
    [head.into_bytes(), base64_lines(&entity)].concat()
}

/// Mail servers rewrap base64 to these 76 columns.
fn base64_lines(bytes: &[u8]) -> Vec<u8> {
    bytes.chunks(57).flat_map(|line| (STANDARD.encode(line) + "\r\n").into_bytes()).collect()
}

fn rewrite(headers: &[MailHeader], raw: &[u8], usual_kind: &str, depth: usize) -> Result<Vec<u8>> {
    if depth > MAX_DEPTH {
        return Err(Error::unusable(format!(
            "the message nests deeper than the limit of {MAX_DEPTH}"
        )));
    }
    let stated = headers.get_first_value("Content-Type");
    let content_type = mailparse::parse_content_type(stated.as_deref().unwrap_or(usual_kind));
    let kind = content_type.mimetype.as_str();
    let declared =
        headers.get_first_value(ENCODING).unwrap_or_default().trim().to_ascii_lowercase();
    let is_encoded = ["base64", "quoted-printable"].contains(&&*declared);
    let is_known = is_encoded || ["", "7bit", "8bit", "binary"].contains(&&*declared);
    let forwarded = (kind == "message/rfc822" && !is_encoded).then(|| head_and_body(raw).ok());

    // A relay may relabel seven-bit text that is declared as eight-bit.
    let true_label = if is_known && !is_encoded && raw.is_ascii() { "" } else { &declared };
    let mut new_kind = None;

    let (encoding, body) = match (content_type.params.get("boundary"), forwarded.flatten()) {
        // Keep the bytes: another signature covers them, or their encoding is unknown.
        _ if kind == "multipart/signed" || !is_known => (true_label, as_it_is(raw)?),
        (Some(boundary), _) if kind.starts_with("multipart/") => {
            let usual = if kind == "multipart/digest" { "message/rfc822" } else { "text/plain" };
            ("", rewrite_parts(raw, boundary, usual, depth)?)
        }
        (_, Some((headers, body))) => match rewrite(&headers, body, "text/plain", depth + 1)? {
            message if message.is_ascii() => ("", message),
            message => {
                new_kind = Some(GLOBAL);
                ("base64", base64_lines(&message))
            }
        },
        // MIME forbids encoding these.
        _ if kind.starts_with("message/") && !kind.starts_with(GLOBAL) && !is_encoded => {
            (true_label, as_it_is(raw)?)
        }
        _ if declared == "base64" => match decoded(raw, &declared) {
            Ok(bytes) => ("base64", base64_lines(&bytes)),
            Err(_) if is_safe(raw) => ("base64", with_line_ends(raw, b"\r\n")),
            Err(error) => return Err(error),
        },
        _ if is_safe(raw) && declared != "binary" => (true_label, with_line_ends(raw, b"\r\n")),
        _ if kind.starts_with("text/") && declared != "binary" => {
            ("quoted-printable", quoted(&decoded(raw, &declared)?))
        }
        _ => ("base64", base64_lines(&decoded(raw, &declared)?)),
    };

    let is_replaced = |header: &MailHeader| {
        let is_named = |name| header.get_key_ref().eq_ignore_ascii_case(name);
        is_named(ENCODING) || new_kind.is_some() && is_named("Content-Type")
    };
    let kept = headers.iter().filter(|header| !is_replaced(header));
    let mut whole: Vec<_> = kept.flat_map(ascii_header_line).collect();
    if let Some(kind) = new_kind {
        whole.extend(format!("Content-Type: {kind}\r\n").bytes());
    }
    if stated.is_none() && kind == "text/plain" {
        let is_utf8 = decoded(raw, &declared).is_ok_and(|text| str::from_utf8(&text).is_ok());
        let charset = if is_utf8 { "utf-8" } else { "unknown-8bit" };
        whole.extend(format!("Content-Type: text/plain; charset={charset}\r\n").bytes());
    }
    if !encoding.is_empty() {
        whole.extend(format!("{ENCODING}: {encoding}\r\n").bytes());
    }
    Ok([&whole[..], b"\r\n", &body].concat())
}

fn rewrite_parts(raw: &[u8], boundary: &str, usual_kind: &str, depth: usize) -> Result<Vec<u8>> {
    let (sections, mut whole) = (sections(raw, boundary).0, Vec::new());
    if sections.len() < 2 {
        return Err(damaged(format!("its boundary {boundary:?} starts no part")));
    }
    for part in &sections[1..] {
        let (headers, body) = head_and_body(part).map_err(damaged)?;
        whole.extend(format!("--{boundary}\r\n").bytes());
        whole.extend(in_seven_bits(rewrite(&headers, body, usual_kind, depth + 1)?));
        whole.extend(b"\r\n");
    }
    whole.extend(format!("--{boundary}--\r\n").bytes());
    Ok(whole)
}

fn as_it_is(raw: &[u8]) -> Result<Vec<u8>> {
    match raw.split_inclusive(|byte| *byte == b'\n').all(is_one_line) {
        true => Ok(with_line_ends(raw, b"\r\n")),
        false => Err(damaged("it holds a lone CR or a NUL, and is of a kind that is not encoded")),
    }
}

fn decoded(raw: &[u8], encoding: &str) -> Result<Vec<u8>> {
    let mut entity = format!("{ENCODING}: {encoding}\r\n\r\n").into_bytes();
    match encoding {
        "base64" => entity.extend(raw),
        // Escape the bytes that a sloppy encoder left bare, since the decoder would drop them.
        "quoted-printable" => {
            for line in raw.split_inclusive(|byte| *byte == b'\n') {
                let (text, end) = line.split_at(without_line_end(line).len());
                for byte in text {
                    match byte {
                        b'\t' | b' '..=b'~' => entity.push(*byte),
                        _ => entity.extend(format!("={byte:02X}").bytes()),
                    }
                }
                entity.extend(end);
            }
        }
        _ => return Ok(raw.to_vec()),
    }
    mailparse::parse_mail(&entity).and_then(|entity| entity.get_body_raw()).map_err(damaged)
}

fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::unusable(format!("a part of the message is damaged: {reason}"))
}

fn is_safe(body: &[u8]) -> bool {
    body.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)).all(
        |line| {
            let is_plain = line.iter().all(|byte| byte.is_ascii_graphic() || b" \t".contains(byte));
            is_plain
                && line.len() <= 78
                && line.trim_ascii_end().len() == line.len()
                && !line.starts_with(b"From ")
                && line != b"."
        },
    ) && !body.ends_with(b"\r")
}

fn quoted(text: &[u8]) -> Vec<u8> {
    // Lines of 72 leave room, within the limit of 76, for the escapes added below.
    let options = quoted_printable::Options::default().line_length_limit(72);
    let encoded = quoted_printable::encode_with_options(with_line_ends(text, b"\r\n"), options);
    let lines = encoded.split_inclusive('\n').map(|line| match line.strip_prefix("From ") {
        Some(rest) => format!("=46rom {rest}"),
        None if line.trim_end() == "." => line.replacen('.', "=2E", 1),
        None => line.to_owned(),
    });
    lines.collect::<String>().into_bytes()
}
