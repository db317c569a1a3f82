//! Bare bytes and numbers, as other programs print them.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::{decode, without_blanks};

/// Reads exactly `len` bytes from a file that holds them raw, in hexadecimal or in base64. The
/// error is the number of bytes that the file seems to hold instead.
pub(crate) fn raw_hex_or_base64(file: &[u8], len: usize) -> Result<Vec<u8>, usize> {
    if let Some((raw, b"" | b"\n" | b"\r\n")) = file.split_at_checked(len) {
        return Ok(raw.to_vec());
    }
    let text = decode(file);
    let compact = without_blanks(&text);
    let unpadded = compact.trim_end_matches('=');
    let readings = [
        // `openssl dgst -hex` writes the file's name first.
        hex::decode(hex_digits(text.rsplit(")=").next().unwrap_or_default())).ok(),
        STANDARD_NO_PAD.decode(unpadded).ok(),
        URL_SAFE_NO_PAD.decode(unpadded).ok(),
    ];
    let mut readings = readings.into_iter().flatten().peekable();
    let found = readings.peek().map_or(file.len(), Vec::len);
    readings.find(|bytes| bytes.len() == len).ok_or(found)
}

/// A big-endian number, which may have an odd count of digits.
pub(crate) fn hex_number(text: &str) -> Option<Vec<u8>> {
    let digits = hex_digits(text);
    hex::decode("0".repeat(digits.len() % 2) + &digits).ok().filter(|bytes| !bytes.is_empty())
}

fn hex_digits(text: &str) -> String {
    let compact = without_blanks(text).to_ascii_lowercase().replace(':', "");
    compact.strip_prefix("0x").unwrap_or(&compact).to_owned()
}
