//! Secret keys in Cardano's layout and in cardano-cli's `kes.skey`.

use evosign_sys::Secret;

use super::envelope::{byte_string, open, write};
use super::tree;
use crate::magic::{self, Kind};
use crate::{Error, KeyOptions, Result, Scheme, SigningKey};

/// Reads a signing key in Cardano's layout. Its period follows from the seeds that it has zeroed,
/// and every other seed is checked against the public keys.
pub fn import_secret(scheme: &Scheme, secret: &[u8], options: &KeyOptions) -> Result<SigningKey> {
    let tree = tree(scheme)?;
    SigningKey::assemble(scheme, options, |work| tree.import_cardano(secret, work))
}

/// The signing key in Cardano's layout, unencrypted. The copy does not evolve with the key.
///
/// cardano-node takes any key that it loads to be at period 0.
pub fn export_secret(key: &SigningKey) -> Result<Secret> {
    tree(key.verifying_key().scheme())?.export_cardano(key.state()?)
}

/// Reads a `kes.skey`, as [`import_secret`] does. The depth follows from the key's length, since
/// the envelope's label can be wrong.
pub fn read_signing_key(file: &[u8], options: &KeyOptions) -> Result<SigningKey> {
    const WHAT: &str = "KES signing key";
    let cbor = open(WHAT, Kind::KesSigningKey, file)?;
    let secret = byte_string(WHAT, cbor.expose())?;
    if secret.len() % 96 != 32 {
        let reason = format!("it has {} bytes, not 32 and 96 more for each level", secret.len());
        return Err(Error::malformed(WHAT, reason));
    }
    import_secret(&format!("cardano({})", secret.len() / 96).parse()?, secret, options)
}

/// The text of a `kes.skey`, unencrypted. See [`export_secret`].
pub fn write_signing_key(key: &SigningKey) -> Result<Secret> {
    let depth = tree(key.verifying_key().scheme())?.depth();
    Ok(write(magic::KES_SIGNING_KEY, depth, "KES Signing Key", export_secret(key)?.expose()))
}
