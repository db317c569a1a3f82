//! Finds the DER in a file, and tells by its shape what it is. PEM's labels are often wrong.

use base64ct::{Base64, Encoding};
use der::asn1::AnyRef;
use der::{Decode, Reader, SliceReader, Tag, Tagged};
use evosign_sys::Secret;

use crate::file::Kind;
use crate::rsa::invalid_key;
use crate::{Result, text};

const BEGIN: &str = "-----BEGIN";
const OLD_ENCRYPTION: &str = "Proc-Type:";
const DASHES: &str = "-----";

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
    /// The first RSA key of a `wanted` form, or else the nearest thing.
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
            _ if matches!(Kind::of(file), Some(Kind::SecretKey | Kind::PublicKey)) => {
                invalid_key("it is an evolving key, for `evosign sign` and `evosign verify`")
            }
            _ => invalid_key(Kind::mismatch(file)),
        })
    }

    /// Reads DER, bare base64, or PEM among any other text.
    pub(super) fn all(file: &[u8]) -> Result<Vec<Self>> {
        if let Some(document) = Self::from_der(file) {
            return Ok(vec![document]);
        }
        // A key pasted from JSON or an environment variable has its line ends spelt out.
        let mut compact = text::without_blanks(&text::decode(file));
        let mut after_backslash = false;
        compact.retain(|c| {
            (!std::mem::replace(&mut after_backslash, c == '\\') || c == '/') && c != '\\'
        });
        if !compact.contains(BEGIN) {
            return Ok(base64(&compact)
                .and_then(|der| Self::from_der(der.expose()))
                .into_iter()
                .collect());
        }
        let (mut documents, mut other_label) = (Vec::new(), None);
        for block in compact.split(BEGIN).skip(1) {
            let cut_short = || invalid_key("it is cut short: it has no END line");
            let (label, rest) = block.split_once(DASHES).ok_or_else(cut_short)?;
            let (body, _) = rest.split_once("-----END").ok_or_else(cut_short)?;
            let form =
                ["PRIVATEKEY", "PUBLICKEY", "CERTIFICATE"].iter().any(|end| label.ends_with(end));
            if !form || ["EC", "DSA", "OPENSSH"].iter().any(|start| label.starts_with(start)) {
                other_label = Some(label);
            } else if body.starts_with(OLD_ENCRYPTION) {
                other_label = Some(OLD_ENCRYPTION);
            } else {
                let der = base64(body).ok_or_else(|| invalid_key("its base64 is damaged"))?;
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
        use Tag::{BitString, Integer, OctetString, Sequence};
        let tags: Vec<_> = fields(bytes)?.iter().map(Tagged::tag).collect();
        let form = match tags[..] {
            [Integer, Integer] => Form::Pkcs1Public,
            [Integer, Integer, Integer, Integer, ..] => Form::Pkcs1Private,
            [Integer, Sequence, OctetString, ..] => Form::Pkcs8,
            [Sequence, OctetString] => Form::EncryptedPkcs8,
            [Sequence, BitString] => Form::Spki,
            [Sequence, Sequence, BitString] => Form::Certificate,
            _ => return None,
        };
        // An editor's final newline, or the trust settings after a certificate, are left behind.
        let (_, after) = AnyRef::from_der_partial(bytes).ok()?;
        Some(Self { form, der: Secret::copy_of(&bytes[..bytes.len() - after.len()]) })
    }
}

impl Form {
    pub(super) fn is_private(self) -> bool {
        matches!(self, Self::Pkcs1Private | Self::Pkcs8 | Self::EncryptedPkcs8)
    }
}

/// The fields of the sequence that `der` starts with.
pub(crate) fn fields(der: &[u8]) -> Option<Vec<AnyRef<'_>>> {
    fields_of(AnyRef::from_der_partial(der).ok()?.0)
}

pub(super) fn fields_of(sequence: AnyRef<'_>) -> Option<Vec<AnyRef<'_>>> {
    let mut reader =
        SliceReader::new(sequence.value()).ok().filter(|_| sequence.tag() == Tag::Sequence)?;
    std::iter::from_fn(|| (!reader.is_finished()).then(|| AnyRef::decode(&mut reader).ok()))
        .collect()
}

pub(crate) fn pem(label: &str, der: &[u8]) -> Secret {
    let (mut pem, mut line) =
        (Secret::copy_of(format!("{BEGIN} {label}{DASHES}\n").as_bytes()), Secret::zeroed(64));
    for bytes in der.chunks(48) {
        pem.extend(Base64::encode(bytes, line.expose_mut()).expect("48 bytes make 64").as_bytes());
        pem.extend(b"\n");
    }
    pem.extend(format!("-----END {label}{DASHES}\n").as_bytes());
    pem
}

/// Without table look-ups, whose addresses would tell the key.
pub(crate) fn base64(text: &str) -> Option<Secret> {
    let mut room = Secret::zeroed(text.len());
    Base64::decode(text, room.expose_mut()).ok().map(Secret::copy_of)
}
