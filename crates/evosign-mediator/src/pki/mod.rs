//! X.509: keys, requests, certificates, CRLs, and the CA that makes them.

mod anchor;
mod ca;
mod certificate;
mod crl;
mod extensions;
mod history;
mod identity;
mod request;
mod subject;
#[cfg(test)]
mod tests;
mod tls;
mod url;

pub use ca::{Ca, IssueOptions, Issued, Listed, Revoked};
pub use certificate::Certificate;
pub use request::requested;
pub use subject::Subject;
pub use url::Url;

pub(crate) use anchor::Anchor;
pub(crate) use crl::Crl;
pub(crate) use history::{History, Predecessor};
pub(crate) use identity::{Identity, key_fingerprint};
pub(crate) use request::{Request, read_request};
pub(crate) use subject::Suicide;

use evosign::file::Kind;

use crate::{Error, Result};

/// Returns the DER in `file`, which is PEM with this `label` or bare DER. `what` names the expected
/// document in errors. Not for secrets: the result is not wiped.
fn der_of(file: &[u8], label: &str, what: &str) -> Result<Vec<u8>> {
    let der = evosign::pem::read(file, label).ok_or_else(|| match Kind::of(file) {
        Some(kind) => Error::unusable(format!("it is no {what}, but of the kind {kind}")),
        None => Error::unusable(format!("it holds no {what}, or a damaged one")),
    })?;
    Ok(der.expose().to_vec())
}

fn pem(label: &str, der: &[u8]) -> String {
    String::from_utf8_lossy(evosign::pem::write(label, der).expose()).into()
}
