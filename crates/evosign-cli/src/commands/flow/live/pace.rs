//! Paces a source, such as a file, that could go faster than `--rate`.

use std::str::FromStr;
use std::time::{Duration, Instant};

/// After a stall, the pacer catches up on at most this much lost time, to keep the burst small.
const MOST_BEHIND: Duration = Duration::from_millis(20);
/// The assumed size of a packet, for converting bits a second into packets a second.
const USUAL_BITS: f64 = 12_000.0;

/// A sending rate, in packets or bits a second.
#[derive(Clone, Copy)]
pub(super) enum Rate {
    Packets(f64),
    Bits(f64),
    Unlimited,
}

pub(super) struct Pacer {
    rate: Rate,
    next: Instant,
}

impl Rate {
    pub(super) const USUAL: Self = Self::Packets(10_000.0);

    pub(super) fn packets(self) -> f64 {
        match self {
            Self::Packets(packets) => packets,
            Self::Bits(bits) => bits / USUAL_BITS,
            Self::Unlimited => 10.0 * Self::USUAL.packets(),
        }
    }
}

impl FromStr for Rate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase().replace([' ', '_'], "");
        if text == "off" {
            return Ok(Self::Unlimited);
        }
        let text = text.trim_end_matches("/s").trim_end_matches("pps");
        let bits = ["bit", "bps"].iter().find_map(|unit| text.strip_suffix(unit));
        let number = bits.unwrap_or(text);
        let prefixes = [('k', 1e3), ('m', 1e6), ('g', 1e9)];
        let scaled = prefixes
            .iter()
            .find_map(|(prefix, scale)| Some((number.strip_suffix(*prefix)?, *scale)));
        let (number, scale) = scaled.unwrap_or((number, 1.0));
        let rate = number
            .parse()
            .map(|number: f64| number * scale)
            .ok()
            .filter(|rate| (0.01..1e15).contains(rate));
        let rate =
            rate.ok_or("give packets a second such as 5000 or 20k, bits such as 8Mbit, or `off`")?;
        Ok(if bits.is_some() { Self::Bits(rate) } else { Self::Packets(rate) })
    }
}

impl Pacer {
    pub(super) fn new(rate: Rate) -> Self {
        Self { rate, next: Instant::now() }
    }

    /// How long it is until the next packet may go.
    pub(super) fn wait(&self) -> Duration {
        self.next.saturating_duration_since(Instant::now())
    }

    /// How many packets may go together: about a millisecond's worth.
    pub(super) fn burst(&self) -> usize {
        (self.rate.packets() / 1000.0).clamp(1.0, 1024.0) as usize
    }

    /// About how long so many packets take.
    pub(super) fn seconds_for(&self, packets: usize) -> f64 {
        packets as f64 / self.rate.packets()
    }

    pub(super) fn spend(&mut self, packets: &[&[u8]]) {
        let seconds = match self.rate {
            Rate::Packets(rate) => packets.len() as f64 / rate,
            Rate::Bits(rate) => {
                packets.iter().map(|packet| 8.0 * packet.len() as f64).sum::<f64>() / rate
            }
            Rate::Unlimited => return,
        };
        let earliest = Instant::now().checked_sub(MOST_BEHIND).unwrap_or(self.next);
        self.next = self.next.max(earliest) + Duration::from_secs_f64(seconds);
    }
}
