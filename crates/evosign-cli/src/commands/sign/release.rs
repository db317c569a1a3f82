//! Writes signatures that have been made, and their receipts.

use std::fs::File;
use std::path::Path;

use evosign::VerifyingKey;
use evosign::file::{FileSignature, Item, SignatureFile, publish_all, receipt_destination};
use evosign_witness::client::Reporter;

use super::job::{Job, read_existing};
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::signer::Signed;
use crate::{describe, say};

/// Writes what `key` has signed, and says so. `key_file` is its file, if that is on this host.
pub(super) fn release(
    job: &Job,
    key: &VerifyingKey,
    signed: &Signed,
    key_file: Option<&Path>,
) -> Result<()> {
    let signatures = &signed.answer.signatures;
    if let Some(manifest) = &job.manifest {
        manifest.write()?;
    }
    let (written, outcome) = match job.existing {
        Some(_) => add_all(&job.outputs, signatures),
        None => write_all(&job.outputs, signatures),
    };
    let period = describe::period(key, signatures[0].claimed_period());
    say::notes(job.files.iter().zip(&job.outputs).take(written.len()).map(|(file, output)| {
        format!("signed {} in period {period}: {}", file.display(), output.path().display())
    }));
    if signed.answer.is_enrolled && !written.is_empty() {
        write_receipts(&job.outputs[..written.len()], &written, key, signed, key_file);
    }
    outcome
}

/// Writes the signatures to their outputs in order, up to the first failure. Returns what was
/// written, and that failure. Neighbours that go to files share their syncs.
fn write_all(outputs: &[Output], signatures: &[FileSignature]) -> (Vec<SignatureFile>, Result<()>) {
    let (mut written, mut outcome) = (0, Ok(()));
    while written < outputs.len() && outcome.is_ok() {
        let files = outputs[written..].iter().map_while(Output::destination);
        let to_files: Vec<Item> =
            files.zip(&signatures[written..]).map(|(to, it)| (to, it as _)).collect();
        if to_files.is_empty() {
            outcome = outputs[written].write(signatures[written].to_string().as_bytes());
            written += usize::from(outcome.is_ok());
        } else if let Err(unfinished) = publish_all(&to_files) {
            (written, outcome) = (written + unfinished.written, Err(unfinished.error.into()));
        } else {
            written += to_files.len();
        }
    }
    (signatures[..written].iter().cloned().map(SignatureFile::from).collect(), outcome)
}

/// Like [`write_all`], but adds each signature to those that are there.
fn add_all(outputs: &[Output], signatures: &[FileSignature]) -> (Vec<SignatureFile>, Result<()>) {
    let mut written = Vec::new();
    let outcome = outputs.iter().zip(signatures).try_for_each(|(output, signature)| {
        // Read again under a lock, so that nothing is lost that another signer has added meanwhile.
        let folder = evosign_sys::folder_of(output.real_path().unwrap_or(output.path()));
        let _other_signers = File::open(folder).ok().filter(|folder| folder.lock().is_ok());
        let mut file = read_existing(output)?;
        file.add(signature.clone()).map_err(Failure::about(output.path()))?;
        output.write(file.to_string().as_bytes())?;
        written.push(file);
        Ok(())
    });
    (written, outcome)
}

/// Writes the receipts of what has just gone to `outputs`, or leaves them for a later report. The
/// signatures stand either way, so a failure here is only a warning.
fn write_receipts(
    outputs: &[Output],
    written: &[SignatureFile],
    key: &VerifyingKey,
    Signed { answer, .. }: &Signed,
    key_file: Option<&Path>,
) {
    const BY_NAME: &str = "run `evosign witness report -k KEY SIG`";
    let files: Vec<_> = outputs.iter().filter_map(Output::real_path).collect();
    if files.len() < outputs.len() {
        return say::note(format_args!("for its receipt, save the signature and {BY_NAME}"));
    }
    if !answer.receipts.is_empty() {
        let paths =
            files.iter().zip(written).map(|(path, it)| it.receipt_path(path, key.fingerprint()));
        let published =
            paths.map(|path| receipt_destination(&path)).collect::<evosign::Result<Vec<_>>>();
        let published = published.and_then(|destinations| {
            let items: Vec<Item> =
                destinations.iter().zip(&answer.receipts).map(|(to, it)| (to, it as _)).collect();
            publish_all(&items).map_err(|unfinished| unfinished.error)
        });
        let Err(error) = published else { return };
        say::warning(format_args!("no receipt is written: {error}"));
    }
    let Some(key_file) = key_file else {
        return say::note(format_args!(
            "for a receipt, copy the signature to the key's host later, and {BY_NAME}"
        ));
    };
    if key.schedule().is_some() {
        say::note("once this period has ended, `evosign evolve` writes the receipts");
    }
    if let Err(error) =
        Reporter::of_key(key_file).owe(answer.signatures[0].claimed_period(), &files)
    {
        say::warning(error);
    }
}
