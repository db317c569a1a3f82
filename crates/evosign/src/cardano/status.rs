//! Whether a pool can make blocks under its operational certificate, and for how much longer.

use std::time::Duration;

use jiff::Timestamp;

use super::{Genesis, OperationalCertificate};

/// The periods of the keys that cardano-node signs with, which are Sums of depth 6.
const KEY_PERIODS: u64 = 64;

/// Where one slot lies in the life of an operational certificate. Periods are the chain's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CertificateStatus {
    /// Whether the certificate can be used in the slot.
    pub validity: Validity,
    /// The slot's KES period.
    pub period: u64,
    /// The first period in which the pool can make no more blocks: after `maxKESEvolutions`
    /// periods, or after the key's 64 if those are fewer.
    pub end_period: u64,
    /// When the certificate's first period begins, unless that is outside the calendar.
    pub start: Option<Timestamp>,
    /// When `end_period` begins, unless that is outside the calendar.
    pub end: Option<Timestamp>,
    /// The time from the slot to the end, or zero after it.
    pub time_left: Duration,
}

/// Whether an operational certificate can be used in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "a slot is before, inside or after a span")]
pub enum Validity {
    /// Its first period has not begun.
    NotYetValid,
    /// It can be used.
    Valid,
    /// Its last period is over.
    Expired,
}

impl Genesis {
    /// Judges `certificate` in `slot`, which [`slot_at`](Self::slot_at) or a node gives.
    ///
    /// On a network of unknown history, dates are counted from `slot`, taken to begin at `now`. The
    /// issue counter is not judged, since that needs the ledger's state.
    pub fn status(
        &self,
        certificate: &OperationalCertificate,
        slot: u64,
        now: Timestamp,
    ) -> CertificateStatus {
        let period = slot / self.slots_per_period;
        let key_end = certificate.start_period.saturating_add(KEY_PERIODS);
        let end_period = self.end_period(certificate).min(key_end);
        let validity = if period < certificate.start_period {
            Validity::NotYetValid
        } else if period < end_period {
            Validity::Valid
        } else {
            Validity::Expired
        };
        let start_of = |period: u64| {
            let first_slot = period.checked_mul(self.slots_per_period)?;
            let distance = self.length_of(first_slot.abs_diff(slot));
            match self.network {
                Some(network) => network.start_of(first_slot),
                None if first_slot < slot => now.checked_sub(distance).ok(),
                None => now.checked_add(distance).ok(),
            }
        };
        let slots_left = end_period.saturating_mul(self.slots_per_period).saturating_sub(slot);
        CertificateStatus {
            validity,
            period,
            end_period,
            start: start_of(certificate.start_period),
            end: start_of(end_period),
            time_left: self.length_of(slots_left),
        }
    }

    /// How long that many slots last, from the Shelley era on.
    fn length_of(&self, slots: u64) -> Duration {
        const NANOS_PER_SECOND: u128 = 1_000_000_000;
        let nanos = self.slot_length.as_nanos().saturating_mul(slots.into());
        let seconds = u64::try_from(nanos / NANOS_PER_SECOND).unwrap_or(u64::MAX);
        Duration::new(seconds, (nanos % NANOS_PER_SECOND) as u32)
    }
}
