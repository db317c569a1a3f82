//! The magic strings of all formats. With them any parser can say what a wrong file is, without
//! knowing how to read it.

mod foreign;
mod kind;

pub use foreign::{Foreign, foreign_format};
pub use kind::Kind;

pub(crate) const KEY_FILE: &[u8] = b"evosign secret key\0";
pub(crate) const WRAP_FILE: &[u8] = b"evosign wrap file\0";
pub(crate) const SEALS: &[u8] = b"evosign log seals\0";
pub(crate) const HINTS: &[u8] = b"evosign log hints\0";
pub(crate) const TRACKS: &[u8] = b"evosign log tracks\0";
pub(crate) const RECORDING: &[u8] = b"evosign flow recording\0";
pub(crate) const WITNESS_RECORD: &[u8] = b"evosign witness record\0";
pub(crate) const GIT_SIGNATURE: &[u8] = b"evosign git\0";
pub(crate) const AGENT: &[u8] = b"evosign agent\0";
const SAS_STATES: [&str; 3] = ["evosign sas evidence\0", "evosign-suicide-", "evosign-batch-"];

/// The start of a public key's line.
pub(crate) const PUBLIC_KEY: &str = "evosign-pub:";
/// The first line of a checkpoint, without its blanks and its version.
pub(crate) const CHECKPOINT: &str = "evosignlogcheckpoint";

/// The start of a note key, a witness's key or a token.
pub(crate) const WITNESS_SECRET: &str = "evosign-witness-";
/// The origin line of a key's tree, without the key's id.
pub(crate) const ORIGIN: &str = "evosign/key/";
/// The first line of a receipt, without its version.
pub(crate) const RECEIPT: &str = "c2sp.org/tlog-proof@v";

// The labels in BEGIN and END lines.
pub(crate) const SIGNATURE: &str = "EVOSIGN SIGNATURE";
pub(crate) const SAS_SIGNATURE: &str = "EVOSIGN SAS SIGNATURE";
pub(crate) const BUNDLE: &str = "EVOSIGN LOG EVIDENCE";
pub(crate) const AUDIT_STATE: &str = "evosign audit state";
pub(crate) const LOG_PROOF: &str = "EVOSIGN LOG PROOF";

// How the `type` in each of cardano-cli's files starts.
pub(crate) const KES_SIGNING_KEY: &str = "KesSigningKey_ed25519_kes_2^";
pub(crate) const KES_VERIFICATION_KEY: &str = "KesVerificationKey_ed25519_kes_2^";
pub(crate) const OPERATIONAL_CERTIFICATE: &str = "NodeOperationalCertificate";

/// The reason to give for a file that is not of the expected kind.
pub(crate) fn mismatch(file: &[u8]) -> String {
    match describe(file) {
        Some(description) => format!("it is {description}"),
        None if file.is_empty() => "it is empty".to_owned(),
        None => "it does not start like one".to_owned(),
    }
}

/// What a file is, whether evosign or another program wrote it.
pub(crate) fn describe(file: &[u8]) -> Option<&'static str> {
    Kind::by_marks(file)
        .map(Kind::description)
        .or_else(|| foreign_format(file).map(Foreign::description))
}

/// The first mebibyte of `file`, which is all that is searched to recognise it. That leaves room
/// for many comment lines before a public key.
pub(crate) fn start_of(file: &[u8]) -> &[u8] {
    &file[..file.len().min(1 << 20)]
}

/// The characters of a checkpoint's line that carry meaning: all but blanks and a comment.
pub(crate) fn significant_in_checkpoint(line: &str) -> impl Iterator<Item = char> {
    let characters = line.chars().take_while(|c| *c != '#').filter(|c| !c.is_whitespace());
    characters.map(|c| c.to_ascii_lowercase())
}

/// The period and the key's fingerprint, if `line` is a whole line of a journal.
pub(crate) fn journal_entry(line: &str) -> Option<(u64, &str)> {
    let fields: Vec<_> = line.split('\t').collect();
    let ([period, _, _, digest, key] | [period, _, _, digest, key, _]) = fields[..] else {
        return None;
    };
    (digest.contains(':') && key.len() == 64).then_some((period.parse().ok()?, key))
}
