//! `evosign sign`.
//!
//! Everything that can be refused is refused before the key changes. Then, in order: sign, evolve
//! and save, append to the journal, release the signatures.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use evosign::file::{Digest, FileSignature, HashAlgorithm, Journal, Statement};
use evosign::internal::journal_of;
use evosign::{Error, Progress, SigningKey};

use crate::failure::{Failure, Result, Status};
use crate::new_key::{self, beside_key};
use crate::open_key::{AllowWeak, KeyArgs, metered};
use crate::output::{Output, check_spares};
use crate::{describe, input, meter, say};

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

    /// Where to write the signature of a single file; `-` is standard output [default: FILE.evosig]
    #[arg(short, long, value_name = "SIG")]
    output: Option<PathBuf>,

    /// Replace existing signatures
    #[arg(long)]
    force: bool,

    /// How to hash the files: blake3 or sha256
    #[arg(long, value_name = "NAME", default_value_t)]
    hash: HashAlgorithm,

    /// Let a scheduled key catch up by more than 35 days and more than two periods
    #[arg(long)]
    confirm_jump: bool,

    #[command(flatten)]
    weak: AllowWeak,

    /// The files, all signed in one period; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Sign {
    pub(crate) fn run(self) -> Result<()> {
        input::check_stdin_once(self.key.paths().chain(&self.after).chain(&self.files))?;
        let journal_path = journal_of(&self.key.key);
        let (files, outputs) = self.plan(&journal_path)?;
        let after = self.after.as_deref().map(input::read_signature).transpose()?;
        let must_create = self.check_key()?;
        let digests = self.hash(&files)?;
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
            warn_of_reuse(journal, &journal_path, key.key())?;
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

    /// The files, each once, and where their signatures go.
    fn plan(&self, journal: &PathBuf) -> Result<(Vec<PathBuf>, Vec<Output>)> {
        if self.output.is_some() && self.files.len() > 1 {
            let failure = Failure::new("-o names the signature of one file, but several are given");
            return Err(failure.hint("leave it out to get FILE.evosig beside each"));
        }
        let (mut files, mut outputs, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for file in &self.files {
            if !input::is_stream(file)
                && file.metadata().map_err(Failure::io("open", file))?.is_dir()
            {
                let failure = Failure::new(format!("{} is a directory", file.display()));
                return Err(failure.hint("sign the files in it, or an archive of it"));
            }
            let path = match &self.output {
                Some(path) => path.clone(),
                None if input::is_stream(file) => file.clone(),
                None => input::with_suffix(file, ".evosig"),
            };
            if self.output.is_none() && !input::is_stream(file) && !file.is_file() {
                let failure =
                    Failure::new("a pipe or a device has no place beside it for a signature");
                return Err(failure.concerning(file).hint("give -o"));
            }
            let output = Output::for_signature(&path, self.force)?;
            if output.real_path().is_none_or(|real| seen.insert(real.to_owned())) {
                files.push(file.clone());
                outputs.push(output);
            }
        }
        let public = beside_key(&self.key.key, ".pub");
        check_spares(&outputs, self.key.paths().chain([journal, &public]).chain(&files))?;
        Ok((files, outputs))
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

    fn hash(&self, files: &[PathBuf]) -> Result<Vec<Digest>> {
        let progress = Progress::new();
        let hash = |path: &PathBuf| {
            Digest::of_file(&input::open(path)?, self.hash, &progress)
                .map_err(Failure::io("read", path))
        };
        meter::bytes(&progress, input::total_size(files), || files.iter().map(hash).collect())
    }

    fn statements(&self, files: &[PathBuf], digests: &[Digest]) -> evosign::Result<Vec<Statement>> {
        let comment = self.comment.as_deref().unwrap_or_default();
        let statement = |(file, digest): (&PathBuf, &Digest)| {
            Statement::new(*digest, input::base_name(file), comment)
        };
        files.iter().zip(digests).map(statement).collect()
    }
}

/// The journal lies beside the key and proves nothing, but it can show an honest mistake.
fn warn_of_reuse(journal: &Journal, path: &Path, key: &SigningKey) -> Result<()> {
    let public = key.verifying_key();
    let first_unused = key.period().saturating_add(public.schedule().is_some().into());
    if let Some(last) =
        journal.last_period(public.fingerprint())?.filter(|last| *last >= first_unused)
    {
        say::warning(format_args!(
            "the key is at period {}, but {} already lists period {last}: if the key was restored \
             from a copy, it is using periods again",
            key.period(),
            path.display()
        ));
    }
    Ok(())
}
