//! Key files, wrap files, the sealer's state inside them, and the journal.
//!
//! An input's parts are a header, a slot's numbers, the slot's plaintext, and damage. The target
//! builds a key file with valid checksums and encryption from them, and then applies the damage. No
//! passphrase is given, so Argon2 never runs.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use evosign::file::Journal;
use evosign::log::{Logs, SealOptions, Sealer};
use evosign::store::{Access, KeyFile};
use evosign::{Error, hazmat};

use super::seals::SEALS;
use crate::credulous::{self, registry};
use crate::fixtures::{Scratch, read};
use crate::input::{join, parts, sized, tagged_hash};

const BLOCK: usize = 4096;
const CELL_LEN: usize = 60;
const MAGIC: &[u8] = b"evosign secret key\0\x01";

pub(super) fn check(input: &[u8]) -> bool {
    let [public, protection, numbers, plaintext, damage, seals] = parts(input);
    let [mut image, mut wrap] = files(public, protection, numbers, plaintext);
    for [file, high, low, mask] in damage.as_chunks().0 {
        let file = if file % 2 == 0 { &mut image } else { &mut wrap };
        let at = usize::from(u16::from_be_bytes([*high, *low])).min(file.len());
        match file.get_mut(at) {
            Some(byte) if *mask != 0 => *byte ^= mask,
            _ => file.truncate(at),
        }
    }
    let scratch = Scratch::new();
    let (path, wrap) = (scratch.write("key", &image), scratch.write("wrap", &wrap));
    let access = || Access::new().registry(registry()).wrap_file(&wrap);

    let journal = Journal::open(scratch.write("journal", input)).unwrap();
    let fingerprint = credulous::TRUSTED.keys()[0].key().fingerprint();
    let is_journal = journal.last_period(fingerprint).unwrap().is_some();

    let opened = KeyFile::open(&path, &access())
        .map(|file| (file.key().verifying_key().clone(), file.key().period()));
    match opened {
        Ok((key, period)) => {
            let shown = KeyFile::inspect(&path, &registry()).unwrap();
            assert_eq!((shown.key, shown.period, shown.interrupted), (key, period, false));
            assert_eq!(KeyFile::open(&path, &access()).unwrap().key().period(), period);
            true
        }
        // Open the sealer but do not seal, which would read whatever paths the state names.
        Err(Error::KeyHasChain) => {
            scratch.write(SEALS, seals);
            let (folder, logs) = (scratch.path("seals"), Logs::new([scratch.path("log")]));
            Sealer::open(&path, access(), folder, logs, SealOptions::new()).is_ok()
        }
        Err(error) => {
            assert!(scratch.read("key") == image, "a refusal changed the file");
            is_journal || matches!(error, Error::PassphraseNeeded)
        }
    }
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let key = credulous::key();
    let (public, state) = (key.verifying_key().to_bytes(), hazmat::export_secret(&key).unwrap());
    let seed = |protection: &[u8], generation: u64, damage: &[u8]| {
        let numbers = [generation, 0, 3 * BLOCK as u64, 0].map(u64::to_be_bytes);
        join(&[&public[..], protection, &numbers.as_flattened()[..28], state.expose(), damage])
    };
    let journal = format!("7\ttime\tname\tsha256:00\t{}\n", key.verifying_key().fingerprint());
    vec![
        seed(&[0, 0], 0, &[]),
        // With what an interrupted update leaves in the other slot.
        seed(&[0, 1], 1, &[0, 0x10, 0, 1, 1, 0x10, 0, 1]),
        seed(&[&[1; 61][..], &[0]].concat(), 0, &[]),
        sealing_key(&read("log/log.key"), &read(&format!("log/{SEALS}"))),
        new_sealing_key(),
        [read("counter.journal"), journal.into()].concat(),
    ]
}

