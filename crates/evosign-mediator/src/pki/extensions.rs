//! evosign's own X.509 extensions.

use der::{DecodeOwned, Encode};
use rcgen::CustomExtension;
use x509_parser::prelude::X509Extension;

use crate::{Error, Result};

/// The OID prefix of our extensions: a random GUID, under an arc in which anyone may use one.
const ARC: [u64; 14] =
    [1, 2, 840, 113556, 1, 8000, 2554, 36828, 9073, 5593, 20191, 37531, 4853353, 1604940];
pub(super) const CHAIN_ROOT: u64 = 1;
pub(super) const CHAIN_LENGTH: u64 = 2;
pub(super) const MEDIATOR_URLS: u64 = 3;
pub(super) const SUICIDE_HASH: u64 = 4;
pub(super) const SIGNING_KEY: u64 = 5;
pub(super) const PREDECESSORS: u64 = 6;
pub(super) const EPOCH: u64 = 7;
pub(super) const REPLACEMENTS: u64 = 8;

/// Encodes `value` as the extension whose OID ends in `last`.
pub(super) fn extension(last: u64, value: &impl Encode) -> Result<CustomExtension> {
    let content = value.to_der().map_err(Error::unusable)?;
    Ok(CustomExtension::from_oid_content(&[&ARC[..], &[last]].concat(), content))
}

/// Decodes the extension whose OID ends in `last`.
pub(super) fn value<T: DecodeOwned>(extensions: &[X509Extension], last: u64) -> Option<T> {
    let is_wanted = |extension: &&X509Extension| {
        extension.oid.iter().is_some_and(|arcs| arcs.eq(ARC.into_iter().chain([last])))
    };
    T::from_der(extensions.iter().find(is_wanted)?.value).ok()
}
