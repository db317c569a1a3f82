//! The library's speed targets, each as a ratio to a peer measured in the same run.
//!
//! `cargo bench --bench ratios -- kes` runs only the sections whose names contain `kes`.

mod constructions;
mod default_key;
mod flows;
mod kes;

use std::hint::black_box;
use std::time::Instant;

fn main() {
    let filters: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let sections: [(&str, fn()); 5] = [
        ("kes", kes::run),
        ("constructions", constructions::run),
        ("default-key", default_key::run),
        ("flows", flows::run),
        ("effs", flows::five_schemes),
    ];
    for (name, run) in sections {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            run();
        }
    }
}

/// Microseconds.
fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64() * 1e6
}

/// Microseconds for each of `count` calls.
fn time_each<T>(count: usize, mut work: impl FnMut(usize) -> T) -> f64 {
    time(|| (0..count).for_each(|n| _ = black_box(work(n)))) / count as f64
}

fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The medians of two timings, and of the first over the second.
struct Comparison {
    first: f64,
    second: f64,
    ratio: f64,
}

/// Takes turns, so that a machine whose speed drifts affects both alike.
fn compare(
    rounds: usize,
    mut first: impl FnMut() -> f64,
    mut second: impl FnMut() -> f64,
) -> Comparison {
    let pairs: Vec<_> = (0..=rounds).map(|_| (first(), second())).skip(1).collect();
    Comparison {
        first: median(pairs.iter().map(|pair| pair.0)),
        second: median(pairs.iter().map(|pair| pair.1)),
        ratio: median(pairs.iter().map(|pair| pair.0 / pair.1)),
    }
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}
