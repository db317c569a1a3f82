//! Every fuzz target on its seeds, and on the same few hundred mutations of them in each run.

use evosign_fuzz::{TARGETS, Target};
use libtest_mimic::{Arguments, Failed, Trial};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const CASES: u32 = 500;
/// What lengths, counts and delimiters go wrong with.
const AWKWARD: [&[u8]; 10] = [
    b"\0",
    b"\x80",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"18446744073709551615",
    b"\r",
    b"\n",
    b"\"",
    b"(",
    "\u{202e}".as_bytes(),
];

#[derive(Clone, Debug)]
enum Edit {
    Flip(u8),
    Overwrite(&'static [u8]),
    Insert(&'static [u8]),
    Remove(usize),
    Repeat(usize),
    Cut,
}

fn main() {
    let trials = TARGETS.iter().map(|target| Trial::test(target.name, || survives(target)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

fn survives(target: &Target) -> Result<(), Failed> {
    let seeds = (target.seeds)();
    if let Some(number) = seeds.iter().position(|seed| !(target.check)(seed)) {
        return Err(format!("seed {number} is refused, so its mutations test little").into());
    }
    let config = Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let cases = (0..seeds.len(), prop::collection::vec((any::<Index>(), edits()), 1..4));
    let outcome = TestRunner::new(config).run(&cases, |(seed, edits)| {
        let mut input = seeds[seed].clone();
        edits.iter().for_each(|(place, edit)| edit.apply(place.index(input.len() + 1), &mut input));
        (target.check)(&input);
        Ok(())
    });
    Ok(outcome?)
}

fn edits() -> impl Strategy<Value = Edit> {
    prop_oneof![
        6 => (0..8u8).prop_map(Edit::Flip),
        4 => select(&AWKWARD[..]).prop_map(Edit::Overwrite),
        2 => select(&AWKWARD[..]).prop_map(Edit::Insert),
        2 => (1..40usize).prop_map(Edit::Remove),
        2 => (1..400usize).prop_map(Edit::Repeat),
        1 => Just(Edit::Cut),
    ]
}

impl Edit {
    fn apply(&self, at: usize, input: &mut Vec<u8>) {
        let end = input.len();
        let span = |len: usize| at..end.min(at + len);
        match *self {
            Self::Flip(bit) => input[span(1)].iter_mut().for_each(|byte| *byte ^= 1 << bit),
            Self::Overwrite(bytes) => drop(input.splice(span(bytes.len()), bytes.to_vec())),
            Self::Insert(bytes) => drop(input.splice(span(0), bytes.to_vec())),
            Self::Remove(len) => drop(input.drain(span(len))),
            Self::Repeat(len) => {
                let copy = input[span(len)].to_vec();
                input.splice(span(0), copy);
            }
            Self::Cut => input.truncate(at),
        }
    }
}
