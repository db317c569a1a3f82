//! Every operation beside `num-bigint`, on seeded numbers that are rich in carries.

use num_bigint::BigUint;
use num_integer::Integer;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn numbers() -> impl Strategy<Value = Vec<u64>> {
    let limb = prop_oneof![any::<u64>(), Just(0), Just(1), Just(u64::MAX), Just(1 << 63)];
    prop::collection::vec(limb, 1..=18)
}

fn odd_numbers() -> impl Strategy<Value = Vec<u64>> {
    numbers().prop_map(|mut limbs| {
        limbs[0] |= 3;
        limbs
    })
}

fn big(limbs: &[u64]) -> BigUint {
    BigUint::from_bytes_be(&Nat::copy_of(limbs).publish(8 * limbs.len()))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn bytes_round_trip(bytes in prop::collection::vec(any::<u8>(), 0..40)) {
        let number = Nat::from_bytes(&bytes);
        prop_assert_eq!(big(&number), BigUint::from_bytes_be(&bytes));
        prop_assert_eq!(number.bits() as u64, big(&number).bits());
        prop_assert_eq!(number.publish(bytes.len()), bytes);
    }

    #[test]
    fn whole_numbers_agree(a in numbers(), b in odd_numbers()) {
        let (number, x, y) = (Nat::copy_of(&a), big(&a), big(&b));
        prop_assert_eq!(big(&number.times(&b)), &x * &y);
        prop_assert_eq!((number.is_below(&b), number.equals(&b)), (x < y, x == y));
        let (quotient, rest) = number.div_rem(&b);
        prop_assert_eq!((big(&quotient), big(&rest)), x.div_rem(&y));
        prop_assert_eq!(big(&number.gcd(&b)), x.gcd(&y));
        prop_assert_eq!(number.inverse_mod_odd(&b).map(|n| big(&n)), x.modinv(&y));
        if x.bits() > 1 {
            let inverse = Nat::copy_of(&b).odd_inverse_mod(&number);
            prop_assert_eq!(inverse.map(|n| big(&n)), y.modinv(&x));
        }
    }

    #[test]
    fn residues_agree(a in numbers(), b in numbers(), m in odd_numbers()) {
        let modulus = Modulus::new(&Nat::copy_of(&m)).unwrap();
        let (left, right, m) = (modulus.reduce(&a), modulus.reduce(&b), big(&m));
        let (x, y) = (big(&a) % &m, big(&b) % &m);
        prop_assert_eq!(&big(&left), &x);
        prop_assert_eq!(big(&modulus.add(&left, &right)), (&x + &y) % &m);
        prop_assert_eq!(big(&modulus.sub(&left, &right)), (&x + &m - &y) % &m);
        prop_assert_eq!(big(&modulus.mul(&left, &right)), &x * &y % &m);
        prop_assert_eq!(big(&modulus.square(&left)), &x * &x % &m);
        let r = BigUint::from(1u8) << (64 * left.len());
        prop_assert_eq!(big(&modulus.to_montgomery(&a)), &x * &r % &m);
        prop_assert_eq!(big(&modulus.times_r_squared(&a)), &x * &r * &r % &m);
        let short = big(&modulus.short_montgomery_mul(&left, &b));
        prop_assert!(short < m && (short << (64 * b.len())) % &m == &x * &y % &m);
        let power = x.modpow(&big(&b), &m);
        prop_assert_eq!(&big(&modulus.pow(&left, &b)), &power);
        prop_assert_eq!(&big(&modulus.pow_public(&left, &b)), &power);
        let pair = Modulus::pow_pair([(&modulus, &left, &b), (&modulus, &right, &a)]);
        prop_assert_eq!(pair.map(|n| big(&n)), [power, y.modpow(&big(&a), &m)]);
    }

    #[test]
    fn the_sieve_finds_what_division_finds(mut a in odd_numbers()) {
        a.resize(24, 1);
        let x = big(&a);
        let divisible = (3..1u32 << 16).step_by(2).any(|n| (&x % n).bits() == 0);
        prop_assert_eq!(has_small_factor(&a), divisible);
    }
}

#[test]
fn a_strong_pseudoprime_is_not_taken_for_a_prime() {
    assert!(is_prime(&[u64::MAX, u64::MAX >> 1], Origin::Chosen));
    assert!(!is_prime(&[3_825_123_056_546_413_051], Origin::Chosen));
}

#[test]
fn a_test_for_a_prime_is_broken_off_when_told_to_stop() {
    let test =
        |stop: bool| is_prime_unless(&[u64::MAX, u64::MAX >> 1], Origin::Chosen, &stop.into());
    assert_eq!((test(false), test(true)), (Some(true), None));
}
