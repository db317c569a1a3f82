//! The file of `-o`: verified payloads, in the order in which they were sent.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use evosign::flow::{Packet, Packets, Sorter};
use evosign_sys::NewFile;

use crate::failure::{Failure, Result};
use crate::output::Output;

pub(super) struct PayloadFile {
    output: Output,
    /// Others read the file while it grows.
    is_live: bool,
    /// `None` while there is nothing to make a file for, or to put in place of an old one.
    out: Option<BufWriter<File>>,
    /// The file that `out` writes to, if it takes the old one's place only when it is finished.
    unpublished: Option<NewFile>,
    sorter: Sorter,
    ready: Packets,
}

impl PayloadFile {
    /// Opens a stream, and creates a new file that is live. Any other file waits for a payload.
    pub(super) fn start(output: Output, is_live: bool) -> Result<Self> {
        let (sorter, ready) = (Sorter::new(), Packets::new());
        let mut file = Self { output, is_live, out: None, unpublished: None, sorter, ready };
        if file.output.destination().is_none() || is_live && !file.output.replaces() {
            file.open()?;
        }
        Ok(file)
    }

    /// Removes the file that `start` has created, for a command that cannot begin after all.
    #[cfg(target_os = "linux")]
    pub(super) fn discard(&self) {
        if let (Some(path), Some(_)) = (self.output.real_path(), &self.out) {
            std::fs::remove_file(path).ok();
        }
    }

    pub(super) fn push(&mut self, packet: &Packet) {
        self.sorter.push(packet, &mut self.ready);
    }

    /// The payloads that were left out, since they came after their turn.
    pub(super) fn late(&self) -> u64 {
        self.sorter.late()
    }

    /// Writes the payloads that are next in order. `step` runs first, and may make the sorter skip
    /// gaps.
    pub(super) fn write(&mut self, step: impl FnOnce(&mut Sorter, &mut Packets)) -> Result<()> {
        step(&mut self.sorter, &mut self.ready);
        if !self.ready.is_empty() {
            self.open()?;
        }
        let Some(out) = &mut self.out else { return Ok(()) };
        let written = self.ready.iter().try_for_each(|payload| out.write_all(payload));
        self.ready.clear();
        written.map_err(Failure::io("write", self.output.path()))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let flushed = self.out.as_mut().map_or(Ok(()), BufWriter::flush);
        flushed.map_err(Failure::io("write", self.output.path()))
    }

    /// Completes the file. If there was no payload, nothing is made or replaced, unless the flow
    /// `is_valid`: then the file is empty. Returns the warning for a file that was not written.
    pub(super) fn finish(&mut self, is_valid: bool) -> Result<Option<String>> {
        if is_valid {
            self.open()?;
        }
        self.flush()?;
        if let Some(new) = self.unpublished.take() {
            new.publish().map_err(Failure::io("write", self.output.path()))?;
        }
        let fate = if self.output.replaces() { "is as it was" } else { "was not made" };
        let warning = || format!("nothing verified, so {} {fate}", self.output.path().display());
        Ok(self.out.is_none().then(warning))
    }

    fn open(&mut self) -> Result<()> {
        if self.out.is_some() {
            return Ok(());
        }
        let file = match self.output.destination() {
            Some(destination) if self.output.replaces() && !self.is_live => {
                let new = destination.start(0o600).map_err(self.output.unwritable())?;
                copy_access(destination.path(), new.file()).map_err(self.output.unwritable())?;
                self.unpublished.insert(new).file().try_clone().map_err(self.output.unwritable())?
            }
            _ => self.output.open_now()?,
        };
        self.out = Some(BufWriter::with_capacity(1 << 18, file));
        Ok(())
    }
}

/// Gives `new` the mode and the ACL of `path`, and its owner and group as far as that is allowed.
fn copy_access(path: &Path, new: &File) -> io::Result<()> {
    let old = path.metadata()?;
    // What the old group was allowed does not pass to another. Under an ACL, the group's bits are a
    // mask, and must not be copied without it.
    let keeps_group = fchown(new, None, Some(old.gid())).is_ok() && copy_acl(path, new).is_ok();
    let mode = old.mode() & if keeps_group { 0o777 } else { 0o707 };
    // A file system without modes refuses this, and the file then stays private.
    new.set_permissions(Permissions::from_mode(mode)).ok();
    fchown(new, Some(old.uid()), None).ok();
    Ok(())
}

#[cfg(target_os = "linux")]
fn copy_acl(path: &Path, new: &File) -> rustix::io::Result<()> {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};
    use rustix::io::Errno;

    const NAME: &str = "system.posix_acl_access";
    let mut acl = vec![0; 64 << 10];
    let copied = match getxattr(path, NAME, &mut acl[..]) {
        Ok(len) => fsetxattr(new, NAME, &acl[..len], XattrFlags::empty()),
        // The new file may have got one from its folder.
        Err(Errno::NODATA) => fremovexattr(new, NAME),
        Err(error) => Err(error),
    };
    if matches!(copied, Err(Errno::NODATA | Errno::NOTSUP)) { Ok(()) } else { copied }
}

#[cfg(not(target_os = "linux"))]
fn copy_acl(_: &Path, _: &File) -> rustix::io::Result<()> {
    Ok(())
}
