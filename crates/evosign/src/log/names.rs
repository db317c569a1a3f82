//! What the name of a file says: whether it is a rotation, of which log, and how old.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// What compressors add to a name, `tmp` while they are at work.
const PACKED_EXTENSIONS: [&str; 7] = ["gz", "gzip", "zst", "zstd", "xz", "bz2", "tmp"];
/// A number is a date if it begins with this many digits in a row, has a year as its first or
/// third part, or looks like `27-01-31`. With a fourth part, that may be a host's address.
const DATE_DIGITS: usize = 6;

/// Groups each log's path with the paths of its rotations. Such a group is a *family*, and is
/// named by the path that the log is written at: its *live* path.
#[derive(Default)]
pub(super) struct Families {
    live: HashSet<PathBuf>,
    /// The live path that has each file name, or `None` if several do.
    by_name: HashMap<OsString, Option<PathBuf>>,
}

/// Sorts the names of one family from the newest to the oldest, as rotation usually numbers them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Live,
    Numbered(Vec<u64>),
    Dated(Reverse<Vec<u64>>),
}

impl Families {
    /// `paths` are where logs are known to be, or to have been.
    pub(super) fn new<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut families = Self::default();
        for path in paths {
            if !families.live.contains(path) && unrotated(path).is_none() {
                families.live.insert(path.to_owned());
                let name = path.file_name().unwrap_or_default().to_owned();
                let holder = families.by_name.entry(name);
                holder.and_modify(|only| *only = None).or_insert_with(|| Some(path.to_owned()));
            }
        }
        families
    }

    /// The live path of the family that `path` belongs to.
    pub(super) fn of(&self, path: &Path) -> PathBuf {
        if let Some(log) = loosely_unrotated(path).filter(|log| self.live.contains(log)) {
            return log;
        }
        let Some(log) = unrotated(path) else { return path.to_owned() };
        if self.live.contains(&log) {
            return log;
        }
        // No live log is in the same folder, so this may be a folder for old logs. Try the folder
        // above, and then the only live log of that name.
        let name = log.file_name().unwrap_or_default();
        let above = log.parent().and_then(Path::parent).map(|folder| folder.join(name));
        let above = above.filter(|above| self.live.contains(above));
        above.or_else(|| self.by_name.get(name)?.clone()).unwrap_or(log)
    }
}

impl Rank {
    /// The rank of `path` in the family whose live path is `live`.
    pub(super) fn of(path: &Path, live: &Path) -> Self {
        if path == live {
            return Self::Live;
        }
        let (numbers, own) = (numbers_in(path), numbers_in(live).len());
        let added = numbers.into_iter().skip(own).collect::<Vec<_>>();
        match added.first() {
            Some(first) if *first >= 1970 => Self::Dated(Reverse(added)),
            _ => Self::Numbered(added),
        }
    }
}

fn numbers_in(path: &Path) -> Vec<u64> {
    let unpacked = unpacked(path);
    let name = unpacked.file_name().unwrap_or_default().to_string_lossy();
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Whether the name tells a reader that the file may be compressed.
pub(super) fn has_packed_name(path: &Path) -> bool {
    path.extension().is_some_and(|own| PACKED_EXTENSIONS.iter().any(|known| own == *known))
}

pub(super) fn has_blank(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(char::is_whitespace))
}

/// `app.log.1` for `app.log.1.gz`, and for `app.log.1.gz.tmp`.
pub(super) fn unpacked(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while has_packed_name(&path) {
        path.set_extension("");
    }
    path
}

/// The log that `path` is a rotation of: `app.log` for `app.log.1`, `app.log-20270131.gz`,
/// `app.log.old`, `app.1.log` and `app-2027-01-31-1.log.gz`.
pub(super) fn unrotated(path: &Path) -> Option<PathBuf> {
    strip(path, |number| {
        let groups: Vec<_> = number[1..].split(|byte| !byte.is_ascii_digit()).collect();
        let is_year = |group: &&[u8]| {
            group.len() == 4 && (group.starts_with(b"19") || group.starts_with(b"20"))
        };
        match groups[..] {
            [count] => number[0] == b'.' || count.len() >= DATE_DIGITS,
            [[_, _], [_, _], [_, _]] => !number[1..].contains(&b'.'),
            [[_] | [_, _], [_] | [_, _], year, ..] => is_year(&year),
            _ => groups[0].len() >= DATE_DIGITS || is_year(&groups[0]),
        }
    })
}

