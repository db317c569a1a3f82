//! Runs the target that `EVOSIGN_FUZZ_TARGET` names under libFuzzer, or else lists the targets.
//!
//! The script `run` builds this with coverage. Given a file, it replays that input.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

use evosign_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("EVOSIGN_FUZZ_TARGET").ok();
    TARGETS.iter().find(|target| name.as_deref() == Some(target.name)).unwrap_or_else(|| {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(if name.is_some() { 2 } else { 0 })
    })
});

fn write_seeds() {
    let seeds = (TARGET.seeds)();
    let Some(corpus) = env::var_os("EVOSIGN_FUZZ_CORPUS") else { return };
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.check)(input);
});
