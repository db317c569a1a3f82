//! Re-encodes a MIME entity so that no relay or mailbox has a reason to change it (RFC 1847,
//! section 2.1): seven bits, short lines, no trailing blanks, and no line that starts with `From `.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mailparse::{MailHeader, MailHeaderMap};

use super::entity::{head_and_body, is_one_line, sections, with_line_ends, without_line_end};
use crate::{Error, Result};

const ENCODING: &str = "Content-Transfer-Encoding";
const MAX_DEPTH: usize = 32;

pub(super) fn is_about_content(header: &MailHeader) -> bool {
    header.get_key_ref().to_ascii_lowercase().starts_with("content-")
}

pub(super) fn header_line(header: &MailHeader) -> Vec<u8> {
    let mut value = header
        .get_value_raw()
        .split(|byte| *byte == b'\n')
        .map(<[u8]>::trim_ascii_end)
        .filter(|line| !line.is_empty());
    let first = [header.get_key_raw(), b": ", value.next().unwrap_or_default()].concat();
    [first.trim_ascii_end()]
        .into_iter()
        .chain(value)
        .flat_map(|line| [line, b"\r\n"])
        .collect::<Vec<_>>()
        .concat()
}

/// Returns the entity, headers and body, re-encoded for safe transport and with CRLF line ends.
pub(super) fn safe_entity(headers: &[MailHeader], body: &[u8]) -> Result<Vec<u8>> {
    rewrite(headers, body, "text/plain", 0)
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

    let (encoding, body) = match (content_type.params.get("boundary"), forwarded.flatten()) {
        // Keep the bytes: another signature covers them, or their encoding is unknown.
        _ if kind == "multipart/signed" || !is_known => (&*declared, as_it_is(raw)?),
        (Some(boundary), _) if kind.starts_with("multipart/") => {
            let usual = if kind == "multipart/digest" { "message/rfc822" } else { "text/plain" };
            ("", rewrite_parts(raw, boundary, usual, depth)?)
        }
        (_, Some((headers, body))) => ("", rewrite(&headers, body, "text/plain", depth + 1)?),
        // MIME forbids encoding these.
        _ if kind.starts_with("message/") && !is_encoded => (&*declared, as_it_is(raw)?),
        _ if is_safe(raw) && declared != "binary" => {
            (if is_encoded { &declared } else { "" }, with_line_ends(raw, b"\r\n"))
        }
        _ if kind.starts_with("text/") && !["base64", "binary"].contains(&&*declared) => {
            ("quoted-printable", quoted(&decoded(raw, &declared)?))
        }
        _ => {
            let line = |bytes| (STANDARD.encode(bytes) + "\r\n").into_bytes();
            ("base64", decoded(raw, &declared)?.chunks(57).flat_map(line).collect())
        }
    };

    let kept = headers.iter().filter(|header| !header.get_key_ref().eq_ignore_ascii_case(ENCODING));
    let mut whole: Vec<_> = kept.flat_map(header_line).collect();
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
        whole.extend(rewrite(&headers, body, usual_kind, depth + 1)?);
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
