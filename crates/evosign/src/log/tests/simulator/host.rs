//! A host's honest life: programs write, rotate and delete their logs, and time passes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::Dice;
use super::oracle::Name;
use super::sealing::Sealing;
use crate::log::clock;

pub(super) const KEEP: Duration = Duration::from_secs(10 * 3600);
const HEADER: &str = "#Fields: date time message\n";

pub(super) struct Host {
    pub(super) dice: Dice,
    pub(super) root: PathBuf,
    pub(super) writers: Vec<Writer>,
    /// Every path that a file has had.
    pub(super) names: BTreeMap<PathBuf, Name>,
    pub(super) sealing: Sealing,
    pub(super) story: Vec<String>,
    may_add_logs: bool,
    count: u64,
    _folder: tempfile::TempDir,
}

/// A program and its log.
pub(super) struct Writer {
    pub(super) live: PathBuf,
    text: Text,
    naming: Naming,
    /// It is rotated by copying and truncating.
    copies: bool,
    /// From which rotation on its files are compressed.
    pub(super) packs_from: Option<usize>,
    pub(super) is_ephemeral: bool,
    /// The oldest first.
    pub(super) files: Vec<Generation>,
}

/// One file, through its renames.
#[derive(Clone)]
pub(super) struct Generation {
    /// `None` once it is deleted.
    pub(super) path: Option<PathBuf>,
    pub(super) bytes: Vec<u8>,
    /// The time that the file system has for it, and when it really got its last line.
    pub(super) written: Timestamp,
    pub(super) last_line_written: Timestamp,
    /// For each seal that added to it: how much of it was sealed then, and when that was written.
    pub(super) seals: Vec<(usize, Timestamp)>,
    /// How often it has been rotated.
    age: usize,
}

