//! Plain RSA key files as OpenSSL has them: PKCS#1, PKCS#8, SPKI and X.509, in PEM or DER.

mod envelope;
mod numbers;

use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier, OctetStringRef};
use der::{Decode, Encode};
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

const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const RSA_PSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.10");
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
            Form::Spki => {
                from_spki(SubjectPublicKeyInfoRef::from_der(der.expose()).map_err(damaged)?)
            }
            Form::Certificate => from_spki(subject_key(der.expose())?),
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
            Form::Pkcs8 => {
                PrivateKeyInfoRef::from_der(der).is_ok_and(|info| info.algorithm.oid == RSA)
            }
            Form::Spki => {
                SubjectPublicKeyInfoRef::from_der(der).is_ok_and(|info| info.algorithm.oid == RSA)
            }
            Form::Certificate => subject_key(der).is_ok_and(|info| info.algorithm.oid == RSA),
            Form::Pkcs1Public => numbers::read_public(der).is_ok(),
            Form::Pkcs1Private | Form::EncryptedPkcs8 => true,
        }
    }
}

fn from_pkcs8(der: &[u8]) -> Result<PrivateKey> {
    let info = PrivateKeyInfoRef::from_der(der).map_err(damaged)?;
    check_algorithm(&info.algorithm)?;
    numbers::read_private(info.private_key.as_bytes())
}

fn from_spki(info: SubjectPublicKeyInfoRef) -> Result<PublicKey> {
    check_algorithm(&info.algorithm)?;
    numbers::read_public(info.subject_public_key.raw_bytes())
}

/// Finds the public key in a certificate without parsing the other fields, because old certificates
/// break rules on names, times and serial numbers that do not concern the key.
fn subject_key(certificate: &[u8]) -> Result<SubjectPublicKeyInfoRef<'_>> {
    let signed =
        envelope::fields(certificate).and_then(|fields| envelope::fields_of(*fields.first()?));
    let key = signed.into_iter().flatten().skip(5).find_map(|field| field.decode_as().ok());
    key.ok_or_else(|| invalid_key("its certificate holds no key"))
}

fn check_algorithm(algorithm: &AlgorithmIdentifierRef) -> Result<()> {
    match algorithm.oid {
        RSA => Ok(()),
        RSA_PSS => Err(invalid_key("it is marked for RSA-PSS only")),
        other => Err(invalid_key(format!("it is a key of another algorithm, {other}"))),
    }
}

fn secret_der(value: &impl Encode) -> Result<Secret> {
    let len = value.encoded_len().and_then(usize::try_from).map_err(Error::base)?;
    let mut der = Secret::zeroed(len);
    value.encode_to_slice(der.expose_mut()).map_err(Error::base)?;
    Ok(der)
}

fn damaged(error: impl std::fmt::Display) -> Error {
    invalid_key(format!("its DER is damaged: {error}"))
}
