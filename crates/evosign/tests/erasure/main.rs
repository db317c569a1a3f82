//! Forward security, tested: no secret of an earlier period, and no ancestor of one, is left in
//! the saved state, in the decrypted key file, behind a hard link, or anywhere in the process.

mod model;
#[allow(unused, reason = "only its registry is used")]
#[path = "../../examples/outside_scheme.rs"]
mod outside;
mod stack;
mod thief;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use evosign::hazmat::{self, Secret};
use evosign::store::{Access, KeyFile};
use evosign::{KeyOptions, SigningKey};
use libtest_mimic::{Arguments, Trial};
use model::Model::{self, Base, Bmtree, Cardano, Chain, Isum, Mmm, Product, Sum};
use model::{Bytes, Derived};

const ED25519: Model = Base("ed25519");
static MODELS: [Model; 13] = [
    ED25519,
    Cardano(8),
    Isum(8, &ED25519),
    Mmm(8, &ED25519),
    Bmtree(4, &ED25519),
    Product(&Isum(2, &ED25519), &Isum(3, &ED25519)),
    Product(&Product(&Chain(2), &Bmtree(1, &Chain(2))), &Sum(&ED25519, &Isum(1, &ED25519))),
    Mmm(3, &Bmtree(1, &Chain(2))),
    Isum(7, &Base("ecdsa-p256")),
    Mmm(3, &Base("ecdsa-p384")),
    Isum(7, &Base("ml-dsa-44")),
    Bmtree(2, &Base("ml-dsa-65")),
    Mmm(3, &Base("ml-dsa-87")),
];

const VICTIM: &str = "EVOSIGN_TEST_VICTIM";

fn main() {
    if let Ok(expression) = env::var(VICTIM) {
        return be_the_victim(&expression);
    }
    let trial = |name: &str, model: &'static Model, test: fn(&Model)| {
        Trial::test(format!("{name}::{}", model.expression()), move || {
            test(model);
            Ok(())
        })
    };
    let trials = MODELS.iter().flat_map(|model| {
        let in_memory = trial("memory", model, nothing_is_left_in_memory);
        [
            trial("disk", model, nothing_is_left_on_disk),
            in_memory.with_ignored_flag(!cfg!(target_os = "linux")),
        ]
    });
    let stack = Trial::test("stack", || {
        stack::declared_usage_covers_the_real_one();
        Ok(())
    });
    let trials = trials.chain([stack.with_ignored_flag(!cfg!(target_os = "linux"))]);
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

/// Made in place, so that the victim's own code holds no copy.
fn root_seed() -> Secret {
    let mut seed = Secret::zeroed(32);
    seed.expose_mut()
        .iter_mut()
        .zip(0u8..)
        .for_each(|(byte, n)| *byte = std::hint::black_box(n).wrapping_mul(167) ^ 0x5c);
    seed
}

fn generate(expression: &str) -> SigningKey {
    let scheme = outside::registry().unwrap().parse(expression).unwrap();
    hazmat::key_from_seed(&scheme, root_seed().expose().try_into().unwrap(), &KeyOptions::new())
        .unwrap()
}

/// A key's secrets by their halves, so that a copy is found even if it is partly overwritten.
struct Secrets(HashMap<[u8; 16], Vec<Derived>>);

impl Secrets {
    fn of(model: &Model) -> Self {
        let mut halves: HashMap<_, Vec<_>> = HashMap::new();
        for secret in model.secrets(Bytes::try_from(root_seed().expose()).unwrap()) {
            secret
                .bytes
                .as_chunks()
                .0
                .iter()
                .for_each(|half| halves.entry(*half).or_default().push(secret));
        }
        Self(halves)
    }

    /// Finding the current period's secret shows that the search and the model both work.
    fn check(&self, loot: &[Vec<u8>], period: u64, periods: u64) {
        let windows =
            loot.iter().flat_map(|bytes| bytes.windows(16)).filter(|window| *window != [0; 16]);
        let found: Vec<_> = windows.filter_map(|window| self.0.get(window)).flatten().collect();
        let expired = found.iter().find(|secret| secret.is_expired(period));
        assert_eq!(expired.map(|secret| secret.first), None, "left behind at period {period}");
        assert_eq!(found.iter().any(|secret| secret.first == period), period < periods);
    }
}

fn nothing_is_left_on_disk(model: &Model) {
    let (secrets, periods) = (Secrets::of(model), model.periods());
    for (stride, wrapped) in [(1, false), (5, true)] {
        let directory = tempfile::tempdir().unwrap();
        let [key, wrap, key_link, wrap_link] =
            ["key", "wrap", "key-link", "wrap-link"].map(|name| directory.path().join(name));
        let access = if wrapped { Access::new().wrap_file(&wrap) } else { Access::new() };
        let mut file = KeyFile::create(&key, generate(&model.expression()), &access).unwrap();
        fs::hard_link(&key, &key_link).unwrap();
        fs::hard_link(if wrapped { &wrap } else { &key }, &wrap_link).unwrap();
        loop {
            let [image, cells] = [&key_link, &wrap_link].map(|path| fs::read(path).unwrap());
            let saved = hazmat::export_secret(file.key()).unwrap().expose().to_vec();
            assert!(thief::decrypt_slots(&image, &cells) == [saved.clone()]);
            assert!(!wrapped || thief::decrypt_slots(&image, &image).is_empty());
            secrets.check(&[saved, image, cells], file.key().period(), periods);
            match file.key().period() {
                period if period == periods => break,
                period if period + stride < periods => file.evolve_to(period + stride).unwrap(),
                _ => file.evolve().unwrap(),
            }
        }
    }
}

/// Reports each period that it reaches, and takes the next from standard input.
fn be_the_victim(expression: &str) {
    let path = Path::new(&env::args().nth(1).unwrap()).join("key");
    let access = Access::new().registry(outside::registry().unwrap());
    let mut file = KeyFile::create(&path, generate(expression), &access).unwrap();
    println!("0");
    for line in std::io::stdin().lines() {
        let period: u64 = line.unwrap().parse().unwrap();
        drop(file);
        file = KeyFile::open(&path, &access).unwrap();
        file.evolve_to(period - 1).unwrap();
        file.key().sign(b"message").unwrap();
        file.evolve().unwrap();
        println!("{period}");
    }
}

fn nothing_is_left_in_memory(model: &Model) {
    let (secrets, periods) = (Secrets::of(model), model.periods());
    let directory = tempfile::tempdir().unwrap();
    // Under an emulator, this program cannot start itself directly.
    let mut words = env::var_os("EVOSIGN_TEST_EMULATOR")
        .into_iter()
        .chain([env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command.arg(directory.path()).env(VICTIM, model.expression()).env("RAYON_NUM_THREADS", "3");
    let mut victim = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut reports = BufReader::new(victim.stdout.take().unwrap()).lines();

    let mut stops = vec![0, 1, periods / 2, periods * 3 / 4, periods];
    stops.sort_unstable();
    stops.dedup();
    for period in stops {
        if period > 0 {
            writeln!(victim.stdin.as_ref().unwrap(), "{period}").unwrap();
        }
        assert_eq!(reports.next().unwrap().unwrap(), period.to_string());
        secrets.check(&thief::memory(victim.id()), period, periods);
    }
    assert!(victim.wait().unwrap().success());
}
