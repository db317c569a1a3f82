//! Recognises padded blocks that evosign refuses: flawed ones, and those of other standards.
//!
//! A block is a signature raised to the exponent. Under a wrong key it is random, so each test here
//! demands more structure than chance is likely to give.

use std::fmt;

use asn1_rs::Tag;

use super::hash::Hasher;
use super::layout::{EXPLICIT_END, FULL_RECOVERY, IMPLICIT_END, PARTIAL_RECOVERY};
use super::{Hash, ber};

/// How many fixed bytes rule out chance.
const TELLING_LEN: usize = 4;
const PSS_HASHES: [Hash; 5] = [Hash::Sha256, Hash::Sha1, Hash::Sha384, Hash::Sha512, Hash::Sha224];

/// A block of RSA-PSS (RFC 8017, section 9.1).
pub(super) struct Pss {
    hash: Hash,
    salt_len: usize,
    /// False if the salt leaves so few fixed bytes that a random block could have them.
    pub(super) is_certain: bool,
}

/// Whether `block` starts like one of PKCS#1 v1.5.
pub(super) fn is_pkcs1(block: &[u8]) -> bool {
    block.starts_with(&[0, 1, 0xff, 0xff])
}

/// Whether `block` is a short number, such as a hash with nothing but zeros in front.
pub(super) fn is_unpadded(block: &[u8]) -> bool {
    block.starts_with(&[0; TELLING_LEN])
}

/// The flaw in a `block` that starts like PKCS#1 v1.5, but has none of its layouts.
pub(super) fn pkcs1(block: &[u8]) -> Option<String> {
    if !is_pkcs1(block) {
        return None;
    }
    let filler_len = block[2..].iter().take_while(|byte| **byte == 0xff).count();
    Some(match &block[2 + filler_len..] {
        [0, content @ ..] if filler_len >= 8 => digest_info(content).unwrap_or_else(|| {
            let len = content.len();
            format!("its padding holds {len} bytes that are no DigestInfo, such as a bare hash")
        }),
        _ => "its padding is not eight or more FF bytes and then a zero".to_owned(),
    })
}

/// The flaw in the DigestInfo that `content` starts with, or `None` if it starts with none.
fn digest_info(content: &[u8]) -> Option<String> {
    let (fields, after) = ber::sequence(content)?;
    let (oid, parameters) = ber::algorithm(fields.first()?)?;
    let digest_len = ber::content(fields.get(1)?, Tag::OctetString)?.len();
    let Some(hash) = Hash::all().find(|hash| hash.oid() == oid) else {
        return Some(format!("its DigestInfo names a hash that evosign does not know, {oid}"));
    };
    Some(match hash.len() {
        _ if !after.is_empty() => format!("{} stray bytes follow its DigestInfo", after.len()),
        Some(len) if len != digest_len => {
            format!("its DigestInfo names {hash}, but holds {digest_len} bytes and not {len}")
        }
        Some(_) if parameters.is_none() => {
            format!("its DigestInfo for {hash} lacks the NULL parameter that PKCS#1 requires")
        }
        _ => format!("its DigestInfo for {hash} is not in the one encoding that PKCS#1 allows"),
    })
}

/// The flaw in a `representative` that starts like X9.31 or ISO 9796-2, but has no layout of
/// either.
pub(super) fn nibbles(representative: &[u8]) -> Option<String> {
    let is_full = representative[0] & 0xf0 == FULL_RECOVERY;
    let has_header = is_full || representative[0] & 0xf0 == PARTIAL_RECOVERY;
    let has_filler = representative[1..TELLING_LEN].iter().all(|byte| *byte == 0xbb);
    let is_filled = representative[0] & 0x0f == 0x0a;
    match *representative {
        _ if !has_header => None,
        [.., id, EXPLICIT_END]
            if (has_filler || is_filled) && !Hash::all().any(|hash| hash.id() == Some(id)) =>
        {
            Some(format!("its trailer names a hash that evosign does not know, {id:02X}"))
        }
        _ if !has_filler => None,
        [.., IMPLICIT_END | EXPLICIT_END] if is_full => Some(
            "its own message and hash do not agree, under any hash that evosign knows".to_owned(),
        ),
        [.., IMPLICIT_END | EXPLICIT_END] => {
            Some("its padding does not fit its trailer, or the length of its hash".to_owned())
        }
        _ => Some("its trailer ends in neither BC nor CC".to_owned()),
    }
}

/// Reads `block` as RSA-PSS, under a modulus of `bits`. That needs no message: the mask comes off
/// with the hash that the block holds, and leaves zeros, a one and the salt.
pub(super) fn pss(block: &[u8], bits: usize) -> Option<Pss> {
    let used_bits = bits - 1;
    let encoded = block[block.len() - used_bits.div_ceil(8)..].strip_suffix(&[IMPLICIT_END])?;
    let unmask = |hash: Hash, mask_hash: Hash| {
        let (masked, seed) = encoded.split_at(encoded.len().checked_sub(hash.len()?)?);
        let Hasher::Fixed(digest) = mask_hash.hasher() else { return None };
        let mut mask = Hasher::Mgf1(digest);
        mask.update(seed);
        let mut plain = mask.finish(masked.len());
        plain.iter_mut().zip(masked).for_each(|(byte, masked)| *byte ^= masked);
        *plain.first_mut()? &= 0xff >> (used_bits.next_multiple_of(8) - used_bits);
        let one = plain.iter().position(|byte| *byte != 0).filter(|at| plain[*at] == 1)?;
        let pss = Pss { hash, salt_len: plain.len() - one - 1, is_certain: one >= TELLING_LEN };
        (pss.is_certain || hash == mask_hash).then_some(pss)
    };
    let pairs = PSS_HASHES.into_iter().flat_map(|hash| PSS_HASHES.map(|mask| (hash, mask)));
    pairs.filter_map(|(hash, mask)| unmask(hash, mask)).min_by_key(|pss| !pss.is_certain)
}

impl fmt::Display for Pss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bits, salt_len) = (self.hash.bits().unwrap_or_default(), self.salt_len);
        write!(f, "RSA-PSS (a hash of {bits} bits and a salt of {salt_len} bytes)")
    }
}
