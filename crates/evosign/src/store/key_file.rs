//! A key that lives in a file, and the rules for using it.
//!
//! Invariant: a counter key's signature is released only after its period is gone from the disk.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use evosign_sys::NewFile;
use jiff::Timestamp;

use super::disk::{Disk, DiskFile, NamedTogether};
use super::layout::{Header, Slot};
use super::slots::{Slots, has_leftovers};
use super::{Access, HeldPeriod};
use crate::{Error, Registry, Result, Signature, SigningKey, VerifyingKey};

/// An open key file. It is locked against other handles, in any process, until it is dropped.
pub struct KeyFile {
    key: SigningKey,
    slots: Slots<DiskFile>,
    /// The period on the disk. If it is not the key's, a save failed.
    saved_period: u64,
    long_jumps: bool,
    process: u32,
}

/// What a key file shows without its passphrase or wrap file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyInfo {
    /// The public key.
    pub key: VerifyingKey,
    /// The current period, or the number of periods if the key is used up.
    pub period: u64,
    /// Opening the key takes a passphrase.
    pub has_passphrase: bool,
    /// Opening the key takes a wrap file.
    pub has_wrap_file: bool,
    /// The key seals a log, and serves nothing else.
    pub has_chain: bool,
    /// An update was cut short, so an older state may linger until the key is next opened.
    pub interrupted: bool,
}

impl KeyFile {
    /// Stores `key` in a new file that only its owner can read. Never replaces a file, and a crash
    /// leaves the key file whole or absent.
    pub fn create(path: impl AsRef<Path>, key: SigningKey, access: &Access) -> Result<Self> {
        Self::create_with(path.as_ref(), key, access, None)
    }

    /// Like `create`, and also gives `companion`, such as the public key file, its name. After an
    /// error, none of the files exists.
    pub(crate) fn create_with(
        path: &Path,
        key: SigningKey,
        access: &Access,
        companion: Option<(NewFile, &Path)>,
    ) -> Result<Self> {
        let wrap_path = access.wrap_file.as_deref();
        let (key_file, key_name) = DiskFile::unpublished(path)?;
        let (wrap_file, wrap_name) = wrap_path.map(DiskFile::unpublished).transpose()?.unzip();
        let slots = Slots::create(key_file, wrap_file, access.passphrase.as_ref(), &key)?;

        let mut named = NamedTogether::default();
        if let Some((new, path)) = wrap_name.zip(wrap_path) {
            named.publish(new, path)?;
        }
        named.publish(key_name, path)?;
        if let Some((new, path)) = companion {
            named.publish(new, path)?;
        }
        named.keep();
        Ok(Self::new(key, slots, access))
    }

    /// Locks and loads a key, and finishes any update that a crash cut short. Refuses a key that
    /// seals a log.
    pub fn open(path: impl AsRef<Path>, access: &Access) -> Result<Self> {
        // Checked before locking too, so that the refusal is immediate: a process that seals a log
        // may hold the lock for years.
        if Self::inspect(&path, &access.registry).is_ok_and(|info| info.has_chain) {
            return Err(Error::KeyHasChain);
        }
        match Self::open_for_chain(path.as_ref(), access)? {
            (file, None) => Ok(file),
            (_, Some(_)) => Err(Error::KeyHasChain),
        }
    }

    /// Like `open`, but accepts a key that seals a log, and returns the saved state of its chain of
    /// seals if it has one.
    pub(crate) fn open_for_chain(path: &Path, access: &Access) -> Result<(Self, Option<Vec<u8>>)> {
        let key_file = DiskFile::open(path, true)?;
        key_file.lock(access.fail_if_busy)?;
        let open_wrap_file = |header: &Header| {
            let path = access.wrap_file.as_deref().ok_or(Error::WrapFileNeeded)?;
            let wrap_file = DiskFile::open(path, true)?;
            // Checked before locking, or naming the key file twice would wait for ever.
            header.check_wrap_file(wrap_file.read()?.expose())?;
            wrap_file.lock(access.fail_if_busy)?;
            Ok(wrap_file)
        };
        let (slots, key, chain) =
            Slots::open(key_file, open_wrap_file, access.passphrase.as_ref(), &access.registry)?;
        Ok((Self::new(key, slots, access), chain))
    }

    /// Moves to the next period, and saves the key and its chain's state in one slot.
    pub(crate) fn evolve_with_chain(&mut self, chain: &[u8]) -> Result<()> {
        self.check_usable()?;
        self.key.evolve()?;
        self.save(Some(chain))
    }

    /// Reads the public part of a key file. Writes nothing, and does not wait for the lock.
    pub fn inspect(path: impl AsRef<Path>, registry: &Registry) -> Result<KeyInfo> {
        let file = DiskFile::open(path.as_ref(), false)?;
        let mut tries = 0;
        loop {
            let at_rest = file.try_lock_shared();
            let image = file.read()?;
            let header = Header::read(image.expose())?;
            match Slot::newest(&header, image.expose()) {
                // During an update, a read can catch the new slot before it is written and the old
                // one after it is wiped. Neither is then whole, so try again.
                Err(_) if !at_rest && tries < 100 => std::thread::sleep(Duration::from_millis(5)),
                Err(error) => return Err(error),
                Ok(live) => {
                    return Ok(KeyInfo {
                        key: VerifyingKey::from_bytes(&header.public_key, registry)?,
                        period: live.period,
                        has_passphrase: header.kdf.is_some(),
                        has_wrap_file: header.has_wrap_file,
                        has_chain: live.has_chain,
                        interrupted: at_rest && has_leftovers(&live, image.expose()),
                    });
                }
            }
            tries += 1;
        }
    }

