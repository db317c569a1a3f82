//! The tests of sealed logs that need this module's internals, or its clock.

pub(super) mod clock;
mod rejections;
mod simulator;
mod thief;
