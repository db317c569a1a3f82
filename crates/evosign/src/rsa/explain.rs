//! Says why a signature was rejected, where the cause lies in the signature itself.
//!
//! Invariant: nothing here accepts a signature or sees the message. An explanation follows from the
//! public key, the options and the signature, so whoever holds the signature could work it out, and
//! it tells nothing about the data. Verifying never calls this, so that it answers every rejection
//! alike, and so does an evolving key with an RSA base.

use super::detect::layouts;
use super::hash::STRONG_LEN;
use super::layout::{Layout, PARTIAL_RECOVERY};
use super::signature_file::REVERSED;
use super::{Encoding, Hash, Padding, PublicKey, Trailer, near_miss};
use crate::Error;

const PADDINGS: [Padding; 3] = [Padding::Pkcs1, Padding::X931, Padding::Iso9796];
/// The shortest hash that can be asked for, in bytes.
const LEAST_HASH_LEN: usize = 16;

impl PublicKey {
    /// Gives a better error for a `signature` that [`verify`](Self::verify) or
    /// [`recover`](Self::recover) rejected with [`Error::BadSignature`].
    ///
    /// The result is [`Error::BadRsaEncoding`] if the signature's length, padding, hash or trailer
    /// may be the cause. It is `BadSignature` if the signature is a sound one of another message.
    pub fn explain_rejection(&self, encoding: &Encoding, signature: &[u8]) -> Error {
        match self.cause(encoding, signature) {
            Some(reason) => Error::BadRsaEncoding { reason },
            None => Error::BadSignature,
        }
    }

    fn cause(&self, encoding: &Encoding, signature: &[u8]) -> Option<String> {
        let Some(block) = self.block(signature) else {
            return Some(match self.parse_signature(signature) {
                Ok(_) => {
                    "it is hexadecimal or base64 text, or has a line end, and raw bytes are needed"
                        .to_owned()
                }
                Err(_) if signature.len() == self.modulus.bytes() => self.too_large(signature),
                Err(_) => self.wrong_length(signature, signature.len()),
            });
        };
        // A block of PSS starts with random bits, so it can also look like one of ISO 9796-2.
        if let Some(pss) = near_miss::pss(&block, self.bits()).filter(|pss| pss.is_certain) {
            return Some(format!("it is padded as {pss}, not as {}", encoding.padding));
        }
        if let Ok(representative) = self.open(encoding.padding, signature) {
            let allowed = layouts(self, encoding, &representative).unwrap_or_default();
            if let Some(layout) = allowed.iter().find(|layout| layout.describes(&representative)) {
                return doubt_about_hash(layout, &representative);
            }
            if let Some(actual) = self.layout_of(encoding.padding, &representative) {
                return Some(self.difference(encoding, &actual, &representative));
            }
        }
        Some(self.other_padding(encoding.padding, signature, &block))
    }

    /// Any layout of `padding` that `representative` has, whatever the caller asked for.
    fn layout_of(&self, padding: Padding, representative: &[u8]) -> Option<Layout> {
        let trailers: &[_] = match padding {
            Padding::Iso9796 => &[Some(Trailer::Implicit), Some(Trailer::Explicit)],
            _ => &[None],
        };
        let sized = Hash::all().flat_map(|hash| {
            let lens = hash.len().map_or(LEAST_HASH_LEN..representative.len(), |len| len..len + 1);
            lens.map(move |len| (hash, len))
        });
        let mut every = sized.flat_map(|(hash, len)| {
            trailers.iter().filter_map(move |end| Layout::new(self, padding, hash, len, *end).ok())
        });
        every.find(|layout| layout.describes(representative))
    }

    /// How `actual`, a layout of the right padding, differs from what was `asked` for.
    fn difference(&self, asked: &Encoding, actual: &Layout, representative: &[u8]) -> String {
        let (hash, bits) = (actual.hash, 8 * actual.hash_len);
        if let (Some(wanted), Some(own)) = (asked.trailer, actual.trailer)
            && wanted != own
        {
            return format!("its trailer is {own}, not {wanted}");
        }
        if actual.trailer == Some(Trailer::Implicit) && is_partial(actual, representative) {
            // Any hash describes such a representative, so `actual` is only the first guess.
            return "its implicit trailer names no hash, and no usual hash has the length asked for".to_owned();
        }
        let asked_len = asked.hash_bits.and_then(|bits| bits.len(self.bits()).ok());
        match (asked.hash, asked_len) {
            (Some(wanted), _) if wanted != hash => {
                format!("it was made with {hash}, not with {wanted}")
            }
            (_, Some(len)) if len != actual.hash_len => {
                format!("it was made with {hash} of {bits} bits, not of {}", 8 * len)
            }
            (_, None) if hash.len().is_none() && actual.hash_len < STRONG_LEN => format!(
                "it was made with {hash} of only {bits} bits, which is accepted only if that hash and length are asked for"
            ),
            _ => format!(
                "it was made with {hash}, which its trailer does not name, and which is tried only if it is asked for"
            ),
        }
    }

    /// What a signature is instead, if its `block` has no layout of the `asked` padding.
    fn other_padding(&self, asked: Padding, signature: &[u8], block: &[u8]) -> String {
        let is_used = |padding: &Padding| {
            self.open(*padding, signature).is_ok_and(|own| self.layout_of(*padding, &own).is_some())
        };
        let others = PADDINGS.into_iter().filter(|padding| *padding != asked).filter(is_used);
        let mut names: Vec<_> = others.map(|padding| padding.to_string()).collect();
        let flaw = match asked {
            Padding::Pkcs1 => near_miss::pkcs1(block),
            _ if near_miss::is_pkcs1(block) => {
                return format!("it is padded as pkcs1, not as {asked}");
            }
            _ => self.open(asked, signature).ok().and_then(|own| near_miss::nibbles(&own)),
        };
        if let Some(flaw) = flaw.filter(|_| names.is_empty()) {
            return flaw;
        }
        names.extend(near_miss::pss(block, self.bits()).map(|pss| pss.to_string()));
        if !names.is_empty() {
            return format!("it seems to be padded as {}, not as {asked}", names.join(" or "));
        }
        let reason = if near_miss::is_unpadded(block) {
            "it has no padding: it is raw RSA"
        } else if self.is_reversed(signature) {
            REVERSED
        } else if signature.is_ascii() {
            "it is text, which is too short to spell a signature of this key"
        } else if block.last() == Some(&0xbc) {
            "it may be RSA-PSS with unusual parameters; if not, another key made it, or it is damaged"
        } else {
            "under this key it has no known padding, so another key made it, or it is damaged"
        };
        reason.to_owned()
    }
}

/// A signature that holds only the start of its message may not tell its hash, or that hash's
/// length. Then a wrong guess cannot be told from changed data.
fn doubt_about_hash(layout: &Layout, representative: &[u8]) -> Option<String> {
    let untold = match (layout.trailer, layout.hash.len()) {
        _ if !is_partial(layout, representative) => return None,
        (Some(Trailer::Implicit), _) => "another hash, which its implicit trailer does not name",
        (_, None) => "another length of hash, which its trailer does not tell",
        _ => return None,
    };
    Some(format!("either it was made with {untold}, or the data was changed"))
}

/// Whether `representative` holds only the start of its message.
fn is_partial(layout: &Layout, representative: &[u8]) -> bool {
    layout.padding == Padding::Iso9796 && representative[0] & 0xf0 == PARTIAL_RECOVERY
}
