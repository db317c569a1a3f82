//! Operations that can break forward security. Search for `hazmat` to review their uses.
//!
//! A seed derives every period of its key, and an exported secret derives its own period and all
//! later ones. Whoever keeps a copy of either undoes every update made since.

use std::sync::Arc;

pub use evosign_sys::Secret;

use crate::codec::Reader;
use crate::plugin::BaseScheme;
use crate::scheme::seed::Seed;
use crate::{KeyOptions, Registry, Result, Scheme, SigningKey, rsa};

/// Secret keys in Cardano's layout, which does not evolve with the key that it was taken from.
pub mod cardano {
    pub use crate::cardano::secret::{
        export_secret, import_secret, read_signing_key, write_signing_key,
    };
}

/// Derives a key from a seed. The same scheme and seed give the same key in every release.
pub fn key_from_seed(scheme: &Scheme, seed: &[u8; 32], options: &KeyOptions) -> Result<SigningKey> {
    SigningKey::from_seed(scheme, Seed::read(&mut Reader::new("seed", seed))?, options)
}

/// Saves a key, unencrypted, for storage of your own. Erasing older copies is then up to you;
/// [`KeyFile`](crate::store::KeyFile) does it for you.
pub fn export_secret(key: &SigningKey) -> Result<Secret> {
    key.save()
}

/// Loads what [`export_secret`] saved.
pub fn import_secret(secret: &[u8], registry: &Registry) -> Result<SigningKey> {
    SigningKey::load(secret, registry)
}

/// Derives a plain RSA key from a seed of at least 16 bytes. The key is the same at any number of
/// threads and in every release. For two primes of the same size in whole bytes and the exponent
/// 65537, it is the key that C2SP det-keygen specifies.
pub fn rsa_key_from_seed(spec: &rsa::KeySpec, seed: &[u8]) -> Result<rsa::PrivateKey> {
    rsa::PrivateKey::from_seed(spec, seed)
}

/// A built-in base scheme by its expression, to wrap or to test. It signs raw bytes and takes raw
/// seeds.
pub fn base_scheme(expression: &str) -> Option<Arc<dyn BaseScheme>> {
    Registry::new().parse_base(expression).ok()
}

/// Turns off core dumps for the whole process, as the `evosign` command does.
///
/// evosign's own secrets are left out of dumps anyway. This also covers the expanded ECDSA and
/// ML-DSA keys of the current period, which live on the ordinary heap.
pub fn forbid_core_dumps() {
    evosign_sys::forbid_core_dumps();
}
