//! Two replicas on a real PostgreSQL, with racing clients, while all three kinds of process are killed.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use evosign::sas::SasSignature;
use evosign_mediator::{Certificate, Depth, Trust};

use crate::mediators::{CA, free_port};
use crate::sandbox::{EVOSIGN, Ran, Running, Sandbox, wait_until};

const USERS: usize = 8;
const EACH: usize = 1300;
const RACES: usize = 12;
const NOBODY: u32 = 65534;

/// Debian keeps the server's programs off the path.
pub(crate) fn programs() -> Option<PathBuf> {
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("bin"));
    std::env::split_paths(&std::env::var_os("PATH")?)
        .chain(debian)
        .find(|folder| ["initdb", "postgres", "psql"].iter().all(|name| folder.join(name).exists()))
}

struct Postgres {
    folder: tempfile::TempDir,
    port: u16,
    server: Option<Running>,
}

impl Postgres {
    fn new() -> Self {
        let mut postgres =
            Self { folder: tempfile::tempdir().unwrap(), port: free_port(), server: None };
        // It refuses to run as root.
        if postgres.folder.path().metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(postgres.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Ran::from(
            postgres.command("initdb", "-D data -U test -A trust --no-sync").output().unwrap(),
        )
        .expect(0, "");
        postgres.start();
        postgres
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let (mut command, owner) = (
            Command::new(programs().unwrap().join(program)),
            self.folder.path().metadata().unwrap(),
        );
        command.args(line.split(' ')).current_dir(&self.folder).uid(owner.uid()).gid(owner.gid());
        command
    }

    fn url(&self) -> String {
        format!("postgres://test@127.0.0.1:{}/postgres", self.port)
    }

    fn query(&self, sql: &str) -> Ran {
        self.command("psql", &format!("-XAt {} -c", self.url())).arg(sql).output().unwrap().into()
    }

    /// After a kill it may take a few tries, until the old server's memory is released.
    fn start(&mut self) {
        let line = format!(
            "-D data -p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories=",
            self.port
        );
        for _ in 0..600 {
            if self.server.as_mut().is_none_or(|server| server.0.try_wait().unwrap().is_some()) {
                self.server = Some(Running(
                    self.command("postgres", &line).stderr(Stdio::null()).spawn().unwrap(),
                ));
            }
            if self.query("SELECT 1").code == Some(0) {
                return;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("PostgreSQL did not start");
    }

    /// The server and its children, at once.
    fn kill(&mut self, signal: &str) {
        let Some(mut server) = self.server.take() else { return };
        let id = server.0.id();
        let children =
            std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {id} {children}")])
            .output()
            .unwrap();
        server.0.wait().unwrap();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.kill("QUIT");
    }
}

/// Signs `count` files of its own, killed every so often. Returns how often, and whether it found
/// its key used by another.
fn sign_all(sandbox: &Sandbox, name: &str, count: usize, done: &AtomicUsize) -> (usize, bool) {
    std::fs::create_dir(sandbox.path(name)).unwrap();
    let mut left: Vec<_> = (0..count).map(|n| format!("{name}/{n}")).collect();
    left.iter().for_each(|file| sandbox.write(file, file));
    let mut kills = 0;
    for round in 0..200 {
        let files = left[..left.len().min(150)].join(" ");
        let mut child = sandbox
            .command(EVOSIGN, &format!("sas sign -k {name} {CA} --timeout 60s {files}"))
            .spawn()
            .unwrap();
        if round % 2 == 1 {
            std::thread::sleep(Duration::from_millis(100 + 37 * (round % 7)));
            child.kill().unwrap();
        }
        let (ran, before) = (Ran::from(child.wait_with_output().unwrap()), left.len());
        left.retain(|file| !sandbox.path(&format!("{file}.sas")).exists());
        done.fetch_add(before - left.len(), Relaxed);
        match ran.code {
            None => kills += 1,
            Some(0) => {}
            Some(_) => {
                return (kills, ran.expect(2, "someone else has used this key").code.is_some());
            }
        }
        if left.is_empty() {
            return (kills, false);
        }
    }
    panic!("{name} made no progress");
}

pub(crate) fn no_index_is_signed_twice_and_none_is_lost() {
    let (sandbox, mut postgres) = (Sandbox::with_ca(), Postgres::new());
    let (names, database) = (["one", "two"], format!("--db {} --evolve-every 1s", postgres.url()));
    let urls = names.map(|name| sandbox.add_replica(name, ""));
    let mut replicas = names.map(|name| Some(sandbox.serve(name, &database)));
    let mut signers = Vec::new();
    for n in 0..USERS + RACES {
        sandbox.add_user(
            &format!("user{n}"),
            &format!("{},{}", urls[n % 2], urls[1 - n % 2]),
            2000,
        );
        signers.push((format!("user{n}"), if n < USERS { EACH } else { 20 }));
        if n >= USERS {
            sandbox.copy_name(&format!("user{n}"), &format!("twin{n}"));
            signers.push((format!("twin{n}"), 20));
        }
    }

    let (done, start) = (AtomicUsize::new(0), Instant::now());
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = signers
            .iter()
            .map(|(name, count)| scope.spawn(|| sign_all(&sandbox, name, *count, &done)))
            .collect();
        for (victim, at) in [0, 2, 1, 2, 0, 1].into_iter().zip(1..) {
            while done.load(Relaxed) < 1300 * at
                && !threads.iter().all(|thread| thread.is_finished())
            {
                assert!(start.elapsed() < Duration::from_secs(600));
                std::thread::sleep(Duration::from_millis(10));
            }
            if victim == 2 {
                postgres.kill("KILL");
                postgres.start();
            } else {
                replicas[victim] = None;
                std::thread::sleep(Duration::from_millis(300));
                replicas[victim] = Some(sandbox.serve(names[victim], &database));
            }
        }
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(outcomes.iter().map(|(kills, _)| kills).sum::<usize>() >= USERS);
    assert!(outcomes[..USERS].iter().all(|(_, lost)| !lost));
    assert!(
        outcomes[USERS..].chunks(2).all(|pair| pair[0].1 != pair[1].1),
        "one of each pair wins"
    );

    let stored = postgres
        .query("SELECT encode(substring(own FOR 105), 'hex') FROM halves")
        .expect(0, "")
        .stdout;
    let stored: HashSet<_> = stored.lines().collect();
    let trust = Trust::new(Certificate::parse(&sandbox.read("ca/ca.crt")).unwrap()).unwrap();
    let (mut by_index, mut used_replicas) = (HashMap::new(), HashSet::new());
    for file in
        signers.iter().flat_map(|(name, count)| (0..*count).map(move |n| format!("{name}/{n}.sas")))
    {
        let Ok(text) = std::fs::read(sandbox.path(&file)) else { continue };
        let signature = SasSignature::parse(&text).unwrap();
        let signed = trust.verify(&signature, &signature.content, Depth::Full).unwrap();
        assert_eq!(by_index.insert((signed.user.id, signed.index), file.clone()), None, "{file}");
        assert!(
            stored.contains(&*hex::encode(signature.half.claimed_request().to_bytes())),
            "{file} is lost"
        );
        used_replicas.insert(signed.mediator.id);
    }
    assert!(by_index.len() > 10_000 && used_replicas.len() == 2);

    // One replica notices that the database has gone back, and the other stops too.
    let one = hex::encode(Certificate::parse(&sandbox.read("one.crt")).unwrap().id);
    postgres
        .query(&format!("UPDATE replicas SET last_batch = 1 WHERE id = '\\x{one}'"))
        .expect(0, "");
    replicas[0] = None;
    sandbox
        .run(&format!("mediator serve one {CA} --crl ca/ca.crl {database}"))
        .expect(2, "could sign an index twice");
    wait_until(|| {
        sandbox.run(&format!("sas status -k user1 {CA} --json")).json()["status"]
            == "mediator-state-lost"
    });
}
