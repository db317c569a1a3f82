//! Writes headers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mailparse::MailHeader;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

/// The bytes of a parameter's value on one line, before they are escaped.
const PARAMETER_PIECE: usize = 18;

pub(super) fn is_about_content(header: &MailHeader) -> bool {
    header.get_key_ref().to_ascii_lowercase().starts_with("content-")
}

/// The header as it was folded, with CRLF line ends and no trailing blanks.
pub(super) fn header_line(header: &MailHeader) -> Vec<u8> {
    let lines = header.get_value_raw().split(|byte| *byte == b'\n');
    let mut lines = lines.map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let first = [header.get_key_raw(), b": ", lines.next().unwrap_or_default()].concat();
    let lines = [first.trim_ascii_end()].into_iter().chain(lines);
    lines.flat_map(|line| [line, b"\r\n"]).collect::<Vec<_>>().concat()
}

/// Like [`header_line`], but in ASCII if MIME has a way to say the same in it: RFC 2231 for a
/// parameter such as a file's name, and encoded words for free text.
pub(super) fn ascii_header_line(header: &MailHeader) -> Vec<u8> {
    if header.get_value_raw().is_ascii() {
        return header_line(header);
    }
    let (name, text) = (header.get_key(), header.get_value());
    let value = match &*name.to_ascii_lowercase() {
        "content-description" | "subject" => encoded_words(&text),
        "content-type" | "content-disposition" => {
            let parsed = mailparse::parse_content_type(&text);
            let parameters = parsed.params.iter().map(|(name, value)| parameter(name, value));
            [parsed.mimetype.clone()]
                .into_iter()
                .chain(parameters)
                .collect::<Vec<_>>()
                .join(";\r\n ")
        }
        _ => return header_line(header),
    };
    format!("{name}: {value}\r\n").into_bytes()
}

/// Encodes a header's text as RFC 2047 words on short lines, which relays leave unchanged.
pub(super) fn encoded_words(mut text: &str) -> String {
    let mut words = Vec::new();
    while !text.is_empty() {
        let end =
            (0..=text.len().min(33)).rfind(|end| text.is_char_boundary(*end)).unwrap_or(text.len());
        words.push(format!("=?utf-8?B?{}?=", STANDARD.encode(&text[..end])));
        text = &text[end..];
    }
    words.join("\r\n ")
}

fn parameter(name: &str, value: &str) -> String {
    let is_plain = |c: char| c == ' ' || c.is_ascii_graphic() && !"\"\\".contains(c);
    if value.chars().all(is_plain) {
        return format!("{name}=\"{value}\"");
    }
    let piece = |(number, bytes): (usize, &[u8])| {
        let charset = if number == 0 { "utf-8''" } else { "" };
        format!("{name}*{number}*={charset}{}", percent_encode(bytes, NON_ALPHANUMERIC))
    };
    let pieces = value.as_bytes().chunks(PARAMETER_PIECE).enumerate().map(piece);
    pieces.collect::<Vec<_>>().join(";\r\n ")
}
