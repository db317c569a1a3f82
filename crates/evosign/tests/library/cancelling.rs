//! Making a key stops when it is cancelled, and when one of its base keys fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use evosign::plugin::{BaseKey, BaseScheme, BaseVerifier};
use evosign::rsa::{KeySpec, PrivateKey};
use evosign::{Error, KeyOptions, Progress, Registry, Result, SigningKey, hazmat};

/// Ed25519 that counts the keys that it is asked for, and fails at the hundredth alone.
#[derive(Clone, Default)]
struct FailsOnce(Arc<AtomicU64>);

impl BaseScheme for FailsOnce {
    fn public_key_len(&self) -> usize {
        32
    }

    fn signature_len(&self) -> usize {
        64
    }

    fn generate(&self, seed: &[u8]) -> Result<Box<dyn BaseKey>> {
        if self.0.fetch_add(1, Relaxed) == 99 {
            return Err(Error::base("the token was unplugged"));
        }
        hazmat::base_scheme("ed25519").unwrap().generate(seed)
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        hazmat::base_scheme("ed25519").unwrap().verifier(public_key)
    }
}

#[test]
fn one_failed_base_key_stops_the_whole_tree_and_is_the_error() {
    let (base, mut registry) = (FailsOnce::default(), Registry::new());
    registry.register("test/once", base.clone()).unwrap();
    let error = SigningKey::generate(&registry.parse("isum(20, test/once)").unwrap()).unwrap_err();
    assert!(error.to_string().contains("unplugged"), "{error}");
    // Other cores go on until they see the failure, but come nowhere near the million leaves.
    assert!(base.0.load(Relaxed) < 100_000, "{:?} keys were made", base.0);
}

#[test]
fn a_cancelled_key_is_given_up_within_its_base_key() {
    // Left alone, the tree takes hours, and each of the others tests thousands of candidates.
    for scheme in ["isum(32, ed25519)", "rsa-16384", "rabin-16384", "effs(128, 1, 16384)"] {
        let progress = Progress::new();
        let options = KeyOptions::new().progress(progress.clone());
        let making = thread::spawn(move || SigningKey::generate_with(&scheme.parse()?, &options));
        thread::sleep(Duration::from_millis(50));
        progress.cancel();
        assert!(matches!(making.join().unwrap(), Err(Error::Cancelled)), "{scheme}");
    }
}

#[test]
fn a_cancelled_search_draws_no_candidate_and_a_cancelled_audit_gives_no_verdict() {
    let progress = Progress::new();
    progress.cancel();
    let spec = KeySpec::new(2048);
    let cancelled = PrivateKey::generate(&spec.clone().progress(progress.clone()));
    assert!(matches!(cancelled, Err(Error::Cancelled)));
    assert_eq!(progress.done(), 0);
    let audit = PrivateKey::generate(&spec).unwrap().audit_unless_cancelled(None, None, &progress);
    assert!(matches!(audit, Err(Error::Cancelled)));
}
