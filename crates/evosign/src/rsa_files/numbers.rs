//! The numbers of a key as PKCS#1 lists them (RFC 8017, appendix A.1).

use asn1_rs::{Any, Tag};
use der::Encode;
use der::asn1::UintRef;
use evosign_sys::Secret;
use evosign_sys::big::Nat;
use pkcs1::{OtherPrimeInfo, RsaPrivateKeyRef, RsaPublicKeyRef};

use super::secret_der;
use crate::primes::MAX_BITS;
use crate::rsa::{PrivateKey, PublicKey, ber, invalid_key, multiply};
use crate::{Error, Result};

pub(super) fn read_public(der: &[u8]) -> Result<PublicKey> {
    let numbers = ber::sequence(der).and_then(|(fields, _)| integers(&fields));
    let [modulus, exponent] = numbers
        .ok_or_else(|| invalid_key("its DER is damaged: it is not a modulus and an exponent"))?;
    PublicKey::new(modulus.as_bytes(), exponent.as_bytes())
}

pub(super) fn write_public(key: &PublicKey) -> der::Result<Vec<u8>> {
    let (modulus, exponent) = (key.modulus(), key.exponent());
    RsaPublicKeyRef { modulus: UintRef::new(&modulus)?, public_exponent: UintRef::new(&exponent)? }
        .to_der()
}

/// Computes again all that follows from the primes and `d`, and refuses a file that differs.
pub(super) fn read_private(der: &[u8]) -> Result<PrivateKey> {
    let file = private_numbers(der)
        .ok_or_else(|| invalid_key("its DER is damaged: it lacks the numbers of a private key"))?;
    let number = |uint: &UintRef| Nat::from_bytes(uint.as_bytes());
    let stated = PublicKey::new(file.modulus.as_bytes(), file.public_exponent.as_bytes())?;
    let exponent = number(&file.private_exponent);
    Error::check_limit("bits in a private exponent", exponent.bits(), MAX_BITS)?;
    // Java writes zeros where it does not know the primes.
    if number(&file.prime1).equals(&[0]) {
        let private = file.private_exponent.as_bytes();
        return PrivateKey::from_exponents(&stated.modulus(), &stated.exponent(), private);
    }

    let others = file.other_prime_infos.as_deref().unwrap_or_default();
    let primes =
        [&file.prime1, &file.prime2].into_iter().chain(others.iter().map(|other| &other.prime));
    let (public, crt) = multiply(&primes.map(number).collect::<Vec<_>>(), &stated.exponent)?;
    if public != stated {
        return Err(invalid_key("it is damaged: its primes do not make its modulus"));
    }
    let key = PrivateKey::with_exponent(public, crt, exponent)?;

    let exponents = [&file.exponent1, &file.exponent2]
        .into_iter()
        .chain(others.iter().map(|other| &other.exponent));
    let coefficients =
        [&file.coefficient].into_iter().chain(others.iter().map(|other| &other.coefficient));
    let computed = key.prime_exponents().chain(key.crt().coefficients());
    if !exponents.chain(coefficients).zip(computed).all(|(stated, own)| own.equals(&number(stated)))
    {
        return Err(invalid_key("it is damaged: its CRT values do not follow from its primes"));
    }
    Ok(key)
}

pub(super) fn write_private(key: &PrivateKey) -> Result<Secret> {
    if key.prime_bits().is_none() {
        return Err(Error::Unsupported("an RSA key without its primes cannot be saved"));
    }
    let bytes = |number: &Nat| {
        let mut bytes = Secret::zeroed(8 * number.len());
        number.write(bytes.expose_mut());
        bytes
    };
    let public = key.public_key();
    let whole = [public.modulus.value(), &public.exponent, &key.exponent].map(bytes);
    let primes: Vec<_> = key.primes().map(bytes).collect();
    let exponents: Vec<_> = key.prime_exponents().map(|exponent| bytes(&exponent)).collect();
    let coefficients: Vec<_> = key.crt().coefficients().map(|inverse| bytes(&inverse)).collect();

    let (whole, primes) = (uints(&whole)?, uints(&primes)?);
    let (exponents, coefficients) = (uints(&exponents)?, uints(&coefficients)?);
    let other = |at: usize| OtherPrimeInfo {
        prime: primes[at],
        exponent: exponents[at],
        coefficient: coefficients[at - 1],
    };
    secret_der(&RsaPrivateKeyRef {
        modulus: whole[0],
        public_exponent: whole[1],
        private_exponent: whole[2],
        prime1: primes[0],
        prime2: primes[1],
        exponent1: exponents[0],
        exponent2: exponents[1],
        coefficient: coefficients[0],
        other_prime_infos: (primes.len() > 2).then(|| (2..primes.len()).map(other).collect()),
    })
}

fn private_numbers(der: &[u8]) -> Option<RsaPrivateKeyRef<'_>> {
    let (fields, _) = ber::sequence(der)?;
    let (usual, further) = fields.split_at_checked(9)?;
    let [_version, modulus, public_exponent, private_exponent, crt @ ..] = integers::<9>(usual)?;
    let [prime1, prime2, exponent1, exponent2, coefficient] = crt;
    let other_prime_infos = match further {
        [] => None,
        [list] => Some(ber::fields(list)?.iter().map(other_prime).collect::<Option<_>>()?),
        _ => return None,
    };
    Some(RsaPrivateKeyRef {
        modulus,
        public_exponent,
        private_exponent,
        prime1,
        prime2,
        exponent1,
        exponent2,
        coefficient,
        other_prime_infos,
    })
}

fn other_prime<'a>(info: &Any<'a>) -> Option<OtherPrimeInfo<UintRef<'a>>> {
    let [prime, exponent, coefficient] = integers(&ber::fields(info)?)?;
    Some(OtherPrimeInfo { prime, exponent, coefficient })
}

/// Reads exactly `N` integers. No number of a key is negative, so a top bit is a digit and never a
/// sign.
fn integers<'a, const N: usize>(fields: &[Any<'a>]) -> Option<[UintRef<'a>; N]> {
    let unsigned = |field| UintRef::new(ber::content(field, Tag::Integer)?).ok();
    fields.iter().map(unsigned).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn uints(numbers: &[Secret]) -> Result<Vec<UintRef<'_>>> {
    numbers.iter().map(|number| UintRef::new(number.expose()).map_err(Error::base)).collect()
}
