//! The secret key in memory.
//!
//! Invariant: at period `t`, nothing held here can sign for a period before `t`. Getting the old
//! state off the disk is the job of `store`.

use std::fmt;
use std::sync::Arc;

use evosign_sys::Secret;

use super::tally::Tally;
use super::{Purpose, Signature, VerifyingKey};
use crate::codec::{Reader, Writer};
use crate::scheme::construction::{Links, State, Vouched, check_proof};
use crate::scheme::seed::Seed;
use crate::scheme::work::Work;
use crate::{Error, Progress, Registry, Result, Schedule, Scheme};

const VERSION: u8 = 1;

/// A secret key at one period.
///
/// It signs any number of messages in that period and moves on only when told to. To have a
/// counter key evolve on every use, and survive crashes, keep it in a
/// [`KeyFile`](crate::store::KeyFile).
pub struct SigningKey {
    public: VerifyingKey,
    period: u64,
    /// `None` when the key is used up, or when an update failed half-way.
    current: Option<Current>,
    memo: bool,
    progress: Progress,
    /// For a held period, the id of the only process in which the key may sign. Such a key never
    /// evolves.
    pinned_to: Option<u32>,
    /// Only for a key whose file is enrolled with witnesses.
    pub(crate) tally: Option<Tally>,
}

struct Current {
    state: Box<dyn State>,
    proof: Arc<[u8]>,
}

/// How to make a key. The default is a counter key with the memo on.
#[derive(Clone, Debug, Default)]
pub struct KeyOptions {
    schedule: Option<Schedule>,
    textbook: bool,
    allow_weak: bool,
    progress: Progress,
}

impl KeyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ties the key's periods to dates.
    #[must_use]
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule: Some(schedule), ..self }
    }

    /// Whether the key keeps public nodes that make its updates cheap. Without them it runs the
    /// textbook algorithms. Its public key and its leaves are the same either way.
    #[must_use]
    pub fn memo(self, memo: bool) -> Self {
        Self { textbook: !memo, ..self }
    }

    /// Whether a scheme with a [weakness](Scheme::weakness) will do.
    #[must_use]
    pub fn allow_weak(self, allow_weak: bool) -> Self {
        Self { allow_weak, ..self }
    }

    /// Counts the base keys made, by generation and by later updates, in `progress`.
    #[must_use]
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }
}

impl SigningKey {
    /// Makes a random counter key at period 0, on all cores.
    pub fn generate(scheme: &Scheme) -> Result<Self> {
        Self::generate_with(scheme, &KeyOptions::new())
    }

    /// Makes a random key at period 0, on all cores.
    pub fn generate_with(scheme: &Scheme, options: &KeyOptions) -> Result<Self> {
        Self::from_seed(scheme, Seed::random()?, options)
    }

