//! What ten thousand logs cost: to audit, to seal after a rotation, for one more line, and when idle.

#[allow(dead_code, reason = "shared with the other benchmarks")]
mod common;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use common::{EVOSIGN, median, run, verdict};

const COUNTS: [usize; 2] = [1000, 10_000];
const SEAL: &str = "log seal -k log.key --create --seals seals logs";
const VERIFY: &str = "log verify -p log.pub --seals seals logs";
const IDLE: Duration = Duration::from_secs(60);

fn main() -> io::Result<()> {
    println!("\n1,000 and 10,000 logs of 50 lines, in milliseconds");
    for (name, header) in
        [("all different", ""), ("with a shared first line", "#Fields: date time message\n")]
    {
        let folders = [sealed(COUNTS[0], header)?, sealed(COUNTS[1], header)?];
        let both = |arguments| {
            Ok([time(folders[0].path(), arguments)?, time(folders[1].path(), arguments)?])
        };
        report(&format!("audit, {name}"), (0..7).map(|_| both(VERIFY)))?;

        let rotate_all = |round| {
            (0..2).try_for_each(|side| rotate(folders[side].path(), COUNTS[side], header, round))
        };
        report(
            &format!("seal after all were rotated, {name}"),
            (1..=3).map(|round| rotate_all(round).and_then(|()| both(SEAL))),
        )?;
        rotate_all(4)?;
        report(&format!("audit before that seal, {name}"), (0..3).map(|_| both(VERIFY)))?;
    }
    follow()
}

fn report(work: &str, rounds: impl Iterator<Item = io::Result<[f64; 2]>>) -> io::Result<()> {
    let rounds = rounds.collect::<io::Result<Vec<_>>>()?;
    let [few, many] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
    let ratio = median(rounds.iter().map(|[few, many]| many / few));
    println!(
        "{work:<55} {few:>5.0} and {many:>6.0}: {ratio:.1}x; target 12x {}",
        verdict(ratio <= 12.0)
    );
    Ok(())
}

fn time(folder: &Path, arguments: &str) -> io::Result<f64> {
    run(folder, EVOSIGN, arguments, false, |_| ())
}

fn sealed(count: usize, header: &str) -> io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    fs::create_dir(folder.path().join("logs"))?;
    rotate(folder.path(), count, header, 0)?;
    time(folder.path(), SEAL)?;
    Ok(folder)
}

/// Gives every log a new file. The rotations of the rounds before stay.
fn rotate(folder: &Path, count: usize, header: &str, round: usize) -> io::Result<()> {
    for n in 0..count {
        let path = folder.join(format!("logs/f{n}.log"));
        if round > 0 {
            fs::rename(&path, path.with_extension(format!("log-2027010{round}")))?;
        }
        let lines: String =
            (0..50).map(|line| format!("host{n:05} round {round} line {line}\n")).collect();
        fs::write(path, header.to_owned() + &lines)?;
    }
    Command::new("sync").status().map(drop)
}

fn follow() -> io::Result<()> {
    let folder = sealed(COUNTS[1], "")?;
    let mut command = Command::new(EVOSIGN);
    let mut follower = command
        .args(SEAL.split(' '))
        .arg("--follow")
        .current_dir(&folder)
        .stderr(Stdio::null())
        .spawn()?;
    let read = |file: &str, word: usize| {
        let text = fs::read_to_string(format!("/proc/{}/{file}", follower.id()))?;
        text.split_whitespace()
            .nth(word)
            .and_then(|number| number.parse::<f64>().ok())
            .ok_or(io::Error::other(file.to_owned()))
    };
    let (nanoseconds, written) = (|| read("schedstat", 0), || read("io", 3));
    let measure = || {
        sleep(Duration::from_secs(4));
        let before = nanoseconds()?;
        sleep(IDLE);
        let percent = 100.0 * (nanoseconds()? - before) / IDLE.as_nanos() as f64;
        println!(
            "idle --follow on 10,000 logs: {percent:.2}% of a core; target 1% {}",
            verdict(percent <= 1.0)
        );

        // Each line goes to another log, so that the tracks in the key's slot overflow too.
        let before = written()?;
        for n in 0..40 {
            File::options()
                .append(true)
                .open(folder.path().join(format!("logs/f{n}.log")))?
                .write_all(b"more\n")?;
            sleep(Duration::from_millis(1100));
        }
        let kib = (written()? - before) / 40.0 / 1024.0;
        println!(
            "written for a one-line seal: {kib:.1} KiB with the key's slot; target 16 besides it {}",
            verdict(kib <= 16.0 + slot_kib(folder.path())?)
        );
        Ok(())
    };
    let measured = measure();
    follower.kill().and_then(|()| follower.wait()).and(measured)
}

/// What evolving a key without a chain writes: its new slot, and the zeros over the old one.
fn slot_kib(folder: &Path) -> io::Result<f64> {
    time(folder, "keygen -o plain")?;
    let script = "\"$0\" evolve -k plain.key > /dev/null 2>&1; grep wchar /proc/$$/io";
    let output = Command::new("sh").args(["-c", script, EVOSIGN]).current_dir(folder).output()?;
    let bytes: f64 = String::from_utf8_lossy(&output.stdout)
        .trim_start_matches("wchar:")
        .trim()
        .parse()
        .map_err(io::Error::other)?;
    println!("the key's own slot: {:.1} KiB", bytes / 1024.0);
    Ok(bytes / 1024.0)
}
