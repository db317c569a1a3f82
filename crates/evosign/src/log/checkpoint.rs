//! A few lines that name one seal. Kept off the host, they show any later cut before that seal.

use std::fmt;

use jiff::Timestamp;

use crate::codec::{Reader, Writer};
use crate::file::Kind;
use crate::hash::Hash;
use crate::{Error, Fingerprint, Result, text};

const WHAT: &str = "checkpoint";
/// The first line, without its blanks and its version.
const START: &str = "evosignlogcheckpoint";

/// A seal's key, period, hash and time. It is not signed: it counts by where it was kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub(super) key: Fingerprint,
    pub(super) period: u64,
    pub(super) seal: Hash,
    pub(super) time: Timestamp,
}

impl Checkpoint {
    /// Reads one or more checkpoints, in any common encoding and with any wrapping.
    pub fn parse_all(file: &[u8]) -> Result<Vec<Self>> {
        let text = text::without_blanks(&text::decode(file)).to_lowercase();
        let all =
            text.strip_prefix(START).ok_or_else(|| Error::malformed(WHAT, Kind::mismatch(file)))?;
        all.split(START).map(Self::parse).collect()
    }

    /// The key of the chain.
    pub fn fingerprint(&self) -> Fingerprint {
        self.key
    }

    /// The period of the seal.
    pub fn period(&self) -> u64 {
        self.period
    }

    /// The time that the seal claims.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    pub(super) fn write(&self, out: &mut impl Writer) {
        out.put(self.key.as_bytes());
        out.put_u64(self.period);
        out.put(&self.seal);
        out.put_millis(self.time);
    }

    pub(super) fn read(reader: &mut Reader) -> Result<Self> {
        let key = Fingerprint(reader.array()?);
        Ok(Self { key, period: reader.u64()?, seal: reader.array()?, time: reader.millis()? })
    }

    fn parse(mut rest: &str) -> Result<Self> {
        let invalid = |field| Error::malformed(WHAT, format!("its {field} is missing or mistyped"));
        let mut before = |field| {
            let value;
            (value, rest) = rest.split_once(field).ok_or_else(|| invalid(field))?;
            Ok::<_, Error>(value)
        };
        let [version, key, period, time] =
            [before("key")?, before("period")?, before("time")?, before("seal")?];
        Reader::new(WHAT, &[version.parse().map_err(|_| invalid("version"))?]).version(1)?;
        let hash = |digits, field| hex::FromHex::from_hex(digits).map_err(|_| invalid(field));
        Ok(Self {
            key: Fingerprint(hash(key, "key")?),
            period: period.parse().map_err(|_| invalid("period"))?,
            seal: hash(rest, "seal")?,
            time: time.parse().map_err(|_| invalid("time"))?,
        })
    }
}

/// Recognises a checkpoint, given without blanks.
pub(crate) fn is_checkpoint(compact: &str) -> bool {
    compact.starts_with(START)
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, period, seal, time } = self;
        let seal = hex::encode(seal);
        writeln!(
            f,
            "evosign log checkpoint 1\nkey {key}\nperiod {period}\ntime {time}\nseal {seal}"
        )
    }
}
