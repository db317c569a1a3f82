//! The encryption of a slot.
//!
//! Each slot has a fresh *wrapping key*, which is kept in a small *cell*. Erasing the cell erases
//! the slot. The cell is in turn encrypted under the *master key*: the passphrase's, or else zeros.

use std::fmt;

use argon2::{Algorithm, Argon2, Block, Params, Version};
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use evosign_sys::{Secret, scrubbed};
use zeroize::Zeroizing;

use super::passphrase::Passphrase;
use crate::codec::{Reader, Writer};
use crate::random::random_secret;
use crate::{Error, Result};

const KEY_LEN: usize = 32;
const TAG_LEN: usize = 16;
pub(super) const CELL_LEN: usize = NONCE_LEN + KEY_LEN + TAG_LEN;
const STACK: usize = 64 << 10;

/// The Argon2id costs for new keys (memory in KiB, passes and lanes): RFC 9106's choice for
/// machines that cannot spare gigabytes.
const COSTS: [u32; 3] = [64 << 10, 3, 4];
/// The highest Argon2id costs that a key file may ask for, each with its name for errors.
const LIMITS: [(&str, usize); 3] =
    [("KiB of Argon2 memory", 2 << 20), ("Argon2 passes", 16), ("Argon2 lanes", 64)];

pub(super) struct MasterKey(Secret);

/// How a passphrase becomes the master key.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Kdf {
    /// Memory in KiB, passes and lanes.
    costs: [u32; 3],
    salt: [u8; 16],
    /// More output of the same derivation, which tells a wrong passphrase from other faults.
    check: [u8; 32],
}

/// What opens a key file that has a passphrase.
pub(super) enum Opener {
    Passphrase(Passphrase),
    /// The master key that this derivation gave, so that it need not run again.
    Derived(Kdf, MasterKey),
}

impl Opener {
    /// The master key of a file with this `kdf`.
    pub(super) fn unlock(&self, kdf: &Kdf) -> Result<MasterKey> {
        match self {
            Self::Passphrase(passphrase) => kdf.unlock(passphrase),
            Self::Derived(own, master) if own == kdf => {
                Ok(MasterKey(Secret::copy_of(master.0.expose())))
            }
            Self::Derived(..) => Err(Error::WrongPassphrase),
        }
    }

    /// The derivation and the master key for a new file.
    pub(super) fn for_new_file(&self) -> Result<(Kdf, MasterKey)> {
        match self {
            Self::Passphrase(passphrase) => Kdf::new(passphrase),
            Self::Derived(kdf, _) => Ok((kdf.clone(), self.unlock(kdf)?)),
        }
    }
}

impl fmt::Debug for Opener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Passphrase(..)")
    }
}

impl MasterKey {
    pub(super) fn unprotected() -> Self {
        Self(Secret::zeroed(KEY_LEN))
    }

    /// Encrypts `plaintext` under a fresh wrapping key, bound to `context`. Returns the cell that
    /// holds that key, and the ciphertext.
    pub(super) fn seal(&self, context: &[u8], mut plaintext: Secret) -> Result<(Secret, Secret)> {
        let wrapping_key = random_secret(KEY_LEN)?;
        encrypt(&wrapping_key, &[0; NONCE_LEN], context, &mut plaintext)?;
        let mut cell = random_secret(NONCE_LEN)?;
        let mut wrapped = wrapping_key;
        encrypt(&self.0, cell.expose(), context, &mut wrapped)?;
        cell.extend(wrapped.expose());
        Ok((cell, plaintext))
    }

    pub(super) fn open(&self, context: &[u8], cell: &[u8], ciphertext: &[u8]) -> Option<Secret> {
        let (nonce, wrapped) = cell.split_at_checked(NONCE_LEN)?;
        let wrapping_key = decrypt(&self.0, nonce, context, wrapped)?;
        decrypt(&wrapping_key, &[0; NONCE_LEN], context, ciphertext)
    }
}

impl Kdf {
    fn new(passphrase: &Passphrase) -> Result<(Self, MasterKey)> {
        let mut kdf = Self { costs: COSTS, salt: [0; 16], check: [0; 32] };
        kdf.salt.copy_from_slice(random_secret(16)?.expose());
        let master;
        (master, kdf.check) = kdf.derive(passphrase)?;
        Ok((kdf, master))
    }

    fn unlock(&self, passphrase: &Passphrase) -> Result<MasterKey> {
        let (master, check) = self.derive(passphrase)?;
        if check == self.check { Ok(master) } else { Err(Error::WrongPassphrase) }
    }

    pub(super) fn write(&self, out: &mut impl Writer) {
        self.costs.iter().for_each(|cost| out.put_u32(*cost));
        out.put(&self.salt);
        out.put(&self.check);
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let costs = [reader.u32()?, reader.u32()?, reader.u32()?];
        Ok(Self { costs, salt: reader.array()?, check: reader.array()? })
    }

    fn derive(&self, passphrase: &Passphrase) -> Result<(MasterKey, [u8; 32])> {
        for (cost, (what, limit)) in self.costs.into_iter().zip(LIMITS) {
            Error::check_limit(what, cost as usize, limit)?;
        }
        let failed = |error: argon2::Error| Error::base(format!("Argon2: {error}"));
        let [memory, passes, lanes] = self.costs;
        let params = Params::new(memory, passes, lanes, None).map_err(failed)?;
        let mut blocks = Zeroizing::new(vec![Block::default(); params.block_count()]);
        let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        let mut output = Secret::zeroed(KEY_LEN + 32);
        scrubbed(STACK, || {
            let (passphrase, output) = (passphrase.0.expose(), output.expose_mut());
            argon2.hash_password_into_with_memory(passphrase, &self.salt, output, &mut *blocks)
        })
        .map_err(failed)?;
        let mut output = Reader::new("Argon2 output", output.expose());
        Ok((MasterKey(Secret::copy_of(output.take(KEY_LEN)?)), output.array()?))
    }
}

fn aes_gcm(key: &Secret, nonce: &[u8]) -> Option<(LessSafeKey, Nonce)> {
    let key = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key.expose()).ok()?);
    Some((key, Nonce::try_assume_unique_for_key(nonce).ok()?))
}

fn encrypt(key: &Secret, nonce: &[u8], context: &[u8], data: &mut Secret) -> Result<()> {
    let tag = scrubbed(STACK, || {
        let (key, nonce) = aes_gcm(key, nonce)?;
        key.seal_in_place_separate_tag(nonce, Aad::from(context), data.expose_mut()).ok()
    });
    data.extend(tag.ok_or_else(|| Error::base("AES-GCM could not encrypt"))?.as_ref());
    Ok(())
}

fn decrypt(key: &Secret, nonce: &[u8], context: &[u8], sealed: &[u8]) -> Option<Secret> {
    let (ciphertext, tag) = sealed.split_at(sealed.len().checked_sub(TAG_LEN)?);
    let mut plaintext = Secret::zeroed(ciphertext.len());
    scrubbed(STACK, || {
        let (key, nonce) = aes_gcm(key, nonce)?;
        let out = plaintext.expose_mut();
        key.open_separate_gather(nonce, Aad::from(context), ciphertext, tag, out).ok()
    })?;
    Some(plaintext)
}
