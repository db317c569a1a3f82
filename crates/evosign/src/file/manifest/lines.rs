//! The text of a manifest, as GNU coreutils writes it: plain, with `--tag`, `--binary` or `--zero`.

use super::Listed;
use crate::hash::Hash;
use crate::{Error, Result, text};

const HASH_DIGITS: usize = 64;
/// Each byte that is escaped in a name, and the letter that follows the backslash.
const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r')];

pub(super) fn write(lines: &[Listed]) -> Vec<u8> {
    let escape_of = |byte: u8| ESCAPES.iter().find(|(escaped, _)| *escaped == byte);
    let mut text = Vec::new();
    for Listed { name, hash } in lines {
        if name.iter().any(|byte| escape_of(*byte).is_some()) {
            text.push(b'\\');
        }
        text.extend(format!("{}  ", hex::encode(hash)).bytes());
        // `sha256sum -c` would read standard input for a bare `-`.
        if name == b"-" {
            text.extend(b"./");
        }
        for byte in name {
            match escape_of(*byte) {
                Some((_, letter)) => text.extend([b'\\', *letter]),
                None => text.push(*byte),
            }
        }
        text.push(b'\n');
    }
    text
}

/// Names are bytes, so nothing is decoded unless a byte order mark asks for it.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Listed>> {
    let decoded = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]).then(|| text::decode(bytes));
    let bytes = decoded.as_ref().map_or(bytes, |text| text.as_bytes());
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let end = if bytes.ends_with(&[0]) { 0 } else { b'\n' };
    let mut lines = Vec::new();
    for (line, number) in bytes.split(|byte| *byte == end).zip(1..) {
        let line = line.strip_suffix(b"\r").filter(|_| end != 0).unwrap_or(line);
        let line = &line[line.iter().take_while(|byte| b" \t".contains(byte)).count()..];
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let reason = || format!("line {number} is not a SHA-256 hash with a name");
        lines
            .push(read_line(line, end != 0).ok_or_else(|| Error::malformed("manifest", reason()))?);
    }
    Ok(lines)
}

fn read_line(line: &[u8], may_escape: bool) -> Option<Listed> {
    let escaped = line.strip_prefix(b"\\").filter(|_| may_escape);
    let (digits, name) = hash_and_name(escaped.unwrap_or(line))?;
    let hash: Hash = hex::FromHex::from_hex(digits).ok()?;
    let name = if escaped.is_some() { unescape(name)? } else { name.to_vec() };
    (!name.is_empty() && !name.contains(&0)).then_some(Listed { name, hash })
}

fn hash_and_name(line: &[u8]) -> Option<(&[u8], &[u8])> {
    if let Some(tagged) = line.strip_prefix(b"SHA256 (") {
        let (name, digits) = tagged.split_at(tagged.len().checked_sub(HASH_DIGITS)?);
        return Some((digits, name.strip_suffix(b") = ")?));
    }
    match line.split_at_checked(HASH_DIGITS)? {
        (digits, [b' ', b' ' | b'*', name @ ..] | [b' ', name @ ..]) => Some((digits, name)),
        _ => None,
    }
}

fn unescape(escaped: &[u8]) -> Option<Vec<u8>> {
    let (mut name, mut bytes) = (Vec::new(), escaped.iter());
    while let Some(byte) = bytes.next() {
        if *byte == b'\\' {
            let letter = bytes.next()?;
            name.push(ESCAPES.iter().find(|(_, known)| known == letter)?.0);
        } else {
            name.push(*byte);
        }
    }
    Some(name)
}
