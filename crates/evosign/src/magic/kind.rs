//! The kinds of file that evosign reads and writes, and the marks that tell them apart.

use std::fmt;

use super::*;
use crate::text;

/// What a file is meant to be. Displayed as a short name such as `public-key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A [`KeyFile`](crate::store::KeyFile).
    SecretKey,
    /// The wrapping keys of a key file.
    WrapFile,
    /// [`TrustedKeys`](crate::TrustedKeys).
    PublicKey,
    /// A [`FileSignature`](crate::file::FileSignature).
    Signature,
    /// A [`Journal`](crate::file::Journal).
    Journal,
    /// One of the files in a folder of log seals.
    Seals,
    /// A [`Checkpoint`](crate::log::Checkpoint).
    Checkpoint,
    /// A [`LineProof`](crate::log::LineProof).
    LogProof,
    /// The packets of a [`flow`](crate::flow).
    FlowRecording,
    /// A [`SasSignature`](crate::sas::SasSignature).
    SasSignature,
    /// One of the files that a user or a mediator of server-aided signatures must keep.
    SasState,
    /// cardano-cli's `kes.skey`.
    KesSigningKey,
    /// cardano-cli's `kes.vkey`.
    KesVerificationKey,
    /// cardano-cli's `node.opcert`.
    OperationalCertificate,
    /// An RSA [`PrivateKey`](crate::rsa::PrivateKey), or an encrypted key that may be one.
    RsaPrivateKey,
    /// An RSA [`PublicKey`](crate::rsa::PublicKey), alone or in a certificate.
    RsaPublicKey,
    /// A [`Receipt`](crate::witness::Receipt).
    Receipt,
    /// One of the files that a host keeps for its witnesses.
    WitnessRecord,
    /// A note key, a witness's key or a token.
    WitnessSecret,
    /// A [`Bundle`](crate::log::Bundle).
    Bundle,
    /// An [`AuditState`](crate::log::AuditState).
    AuditState,
}

impl Kind {
    /// Recognises every kind but plain RSA's, which have no mark of their own.
    pub(crate) fn by_marks(file: &[u8]) -> Option<Self> {
        let binary = [
            (KEY_FILE, Self::SecretKey),
            (WRAP_FILE, Self::WrapFile),
            (SEALS, Self::Seals),
            (HINTS, Self::Seals),
            (TRACKS, Self::Seals),
            (RECORDING, Self::FlowRecording),
            (WITNESS_RECORD, Self::WitnessRecord),
        ];
        if let Some((_, kind)) = binary.iter().find(|(magic, _)| file.starts_with(magic)) {
            return Some(*kind);
        }
        let text = text::decode(start_of(file));
        let compact = text::without_blanks(&text);
        let begins = |label: &str| {
            compact.starts_with(&format!("-----BEGIN{}-----", label.replace(' ', "")))
        };
        let is_envelope = |label: &str| {
            compact.starts_with('{') && compact.contains(&format!("\"type\":\"{label}"))
        };
        let checkpoint_letters = text.lines().flat_map(significant_in_checkpoint);
        Some(if begins(LOG_PROOF) {
            Self::LogProof
        } else if begins(BUNDLE) {
            Self::Bundle
        } else if compact.starts_with(&AUDIT_STATE.replace(' ', "")) {
            Self::AuditState
        } else if compact.starts_with(RECEIPT) {
            Self::Receipt
        } else if compact.starts_with(ORIGIN) {
            Self::WitnessRecord
        } else if compact.starts_with(&format!("{WITNESS_SECRET}1:")) {
            Self::WitnessSecret
        } else if begins(SAS_SIGNATURE) {
            Self::SasSignature
        } else if SAS_STATES.iter().any(|start| file.starts_with(start.as_bytes())) {
            Self::SasState
        } else if checkpoint_letters.take(CHECKPOINT.len()).eq(CHECKPOINT.chars()) {
            Self::Checkpoint
        } else if begins(SIGNATURE) {
            Self::Signature
        } else if text.lines().any(|line| line.trim_start().starts_with(PUBLIC_KEY)) {
            Self::PublicKey
        } else if text.lines().take(2).any(|line| journal_entry(line).is_some()) {
            Self::Journal
        } else if is_envelope(KES_SIGNING_KEY) {
            Self::KesSigningKey
        } else if is_envelope(KES_VERIFICATION_KEY) {
            Self::KesVerificationKey
        } else if is_envelope(OPERATIONAL_CERTIFICATE) {
            Self::OperationalCertificate
        } else {
            return None;
        })
    }

    /// What a message calls such a file, as in "it is a public key".
    pub(super) fn description(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::SecretKey => ("secret-key", "a secret key"),
            Self::WrapFile => ("wrap-file", "a wrap file"),
            Self::PublicKey => ("public-key", "a public key"),
            Self::Signature => ("signature", "a signature"),
            Self::Journal => ("journal", "a journal"),
            Self::Seals => ("seals", "a file of log seals"),
            Self::Checkpoint => ("checkpoint", "a checkpoint"),
            Self::LogProof => ("log-proof", "a log proof"),
            Self::FlowRecording => ("flow-recording", "a flow recording"),
            Self::SasSignature => ("sas-signature", "a server-aided signature, for `evosign sas`"),
            Self::SasState => ("sas-state", "a secret or a record of server-aided signing"),
            Self::Bundle => ("log-evidence", "a bundle of evidence from logs"),
            Self::AuditState => ("audit-state", "the state of an audit"),
            Self::Receipt => ("receipt", "a receipt from witnesses"),
            Self::WitnessRecord => ("witness-record", "a record for witnesses"),
            Self::WitnessSecret => ("witness-secret", "a note key, a witness's key or a token"),
            Self::KesSigningKey => ("kes-signing-key", "a cardano-cli KES signing key"),
            Self::KesVerificationKey => {
                ("kes-verification-key", "a cardano-cli KES verification key")
            }
            Self::RsaPrivateKey => ("rsa-private-key", "a plain RSA key, for `evosign rsa`"),
            Self::RsaPublicKey => ("rsa-public-key", "a plain RSA public key, for `evosign rsa`"),
            Self::OperationalCertificate => {
                ("operational-certificate", "an operational certificate")
            }
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.names().0)
    }
}
