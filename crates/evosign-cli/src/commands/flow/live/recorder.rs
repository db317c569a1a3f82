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
use jiff::tz::TimeZone;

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

/// A name with fields of the date in it, such as `%F`. They are filled in UTC, where no hour repeats.
pub(super) struct Pattern(String);

pub(super) struct Recorder {
    path: PathBuf,
    writer: RecordingWriter<BufWriter<File>>,
    series: Option<Series>,
}

struct Series {
    pattern: Pattern,
    /// What the pattern gave for the open file, which may have a suffix besides.
    name: PathBuf,
    /// The second at which the pattern was last filled in.
    second: i64,
    /// The name that the pattern gives now, if that is another, and since when.
    due: Option<(PathBuf, Instant)>,
    /// Syncs the previous file, which would hold up the packets.
    closing: Option<JoinHandle<Result<()>>>,
}

impl Record {
    pub(super) fn of(name: &Path) -> Result<Self> {
        let Some(text) = name.to_str().filter(|text| text.contains('%')) else {
            return Output::for_record(name).map(Self::One);
        };
        let pattern = Pattern(text.to_owned());
        match pattern.name_at(Timestamp::now()) {
            Ok(_) => Ok(Self::Series(pattern)),
            Err(_) => {
                say::warning(format_args!(
                    "{text} is no pattern such as tv-%F-%H.rec, so it names one recording"
                ));
                Output::for_record(name).map(Self::One)
            }
        }
    }

    pub(super) fn output(&self) -> Option<&Output> {
        match self {
            Self::One(output) => Some(output),
            Self::Series(_) => None,
        }
    }

    /// Creates the first file.
    pub(super) fn start(self) -> Result<Recorder> {
        match self {
            Self::One(output) => Recorder::new(output.path().to_owned(), output.open_now()?),
            Self::Series(pattern) => {
                let name = pattern.name_at(Timestamp::now())?;
                let first = Recorder::create(&name)?;
                let series = Series { pattern, name, second: 0, due: None, closing: None };
                Ok(Recorder { series: Some(series), ..first })
            }
        }
    }
}

impl Pattern {
    fn name_at(&self, time: Timestamp) -> Result<PathBuf> {
        jiff::fmt::strtime::format(&self.0, &time.to_zoned_datetime(TimeZone::UTC))
            .map(PathBuf::from)
            .map_err(|error| Failure::new(format!("cannot fill in {}: {error}", self.0)))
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
            && (!self.writer.is_in_block_of(wire) || since.elapsed() >= REST_OF_BLOCK)
        {
            let name = name.clone();
            self.rotate(name)?;
        }
        self.writer.write_received(wire, packet).map_err(Failure::io("write", &self.path))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.writer.get_mut().flush().map_err(Failure::io("write", &self.path))
    }

    /// Puts everything on the disk.
    pub(super) fn finish(mut self) -> Result<()> {
        let previous = self.series.as_mut().map_or(Ok(()), Series::wait_until_closed);
        self.flush()?;
        let file = self.writer.get_mut().get_ref();
        if file.metadata().is_ok_and(|about| about.is_file()) {
            file.sync_data().map_err(Failure::io("sync", &self.path))?;
        }
        if self.series.is_some() {
            sync_folder_of(&self.path).map_err(Failure::io("sync", folder_of(&self.path)))?;
        }
        previous
    }

    fn new(path: PathBuf, file: File) -> Result<Self> {
        let writer = RecordingWriter::new(BufWriter::with_capacity(1 << 18, file));
        Ok(Self { writer: writer.map_err(Failure::io("write", &path))?, path, series: None })
    }

    /// A new file called `name`, or else with the first suffix that is free.
    fn create(name: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder_of(name)).map_err(Failure::io("create", folder_of(name)))?;
        let (mut path, mut run) = (name.to_owned(), 1);
        loop {
            match File::create_new(&path) {
                Ok(file) => {
                    say::note(format_args!("recording to {}", path.display()));
                    return Self::new(path, file);
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => run += 1,
                Err(error) => return Err(Failure::io("create", &path)(error)),
            }
            path = with_suffix(name, run);
        }
    }

    fn rotate(&mut self, name: PathBuf) -> Result<()> {
        self.flush()?;
        let next = Self::create(&name)?;
        let mut previous = std::mem::replace(self, next);
        let Some(mut series) = previous.series.take() else { return previous.finish() };
        series.wait_until_closed()?;
        let closing = std::thread::Builder::new().spawn(move || {
            let path = previous.path.clone();
            previous.finish()?;
            sync_folder_of(&path).map_err(Failure::io("sync", folder_of(&path)))
        });
        let closing = closing.map_err(Failure::io("start a thread for", &name))?;
        self.series = Some(Series { name, due: None, closing: Some(closing), ..series });
        Ok(())
    }
}

impl Series {
    fn due_at(&mut self, now: Timestamp) -> Result<Option<&(PathBuf, Instant)>> {
        if std::mem::replace(&mut self.second, now.as_second()) != now.as_second() {
            let name = self.pattern.name_at(now)?;
            let since = self.due.as_ref().map_or_else(Instant::now, |(_, since)| *since);
            self.due = (name != self.name).then_some((name, since));
        }
        Ok(self.due.as_ref())
    }

    fn wait_until_closed(&mut self) -> Result<()> {
        let Some(closing) = self.closing.take() else { return Ok(()) };
        let died = |_| Failure::io("sync", &self.name)(io::Error::other("a thread has died"));
        closing.join().map_err(died)?
    }
}

/// `tv.rec` becomes `tv_run002.rec`, which a shell lists after it and `*.rec` still matches.
fn with_suffix(name: &Path, run: u64) -> PathBuf {
    let mut file_name = name.file_stem().unwrap_or_default().to_owned();
    file_name.push(format!("_run{run:03}"));
    if let Some(extension) = name.extension() {
        file_name.push(".");
        file_name.push(extension);
    }
    name.with_file_name(file_name)
}
