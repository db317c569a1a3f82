//! `evosign flow verify`.

use std::io::{BufReader, Read};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use evosign::flow::capture::{Capture, Selection, Sighting};
use evosign::flow::{Outcome, Packets, RecordingReader, Verifier, VerifyOptions};
use evosign::{Progress, Timestamp};

use super::captured::Captured;
use super::listing::{Listing, Origin};
use super::payload_file::PayloadFile;
use super::receiver::{Receiver, ReceiverArgs, hand_on};
use super::tally::Tally;
use super::{about_recording, counted};
use crate::failure::{Failure, Result, Status};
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

    /// Read one pcap or pcapng file, as from tcpdump or Wireshark; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "recordings")]
    pcap: Option<PathBuf>,

    /// Check only destinations with this UDP port [default: each that got a packet of the feed]
    #[arg(long, value_name = "N", requires = "pcap", conflicts_with = "recordings")]
    port: Option<u16>,

    /// Check all that was sent to this IP address and port, and nothing else
    #[arg(long, value_name = "ADDR", requires = "pcap", conflicts_with_all = ["recordings", "port"])]
    to: Option<SocketAddr>,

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
        let (empty, recordings) = self.sort_out_recordings()?;
        let receiver = self.receiver.start(keys, options, output, false)?;
        let leaves_stdout = receiver.tally.leaves_stdout;
        let listing = self.list.then(|| Listing::new(self.receiver.json, leaves_stdout));
        let check = Check { receiver, listing, packets: 0 };
        let Check { mut receiver, listing, .. } =
            meter::bytes(&progress, input::total_size(files), || match &self.pcap {
                Some(path) => check.capture(open(path)?, self.selection(), path),
                None => recordings
                    .iter()
                    .try_fold(check, |check, path| check.recording(open_recording(path)?, path)),
            })?;
        for path in empty {
            receiver.tally.is_cut_short = true;
            receiver.tally.warnings.push(format!("{} is empty", path.display()));
        }
        receiver.finish()?;
        if receiver.tally.late > 0 && recordings.len() > 1 {
            let hint =
                "payloads came too late: check that the files are in the order of their times";
            receiver.tally.warnings.push(hint.to_owned());
        }
        let Some(listing) = listing else {
            return Ok(receiver.tally.print(&receiver.verifier, self.receiver.json));
        };
        let (report, status) = receiver.tally.report(&receiver.verifier);
        Ok(listing.finish(&report).map_or_else(|failure| failure.print().max(status), |()| status))
    }

    fn selection(&self) -> Selection {
        self.to.map(Selection::Only).or(self.port.map(Selection::Port)).unwrap_or(Selection::All)
    }

    /// The empty files among several, as a full disk leaves them, and the others. A file that is no
    /// recording is refused here, before anything is written. A pipe can be read only once.
    fn sort_out_recordings(&self) -> Result<(Vec<&Path>, Vec<&Path>)> {
        let (mut empty, mut others) = (Vec::new(), Vec::new());
        for path in &self.recordings {
            if self.recordings.len() > 1 && !input::is_stream(path) {
                let about = path.metadata().map_err(Failure::io("open", path))?;
                if about.is_file() && about.len() == 0 {
                    empty.push(&**path);
                    continue;
                }
                if about.is_file() || about.is_dir() {
                    RecordingReader::new(input::open(path)?).map_err(about_recording(path))?;
                }
            }
            others.push(&**path);
        }
        Ok((empty, others))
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
                if recording.is_cut_short() {
                    let tally = &mut self.receiver.tally;
                    tally.is_cut_short = true;
                    tally.warnings.push(format!("{} ends inside a packet", path.display()));
                }
                return Ok(self);
            }
        }
    }

    fn capture(mut self, input: impl Read, selection: Selection, path: &Path) -> Result<Self> {
        let mut capture = Capture::new(input, selection).map_err(about_recording(path))?;
        loop {
            let Receiver { verifier, tally, file } = &mut self.receiver;
            let take = |verifier: &mut Verifier, sighting: Sighting| {
                match sighting {
                Sighting::Packet(captured) => {
                    let packet = (captured.bytes, Origin::Capture(&captured));
                    check_one(verifier, packet, tally, file, &mut self.listing);
                }
                Sighting::EarlierJunk(to, count) => tally.warnings.push(format!(
                    "rejected {} that came to {to} before any packet of the feed: see --to {to} --list",
                    counted(count, "datagram")
                )),
            }
            };
            if !capture.next(verifier, take).map_err(about_recording(path))? {
                break;
            }
            self.write()?;
        }
        let captured = Captured::of(&capture, selection);
        self.receiver.tally.is_cut_short = captured.summary.is_cut_short;
        self.receiver.tally.captured = Some(captured);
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
