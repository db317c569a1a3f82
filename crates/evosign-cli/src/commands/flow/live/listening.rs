//! The loop of `flow recv`: from the socket, through the verifier, to wherever packets go.

use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::flow::{Joiner, Packets, Sorter};
use evosign_sys::udp::Inlet;

use super::link::{self, Link};
use super::monitor::Monitor;
use super::recorder::Recorder;
use super::watch::{self, Watch};
use crate::commands::flow::receiver::{Receiver, hand_on};
use crate::failure::Result;

/// How long to wait for packets that are out of order. The output skips a gap after one to two such
/// waits, and `--once` waits this long after the end of a flow.
pub(super) const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Listening {
    pub(super) receiver: Receiver,
    inlet: Inlet,
    forward: Option<Forward>,
    recorder: Option<Recorder>,
    watch: Watch,
    monitor: Monitor,
    last_tick: Instant,
    /// When a packet or an announcement last verified, or else the start.
    pub(super) last_news: Instant,
}

struct Forward {
    link: Link,
    joiner: Joiner,
    datagrams: Packets,
}

impl Listening {
    pub(super) fn new(
        (inlet, receiver): (Inlet, Receiver),
        (forward, recorder): (Option<Link>, Option<Recorder>),
        (watch, monitor): (Watch, Monitor),
    ) -> Self {
        let forward =
            forward.map(|link| Forward { link, joiner: Joiner::new(), datagrams: Packets::new() });
        let (last_tick, last_news) = (Instant::now(), Instant::now());
        Self { receiver, inlet, forward, recorder, watch, monitor, last_tick, last_news }
    }

    /// Waits up to `timeout` for a batch, and deals with it. Returns whether one came. `before` runs
    /// between its arrival and its check.
    pub(super) fn step(
        &mut self,
        timeout: Duration,
        before: impl FnOnce(&mut Receiver),
    ) -> Result<bool> {
        self.receiver.verifier.set_behind(self.inlet.is_filling_up());
        let batch = self.inlet.receive_with_sources(timeout).map_err(link::unreadable)?;
        before(&mut self.receiver);

        let Receiver { verifier, tally, file } = &mut self.receiver;
        let (now, mut has_news, mut bytes, mut recorded) = (Timestamp::now(), false, 0, Ok(()));
        for run in batch.chunk_by(|(left, _), (right, _)| left == right) {
            let packets = run.iter().map(|(_, packet)| *packet);
            verifier.receive_from(run[0].0, packets, now, |received| {
                let Some((wire, packet)) = hand_on(&received, tally, file) else { return };
                has_news = true;
                bytes += packet.map_or(0, |packet| packet.payload.len() as u64);
                if let (Some(forward), Some(packet)) = (&mut self.forward, packet) {
                    forward.joiner.push(packet, &mut forward.datagrams);
                }
                if let (Some(recorder), Ok(())) = (&mut self.recorder, &recorded) {
                    recorded = recorder.write(wire, packet, now);
                }
            });
        }
        let has_batch = !batch.is_empty();
        self.forward.as_mut().map_or(Ok(()), Forward::send)?;
        recorded?;
        self.recorder.as_mut().map_or(Ok(()), Recorder::flush)?;
        if has_news {
            self.last_news = Instant::now();
        }
        self.watch.note_batch(&self.receiver.verifier, bytes);
        self.do_chores()?;
        Ok(has_batch)
    }

    /// Writes out all that has arrived, and completes the counts.
    pub(super) fn finish(mut self) -> Result<Receiver> {
        let written = self.receiver.finish();
        let recorded = self.recorder.take().map_or(Ok(()), Recorder::finish);
        count(&mut self.receiver, &self.inlet, &self.forward);
        let lost = self.receiver.verifier.counts().lost;
        self.monitor.finish(self.watch.figures(&self.receiver, lost));
        written.and(recorded).map(|()| self.receiver)
    }

    fn do_chores(&mut self) -> Result<()> {
        let receiver = &mut self.receiver;
        if self.last_tick.elapsed() >= PATIENCE {
            receiver.write(Sorter::tick)?;
            self.watch.comment(&receiver.verifier);
            self.last_tick = Instant::now();
        }
        receiver.write(|_, _| ())?;
        receiver.flush()?;
        self.monitor.refresh(|| {
            count(receiver, &self.inlet, &self.forward);
            self.watch.figures(receiver, watch::lost_so_far(&receiver.verifier))
        });
        Ok(())
    }
}

impl Forward {
    fn send(&mut self) -> Result<()> {
        let largest = self.link.outlet.largest_datagram(usize::MAX);
        let fitting: Vec<_> =
            self.datagrams.iter().filter(|datagram| datagram.len() <= largest).collect();
        self.link.unsent += (self.datagrams.len() - fitting.len()) as u64;
        self.link.send(&fitting)?;
        self.datagrams.clear();
        Ok(())
    }
}

/// Brings the counts up to date that the verifier does not keep.
fn count(
    Receiver { verifier, tally, .. }: &mut Receiver,
    inlet: &Inlet,
    forward: &Option<Forward>,
) {
    tally.overflows = inlet.overflows();
    if let Some(Forward { link, joiner, .. }) = forward {
        tally.unsent = link.unsent;
        tally.incomplete_datagrams = joiner.incomplete_for(verifier);
    }
}
