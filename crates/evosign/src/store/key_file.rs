//! A key that lives in a file, and the rules for using it.
//!
//! Invariant: a counter key's signature is released only after its period is gone from the disk.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use evosign_sys::NewFile;
use jiff::Timestamp;

use super::disk::{Disk, DiskFile, NamedTogether};
use super::enrolment::{Enrolment, check_period, why_older_than_record};
use super::layout::{Attached, Header, Slot};
use super::paths::record_of;
use super::slots::{Opened, Slots, has_leftovers};
use super::swap::{Swap, lock_key_file};
use super::{Access, HeldPeriod};
use crate::{Error, Fingerprint, Registry, Result, Signature, SigningKey, VerifyingKey};

/// An open key file. It is locked against other handles, in any process, until it is dropped.
pub struct KeyFile {
    key: SigningKey,
    slots: Slots<DiskFile>,
    /// The period on the disk. If it is not the key's, a save failed.
    saved_period: Option<u64>,
    enrolment: Option<Enrolment>,
    /// Why the record for witnesses shows this to be an old copy, which can evolve but not sign.
    copy: Option<String>,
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
    /// The key is enrolled with witnesses, and keeps a record of its signatures for them.
    pub is_enrolled: bool,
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
        match Self::open_any(path.as_ref(), access)? {
            (file, None) => Ok(file),
            (_, Some(_)) => Err(Error::KeyHasChain),
        }
    }

    /// Like `open`, but accepts a key that seals a log, and returns the saved state of its chain of
    /// seals if it has one.
    pub(crate) fn open_for_chain(path: &Path, access: &Access) -> Result<(Self, Option<Vec<u8>>)> {
        match Self::open_any(path, access)? {
            (file, _) if file.is_enrolled() => Err(Error::KeyIsEnrolled),
            (file, chain) => file.check_no_copy().map(|()| (file, chain)),
        }
    }

    fn open_any(path: &Path, access: &Access) -> Result<(Self, Option<Vec<u8>>)> {
        let (slots, key, (attached, state)) = open_slots(path, access)?;
        let mut file = Self::new(key, slots, access);
        if attached == Attached::Enrolment {
            let mut enrolment =
                Enrolment::from_bytes(record_folder(path)?, file.fingerprint(), &state)?;
            // Any other failure must not keep the key from evolving. The next save reports it.
            if let Err(Error::CopyUsed { reason, .. }) = enrolment.write_tree() {
                file.copy = Some(reason);
            }
            file.attach(enrolment);
        } else {
            file.copy = why_older_than_record(&record_folder(path)?, file.fingerprint());
        }
        Ok((file, (attached == Attached::Chain).then_some(state)))
    }

    /// From now on, keeps a record for witnesses beside `path`, which must be this file's. That
    /// cannot be undone.
    #[doc(hidden)]
    pub fn enrol(&mut self, path: &Path) -> Result<()> {
        self.check_enrollable()?;
        if !self.is_enrolled() {
            self.attach(Enrolment::new(
                record_folder(path)?,
                self.fingerprint(),
                self.key.period(),
            )?);
        }
        self.save(None)
    }

    /// Fails if [`enrol`](Self::enrol) would refuse this kind of key.
    #[doc(hidden)]
    pub fn check_enrollable(&self) -> Result<()> {
        self.check_usable()?;
        self.check_no_copy()?;
        if self.key.verifying_key().scheme().is_cardano() {
            return Err(Error::Unsupported("a Cardano key cannot be enrolled with witnesses"));
        }
        check_period(self.key.period())
    }

    /// Whether the key is enrolled with witnesses. It then signs only through this file, and holds
    /// no period for a flow or a mediator.
    pub fn is_enrolled(&self) -> bool {
        self.enrolment.is_some()
    }

    /// The folder of an enrolled key's record.
    pub(crate) fn record(&self) -> Option<&Path> {
        self.enrolment.as_ref().map(|enrolment| &*enrolment.folder)
    }

    /// Moves to the next period, and saves the key and its chain's state in one slot.
    pub(crate) fn evolve_with_chain(&mut self, chain: &[u8]) -> Result<()> {
        self.check_usable()?;
        self.key.evolve()?;
        self.save(Some(chain))
    }

    /// Reads the public part of a key file. Writes nothing, and does not wait for the lock.
    pub fn inspect(path: impl AsRef<Path>, registry: &Registry) -> Result<KeyInfo> {
        let (path, mut tries) = (path.as_ref(), 0);
        loop {
            let file = DiskFile::open(path, false)?;
            let at_rest = file.try_lock_shared();
            let image = file.read()?;
            let header = Header::read(image.expose())?;
            match Slot::newest(&header, image.expose()) {
                // During an update, a read can catch the new slot before it is written and the old
                // one after it is wiped. Neither is then whole, so try again.
                Err(_) if !at_rest && tries < 100 => std::thread::sleep(Duration::from_millis(5)),
                // A change of passphrase has just zeroed this file.
                Err(_) if !file.is_at(path)? => {}
                Err(error) => return Err(error),
                Ok(live) => {
                    let has_leftovers =
                        has_leftovers(&live, image.expose()) || Swap::of(path)?.has_leftovers();
                    return Ok(KeyInfo {
                        key: VerifyingKey::from_bytes(&header.public_key, registry)?,
                        period: live.period,
                        has_passphrase: header.kdf.is_some(),
                        has_wrap_file: header.has_wrap_file,
                        has_chain: live.attached == Attached::Chain,
                        is_enrolled: live.attached == Attached::Enrolment,
                        interrupted: at_rest && has_leftovers,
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
        self.check_no_copy()?;
        let public = self.key.verifying_key();
        let is_counter = public.schedule().is_none() && !public.scheme().is_cardano();
        let due = self.due_period();
        if due >= public.scheme().periods() {
            return Err(Error::ScheduleEnded);
        }
        if !is_counter {
            self.evolve_to(due)?;
        }
        let signed = self.sign_on_record(is_counter, sign)?;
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
        if self.is_enrolled() {
            check_period(period)?;
        }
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
        let (saved_period, long_jumps) = (Some(key.period()), access.long_jumps);
        Self { saved_period, key, slots, enrolment: None, copy: None, long_jumps, process }
    }

    fn fingerprint(&self) -> Fingerprint {
        self.key.verifying_key().fingerprint()
    }

    fn attach(&mut self, enrolment: Enrolment) {
        (self.enrolment, self.key.tally) = (Some(enrolment), Some(Default::default()));
    }

    /// Calls `sign`. If the key is enrolled, it notes each signature for the period's leaf.
    fn sign_on_record<T>(
        &mut self,
        is_counter: bool,
        sign: impl FnOnce(&SigningKey) -> Result<T>,
    ) -> Result<T> {
        let (Some(enrolment), Some(tally)) = (&mut self.enrolment, &self.key.tally) else {
            return sign(&self.key);
        };
        check_period(self.key.period())?;
        tally.begin();
        let (signed, signatures) = (sign(&self.key), tally.end());
        let signed = signed?;
        if is_counter {
            enrolment.note_only_signatures(signatures)?;
        } else if enrolment.note_more_signatures(&signatures)? {
            self.save(None)?;
        }
        Ok(signed)
    }

    fn check_usable(&self) -> Result<()> {
        if self.process != std::process::id() {
            return Err(Error::Forked);
        }
        if self.saved_period != Some(self.key.period()) {
            return Err(Error::Interrupted);
        }
        self.key.state().map(drop)
    }

    fn check_no_copy(&self) -> Result<()> {
        self.copy.clone().map_or(Ok(()), |reason| Err(Error::copy_used(reason)))
    }

    fn check_jump(&self, to: u64) -> Result<()> {
        let schedule = self.key.verifying_key().schedule().filter(|_| !self.long_jumps);
        schedule.map_or(Ok(()), |schedule| schedule.check_jump(self.key.period(), to))
    }

    fn update(&mut self, change: impl FnOnce(&mut SigningKey) -> Result<()>) -> Result<()> {
        self.check_usable()?;
        change(&mut self.key)?;
        if Some(self.key.period()) == self.saved_period {
            return self.slots.repeat_wipe().and_then(|()| self.check_no_copy());
        }
        self.save(None)
    }

    fn save(&mut self, chain: Option<&[u8]>) -> Result<()> {
        self.saved_period = None;
        match &mut self.enrolment {
            Some(enrolment) => {
                enrolment.advance(self.key.period());
                self.slots
                    .replace(&self.key, Some((Attached::Enrolment, &enrolment.to_bytes())))?;
            }
            None => self.slots.replace(&self.key, chain.map(|chain| (Attached::Chain, chain)))?,
        }
        self.saved_period = Some(self.key.period());
        let written = self.enrolment.as_mut().map_or(Ok(()), Enrolment::write_tree);
        if let Err(Error::CopyUsed { reason, .. }) = &written {
            self.copy = Some(reason.clone());
        }
        self.check_no_copy().and(written)
    }
}

/// Locks the key file and its wrap file, and loads the key and the state that is attached to it.
pub(super) fn open_slots(path: &Path, access: &Access) -> Result<Opened<DiskFile>> {
    let key_file = lock_key_file(path, access.fail_if_busy)?;
    let open_wrap_file = |header: &Header| {
        let path = access.wrap_file.as_deref().ok_or(Error::WrapFileNeeded)?;
        let wrap_file = DiskFile::open(path, true)?;
        // Checked before locking, or naming the key file twice would wait for ever.
        header.check_wrap_file(wrap_file.read()?.expose())?;
        wrap_file.lock(access.fail_if_busy)?;
        Ok(wrap_file)
    };
    Slots::open(key_file, open_wrap_file, access.passphrase.as_ref(), &access.registry)
}

/// Made absolute, since the program may change its working directory while the key is open.
fn record_folder(key: &Path) -> Result<PathBuf> {
    std::path::absolute(record_of(key)).map_err(Error::io("open", key))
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
