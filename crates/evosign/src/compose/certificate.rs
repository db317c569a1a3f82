//! One key vouching for the root of another, at one position in a construction.

use crate::Result;
use crate::codec::Reader;
use crate::hash::Hash;
use crate::scheme::construction::{Certificate, Construction, Links, State};

/// The signer's proof followed by its signature over `statement`.
pub(super) fn issue(signer: &dyn State, statement: &[u8]) -> Result<Vec<u8>> {
    let mut certificate = Vec::new();
    signer.write_proof(&mut certificate);
    signer.sign(statement, &mut certificate)?;
    Ok(certificate)
}

/// Reads what [`issue`] made in `period`, queues it for checking, and returns the signer's root.
pub(super) fn read<'a>(
    signer: &'a dyn Construction,
    period: u64,
    statement: Vec<u8>,
    proof: &mut Reader<'a>,
    links: &mut Links<'a>,
) -> Result<Hash> {
    let (root, signer) = signer.resolve(period, proof, links)?;
    let signature = proof.take(signer.scheme.signature_len())?;
    links.certificates.push(Certificate { signer, statement, signature });
    Ok(root)
}
