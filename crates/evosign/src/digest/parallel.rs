//! BLAKE3 of a large file on all cores.
//!
//! Each core reads a piece that fits its own cache and hashes it at once. That is about as fast as
//! mapping the file, and a file that shrinks gives a short read where a mapping gives SIGBUS.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use blake3::hazmat::{
    ChainingValue, HasherExt, Mode, left_subtree_len, merge_subtrees_non_root, merge_subtrees_root,
};

use super::buffer::{self, with_buffer};
use crate::hash::Hash;
use crate::{Progress, cores};

/// Smaller files are done before other threads have started.
pub(super) const WORTHWHILE_FROM: u64 = 2 << 20;
/// Cores stay within one window at a time, so that a disk sees reads that are nearly in order.
const WINDOW: u64 = 32 << 20;

/// `len` is the file's length, at least [`WORTHWHILE_FROM`].
pub(super) fn blake3(file: &File, len: u64, progress: &Progress) -> io::Result<Hash> {
    let (left, right) = Hashing { file, progress }.halves(0, len)?;
    Ok(merge_subtrees_root(&left, &right, Mode::Hash).into())
}

struct Hashing<'a> {
    file: &'a File,
    progress: &'a Progress,
}

impl Hashing<'_> {
    fn halves(&self, offset: u64, len: u64) -> io::Result<(ChainingValue, ChainingValue)> {
        let split = left_subtree_len(len);
        let (left, right) =
            (|| self.subtree(offset, split), || self.subtree(offset + split, len - split));
        let (left, right) = if len > WINDOW { (left(), right()) } else { cores::join(left, right) };
        Ok((left?, right?))
    }

    fn subtree(&self, offset: u64, len: u64) -> io::Result<ChainingValue> {
        if len > buffer::LEN as u64 {
            let (left, right) = self.halves(offset, len)?;
            return Ok(merge_subtrees_non_root(&left, &right, Mode::Hash));
        }
        with_buffer(|buffer| {
            let piece = &mut buffer[..len as usize];
            self.file.read_exact_at(piece, offset)?;
            self.progress.add(len);
            Ok(blake3::Hasher::new().set_input_offset(offset).update(piece).finalize_non_root())
        })
    }
}
