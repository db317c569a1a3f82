//! The structure of an address header (RFC 5322, section 3.4), in a form that can be compared.
//!
//! Invariant: the header is cut at its commas, brackets and quotes before anything is decoded, and
//! an address is never decoded. So an encoded word can neither hide an address nor make one.

use mailparse::MailHeader;

const MAILBOX: u8 = 1;
const GROUP: u8 = 2;
const GROUP_END: u8 = 3;
/// A header that breaks the grammar is compared as it stands.
const UNPARSED: u8 = 4;

/// The pieces of one mailbox, or of a group's name.
#[derive(Default)]
struct Item {
    /// The text outside comments and angle brackets, as written.
    written: Vec<u8>,
    /// The same without its quoting.
    unquoted: Vec<u8>,
    /// Whether `written` has an unquoted sign that belongs only in an address.
    is_like_address: bool,
    in_brackets: Option<Vec<u8>>,
    /// Each is decoded alone, so that no encoded word spans the text between two.
    comments: Vec<u8>,
}

/// Returns bytes that are equal for two headers if they have the same names, addresses, comments
/// and groups, in the same order. Folding, quoting and the encoding of names make no difference.
pub(super) fn structure(header: &MailHeader) -> Vec<u8> {
    let raw = header.get_value_raw();
    parse(raw).unwrap_or_else(|| encode(UNPARSED, &[&single_spaced(raw)]))
}

fn parse(raw: &[u8]) -> Option<Vec<u8>> {
    let (mut all, mut item, mut is_in_group) = (Vec::new(), Item::default(), false);
    let mut rest = raw;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'(' => {
                item.comments.extend(decoded(&take_until(&mut rest, b')')?.1)?);
                item.comments.push(b' ');
                item.push(b' ');
            }
            b',' => all.extend(std::mem::take(&mut item).mailbox()?),
            b';' if is_in_group => {
                all.extend(std::mem::take(&mut item).mailbox()?);
                all.extend(encode(GROUP_END, &[]));
                is_in_group = false;
            }
            _ if byte.is_ascii_whitespace() => item.push(b' '),
            _ if item.in_brackets.is_some() => return None,
            b':' if !is_in_group => {
                all.extend(std::mem::take(&mut item).group()?);
                is_in_group = true;
            }
            b'"' => {
                let (written, unquoted) = take_until(&mut rest, b'"')?;
                item.written.extend([b"\"", written, b"\""].concat());
                item.unquoted.extend(unquoted);
            }
            b'<' => item.in_brackets = Some(take_until(&mut rest, b'>')?.0.to_vec()),
            b')' | b'>' | b':' | b';' | b'\\' => return None,
            _ => item.push(byte),
        }
    }
    all.extend(item.mailbox()?);
    (!is_in_group).then_some(all)
}

impl Item {
    fn push(&mut self, byte: u8) {
        self.written.push(byte);
        self.unquoted.push(byte);
        self.is_like_address |= byte == b'@';
    }

    fn mailbox(self) -> Option<Vec<u8>> {
        let (name, address) = match &self.in_brackets {
            // Some programs would take such a name for the address.
            Some(address) if self.is_like_address && single_spaced(&self.unquoted) != *address => {
                return None;
            }
            Some(address) => (decoded(&self.unquoted)?, address),
            None => (Vec::new(), &self.written),
        };
        let (mut address, comments) = (single_spaced(address), single_spaced(&self.comments));
        if self.in_brackets.is_none() && address.is_empty() && comments.is_empty() {
            return Some(Vec::new());
        }
        // Programs differ on where such an address ends.
        if address.iter().any(|byte| b" ,;<>()".contains(byte)) {
            return None;
        }
        if let Some(at) = address.iter().rposition(|byte| *byte == b'@') {
            address[at..].make_ascii_lowercase();
        }
        Some(encode(MAILBOX, &[&name, &address, &comments]))
    }

    fn group(self) -> Option<Vec<u8>> {
        let (name, comments) = (decoded(&self.unquoted)?, single_spaced(&self.comments));
        (!self.is_like_address).then(|| encode(GROUP, &[&name, &comments]))
    }
}

/// Takes the text before `end` from `rest`, and `end` too. Returns that text as written, and without
/// its backslashes. Comments nest.
fn take_until<'a>(rest: &mut &'a [u8], end: u8) -> Option<(&'a [u8], Vec<u8>)> {
    let (mut bytes, mut unescaped, mut depth) = (rest.iter().copied().enumerate(), Vec::new(), 0);
    loop {
        let (at, mut byte) = bytes.next()?;
        match byte {
            b'\\' => byte = bytes.next()?.1,
            b'(' if end == b')' => depth += 1,
            _ if byte == end && depth > 0 => depth -= 1,
            _ if byte == end => {
                let written = &rest[..at];
                *rest = &rest[at + 1..];
                return Some((written, unescaped));
            }
            _ => {}
        }
        unescaped.push(byte);
    }
}

