//! What a thief can read: every slot of a key file that still decrypts, and a process's memory.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

/// Follows `docs/formats.md`, for a key without a passphrase, and ignores the slots' checksums.
pub(crate) fn decrypt_slots(key_file: &[u8], cells: &[u8]) -> Vec<Vec<u8>> {
    let public_key_len = u32::from_be_bytes(key_file[20..24].try_into().unwrap()) as usize;
    let header_checksum = &key_file[24 + public_key_len + 2..][..32];
    let slot = |start: usize| {
        let (cell, fields) = (&cells[start..][..60], &key_file[start + 60..][..32]);
        let size = |at: usize| u64::from_be_bytes(fields[at..at + 8].try_into().unwrap()) as usize;
        let context = [b"evosign/1/slot\0", header_checksum, &fields[..16]].concat();
        let wrapping_key = decrypt(&[0; 32], &cell[..12], &context, &cell[12..])?;
        decrypt(&wrapping_key, &[0; 12], &context, &key_file[size(16)..][..size(24)])
    };
    [4096, 8192].into_iter().filter_map(slot).collect()
}

fn decrypt(key: &[u8], nonce: &[u8], context: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    let key = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).unwrap());
    let nonce = Nonce::try_assume_unique_for_key(nonce).unwrap();
    key.open_in_place(nonce, Aad::from(context), &mut sealed.to_vec())
        .ok()
        .map(|plain| plain.to_vec())
}

/// Every writable mapping: heaps, the stacks of all threads, and the locked pages.
pub(crate) fn memory(process: u32) -> Vec<Vec<u8>> {
    let memory = File::open(format!("/proc/{process}/mem")).unwrap();
    let maps = fs::read_to_string(format!("/proc/{process}/maps")).unwrap();
    // An emulator keeps the code that it has translated in a large one, which holds no data.
    let is_emulated = std::env::var_os("EVOSIGN_TEST_EMULATOR").is_some();
    let writable = if is_emulated { " rw-" } else { " rw" };
    let mappings = maps.lines().filter(|line| line.contains(writable)).map(|line| {
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        memory.read_exact_at(&mut bytes, start).unwrap();
        bytes
    });
    mappings.collect()
}
