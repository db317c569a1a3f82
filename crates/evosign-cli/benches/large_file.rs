//! The whole command on a 1 GiB file in the page cache, beside `minisign`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const EVOSIGN: &str = env!("CARGO_BIN_EXE_evosign");
const ROUNDS: usize = 7;
const MEMORY_TARGET_MIB: f64 = 64.0;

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
        let median = |of: fn(&[f64; 2]) -> f64| {
            let mut samples: Vec<_> = pairs.iter().map(of).collect();
            samples.sort_by(f64::total_cmp);
            samples[ROUNDS / 2]
        };
        let (peer, own, ratio) =
            (median(|pair| pair[0]), median(|pair| pair[1]), median(|pair| pair[0] / pair[1]));
        let mut peak = f64::NAN;
        run(folder, EVOSIGN, ours, piped, |child| peak = peak_mib(child))?;
        let verdict = if ratio >= target && peak < MEMORY_TARGET_MIB { "met" } else { "MISSED" };
        println!(
            "{work:<20} {peer:>8.0} {own:>8.0} {ratio:>6.2}x {target:>6.1}x {peak:>9.1} {verdict}"
        );
    }
    Ok(())
}

/// Milliseconds.
fn run(
    folder: &Path,
    program: &str,
    arguments: &str,
    piped: bool,
    watch: impl FnOnce(&mut Child),
) -> io::Result<f64> {
    let start = Instant::now();
    let cat = || Command::new("cat").arg("big").current_dir(folder).stdout(Stdio::piped()).spawn();
    let mut cat = piped.then(cat).transpose()?;
    let stdin = cat.as_mut().and_then(|cat| cat.stdout.take()).map_or(Stdio::null(), Stdio::from);
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(folder).stdin(stdin);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    drop(command);
    watch(&mut child);
    assert!(child.wait()?.success(), "{program} {arguments}");
    let elapsed = start.elapsed();
    cat.map(|mut cat| cat.wait()).transpose()?;
    Ok(elapsed.as_secs_f64() * 1e3)
}

/// The kernel's high-water mark of resident memory, as last seen before the process ended.
fn peak_mib(child: &mut Child) -> f64 {
    let mut peak = f64::NAN;
    while child.try_wait().is_ok_and(|status| status.is_none()) {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kib = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak = kib.map_or(peak, |kib: f64| kib / 1024.0);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak
}