impl Generation {
    pub(super) fn sealed_len(&self) -> usize {
        self.seals.last().map_or(0, |(len, _)| *len)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Text {
    Unique,
    Headed,
    TwoLines,
    OneLine,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Naming {
    Numbered,
    NumberInside,
    Dated,
    DateInside,
    OldFolder,
}

impl Host {
    pub(super) fn new(mut dice: Dice) -> Self {
        // A disk uses its inodes again at once. Memory never does, and is much faster.
        let place =
            Some(Path::new("/dev/shm")).filter(|memory| !dice.one_in(50) && memory.is_dir());
        let folder = place.map_or_else(tempfile::tempdir, tempfile::tempdir_in).unwrap();
        let root = folder.path().canonicalize().unwrap();
        crate::log::tests::clock::SIMULATED
            .set(Some(Timestamp::from_second(1_600_000_000).unwrap()));
        let sealing = Sealing::new(&root, &mut dice);
        let (writers, names, story) = (Vec::new(), BTreeMap::new(), vec![format!("{sealing}")]);
        let mut host = Self {
            dice,
            root,
            writers,
            names,
            sealing,
            story,
            may_add_logs: true,
            count: 0,
            _folder: folder,
        };
        for _ in 0..1 + host.dice.below(3) {
            host.add_writer();
        }
        // A named log's rotations from before its first seal are left alone.
        if host.sealing.names_its_logs {
            host.may_add_logs = false;
            host.seal_once();
        }
        host
    }

    pub(super) fn now(&self) -> Timestamp {
        clock::now()
    }

    pub(super) fn stop_adding_logs(&mut self) {
        self.may_add_logs = false;
    }

    pub(super) fn live_a_little(&mut self) {
        let writer = self.dice.below(self.writers.len());
        match self.dice.below(20) {
            0..7 => self.write(writer),
            7..11 => self.rotate(writer),
            11..16 => self.seal(),
            16..19 => self.pass_time_and_delete(),
            _ if self.may_add_logs => self.add_writer(),
            _ => {}
        }
    }

    pub(super) fn tell(&mut self, what: &str, path: &Path) {
        self.story
            .push(format!("  {what} {}", path.strip_prefix(&self.root).unwrap_or(path).display()));
    }

    /// Writes a whole file, in place if there is one.
    pub(super) fn put(&self, path: &Path, bytes: &[u8], modified: Timestamp) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = File::create(path).unwrap();
        file.write_all(bytes).unwrap();
        file.set_modified(system_time(modified)).unwrap();
    }

    pub(super) fn moment(&mut self) -> Timestamp {
        clock::sleep(Duration::from_millis(self.dice.pick(&[5, 300, 4000, 60_000])));
        self.now()
    }

    fn add_writer(&mut self) {
        let live = self.root.join(format!(
            "logs/{}/{}",
            self.dice.pick(&["web", "db"]),
            self.dice.pick(&["auth.log", "kern.log", "app.log"])
        ));
        if self.names.contains_key(&live) {
            return;
        }
        let (writer, dice) = (self.writers.len(), &mut self.dice);
        let namings = [
            Naming::Numbered,
            Naming::Numbered,
            Naming::NumberInside,
            Naming::Dated,
            Naming::DateInside,
            Naming::OldFolder,
        ];
        let own = Writer {
            text: dice.pick(&[
                Text::Unique,
                Text::Headed,
                Text::TwoLines,
                Text::TwoLines,
                Text::OneLine,
            ]),
            naming: dice.pick(&namings[..namings.len() - usize::from(self.sealing.names_its_logs)]),
            copies: dice.one_in(3),
            packs_from: dice.pick(&[None, Some(1), Some(2)]),
            is_ephemeral: self.sealing.has_ephemeral_logs && live.ends_with("app.log"),
            files: Vec::new(),
            live: live.clone(),
        };
        self.tell(&format!("new {:?} {:?}", own.text, own.naming), &live);
        self.writers.push(own);
        self.names.insert(live, Name::Live(writer));
        self.begin_file(writer);
    }

    fn begin_file(&mut self, writer: usize) {
        let (now, live) = (self.moment(), self.writers[writer].live.clone());
        let bytes =
            if self.writers[writer].text == Text::Headed { HEADER.into() } else { Vec::new() };
        self.put(&live, &bytes, now);
        self.writers[writer].files.push(Generation {
            path: Some(live),
            bytes,
            written: now,
            last_line_written: now,
            seals: Vec::new(),
            age: 0,
        });
    }

    fn write(&mut self, writer: usize) {
        let (now, mut text) = (self.moment(), String::new());
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 3, 400]) {
            self.count += 1;
            text += &match self.writers[writer].text {
                Text::Unique | Text::Headed => format!("line {}\n", self.count),
                Text::TwoLines => self.dice.pick(&["up\n", "up\n", "down\n"]).to_owned(),
                Text::OneLine => "ping\n".to_owned(),
            };
        }
        text.truncate(text.len() - usize::from(self.dice.one_in(10)));
        // A syslog daemon writes some lines to two files.
        let twins = (0..self.writers.len())
            .filter(|other| self.writers[*other].text == self.writers[writer].text);
        for writer in if self.dice.one_in(2) { twins.collect() } else { vec![writer] } {
            let live = self.writers[writer].live.clone();
            self.tell(
                &format!("write {} bytes {:?} to", text.len(), &text[..text.len().min(16)]),
                &live,
            );
            let mut file = File::options().append(true).create(true).open(&live).unwrap();
            file.write_all(text.as_bytes())
                .and_then(|()| file.set_modified(system_time(now)))
                .unwrap();
            let current = self.writers[writer].files.last_mut().unwrap();
            current.bytes.extend(text.as_bytes());
            (current.written, current.last_line_written) = (now, now);
        }
    }

