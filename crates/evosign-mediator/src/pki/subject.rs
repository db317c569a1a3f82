//! What a request asks for and a certificate says, as X.509 extensions.

use std::fmt;
use std::path::Path;

use der::asn1::OctetString;
use evosign::sas::{MAX_CHAIN_LEN, Token};
use evosign::text::compact;
use evosign::{Registry, VerifyingKey};
use evosign_sys::Secret;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, KeyUsagePurpose, SanType};
use sha2::{Digest, Sha256};
use x509_parser::prelude::{GeneralName, ParsedExtension, X509Extension};

use super::extensions::{
    CHAIN_LENGTH, CHAIN_ROOT, MEDIATOR_URLS, SIGNING_KEY, SUICIDE_HASH, extension, value,
};
use super::{Identity, Url};
use crate::{Error, Result, files};

const MAX_URLS: usize = 16;
/// The shortest hash chain, which gives one signature and one renewal.
const MIN_CHAIN_LEN: u64 = 3;

/// Whom a certificate is for.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Subject {
    /// A user, with the replicas of the one mediator that serves her.
    #[non_exhaustive]
    User { email: String, root: Token, length: u64, mediators: Vec<Url>, suicide_hash: [u8; 32] },
    /// A replica of a mediator, with the public key that verifies its half-signatures.
    #[non_exhaustive]
    Mediator { url: Url, key: VerifyingKey },
    /// The CA itself.
    Ca,
}

/// The secret in `NAME.suicide`. Whoever holds it can revoke the user's certificate without her
/// key.
pub(crate) struct Suicide(pub(crate) Secret);

impl Subject {
    /// Makes a certificate request for this subject, signed by `identity`, in PEM.
    pub(crate) fn request(&self, identity: &Identity) -> Result<String> {
        let request =
            self.params()?.serialize_request(&identity.key_pair()?).map_err(Error::unusable)?;
        Ok(super::pem("CERTIFICATE REQUEST", request.der()))
    }

    /// Whether this is the user with the address `email`, in upper or lower case.
    pub fn has_address(&self, email: &str) -> bool {
        matches!(self, Self::User { email: own, .. } if own.eq_ignore_ascii_case(email.trim()))
    }

    /// The replicas that a user names, or a replica's own URL.
    pub(crate) fn urls(&self) -> &[Url] {
        match self {
            Self::User { mediators, .. } => mediators,
            Self::Mediator { url, .. } => std::slice::from_ref(url),
            Self::Ca => &[],
        }
    }

    pub(super) fn params(&self) -> Result<CertificateParams> {
        self.check()?;
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        let urls = |urls: &[Url]| {
            extension(MEDIATOR_URLS, &urls.iter().map(Url::to_string).collect::<Vec<_>>())
        };
        let octets = |last, bytes: &[u8]| {
            extension(last, &OctetString::new(bytes).map_err(Error::unusable)?)
        };
        let name = match self {
            Self::User { email, root, length, mediators, suicide_hash } => {
                params.subject_alt_names =
                    vec![SanType::Rfc822Name(email.as_str().try_into().map_err(Error::unusable)?)];
                params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
                params.custom_extensions = vec![
                    octets(CHAIN_ROOT, root)?,
                    extension(CHAIN_LENGTH, length)?,
                    urls(mediators)?,
                    octets(SUICIDE_HASH, suicide_hash)?,
                ];
                email
            }
            Self::Mediator { url, key } => {
                params.subject_alt_names = CertificateParams::new([url.host.clone()])
                    .map_err(Error::unusable)?
                    .subject_alt_names;
                params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
                params.custom_extensions =
                    vec![urls(std::slice::from_ref(url))?, octets(SIGNING_KEY, &key.to_bytes())?];
                &url.host
            }
            Self::Ca => return Err(Error::unusable("a CA certifies no other CA")),
        };
        // X.509 limits a common name to 64 characters.
        params.distinguished_name.push(DnType::CommonName, format!("{name:.64}"));
        Ok(params)
    }

