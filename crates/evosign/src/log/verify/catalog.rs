//! Stores all the chunks of a chain, grouped by log. For a long chain they spill to a temporary
//! file.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use jiff::Timestamp;

use crate::codec::{Reader, Writer};
use crate::log::format::chunk::Chunk;
use crate::{Error, Result};

const IN_MEMORY: usize = 6 << 20;

#[derive(Default)]
pub(super) struct Catalog {
    /// By the index of the log in the ledger.
    shelves: Vec<Shelf>,
    spill: Option<File>,
    spilled: u64,
    in_memory: usize,
}

#[derive(Default)]
struct Shelf {
    on_disk: Vec<Range<u64>>,
    recent: Vec<u8>,
}

/// A chunk, and what its seal means for it.
pub(in crate::log) struct SealedChunk<Details = Vec<u8>> {
    pub(in crate::log) chunk: Chunk,
    pub(in crate::log) period: u64,
    pub(in crate::log) time: Timestamp,
    /// Its seed and hints, unless they are pruned.
    pub(in crate::log) details: Option<Details>,
    /// `false` if the details are there but do not have the hash that the seal signed.
    pub(in crate::log) is_sound: bool,
    /// Its seal precedes any theft.
    pub(in crate::log) is_trusted: bool,
    /// Its own retention is stated, and has not run out.
    pub(in crate::log) is_kept: bool,
}

impl Catalog {
    pub(super) fn push(&mut self, log: usize, sealed: &SealedChunk<&[u8]>) -> Result<()> {
        if self.shelves.len() <= log {
            self.shelves.resize_with(log + 1, Shelf::default);
        }
        let out = &mut self.shelves[log].recent;
        let before = out.len();
        sealed.chunk.write(out);
        out.put_varint(sealed.period);
        out.put_millis(sealed.time);
        out.put(&[sealed.is_sound, sealed.is_trusted, sealed.is_kept].map(u8::from));
        out.put_optional(sealed.details, |details, out| out.put(details));
        self.in_memory += out.len() - before;
        if self.in_memory > IN_MEMORY {
            self.spill().map_err(Error::io("write a temporary file in", &std::env::temp_dir()))?;
        }
        Ok(())
    }

    /// A log's chunks in order, a block of them in memory at a time.
    pub(super) fn chunks(&self, log: usize) -> impl Iterator<Item = Result<SealedChunk>> {
        let mut blocks = self.shelves.get(log).into_iter().flat_map(|shelf| {
            let on_disk = shelf.on_disk.iter().map(|block| self.read_back(block).map(Cow::Owned));
            on_disk.chain([Ok(Cow::Borrowed(&shelf.recent[..]))])
        });
        let (mut block, mut at) = (Cow::Borrowed(&[][..]), 0);
        std::iter::from_fn(move || {
            while at == block.len() {
                match blocks.next()? {
                    Ok(next) => (block, at) = (next, 0),
                    Err(error) => return Some(Err(error)),
                }
            }
            let mut reader = Reader::new("temporary file", &block[at..]);
            let chunk = SealedChunk::read(&mut reader);
            at = block.len() - reader.remaining();
            Some(chunk)
        })
    }

    fn read_back(&self, block: &Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (block.end - block.start) as usize];
        let read = self
            .spill
            .as_ref()
            .map_or(Ok(()), |spill| spill.read_exact_at(&mut bytes, block.start));
        read.map(|()| bytes).map_err(Error::io("read a temporary file in", &std::env::temp_dir()))
    }

    fn spill(&mut self) -> std::io::Result<()> {
        let mut spill = self.spill.take().map_or_else(tempfile::tempfile, Ok)?;
        for shelf in self.shelves.iter_mut().filter(|shelf| !shelf.recent.is_empty()) {
            let block = std::mem::take(&mut shelf.recent);
            spill.write_all(&block)?;
            shelf.on_disk.push(self.spilled..self.spilled + block.len() as u64);
            self.spilled += block.len() as u64;
        }
        (self.spill, self.in_memory) = (Some(spill), 0);
        Ok(())
    }
}

impl SealedChunk {
    fn read(reader: &mut Reader) -> Result<Self> {
        let (chunk, period, time) = (Chunk::read(reader)?, reader.varint()?, reader.millis()?);
        let (is_sound, is_trusted, is_kept) = (reader.flag()?, reader.flag()?, reader.flag()?);
        let details = reader.optional(|reader| Ok(reader.take(chunk.details_len())?.to_vec()))?;
        Ok(Self { chunk, period, time, details, is_sound, is_trusted, is_kept })
    }
}
