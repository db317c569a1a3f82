//! `evosign mail`: filters that take a whole message on standard input.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use evosign_mediator::{Error, Rejection, mail};

use super::sas::{ClientArgs, TrustArgs, print_verdict};
use crate::failure::{Failure, Result, Status};
use crate::{input, output, say};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Mail {
    /// Sign the message on standard input, and write or send it
    Sign(Sign),
    /// Verify a signed message, from standard input or a file
    Verify(Verify),
}

#[derive(clap::Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    client: ClientArgs,

    /// Pipe the signed message to this program instead of printing it. All later arguments go to
    /// the program, so put this option last
    #[arg(long, value_name = "PROGRAM", num_args = 1.., allow_hyphen_values = true)]
    sendmail: Vec<OsString>,
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    trust: TrustArgs,

    /// The whole message, with its headers; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    file: PathBuf,
}

impl Mail {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Sign(command) => command.run().map(|()| Status::Done),
            Self::Verify(command) => Ok(command.run()),
        }
    }
}

impl Sign {
    fn run(self) -> Result<()> {
        let stdin = PathBuf::from("-");
        input::check_stdin_once(self.client.paths().chain([&stdin]))?;
        let message = input::read_within(&stdin, mail::MAX_MIB)?;
        let mut client = self.client.open()?;
        let signed = mail::sign(&mut client, &message)?;
        client.warnings(false)?.iter().for_each(say::warning);
        // The key is locked while it is open, and sending may take long.
        drop(client);
        let Some((program, arguments)) = self.sendmail.split_first() else {
            return output::print(signed);
        };

        let program = Path::new(program);
        let mut child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .spawn()
            .map_err(Failure::io("run", program))?;
        let written = child.stdin.take().map_or(Ok(()), |mut pipe| pipe.write_all(&signed));
        match child.wait().map_err(Failure::io("wait for", program))? {
            status if status.success() => written.map_err(Failure::io("write to", program)),
            status => Err(Failure::new(format!(
                "the message was not sent: {} ended with {status}",
                program.display()
            ))),
        }
    }
}

impl Verify {
    fn run(self) -> Status {
        let subject =
            if input::is_stream(&self.file) { Path::new("the message") } else { &self.file };
        print_verdict(subject, self.trust.json, |verdict| {
            input::check_stdin_once(self.trust.paths().chain([&self.file]))?;
            let (trust, message) =
                (self.trust.trust()?, input::read_within(&self.file, mail::MAX_MIB)?);
            let mail = mail::verify(&trust, &message);
            let is_unsigned =
                matches!(mail, Err(Error::Rejected { kind: Rejection::Unsigned, .. }));
            verdict.report.field("unsigned", is_unsigned);
            let mail = mail?;
            verdict
                .report
                .text("subject", &mail.subject)
                .field("unsigned_changes", mail.unsigned_changes.clone());
            self.trust.judge(mail.signed, subject, verdict)?;
            match &mail.unsigned_changes[..] {
                [] => Ok(()),
                changes => Err(Failure::new(format!(
                    "the signed content is intact, but these changed after signing: {}",
                    changes.join(", ").replace("text", "text was added outside the signed part")
                ))
                .with_status(Status::Incomplete)),
            }
        })
    }
}
