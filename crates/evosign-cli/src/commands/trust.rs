//! `evosign trust`: keeps a team's public key file.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use evosign::file::end_of_links;
use evosign::{KeyList, Registry, Theft, TrustedKey, TrustedKeys, VerifyingKey};
use evosign_sys::{NewFile, folder_of};

use super::inspect::public_keys;
use crate::failure::{Failure, Result};
use crate::report::Report;
use crate::verdict::{doubt_about_period, doubt_about_theft, is_like_a_date};
use crate::witnessing::check_has_come;
use crate::{input, say};

/// The fewest digits of a fingerprint that name a key.
const LEAST_DIGITS: usize = 8;
const KEY_HELP: &str =
    "The key: its name, its address, the start of its fingerprint, its line or its .pub file";

#[derive(clap::Subcommand)]
pub(crate) enum Trust {
    /// Add keys to a public key file, which is made if need be
    Add {
        #[command(flatten)]
        list: ListArgs,
        /// Public key files, or keys as text
        #[arg(required = true, value_name = "NAME.pub")]
        keys: Vec<PathBuf>,
        /// The name of a single key, such as 'Ada <ada@example.org>'. For git, a key with addresses
        /// counts only for those
        #[arg(long)]
        name: Option<String>,
    },
    /// Record that a key is no longer used, from a period on
    Retire {
        #[command(flatten)]
        list: ListArgs,
        #[arg(help = KEY_HELP)]
        key: String,
        /// The first period to reject: the one that `evosign inspect NAME.key` shows. Add 1 for a
        /// scheduled key
        period: u64,
    },
    /// Record that a key was stolen
    Stolen {
        #[command(flatten)]
        list: ListArgs,
        #[arg(help = KEY_HELP)]
        key: String,
        /// The first period that the thief can sign for. A scheduled key also takes a time
        #[arg(value_name = "PERIOD|TIME")]
        at: Theft,
    },
    /// Show the keys of a public key file
    List {
        #[command(flatten)]
        list: ListArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// The public key file
    #[arg(value_name = "TEAM.pub")]
    file: PathBuf,

    /// Report as JSON, one line for each key that changes; `list` prints one object
    #[arg(long)]
    json: bool,
}

impl Trust {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Add { list, keys, name } => {
                input::check_stdin_once(&keys)?;
                let keys = keys.iter().map(|key| read_keys(key)).collect::<Result<Vec<_>>>()?;
                let keys = TrustedKeys::new(keys.iter().flat_map(|it| it.keys().to_vec()))?;
                if name.is_some() && keys.keys().len() > 1 {
                    return Err(Failure::new("--name names one key, but several are given"));
                }
                if name.as_ref().is_some_and(|name| name.contains('@') && !name.contains('<')) {
                    say::warning(
                        "an address counts only in angle brackets, as in 'Ada <ada@example.org>'",
                    );
                }
                list.change(true, name.as_deref(), |_| Ok(keys.keys().to_vec()))
            }
            Self::Retire { list, key, period } => {
                list.lower(&key, "retirement", TrustedKey::retired_at, |key| {
                    if is_like_a_date(period) {
                        let failure = Failure::new("a retirement is a period, and no date");
                        return Err(failure.hint("to mean that period, edit the file"));
                    }
                    Ok(key.record_retirement(period)?)
                })
            }
            Self::Stolen { list, key, at } => {
                list.lower(&key, "theft", TrustedKey::stolen_at, |key| {
                    if let Theft::Time(time) = at {
                        check_has_come("the theft at", time)?;
                    }
                    key.record_theft(at)?;
                    // Such a theft would reject nothing.
                    doubt_about_period(key).map_or(Ok(()), |doubt| {
                        let advice =
                            "write a date as 2027-01-31; to mean that period, edit the file";
                        Err(Failure::new(doubt).hint(advice))
                    })
                })
            }
            Self::List { list } => {
                let (bytes, mut report) = (input::read_small(&list.file)?, Report::default());
                public_keys(&bytes, &mut report).map_err(Failure::about(&list.file))?;
                report.print(list.json)
            }
        }
    }
}

impl ListArgs {
    /// Has `record` state `what` of the `wanted` key, and refuses if that is later than the period
    /// that `known` reads from the file.
    fn lower(
        &self,
        wanted: &str,
        what: &str,
        known: fn(&TrustedKey) -> Option<u64>,
        record: impl FnOnce(&mut TrustedKey) -> Result<()>,
    ) -> Result<()> {
        self.change(false, None, |list| {
            let keys = list.keys().map_err(Failure::about(&self.file))?;
            let listed = select(&keys, wanted).map_err(|failure| failure.concerning(&self.file))?;
            let mut stated = TrustedKey::new(listed.key().clone());
            record(&mut stated)?;
            match known(listed) {
                Some(period) if Some(period) < known(&stated) => Err(Failure::new(format!(
                    "the {what} is already at period {period}, and is only ever moved to an earlier one"
                ))
                .concerning(&self.file)),
                _ => Ok(vec![stated]),
            }
        })
    }

