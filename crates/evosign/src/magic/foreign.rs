//! Other programs' keys and signatures, which people give to evosign by mistake.

use crate::text;

const OPENSSH_KEY_TYPES: [&str; 6] =
    ["ssh-ed25519", "ssh-rsa", "ssh-dss", "ecdsa-sha2-", "sk-ssh-", "sk-ecdsa-"];

/// What a message calls `file`, if it is a key or a signature of a well-known program.
pub fn foreign_format(file: &[u8]) -> Option<&'static str> {
    if let [0x30, 0x81 | 0x82, ..] = file {
        return Some("a key or a certificate in DER; plain RSA keys are for `evosign rsa`");
    }
    let text = text::decode(super::start_of(file));
    let lines: Vec<_> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let first = *lines.first()?;
    let has_line = |start: &str| lines.iter().any(|line| line.starts_with(start));
    if first.starts_with("untrusted comment:") {
        // The second line is base64, and its length tells the three files apart.
        return Some(match lines.get(1).map_or(0, |line| line.len()) {
            56 => "a minisign or signify public key",
            100 => "a minisign or signify signature",
            _ => "a minisign or signify secret key",
        });
    }
    // In `authorized_keys` and `allowed_signers`, options or a name come before the key's type.
    let is_openssh_key =
        first.split_whitespace().zip(first.split_whitespace().skip(1)).any(|(kind, key)| {
            OPENSSH_KEY_TYPES.iter().any(|own| kind.starts_with(own)) && key.starts_with("AAAA")
        });
    Some(if first.starts_with("RW") && first.len() == 56 {
        "a minisign or signify public key"
    } else if is_openssh_key || first.starts_with("---- BEGIN SSH2 PUBLIC KEY") {
        "an OpenSSH public key"
    } else if has_line("-----BEGIN OPENSSH PRIVATE KEY") {
        "an OpenSSH private key"
    } else if has_line("-----BEGIN SSH SIGNATURE") {
        "an OpenSSH signature"
    } else if has_line("AGE-SECRET-KEY-") || has_line("AGE-PLUGIN-") {
        "an age secret key"
    } else if first.starts_with("age1") && !first.contains(' ') && first.len() >= 62 {
        "an age public key"
    } else if first.starts_with("age-encryption.org/") || has_line("-----BEGIN AGE ENCRYPTED") {
        "a file or a key that age has encrypted"
    } else if has_line("-----BEGIN PGP ") {
        "an OpenPGP key or signature"
    } else if lines.iter().any(|line| is_pem_key(line)) {
        "a key or a certificate in PEM; plain RSA keys are for `evosign rsa`"
    } else {
        return None;
    })
}

fn is_pem_key(line: &str) -> bool {
    line.starts_with("-----BEGIN ") && (line.contains(" KEY-") || line.contains("CERTIFICATE-"))
}
