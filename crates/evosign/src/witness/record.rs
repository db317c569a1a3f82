//! What a host keeps for its witnesses: a folder with nothing secret in it, and the note key.
//!
//! | In the folder | Holds |
//! |---|---|
//! | `tree`, `signatures` | The tree, and the signatures of each period that has several |
//! | `policy` | The witnesses to report to |
//! | `checkpoints` | What they have cosigned, thinned with age |
//! | `owed` | The signature files that still lack a receipt |

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use evosign_sys::{NewFile, read_capped};

use super::cosigned::{Cosigned, THINNING, notes_in, tier_of};
use super::note::{Line, Note, origin_of};
use super::policy::Policy;
use super::secret::{NoteSigner, Role, SecretFile};
use crate::store::{RECORD_MODE, TreeFile, create_folder, open_regular, record_of, with_suffix};
use crate::{Error, Fingerprint, Result};

const CHECKPOINTS: &str = "checkpoints";
const OWED: &str = "owed";
const MAX_CHECKPOINTS_MIB: u64 = 1024;
/// The file of checkpoints is thinned each time it has grown by this much.
const THIN_EVERY: u64 = 1 << 20;

/// Where the record of a key or of a chain of seals is. It need not exist.
#[derive(Clone, Debug)]
pub struct Record {
    folder: PathBuf,
    note_key: PathBuf,
}

impl Record {
    /// For `my.key`: the folder `my.witness`, and `my.note-key`.
    pub fn of_key(key: &Path) -> Self {
        let folder = record_of(key);
        Self { note_key: folder.with_extension("note-key"), folder }
    }

    /// For the folder `seals`: `seals/witness`, which goes along with each copy of the seals, and
    /// `seals.note-key`, which must not.
    pub fn of_seals(seals: &Path) -> Result<Self> {
        let real = seals.canonicalize().map_err(Error::io("open", seals))?;
        Ok(Self { folder: seals.join("witness"), note_key: with_suffix(&real, ".note-key") })
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file of the note key.
    pub fn note_key_file(&self) -> &Path {
        &self.note_key
    }

    /// The note key of `key`.
    pub fn note_key(&self, key: Fingerprint) -> Result<NoteSigner> {
        let secret = SecretFile::read(Role::NoteKey, &self.note_key)?;
        if secret.label() != origin_of(key) {
            let reason = io::Error::other("it is the note key of another key");
            return Err(Error::io("use", &self.note_key)(reason));
        }
        secret.signer()
    }

    /// The witnesses to report to. `None` if no enrolment has been finished.
    pub fn policy(&self) -> Result<Option<Policy>> {
        let path = self.folder.join("policy");
        path.try_exists().map_err(Error::io("open", &path))?.then(|| Policy::read(path)).transpose()
    }

    /// Stores the text of a policy.
    pub fn set_policy(&self, text: &[u8]) -> Result<()> {
        create_folder(&self.folder)?;
        let path = self.folder.join("policy");
        NewFile::replace(&path, RECORD_MODE, text).map_err(Error::io("write", &path))
    }

    /// Why the key that was last opened beside this record is an old copy, if it is one.
    pub fn why_a_copy(&self) -> Option<String> {
        std::fs::read_to_string(self.folder.join(crate::store::COPY_MARK)).ok()
    }

    /// The tree as it is now.
    pub fn tree(&self) -> Result<TreeFile> {
        let missing = || Error::io("open the tree in", &self.folder)(ErrorKind::NotFound.into());
        TreeFile::read(&self.folder)?.ok_or_else(missing)
    }

    /// All the stored checkpoints of `key`.
    pub fn checkpoints(&self, key: Fingerprint) -> Result<Cosigned> {
        let mut cosigned = Cosigned::new(key);
        self.add_checkpoints_to(&mut cosigned).map(|()| cosigned)
    }

    /// Adds the stored checkpoints to those of `cosigned`.
    pub fn add_checkpoints_to(&self, cosigned: &mut Cosigned) -> Result<()> {
        cosigned.add_file(&self.read_checkpoints(u64::MAX)?);
        Ok(())
    }

    /// The checkpoint that was stored last, unverified.
    pub fn last_checkpoint(&self, key: Fingerprint) -> Result<Option<Note>> {
        // The first length is enough for a few Ed25519 witnesses, and the second for any policy.
        for len in [2 << 10, 1 << 20] {
            if let Some(last) = notes_in(&origin_of(key), &self.read_checkpoints(len)?).pop() {
                return Ok(Some(last));
            }
        }
        Ok(None)
    }

    /// Stores `note`, unless the `last` one has all that it says. Returns it with the earlier
    /// cosignatures of `last`, if that is the same checkpoint.
    ///
    /// It is not synced: after a power cut the next report makes up for it.
    pub fn store_checkpoint(&self, note: Note, last: Option<Note>) -> Result<Note> {
        let note = match last.filter(|last| last.text == note.text) {
            Some(last) if note.lines.iter().all(|line| last.has_signer_of(line)) => {
                return Ok(last);
            }
            Some(mut last) => {
                last.merge(&note);
                last
            }
            None => note,
        };
        let (path, text) = (self.folder.join(CHECKPOINTS), note.to_string());
        let append = || {
            let mut file =
                File::options().append(true).create(true).mode(RECORD_MODE).open(&path)?;
            file.write_all(text.as_bytes())?;
            file.stream_position()
        };
        let len = append().map_err(Error::io("write", &path))?;
        if len % THIN_EVERY < text.len() as u64 {
            let kept = thinned(&notes_in(note.origin(), &self.read_checkpoints(u64::MAX)?));
            NewFile::replace(&path, RECORD_MODE, kept.as_bytes())
                .map_err(Error::io("write", &path))?;
        }
        Ok(note)
    }

    /// Notes that the signature `files` of `period` are to get their receipts later.
    pub fn owe(&self, period: u64, files: &[&Path]) -> Result<()> {
        owe(&self.folder, period, files)
    }

    /// The owed files, each with its period.
    pub fn owed(&self) -> Result<Vec<(u64, PathBuf)>> {
        let path = self.folder.join(OWED);
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => Ok(read
                .map_err(Error::io("read", &path))?
                .split(|byte| *byte == 0)
                .filter_map(parse_owed)
                .collect()),
        }
    }

