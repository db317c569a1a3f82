//! The URL of a replica. It is normalised, because URLs in certificates are compared for equality.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;
use rustls::pki_types::ServerName;

use crate::{Error, Result};

/// A replica's URL, `https://HOST:PORT`. The port may be left out if it is 443.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Url {
    /// A name in lower case, or an address without brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Url {
    pub(crate) fn server_name(&self) -> Result<ServerName<'static>> {
        ServerName::try_from(self.host.clone()).map_err(Error::unusable)
    }

    pub(crate) fn authority(&self) -> String {
        let Self { host, port } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

impl FromStr for Url {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let parse = || {
            let uri: Uri = lower.trim_end_matches('/').parse().ok()?;
            let (authority, host) = (uri.authority()?, uri.host()?);
            let is_bare = uri.scheme_str() == Some("https")
                && uri.path_and_query().is_none_or(|rest| rest == "/")
                && !lower.contains(['@', '#']);
            let port = if authority == host { 443 } else { authority.port_u16()? };
            let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
            let url =
                Self { host: address.map_or(host.to_owned(), |address| address.to_string()), port };
            (is_bare && port != 0 && url.server_name().is_ok()).then_some(url)
        };
        parse().ok_or_else(|| {
            Error::unusable(format!("{text:?} is not of the form https://HOST:PORT"))
        })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "https://{}", self.authority())
    }
}
