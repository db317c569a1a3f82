//! The verdict on all that a verifier has seen.

use std::fmt;

use super::Verifier;
use crate::key::is_before_theft;
use crate::{Fingerprint, TrustedKey};

/// Whether the flows that a verifier has seen can be relied on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub enum Verdict {
    /// Every packet verified, and none between them is missing.
    Valid,
    /// No packet was rejected, but something is missing or unchecked. There is at least one gap.
    Incomplete(Vec<Gap>),
    /// Packets were rejected. Only those that verified were delivered.
    Rejected,
    /// Packets of a stolen period were delivered before the verifier learnt of the theft.
    Stolen,
    /// Packets of a retired period were delivered before the verifier learnt of the retirement.
    Retired,
}

/// A reason why a verdict is incomplete. Displayed as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each one's sentence documents it")]
pub enum Gap {
    NoFlow,
    OnlyTheEnd,
    NotForwarded,
    Lost,
    Unchecked,
    NoStart,
    NoEnd,
    CutShort,
    Late,
    CheckedInPart,
    KeyRemoved,
    KeysUnread,
    NoPiece,
}

/// Facts about the reception that only the caller knows, for [`Verifier::verdict`]. The default
/// says that nothing went wrong outside the verifier.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Reception {
    /// The recording ends in the middle of a packet.
    pub is_cut_short: bool,
    /// Packets that verified, but came too late for the output: see
    /// [`Sorter::late`](crate::flow::Sorter::late).
    pub late: u64,
    /// Datagrams that verified, but were not passed on.
    pub not_forwarded: u64,
    /// The trusted keys have changed, but could not be read again. A theft may be among the changes.
    pub are_keys_unread: bool,
    /// Packets that could not be given to the verifier, as when a capture has only their start.
    pub unchecked: u64,
}

impl Verifier {
    /// Judges all that has been received so far, by the keys that are trusted now.
    pub fn verdict(&self, reception: &Reception) -> Verdict {
        let counts = self.counts();
        if self.has_delivered_stolen() {
            return Verdict::Stolen;
        }
        if self.has_delivered_retired() {
            return Verdict::Retired;
        }
        if counts.rejected > 0 {
            return Verdict::Rejected;
        }
        let gaps = [
            (counts.flows == 0, Gap::NoFlow),
            (counts.verified == 0 && counts.before_joining > 0, Gap::OnlyTheEnd),
            (reception.not_forwarded > 0, Gap::NotForwarded),
            (counts.lost > 0, Gap::Lost),
            (counts.held + counts.dropped > 0 || reception.unchecked > 0, Gap::Unchecked),
            (self.options.wants_all && counts.before_joining > 0, Gap::NoStart),
            (self.options.wants_all && counts.unfinished_flows > 0, Gap::NoEnd),
            (reception.is_cut_short, Gap::CutShort),
            (reception.late > 0, Gap::Late),
            (counts.partly_verified > 0, Gap::CheckedInPart),
            (self.has_delivered_untrusted(), Gap::KeyRemoved),
            (reception.are_keys_unread, Gap::KeysUnread),
            // A lost packet explains that already.
            (counts.lacks_a_piece && counts.lost == 0, Gap::NoPiece),
        ];
        let gaps: Vec<_> =
            gaps.into_iter().filter_map(|(is_so, gap)| is_so.then_some(gap)).collect();
        if gaps.is_empty() { Verdict::Valid } else { Verdict::Incomplete(gaps) }
    }

    pub(super) fn has_delivered_stolen(&self) -> bool {
        self.was_stolen_by_earlier_keys || self.has_delivered_from(TrustedKey::stolen_at)
    }

    pub(super) fn has_delivered_retired(&self) -> bool {
        self.was_retired_by_earlier_keys || self.has_delivered_from(TrustedKey::retired_at)
    }

    /// Whether a packet was delivered of the period that `end` gives for its key, or of a later one.
    fn has_delivered_from(&self, end: fn(&TrustedKey) -> Option<u64>) -> bool {
        self.flows.latest_periods().any(|(key, period)| {
            self.trusted(key).is_some_and(|trusted| !is_before_theft(period, end(trusted)))
        })
    }

    fn has_delivered_untrusted(&self) -> bool {
        self.flows.latest_periods().any(|(key, _)| self.trusted(key).is_none())
    }

    fn trusted(&self, key: Fingerprint) -> Option<&TrustedKey> {
        self.keys.iter().find(|trusted| trusted.key().fingerprint() == key)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoFlow => "no flow was found",
            Self::OnlyTheEnd => "only the end of a flow was heard",
            Self::NotForwarded => "some datagrams were not forwarded",
            Self::Lost => "packets are missing",
            Self::Unchecked => "some packets could not be checked",
            Self::NoStart => "the start of a flow is missing",
            Self::NoEnd => "the end of a flow is missing",
            Self::CutShort => "the recording is cut short",
            Self::Late => "some packets came too late for the output, or belong to another flow",
            Self::CheckedInPart => "signatures were checked only in part",
            Self::KeyRemoved => "packets were passed on from a key that is no longer trusted",
            Self::NoPiece => "a datagram lacks a piece",
            Self::KeysUnread => {
                "the public keys could not be read again, so the old ones were used"
            }
        })
    }
}
