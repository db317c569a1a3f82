//! Wong and Lam's Tables 2 and 3: the time of a hash by the size of its input.
//!
//! They time MD5, and we time SHA-256, which flows use. Both pad their input with at least 9 bytes
//! to blocks of 64, so both need one more block from 56 bytes and another from 120.

use std::hint::black_box;

use sha2::{Digest, Sha256};

use super::Range;
use crate::report::{Report, Table, figure};
use crate::stats::median;
use crate::watch::{Round, time_each};
use crate::{Result, Watch};

const SMALL: [usize; 16] = [8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128];
const LARGE: [usize; 7] = [128, 256, 512, 1024, 2048, 4096, 8192];
/// One hash is too short for the clock, so a round times this many.
const HASHES_A_ROUND: usize = 500;

/// Microseconds a hash, for each of the sizes.
pub(super) struct Hashing {
    small: Vec<f64>,
    large: Vec<f64>,
}

impl Hashing {
    pub(super) fn measure(rounds: usize, watch: &Watch) -> Result<Self> {
        let works = SMALL.into_iter().chain(LARGE).map(round).collect();
        let mut small = watch.medians("hashing", rounds, works)?.concat();
        let large = small.split_off(SMALL.len());
        Ok(Self { small, large })
    }

    pub(super) fn tabulate(&self, report: &mut Report) {
        let section = report.section("Hashing");
        for (title, sizes, times) in [
            ("Table 2: hashing a small input, microseconds", &SMALL[..], &self.small),
            ("Table 3: hashing a large input, microseconds", &LARGE[..], &self.large),
        ] {
            let axes = (&["SHA-256"][..], sizes);
            let table = Table::grid(title, "hash \\ bytes", axes, |_, size| times[size]);
            section.charts.push(table.lines("bytes of input", "microseconds"));
            section.tables.push(table);
        }
    }

    pub(super) fn judge(&self, report: &mut Report) {
        let blocks = |size: usize| (size + 9).div_ceil(64);
        let [one, two, three] = [1, 2, 3].map(|count| {
            let step = SMALL.iter().zip(&self.small).filter(|(size, _)| blocks(**size) == count);
            median(&step.map(|(_, time)| *time).collect::<Vec<_>>())
        });
        let rises = [two / one, three / two];
        report.find(
            "The time to hash a small input rises in steps.",
            "the median grows over 1.1 times at 56 bytes, and again at 120",
            format!("{} and {} times", figure(rises[0]), figure(rises[1])),
            rises.iter().all(|rise| *rise > 1.1),
        );
        let from_1024 = LARGE.iter().zip(&self.large).filter(|(size, _)| **size >= 1024);
        let per_kib = Range::of(from_1024.map(|(size, time)| 1024.0 * time / *size as f64));
        report.find(
            "From 1,024 bytes on, the time to hash is linear in the size.",
            "the most that a byte takes is within 1.2 times the least",
            format!("{per_kib} microseconds for each 1,024 bytes"),
            per_kib.1 <= 1.2 * per_kib.0,
        );
    }
}

fn round(size: usize) -> Round<'static, 1> {
    let input = vec![0x5a; size];
    Box::new(move || Ok([time_each(HASHES_A_ROUND, |_| Ok(Sha256::digest(black_box(&input))))?]))
}
