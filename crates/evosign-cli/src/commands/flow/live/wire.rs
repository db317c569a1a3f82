//! Sends signed packets, live or from a recording, at no more than `--rate`.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evosign::flow::Packets;

use super::NAP;
use super::link::Link;
use super::pace::Pacer;
use crate::commands::flow::shape::Mtu;
use crate::commands::flow::{about_recording, open_recording};
use crate::failure::{Failure, Result};
use crate::running::Signals;
use crate::say;

pub(super) struct Wire {
    pub(super) link: Link,
    pub(super) pacer: Pacer,
    pub(super) stop: Arc<AtomicBool>,
}

impl Wire {
    pub(super) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub(super) fn send(&mut self, packets: &mut Packets) -> Result<()> {
        self.send_while(packets, || Ok(())).map(|()| packets.clear())
    }

    /// Sends `packets` at the pacer's rate. Calls `chore` during each wait, and once at the end.
    pub(super) fn send_while(
        &mut self,
        packets: &Packets,
        mut chore: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        for burst in packets.iter().collect::<Vec<_>>().chunks(self.pacer.burst()) {
            while !self.pacer.wait().is_zero() && !self.is_stopped() {
                chore()?;
                std::thread::sleep(self.pacer.wait().min(NAP));
            }
            self.pacer.spend(burst);
            self.link.send(burst)?;
        }
        chore()
    }
}

pub(super) fn play(path: &Path, mtu: Mtu, wire: &mut Wire) -> Result<()> {
    let (mut recording, mut packets) = (open_recording(path)?, Packets::new());
    wire.stop = Signals::catch()?.stop;
    while let Some(packet) = recording.next_packet().map_err(about_recording(path))? {
        let needed = packet.len() + mtu.headers;
        if needed > mtu.bytes {
            let failure =
                Failure::new(format!("its packets need an MTU of {needed}, not {}", mtu.bytes));
            return Err(failure
                .concerning(path)
                .hint("add --fragment, or sign it again for this --mtu if its key allows"));
        }
        packets.push(packet);
        if packets.len() >= wire.pacer.burst() {
            wire.send(&mut packets)?;
        }
        if wire.is_stopped() {
            return Err(stopped_early());
        }
    }
    if recording.is_cut_short() {
        say::warning(format_args!("{} ends inside a packet", path.display()));
    }
    wire.send(&mut packets)
}

pub(super) fn stopped_early() -> Failure {
    Failure::new("stopped by a signal before the end of the file")
}
