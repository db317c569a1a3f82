//! A secret key's state, as it is inside the encryption of its file.

use std::sync::LazyLock;

use evosign::{KeyOptions, Registry, SigningKey, hazmat};

use crate::fixtures;
use crate::input::{contains, take_sized};

/// The target skips any update that would generate more base keys than this.
const AFFORDABLE: u64 = 64;

static SEEDS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    // These are in the middle of filling their memos.
    let evolved = ["isum(7, ed25519)", "mmm(8, ed25519)", "sum(bmtree(2, ed25519), cardano(2))"];
    let evolved = evolved.map(|scheme| {
        let scheme = scheme.parse().unwrap();
        let mut key = hazmat::key_from_seed(&scheme, &[1; 32], &KeyOptions::new()).unwrap();
        (0..3).for_each(|_| key.evolve().unwrap());
        hazmat::export_secret(&key).unwrap().expose().to_vec()
    });
    fixtures::vectors().into_iter().filter_map(|vector| vector.secret).chain(evolved).collect()
});

pub(super) fn check(input: &[u8]) -> bool {
    // Accept only the seeds' schemes: a mutated one could be valid but far too slow.
    let Some(scheme) = expression(input) else { return false };
    if !SEEDS.iter().any(|seed| expression(seed) == Some(scheme)) {
        return false;
    }
    let Ok(mut key) = hazmat::import_secret(input, &Registry::new()) else { return false };
    let saved = hazmat::export_secret(&key).unwrap();
    assert_eq!(load(saved.expose()).period(), key.period());
    if let Ok(signature) = key.sign(b"message") {
        let verified = key.verifying_key().verify(b"message", &signature).unwrap();
        assert_eq!(verified.period(), key.period());
    }
    if !contains(scheme, b"ed25519") && !contains(scheme, b"cardano") {
        return true;
    }
    for distance in [1, 1, 5] {
        let period = key.period().saturating_add(distance);
        if key.evolve_cost(period).is_ok_and(|cost| cost <= AFFORDABLE) {
            _ = key.evolve_to(period);
        }
    }
    true
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    SEEDS.clone()
}

fn load(saved: &[u8]) -> SigningKey {
    hazmat::import_secret(saved, &Registry::new()).unwrap()
}

/// The scheme expression in a saved state. It follows two version bytes and the public key's
/// length.
fn expression(state: &[u8]) -> Option<&[u8]> {
    take_sized(&mut state.get(6..)?)
}
