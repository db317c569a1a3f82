//! Keys in memory: their rules, their cache, and what a failing base scheme does to them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use evosign::plugin::{BaseKey, BaseScheme, BaseVerifier};
use evosign::store::KeyFile;
use evosign::{
    Error, KeyOptions, Registry, Result, Schedule, Signature, SigningKey, Timestamp, VerifyingKey,
    hazmat,
};

use crate::{outside, reloaded, seeded, seeded_with};

/// Ed25519 that counts its verifications, and can be told to fail at making keys.
#[derive(Clone, Default)]
struct Spy {
    verifications: Arc<AtomicUsize>,
    failing: Arc<AtomicBool>,
}

impl Spy {
    fn key(&self, expression: &str) -> SigningKey {
        let mut registry = Registry::new();
        registry.register("test/spy", self.clone()).unwrap();
        SigningKey::generate(&registry.parse(expression).unwrap()).unwrap()
    }

    fn count(&self, key: &VerifyingKey, signature: &Signature) -> (bool, usize) {
        (key.verify(b"message", signature).is_ok(), self.verifications.swap(0, Relaxed))
    }
}

impl BaseScheme for Spy {
    fn public_key_len(&self) -> usize {
        32
    }

    fn signature_len(&self) -> usize {
        64
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        if self.failing.load(Relaxed) {
            return Err(Error::base("the token was unplugged"));
        }
        hazmat::base_scheme("ed25519").unwrap().generate(seed)
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        Box::new(Counting(
            self.clone(),
            hazmat::base_scheme("ed25519").unwrap().verifier(public_key),
        ))
    }
}

struct Counting(Spy, Box<dyn BaseVerifier>);

impl BaseVerifier for Counting {
    fn verify(&self, period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        self.0.verifications.fetch_add(1, Relaxed);
        self.1.verify(period, message, signature)
    }
}

#[test]
fn a_cached_period_costs_one_base_verification() {
    let spy = Spy::default();
    for (expression, cold) in [
        ("bmtree(8, test/spy)", 9),
        ("isum(8, test/spy)", 1),
        ("product(isum(4, test/spy), isum(4, test/spy))", 2),
        ("mmm(8, test/spy)", 2),
    ] {
        let key = spy.key(expression);
        let (public, signature) = (key.verifying_key(), key.sign(b"message").unwrap());
        assert_eq!(spy.count(public, &signature), (true, cold));
        assert_eq!(spy.count(&public.clone(), &signature), (true, 1));
        assert_eq!(spy.count(&public.without_cache(), &signature), (true, cold));
    }
}

#[test]
fn every_link_is_checked_whichever_fails_and_junk_evicts_nothing() {
    let spy = Spy::default();
    let key = spy.key("bmtree(4, sum(test/spy, test/spy))");
    let (public, signature) = (key.verifying_key(), key.sign(b"message").unwrap());
    assert_eq!(spy.count(public, &signature), (true, 5));
    let bytes = signature.to_bytes();
    for position in (13..bytes.len() - 68).step_by(16) {
        let mut broken = bytes.clone();
        broken[position] ^= 1;
        assert_eq!(spy.count(public, &Signature::from_bytes(&broken).unwrap()), (false, 5));
    }
    assert_eq!(spy.count(public, &signature), (true, 1));
}

#[test]
fn the_cache_is_bounded() {
    let spy = Spy::default();
    let mut key = spy.key("mmm(8, test/spy)");
    let public = key.verifying_key().clone();
    let signatures = [(); 9].map(|()| (key.sign(b"message").unwrap(), key.evolve()).0);
    signatures.iter().for_each(|signature| assert_eq!(spy.count(&public, signature), (true, 2)));
    assert_eq!(spy.count(&public, &signatures[1]), (true, 1));
    assert_eq!(spy.count(&public, &signatures[0]), (true, 2));
}

#[test]
fn a_failed_update_leaves_a_key_that_neither_signs_nor_saves() {
    let spy = Spy::default();
    let mut key = spy.key("isum(3, test/spy)");
    spy.failing.store(true, Relaxed);
    assert!(key.evolve().unwrap_err().to_string().contains("unplugged"));
    assert!(!key.is_used_up());
    assert!(matches!(key.sign(b""), Err(Error::Interrupted)));
    assert!(matches!(hazmat::export_secret(&key), Err(Error::Interrupted)));
}

