//! Writes results. A file appears whole or not at all, and never in place of a key.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use evosign::file::{Destination, Foreign, Found, Kind, Spared, end_of_links, foreign_format};
use zeroize::Zeroizing;

use crate::failure::{Failure, Result};
use crate::input;

/// A place to write to, checked before any work that cannot be undone.
pub(crate) struct Output {
    path: PathBuf,
    target: Target,
}

enum Target {
    Stdout,
    /// A pipe or a device.
    Special,
    New(Destination),
    Replaced(Destination),
}

/// What is in a file that an output would replace.
enum Contents {
    /// A signature or a report of ours.
    Replaceable,
    Precious,
    Unknown,
}

impl Contents {
    fn of(file: &[u8]) -> Self {
        // Certificates, databases, and the keys of Cardano, OpenSSL, OpenSSH, minisign and age.
        const KEY_MARKS: [&str; 8] = [
            "BEGIN CERTIFICATE",
            "BEGIN X509 CRL",
            "SQLite format 3",
            "\"cborHex\"",
            "PRIVATE KEY",
            "encrypted secret key",
            "signify secret key",
            "SECRET-KEY",
        ];
        let has = |mark: &&str| file.windows(mark.len()).any(|bytes| bytes == mark.as_bytes());
        match Self::by_form(file) {
            Self::Unknown if KEY_MARKS.iter().any(has) => Self::Precious,
            contents => contents,
        }
    }

    /// For a file that starts as a report. Its names may quote a key's marks, so these count only
    /// at the start of a line, where they stand if a key has been appended.
    fn of_report(file: &[u8]) -> Self {
        const KEY_LINES: [&str; 4] =
            ["evosign secret key\0", "-----BEGIN ", "untrusted comment:", "\"cborHex\""];
        let is_key_line = |line: &[u8]| {
            let line = line.trim_ascii_start();
            let has = |mark: &[u8]| line.windows(mark.len()).any(|bytes| bytes == mark);
            KEY_LINES.iter().any(|start| line.starts_with(start.as_bytes()))
                || line.starts_with(b"{") && has(b"\"cborHex\"")
        };
        match Self::by_form(file) {
            Self::Precious => Self::Precious,
            _ if file.split(|byte| *byte == b'\n').any(is_key_line) => Self::Precious,
            _ => Self::Replaceable,
        }
    }

    /// Judges by the formats that evosign knows, and not by words that any text may hold.
    fn by_form(file: &[u8]) -> Self {
        let is_foreign_key = matches!(foreign_format(file), Some(Foreign::Key(_)));
        match Kind::of(file) {
            Some(
                Kind::Signature
                | Kind::LogProof
                | Kind::Bundle
                | Kind::SasSignature
                | Kind::Receipt,
            ) => Self::Replaceable,
            None if !is_der_key(file) && !is_foreign_key => Self::Unknown,
            _ => Self::Precious,
        }
    }
}

/// In DER, private keys and PKCS#12 start with a small version number.
fn is_der_key(file: &[u8]) -> bool {
    matches!(
        file,
        [0x30, 0..=0x80, 2, 1, 0..4, ..]
            | [0x30, 0x81, _, 2, 1, 0..4, ..]
            | [0x30, 0x82, _, _, 2, 1, 0..4, ..]
    )
}

/// A file's last 64 KiB, from the first line that starts within them.
fn last_lines(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    const LEN: u64 = 64 << 10;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LEN)))?;
    let mut end = evosign_sys::read_start(&file, LEN)?;
    let cut_line = end.iter().take_while(|byte| **byte != b'\n').count();
    end.drain(..cut_line);
    Ok(end)
}

impl Output {
    /// A file that must not exist yet.
    pub(crate) fn for_key(path: &Path) -> Result<Self> {
        if path.symlink_metadata().is_ok() {
            return Err(key_exists(path));
        }
        Self::new_file(path)
    }

    /// A signature, which replaces a file only with `force`.
    pub(crate) fn for_signature(path: &Path, force: bool) -> Result<Self> {
        Self::untried(path, force)?.tried()
    }

    /// The same, but the caller must check that the folder takes new files.
    pub(crate) fn untried(path: &Path, force: bool) -> Result<Self> {
        Self::judged(path, force, |start| Ok(Contents::of(start)))
    }

    /// A report, which replaces a file only with `force`. A file whose start shows that it
    /// `is_report` is not taken for a key just because a name in it quotes a key's mark.
    pub(crate) fn for_report(
        path: &Path,
        force: bool,
        is_report: fn(&[u8]) -> bool,
    ) -> Result<Self> {
        let judge = |start: &[u8]| match is_report(start) {
            // A page is longer than the start that is read, and an appended key comes after it.
            true => Ok(match Contents::of_report(start) {
                Contents::Precious => Contents::Precious,
                _ => Contents::of_report(&last_lines(path).map_err(Failure::io("read", path))?),
            }),
            false => Ok(Contents::of(start)),
        };
        Self::judged(path, force, judge)?.tried()
    }

