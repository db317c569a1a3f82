//! The signing equation of DSA and ECDSA, with the nonce derived from the key and the message.
//!
//! The bit length of the group's order must be a multiple of 8, as it is for every group here.

use aws_lc_rs::hmac::Algorithm;
use evosign_sys::big::{Modulus, Nat};

use crate::hmac_drbg::HmacDrbg;

/// Signs in a group of prime `order`, and returns `r ‖ s`. `commit` maps a nonce to the number that
/// is reduced to give `r`: `g^k` for DSA, the x coordinate of `kG` for ECDSA.
pub(super) fn sign(
    order: &Modulus,
    hash: Algorithm,
    secret: &[u8],
    message: &[u8],
    commit: impl Fn(&Nat) -> Nat,
) -> Vec<u8> {
    let (digest, len) = (digest(order, hash, message), order.bytes());
    let mut nonces = HmacDrbg::with(hash, secret, &digest.publish(len));
    loop {
        let nonce = nonces.draw_below(order.value());
        let r = order.reduce(&commit(&nonce));
        let sum = order.add(&digest, &order.mul(&r, &Nat::from_bytes(secret)));
        let s = order.mul(&sum, &order.prime_inverse(&nonce));
        if !r.equals(&[0]) && !s.equals(&[0]) {
            return [r.publish(len), s.publish(len)].concat();
        }
    }
}

/// The start of the message's hash, modulo `order`.
pub(super) fn digest(order: &Modulus, hash: Algorithm, message: &[u8]) -> Nat {
    let digest = aws_lc_rs::digest::digest(hash.digest_algorithm(), message);
    let digest = digest.as_ref();
    order.reduce(&Nat::from_bytes(&digest[..digest.len().min(order.bytes())]))
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::hmac::*;
    use serde_json::Value;

    use super::*;
    use crate::base::ecdsa::{P256, P384};
    use crate::base::group::Group;

    /// Here and not among the conformance tests, since the bases fix the group and the hash.
    #[test]
    #[ignore = "needs EVOSIGN_TEST_DATA"]
    fn the_vectors_of_the_rfc() {
        let workspace = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let path = workspace
            .join(std::env::var_os("EVOSIGN_TEST_DATA").unwrap())
            .join("keygen/rfc6979.json");
        let vectors: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut checked = 0;
        let mut check = |key: &Value, order: &Modulus, commit: &dyn Fn(&Nat) -> Nat| {
            let padded = |value: &Value| format!("{:0>1$}", text(value), 2 * order.bytes());
            for case in key["cases"].as_array().unwrap() {
                let hash = match &*text(&case["hash"]) {
                    "SHA-1" => HMAC_SHA1_FOR_LEGACY_USE_ONLY,
                    "SHA-224" => HMAC_SHA224,
                    "SHA-256" => HMAC_SHA256,
                    "SHA-384" => HMAC_SHA384,
                    _ => HMAC_SHA512,
                };
                let secret = hex::decode(padded(&key["x"])).unwrap();
                let made = super::sign(
                    order,
                    hash,
                    &secret,
                    text(&case["message_ascii"]).as_bytes(),
                    commit,
                );
                assert_eq!(hex::encode(made), padded(&case["r"]) + &padded(&case["s"]));
                checked += 1;
            }
        };
        for key in vectors["dsa"].as_array().unwrap() {
            let Group { p, q, g } =
                Group::from_hex(&text(&key["p"]), &text(&key["q"]), &text(&key["g"]));
            check(key, &q, &|nonce| p.pow(&g, nonce));
        }
        for key in vectors["ecdsa"].as_array().unwrap() {
            let ecdsa = match &*text(&key["curve"]) {
                "secp256r1" => P256,
                "secp384r1" => P384,
                _ => continue,
            };
            check(key, &ecdsa.order(), &|nonce| ecdsa.curve.generator_multiple_x(nonce));
        }
        assert_eq!(checked, 40);
    }
}
