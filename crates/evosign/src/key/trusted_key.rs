//! The keys that a verifier trusts, each with its name, its theft and its retirement.
//!
//! Invariant: a theft or a retirement, once recorded, only ever moves to an earlier period.

use std::collections::HashMap;
use std::fmt;

use super::name::{RETIRED_AT, STOLEN_AT, addresses_in, parse_name};
use super::{Theft, Verified, VerifyingKey, is_before_theft};
use crate::{Error, Fingerprint, Result, Timestamp};

pub(super) const WHAT: &str = "public key file";

/// The keys that a verifier trusts, and what it knows of their theft.
#[derive(Clone, Debug)]
pub struct TrustedKeys(Vec<TrustedKey>);

/// One line of a public key file.
#[derive(Clone, Debug)]
pub struct TrustedKey {
    key: VerifyingKey,
    pub(super) name: Option<String>,
    /// The theft as it was stated, and the first period that the thief can sign for.
    theft: Option<(Theft, u64)>,
    /// The earliest theft that was stated as a time. It bounds receipts, even if `theft` is a period.
    theft_time: Option<Timestamp>,
    retired_at: Option<u64>,
}

impl TrustedKeys {
    /// Gathers one or more keys. A key that is given twice keeps its earliest theft and retirement,
    /// and all its addresses.
    pub fn new(given: impl IntoIterator<Item = TrustedKey>) -> Result<Self> {
        let mut keys: Vec<TrustedKey> = Vec::new();
        let mut positions = HashMap::new();
        for parsed in given {
            let position = *positions.entry(parsed.key.fingerprint()).or_insert(keys.len());
            match keys.get_mut(position) {
                Some(twin) => twin.merge(&parsed)?,
                None => keys.push(parsed),
            }
        }
        if keys.is_empty() {
            return Err(Error::malformed(WHAT, "it holds no key"));
        }
        Ok(Self(keys))
    }

    /// The keys in the order of the file: at least one, each once.
    pub fn keys(&self) -> &[TrustedKey] {
        &self.0
    }

    /// The key that a signature claims, or [`Error::OtherKey`].
    pub fn find(&self, claimed: Fingerprint) -> Result<&TrustedKey> {
        let fingerprints = || self.0.iter().map(|trusted| trusted.key.fingerprint());
        let position = fingerprints().position(|fingerprint| fingerprint == claimed);
        let other_key = || Error::OtherKey { claimed, trusted: fingerprints().collect() };
        position.map(|position| &self.0[position]).ok_or_else(other_key)
    }
}

impl From<TrustedKey> for TrustedKeys {
    fn from(key: TrustedKey) -> Self {
        Self(vec![key])
    }
}

impl TrustedKey {
    /// A key with no name, not known to be stolen or retired.
    pub fn new(key: VerifyingKey) -> Self {
        Self { key, name: None, theft: None, theft_time: None, retired_at: None }
    }

    /// Names the key. Refuses a name that would not read back from a file as it is.
    pub fn set_name(&mut self, name: &str) -> Result<()> {
        if name.contains('#') {
            return Err(Error::malformed("name", "it has a `#`, which starts a comment"));
        }
        if parse_name(name)?.as_deref() != Some(name) {
            return Err(Error::malformed(
                "name",
                "it must be words with single spaces between them",
            ));
        }
        self.name = Some(name.to_owned());
        Ok(())
    }

    /// Notes a theft. Of several, the earliest counts.
    pub fn record_theft(&mut self, theft: Theft) -> Result<()> {
        let period = theft.period(&self.key)?;
        let is_earlier = match (theft, self.theft) {
            (Theft::Time(time), Some((Theft::Time(known), _))) => time < known,
            (_, known) => known.is_none_or(|(_, known)| period < known),
        };
        if is_earlier {
            self.theft = Some((theft, period));
        }
        if let Theft::Time(time) = theft {
            self.theft_time = Some(self.theft_time.map_or(time, |known| known.min(time)));
        }
        Ok(())
    }

    /// Notes that the key's owner signs nothing from `period` on. Of several, the earliest counts.
    pub fn record_retirement(&mut self, period: u64) -> Result<()> {
        let period = Theft::Period(period).period(&self.key)?;
        self.retired_at = Some(self.retired_at.map_or(period, |known| known.min(period)));
        Ok(())
    }

    /// The public key.
    pub fn key(&self) -> &VerifyingKey {
        &self.key
    }

    /// The name that the file gives the key. It is the verifier's own label: nobody signed it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The theft as it was stated.
    pub fn theft(&self) -> Option<Theft> {
        self.theft.map(|(theft, _)| theft)
    }

    /// The earliest time that any stated theft gives.
    #[doc(hidden)]
    pub fn theft_time(&self) -> Option<Timestamp> {
        self.theft_time
    }

    /// What must be stated to lose nothing: the earliest theft, and a time if that is a period.
    fn thefts(&self) -> impl Iterator<Item = Theft> {
        let time = self.theft_time.map(Theft::Time).filter(|time| Some(*time) != self.theft());
        self.theft().into_iter().chain(time)
    }

    /// The first period that a thief can sign for. A [retirement](Self::retired_at) rejects periods
    /// too, and [`check_theft`](Self::check_theft) applies both.
    pub fn stolen_at(&self) -> Option<u64> {
        self.theft.map(|(_, period)| period)
    }

    /// The first period in which the key's owner no longer signs.
    pub fn retired_at(&self) -> Option<u64> {
        self.retired_at
    }

    /// Returns `verified`, which must come from this key, unless it was signed in or after the
    /// period of the key's theft or retirement. Prefer [`TrustedKeys::verify`], which verifies and
    /// applies both in one call.
    pub fn check_theft<T>(&self, verified: Verified<T>) -> Result<Verified<T>> {
        self.check_period(verified.period()).map(|()| verified)
    }

    /// Fails if a signature of `period` would be rejected. If both apply, the error is the theft.
    #[doc(hidden)]
    pub fn check_period(&self, period: u64) -> Result<()> {
        let reached = |end: Option<u64>| end.filter(|_| !is_before_theft(period, end));
        match (reached(self.stolen_at()), reached(self.retired_at)) {
            (Some(stolen_at), _) => Err(Error::SignedAfterTheft { period, stolen_at }),
            (_, Some(retired_at)) => Err(Error::SignedAfterRetirement { period, retired_at }),
            (None, None) => Ok(()),
        }
    }

    /// The addresses that the name has in angle brackets, in lower case.
    #[doc(hidden)]
    pub fn addresses(&self) -> Vec<String> {
        addresses_in(self.name().unwrap_or_default())
    }

    /// Takes in what another line says of the same key.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        for theft in other.thefts() {
            self.record_theft(theft)?;
        }
        if let Some(period) = other.retired_at {
            self.record_retirement(period)?;
        }
        let Some(name) = &mut self.name else {
            self.name.clone_from(&other.name);
            return Ok(());
        };
        for address in other.addresses() {
            if !addresses_in(name).contains(&address) {
                if name.rfind('<') > name.rfind('>') {
                    name.push('>');
                }
                name.extend([" <", &address, ">"]);
            }
        }
        Ok(())
    }
}

impl fmt::Display for TrustedKey {
    /// The key's line, without a line end.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.key)?;
        if let Some(name) = &self.name {
            write!(f, " {name}")?;
        }
        for theft in self.thefts() {
            write!(f, " {STOLEN_AT}{theft}")?;
        }
        self.retired_at.map_or(Ok(()), |period| write!(f, " {RETIRED_AT}{period}"))
    }
}
