//! What a user can do without her secret key.

use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign::sas::SasSignature;
use zeroize::Zeroizing;

use super::connection::Replicas;
use super::evidence::Evidence;
use crate::files::{self, with_suffix};
use crate::pki::Suicide;
use crate::{Certificate, Error, Result, Subject, Trust, Url, protocol};

/// Finds the signature with this `counter` in `name.evidence`, to show to an arbiter. An old or
/// damaged copy of that file will do. Only `name.crt` is needed besides.
pub fn stored_signature(name: &Path, counter: u64, trust: &Trust) -> Result<Option<SasSignature>> {
    let (_, certificate) = own_certificate(name, trust)?;
    let Subject::User { length, .. } = certificate.subject else { unreachable!("it is checked") };
    Evidence::find(&with_suffix(name, ".evidence"), |signature| {
        let request = signature.half.claimed_request();
        request.certificate == certificate.id && length.checked_sub(counter) == Some(request.index)
    })
}

/// Revokes the certificate of `name` at its mediator, with the secret in the file `suicide`. It
/// needs none of the key's other files.
pub fn self_revoke(
    name: &Path,
    suicide: &Path,
    trust: &Trust,
    patience: Duration,
) -> Result<Certificate> {
    let (_, certificate) = own_certificate(name, trust)?;
    let secret = Suicide::parse(&files::read(suicide)?)
        .filter(|secret| secret.revokes(&certificate.subject));
    let secret = secret.ok_or_else(|| {
        Error::about(suicide)(Error::unusable("it is not the suicide secret of this certificate"))
    })?;
    let mediators: Vec<Url> = match &certificate.subject {
        Subject::User { mediators, .. } => mediators.clone(),
        _ => Vec::new(),
    };
    let body = Zeroizing::new([secret.0.expose(), &certificate.der].concat());
    let tell = |urls: Vec<Url>, patience| {
        Replicas::new(urls, &trust.ca, None, patience)?
            .ask(protocol::REVOKE, Some(&body), |_| Some(()))
    };
    let answer = tell(mediators.clone(), patience)?;
    // One answer is enough if the replicas share a database. In case one was started on another by
    // mistake, each is told once.
    for url in mediators.iter().filter(|_| mediators.len() > 1) {
        tell(vec![url.clone()], Duration::ZERO).ok();
    }
    answer.map(|()| certificate).map_err(|refusal| {
        Error::unusable(format!("the mediator refused the revocation: {refusal}"))
    })
}

pub(super) fn own_certificate(name: &Path, trust: &Trust) -> Result<(PathBuf, Certificate)> {
    let path = with_suffix(name, ".crt");
    let certificate = Certificate::read(&path)?;
    match certificate.subject {
        Subject::User { .. } if certificate.is_issued_by(&trust.ca.certificate) => {
            let in_time = trust.ca.check_period("this certificate", certificate.claimed_period());
            in_time.map_err(Error::unusable).map_err(Error::about(&path))?;
            Ok((path, certificate))
        }
        _ => Err(Error::about(&path)(Error::unusable(
            "it is not a certificate that this CA has issued to a user",
        ))),
    }
}
