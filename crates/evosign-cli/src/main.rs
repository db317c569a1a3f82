//! The `evosign` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    evosign_cli::run(std::env::args_os()).into()
}
