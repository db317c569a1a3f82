//! The verdict on a signature that comes with its message, with the rest of it, with both or with
//! neither. The command and the lab's page both ask here, so that they cannot disagree.

use std::borrow::Cow;

use super::{Accepted, Encoding, PublicKey};
use crate::{Error, Result};

impl PublicKey {
    /// Checks `signature` against every part that is given, and returns the whole message. Only
    /// ISO 9796-2 can do without `message`. `rest` is the part that the signature does not hold.
    #[doc(hidden)]
    pub fn verify_parts<'a>(
        &self,
        encoding: &Encoding,
        signature: &[u8],
        message: Option<&'a [u8]>,
        rest: Option<&[u8]>,
    ) -> Result<(Cow<'a, [u8]>, Accepted)> {
        let Some(message) = message else {
            return match self.recover(encoding, signature, rest.unwrap_or_default()) {
                Ok((recovered, accepted)) => Ok((recovered.into(), accepted)),
                // A rest was given but is empty: the message was cut short, so reject it.
                Err(Error::RestNeeded) if rest.is_some() => Err(Error::BadSignature),
                Err(error) => Err(error),
            };
        };
        let accepted = self.verify(encoding, message, signature)?;
        if rest.is_some_and(|rest| *rest != message[accepted.recoverable_len..]) {
            return Err(Error::WrongRest);
        }
        Ok((message.into(), accepted))
    }
}
