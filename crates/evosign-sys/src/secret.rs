//! The one container for secret bytes.

use std::fmt;

use crate::pool::Block;

/// Bytes that are locked in memory, left out of core dumps and wiped on drop.
///
/// Moving a `Secret` moves a pointer, and growing one wipes the old buffer, so neither leaves
/// a copy behind.
pub struct Secret {
    block: Block,
    len: usize,
}

impl Secret {
    /// `len` zero bytes.
    pub fn zeroed(len: usize) -> Self {
        Self { block: Block::new(len), len }
    }

    /// A copy of `bytes`. Wiping the original is up to the caller.
    pub fn copy_of(bytes: &[u8]) -> Self {
        let mut secret = Self::zeroed(bytes.len());
        secret.expose_mut().copy_from_slice(bytes);
        secret
    }

    /// The bytes.
    pub fn expose(&self) -> &[u8] {
        &self.block.bytes()[..self.len]
    }

    /// The bytes, for writing.
    pub fn expose_mut(&mut self) -> &mut [u8] {
        &mut self.block.bytes_mut()[..self.len]
    }

    /// Appends `bytes`.
    pub fn extend(&mut self, bytes: &[u8]) {
        let len = self.len + bytes.len();
        if len > self.block.bytes().len() {
            let mut grown = Block::new(len * 2);
            grown.bytes_mut()[..self.len].copy_from_slice(self.expose());
            self.block = grown;
        }
        self.block.bytes_mut()[self.len..len].copy_from_slice(bytes);
        self.len = len;
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grows_from_pooled_blocks_into_its_own_mapping() {
        let expected: Vec<u8> = (0..20_000u32).map(|n| n as u8).collect();
        let mut secret = Secret::zeroed(0);
        expected.chunks(7).for_each(|chunk| secret.extend(chunk));
        assert_eq!(secret.expose(), expected);
    }

    #[test]
    fn reused_blocks_come_back_wiped() {
        for len in [1, 32, 33, 4096, 4097] {
            drop(Secret::copy_of(&vec![0xa5; len]));
            assert_eq!(Secret::zeroed(len).expose(), vec![0; len]);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn lives_in_pages_that_are_locked_and_not_dumped() {
        let secret = Secret::copy_of(b"seed");
        let address = secret.expose().as_ptr() as usize;
        let holds_address = |line: &str| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let bound = |text| usize::from_str_radix(text, 16).ok();
            Some((bound(start)?..bound(end)?).contains(&address))
        };
        let smaps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let mut mapping = smaps.lines().skip_while(|line| holds_address(line) != Some(true));
        let flags = mapping.find(|line| line.starts_with("VmFlags:")).unwrap();
        assert!(flags.contains(" lo"), "{flags}");
        // qemu-user answers the request not to dump with success, and does not pass it on.
        let is_emulated = std::env::var_os("EVOSIGN_TEST_EMULATOR").is_some();
        assert!(flags.contains(" dd") || is_emulated, "{flags}");
    }
}
