//! Where rejected packets came from, in bounded memory. Anyone can forge a source address.

use std::net::{IpAddr, SocketAddr};

/// Few enough to serve as the labels of a metric.
const MAX_HOSTS: usize = 32;

/// The sources of the packets that a verifier has rejected, as far as it was told them.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct RejectedSources {
    /// The count for each of the first 32 hosts.
    pub by_host: Vec<(IpAddr, u64)>,
    /// The count for all later hosts.
    pub of_other_hosts: u64,
    /// The source of the latest one.
    pub latest: Option<SocketAddr>,
}

impl RejectedSources {
    pub(super) fn note(&mut self, source: SocketAddr) {
        self.latest = Some(source);
        let has_room = self.by_host.len() < MAX_HOSTS;
        match self.by_host.iter_mut().find(|(host, _)| *host == source.ip()) {
            Some((_, count)) => *count += 1,
            None if has_room => self.by_host.push((source.ip(), 1)),
            None => self.of_other_hosts += 1,
        }
    }
}
