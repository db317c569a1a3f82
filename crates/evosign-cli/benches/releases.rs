//! Manifests beside `sha256sum`, an audit beside git's check of ssh signatures, and the agent.

#[allow(dead_code, reason = "shared with the other benchmarks")]
mod common;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

use common::{EVOSIGN, median, run, verdict};

const FILES: usize = 3000;
const FILE_LEN: usize = 20_000;
const COMMITS: usize = 10_000;

/// A program and its arguments.
type Line<'a> = (&'a str, &'a str);

fn main() -> io::Result<()> {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = directory.path();
    println!("\nReleases and git, in milliseconds");
    println!("{:<34} {:>9} {:>9} {:>8} {:>8}", "", "peer", "evosign", "ratio", "target");
    run(folder, EVOSIGN, "keygen -o my", false, |_| ())?;
    manifests(folder)?;
    agent(folder)?;
    if Command::new("ssh-keygen").arg("-?").output().is_err() {
        println!("skipped: the audit, since ssh-keygen is not installed");
        return Ok(());
    }
    audit(folder)
}

fn manifests(folder: &Path) -> io::Result<()> {
    let dist = folder.join("dist");
    fs::create_dir(&dist)?;
    let names: Vec<_> = (0..FILES).map(|number| format!("file-{number}")).collect();
    let (mut random, mut bytes) = (File::open("/dev/urandom")?, vec![0; FILE_LEN]);
    for name in &names {
        random.read_exact(&mut bytes)?;
        fs::write(dist.join(name), &bytes)?;
    }
    Command::new("sync").status()?;
    let sign = (EVOSIGN, "sign -k ../my.key --force --manifest .");
    compare(&dist, "make a manifest of 3,000", (15, 0.7), ("sha256sum", &names.join(" ")), sign)?;
    let check = (EVOSIGN, "verify -p ../my.pub --check SHA256SUMS");
    compare(&dist, "check it", (15, 0.7), ("sha256sum", "-c SHA256SUMS"), check)
}

fn agent(folder: &Path) -> io::Result<()> {
    fs::write(folder.join("one"), "hi\n")?;
    for line in [
        "keygen -o locked --passphrase-file one",
        "agent -k locked.key --passphrase-file one --socket socket --idle 1m",
    ] {
        run(folder, EVOSIGN, line, false, |_| ())?;
    }
    // Both go through `env`, so that it costs each the same.
    let [direct, through] = [("", "my"), ("socket", "locked")].map(|(socket, key)| {
        format!("EVOSIGN_AGENT={socket} {EVOSIGN} sign -k {key}.key --force one")
    });
    compare(
        folder,
        "agent, over a key with no phrase",
        (301, 1.3),
        ("env", &direct),
        ("env", &through),
    )?;
    run(folder, EVOSIGN, "agent --stop --socket socket", false, |_| ()).map(drop)
}

/// Both histories are in one packed repository, and git has signed each commit itself.
fn audit(folder: &Path) -> io::Result<()> {
    let script = format!(
        r#"ssh-keygen -q -t ed25519 -N '' -f id; echo "a@example.org $(cat id.pub)" > allowed
        git init -q repo; cd repo; git config user.name A; git config user.email a@example.org
        git config gpg.ssh.allowedSignersFile ../allowed; git config gpg.ssh.program ssh-keygen
        '{EVOSIGN}' git setup -k ../my.key -p ../my.pub --force > /dev/null
        history() {{
            parent=; for n in $(seq {COMMITS}); do
                parent=$(git -c gpg.format=$1 commit-tree -S$2 ${{parent:+-p $parent}} -m "Commit $n" $tree)
            done; git branch $1 $parent
        }}
        tree=$(git write-tree); history ssh ../id & history x509 ../my.key; wait; git gc -q
        [ "$(git log -1 --format=%G? ssh)" = G ]"#
    );
    assert!(Command::new("sh").arg("-ec").arg(script).current_dir(folder).status()?.success());
    let (peer, own) = (("git", "log --format=%G? ssh"), (EVOSIGN, "git audit -p ../my.pub x509"));
    // One round, since git takes minutes.
    compare(&folder.join("repo"), "audit 10,000, over git with ssh", (1, 1.0 / 20.0), peer, own)
}

/// `target` is the most that evosign's time may be, over the peer's.
fn compare(
    folder: &Path,
    work: &str,
    (rounds, target): (usize, f64),
    peer: Line,
    own: Line,
) -> io::Result<()> {
    let time = |(program, arguments): Line| run(folder, program, arguments, false, |_| ());
    let pairs =
        (0..rounds).map(|_| Ok([time(peer)?, time(own)?])).collect::<io::Result<Vec<_>>>()?;
    let median = |of: fn(&[f64; 2]) -> f64| median(pairs.iter().map(of));
    let (peer, own, ratio) = (median(|it| it[0]), median(|it| it[1]), median(|it| it[1] / it[0]));
    let verdict = verdict(ratio <= target);
    println!("{work:<34} {peer:>9.2} {own:>9.2} {ratio:>7.3}x {target:>7.2}x {verdict}");
    Ok(())
}
