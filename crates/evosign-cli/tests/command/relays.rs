//! Long-running `flow` commands, for the tests that start them.

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::process::{ChildStderr, Command};

use crate::sandbox::{Ran, Running};

/// A command that has said where it listens.
pub(crate) struct Relay {
    pub(crate) running: Running,
    pub(crate) address: SocketAddr,
    stderr: BufReader<ChildStderr>,
    said: String,
}

impl Relay {
    pub(crate) fn start(mut command: Command) -> Self {
        Self::start_until(&mut command, "listening on ", |address| address.parse().unwrap())
    }

    /// Starts it, and has `address_in` read the rest of the first line with `words`.
    pub(crate) fn start_until(
        command: &mut Command,
        words: &str,
        address_in: impl FnOnce(&str) -> SocketAddr,
    ) -> Self {
        let mut running = Running(command.spawn().unwrap());
        let stderr = BufReader::new(running.0.stderr.take().unwrap());
        let mut relay = Self { running, address: ([0; 4], 0).into(), stderr, said: String::new() };
        relay.address = address_in(&relay.wait_for(words));
        relay
    }

    /// Reads stderr up to `words`, and returns the rest of their line.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, words: &str) -> String {
        loop {
            let mut line = String::new();
            assert!(
                self.stderr.read_line(&mut line).unwrap() > 0,
                "no `{words}` in: {}",
                self.said
            );
            self.said += &line;
            if let Some((_, rest)) = line.split_once(words) {
                return rest.trim().to_owned();
            }
        }
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.running.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub(crate) fn stop(self) -> Ran {
        self.signal("TERM");
        self.wait()
    }

    pub(crate) fn wait(mut self) -> Ran {
        let (child, mut stdout) = (&mut self.running.0, String::new());
        child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        self.stderr.read_to_string(&mut self.said).unwrap();
        Ran { code: child.wait().unwrap().code(), stdout, stderr: self.said }
    }
}

/// The packets of a recording.
pub(crate) fn packets_of(recording: &[u8]) -> Vec<Vec<u8>> {
    let mut reader = evosign::flow::RecordingReader::new(recording).unwrap();
    std::iter::from_fn(|| reader.next_packet().unwrap().map(<[u8]>::to_vec)).collect()
}

pub(crate) fn recording_of(packets: &[Vec<u8>]) -> Vec<u8> {
    let mut recording = Vec::new();
    let mut writer = evosign::flow::RecordingWriter::new(&mut recording).unwrap();
    packets.iter().for_each(|packet| writer.write(packet).unwrap());
    recording
}
