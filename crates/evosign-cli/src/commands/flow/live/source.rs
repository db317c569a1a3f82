//! Where a sender's payloads come from.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign_sys::udp::{Inlet, wait_readable};

use super::link::unreadable;
use super::pace::{Pacer, Rate};
use crate::failure::{Failure, Result};
use crate::input;

pub(super) enum Source {
    Socket(Inlet),
    File(FileSource),
}

pub(super) struct FileSource {
    path: PathBuf,
    reader: BufReader<File>,
    /// Whether this is a regular file. Reading a pipe or a device may block.
    pub(super) is_stored: bool,
    pub(super) pacer: Pacer,
    chunk: Vec<u8>,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = input::open(path)?;
        let kind = file.metadata().map_err(Failure::io("read", path))?.file_type();
        let mut reader = BufReader::with_capacity(1 << 18, file);
        if kind.is_file() || kind.is_dir() {
            reader.fill_buf().map_err(Failure::io("read", path))?;
        }
        let pacer = Pacer::new(Rate::Unlimited);
        Ok(Self::File(FileSource {
            path: path.to_owned(),
            reader,
            is_stored: kind.is_file(),
            pacer,
            chunk: Vec::new(),
        }))
    }

    /// Passes each payload that arrives within `timeout` to `consume`. Returns their number, or
    /// `None` at the end of a file.
    pub(super) fn read(
        &mut self,
        timeout: Duration,
        chunk_len: usize,
        mut consume: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Option<usize>> {
        match self {
            Self::Socket(inlet) => {
                let datagrams = inlet.receive(timeout).map_err(unreadable)?;
                datagrams.iter().try_for_each(|datagram| consume(datagram))?;
                Ok(Some(datagrams.len()))
            }
            Self::File(file) => match file
                .next_chunk(timeout, chunk_len)
                .map_err(Failure::io("read", &file.path))?
            {
                false => Ok(Some(0)),
                true if file.chunk.is_empty() => Ok(None),
                true => consume(&file.chunk).map(|()| Some(1)),
            },
        }
    }
}

impl FileSource {
    /// Reads the next payload into `chunk`. Returns `false` if none was ready within `timeout`, and
    /// `true` with an empty `chunk` at the end of the file.
    fn next_chunk(&mut self, timeout: Duration, len: usize) -> std::io::Result<bool> {
        let wait = self.pacer.wait();
        if !wait.is_zero() {
            std::thread::sleep(wait.min(timeout));
            return Ok(false);
        }
        let may_block = !self.is_stored && self.reader.buffer().is_empty();
        if may_block && !wait_readable(self.reader.get_ref().as_fd(), timeout)? {
            return Ok(false);
        }
        self.chunk.clear();
        // Send a pipe's bytes as soon as they arrive, but fill whole chunks from a regular file.
        while self.chunk.is_empty() || self.is_stored && self.chunk.len() < len {
            let ready = self.reader.fill_buf()?;
            let taken = ready.len().min(len - self.chunk.len());
            if taken == 0 {
                break;
            }
            self.chunk.extend_from_slice(&ready[..taken]);
            self.reader.consume(taken);
        }
        self.pacer.spend(&[&self.chunk]);
        Ok(true)
    }
}
