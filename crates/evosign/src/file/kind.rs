//! Tells evosign's files apart by their content.

use std::fmt;

use super::journal;
use crate::log::{HINTS_MAGIC, SEALS_MAGIC, TRACKS_MAGIC, is_checkpoint};
use crate::store::{KEY_MAGIC, WRAP_MAGIC};
use crate::text::Armor;
use crate::{VerifyingKey, cardano, flow, rsa, text};

/// Enough for any run of comments in front of the first public key.
const SNIFF_LEN: usize = 1 << 20;

const SAS_STATES: [&str; 3] = ["evosign sas evidence\0", "evosign-suicide-", "evosign-batch-"];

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
    /// A [`FileSignature`](super::FileSignature).
    Signature,
    /// A [`Journal`](super::Journal).
    Journal,
    /// One of the files in a folder of log seals.
    Seals,
    /// A [`Checkpoint`](crate::log::Checkpoint).
    Checkpoint,
    /// A [`LineProof`](crate::log::LineProof).
    LogProof,
    /// The packets of a [`flow`].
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
    /// An [`rsa::PrivateKey`], or an encrypted key that may be one.
    RsaPrivateKey,
    /// An [`rsa::PublicKey`], alone or in a certificate.
    RsaPublicKey,
}

impl Kind {
    /// Recognises a file by its first mebibyte. That does not show that it is valid.
    pub fn of(file: &[u8]) -> Option<Self> {
        if file.starts_with(KEY_MAGIC) {
            return Some(Self::SecretKey);
        }
        if file.starts_with(WRAP_MAGIC) {
            return Some(Self::WrapFile);
        }
        if [SEALS_MAGIC, HINTS_MAGIC, TRACKS_MAGIC].iter().any(|magic| file.starts_with(magic)) {
            return Some(Self::Seals);
        }
        if file.starts_with(flow::RECORDING_MAGIC) {
            return Some(Self::FlowRecording);
        }
        let start = &file[..file.len().min(SNIFF_LEN)];
        let text = text::decode(start);
        let compact = text::without_blanks(&text);
        if Armor::LOG_PROOF.starts(&compact) {
            Some(Self::LogProof)
        } else if Armor::SAS.starts(&compact) {
            Some(Self::SasSignature)
        } else if SAS_STATES.iter().any(|start| file.starts_with(start.as_bytes())) {
            Some(Self::SasState)
        } else if is_checkpoint(&text) {
            Some(Self::Checkpoint)
        } else if Armor::SIGNATURE.starts(&compact) {
            Some(Self::Signature)
        } else if text.lines().any(|line| line.trim_start().starts_with(VerifyingKey::PREFIX)) {
            Some(Self::PublicKey)
        } else if text.lines().take(2).any(|line| journal::parse_line(line).is_some()) {
            Some(Self::Journal)
        } else {
            cardano::envelope_kind(&compact).or_else(|| rsa::kind_of(start))
        }
    }

    /// Says what a file is, when it is not what was expected.
    pub(crate) fn mismatch(file: &[u8]) -> String {
        match Self::of(file) {
            Some(kind) => format!("it is {}", kind.names().1),
            None if file.is_empty() => "it is empty".to_owned(),
            None => "it does not start like one".to_owned(),
        }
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
