//! The sender's side.

use evosign::Timestamp;
use evosign::flow::{self, Degree, Packets, SignOptions};
use pyo3::prelude::*;

use crate::convert::{Bytes, Data, Span, Spelled, Time};
use crate::errors::{Failure, Result};
use crate::guarded::Guarded;
use crate::key::SigningKey;

const FINISHED: &str = "the flow is finished";

/// Signs datagrams in blocks. Each call returns the packets that are ready to send.
#[pyclass(frozen, module = "evosign.flow")]
pub(super) struct Signer {
    key: Py<SigningKey>,
    running: Guarded<Running>,
}

struct Running {
    signer: flow::Signer,
    /// Signed packets not yet returned. If a call fails, the next one returns them.
    ready: Packets,
    process: u32,
}

#[pymethods]
impl Signer {
    #[new]
    #[pyo3(signature = (
        key, *, name="", block=None, close_after=None, degree=None, compact=false, max_packet=None,
    ))]
    fn new(
        key: Bound<SigningKey>,
        name: &str,
        block: Option<u32>,
        close_after: Option<Span>,
        degree: Option<Spelled<Degree>>,
        compact: bool,
        max_packet: Option<usize>,
    ) -> Result<Self> {
        let mut options = SignOptions::new().name(name).compact(compact);
        if let Some(block) = block {
            options = options.block(block);
        }
        if let Some(wait) = close_after {
            options = options.close_after(wait.0);
        }
        if let Some(degree) = degree {
            options = options.degree(degree.0);
        }
        if let Some(len) = max_packet {
            options = options.max_packet_len(len);
        }
        let signer = key.get().held.change(key.py(), |held| {
            // Refuses bad options before a period is spent on them.
            options.largest_payload(held.key())?;
            Ok(flow::Signer::holding(held.hold_period()?, options)?)
        })?;
        let running = Running { signer, ready: Packets::new(), process: std::process::id() };
        Ok(Self { key: key.unbind(), running: Guarded::new(running, FINISHED) })
    }

    #[getter]
    fn period(&self, py: Python) -> Result<u64> {
        self.running.read(py, |running| Ok(running.signer.key().period()))
    }

    #[getter]
    fn largest_payload(&self, py: Python) -> Result<usize> {
        self.running.read(py, |running| Ok(running.signer.largest_payload()))
    }

    /// When `poll` next has something to do, or None.
    #[getter]
    fn deadline(&self, py: Python) -> Result<Option<Time>> {
        let follows_clock = !self.key.get().is_in_memory;
        self.running.read(py, |running| {
            let end = running.end_of_period().filter(|_| follows_clock);
            Ok(running.signer.deadline().into_iter().chain(end).min().map(Time))
        })
    }

    /// Adds a datagram.
    fn push(&self, py: Python, datagram: Data) -> Result<Vec<Bytes>> {
        self.step(py, |running, now| Ok(running.signer.push(&datagram, now, &mut running.ready)?))
    }

    /// Closes the block if it is full or its time is over.
    fn poll(&self, py: Python) -> Result<Vec<Bytes>> {
        self.step(py, |running, now| Ok(running.signer.poll(now, &mut running.ready)?))
    }

    /// Closes the block now.
    fn flush(&self, py: Python) -> Result<Vec<Bytes>> {
        self.step(py, |running, now| Ok(running.signer.flush(now, &mut running.ready)?))
    }

    /// Closes the block, erases the current period, and continues in the key's next one. With a
    /// scheduled key, call it only once the key has left the current period.
    fn evolve(&self, py: Python) -> Result<Vec<Bytes>> {
        let key = self.key.get();
        self.step(py, |running, now| running.move_on(key, now))
    }

    /// Closes the flow's last block, and erases its period.
    fn finish(&self, py: Python) -> Result<Vec<Bytes>> {
        let last = |mut running: Running| {
            running.check_process()?;
            running.signer.finish(Timestamp::now(), &mut running.ready)?;
            Ok(take(&mut running.ready))
        };
        self.running.close(py, last).ok_or_else(|| Failure::misuse(FINISHED))?
    }
}

impl Signer {
    fn step(
        &self,
        py: Python,
        work: impl FnOnce(&mut Running, Timestamp) -> Result<()> + Send,
    ) -> Result<Vec<Bytes>> {
        let key = self.key.get();
        self.running.change(py, |running| {
            running.check_process()?;
            let now = Timestamp::now();
            match running.end_of_period().filter(|_| !key.is_in_memory) {
                Some(end) if end <= now => running.move_on(key, now)?,
                // A closed key is refused now, and not when the period ends.
                Some(_) => key.held.read_detached(|_| Ok(()))?,
                None => {}
            }
            work(running, now)?;
            Ok(take(&mut running.ready))
        })
    }
}

impl Running {
    /// Refuses to sign in a forked child, which would reuse the parent's sequence numbers.
    fn check_process(&self) -> Result<()> {
        match self.process == std::process::id() {
            true => Ok(()),
            false => Err(Failure::misuse("the flow was started before this process forked")),
        }
    }

    fn end_of_period(&self) -> Option<Timestamp> {
        self.signer.held_period()?.ends_at()
    }

    fn move_on(&mut self, key: &SigningKey, now: Timestamp) -> Result<()> {
        let next = key.held.change_detached(|held| Ok(held.hold_period()?))?;
        Ok(self.signer.renew(next, now, &mut self.ready)?)
    }
}

fn take(packets: &mut Packets) -> Vec<Bytes> {
    let taken = packets.iter().map(|packet| Bytes(packet.to_vec())).collect();
    packets.clear();
    taken
}
