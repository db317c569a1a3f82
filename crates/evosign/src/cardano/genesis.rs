//! A network's Shelley genesis file, which says how long KES periods and certificates last.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::OperationalCertificate;
use super::network::Network;
use crate::{Error, Result, magic, text};

const WHAT: &str = "Shelley genesis file";

/// What a `shelley-genesis.json` says about KES.
#[derive(Clone, Debug)]
pub struct Genesis {
    pub(super) slots_per_period: u64,
    pub(super) max_evolutions: u64,
    pub(super) slot_length: Duration,
    /// `None` if the network's history is unknown, and with it the dates of its slots.
    pub(super) network: Option<&'static Network>,
}

/// The last three fields are in other files of a node, which are easily given by mistake.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    #[serde(rename = "slotsPerKESPeriod")]
    slots_per_kes_period: Option<Value>,
    #[serde(rename = "maxKESEvolutions")]
    max_kes_evolutions: Option<Value>,
    slot_length: Option<Value>,
    system_start: Option<Value>,
    network_magic: Option<Value>,
    protocol_consts: Option<IgnoredAny>,
    #[serde(rename = "ShelleyGenesisFile")]
    shelley_genesis_file: Option<IgnoredAny>,
    cbor_hex: Option<IgnoredAny>,
}

impl Genesis {
    /// Reads a `shelley-genesis.json`. The file is not signed, and is trusted as it stands.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let compact = text::compact(file);
        if !compact.starts_with('{') {
            return Err(invalid(magic::mismatch(file)));
        }
        let fields: Fields = serde_json::from_str(&compact)
            .map_err(|_| invalid("it is not whole JSON, or has a field twice"))?;
        if fields.slots_per_kes_period.is_none() && fields.max_kes_evolutions.is_none() {
            return Err(invalid(fields.what_else()));
        }
        let count = |name, value| {
            let positive = |value: &Value| value.as_u64().filter(|count| *count > 0);
            read(name, value, "a whole number above 0", positive)
        };
        let slots_per_period = count("slotsPerKESPeriod", fields.slots_per_kes_period)?;
        let max_evolutions = count("maxKESEvolutions", fields.max_kes_evolutions)?;
        let slot_length = read("slotLength", fields.slot_length, "seconds above 0", |value| {
            Duration::try_from_secs_f64(value.as_f64()?).ok().filter(|length| !length.is_zero())
        })?;
        let start: Timestamp = read("systemStart", fields.system_start, "a time", |value| {
            value.as_str()?.parse().ok()
        })?;
        let magic = read("networkMagic", fields.network_magic, "a whole number", Value::as_u64)?;
        let network = Network::find(magic, start, slot_length);
        Ok(Self { slots_per_period, max_evolutions, slot_length, network })
    }

    /// `mainnet`, `preprod` or `preview`, or `None` for a network whose history evosign does not
    /// know.
    pub fn network(&self) -> Option<&'static str> {
        self.network.map(|network| network.name)
    }

    /// The slot that the network is in at `time`. It is `None` if the [network](Self::network) is
    /// unknown, or had not begun by then.
    pub fn slot_at(&self, time: Timestamp) -> Option<u64> {
        self.network?.slot_at(time)
    }

    /// The first KES period in which the ledger no longer takes `certificate`.
    pub fn end_period(&self, certificate: &OperationalCertificate) -> u64 {
        certificate.start_period.saturating_add(self.max_evolutions)
    }

    /// Fails with [`Error::OutsideCertificate`] unless the ledger takes `certificate` in the
    /// chain's KES period `period`.
    pub fn check_period(&self, certificate: &OperationalCertificate, period: u64) -> Result<()> {
        let (start, end) = (certificate.start_period, self.end_period(certificate));
        match (start..end).contains(&period) {
            true => Ok(()),
            false => Err(Error::OutsideCertificate { period, first: start, last: end - 1 }),
        }
    }
}

impl Fields {
    /// What a file without KES parameters is instead.
    fn what_else(&self) -> &'static str {
        if self.protocol_consts.is_some() {
            "it is a Byron genesis; the KES parameters are in shelley-genesis.json"
        } else if self.shelley_genesis_file.is_some() {
            "it is a node's configuration; give the file that its `ShelleyGenesisFile` names"
        } else if self.cbor_hex.is_some() {
            "it is one of cardano-cli's keys or certificates"
        } else {
            "it has no `slotsPerKESPeriod` or `maxKESEvolutions`; of a network's genesis files, only shelley-genesis.json has them"
        }
    }
}

/// Converts the field called `name`, or says that it is missing or not as `expected`.
fn read<T>(
    name: &str,
    value: Option<Value>,
    expected: &str,
    convert: impl Fn(&Value) -> Option<T>,
) -> Result<T> {
    let value = value.ok_or_else(|| invalid(format!("it has no `{name}`")))?;
    convert(&value).ok_or_else(|| invalid(format!("its `{name}` is not {expected}")))
}

fn invalid(reason: impl Into<String>) -> Error {
    Error::malformed(WHAT, reason)
}
