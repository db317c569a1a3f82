//! HMAC_DRBG with SHA-256 (SP 800-90A), as C2SP det-keygen instantiates it.
//!
//! Part of its state lives on the stack: use it only where the stack is zeroed afterwards.

use aws_lc_rs::hmac::{Context, HMAC_SHA256, Key};

pub(super) struct HmacDrbg {
    key: Key,
    value: [u8; 32],
    /// The update after a draw is put off, since most keys need only one draw.
    drawn: bool,
}

impl HmacDrbg {
    pub(super) fn new(seed: &[u8], label: &[u8]) -> Self {
        let mut drbg = Self { key: Key::new(HMAC_SHA256, &[0; 32]), value: [1; 32], drawn: false };
        drbg.update(&[&[0], seed, label]);
        drbg.update(&[&[1], seed, label]);
        drbg
    }

    pub(super) fn draw(&mut self, out: &mut [u8]) {
        if std::mem::replace(&mut self.drawn, true) {
            self.update(&[&[0]]);
        }
        for chunk in out.chunks_mut(32) {
            self.value = self.mac(&[]);
            chunk.copy_from_slice(&self.value[..chunk.len()]);
        }
    }

    fn update(&mut self, input: &[&[u8]]) {
        self.key = Key::new(HMAC_SHA256, &self.mac(input));
        self.value = self.mac(&[]);
    }

    fn mac(&self, input: &[&[u8]]) -> [u8; 32] {
        let mut context = Context::with_key(&self.key);
        context.update(&self.value);
        input.iter().for_each(|part| context.update(part));
        context.sign().as_ref().try_into().expect("HMAC-SHA-256 has 32 bytes")
    }
}
