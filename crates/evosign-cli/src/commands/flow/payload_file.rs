//! The file of `-o`: verified payloads, in the order in which they were sent.

use std::fs::File;
use std::io::{BufWriter, Write};

use evosign::flow::{Packet, Packets, Sorter};
use evosign_sys::NewFile;

use crate::failure::{Failure, Result};
use crate::output::Output;

pub(super) struct PayloadFile {
    output: Output,
    /// Others read the file while it grows.
    is_live: bool,
    /// `None` while an old file still stands, for want of anything to put in its place.
    out: Option<BufWriter<File>>,
    /// The file that `out` writes to, if it takes the old one's place only when it is finished.
    unpublished: Option<NewFile>,
    sorter: Sorter,
    ready: Packets,
}

impl PayloadFile {
    /// Creates the file, unless that would replace one.
    pub(super) fn start(output: Output, is_live: bool) -> Result<Self> {
        let (sorter, ready) = (Sorter::new(), Packets::new());
        let mut file = Self { output, is_live, out: None, unpublished: None, sorter, ready };
        if !file.output.replaces() {
            file.open()?;
        }
        Ok(file)
    }

    pub(super) fn push(&mut self, packet: &Packet) {
        self.sorter.push(packet, &mut self.ready);
    }

    /// The payloads that were left out, since they came after their turn.
    pub(super) fn late(&self) -> u64 {
        self.sorter.late()
    }

    /// Writes the payloads that are next in order. `step` runs first, and may make the sorter skip
    /// gaps.
    pub(super) fn write(&mut self, step: impl FnOnce(&mut Sorter, &mut Packets)) -> Result<()> {
        step(&mut self.sorter, &mut self.ready);
        if !self.ready.is_empty() {
            self.open()?;
        }
        let Some(out) = &mut self.out else { return Ok(()) };
        let written = self.ready.iter().try_for_each(|payload| out.write_all(payload));
        self.ready.clear();
        written.map_err(Failure::io("write", self.output.path()))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let flushed = self.out.as_mut().map_or(Ok(()), BufWriter::flush);
        flushed.map_err(Failure::io("write", self.output.path()))
    }

    /// Completes the file. If there was no payload, an old file stays, unless the flow `is_valid`:
    /// then it is empty. Returns the warning for a file that stayed.
    pub(super) fn finish(&mut self, is_valid: bool) -> Result<Option<String>> {
        if is_valid {
            self.open()?;
        }
        self.flush()?;
        if let Some(new) = self.unpublished.take() {
            new.publish().map_err(Failure::io("write", self.output.path()))?;
        }
        let stayed =
            || format!("nothing verified, so {} is as it was", self.output.path().display());
        Ok(self.out.is_none().then(stayed))
    }

    fn open(&mut self) -> Result<()> {
        if self.out.is_some() {
            return Ok(());
        }
        let file = match self.output.destination() {
            Some(destination) if self.output.replaces() && !self.is_live => {
                let new = destination.start(0o666).map_err(self.output.unwritable())?;
                self.unpublished.insert(new).file().try_clone().map_err(self.output.unwritable())?
            }
            _ => self.output.open_now()?,
        };
        self.out = Some(BufWriter::with_capacity(1 << 18, file));
        Ok(())
    }
}
