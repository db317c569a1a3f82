//! Completions and manual pages.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn bash_offers_commands_flags_and_values_and_leaves_files_to_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.ok("completions bash").stdout);
    for (words, expected) in [
        ("ver", "verify verify-page"),
        ("log seal --fol", "--follow"),
        ("rsa sign --padding x", "x931"),
        ("sign --hash b", "blake3"),
        ("verify -p my.pub ''", ""),
    ] {
        let line = format!(
            r#". ./script; COMP_WORDS=(evosign {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _evosign_or_files evosign "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        let ran = Ran::from(sandbox.command("bash", "-c").arg(line).output().unwrap());
        assert_eq!(ran.stdout.trim(), expected, "{words}");
    }
}

#[test]
fn each_command_has_a_page() {
    let sandbox = Sandbox::new();
    sandbox.ok("man pages");
    let page = sandbox.text("pages/evosign-log-verify.1");
    for part in ["evosign log verify [OPTIONS]", r"\-\-checkpoint", ".SH EXIT STATUS"] {
        assert!(page.contains(part), "{part}\n{page}");
    }
}

/// A doc comment on a struct of shared flags would take the place of a command's own first line.
#[test]
fn each_commands_help_starts_as_its_parent_lists_it() {
    let sandbox = Sandbox::new();
    for parent in ["log", "witness", "flow", "sas", "mail", "mediator", "ca", "rsa", "kes"] {
        let help = sandbox.ok(&format!("{parent} --help")).stdout;
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        for (name, about) in listed.filter_map(|line| line.strip_prefix("  ")?.split_once(' ')) {
            if !["", "help"].contains(&name) {
                let own = sandbox.ok(&format!("{parent} {name} --help")).stdout;
                assert!(own.starts_with(about.trim()), "{parent} {name}: {own}");
            }
        }
    }
}