    /// The public key.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.public
    }

    /// The current period. For a key that is used up, this is the number of periods.
    pub fn period(&self) -> u64 {
        self.period
    }

    /// Whether the key has evolved past its last period and holds no secret any more.
    pub fn is_used_up(&self) -> bool {
        self.period == self.public.scheme().periods()
    }

    /// Signs `message` in the current period.
    pub fn sign(&self, message: &[u8]) -> Result<Signature> {
        self.sign_for(Purpose::Message, message)
    }

    /// Erases the current period and moves to the next. After the last one, the key is used up.
    pub fn evolve(&mut self) -> Result<()> {
        self.check_evolvable()?;
        if self.period + 1 < self.public.scheme().periods() {
            return self.evolve_to(self.period + 1);
        }
        self.use_up();
        Ok(())
    }

    /// Erases every period before `period`. The periods in between are skipped, not walked.
    pub fn evolve_to(&mut self, period: u64) -> Result<()> {
        let work = match self.distance_to(period)? {
            0 => return Ok(()),
            1 => Work::step(self.evolve_cost(period)?, self.memo, &self.progress)?,
            _ => Work::jump(self.evolve_cost(period)?, self.memo, &self.progress)?,
        };
        // Taken out, so that a failure or a panic cannot leave half an update in use.
        let Current { mut state, .. } = self.current.take().ok_or(Error::Interrupted)?;
        state.advance(period, &work)?;
        self.current = Some(Current::new(state));
        self.period = period;
        Ok(())
    }

    /// How many base keys it takes to reach `period`. A step of one period makes a few more,
    /// ahead of need.
    pub fn evolve_cost(&self, period: u64) -> Result<u64> {
        Ok(match self.distance_to(period)? {
            0 => 0,
            _ => self.current()?.state.advance_cost(period),
        })
    }

    /// The count of base keys that this key has made since it was generated or loaded.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub(crate) fn from_seed(scheme: &Scheme, seed: Seed, options: &KeyOptions) -> Result<Self> {
        scheme.check_strength(options.allow_weak)?;
        Self::assemble(scheme, options, |work| {
            Ok((0, scheme.construction().generate(seed, 0, work)?))
        })
    }

    /// Builds a key from the period and the state that `make` returns. `make` should cost no more
    /// than generating a key, since the limit on work is checked against that cost.
    pub(crate) fn assemble(
        scheme: &Scheme,
        options: &KeyOptions,
        make: impl FnOnce(&Work) -> Result<(u64, Box<dyn State>)>,
    ) -> Result<Self> {
        let (memo, progress) = (!options.textbook, options.progress.clone());
        let (period, state) = make(&Work::jump(scheme.keygen_cost(), memo, &progress)?)?;
        let public = VerifyingKey::new(scheme.clone(), options.schedule, state.root());
        Ok(Self {
            public,
            period,
            current: Some(Current::new(state)),
            memo,
            progress,
            pinned_to: None,
            tally: None,
        })
    }

    pub(crate) fn sign_for(&self, purpose: Purpose, content: &[u8]) -> Result<Signature> {
        self.check_process()?;
        let Current { state, proof } = self.current()?;
        let mut leaf = Vec::new();
        state.sign(&self.public.signed_string(purpose, self.period, content)?, &mut leaf)?;
        let signature = Signature { period: self.period, proof: Arc::clone(proof), leaf };
        if let Some(tally) = &self.tally {
            tally.add(purpose.leaf(self.public.fingerprint(), content, &signature))?;
        }
        Ok(signature)
    }

    /// The proof of the current period.
    pub(crate) fn proof(&self) -> Result<&[u8]> {
        Ok(&self.current()?.proof)
    }

    /// The length of the current leaf's signatures.
    pub(crate) fn leaf_signature_len(&self) -> Result<usize> {
        let (construction, mut proof) =
            (self.public.scheme().construction(), Reader::new("proof", self.proof()?));
        Ok(construction
            .resolve(self.period, &mut proof, &mut Links::default())?
            .1
            .scheme
            .signature_len())
    }

    /// A second copy of the secret, which does not evolve with this one.
    pub(crate) fn duplicate(&self) -> Result<Self> {
        if self.tally.is_some() {
            return Err(Error::KeyIsEnrolled);
        }
        let mut saved = Secret::zeroed(0);
        self.state()?.save(&mut saved);
        let mut saved = Reader::new("secret key", saved.expose());
        let state = self.public.scheme().construction().restore(self.period, &mut saved)?;
        let (public, progress) = (self.public.clone(), Progress::new());
        Ok(Self {
            public,
            period: self.period,
            current: Some(Current::new(state)),
            memo: self.memo,
            progress,
            pinned_to: None,
            tally: None,
        })
    }

    /// The same key, but it stays in its period and in this process.
    pub(crate) fn pinned(self) -> Self {
        Self { pinned_to: Some(std::process::id()), ..self }
    }

    /// Refuses a pinned key in a forked child, which would sign alongside its parent.
    pub(crate) fn check_process(&self) -> Result<()> {
        match self.pinned_to {
            Some(process) if process != std::process::id() => Err(Error::Forked),
            _ => Ok(()),
        }
    }

    /// Erases every period.
    pub(crate) fn use_up(&mut self) {
        self.current = None;
        self.period = self.public.scheme().periods();
    }

    pub(crate) fn state(&self) -> Result<&dyn State> {
        Ok(&*self.current()?.state)
    }

    pub(crate) fn save(&self) -> Result<Secret> {
        let mut saved = Secret::copy_of(&[VERSION]);
        saved.put_sized(&self.public.to_bytes());
        saved.put_u64(self.period);
        saved.put_u8(self.memo.into());
        if !self.is_used_up() {
            self.state()?.save(&mut saved);
        }
        Ok(saved)
    }

    pub(crate) fn load(saved: &[u8], registry: &Registry) -> Result<Self> {
        let mut saved = Reader::new("secret key", saved);
        saved.version(VERSION)?;
        let public = VerifyingKey::from_bytes(saved.sized()?, registry)?;
        let (period, memo) = (saved.u64()?, saved.flag()?);
        let mut key = Self {
            public,
            period,
            current: None,
            memo,
            progress: Progress::new(),
            pinned_to: None,
            tally: None,
        };
        let scheme = key.public.scheme();
        if period > scheme.periods() {
            return Err(saved.malformed("its period is out of range"));
        }
        if !key.is_used_up() {
            let current = Current::new(scheme.construction().restore(period, &mut saved)?);
            let proof = check_proof(
                scheme.construction(),
                key.public.root(),
                period,
                &current.proof,
                &mut Vouched::default(),
            );
            if !matches!(proof, Ok((_, true))) {
                return Err(saved.malformed("its secret does not belong to its public key"));
            }
            key.current = Some(current);
        }
        saved.finish()?;
        Ok(key)
    }

    fn current(&self) -> Result<&Current> {
        let missing = || if self.is_used_up() { Error::UsedUp } else { Error::Interrupted };
        self.current.as_ref().ok_or_else(missing)
    }

    fn check_evolvable(&self) -> Result<()> {
        if self.pinned_to.is_some() {
            return Err(Error::Unsupported(
                "a held period cannot evolve: renew it from its key file",
            ));
        }
        self.current().map(drop)
    }

    fn distance_to(&self, requested: u64) -> Result<u64> {
        self.check_evolvable()?;
        let (period, last) = (self.period, self.public.scheme().periods() - 1);
        if requested > last {
            return Err(Error::NoSuchPeriod { requested, last });
        }
        requested.checked_sub(period).ok_or(Error::PeriodErased { period, requested })
    }
}

impl Current {
    fn new(state: Box<dyn State>) -> Self {
        let mut proof = Vec::with_capacity(1024);
        state.write_proof(&mut proof);
        Self { state, proof: proof.into() }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("SigningKey");
        fields.field("public", &self.public).field("period", &self.period).finish_non_exhaustive()
    }
}
