//! The `evosign` command: parses, calls the library, prints.
//!
//! It is a library so that the Python package can offer the command too. Its flags are a promise;
//! its Rust items are not.
#![doc(hidden)]

mod commands;
mod describe;
mod failure;
mod files_to_sign;
mod input;
mod meter;
mod new_key;
mod open_key;
mod output;
mod report;
mod running;
mod say;
mod verdict;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use commands::{
    ca, evolve, flow, inspect, kes, keygen, lab, log, mail, manual, mediator, rsa, sas, sign,
    verify,
};
use failure::Status;

/// Forward-secure signatures: what you signed stays valid after the key is stolen.
#[derive(Parser)]
#[command(name = "evosign", version, max_term_width = 100)]
#[command(after_help = "\
Exit status: 0 verified or done; 1 verification failed; 2 could not check, or could not do it;
3 valid as far as it goes, but incomplete.

To start:
  evosign sign --create -k my.key FILE
  evosign verify -p my.pub FILE")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make a key pair
    Keygen(keygen::Keygen),
    /// Sign files, all in one period, as FILE.evosig
    Sign(sign::Sign),
    /// Check the signatures of files
    Verify(verify::Verify),
    /// Move a key to a later period and erase the earlier ones
    Evolve(evolve::Evolve),
    /// Show what is in a key, a signature or another evosign file
    Inspect(inspect::Inspect),
    /// Seal plain-text logs, and check them after a break-in
    #[command(subcommand)]
    Log(log::Log),
    /// Sign packet flows, in which every packet verifies alone
    #[command(subcommand)]
    Flow(flow::Flow),
    /// Sign with a mediator's help, so that a revocation takes effect at once
    #[command(subcommand)]
    Sas(sas::Sas),
    /// Sign and check mail in that way
    #[command(subcommand)]
    Mail(mail::Mail),
    /// Set up and run a mediator
    #[command(subcommand)]
    Mediator(mediator::Mediator),
    /// Issue and revoke the certificates of users and mediators
    #[command(subcommand)]
    Ca(ca::Ca),
    /// Work with plain RSA: PKCS#1 v1.5, X9.31 and ISO 9796-2
    #[command(subcommand)]
    Rsa(rsa::Rsa),
    /// Work with Cardano's KES keys and signatures
    #[command(subcommand)]
    Kes(kes::Kes),
    /// Measure schemes, or repeat a paper's experiment
    Bench(lab::Bench),
    /// Say which scheme suits a workload
    Advise(lab::Advise),
    /// Serve the lab's web page, on this machine alone
    Lab(lab::Lab),
    /// Print the script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write a manual page for each command
    Man(manual::Man),
}

/// Runs a command line, which starts with the program's name, and gives the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    evosign::hazmat::forbid_core_dumps();
    let done = |()| Status::Done;
    let outcome = match Cli::parse_from(arguments).command {
        Command::Keygen(command) => command.run().map(done),
        Command::Sign(command) => command.run().map(done),
        Command::Verify(command) => Ok(command.run()),
        Command::Evolve(command) => command.run().map(done),
        Command::Inspect(command) => command.run().map(done),
        Command::Log(command) => command.run(),
        Command::Flow(command) => command.run(),
        Command::Sas(command) => command.run(),
        Command::Mail(command) => command.run(),
        Command::Mediator(command) => command.run().map(done),
        Command::Ca(command) => command.run().map(done),
        Command::Rsa(command) => command.run(),
        Command::Kes(command) => command.run(),
        Command::Bench(command) => command.run().map(done),
        Command::Advise(command) => command.run().map(done),
        Command::Lab(command) => command.run().map(done),
        Command::Completions(command) => command.run(Cli::command()).map(done),
        Command::Man(command) => command.run(Cli::command()).map(done),
    };
    outcome.unwrap_or_else(|failure| failure.print()).into()
}
