//! HMAC_DRBG (SP 800-90A), as C2SP det-keygen and RFC 6979 instantiate it.
//!
//! Part of its state lives on the stack: use it only where the stack is zeroed afterwards.

use aws_lc_rs::hmac::{Algorithm, Context, HMAC_SHA256, Key, Tag};
use evosign_sys::Secret;
use evosign_sys::big::Nat;

use crate::{Error, Result};

const MAX_DIGEST_LEN: usize = 64;
const MIN_SEED_LEN: usize = 16;

pub(crate) struct HmacDrbg {
    key: Key,
    value: [u8; MAX_DIGEST_LEN],
    len: usize,
    /// A draw has been made, and the state update that follows it is still due. It waits for the
    /// next draw, since most keys need only one.
    drawn: bool,
}

impl HmacDrbg {
    /// With SHA-256.
    pub(crate) fn new(seed: &[u8], label: &[u8]) -> Self {
        Self::with(HMAC_SHA256, seed, label)
    }

    /// Like `new`, for deriving a key: refuses a seed that is short enough to guess.
    pub(crate) fn for_key(seed: &[u8], label: &[u8]) -> Result<Self> {
        match seed.len() {
            MIN_SEED_LEN.. => Ok(Self::new(seed, label)),
            _ => Err(Error::base("a seed has at least 16 bytes")),
        }
    }

    pub(crate) fn with(algorithm: Algorithm, seed: &[u8], label: &[u8]) -> Self {
        let len = algorithm.digest_algorithm().output_len();
        let key = Key::new(algorithm, &[0; MAX_DIGEST_LEN][..len]);
        let mut drbg = Self { key, value: [1; MAX_DIGEST_LEN], len, drawn: false };
        drbg.update(&[&[0], seed, label]);
        drbg.update(&[&[1], seed, label]);
        drbg
    }

    pub(crate) fn draw(&mut self, out: &mut [u8]) {
        if std::mem::replace(&mut self.drawn, true) {
            self.update(&[&[0]]);
        }
        for chunk in out.chunks_mut(self.len) {
            self.next_value();
            chunk.copy_from_slice(&self.value[..chunk.len()]);
        }
    }

    /// One draw of whole bytes, big-endian, without the bits above `bits`.
    pub(crate) fn draw_number(&mut self, bits: usize) -> Nat {
        let mut bytes = Secret::zeroed(bits.div_ceil(8));
        self.draw(bytes.expose_mut());
        let mut number = Nat::from_bytes(bytes.expose());
        number.keep_bits(bits);
        number
    }

    /// The first draw of the size of `bound` that is above zero and below it.
    pub(crate) fn draw_below(&mut self, bound: &Nat) -> Nat {
        let bits = bound.bits();
        loop {
            let number = self.draw_number(bits);
            if number.is_below(bound) && !number.equals(&[0]) {
                return number;
            }
        }
    }

    fn update(&mut self, input: &[&[u8]]) {
        self.key = Key::new(self.key.algorithm(), self.mac(input).as_ref());
        self.next_value();
    }

    fn next_value(&mut self) {
        let value = self.mac(&[]);
        self.value[..self.len].copy_from_slice(value.as_ref());
    }

    fn mac(&self, input: &[&[u8]]) -> Tag {
        let mut context = Context::with_key(&self.key);
        context.update(&self.value[..self.len]);
        input.iter().for_each(|part| context.update(part));
        context.sign()
    }
}
