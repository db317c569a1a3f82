//! SHA-256 of two messages at once.
//!
//! One round of the SHA instructions has to wait for the one before, which leaves the unit half
//! idle. A second, independent message fills the gaps. Without those instructions this is `sha2`.

use sha2::{Digest, Sha256};

/// Hashes messages in pairs, reusing its buffers.
#[derive(Debug, Default)]
pub struct TwoLanes {
    #[cfg(target_arch = "x86_64")]
    padded: [Vec<u8>; 2],
}

/// [`TwoLanes::hash_all`] pads this many messages before it hashes any. Loading a block just after
/// it was stored in small pieces would stall.
#[cfg(target_arch = "x86_64")]
const BATCH: usize = 16;

impl TwoLanes {
    /// The hashes of two messages, each given in parts.
    #[inline]
    pub fn hash<const PARTS: usize>(&mut self, messages: [[&[u8]; PARTS]; 2]) -> [[u8; 32]; 2] {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1") {
            for (padded, parts) in self.padded.iter_mut().zip(messages) {
                pad(padded, &parts);
            }
            // SAFETY: the processor has the features that the function is compiled for.
            return unsafe { x86::hash(self.padded.each_ref().map(|padded| padded.as_chunks().0)) };
        }
        messages
            .map(|parts| parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into())
    }

    /// Appends the hashes of many messages to `out`. Each is a head of a fixed length, and a rest.
    #[inline]
    pub fn hash_all<'a, const HEAD: usize>(
        &mut self,
        messages: impl Iterator<Item = ([u8; HEAD], &'a [u8])>,
        out: &mut Vec<[u8; 32]>,
    ) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1") {
            let (mut messages, padded) = (messages.fuse(), &mut self.padded[0]);
            loop {
                // In blocks: where each message starts, and then where the last ends.
                let (mut starts, mut count) = ([0; BATCH + 1], 0);
                for (head, rest) in messages.by_ref().take(BATCH) {
                    starts[count + 1] = pad_at(padded, starts[count], &head, rest);
                    count += 1;
                }
                if count == 0 {
                    return;
                }
                // SAFETY: the processor has the features that the function is compiled for.
                unsafe { x86::hash_all(padded.as_chunks().0, &starts[..=count], out) };
            }
        }
        let hash = |(head, rest)| Sha256::new_with_prefix(head).chain_update(rest).finalize();
        out.extend(messages.map(|message| <[u8; 32]>::from(hash(message))));
    }
}

