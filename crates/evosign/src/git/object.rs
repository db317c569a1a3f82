//! Git's commits and tags, as far as a signature needs them. See gitformat-signature(5).

use sha1::{Digest as _, Sha1};
use sha2::Sha256;

use crate::file::{Digest, GIT_NAME, HashAlgorithm, Request};
use crate::key::Purpose;
use crate::{Error, Result};

const WHAT: &str = "commit or tag";
/// How much of a subject the journal shows.
const TITLE_CHARS: usize = 72;

/// What is signed: a commit or a tag without its signature.
#[derive(Clone, Debug)]
pub struct Payload {
    bytes: Vec<u8>,
    is_tag: bool,
}

/// A commit as it is stored, taken apart.
#[derive(Clone, Debug)]
pub struct Commit {
    /// All but the signature.
    pub payload: Payload,
    /// The text of the signature, in whatever format.
    pub signature: Option<Vec<u8>>,
}

impl Payload {
    /// Refuses whatever else git can have signed, such as a push certificate.
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let is_tag = bytes.starts_with(b"object ");
        if !is_tag && !bytes.starts_with(b"tree ") {
            return Err(Error::malformed(WHAT, "for git, evosign signs nothing else"));
        }
        Ok(Self { bytes, is_tag })
    }

    /// Asks for its signature.
    pub fn request(&self) -> Result<Request> {
        let kind = if self.is_tag { "tag" } else { "commit" };
        let name = format!("{GIT_NAME}{kind} {}", self.title());
        Request::new(Purpose::Git, vec![(self.digest(), name.into())], "")
    }

    /// A tag's name, or the start of a commit's subject.
    pub fn title(&self) -> String {
        let subject = || self.lines().skip_while(|line| !line.is_empty()).find(|it| !it.is_empty());
        let title = if self.is_tag { self.headers("tag ").next() } else { subject() };
        String::from_utf8_lossy(title.unwrap_or_default()).chars().take(TITLE_CHARS).collect()
    }

    /// The committer's or the tagger's address. `None` unless there is just one way to read it, so
    /// that no other program can show another.
    pub fn address(&self) -> Option<&[u8]> {
        // Git reads what follows a NUL as a header of its own, and converts headers from `encoding`.
        if self.headers("").any(|header| header.contains(&0)) || self.unclear_encoding().is_some() {
            return None;
        }
        let mut people = self.headers(if self.is_tag { "tagger " } else { "committer " });
        let person = people.next().filter(|_| people.next().is_none())?;
        let brackets = person.iter().enumerate().filter(|(_, byte)| b"<>".contains(byte));
        let [(open, b'<'), (close, b'>')] = brackets.take(3).collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(&person[open + 1..close])
    }

    /// The ids of a commit's parents, in hexadecimal.
    pub fn parents(&self) -> impl Iterator<Item = &[u8]> {
        // As in git, only those right after the tree count.
        self.lines().skip(1).map_while(|line| line.strip_prefix(b"parent "))
    }

    /// The name in an `encoding` header, if git could show another address when it converts from that.
    pub(super) fn unclear_encoding(&self) -> Option<&[u8]> {
        self.headers("encoding ").find(|encoding| !keeps_ascii(encoding))
    }

    pub(super) fn digest(&self) -> Digest {
        Digest::of_bytes(&self.bytes, HashAlgorithm::Sha256)
    }

    fn headers(&self, start: &'static str) -> impl Iterator<Item = &[u8]> {
        let headers = self.lines().take_while(|line| !line.is_empty());
        headers.filter_map(|line| line.strip_prefix(start.as_bytes()))
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split(|byte| *byte == b'\n')
    }
}

impl Commit {
    /// Reads the commit with this `id`, and checks that the id is its hash, which git does not always do.
    pub fn parse(id: &str, object: &[u8]) -> Result<Self> {
        let front = format!("commit {}\0", object.len());
        let (hash, own_header): (_, &[u8]) = match id.len() {
            40 => {
                (Sha1::new_with_prefix(front).chain_update(object).finalize().to_vec(), b"gpgsig ")
            }
            _ => {
                let hash = Sha256::new_with_prefix(front).chain_update(object).finalize();
                (hash.to_vec(), b"gpgsig-sha256 ")
            }
        };
        if hex::encode(hash) != id || !object.starts_with(b"tree ") {
            return Err(Error::malformed(WHAT, format!("the repository's object {id} is damaged")));
        }
        let (bytes, signature) = split(object, own_header);
        Ok(Self { payload: Payload { bytes, is_tag: false }, signature })
    }
}

/// Whether the encoding has no shifts or escapes, with which other bytes could spell a header.
fn keeps_ascii(encoding: &[u8]) -> bool {
    const STARTS: &str = "utf8 ascii usascii iso8859 latin1 latin2 latin3 latin4 latin5 latin6 latin7 \
        latin8 latin9 windows125 windows31j windows874 cp125 cp437 cp85 cp86 cp874 cp932 cp936 cp949 \
        cp950 koi8 euc shiftjis sjis gb big5 tis620 macintosh";
    let letters = encoding.iter().filter(|byte| byte.is_ascii_alphanumeric());
    let name: Vec<u8> = letters.map(u8::to_ascii_lowercase).collect();
    STARTS.split(' ').any(|start| name.starts_with(start.as_bytes()))
}

/// Takes the header that starts with `own_header` out of a commit, and returns the rest and its value.
///
/// Git would also pass over other headers that start with `gpgsig`, and take a signature from any
/// place. Anyone could use that to add text or to hide the parents. So only a last header is taken
/// out, and whatever else was added or moved makes the signature fail.
fn split(object: &[u8], own_header: &[u8]) -> (Vec<u8>, Option<Vec<u8>>) {
    let (mut signature, mut place, mut headers_len) = (None::<Vec<u8>>, 0..0, 0);
    for line in object.split_inclusive(|byte| *byte == b'\n').take_while(|line| *line != b"\n") {
        let end = headers_len + line.len();
        if let Some(value) = line.strip_prefix(own_header) {
            (signature, place) = (Some(value.to_vec()), headers_len..end);
        } else if let (Some(text), Some(value)) = (&mut signature, line.strip_prefix(b" "))
            && place.end == headers_len
        {
            text.extend(value);
            place.end = end;
        }
        headers_len = end;
    }
    if place.end != headers_len {
        return (object.to_vec(), signature);
    }
    ([&object[..place.start], &object[place.end..]].concat(), signature)
}
