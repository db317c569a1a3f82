//! The product of the factors that a row picks, with or without precomputation.
//!
//! A row is part of the public challenge, so using it to index a table leaks no secret.

use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use evosign_sys::big::{Modulus, Nat};

use super::challenge::Row;
use super::params::MAX_K;

/// Residues of one modulus, all in Montgomery form.
pub(super) struct Products {
    /// A constant that is in every product. The table has it in its first group.
    scale: Nat,
    factors: Nat,
    table: Table<Nat>,
}

/// Numbers of 16 bits, which are multiplied without a modulus.
pub(super) struct SmallProducts {
    factors: Vec<u16>,
    table: Table<Vec<u64>>,
}

/// For each group of `window` factors, the product of every subset.
///
/// It is built only when it would have paid for itself, so a key that signs once builds none,
/// and no signer can make a verifier work out of proportion.
struct Table<T> {
    window: usize,
    uses: AtomicUsize,
    entries: OnceLock<T>,
}

impl<T> Table<T> {
    fn new(window: usize) -> Self {
        Self { window, uses: AtomicUsize::new(0), entries: OnceLock::new() }
    }

    /// Counts one use without the table, and calls `build` once the uses would have repaid it.
    fn earn(&self, build: impl FnOnce() -> T) {
        if self.window > 1 && self.entries.get().is_none() {
            let break_even = (1 << self.window) / (self.window / 2 - 1);
            if self.uses.fetch_add(1, Ordering::Relaxed) == break_even {
                self.entries.get_or_init(build);
            }
        }
    }

    /// Where the entries for `row` are, leaving out the empty subsets after the first.
    fn places(&self, row: Row) -> impl Iterator<Item = usize> {
        let groups = row
            .windows(self.window)
            .enumerate()
            .filter(|(group, subset)| *group == 0 || *subset != 0);
        groups.map(|(group, subset)| group << self.window | subset)
    }

    /// The steps that fill the table. Each `[entry, smaller, factor]` says that the entry at index
    /// `entry` is the entry at `smaller` times the factor at `factor`.
    fn recipe(&self, count: usize) -> impl Iterator<Item = [usize; 3]> {
        (0..count).step_by(self.window).enumerate().flat_map(move |(group, first)| {
            let base = group << self.window;
            (1usize..1 << self.window.min(count - first)).map(move |subset| {
                [
                    base | subset,
                    base | subset & (subset - 1),
                    first + subset.trailing_zeros() as usize,
                ]
            })
        })
    }

    fn len(&self, count: usize) -> usize {
        count.div_ceil(self.window) << self.window
    }
}

impl Products {
    pub(super) fn new(modulus: &Modulus, scale: &Nat, factors: &[Nat], window: usize) -> Self {
        let width = modulus.value().len();
        let mut all = Nat::zero(factors.len() * width);
        for (room, factor) in all.chunks_mut(width).zip(factors) {
            room.copy_from_slice(&modulus.to_montgomery(factor));
        }
        Self { scale: modulus.to_montgomery(scale), factors: all, table: Table::new(window) }
    }

    /// Multiplies a residue by the scale and by what `row` picks.
    pub(super) fn multiply(&self, modulus: &Modulus, residue: &mut [u64], row: Row) {
        let width = residue.len();
        let Some(entries) = self.table.entries.get() else {
            let picked = row.picks().map(|at| &self.factors[at * width..][..width]);
            return modulus.montgomery_mul(residue, picked.chain([&*self.scale]));
        };
        let picked: Vec<_> =
            self.table.places(row).map(|at| &entries[at * width..][..width]).collect();
        // Prefetch: reading all entries first lets their cache misses overlap, instead of stalling
        // each multiplication in turn.
        black_box(
            picked.iter().flat_map(|entry| entry.iter().step_by(8)).fold(0, |all, limb| all ^ limb),
        );
        modulus.montgomery_mul(residue, picked);
    }

    /// Counts one use towards the table, and builds the table once it would have paid off.
    pub(super) fn earn_table(&self, modulus: &Modulus) {
        self.table.earn(|| {
            let width = modulus.value().len();
            let count = self.factors.len() / width;
            let (mut entries, one) =
                (Nat::zero(self.table.len(count) * width), modulus.to_montgomery(&[1]));
            entries
                .chunks_mut(width << self.table.window)
                .for_each(|group| group[..width].copy_from_slice(&one));
            entries[..width].copy_from_slice(&self.scale);
            for [entry, smaller, factor] in
                self.table.recipe(count).map(|places| places.map(|at| at * width))
            {
                entries.copy_within(smaller..smaller + width, entry);
                modulus.montgomery_mul(
                    &mut entries[entry..][..width],
                    [&self.factors[factor..][..width]],
                );
            }
            entries
        });
    }
}

impl SmallProducts {
    pub(super) fn new(factors: Vec<u16>, window: usize) -> Self {
        Self { factors, table: Table::new(window) }
    }

    /// The whole product, in limbs.
    pub(super) fn product(&self, row: Row) -> Vec<u64> {
        let mut product = Vec::with_capacity(MAX_K / 4 + 4);
        product.push(1);
        if let Some(entries) = self.table.entries.get() {
            let width = self.table.window / 4;
            self.table
                .places(row)
                .for_each(|at| multiply(&mut product, &entries[at * width..][..width]));
            return product;
        }
        let last = row.picks().fold(1u64, |limb, at| {
            let factor = self.factors[at].into();
            limb.checked_mul(factor).unwrap_or_else(|| {
                multiply(&mut product, &[limb]);
                factor
            })
        });
        multiply(&mut product, &[last]);
        product
    }

    pub(super) fn earn_table(&self) {
        self.table.earn(|| {
            let width = self.table.window / 4;
            let mut entries = vec![0; self.table.len(self.factors.len()) * width];
            entries.chunks_mut(width << self.table.window).for_each(|group| group[0] = 1);
            for [entry, smaller, factor] in self.table.recipe(self.factors.len()) {
                let mut product = entries[smaller * width..][..width].to_vec();
                multiply(&mut product, &[self.factors[factor].into()]);
                entries[entry * width..][..product.len()].copy_from_slice(&product);
            }
            entries
        });
    }
}

/// Multiplies `product` by `factor` in place. The time depends on the values, so both must be
/// public.
fn multiply(product: &mut Vec<u64>, factor: &[u64]) {
    if let [limb] = *factor {
        let carry = product.iter_mut().fold(0, |carry, own| {
            let wide = u128::from(*own) * u128::from(limb) + carry;
            *own = wide as u64;
            wide >> 64
        });
        if carry != 0 {
            product.push(carry as u64);
        }
        return;
    }
    let len = product.len();
    product.resize(len + factor.len(), 0);
    for at in (0..len).rev() {
        let (limb, mut carry) = (std::mem::take(&mut product[at]), 0);
        for (offset, sum) in product[at..].iter_mut().enumerate() {
            let part = match factor.get(offset) {
                Some(factor) => u128::from(limb) * u128::from(*factor),
                None if carry == 0 => break,
                None => 0,
            };
            let wide = part + u128::from(*sum) + carry;
            (*sum, carry) = (wide as u64, wide >> 64);
        }
    }
    while product.len() > 1 && product.last() == Some(&0) {
        product.pop();
    }
}