    /// Merges the keys that `changes` gives into the file, and reports them as they then stand.
    fn change(
        &self,
        may_create: bool,
        name: Option<&str>,
        changes: impl FnOnce(&KeyList) -> Result<Vec<TrustedKey>>,
    ) -> Result<()> {
        if input::is_stream(&self.file) {
            return Err(Failure::new("the file to change cannot be standard input"));
        }
        let (path, failed) = (end_of_links(&self.file), Failure::io("change", &self.file));
        // Without this lock, one of two commands at once could undo the other's theft.
        let folder = File::open(folder_of(&path)).map_err(&failed)?;
        folder.lock().map_err(&failed)?;
        let about = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound && may_create => None,
            Ok(about) if !about.is_file() => {
                return Err(Failure::new("it is not a regular file").concerning(&self.file));
            }
            about => Some(about.map_err(&failed)?),
        };
        let old = about.as_ref().map(|_| input::read_small(&path)).transpose()?.unwrap_or_default();
        let parse = |bytes: &[u8]| {
            KeyList::parse(bytes, &Registry::new()).map_err(Failure::about(&self.file))
        };
        let mut list = parse(&old)?;
        let changed = changes(&list)?;
        let changed =
            changed.iter().map(|key| record(&mut list, key, name)).collect::<Result<Vec<_>>>()?;
        let text = list.to_string();
        // What is written must read back.
        parse(text.as_bytes())?;
        if text.as_bytes() != &old[..] {
            replace(&path, about.as_ref(), text.as_bytes()).map_err(failed)?;
        }
        if about.is_none() {
            say::note(format_args!("made {}", self.file.display()));
        }
        changed.iter().try_for_each(|key| {
            let mut report = Report::default();
            report.title(format_args!("{} has this key:", self.file.display()));
            report.text("fingerprint", key.key().fingerprint()).trust(key);
            report.warn(doubt_about_theft(key)).print(self.json)
        })
    }
}

/// Refuses a `name` that would free a key of its addresses, so that it counted for every committer.
fn record(list: &mut KeyList, key: &TrustedKey, name: Option<&str>) -> Result<TrustedKey> {
    let merged = list.record(key, None)?;
    if name.is_none() {
        return Ok(merged);
    }
    let named = list.record(key, name)?;
    match merged.addresses().first() {
        Some(address) if named.addresses().is_empty() => {
            let failure =
                Failure::new("without an address, the key would count for every committer");
            Err(failure.hint(format!("keep <{address}> in the name, or give another address")))
        }
        _ => Ok(named),
    }
}

/// Replaces the file at `path`, and keeps its owner and its permissions.
fn replace(path: &Path, old: Option<&std::fs::Metadata>, bytes: &[u8]) -> std::io::Result<()> {
    let Some(old) = old else { return NewFile::replace(path, 0o666, bytes) };
    let new = NewFile::replacing(path, 0o600)?;
    std::io::Write::write_all(&mut new.file(), bytes)?;
    // Only root can give a file away, and anyone else's becomes their own.
    std::os::unix::fs::fchown(new.file(), Some(old.uid()), Some(old.gid())).ok();
    new.file().set_permissions(old.permissions())?;
    new.publish()?;
    if old.nlink() > 1 {
        say::warning(format_args!("the other hard links of {} keep the old text", path.display()));
    }
    Ok(())
}

/// The keys in a file, or in the argument itself.
fn read_keys(given: &Path) -> Result<TrustedKeys> {
    let text = given.as_os_str().as_encoded_bytes().trim_ascii_start();
    if text.starts_with(VerifyingKey::PREFIX.as_bytes()) {
        return Ok(TrustedKeys::parse(text, &Registry::new())?);
    }
    input::read_trusted_keys(given)
}

/// The one key that `wanted` names.
fn select<'k>(keys: &'k TrustedKeys, wanted: &str) -> Result<&'k TrustedKey> {
    // A file comes before a name, which the key's owner may have chosen. An address can end so too.
    let is_file = wanted.ends_with(".pub") && (!wanted.contains('@') || Path::new(wanted).exists());
    let is_given = is_file || wanted.starts_with(VerifyingKey::PREFIX);
    let lower = wanted.trim_matches(['<', '>']).to_lowercase();
    let is_named = |key: &&TrustedKey| {
        let name = key.name().unwrap_or_default().to_lowercase();
        let person = name.split('<').next().unwrap_or_default().trim_end();
        (!lower.is_empty() && (wanted.to_lowercase() == name || lower == person))
            || key.addresses().contains(&lower)
            || (lower.len() >= LEAST_DIGITS
                && key.key().fingerprint().to_string().starts_with(&lower))
    };
    let found: Vec<_> = if is_given {
        let given = read_keys(Path::new(wanted))?;
        if given.keys().len() > 1 {
            return Err(
                Failure::new(format!("{wanted} has several keys")).hint("give one's fingerprint")
            );
        }
        keys.find(given.keys()[0].key().fingerprint()).into_iter().collect()
    } else {
        keys.keys().iter().filter(is_named).collect()
    };
    match found[..] {
        [only] => Ok(only),
        [] => {
            Err(Failure::new(format!("it has no key {wanted}"))
                .hint("`evosign trust list` shows them"))
        }
        _ => {
            let ids: Vec<_> = found
                .iter()
                .map(|it| it.key().fingerprint().to_string()[..16].to_owned())
                .collect();
            let several = format!("{} keys are {wanted}: {}", found.len(), ids.join(", "));
            Err(Failure::new(several).hint("give the one's fingerprint"))
        }
    }
}
