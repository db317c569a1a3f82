//! What evosign's other crates share with this one. None of it is a promise.

mod defaults;
mod held_key;
mod paths;

use std::sync::Arc;

use evosign_sys::Secret;

use crate::file::Kind;
use crate::plugin::BaseScheme;
use crate::rsa::files::{encrypted, envelope};
use crate::store::Passphrase;
use crate::{Error, Registry, Result, Scheme, Signature};

pub use defaults::{choose_rsa_key, choose_scheme};
pub use held_key::{HeldKey, generate, public_key_file, reuse_warning};
pub use paths::{beside_key, journal_of, read_text_file, with_suffix};

/// Gives what stands in for a base.
pub type Wrap<'a> = &'a dyn Fn(Arc<dyn BaseScheme>) -> Arc<dyn BaseScheme>;

/// A scheme with each of its bases replaced, to measure it.
pub fn parse_over(expression: &str, wrap: Wrap) -> Result<Scheme> {
    Registry::new().parse_over(expression, wrap)
}

/// The text of a file, however it was saved, without any blanks.
pub fn compact_text(file: &[u8]) -> zeroize::Zeroizing<String> {
    crate::text::without_blanks(&crate::text::decode(file))
}

/// The DER under the first PEM label that ends in `label`, which has no blanks, or the file itself
/// if it is DER.
pub fn read_pem(file: &[u8], label: &str) -> Option<Secret> {
    if envelope::fields(file).is_some() {
        return Some(Secret::copy_of(file));
    }
    let text = compact_text(file);
    let mut blocks = text.split("-----BEGIN").skip(1).filter_map(|block| block.split_once("-----"));
    envelope::base64(blocks.find(|(found, _)| found.ends_with(label))?.1.split_once("-----END")?.0)
}

/// `der` under a PEM label.
pub fn write_pem(label: &str, der: &[u8]) -> Secret {
    envelope::pem(label, der)
}

/// A PKCS#8 key in PEM, encrypted if there is a `passphrase`.
pub fn write_private_key(der: Secret, passphrase: Option<&Passphrase>) -> Result<Secret> {
    Ok(match passphrase {
        Some(passphrase) => {
            envelope::pem("ENCRYPTED PRIVATE KEY", &encrypted::seal(der, passphrase)?)
        }
        None => envelope::pem("PRIVATE KEY", der.expose()),
    })
}

/// The PKCS#8 inside an encrypted one.
pub fn decrypt_private_key(der: &[u8], passphrase: Option<&Passphrase>) -> Result<Secret> {
    encrypted::open(der, passphrase)
}

/// A binary signature, or why it is rejected. Most junk starts with what looks like a newer version.
pub fn read_signature(bytes: &[u8]) -> std::result::Result<Signature, String> {
    Signature::from_bytes(bytes).map_err(|error| match error {
        _ if Kind::of(bytes) == Some(Kind::Signature) => {
            "it is the text of an .evosig, which signs a file or data and not a message".to_owned()
        }
        Error::NewerFormat { .. } => "it is not a signature, or needs a newer evosign".to_owned(),
        _ => error.to_string(),
    })
}

/// `len` bytes from the system's random generator.
pub fn random_secret(len: usize) -> Result<Secret> {
    crate::scheme::seed::random_secret(len)
}
