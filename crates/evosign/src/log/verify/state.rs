//! An auditor's own record of the seals whose signatures an audit has verified.

use std::fmt;

use super::verdict::{Status, Verdict, VerifiedSeals};
use crate::log::Checkpoint;
use crate::{Error, Result, magic, text};

const WHAT: &str = "state of an audit";
const HEADING: &str = magic::AUDIT_STATE;

/// What an audit that passed has verified, so that the next need check only newer signatures.
/// [`Display`](fmt::Display) gives the file's text. Whoever can change it can have forged seals
/// accepted, so keep it with the public key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditState(pub(super) Vec<VerifiedSeals>);

impl AuditState {
    /// The state after `verdict`. `None` unless it is valid and of whole chains.
    pub fn after(verdict: &Verdict) -> Option<Self> {
        let chains = verdict.earlier.iter().chain([verdict]);
        let verified = chains.map(|chain| chain.verified).collect::<Option<_>>();
        verified.filter(|_| verdict.status() == Status::Valid).map(Self)
    }

    /// Reads a state in any common encoding, with any line ends.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let (text, heading) = (text::compact(file), HEADING.replace(' ', ""));
        let rest = text
            .strip_prefix(&heading)
            .ok_or_else(|| Error::malformed(WHAT, magic::mismatch(file)))?;
        let chain = |text: &str| {
            let text = text.strip_prefix("1from")?;
            let (first, last) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            let [last] = Checkpoint::parse_all(last.as_bytes()).ok()?[..] else { return None };
            Some(VerifiedSeals { first: first.parse().ok()?, last })
        };
        let chains = rest.split(&heading).map(chain).collect::<Option<_>>();
        chains
            .map(Self)
            .ok_or_else(|| Error::malformed(WHAT, "it is damaged, or of a newer evosign"))
    }
}

impl fmt::Display for AuditState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|VerifiedSeals { first, last }| {
            write!(f, "{HEADING} 1\nfrom {first}\n{last}")
        })
    }
}
