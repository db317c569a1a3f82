//! libpq's `sslmode` and the files that go with it. One rule differs from libpq's: a root
//! certificate that is named without an `sslmode` means `verify-full`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::{SslMode, SslNegotiation};

use super::conninfo::Parameters;
use super::defaults::{Environment, in_home};
use super::verifier::Verifier;
use crate::{Error, Result};

pub(super) struct Tls {
    pub(super) mode: Mode,
    pub(super) negotiation: SslNegotiation,
    pub(super) config: ClientConfig,
}

/// The values of `sslmode`, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Tls {
    pub(super) fn new(all: &Parameters, environment: Environment) -> Result<Self> {
        let (mode, value) = (Mode::of(all)?, |keyword| all.get(keyword).map(String::as_str));
        // A file that is named must exist. One in the usual place is used if it is there.
        let file = |keyword, usual: &str| {
            let usual = || in_home(&format!(".postgresql/{usual}"), environment);
            let path = value(keyword).map(PathBuf::from);
            path.or_else(|| usual().filter(|path| path.exists())).filter(|_| mode != Mode::Disable)
        };

        let roots = match file("sslrootcert", "root.crt") {
            Some(path) if path == Path::new("system") => system_roots(mode)?,
            Some(path) => read_all(&path)?,
            None if mode >= Mode::VerifyCa => {
                return Err(Error::setting(format!(
                    "sslmode={} needs a root certificate: name its file in PGSSLROOTCERT",
                    mode.name()
                )));
            }
            None => Vec::new(),
        };
        let crls = file("sslcrl", "root.crl").map_or(Ok(Vec::new()), |path| read_all(&path))?;
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Verifier::new(roots, crls, mode == Mode::VerifyFull, &provider)?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions(all)?)
            .map_err(|_| Error::setting("the TLS versions asked for include neither 1.2 nor 1.3"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));

        let own = file("sslcert", "postgresql.crt");
        let mut config = match own.filter(|_| value("sslcertmode") != Some("disable")) {
            None => builder.with_no_client_auth(),
            Some(path) => {
                let key = file("sslkey", "postgresql.key")
                    .ok_or_else(|| Error::setting("`sslcert` needs `sslkey` too"))?;
                let key = PrivateKeyDer::from_pem_file(&key).map_err(unusable(&key))?;
                builder.with_client_auth_cert(read_all(&path)?, key).map_err(unusable(&path))?
            }
        };
        config.enable_sni = value("sslsni") != Some("0");
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        let negotiation = match value("sslnegotiation") {
            None | Some("postgres") => SslNegotiation::Postgres,
            Some("direct") if mode >= Mode::Require => SslNegotiation::Direct,
            Some(_) => {
                return Err(Error::setting(
                    "`sslnegotiation` is `postgres`, or `direct` with an sslmode that requires TLS",
                ));
            }
        };
        Ok(Self { mode, negotiation, config })
    }
}

impl Mode {
    const ALL: [Self; 6] =
        [Self::Disable, Self::Allow, Self::Prefer, Self::Require, Self::VerifyCa, Self::VerifyFull];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Disable => "disable",
            Self::Allow => "allow",
            Self::Prefer => "prefer",
            Self::Require => "require",
            Self::VerifyCa => "verify-ca",
            Self::VerifyFull => "verify-full",
        }
    }

    /// The ways to connect, with TLS or without, in the order in which they are tried.
    pub(super) fn attempts(self) -> &'static [SslMode] {
        match self {
            Self::Disable => &[SslMode::Disable],
            Self::Allow => &[SslMode::Disable, SslMode::Require],
            Self::Prefer => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        }
    }

    fn of(all: &Parameters) -> Result<Self> {
        match all.get("sslmode") {
            Some(name) => Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(|| {
                Error::setting(format!(
                    "sslmode is one of {}",
                    Self::ALL.map(Self::name).join(", ")
                ))
            }),
            None if all.contains_key("sslrootcert") => Ok(Self::VerifyFull),
            None if all.get("requiressl").is_some_and(|it| it.starts_with('1')) => {
                Ok(Self::Require)
            }
            None => Ok(Self::Prefer),
        }
    }
}

fn system_roots(mode: Mode) -> Result<Vec<CertificateDer<'static>>> {
    // Anyone can get a certificate from a public CA, so only the name in it means something.
    if mode != Mode::VerifyFull {
        return Err(Error::setting("sslrootcert=system needs sslmode=verify-full"));
    }
    let roots = rustls_native_certs::load_native_certs().certs;
    if roots.is_empty() {
        return Err(Error::setting("this system has no root certificates"));
    }
    Ok(roots)
}

fn versions(all: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let minor = |keyword, usual| {
        let Some(name) = all.get(keyword) else { return Ok(usual) };
        let names = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];
        let minor = names.iter().position(|known| known.eq_ignore_ascii_case(name));
        minor.ok_or_else(|| Error::setting(format!("`{keyword}` is one of {}", names.join(", "))))
    };
    let allowed = minor("ssl_min_protocol_version", 2)?..=minor("ssl_max_protocol_version", 3)?;
    let known = [(2, &TLS12), (3, &TLS13)].into_iter();
    Ok(known.filter(|(minor, _)| allowed.contains(minor)).map(|(_, version)| version).collect())
}

/// All the certificates, or all the CRLs, in a PEM file. There must be one at least.
fn read_all<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    let items: Vec<T> =
        T::pem_file_iter(path).and_then(Iterator::collect).map_err(unusable(path))?;
    if items.is_empty() {
        return Err(unusable(path)("it holds no PEM of the right kind"));
    }
    Ok(items)
}

fn unusable<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Error::setting(format!("cannot use {}: {error}", path.display()))
}
