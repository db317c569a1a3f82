//! What an agent and its client say to each other, over any pair of streams.
//!
//! The agent greets, the client sends one [`Order`], and the agent answers it.
//!
//! Invariant: no order can ask for anything but the signatures of files or of git's objects.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::codec::{Reader, Writer};
use crate::file::{Digest, FileSignature, Request};
use crate::key::Purpose;
use crate::witness::Receipt;
use crate::{Error, Registry, Result, VerifyingKey, magic};

const VERSION: u8 = 1;
const WHAT: &str = "message of the agent's protocol";
const MAX_FRAME_LEN: usize = 16 << 20;
const MAX_DIGESTS: usize = 100_000;
/// The most text in a request, with its comment counted once for each digest.
const MAX_TEXT_LEN: usize = 64 << 20;

// What an order asks for.
const FILES: u8 = 1;
const GIT: u8 = 2;
const STOP: u8 = 3;

/// The agent's first words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Greeting {
    /// The key that it signs with.
    pub key: VerifyingKey,
    /// Its key file, and then any passphrase file and wrap file. Only a client on the same host is told.
    pub paths: Vec<PathBuf>,
}

/// What a client wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// Signatures.
    Sign(Box<Request>),
    /// That the agent end.
    Stop,
}

/// What a request has come to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// One for each digest, in order.
    pub signatures: Vec<FileSignature>,
    /// One for each signature, or none at all.
    pub receipts: Vec<Receipt>,
    /// Whether the key has witnesses, so that receipts can be had later.
    pub is_enrolled: bool,
    /// For the client's user to see.
    pub warnings: Vec<String>,
}

impl Greeting {
    /// Writes it to `out`, and flushes that.
    pub fn send(&self, out: &mut impl Write) -> Result<()> {
        let mut frame = [magic::AGENT, &[VERSION]].concat();
        frame.put_sized(&self.key.to_bytes());
        let paths = Vec::from_iter(self.paths.iter().map(|path| path.as_os_str().as_bytes()));
        frame.put_sized(&paths.join(&0));
        send(out, [frame])
    }

    /// Refuses other output, such as that of a login script, without waiting for more of it.
    pub fn receive(input: &mut impl Read) -> Result<Self> {
        let other = || Error::malformed(WHAT, "something else than an agent has answered");
        let frame = receive(input).map_err(|error| match error {
            Error::Limit { .. } => other(),
            _ => error,
        })?;
        let mut reader = Reader::new(WHAT, frame.strip_prefix(magic::AGENT).ok_or_else(other)?);
        reader.version(VERSION)?;
        let key = VerifyingKey::from_bytes(reader.sized()?, &Registry::new())?;
        let paths = reader.sized()?.split(|byte| *byte == 0).filter(|path| !path.is_empty());
        let paths = paths.map(|path| OsStr::from_bytes(path).into()).collect();
        reader.finish().map(|()| Self { key, paths })
    }
}

impl Order {
    /// Writes it to `out`, and flushes that.
    pub fn send(&self, out: &mut impl Write) -> Result<()> {
        let Self::Sign(request) = self else { return send(out, [vec![VERSION, STOP]]) };
        let Request { purpose, entries, comment, after } = &**request;
        check_size(entries.len(), entries.iter().map(|it| it.1.len() + comment.len()).sum())?;
        let mut head = vec![VERSION, if *purpose == Purpose::Git { GIT } else { FILES }];
        head.put_u32(entries.len() as u32);
        head.put_sized(comment.as_bytes());
        head.put_optional(after.as_ref(), |after, head| head.put_sized(&after.to_bytes()));
        let frames = entries.iter().map(|(digest, name)| {
            let mut frame = Vec::new();
            digest.write(&mut frame);
            frame.put_sized(name);
            frame
        });
        send(out, [head].into_iter().chain(frames))
    }

    /// Reads one order, and nothing beyond its limits.
    pub fn receive(input: &mut impl Read) -> Result<Self> {
        let head = receive(input)?;
        let mut head = Reader::new(WHAT, &head);
        head.version(VERSION)?;
        let purpose = match head.u8()? {
            FILES => Purpose::File,
            GIT => Purpose::Git,
            STOP => return head.finish().map(|()| Self::Stop),
            _ => return Err(Error::Unsupported("an agent signs only files, commits and tags")),
        };
        let (count, comment) = (head.u32()? as usize, head.text()?);
        let after = head.optional(|it| FileSignature::from_bytes(Purpose::File, it.sized()?))?;
        head.finish()?;
        let (mut entries, mut text_len) = (Vec::new(), 0);
        check_size(count, text_len)?;
        for _ in 0..count {
            let frame = receive(input)?;
            let mut reader = Reader::new(WHAT, &frame);
            let (digest, name) = (Digest::read(&mut reader)?, reader.sized()?);
            text_len += name.len() + comment.len();
            check_size(count, text_len).and(reader.finish())?;
            entries.push((digest, name.to_vec()));
        }
        Ok(Self::Sign(Request::new(purpose, entries, comment)?.after(after).into()))
    }
}

