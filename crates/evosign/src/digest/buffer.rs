//! The buffer that files are read into for hashing.

use std::cell::Cell;

/// Small enough to stay in a core's own cache between the read and the hash.
pub(super) const LEN: usize = 128 << 10;
const PAGE: usize = 4096;

/// Lends `work` [`LEN`] bytes that start on a page boundary. Each thread keeps them for its next file.
///
/// A large allocation starts 16 bytes into a page, and on AMD's Zen 3 and 4 the kernel copies to
/// such an address several times more slowly.
pub(super) fn with_buffer<T>(work: impl FnOnce(&mut [u8]) -> T) -> T {
    thread_local!(static SPARE: Cell<Option<Vec<u8>>> = const { Cell::new(None) });
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut bytes = spare.unwrap_or_else(|| vec![0; LEN + PAGE]);
    let start = bytes.as_ptr().addr().wrapping_neg() % PAGE;
    let result = work(&mut bytes[start..start + LEN]);
    SPARE.try_with(|spare| spare.set(Some(bytes))).ok();
    result
}
