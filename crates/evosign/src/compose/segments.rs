//! The part of a key that is the same in every construction: one child serves a run of periods.
//!
//! Invariant: the child is dropped before the next is made, so two never exist at once.

use evosign_sys::Secret;

use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::scheme::construction::{Construction, State};
use crate::scheme::work::Work;
use crate::{Error, Result};

/// Where a period falls: `offset` periods into segment `index`, which has `span` of them.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) index: u64,
    pub(super) offset: u64,
    pub(super) span: u64,
}

impl Place {
    /// Among segments that all have `span` periods.
    pub(super) fn uniform(period: u64, span: u64) -> Self {
        Self { index: period / span, offset: period % span, span }
    }

    /// The periods left in the segment, counting this one.
    pub(super) fn remaining(self) -> u64 {
        self.span - self.offset
    }
}

/// What a construction keeps around its current child: public nodes, and seeds of later segments.
pub(super) trait Frame: Send + Sync + 'static {
    fn locate(&self, period: u64) -> Place;

    fn root(&self) -> Hash;

    /// Appends what leads from the child's root to this one.
    fn write_proof(&self, out: &mut Vec<u8>);

    /// Moves to a later segment, erases every seed that could derive an earlier one, and returns
    /// the new segment's child key.
    fn enter(&mut self, place: Place, work: &Work) -> Result<Box<dyn State>>;

    fn enter_cost(&self, place: Place) -> u64;

    /// Does this period's share of the work that later segments need.
    fn work_ahead(&mut self, _place: Place, _work: &Work) -> Result<()> {
        Ok(())
    }

    fn save(&self, out: &mut Secret);
}

/// The state of a construction's key.
pub(super) struct Segmented<F> {
    pub(super) frame: F,
    pub(super) period: u64,
    /// `None` once the segment's last period is retired.
    pub(super) child: Option<Box<dyn State>>,
}

impl<F: Frame> Segmented<F> {
    pub(super) fn boxed(frame: F, period: u64, child: Box<dyn State>) -> Box<dyn State> {
        Box::new(Self { frame, period, child: Some(child) })
    }

    /// Reads the child that follows a saved frame.
    pub(super) fn restore(
        frame: F,
        period: u64,
        child: &dyn Construction,
        saved: &mut Reader,
    ) -> Result<Box<dyn State>> {
        let offset = frame.locate(period).offset;
        let child = saved.optional(|saved| child.restore(offset, saved))?;
        Ok(Box::new(Self { frame, period, child }))
    }

    fn is_in(&self, place: Place) -> bool {
        self.frame.locate(self.period).index == place.index
    }
}

impl<F: Frame> State for Segmented<F> {
    fn root(&self) -> Hash {
        self.frame.root()
    }

    fn write_proof(&self, out: &mut Vec<u8>) {
        if let Some(child) = &self.child {
            child.write_proof(out);
            self.frame.write_proof(out);
        }
    }

    fn sign(&self, message: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.child.as_ref().ok_or_else(inconsistent)?.sign(message, out)
    }

    fn advance(&mut self, to: u64, work: &Work) -> Result<()> {
        let place = self.frame.locate(to);
        if self.is_in(place) {
            self.child.as_mut().ok_or_else(inconsistent)?.advance(place.offset, work)?;
        } else {
            self.child = None;
            self.child = Some(self.frame.enter(place, work)?);
        }
        self.period = to;
        if work.ahead { self.frame.work_ahead(place, work) } else { Ok(()) }
    }

    fn advance_cost(&self, to: u64) -> u64 {
        let place = self.frame.locate(to);
        if self.is_in(place) {
            self.child.as_ref().map_or(0, |child| child.advance_cost(place.offset))
        } else {
            self.frame.enter_cost(place)
        }
    }

    fn retire(&mut self) -> Result<()> {
        if self.frame.locate(self.period).remaining() == 1 {
            self.child = None;
        }
        self.child.as_mut().map_or(Ok(()), |child| child.retire())
    }

    fn save(&self, out: &mut Secret) {
        self.frame.save(out);
        out.put_optional(self.child.as_ref(), |child, out| child.save(out));
    }
}

/// For a state whose parts contradict each other, which only a faulty import can bring about.
pub(super) fn inconsistent() -> Error {
    Error::malformed("secret key", "its parts do not belong together")
}
