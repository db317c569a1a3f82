//! `evosign sas verify` and `arbitrate`.

use std::path::{Path, PathBuf};

use evosign::Progress;
use evosign::file::Digest;
use evosign::sas::{Content, Use};
use evosign::x509::LIKE_A_DATE;
use evosign_mediator::{Depth, Ruling, Signed, Subject, Trust};

use super::{CaArg, read_sas};
use crate::failure::{Failure, Result, STOLEN, Status};
use crate::report::Report;
use crate::verdict::Verdict;
use crate::{describe, input, meter, say};

#[derive(clap::Args)]
pub(crate) struct TrustArgs {
    #[command(flatten)]
    ca: CaArg,

    /// A public key file in which stolen keys of the mediator are marked with `stolen-at=PERIOD`.
    /// What they signed from that period on is rejected
    #[arg(long, value_name = "FILE")]
    mediator_keys: Option<PathBuf>,

    /// Reject a signature by anyone but the user with this e-mail address
    #[arg(long, value_name = "ADDR")]
    signer: Option<String>,

    /// The user's key was stolen: reject its signature number COUNTER, and all later ones. For the
    /// CA's key, see --ca-stolen-at
    #[arg(long, value_name = "COUNTER")]
    stolen_at: Option<u64>,

    /// Report as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    trust: TrustArgs,

    /// Check faster by trusting the mediator entirely: skip the user's certificate and the walk
    /// along the user's hash chain
    #[arg(long)]
    light: bool,

    /// The signature of a single file [default: FILE.sas]
    #[arg(short, long, value_name = "SIG")]
    signature: Option<PathBuf>,

    /// The files; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[command(mut_arg("stolen_at", |arg| arg.hide(true).conflicts_with("signatures")))]
#[command(mut_arg("signer", |arg| arg.hide(true).conflicts_with("signatures")))]
pub(crate) struct Arbitrate {
    #[command(flatten)]
    trust: TrustArgs,

    /// The disputed signature and, optionally, the user's own with the same counter, from
    /// `sas export`
    #[arg(required = true, num_args = 1..=2, value_name = "SIG")]
    signatures: Vec<PathBuf>,
}

impl TrustArgs {
    pub(crate) fn trust(&self) -> Result<Trust> {
        let keys = self.mediator_keys.as_deref().map(input::read_trusted_keys).transpose()?;
        let names = keys.iter().flat_map(|keys| keys.keys()).filter_map(|key| key.name());
        if names.flat_map(str::split_whitespace).any(|word| word.len() == 64) {
            say::warning(
                "--mediator-keys reads an id as the name of the key above it: give a user's theft with --thefts",
            );
        }
        for period in keys.iter().flat_map(|keys| keys.keys()).filter_map(|key| key.stolen_at()) {
            if LIKE_A_DATE.contains(&period) {
                say::warning(format_args!(
                    "--mediator-keys: {period} is read as a period, not as a date"
                ));
            }
        }
        let trust = self.ca.trust()?.with_thefts(keys.iter().flat_map(|keys| keys.keys().to_vec()));
        trust.check_ca_theft()?;
        Ok(trust)
    }

    /// The input files that these arguments name.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.ca.paths().chain(&self.mediator_keys)
    }

    /// Adds a verified signature to `verdict`, and applies `--signer` and `--stolen-at`.
    pub(crate) fn judge(
        &self,
        mut signed: Signed,
        subject: &Path,
        verdict: &mut Verdict,
    ) -> Result<()> {
        verdict.report.signed(&signed);
        if let Some(email) = &self.signer {
            signed = signed.by(email).map_err(Failure::about_sas(subject))?;
        }
        let judged = self.stolen_at.map_or(Ok(()), |counter| signed.before(counter).map(drop));
        judged.map_err(Failure::about_sas(subject))
    }
}

/// Runs `check`, and prints the verdict on `subject`.
pub(crate) fn print_verdict(
    subject: &Path,
    json: bool,
    check: impl FnOnce(&mut Verdict) -> Result<()>,
) -> Status {
    let mut verdict = Verdict::new(subject);
    let failure = check(&mut verdict).err();
    verdict.stolen = failure.as_ref().is_some_and(|failure| failure.kind == Some(STOLEN));
    verdict.print(failure.as_ref(), json)
}

