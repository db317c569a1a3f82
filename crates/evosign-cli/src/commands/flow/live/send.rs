//! `evosign flow send`.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use evosign::flow::{Costs, SignOptions, Signer};
use evosign::{SigningKey, Timestamp};
use evosign_sys::udp::Route;

use super::NAP;
use super::keeper::Keeper;
use super::link::{self, Link, parse_address, parse_interface};
use super::monitor::MonitorArgs;
use super::pace::{Pacer, Rate};
use super::running::Running;
use super::source::Source;
use super::wire::{Wire, play, stopped_early};
use crate::commands::flow::shape::{LARGEST_MTU, Mtu, ShapeArgs};
use crate::failure::{Failure, Result};
use crate::open_key::{KeyArgs, Protection};
use crate::running::{Signals, parse_positive};
use crate::{input, say};

const USUAL_DELAY: Duration = Duration::from_millis(50);
const USUAL_EVOLUTION: Duration = Duration::from_secs(60);
/// The share of `--delay` that signing may use. The rest is for the system to wake us and send.
const SIGNING_SHARE: f64 = 0.9;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true))]
pub(crate) struct Send {
    /// The secret key
    #[arg(short, long, value_name = "NAME.key", required_unless_present = "recording")]
    key: Option<PathBuf>,

    #[command(flatten)]
    protection: Protection,

    /// Where to send: an address or a multicast group, with a port
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    to: SocketAddr,

    /// Sign and relay the UDP datagrams that arrive at this address, until SIGTERM or SIGINT
    #[arg(long, value_name = "ADDR", value_parser = parse_address, group = "input", conflicts_with = "size")]
    from: Option<SocketAddr>,

    /// Send a recording made by `flow sign`. No key is needed
    #[arg(long, value_name = "FILE", group = "input")]
    #[arg(conflicts_with_all = ["key", "name", "block", "degree", "compact", "size", "delay", "evolve_every"])]
    recording: Option<PathBuf>,

    #[command(flatten)]
    shape: ShapeArgs,

    /// Close each block early enough that signing delays no packet longer than this [default for a
    /// live source: 50ms]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    delay: Option<Duration>,

    /// The sending rate: packets a second, bits a second as in 8Mbit, or `off`. With --from, the
    /// rate at which datagrams are expected [default: 10000]
    #[arg(long, value_name = "R")]
    rate: Option<Rate>,

    /// How often a counter key moves to its next period [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    evolve_every: Option<Duration>,

    /// The interface to send from, by name or address
    #[arg(long, value_name = "NAME", value_parser = parse_interface)]
    interface: Option<u32>,

    /// How many hops a packet may take [default for multicast: 1]
    #[arg(long, value_name = "N")]
    ttl: Option<u8>,

    /// The address to send from
    #[arg(long, value_name = "IP")]
    source: Option<IpAddr>,

    /// Let IP fragment packets that do not fit the route
    #[arg(long)]
    fragment: bool,

    #[command(flatten)]
    monitor: MonitorArgs,

    /// Hand each packet to the kernel alone. That is slower, but a capture on this host shows them
    /// as they are on the wire
    #[arg(long)]
    no_offload: bool,

    /// A file to send; `-` is standard input, which may be live
    #[arg(value_name = "FILE", group = "input")]
    file: Option<PathBuf>,
}

impl Send {
    pub(crate) fn run(mut self) -> Result<()> {
        link::check_family(self.source, self.to)?;
        let route = Route {
            interface: self.interface,
            ttl: self.ttl,
            source: self.source,
            may_fragment: self.fragment,
        };
        let link = Link::open(self.to, &route, self.no_offload)?;
        let mtu = self.mtu(&link)?;
        let mut wire = Wire::new(link, Pacer::new(self.rate()), self.monitor.prepare()?)?;
        let sent = match (self.key.take(), &self.recording) {
            (_, Some(recording)) => play(recording, mtu, &mut wire),
            (key, None) => {
                let key = KeyArgs {
                    key: key.unwrap_or_default(),
                    protection: std::mem::take(&mut self.protection),
                };
                self.sign(&key, mtu, &mut wire)
            }
        };
        let link = wire.finish();
        sent?;
        say::note(format_args!(
            "sent {} packets to {}, announcements included",
            link.sent, self.to
        ));
        match link.unsent {
            0 => Ok(()),
            unsent => Err(Failure::new(format!("{unsent} packets could not be sent"))),
        }
    }

    fn rate(&self) -> Rate {
        self.rate.unwrap_or(Rate::USUAL)
    }

    fn mtu(&self, link: &Link) -> Result<Mtu> {
        let of_route = if self.fragment { LARGEST_MTU } else { link.outlet.mtu() };
        match self.shape.mtu.map_or(of_route, |bytes| bytes as usize) {
            bytes if bytes.min(LARGEST_MTU) <= of_route => {
                Ok(Mtu { bytes, headers: link.outlet.header_len() })
            }
            bytes => Err(Failure::new(format!(
                "--mtu {bytes} is more than the {of_route} of the route to {}",
                self.to
            ))
            .hint("add --fragment to let IP fragment the packets")),
        }
    }

