//! Sealing and verifying logs beside syslog-ng's `slogencrypt` and `slogverify`, beside
//! `openssl dgst` and `journalctl`, and at scale.

mod common;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use common::{EVOSIGN, MEMORY_TARGET_MIB, median, peak_mib, run, verdict};
use evosign::Timestamp;
use evosign::log::{Logs, SealOptions, Sealer};
use evosign::store::Access;

const MILLION: u64 = 1_000_000;
const MINUTES_IN_A_DAY: u64 = 24 * 60;
const MINUTES_IN_A_YEAR: u64 = 365 * MINUTES_IN_A_DAY;
const SEAL: &str = "log seal -k log.key --seals seals app.log";
const VERIFY: &str = "log verify -p log.pub --seals seals app.log";

fn main() -> io::Result<()> {
    let filters: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    type Section = fn() -> io::Result<()>;
    let sections: [(&str, Section); 6] = [
        ("openssl", beside_openssl),
        ("slog", beside_slog),
        ("scale", scale),
        ("journal", beside_journalctl),
        ("export", export),
        ("year", year),
    ];
    let wanted =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    sections.into_iter().filter(|(name, _)| wanted(name)).try_for_each(|(_, section)| section())
}

/// 130 bytes.
fn line(n: u64) -> String {
    format!(
        "{:<129}\n",
        format!(
            "Jan 31 14:00:05 host sshd[{}]: Accepted publickey for user{n} from 192.0.2.{}",
            n % 9973,
            n % 251
        )
    )
}

fn folder_with_log(lines: u64) -> io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut log = BufWriter::new(File::create(folder.path().join("app.log"))?);
    (0..lines).try_for_each(|n| log.write_all(line(n).as_bytes()))?;
    log.into_inner()?.sync_all()?;
    Ok(folder)
}

fn time(folder: &Path, program: &str, arguments: &str) -> io::Result<f64> {
    run(folder, program, arguments, false, |_| ())
}

fn peak(folder: &Path, arguments: &str) -> io::Result<f64> {
    let mut peak = f64::NAN;
    run(folder, EVOSIGN, arguments, false, |child| peak = peak_mib(child))?;
    Ok(peak)
}

fn new_key(folder: &Path) -> io::Result<f64> {
    fs::remove_dir_all(folder.join("seals")).ok();
    ["log.key", "log.pub"].into_iter().for_each(|name| drop(fs::remove_file(folder.join(name))));
    time(folder, EVOSIGN, "keygen -o log")
}

/// The medians of sealing from nothing and of verifying.
fn seal_and_verify(folder: &Path) -> io::Result<[f64; 2]> {
    let round = |_| {
        new_key(folder)
            .and_then(|_| Ok([time(folder, EVOSIGN, SEAL)?, time(folder, EVOSIGN, VERIFY)?]))
    };
    let rounds = (0..5).map(round).collect::<io::Result<Vec<_>>>()?;
    Ok([0, 1].map(|side| median(rounds.iter().map(|round| round[side]))))
}

fn size_of_seals(folder: &Path) -> io::Result<u64> {
    fs::read_dir(folder.join("seals"))?.map(|entry| Ok(entry?.metadata()?.len())).sum()
}