/// Writes a padded message from block `start` on, and returns the block after it.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn pad_at<const HEAD: usize>(
    padded: &mut Vec<u8>,
    start: usize,
    head: &[u8; HEAD],
    rest: &[u8],
) -> usize {
    let len = HEAD + rest.len();
    let end = (len + 9).next_multiple_of(64);
    if padded.len() < 64 * start + len + 72 {
        padded.resize(64 * start + len + 72, 0);
    }
    let own = &mut padded[64 * start..][..len + 72];
    own[..HEAD].copy_from_slice(head);
    own[HEAD..len].copy_from_slice(rest);
    own[len..].copy_from_slice(&[0; 72]);
    own[len] = 0x80;
    own[end - 8..end].copy_from_slice(&(8 * len as u64).to_be_bytes());
    start + end / 64
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn pad(padded: &mut Vec<u8>, parts: &[&[u8]]) {
    padded.clear();
    parts.iter().for_each(|part| padded.extend_from_slice(part));
    let len = padded.len();
    // A fixed run of zeros is cheaper to write than just the ones that are needed.
    padded.extend_from_slice(&[0; 72]);
    padded[len] = 0x80;
    let end = (len + 9).next_multiple_of(64);
    padded.truncate(end);
    padded[end - 8..].copy_from_slice(&(8 * len as u64).to_be_bytes());
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    /// FIPS 180-4: the fractional parts of the cube roots of the first 64 primes.
    const ROUND_CONSTANTS: [u32; 64] = fractions(3);
    /// FIPS 180-4: the fractional parts of the square roots of the first eight primes.
    const INITIAL: [u32; 8] = fractions(2);

    /// The words `ABEF` and `CDGH`, as the instructions want them.
    type State = [__m128i; 2];

    /// `starts` has the first block of each message, and then the end of the last.
    #[target_feature(enable = "sha,sse4.1")]
    pub(super) fn hash_all(blocks: &[[u8; 64]], starts: &[usize], out: &mut Vec<[u8; 32]>) {
        let count = starts.len() - 1;
        for first in (0..count).step_by(2) {
            let second = &blocks[starts[first + 1]..starts[count.min(first + 2)]];
            let hashes = hash([&blocks[starts[first]..starts[first + 1]], second]);
            out.push(hashes[0]);
            if !second.is_empty() {
                out.push(hashes[1]);
            }
        }
    }

    #[inline]
    #[target_feature(enable = "sha,sse4.1")]
    pub(super) fn hash(messages: [&[[u8; 64]]; 2]) -> [[u8; 32]; 2] {
        let [a, b, c, d, e, f, g, h] = INITIAL;
        let mut states = [[words([f, e, b, a]), words([h, g, d, c])]; 2];
        for (first, second) in messages[0].iter().zip(messages[1]) {
            states = compress(states, [first, second]);
        }
        let shared = messages[0].len().min(messages[1].len());
        let mut hashes = [[0; 32]; 2];
        for lane in 0..2 {
            for block in &messages[lane][shared..] {
                [states[lane]] = compress([states[lane]], [block]);
            }
            let [abef, cdgh] = states[lane];
            let reverse = _mm_set_epi64x(0x0001_0203_0405_0607, 0x0809_0a0b_0c0d_0e0f);
            let abcd = _mm_shuffle_epi8(_mm_unpackhi_epi64(cdgh, abef), reverse);
            let efgh = _mm_shuffle_epi8(_mm_unpacklo_epi64(cdgh, abef), reverse);
            // SAFETY: both types are 32 bytes for which every value is valid.
            hashes[lane] = unsafe { transmute::<[__m128i; 2], [u8; 32]>([abcd, efgh]) };
        }
        hashes
    }

    #[inline]
    #[target_feature(enable = "sha,sse4.1")]
    fn compress<const LANES: usize>(
        before: [State; LANES],
        blocks: [&[u8; 64]; LANES],
    ) -> [State; LANES] {
        let big_endian = _mm_set_epi64x(0x0c0d_0e0f_0809_0a0b, 0x0405_0607_0001_0203);
        let mut schedules = [[_mm_setzero_si128(); 4]; LANES];
        for (schedule, block) in schedules.iter_mut().zip(blocks) {
            // SAFETY: both types are 64 bytes for which every value is valid.
            *schedule = unsafe { transmute::<[u8; 64], [__m128i; 4]>(*block) };
            schedule.iter_mut().for_each(|four| *four = _mm_shuffle_epi8(*four, big_endian));
        }
        let mut states = before;
        for (step, constants) in ROUND_CONSTANTS.as_chunks().0.iter().enumerate() {
            for ([abef, cdgh], schedule) in states.iter_mut().zip(&mut schedules) {
                let [w0, w1, w2, w3] = *schedule;
                let input = _mm_add_epi32(w0, words(*constants));
                *cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, input);
                *abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32(input, 0x0e));
                let partial =
                    _mm_add_epi32(_mm_sha256msg1_epu32(w0, w1), _mm_alignr_epi8(w3, w2, 4));
                let next = if step < 12 { _mm_sha256msg2_epu32(partial, w3) } else { w0 };
                *schedule = [w1, w2, w3, next];
            }
        }
        for (half, before) in states.as_flattened_mut().iter_mut().zip(before.as_flattened()) {
            *half = _mm_add_epi32(*half, *before);
        }
        states
    }

    const fn words(words: [u32; 4]) -> __m128i {
        // SAFETY: both types are 16 bytes for which every value is valid.
        unsafe { transmute(words) }
    }

    /// The first 32 bits after the point in the roots of the first primes.
    const fn fractions<const N: usize>(degree: u32) -> [u32; N] {
        let (mut fractions, mut found, mut candidate) = ([0; N], 0, 1u128);
        while found < N {
            candidate += 1;
            let mut divisor = 2;
            while candidate % divisor != 0 {
                divisor += 1;
            }
            if divisor < candidate {
                continue;
            }
            let (mut root, mut bit) = (0u128, 1 << 36);
            while bit > 0 {
                if (root | bit).pow(degree) <= candidate << (32 * degree) {
                    root |= bit;
                }
                bit >>= 1;
            }
            fractions[found] = root as u32;
            found += 1;
        }
        fractions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_messages_agree_with_sha2() {
        let data: Vec<u8> = (0..400u32).map(|n| (n * n / 3) as u8).collect();
        let mut lanes = TwoLanes::default();
        for count in 0..200 {
            let messages = (0..count).map(|n| ([n as u8; 17], &data[n..n + (n * count) % 200]));
            let mut hashes = Vec::new();
            lanes.hash_all(messages.clone(), &mut hashes);
            let expected =
                messages.map(|(head, rest)| Sha256::digest([&head, rest].concat()).into());
            assert_eq!(hashes, expected.collect::<Vec<[u8; 32]>>());
        }
    }

    #[test]
    fn agrees_with_sha2_for_every_pair_of_lengths() {
        let data: Vec<u8> = (0..400u32).map(|n| (n * n / 3) as u8).collect();
        let mut lanes = TwoLanes::default();
        for first in 0..200 {
            for second in 0..200 {
                let messages = [&data[..first], &data[200..200 + second]];
                let parts = messages.map(|message| message.split_at(message.len() / 3).into());
                let expected = messages.map(|message| <[u8; 32]>::from(Sha256::digest(message)));
                assert_eq!(lanes.hash::<2>(parts), expected);
            }
        }
    }
}
