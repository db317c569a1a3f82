//! Wong and Lam's Tables 2 to 13: hashing, chaining, and the rates of flows.

use std::cell::Cell;

use evosign::flow::{Degree, Packets, SignOptions, Signer, Verifier, VerifyOptions};
use evosign::{Scheme, SigningKey, Timestamp, TrustedKey};

use super::hashing::Hashing;
use super::{Range, Size};
use crate::bases::Counted;
use crate::report::{Report, Table};
use crate::watch::{Round, timed};
use crate::{Error, Result, Watch};

const BLOCKS: [u32; 7] = [2, 4, 8, 16, 32, 64, 128];
const SIXTEEN: usize = 3;
const LARGEST: usize = BLOCKS.len() - 1;
/// The degrees of the trees that are measured. 1 stands for a star.
const DEGREES: [u32; 8] = [1, 2, 3, 4, 5, 6, 7, 8];
const RATE_DEGREES: [u32; 4] = [1, 2, 4, 8];
const PAYLOADS: [usize; 4] = [16, 512, 1024, 2048];
const PERIOD_MS: f64 = 50.0;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) degree: u32,
    pub(super) block: u32,
    pub(super) payload: usize,
}

/// Microseconds a block: to sign, to verify, and to verify without the cache.
type Times = [f64; 3];

struct Chaining {
    times: Vec<Times>,
    overheads: Vec<f64>,
}

/// The timings of whole flows that are signed with one real scheme.
struct Rates {
    scheme: String,
    times: Vec<Times>,
}

pub(super) fn run(size: Size, rounds: usize, watch: &Watch) -> Result<Report> {
    let mut report = Report::new("Flows (Wong and Lam)");
    report.note(format!("Medians of {rounds} rounds on one core, with SHA-256."));
    report.note("Chaining is timed with a signature that costs nothing, on packets of 16 bytes, and includes making or parsing them.");
    let hashing = Hashing::measure(rounds, watch)?;
    let chaining = Chaining::measure(rounds, watch)?;
    let schemes = [size.pick(["rsa-512", "rsa-2048", "rsa-2048"]), "dsa-2048"];
    let rates = schemes.iter().map(|scheme| Rates::measure(scheme, rounds, watch));
    let rates = rates.collect::<Result<Vec<_>>>()?;
    hashing.tabulate(&mut report);
    chaining.tabulate(&mut report);
    rates.iter().for_each(|each| each.tabulate(&mut report));
    hashing.judge(&mut report);
    chaining.judge(&mut report);
    judge_rates(&rates, &mut report);
    Ok(report)
}

/// A round that signs `blocks` blocks and verifies them. If `packet_len` is given, it gets the mean
/// length of the packets, and verifying without the cache is timed too.
pub(super) fn round<'a>(
    scheme: &Scheme,
    shape: Shape,
    blocks: u32,
    packet_len: Option<&'a Cell<f64>>,
    watch: &Watch,
) -> Result<Round<'a, 3>> {
    let key = SigningKey::generate_with(scheme, &watch.key_options())?;
    let verifier = |cache| {
        Verifier::new(
            [TrustedKey::new(key.verifying_key().clone())],
            VerifyOptions::recorded().cache(cache),
        )
    };
    let mut verifiers = [true, false].map(verifier);
    let degree = if shape.degree == 1 { Degree::Star } else { Degree::Of(shape.degree) };
    let options =
        SignOptions::new().block(shape.block).degree(degree).max_packet_len(u16::MAX.into());
    let (mut signer, mut packets) = (Signer::new(key, options)?, Packets::new());
    let (payload, now) = (vec![0x5a; shape.payload], Timestamp::now());
    Ok(Box::new(move || {
        packets.clear();
        let (_, signing) = timed(|| {
            (0..blocks * shape.block).try_for_each(|_| signer.push(&payload, now, &mut packets))?;
            signer.flush(now, &mut packets)
        })?;
        let total: usize = packets.iter().map(<[u8]>::len).sum();
        if let Some(len) = packet_len {
            len.set(total as f64 / packets.len() as f64);
        }
        let mut times = [signing, 0.0, 0.0];
        // Without the cache every packet costs a signature check. So only the chaining study, whose
        // signatures cost nothing, times that.
        let used = if packet_len.is_some() { 2 } else { 1 };
        for (verifier, time) in verifiers.iter_mut().zip(&mut times[1..]).take(used) {
            let before = verifier.counts().verified;
            *time = timed(|| {
                verifier.receive_all(packets.iter(), now, |got| drop(std::hint::black_box(got)));
                Ok(())
            })?
            .1;
            if verifier.counts().verified - before != packets.len() as u64 {
                return Err(Error::new("a flow's own packets did not verify"));
            }
        }
        Ok(times.map(|time| time / f64::from(blocks)))
    }))
}

