//! Text as people type it, and text made safe to show them.

mod binary;
mod decode;
mod time;

use std::fmt::Write;

pub(crate) use binary::{hex_number, raw_hex_or_base64};
#[doc(hidden)]
pub use decode::{MIXED, compact, decode_thefts};
pub(crate) use decode::{decode, without_blanks};
pub(crate) use time::parse_fixed_time;
pub use time::{parse_duration, parse_time};

/// Makes a name or a comment safe for one line of a terminal or of a tab-separated file.
///
/// Control characters, invisible ones, those that reorder text and bytes that are not UTF-8
/// become backslash escapes, and a backslash is doubled. Everything else stays as it is.
pub fn escape(text: impl AsRef<[u8]>) -> String {
    let mut escaped = String::new();
    for chunk in text.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if c == '\\' || c.is_control() || is_deceptive(c) {
                escaped.extend(c.escape_default());
            } else {
                escaped.push(c);
            }
        }
        for byte in chunk.invalid() {
            write!(escaped, "\\x{byte:02x}").expect("a string always has room");
        }
    }
    escaped
}

/// Line separators, direction overrides and invisible marks. Joiners stay: scripts need them.
fn is_deceptive(c: char) -> bool {
    matches!(c,
        '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}')
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn escapes_what_could_mislead_and_nothing_else() {
        assert_eq!(escape("Zoë's \"報告\" =1+1 <b>"), "Zoë's \"報告\" =1+1 <b>");
        assert_eq!(escape("a\tb\r\n\x1b[2J\\"), r"a\tb\r\n\u{1b}[2J\\");
        assert_eq!(escape("gpj.\u{202e}exe\u{9b}"), r"gpj.\u{202e}exe\u{9b}");
        assert_eq!(escape(b"caf\xe9"), r"caf\xe9");
    }
}
