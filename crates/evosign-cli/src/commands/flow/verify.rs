//! `evosign flow verify`.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use evosign::flow::capture::{Capture, Sighting};
use evosign::flow::{Outcome, Packets, RecordingReader, Verifier, VerifyOptions};
use evosign::{Progress, Timestamp};

use super::about_recording;
use super::captured::Captured;
use super::listing::{Listing, Origin};
use super::payload_file::PayloadFile;
use super::receiver::{Receiver, ReceiverArgs, hand_on};
use super::tally::Tally;
use crate::failure::{Result, Status};
use crate::output::check_spares;
use crate::{input, meter};

const BATCH: usize = 64;
/// Stored packets are checked at no particular time.
const NOW: Timestamp = Timestamp::UNIX_EPOCH;

#[derive(clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    receiver: ReceiverArgs,

    /// Accept only the feed of this name [default: any]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,

    /// Read a pcap or pcapng file, as from tcpdump or Wireshark; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "recordings")]
    pcap: Option<PathBuf>,

    /// Check what was sent to this UDP port [default: each port that got a packet of any flow]
    #[arg(long, value_name = "N", requires = "pcap", conflicts_with = "recordings")]
    port: Option<u16>,

    /// Print a line for each packet, with what became of it
    #[arg(long)]
    list: bool,

    /// The recording, or several in the order in which they were made; `-` is standard input
    #[arg(value_name = "RECORDING", required_unless_present = "pcap")]
    recordings: Vec<PathBuf>,
}

impl Verify {
    pub(super) fn is_json(&self) -> bool {
        self.receiver.json
    }

    pub(super) fn run(&self) -> Result<Status> {
        let files = if self.pcap.is_some() { self.pcap.as_slice() } else { &self.recordings };
        let inputs = files.iter().chain([&self.receiver.public_key]);
        input::check_stdin_once(inputs.clone())?;
        let (keys, output) = (self.receiver.keys()?, self.receiver.output()?);
        check_spares(&output, inputs)?;
        let progress = Progress::new();
        let open = |path: &Path| {
            input::open(path)
                .map(|file| BufReader::with_capacity(1 << 18, progress.count_reads(file)))
        };
        let open_recording =
            |path: &Path| RecordingReader::new(open(path)?).map_err(about_recording(path));

        // What is missing at the start was sent before the recording began, and is not lost from it.
        let mut options = VerifyOptions::recorded().joined_at(NOW);
        if let Some(name) = &self.name {
            options = options.name(name);
        }
        // This creates the output, so it comes after the first file is known to be of the right kind.
        let start = || {
            let receiver = self.receiver.start(keys, options, output, false)?;
            let leaves_stdout = receiver.tally.leaves_stdout;
            let listing = self.list.then(|| Listing::new(self.receiver.json, leaves_stdout));
            Result::Ok(Check { receiver, listing, packets: 0 })
        };
        let Check { mut receiver, listing, .. } =
            meter::bytes(&progress, input::total_size(files), || {
                let first = &files[0];
                if self.pcap.is_some() {
                    let capture = Capture::new(open(first)?, self.port);
                    let capture = capture.map_err(about_recording(first))?;
                    return start()?.capture(capture, first);
                }
                let recording = open_recording(first)?;
                files[1..].iter().try_fold(start()?.recording(recording, first)?, |check, path| {
                    check.recording(open_recording(path)?, path)
                })
            })?;
        receiver.finish()?;
        listing.map_or(Ok(()), |mut listing| listing.print_all())?;
        Ok(receiver.tally.print(&receiver.verifier, self.receiver.json))
    }
}

struct Check {
    receiver: Receiver,
    listing: Option<Listing>,
    /// How many packets of recordings have been listed.
    packets: u64,
}

impl Check {
    fn recording(mut self, mut recording: RecordingReader<impl Read>, path: &Path) -> Result<Self> {
        let mut batch = Packets::new();
        loop {
            batch.clear();
            while batch.len() < BATCH
                && let Some(packet) = recording.next_packet().map_err(about_recording(path))?
            {
                batch.push(packet);
            }
            let Receiver { verifier, tally, file } = &mut self.receiver;
            if self.listing.is_some() {
                for packet in batch.iter() {
                    self.packets += 1;
                    let origin = Origin::Recording(self.packets);
                    check_one(verifier, (packet, origin), tally, file, &mut self.listing);
                }
            } else {
                verifier.receive_all(batch.iter(), NOW, |received| {
                    hand_on(&received, tally, file);
                });
            }
            self.write()?;
            if batch.len() < BATCH {
                self.receiver.tally.is_cut_short |= recording.is_cut_short();
                return Ok(self);
            }
        }
    }

    fn capture(mut self, mut capture: Capture<impl Read>, path: &Path) -> Result<Self> {
        loop {
            let Receiver { verifier, tally, file } = &mut self.receiver;
            let take = |verifier: &mut Verifier, sighting: Sighting| match sighting {
                Sighting::Packet(captured) => {
                    let packet = (captured.bytes, Origin::Capture(&captured));
                    check_one(verifier, packet, tally, file, &mut self.listing);
                }
                Sighting::EarlierJunk(port, count) => tally.warnings.push(format!(
                    "{count} datagrams to port {port} came before its first packet of a flow, and \
                     are rejected; --port {port} --list shows them"
                )),
            };
            if !capture.next(verifier, take).map_err(about_recording(path))? {
                break;
            }
            self.write()?;
        }
        let (summary, tally) = (capture.summary(), &mut self.receiver.tally);
        tally.is_cut_short = summary.is_cut_short;
        tally.captured = Some(Captured { summary, ports: capture.ports().collect() });
        Ok(self)
    }

    fn write(&mut self) -> Result<()> {
        self.listing.as_mut().map_or(Ok(()), Listing::print_some)?;
        self.receiver.write(|_, _| ())
    }
}

/// Verifies one packet, and lists it with those that it releases.
fn check_one(
    verifier: &mut Verifier,
    (bytes, origin): (&[u8], Origin),
    tally: &mut Tally,
    file: &mut Option<PayloadFile>,
    listing: &mut Option<Listing>,
) {
    // What is delivered first is this packet itself, and what follows had waited for its proof.
    let mut own = Some(origin);
    let outcome = verifier.receive(bytes, NOW, |received| {
        if let (Some((_, packet)), Some(listing)) = (hand_on(&received, tally, file), &mut *listing)
        {
            let outcome = if packet.is_some() { Outcome::Accepted } else { Outcome::Announced };
            listing.add(own.take().unwrap_or(Origin::Held), outcome, packet);
        }
    });
    if let (Some(origin), Some(listing)) = (own, listing) {
        listing.add(origin, outcome, None);
    }
}
