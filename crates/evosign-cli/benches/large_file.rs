//! The whole command on a 1 GiB file in the page cache, beside `minisign`.

mod common;

use std::fs::File;
use std::io::{self, Read};
use std::process::Command;

use common::{EVOSIGN, MEMORY_TARGET_MIB, median, peak_mib, run, verdict};

const ROUNDS: usize = 7;

/// The work, whether the file comes through a pipe, the target, and each program's arguments.
const CASES: [(&str, bool, f64, &str, &str); 4] = [
    ("sign", false, 4.0, "-S -s m.key -m big", "sign --force -k e.key big"),
    ("verify", false, 4.0, "-V -p m.pub -m big", "verify -p e.pub big"),
    (
        "sign from a pipe",
        true,
        1.2,
        "-S -s m.key -m /dev/stdin -x m.sig",
        "sign --force -k e.key -o e.sig -",
    ),
    (
        "verify from a pipe",
        true,
        1.2,
        "-V -p m.pub -m /dev/stdin -x m.sig",
        "verify -p e.pub -s e.sig -",
    ),
];

fn main() -> io::Result<()> {
    println!("\nA 1 GiB file beside minisign, in milliseconds");
    if Command::new("minisign").arg("-v").output().is_err() {
        println!("skipped: minisign is not installed");
        return Ok(());
    }
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = directory.path();
    let mut big = File::create(folder.join("big"))?;
    io::copy(&mut File::open("/dev/urandom")?.take(1 << 30), &mut big)?;
    big.sync_all()?;
    run(folder, "minisign", "-G -W -s m.key -p m.pub", false, |_| ())?;
    run(folder, EVOSIGN, "keygen -o e", false, |_| ())?;

    println!(
        "{:<20} {:>8} {:>8} {:>7} {:>7} {:>9}",
        "", "peer", "evosign", "ratio", "target", "peak MiB"
    );
    for (work, piped, target, theirs, ours) in CASES {
        let mut pairs = Vec::new();
        for _ in 0..ROUNDS {
            pairs.push([
                run(folder, "minisign", theirs, piped, |_| ())?,
                run(folder, EVOSIGN, ours, piped, |_| ())?,
            ]);
        }
        let median = |of: fn(&[f64; 2]) -> f64| median(pairs.iter().map(of));
        let (peer, own, ratio) =
            (median(|pair| pair[0]), median(|pair| pair[1]), median(|pair| pair[0] / pair[1]));
        let mut peak = f64::NAN;
        run(folder, EVOSIGN, ours, piped, |child| peak = peak_mib(child))?;
        let verdict = verdict(ratio >= target && peak < MEMORY_TARGET_MIB);
        println!(
            "{work:<20} {peer:>8.0} {own:>8.0} {ratio:>6.2}x {target:>6.1}x {peak:>9.1} {verdict}"
        );
    }
    Ok(())
}
