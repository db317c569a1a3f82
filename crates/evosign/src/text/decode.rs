//! The one place where the bytes of a text file become text.
//!
//! Some of these files hold secrets, so buffers are sized once, never grow, and are wiped.
//! Passphrases go through [`decode`], so what it makes of a given file must never change.

use zeroize::Zeroizing;

/// Reads UTF-8, UTF-16 or Latin-1, with `\n` for every kind of line end and without the invisible
/// marks that editors add.
pub(crate) fn decode(file: &[u8]) -> Zeroizing<String> {
    let mut text = decode_unicode(file).unwrap_or_else(|| {
        let mut text = Zeroizing::new(String::with_capacity(2 * file.len()));
        for chunk in file.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(char::from));
        }
        with_unix_line_ends(&text)
    });
    if !text.is_ascii() || text.contains('\u{1a}') {
        text.retain(|c| !matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}'));
    }
    text
}

/// Why [`decode_thefts`] refuses a file.
pub const MIXED: &str = "it mixes UTF-16 with another encoding";

/// Decodes a file that lists keys and thefts. Returns `None` if a line was appended to it in
/// another encoding, since that line would be read as gibberish and its theft overlooked.
pub fn decode_thefts(file: &[u8]) -> Option<Zeroizing<String>> {
    let text = decode(file);
    let is_plain = |mark: &&str| file.windows(mark.len()).any(|raw| raw == mark.as_bytes());
    let is_mixed =
        file.contains(&0) && (text.contains('\0') || ["stolen", "evosign"].iter().any(is_plain));
    (!is_mixed).then_some(text)
}

/// Reads well-formed UTF-8 or UTF-16.
fn decode_unicode(file: &[u8]) -> Option<Zeroizing<String>> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (units, odd_byte) = file.as_chunks();
        let mut text = Zeroizing::new(String::with_capacity(3 * units.len()));
        for c in char::decode_utf16(units.iter().copied().map(unit)) {
            text.push(c.ok()?);
        }
        odd_byte.is_empty().then(|| with_unix_line_ends(&text))
    };
    match file {
        [0xff, 0xfe, ..] | [1..0x80, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..0x80, ..] => utf16(u16::from_be_bytes),
        _ => str::from_utf8(file).ok().map(with_unix_line_ends),
    }
}

/// The text of a file, however it was saved, without any blanks.
pub fn compact(file: &[u8]) -> Zeroizing<String> {
    without_blanks(&decode(file))
}

/// For formats in which no blank or line break carries meaning.
pub(crate) fn without_blanks(text: &str) -> Zeroizing<String> {
    let mut compact = Zeroizing::new(String::with_capacity(text.len()));
    compact.extend(text.split(|c: char| c.is_whitespace() || c == '\u{feff}'));
    compact
}

fn with_unix_line_ends(text: &str) -> Zeroizing<String> {
    if !text.contains('\r') {
        return Zeroizing::new(text.to_owned());
    }
    let mut unix = Zeroizing::new(String::with_capacity(text.len()));
    let mut after_return = false;
    for c in text.chars() {
        if !(after_return && c == '\n') {
            unix.push(if c == '\r' { '\n' } else { c });
        }
        after_return = c == '\r';
    }
    unix
}
