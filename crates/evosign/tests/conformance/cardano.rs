//! Keys and signatures made by Haskell, by real block producers and by cardano-cli.

use evosign::cardano::{self, OperationalCertificate};
use evosign::{KeyOptions, Scheme, hazmat};
use serde_json::json;

use crate::{json, path, read, unhex};

pub(crate) fn haskell_vectors() {
    let index = json("cardano/haskell/index.json");
    let seed = unhex(&index["seed_hex"]).try_into().unwrap();
    let message = index["message_ascii"].as_str().unwrap().as_bytes();
    let files = index["files"].as_array().unwrap();
    assert_eq!(files.len(), 14);
    for file in files {
        let expected = read(&format!("cardano/haskell/{}", file["file"].as_str().unwrap()));
        let name = if file["scheme"] == "Sum" { "cardano" } else { "cardano-compact" };
        let scheme: Scheme = format!("{name}({})", file["depth"]).parse().unwrap();
        let period = file["period"].as_u64().unwrap();
        let mut key = hazmat::key_from_seed(&scheme, &seed, &KeyOptions::new()).unwrap();
        key.evolve_to(period).unwrap();
        let public = key.verifying_key();
        let vkey = unhex(&index["derived_vkey_by_depth"][file["depth"].to_string()]);
        assert_eq!(cardano::verification_key(public).unwrap()[..], vkey);

        if file["kind"] == "signature" {
            assert_eq!(cardano::sign(&key, message).unwrap(), expected, "{file}");
            assert!(cardano::verify(public, period, message, &expected).is_ok(), "{file}");
        } else {
            assert_eq!(hazmat::cardano::export_secret(&key).unwrap().expose(), expected, "{file}");
            let imported =
                hazmat::cardano::import_secret(&scheme, &expected, &KeyOptions::new()).unwrap();
            assert_eq!((imported.verifying_key(), imported.period()), (public, period), "{file}");
        }
    }
}

pub(crate) fn block_headers() {
    let headers = json("cardano/headers.json");
    assert_eq!(headers.as_array().unwrap().len(), 14);
    for header in headers.as_array().unwrap() {
        let number = |field: &str| header[field].as_u64().unwrap();
        let mut cbor = minicbor::Encoder::new(Vec::new());
        cbor.array(2).unwrap().array(4).unwrap().bytes(&unhex(&header["kes_vkey"])).unwrap();
        cbor.u64(number("opcert_counter")).unwrap().u64(number("opcert_start_period")).unwrap();
        cbor.bytes(&unhex(&header["opcert_signature_hex"])).unwrap();
        cbor.bytes(&unhex(&header["cold_vkey"])).unwrap();
        let parse = |cbor: &[u8]| {
            let envelope =
                json!({"type": "NodeOperationalCertificate", "cborHex": hex::encode(cbor)});
            OperationalCertificate::parse(envelope.to_string().as_bytes())
        };
        let certificate = parse(cbor.writer()).unwrap();
        cbor.writer_mut()[10] ^= 1;
        assert!(parse(cbor.writer()).is_err());

        let public =
            cardano::verifying_key(&"cardano".parse().unwrap(), certificate.kes_key).unwrap();
        let (body, signature) =
            (unhex(&header["header_body_hex"]), unhex(&header["kes_signature_hex"]));
        let period = number("slot") / number("slots_per_kes_period") - certificate.start_period;
        let valid =
            (0..=64).filter(|period| cardano::verify(&public, *period, &body, &signature).is_ok());
        assert_eq!(valid.collect::<Vec<_>>(), [period]);
        assert!(cardano::verify(&public, period, &body[1..], &signature).is_err());
    }
}

pub(crate) fn envelopes() {
    assert_eq!(path("cardano/envelopes").read_dir().unwrap().count(), 3);
    for (folder, scheme, has_certificate) in [
        ("cardano-wallet", "cardano", true),
        ("yaci-devkit", "cardano", true),
        ("cardano-cli-depth7", "cardano(7)", false),
    ] {
        let name = |file: &str| format!("cardano/envelopes/{folder}/{file}");
        let key = hazmat::cardano::read_signing_key(&read(&name("kes.skey")), &KeyOptions::new())
            .unwrap();
        let public = key.verifying_key();
        assert_eq!((public.scheme().as_str(), key.period()), (scheme, 0));
        let vkey = cardano::read_verification_key(&read(&name("kes.vkey"))).unwrap();
        assert_eq!(cardano::verification_key(public).unwrap(), vkey);
        if has_certificate {
            assert_eq!(
                OperationalCertificate::parse(&read(&name("node.opcert"))).unwrap().kes_key,
                vkey
            );
        }

        let skey = hazmat::cardano::write_signing_key(&key).unwrap().expose().to_vec();
        for (file, written) in
            [("kes.skey", skey), ("kes.vkey", cardano::write_verification_key(public).unwrap())]
        {
            let (ours, theirs) =
                (serde_json::from_slice::<serde_json::Value>(&written).unwrap(), json(&name(file)));
            assert_eq!(ours["cborHex"], theirs["cborHex"]);
            assert_eq!(ours["type"] == theirs["type"], scheme == "cardano");
        }
    }
}