impl Answer {
    /// Writes it to `out`, and flushes that.
    pub fn send(&self, out: &mut impl Write) -> Result<()> {
        let mut head = vec![1, self.is_enrolled.into()];
        head.put_u32(self.warnings.len() as u32);
        self.warnings.iter().for_each(|warning| head.put_sized(warning.as_bytes()));
        let frames = self.signatures.iter().enumerate().map(|(index, signature)| {
            let mut frame = Vec::new();
            frame.put_sized(&signature.to_bytes());
            frame.put_optional(self.receipts.get(index), |receipt, frame| {
                frame.put_sized(receipt.to_string().as_bytes());
            });
            frame
        });
        send(out, [head].into_iter().chain(frames))
    }

    /// Writes the `reason` why there is no answer.
    pub fn refuse(reason: &str, out: &mut impl Write) -> Result<()> {
        let mut frame = vec![0];
        frame.put_sized(reason.as_bytes());
        send(out, [frame])
    }

    /// Reads the answer to `request`, or the agent's reason for refusing. Its signatures are unproven
    /// until [`Request::check_answer`] has passed them.
    pub fn receive(input: &mut impl Read, request: &Request) -> Result<Result<Self, String>> {
        let head = receive(input)?;
        let mut head = Reader::new(WHAT, &head);
        if !head.flag()? {
            let reason = head.text()?.to_owned();
            return head.finish().map(|()| Err(reason));
        }
        let mut answer = Self { is_enrolled: head.flag()?, ..Self::default() };
        for _ in 0..head.u32()? {
            answer.warnings.push(head.text()?.to_owned());
        }
        head.finish()?;
        for _ in &request.entries {
            answer.add(&receive(input)?, request.purpose)?;
        }
        if ![0, answer.signatures.len()].contains(&answer.receipts.len()) {
            return Err(Error::malformed(WHAT, "only some signatures have a receipt"));
        }
        Ok(Ok(answer))
    }

    fn add(&mut self, frame: &[u8], purpose: Purpose) -> Result<()> {
        let mut reader = Reader::new(WHAT, frame);
        let signature = FileSignature::from_bytes(purpose, reader.sized()?)?;
        if let Some(receipt) = reader.optional(|reader| Receipt::parse(reader.sized()?))? {
            let (key, period) = (signature.claimed_fingerprint(), signature.claimed_period());
            if !receipt.includes(key, period, signature.leaf()) {
                return Err(reader.malformed("a receipt is that of another signature"));
            }
            self.receipts.push(receipt);
        }
        self.signatures.push(signature);
        reader.finish()
    }
}

fn check_size(digests: usize, text_len: usize) -> Result<()> {
    if digests == 0 {
        return Err(Error::malformed(WHAT, "it asks for no signature"));
    }
    Error::check_limit("files for an agent to sign at once", digests, MAX_DIGESTS)?;
    Error::check_limit("bytes of names and comments for an agent", text_len, MAX_TEXT_LEN)
}

fn send(out: &mut impl Write, frames: impl IntoIterator<Item = Vec<u8>>) -> Result<()> {
    const WRITE_LEN: usize = 64 << 10;
    let (mut frames, mut waiting) = (frames.into_iter().peekable(), Vec::new());
    while let Some(frame) = frames.next() {
        Error::check_limit("bytes in a frame", frame.len(), MAX_FRAME_LEN)?;
        waiting.put_sized(&frame);
        if waiting.len() >= WRITE_LEN || frames.peek().is_none() {
            out.write_all(&std::mem::take(&mut waiting)).map_err(broken("write to"))?;
        }
    }
    out.flush().map_err(broken("write to"))
}

fn receive(input: &mut impl Read) -> Result<Vec<u8>> {
    let mut len = [0; 4];
    input.read_exact(&mut len).map_err(broken("read from"))?;
    let len = u32::from_be_bytes(len) as usize;
    Error::check_limit("bytes in a frame", len, MAX_FRAME_LEN)?;
    let mut frame = vec![0; len];
    input.read_exact(&mut frame).map_err(broken("read from"))?;
    Ok(frame)
}

fn broken(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| {
        let is_closed = error.kind() == io::ErrorKind::UnexpectedEof;
        let error = if is_closed { io::Error::new(error.kind(), "it was closed") } else { error };
        Error::io(action, Path::new("the connection"))(error)
    }
}
