//! Limits the work wasted each second on checking the signatures of forged or replayed packets.
//!
//! Every check may draw on the *common* allowance. Once a flood has spent that, a packet is still
//! checked if its source has an allowance of its own, so the flood costs an honest sender nothing.
//! There is a fixed number of those, which bounds the work however many addresses a flood uses.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::time::Duration;

use crate::Timestamp;

/// Each allowance also has a limit on time. It protects schemes so slow that the limit on the
/// count would never be reached.
const COMMON_TIME: Duration = Duration::from_millis(500);
const RESERVE: Waste = Waste { checks: 100, time: Duration::from_millis(2) };
/// For all newcomers together. Each of their `GROUPS` has one check.
const NEWCOMERS_TIME: Duration = Duration::from_millis(50);

/// A sender takes two: one for its address, and one for the other ports of its host.
const MAX_RESERVES: usize = 64;
const GROUPS: usize = 256;

pub(super) struct Budget {
    /// The common allowance of checks. `u32::MAX` turns every limit off.
    most_checks: u32,
    /// Packets are queueing up, so nothing may be drawn from the common allowance.
    pub(super) is_behind: bool,
    second: i64,
    common: Waste,
    /// The sources that packets have verified from, the latest last.
    reserves: Vec<(SocketAddr, Waste)>,
    /// Other sources fall into groups by a secret hash. These have wasted a check in this second.
    spent_groups: [bool; GROUPS],
    grouping: RandomState,
    newcomers_time: Duration,
}

#[derive(Clone, Copy, Default)]
struct Waste {
    checks: u32,
    time: Duration,
}

impl Budget {
    pub(super) fn new(most_checks: u32) -> Self {
        Self {
            most_checks,
            is_behind: false,
            second: 0,
            common: Waste::default(),
            reserves: Vec::new(),
            spent_groups: [false; GROUPS],
            grouping: RandomState::new(),
            newcomers_time: Duration::ZERO,
        }
    }

    /// Whether a signature from `source` may be checked now.
    pub(super) fn allows(&mut self, source: Option<SocketAddr>, now: Timestamp) -> bool {
        if self.second != now.as_second() {
            self.begin(now.as_second());
        }
        let common = Waste { checks: self.most_checks, time: COMMON_TIME };
        if self.most_checks == u32::MAX || !self.is_behind && self.common.is_below(common) {
            return true;
        }
        source.is_some_and(|source| {
            self.reserve_of(source).is_some_and(|at| self.reserves[at].1.is_below(RESERVE))
                || !self.spent_groups[self.group_of(source)] && self.newcomers_time < NEWCOMERS_TIME
        })
    }

    /// Notes a check that took `time`, and let nothing new through.
    pub(super) fn waste(&mut self, source: Option<SocketAddr>, time: Duration) {
        self.common.add(time);
        let Some(source) = source else { return };
        match self.reserve_of(source) {
            Some(at) if self.reserves[at].1.is_below(RESERVE) => self.reserves[at].1.add(time),
            _ => {
                let group = self.group_of(source);
                if !std::mem::replace(&mut self.spent_groups[group], true) {
                    self.newcomers_time += time;
                }
            }
        }
    }

    /// Gives a reserve to `source`, from which a new packet has verified. Its host gets one too,
    /// since a sender that restarts has another port.
    pub(super) fn reserve_for(&mut self, source: SocketAddr) {
        if self.reserves.last().is_some_and(|(latest, _)| *latest == source) {
            return;
        }
        for address in [host_of(source), source] {
            let reserve = match self.position(address) {
                Some(at) => self.reserves.remove(at),
                None => (address, Waste::default()),
            };
            self.reserves.push(reserve);
        }
        let excess = self.reserves.len().saturating_sub(MAX_RESERVES);
        self.reserves.drain(..excess);
    }

    /// Whether packets have verified from this very address.
    pub(super) fn knows(&self, source: SocketAddr) -> bool {
        self.position(source).is_some()
    }

    fn begin(&mut self, second: i64) {
        (self.second, self.common) = (second, Waste::default());
        for (_, waste) in &mut self.reserves {
            *waste = Waste::default();
        }
        // With new groups, a sender shares that of a flood for one second at most.
        (self.spent_groups, self.grouping) = ([false; GROUPS], RandomState::new());
        self.newcomers_time = Duration::ZERO;
    }

    fn reserve_of(&self, source: SocketAddr) -> Option<usize> {
        self.position(source).or_else(|| self.position(host_of(source)))
    }

    fn position(&self, address: SocketAddr) -> Option<usize> {
        self.reserves.iter().rposition(|(known, _)| *known == address)
    }

    fn group_of(&self, source: SocketAddr) -> usize {
        self.grouping.hash_one(source) as usize % GROUPS
    }
}

impl Waste {
    fn is_below(self, limit: Self) -> bool {
        self.checks < limit.checks && self.time < limit.time
    }

    fn add(&mut self, time: Duration) {
        (self.checks, self.time) = (self.checks.saturating_add(1), self.time + time);
    }
}

/// Stands for every port of the host of `source` that has no reserve of its own.
fn host_of(source: SocketAddr) -> SocketAddr {
    SocketAddr::new(source.ip(), 0)
}

#[test]
fn a_flood_from_any_number_of_addresses_gets_a_bounded_number_of_checks() {
    let (mut budget, now) = (Budget::new(10), Timestamp::UNIX_EPOCH);
    let address = |n: u32| SocketAddr::from((n.to_be_bytes(), 5000));
    (0..1000).for_each(|n| budget.reserve_for(address(n)));
    let mut checks = 0;
    for source in (0..1_000_000).map(|n| Some(address(n % 2000))) {
        if budget.allows(source, now) {
            budget.waste(source, Duration::ZERO);
            checks += 1;
        }
    }
    let reserved = MAX_RESERVES / 2 * RESERVE.checks as usize;
    assert!((reserved..=10 + reserved + GROUPS).contains(&checks), "{checks}");
}
