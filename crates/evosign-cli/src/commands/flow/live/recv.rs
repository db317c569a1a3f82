//! `evosign flow recv`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::flow::VerifyOptions;
use evosign_sys::udp::Route;

use super::NAP;
use super::link::{self, Link, parse_address, parse_interface};
use super::listening::{Listening, PATIENCE};
use super::monitor::MonitorArgs;
use super::recorder::Record;
use super::watch::{STILL_ARRIVING, Watch, awaited};
use crate::commands::flow::receiver::{Receiver, ReceiverArgs};
use crate::failure::{Failure, Result, Status};
use crate::output::{Output, check_spares};
use crate::running::{Signals, parse_positive};
use crate::{input, say};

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

    /// Save the verified packets with their signatures to this new file, for `flow verify`. A name
    /// with fields of the UTC date, such as tv-%F-%H.rec, begins a new file whenever they change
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

    #[command(flatten)]
    monitor: MonitorArgs,

    /// Do not let the kernel merge datagrams, in receiving or in forwarding
    #[arg(long)]
    no_offload: bool,
}

#[derive(Clone, Copy)]
struct MaxAge(Option<Duration>);

impl Recv {
    pub(crate) fn is_json(&self) -> bool {
        self.receiver.json
    }

    pub(crate) fn run(&self) -> Result<Status> {
        self.check_addresses()?;
        let (keys, output) = (self.receiver.keys()?, self.receiver.output()?);
        let record = self.record.as_deref().map(Record::of).transpose()?;
        let record_file = record.as_ref().and_then(Record::output);
        check_spares(output.iter().chain(record_file), [&self.receiver.public_key])?;
        if output.as_ref().zip(record_file).is_some_and(|(output, record)| output.is_same(record)) {
            return Err(Failure::new("the payloads and the recording need a file each"));
        }
        let route = Route { may_fragment: true, ..Route::default() };
        let forward = self.forward.map(|to| Link::open(to, &route, self.no_offload)).transpose()?;
        let (signals, monitor) = (Signals::catch()?, self.monitor.prepare()?);
        let inlet = link::listen(self.listen, self.interface, self.source, self.no_offload)?;

        let options = self.options().wants_all(output.is_some());
        let mut receiver = self.receiver.start(keys, options, output, true)?;
        receiver.tally.leaves_stdout |= record_file.is_some_and(Output::is_stdout);
        let recorder = record.map(Record::start).transpose()?;
        if self.receiver.level.is_some() && recorder.is_some() {
            say::warning(
                "with --level, anyone on the path can spoil the unchecked levels, and so the recording",
            );
        }
        let watch = Watch::new();
        let monitor = monitor.start(watch.figures(&receiver, 0), receiver.tally.leaves_stdout)?;
        link::announce(&inlet)?;

        let mut listening =
            Listening::new((inlet, receiver), (forward, recorder), (watch, monitor));
        let received = self.receive(&mut listening, &signals);
        // Finish the output and the recording even if receiving failed, to keep what did arrive.
        let receiver = received.and(listening.finish())?;
        Ok(receiver.tally.print(&receiver.verifier, self.receiver.json))
    }

    fn options(&self) -> VerifyOptions {
        let name = self.name.clone().unwrap_or_default();
        let options = VerifyOptions::live(name).joined_at(Timestamp::now());
        match self.max_age {
            Some(MaxAge(max_age)) => options.max_age(max_age),
            None => options,
        }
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

    fn receive(&self, listening: &mut Listening, signals: &Signals) -> Result<()> {
        let follow_keys = |receiver: &mut Receiver| {
            if signals.hang_up.swap(false, Ordering::Relaxed) {
                self.reread_keys(receiver);
            }
        };
        while !signals.stop.load(Ordering::Relaxed) {
            listening.step(NAP, follow_keys)?;
            if self.is_done(listening) {
                return Ok(());
            }
        }

        // What had arrived before the signal is still checked.
        let stopped = Instant::now();
        while listening.step(Duration::ZERO, follow_keys)? && stopped.elapsed() < PATIENCE {}
        // The rest of a block is either lost or on its way. One more packet shows which.
        let (drained, since) = (Instant::now(), Timestamp::now());
        while awaited(&listening.receiver.verifier) > listening.receiver.verifier.awaited(since)
            && drained.elapsed() < STILL_ARRIVING
        {
            listening.step(NAP, follow_keys)?;
        }
        listening.receiver.verifier.leave(since);
        Ok(())
    }

    /// Whether `--once` or `--timeout` ends the run.
    fn is_done(&self, listening: &Listening) -> bool {
        let (quiet, verifier) = (listening.last_news.elapsed(), &listening.receiver.verifier);
        let has_ended = self.once
            && quiet >= PATIENCE
            && awaited(verifier) == 0
            && verifier
                .flows()
                .any(|flow| flow.has_ended && (flow.verified > 0 || flow.sequences.end == 0));
        has_ended || self.timeout.is_some_and(|timeout| quiet >= timeout)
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

fn parse_max_age(text: &str) -> std::result::Result<MaxAge, String> {
    match &*text.trim().to_ascii_lowercase() {
        "off" | "none" | "0" => Ok(MaxAge(None)),
        _ => parse_positive(text).map(|max_age| MaxAge(Some(max_age))),
    }
}
