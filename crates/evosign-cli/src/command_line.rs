//! The top of the command line: the list of commands, `--help` and `--version`.
//!
//! Invariant: `--help` and `--version` exit 0 only where nothing else was asked for. Otherwise a
//! script that meant to verify something would take their answer for a verdict.

use std::ffi::OsString;
use std::fmt::Write;

use clap::builder::StyledStr;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{
    agent, ca, evolve, flow, git, inspect, kes, keygen, lab, log, mail, manual, mediator, passwd,
    rsa, sas, sign, trust, verify, verify_page, witness,
};
use crate::failure::Status;
use crate::{output, say};

/// How `--help` lists the commands.
const GROUPS: [(&str, &[&str]); 8] = [
    ("Files and keys", &["sign", "verify", "keygen", "evolve", "passwd", "inspect"]),
    ("Releases and teams", &["git", "trust", "agent", "verify-page"]),
    ("Logs and streams", &["log", "flow"]),
    ("Dating a theft, and noticing one", &["witness"]),
    ("Signing through a mediator, which can revoke at once", &["sas", "mail", "mediator", "ca"]),
    ("Other programs' formats", &["rsa", "kes"]),
    ("Choosing a scheme", &["advise", "bench", "lab"]),
    ("Help", &["completions", "man", "help"]),
];

/// Forward-secure signatures: what you signed stays valid after the key is stolen.
#[derive(Parser)]
#[command(name = "evosign", max_term_width = 100)]
#[command(arg_required_else_help = true, args_conflicts_with_subcommands = true)]
#[command(override_usage = "evosign <COMMAND> [ARGUMENTS]")]
#[command(after_help = "\
Exit status: 0 verified or done; 1 verification failed; 2 could not check, or could not do it;
3 valid as far as it goes, but incomplete.

To start:
  evosign sign --create -k my.key FILE
  evosign verify -p my.pub FILE")]
struct Cli {
    /// Print the version
    #[arg(short = 'V', long)]
    version: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

// Deferred: only the flags of the command that is run are set up.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Sign files, and write each signature to FILE.evosig
    Sign(sign::Sign),
    /// Check files against their signatures
    Verify(verify::Verify),
    /// Make a secret key and its public key
    Keygen(keygen::Keygen),
    /// Move a key to a later period, and erase the earlier ones
    Evolve(evolve::Evolve),
    /// Set, change or remove a key's passphrase
    Passwd(passwd::Passwd),
    /// Show what is in a key, a signature or another evosign file
    Inspect(inspect::Inspect),
    /// Sign commits and tags, and audit a history
    #[command(subcommand)]
    Git(git::Git),
    /// Keep a public key file: add keys, and record thefts and retirements
    #[command(subcommand)]
    Trust(trust::Trust),
    /// Hold a key for other commands, so that its passphrase is typed once, or for CI over ssh
    Agent(agent::Agent),
    /// Write one web page that verifies signatures and evidence, offline
    VerifyPage(verify_page::VerifyPage),
    /// Seal plain-text logs, and check them after a break-in
    #[command(subcommand)]
    Log(log::Log),
    /// Sign and verify streams of UDP packets, each of which verifies alone
    #[command(subcommand)]
    Flow(flow::Flow),
    /// Run a witness, enrol keys and logs with witnesses, and ask them about a theft
    #[command(subcommand)]
    Witness(witness::Witness),
    /// Sign and verify files through a mediator (server-aided signatures)
    #[command(subcommand)]
    Sas(sas::Sas),
    /// Sign and verify e-mail through a mediator
    #[command(subcommand)]
    Mail(mail::Mail),
    /// Set up and run a mediator
    #[command(subcommand)]
    Mediator(mediator::Mediator),
    /// Issue and revoke the certificates of users and mediators
    #[command(subcommand)]
    Ca(ca::Ca),
    /// Sign and verify with plain RSA keys: PKCS#1 v1.5, X9.31 and ISO 9796-2
    #[command(subcommand)]
    Rsa(rsa::Rsa),
    /// Sign and verify with Cardano's KES keys, and convert them
    #[command(subcommand)]
    Kes(kes::Kes),
    /// Say which scheme suits a workload
    Advise(lab::Advise),
    /// Measure schemes, or repeat a paper's experiment
    Bench(lab::Bench),
    /// Serve a web page for measuring schemes, to this machine alone
    Lab(lab::Lab),
    /// Print the script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write a manual page for each command
    Man(manual::Man),
}

