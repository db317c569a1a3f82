//! Tests that need another program or outside data. Without it they are reported as ignored.

mod faults;
mod real_files;
#[allow(dead_code, reason = "shared with the other tests of the command")]
#[path = "../command/sandbox.rs"]
mod sandbox;

use std::process::Command;

use libtest_mimic::{Arguments, Trial};

fn main() {
    let works = |program, arguments: &[&str]| {
        Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success())
    };
    let strace = works("strace", &["-e", "inject=sync:error=EIO", "true"]);
    let data = std::env::var_os(real_files::DATA).is_some();
    let tests: [(&str, bool, fn()); 7] = [
        ("faults::sign", strace, || faults::sign("")),
        ("faults::sign_with_a_wrap_file", strace, || faults::sign("--wrap-file my.wrap")),
        ("faults::evolve", strace, faults::evolve),
        ("faults::keygen", strace, faults::keygen),
        ("faults::kes_import_and_export", strace, faults::kes_import_and_export),
        ("real_files::cardano_cli_envelopes", data, real_files::cardano_cli_envelopes),
        ("real_files::block_headers", data, real_files::block_headers),
    ];
    let trials = tests.map(|(name, available, test)| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(!available)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}
