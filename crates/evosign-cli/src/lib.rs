//! The `evosign` command: parses, calls the library, prints.
//!
//! It is a library so that the Python package can offer the command too. Its flags are a promise;
//! its Rust items are not.
#![doc(hidden)]

mod command_line;
mod commands;
mod companions;
mod describe;
mod failure;
mod files_to_sign;
mod input;
mod meter;
mod new_key;
mod open_key;
mod output;
mod program;
mod prompt;
mod report;
mod running;
mod say;
mod service;
mod signer;
mod verdict;
mod witnessing;

use std::ffi::OsString;

use command_line::{Command, Parsed};
use commands::git::Hook;
use failure::Status;
use program::Invocation;

/// Runs a command line, which starts with the program's name, and gives the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    evosign::hazmat::forbid_core_dumps();
    let done = |()| Status::Done;
    let invocation = Invocation(arguments.into_iter().collect());
    if let Some(hook) = Hook::parse(invocation.arguments()) {
        return hook.run().unwrap_or_else(|failure| failure.print()).into();
    }
    let command = match command_line::parse(&invocation.0) {
        Parsed::Run(command) => command,
        Parsed::Answered(status) => return status.into(),
    };
    let outcome = match *command {
        Command::Keygen(command) => command.run().map(done),
        Command::Sign(command) => command.run().map(done),
        Command::Verify(command) => Ok(command.run()),
        Command::Evolve(command) => command.run().map(done),
        Command::Inspect(command) => command.run().map(done),
        Command::Passwd(command) => command.run().map(done),
        Command::Git(command) => command.run(&invocation),
        Command::Trust(command) => command.run().map(done),
        Command::Agent(command) => command.run(&invocation),
        Command::VerifyPage(command) => command.run().map(done),
        Command::Log(command) => command.run(),
        Command::Witness(command) => command.run(),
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
        Command::Completions(command) => command.run(command_line::tree()).map(done),
        Command::Man(command) => command.run(command_line::tree()).map(done),
    };
    outcome.unwrap_or_else(|failure| failure.print()).into()
}