/// A name or a comment in UTF-8, with its encoded words decoded.
fn decoded(text: &[u8]) -> Option<Vec<u8>> {
    if has_broken_word(text) {
        return Some(single_spaced(text));
    }
    let line = [b"Name: ", &single_spaced(text)[..]].concat();
    let (header, _) = mailparse::parse_header(&line).ok()?;
    Some(single_spaced(header.get_value().as_bytes()))
}

/// Whether an encoded word in `text` may hold a byte that none can. A decoder drops such bytes, but
/// a mail program shows them, so such text is compared undecoded.
pub(super) fn has_broken_word(text: &[u8]) -> bool {
    let start = text.windows(2).position(|pair| pair == b"=?");
    let end = text.windows(2).rposition(|pair| pair == b"?=");
    let words = start.zip(end).and_then(|(start, end)| text.get(start..end)).unwrap_or_default();
    words.iter().any(|byte| !byte.is_ascii_graphic() && !b" \t\r\n".contains(byte))
}

fn single_spaced(text: &[u8]) -> Vec<u8> {
    let words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(&b' ')
}

fn encode(kind: u8, fields: &[&[u8]]) -> Vec<u8> {
    let mut encoded = vec![kind];
    for field in fields {
        encoded.extend((field.len() as u32).to_be_bytes());
        encoded.extend(*field);
    }
    encoded
}

#[cfg(test)]
mod tests {
    use super::structure;

    fn of(value: &str) -> Vec<u8> {
        structure(&mailparse::parse_header(format!("To: {value}").as_bytes()).unwrap().0)
    }

    #[test]
    fn quoting_folding_and_encoding_a_name_change_nothing() {
        for (one, other) in [
            ("A. Smith <a@x.org>", "\"A. Smith\" <a@x.org>"),
            ("Zoë <z@x.org>", "=?iso-8859-1?q?Zo=EB?= <z@x.org>"),
            ("\"Doe, J\" <j@x.org>", "=?utf-8?q?Doe=2C?=\r\n =?utf-8?q?_J?= <j@x.org>"),
            ("A [IT] <a@x.org>", "\"A [IT]\" <a@x.org>"),
            ("b@x.org <b@x.org>", "\"b@x.org\" <b@x.org>"),
            ("a@x.org,b@X.org,", "<a@x.org>,\r\n\t\"\" <b@x.org>"),
            ("Team: a@x.org (A (1));", "\"Team\" : a@x.org(A (1)) ;"),
            ("\"a\\\"b\" <a@x.org>", "=?utf-8?q?a=22b?= <a@x.org>"),
        ] {
            assert_eq!(of(one), of(other), "{one}");
        }
    }

    #[test]
    fn no_address_is_hidden_made_or_changed() {
        for (one, other) in [
            ("b@x.org, d@x.org", "=?utf-8?q?b=40x.org=2C?= d@x.org"),
            ("b@x.org, D <d@x.org>", "=?utf-8?q?b=40x.org=2C?= D <d@x.org>"),
            ("b@x.org, D <d@x.org>", "\"b@x.org, D\" <d@x.org>"),
            ("b@x.org", "=?utf-8?q?b=40x.org?="),
            ("B <b@x.org>", "B <=?utf-8?q?b=40x.org?=>"),
            ("B <b@x.org>", "=?utf-8?q?B_<b@x.org>?="),
            ("\"b@x.org\" <d@x.org>", "b@x.org <d@x.org>"),
            ("\"A, B\" <b@x.org>", "=?utf-8?q?A,_B?= <b@x.org>"),
            ("a@x.org", "a@x.org (The boss)"),
            ("a@x.org (b)", "a(b)@x.org"),
            ("A <a@x.org>", "A <a@x.org> b@x.org"),
            ("A <a@x.org>", "B <a@x.org>"),
            ("a@x.org", "A@x.org"),
            ("A <a@x.org>", "=?utf-8?q?Ｂｏｓｓ?= A <a@x.org>"),
            ("d@x.org", "(=?utf-8?q?) (?=), d@x.org"),
            ("T: a@x.org;, b@x.org", "T: a@x.org, b@x.org;"),
            ("a@x.org, b@x.org", "a@x.org; b@x.org"),
        ] {
            assert_ne!(of(one), of(other), "{other}");
        }
    }
}
