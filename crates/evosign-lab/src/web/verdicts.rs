//! The verdicts on RSA signatures, as the page shows them. The library reaches them, with the call
//! that `evosign rsa verify` makes.

use evosign::rsa::{Accepted, Encoding, Padding, PublicKey};
use serde::Deserialize;
use serde_json::{Value, json};

use super::upload::Upload;
use crate::report::{Table, row};
use crate::rsa::{Key, NotValid, Outcome, Signed, Verdict, batches, explained};
use crate::{Error, Result};

/// The most verdicts that the page shows. The CSV has them all.
const MOST_SHOWN: usize = 200;

/// One signature, with what `evosign rsa verify` takes. Options that are left out are detected.
#[derive(Deserialize)]
pub(super) struct Single {
    keys: String,
    message: Option<Upload>,
    signature: Upload,
    rest: Option<Upload>,
    padding: String,
    hash: Option<String>,
    hash_bits: Option<String>,
    trailer: Option<String>,
}

impl Single {
    /// The `outcome` is `valid`, `rejected` or `unchecked`, where the command exits with 0, 1 or 2.
    pub(super) fn judge(&self) -> Result<Value> {
        let (key, encoding) = (PublicKey::parse(self.keys.as_bytes())?, self.encoding()?);
        let message = self.message.as_ref().map(Upload::bytes).transpose()?;
        let rest = self.rest.as_ref().map(Upload::bytes).transpose()?;
        if rest.is_some() && self.padding.parse::<Padding>()? != Padding::Iso9796 {
            return Err(Error::new("a non-recoverable part goes only with ISO/IEC 9796-2"));
        }
        let checked = key.parse_signature(&self.signature.bytes()?).and_then(|signature| {
            key.verify_parts(&encoding, &signature, message.as_deref(), rest.as_deref())
                .map_err(|refusal| explained(refusal, &key, &encoding, &signature))
        });
        let fingerprint = key.fingerprint().to_string();
        Ok(match checked.map_err(NotValid::from) {
            Ok((whole, Accepted { hash, hash_bits, trailer, weaknesses, .. })) => json!({
                "outcome": Outcome::Valid, "fingerprint": fingerprint,
                "hash": hash.to_string(), "hash_bits": hash_bits,
                "trailer": trailer.map(|trailer| trailer.to_string()), "weaknesses": weaknesses,
                "recovered": message.is_none().then(|| batches::shown(&whole)),
            }),
            Err(NotValid { outcome, reason }) => {
                json!({ "outcome": outcome, "fingerprint": fingerprint, "reason": reason })
            }
        })
    }

    fn encoding(&self) -> Result<Encoding> {
        let mut encoding = Encoding::new(self.padding.parse()?);
        if let Some(hash) = &self.hash {
            encoding = encoding.hash(hash.parse()?);
        }
        if let Some(bits) = &self.hash_bits {
            encoding = encoding.hash_bits(bits.parse()?);
        }
        if let Some(trailer) = &self.trailer {
            encoding = encoding.trailer(trailer.parse()?);
        }
        Ok(encoding)
    }
}

/// The first verdicts on a batch, with the failures and then the unchecked on top, and marked.
pub(super) fn table(
    keys: &[Key],
    all: &[Signed],
    verdicts: &[Verdict],
    weaknesses: &[Option<String>],
) -> Table {
    let mut order: Vec<_> = (0..all.len()).collect();
    order.sort_by_key(|at| Outcome::of(&verdicts[*at]));
    let mut table = Table::new(
        format!("Verdicts: at most {MOST_SHOWN}, with failures first"),
        ["signature", "verdict", "key", "bits", "hash", "message", "recovered", "warning"],
    );
    for at in order.into_iter().take(MOST_SHOWN) {
        let (Signed { how, message, .. }, verdict) = (&all[at], &verdicts[at]);
        let said = match verdict {
            Ok(_) => "valid".to_owned(),
            Err(NotValid { outcome: Outcome::Unchecked, reason }) => {
                format!("could not check: {reason}")
            }
            Err(NotValid { reason, .. }) => reason.clone(),
        };
        let row = row![
            at + 1,
            said,
            keys[how.key].name(),
            keys[how.key].public.bits().to_string(),
            how.hash.to_string(),
            message + 1,
            verdict.as_ref().ok().and_then(Option::as_deref).map(batches::shown),
            weaknesses[at]
        ];
        match Outcome::of(verdict) {
            Outcome::Rejected => table.push_failure(row),
            Outcome::Unchecked => table.push_unchecked(row),
            Outcome::Valid => table.push(row),
        }
    }
    table
}
