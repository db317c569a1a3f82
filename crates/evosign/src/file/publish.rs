//! Writes many signatures durably, with their syncs shared.
//!
//! Invariant: a signature gets its name only after its bytes are on the disk, so a crash leaves it
//! whole or absent.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};

use evosign_sys::{NewFile, folder_of, sync_folder_of};
use rustix::io::Errno;

use super::destination::Destination;
use super::shared_sync::SharedSync;
use crate::{Error, Result, cores};

/// So many files are open at once, at most. That is well below the usual limit of 1,024.
const BATCH: usize = 512;

/// Why [`publish_all`] stopped, and how far it came.
#[derive(Debug)]
pub struct Unfinished {
    /// How many signatures, from the first on, were written.
    pub written: usize,
    /// The first failure.
    pub error: Error,
}

/// A signature or a receipt, and where it goes.
pub type Item<'a> = (&'a Destination, &'a (dyn Display + Sync));

struct Publisher<'a> {
    items: &'a [Item<'a>],
    /// How many of `items` have their names.
    written: usize,
    /// The most files to hold open at once.
    batch_len: usize,
}

/// Writes each signature to its destination, in order. All are durable when this returns `Ok`.
pub fn publish_all(items: &[Item]) -> Result<(), Unfinished> {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let batch_len = limit.map_or(BATCH, |limit| (limit / 2).clamp(1, BATCH as u64) as usize);
    let mut publisher = Publisher { items, written: 0, batch_len };
    let named = publisher.name_all();
    // Even after a failure, the signatures that were written are made durable.
    let synced = sync_folders(&items[..publisher.written]);
    named.and(synced).map_err(|error| Unfinished { written: publisher.written, error })
}

impl Publisher<'_> {
    fn name_all(&mut self) -> Result<()> {
        while self.written < self.items.len() {
            let items = &self.items[self.written..];
            let (files, failure) = self.write_batch(items);
            sync_batch(&files, items)?;
            for (new, (destination, _)) in files.into_iter().zip(items) {
                new.name_without_sync().map_err(Error::io("write", destination.path()))?;
                self.written += 1;
            }
            if let Some(error) = failure {
                return Err(Error::io("write", self.items[self.written].0.path())(error));
            }
        }
        Ok(())
    }

    /// Writes the first few of `items` to files that do not have their names yet. Returns those
    /// files, and the error of the next item if that is what ended the batch.
    fn write_batch(&mut self, items: &[Item]) -> (Vec<NewFile>, Option<io::Error>) {
        let first = match write(&items[0]) {
            Ok(first) => first,
            Err(error) => return (Vec::new(), Some(error)),
        };
        // Files with temporary names would stay behind if the process were killed, so they go one
        // at a time.
        let len = if first.has_temporary_name() { 1 } else { self.batch_len.min(items.len()) };
        let others = cores::map_small(&items[1..len], write);
        let opened = 1 + others.iter().flatten().count();
        let mut files = vec![first];
        for other in others {
            match other {
                Ok(new) => files.push(new),
                Err(error) if is_out_of_descriptors(&error) => {
                    // Go on in smaller batches, which leave room for the rest of the program.
                    self.batch_len = opened.div_ceil(2);
                    break;
                }
                Err(error) => return (files, Some(error)),
            }
        }
        (files, None)
    }
}

fn write((destination, signature): &Item) -> io::Result<NewFile> {
    let new = destination.start(0o666)?;
    new.file().write_all(signature.to_string().as_bytes())?;
    Ok(new)
}

fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

/// Syncing a whole file system takes a tenth of the time of syncing hundreds of files one by one.
/// It also waits for whatever other programs have written there, so it does not pay for a few.
fn sync_batch(files: &[NewFile], items: &[Item]) -> Result<()> {
    const SHARED_FROM: usize = 64;
    let mut shared = None;
    if files.len() >= SHARED_FROM {
        // The first file was opened before any other was written, as `SharedSync` requires.
        shared =
            SharedSync::through(files[0].file()).map_err(Error::io("sync", items[0].0.path()))?;
    }
    for (new, (destination, _)) in files.iter().zip(items) {
        if !shared.as_ref().is_some_and(|shared| shared.covers(new.file())) {
            new.file().sync_data().map_err(Error::io("sync", destination.path()))?;
        }
    }
    Ok(())
}

fn sync_folders(items: &[Item]) -> Result<()> {
    let paths = items.iter().map(|(destination, _)| destination.path());
    let one_in_each_folder: HashMap<_, _> = paths.map(|path| (folder_of(path), path)).collect();
    one_in_each_folder
        .into_values()
        .try_for_each(|path| sync_folder_of(path).map_err(Error::io("sync the folder of", path)))
}
