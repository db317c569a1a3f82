//! Two replicas on a real PostgreSQL, with racing clients, while all three kinds of process are killed.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use evosign::sas::SasSignature;
use evosign_mediator::{Certificate, Depth, Trust};

use crate::mediators::CA;
use crate::postgres::Postgres;
use crate::sandbox::{EVOSIGN, Ran, Sandbox, wait_until};

const USERS: usize = 8;
const EACH: usize = 1300;
const RACES: usize = 12;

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
