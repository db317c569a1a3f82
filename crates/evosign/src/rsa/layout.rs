//! The representative: the padded message that a signature is the root of.
//!
//! ```text
//! PKCS#1 v1.5   00 01 FF..FF 00   DigestInfo
//! X9.31         6B BB..BB BA      hash  id CC
//! ISO 9796-2    4B BB..BB BA      message  hash  trailer      (4A if the message fills it)
//!               6A                start of the message  hash  trailer
//! ```

use der::asn1::OctetStringRef;
use der::{Encode, Tag};

use super::{Encoding, Hash, HashBits, Padding, PublicKey, Trailer, unusable};
use crate::{Error, Result};

pub(super) const IMPLICIT_END: u8 = 0xbc;
pub(super) const EXPLICIT_END: u8 = 0xcc;
pub(super) const FULL_RECOVERY: u8 = 0x40;
/// Also the header of X9.31.
pub(super) const PARTIAL_RECOVERY: u8 = 0x60;
/// `00 01`, eight times `FF`, and `00`.
const LEAST_PKCS1_PADDING: usize = 11;

/// An encoding with every choice made, and known to fit its key.
#[derive(Debug)]
pub(super) struct Layout {
    pub(super) padding: Padding,
    pub(super) hash: Hash,
    pub(super) hash_len: usize,
    pub(super) trailer: Option<Trailer>,
    /// What goes just before the hash, and what goes after it.
    frame: [Vec<u8>; 2],
    /// The bytes in front of the frame: the padding, and ISO's part of the message.
    room: usize,
}

impl PublicKey {
    /// How many bytes of a message a signature with `encoding` holds. Those that follow are the
    /// *rest*.
    pub fn capacity(&self, encoding: &Encoding) -> Result<usize> {
        Ok(Layout::for_signing(self, encoding)?.capacity())
    }
}

impl Layout {
    /// Fills in the defaults for signing.
    pub(super) fn for_signing(key: &PublicKey, encoding: &Encoding) -> Result<Self> {
        let hash = encoding.hash.unwrap_or(Hash::Sha256);
        let hash_len = hash_len(key, hash, encoding.hash_bits)?;
        Self::new(key, encoding.padding, hash, hash_len, encoding.trailer)
    }

    pub(super) fn new(
        key: &PublicKey,
        padding: Padding,
        hash: Hash,
        hash_len: usize,
        trailer: Option<Trailer>,
    ) -> Result<Self> {
        let too_long = || {
            let (bits, key_bits) = (hash_len.saturating_mul(8), key.bits());
            unusable(format!(
                "a hash of {bits} bits does not fit {padding} with a key of {key_bits}"
            ))
        };
        let len = key.representative_len(padding);
        if hash_len > len {
            return Err(too_long());
        }
        let explicit = || match hash.id() {
            Some(id) => Ok(vec![id, EXPLICIT_END]),
            None => Err(unusable(format!("{padding} has no id for {hash}"))),
        };
        let trailer = check_trailer(padding, trailer)?
            .or((padding == Padding::Iso9796).then_some(Trailer::Implicit));
        // One block of MGF1 is the plain hash of the message with four zero bytes after it.
        let is_one_block =
            matches!((hash, hash_len), (Hash::Mgf1Sha256, ..=32) | (Hash::Mgf1Sha512, ..=64));
        if is_one_block && trailer == Some(Trailer::Implicit) {
            return Err(unusable(format!(
                "{hash} this short needs the explicit trailer, or its signatures would pass for another message"
            )));
        }
        let (least_room, frame) = match (padding, trailer) {
            (Padding::Pkcs1, _) => {
                (LEAST_PKCS1_PADDING, [digest_info(hash, hash_len).map_err(Error::base)?, vec![]])
            }
            (_, Some(Trailer::Implicit)) => (1, [vec![], vec![IMPLICIT_END]]),
            _ => (1, [vec![], explicit()?]),
        };
        let room = len.checked_sub(frame[0].len() + hash_len + frame[1].len());
        let room = room.filter(|room| *room >= least_room).ok_or_else(too_long)?;
        Ok(Self { padding, hash, hash_len, trailer, frame, room })
    }

