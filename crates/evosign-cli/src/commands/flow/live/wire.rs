//! Sends signed packets, live or from a recording, at no more than `--rate`.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use evosign::flow::Packets;

use super::NAP;
use super::figures::{Figures, Reading};
use super::link::Link;
use super::monitor::{Monitor, Prepared};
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
    pub(super) intake: Intake,
    monitor: Monitor,
    /// When a packet was last sent, or else the start.
    last_sent: Instant,
}

/// What has come in to be signed. Playing a recording leaves all of it at zero.
#[derive(Default)]
pub(super) struct Intake {
    pub(super) datagrams: u64,
    pub(super) bytes: u64,
    pub(super) split: u64,
    pub(super) left_out: u64,
    pub(super) overflows: u64,
    pub(super) period: Option<u64>,
}

impl Wire {
    pub(super) fn new(link: Link, pacer: Pacer, monitor: Prepared) -> Result<Self> {
        let (intake, last_sent) = (Intake::default(), Instant::now());
        let monitor = monitor.start(figures(&link, &intake, last_sent), false)?;
        Ok(Self { link, pacer, stop: Arc::default(), intake, monitor, last_sent })
    }

    /// Gives the last figures to the monitor, and returns the link with its counts.
    pub(super) fn finish(self) -> Link {
        self.monitor.finish(figures(&self.link, &self.intake, self.last_sent));
        self.link
    }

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
                self.refresh_monitor();
                std::thread::sleep(self.pacer.wait().min(NAP));
            }
            self.pacer.spend(burst);
            let sent_before = self.link.sent;
            self.link.send(burst)?;
            if self.link.sent > sent_before {
                self.last_sent = Instant::now();
            }
        }
        self.refresh_monitor();
        chore()
    }

    fn refresh_monitor(&mut self) {
        self.monitor.refresh(|| figures(&self.link, &self.intake, self.last_sent));
    }
}

fn figures(link: &Link, intake: &Intake, last_sent: Instant) -> Figures {
    use Reading::{Level, Since, Total};
    let mut figures = Figures::new("send");
    for (name, reading, help) in [
        ("datagrams", Total(intake.datagrams), "Datagrams, or parts of a file, that came in."),
        ("datagram_bytes", Total(intake.bytes), "Their bytes."),
        ("split", Total(intake.split), "Datagrams that went in pieces."),
        ("left_out", Total(intake.left_out), "Datagrams that were too long even for pieces."),
        ("overflows", Total(intake.overflows), "Times that the receive buffer was full."),
        ("sent", Total(link.sent), "Packets that were sent, announcements included."),
        ("unsent", Total(link.unsent), "Packets that could not be sent."),
        (
            "seconds_since_sent",
            Since(last_sent),
            "Seconds since a packet was sent, or else since the start.",
        ),
    ] {
        figures.add(name, reading, help);
    }
    if let Some(period) = intake.period {
        figures.add("period", Level(period), "The period that signs.");
    }
    figures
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
