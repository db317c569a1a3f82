//! Takes a MIME entity apart, strictly: mail programs differ on whatever is refused here.

use mailparse::MailHeader;

/// Splits an entity into its headers and its body. The error says what is wrong with the headers.
pub(super) fn head_and_body(entity: &[u8]) -> Result<(Vec<MailHeader<'_>>, &[u8]), String> {
    let (mut head_len, mut body) = (0, &[][..]);
    for (whole, number) in entity.split_inclusive(|byte| *byte == b'\n').zip(1..) {
        let line = without_line_end(whole);
        if line.is_empty() {
            body = &entity[head_len + whole.len()..];
            break;
        }
        let name_len = line.iter().position(|byte| *byte == b':' || !byte.is_ascii_graphic());
        let is_header = name_len.is_some_and(|len| len > 0 && line[len] == b':');
        let continues = number > 1 && b" \t".contains(&line[0]);
        if !(is_header || continues) || !is_one_line(line) {
            return Err(format!("line {number} of its headers is no header"));
        }
        head_len += whole.len();
    }
    let (headers, _) =
        mailparse::parse_headers(&entity[..head_len]).map_err(|error| error.to_string())?;
    Ok((headers, body))
}

/// Splits a multipart body at `boundary`. Returns a list of the preamble and the parts, and the
/// epilogue, which is `None` if the closing delimiter is missing.
pub(super) fn sections<'a>(body: &'a [u8], boundary: &str) -> (Vec<&'a [u8]>, Option<&'a [u8]>) {
    let (delimiter, mut sections, mut start, mut at) = (format!("--{boundary}"), Vec::new(), 0, 0);
    for line in body.split_inclusive(|byte| *byte == b'\n') {
        let (before, after) = (&body[start..at], at + line.len());
        at = after;
        let rest = line.strip_prefix(delimiter.as_bytes()).map(<[u8]>::trim_ascii_end);
        if let Some(rest @ (b"" | b"--")) = rest {
            // The line end before a delimiter belongs to the delimiter.
            sections.push(without_line_end(before));
            if rest == b"--" {
                return (sections, Some(&body[after..]));
            }
            start = after;
        }
    }
    sections.push(&body[start..]);
    (sections, None)
}

/// Whether `line` is free of lone CRs and NULs, at which some programs end a line or a string.
pub(super) fn is_one_line(line: &[u8]) -> bool {
    !without_line_end(line).iter().any(|byte| b"\r\0".contains(byte))
}

pub(super) fn with_line_ends(text: &[u8], end: &[u8]) -> Vec<u8> {
    let mut changed = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        changed.extend(without_line_end(line));
        if line.ends_with(b"\n") {
            changed.extend(end);
        }
    }
    changed
}

pub(super) fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line)
}
