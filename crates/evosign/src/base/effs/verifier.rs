//! Verifying, a row at a time. Everything here is public.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use evosign_sys::big::{Modulus, Nat};

use super::Params;
use super::challenge::{Row, challenge};
use super::products::{Products, SmallProducts};
use crate::Result;
use crate::base::{accept_if, modulus_of_size};
use crate::plugin::BaseVerifier;

pub(super) struct Verifier {
    params: Params,
    pub(super) modulus: Modulus,
    /// `(n - 1) / 2`. An answer `y` and `n - y` would both verify, so only the smaller is accepted,
    /// which keeps signatures from being altered.
    pub(super) greatest_answer: Nat,
    squares: Squares,
}

enum Squares {
    /// Squares that are small primes. The vector caches, for each width of their product, the
    /// factor that undoes the divisions of Montgomery multiplication.
    Small(SmallProducts, Vec<OnceLock<Nat>>),
    Large(Products),
}

impl Verifier {
    pub(super) fn new(params: Params, public_key: &[u8]) -> Option<Self> {
        let (modulus, squares) = public_key.split_at_checked(params.number_len())?;
        let modulus = modulus_of_size(modulus, params.bits)?;
        let squares = if params.small_keys {
            let squares = squares.as_chunks().0.iter().copied().map(u16::from_be_bytes);
            let scales = (0..=params.k.div_ceil(4)).map(|_| OnceLock::new()).collect();
            Squares::Small(SmallProducts::new(squares.collect(), params.verifier_window), scales)
        } else {
            let squares = squares.chunks(params.number_len()).map(|square| modulus.residue(square));
            let squares: Vec<_> = squares.collect::<Option<_>>()?;
            Squares::Large(Products::new(
                &modulus,
                &modulus.to_montgomery(&[1]),
                &squares,
                params.verifier_window,
            ))
        };
        Some(Self { params, greatest_answer: modulus.value().half(), modulus, squares })
    }

    /// The commitment that `answer` leads to, unless either is out of range.
    pub(super) fn commitment(&self, answer: &Nat, row: Row) -> Option<Nat> {
        let (modulus, mut commitment) = (&self.modulus, Nat::copy_of(answer));
        modulus.montgomery_square(&mut commitment);
        match &self.squares {
            Squares::Small(squares, scales) => {
                let product = squares.product(row);
                let scale = || modulus.times_r_squared(&[&*vec![0; product.len()], &[1]].concat());
                modulus
                    .montgomery_mul(&mut commitment, [&**scales[product.len()].get_or_init(scale)]);
                commitment = modulus.short_montgomery_mul(&commitment, &product);
            }
            Squares::Large(squares) => {
                squares.multiply(modulus, &mut commitment, row);
            }
        }
        // A zero commitment is refused, since an answer of zero would satisfy every challenge.
        (!self.greatest_answer.is_below(answer) && !commitment.equals(&[0])).then_some(commitment)
    }

    /// Checks the answers in `rows`. If they include row 0, also checks that the challenge is the
    /// hash of the message and the commitments.
    fn check(&self, message: &[u8], signature: &[u8], rows: RangeInclusive<usize>) -> Result<()> {
        let (params, len) = (&self.params, self.params.number_len());
        let (claimed, numbers) = signature.split_at(params.challenge_len());
        let (answers, carried) = numbers.split_at(params.t * len);
        let (mut holds, mut computed) = (true, Vec::with_capacity(len));
        for row in rows.clone() {
            let answer = Nat::from_bytes(&answers[row * len..][..len]);
            let commitment = self.commitment(&answer, Row::new(params, claimed, row));
            holds &= commitment.is_some();
            let commitment = commitment.unwrap_or(answer).publish(len);
            match row {
                1.. if params.levelled => holds &= commitment == carried[(row - 1) * len..][..len],
                _ => computed.extend(commitment),
            }
        }
        if rows.contains(&0) {
            holds &= challenge(params, message, &[&computed, carried]) == claimed;
        }
        accept_if(holds)?;
        match &self.squares {
            Squares::Small(squares, _) => squares.earn_table(),
            Squares::Large(squares) => squares.earn_table(&self.modulus),
        }
        Ok(())
    }
}

impl BaseVerifier for Verifier {
    fn verify(&self, _period: u64, message: &[u8], signature: &[u8]) -> Result<()> {
        self.check(message, signature, 0..=self.params.t - 1)
    }

    fn verify_levels(
        &self,
        period: u64,
        message: &[u8],
        signature: &[u8],
        levels: RangeInclusive<u32>,
    ) -> Result<()> {
        match (*levels.start() as usize, *levels.end() as usize) {
            (first @ 1.., last)
                if self.params.levelled && first <= last && last <= self.params.t =>
            {
                self.check(message, signature, first - 1..=last - 1)
            }
            _ => self.verify(period, message, signature),
        }
    }
}