/// Also takes `app-2.log` for a rotation of `app.log`, although it may be a log of its own.
pub(super) fn loosely_unrotated(path: &Path) -> Option<PathBuf> {
    strip(path, |_| true)
}

/// The file name of the log at `path`, or of the log that it is a rotation of.
pub(super) fn log_name(path: &Path) -> OsString {
    unrotated(path).as_deref().unwrap_or(path).file_name().unwrap_or_default().to_owned()
}

/// `web/auth.log` for `/var/log/web/auth.log`.
pub(super) fn tail(path: &Path) -> PathBuf {
    path.iter().skip(path.iter().count().saturating_sub(2)).collect()
}

/// `path` without the marks of rotation and compression, or `None` if it has none. `counts` says
/// whether a number in front of the extension marks a rotation.
fn strip(path: &Path, counts: impl Fn(&[u8]) -> bool) -> Option<PathBuf> {
    let plain = unpacked(path);
    let name = plain.file_name()?.as_bytes();
    let name = name.strip_suffix(b".old").filter(|rest| !rest.is_empty()).unwrap_or(name);
    let (name, _) = split_number(name);
    let (stem, extension) = name.split_at(name.iter().rposition(|byte| *byte == b'.').unwrap_or(0));
    let stem = match split_number(stem) {
        (front, number) if !number.is_empty() && counts(number) => front,
        _ => stem,
    };
    let name = [stem, extension].concat();
    (name != path.file_name()?.as_bytes()).then(|| path.with_file_name(OsStr::from_bytes(&name)))
}

/// Splits off a final number or date, with the separator in front of it.
fn split_number(name: &[u8]) -> (&[u8], &[u8]) {
    let is_separator = |byte: &u8| b".-_".contains(byte);
    // The `T` of `2027-01-31T14-00` is part of the number.
    let is_in_time = |at: usize| {
        let is_digit =
            |at: Option<usize>| at.and_then(|at| name.get(at)).is_some_and(u8::is_ascii_digit);
        b"T:".contains(&name[at]) && is_digit(at.checked_sub(1)) && is_digit(Some(at + 1))
    };
    let is_word =
        |at: &usize| !name[*at].is_ascii_digit() && !is_separator(&name[*at]) && !is_in_time(*at);
    let start = (0..name.len())
        .rfind(is_word)
        .and_then(|last| Some(last + 1 + name[last + 1..].iter().position(is_separator)?));
    name.split_at(start.unwrap_or(name.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotations_are_told_from_logs() {
        for name in [
            "app.log.1",
            "app.log-20270131.gz",
            "app.log.20270131-101010.tmp",
            "app.log.old",
            "app.1.log",
            "app-01-31-2027-1.log.gz",
            "app-1-31-2027.log",
            "app-27-01-31.log",
            "app-2027-01-31-1.log.gz",
            "app-2027-01-31T10-00-00.000.log",
            "app.log.bz2",
        ] {
            assert_eq!(unrotated(name.as_ref()), Some("app.log".into()), "{name}");
        }
        for name in [
            "app.log",
            "app-2.log",
            "app2.log",
            "fw-192.168.1.10.log",
            "db.10.0.0.1.log",
            "ip-10-11-12-13.log",
            "web-1-2001.log",
            "lib-10.11.12.log",
            "10.0.0.1",
            "sa25",
            ".old",
            "syslog",
        ] {
            assert_eq!(unrotated(name.as_ref()), None, "{name}");
        }
    }

    #[test]
    fn a_doubtful_name_joins_a_family_only_if_its_log_is_known() {
        let families = Families::new(["/a/app.log", "/a/web-1.log", "/b/app.log"].map(Path::new));
        for (path, live) in [
            ("/a/app-1.log.gz", "/a/app.log"),
            ("/a/app-27-01-31-1.log", "/a/app.log"),
            ("/a/web-1.log.1", "/a/web-1.log"),
            ("/b/old/app.log.2", "/b/app.log"),
            ("/old/web-1.log.2", "/a/web-1.log"),
            ("/old/app.log.2", "/old/app.log"),
        ] {
            assert_eq!(families.of(path.as_ref()), Path::new(live), "{path}");
        }
    }

    #[test]
    fn ranks_run_from_the_newest_to_the_oldest() {
        for names in [
            ["a2.log", "a2.log.2", "a2.log.10.gz"],
            ["a2.log", "a2-2027-01-31-2.log", "a2-2027-01-31-1.log.bz2"],
        ] {
            assert!(names.map(|name| Rank::of(name.as_ref(), "a2.log".as_ref())).is_sorted());
        }
    }
}
