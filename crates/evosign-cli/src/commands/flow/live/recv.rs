//! `evosign flow recv`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::flow::{Joiner, Packets, RecordingWriter, Sorter, VerifyOptions};
use evosign_sys::udp::{Inlet, Route};

use super::NAP;
use super::link::{self, Link, parse_address, parse_interface};
use crate::commands::flow::receiver::{Receiver, ReceiverArgs};
use crate::failure::{Failure, Result, Status};
use crate::output::{Output, check_spares};
use crate::running::{Signals, parse_positive};
use crate::{input, say};

/// How long to wait for packets that are out of order. The output skips a gap after one to two such
/// waits, and `--once` waits this long after the end of a flow.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(
    after_help = "It runs until SIGTERM or SIGINT, and then reports. SIGHUP rereads the public key file."
)]
pub(crate) struct Recv {
    #[command(flatten)]
    receiver: ReceiverArgs,

    /// Where to receive: an address of this host or a multicast group, with a port
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: SocketAddr,

    /// Forward each datagram to this address as soon as it verifies
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    forward: Option<SocketAddr>,

    /// Save the verified packets with their signatures to this new file, for `flow verify`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Accept only the feed of this name, as given to the sender's --name [default: none]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,

    /// Reject a block signed longer than this before or after now; `off` accepts any time
    /// [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_max_age)]
    max_age: Option<MaxAge>,

    /// The interface to receive on, by name or address
    #[arg(long, value_name = "NAME", value_parser = parse_interface)]
    interface: Option<u32>,

    /// Receive from the multicast group only what this sender's address sends
    #[arg(long, value_name = "IP")]
    source: Option<IpAddr>,

    /// Stop when a flow has ended
    #[arg(long)]
    once: bool,

    /// Stop when nothing has verified for this long
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    timeout: Option<Duration>,
}

#[derive(Clone, Copy)]
struct MaxAge(Option<Duration>);

/// Where verified packets go, besides the output file.
struct Sinks {
    forward: Option<(Link, Joiner, Packets)>,
    record: Option<(PathBuf, RecordingWriter<BufWriter<File>>, Packets)>,
}

impl Recv {
    pub(crate) fn is_json(&self) -> bool {
        self.receiver.json
    }

    pub(crate) fn run(&self) -> Result<Status> {
        self.check_addresses()?;
        let (keys, output) = (self.receiver.keys()?, self.receiver.output()?);
        let record = self.record.as_deref().map(Output::for_record).transpose()?;
        check_spares(output.iter().chain(&record), [&self.receiver.public_key])?;
        if output
            .as_ref()
            .zip(record.as_ref())
            .is_some_and(|(output, record)| output.is_same(record))
        {
            return Err(Failure::new("the payloads and the recording need a file each"));
        }
        let forward = self
            .forward
            .map(|to| Link::open(to, &Route { may_fragment: true, ..Route::default() }))
            .transpose()?;
        let signals = Signals::catch()?;
        let mut inlet = link::listen(self.listen, self.interface, self.source)?;

        let mut options =
            VerifyOptions::live(self.name.clone().unwrap_or_default()).wants_all(output.is_some());
        if let Some(MaxAge(max_age)) = self.max_age {
            options = options.max_age(max_age);
        }
        let mut receiver = self.receiver.start(keys, options, output.as_ref())?;
        let mut sinks = Sinks::open(forward, record.as_ref())?;
        receiver.tally.leaves_stdout |= record.as_ref().is_some_and(Output::is_stdout);
        if self.receiver.level.is_some() && record.is_some() {
            say::warning(
                "with --level, anyone on the path can spoil the unchecked levels, and so the recording",
            );
        }
        link::announce(&inlet)?;

        let received = self.receive(&mut inlet, &mut receiver, &mut sinks, &signals);
        // Flush the output and the recording even if receiving failed, to keep what did arrive.
        received.and(receiver.finish()).and(sinks.sync())?;
        receiver.tally.overflows = inlet.overflows();
        receiver.tally.unsent = sinks.forward.as_ref().map_or(0, |(link, ..)| link.unsent);
        receiver.tally.incomplete_datagrams =
            sinks.forward.map_or(0, |(_, joiner, _)| joiner.incomplete());
        Ok(receiver.tally.print(&receiver.verifier, self.receiver.json))
    }

    fn check_addresses(&self) -> Result<()> {
        if self.source.is_some() && !self.listen.ip().is_multicast() {
            return Err(Failure::new("--source needs a multicast group to listen on"));
        }
        if self.forward == Some(self.listen) {
            return Err(Failure::new(
                "--listen and --forward are the same, so packets would come back",
            ));
        }
        link::check_family(self.source, self.listen)
    }

