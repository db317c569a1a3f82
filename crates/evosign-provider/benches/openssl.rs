//! `openssl ca` and `openssl verify` under the default key, beside ordinary CAs, taking turns in
//! one run. It measures the system's OpenSSL, and the one in the folder `EVOSIGN_TEST_OPENSSL`.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{array, env};

const CERTIFICATES: usize = 1000;
const ISSUING_ROUNDS: usize = 7;
const VERIFYING_ROUNDS: usize = 21;

/// One CA, in a folder of its own. Only ours loads the provider.
struct Ca {
    openssl: PathBuf,
    folder: tempfile::TempDir,
}

fn main() {
    let newest = env::var_os("EVOSIGN_TEST_OPENSSL").unwrap_or("target/peers/openssl".into());
    let newest = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(newest);
    for openssl in ["openssl".into(), newest.join("bin/openssl")] {
        match Command::new(&openssl).arg("version").output() {
            Ok(ran) => print!("{}", String::from_utf8_lossy(&ran.stdout)),
            Err(_) => {
                println!("skipped, since there is no `{}`", openssl.display());
                continue;
            }
        }
        measure(&openssl);
    }
}

fn measure(openssl: &Path) {
    let ours = Ca::new(openssl, "evosign -pkeyopt file:ca.key");
    let rsa = Ca::new(openssl, "RSA -pkeyopt rsa_keygen_bits:3072 -out ca.key");
    let ed25519 = Ca::new(openssl, "ed25519 -out ca.key");

    let rounds: [_; ISSUING_ROUNDS] = array::from_fn(|_| (ours.issue(), rsa.issue()));
    report("issue", "RSA-3072", &rounds, 1.0);
    println!("  three synced writes a certificate take {:.0} ms here", ours.sync_alone());

    ed25519.issue();
    let rounds: [_; VERIFYING_ROUNDS] = array::from_fn(|_| (ours.verify(), ed25519.verify()));
    report("verify", "Ed25519", &rounds, 1.2);
}

fn report(work: &str, peer: &str, rounds: &[(f64, f64)], target: f64) {
    let sorted = |pick: fn(&(f64, f64)) -> f64| {
        let mut values: Vec<_> = rounds.iter().map(pick).collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let (middle, ratios) = (rounds.len() / 2, sorted(|(ours, theirs)| ours / theirs));
    println!(
        "  {work} {CERTIFICATES}: {:.0} ms over {:.0} ms with {peer}: {:.2}x ({:.2} to {:.2}), \
         target at most {target:.1}x {}",
        sorted(|round| round.0)[middle],
        sorted(|round| round.1)[middle],
        ratios[middle],
        ratios[0],
        ratios[ratios.len() - 1],
        if ratios[middle] <= target { "met" } else { "MISSED" }
    );
}

impl Ca {
    fn new(openssl: &Path, algorithm: &str) -> Self {
        // Not in /tmp, which may be in memory: every key save must reach a disk.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let ca = Self { openssl: openssl.to_owned(), folder };
        let (mut key, mut providers) = ("ca.key", "default = usual".to_owned());
        if algorithm.starts_with("evosign") {
            let module = env::current_exe().unwrap().with_file_name("libevosign_provider.so");
            symlink(module, ca.path("evosign.so")).unwrap();
            key = "evosign:ca.key";
            providers += &format!(
                "\nevosign = ours\n[ours]\nactivate = 1\nmodule = {}\nthefts = {}",
                ca.path("evosign.so").display(),
                ca.path("ca.pub").display()
            );
        }
        let configuration = format!(
            "openssl_conf = init\n[init]\nproviders = all\n[all]\n{providers}\n[usual]\nactivate = 1
             [ca]\ndefault_ca = root\n[names]\ncommonName = supplied
             [root]\ncertificate = ca.crt\nprivate_key = {key}\ndatabase = index.txt
             serial = serial\nunique_subject = no\nnew_certs_dir = issued\ndefault_days = 90
             default_md = sha256\npolicy = names\n"
        );
        fs::write(ca.path("ca.cnf"), configuration).unwrap();
        ca.run(&format!("genpkey -algorithm {algorithm}"), []);
        ca.run(
            &format!(
                "req -x509 -key {key} -subj /CN=Root -addext basicConstraints=CA:true -out ca.crt"
            ),
            [],
        );
        ca.run("genpkey -algorithm EC -pkeyopt group:P-256 -out server.key", []);
        ca.run("req -new -key server.key -subj /CN=server -out server.csr", []);
        ca
    }

    /// Milliseconds for one `openssl ca` that issues every certificate, into an empty database.
    fn issue(&self) -> f64 {
        fs::remove_dir_all(self.path("issued")).ok();
        fs::create_dir(self.path("issued")).unwrap();
        fs::write(self.path("index.txt"), "").unwrap();
        fs::write(self.path("serial"), "1000\n").unwrap();
        self.run("ca -batch -notext -infiles", vec!["server.csr".into(); CERTIFICATES])
    }

    /// Milliseconds for one `openssl verify` of the certificates that were issued last.
    fn verify(&self) -> f64 {
        let issued = fs::read_dir(self.path("issued")).unwrap();
        let names: Vec<_> =
            issued.map(|it| Path::new("issued").join(it.unwrap().file_name())).collect();
        assert_eq!(names.len(), CERTIFICATES);
        self.run("verify -no-CApath -no-CAstore -CAfile ca.crt", names)
    }

    /// Milliseconds that the disk needs for as many syncs as issuing makes.
    fn sync_alone(&self) -> f64 {
        let (file, start) = (File::create(self.path("synced")).unwrap(), Instant::now());
        for _ in 0..3 * CERTIFICATES {
            file.write_all_at(&[1; 512], 0).and_then(|()| file.sync_data()).unwrap();
        }
        start.elapsed().as_secs_f64() * 1e3
    }

    fn run(&self, arguments: &str, files: impl IntoIterator<Item = PathBuf>) -> f64 {
        let mut command = Command::new(&self.openssl);
        command.args(arguments.split(' ')).args(files).current_dir(&self.folder);
        command
            .env("OPENSSL_CONF", self.path("ca.cnf"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let start = Instant::now();
        assert!(command.status().unwrap().success(), "openssl {arguments}");
        start.elapsed().as_secs_f64() * 1e3
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
