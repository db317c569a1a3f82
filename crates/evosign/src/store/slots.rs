//! Replaces the stored state in place: write the new slot, sync, wipe the old one, sync.
//!
//! Invariant: at every moment one whole slot is durable, and when `replace` returns no other is.
//! Renaming a new file over the old would leave the old secret in freed blocks and behind links.

use std::ops::Range;

use evosign_sys::Secret;

use super::cipher::{CELL_LEN, MasterKey, Opener};
use super::disk::{Disk, MAX_FILE_LEN};
use super::layout::{Attached, Header, Slot};
use crate::codec::{Reader, Writer};
use crate::{Error, Registry, Result, SigningKey};

pub(super) struct Slots<D> {
    key_file: D,
    wrap_file: Option<D>,
    header: Header,
    master: MasterKey,
    live: Slot,
}

/// The slots, the key in them, and the state that is attached to it.
pub(super) type Opened<D> = (Slots<D>, SigningKey, (Attached, Vec<u8>));

impl<D: Disk> Slots<D> {
    /// Fills empty files with `key`.
    pub(super) fn create(
        mut key_file: D,
        mut wrap_file: Option<D>,
        passphrase: Option<&Opener>,
        key: &SigningKey,
    ) -> Result<Self> {
        let (header, master) = new_header(key, passphrase, wrap_file.is_some())?;
        key_file.write(0, &header.blank_key_file())?;
        if let Some(wrap_file) = &mut wrap_file {
            wrap_file.write(0, &header.blank_wrap_file())?;
        }
        Self::first((key_file, wrap_file), (header, master), 0, key, None)
    }

    /// Writes the same `key` and `state` to the empty `key_file`, under another passphrase or none.
    /// With a wrap file, it takes the spare cell. So both key files open until one of them is opened
    /// or [`repeat_wipe`](Self::repeat_wipe) is called. Returns the new slots and the old key file.
    pub(super) fn move_to(
        self,
        mut key_file: D,
        passphrase: Option<&Opener>,
        key: &SigningKey,
        state: Option<(Attached, &[u8])>,
    ) -> Result<(Self, D)> {
        let (header, master) = new_header(key, passphrase, self.wrap_file.is_some())?;
        key_file.write(0, &header.blank_key_file())?;
        let generation = self.live.generation.wrapping_add(1);
        let new =
            Self::first((key_file, self.wrap_file), (header, master), generation, key, state)?;
        Ok((new, self.key_file))
    }

    /// Writes the first slot of a key file that has only its header.
    fn first(
        (key_file, wrap_file): (D, Option<D>),
        (header, master): (Header, MasterKey),
        generation: u64,
        key: &SigningKey,
        state: Option<(Attached, &[u8])>,
    ) -> Result<Self> {
        let (attached, plaintext) = plaintext_of(key, state)?;
        let (cell, body) = master.seal(&header.context(generation, key.period()), plaintext)?;
        let live = Slot::first(generation, key.period(), body.expose().len(), attached);
        let mut slots = Self { key_file, wrap_file, header, master, live };
        slots.write_live(cell.expose(), body.expose())?;
        Ok(slots)
    }

    pub(super) fn key_file(&self) -> &D {
        &self.key_file
    }

    /// Loads the key in the newest slot, and the state that is attached to it. Only if that succeeds
    /// is anything written, to finish an update that was interrupted.
    pub(super) fn open(
        key_file: D,
        open_wrap_file: impl FnOnce(&Header) -> Result<D>,
        passphrase: Option<&Opener>,
        registry: &Registry,
    ) -> Result<Opened<D>> {
        let image = key_file.read()?;
        let image = image.expose();
        let header = Header::read(image)?;
        let live = Slot::newest(&header, image)?;
        let wrap_file = if header.has_wrap_file { Some(open_wrap_file(&header)?) } else { None };
        let wrap_image = wrap_file.as_ref().map(D::read).transpose()?;
        let cells = wrap_image.as_ref().map_or(image, Secret::expose);
        let master = match &header.kdf {
            Some(kdf) => passphrase.ok_or(Error::PassphraseNeeded)?.unlock(kdf)?,
            None => MasterKey::unprotected(),
        };

        let undecryptable = || match header.has_wrap_file {
            true => Error::WrongWrapFile,
            false => Error::malformed("key file", "its slot does not decrypt"),
        };
        let cell = cells.get(live.cell()).ok_or_else(undecryptable)?;
        let body = &image[live.body.clone()];
        let context = header.context(live.generation, live.period);
        let plaintext = master.open(&context, cell, body).ok_or_else(undecryptable)?;
        let mut reader = Reader::new("key file", plaintext.expose());
        let state = if live.attached == Attached::Nothing { &[] } else { reader.sized()? };
        let attached = (live.attached, state.to_vec());
        let key = SigningKey::load(reader.take(reader.remaining())?, registry)?;
        // `inspect` reports the public key and the period from the unencrypted fields, so those
        // must match the secret that signs.
        if key.verifying_key().to_bytes() != header.public_key || key.period() != live.period {
            return Err(reader.malformed("its secret is not of the key and period that it names"));
        }

        let interrupted = has_leftovers(&live, image) || !is_blank(cells, live.other_head_block());
        let mut slots = Self { key_file, wrap_file, header, master, live };
        if interrupted {
            // Write the live slot again before wiping the other. After a failed sync it may exist
            // only in the page cache, and the system no longer knows that it has to write it.
            slots.write_live(cell, body)?;
            slots.wipe(slots.live.unused(image.len()))?;
        }
        Ok((slots, key, attached))
    }

