//! Works out the options that the caller's [`Encoding`] leaves unset (hash, hash length and
//! trailer) from a signature's representative, which is the signature raised to the exponent.
//!
//! Invariant: nothing here accepts a signature. A guess is only a layout to encode the message with
//! again. For a hash of variable length, a weak length is never guessed, or a forger would pick the
//! shortest.

use der::asn1::AnyRef;
use der::{Decode, Reader, SliceReader};
use pkcs8::spki::AlgorithmIdentifierRef;

use super::hash::STRONG_LEN;
use super::layout::{EXPLICIT_END, Layout, check_trailer, hash_len, nibbles_len};
use super::{Encoding, Hash, HashBits, Padding, PublicKey, Trailer};
use crate::Result;

/// Tried for an implicit trailer, which names no hash.
const USUAL_HASHES: [Hash; 8] = [
    Hash::Sha256,
    Hash::Sha1,
    Hash::Sha512,
    Hash::Sha384,
    Hash::Sha224,
    Hash::Sha512_256,
    Hash::Sha512_224,
    Hash::Ripemd160,
];

/// The layouts that `representative` may have and `encoding` allows, likeliest first. Fails only
/// if no signature at all could satisfy `encoding`.
pub(super) fn layouts(
    key: &PublicKey,
    encoding: &Encoding,
    representative: &[u8],
) -> Result<Vec<Layout>> {
    let Encoding { padding, hash, hash_bits, trailer, .. } = *encoding;
    let demanded = check_trailer(padding, trailer)?;
    let asked_len = hash_bits.map(|bits| bits.len(key.bits())).transpose()?;
    let trailer = match representative.last() {
        _ if padding != Padding::Iso9796 => None,
        Some(&EXPLICIT_END) => demanded.or(Some(Trailer::Explicit)),
        _ => demanded.or(Some(Trailer::Implicit)),
    };
    if let Some(hash) = hash.filter(|hash| hash.len().or(asked_len).is_some()) {
        let len = hash_len(key, hash, hash_bits)?;
        let with = |trailer| Layout::new(key, padding, hash, len, trailer);
        let is_possible =
            |other| trailer.is_some() && demanded.is_none() && with(Some(other)).is_ok();
        return match with(trailer) {
            Err(_) if [Trailer::Implicit, Trailer::Explicit].into_iter().any(is_possible) => {
                Ok(Vec::new())
            }
            layout => Ok(vec![layout?]),
        };
    }

    let (named, lens) = match padding {
        Padding::Pkcs1 => named_by_digest_info(representative).unwrap_or_default(),
        Padding::X931 => {
            let len = representative.len().saturating_sub(nibbles_len(representative) + 2);
            (named_by_id(representative), vec![len])
        }
        Padding::Iso9796 => {
            let half = HashBits::Half.len(key.bits())?;
            let every_len = [half].into_iter().chain(STRONG_LEN..representative.len()).collect();
            match trailer {
                Some(Trailer::Explicit) => (named_by_id(representative), every_len),
                _ => (USUAL_HASHES.to_vec(), every_len),
            }
        }
    };
    let mut layouts = Vec::new();
    for hash in hash.map_or(named, |hash| vec![hash]) {
        let lens = match (hash.len(), asked_len) {
            (Some(own), Some(asked)) if own != asked => Vec::new(),
            (Some(len), _) | (None, Some(len)) => vec![len],
            (None, None) => lens.iter().copied().filter(|len| *len >= STRONG_LEN).collect(),
        };
        let fitting = |len| Layout::new(key, padding, hash, len, trailer).ok();
        layouts.extend(lens.into_iter().filter_map(fitting));
    }
    Ok(layouts)
}

fn named_by_id(representative: &[u8]) -> Vec<Hash> {
    let id = representative[representative.len() - 2];
    Hash::all().filter(|hash| hash.id() == Some(id)).collect()
}

fn named_by_digest_info(representative: &[u8]) -> Option<(Vec<Hash>, Vec<usize>)> {
    let start = 3 + representative[2..].iter().position(|byte| *byte == 0)?;
    let mut fields =
        SliceReader::new(AnyRef::from_der(&representative[start..]).ok()?.value()).ok()?;
    let oid = fields.decode::<AlgorithmIdentifierRef>().ok()?.oid;
    let len = fields.decode::<AnyRef>().ok()?.value().len();
    Some((Hash::all().filter(|hash| hash.oid() == oid).collect(), vec![len]))
}
