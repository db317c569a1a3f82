//! Writes many signatures durably, with their syncs shared.
//!
//! Invariant: a signature gets its name only after its bytes are on the disk, so a crash leaves it
//! whole or absent.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use evosign_sys::{NewFile, folder_of, sync_folder_of};

use super::FileSignature;
use crate::{Error, Result, cores};

/// So many files are open at once, at most. That is well below the usual limit of 1,024.
const BATCH: usize = 512;

/// Where a signature goes. The caller has checked that it may.
#[derive(Debug)]
pub struct Destination {
    /// The signature's path.
    pub path: PathBuf,
    /// Whether it takes the place of a file that is there.
    pub replaces: bool,
}

type Item<'a> = (Destination, &'a FileSignature);

/// Writes each signature to its destination. All are durable when this returns.
pub fn publish_all(items: &[Item]) -> Result<()> {
    for batch in items.chunks(batch_len()) {
        let written = cores::map_small(batch, |(destination, signature)| {
            write(destination, signature).map_err(Error::io("write", &destination.path))
        });
        let written = written.into_iter().collect::<Result<Vec<_>>>()?;
        sync_all(&written, batch)?;
        for (new, (destination, _)) in written.into_iter().zip(batch) {
            new.name_without_sync().map_err(Error::io("write", &destination.path))?;
        }
    }
    let one_in_each_folder: HashMap<_, _> = items
        .iter()
        .map(|(destination, _)| (folder_of(&destination.path), &destination.path))
        .collect();
    one_in_each_folder
        .into_values()
        .try_for_each(|path| sync_folder_of(path).map_err(Error::io("sync the folder of", path)))
}

/// Syncing a whole file system takes a tenth of the time of syncing hundreds of files one by one.
/// It also waits for whatever other programs have written there, so it does not pay for a few.
fn sync_all(written: &[NewFile], batch: &[Item]) -> Result<()> {
    const SHARED_FROM: usize = 64;
    let mut synced_devices = HashSet::new();
    for (new, (destination, _)) in written.iter().zip(batch) {
        let (file, failed) = (new.file(), Error::io("sync", &destination.path));
        if written.len() < SHARED_FROM || !cfg!(target_os = "linux") {
            file.sync_data().map_err(failed)?;
        } else if synced_devices.insert(file.metadata().map_err(&failed)?.dev()) {
            #[cfg(target_os = "linux")]
            rustix::fs::syncfs(file).map_err(|error| failed(error.into()))?;
        }
    }
    Ok(())
}

fn batch_len() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.map_or(BATCH, |limit| (limit as usize / 2).clamp(1, BATCH))
}

fn write(destination: &Destination, signature: &FileSignature) -> io::Result<NewFile> {
    let start = if destination.replaces { NewFile::replacing } else { NewFile::create };
    let new = start(&destination.path, 0o666)?;
    new.file().write_all(signature.to_string().as_bytes())?;
    Ok(new)
}
