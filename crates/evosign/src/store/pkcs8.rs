//! Ordinary private keys on disk: PKCS#8, optionally under a passphrase by PBES2 (RFC 8018).

use der::asn1::OctetStringRef;
use der::{Decode, Encode};
use evosign_sys::Secret;
use pkcs8::EncryptedPrivateKeyInfoRef;
use pkcs8::pkcs5::EncryptionScheme;
use pkcs8::pkcs5::pbes2::Parameters;

use super::Passphrase;
use crate::random::fill_random;
use crate::rsa::ber;
use crate::{Error, Result, pem};

const ITERATIONS: u32 = 600_000;
const MAX_ITERATIONS: usize = 20_000_000;
const MAX_SCRYPT_BYTES: usize = 1 << 30;
const BLOCK_LEN: usize = 16;

/// A PKCS#8 key in PEM, encrypted if there is a `passphrase`.
pub fn to_pem(der: Secret, passphrase: Option<&Passphrase>) -> Result<Secret> {
    Ok(match passphrase {
        Some(passphrase) => pem::write("ENCRYPTED PRIVATE KEY", &encrypt(der, passphrase)?),
        None => pem::write("PRIVATE KEY", der.expose()),
    })
}

/// The PKCS#8 key inside an encrypted one.
pub fn decrypt(der: &[u8], passphrase: Option<&Passphrase>) -> Result<Secret> {
    let unknown = || {
        invalid_key(
            "its encryption is not PBES2 with AES or 3DES; `openssl pkcs8 -topk8` converts it",
        )
    };
    let info = EncryptedPrivateKeyInfoRef::from_der(der).map_err(|_| unknown())?;
    let parameters = info.encryption_algorithm.pbes2().ok_or_else(unknown)?;
    if let Some(pbkdf2) = parameters.kdf.pbkdf2() {
        Error::check_limit(
            "iterations of PBKDF2",
            pbkdf2.iteration_count as usize,
            MAX_ITERATIONS,
        )?;
    }
    if let Some(scrypt) = parameters.kdf.scrypt() {
        let cost = scrypt.cost_parameter;
        if cost < 2
            || !cost.is_power_of_two()
            || scrypt.block_size == 0
            || scrypt.parallelization == 0
        {
            return Err(invalid_key("its parameters for scrypt are impossible"));
        }
        let factors = [cost, scrypt.block_size.into(), scrypt.parallelization.into()];
        let bytes = factors.into_iter().fold(128, u64::saturating_mul) as usize;
        Error::check_limit("bytes of work for scrypt", bytes, MAX_SCRYPT_BYTES)?;
    }

    let passphrase = passphrase.ok_or(Error::PassphraseNeeded)?;
    let mut room = Secret::copy_of(info.encrypted_data.as_bytes());
    let plain = parameters.decrypt_in_place(passphrase.expose(), room.expose_mut()).ok();
    // One wrong passphrase in 256 passes the check of CBC's padding.
    let is_key = |plain| {
        ber::sequence(plain).is_some_and(|(fields, after)| fields.len() >= 3 && after.is_empty())
    };
    let plain = plain.filter(|plain| is_key(plain));
    plain.map(Secret::copy_of).ok_or(Error::WrongPassphrase)
}

fn encrypt(mut plain: Secret, passphrase: &Passphrase) -> Result<Vec<u8>> {
    let (mut salt, mut iv) = ([0; 16], [0; BLOCK_LEN]);
    fill_random(&mut salt)?;
    fill_random(&mut iv)?;
    let failed = |error: pkcs8::pkcs5::Error| Error::base(error.to_string());
    let parameters =
        Parameters::generate_pbkdf2_sha256_aes256cbc(ITERATIONS, &salt, iv).map_err(failed)?;
    let len = plain.expose().len();
    plain.extend(&[0; BLOCK_LEN]);
    let encrypted = parameters
        .encrypt_in_place(passphrase.expose(), plain.expose_mut(), len)
        .map_err(failed)?;
    let info = OctetStringRef::new(encrypted).and_then(|encrypted_data| {
        let encryption_algorithm = EncryptionScheme::Pbes2(parameters);
        EncryptedPrivateKeyInfoRef { encryption_algorithm, encrypted_data }.to_der()
    });
    info.map_err(Error::base)
}

fn invalid_key(reason: &str) -> Error {
    Error::malformed("encrypted key", reason)
}