#[test]
fn a_cancelled_update_makes_no_base_key_and_leaves_a_key_that_does_not_sign() {
    let mut key = seeded("isum(6, ed25519)", 1);
    let made = key.progress().done();
    key.progress().cancel();
    assert!(matches!(key.evolve_to(40), Err(Error::Cancelled)));
    assert_eq!(key.progress().done(), made);
    assert!(matches!(key.sign(b""), Err(Error::Interrupted)));
}

#[test]
fn a_key_moves_only_forward_and_within_its_periods() {
    let mut key = seeded("isum(3, ed25519)", 1);
    key.evolve_to(5).unwrap();
    key.evolve_to(5).unwrap();
    assert!(matches!(key.evolve_to(4), Err(Error::PeriodErased { period: 5, requested: 4, .. })));
    assert!(matches!(key.evolve_to(8), Err(Error::NoSuchPeriod { requested: 8, last: 7, .. })));
    assert_eq!(key.sign(b"").unwrap().claimed_period(), 5);
}

#[test]
fn a_signature_does_not_move_to_a_key_with_the_same_root() {
    let daily = Schedule::new(Timestamp::UNIX_EPOCH, Duration::from_secs(86_400)).unwrap();
    let signature = seeded("ed25519", 1).sign(b"message").unwrap();
    let twins = [
        seeded("isum(0, ed25519)", 1),
        seeded_with("ed25519", 1, &KeyOptions::new().schedule(daily)),
    ];
    for twin in twins {
        assert_eq!(twin.sign(b"message").unwrap().to_bytes()[..45], signature.to_bytes()[..45]);
        assert!(twin.verifying_key().verify(b"message", &signature).is_err());
    }
}

#[test]
fn schedules_map_times_to_periods() {
    let at = |text: &str| text.parse::<Timestamp>().unwrap();
    let hourly = Schedule::new(at("2027-01-01T00:00:00.9Z"), Duration::from_secs(3600)).unwrap();
    assert_eq!(hourly.period_at(at("2020-01-01T00:00Z")), 0);
    assert_eq!(hourly.period_at(at("2027-01-01T00:59:59.999Z")), 0);
    assert_eq!(hourly.period_at(at("2027-01-01T01:00Z")), 1);
    assert_eq!(hourly.start_of(25), Some(at("2027-01-02T01:00Z")));
    assert_eq!(hourly.start_of(u64::MAX), None);
    for every in [Duration::ZERO, Duration::from_millis(1500)] {
        assert!(Schedule::new(Timestamp::UNIX_EPOCH, every).is_err());
    }
}

#[test]
fn a_damaged_export_never_panics_and_loads_only_if_it_can_sign() {
    let registry = outside::registry().unwrap();
    let mut key = seeded("sum(product(bmtree(1, ed25519), mmm(2, ed25519)), isum(2, ed25519))", 1);
    key.evolve().unwrap();
    let saved = hazmat::export_secret(&key).unwrap().expose().to_vec();
    for position in 0..saved.len() {
        assert!(hazmat::import_secret(&saved[..position], &registry).is_err());
        let mut damaged = saved.clone();
        damaged[position] ^= 1;
        let Ok(mut key) = hazmat::import_secret(&damaged, &registry) else { continue };
        assert!(key.verifying_key().verify(b"", &key.sign(b"").unwrap()).is_ok());
        while key.evolve().is_ok() {}
    }
}

#[test]
fn the_signature_traits_and_threads_work() {
    use signature::{Keypair, SignatureEncoding, Signer, Verifier};
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(SigningKey, VerifyingKey, Signature, KeyFile, Error)>();

    let key = reloaded(&seeded("mmm(4, ed25519)", 1));
    let encoded = Signer::sign(&key, b"message").to_vec();
    let (public, signature) =
        (Keypair::verifying_key(&key), Signature::try_from(&encoded[..]).unwrap());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..40).for_each(|_| Verifier::verify(&public, b"message", &signature).unwrap());
                assert!(Verifier::verify(&public, b"other", &signature).is_err());
            });
        }
    });
}

#[test]
fn debug_output_holds_no_secret() {
    let key = seeded("ed25519", 0xab);
    let shown = format!("{key:?} {:?}", hazmat::export_secret(&key).unwrap());
    assert!(!shown.contains("abab") && !shown.contains("171, 171"), "{shown}");
}
