//! The verdict on one commit or tag, for `git verify-commit` and `evosign git audit` alike.

use jiff::Timestamp;

use super::{GitSignature, Payload};
use crate::witness::{Policy, Receipt};
use crate::{Error, ErrorKind, Fingerprint, Result, TrustedKey, TrustedKeys};

/// What a commit or a tag turns out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// A trusted key signed it, for one of its addresses, before any theft or retirement.
    Good,
    /// It or its signature was changed.
    Bad,
    /// The thief could have signed it.
    Stolen,
    /// It was signed after its key's retirement.
    Retired,
    /// Its key is not that of its committer or tagger.
    WrongAddress,
    /// It claims a key that is not trusted.
    UnknownKey,
    /// Its signature is another program's, or a newer evosign's.
    OtherFormat,
    /// It has no signature.
    Unsigned,
    /// It would be good, but lacks the receipt that a policy demands.
    Unwitnessed,
}

/// A verdict, with what is known on the way to it.
#[derive(Debug)]
pub struct Judged<'k> {
    /// The verdict.
    pub standing: Standing,
    /// Why it is not good, if the standing does not say it all.
    pub error: Option<Error>,
    /// The key that the signature claims.
    pub claimed: Option<Fingerprint>,
    /// That key, if it is trusted.
    pub signer: Option<&'k TrustedKey>,
    /// The period, if the signature is sound.
    pub period: Option<u64>,
    /// When the policy's quorum was complete.
    pub witnessed: Option<Timestamp>,
}

/// The demand for a receipt.
#[derive(Clone, Copy, Debug)]
pub struct Witnessing<'a> {
    /// The witnesses.
    pub policy: &'a Policy,
    /// The text of a receipt that came later than the signature.
    pub note: Option<&'a [u8]>,
}

impl Standing {
    /// All of them, in the order in which a report lists them.
    pub const ALL: [Self; 9] = [
        Self::Good,
        Self::Bad,
        Self::Stolen,
        Self::Retired,
        Self::WrongAddress,
        Self::UnknownKey,
        Self::OtherFormat,
        Self::Unsigned,
        Self::Unwitnessed,
    ];

    /// A short name, such as `wrong-address`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Stolen => "stolen",
            Self::Retired => "retired",
            Self::WrongAddress => "wrong-address",
            Self::UnknownKey => "unknown-key",
            Self::OtherFormat => "other-format",
            Self::Unsigned => "unsigned",
            Self::Unwitnessed => "unwitnessed",
        }
    }

    fn of(error: &Error) -> Self {
        match error {
            Error::SignedAfterRetirement { .. } => Self::Retired,
            Error::WrongAddress { .. } => Self::WrongAddress,
            Error::OtherKey { .. } => Self::UnknownKey,
            Error::NewerFormat { .. } => Self::OtherFormat,
            Error::NotWitnessed { .. } => Self::Unwitnessed,
            _ if error.kind() == ErrorKind::Stolen => Self::Stolen,
            _ => Self::Bad,
        }
    }
}

impl<'k> Judged<'k> {
    /// Judges `payload` by the text of its `signature`.
    pub fn of(
        payload: &Payload,
        signature: Option<&[u8]>,
        keys: &'k TrustedKeys,
        witnessing: Option<Witnessing>,
    ) -> Self {
        let (error, claimed, signer, period, witnessed) = (None, None, None, None, None);
        let mut judged =
            Self { standing: Standing::Unsigned, error, claimed, signer, period, witnessed };
        let Some(text) = signature else { return judged };
        let standing = GitSignature::parse(text).and_then(|parsed| match parsed {
            Some(parsed) => {
                judged.check(payload, &parsed, keys, witnessing).map(|()| Standing::Good)
            }
            None => Ok(Standing::OtherFormat),
        });
        judged.standing = standing.as_ref().map_or_else(Standing::of, |standing| *standing);
        Self { error: standing.err(), ..judged }
    }

    fn check(
        &mut self,
        payload: &Payload,
        GitSignature { signed, receipt }: &GitSignature,
        keys: &'k TrustedKeys,
        witnessing: Option<Witnessing>,
    ) -> Result<()> {
        let (key, digest) = (*self.claimed.insert(signed.claimed_fingerprint()), payload.digest());
        let signer = *self.signer.insert(keys.find(key)?);
        let verified = signed.verify(signer.key(), &digest)?;
        let period = verified.period();
        if receipt.as_ref().is_some_and(|receipt| !receipt.includes(key, period, signed.leaf())) {
            return Err(Error::BadSignature);
        }
        self.period = Some(period);
        signer.check_period(period)?;
        payload.check_address(signer)?;

        let Some(Witnessing { policy, note }) = witnessing else { return Ok(()) };
        let noted = note.and_then(|text| Receipt::parse(text).ok());
        let mut outcome = Err(Error::NotWitnessed { reason: "it has no receipt" });
        for receipt in receipt.iter().chain(&noted) {
            let checked = keys.verify_witnessed_file(signed, &digest, receipt, policy);
            outcome = outcome.or(checked.map(|witnessed| witnessed.time()));
        }
        self.witnessed = Some(outcome?);
        Ok(())
    }
}

impl Payload {
    /// Fails if `signer` has addresses, and the committer's or the tagger's is none of them.
    pub fn check_address(&self, signer: &TrustedKey) -> Result<()> {
        let (allowed, address) = (signer.addresses(), self.address());
        let is_own =
            |own: &String| address.is_some_and(|it| it.eq_ignore_ascii_case(own.as_bytes()));
        if allowed.is_empty() || allowed.iter().any(is_own) {
            return Ok(());
        }
        let claimed = match (address, self.unclear_encoding()) {
            (Some(address), _) => format!("<{}>", String::from_utf8_lossy(address)),
            (None, Some(encoding)) => {
                format!("someone whose address the encoding {} may hide", encoding.escape_ascii())
            }
            (None, None) => "someone without one clear address".to_owned(),
        };
        Err(Error::WrongAddress { claimed, allowed })
    }
}
