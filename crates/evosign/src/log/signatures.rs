//! Verifies the signatures of many seals, on all cores.

use std::borrow::Borrow;

use super::format::record::Record;
use crate::key::Purpose;
use crate::scheme::construction::Vouched;
use crate::{VerifyingKey, cores};

/// Seals that one core checks in a row, remembering the certificate that they share.
const RUN: usize = 64;

/// For each of `seals`, what `describe` makes of it and of its signed content, or `None` if its
/// signature does not verify. Only the seals of a period that `needs_check` are verified.
pub(super) fn map_verified<T: Send>(
    seals: &[impl Borrow<Record> + Sync],
    key: &VerifyingKey,
    needs_check: impl Fn(u64) -> bool + Sync,
    describe: impl Fn(&Record, &[u8]) -> T + Sync,
) -> Vec<Option<T>> {
    let runs: Vec<_> = seals.chunks(RUN).collect();
    let described = cores::map(&runs, |run| {
        let mut vouched = Vouched::default();
        let verified = |seal: &Record| {
            let content = seal.content();
            if needs_check(seal.period()) {
                key.check_in_sequence(Purpose::Log, &content, &seal.signature, &mut vouched)
                    .ok()?;
            }
            Some(describe(seal, &content))
        };
        run.iter().map(Borrow::borrow).map(verified).collect::<Vec<_>>()
    });
    described.into_iter().flatten().collect()
}
