//! The internal interface through which schemes nest.
//!
//! Every key of every scheme has a 32-byte *root* that commits to it. A period's *proof* starts
//! at the leaf and works outwards, so a verifier recomputes the root instead of being told it.

use std::any::Any;

use evosign_sys::Secret;

use super::plugin::BaseScheme;
use super::seed::Seed;
use super::work::Work;
use crate::codec::Reader;
use crate::hash::Hash;
use crate::{Error, Result};

const MAX_SIGNATURE_BYTES: usize = 1 << 20;
const MAX_CHECKS: usize = 1024;

/// A scheme. Every period passed in is below `shape().periods`.
pub(crate) trait Construction: Any + Send + Sync {
    fn shape(&self) -> Shape;

    /// Computes the root of the key that `seed` generates, and keeps nothing.
    fn root(&self, seed: &Seed, work: &Work) -> Result<Hash>;

    /// Generates the key of `seed` directly at `period`.
    fn generate(&self, seed: Seed, period: u64, work: &Work) -> Result<Box<dyn State>>;

    /// The base keys that `generate` makes.
    fn generate_cost(&self, period: u64) -> u64;

    /// Reads what [`State::save`] wrote at `period`.
    fn restore(&self, period: u64, saved: &mut Reader) -> Result<Box<dyn State>>;

    /// Reads a proof, queues its certificates, and returns its leaf and the root it leads to.
    fn resolve<'a>(
        &'a self,
        period: u64,
        proof: &mut Reader<'a>,
        links: &mut Links<'a>,
    ) -> Result<(Hash, Leaf<'a>)>;
}

/// A secret key at one period.
///
/// Invariant: nothing held here can derive the secret of an earlier period.
pub(crate) trait State: Any + Send + Sync {
    fn root(&self) -> Hash;

    fn write_proof(&self, out: &mut Vec<u8>);

    /// Appends the current leaf's signature over `message`.
    fn sign(&self, message: &[u8], out: &mut Vec<u8>) -> Result<()>;

    /// Moves to a later period. After an error the state may only be dropped.
    fn advance(&mut self, to: u64, work: &Work) -> Result<()>;

    /// The base keys that `advance` makes at most, apart from work done ahead of need.
    fn advance_cost(&self, to: u64) -> u64;

    /// Erases the current period, which is not the last, and puts off the work of entering the
    /// next. The state can then be saved or advanced, but has no proof and cannot sign.
    fn retire(&mut self) -> Result<()>;

    fn save(&self, out: &mut Secret);
}

/// The sizes of a scheme, computed once so that nesting cannot make them expensive.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) periods: u64,
    /// The base keys that [`Construction::root`] makes.
    pub(crate) root_cost: u64,
    /// The most bytes in a proof and its leaf signature together.
    pub(crate) signature_bytes: usize,
    /// The most base verifications for one signature.
    pub(crate) checks: usize,
}

impl Shape {
    /// Applies the limits that bound what an untrusted public key can ask of a verifier.
    pub(crate) fn new(
        periods: u128,
        root_cost: u64,
        signature_bytes: usize,
        checks: usize,
    ) -> Result<Self> {
        let periods =
            periods.try_into().map_err(|_| Error::Limit { what: "periods", limit: u64::MAX })?;
        Error::check_limit("bytes in one signature", signature_bytes, MAX_SIGNATURE_BYTES)?;
        Error::check_limit("base verifications for one signature", checks, MAX_CHECKS)?;
        Ok(Self { periods, root_cost, signature_bytes, checks })
    }
}

/// The base key that a proof leads to.
#[derive(Clone, Copy)]
pub(crate) struct Leaf<'a> {
    pub(crate) scheme: &'a dyn BaseScheme,
    pub(crate) public_key: &'a [u8],
    pub(crate) period: u64,
}

/// The checks that reading a proof has collected. They are judged together at the end, so that a
/// failure does not reveal which link broke.
#[derive(Default)]
pub(crate) struct Links<'a> {
    pub(crate) certificates: Vec<Certificate<'a>>,
    /// A node that the proof lists differs from the one computed for its place.
    pub(crate) broken: bool,
}

/// A signature inside a proof, parsed but not yet checked.
pub(crate) struct Certificate<'a> {
    pub(crate) signer: Leaf<'a>,
    pub(crate) statement: Vec<u8>,
    pub(crate) signature: &'a [u8],
}

/// The certificates of the last valid proof. The next period's proof mostly has the same ones,
/// which then need not be verified again.
#[derive(Default)]
pub(crate) struct Vouched(Vec<Vec<u8>>);

/// Follows a whole proof. Returns its leaf, and whether every link to `root` holds.
///
/// All links are checked whatever their outcome, so that time does not tell which one failed.
pub(crate) fn check_proof<'a>(
    construction: &'a dyn Construction,
    root: &Hash,
    period: u64,
    proof: &'a [u8],
    vouched: &mut Vouched,
) -> Result<(Leaf<'a>, bool)> {
    let mut reader = Reader::new("proof", proof);
    let mut links = Links::default();
    let (reached, leaf) = construction.resolve(period, &mut reader, &mut links)?;
    reader.finish()?;

    let mut holds = (reached == *root) & !links.broken;
    let mut seen = Vec::new();
    for Certificate { signer, statement, signature } in links.certificates {
        let whole =
            [signer.public_key, &signer.period.to_be_bytes(), &statement, signature].concat();
        holds &= vouched.0.contains(&whole)
            || signer
                .scheme
                .verifier(signer.public_key)
                .verify(signer.period, &statement, signature)
                .is_ok();
        seen.push(whole);
    }
    if holds {
        vouched.0 = seen;
    }
    Ok((leaf, holds))
}
