//! `flow recv --record`: one recording, or a series whose names follow the clock.
//!
//! Invariant: no file that exists is ever written to.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use evosign::Timestamp;
use evosign::flow::{Packet, RecordingWriter};
use evosign_sys::{folder_of, sync_folder_of};

use super::pattern::Pattern;
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::say;

/// How long a recording that is due to end waits for the rest of its last block.
const REST_OF_BLOCK: Duration = Duration::from_secs(5);

/// What `--record` names, checked but not yet created.
pub(super) enum Record {
    One(Output),
    Series(Pattern),
}

pub(super) struct Recorder {
    /// A series has none until something has verified.
    open: Option<Recording>,
    series: Option<Series>,
}

struct Recording {
    path: PathBuf,
    writer: RecordingWriter<BufWriter<File>>,
}

struct Series {
    pattern: Pattern,
    /// What the pattern gave for the open file, which may have a suffix besides.
    name: PathBuf,
    /// The second at which the pattern was last filled in.
    second: Option<i64>,
    /// The name that the pattern gives now, if that is another, and since when.
    due: Option<(PathBuf, Instant)>,
    /// Syncs the previous file, which would hold up the packets.
    closing: Option<JoinHandle<Result<()>>>,
}

impl Record {
    pub(super) fn of(name: &Path) -> Result<Self> {
        if let Some(text) = name.to_str().filter(|text| text.contains('%')) {
            if let Some(pattern) = Pattern::parse(text) {
                return pattern.check().map(|()| Self::Series(pattern));
            }
            say::warning(format_args!(
                "{text} is no pattern such as tv-%F-%H.rec, so it names one recording"
            ));
        }
        Output::for_record(name).map(Self::One)
    }

    pub(super) fn output(&self) -> Option<&Output> {
        match self {
            Self::One(output) => Some(output),
            Self::Series(_) => None,
        }
    }

    /// Creates the file, unless it is the first of a series.
    pub(super) fn start(self) -> Result<Recorder> {
        Ok(match self {
            Self::One(output) => {
                let is_new = output.destination().is_some();
                let open = Recording::begin(output.path().to_owned(), output.open_now()?, is_new)?;
                Recorder { open: Some(open), series: None }
            }
            Self::Series(pattern) => {
                let name = PathBuf::new();
                let series = Series { pattern, name, second: None, due: None, closing: None };
                Recorder { open: None, series: Some(series) }
            }
        })
    }
}

impl Recorder {
    /// Appends what has verified at `now`: `packet`, or else an announcement.
    pub(super) fn write(
        &mut self,
        wire: &[u8],
        packet: Option<&Packet>,
        now: Timestamp,
    ) -> Result<()> {
        if let Some(series) = &mut self.series
            && let Some((name, since)) = series.due_at(now)?
            && (!self.open.as_ref().is_some_and(|open| open.writer.is_in_block_of(wire))
                || since.elapsed() >= REST_OF_BLOCK)
        {
            let name = name.clone();
            self.open.as_mut().map_or(Ok(()), Recording::flush)?;
            if let Some(previous) = self.open.replace(series.create(name)?) {
                series.close(previous)?;
            }
        }
        let Recording { path, writer } = self.open.as_mut().expect("a first file is always due");
        writer.write_received(wire, packet).map_err(Failure::io("write", path))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.open.as_mut().map_or(Ok(()), Recording::flush)
    }

    /// Puts everything on the disk.
    pub(super) fn finish(mut self) -> Result<()> {
        let previous = self.series.as_mut().map_or(Ok(()), Series::wait_until_closed);
        self.open.map_or(Ok(()), |open| open.finish(self.series.is_some())).and(previous)
    }
}

impl Recording {
    /// Writes the header. If that fails, as on a full disk, a file that `is_new` is removed again.
    fn begin(path: PathBuf, file: File, is_new: bool) -> Result<Self> {
        let begun = RecordingWriter::new(BufWriter::with_capacity(1 << 18, file))
            .and_then(|mut writer| writer.get_mut().flush().map(|()| writer));
        if begun.is_err() && is_new {
            std::fs::remove_file(&path).ok();
        }
        Ok(Self { writer: begun.map_err(Failure::io("write", &path))?, path })
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.get_mut().flush().map_err(Failure::io("write", &self.path))
    }

    fn finish(mut self, syncs_folder: bool) -> Result<()> {
        self.flush()?;
        let file = self.writer.get_mut().get_ref();
        if file.metadata().is_ok_and(|about| about.is_file()) {
            file.sync_data().map_err(Failure::io("sync", &self.path))?;
        }
        if syncs_folder {
            sync_folder_of(&self.path).map_err(Failure::io("sync", folder_of(&self.path)))?;
        }
        Ok(())
    }
}

impl Series {
    fn due_at(&mut self, now: Timestamp) -> Result<Option<&(PathBuf, Instant)>> {
        if self.second != Some(now.as_second()) {
            let name = self.pattern.name_at(now)?;
            let since = self.due.as_ref().map_or_else(Instant::now, |(_, since)| *since);
            self.due = (name != self.name).then_some((name, since));
            self.second = Some(now.as_second());
        }
        Ok(self.due.as_ref())
    }

    /// A new file called `name`, or else with the first suffix that is free.
    fn create(&mut self, name: PathBuf) -> Result<Recording> {
        let folder = folder_of(&name);
        std::fs::create_dir_all(folder).map_err(Failure::io("create", folder))?;
        let (mut path, mut run) = (name.clone(), 1);
        let file = loop {
            match File::create_new(&path) {
                Ok(file) => break file,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => run += 1,
                Err(error) => return Err(Failure::io("create", &path)(error)),
            }
            path = self.pattern.with_suffix(&name, run);
        };
        let recording = Recording::begin(path, file, true)?;
        say::note(format_args!("recording to {}", recording.path.display()));
        (self.name, self.due) = (name, None);
        Ok(recording)
    }

    fn close(&mut self, previous: Recording) -> Result<()> {
        self.wait_until_closed()?;
        let closing = std::thread::Builder::new().spawn(move || previous.finish(true));
        self.closing = Some(closing.map_err(Failure::io("start a thread for", &self.name))?);
        Ok(())
    }

    fn wait_until_closed(&mut self) -> Result<()> {
        let Some(closing) = self.closing.take() else { return Ok(()) };
        let died = |_| Failure::io("sync", &self.name)(io::Error::other("a thread has died"));
        closing.join().map_err(died)?
    }
}
