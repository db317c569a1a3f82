//! Whom `verify` trusts and what it demands, and its verdict on one file's signatures.

use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use evosign::file::{Digest, FileSignature, SignatureFile, Statement};
use evosign::witness::{Policy, Receipt};
use evosign::{Fingerprint, Registry, Theft, Timestamp, TrustedKeys};

use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::verdict::{Verdict, with_theft};
use crate::witnessing::{check_has_come, read_policy};

#[derive(clap::Args)]
pub(super) struct TrustArgs {
    /// The file of trusted public keys, one a line
    #[arg(short, long, value_name = "NAME.pub", required_unless_present = "key_text")]
    public_key: Option<PathBuf>,

    /// A trusted public key itself, as its line in such a file. May be repeated
    #[arg(short = 'P', long, value_name = "evosign-pub:...")]
    key_text: Vec<String>,

    /// Reject this period and all later ones. A scheduled key also takes a time, in UTC unless an
    /// offset is given, and with --policy any key does
    #[arg(long, value_name = "PERIOD|TIME")]
    stolen_at: Option<Theft>,

    /// Demand a receipt, SIG.tlog-proof, from the quorum of witnesses that this policy names
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Demand valid signatures of this many signers. Keys that share an <address> are one signer
    #[arg(long, value_name = "N", default_value = "1")]
    require: NonZeroU8,

    /// Reject a file that was signed under another name, or under none
    #[arg(long)]
    strict_name: bool,
}

pub(super) struct Trust {
    keys: TrustedKeys,
    policy: Option<Policy>,
    /// A theft that the key itself places.
    theft: Option<Theft>,
    /// The time of a theft that the witnesses place.
    witnessed_theft: Option<Timestamp>,
    required: usize,
    strict_name: bool,
}

/// The signatures of a file, and the path that they were read from.
type Signatures<'a> = (&'a SignatureFile, &'a Path);

impl TrustArgs {
    /// The files that [`read`](Self::read) reads.
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.public_key.iter().chain(&self.policy)
    }

    pub(super) fn read(&self) -> Result<Trust> {
        let mut keys = Vec::new();
        if let Some(path) = &self.public_key {
            keys.extend_from_slice(input::read_trusted_keys(path)?.keys());
        }
        for text in &self.key_text {
            let parsed = TrustedKeys::parse(text.as_bytes(), &Registry::new());
            keys.extend_from_slice(parsed.map_err(Failure::about(Path::new("-P")))?.keys());
        }
        let keys = TrustedKeys::new(keys)?;
        let policy = self.policy.as_deref().map(read_policy).transpose()?;
        let (theft, witnessed_theft) = match self.stolen_at {
            Some(Theft::Time(time)) if policy.is_some() => (None, Some(time)),
            theft => (theft, None),
        };
        witnessed_theft.map_or(Ok(()), |time| check_has_come("--stolen-at", time))?;
        // A theft that fits none of the keys is a usage error, whatever the signatures are.
        if !keys.keys().iter().any(|key| with_theft(key, theft).is_ok()) {
            with_theft(&keys.keys()[0], theft)?;
        }
        let (required, strict_name) = (self.require.get().into(), self.strict_name);
        Ok(Trust { keys, policy, theft, witnessed_theft, required, strict_name })
    }
}

