//! The caller's buffer for packets.

/// Packets, end to end in one buffer. Clear it and use it again, and nothing is allocated.
#[derive(Clone, Debug, Default)]
pub struct Packets {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Packets {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many packets it holds.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The packets, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|at| {
            &self.bytes[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
        })
    }

    /// Appends a copy of `packet`.
    pub fn push(&mut self, packet: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(packet));
    }

    /// Removes all packets, and keeps the allocated memory for reuse.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub(super) fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.ends.push(self.bytes.len());
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes.len()
    }
}
