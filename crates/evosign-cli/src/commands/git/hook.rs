//! What git calls as its `gpg.x509.program`. It speaks the few status lines of GnuPG that git reads.
//!
//! Invariant: `GOODSIG` is printed only if `git audit` would call good the part that git hands over.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use evosign::git::{GitSignature, Judged, Payload, Standing};
use evosign::text::escape;
use evosign::{Error, TrustedKeys};

use super::repository::setting;
use super::work_tree::check_untracked;
use super::{PASSPHRASE_FILE, TRUSTED_KEYS, WRAP_FILE};
use crate::failure::{Failure, Result, Status};
use crate::open_key::Protection;
use crate::signer::{Connection, KeyChoice, Place, Signed, check_signs_files, sign_and_report};
use crate::{describe, input, output, say};

const MAX_PAYLOAD_MIB: u64 = 256;

/// One of the two command lines that git uses. The commit or the tag is on standard input.
pub(crate) enum Hook {
    Sign { key: PathBuf },
    Verify { signature: PathBuf },
}

impl Hook {
    /// `None` if these `arguments` are not git's.
    pub(crate) fn parse(arguments: &[OsString]) -> Option<Self> {
        match arguments {
            [status, mode, key] if status == "--status-fd=2" && mode == "-bsau" => {
                Some(Self::Sign { key: key.into() })
            }
            [status, mode, signature, data]
                if status == "--status-fd=1" && mode == "--verify" && data == "-" =>
            {
                Some(Self::Verify { signature: signature.into() })
            }
            _ => None,
        }
    }

    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Sign { key } => {
                say::use_terminal_too();
                sign(key).map(|()| Status::Done)
            }
            Self::Verify { signature } => {
                output::print("[GNUPG:] NEWSIG\n")?;
                verify(&signature).inspect_err(|_| _ = output::print("[GNUPG:] ERRSIG unknown\n"))
            }
        }
    }
}

fn sign(key: PathBuf) -> Result<()> {
    let payload = read_payload()?;
    let (request, mut protection) = (payload.request()?, Protection::default());
    (protection.passphrase_file, protection.wrap_file) =
        (path_setting(PASSPHRASE_FILE)?, path_setting(WRAP_FILE)?);
    // Without `user.signingKey`, git names the key after the committer: `Name <address>`.
    let key = Some(key).filter(|key| !key.as_os_str().as_encoded_bytes().ends_with(b">"));
    let (key, keys) = (key.map(with_home), read_trusted_keys());
    let Signed { mut answer, report } = match (KeyChoice { key, protection }).locate()? {
        Place::Agent(agent) => agent.sign(&request)?,
        Place::Remote(remote) => {
            let keys = keys.as_ref().map_err(|failure| Failure::new(failure.with_hint()))?;
            let signed = Connection::to_remote(&remote, keys)?.sign(&request)?;
            request.check_answer(&signed.answer.signatures, keys)?;
            signed
        }
        Place::File(key) => {
            let info = key.inspect()?;
            check_signs_files(&key.key, &info, false)?;
            sign_and_report(key.open_pair(&info, false, false)?, &key.key, &request, None)?
        }
    };
    let signature =
        GitSignature { signed: answer.signatures.remove(0), receipt: answer.receipts.pop() };
    let text = signature.to_string();
    output::print(&text)?;

    answer.warnings.iter().for_each(say::warning);
    if answer.is_enrolled && signature.receipt.is_none() {
        say::note("it has no receipt yet: `evosign git receipts` adds one to a commit later");
    }
    if let Ok(keys) = &keys
        && let Some(error) = Judged::of(&payload, Some(text.as_bytes()), keys, None).error
    {
        say::warning(format_args!("this signature will not verify: {error}"));
    }
    if let Some(report) = report {
        report.settle();
    }
    say::to_stderr(&format!(
        "\n[GNUPG:] SIG_CREATED D 0 0 00 0 {}\n",
        signature.signed.claimed_fingerprint()
    ));
    Ok(())
}

fn verify(signature: &Path) -> Result<Status> {
    let (payload, text, keys) =
        (read_payload()?, input::read_small(signature)?, read_trusted_keys()?);
    let Judged { standing, error, claimed, signer, period, .. } =
        Judged::of(&payload, Some(&text), &keys, None);
    let id = claimed.map_or("unknown".to_owned(), |key| key.to_string());
    let name = signer.and_then(|it| it.name()).unwrap_or("a key without a name");
    let status_line = |word: &str| format!("[GNUPG:] {word} {id} {}\n", escape(name));
    output::print(match standing {
        // git reads only the two fingerprints of `VALIDSIG`. If that line ends in a blank, git skips the next.
        Standing::Good => format!(
            "{}[GNUPG:] VALIDSIG {id} 0 0 0 0 0 0 0 00 {id}\n[GNUPG:] TRUST_FULLY 0 shell\n",
            status_line("GOODSIG")
        ),
        Standing::Stolen => status_line("REVKEYSIG"),
        Standing::Retired => status_line("EXPKEYSIG"),
        Standing::Bad | Standing::WrongAddress => status_line("BADSIG"),
        _ => format!("[GNUPG:] ERRSIG {id}\n"),
    })?;

    if let (Standing::Good, Some(signer), Some(period)) = (standing, signer, period) {
        let period = describe::period(signer.key(), period);
        say::note(format_args!("good signature of {name}, in period {period} of {id}"));
        describe::weakness(signer.key()).iter().for_each(say::warning);
        return Ok(Status::Done);
    }
    let reason =
        error.as_ref().map_or("it is another program's signature".to_owned(), Error::to_string);
    let by = signer.map(|_| format!(", with the key of {name}")).unwrap_or_default();
    say::error(format_args!("{}{by}: {reason}", standing.name().replace('-', " ").to_uppercase()));
    Ok(if standing == Standing::OtherFormat { Status::Unable } else { Status::Rejected })
}

/// git expands `~` in the path of an ssh key, but hands ours on as it is.
fn with_home(key: PathBuf) -> PathBuf {
    let inside = key.strip_prefix("~").ok().zip(std::env::home_dir());
    inside.map(|(rest, home)| home.join(rest)).unwrap_or(key)
}

fn read_payload() -> Result<Payload> {
    Ok(Payload::parse(input::read_within(Path::new("-"), MAX_PAYLOAD_MIB)?.to_vec())?)
}

fn read_trusted_keys() -> Result<TrustedKeys> {
    let unset =
        || Failure::new(format!("git's {TRUSTED_KEYS} is not set")).hint("run `evosign git setup`");
    let path = path_setting(TRUSTED_KEYS)?.ok_or_else(unset)?;
    let keys = input::read_trusted_keys(&path)?;
    check_untracked(&path).map(|()| keys)
}

fn path_setting(name: &str) -> Result<Option<PathBuf>> {
    Ok(setting(&["--type=path"], name)?.map(PathBuf::from))
}
