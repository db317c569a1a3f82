//! Reads a signature from a file, and names what is wrong with one that is no number for its key.

use super::{PublicKey, near_miss};
use crate::error::signature_names;
use crate::{Error, Result, magic, text};

pub(super) const REVERSED: &str =
    "its bytes are in reverse order, least significant first, as Windows' CryptoAPI writes them";

impl PublicKey {
    /// Reads one of this key's signatures from raw bytes, hexadecimal or base64.
    pub fn parse_signature(&self, file: &[u8]) -> Result<Vec<u8>> {
        let invalid = |reason| Error::malformed(signature_names::RSA, reason);
        let signature = text::raw_hex_or_base64(file, self.modulus.bytes())
            .map_err(|found| invalid(self.wrong_length(file, found)))?;
        match self.modulus.residue(&signature) {
            Some(_) => Ok(signature),
            None => Err(invalid(self.too_large(&signature))),
        }
    }

    /// What is wrong with a `file` that holds or spells `found` bytes.
    pub(super) fn wrong_length(&self, file: &[u8], found: usize) -> String {
        let len = self.modulus.bytes();
        if let Some(description) = magic::describe(file) {
            return format!("it is {description}");
        }
        let compact = text::compact(file);
        let is_text = !compact.is_empty() && compact.bytes().all(|byte| byte.is_ascii_graphic());
        if is_text && compact.len() % 2 == 1 && compact.bytes().all(|c| c.is_ascii_hexdigit()) {
            let digits = compact.len();
            return format!(
                "it has {digits} hexadecimal digits, and those of this key have {}",
                2 * len
            );
        }
        if is_text && found == file.len() {
            return format!(
                "it is text, but not the hexadecimal or base64 of {len} bytes, with nothing around it"
            );
        }
        let likely_cause = match found {
            _ if found + 1 == len => "; some signers wrongly leave out a leading zero byte",
            _ if found == len + 1 => "; some signers wrongly put a zero byte in front",
            _ => "",
        };
        format!("it has {found} bytes, and those of this key have {len}{likely_cause}")
    }

    /// What is wrong with a `signature` of the right length that is not below the modulus.
    pub(super) fn too_large(&self, signature: &[u8]) -> String {
        let cause = match self.is_reversed(signature) {
            true => REVERSED,
            false => "another key made it, or it is damaged or was not reduced",
        };
        format!("it is not below the key's modulus: {cause}")
    }

    /// Whether `signature`, read backwards, has the padding of PKCS#1 v1.5.
    pub(super) fn is_reversed(&self, signature: &[u8]) -> bool {
        let reversed: Vec<_> = signature.iter().rev().copied().collect();
        self.block(&reversed).is_some_and(|block| near_miss::is_pkcs1(&block))
    }
}
