//! The proof of one line: the line, its salt, and the way from there to a seal's signature.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;

use super::format::chunk::Chunk;
use super::format::chunk::Salt;
use super::format::entry::Entry;
use super::format::place::FileName;
use super::format::record::{Header, seal_hash};
use super::journal;
use crate::armor::Armor;
use crate::codec::{Reader, Writer};
use crate::error::signature_names;
use crate::key::Purpose;
use crate::merkle::{self, Inclusion};
use crate::{Error, Fingerprint, Result, Signature, Trusted, TrustedKeys, Verified, VerifyingKey};

const VERSION: u8 = 1;
const WHAT: &str = signature_names::LOG_PROOF;

/// Shows that one line was sealed, without the rest of the log. [`Display`](fmt::Display) gives
/// the file's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineProof {
    pub(super) key: Fingerprint,
    pub(super) file: FileName,
    /// One for each chunk that has a piece of the line: nearly always one.
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub(super) piece: Vec<u8>,
    pub(super) salt: Salt,
    pub(super) in_chunk: Inclusion,
    pub(super) chunk: Chunk,
    pub(super) in_seal: Inclusion,
    pub(super) header: Header,
    pub(super) signature: Signature,
}

/// What a proof shows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProvenLine {
    /// The line's bytes. Without a final newline, the line may go on beyond them.
    pub text: Vec<u8>,
    /// Its number in its file, from 1.
    pub number: u64,
    /// The path at which the file was first sealed.
    pub path: PathBuf,
    /// The time that its seal claims.
    pub claimed_time: Timestamp,
    /// It was there before its chain began, after a break-in.
    pub sealed_late: bool,
    /// The period of the seal that has its end.
    pub period: u64,
}

impl ProvenLine {
    /// If it is an entry of systemd's journal, the names and the values of its fields.
    pub fn journal_fields(&self) -> Option<Vec<(Vec<u8>, Vec<u8>)>> {
        journal::id_in(&self.path).and_then(|_| journal::fields(&self.text))
    }
}

impl TrustedKeys {
    /// Checks that one of these keys sealed the proof's line before its theft, if it has had one.
    pub fn verify_line(&self, proof: &LineProof) -> Result<Trusted<'_, ProvenLine>> {
        let signer = self.find(proof.claimed_fingerprint())?;
        signer.accept(proof.verify(signer.key())?)
    }
}

impl LineProof {
    /// Reads a proof in any common encoding, with any line ends and wrapping.
    pub fn parse(file: &[u8]) -> Result<Self> {
        Self::decode(file).map_err(Error::in_signature(WHAT))
    }

    /// The key to look for among the [`TrustedKeys`](crate::TrustedKeys).
    pub fn claimed_fingerprint(&self) -> Fingerprint {
        self.key
    }

    /// Checks the proof against `key`. The period is that of the line's last piece. **This ignores
    /// any theft**: call [`TrustedKeys::verify_line`] to take one into account.
    pub fn verify(&self, key: &VerifyingKey) -> Result<Verified<ProvenLine>> {
        if self.key != key.fingerprint() {
            return Err(Error::OtherKey { claimed: self.key, trusted: vec![key.fingerprint()] });
        }
        let (first, line) = (&self.parts[0], self.claimed_line());
        let mut valid = first.in_chunk.index > 0 || !first.chunk.start.mid_line;
        for part in &self.parts {
            valid &= part.holds(key) & (part.chunk.file == self.file.id());
        }
        for pair in self.parts.windows(2) {
            let (before, after) = (&pair[0], &pair[1]);
            valid &= after.chunk.start == before.chunk.end() && after.chunk.start.mid_line;
            valid &= after.chunk.start.line == line.number && after.in_chunk.index == 0;
            valid &= before.can_precede(after, self.key);
        }
        if !valid {
            return Err(Error::BadSignature);
        }
        let period = line.period;
        Ok(Verified::new(line, period))
    }

    pub(super) fn claimed_line(&self) -> ProvenLine {
        let (first, last) = (&self.parts[0], &self.parts[self.parts.len() - 1]);
        ProvenLine {
            text: self.parts.iter().flat_map(|part| &part.piece).copied().collect(),
            number: first.chunk.start.line + first.in_chunk.index.min(first.chunk.pieces as u64),
            path: self.file.path.clone(),
            claimed_time: last.header.time,
            sealed_late: self.parts.iter().any(|part| part.chunk.late),
            period: last.signature.period,
        }
    }

    /// Reads what follows the key.
    pub(super) fn read(key: Fingerprint, reader: &mut Reader) -> Result<Self> {
        let file = FileName::read(reader)?;
        let parts = (0..reader.varint_in(1..=u64::MAX)?).map(|_| Part::read(reader));
        Ok(Self { key, file, parts: parts.collect::<Result<_>>()? })
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.file.write(out);
        out.put_varint(self.parts.len() as u64);
        self.parts.iter().for_each(|part| part.write(out));
    }

    fn decode(file: &[u8]) -> Result<Self> {
        let bytes = Armor::LOG_PROOF.read(WHAT, file)?;
        let mut reader = Reader::new(WHAT, &bytes);
        reader.version(VERSION)?;
        let proof = Self::read(Fingerprint(reader.array()?), &mut reader)?;
        reader.finish().map(|()| proof)
    }
}

impl Part {
    /// What its seal signs, if the part is right.
    pub(super) fn content(&self) -> Vec<u8> {
        self.header
            .content(self.in_seal.leaves, &self.in_seal.root(Entry::Chunk(self.chunk).leaf()))
    }

    /// Whether the two seals can be of one chain, in this order. Copies of a key make several chains.
    fn can_precede(&self, next: &Self, key: Fingerprint) -> bool {
        let period = self.signature.period;
        match next.signature.period.checked_sub(period) {
            None => false,
            Some(0) => self.content() == next.content(),
            Some(1) => seal_hash(key, period, &self.content()) == next.header.previous,
            Some(_) => true,
        }
    }

    fn holds(&self, key: &VerifyingKey) -> bool {
        let in_chunk = self.in_chunk.root(merkle::leaf(&self.salt, &self.piece)) == self.chunk.root;
        let is_signed = key.check(Purpose::Log, &self.content(), &self.signature).is_ok();
        in_chunk & (self.in_chunk.leaves == self.chunk.pieces as u64) & is_signed
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.put_short(&self.piece);
        out.put(&self.salt);
        self.in_chunk.write(out);
        self.chunk.write(out);
        self.in_seal.write(out);
        self.header.write(out);
        out.put_short(&self.signature.to_bytes());
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            piece: reader.short()?.to_vec(),
            salt: reader.array()?,
            in_chunk: Inclusion::read(reader)?,
            chunk: Chunk::read(reader)?,
            in_seal: Inclusion::read(reader)?,
            header: Header::read(reader)?,
            signature: Signature::from_bytes(reader.short()?)?,
        })
    }
}

impl fmt::Display for LineProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = vec![VERSION];
        bytes.put(self.key.as_bytes());
        self.write(&mut bytes);
        Armor::LOG_PROOF.write(&bytes, f)
    }
}