/// A seed whose key holds a sealer's state in the current format, with one log being tracked.
fn new_sealing_key() -> Vec<u8> {
    let (scratch, access) = (Scratch::new(), || Access::new().registry(registry()));
    KeyFile::create(scratch.path("key"), credulous::key(), &access()).unwrap();
    let logs = Logs::new([scratch.write("log", b"one\n")]);
    let sealer = Sealer::open(
        scratch.path("key"),
        access(),
        scratch.path("seals"),
        logs,
        SealOptions::new(),
    );
    sealer.unwrap().seal().unwrap();
    sealing_key(&scratch.read("key"), &scratch.read(SEALS))
}

/// Decrypts the key file of a sealer into the parts that `check` takes, to make a seed.
fn sealing_key(image: &[u8], seals: &[u8]) -> Vec<u8> {
    let public = crate::input::take_sized(&mut &image[MAGIC.len()..]).unwrap();
    let checksum = &image[MAGIC.len() + 4 + public.len() + 2..][..32];
    let mut heads = image[BLOCK..3 * BLOCK].chunks(BLOCK);
    let (cell, numbers) = heads.find(|head| head[..12] != [0; 12]).unwrap().split_at(CELL_LEN);
    let start = u64::from_be_bytes(numbers[16..24].try_into().unwrap()) as usize;
    let len = u32::from_be_bytes(numbers[28..32].try_into().unwrap()) as usize;
    let open = |key: &[u8], nonce: &[u8], sealed: &[u8]| {
        let (nonce, mut sealed) =
            (Nonce::try_assume_unique_for_key(nonce).unwrap(), sealed.to_vec());
        cipher(key).open_in_place(nonce, context(checksum, numbers), &mut sealed).unwrap().to_vec()
    };
    let wrapping_key = open(&[0; 32], &cell[..12], &cell[12..]);
    let plaintext = open(&wrapping_key, &[0; 12], &image[start..][..len]);
    join(&[public, &[0, 0], &numbers[..28], &plaintext, &[], seals])
}

/// A key file with one slot, and its wrap file.
fn files(public: &[u8], protection: &[u8], numbers: &[u8], plaintext: &[u8]) -> [Vec<u8>; 2] {
    let header = [MAGIC, &sized(public), protection].concat();
    let checksum = tagged_hash("checksum", &[&header]);
    let mut numbers = numbers.to_vec();
    numbers.resize(28, 0);
    let seal = |key: &[u8], plaintext: &[u8]| {
        let (nonce, mut sealed) = (Nonce::assume_unique_for_key([0; 12]), plaintext.to_vec());
        let context = context(&checksum, &numbers);
        cipher(key).seal_in_place_append_tag(nonce, context, &mut sealed).unwrap();
        sealed
    };
    let cell = [vec![0; 12], seal(&[0; 32], &[1; 32])].concat();
    let body = seal(&[1; 32], plaintext);
    let mut head = [&cell[..], &numbers, &(body.len() as u32).to_be_bytes()].concat();
    head.extend(tagged_hash("checksum", &[&checksum, &head, &body]));

    let head_start = BLOCK * usize::from(1 + numbers[7] % 2);
    let body_start = usize::from(u16::from_be_bytes([numbers[22], numbers[23]]));
    let wrap_header = [b"evosign wrap file\0\x01", &tagged_hash("key-id", &[public])[..]].concat();
    [
        laid_out(&[
            (0, &[&header[..], &checksum].concat()),
            (head_start, &head),
            (body_start, &body),
        ]),
        laid_out(&[(0, &wrap_header), (head_start, &cell)]),
    ]
}

fn laid_out(pieces: &[(usize, &Vec<u8>)]) -> Vec<u8> {
    let mut file = vec![0; 3 * BLOCK];
    for (start, piece) in pieces {
        file.resize(file.len().max(start + piece.len()), 0);
        file[*start..][..piece.len()].copy_from_slice(piece);
    }
    file
}

fn cipher(key: &[u8]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).unwrap())
}

fn context(checksum: &[u8], numbers: &[u8]) -> Aad<Vec<u8>> {
    Aad::from([b"evosign/1/slot\0", checksum, &numbers[..16]].concat())
}
