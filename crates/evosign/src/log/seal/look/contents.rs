//! What a look reads of a file to tell whether it has a track's lines.

use std::os::unix::fs::FileExt;
use std::path::Path;

use super::super::survey;
use super::super::track::{EDGE, Edges, Track, edge_hash};
use super::search::{Answer, Search};
use crate::log::listed::open_regular;
use crate::log::names::has_packed_name;
use crate::log::skip::{NOISE_BLOCK, is_noise};
use crate::log::source::{Reading, looks_compressed};

impl Search<'_> {
    /// If the file at `index` begins with the track's sealed bytes, returns how it has to be read.
    /// Without `is_thorough`, only the edges of a plain file are compared.
    pub(super) fn holds(
        &mut self,
        track: &Track,
        index: usize,
        is_thorough: bool,
    ) -> Answer<Option<Reading>> {
        let (file, len) = (self.files[index].file.clone(), track.end.offset);
        // A plain log that was compressed under a plain name does not match: a reader of that file
        // would not see the sealed lines.
        let may_be_packed = track.reading == Reading::Unpacked || has_packed_name(&file.path);
        for (view, head) in self.heads(index, may_be_packed)? {
            if head
                .get(..len.min(EDGE as u64) as usize)
                .is_none_or(|head| edge_hash(head) != track.mark.head)
            {
                continue;
            }
            if view == Reading::Raw {
                let edges = Edges::read(survey::open(&file, view)?.file(), len)?;
                if !edges.is_some_and(|edges| edges.mark(None).agrees_with(&track.mark)) {
                    continue;
                } else if !is_thorough || len <= 2 * EDGE as u64 || track.mark.checksum.is_none() {
                    return Ok(Some(view));
                }
            }
            let surveyed = self.surveys.ask(&file, view, len)?;
            if surveyed.len == len && surveyed.mark.agrees_with(&track.mark) {
                return Ok(Some(view));
            }
        }
        Ok(None)
    }

    /// The first KiB of a file as it is and, if it is compressed and `may_be_packed`, decompressed.
    pub(super) fn heads(
        &mut self,
        index: usize,
        may_be_packed: bool,
    ) -> Answer<Vec<(Reading, Vec<u8>)>> {
        let (file, mut head) = (&self.files[index].file, vec![0; EDGE]);
        let len = survey::open(file, Reading::Raw)?.file().read_at(&mut head, 0)?;
        head.truncate(len);
        let is_packed = may_be_packed && looks_compressed(&head);
        let mut heads = vec![(Reading::Raw, head)];
        if is_packed {
            heads.push((
                Reading::Unpacked,
                self.surveys.ask(file, Reading::Unpacked, EDGE as u64)?.head,
            ));
        }
        Ok(heads)
    }

    pub(super) fn is_shredded(&self, path: &Path) -> bool {
        let mut block = [0; NOISE_BLOCK];
        let read = open_regular(path).and_then(|file| file.read_exact_at(&mut block, 0));
        read.is_ok() && !looks_compressed(&block) && is_noise(&block)
    }
}
