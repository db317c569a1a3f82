//! Signs with a key file. The command and the agent both come here.
//!
//! In order: sign, evolve and save, append to the journal, unlock, report to any witnesses.

use std::path::Path;

use evosign::agent::Answer;
use evosign::file::{KeyPair, Request};
use evosign::store::KeyInfo;

use super::Signed;
use crate::describe;
use crate::failure::{Failure, Result, Status};
use crate::open_key::meter_update;
use crate::witnessing::OwnReport;

/// Refuses a key that cannot sign files, before time goes into anything else.
pub(crate) fn check_signs_files(path: &Path, info: &KeyInfo, allow_weak: bool) -> Result<()> {
    if info.key.scheme().is_cardano() {
        let failure = Failure::new("a Cardano key signs only raw bytes").concerning(path);
        return Err(failure.hint("use `evosign kes sign`"));
    }
    info.key.scheme().check_strength(allow_weak).map_err(Failure::about(path))?;
    OwnReport::check_ready(path, info)
}

/// Signs `request` with `key`, whose file is at `path`, for a remote `client` or for our own user.
pub(crate) fn sign_and_report(
    mut key: KeyPair,
    path: &Path,
    request: &Request,
    client: Option<&str>,
) -> Result<Signed> {
    let mut warnings = Vec::from_iter(key.warning()?);
    let signatures = meter_update(key.key(), None).run(|| request.sign(&mut key, client));
    let of_key = describe::key_warnings(key.key().verifying_key(), key.key().period());
    let is_enrolled = key.is_enrolled();
    drop(key);
    let signatures =
        signatures.map_err(Failure::about(path)).map_err(OwnReport::tell_if_copy(path));
    let signatures = signatures.map_err(|failure| failure.with_status(Status::Unable))?;

    let report = is_enrolled.then(|| OwnReport::send(path, &mut warnings)).transpose()?;
    let receipts = report.as_ref().map(|report| report.receipts(&signatures, &mut warnings));
    warnings.extend(of_key);
    let answer =
        Answer { signatures, receipts: receipts.unwrap_or_default(), is_enrolled, warnings };
    Ok(Signed { answer, report })
}
