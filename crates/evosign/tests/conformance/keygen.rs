//! From a seed to a key: C2SP det-keygen and NIST's ML-DSA vectors.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evosign::hazmat;
use evosign::rsa::KeySpec;

use crate::{json, unhex};

pub(crate) fn ecdsa() {
    let mut checked = 0;
    for vector in json("keygen/det-keygen-ecdsa.json").as_array().unwrap() {
        let name = match vector["curve"].as_str().unwrap() {
            "secp256r1" => "ecdsa-p256",
            "secp384r1" => "ecdsa-p384",
            _ => continue,
        };
        let [seed, pkcs8] = ["seed", "private_key_pkcs8"]
            .map(|field| STANDARD.decode(vector[field].as_str().unwrap()).unwrap());
        let key = hazmat::base_scheme(name).unwrap().generate(&seed).unwrap();
        // PKCS#8 ends with the scalar, five bytes of DER and the public point.
        let before_point = pkcs8.strip_suffix(key.public_key()).unwrap();
        assert!(before_point[..before_point.len() - 5].ends_with(key.expose_secret()), "{vector}");
        checked += 1;
    }
    assert_eq!(checked, 11);
}

pub(crate) fn ml_dsa() {
    let vectors = json("keygen/ml-dsa-keygen.json");
    assert_eq!(vectors.as_array().unwrap().len(), 15);
    for vector in vectors.as_array().unwrap() {
        let scheme =
            hazmat::base_scheme(&vector["parameterSet"].as_str().unwrap().to_lowercase()).unwrap();
        let (key, public_key) =
            (scheme.generate(&unhex(&vector["seed"])).unwrap(), unhex(&vector["pk"]));
        assert!(key.public_key() == public_key, "case {}", vector["tcId"]);
        let mut signature = vec![0; scheme.signature_len()];
        key.sign(b"message", &mut signature).unwrap();
        scheme.verifier(&public_key).verify(0, b"message", &signature).unwrap();
    }
}

pub(crate) fn rsa() {
    let vectors = json("keygen/det-keygen-rsa.json");
    assert_eq!(vectors.as_array().unwrap().len(), 21);
    for vector in vectors.as_array().unwrap() {
        let seed = STANDARD.decode(vector["seed"].as_str().unwrap()).unwrap();
        let spec = KeySpec::new(vector["bits"].as_u64().unwrap() as usize);
        let pem = hazmat::rsa_key_from_seed(&spec, &seed).unwrap().to_pem(None).unwrap();
        let lines = str::from_utf8(pem.expose()).unwrap().lines();
        let body: String = lines.filter(|line| !line.starts_with('-')).collect();
        assert!(body == vector["private_key_pkcs8"], "seed {}", vector["seed"]);
    }
}