impl Chaining {
    fn measure(rounds: usize, watch: &Watch) -> Result<Self> {
        let scheme = Counted::hollow("ed25519")?.scheme;
        let shapes = DEGREES.iter().flat_map(|degree| BLOCKS.map(|block| (*degree, block)));
        let shapes: Vec<_> = shapes.chain([(2, 1)]).collect();
        let lens = vec![Cell::new(0.0); shapes.len()];
        let works = watch.prepare(shapes.into_iter().zip(&lens), |((degree, block), len)| {
            round(&scheme, Shape { degree, block, payload: 16 }, 512 / block, Some(len), watch)
        })?;
        let times = watch.medians("chaining", rounds, works)?;
        // The packet length in a block of one, which has no chaining overhead.
        let bare = lens[lens.len() - 1].get();
        Ok(Self {
            times,
            overheads: lens.iter().map(|len| (len.get() - bare).max(0.0).round()).collect(),
        })
    }

    fn time(&self, degree: usize, block: usize) -> Times {
        self.times[degree * BLOCKS.len() + block]
    }

    fn overhead(&self, degree: usize, block: usize) -> f64 {
        self.overheads[degree * BLOCKS.len() + block]
    }

    fn tabulate(&self, report: &mut Report) {
        let (axes, section) =
            ((&DEGREES.map(chaining_name)[..], &BLOCKS[..]), report.section("Chaining"));
        for (at, title) in
            ["4: at a signer", "5: at a verifier", "6: at a verifier without a cache"]
                .iter()
                .enumerate()
        {
            let title = format!("Table {title}, microseconds a block");
            let table =
                Table::grid(title, "chaining \\ packets in a block", axes, |degree, block| {
                    self.time(degree, block)[at]
                });
            section.charts.push(table.by_block("microseconds"));
            section.tables.push(table);
        }
        let title = "Table 7: chaining overhead, bytes a packet";
        let table = Table::grid(title, "chaining \\ packets in a block", axes, |degree, block| {
            self.overhead(degree, block)
        });
        section.charts.push(table.by_block("bytes"));
        section.tables.push(table);
    }

    fn judge(&self, report: &mut Report) {
        let trees = || 1..DEGREES.len();
        let star_over_trees = |blocks: std::ops::Range<usize>, at: usize| {
            Range::of(blocks.flat_map(|block| {
                trees().map(move |tree| self.time(0, block)[at] / self.time(tree, block)[at])
            }))
        };
        let (small, large) =
            (star_over_trees(0..LARGEST, 0), star_over_trees(LARGEST..LARGEST + 1, 0));
        report.find(
            "At a signer a star is faster than a tree up to 64 packets a block, and slower than most at 128.",
            "at most 1.05 times any tree's time up to 64, and over 1 times some tree's at 128",
            format!("{small} times; {large} times"),
            small.1 <= 1.05 && large.1 > 1.0,
        );
        let verifying = star_over_trees(0..BLOCKS.len(), 1);
        report.find(
            "At a verifier a star is faster than any tree.",
            "at most 1.05 times any tree's time",
            format!("{verifying} times"),
            verifying.1 <= 1.05,
        );
        let gain = Range::of(
            (0..DEGREES.len())
                .map(|degree| self.time(degree, LARGEST)[2] / self.time(degree, LARGEST)[1]),
        );
        report.find(
            "Caching verified nodes saves most of a verifier's chaining.",
            "at 128 packets, over 2 times faster",
            format!("{gain} times"),
            gain.0 > 2.0,
        );
        let others = (0..DEGREES.len()).filter(|degree| *degree != 1);
        let size = Range::of(others.flat_map(|other| {
            (1..BLOCKS.len())
                .map(move |block| self.overhead(other, block) / self.overhead(1, block))
        }));
        report.find(
            "A tree of degree two has the least overhead.",
            "no other has less from 4 packets on",
            format!("the others have {size} times as much"),
            size.0 >= 1.0,
        );
    }
}

impl Rates {
    /// Times flows with `scheme`. The rows are each degree, then each payload size, and last one
    /// signature for each packet.
    fn measure(scheme: &str, rounds: usize, watch: &Watch) -> Result<Self> {
        let rows = RATE_DEGREES
            .map(|degree| (degree, 1024))
            .into_iter()
            .chain(PAYLOADS.map(|payload| (2, payload)));
        let shapes =
            rows.flat_map(|(degree, payload)| BLOCKS.map(|block| Shape { degree, block, payload }));
        let (parsed, each) = (scheme.parse()?, Shape { degree: 2, block: 1, payload: 1024 });
        let works =
            watch.prepare(shapes.chain([each]), |shape| round(&parsed, shape, 4, None, watch))?;
        Ok(Self {
            scheme: scheme.to_owned(),
            times: watch.medians(&format!("flows with {scheme}"), rounds, works)?,
        })
    }

    /// Packets a second, at the signer (0) or the verifier (1).
    fn rate(&self, side: usize, row: usize, block: usize) -> f64 {
        (1e6 * f64::from(BLOCKS[block]) / self.times[row * BLOCKS.len() + block][side]).round()
    }