    pub(super) fn from_extensions(extensions: &[X509Extension]) -> Result<Self> {
        let hash = |last| value::<OctetString>(extensions, last)?.as_bytes().try_into().ok();
        let mut names =
            extensions.iter().flat_map(|extension| match extension.parsed_extension() {
                ParsedExtension::SubjectAlternativeName(names) => &names.general_names[..],
                _ => &[],
            });
        let urls = value::<Vec<String>>(extensions, MEDIATOR_URLS).unwrap_or_default();
        let urls = urls.iter().map(|url| url.parse()).collect::<Result<Vec<Url>>>()?;
        let subject = match (value::<OctetString>(extensions, SIGNING_KEY), names.next(), &urls[..])
        {
            (Some(key), _, [url]) => Some(Self::Mediator {
                url: url.clone(),
                key: VerifyingKey::from_bytes(key.as_bytes(), &Registry::new())?,
            }),
            (None, Some(GeneralName::RFC822Name(email)), _) => {
                let parts =
                    hash(CHAIN_ROOT).zip(value(extensions, CHAIN_LENGTH)).zip(hash(SUICIDE_HASH));
                parts.map(|((root, length), suicide_hash)| Self::User {
                    email: (*email).to_owned(),
                    root,
                    length,
                    mediators: urls,
                    suicide_hash,
                })
            }
            _ => None,
        };
        let subject = subject
            .ok_or_else(|| Error::unusable("it is not that of an evosign user or mediator"))?;
        subject.check().map(|()| subject)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self::User { email, length, mediators, .. } = self else { return Ok(()) };
        let is_plain = |part: &str| {
            !part.is_empty()
                && part
                    .bytes()
                    .all(|byte| byte.is_ascii_graphic() && !b"@<>()[]\\,;:\"".contains(&byte))
        };
        if email.len() > 254
            || !email
                .split_once('@')
                .is_some_and(|(local, domain)| is_plain(local) && is_plain(domain))
        {
            Err(Error::unusable(format!(
                "{email:?} is not a plain mail address in ASCII, such as alice@example.org"
            )))
        } else if !(MIN_CHAIN_LEN..=MAX_CHAIN_LEN).contains(length) {
            Err(Error::unusable(format!("a chain has {MIN_CHAIN_LEN} to {MAX_CHAIN_LEN} links")))
        } else if !(1..=MAX_URLS).contains(&mediators.len()) {
            Err(Error::unusable(format!(
                "a certificate names 1 to {MAX_URLS} replicas of its mediator"
            )))
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User { email, .. } => f.pad(email),
            Self::Mediator { url, .. } => write!(f, "the mediator at {url}"),
            Self::Ca => f.pad("the CA"),
        }
    }
}

impl Suicide {
    const PREFIX: &str = "evosign-suicide-1:";

    pub(crate) fn generate() -> Result<Self> {
        Ok(Self(evosign::random_secret(32)?))
    }

    pub(crate) fn parse(file: &[u8]) -> Option<Self> {
        let mut secret = Secret::zeroed(32);
        let text = compact(file);
        hex::decode_to_slice(text.strip_prefix(Self::PREFIX)?, secret.expose_mut()).ok()?;
        Some(Self(secret))
    }

    pub(crate) fn create_file(&self, path: &Path) -> Result<()> {
        let mut text = Secret::copy_of(format!("{}{:64}\n", Self::PREFIX, "").as_bytes());
        hex::encode_to_slice(self.0.expose(), &mut text.expose_mut()[Self::PREFIX.len()..][..64])
            .map_err(Error::unusable)?;
        files::create(path, 0o600, text.expose())
    }

    pub(crate) fn hash(&self) -> [u8; 32] {
        Sha256::new_with_prefix("evosign/1/sas-suicide\0")
            .chain_update(self.0.expose())
            .finalize()
            .into()
    }

    pub(crate) fn revokes(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::User { suicide_hash, .. } if *suicide_hash == self.hash())
    }
}
