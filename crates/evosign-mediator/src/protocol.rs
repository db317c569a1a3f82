//! The paths of the mediator's API, and its refusals.

use std::fmt;

pub(crate) const SIGN: &str = "/v1/sign";
pub(crate) const STATUS: &str = "/v1/status";
pub(crate) const REVOKE: &str = "/v1/revoke";

/// Why the mediator refuses a request. The refusal's name is sent as the body of the HTTP response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Malformed,
    BadToken,
    NoCertificate,
    OtherCertificate,
    OtherMediator,
    Expired,
    Revoked,
    /// The user was certified before a replica of hers lost its database and started afresh.
    EarlierUser,
    /// The user names another replica that does not share this one's default database.
    NotShared,
    /// The request skips an index: the one that the user should have used before it is not signed.
    Gap,
    TooFast,
    Unavailable,
    StateLost,
}

impl Refusal {
    /// Each refusal with its HTTP status and name. Keep the enum's order, since it is used as the
    /// index.
    pub(crate) const ALL: [(Self, u16, &str); 13] = [
        (Self::Malformed, 400, "malformed"),
        (Self::BadToken, 400, "bad-token"),
        (Self::NoCertificate, 401, "no-certificate"),
        (Self::OtherCertificate, 403, "other-certificate"),
        (Self::OtherMediator, 403, "other-mediator"),
        (Self::Expired, 403, "expired"),
        (Self::Revoked, 403, "revoked"),
        (Self::EarlierUser, 403, "earlier-user"),
        (Self::NotShared, 403, "not-shared"),
        (Self::Gap, 409, "gap"),
        (Self::TooFast, 429, "too-fast"),
        (Self::Unavailable, 503, "unavailable"),
        (Self::StateLost, 503, "state-lost"),
    ];

    pub(crate) fn status(self) -> u16 {
        Self::ALL[self as usize].1
    }

    /// The refusal that a response's body names. Any other body, such as a proxy's error page,
    /// counts as `Unavailable`.
    pub(crate) fn named(body: &[u8]) -> Self {
        Self::ALL
            .iter()
            .find(|known| known.2.as_bytes() == body)
            .map_or(Self::Unavailable, |known| known.0)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::ALL[*self as usize].2)
    }
}