    fn rate_of_signing_each(&self, side: usize) -> f64 {
        (1e6 / self.times[self.times.len() - 1][side]).round()
    }

    fn delay_ms(&self, row: usize, block: usize) -> f64 {
        PERIOD_MS + self.times[row * BLOCKS.len() + block][0] / 1e3
    }

    fn tabulate(&self, report: &mut Report) {
        let (scheme, section) =
            (&self.scheme, report.section(format!("Rates with {}", self.scheme)));
        let degrees = [&RATE_DEGREES.map(chaining_name)[..], &["sign each".to_owned()]].concat();
        for (side, verb) in ["signing", "verifying"].into_iter().enumerate() {
            let title = format!(
                "Table {}: {verb} 1,024-byte packets with {scheme}, packets a second",
                8 + side
            );
            let table = Table::grid(
                title,
                "chaining \\ packets in a block",
                (&degrees, &BLOCKS),
                |row, block| match row < RATE_DEGREES.len() {
                    true => self.rate(side, row, block),
                    false => self.rate_of_signing_each(side),
                },
            );
            section.charts.push(table.by_block("packets a second"));
            section.tables.push(table);
        }
        for (side, verb) in ["signing", "verifying"].into_iter().enumerate() {
            let title =
                format!("Table {}: {verb} at degree 2 with {scheme}, packets a second", 10 + side);
            section.tables.push(Table::grid(
                title,
                "payload bytes \\ packets in a block",
                (&PAYLOADS, &BLOCKS),
                |row, block| self.rate(side, RATE_DEGREES.len() + row, block),
            ));
        }
        let title = format!(
            "Table 12: the delay bound with {scheme}, microseconds beyond a period of 50 ms"
        );
        section.tables.push(Table::grid(
            title,
            "chaining",
            (&degrees[1..4], &BLOCKS),
            |row, block| 1e3 * (self.delay_ms(1 + row, block) - PERIOD_MS),
        ));
        let shares = [100, 80, 60, 40, 20, 10];
        let title = format!(
            "Table 13: blocks of 16 with {scheme}, packets a second, scaled to a share of the core"
        );
        let axes = (&["signing", "verifying"][..], &shares.map(|share| format!("{share}%"))[..]);
        section.tables.push(Table::grid(title, "side", axes, |side, share| {
            (self.rate(side, 1, SIXTEEN) * f64::from(shares[share]) / 100.0).round()
        }));
    }
}

fn judge_rates(all: &[Rates], report: &mut Report) {
    let cases = || all.iter().flat_map(|each| [(each, 0), (each, 1)]);
    let gain =
        Range::of(all.iter().map(|each| each.rate(0, 1, LARGEST) / each.rate_of_signing_each(0)));
    report.find(
        "Chaining signs 10 to 100 times faster than a signature for each packet.",
        "at least 10 times, in blocks of 128",
        format!("{gain} times"),
        gain.0 >= 10.0,
    );
    let growth = Range::of(cases().flat_map(|(each, side)| {
        (1..BLOCKS.len())
            .map(move |block| each.rate(side, 1, block) / each.rate(side, 1, block - 1))
    }));
    report.find(
        "Rates rise with the size of a block.",
        "each doubling gains, at degree 2",
        format!("{growth} times"),
        growth.0 > 1.0,
    );
    let spread = Range::of(cases().map(|(each, side)| {
        let rates = Range::of((0..RATE_DEGREES.len()).map(|row| each.rate(side, row, SIXTEEN)));
        rates.1 / rates.0
    }));
    report.find(
        "Rates vary only slightly with the kind of chaining.",
        "the best is within 1.15 times the worst, in blocks of 16",
        format!("{spread} times"),
        spread.1 <= 1.15,
    );
    let fall = Range::of(
        cases().map(|(each, side)| each.rate(side, 4, LARGEST) / each.rate(side, 7, LARGEST)),
    );
    report.find(
        "Rates fall as packets grow.",
        "16 bytes go faster than 2,048, in blocks of 128",
        format!("{fall} times"),
        fall.0 > 1.0,
    );
    let delay = Range::of(
        all.iter().map(|each| 100.0 * (each.delay_ms(1, LARGEST) / each.delay_ms(1, 0) - 1.0)),
    );
    report.find(
        "The delay bound hardly depends on the size of a block.",
        "under 5% more at 128 packets than at 2",
        format!("{delay}% more"),
        delay.1 < 5.0,
    );
    let [rsa, dsa] = [0, 1].map(|at| all[at].rate(1, 1, SIXTEEN) / all[at].rate(0, 1, SIXTEEN));
    report.find(
        "With RSA a flow verifies faster than it is signed, and with DSA slower.",
        "in blocks of 16",
        format!("{} and {} times the rate of signing", Range(rsa, rsa), Range(dsa, dsa)),
        rsa > 1.0 && dsa < 1.0,
    );
}

fn chaining_name(degree: u32) -> String {
    if degree == 1 { "star".to_owned() } else { format!("tree of degree {degree}") }
}
