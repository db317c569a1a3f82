//! The names of a series of recordings. In the order of their names, files are in that of time.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use evosign::Timestamp;
use evosign_sys::NewFile;
use jiff::tz::TimeZone;

use crate::failure::{Failure, Result};

/// The `strftime` fields that a pattern may have. They are few, so that a name with a percent sign
/// in it, such as `my%20feed`, is seldom mistaken for one.
const FIELDS: &str = "CFGHMRSTVYdjmsy";

/// A name with fields of the date in it, such as `%F`. They are filled in UTC, where no hour repeats.
pub(super) struct Pattern(String);

impl Pattern {
    /// `None` unless `text` has a field, and every other `%` is part of a field or of `%%`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let plain = text.replace("%%", "");
        let mut fields = plain.split('%').skip(1);
        let are_known = fields.all(|field| field.starts_with(|letter| FIELDS.contains(letter)));
        (plain.contains('%') && are_known).then(|| Self(text.to_owned()))
    }

    pub(super) fn name_at(&self, time: Timestamp) -> Result<PathBuf> {
        jiff::fmt::strtime::format(&self.0, &time.to_zoned_datetime(TimeZone::UTC))
            .map(PathBuf::from)
            .map_err(|error| Failure::new(format!("cannot fill in {}: {error}", self.0)))
    }

    /// Refuses a pattern whose file could not be made now. It leaves nothing behind.
    pub(super) fn check(&self) -> Result<()> {
        let name = self.name_at(Timestamp::now())?;
        let failed = Failure::io("create", &name);
        if self.0.ends_with('/') {
            return Err(failed(ErrorKind::IsADirectory.into()));
        }
        let mut first_to_make = &*name;
        for path in name.ancestors().take_while(|path| !path.as_os_str().is_empty()) {
            match path.symlink_metadata() {
                Ok(_) => break,
                Err(error) if error.kind() == ErrorKind::NotFound => first_to_make = path,
                Err(error) => return Err(failed(error)),
            }
        }
        NewFile::create(first_to_make, 0o600).map(drop).map_err(failed)
    }

    /// The name for a later `run` that finds `name` taken: `tv.rec` becomes `tv_run002.rec`, which a
    /// shell lists after it and `*.rec` still matches. The suffix follows the last field.
    pub(super) fn with_suffix(&self, name: &Path, run: u64) -> PathBuf {
        // A letter sorts after the digits.
        let suffix = if run < 1000 { format!("_run{run:03}") } else { format!("_runx{run:09}") };
        let extension = Path::new(&self.0).extension().and_then(|it| it.to_str());
        let ending = extension.filter(|it| !it.contains('%')).map_or(0, |it| 1 + it.len());
        let mut name = name.to_string_lossy().into_owned();
        name.insert_str(name.len() - ending, &suffix);
        name.into()
    }
}

#[test]
fn only_plain_fields_make_a_pattern() {
    for text in ["my%20feed/tv.rec", "100%", "a%%b", "%F-%3f", "%-d", "%S%.f", "caf%C3%A9", "%D"] {
        assert!(Pattern::parse(text).is_none(), "{text}");
    }
    let name = Pattern::parse("%%%F/%H%%").unwrap().name_at(Timestamp::UNIX_EPOCH);
    assert_eq!(name.ok(), Some("%1970-01-01/00%".into()));
}

#[test]
fn names_sort_in_the_order_in_which_they_are_made() {
    for text in ["tv.%F.%H%M", "tv-%H%M.rec", "a.b/%H%M", "tv.%H.%M.rec"] {
        let (pattern, mut names) = (Pattern::parse(text).unwrap(), Vec::new());
        for second in [0, 60] {
            let name = pattern.name_at(Timestamp::from_second(second).unwrap()).ok().unwrap();
            names.push(name.clone());
            names.extend([2, 101, 999, 1000, 10_000].map(|run| pattern.with_suffix(&name, run)));
        }
        assert!(names.is_sorted(), "{names:?}");
    }
}
