//! `evosign rsa sign`.

use std::path::PathBuf;

use evosign::Progress;
use evosign::rsa::Padding;

use super::{EncodingArgs, about_message, open_private, size_of};
use crate::failure::{Failure, Result};
use crate::open_key::{AllowWeak, Protection};
use crate::output::{Output, check_spares};
use crate::{input, meter, say};

#[derive(clap::Args)]
#[command(mut_arg("hash", |hash| hash.required(true)))]
pub(crate) struct Sign {
    /// The private key: PKCS#1 or PKCS#8, in PEM or DER
    #[arg(short, long, value_name = "NAME.pem")]
    key: PathBuf,

    #[command(flatten)]
    protection: Protection,

    #[command(flatten)]
    encoding: EncodingArgs,

    /// Write the part of the message that an ISO 9796-2 signature does not hold to this file
    #[arg(long, value_name = "FILE")]
    rest: Option<PathBuf>,

    /// Where to write the signature, as raw bytes; `-` is standard output
    #[arg(short, long, value_name = "SIG")]
    output: PathBuf,

    /// Replace existing output files
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    weak: AllowWeak,

    /// The message; `-` is standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,
}

impl Sign {
    pub(super) fn run(self) -> Result<()> {
        self.encoding.check_recovery("--rest", self.rest.is_some())?;
        let inputs = || [&self.key, &self.file].into_iter().chain(&self.protection.passphrase_file);
        input::check_stdin_once(inputs())?;
        let output = Output::for_signature(&self.output, self.force)?;
        if output.is_terminal() {
            return Err(
                Failure::new("a raw signature is not for a terminal").hint("give -o a file")
            );
        }
        let rest =
            self.rest.as_deref().map(|path| Output::for_signature(path, self.force)).transpose()?;
        check_spares([&output].into_iter().chain(&rest), inputs())?;
        if rest.as_ref().is_some_and(|rest| rest.is_same(&output)) {
            return Err(Failure::new("the signature and the rest need a file each"));
        }

        let key = open_private(&self.key, &input::read_small(&self.key)?, &self.protection)?;
        let progress = Progress::new();
        let encoding = self.encoding.encoding().allow_weak(self.weak.allow_weak);
        let capacity = key.public_key().capacity(&encoding)?;
        let signature = match &rest {
            Some(rest) => {
                let message = input::read_message(&self.file)?;
                let signature = key.sign(&encoding, progress.count_reads(&message[..]))?;
                rest.write(message.get(capacity..).unwrap_or_default())?;
                signature
            }
            None => {
                let message = progress.count_reads(input::open(&self.file)?);
                let signed =
                    meter::bytes(&progress, size_of(&self.file), || key.sign(&encoding, message));
                signed.map_err(about_message(&self.file))?
            }
        };
        output.write(&signature)?;

        let (file, fingerprint) = (self.file.display(), key.public_key().fingerprint());
        say::note(format_args!("signed {file} with key {fingerprint}: {}", self.output.display()));
        if self.encoding.padding == Padding::Iso9796 && progress.done() > capacity as u64 {
            let needed = if rest.is_some() { "the rest" } else { "the whole message" };
            say::note(format_args!(
                "it holds the first {capacity} bytes, so verifying needs {needed} too"
            ));
        }
        Ok(())
    }
}
