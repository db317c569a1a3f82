//! The delay that signing adds to a live flow (Wong and Lam, section 2.5).

use std::hint::black_box;
use std::time::{Duration, Instant};

use super::{SignOptions, Signer};
use crate::flow::Packets;
use crate::flow::wire::MAX_PACKET_LEN;
use crate::{Error, Result, SigningKey, Timestamp};

const SAMPLE_PACKETS: u32 = 64;

/// The time that it takes to close a block, which means signing it and writing its packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Costs {
    /// The time to sign the block's root.
    pub signature: Duration,
    /// The time to hash one packet, place it in the tree and write it out.
    pub packet: Duration,
}

impl Costs {
    /// Costs that are known already.
    pub fn new(signature: Duration, packet: Duration) -> Self {
        Self { signature, packet }
    }

    /// Times a few blocks of payloads of `payload_len` on this machine, and throws them away.
    pub fn measure(key: &SigningKey, payload_len: usize) -> Result<Self> {
        let options = SignOptions::new().block(SAMPLE_PACKETS).max_packet_len(MAX_PACKET_LEN);
        let (mut signer, mut out) = (Signer::new(key.duplicate()?, options)?, Packets::new());
        let payload = vec![0; payload_len.min(signer.largest_payload())];
        let mut median = |packets| {
            let mut times = [Duration::ZERO; 3];
            for time in &mut times {
                out.clear();
                let start = Instant::now();
                (0..packets)
                    .try_for_each(|_| signer.push(&payload, Timestamp::UNIX_EPOCH, &mut out))?;
                signer.flush(Timestamp::UNIX_EPOCH, black_box(&mut out))?;
                *time = start.elapsed();
            }
            times.sort_unstable();
            Ok::<_, Error>(times[1])
        };
        let (signature, block) = (median(1)?, median(SAMPLE_PACKETS)?);
        Ok(Self { signature, packet: block.saturating_sub(signature) / (SAMPLE_PACKETS - 1) })
    }

    /// The longest that a packet waits, if each block stays open for `period` and gathers at most
    /// `packets`. `period` is the time given to [`SignOptions::close_after`], not a key's period.
    pub fn delay_bound(&self, period: Duration, packets: u32) -> Duration {
        period.saturating_add(self.signature).saturating_add(self.packet.saturating_mul(packets))
    }

    /// The longest time to give [`SignOptions::close_after`] so that no packet waits more than
    /// `delay`, at `rate` packets a second. Fails if a block could then not be signed before the
    /// next is due.
    pub fn period_for(&self, delay: Duration, rate: f64) -> Result<Duration> {
        let (signature, load) =
            (self.signature.as_secs_f64(), self.packet.as_secs_f64() * rate.max(0.0));
        let period = (delay.as_secs_f64() - signature) / (1.0 + load);
        if period > signature + load * period {
            return Ok(Duration::try_from_secs_f64(period).unwrap_or(delay));
        }
        let least = Duration::try_from_secs_f64(2.0 * signature / (1.0 - load)).ok();
        Err(Error::DelayTooShort { least })
    }
}
