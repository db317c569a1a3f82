//! Which of a flow's latest packets have been seen.

use std::collections::VecDeque;

/// 2^20 packets.
const MAX_WORDS: u64 = 1 << 14;

/// One bit for each packet. It grows in both directions up to its limit, and then slides forward.
#[derive(Default)]
pub(super) struct Window {
    words: VecDeque<u64>,
    /// The number of the word after the last.
    end: u64,
}

impl Window {
    /// Whether it can still tell if `sequence` was seen.
    pub(super) fn reaches(&self, sequence: u64) -> bool {
        self.end.saturating_sub(sequence / 64) <= MAX_WORDS
    }

    /// Marks `sequence` as seen. Returns whether it was new, or `None` if it is too far behind the
    /// window to tell.
    #[inline]
    pub(super) fn insert(&mut self, sequence: u64) -> Option<bool> {
        let word = sequence / 64;
        if word >= self.end {
            let added = if self.words.is_empty() {
                1
            } else {
                (word + 1 - self.end).min(MAX_WORDS) as usize
            };
            self.words.drain(..(self.words.len() + added).saturating_sub(MAX_WORDS as usize));
            self.words.resize(self.words.len() + added, 0);
            self.end = word + 1;
        }
        let from_end = Some(self.end - word).filter(|from_end| *from_end <= MAX_WORDS)? as usize;
        while self.words.len() < from_end {
            self.words.push_front(0);
        }
        let at = self.words.len() - from_end;
        let before = self.words[at];
        self.words[at] |= 1 << (sequence % 64);
        Some(self.words[at] != before)
    }
}

#[test]
fn it_agrees_with_a_set_as_far_back_as_it_reaches() {
    let (mut window, mut seen, mut highest) =
        (Window::default(), std::collections::HashSet::new(), 5_000_000u64);
    for step in 0..200_000u64 {
        let scatter = step.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let sequence = match step % 1000 {
            0 => highest + scatter % 1_500_000,
            1..20 => highest - scatter % 1_100_000,
            _ => highest + 3 - scatter % 200,
        };
        highest = highest.max(sequence);
        let expected = (highest / 64 - sequence / 64 < MAX_WORDS).then(|| seen.insert(sequence));
        assert_eq!(window.insert(sequence), expected);
        assert!(window.words.len() as u64 <= MAX_WORDS);
    }
}
