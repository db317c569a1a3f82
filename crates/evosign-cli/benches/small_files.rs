//! The whole command on small files in the page cache, beside `minisign` and `sha256sum`.

#[allow(dead_code, reason = "shared with the other benchmarks")]
mod common;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

use common::{EVOSIGN, median, run, verdict};

const FILES: usize = 3000;
const FILE_LEN: usize = 20_000;

struct Case<'a> {
    work: &'a str,
    rounds: usize,
    /// The most that evosign's time may be, over the peer's.
    target: f64,
    peer: (&'a str, String),
    own: String,
    /// Whether each round starts without signatures.
    is_signing: bool,
}

fn main() -> io::Result<()> {
    println!("\nSmall files, in milliseconds");
    if Command::new("minisign").arg("-v").output().is_err() {
        println!("skipped: minisign is not installed");
        return Ok(());
    }
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = directory.path();
    let many = set_up(folder)?;
    let case = |work, rounds, target, peer: (_, &str), own: &str| Case {
        work,
        rounds,
        target,
        peer: (peer.0, peer.1.replace("MANY", &many)),
        own: own.replace("MANY", &many),
        is_signing: own.starts_with("sign"),
    };
    println!("{:<28} {:>8} {:>8} {:>7} {:>7}", "", "peer", "evosign", "ratio", "target");
    [
        case("sign one", 301, 2.0, ("minisign", "-S -s m.key -m one"), "sign -k e.key one"),
        case("verify one", 301, 1.4, ("minisign", "-V -p m.pub -m one"), "verify -p e.pub one"),
        case("sign 3,000", 9, 0.5, ("minisign", "-S -s m.key -m MANY"), "sign -k e.key MANY"),
        case(
            "verify them, over sha256sum",
            15,
            0.7,
            ("sha256sum", "-c sums"),
            "verify -p e.pub MANY",
        ),
    ]
    .iter()
    .try_for_each(|case| case.measure(folder))
}

/// Makes the keys and the files, and returns the names of the many.
fn set_up(folder: &Path) -> io::Result<String> {
    run(folder, "minisign", "-G -W -s m.key -p m.pub", false, |_| ())?;
    run(folder, EVOSIGN, "keygen -o e", false, |_| ())?;
    fs::write(folder.join("one"), "hi\n")?;
    fs::create_dir(folder.join("many"))?;
    let names: Vec<_> = (0..FILES).map(|number| format!("many/{number}")).collect();
    let (mut random, mut bytes) = (File::open("/dev/urandom")?, vec![0; FILE_LEN]);
    for name in &names {
        random.read_exact(&mut bytes)?;
        fs::write(folder.join(name), &bytes)?;
    }
    let sums = Command::new("sha256sum").args(&names).current_dir(folder).output()?;
    fs::write(folder.join("sums"), sums.stdout)?;
    Command::new("sync").status()?;
    Ok(names.join(" "))
}

impl Case<'_> {
    fn measure(&self, folder: &Path) -> io::Result<()> {
        let mut pairs = Vec::new();
        for _ in 0..self.rounds {
            self.reset(folder, "minisig")?;
            let peer = run(folder, self.peer.0, &self.peer.1, false, |_| ())?;
            self.reset(folder, "evosig")?;
            pairs.push([peer, run(folder, EVOSIGN, &self.own, false, |_| ())?]);
        }
        let median = |of: fn(&[f64; 2]) -> f64| median(pairs.iter().map(of));
        let (peer, own, ratio) =
            (median(|pair| pair[0]), median(|pair| pair[1]), median(|pair| pair[1] / pair[0]));
        let (work, target, verdict) = (self.work, self.target, verdict(ratio <= self.target));
        println!("{work:<28} {peer:>8.2} {own:>8.2} {ratio:>6.2}x {target:>6.1}x {verdict}");
        Ok(())
    }

    /// Removes one program's signatures, and syncs, so that neither pays for the other's writes.
    fn reset(&self, folder: &Path, extension: &str) -> io::Result<()> {
        if !self.is_signing {
            return Ok(());
        }
        for name in self.own.split(' ').skip(3) {
            fs::remove_file(folder.join(format!("{name}.{extension}"))).ok();
        }
        Command::new("sync").arg("-f").arg(folder).status().map(drop)
    }
}
