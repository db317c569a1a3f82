//! Completions and manual pages.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn bash_offers_commands_flags_and_values_and_leaves_files_to_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.ok("completions bash").stdout);
    for (words, expected) in [
        ("ver", "verify"),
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