    /// `judge` says what an existing file holds, from its start.
    fn judged(path: &Path, force: bool, judge: impl Fn(&[u8]) -> Result<Contents>) -> Result<Self> {
        let with = |target| Ok(Self { path: path.to_owned(), target });
        if input::is_stream(path) || path == Path::new("/dev/stdout") {
            return with(Target::Stdout);
        }
        let refuse = |why: &str| Failure::new(format!("{} {why}", path.display()));
        match Destination::find(path).map_err(Failure::io("create", path))? {
            Found::Nothing(destination) => with(Target::New(destination)),
            Found::BrokenLink => Err(refuse("is a link that leads nowhere")),
            Found::Directory => Err(refuse("is a directory")),
            Found::Special => with(Target::Special),
            Found::File(destination) => match judge(&input::read_start(path, 1 << 20)?)? {
                Contents::Precious => {
                    Err(refuse("holds a key or a record, and is never overwritten"))
                }
                Contents::Replaceable if !force => {
                    Err(refuse("already exists").hint("add --force to replace it"))
                }
                Contents::Unknown if !force => Err(refuse("already exists")
                    .hint("check that it is the output; if so, add --force to replace it")),
                _ => {
                    let destination = destination.through_link();
                    with(Target::Replaced(destination.map_err(Failure::io("open", path))?))
                }
            },
        }
    }

    /// A web page, which replaces only a file whose start shows that it `is_one` of `what`.
    pub(crate) fn for_page(
        path: &Path,
        what: &str,
        is_one: impl Fn(&[u8]) -> bool,
    ) -> Result<Self> {
        let output = match Destination::find(path) {
            // A page's scripts may hold any of the marks by which `untried` knows a key.
            Ok(Found::File(destination))
                if !input::is_stream(path) && path != Path::new("/dev/stdout") =>
            {
                let destination = destination.through_link().map_err(Failure::io("open", path))?;
                Self { path: path.to_owned(), target: Target::Replaced(destination) }
            }
            _ => Self::untried(path, false)?,
        };
        output.check_replaces_only(what, is_one)?;
        output.tried()
    }

    /// A recording, which is evidence: a new file or a stream, but no terminal.
    pub(crate) fn for_record(path: &Path) -> Result<Self> {
        if path.is_file() && !input::is_stream(path) && path != Path::new("/dev/stdout") {
            let exists =
                format!("{} already exists, and a recording replaces no file", path.display());
            let hint =
                "choose another name, or a pattern such as tv-%F-%H.rec, which gets a suffix";
            return Err(Failure::new(exists).hint(hint));
        }
        match Self::for_signature(path, false)? {
            output if output.is_terminal() => {
                Err(Failure::new("a recording is not for a terminal"))
            }
            output => Ok(output),
        }
    }

    /// For `map_err` on a check that the file can be written.
    pub(crate) fn unwritable(&self) -> impl Fn(io::Error) -> Failure {
        let action = if self.replaces() { "replace" } else { "create" };
        Failure::io(action, &self.path)
    }

    /// `None` for a stream.
    pub(crate) fn destination(&self) -> Option<&Destination> {
        match &self.target {
            Target::New(destination) | Target::Replaced(destination) => Some(destination),
            Target::Stdout | Target::Special => None,
        }
    }

    /// Refuses an existing file unless it is empty, or its start shows that it `is_one` of `what`.
    pub(crate) fn check_replaces_only(
        &self,
        what: &str,
        is_one: impl Fn(&[u8]) -> bool,
    ) -> Result<()> {
        let Some(path) = self.real_path().filter(|path| path.is_file()) else { return Ok(()) };
        let start = input::read_start(path, 4096)?;
        if start.is_empty() || is_one(&start) {
            return Ok(());
        }
        Err(Failure::new(format!("it exists, and is no {what}"))
            .concerning(self.path())
            .hint("choose another name"))
    }

    /// Whether a file stands there, which writing would replace.
    pub(crate) fn replaces(&self) -> bool {
        matches!(self.target, Target::Replaced(_))
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.is_stdout() && io::stdout().is_terminal()
    }

