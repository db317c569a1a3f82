//! The buffer that files are read into for hashing.

/// Small enough to stay in a core's own cache between the read and the hash.
pub(super) const LEN: usize = 128 << 10;
const PAGE: usize = 4096;

/// [`LEN`] bytes that start on a page boundary.
///
/// A large allocation starts 16 bytes into a page, and on AMD's Zen 3 and 4 the kernel copies to
/// such an address several times more slowly.
pub(super) struct Buffer(Vec<u8>);

impl Buffer {
    pub(super) fn new() -> Self {
        Self(vec![0; LEN + PAGE])
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        let start = self.0.as_ptr().addr().wrapping_neg() % PAGE;
        &mut self.0[start..start + LEN]
    }
}
