//! `evosign flow send` and `recv`, the flow commands that use the network.

mod figures;
mod keeper;
mod link;
mod listening;
mod monitor;
mod pace;
mod recorder;
mod recv;
mod running;
mod send;
mod source;
mod watch;
mod wire;

pub(super) use recv::Recv;
pub(super) use send::Send;

/// The longest that a loop waits before it looks at its signals.
const NAP: std::time::Duration = std::time::Duration::from_millis(100);