    /// The key. Signing with it directly neither evolves it nor saves anything.
    pub fn key(&self) -> &SigningKey {
        &self.key
    }

    /// Signs one message, under the rules of [`sign_with`](Self::sign_with).
    pub fn sign(&mut self, message: &[u8]) -> Result<Signature> {
        self.sign_with(|key| key.sign(message))
    }

    /// Lets `sign` make any number of signatures in one period, and returns them when it is safe.
    ///
    /// A counter key then evolves and is saved; `sign` must let no signature out before that.
    /// A scheduled key first [catches up](Self::catch_up), and stays in that period. A Cardano key
    /// without a schedule stays where it is, since the chain decides its period.
    pub fn sign_with<T>(&mut self, sign: impl FnOnce(&SigningKey) -> Result<T>) -> Result<T> {
        self.check_usable()?;
        let public = self.key.verifying_key();
        let is_counter = public.schedule().is_none() && !public.scheme().is_cardano();
        let due = self.due_period();
        if due >= public.scheme().periods() {
            return Err(Error::ScheduleEnded);
        }
        if !is_counter {
            self.evolve_to(due)?;
        }
        let signed = sign(&self.key)?;
        if is_counter {
            self.evolve()?;
        }
        Ok(signed)
    }

    /// Takes out one period, to sign in for a while, as a flow does.
    ///
    /// A counter key's file has moved past that period when this returns, so that no crash can lead
    /// to its reuse. A scheduled key first catches up.
    pub fn hold_period(&mut self) -> Result<HeldPeriod> {
        self.sign_with(HeldPeriod::of)
    }

    /// Returns a copy of the key in one period. Prefer [`hold_period`](Self::hold_period): nothing
    /// stops this copy from being evolved, but it must not be, since the file would later sign in
    /// the same periods.
    pub fn take_period(&mut self) -> Result<SigningKey> {
        self.sign_with(SigningKey::duplicate)
    }

    /// Moves to the next period and saves. After the last period, wipes the key.
    pub fn evolve(&mut self) -> Result<()> {
        self.update(SigningKey::evolve)
    }

    /// Jumps to `period` and saves. A long jump of a scheduled key needs [`Access::confirm_jump`].
    pub fn evolve_to(&mut self, period: u64) -> Result<()> {
        self.key.evolve_cost(period)?;
        self.check_jump(period)?;
        self.update(|key| key.evolve_to(period))
    }

    /// Moves a scheduled key to the period that the clock is in, and wipes it if its schedule has
    /// ended. Does nothing to a key that is there already, is ahead, or has no schedule.
    pub fn catch_up(&mut self) -> Result<()> {
        let due = self.due_period();
        if due < self.key.verifying_key().scheme().periods() {
            return self.evolve_to(due);
        }
        self.check_usable()?;
        self.check_jump(due)?;
        self.update(|key| {
            key.use_up();
            Ok(())
        })
    }

    /// The period that [`catch_up`](Self::catch_up) aims for now. It may lie past the key's last.
    pub fn due_period(&self) -> u64 {
        let schedule = self.key.verifying_key().schedule();
        schedule.map_or(0, |schedule| schedule.period_at(Timestamp::now())).max(self.key.period())
    }

    fn new(key: SigningKey, slots: Slots<DiskFile>, access: &Access) -> Self {
        let process = std::process::id();
        Self { saved_period: key.period(), key, slots, long_jumps: access.long_jumps, process }
    }

    fn check_usable(&self) -> Result<()> {
        if self.process != std::process::id() {
            return Err(Error::Forked);
        }
        if self.saved_period != self.key.period() {
            return Err(Error::Interrupted);
        }
        self.key.state().map(drop)
    }

    fn check_jump(&self, to: u64) -> Result<()> {
        let schedule = self.key.verifying_key().schedule().filter(|_| !self.long_jumps);
        schedule.map_or(Ok(()), |schedule| schedule.check_jump(self.key.period(), to))
    }

    fn update(&mut self, change: impl FnOnce(&mut SigningKey) -> Result<()>) -> Result<()> {
        self.check_usable()?;
        change(&mut self.key)?;
        if self.key.period() == self.saved_period {
            return self.slots.repeat_wipe();
        }
        self.save(None)
    }

    fn save(&mut self, chain: Option<&[u8]>) -> Result<()> {
        self.slots.replace(&self.key, chain)?;
        self.saved_period = self.key.period();
        Ok(())
    }
}

impl signature::SignerMut<Signature> for KeyFile {
    fn try_sign(&mut self, message: &[u8]) -> signature::Result<Signature> {
        Ok(self.sign(message)?)
    }
}

impl fmt::Debug for KeyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyFile").field("key", &self.key).finish_non_exhaustive()
    }
}