    fn receive(
        &self,
        inlet: &mut Inlet,
        receiver: &mut Receiver,
        sinks: &mut Sinks,
        signals: &Signals,
    ) -> Result<()> {
        let (mut last_tick, mut last_news, mut stopped_at) = (Instant::now(), Instant::now(), None);
        loop {
            if signals.stop.load(Ordering::Relaxed) {
                stopped_at.get_or_insert_with(Instant::now);
            }
            let packets = inlet
                .receive(if stopped_at.is_some() { Duration::ZERO } else { NAP })
                .map_err(link::unreadable)?;
            if signals.hang_up.swap(false, Ordering::Relaxed) {
                self.reread_keys(receiver);
            }
            let (now, mut has_news) = (Timestamp::now(), false);
            receiver.receive(packets.iter().copied(), now, |wire, packet| {
                has_news = true;
                sinks.take(wire, packet);
            });
            receiver.tally.warn_of_rejections(&receiver.verifier.counts());
            sinks.pass_on()?;
            if has_news {
                last_news = Instant::now();
            }
            if last_tick.elapsed() >= PATIENCE {
                receiver.write(Sorter::tick)?;
                last_tick = Instant::now();
            }
            receiver.write(|_, _| ())?;
            receiver.flush()?;

            let quiet = last_news.elapsed();
            let has_ended = self.once
                && quiet >= PATIENCE
                && receiver
                    .verifier
                    .flows()
                    .any(|flow| flow.has_ended && (flow.verified > 0 || flow.sequences.end == 0));
            // What had arrived before a signal is still checked.
            let is_drained =
                stopped_at.is_some_and(|at| packets.is_empty() || at.elapsed() > PATIENCE);
            if has_ended || is_drained || self.timeout.is_some_and(|timeout| quiet >= timeout) {
                return Ok(());
            }
        }
    }

    fn reread_keys(&self, receiver: &mut Receiver) {
        let path = &self.receiver.public_key;
        if input::is_stream(path) {
            return say::warning(
                "the public keys came from standard input, and cannot be read again",
            );
        }
        let keys = self.receiver.keys();
        receiver.tally.are_keys_unread = keys.is_err();
        match keys {
            Ok(keys) => {
                receiver.verifier.set_keys(keys.clone());
                receiver.tally.keys = keys;
                say::note(format_args!("read {} again", path.display()));
            }
            Err(failure) => {
                say::warning(format_args!("the old keys are still trusted: {}", failure.message))
            }
        }
    }
}

impl Sinks {
    fn open(forward: Option<Link>, record: Option<&Output>) -> Result<Self> {
        let start = |record: &Output| {
            let writer =
                RecordingWriter::new(BufWriter::with_capacity(1 << 18, record.open_now()?));
            Ok::<_, Failure>((
                record.path().to_owned(),
                writer.map_err(Failure::io("write", record.path()))?,
                Packets::new(),
            ))
        };
        Ok(Self {
            forward: forward.map(|link| (link, Joiner::new(), Packets::new())),
            record: record.map(start).transpose()?,
        })
    }

    fn take(&mut self, wire: &[u8], packet: Option<&evosign::flow::Packet>) {
        if let Some(((_, joiner, datagrams), packet)) = self.forward.as_mut().zip(packet) {
            joiner.push(packet, datagrams);
        }
        if let Some((_, _, packets)) = &mut self.record {
            packets.push(wire);
        }
    }

    fn pass_on(&mut self) -> Result<()> {
        if let Some((link, _, datagrams)) = &mut self.forward {
            let largest = link.outlet.largest_datagram(usize::MAX);
            let fitting: Vec<_> =
                datagrams.iter().filter(|datagram| datagram.len() <= largest).collect();
            link.unsent += (datagrams.len() - fitting.len()) as u64;
            link.send(&fitting)?;
            datagrams.clear();
        }
        if let Some((path, writer, packets)) = &mut self.record {
            let written = packets.iter().try_for_each(|packet| writer.write(packet));
            packets.clear();
            written.and_then(|()| writer.get_mut().flush()).map_err(Failure::io("write", path))?;
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        let Some((path, writer, _)) = &mut self.record else { return Ok(()) };
        let file = writer.get_mut().get_ref();
        match file.metadata().is_ok_and(|about| about.is_file()) {
            true => file.sync_data().map_err(Failure::io("sync", path)),
            false => Ok(()),
        }
    }
}

fn parse_max_age(text: &str) -> std::result::Result<MaxAge, String> {
    match &*text.trim().to_ascii_lowercase() {
        "off" | "none" | "0" => Ok(MaxAge(None)),
        _ => parse_positive(text).map(|max_age| MaxAge(Some(max_age))),
    }
}
