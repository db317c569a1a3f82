//! What `recv` and `verify` share: the keys, the verifier, and the file that payloads go to.

use std::path::PathBuf;

use evosign::flow::{Packet, Packets, Received, Sorter, Verdict, Verifier, VerifyOptions};
use evosign::{Theft, TrustedKey};

use super::payload_file::PayloadFile;
use super::tally::Tally;
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::verdict::with_theft;
use crate::{input, say};

#[derive(clap::Args)]
pub(super) struct ReceiverArgs {
    /// The file of trusted public keys, one a line
    #[arg(short, long, value_name = "NAME.pub")]
    pub(super) public_key: PathBuf,

    /// The key was stolen: reject this period and all later ones. For a scheduled key you may give
    /// a time
    #[arg(long, value_name = "PERIOD|TIME")]
    stolen_at: Option<Theft>,

    /// For an eFFS key: check only L levels of each signature. Faster, but easier to forge
    #[arg(long, value_name = "L", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) level: Option<u32>,

    /// Check every packet's signature, instead of reusing what was verified for its block
    #[arg(long)]
    no_cache: bool,

    /// Write the verified payloads here, in order; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Replace an existing FILE, once something has verified
    #[arg(long, requires = "output")]
    force: bool,

    /// Report as JSON
    #[arg(long)]
    pub(super) json: bool,
}

pub(super) struct Receiver {
    pub(super) verifier: Verifier,
    pub(super) tally: Tally,
    pub(super) file: Option<PayloadFile>,
}

impl ReceiverArgs {
    /// Reads the trusted keys, and applies `--stolen-at`. A time fits only scheduled keys: the
    /// others are then dropped with a warning, and it is an error if none is left.
    pub(super) fn keys(&self) -> Result<Vec<TrustedKey>> {
        let keys = input::read_trusted_keys(&self.public_key)?;
        let (fitting, unfit): (Vec<_>, Vec<_>) =
            keys.keys().iter().map(|key| with_theft(key, self.stolen_at)).partition(Result::is_ok);
        match fitting.is_empty() {
            true => unfit.into_iter().collect(),
            false => {
                if !unfit.is_empty() {
                    say::warning(format_args!(
                        "--stolen-at does not fit {} of the keys, which are not trusted",
                        unfit.len()
                    ));
                }
                fitting.into_iter().collect()
            }
        }
    }

    pub(super) fn output(&self) -> Result<Option<Output>> {
        let output = self
            .output
            .as_deref()
            .map(|path| Output::for_signature(path, self.force))
            .transpose()?;
        match output.as_ref().is_some_and(Output::is_terminal) {
            true => Err(Failure::new("payloads are raw bytes, and not for a terminal")
                .hint("give -o a file")),
            false => Ok(output),
        }
    }

    /// Sets up the receiver. This creates `output`, so call it after all checks of the arguments.
    pub(super) fn start(
        &self,
        keys: Vec<TrustedKey>,
        options: VerifyOptions,
        output: Option<Output>,
        is_live: bool,
    ) -> Result<Receiver> {
        let mut options = options.cache(!self.no_cache);
        if let Some(level) = self.level {
            options = options.level(level);
        }
        let mut tally = Tally::new(keys.clone());
        tally.has_output = output.is_some();
        tally.leaves_stdout = output.as_ref().is_some_and(Output::is_stdout);
        Ok(Receiver {
            verifier: Verifier::new(keys, options),
            tally,
            file: output.map(|output| PayloadFile::start(output, is_live)).transpose()?,
        })
    }
}

impl Receiver {
    /// Writes the payloads that are next in order. `step` runs first, and may make the sorter skip
    /// gaps.
    pub(super) fn write(&mut self, step: impl FnOnce(&mut Sorter, &mut Packets)) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let written = file.write(step);
        self.tally.late = file.late();
        written
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.file.as_mut().map_or(Ok(()), PayloadFile::flush)
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.write(Sorter::finish)?;
        let is_valid = self.verifier.verdict(&self.tally.reception()) == Verdict::Valid;
        if let Some(file) = &mut self.file {
            self.tally.warnings.extend(file.finish(is_valid)?);
        }
        Ok(())
    }
}

/// Counts what the verifier has delivered, and queues its payload for the output. Returns its bytes
/// on the wire and its content, which is `None` for an announcement.
#[inline]
pub(super) fn hand_on<'a>(
    received: &'a Received<'a>,
    tally: &mut Tally,
    file: &mut Option<PayloadFile>,
) -> Option<(&'a [u8], Option<&'a Packet<'a>>)> {
    let packet = match received {
        Received::Verified(verified) => verified.content(),
        Received::Partial(partial) => {
            tally.note_partial(partial);
            partial.unverified_content()
        }
        Received::Announcement(wire) => return Some((wire, None)),
        _ => return None,
    };
    if let Some(file) = file {
        file.push(packet);
    }
    Some((packet.wire, Some(packet)))
}
