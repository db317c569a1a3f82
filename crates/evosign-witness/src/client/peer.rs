//! The exchanges with one witness.

use evosign::Timestamp;
use evosign::witness::Policy;
use evosign::witness::parts::{Note, Witness, decimal};
use serde::Serialize;

use crate::protocol::{ADD_CHECKPOINT, Message, STALE, Submission, TEXT};
use crate::web::{Reply, Site};

/// How often a message is sent again with the witness's own time. Concurrent senders can take it.
const TRIES: usize = 6;

pub(super) struct Peer<'a> {
    pub(super) witness: &'a Witness,
    site: Option<Site>,
    /// Whether it has shown itself as evosign's own witness.
    pub(super) is_evosign: bool,
}

/// A witness's answer to a submission.
pub(super) enum Verdict {
    /// The checkpoint, with the witness's verified cosignature and its time.
    Cosigned(Note, Timestamp),
    /// It has this size, and not the old one that was given.
    HasSize(u64),
    Inconsistent,
}

impl<'a> Peer<'a> {
    pub(super) fn new(witness: &'a Witness) -> Self {
        Self { witness, site: witness.url.as_deref().map(Site::new), is_evosign: false }
    }

    /// One for each witness, in the policy's order.
    pub(super) fn all(policy: &'a Policy) -> Vec<Self> {
        policy.witnesses().iter().map(Self::new).collect()
    }

    /// An error, here and below, is the reason in words.
    pub(super) fn get(&mut self, path: &str) -> Result<Reply, String> {
        let reply = self.site()?.get(path)?;
        self.is_evosign = reply.is_evosign;
        Ok(reply)
    }

    pub(super) fn submit(&mut self, submission: &Submission) -> Result<Verdict, String> {
        let reply = self.site()?.post(ADD_CHECKPOINT, TEXT, &submission.to_string())?;
        self.is_evosign = reply.is_evosign;
        match reply.status {
            200 => {
                let (key, mut note) = (&self.witness.key, submission.note.clone());
                let time = note.add_signatures(&reply.text).and_then(|()| note.cosigned_at(key));
                let time =
                    time.ok().flatten().ok_or("its cosignature is not by the key in the policy")?;
                let mut cosigned = submission.note.clone();
                cosigned.merge(&note.only_first_by(key));
                Ok(Verdict::Cosigned(cosigned, time))
            }
            409 => {
                decimal(reply.text.trim()).map(Verdict::HasSize).ok_or_else(|| reply.complaint())
            }
            422 => Ok(Verdict::Inconsistent),
            403 | 404 => Err("this key is not enrolled there, or with another note key".to_owned()),
            _ => Err(reply.complaint()),
        }
    }

    /// Sends one of evosign's own messages. This host's clock need not be right.
    pub(super) fn tell<T: Serialize>(
        &self,
        route: &str,
        origin: &str,
        body: T,
        authenticate: impl Fn(&[u8]) -> evosign::Result<Vec<u8>>,
    ) -> Result<Reply, String> {
        let (witness, time) = (self.witness.key.to_string(), Timestamp::now().as_millisecond());
        let mut message = Message { witness, time, origin: origin.to_owned(), body };
        for _ in 0..TRIES {
            let sealed = message.seal(route, &authenticate).map_err(|error| error.to_string())?;
            let reply = self.site()?.post(route, TEXT, &sealed)?;
            match reply.text.trim().parse() {
                Ok(time) if reply.status == STALE => message.time = time,
                _ => return Ok(reply),
            }
        }
        Err("it keeps refusing the time of the report".to_owned())
    }

    fn site(&self) -> Result<&Site, String> {
        self.site.as_ref().ok_or_else(|| "the policy gives no URL for it".to_owned())
    }
}

/// Calls `work` on all of `items` at once, since each may wait for its witness.
pub(super) fn at_once<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut items = items.into_iter();
    let first = items.next();
    std::thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        let others =
            others.into_iter().map(|thread| thread.join().expect("an exchange does not panic"));
        first.map(&work).into_iter().chain(others).collect()
    })
}
