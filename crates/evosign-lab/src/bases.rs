//! Wrappers for a scheme's bases, which count the base operations that its construction performs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use evosign::plugin::{BaseKey, BaseScheme, BaseVerifier};
use evosign::{Progress, Scheme, internal};

use crate::Result;

/// Base keys made, base signatures made, and base signatures checked.
pub(crate) type Counts = [u64; 3];

/// A scheme whose bases count their operations.
pub(crate) struct Counted {
    pub(crate) scheme: Scheme,
    /// What errors call the scheme: its expression, or its place in the user's list.
    pub(crate) name: String,
    /// The bases without the counting wrapper.
    pub(crate) bases: Vec<Arc<dyn BaseScheme>>,
    tally: Arc<Tally>,
}

struct Tally {
    counts: [AtomicU64; 3],
}

/// Wraps a base, a key or a verifier, and counts its operations.
struct Counting<T>(T, Arc<Tally>);

/// A stand-in that has a base's sizes, does none of its arithmetic and accepts everything. Timing a
/// construction over it gives the construction's own cost.
struct Hollow {
    public_key: Vec<u8>,
    signature_len: usize,
}

impl Counted {
    pub(crate) fn new(expression: &str) -> Result<Self> {
        Self::over(expression, |base| base)
    }

    pub(crate) fn hollow(expression: &str) -> Result<Self> {
        Self::over(expression, |base| {
            let public_key = vec![0; base.public_key_len()];
            Arc::new(Hollow { public_key, signature_len: base.signature_len() })
        })
    }

    /// The same, but called `name` in errors.
    pub(crate) fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    /// The counts since the last call.
    pub(crate) fn take(&self) -> Counts {
        self.tally.counts.each_ref().map(|count| count.swap(0, Relaxed))
    }

    fn over(
        expression: &str,
        stand_in: fn(Arc<dyn BaseScheme>) -> Arc<dyn BaseScheme>,
    ) -> Result<Self> {
        let tally = Arc::new(Tally { counts: Default::default() });
        let bases = Mutex::new(Vec::new());
        let scheme = internal::parse_over(expression, &|base| {
            bases.lock().unwrap_or_else(PoisonError::into_inner).push(stand_in(Arc::clone(&base)));
            Arc::new(Counting(stand_in(base), Arc::clone(&tally)))
        })?;
        Ok(Self {
            name: scheme.to_string(),
            scheme,
            bases: bases.into_inner().unwrap_or_default(),
            tally,
        })
    }
}

impl BaseScheme for Counting<Arc<dyn BaseScheme>> {
    fn public_key_len(&self) -> usize {
        self.0.public_key_len()
    }

    fn signature_len(&self) -> usize {
        self.0.signature_len()
    }

    fn stack_usage(&self) -> usize {
        self.0.stack_usage()
    }

    fn signing_stack_usage(&self) -> usize {
        self.0.signing_stack_usage()
    }

    fn generate(&self, seed: &[u8]) -> evosign::Result<Box<dyn BaseKey>> {
        self.generate_unless_cancelled(seed, &Progress::new())
    }

    fn generate_unless_cancelled(
        &self,
        seed: &[u8],
        progress: &Progress,
    ) -> evosign::Result<Box<dyn BaseKey>> {
        self.1.counts[0].fetch_add(1, Relaxed);
        let key = self.0.generate_unless_cancelled(seed, progress)?;
        Ok(Box::new(Counting(key, Arc::clone(&self.1))))
    }

    fn verifier(&self, public_key: &[u8]) -> Box<dyn BaseVerifier> {
        Box::new(Counting(self.0.verifier(public_key), Arc::clone(&self.1)))
    }
}

impl BaseKey for Counting<Box<dyn BaseKey>> {
    fn public_key(&self) -> &[u8] {
        self.0.public_key()
    }

    fn expose_secret(&self) -> &[u8] {
        self.0.expose_secret()
    }

    fn sign(&self, message: &[u8], signature: &mut [u8]) -> evosign::Result<()> {
        self.1.counts[1].fetch_add(1, Relaxed);
        self.0.sign(message, signature)
    }
}

impl BaseVerifier for Counting<Box<dyn BaseVerifier>> {
    fn verify(&self, period: u64, message: &[u8], signature: &[u8]) -> evosign::Result<()> {
        self.1.counts[2].fetch_add(1, Relaxed);
        self.0.verify(period, message, signature)
    }
}

impl BaseScheme for Hollow {
    fn public_key_len(&self) -> usize {
        self.public_key.len()
    }

    fn signature_len(&self) -> usize {
        self.signature_len
    }

    fn stack_usage(&self) -> usize {
        0
    }

    fn generate(&self, _seed: &[u8]) -> evosign::Result<Box<dyn BaseKey>> {
        Ok(Box::new(Self { public_key: self.public_key.clone(), signature_len: 0 }))
    }

    fn verifier(&self, _public_key: &[u8]) -> Box<dyn BaseVerifier> {
        Box::new(Self { public_key: Vec::new(), signature_len: 0 })
    }
}

impl BaseKey for Hollow {
    fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    fn expose_secret(&self) -> &[u8] {
        &[]
    }

    fn sign(&self, _message: &[u8], _signature: &mut [u8]) -> evosign::Result<()> {
        Ok(())
    }
}

impl BaseVerifier for Hollow {
    fn verify(&self, _period: u64, _message: &[u8], _signature: &[u8]) -> evosign::Result<()> {
        Ok(())
    }
}
