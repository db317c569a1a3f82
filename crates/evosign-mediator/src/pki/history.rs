//! What the CA writes into a certificate about those that it issued before. From this, a replica
//! knows that it replaces another, and which users are older than it, without trusting a clock.

use der::asn1::OctetString;
use rcgen::CustomExtension;
use x509_parser::prelude::X509Extension;

use super::extensions::{EPOCH, PREDECESSORS, REPLACEMENTS, extension, value};
use crate::{Error, Result};

pub(super) const MAX_PREDECESSORS: usize = 16;

/// Only the CA sets these. A request cannot ask for them.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    /// How many replacements of replicas the CA had certified, counting this certificate.
    pub(crate) epoch: i64,
    /// For a replica, the earlier ones with its URL, newest first.
    pub(crate) predecessors: Vec<Predecessor>,
    /// For a user, the id and the URL of the newest replica of each of her URLs that has had several.
    pub(crate) replacements: Vec<([u8; 32], String)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Predecessor {
    pub(crate) id: [u8; 32],
    pub(crate) epoch: i64,
}

impl History {
    pub(super) fn from_extensions(extensions: &[X509Extension]) -> Self {
        let predecessor = |entry: &OctetString| {
            let (id, epoch) = entry.as_bytes().split_first_chunk()?;
            Some(Predecessor { id: *id, epoch: i64::from_be_bytes(epoch.try_into().ok()?) })
        };
        let entries = value::<Vec<OctetString>>(extensions, PREDECESSORS).unwrap_or_default();
        let replacement = |entry: &OctetString| {
            let (id, url) = entry.as_bytes().split_first_chunk()?;
            Some((*id, str::from_utf8(url).ok()?.to_owned()))
        };
        let replacements = value::<Vec<OctetString>>(extensions, REPLACEMENTS).unwrap_or_default();
        Self {
            replacements: replacements.iter().filter_map(replacement).collect(),
            epoch: value(extensions, EPOCH).unwrap_or(0),
            predecessors: entries.iter().filter_map(predecessor).collect(),
        }
    }

    pub(super) fn to_extensions(&self) -> Result<Vec<CustomExtension>> {
        let mut extensions = Vec::new();
        if !self.predecessors.is_empty() {
            let entry = |Predecessor { id, epoch }: &Predecessor| {
                OctetString::new([&id[..], &epoch.to_be_bytes()].concat()).map_err(Error::unusable)
            };
            let entries = self.predecessors.iter().map(entry).collect::<Result<Vec<_>>>()?;
            extensions.push(extension(PREDECESSORS, &entries)?);
        }
        if !self.replacements.is_empty() {
            let entry = |(id, url): &([u8; 32], String)| {
                OctetString::new([id, url.as_bytes()].concat()).map_err(Error::unusable)
            };
            let entries = self.replacements.iter().map(entry).collect::<Result<Vec<_>>>()?;
            extensions.push(extension(REPLACEMENTS, &entries)?);
        }
        if self.epoch > 0 {
            extensions.push(extension(EPOCH, &self.epoch)?);
        }
        Ok(extensions)
    }
}