    fn sign(&self, key: &KeyArgs, mtu: Mtu, wire: &mut Wire) -> Result<()> {
        input::check_stdin_once(key.paths().chain(&self.file))?;
        let mut source = self.open_source()?;
        let mut pair = self.shape.open_key(key)?;
        if self.evolve_every.is_some() && pair.key().verifying_key().schedule().is_some() {
            return Err(Failure::new("it follows its schedule, so --evolve-every does not apply")
                .concerning(&key.key));
        }
        let is_stored = matches!(&source, Source::File(file) if file.is_stored);
        let mut options = self.shape.options(mtu);
        if let Some(delay) = self.delay.or((!is_stored).then_some(USUAL_DELAY)) {
            options = self.by_time(options, delay, pair.key(), mtu)?;
            // Pace the reading of a file, not the sending: pacing signed packets would add to the
            // delay.
            let pacer = std::mem::replace(&mut wire.pacer, Pacer::new(Rate::Unlimited));
            if let Source::File(file) = &mut source {
                file.pacer = pacer;
            }
        }
        self.shape.check(&options, pair.key(), mtu)?;

        wire.stop = Signals::catch()?.stop;
        let signer =
            Signer::holding(pair.hold_period().map_err(Failure::about(&key.key))?, options)?;
        if pair.key().is_used_up() {
            say::warning(
                "this is the key's last period: the key file is wiped, and signs no further flow",
            );
        }
        let keeper = Keeper::start(pair, self.evolve_every.unwrap_or(USUAL_EVOLUTION));
        let keeper = keeper.map_err(Failure::io("start a thread for", &key.key))?;
        let mut flow = Running::new(signer, mtu);
        if let Source::Socket(inlet) = &source {
            link::announce(inlet)?;
        }
        let streamed = self.stream(&mut flow, &mut source, (&keeper, &key.key), wire);
        // Mark the end of the flow only if the source ended or is a relay. A file that was
        // interrupted must not look complete to receivers.
        if streamed.as_ref().is_ok_and(|reached_end| *reached_end || self.from.is_some()) {
            flow.signer.finish(Timestamp::now(), &mut flow.packets)?;
        } else {
            flow.signer.flush(Timestamp::now(), &mut flow.packets)?;
        }
        let sent = wire.send(&mut flow.packets);
        match &source {
            Source::Socket(inlet) if inlet.overflows() > 0 => {
                say::warning(format_args!(
                    "the receive buffer was full {} times, and datagrams were lost",
                    inlet.overflows()
                ));
            }
            Source::File(_) if matches!(streamed, Ok(false)) => {
                return Err(stopped_early());
            }
            _ => {}
        }
        streamed.and(sent)
    }

    fn open_source(&self) -> Result<Source> {
        match (self.from, &self.file) {
            (Some(from), _) if from == self.to => {
                Err(Failure::new("--from and --to are the same, so packets would go round"))
            }
            (Some(from), _) => {
                let interface = self.interface.filter(|_| from.ip().is_multicast());
                link::listen(from, interface, None, self.no_offload).map(Source::Socket)
            }
            (None, file) => Source::open(&file.clone().unwrap_or_default()),
        }
    }

    fn by_time(
        &self,
        options: SignOptions,
        delay: Duration,
        key: &SigningKey,
        mtu: Mtu,
    ) -> Result<SignOptions> {
        self.shape.check(&options.clone().close_after(delay), key, mtu)?;
        let (costs, rate) = (Costs::measure(key, 1200)?, self.rate().packets());
        let period = costs.period_for(delay.mul_f64(SIGNING_SHARE), rate);
        let period = period.map_err(|error| {
            Failure::from(error).hint("give a longer --delay or a lower --rate")
        })?;
        let bound = costs.delay_bound(period, (rate * period.as_secs_f64()).ceil() as u32);
        say::note(format_args!(
            "a block closes within {period:.1?}; at {rate:.0} packets a second, signing delays none by more than {bound:.1?}"
        ));
        Ok(options.close_after(period))
    }

    /// Signs and sends until the source ends (`true`) or a signal stops it (`false`).
    fn stream(
        &self,
        flow: &mut Running,
        source: &mut Source,
        (keeper, key): (&Keeper, &Path),
        wire: &mut Wire,
    ) -> Result<bool> {
        let is_fixed =
            self.delay.is_none() && matches!(&source, Source::File(file) if file.is_stored);
        let mut stopped_at = None;
        loop {
            if wire.is_stopped() {
                stopped_at.get_or_insert_with(Instant::now);
            }
            let until_due = flow
                .signer
                .deadline()
                .map(|due| due.duration_since(Timestamp::now()).try_into().unwrap_or_default());
            let timeout = if stopped_at.is_some() {
                Duration::ZERO
            } else {
                let nap = if keeper.is_busy() { NAP / 20 } else { NAP };
                until_due.unwrap_or(nap).min(nap)
            };
            let Some(count) =
                source.read(timeout, self.shape.chunk_len(&flow.signer), |payload| {
                    flow.push(payload, &mut wire.intake)
                })?
            else {
                return Ok(true);
            };
            if let Source::Socket(inlet) = source {
                wire.intake.overflows = inlet.overflows();
            }
            if !is_fixed {
                flow.signer.poll(Timestamp::now(), &mut flow.packets)?;
            }
            flow.send(wire, keeper, key)?;
            // What a socket had received before the signal still goes out.
            if stopped_at.is_some_and(|at| count == 0 || self.from.is_none() || at.elapsed() > NAP)
            {
                return Ok(false);
            }
        }
    }
}
