//! HTTPS to whichever replica answers. Every request may be repeated without harm.

use std::time::{Duration, Instant};

use rustls::{AlertDescription, CertificateError};
use ureq::Agent;
use ureq::tls::{self, ClientCert, RootCerts, TlsConfig};

use crate::pki::Anchor;
use crate::protocol::Refusal;
use crate::{Error, Result, Url};

/// How long a replica may stay silent before the next is tried.
const STEP_TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(50);
const MAX_ANSWER_LEN: u64 = 2 << 20;

pub(super) struct Replicas {
    /// The replicas' URLs, rotated so that the one in use comes first.
    urls: Vec<Url>,
    agent: Agent,
    /// Whether the replica in use answered the last request.
    is_connected: bool,
    pub(super) patience: Duration,
}

impl Replicas {
    /// Trusts only `ca`, follows no redirect and uses no proxy.
    pub(super) fn new(
        urls: Vec<Url>,
        ca: &Anchor,
        identity: Option<ClientCert>,
        patience: Duration,
    ) -> Result<Self> {
        // ureq would leave out a root that it cannot use, and say nothing.
        ca.tls_roots()?;
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(ca.tls_provider())
            .root_certs(RootCerts::new_with_certs(&[tls::Certificate::from_der(
                &ca.certificate.der,
            )
            .to_owned()]))
            .client_cert(identity);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .https_only(true)
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(STEP_TIMEOUT))
            .timeout_send_request(Some(STEP_TIMEOUT))
            .timeout_send_body(Some(STEP_TIMEOUT))
            .timeout_recv_response(Some(STEP_TIMEOUT))
            .timeout_recv_body(Some(STEP_TIMEOUT));
        Ok(Self { urls, agent: config.build().into(), is_connected: false, patience })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.is_connected
    }

    /// Sends a request to each replica in turn, until `accept` takes an answer or a refusal comes
    /// that retrying cannot change. Fails with `Unreachable` once `patience` has run out.
    pub(super) fn ask<T>(
        &mut self,
        path: &str,
        body: Option<&[u8]>,
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Result<T, Refusal>> {
        let (start, mut reasons, mut unwilling) = (Instant::now(), Vec::new(), 0);
        loop {
            let was_connected = self.is_connected();
            let reason = match self.exchange(path, body) {
                Ok((200, answer)) => match accept(&answer) {
                    Some(accepted) => return Ok(Ok(accepted)),
                    None => "its answer does not verify".to_owned(),
                },
                Ok((_, answer)) => match Refusal::named(&answer) {
                    Refusal::TooFast if start.elapsed() < self.patience => {
                        std::thread::sleep(PAUSE);
                        continue;
                    }
                    passing @ (Refusal::TooFast | Refusal::Unavailable) => {
                        format!("it answers {passing}")
                    }
                    // One replica's state may be wrong, and another's right.
                    own @ (Refusal::EarlierUser | Refusal::NotShared) => {
                        unwilling += 1;
                        if unwilling == self.urls.len() {
                            return Ok(Err(own));
                        }
                        format!(
                            "it answers {own}, since its database cannot serve this certificate: tell its operator"
                        )
                    }
                    lasting => return Ok(Err(lasting)),
                },
                Err(ureq::Error::Timeout(_)) => "it does not answer".to_owned(),
                // The replica may only have closed an idle connection, so try it once more.
                Err(_) if was_connected => continue,
                Err(error) => describe(&error.into_io()),
            };
            reasons.push(format!("{}: {reason}", self.urls[0]));
            self.is_connected = false;
            self.urls.rotate_left(1);
            if reasons.len() == self.urls.len() {
                if start.elapsed() >= self.patience {
                    return Err(Error::Unreachable { reasons: reasons.join("; ") });
                }
                (reasons, unwilling) = (Vec::new(), 0);
                std::thread::sleep(PAUSE);
            }
        }
    }

    /// Sends one request to the replica in use, and returns the HTTP status and body.
    fn exchange(&mut self, path: &str, body: Option<&[u8]>) -> Result<(u16, Vec<u8>), ureq::Error> {
        self.is_connected = false;
        let url = format!("{}{path}", self.urls[0]);
        let mut answer = match body {
            Some(body) => self.agent.post(url).send(body)?,
            None => self.agent.get(url).call()?,
        };
        let body = answer.body_mut().with_config().limit(MAX_ANSWER_LEN).read_to_vec()?;
        self.is_connected = true;
        Ok((answer.status().as_u16(), body))
    }
}

/// Why a replica could not be reached.
fn describe(error: &std::io::Error) -> String {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(CertificateError::BadSignature)) => {
            "its certificate is forged, or is from after the theft of the CA's key".to_owned()
        }
        Some(rustls::Error::AlertReceived(AlertDescription::DecryptError)) => {
            "it refuses your certificate, as it does if that is from after a theft of the CA's key"
                .to_owned()
        }
        _ => error.to_string(),
    }
}
