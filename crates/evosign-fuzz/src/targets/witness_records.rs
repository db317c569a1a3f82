//! A host's tree on the disk, and the excerpts of seals that it sends.

use std::sync::LazyLock;

use evosign::VerifyingKey;
use evosign::log::{SealFacts, SealReader};
use evosign::witness::parts::TreeFile;

use crate::fixtures::{Scratch, read_witnessed as read};

struct Chain {
    key: VerifyingKey,
    root: [u8; 32],
    /// That of the second of its two seals, which has an alarm.
    excerpt: Vec<u8>,
}

static CHAIN: LazyLock<Chain> = LazyLock::new(|| {
    let scratch = Scratch::new();
    for name in ["seals/00000000000000000000.seals", "seals/witness/tree"] {
        scratch.write(name, &read(name));
    }
    let mut reader = SealReader::open(&scratch.path("seals")).unwrap();
    let tree = reader.record().tree().unwrap();
    let excerpt = reader.excerpts(0, &tree).unwrap().remove(0);
    Chain { key: reader.key().unwrap(), root: tree.root(), excerpt }
});

pub(super) fn check(input: &[u8]) -> bool {
    excerpt(input) | tree(input)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    vec![CHAIN.excerpt.clone(), read("my.witness/tree"), read("seals/witness/tree")]
}

fn excerpt(input: &[u8]) -> bool {
    let check = |excerpt| SealFacts::check(excerpt, &CHAIN.key, 2, &CHAIN.root);
    let Ok(facts) = check(input) else { return false };
    let known = check(&CHAIN.excerpt).unwrap();
    assert_eq!((facts.period, facts.time, facts.due), (known.period, known.time, known.due));
    assert!(facts.alarms.iter().all(|alarm| alarm.to_string() == known.alarms[0].to_string()));
    true
}

fn tree(input: &[u8]) -> bool {
    let scratch = Scratch::new();
    scratch.write("tree", input);
    let Ok(Some(tree)) = TreeFile::read(&scratch.path("")) else { return false };
    [0, 1, tree.size() / 3, tree.size()]
        .map(|old| tree.proof_from(old.min(tree.size())).is_ok())
        .contains(&true)
}
