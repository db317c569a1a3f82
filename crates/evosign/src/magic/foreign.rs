//! Other programs' keys and signatures, which people give to evosign by mistake.

use std::fmt;

use crate::text;

const OPENSSH_KEY_TYPES: [&str; 6] =
    ["ssh-ed25519", "ssh-rsa", "ssh-dss", "ecdsa-sha2-", "sk-ssh-", "sk-ecdsa-"];

/// How a file starts that age has encrypted under a passphrase: in binary, and in base64.
const AGE_PASSPHRASE_STARTS: [&str; 2] =
    ["age-encryption.org/v1\n-> scrypt ", "YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IHNjcnlwdC"];

/// How a line starts in an armoured OpenPGP key, and in GnuPG's own files of secret keys.
const OPENPGP_KEY_LINES: [&str; 6] = [
    "-----BEGIN PGP PUBLIC KEY",
    "-----BEGIN PGP PRIVATE KEY",
    "Key: (private-key",
    "Key: (protected-private-key",
    "(11:private-key",
    "(21:protected-private-key",
];

/// A file of a well-known program. Displayed as what a message calls it, such as "an age secret
/// key".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// A secret key, a public key or a certificate, or an encrypted file that may be one.
    Key(&'static str),
    /// A signature or a message.
    Other(&'static str),
}

/// What `file` is, if it is a key or a signature of a well-known program.
pub fn foreign_format(file: &[u8]) -> Option<Foreign> {
    use Foreign::{Key, Other};

    if is_der(file) {
        return Some(Key("a key or a certificate in DER; plain RSA keys are for `evosign rsa`"));
    }
    if is_binary_openpgp_key(file) {
        return Some(Key("an OpenPGP key"));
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
            56 => Key("a minisign or signify public key"),
            100 => Other("a minisign or signify signature"),
            _ => Key("a minisign or signify secret key"),
        });
    }
    // In `authorized_keys` and `allowed_signers`, options or a name come before the key's type.
    let is_openssh_key =
        first.split_whitespace().zip(first.split_whitespace().skip(1)).any(|(kind, key)| {
            OPENSSH_KEY_TYPES.iter().any(|own| kind.starts_with(own)) && key.starts_with("AAAA")
        });
    Some(if first.starts_with("RW") && first.len() == 56 {
        Key("a minisign or signify public key")
    } else if is_openssh_key || first.starts_with("---- BEGIN SSH2 PUBLIC KEY") {
        Key("an OpenSSH public key")
    } else if has_line("-----BEGIN OPENSSH PRIVATE KEY") {
        Key("an OpenSSH private key")
    } else if has_line("-----BEGIN SSH SIGNATURE") {
        Other("an OpenSSH signature")
    } else if has_line("AGE-SECRET-KEY-") || has_line("AGE-PLUGIN-") {
        Key("an age secret key")
    } else if first.starts_with("age1") && !first.contains(' ') && first.len() >= 62 {
        Key("an age public key")
    } else if first.starts_with("age-encryption.org/") || has_line("-----BEGIN AGE ENCRYPTED") {
        // age takes an encrypted file as a key only if it is under a passphrase. Whether such a
        // file does hold a key cannot be seen from outside.
        let [binary, base64] = AGE_PASSPHRASE_STARTS;
        let may_be_key = file.starts_with(binary.as_bytes()) || has_line(base64);
        let what = "a file or a key that age has encrypted";
        if may_be_key { Key(what) } else { Other(what) }
    } else if OPENPGP_KEY_LINES.iter().any(|start| has_line(start)) {
        Key("an OpenPGP key")
    } else if has_line("-----BEGIN PGP ") {
        Other("an OpenPGP signature or message")
    } else if lines.iter().any(|line| is_pem_key(line)) {
        Key("a key or a certificate in PEM; plain RSA keys are for `evosign rsa`")
    } else {
        return None;
    })
}

impl Foreign {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Key(description) | Self::Other(description) => description,
        }
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.description())
    }
}

/// Whether `file` is one DER sequence: a short public key, or anything of 128 bytes or more. The
/// length must fit, since the random bytes of a raw signature can start in the same way.
fn is_der(file: &[u8]) -> bool {
    match file {
        [0x30, len @ 0..=0x7f, 0x30, _, 6, ..] => file.len() == usize::from(*len) + 2,
        [0x30, 0x81, len, body @ ..] => body.len() == usize::from(*len),
        [0x30, 0x82, high, low, body @ ..] => {
            body.len() == usize::from(u16::from_be_bytes([*high, *low]))
        }
        _ => false,
    }
}

fn is_pem_key(line: &str) -> bool {
    line.starts_with("-----BEGIN ") && (line.contains(" KEY-") || line.contains("CERTIFICATE-"))
}

/// Whether `file` is GnuPG's keybox, or starts with the packet of a secret or a public key: its tag
/// and length, version 4 to 6, a time, and an algorithm. Nothing or a packet that belongs to a key must
/// follow it, since the random bytes of a raw signature can start in the same way.
fn is_binary_openpgp_key(file: &[u8]) -> bool {
    let (len, body) = match file {
        [0, 0, 0, 32, 1, _, _, _, b'K', b'B', b'X', b'f', ..] => return true,
        [0x94 | 0x98, len, body @ ..] | [0xc5 | 0xc6, len @ 0..192, body @ ..] => {
            (u16::from(*len), body)
        }
        [0x95 | 0x99, high, low, body @ ..] => (u16::from_be_bytes([*high, *low]), body),
        [0xc5 | 0xc6, high @ 192..224, low, body @ ..] => {
            (u16::from_be_bytes([high - 192, *low]) + 192, body)
        }
        _ => return false,
    };
    // A signature, a trust packet or a user id, in the old framing or the new.
    let is_followed = matches!(
        body.get(len.into()..),
        Some([] | [0x88 | 0x89 | 0xb0 | 0xb4 | 0xb5 | 0xc2 | 0xcc | 0xcd, ..])
    );
    is_followed && matches!(body, [4..=6, _, _, _, _, 1..=3 | 16..=28, ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_only_start_like_an_openpgp_key_are_none() {
        let key = [&[0x98, 51, 4, 0, 0, 0, 0, 22][..], &[7; 45]].concat();
        assert!(foreign_format(&key).is_some());
        assert!(foreign_format(&[&key[..], b"\xb4\x05alice"].concat()).is_some());
        assert!(foreign_format(&[&key[..], &[7; 203]].concat()).is_none());
    }
}
