//! DSA (FIPS 186-4) with a 2048-bit modulus, a 256-bit order and SHA-256, and nonces by RFC 6979.
//!
//! A signature is `r ‖ s`, at full width.

use std::sync::LazyLock;

use aws_lc_rs::hmac::HMAC_SHA256;
use evosign_sys::big::Nat;

use super::group::{Equation, Group};
use super::{accept_if, rfc6979};
use crate::hash::Tag;
use crate::{Error, Result};

// By FIPS 186-4, A.1.1.2 and A.2.3 with index 1. The seed is the SHA-256 of `evosign/1/dsa-2048/19`,
// and 19 is the first number for which that gives a prime order.
const P: &str = "\
    981c54c75c17d45d20b491b2b44bd42666a2f6d74438307719396add1ca802db\
    13d0f09df4cf60b99b91a5b307220b5e9c1fb89f6482c448fabd220b117a30ed\
    5f1b1a0c983bccd1d1b935b7f34a2be7d0d7b49a8a88133db89b81ade074e78b\
    d89445e47b354c2a0f32a3feb1205ac35994c8ac8eba08cb8ea528f8e3709484\
    2595ee7fbe81f32616d96f0ce77b0b853a3dc8bb12c3797494e955920d54456c\
    2eaf1be29fe8abdf2a27a983fd9bcceb23a2b7a157efbfc6932c88017c4a3ea7\
    36da433c2603da047d2d00849a7c5068b14780f9b2c64f0c18c1af0d82301c08\
    c39b0cfe04cac7c2ce1abfb5482093a8626d0ec5fc37d53b1b7c1f763da080a5";
const Q: &str = "c3c9955972c74c709c275068f3f81bd040115fc7eacc3bd2968a6ffec5f57ce9";
const G: &str = "\
    140da31aac069e9dcb745b39d2398ee239f8bb9875c34ed96665f7c3d42332df\
    01cbae577133ba4139bf039739b456b637e46b84e5630bce499532fa9a73fe2e\
    3ca6d47210d3bb8cf3add794596f1c8fca9bf610ae30d997e8d299706156ec53\
    91dc20a6ba6c77e5434396dfa0fa7f161df081e4e3197666968538a4442307f6\
    a5b37d93c56688a5288fae43b359b555a0e4e4f15d3b3b699a7546609639d4e2\
    af3fe38bb2500767388a4179d9209d0909ca357257983b93aae757edde424688\
    c4c76348e4eb673f5531fe7c8192b224a803d513a362b15b1f789b8b5a348d50\
    43ec6cb6ae3a56a753b531590139c8237d89b88eb05157bf1f00591f726f846a";

static GROUP: LazyLock<Group> = LazyLock::new(|| Group::from_hex(P, Q, G));

pub(super) struct Dsa;

impl Equation for Dsa {
    const KEY_TAG: Tag = Tag::DSA_KEY;
    const SIGNATURE_LEN: usize = 64;

    fn group() -> &'static Group {
        &GROUP
    }

    fn sign(secret: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let Group { p, q, g } = &*GROUP;
        Ok(rfc6979::sign(q, HMAC_SHA256, secret, message, |nonce| p.pow(g, nonce)))
    }

    fn verify(y: &Nat, message: &[u8], signature: &[u8]) -> Result<()> {
        let Group { p, q, g } = &*GROUP;
        let in_range = |bytes| q.residue(bytes).filter(|number| !number.equals(&[0]));
        let (r, s) = signature.split_at(q.bytes());
        let (r, s) = in_range(r).zip(in_range(s)).ok_or(Error::BadSignature)?;
        let w = q.prime_inverse(&s);
        let [u1, u2] =
            [&rfc6979::digest(q, HMAC_SHA256, message), &r].map(|factor| q.mul(factor, &w));
        accept_if(q.reduce(&p.mul(&p.pow_public(g, &u1), &p.pow_public(y, &u2))).equals(&r))
    }
}