pub(crate) enum Parsed {
    Run(Box<Command>),
    /// Help, the version or a usage error has been printed.
    Answered(Status),
}

/// `arguments` starts with the program's name.
pub(crate) fn parse(arguments: &[OsString]) -> Parsed {
    if let Some(command) = parse_everyday(arguments) {
        return Parsed::Run(command.into());
    }
    match parse_with(Cli::command(), arguments) {
        Ok(Cli { command: Some(command), .. }) => Parsed::Run(command.into()),
        Ok(Cli { version: true, .. }) => {
            let printed = output::print(concat!("evosign ", env!("CARGO_PKG_VERSION"), "\n"));
            Parsed::Answered(printed.map_or_else(|failure| failure.print(), |()| Status::Done))
        }
        Ok(_) => {
            say::error("no command is given; `evosign --help` lists them");
            Parsed::Answered(Status::Unable)
        }
        Err(error) => Parsed::Answered(explain(error, arguments)),
    }
}

/// Every command with all its flags, for manual pages and completions.
pub(crate) fn tree() -> clap::Command {
    Cli::command()
}

/// `sign` and `verify` of a small file take less time than setting up the other commands would.
/// Help and errors are left to the whole tree.
fn parse_everyday(arguments: &[OsString]) -> Option<Command> {
    fn alone<T: clap::Args + FromArgMatches>(arguments: &[OsString]) -> Option<T> {
        let command = T::augment_args(clap::Command::new("evosign"));
        T::from_arg_matches_mut(&mut command.try_get_matches_from(arguments).ok()?).ok()
    }
    match arguments.get(1)?.to_str()? {
        "sign" => alone(&arguments[1..]).map(Command::Sign),
        "verify" => alone(&arguments[1..]).map(Command::Verify),
        _ => None,
    }
}

fn parse_with(command: clap::Command, arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let mut matches = command.try_get_matches_from(arguments)?;
    Cli::from_arg_matches_mut(&mut matches).map_err(|error| error.format(&mut Cli::command()))
}

/// Prints help or a usage error.
fn explain(error: clap::Error, arguments: &[OsString]) -> Status {
    // Laying out the groups takes time, so it is done only now that help may be shown.
    let error = parse_with(with_grouped_help(Cli::command()), arguments).err().unwrap_or(error);
    error.print().ok();
    if error.kind() != ErrorKind::DisplayHelp {
        if arguments.get(1).is_some_and(is_like_minisign) {
            say::hint(
                "these look like minisign's flags; use `evosign verify -p NAME.pub FILE` or `evosign sign -k NAME.key FILE`",
            );
        }
        return Status::Unable;
    }
    if asks_only_for_help(arguments) {
        return Status::Done;
    }
    say::note("this is only help: nothing was checked or done");
    Status::Unable
}

fn with_grouped_help(command: clap::Command) -> clap::Command {
    let mut built = command.clone();
    built.build();
    let (heading, name_style) = (built.get_styles().get_header(), built.get_styles().get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        write!(template, "\n{heading}{title}:{heading:#}\n").expect("a string always has room");
        for name in names {
            let about = built.find_subcommand(name).and_then(clap::Command::get_about);
            let about = about.expect("every command in a group exists");
            writeln!(template, "  {name_style}{name:11}{name_style:#}  {about}")
                .expect("a string always has room");
        }
    }
    let template = format!("{template}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(StyledStr::from(template))
}

/// Whether the line has nothing but the names of commands and a request for help.
fn asks_only_for_help(arguments: &[OsString]) -> bool {
    let mut root = Cli::command();
    root.build();
    let mut command = &root;
    arguments.iter().skip(1).all(|argument| {
        let subcommand = command.find_subcommand(argument);
        command = subcommand.unwrap_or(command);
        subcommand.is_some() || argument == "-h" || argument == "--help"
    })
}

fn is_like_minisign(argument: &OsString) -> bool {
    matches!(argument.as_encoded_bytes(), [b'-', b'V' | b'S' | b'G' | b'm' | b'p', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut root = Cli::command();
        root.build();
        let grouped = GROUPS.iter().flat_map(|(_, names)| names.iter().copied());
        assert!(grouped.eq(root.get_subcommands().map(clap::Command::get_name)));
    }
}
