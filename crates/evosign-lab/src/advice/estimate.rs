//! The costs of every candidate on this machine, within seconds.
//!
//! A large tree over RSA takes hours to walk. So the bases are timed alone, each construction is
//! walked over a hollow base, and its counts of base operations put the two together.

use std::collections::HashMap;

use super::{Costs, Periods, Question};
use crate::bases::Counted;
use crate::report::Report;
use crate::schemes::{Operation, Walked};
use crate::stats::median;
use crate::{Bench, Result, Watch};

const BASES: [&str; 7] =
    ["ml-dsa-44", "ed25519", "ecdsa-p256", "rsa-2048", "rabin-2048", "dsa-2048", "effs(128, 1)"];
const BASE_TRIALS: usize = 12;
/// How many signatures are timed for each base key: enough that most come after eFFS has built its
/// tables.
const BASE_SIGNATURES: usize = 200;
/// How many periods are taken to be used if their number is unknown, as in the paper.
const USED_IF_UNKNOWN: u64 = 255;
const MOST_WALKED: u64 = 1024;
/// The greatest height of a tree in a product, which bounds the time that its key takes to make.
const MOST_HEIGHT: u32 = 14;
/// A single tree may exceed `MOST_HEIGHT` if its key takes at most this many microseconds to make.
const LONGEST_KEYGEN: f64 = 60e6;
/// What each further level of a tree adds to a signature.
const HASH_BYTES: usize = 32;

/// A scheme whose signatures are small enough.
pub(super) struct Fit {
    pub(super) scheme: String,
    pub(super) periods: u64,
    pub(super) signature_bytes: usize,
    /// Whether `MOST_HEIGHT` ended the search, and not the limit on size.
    pub(super) taller_fits: bool,
}

/// Estimates the costs of every candidate scheme. `keygen_seconds` gets the time to make each
/// evolving key.
pub(super) fn all(
    question: &Question,
    keygen_seconds: &mut HashMap<String, f64>,
    report: &mut Report,
    watch: &Watch,
) -> Result<Vec<Costs>> {
    let counted =
        bases_for(question).iter().map(|name| Counted::new(name)).collect::<Result<Vec<_>>>()?;
    let bench = |periods, trials| Bench { schemes: Vec::new(), periods, trials, textbook: false };
    let bases = bench(BASE_SIGNATURES, BASE_TRIALS).walk(&counted, "timing the bases", watch)?;
    let (used, most) = match question.periods {
        Periods::Known(periods) => (periods, periods),
        Periods::Unknown => (USED_IF_UNKNOWN, u32::MAX.into()),
    };
    report.note(match question.periods {
        Periods::Known(periods) => {
            format!("Microseconds on one core here, for keys of {periods} periods.")
        }
        Periods::Unknown => format!(
            "Microseconds on one core here, for keys of 2^32 - 1 periods of which {used} are used."
        ),
    });

    let mut all = Vec::new();
    for base in &bases {
        let (keygen, sign, verify) =
            (base.keygen.mean(), median(&base.sign.times), median(&base.verify.times));
        let cost = |own: &Operation| {
            let [keys, signatures, verifications] = own.counts();
            own.mean() + keys * keygen + signatures * sign + verifications * verify
        };
        let of = |walked: &Walked, evolves, [renewal, sign, verify]: [f64; 3]| {
            let (scheme, signature_bytes) = (walked.scheme.clone(), Some(walked.signature_bytes));
            Costs { scheme, evolves, renewal, sign, verify, signature_bytes }
        };
        all.push(of(base, false, [keygen, sign, verify]));

        let hollow = constructions(&base.scheme, keygen, most)
            .into_iter()
            .map(|each| Counted::hollow(&each));
        let hollow = hollow.collect::<Result<Vec<_>>>()?;
        let walk = bench(used.min(MOST_WALKED) as usize, 1);
        for mut each in walk.walk(&hollow, "counting the constructions' work", watch)? {
            // An epoch of MMM is one hash deeper than the one before.
            if each.scheme.starts_with("mmm") {
                each.signature_bytes +=
                    HASH_BYTES * (most.ilog2() - used.min(MOST_WALKED).ilog2()) as usize;
            }
            keygen_seconds.insert(each.scheme.clone(), cost(&each.keygen) / 1e6);
            let renewal =
                (cost(&each.keygen) + (used - 1) as f64 * cost(&each.update)) / used as f64;
            all.push(of(&each, true, [renewal, cost(&each.sign), cost(&each.verify)]));
        }
    }
    Ok(all)
}

/// The single tree with the most periods that meets the question's limit on size, whatever number
/// of periods it asks for. Only heights that `all` always proposes are considered.
pub(super) fn tallest_fitting_tree(question: &Question, watch: &Watch) -> Result<Option<Fit>> {
    let Some(most) = question.max_signature_bytes else { return Ok(None) };
    let bases = bases_for(question);
    let lowest = bases.iter().map(|base| Counted::hollow(&format!("isum(1, {base})")));
    let bench = Bench { schemes: Vec::new(), periods: 2, trials: 1, textbook: false };
    let lowest = bench.walk(&lowest.collect::<Result<Vec<_>>>()?, "sizing signatures", watch)?;
    let smallest = lowest.iter().map(|walked| walked.signature_bytes).zip(bases).min();
    Ok(smallest.and_then(|(bytes, base)| {
        let spare_levels = most.checked_sub(bytes)? / HASH_BYTES;
        let added_levels = spare_levels.min(MOST_HEIGHT as usize - 1);
        Some(Fit {
            scheme: format!("isum({}, {base})", 1 + added_levels),
            periods: 2 << added_levels,
            signature_bytes: bytes + HASH_BYTES * added_levels,
            taller_fits: spare_levels > added_levels,
        })
    }))
}

fn bases_for(question: &Question) -> &'static [&'static str] {
    if question.post_quantum { &BASES[..1] } else { &BASES }
}

/// The expressions of the candidate constructions over `base`, each with at least `periods`
/// periods.
fn constructions(base: &str, base_keygen: f64, periods: u64) -> Vec<String> {
    let height = periods.next_power_of_two().ilog2();
    let mut all =
        vec![format!("mmm({}, {base})", periods.ilog2() + 1), format!("bmtree({height}, {base})")];
    let fewest = height.div_ceil(MOST_HEIGHT);
    all.extend((fewest..=height.min(fewest.max(2))).map(|trees| product(base, height, trees)));
    if fewest > 1 && base_keygen * (1u64 << height) as f64 <= LONGEST_KEYGEN {
        all.push(product(base, height, 1));
    }
    all
}

/// The expression for a product of `trees` iterated sums, whose heights add up to `height` and are
/// as equal as possible. One tree alone is a plain iterated sum.
fn product(base: &str, height: u32, trees: u32) -> String {
    let top = height.div_ceil(trees);
    match trees {
        1 => format!("isum({top}, {base})"),
        _ => format!("product(isum({top}, {base}), {})", product(base, height - top, trees - 1)),
    }
}