impl Trust {
    /// Judges `file` by its signatures. `hash` is called only if one of them claims a trusted key.
    pub(super) fn judge<'a>(
        &self,
        file: &'a Path,
        signatures: Signatures,
        hash: impl FnOnce() -> Result<Digest>,
        verdict: &mut Verdict<'a>,
    ) -> Result<()> {
        let all = signatures.0.signatures();
        let is_trusted = |it: &FileSignature| self.keys.find(it.claimed_fingerprint()).is_ok();
        let first_trusted = all.iter().position(is_trusted).unwrap_or(0);
        self.keys.find(all[first_trusted].claimed_fingerprint()).map_err(Failure::about(file))?;
        let digest = hash()?;

        let (mut verdicts, mut outcomes, mut valid) = (Vec::new(), Vec::new(), Vec::new());
        for signature in all {
            let mut own = Verdict::new(file);
            let outcome = self.judge_one(file, signatures, signature, &digest, &mut own);
            if outcome.is_ok() {
                valid.push(signature.claimed_fingerprint());
            }
            verdicts.push(own);
            outcomes.push(outcome);
        }
        // The verdict is that of the first valid signature, or else of the first by a trusted key.
        let lead = outcomes.iter().position(Result::is_ok).unwrap_or(first_trusted);
        *verdict = verdicts[lead].clone();
        if all.len() > 1 {
            self.list_signers(file, all, verdicts.into_iter().zip(&outcomes), lead, verdict);
        }
        outcomes.swap_remove(lead)?;
        self.keys.check_signer_count(&valid, self.required).map(drop).map_err(Failure::about(file))
    }

    fn judge_one(
        &self,
        file: &Path,
        signatures: Signatures,
        signature: &FileSignature,
        digest: &Digest,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let key = signature.claimed_fingerprint();
        let trusted = with_theft(self.keys.find(key).map_err(Failure::about(file))?, self.theft)?;
        verdict.key(&trusted);
        let signer = TrustedKeys::from(trusted.clone());
        let statement = *verdict.record(&trusted, signer.verify_file(signature, digest))?.content();
        if let Some(policy) = &self.policy {
            let receipt = read_receipt(signatures, key)?;
            let witnessed = signer.verify_witnessed_file(signature, digest, &receipt, policy);
            verdict.record_witnessed(&trusted, witnessed, self.witnessed_theft)?;
        }
        verdict.report.statement(statement);
        self.check_name(file, statement, verdict)
    }

    fn check_name(&self, file: &Path, statement: &Statement, verdict: &mut Verdict) -> Result<()> {
        let (shown, signed) = (file.display(), String::from_utf8_lossy(statement.name()));
        let renamed = format!("{shown} was renamed: it was signed as {signed}");
        let rejected = |message| Err(Failure::new(message).with_status(Status::Rejected));
        match ([statement.name(), input::base_name(file)], self.strict_name) {
            ([_, []], true) => {
                Err(Failure::new("standard input has no name for --strict-name to check"))
            }
            ([[], _], true) => rejected(format!("{shown} was signed without a name")),
            ([[], _] | [_, []], false) => Ok(()),
            ([signed, own], _) if signed == own => Ok(()),
            (_, true) => rejected(renamed),
            (_, false) => {
                verdict.report.warn([renamed]);
                Ok(())
            }
        }
    }

    /// Adds every signer to `verdict`, which is so far that of the one at `lead`.
    fn list_signers<'a, 'o>(
        &self,
        file: &Path,
        signatures: &[FileSignature],
        judged: impl Iterator<Item = (Verdict<'a>, &'o Result<()>)>,
        lead: usize,
        verdict: &mut Verdict,
    ) {
        let mut listed = Vec::new();
        for (position, (signature, (own, outcome))) in signatures.iter().zip(judged).enumerate() {
            let (key, period) = (signature.claimed_fingerprint(), signature.claimed_period());
            let mut own = own.into_report(outcome.as_ref().err());
            listed.push(own.field("fingerprint", key.to_string()).fields());
            let (report, trusted) = (&mut verdict.report, self.keys.find(key));
            let name = trusted.as_ref().ok().and_then(|it| it.name());
            let who = name.map_or(key.to_string(), |name| format!("{name}, {key}"));
            match outcome {
                _ if position == lead => {}
                Ok(()) => {
                    report.line("also_signed", format!("{who}, in period {period}"));
                    report.warn(own.warnings().to_vec());
                }
                Err(_) if trusted.is_err() => {
                    _ = report.line("not_counted", format!("{who}: an unknown key"))
                }
                Err(failure) => {
                    let reason = failure.message.strip_prefix(&format!("{}: ", file.display()));
                    let reason = reason.unwrap_or(&failure.message);
                    report.line("not_counted", format!("{who}: {reason}"));
                    report.warn([format!(
                        "{}: the signature of {who} does not count: {reason}",
                        file.display()
                    )]);
                }
            }
        }
        verdict.report.field("signers", listed);
    }
}

/// Reads the receipt of the signer with this `key`. The policy demands one, so a missing one is a
/// failed verification.
fn read_receipt((signed, signature): Signatures, key: Fingerprint) -> Result<Receipt> {
    if input::is_stream(signature) {
        return Err(Failure::new("a signature from standard input has no receipt beside it"));
    }
    // Through a symbolic link, `sign` writes the receipt beside the file that it leads to.
    let mut paths = [signature.to_owned()]
        .into_iter()
        .chain(signature.canonicalize())
        .map(|it| signed.receipt_path(&it, key));
    let Some(path) = paths.find(|path| path.try_exists().unwrap_or(true)) else {
        let missing = format!(
            "it is not witnessed: there is no {}",
            signed.receipt_path(signature, key).display()
        );
        let failure = Failure::new(missing).concerning(signature).with_status(Status::Rejected);
        return Err(failure
            .hint("its signer gets one with `evosign witness report`, once the period has ended"));
    };
    Receipt::parse(&input::read_small(&path)?).map_err(Failure::about_signature(&path))
}
