//! Where things are in a key file and in a wrap file.
//!
//! Block 0 is the header, which never changes. Blocks 1 and 2 are the heads of the two slots (in a
//! wrap file, their cells). Bodies follow, wherever they do not overlap, so a key can grow. No two
//! of these share a block, so a torn write to one cannot damage another.

use std::ops::Range;

use evosign_sys::{Secret, scrubbed};

use super::cipher::{CELL_LEN, Kdf};
use crate::codec::{Reader, Writer};
use crate::hash::{Hash, Tag};
use crate::magic;
use crate::{Error, Fingerprint, Result};

const VERSION: u8 = 1;
const WHAT: &str = "key file";

pub(super) const BLOCK: usize = 4096;
pub(super) const BODIES: usize = 3 * BLOCK;

pub(super) struct Header {
    pub(super) public_key: Vec<u8>,
    pub(super) kdf: Option<Kdf>,
    pub(super) has_wrap_file: bool,
    checksum: Hash,
}

/// One stored state of the key.
#[derive(Clone)]
pub(super) struct Slot {
    /// Counts saves. Even ones go to the first slot, odd ones to the second.
    pub(super) generation: u64,
    pub(super) period: u64,
    pub(super) body: Range<usize>,
    pub(super) attached: Attached,
}

/// What a slot's body holds besides the key. A release that does not know a number takes the slot
/// for damaged, and so cannot use the key wrongly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attached {
    Nothing = 0,
    /// The state of the key's chain of seals.
    Chain = 1,
    /// The state of its tree for witnesses.
    Enrolment = 2,
}

impl Header {
    pub(super) fn new(public_key: Vec<u8>, kdf: Option<Kdf>, has_wrap_file: bool) -> Self {
        let mut header = Self { public_key, kdf, has_wrap_file, checksum: [0; 32] };
        header.checksum = Tag::CHECKSUM.hash(&[&header.fields()]);
        header
    }

    pub(super) fn read(image: &[u8]) -> Result<Self> {
        let mut reader = after_magic(WHAT, magic::KEY_FILE, image)?;
        let public_key = reader.sized()?.to_vec();
        let header = Self::new(public_key, reader.optional(Kdf::read)?, reader.flag()?);
        if reader.array()? != header.checksum {
            return Err(reader.malformed("its header is damaged"));
        }
        Ok(header)
    }

    /// A key file with both slots empty.
    pub(super) fn blank_key_file(&self) -> Vec<u8> {
        padded([&self.fields()[..], &self.checksum].concat())
    }

    /// A wrap file with both cells empty.
    pub(super) fn blank_wrap_file(&self) -> Vec<u8> {
        let key = Fingerprint::of_encoded(&self.public_key);
        padded([magic::WRAP_FILE, &[VERSION], key.as_bytes()].concat())
    }

    /// Checks that a wrap file is whole and was made for this key.
    pub(super) fn check_wrap_file(&self, image: &[u8]) -> Result<()> {
        let mut reader = after_magic("wrap file", magic::WRAP_FILE, image)?;
        if Fingerprint(reader.array()?) != Fingerprint::of_encoded(&self.public_key) {
            return Err(Error::WrongWrapFile);
        }
        if image.len() < BODIES { Err(reader.malformed("it is cut short")) } else { Ok(()) }
    }

    /// What a slot's encryption is bound to.
    pub(super) fn context(&self, generation: u64, period: u64) -> Vec<u8> {
        Tag::SLOT.prefix(&[&self.checksum, &generation.to_be_bytes(), &period.to_be_bytes()])
    }

    fn fields(&self) -> Vec<u8> {
        let mut fields = [magic::KEY_FILE, &[VERSION]].concat();
        fields.put_sized(&self.public_key);
        fields.put_optional(self.kdf.as_ref(), Kdf::write);
        fields.put_u8(self.has_wrap_file.into());
        fields
    }
}

impl Slot {
    /// The later of the slots that are whole.
    pub(super) fn newest(header: &Header, image: &[u8]) -> Result<Self> {
        let whole = [0, 1].into_iter().filter_map(|parity| Self::read(header, image, parity));
        let damaged =
            || Error::malformed(WHAT, "it is damaged or cut short: neither slot is whole");
        whole.max_by_key(|slot| slot.generation).ok_or_else(damaged)
    }

    /// The first slot of a new file.
    pub(super) fn first(generation: u64, period: u64, len: usize, attached: Attached) -> Self {
        Self { generation, period, body: BODIES..BODIES + len, attached }
    }

    /// The slot of the save after this one: before this body if it fits there, or else behind it.
    pub(super) fn next(&self, period: u64, len: usize, attached: Attached) -> Self {
        let fits_before = BODIES + len <= self.body.start;
        let start = if fits_before { BODIES } else { self.body.end.next_multiple_of(BLOCK) };
        Self {
            generation: self.generation.wrapping_add(1),
            period,
            body: start..start + len,
            attached,
        }
    }

    /// The block that holds the head. It starts with the cell, in either file.
    pub(super) fn head_block(&self) -> Range<usize> {
        head_block(self.generation)
    }

    pub(super) fn cell(&self) -> Range<usize> {
        self.head_block().start..self.head_block().start + CELL_LEN
    }

    pub(super) fn other_head_block(&self) -> Range<usize> {
        head_block(self.generation ^ 1)
    }

    /// Every part of a key file of `len` bytes that belongs to no live slot.
    pub(super) fn unused(&self, len: usize) -> [Range<usize>; 3] {
        [self.other_head_block(), BODIES..self.body.start, self.body.end..len]
    }

    pub(super) fn head(&self, header: &Header, cell: &[u8], body: &[u8]) -> Secret {
        let mut head = Secret::copy_of(cell);
        let fields = [self.generation, self.period, self.body.start as u64];
        fields.into_iter().for_each(|field| head.put_u64(field));
        head.put_u32(self.attached as u32);
        head.put_u32(self.body.len() as u32);
        let checksum =
            scrubbed(64 << 10, || Tag::CHECKSUM.hash(&[&header.checksum, head.expose(), body]));
        head.put(&checksum);
        head
    }

    fn read(header: &Header, image: &[u8], parity: u64) -> Option<Self> {
        let block = image.get(head_block(parity))?;
        let mut reader = Reader::new(WHAT, block);
        let cell = reader.take(CELL_LEN).ok()?;
        let (generation, period) = (reader.u64().ok()?, reader.u64().ok()?);
        let start = usize::try_from(reader.u64().ok()?).ok()?;
        let kinds = [Attached::Nothing, Attached::Chain, Attached::Enrolment];
        let (attached, len) =
            (*kinds.get(reader.u32().ok()? as usize)?, reader.u32().ok()? as usize);
        let slot = Self { generation, period, body: start..start.checked_add(len)?, attached };
        let head = slot.head(header, cell, image.get(slot.body.clone())?);
        let in_place = generation % 2 == parity && start >= BODIES;
        (in_place && block.starts_with(head.expose())).then_some(slot)
    }
}

fn head_block(generation: u64) -> Range<usize> {
    let start = BLOCK * (1 + (generation % 2) as usize);
    start..start + BLOCK
}

fn padded(mut header: Vec<u8>) -> Vec<u8> {
    header.resize(BODIES, 0);
    header
}

fn after_magic<'a>(what: &'static str, magic: &[u8], image: &'a [u8]) -> Result<Reader<'a>> {
    let other = || Error::malformed(what, magic::mismatch(image));
    let mut reader = Reader::new(what, image.strip_prefix(magic).ok_or_else(other)?);
    reader.version(VERSION)?;
    Ok(reader)
}