    /// As logrotate does it, step by step. The sealer may look between any two steps.
    fn rotate(&mut self, writer: usize) {
        let is_ephemeral = self.writers[writer].is_ephemeral;
        if self.writers[writer].files.last().unwrap().bytes.is_empty()
            && (is_ephemeral || !self.dice.one_in(5))
        {
            return;
        }
        // An ephemeral file that comes or goes unseen cannot be told from one that was replaced.
        if is_ephemeral {
            self.seal_once();
        }
        for index in 0..self.writers[writer].files.len() {
            let Some(from) = self.writers[writer].files[index].path.clone() else { continue };
            let own = &mut self.writers[writer];
            own.files[index].age += 1;
            let (age, is_live) = (own.files[index].age, from == own.live);
            let packed = from.extension().filter(|own| *own == "gz" || *own == "zst");
            let to = with_suffix(
                &own.rotated_name(index),
                &packed.map_or(String::new(), |own| format!(".{}", own.display())),
            );
            let (copies, is_to_be_packed) = (is_live && own.copies, own.packs_from == Some(age));
            self.names.insert(to.clone(), Name::Rotation(writer));
            if copies && let Ok(bytes) = fs::read(&from) {
                let now = self.moment();
                self.tell("copy to", &to);
                self.put(&to, &bytes, now);
                self.writers[writer].files[index].written = now;
                self.maybe_seal();
                self.tell("truncate", &from);
            } else if from != to {
                self.tell("rename to", &to);
                fs::create_dir_all(to.parent().unwrap()).unwrap();
                // A thief may have taken it.
                fs::rename(&from, &to).ok();
            }
            self.writers[writer].files[index].path = Some(to);
            if !copies {
                self.maybe_seal();
            }
            if is_live {
                self.begin_file(writer);
            }
            if is_to_be_packed {
                self.pack(writer, index);
            }
        }
    }

    fn pack(&mut self, writer: usize, index: usize) {
        let from = self.writers[writer].files[index].path.clone().unwrap();
        let Ok(bytes) = fs::read(&from) else { return };
        let (to, packed) = match self.dice.one_in(8) {
            true => (with_suffix(&from, ".zst"), zstd::encode_all(&bytes[..], 1).unwrap()),
            false => (with_suffix(&from, ".gz"), gzip(&bytes)),
        };
        let target = if self.dice.one_in(4) { with_suffix(&from, ".tmp") } else { to.clone() };
        let now = self.moment();
        let modified =
            if self.dice.one_in(4) { now } else { self.writers[writer].files[index].written };
        self.tell(if modified == now { "pack, newly dated, to" } else { "pack to" }, &target);
        for len in [self.dice.below(packed.len()), packed.len()] {
            self.put(&target, &packed[..len], if len < packed.len() { now } else { modified });
            self.maybe_seal();
        }
        self.tell("remove", &from);
        fs::remove_file(&from).unwrap();
        self.names.extend([to.clone(), target.clone()].map(|path| (path, Name::Rotation(writer))));
        self.writers[writer].files[index].written = modified;
        self.maybe_seal();
        fs::rename(&target, &to).unwrap();
        self.writers[writer].files[index].path = Some(to);
    }

    fn maybe_seal(&mut self) {
        if !self.is_on_version_1() && self.dice.one_in(8) {
            self.seal();
        }
    }

    fn pass_time_and_delete(&mut self) {
        let hours = self.dice.pick(&[1, 4, 11]);
        self.story.push(format!("  {hours} hours pass"));
        clock::sleep(Duration::from_secs(hours * 3600));
        let too_old = self.now() - KEEP - Duration::from_secs(10);
        for writer in 0..self.writers.len() {
            if self.writers[writer].is_ephemeral {
                self.seal_once();
            }
            let own = &self.writers[writer];
            let is_due = |file: &&Generation| {
                own.is_ephemeral || (self.sealing.has_retention() && file.written < too_old)
            };
            let due = own.files[..own.files.len() - 1]
                .iter()
                .take_while(|file| file.path.is_none() || is_due(file))
                .count();
            for index in 0..due - self.dice.below(2).min(due) {
                if let Some(path) = self.writers[writer].files[index].path.take() {
                    self.tell("delete", &path);
                    fs::remove_file(path).ok();
                }
            }
        }
    }
}

impl Writer {
    /// Without the extension of a compressor.
    fn rotated_name(&self, index: usize) -> PathBuf {
        let (stem, age, day) =
            (self.live.file_stem().unwrap().display(), self.files[index].age, index + 1);
        self.live.with_file_name(match self.naming {
            Naming::Numbered => format!("{stem}.log.{age}"),
            Naming::NumberInside => format!("{stem}.{age}.log"),
            Naming::Dated => format!("{stem}.log-202009{day:02}"),
            Naming::DateInside => format!("{stem}-2020-09-13-{day}.log"),
            Naming::OldFolder => format!("old/{stem}.log.{age}"),
        })
    }
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn system_time(time: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + time.as_duration().unsigned_abs()
}
