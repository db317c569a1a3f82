//! Parses the arguments of `effs(k, t, ...)`: an optional modulus size, then switches.

use crate::primes::check_modulus_size;
use crate::scheme::expression::{Argument, invalid};
use crate::{Error, Result};

pub(super) const MAX_K: usize = 256;
const MAX_T: u64 = 16;
const MAX_TABLE_BYTES: usize = 256 << 20;
const USAGE: &str = "`effs` is written effs(k, t) or effs(k, t, bits), then any of large-keys, no-levels, \
                     no-crt, tables(bits) and verifier-tables(bits)";

#[derive(Clone, Copy)]
pub(super) struct Params {
    pub(super) k: usize,
    pub(super) t: usize,
    pub(super) bits: usize,
    /// The squares are small primes.
    pub(super) small_keys: bool,
    /// Signatures carry the commitments of all rows but the first.
    pub(super) levelled: bool,
    pub(super) crt: bool,
    /// How many factors each entry of the signer's table covers. 1 means no table.
    pub(super) signer_window: usize,
    pub(super) verifier_window: usize,
}

impl Params {
    pub(super) fn parse(arguments: &[Argument]) -> Result<Self> {
        use Argument::Number;
        let (k, t, bits, switches) = match arguments {
            [Number(k), Number(t), Number(bits), switches @ ..] => (*k, *t, *bits, switches),
            [Number(k), Number(t), switches @ ..] => (*k, *t, 2048, switches),
            _ => return Err(invalid(USAGE)),
        };
        if !(1..=MAX_K as u64).contains(&k) || !(1..=MAX_T).contains(&t) {
            return Err(invalid(format!("in effs(k, t), k is 1 to {MAX_K} and t is 1 to {MAX_T}")));
        }
        let [k, t, bits] = [k, t, bits].map(|number| number as usize);
        check_modulus_size(bits)?;
        if !bits.is_multiple_of(16) {
            return Err(invalid("the modulus of `effs` has a multiple of 16 bits"));
        }
        let mut params = Self {
            k,
            t,
            bits,
            small_keys: true,
            levelled: t > 1,
            crt: true,
            signer_window: 8,
            verifier_window: 1,
        };
        let window = |bits: &[Argument]| match bits {
            &[Number(bits @ (0 | 4 | 8 | 12 | 16))] => Ok(bits.max(1) as usize),
            _ => Err(invalid("a table of `effs` has 4, 8, 12 or 16 bits, or 0 for none")),
        };
        for switch in switches {
            match switch.call() {
                Some(("large-keys", [])) => params.small_keys = false,
                Some(("no-levels", [])) => params.levelled = false,
                Some(("no-crt", [])) => params.crt = false,
                Some(("tables", bits)) => params.signer_window = window(bits)?,
                Some(("verifier-tables", bits)) => params.verifier_window = window(bits)?,
                _ => return Err(invalid(USAGE)),
            }
        }
        let window = params.signer_window.max(params.verifier_window);
        let table_bytes = (k.div_ceil(window) << window) * params.number_len();
        Error::check_limit("bytes in a table of eFFS", table_bytes, MAX_TABLE_BYTES)?;
        Ok(params)
    }

    pub(super) fn number_len(&self) -> usize {
        self.bits / 8
    }

    pub(super) fn square_len(&self) -> usize {
        if self.small_keys { 2 } else { self.number_len() }
    }

    pub(super) fn challenge_len(&self) -> usize {
        (self.k * self.t).div_ceil(8)
    }
}
