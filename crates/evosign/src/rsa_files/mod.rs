//! Plain RSA key files as OpenSSL has them: PKCS#1, PKCS#8, SPKI and X.509, in PEM or DER.
//!
//! Keys are written in strict DER, and read as leniently as OpenSSL reads them.

mod envelope;
mod numbers;
mod wrapped;

use der::Encode;
use der::asn1::{AnyRef, BitStringRef, OctetStringRef};
use evosign_sys::{Secret, scrubbed};
use pkcs8::PrivateKeyInfoRef;
use pkcs8::spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use sha2::{Digest, Sha256};

use crate::magic::Kind;
use crate::primes::STACK;
use crate::rsa::{PrivateKey, PublicKey, invalid_key};
use crate::store::{self, Passphrase};
use crate::{Error, Fingerprint, Result, pem};
use envelope::{Document, Form};
use wrapped::{RSA, Wrapped};

const ALGORITHM: AlgorithmIdentifierRef =
    AlgorithmIdentifierRef { oid: RSA, parameters: Some(AnyRef::NULL) };

impl PrivateKey {
    /// Reads PKCS#1 or PKCS#8, in PEM or DER. An encrypted key needs its `passphrase`.
    pub fn parse(file: &[u8], passphrase: Option<&Passphrase>) -> Result<Self> {
        scrubbed(STACK, || {
            let Document { form, der } = Document::find(file, Form::is_private)?;
            match form {
                Form::Pkcs1Private => numbers::read_private(der.expose()),
                Form::Pkcs8 => from_pkcs8(der.expose()),
                Form::EncryptedPkcs8 => {
                    from_pkcs8(store::pkcs8::decrypt(der.expose(), passphrase)?.expose())
                }
                Form::Certificate => Err(invalid_key("it is a certificate, not a private key")),
                _ => Err(invalid_key("it is a public key, not a private one")),
            }
        })
    }

    /// Writes PKCS#8 in PEM. With a `passphrase` it is encrypted, by PBKDF2 and AES-256.
    pub fn to_pem(&self, passphrase: Option<&Passphrase>) -> Result<Secret> {
        scrubbed(STACK, || {
            let numbers = numbers::write_private(self)?;
            let numbers = OctetStringRef::new(numbers.expose()).map_err(Error::base)?;
            let plain = secret_der(&PrivateKeyInfoRef::new(ALGORITHM, numbers))?;
            store::pkcs8::to_pem(plain, passphrase)
        })
    }
}

impl PublicKey {
    /// Reads SPKI, PKCS#1, an X.509 certificate or an unencrypted private key, in PEM or DER. Of a
    /// certificate it takes the key, and checks nothing else.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let Document { form, der } =
            scrubbed(STACK, || Document::find(file, |form| !form.is_private()))?;
        match form {
            Form::Pkcs1Public => numbers::read_public(der.expose()),
            Form::Spki => numbers::read_public(Wrapped::in_spki(der.expose())?.rsa_numbers()?),
            Form::Certificate => {
                numbers::read_public(Wrapped::in_certificate(der.expose())?.rsa_numbers()?)
            }
            _ => Ok(PrivateKey::parse(file, None)?.public_key().clone()),
        }
    }

    /// Writes SPKI in PEM.
    pub fn to_pem(&self) -> String {
        String::from_utf8_lossy(pem::write("PUBLIC KEY", &self.to_spki()).expose()).into()
    }

    /// The SHA-256 of the key as SPKI in DER.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(Sha256::digest(self.to_spki()).into())
    }

    fn to_spki(&self) -> Vec<u8> {
        let spki = numbers::write_public(self).and_then(|numbers| {
            let subject_public_key = BitStringRef::from_bytes(&numbers)?;
            SubjectPublicKeyInfoRef { algorithm: ALGORITHM, subject_public_key }.to_der()
        });
        spki.expect("a key is far below the limits of DER")
    }
}

/// Whether `file` holds an RSA key, or an encrypted key that may be one.
pub(crate) fn kind_of(file: &[u8]) -> Option<Kind> {
    let documents = Document::all(file).ok()?.into_iter().filter(Document::may_be_rsa);
    let is_private = documents.map(|document| document.form.is_private()).max()?;
    Some(if is_private { Kind::RsaPrivateKey } else { Kind::RsaPublicKey })
}

impl Document {
    fn may_be_rsa(&self) -> bool {
        let der = self.der.expose();
        match self.form {
            Form::Pkcs8 => Wrapped::in_pkcs8(der).and_then(Wrapped::rsa_numbers).is_ok(),
            Form::Spki => Wrapped::in_spki(der).and_then(Wrapped::rsa_numbers).is_ok(),
            Form::Certificate => {
                Wrapped::in_certificate(der).and_then(Wrapped::rsa_numbers).is_ok()
            }
            Form::Pkcs1Public => numbers::read_public(der).is_ok(),
            Form::Pkcs1Private | Form::EncryptedPkcs8 => true,
        }
    }
}

fn from_pkcs8(der: &[u8]) -> Result<PrivateKey> {
    numbers::read_private(Wrapped::in_pkcs8(der)?.rsa_numbers()?)
}

fn secret_der(value: &impl Encode) -> Result<Secret> {
    let len = value.encoded_len().and_then(usize::try_from).map_err(Error::base)?;
    let mut der = Secret::zeroed(len);
    value.encode_to_slice(der.expose_mut()).map_err(Error::base)?;
    Ok(der)
}
