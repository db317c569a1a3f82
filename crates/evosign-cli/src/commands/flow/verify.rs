//! `evosign flow verify`.

use std::io::BufReader;
use std::path::PathBuf;

use evosign::flow::{Packets, RecordingReader, VerifyOptions};
use evosign::{Progress, Timestamp};

use super::about_recording;
use super::receiver::ReceiverArgs;
use crate::failure::{Result, Status};
use crate::output::check_spares;
use crate::{input, meter};

const BATCH: usize = 64;

#[derive(clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    receiver: ReceiverArgs,

    /// Accept only the feed of this name [default: any]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,

    /// The recording; `-` is standard input
    #[arg(value_name = "RECORDING")]
    recording: PathBuf,
}

impl Verify {
    pub(super) fn is_json(&self) -> bool {
        self.receiver.json
    }

    pub(super) fn run(&self) -> Result<Status> {
        let inputs = [&self.receiver.public_key, &self.recording];
        input::check_stdin_once(inputs)?;
        let (keys, output) = (self.receiver.keys()?, self.receiver.output()?);
        check_spares(&output, inputs)?;
        let (progress, about) = (Progress::new(), about_recording(&self.recording));
        let file =
            BufReader::with_capacity(1 << 18, progress.count_reads(input::open(&self.recording)?));
        let mut recording = RecordingReader::new(file).map_err(&about)?;

        let mut options = VerifyOptions::recorded();
        if let Some(name) = &self.name {
            options = options.name(name);
        }
        let mut receiver = self.receiver.start(keys, options, output.as_ref())?;
        meter::bytes(&progress, input::total_size(std::slice::from_ref(&self.recording)), || {
            let mut batch = Packets::new();
            loop {
                batch.clear();
                while batch.len() < BATCH
                    && let Some(packet) = recording.next_packet().map_err(&about)?
                {
                    batch.push(packet);
                }
                receiver.receive(batch.iter(), Timestamp::UNIX_EPOCH, |_, _| ());
                receiver.write(|_, _| ())?;
                if batch.len() < BATCH {
                    return receiver.finish();
                }
            }
        })?;
        receiver.tally.is_cut_short = recording.is_cut_short();
        Ok(receiver.tally.print(&receiver.verifier, self.receiver.json))
    }
}
