//! From an entry in systemd's "Journal Export Format" to the line that is sealed, and back to fields.
//!
//! Invariant: a line has nothing that differs from one reading to the next, such as a cursor, a
//! sequence number or the order of fields.

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use jiff::Timestamp;

/// These fields begin a line, in this order.
const FRONT: [&[u8]; 3] = [b"__REALTIME_TIMESTAMP", b"__MONOTONIC_TIMESTAMP", b"_BOOT_ID"];

/// A field's name and its value.
pub(in crate::log) type Field = (Vec<u8>, Vec<u8>);

pub(super) struct Lines<R> {
    input: R,
    /// The fields of one entry, each as `NAME=value`, and where they lie.
    bytes: Vec<u8>,
    fields: Vec<Range<usize>>,
    cursor: Vec<u8>,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, bytes: Vec::new(), fields: Vec::new(), cursor: Vec::new() }
    }

    /// Appends the next entry's line to `out`. Returns `false` if no whole entry is left.
    pub(super) fn read_line(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        if !self.read_entry()? {
            return Ok(false);
        }
        let Self { bytes, fields, cursor, .. } = self;
        let mut take = |name: &[u8]| {
            let value =
                |field: &Range<usize>| bytes[field.clone()].strip_prefix(name)?.strip_prefix(b"=");
            let place = fields.iter().position(|field| value(field).is_some());
            place.and_then(|place| value(&fields.swap_remove(place))).unwrap_or_default()
        };
        take(b"__CURSOR").clone_into(cursor);
        for (name, separator) in FRONT.into_iter().zip([&b""[..], b" ", b" "]) {
            out.extend(separator);
            out.extend(take(name).iter().filter(|byte| byte.is_ascii_hexdigit()));
        }
        fields.retain(|field| !bytes[field.clone()].starts_with(b"__"));
        fields.sort_unstable_by(|a, b| bytes[a.clone()].cmp(&bytes[b.clone()]));
        for field in fields {
            write_field(&bytes[field.clone()], out)?;
        }
        out.push(b'\n');
        Ok(true)
    }

    pub(super) fn cursor(&self) -> String {
        String::from_utf8_lossy(&self.cursor).into_owned()
    }

    fn read_entry(&mut self) -> io::Result<bool> {
        self.bytes.clear();
        self.fields.clear();
        loop {
            let start = self.bytes.len();
            if self.input.read_until(b'\n', &mut self.bytes)? == 0
                || self.bytes.pop() != Some(b'\n')
            {
                return Ok(false);
            } else if self.bytes.len() == start {
                return Ok(true);
            } else if !self.bytes[start..].contains(&b'=') && !self.read_binary_value()? {
                return Ok(false);
            }
            self.fields.push(start..self.bytes.len());
        }
    }

    /// A value that is not plain text follows its name as a length, the bytes, and a newline.
    fn read_binary_value(&mut self) -> io::Result<bool> {
        let mut len = Vec::new();
        (&mut self.input).take(8).read_to_end(&mut len)?;
        let Ok(len) = len.try_into().map(u64::from_le_bytes) else { return Ok(false) };
        self.bytes.push(b'=');
        let read = (&mut self.input).take(len.saturating_add(1)).read_to_end(&mut self.bytes)?;
        Ok(read as u64 > len && self.bytes.pop() == Some(b'\n'))
    }
}

fn write_field(field: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let escapes = memchr::memchr2_iter(b'\n', b'\\', field);
    write!(out, " {}:", field.len() + escapes.clone().count())?;
    let mut start = 0;
    for at in escapes {
        out.extend(&field[start..at]);
        out.extend(if field[at] == b'\n' { b"\\n" } else { b"\\\\" });
        start = at + 1;
    }
    out.extend(&field[start..]);
    Ok(())
}

/// The fields of a whole line, the times and the boot id first.
pub(in crate::log) fn fields(line: &[u8]) -> Option<Vec<Field>> {
    let mut parts = line.strip_suffix(b"\n")?.splitn(FRONT.len() + 1, |byte| *byte == b' ');
    let mut fields: Vec<_> =
        FRONT.iter().zip(&mut parts).map(|(name, value)| (name.to_vec(), value.to_vec())).collect();
    let mut rest = parts.next().unwrap_or_default();
    while !rest.is_empty() {
        let (len, after) = split_at_byte(rest, b':')?;
        let (field, after) = after.split_at_checked(str::from_utf8(len).ok()?.parse().ok()?)?;
        let (name, value) = split_at_byte(field, b'=')?;
        fields.push((name.to_vec(), unescaped(value)));
        rest = after.strip_prefix(b" ").unwrap_or(after);
    }
    Some(fields)
}

/// When journald received the entry of this line.
pub(in crate::log) fn realtime(line: &[u8]) -> Option<Timestamp> {
    Timestamp::from_microsecond(str::from_utf8(split_at_byte(line, b' ')?.0).ok()?.parse().ok()?)
        .ok()
}

fn split_at_byte(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

fn unescaped(value: &[u8]) -> Vec<u8> {
    let mut bytes = value.iter().copied();
    let next = || match bytes.next()? {
        b'\\' if bytes.next()? == b'n' => Some(b'\n'),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}

/// The lines of all the whole entries in `export`.
pub(crate) fn lines_of_export(export: &[u8]) -> Vec<u8> {
    let (mut lines, mut text) = (Lines::new(export), Vec::new());
    while lines.read_line(&mut text).expect("reading memory does not fail") {}
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRONT: &str = "__REALTIME_TIMESTAMP=17\n__MONOTONIC_TIMESTAMP=5\n_BOOT_ID=ab\n";

    #[test]
    fn a_line_depends_on_neither_the_cursor_nor_the_order_of_fields() {
        let old = format!("__CURSOR=s=1\n{FRONT}MESSAGE=hi 3:B=2\nA=1\n\n");
        let new =
            format!("__CURSOR=s=2\n__SEQNUM=9\n{FRONT}A=1\nMESSAGE=hi 3:B=2\n\n__CURSOR=torn\n");
        for export in [old, new] {
            assert_eq!(lines_of_export(export.as_bytes()), b"17 5 ab 3:A=1 16:MESSAGE=hi 3:B=2\n");
        }
    }

    #[test]
    fn any_value_stays_on_its_line_and_comes_back() {
        let value = b"one\n\\n\xff=\0";
        let len = (value.len() as u64).to_le_bytes();
        let line =
            lines_of_export(&[FRONT.as_bytes(), b"MESSAGE\n", &len, value, b"\n\n"].concat());
        assert_eq!(line, b"17 5 ab 19:MESSAGE=one\\n\\\\n\xff=\0\n");
        assert_eq!(fields(&line).unwrap()[3], (b"MESSAGE".to_vec(), value.to_vec()));
    }
}
