//! Requests to witnesses and to the webhook. They use no proxy, and follow no redirect.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::protocol::MARK;

/// The time allowed for one request, from looking up the name to the end of the answer.
const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_ANSWER_LEN: u64 = 1 << 20;

/// The system's root certificates, or those in `SSL_CERT_FILE`.
static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let roots = rustls_native_certs::load_native_certs().certs;
    roots.iter().map(|der| Certificate::from_der(der).to_owned()).into()
});

/// One server. Its connection stays open until this is dropped.
pub(crate) struct Site {
    url: String,
    agent: ureq::Agent,
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) text: String,
    /// Whether evosign's own witness gave it, which has more routes than the standard's.
    pub(crate) is_evosign: bool,
}

impl Site {
    pub(crate) fn new(url: &str) -> Self {
        let mut config = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        // Reading the root certificates takes longer than a signature does.
        if !url.starts_with("http://") {
            let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
            let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
            config = config.tls_config(tls.root_certs(ROOTS.clone()).build());
        }
        Self { url: url.to_owned(), agent: config.build().into() }
    }

    /// The error is the reason in words.
    pub(crate) fn get(&self, path: &str) -> Result<Reply, String> {
        read(|| self.agent.get(format!("{}{path}", self.url)).call())
    }

    pub(crate) fn post(&self, path: &str, content_type: &str, body: &str) -> Result<Reply, String> {
        read(|| {
            self.agent.post(format!("{}{path}", self.url)).content_type(content_type).send(body)
        })
    }
}

impl Reply {
    /// Why this answer is not the one that was wanted.
    pub(crate) fn complaint(&self) -> String {
        let words: String =
            self.text.lines().next().unwrap_or_default().chars().take(200).collect();
        format!("it answers {} {words}", self.status).trim_end().to_owned()
    }
}

/// Every request may be repeated without harm, so one whose connection was closed is tried again.
fn read(
    send: impl Fn() -> Result<http::Response<ureq::Body>, ureq::Error>,
) -> Result<Reply, String> {
    let exchange = || {
        let mut response = send()?;
        let text = response
            .body_mut()
            .with_config()
            .limit(MAX_ANSWER_LEN)
            .lossy_utf8(true)
            .read_to_string()?;
        Ok(Reply {
            status: response.status().as_u16(),
            text,
            is_evosign: response.headers().contains_key(MARK),
        })
    };
    let outcome = match exchange() {
        Err(ureq::Error::Io(_)) => exchange(),
        outcome => outcome,
    };
    outcome.map_err(|error| match error {
        ureq::Error::Timeout(_) => format!("it does not answer in {TIMEOUT:?}"),
        _ => error.into_io().to_string(),
    })
}