    /// How many bytes of a message a signature holds.
    pub(super) fn capacity(&self) -> usize {
        if self.padding == Padding::Iso9796 { self.room - 1 } else { 0 }
    }

    /// Builds the representative. `head` must be the whole message, or a start of it that is longer
    /// than `capacity()`, which shows that the message does not fit.
    pub(super) fn encode(&self, head: &[u8], digest: &[u8]) -> Vec<u8> {
        let held = &head[..head.len().min(self.capacity())];
        let start = match self.padding {
            Padding::Pkcs1 => [&[0, 1], &*vec![0xff; self.room - 3], &[0]].concat(),
            Padding::Iso9796 if held.len() == head.len() => {
                nibbles(FULL_RECOVERY, self.room - held.len())
            }
            _ => nibbles(PARTIAL_RECOVERY, self.room - held.len()),
        };
        [&start, held, &self.frame[0], &digest[..self.hash_len], &self.frame[1]].concat()
    }

    /// The part of the message that an ISO representative claims to hold.
    pub(super) fn held<'a>(&self, representative: &'a [u8]) -> &'a [u8] {
        representative.get(nibbles_len(representative)..self.room).unwrap_or_default()
    }

    /// Whether `representative` has this layout for some message, as far as it shows by itself. This
    /// only explains rejections: it checks the hash only if all of the message is inside.
    pub(super) fn describes(&self, representative: &[u8]) -> bool {
        let (held, digest) =
            (self.held(representative), &representative[self.room + self.frame[0].len()..]);
        let is_full = self.padding == Padding::Iso9796 && representative[0] & 0xf0 == FULL_RECOVERY;
        if !is_full {
            let longer = [held, &[0]].concat();
            return self.encode(&longer, digest) == representative;
        }
        self.encode(held, digest) == representative && {
            let mut hasher = self.hash.hasher();
            hasher.update(held);
            hasher.finish(self.hash_len) == digest[..self.hash_len]
        }
    }

    pub(super) fn weakness(&self) -> Option<String> {
        self.hash.weakness(self.hash_len)
    }
}

/// The length of `hash` in bytes: its own, the one asked for, or half the modulus.
pub(super) fn hash_len(key: &PublicKey, hash: Hash, bits: Option<HashBits>) -> Result<usize> {
    let asked = bits.map(|bits| bits.len(key.bits())).transpose()?;
    match (hash.len(), asked) {
        (Some(own), Some(asked)) if own != asked => Err(unusable(format!(
            "{hash} has {} bits; shake128, shake256, mgf1-sha256 and mgf1-sha512 have any length",
            8 * own
        ))),
        (Some(len), _) | (None, Some(len)) => Ok(len),
        (None, None) => HashBits::Half.len(key.bits()),
    }
}

/// Returns `trailer` for ISO 9796-2, the only standard with a choice of trailers. For the others,
/// returns `None`, or fails if they do not have that trailer.
pub(super) fn check_trailer(padding: Padding, trailer: Option<Trailer>) -> Result<Option<Trailer>> {
    match (padding, trailer) {
        (Padding::Iso9796, _) => Ok(trailer),
        (_, None) | (Padding::X931, Some(Trailer::Explicit)) => Ok(None),
        (_, Some(trailer)) => Err(unusable(format!("{padding} has no {trailer} trailer"))),
    }
}

/// The bytes up to the first that ends in the nibble `A`.
pub(super) fn nibbles_len(representative: &[u8]) -> usize {
    1 + representative.iter().take_while(|byte| *byte & 0x0f != 0x0a).count()
}

/// The nibble of `header`, then `B`s, then `A`.
fn nibbles(header: u8, len: usize) -> Vec<u8> {
    let mut padding = vec![0xbb; len];
    padding[0] = header | 0x0b;
    padding[len - 1] -= 1;
    padding
}

/// A DigestInfo up to its digest.
fn digest_info(hash: Hash, len: usize) -> der::Result<Vec<u8>> {
    let fields = [hash.identifier(len)?.to_der()?, OctetStringRef::new(&vec![0; len])?.to_der()?];
    let mut whole = der::Any::new(Tag::Sequence, fields.concat())?.to_der()?;
    whole.truncate(whole.len() - len);
    Ok(whole)
}
