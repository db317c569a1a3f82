//! Plays random histories of a host against the real sealer and the real audit, on a clock of its own.
//!
//! An honest history must be valid. One in which the [`oracle`] misses a protected line, or finds it
//! in the wrong place, must not be. `EVOSIGN_HISTORIES=FIRST..END` chooses the seeds.

mod host;
mod oracle;
mod sealing;
mod slices;
mod tampering;
mod version_1;

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::log::{FindingKind, Status};
use host::Host;

#[derive(Default, Debug)]
struct Tally {
    honest: u64,
    /// Those in which the oracle found a protected line lost or misplaced.
    tampered: u64,
    /// The thief's work did no harm that the oracle counts.
    harmless: u64,
    begun_by_version_1: u64,
    wrong: Vec<u64>,
}

/// SplitMix64.
struct Dice(u64);

#[test]
fn random_histories() {
    let seeds = std::env::var("EVOSIGN_HISTORIES").map_or(0..2000, |text| {
        let (first, end) = text.split_once("..").expect("FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let tally = play_all(seeds.clone());
    println!("{tally:?}");
    assert!(tally.wrong.is_empty(), "wrong verdicts for the seeds {:?}", tally.wrong);
    // The test would be idle if the thief rarely did harm, or the oracle rarely saw it.
    let count = seeds.end - seeds.start;
    assert!(
        count < 1000
            || [tally.honest, tally.tampered, tally.begun_by_version_1]
                .iter()
                .all(|own| *own > count / 6)
    );
}

#[test]
fn rare_histories() {
    let tally = Mutex::default();
    for seed in [65801, 68220, 73689, 195372] {
        play(seed, &tally);
    }
    assert_eq!(tally.into_inner().unwrap().wrong, [0; 0]);
}

fn play_all(seeds: Range<u64>) -> Tally {
    let (next, tally) = (AtomicU64::new(seeds.start), Mutex::new(Tally::default()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let seed = next.fetch_add(1, Ordering::Relaxed)
                    && seed < seeds.end
                {
                    play(seed, &tally);
                }
            });
        }
    });
    tally.into_inner().unwrap()
}

fn play(seed: u64, tally: &Mutex<Tally>) {
    let mut host = Host::new(Dice(seed));
    let is_begun_by_version_1 = host.is_on_version_1();
    for _ in 0..3 + host.dice.below(25) {
        host.live_a_little();
    }
    host.seal_for_sure();
    let is_honest = host.dice.one_in(2);
    let protected = host.protected();
    if !is_honest {
        host.break_in();
    }
    host.stop_adding_logs();
    for _ in 0..host.dice.below(3) * host.dice.below(3) {
        host.live_a_little();
    }

    let (verdict, is_intact) =
        (host.audit(), oracle::is_intact(&protected, &host.names, host.now()));
    let is_right = if is_honest {
        // Once every line has expired there is nothing to prove, and the verdict says so.
        let is_idle = !protected.iter().any(|log| log.kept_until > host.now());
        let is_excused = |kind| is_idle && kind == FindingKind::NothingProven;
        let is_calm = |kind: FindingKind| match kind {
            // A sealer that has not been told the retention cannot know that a loss is allowed.
            FindingKind::Alarm => host.sealing.is_retention_unsigned(),
            _ => kind.status() == Status::Valid || is_excused(kind),
        };
        is_intact && verdict.findings.iter().all(|finding| is_calm(finding.kind))
    } else {
        is_intact || verdict.status() != Status::Valid
    };

    let mut tally = tally.lock().unwrap();
    tally.begun_by_version_1 += u64::from(is_begun_by_version_1);
    match (is_honest, is_intact) {
        (true, _) => tally.honest += 1,
        (false, false) => tally.tampered += 1,
        (false, true) => tally.harmless += 1,
    }
    if !is_right {
        tally.wrong.push(seed);
        println!("seed {seed}: honest {is_honest}, intact {is_intact}\n{}", host.story.join("\n"));
        for file in &verdict.files {
            println!(
                "  {} holds {} lines of {}",
                file.file.display(),
                file.sealed_lines,
                file.sealed_as.display()
            );
        }
        for finding in &verdict.findings {
            println!("  => {} {:?} {}", finding.kind, finding.file, finding.message);
        }
    }
}

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % end as u64) as usize
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}
