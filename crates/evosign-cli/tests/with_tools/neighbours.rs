//! evosign beside the programs that its users have already: other signers, and a shell on a terminal.

use crate::sandbox::{EVOSIGN, Ran, Sandbox};

pub(crate) fn their_keys_are_named() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("sign -k my.key a");
    sandbox.shell(
        "minisign -G -W -s mini -p mini.pub; minisign -S -s mini -m a; tail -n 1 mini.pub > mini.bare
        ssh-keygen -q -t ed25519 -N '' -f ssh; ssh-keygen -q -Y sign -f ssh -n file a
        age-keygen -o age; age-keygen -y age > age.pub; sed 's/$/\r/' ssh.pub > ssh.crlf",
    );
    for (file, words) in [
        ("mini", "minisign or signify secret key"),
        ("mini.pub", "minisign or signify public key"),
        ("mini.bare", "minisign or signify public key"),
        ("a.minisig", "minisign or signify signature"),
        ("ssh", "OpenSSH private key"),
        ("ssh.pub", "OpenSSH public key"),
        ("ssh.crlf", "OpenSSH public key"),
        ("a.sig", "OpenSSH signature"),
        ("age", "age secret key"),
        ("age.pub", "age public key"),
    ] {
        sandbox.refuses(&format!("verify -p {file} a"), 2, words);
        sandbox.refuses(&format!("sign -k {file} b"), 2, words);
        sandbox.refuses(&format!("inspect {file}"), 2, words);
        sandbox.refuses(&format!("verify -p my.pub -s {file} a"), 1, words);
    }
}

pub(crate) fn the_prompt_uses_the_controlling_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("phrase", "open sesame");
    sandbox.ok("keygen -o my --passphrase-file phrase");
    let mut typist = sandbox.command("python3", "-c");
    Ran::from(typist.args([include_str!("typist.py"), EVOSIGN]).output().unwrap()).expect(0, "");
    sandbox.ok("verify -p my.pub a");
    assert_eq!(sandbox.period("my.key"), 1);
}