impl Verify {
    pub(super) fn run(self) -> Status {
        let inputs = self.trust.paths().chain(&self.signature).chain(&self.files);
        let trust = input::check_stdin_once(inputs).and_then(|()| {
            match (&self.signature, self.files.len()) {
                (Some(_), 2..) => {
                    Err(Failure::new("-s names the signature of one file, but several are given"))
                }
                _ => self.trust.trust(),
            }
        });
        match trust {
            Err(failure) => Verdict::none(&self.files, &failure, self.trust.json),
            Ok(trust) => {
                let verdicts = self.files.iter().map(|file| {
                    print_verdict(file, self.trust.json, |verdict| {
                        self.check(&trust, file, verdict)
                    })
                });
                verdicts.fold(Status::Done, Status::max)
            }
        }
    }

    fn check(&self, trust: &Trust, file: &PathBuf, verdict: &mut Verdict) -> Result<()> {
        let (data, progress) = (input::open(file)?, Progress::new());
        let signature =
            read_sas(&self.signature.clone().unwrap_or_else(|| input::with_suffix(file, ".sas")))?;
        let hash = || Digest::of_file(&data, signature.content.hash.algorithm(), &progress);
        let hash = meter::bytes(&progress, input::total_size(std::slice::from_ref(file)), hash)
            .map_err(Failure::io("read", file))?;
        let (depth, name) =
            if self.light { (Depth::Light, "light") } else { (Depth::Full, "full") };
        let signed = trust
            .verify(&signature, &Content::new(Use::File, hash), depth)
            .map_err(Failure::about_sas(file))?;
        let meaning = if self.light {
            "light: it is the mediator's word that this user signed"
        } else {
            name
        };
        verdict.report.line("checked", meaning).field("checked", name);
        self.trust.judge(signed, file, verdict)
    }
}

impl Arbitrate {
    pub(super) fn run(self) -> Result<Status> {
        input::check_stdin_once(self.trust.paths().chain(&self.signatures))?;
        let mut parsed = Vec::new();
        let mut unparsed = Vec::new();
        for path in &self.signatures {
            match read_sas(path) {
                Ok(signature) => parsed.push((path, signature)),
                Err(failure) if failure.status == Status::Rejected => {
                    unparsed.push((path, Err(failure.message)))
                }
                Err(failure) => return Err(failure),
            }
        }
        let (paths, signatures): (Vec<_>, Vec<_>) = parsed.into_iter().unzip();
        let (ruling, checked) = self.trust.trust()?.arbitrate(&signatures);
        let (name, title) = match ruling {
            Ruling::UserBound => (
                "user-bound",
                "the user is bound by each valid signature: none conflicts with another",
            ),
            Ruling::MediatorCheated => (
                "mediator-cheated",
                "the mediator cheated: it signed one index for two digests, and neither binds the user",
            ),
            _ => ("nobody-bound", "nobody is bound: no signature is valid"),
        };

        let (mut report, mut listed) = (Report::default(), Vec::new());
        report.title(title).field("ruling", name);
        let checked = checked.into_iter().map(|checked| checked.map_err(|error| error.to_string()));
        for (path, checked) in paths.into_iter().zip(checked).chain(unparsed) {
            let mut part = Report::default();
            part.text("file", path.display()).field("valid", checked.is_ok());
            match checked {
                Ok(signed) => part.signed(&signed),
                Err(reason) => part.text("error", reason),
            };
            listed.push(part.fields());
            report.append_lines(part);
        }
        report.field("signatures", listed).print(self.trust.json)?;
        Ok(if ruling == Ruling::NobodyBound { Status::Rejected } else { Status::Done })
    }
}

impl Report {
    fn signed(&mut self, signed: &Signed) -> &mut Self {
        self.text("signer", &signed.user.subject);
        self.labelled("certificate_id", "fingerprint", hex::encode(signed.user.id));
        self.number("counter", signed.counter).field("index", signed.index);
        self.line("time", format!("{} (by the mediator's clock)", signed.time))
            .field("time", signed.time.to_string());
        self.text("digest", signed.content.hash)
            .field("purpose", signed.content.purpose.to_string());
        if let Subject::Mediator { url, key, .. } = &signed.mediator.subject {
            self.text("mediator", url)
                .text("mediator_key", key.fingerprint())
                .warn(describe::weakness(key));
        }
        self.number("mediator_period", signed.mediator_period);
        if let Some(period) = signed.user.claimed_period().max(signed.mediator.claimed_period()) {
            self.line("CA period", period.to_string()).field("ca_period", period);
        }
        self
    }
}
