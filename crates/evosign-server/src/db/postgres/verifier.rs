//! Checks a PostgreSQL server's certificate as libpq does.
//!
//! rustls alone refuses the certificates that PostgreSQL's manual tells people to make: one that is
//! its own root, one of X.509's version 1, and one that has the host only as its common name.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate, X509Version};

use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` if there is no root certificate, which only the modes that verify nothing allow.
    chains: Option<Arc<WebPkiServerVerifier>>,
    roots: Vec<CertificateDer<'static>>,
    has_crls: bool,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub(super) fn new(
        roots: Vec<CertificateDer<'static>>,
        crls: Vec<CertificateRevocationListDer<'static>>,
        checks_name: bool,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let has_crls = !crls.is_empty();
        let builder =
            WebPkiServerVerifier::builder_with_provider(store.into(), Arc::clone(provider));
        let chains = (!roots.is_empty()).then(|| builder.with_crls(crls).build()).transpose();
        let chains = chains.map_err(|error| {
            Error::setting(format!("`sslrootcert` or `sslcrl` cannot be used: {error}"))
        })?;
        let algorithms = provider.signature_verification_algorithms;
        Ok(Self { chains, roots, has_crls, checks_name, algorithms })
    }

    /// Whether `leaf` is of a kind that rustls cannot check, and is valid and one of the roots or
    /// signed by one. No CRL is read here, so with a CRL the answer is no.
    fn is_directly_trusted(&self, der: &CertificateDer, leaf: &X509Certificate) -> bool {
        let has_signed = |root: &X509Certificate| {
            root.is_ca()
                && root.validity().is_valid()
                && root.subject() == leaf.issuer()
                && leaf.verify_signature(Some(root.public_key())).is_ok()
        };
        let is_trusted =
            |root: &CertificateDer| root == der || parse(root).is_ok_and(|root| has_signed(&root));
        !self.has_crls
            && (leaf.version() == X509Version::V1 || leaf.is_ca())
            && leaf.validity().is_valid()
            && self.roots.iter().any(is_trusted)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext};

        let Some(chains) = &self.chains else { return Ok(ServerCertVerified::assertion()) };
        let leaf = parse(der)?;
        match chains.verify_server_cert(der, intermediates, host, ocsp, now) {
            Ok(verified) => return Ok(verified),
            // rustls looks at the name last, so the chain is good.
            Err(rustls::Error::InvalidCertificate(
                NotValidForName | NotValidForNameContext { .. },
            )) => {}
            Err(_) if self.is_directly_trusted(der, &leaf) => {}
            Err(error) => return Err(error),
        }
        if self.checks_name && !is_for(&leaf, &host.to_str()) {
            return Err(NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // rustls cannot read a certificate of version 1. The usual signatures are alike in TLS 1.3.
        if parse(der)?.version() == X509Version::V1 {
            return self.verify_tls13_signature(message, der, signature);
        }
        crypto::verify_tls12_signature(message, der, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = parse(der)?.tbs_certificate.subject_pki.raw.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(der: &[u8]) -> Result<X509Certificate<'_>, CertificateError> {
    X509Certificate::from_der(der).map(|(_, it)| it).map_err(|_| CertificateError::BadEncoding)
}

/// Whether `leaf` names `host`. Its common name counts only if it has no alternative name of the
/// host's kind, which is either an address or a DNS name.
fn is_for(leaf: &X509Certificate, host: &str) -> bool {
    let Ok(alternatives) = leaf.subject_alternative_name() else { return false };
    let names = alternatives.map_or(&[][..], |extension| &extension.value.general_names);
    let address = host.parse::<IpAddr>().ok();
    let is_of_its_kind = |name: &GeneralName| match name {
        GeneralName::DNSName(_) => address.is_none(),
        GeneralName::IPAddress(_) => address.is_some(),
        _ => false,
    };
    let fits = |name: &GeneralName| match (name, address) {
        (GeneralName::DNSName(pattern), _) => covers(pattern, host),
        (GeneralName::IPAddress(bytes), Some(IpAddr::V4(address))) => *bytes == address.octets(),
        (GeneralName::IPAddress(bytes), Some(IpAddr::V6(address))) => *bytes == address.octets(),
        _ => false,
    };
    let common_name = leaf.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
    names.iter().any(fits)
        || !names.iter().any(is_of_its_kind) && common_name.is_some_and(|name| covers(name, host))
}

/// A leading `*.` in `pattern` stands for one label.
fn covers(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => domain.eq_ignore_ascii_case(rest),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}