    /// Saves `key`, with the `state` to attach if there is one, and wipes the old slot. After an
    /// error the files still hold the old or the new state, but the caller must open them again
    /// instead of using this value.
    pub(super) fn replace(
        &mut self,
        key: &SigningKey,
        state: Option<(Attached, &[u8])>,
    ) -> Result<()> {
        let context = self.header.context(self.live.generation.wrapping_add(1), key.period());
        let (attached, plaintext) = plaintext_of(key, state)?;
        let (cell, body) = self.master.seal(&context, plaintext)?;
        let next = self.live.next(key.period(), body.expose().len(), attached);
        let old = std::mem::replace(&mut self.live, next);
        self.write_live(cell.expose(), body.expose())?;
        self.wipe([old.head_block(), old.body])
    }

    /// Wipes the head of the spare slot again. Call it when an update has nothing to save: if the
    /// sync of an earlier wipe failed, the slot reads as blank but may still be on the disk.
    pub(super) fn repeat_wipe(&mut self) -> Result<()> {
        self.wipe([self.live.other_head_block()])
    }

    /// Writes and syncs the live slot. With a wrap file, the cell is synced there first, so that a
    /// crash cannot leave a whole slot without the cell that decrypts it.
    fn write_live(&mut self, mut cell: &[u8], body: &[u8]) -> Result<()> {
        Error::check_limit("bytes in a key file", self.live.body.end, MAX_FILE_LEN)?;
        let head_start = self.live.head_block().start;
        if let Some(wrap_file) = &mut self.wrap_file {
            wrap_file.write(head_start, cell)?;
            wrap_file.sync()?;
            cell = &[0; CELL_LEN];
        }
        self.key_file.write(self.live.body.start, body)?;
        self.key_file.write(head_start, self.live.head(&self.header, cell, body).expose())?;
        self.key_file.sync()
    }

    /// Zeroes `ranges` of the key file, and the spare cell of the wrap file.
    fn wipe(&mut self, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<()> {
        if let Some(wrap_file) = &mut self.wrap_file {
            zero(wrap_file, [self.live.other_head_block()])?;
        }
        zero(&mut self.key_file, ranges)
    }
}

fn new_header(
    key: &SigningKey,
    passphrase: Option<&Opener>,
    has_wrap_file: bool,
) -> Result<(Header, MasterKey)> {
    let (kdf, master) = passphrase.map(Opener::for_new_file).transpose()?.unzip();
    let header = Header::new(key.verifying_key().to_bytes(), kdf, has_wrap_file);
    Ok((header, master.unwrap_or_else(MasterKey::unprotected)))
}

/// What a slot's body encrypts, and what is attached to the key in it.
fn plaintext_of(key: &SigningKey, state: Option<(Attached, &[u8])>) -> Result<(Attached, Secret)> {
    let mut plaintext = Secret::zeroed(0);
    if let Some((_, state)) = state {
        plaintext.put_sized(state);
    }
    plaintext.put(key.save()?.expose());
    Ok((state.map_or(Attached::Nothing, |(attached, _)| attached), plaintext))
}

/// Whether the key file holds any part of a slot other than `live`.
pub(super) fn has_leftovers(live: &Slot, image: &[u8]) -> bool {
    !live.unused(image.len()).into_iter().all(|range| is_blank(image, range))
}

fn is_blank(image: &[u8], range: Range<usize>) -> bool {
    image.get(range).is_none_or(|bytes| bytes.iter().fold(0, |any, byte| any | byte) == 0)
}

fn zero(disk: &mut impl Disk, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<()> {
    for range in ranges.into_iter().filter(|range| !range.is_empty()) {
        disk.write(range.start, &vec![0; range.len()])?;
    }
    disk.sync()
}
