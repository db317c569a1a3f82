//! ISO 9796-2 signatures, to and from Bouncy Castle.

use std::path::Path;

use evosign::hazmat;
use evosign::rsa::{Encoding, Hash, KeySpec, Padding, Trailer};

use crate::sandbox::{Ran, Sandbox};

/// Names `bcprov`'s jar, absolutely or from the workspace.
pub(crate) const JAR: &str = "EVOSIGN_TEST_BOUNCY_CASTLE";

pub(crate) fn iso9796_goes_both_ways() {
    let key = hazmat::rsa_key_from_seed(&KeySpec::new(2048), &[4; 32]).unwrap();
    let (sandbox, public) = (Sandbox::new(), key.public_key());
    let (mut cases, mut lines) = (Vec::new(), String::new());
    for hash in
        [Hash::Sha224, Hash::Sha256, Hash::Sha384, Hash::Sha512, Hash::Sha512_224, Hash::Sha512_256]
    {
        for trailer in [Trailer::Implicit, Trailer::Explicit] {
            let encoding = Encoding::new(Padding::Iso9796).hash(hash).trailer(trailer);
            let capacity = public.capacity(&encoding).unwrap();
            for len in (0..4).chain(capacity - 40..capacity + 40).chain([5000]) {
                // Starts that could be taken for padding.
                let start = [0x00, 0xba, 0xbb, 0x4a, 0x17][cases.len() % 5];
                let message: Vec<_> = (0..len).map(|at| start ^ (at / 3) as u8).collect();
                let signature = key.sign(&encoding, &message[..]).unwrap();
                lines += &format!(
                    "{hash},{trailer},{},{}\n",
                    hex::encode(&message),
                    hex::encode(&signature)
                );
                cases.push((hash, trailer, capacity.min(len), message, signature));
            }
        }
    }
    assert!(cases.iter().filter(|case| case.4[0] == 0).count() >= 2, "no leading zero was met");
    sandbox.write("key.pem", key.to_pem(None).unwrap().expose());
    sandbox.write("cases", lines);

    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut java = sandbox.command("java", "-cp");
    java.arg(here.join("../..").join(std::env::var_os(JAR).unwrap()));
    java.arg(here.join("tests/with_tools/Iso9796Peer.java")).args(["key.pem", "cases"]);
    let answers = Ran::from(java.output().unwrap()).expect(0, "").stdout;
    assert_eq!(answers.lines().count(), cases.len());
    for ((hash, trailer, held, message, signature), answer) in
        cases.into_iter().zip(answers.lines())
    {
        let (theirs, verdict) = answer.split_once(',').unwrap();
        // It signs the empty message as we do, but then refuses even its own signature.
        let expected = format!("{},{}", !message.is_empty(), hex::encode(&message[..held]));
        assert_eq!(verdict, expected, "{hash} {}", message.len());
        let theirs = hex::decode(theirs).unwrap();
        let (recovered, accepted) =
            public.recover(&Encoding::new(Padding::Iso9796), &theirs, &message[held..]).unwrap();
        assert_eq!((recovered, accepted.hash, accepted.trailer), (message, hash, Some(trailer)));
        assert_eq!(theirs, signature);
    }
}
