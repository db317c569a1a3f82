//! Finds the DER in a file, and tells by its shape what it is. PEM's labels are often wrong.

use asn1_rs::Tag;
use evosign_sys::Secret;

use crate::magic::{self, Kind};
use crate::rsa::{ber, invalid_key};
use crate::{Result, pem, text};

const OLD_ENCRYPTION: &str = "Proc-Type:";

pub(super) struct Document {
    pub(super) form: Form,
    pub(super) der: Secret,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    Pkcs1Private,
    Pkcs8,
    EncryptedPkcs8,
    Pkcs1Public,
    Spki,
    Certificate,
}

impl Document {
    /// The first RSA key in `file` that has a `wanted` form. If there is none, returns the closest
    /// match, so that the caller can use it or say what is wrong with it.
    pub(super) fn find(file: &[u8], wanted: impl Fn(Form) -> bool) -> Result<Self> {
        let found = Self::all(file)?
            .into_iter()
            .min_by_key(|document| (!document.may_be_rsa(), !wanted(document.form)));
        found.ok_or_else(|| match file {
            [0x30, 0x82, _, _, 2, 1, 3, ..] => {
                invalid_key("it is PKCS#12; `openssl pkcs12` takes the key out")
            }
            [0x30, 0x80..=0x84, ..] => invalid_key("its DER is cut short, or holds no key"),
            _ if file.starts_with(b"ssh-") => {
                invalid_key("it is in OpenSSH's format; `ssh-keygen -e -m PKCS8` converts it")
            }
            _ if matches!(Kind::by_marks(file), Some(Kind::SecretKey | Kind::PublicKey)) => {
                invalid_key("it is an evolving key, for `evosign sign` and `evosign verify`")
            }
            _ => invalid_key(magic::mismatch(file)),
        })
    }

    /// Reads DER, bare base64, or PEM among any other text.
    pub(super) fn all(file: &[u8]) -> Result<Vec<Self>> {
        if let Some(document) = Self::from_der(file) {
            return Ok(vec![document]);
        }
        // A key pasted from JSON or an environment variable has escapes such as `\n`. Drop each
        // backslash and the character after it, but keep the slash of `\/`.
        let mut compact = text::compact(file);
        let mut after_backslash = false;
        compact.retain(|c| {
            (!std::mem::replace(&mut after_backslash, c == '\\') || c == '/') && c != '\\'
        });
        if !compact.contains(pem::BEGIN) {
            return Ok(pem::decode(&compact)
                .and_then(|der| Self::from_der(der.expose()))
                .into_iter()
                .collect());
        }
        let (mut documents, mut other_label) = (Vec::new(), None);
        for pem::Block { label, body } in pem::blocks(&compact) {
            let body = body.ok_or_else(|| invalid_key("it is cut short: it has no END line"))?;
            let form =
                ["PRIVATEKEY", "PUBLICKEY", "CERTIFICATE"].iter().any(|end| label.ends_with(end));
            if !form || ["EC", "DSA", "OPENSSH"].iter().any(|start| label.starts_with(start)) {
                other_label = Some(label);
            } else if body.starts_with(OLD_ENCRYPTION) {
                other_label = Some(OLD_ENCRYPTION);
            } else {
                let der = pem::decode(body).ok_or_else(|| invalid_key("its base64 is damaged"))?;
                let document = Self::from_der(der.expose());
                documents
                    .push(document.ok_or_else(|| invalid_key("its DER is cut short or damaged"))?);
            }
        }
        match other_label.filter(|label| documents.is_empty() && !label.starts_with("EVOSIGN")) {
            Some("OPENSSHPRIVATEKEY") => {
                Err(invalid_key("it is in OpenSSH's format; `ssh-keygen -p -m PKCS8` converts it"))
            }
            Some(OLD_ENCRYPTION) => Err(invalid_key(
                "it has PEM's old encryption, which rests on MD5; `openssl pkcs8 -topk8` converts it",
            )),
            Some("CERTIFICATEREQUEST") => Err(invalid_key(
                "it is a certificate request; `openssl req -pubkey` takes the key out",
            )),
            Some(label) => Err(invalid_key(format!("its PEM holds something else, {label:.40}"))),
            None => Ok(documents),
        }
    }

    fn from_der(bytes: &[u8]) -> Option<Self> {
        const INTEGER: Option<Tag> = Some(Tag::Integer);
        const SEQUENCE: Option<Tag> = Some(Tag::Sequence);
        const OCTETS: Option<Tag> = Some(Tag::OctetString);
        const BITS: Option<Tag> = Some(Tag::BitString);
        let (fields, after) = ber::sequence(bytes)?;
        let types: Vec<_> = fields.iter().map(ber::type_of).collect();
        let form = match types[..] {
            [INTEGER, INTEGER] => Form::Pkcs1Public,
            [INTEGER, INTEGER, INTEGER, INTEGER, ..] => Form::Pkcs1Private,
            [INTEGER, SEQUENCE, OCTETS, ..] => Form::Pkcs8,
            [SEQUENCE, OCTETS] => Form::EncryptedPkcs8,
            [SEQUENCE, BITS] => Form::Spki,
            [SEQUENCE, SEQUENCE, BITS] => Form::Certificate,
            _ => return None,
        };
        // An editor's final newline, or the trust settings after a certificate, are left behind.
        Some(Self { form, der: Secret::copy_of(&bytes[..bytes.len() - after.len()]) })
    }
}

impl Form {
    pub(super) fn is_private(self) -> bool {
        matches!(self, Self::Pkcs1Private | Self::Pkcs8 | Self::EncryptedPkcs8)
    }
}
