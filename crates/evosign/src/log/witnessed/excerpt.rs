//! What a witness is sent of a seal: its header, its signature and its alarms. It gets no other
//! entry, and no seeds or hints.

use jiff::Timestamp;

use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::key::Purpose;
use crate::log::Alarm;
use crate::log::format::entry::Entry;
use crate::log::format::record::{Header, Record};
use crate::merkle::sparse::leaf_of_signatures;
use crate::merkle::{self, Inclusion};
use crate::{Error, Fingerprint, Result, Signature, VerifyingKey};

const VERSION: u8 = 1;
/// Of a seal's alarms, this many are sent.
const MAX_ALARMS: usize = 10;

/// What an excerpt proves of a seal.
#[derive(Clone, Debug)]
pub struct SealFacts {
    /// Its period.
    pub period: u64,
    /// The time that it claims.
    pub time: Timestamp,
    /// When it promises the next.
    pub due: Timestamp,
    /// Its first alarms.
    pub alarms: Vec<Alarm>,
}

/// The tree's leaf for a seal with this `content`.
pub(in crate::log) fn leaf_of_seal(
    key: Fingerprint,
    content: &[u8],
    signature: &Signature,
) -> Hash {
    leaf_of_signatures(key, signature.period, vec![Purpose::Log.leaf(key, content, signature)])
}

/// The excerpt of `record`, whose leaf has the path `in_tree`.
pub(super) fn of(record: &Record, in_tree: &Inclusion) -> Vec<u8> {
    let leaves: Vec<_> = record.entries.iter().map(Entry::leaf).collect();
    let mut bytes = vec![VERSION];
    record.header.write(&mut bytes);
    bytes.put_varint(leaves.len() as u64);
    bytes.put(&merkle::root(leaves.clone()));
    bytes.put_short(&record.signature.to_bytes());
    in_tree.write(&mut bytes);
    let alarms =
        record.entries.iter().enumerate().filter(|(_, entry)| matches!(entry, Entry::Alarm(_)));
    for (place, entry) in alarms.take(MAX_ALARMS) {
        entry.write(&mut bytes);
        Inclusion::of(leaves.clone(), place).write(&mut bytes);
    }
    bytes
}

impl SealFacts {
    /// Checks an excerpt against `key`, and against the tree of this `size` and `root`.
    pub fn check(excerpt: &[u8], key: &VerifyingKey, size: u64, root: &Hash) -> Result<Self> {
        let reader = &mut Reader::new("excerpt of a seal", excerpt);
        reader.version(VERSION)?;
        let (header, count, of_entries) =
            (Header::read(reader)?, reader.varint()?, reader.array()?);
        let (signature, in_tree) =
            (Signature::from_bytes(reader.short()?)?, Inclusion::read(reader)?);
        let (content, period) = (header.content(count, &of_entries), signature.period);
        let mut holds = (in_tree.index, in_tree.leaves) == (period, size)
            && in_tree.root(leaf_of_seal(key.fingerprint(), &content, &signature)) == *root;
        let mut alarms = Vec::new();
        while reader.remaining() > 0 {
            let (entry, path) = (Entry::read(reader)?, Inclusion::read(reader)?);
            holds &= path.leaves == count && path.root(entry.leaf()) == of_entries;
            match entry {
                Entry::Alarm(concern) if alarms.len() < MAX_ALARMS => {
                    alarms.push(concern.signed_in(period, header.time))
                }
                _ => return Err(reader.malformed("it has more than a few alarms")),
            }
        }
        key.check(Purpose::Log, &content, &signature)?;
        holds
            .then_some(Self { period, time: header.time, due: header.due, alarms })
            .ok_or(Error::BadSignature)
    }
}
