//! The default keys: what each update of the counter key costs over its first 2^20 periods, and
//! how long the keys take to make.

use std::time::Duration;

use evosign::store::{Access, KeyFile};
use evosign::{Schedule, Scheme, SigningKey, Timestamp, hazmat};

use crate::{median, time, verdict};

const PERIODS: u64 = 1 << 20;
/// The last updates are really saved. Saving all would spend an hour on syncs.
const SAVED: u64 = 2048;

pub(crate) fn run() {
    println!("\nThe default keys");
    let every = |seconds| {
        Scheme::for_schedule(
            &Schedule::new(Timestamp::now(), Duration::from_secs(seconds)).unwrap(),
        )
    };
    for (kind, scheme) in
        [("counter", Scheme::default()), ("every 1d", every(86_400)), ("every 1s", every(1))]
    {
        let millis =
            median((0..11).map(|_| time(|| SigningKey::generate(&scheme).unwrap()))) / 1000.0;
        println!("keygen, {kind}: {millis:.1} ms; target 1000 {}", verdict(millis < 1000.0));
    }

    let mut key = SigningKey::generate(&Scheme::default()).unwrap();
    let made = key.progress().clone();
    let (mut worst, mut largest_state, mut micros) = (0, 0, 0.0);
    for _ in 0..PERIODS - SAVED {
        let before = made.done();
        micros += time(|| key.evolve().unwrap());
        worst = worst.max(made.done() - before);
        largest_state = largest_state.max(state_len(&key));
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("default.key");
    let mut file = KeyFile::create(&path, key, &Access::new()).unwrap();
    for _ in 0..SAVED {
        let before = made.done();
        file.evolve().unwrap();
        worst = worst.max(made.done() - before);
        largest_state = largest_state.max(state_len(file.key()));
    }

    let (mean, micros) = (made.done() as f64 / PERIODS as f64, micros / (PERIODS - SAVED) as f64);
    println!("update over 2^20 periods: {mean:.1} base keys and {micros:.0} us in the mean");
    println!("worst update: {worst} base keys; target 32 {}", verdict(worst <= 32));
    // Three blocks of header, and room for three bodies however the two of them alternate.
    let bound = (3 * 4096 + 3 * (largest_state + 16).next_multiple_of(4096)) >> 10;
    let measured = path.metadata().unwrap().len() >> 10;
    println!(
        "key file: {measured} KiB at the end, {bound} KiB at most; target 256 {}",
        verdict(bound < 256)
    );
}

fn state_len(key: &SigningKey) -> usize {
    hazmat::export_secret(key).unwrap().expose().len()
}
