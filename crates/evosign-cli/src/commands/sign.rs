//! `evosign sign`.
//!
//! Everything that can be refused is refused before the key changes. Then, in order: sign, evolve
//! and save, append to the journal, report to any witnesses, release the signatures.

use std::path::PathBuf;

use evosign::Error;
use evosign::file::{Digest, FileSignature, Item, Signer, Statement, publish_all};
use evosign::store::{KeyInfo, companions_of};

use crate::failure::{Failure, Result, Status};
use crate::files_to_sign::FilesToSign;
use crate::open_key::{AllowWeak, KeyArgs, meter_update};
use crate::output::{Output, check_spares};
use crate::witnessing::OwnReport;
use crate::{describe, input, new_key, say};

#[derive(clap::Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    key: KeyArgs,

    /// Make a default key first, if neither NAME.key nor NAME.pub exists
    #[arg(long)]
    create: bool,

    /// Text to sign along with each file
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,

    /// Refuse a key that is not past this earlier signature, such as one restored from a backup
    #[arg(long, value_name = "SIG")]
    after: Option<PathBuf>,

    /// Let a scheduled key catch up by more than 35 days and more than two periods
    #[arg(long)]
    confirm_jump: bool,

    #[command(flatten)]
    weak: AllowWeak,

    #[command(flatten)]
    given: FilesToSign,
}

impl Sign {
    pub(crate) fn run(self) -> Result<()> {
        input::check_stdin_once(self.key.paths().chain(&self.after).chain(&self.given.files))?;
        let (files, outputs) = self.given.plan(".evosig")?;
        let own = companions_of(&self.key.key);
        check_spares(&outputs, self.key.paths().chain(&own).chain(&files))?;
        let after = self.after.as_deref().map(input::read_signature).transpose()?;
        let existing = self.check_key()?;
        let digests = self.given.hash(&files)?;
        // Also checks the comment, before a key is made for it.
        self.statements(&files, &digests)?;

        let info = match existing {
            Some(info) => info,
            None => {
                new_key::create_default(&self.key)?;
                self.key.inspect()?
            }
        };
        let mut key = self.key.open_pair(&info, self.confirm_jump, self.weak.allow_weak)?;
        let about_key = Failure::about(&self.key.key);
        if let (Some(after), Some(path)) = (after, &self.after) {
            let checked = after.check_made_before(key.key()).map_err(|error| match error {
                Error::RolledBack { .. } => about_key(error),
                _ => Failure::about(path)(error),
            });
            checked.map_err(|failure| failure.with_status(Status::Unable))?;
        }

        if let Some(warning) = key.warning()? {
            say::warning(warning);
        }
        // Made again, since the wait for the key may have been long and they carry the time.
        let statements = self.statements(&files, &digests)?;
        let signatures = meter_update(key.key(), None).run(|| key.sign_statements(&statements));

        let (public, now_at) = (key.public_key().clone(), key.key().period());
        let is_enrolled = key.is_enrolled();
        drop(key);
        let signatures =
            signatures.map_err(about_key).map_err(OwnReport::tell_if_copy(&self.key.key))?;
        let witnesses = is_enrolled.then(|| OwnReport::send(&self.key.key)).transpose()?;
        let (written, outcome) = release(&outputs, &signatures);
        let period = describe::period(&public, signatures[0].claimed_period());
        say::notes(files.iter().zip(&outputs).take(written).map(|(file, output)| {
            format!("signed {} in period {period}: {}", file.display(), output.path().display())
        }));
        if let Some(witnesses) = witnesses {
            witnesses.write_receipts(&outputs[..written], &signatures[..written]);
            witnesses.settle();
        }
        outcome?;
        describe::key_warnings(&public, now_at).iter().for_each(say::warning);
        Ok(())
    }

    /// Refuses a key that cannot sign before time goes into hashing. Returns `None` if there is
    /// no key yet and one is to be made.
    fn check_key(&self) -> Result<Option<KeyInfo>> {
        let path = &self.key.key;
        if self.create && self.after.is_none() && new_key::is_absent(path)? {
            return Ok(None);
        }
        let info =
            self.key.inspect().map_err(|failure| match path.exists() || self.after.is_some() {
                true => failure,
                false => failure.hint("add --create to make a new key"),
            })?;
        if info.key.scheme().is_cardano() {
            let failure = Failure::new("a Cardano key signs only raw bytes").concerning(path);
            return Err(failure.hint("use `evosign kes sign`"));
        }
        self.weak.check(&self.key, &info)?;
        OwnReport::check_ready(path, &info)?;
        Ok(Some(info))
    }

    fn statements(&self, files: &[PathBuf], digests: &[Digest]) -> evosign::Result<Vec<Statement>> {
        let comment = self.comment.as_deref().unwrap_or_default();
        let statement = |(file, digest): (&PathBuf, &Digest)| {
            Statement::new(*digest, input::base_name(file), comment)
        };
        files.iter().zip(digests).map(statement).collect()
    }
}

/// Writes the signatures to their outputs in order, up to the first failure. Returns how many were
/// written, and that failure. Neighbours that go to files share their syncs.
fn release(outputs: &[Output], signatures: &[FileSignature]) -> (usize, Result<()>) {
    let mut written = 0;
    while written < outputs.len() {
        let files = outputs[written..].iter().map_while(Output::destination);
        let to_files: Vec<Item> =
            files.zip(&signatures[written..]).map(|(to, it)| (to, it as _)).collect();
        if to_files.is_empty() {
            let text = signatures[written].to_string();
            if let Err(failure) = outputs[written].write(text.as_bytes()) {
                return (written, Err(failure));
            }
            written += 1;
        } else {
            if let Err(unfinished) = publish_all(&to_files) {
                return (written + unfinished.written, Err(unfinished.error.into()));
            }
            written += to_files.len();
        }
    }
    (written, Ok(()))
}