/// It exits with 1 even when it has worked. That it has shows when `slogverify` succeeds.
fn slogencrypt(folder: &Path, arguments: &str) -> io::Result<f64> {
    let start = std::time::Instant::now();
    Command::new("slogencrypt").args(arguments.split(' ')).current_dir(folder).output()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn beside_slog() -> io::Result<()> {
    println!("\nA million lines of 130 bytes beside syslog-ng, in milliseconds");
    if Command::new("slogencrypt").arg("--help").output().is_err() {
        println!("skipped: slogencrypt is not installed");
        return Ok(());
    }
    let directory = folder_with_log(MILLION)?;
    let folder = directory.path();
    time(folder, "slogkey", "-m master")?;
    time(folder, "slogkey", "-d master address serial host")?;

    let before = seal_and_verify(folder)?;
    let encrypt = slogencrypt(folder, "-k host key mac app.log encrypted")?;
    let between = seal_and_verify(folder)?;
    let verify = time(folder, "slogverify", "-k host -m mac encrypted decrypted")?;
    assert!(folder.join("decrypted").metadata()?.len() > 130 * MILLION);
    let after = seal_and_verify(folder)?;
    for (side, work, peer) in [(0, "seal", encrypt), (1, "verify", verify)] {
        let own = median([before[side], between[side], after[side]]);
        let ratio = peer / own;
        println!(
            "{work:<7} peer {peer:>6.0}  evosign {own:>4.0}  {ratio:.0}x; target 100x {}",
            verdict(ratio >= 100.0)
        );
    }
    Ok(())
}

fn beside_openssl() -> io::Result<()> {
    println!("\nFive million lines of 130 bytes beside `openssl dgst -sha256`, in milliseconds");
    let directory = folder_with_log(5 * MILLION)?;
    let folder = directory.path();
    let round = |_| {
        new_key(folder)?;
        Ok([
            time(folder, "openssl", "dgst -sha256 app.log")?,
            time(folder, EVOSIGN, SEAL)?,
            time(folder, EVOSIGN, VERIFY)?,
        ])
    };
    let rounds = (0..11).map(round).collect::<io::Result<Vec<_>>>()?;
    new_key(folder)?;
    for (side, work, peak) in
        [(1, "seal", peak(folder, SEAL)?), (2, "verify", peak(folder, VERIFY)?)]
    {
        let [peer, own] = [0, side].map(|side| median(rounds.iter().map(|round| round[side])));
        let ratio = median(rounds.iter().map(|round| round[side] / round[0]));
        let met = verdict(ratio <= 1.0 && peak < MEMORY_TARGET_MIB);
        println!(
            "{work:<7} peer {peer:.0}  evosign {own:.0}: {ratio:.2}x in {peak:.0} MiB; targets 1.0x and 64 MiB {met}"
        );
    }
    Ok(())
}

fn scale() -> io::Result<()> {
    println!("\nTen million lines beside one million, in milliseconds");
    let (small, large) = (folder_with_log(MILLION)?, folder_with_log(10 * MILLION)?);
    let (short, long) = (seal_and_verify(small.path())?, seal_and_verify(large.path())?);
    let large = large.path();
    new_key(large)?;
    for (side, work, peak) in [(0, "seal", peak(large, SEAL)?), (1, "verify", peak(large, VERIFY)?)]
    {
        let (short, long, ratio) = (short[side], long[side], long[side] / short[side]);
        let met = verdict(ratio <= 11.0 && peak < MEMORY_TARGET_MIB);
        println!(
            "{work:<7} {short:>4.0} and {long:>5.0}: {ratio:.1}x in {peak:.0} MiB; targets 11x and 64 MiB {met}"
        );
    }
    let per_line = size_of_seals(large)? as f64 / (10 * MILLION) as f64;
    println!("seals: {per_line:.2} bytes a line; target 10 {}", verdict(per_line <= 10.0));
    File::options().append(true).open(large.join("app.log"))?.write_all(line(0).as_bytes())?;
    let (seal, prove) = (
        time(large, EVOSIGN, SEAL)?,
        time(large, EVOSIGN, "log prove --seals seals --line 5000000 app.log")?,
    );
    println!("then: sealing one more line {seal:.0}, proving one {prove:.0}");
    Ok(())
}

fn beside_journalctl() -> io::Result<()> {
    const ENTRIES: u64 = 200_000;
    const WRITER: &str = "/lib/systemd/systemd-journal-remote";
    println!("\n{ENTRIES} entries of the journal beside `journalctl -o export`, in milliseconds");
    if !Path::new(WRITER).exists() {
        println!("skipped: systemd-journal-remote is not installed");
        return Ok(());
    }
    let directory = folder_with_log(0)?;
    let folder = directory.path();
    let mut entries = BufWriter::new(File::create(folder.join("entries"))?);
    (0..ENTRIES).try_for_each(|n| entries.write_all(entry(n).as_bytes()))?;
    entries.flush()?;
    fs::create_dir(folder.join("journal"))?;
    time(folder, WRITER, "--output=journal/all.journal entries")?;

    let round = |_| {
        new_key(folder)?;
        Ok([
            time(folder, "journalctl", "--directory=journal -o export")?,
            time(folder, EVOSIGN, "log seal -k log.key --seals seals --journal journal")?,
            time(folder, EVOSIGN, "log verify -p log.pub --seals seals --journal journal")?,
        ])
    };
    let rounds = (0..5).map(round).collect::<io::Result<Vec<_>>>()?;
    let [peer, seal, verify] = [0, 1, 2].map(|side| median(rounds.iter().map(|round| round[side])));
    let share = 100.0 * median(rounds.iter().map(|round| round[0] / round[1]));
    println!(
        "peer {peer:.0}  seal {seal:.0}: {share:.0}% of its rate; target 80% {}. Verify {verify:.0}",
        verdict(share >= 80.0)
    );
    Ok(())
}

/// In the export format, with the fields that journald gives a daemon's message.
fn entry(n: u64) -> String {
    let (id, process) = ("0123456789abcdef".repeat(2), n % 9973);
    format!(
        "__REALTIME_TIMESTAMP={}\n__MONOTONIC_TIMESTAMP={}\n_BOOT_ID={id}\n_MACHINE_ID={id}\n\
         _HOSTNAME=host\n_TRANSPORT=syslog\nPRIORITY=6\nSYSLOG_FACILITY=4\nSYSLOG_IDENTIFIER=sshd\n\
         _PID={process}\n_UID=0\n_GID=0\n_COMM=sshd\n_EXE=/usr/sbin/sshd\n_SYSTEMD_UNIT=ssh.service\n\
         _SYSTEMD_CGROUP=/system.slice/ssh.service\nMESSAGE={}\n",
        1_700_000_000 * MILLION + n,
        n + 1,
        line(n)
    )
}

fn export() -> io::Result<()> {
    println!("\nExporting every hundredth of a million lines beside `log show`, in milliseconds");
    let directory = folder_with_log(MILLION)?;
    let folder = directory.path();
    new_key(folder)?;
    time(folder, EVOSIGN, SEAL)?;
    let chosen = r"--seals seals --match 00\sfrom|user0\s app.log";
    let show = time(folder, EVOSIGN, &format!("log show -p log.pub {chosen}"))?;
    let export = time(folder, EVOSIGN, &format!("log export -o case {chosen}"))?;
    let check = time(folder, EVOSIGN, "log check -p log.pub case")?;
    let size = folder.join("case").metadata()?.len() >> 20;
    println!(
        "show {show:.0}  export {export:.0}: {:.1}x, {size} MiB. Check {check:.0}",
        export / show
    );
    Ok(())
}

/// In shared memory where there is any, since half a million seals on a disk are mostly syncs.
fn year() -> io::Result<()> {
    println!("\nA year of one line a minute");
    let directory = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
    let folder = directory.path();
    new_key(folder)?;
    let [key, seals, path] = ["log.key", "seals", "app.log"].map(|name| folder.join(name));
    let mut log = File::create(&path)?;
    let sealer = Sealer::open(key, Access::new(), seals, Logs::new([path]), SealOptions::new());
    let mut sealer = sealer.map_err(io::Error::other)?;
    // Returns the time at which that day ended.
    let mut live_a_day = |day: u64| {
        for n in day * MINUTES_IN_A_DAY..(day + 1) * MINUTES_IN_A_DAY {
            log.write_all(line(n).as_bytes())?;
            sealer.seal().map_err(io::Error::other)?;
        }
        let midnight = Timestamp::now();
        std::thread::sleep(std::time::Duration::from_millis(2));
        Ok(midnight)
    };
    let midnights = (0..365).map(&mut live_a_day).collect::<io::Result<Vec<_>>>()?;
    let size = size_of_seals(folder)? as f64;
    let per_seal = size / MINUTES_IN_A_YEAR as f64;
    println!(
        "seals: {:.0} MiB, {per_seal:.0} bytes each; target 410 {}",
        size / f64::from(1 << 20),
        verdict(per_seal <= 410.0)
    );
    let mut peak = f64::NAN;
    let verify = run(folder, EVOSIGN, VERIFY, false, |child| peak = peak_mib(child))? / 1000.0;
    println!(
        "verify: {verify:.1} s in {peak:.0} MiB; target 64 MiB {}",
        verdict(peak < MEMORY_TARGET_MIB)
    );
    let status = time(folder, EVOSIGN, "log status --seals seals")?;
    let prove = time(folder, EVOSIGN, "log prove --seals seals --line 250000 app.log")?;
    println!("status: {status:.0} ms; proving one line: {prove:.0} ms");

    let (from, to) = (midnights[299], midnights[300]);
    let day = time(folder, EVOSIGN, &format!("{VERIFY} --from {from} --to {to}"))?;
    let with_state = format!("{VERIFY} --state state");
    time(folder, EVOSIGN, &with_state)?;
    live_a_day(365)?;
    let again = time(folder, EVOSIGN, &with_state)?;
    for (work, own, target) in [("one day", day, 50.0), ("--state, a day later", again, 5.0)] {
        let ratio = 1000.0 * verify / own;
        println!(
            "{work}: {own:.0} ms, 1/{ratio:.1} of the year; target 1/{target} {}",
            verdict(ratio >= target)
        );
    }
    Ok(())
}
