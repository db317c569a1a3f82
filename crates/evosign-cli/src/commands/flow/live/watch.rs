//! What `flow recv` tells of a feed while it runs: its counters, and a few lines on stderr.

use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::flow::{Rejection, Verifier};

use super::figures::{Figures, Reading};
use crate::commands::flow::receiver::Receiver;
use crate::commands::flow::tally::{explain, sources_of_rejections};
use crate::say;

/// A block from which nothing has come for this long has been sent in full, so the rest is lost.
pub(super) const STILL_ARRIVING: Duration = Duration::from_secs(2);
const SILENCE: Duration = Duration::from_secs(5);
/// Loss and silence are each mentioned no more often.
const REPEAT_AFTER: Duration = Duration::from_secs(60);

pub(super) struct Watch {
    /// When a packet with a payload last verified, or else when the receiver started.
    last_verified: Instant,
    verified: u64,
    verified_bytes: u64,
    /// What was lost at the previous `comment`, and at the last warning.
    lost_before: u64,
    lost_when_said: u64,
    loss: Topic,
    silence: Topic,
    is_silent: bool,
    said_rejections: Vec<Rejection>,
}

/// When something was last mentioned.
#[derive(Default)]
struct Topic(Option<Instant>);

impl Watch {
    pub(super) fn new() -> Self {
        Self {
            last_verified: Instant::now(),
            verified: 0,
            verified_bytes: 0,
            lost_before: 0,
            lost_when_said: 0,
            loss: Topic::default(),
            silence: Topic::default(),
            is_silent: false,
            said_rejections: Vec::new(),
        }
    }

    /// Call this after each batch, with the bytes of its verified payloads. It mentions the first
    /// packet that verifies, and the first rejection of each kind.
    pub(super) fn note_batch(&mut self, verifier: &Verifier, bytes: u64) {
        let counts = verifier.counts();
        self.verified_bytes += bytes;
        if counts.verified > self.verified {
            if std::mem::take(&mut self.is_silent) || self.verified == 0 {
                say::note("packets are verifying");
            }
            (self.verified, self.last_verified) = (counts.verified, Instant::now());
        }
        for (reason, _) in counts.rejections().filter(|(_, count)| *count > 0) {
            if !self.said_rejections.contains(&reason) {
                self.said_rejections.push(reason);
                let source = verifier.rejected_sources().latest;
                let source = source.map_or(String::new(), |at| format!(" (the latest from {at})"));
                say::warning(format_args!("rejecting packets: {}{source}", explain(reason)));
            }
        }
    }

    /// Mentions loss and silence. Call it at intervals that a packet out of order does not outlast.
    pub(super) fn comment(&mut self, verifier: &Verifier) {
        let lost = lost_so_far(verifier);
        let surely_lost = lost.min(std::mem::replace(&mut self.lost_before, lost));
        if surely_lost > self.lost_when_said && self.loss.is_due() {
            self.lost_when_said = surely_lost;
            let verified = self.verified;
            say::warning(format_args!(
                "packets are being lost: {lost} so far, and {verified} verified"
            ));
        }
        let has_ended = verifier.flows().next().is_some_and(|latest| latest.has_ended);
        let quiet = self.last_verified.elapsed();
        if quiet >= SILENCE && !has_ended && !self.is_silent && self.silence.is_due() {
            self.is_silent = true;
            say::note(format_args!("no packet has verified for {} s", quiet.as_secs()));
        }
    }

    /// The figures, with `lost` as given.
    pub(super) fn figures(
        &self,
        Receiver { verifier, tally, .. }: &Receiver,
        lost: u64,
    ) -> Figures {
        use Reading::{Level, Since, Text, Total, Totals};
        let (counts, sources) = (verifier.counts(), verifier.rejected_sources());
        let reasons = counts.rejections().map(|(reason, count)| (reason.to_string(), count));

        let mut figures = Figures::new("recv");
        for (name, reading, help) in [
            ("verified", Total(counts.verified), "Packets that verified."),
            ("verified_bytes", Total(self.verified_bytes), "The bytes of their payloads."),
            (
                "seconds_since_verified",
                Since(self.last_verified),
                "Seconds since a packet verified, or else since the start.",
            ),
            ("lost", Level(lost), "Packets that are missing. It falls when one comes late."),
            ("duplicate", Total(counts.duplicate), "Sound packets that came again."),
            ("rejected", Total(counts.rejected), "Packets that were rejected."),
            ("rejections", Totals("reason", reasons.collect()), "Rejected packets, by reason."),
            (
                "rejected_from",
                Totals("source", sources_of_rejections(verifier)),
                "Rejected packets, for each of the first 32 hosts that sent any, and the others.",
            ),
            ("last_rejected_from", Text(sources.latest.map(|source| source.to_string())), ""),
            ("held", Level(counts.held), "Packets that wait for the proof of their period."),
            ("dropped", Total(counts.dropped), "Packets not checked, for want of budget or room."),
            ("late", Total(tally.late), "Packets that came too late for the output file."),
            ("unsent", Total(tally.unsent), "Datagrams that could not be forwarded."),
            (
                "incomplete_datagrams",
                Level(tally.incomplete_datagrams),
                "Datagrams that are not forwarded, since they lack a piece.",
            ),
            ("overflows", Total(tally.overflows), "Times that the receive buffer was full."),
            (
                "flows_heard",
                Total(counts.flows),
                "Flows that were heard: one for each run of a sender.",
            ),
            (
                "keys_unread",
                Level(tally.are_keys_unread.into()),
                "1 if the public keys could not be read again, so that the old ones are used.",
            ),
        ] {
            figures.add(name, reading, help);
        }
        if let Some(latest) = verifier.flows().next() {
            figures.add("period", Level(*latest.periods.end()), "The period of the latest flow.");
        }
        figures
    }
}

impl Topic {
    /// Whether it may be mentioned now. If so, that is noted.
    fn is_due(&mut self) -> bool {
        let is_due = self.0.is_none_or(|said| said.elapsed() >= REPEAT_AFTER);
        if is_due {
            self.0 = Some(Instant::now());
        }
        is_due
    }
}

/// The packets that are yet to come of blocks that are still arriving.
pub(super) fn awaited(verifier: &Verifier) -> u64 {
    verifier.awaited(Timestamp::now() - STILL_ARRIVING)
}

/// The missing packets, without those that are [`awaited`].
pub(super) fn lost_so_far(verifier: &Verifier) -> u64 {
    verifier.counts().lost.saturating_sub(awaited(verifier))
}
