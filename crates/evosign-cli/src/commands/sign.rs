//! `evosign sign`.
//!
//! Everything that can be refused is refused before the key changes. Then, in order: sign, evolve
//! and save, append to the journal, release the signatures.

use std::path::PathBuf;

use evosign::file::{Digest, FileSignature, Journal, Statement};
use evosign::internal::{journal_of, reuse_warning};
use evosign::{Error, SigningKey};

use crate::failure::{Failure, Result, Status};
use crate::files_to_sign::FilesToSign;
use crate::new_key::{self, beside_key};
use crate::open_key::{AllowWeak, KeyArgs, metered};
use crate::output::check_spares;
use crate::{describe, input, say};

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
        let journal_path = journal_of(&self.key.key);
        let (files, outputs) = self.given.plan(".evosig")?;
        let own = [journal_path.clone(), beside_key(&self.key.key, ".pub")];
        check_spares(&outputs, self.key.paths().chain(&own).chain(&files))?;
        let after = self.after.as_deref().map(input::read_signature).transpose()?;
        let must_create = self.check_key()?;
        let digests = self.given.hash(&files)?;
        // Also checks the comment, before a key is made for it.
        self.statements(&files, &digests)?;

        if must_create {
            new_key::create_default(&self.key)?;
        }
        let mut key = self.key.open(self.confirm_jump)?;
        let about_key = Failure::about(&self.key.key);
        if let (Some(after), Some(path)) = (after, &self.after) {
            let checked = after.check_made_before(key.key()).map_err(|error| match error {
                Error::RolledBack { .. } => about_key(error),
                _ => Failure::about(path)(error),
            });
            checked.map_err(|failure| failure.with_status(Status::Unable))?;
        }

        // A journal that does not exist yet is made only once nothing can be refused any more.
        let existing = journal_path.exists().then(|| Journal::open(&journal_path)).transpose()?;
        if let Some(journal) = &existing {
            reuse_warning(journal, &journal_path, key.key())?.iter().for_each(say::warning);
        }
        let sign_all = |key: &SigningKey| {
            let journal = existing.map_or_else(|| Journal::open(&journal_path), Ok)?;
            let statements = self.statements(&files, &digests)?.into_iter();
            let signatures = statements.map(|statement| FileSignature::sign(key, statement));
            Ok((journal, signatures.collect::<evosign::Result<Vec<_>>>()?))
        };
        let target = key.due_period().max(key.key().period().saturating_add(1));
        let (mut journal, signatures) =
            metered(&mut key, target, |key| key.sign_with(sign_all)).map_err(about_key)?;
        journal.append(&signatures)?;

        let (public, now_at) = (key.key().verifying_key().clone(), key.key().period());
        drop(key);
        for ((file, output), signature) in files.iter().zip(&outputs).zip(&signatures) {
            output.write(signature.to_string().as_bytes())?;
            let period = describe::period(&public, signature.claimed_period());
            let (file, output) = (file.display(), output.path().display());
            say::note(format_args!("signed {file} in period {period}: {output}"));
        }
        describe::key_warnings(&public, now_at).iter().for_each(say::warning);
        Ok(())
    }

    /// Refuses a key that cannot sign before time goes into hashing. Says whether to make one.
    fn check_key(&self) -> Result<bool> {
        let path = &self.key.key;
        if self.create && self.after.is_none() && new_key::is_absent(path)? {
            return Ok(true);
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
        Ok(false)
    }

    fn statements(&self, files: &[PathBuf], digests: &[Digest]) -> evosign::Result<Vec<Statement>> {
        let comment = self.comment.as_deref().unwrap_or_default();
        let statement = |(file, digest): (&PathBuf, &Digest)| {
            Statement::new(*digest, input::base_name(file), comment)
        };
        files.iter().zip(digests).map(statement).collect()
    }
}