    pub(crate) fn is_stdout(&self) -> bool {
        matches!(self.target, Target::Stdout)
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let same_file = self.real_path().is_some_and(|own| other.real_path() == Some(own));
        same_file || self.is_stdout() && other.is_stdout()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The file that will be written, under the one name that all its spellings share.
    pub(crate) fn real_path(&self) -> Option<&Path> {
        self.destination().map(Destination::path)
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_as(bytes, 0o666)
    }

    /// Writes a file that only its owner can read.
    pub(crate) fn write_secret(&self, bytes: &[u8]) -> Result<()> {
        self.write_as(bytes, 0o600)
    }

    /// For a long result. A new file appears only once `write` has succeeded.
    pub(crate) fn write_with(
        &self,
        write: impl FnOnce(BufWriter<&File>) -> Result<()>,
    ) -> Result<()> {
        let failed = Failure::io("write", &self.path);
        let Target::New(destination) = &self.target else {
            return write(BufWriter::new(&self.open_now()?));
        };
        let new = destination.start(0o666).map_err(&failed)?;
        write(BufWriter::with_capacity(1 << 18, new.file()))?;
        new.publish().map_err(failed)
    }

    /// For a result that others read while it grows.
    pub(crate) fn open_now(&self) -> Result<File> {
        match &self.target {
            Target::Stdout => stdout(),
            Target::New(destination) => File::create_new(destination.path()),
            Target::Special | Target::Replaced(_) => File::create(&self.path),
        }
        .map_err(Failure::io("create", &self.path))
    }

    fn new_file(path: &Path) -> Result<Self> {
        let failed = Failure::io("create", path);
        match Destination::find(path).map_err(&failed)? {
            Found::Nothing(destination) => {
                Self { path: path.to_owned(), target: Target::New(destination) }.tried()
            }
            _ => Err(failed(io::ErrorKind::AlreadyExists.into())),
        }
    }

    fn tried(self) -> Result<Self> {
        if let Some(destination) = self.destination() {
            destination.check_folder().map_err(self.unwritable())?;
        }
        Ok(self)
    }

    fn write_as(&self, bytes: &[u8], mode: u32) -> Result<()> {
        let create = |destination: &Destination| {
            let new = destination.start(mode)?;
            new.file().write_all(bytes)?;
            new.publish()
        };
        match &self.target {
            Target::Stdout => return print(bytes),
            Target::Special => std::fs::write(&self.path, bytes),
            Target::New(destination) | Target::Replaced(destination) => create(destination),
        }
        .map_err(Failure::io("write", &self.path))
    }
}

pub(crate) fn key_exists(path: &Path) -> Failure {
    let exists = format!("{} already exists, and no command overwrites a key", path.display());
    Failure::new(exists).hint("choose another name")
}

/// Refuses outputs that would destroy one of the command's own `inputs`.
pub(crate) fn check_spares<'a, 'b>(
    outputs: impl IntoIterator<Item = &'b Output>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let named = |input: &'a PathBuf| {
        if input::is_stream(input) { Path::new("/dev/stdin") } else { input.as_path() }
    };
    let spared = Spared::new(&inputs.into_iter().map(named).collect::<Vec<_>>());
    let is_spared = |output: &&Output| output.destination().is_some_and(|to| spared.contains(to));
    match outputs.into_iter().find(is_spared) {
        Some(output) => Err(Failure::new("it is both an input of this command and an output")
            .concerning(&output.path)),
        None => Ok(()),
    }
}

/// Refuses a log that cannot be made, or that is really a key or one of the command's `inputs`.
pub(crate) fn check_appendable<'a>(
    log: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    // Appending through a link that leads nowhere creates its target, as a shell's `>>` does.
    let real = end_of_links(log);
    let target = match Destination::find(&real).map_err(Failure::io("create", log))? {
        Found::Nothing(_) => Output::new_file(&real)?.target,
        Found::File(destination) if !starts_like_a_key(&input::read_start(log, 4096)?) => {
            Target::Replaced(destination)
        }
        _ => return Err(Failure::new("it is not a log that can be appended to").concerning(log)),
    };
    check_spares([&Output { path: log.to_owned(), target }], inputs)
}

/// Only the first line counts, since an honest log may quote a key further down.
fn starts_like_a_key(start: &[u8]) -> bool {
    // After these, a key's own mark comes further down.
    const OPENINGS: [&str; 4] =
        ["-----BEGIN ", "Bag Attributes", "Created: ", "untrusted comment:"];
    let lines = start.split_inclusive(|byte| *byte == b'\n');
    let comments = lines.clone().take_while(|line| line.starts_with(b"#")).count();
    let is_binary = start.contains(&0);
    let has_opening = OPENINGS.iter().any(|opening| start.starts_with(opening.as_bytes()));
    let len = if is_binary || has_opening {
        start.len()
    } else {
        lines.take(comments + 1).map(<[u8]>::len).sum()
    };
    Kind::of(start).is_some()
        || is_der_key(start)
        || start.starts_with(b"SQLite format 3")
        || matches!(foreign_format(&start[..len]), Some(Foreign::Key(_)))
}

/// Writes to standard output, unbuffered.
pub(crate) fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let written = stdout().and_then(|mut stdout| stdout.write_all(bytes.as_ref()));
    written.map_err(Failure::io("write to", Path::new("standard output")))
}

pub(crate) fn stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}
