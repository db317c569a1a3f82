//! Changes a key file's passphrase, and derives its master key ahead of use.

use std::path::Path;

use super::cipher::Opener;
use super::disk::{Disk, DiskFile};
use super::key_file::open_slots;
use super::layout::{Attached, Header};
use super::swap::{Swap, lock_key_file};
use super::{Access, Passphrase};
use crate::{Error, Result};

/// Encrypts the key at `path` under `new`, or under no passphrase. The key, its period and all that
/// is saved with it stay as they are.
///
/// After a crash or an error, the key opens with either the old passphrase or the new one, and
/// opening it erases the other copy.
pub fn change_passphrase(path: &Path, access: &Access, new: Option<Passphrase>) -> Result<()> {
    let swapped = swap_in(path, access, new.map(Opener::Passphrase));
    if swapped.is_err() && Swap::of(path).is_ok_and(|swap| swap.has_leftovers()) {
        // Locking clears up. If that fails too, the first error is the one to report.
        lock_key_file(path, true).ok();
    }
    swapped
}

fn swap_in(path: &Path, access: &Access, new: Option<Opener>) -> Result<()> {
    let (slots, key, (attached, state)) = open_slots(path, access)?;
    let state = (attached != Attached::Nothing).then_some((attached, &state[..]));
    let swap = Swap::of(path)?;
    let new_file = swap.begin(slots.key_file())?;
    // Both files stay locked to the end.
    let (mut slots, _old_file) = slots.move_to(new_file, new.as_ref(), &key, state)?;
    swap.commit()?;
    swap.clear_up(slots.key_file())?;
    slots.repeat_wipe()
}

impl Access {
    /// Runs the slow derivation for the key at `path` once, and keeps its result in place of the
    /// passphrase. That opens the key until its passphrase is changed.
    #[doc(hidden)]
    pub fn derived_for(self, path: &Path) -> Result<Self> {
        let Some(kdf) = Header::read(DiskFile::open(path, false)?.read()?.expose())?.kdf else {
            return Ok(Self { passphrase: None, ..self });
        };
        let master = self.passphrase.as_ref().ok_or(Error::PassphraseNeeded)?.unlock(&kdf)?;
        Ok(Self { passphrase: Some(Opener::Derived(kdf, master)), ..self })
    }
}
