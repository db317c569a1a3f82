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
    force_replaces_their_signatures_but_none_of_their_keys(&sandbox);
}

fn force_replaces_their_signatures_but_none_of_their_keys(sandbox: &Sandbox) {
    sandbox.shell(
        "minisign -G -W -c 'own comment' -s commented -p commented.pub
        age -r $(cat age.pub) -o message.age a",
    );
    // Only their starts, since age asks for a passphrase on a terminal and nowhere else.
    sandbox.write("locked.age", b"age-encryption.org/v1\n-> scrypt c2FsdA 18\n\xff");
    sandbox.shell("(echo -----BEGIN AGE ENCRYPTED FILE-----; base64 locked.age) > armored.age");
    sandbox.write("pgp", "-----BEGIN PGP PUBLIC KEY BLOCK-----\n");
    sandbox.write("pem", "-----BEGIN PUBLIC KEY-----\n");
    sandbox.write("der", [&[0x30, 0x81, 200][..], &[0x30; 200]].concat());
    sandbox.write("raw", [&[0x30, 0x81, 200][..], &[0x30; 253]].concat());
    sandbox.write("short.der", [&[0x30, 42, 0x30, 5, 6][..], &[3; 39]].concat());
    sandbox.write("gpg", [&[0x98, 51, 4, 0x67, 0, 0, 0, 22][..], &[9; 45]].concat());
    sandbox.write("agent", "Created: 20260101T000000\nKey: (private-key (ecc (curve Ed25519)\n");
    sandbox.shell("ln -s new.key link");
    for log in ["mini", "ssh", "age", "gpg", "agent", "new.pub", "link", "b"] {
        sandbox.refuses(
            &format!("log append --create -k new.key --passphrase-file b --seals seals {log}"),
            2,
            "",
        );
    }
    for key in [
        "short.der",
        "gpg",
        "agent",
        "mini",
        "commented",
        "commented.pub",
        "ssh",
        "ssh.pub",
        "age",
        "age.pub",
        "locked.age",
        "armored.age",
        "pgp",
        "pem",
        "der",
    ] {
        sandbox.refuses(&format!("sign -k my.key --force -o {key} b"), 2, "never overwritten");
    }
    for other in ["a.minisig", "a.sig", "message.age", "raw"] {
        sandbox.ok(&format!("sign -k my.key --force -o {other} b"));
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
