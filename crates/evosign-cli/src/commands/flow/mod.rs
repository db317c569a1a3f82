//! `evosign flow`: signed streams of UDP packets, each of which can be verified on its own.

mod captured;
mod listing;
#[cfg(target_os = "linux")]
mod live;
mod payload_file;
mod receiver;
mod shape;
mod sign;
mod tally;
mod verify;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use evosign::Error;
use evosign::flow::RecordingReader;

use crate::failure::{Failure, Result, Status};
use crate::input;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Flow {
    /// Sign a file or a live source, and send it over UDP
    #[cfg(target_os = "linux")]
    Send(Box<live::Send>),
    /// Receive a flow, and pass on only what verifies
    #[cfg(target_os = "linux")]
    Recv(Box<live::Recv>),
    /// Sign a file in advance, as a recording that `send` plays without the key
    Sign(Box<sign::Sign>),
    /// Verify the packets in recordings from `flow sign` or `flow recv --record`, or in a capture
    Verify(Box<verify::Verify>),
}

impl Flow {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Send(command) => command.run().map(|()| Status::Done),
            #[cfg(target_os = "linux")]
            Self::Recv(command) => tally::or_error_report(command.run(), command.is_json()),
            Self::Sign(command) => command.run().map(|()| Status::Done),
            Self::Verify(command) => tally::or_error_report(command.run(), command.is_json()),
        }
    }
}

fn open_recording(path: &Path) -> Result<RecordingReader<BufReader<File>>> {
    RecordingReader::new(BufReader::with_capacity(1 << 18, input::open(path)?))
        .map_err(about_recording(path))
}

fn about_recording(path: &Path) -> impl Fn(Error) -> Failure {
    move |error| match error {
        Error::Io { source, .. } => Failure::io("read", path)(source),
        _ => Failure::about(path)(error),
    }
}