    /// Takes `settled` off the list of owed files.
    pub fn forget_owed(&self, settled: &[(u64, PathBuf)]) -> Result<()> {
        if settled.is_empty() {
            return Ok(());
        }
        // Signers go on meanwhile, so the list is read again under the lock.
        let (_lock, settled) = (self.lock()?, HashSet::<_>::from_iter(settled));
        let kept = self.owed()?.into_iter().filter(|entry| !settled.contains(entry));
        let kept: Vec<_> = kept.flat_map(|(period, file)| owed_entry(period, &file)).collect();
        let path = self.folder.join(OWED);
        NewFile::replace(&path, RECORD_MODE, &kept).map_err(Error::io("write", &path))
    }

    /// Locks the folder against other writers, until the result is dropped.
    pub(crate) fn lock(&self) -> Result<File> {
        create_folder(&self.folder)?;
        lock_folder(&self.folder).map_err(Error::io("lock", &self.folder))
    }

    /// The last `len` bytes of the file of checkpoints.
    fn read_checkpoints(&self, len: u64) -> Result<Vec<u8>> {
        let path = self.folder.join(CHECKPOINTS);
        let read = || {
            let mut file = open_regular(&path)?;
            let Some(start) = file.metadata()?.len().checked_sub(len) else {
                return read_capped(&file, MAX_CHECKPOINTS_MIB)
                    .map(|mut all| std::mem::take(&mut *all));
            };
            let mut tail = Vec::new();
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut tail).map(|_| tail)
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(Error::io("read", &path)),
        }
    }
}

/// [`Record::owe`], for the record in `folder`. The list is not synced: a receipt can always be asked
/// for by name.
pub(crate) fn owe(folder: &Path, period: u64, files: &[&Path]) -> Result<()> {
    let (path, mut entries) = (folder.join(OWED), Vec::new());
    for file in files {
        let file = std::path::absolute(file).map_err(Error::io("open", file))?;
        entries.extend(owed_entry(period, &file));
    }
    let append = || {
        let _lock = lock_folder(folder)?;
        File::options().append(true).create(true).mode(RECORD_MODE).open(&path)?.write_all(&entries)
    };
    append().map_err(Error::io("write", &path))
}

/// An entry starts with its separator, so that one that a crash has torn spoils no other.
fn owed_entry(period: u64, file: &Path) -> Vec<u8> {
    [format!("\0{period} ").as_bytes(), file.as_os_str().as_bytes()].concat()
}

fn parse_owed(entry: &[u8]) -> Option<(u64, PathBuf)> {
    let (period, file) = entry.split_at(entry.iter().position(|byte| *byte == b' ')?);
    Some((str::from_utf8(period).ok()?.parse().ok()?, OsStr::from_bytes(&file[1..]).into()))
}

fn lock_folder(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock().map(|()| file)
}

/// The text of those `notes` that [`THINNING`] keeps, by the times that they claim. One is also kept
/// if a witness has cosigned it but not the next.
fn thinned(notes: &[Note]) -> String {
    let second = |note: &Note| {
        let cosignatures = note.lines.iter().filter(|line| line.name != note.origin());
        cosignatures.filter_map(Line::claimed_time).min().map_or(0, |time| time.as_second())
    };
    let now = notes.last().map_or(0, second);
    let is_kept = |(note, next): &(&Note, &Note)| {
        let kept_for = THINNING.get(tier_of(second(note), second(next)));
        kept_for.is_none_or(|kept_for| now - second(note) <= *kept_for)
            || !note.lines.iter().all(|line| next.has_signer_of(line))
    };
    let older = notes.iter().zip(notes.iter().skip(1)).filter(is_kept).map(|(note, _)| note);
    older.chain(notes.last()).map(Note::to_string).collect()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn thinning_keeps_the_last_of_each_minute_hour_and_day() {
        let witness = SecretFile::generate(Role::Cosigner, "https://w").unwrap().signer().unwrap();
        let (day, now) = (86_400, 200 * 86_400);
        let seconds = [
            day,
            day + 4000,
            now - 3 * day,
            now - 3 * day + 70,
            now - 3 * day + 4000,
            now - 7200,
            now - 7190,
            now - 7100,
            now - 20,
            now - 10,
            now,
        ];
        let note = |(second, size): (i64, u64)| {
            let mut note = Note::new(Fingerprint([1; 32]), size, [2; 32]);
            witness.sign_note(&mut note, Timestamp::from_second(second).unwrap()).unwrap();
            note
        };
        let notes: Vec<_> = seconds.into_iter().zip(0..).map(note).collect();
        let kept = notes_in(notes[0].origin(), thinned(&notes).as_bytes());
        assert_eq!(kept.iter().map(Note::size).collect::<Vec<_>>(), [1, 3, 4, 6, 7, 8, 9, 10]);
    }
}
