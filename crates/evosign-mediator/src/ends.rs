//! Where the signatures of a replica's or a CA's key stop counting.

use std::fmt::Display;

use evosign::is_before_theft;

use crate::{Certificate, Error, Result, Thefts};

/// The first period that a thief can sign for, and the first in which the owner no longer signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ends {
    pub(crate) stolen_at: Option<u64>,
    pub(crate) retired_at: Option<u64>,
}

impl Ends {
    /// The earliest theft and retirement that any of `lists` has for the key of `certificate`.
    pub(crate) fn of(certificate: &Certificate, lists: &[&Thefts]) -> Self {
        Self {
            stolen_at: lists.iter().filter_map(|list| list.of(certificate)).min(),
            retired_at: lists.iter().filter_map(|list| list.retirement_of(certificate)).min(),
        }
    }

    /// Rejects `period` if it is too late. `signed` starts the reason, as in "the mediator signed".
    pub(crate) fn check(self, signed: impl Display, period: u64) -> Result<()> {
        let end = match (self.stolen_at, self.retired_at) {
            (Some(at), _) if !is_before_theft(period, Some(at)) => format!("stolen in period {at}"),
            (_, Some(at)) if period >= at => format!("retired from period {at} on"),
            _ => return Ok(()),
        };
        Err(Error::rejected(format!("{signed} in period {period}, and its key was {end}")))
    }
}
