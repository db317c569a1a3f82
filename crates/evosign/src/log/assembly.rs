//! Puts lines together from the chunks that have their pieces.

use jiff::Timestamp;

use super::ProvenLine;
use super::format::chunk::{self, Chunk};
use super::format::place::{FileName, Position};
use crate::Result;

/// Takes the verified chunks of one log in order. A line whose start it has not seen is left out.
pub(super) struct Assembly {
    line: ProvenLine,
    /// Where the last chunk ended, if `line` is waiting for its next piece.
    open_at: Option<Position>,
}

impl Assembly {
    pub(super) fn new(name: &FileName) -> Self {
        let (text, path, claimed_time) = (Vec::new(), name.path.clone(), Timestamp::MIN);
        let line =
            ProvenLine { text, number: 0, path, claimed_time, sealed_late: false, period: 0 };
        Self { line, open_at: None }
    }

    /// Calls `visit` with each line that `bytes` finish. They were sealed in this period, at this time.
    pub(super) fn add(
        &mut self,
        chunk: &Chunk,
        (period, time): (u64, Timestamp),
        bytes: &[u8],
        mut visit: impl FnMut(&ProvenLine) -> Result<()>,
    ) -> Result<()> {
        let mut is_open = self.open_at.take() == Some(chunk.start);
        for (piece, number) in chunk::split(bytes).zip(chunk.lines()) {
            if number == chunk.start.line && chunk.start.mid_line && !is_open {
                continue;
            } else if !std::mem::take(&mut is_open) {
                self.line.text.clear();
                self.line.sealed_late = false;
            }
            let line = &mut self.line;
            line.text.extend(piece);
            (line.number, line.period, line.claimed_time) = (number, period, time);
            line.sealed_late |= chunk.late;
            if piece.ends_with(b"\n") {
                visit(line)?;
            } else {
                self.open_at = Some(chunk.end());
            }
        }
        Ok(())
    }

    /// The last line, if it has no end.
    pub(super) fn unfinished(&self) -> Option<&ProvenLine> {
        self.open_at.map(|_| &self.line)
    }
}
