//! `evosign sign`.
//!
//! Everything that can be refused is refused before the key changes. Then, in order: sign, evolve
//! and save, append to the journal, report to any witnesses, release the signatures.

mod job;
mod manifest;
mod release;

use std::path::{Path, PathBuf};

use evosign::file::{Request, SignatureFile};
use evosign::store::{KeyInfo, companions_of};
use evosign::{Error, TrustedKeys, VerifyingKey};

use crate::failure::{Failure, Result, Status};
use crate::files_to_sign::FilesToSign;
use crate::open_key::{AllowWeak, KeyArgs};
use crate::signer::{Connection, KeyChoice, Place, Signed, check_signs_files, sign_and_report};
use crate::{input, new_key, say};
use job::Job;

#[derive(clap::Args)]
#[command(mut_arg("files", |arg| arg.required(false).required_unless_present("manifest")))]
#[command(mut_arg("key", |arg| arg.help(
    "The secret key, or ssh://USER@HOST for one on another host [default: $EVOSIGN_KEY, or else that of $EVOSIGN_AGENT]"
)))]
pub(crate) struct Sign {
    #[command(flatten)]
    key: KeyChoice,

    #[command(flatten)]
    options: Options,

    /// List all files below this folder in DIR/SHA256SUMS, and sign that
    #[arg(long, value_name = "DIR", conflicts_with_all = ["files", "output"])]
    manifest: Option<PathBuf>,

    /// Add this signer to the signatures that are there, if they are of the same bytes
    #[arg(long)]
    add: bool,

    #[command(flatten)]
    given: FilesToSign,
}

#[derive(clap::Args)]
struct Options {
    /// Write no signature that these public keys would reject. A key on another host needs this
    #[arg(short, long, value_name = "NAME.pub")]
    public_key: Option<PathBuf>,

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
}

impl Sign {
    pub(crate) fn run(self) -> Result<()> {
        let Self { key, options, manifest, add, given } = self;
        let mut protection: Vec<PathBuf> = key.protection.paths().cloned().collect();
        // An agent jumps only as far as it was allowed when it started.
        let place = match options.confirm_jump {
            true => Place::File(key.into_file()?),
            false => key.locate()?,
        };
        if let Place::Agent(agent) = &place {
            protection.extend_from_slice(agent.protection());
        }
        let key_file = place.key_file().map(Path::to_owned);
        let secrets: Vec<PathBuf> = key_file.iter().cloned().chain(protection).collect();
        let inputs = secrets.iter().chain(&options.public_key);
        input::check_stdin_once(inputs.clone().chain(&options.after).chain(&given.files))?;
        let companions = Vec::from_iter(key_file.iter().flat_map(|key| companions_of(key)));

        let mut job = match &manifest {
            Some(folder) => Job::of_folder(folder, &secrets, &given, add)?,
            None => Job::of_files(given, add)?,
        };
        job.check_spares(inputs.chain(&companions))?;
        let (public, signed) = options.sign(place, &mut job)?;
        job.warn_of_lost_signers(&public);
        let outcome = release::release(&job, &public, &signed, key_file.as_deref());
        signed.answer.warnings.iter().for_each(say::warning);
        if let Some(report) = signed.report {
            report.settle();
        }
        outcome
    }
}

impl Options {
    /// Hashes the job's files, and has them signed. Returns the key that did so, too.
    fn sign(&self, place: Place, job: &mut Job) -> Result<(VerifyingKey, Signed)> {
        let after = self.after.as_deref().map(input::read_signature).transpose()?;
        let trusted = self.public_key.as_deref().map(input::read_trusted_keys).transpose()?;
        let info = match &place {
            Place::File(key) => self.check_key(key)?,
            Place::Remote(remote) if trusted.is_none() => {
                let failure = Failure::new(format!("what {remote} answers must be checked"));
                return Err(failure.hint("give its public key with -p"));
            }
            _ => None,
        };
        // This also checks the comment, before a key is made for it.
        let request = job.hash(self.comment.as_deref().unwrap_or_default())?;
        let prepare = |key: &VerifyingKey| {
            job.check_room_for(key)?;
            self.check_trusted(trusted.as_ref(), key, 0)?;
            self.with_after(request.clone(), after.as_ref(), key)
        };
        let ask = |agent: Connection| {
            let key = agent.key().clone();
            agent.sign(&prepare(&key)?).map(|signed| (key, signed))
        };
        let (public, signed) = match place {
            Place::Agent(agent) => ask(agent)?,
            Place::Remote(remote) => {
                let trusted = trusted.as_ref().expect("checked above");
                ask(Connection::to_remote(&remote, trusted)?)?
            }
            Place::File(key) => {
                let created = || new_key::create_default(&key).and_then(|()| key.inspect());
                let info = info.map_or_else(created, Ok)?;
                self.check_trusted(trusted.as_ref(), &info.key, info.period)?;
                let request = prepare(&info.key)?;
                let pair = key.open_pair(&info, self.confirm_jump, self.weak.allow_weak)?;
                (info.key, sign_and_report(pair, &key.key, &request, None)?)
            }
        };
        self.check_trusted(
            trusted.as_ref(),
            &public,
            signed.answer.signatures[0].claimed_period(),
        )?;
        Ok((public, signed))
    }

    /// Refuses a key that cannot sign before time goes into hashing. Returns `None` if there is
    /// no key yet and one is to be made.
    fn check_key(&self, key: &KeyArgs) -> Result<Option<KeyInfo>> {
        let path = &key.key;
        if self.create && self.after.is_none() && new_key::is_absent(path)? {
            return Ok(None);
        }
        let info =
            key.inspect().map_err(|failure| match path.exists() || self.after.is_some() {
                true => failure,
                false => failure.hint("add --create to make a new key"),
            })?;
        check_signs_files(path, &info, self.weak.allow_weak).map(|()| Some(info))
    }

    /// Fails if the keys of `-p` would reject what `key` signs in `period`.
    fn check_trusted(
        &self,
        keys: Option<&TrustedKeys>,
        key: &VerifyingKey,
        period: u64,
    ) -> Result<()> {
        let Some((keys, path)) = keys.zip(self.public_key.as_deref()) else { return Ok(()) };
        let checked = keys.find(key.fingerprint()).and_then(|trusted| trusted.check_period(period));
        checked.map_err(|error| {
            Failure::new(format!("{} would reject the signature: {error}", path.display()))
        })
    }

    /// Adds the signature of `--after`, which must be a sound one of `key`.
    fn with_after(
        &self,
        request: Request,
        after: Option<&SignatureFile>,
        key: &VerifyingKey,
    ) -> Result<Request> {
        let Some((after, path)) = after.zip(self.after.as_deref()) else { return Ok(request) };
        let own = after.of(key.fingerprint()).unwrap_or(&after.signatures()[0]);
        let unable = |error: Error| Failure::about(path)(error).with_status(Status::Unable);
        own.verify(key, after.claimed_digest()).map(drop).map_err(unable)?;
        Ok(request.after(Some(own.clone())))
    }
}
