//! RSA keys and signatures that break the rules of their encoding, beside what `openssl` makes of
//! them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::sandbox::Sandbox;

const RSA_OID: &str = "2a864886f70d010101";
const SHA256_OID: &str = "608648016503040201";

/// One way to break DER: in the lengths, or in the zeros before integers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    NoLeadingZero,
    ExtraZeros,
    LongLengths,
    IndefiniteLengths,
}

impl Habit {
    fn field(self, tag: u8, content: &[u8]) -> Vec<u8> {
        let len = content.len();
        match (self, len) {
            (Self::IndefiniteLengths, _) if tag == 0x30 => {
                [&[tag, 0x80], content, &[0, 0]].concat()
            }
            (Self::LongLengths, _) => {
                [&[tag, 0x84], &(len as u32).to_be_bytes()[..], content].concat()
            }
            (_, ..0x80) => [&[tag, len as u8], content].concat(),
            (_, ..0x100) => [&[tag, 0x81, len as u8], content].concat(),
            _ => [&[tag, 0x82], &(len as u16).to_be_bytes()[..], content].concat(),
        }
    }

    fn sequence(self, fields: &[&[u8]]) -> Vec<u8> {
        self.field(0x30, &fields.concat())
    }

    fn integers(self, numbers: &[Vec<u8>]) -> Vec<u8> {
        let integer = |number: &Vec<u8>| {
            let zeros = match self {
                Self::NoLeadingZero => 0,
                Self::ExtraZeros => 3,
                _ => usize::from(number[0] >= 0x80),
            };
            self.field(2, &[&vec![0; zeros][..], number].concat())
        };
        self.field(0x30, &numbers.iter().flat_map(integer).collect::<Vec<_>>())
    }

    fn algorithm(self, oid: &str) -> Vec<u8> {
        self.sequence(&[&self.field(6, &hex::decode(oid).unwrap()), &[5, 0]])
    }
}

/// Writes `der` as it is and in PEM, and returns the names of the two files.
fn write_both(sandbox: &Sandbox, label: &str, der: &[u8]) -> [&'static str; 2] {
    let lines: Vec<_> = der.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    sandbox.write(
        "odd.pem",
        format!("-----BEGIN {label}-----\n{}-----END {label}-----\n", lines.concat()),
    );
    sandbox.write("odd.der", der);
    ["odd.pem", "odd.der"]
}

pub(crate) fn keys_that_break_der_read_as_in_openssl() {
    let sandbox = Sandbox::new();
    // The exponent is 0x800001, so its top bit is set, like that of the modulus.
    let fingerprint =
        &sandbox.ok("rsa keygen -o k --bits 2048 --exponent 8388609 --json").json()["fingerprint"];
    sandbox.shell(
        "openssl dgst -sign k.pem -out sig a
         openssl rsa -in k.pem -traditional | openssl asn1parse | sed -n 's/.*INTEGER *://p' > numbers",
    );
    let numbers: Vec<_> =
        sandbox.text("numbers").lines().map(|it| hex::decode(it).unwrap()).collect();
    for habit in
        [Habit::NoLeadingZero, Habit::ExtraZeros, Habit::LongLengths, Habit::IndefiniteLengths]
    {
        let (public, algorithm) = (habit.integers(&numbers[1..3]), habit.algorithm(RSA_OID));
        let key_bits = habit.field(3, &[&[0], &public[..]].concat());
        let spki = habit.sequence(&[&algorithm, &key_bits]);
        let old_spki = habit.sequence(&[&habit.algorithm("55080101"), &key_bits]);
        let (name, date) = (habit.sequence(&[]), habit.field(0x17, b"200101000000Z"));
        let validity = habit.sequence(&[&date, &date]);
        let signed = habit.sequence(&[&[2, 1, 1], &algorithm, &name, &validity, &name, &spki]);
        let certificate = habit.sequence(&[&signed, &algorithm, &[3, 2, 0, 0]]);
        for (label, der, reader) in [
            ("RSA PUBLIC KEY", &public, "rsa -RSAPublicKey_in -pubout"),
            ("PUBLIC KEY", &spki, "pkey -pubin"),
            ("PUBLIC KEY", &old_spki, "pkey -pubin"),
            ("CERTIFICATE", &certificate, "x509 -pubkey -noout"),
        ] {
            for file in write_both(&sandbox, label, der) {
                println!("{habit:?}, {label}, {file}");
                sandbox.shell(&format!(
                    "openssl {reader} -in {file} -inform {} | cmp - k.pub.pem",
                    &file[4..]
                ));
                let verify = format!("rsa verify --json -p {file} --padding pkcs1 -s sig");
                assert_eq!(&sandbox.ok(&format!("{verify} a")).json()["fingerprint"], fingerprint);
                sandbox.refuses(&format!("{verify} b"), 1, "not valid");
                assert_eq!(
                    sandbox.ok(&format!("inspect --json {file}")).json()["kind"],
                    "rsa-public-key"
                );
            }
            sandbox.write("cut", &der[..der.len() - 1]);
            sandbox.refuses("rsa verify -p cut --padding pkcs1 -s sig a", 2, "cut short");
        }

        // OpenSSL refuses these, or reads another exponent.
        let overflowing_tag =
            [&[0x1f, 0x90, 0x80, 0x80, 0x80][..], &habit.field(2, &numbers[2])].concat();
        let third_field = [&habit.field(6, &hex::decode(RSA_OID).unwrap())[..], &[5, 0, 5, 0]];
        let unused_bit = [&[1], &Habit::ExtraZeros.integers(&numbers[1..3])[..]].concat();
        for der in [
            habit.sequence(&[&habit.field(2, &numbers[1]), &overflowing_tag]),
            habit.sequence(&[&habit.sequence(&third_field), &key_bits]),
            habit.sequence(&[&algorithm, &habit.field(3, &unused_bit)]),
        ] {
            sandbox.write("bad", der);
            sandbox.refuses("rsa verify -p bad --padding pkcs1 -s sig a", 2, "bad");
        }

        let private = habit.integers(&numbers);
        let pkcs8 = habit.sequence(&[&[2, 1, 0], &algorithm, &habit.field(4, &private)]);
        for (label, der) in [("RSA PRIVATE KEY", &private), ("PRIVATE KEY", &pkcs8)] {
            for file in write_both(&sandbox, label, der) {
                sandbox.ok(&format!(
                    "rsa sign -k {file} --padding pkcs1 --hash sha256 --force a -o ours"
                ));
                assert_eq!(sandbox.read("ours"), sandbox.read("sig"), "{habit:?}, {label}, {file}");
            }
        }
    }
}

/// Every signature here is of the very data that it is checked against.
pub(crate) fn a_refused_encoding_is_named_and_the_data_is_not_blamed() {
    let sandbox = Sandbox::new();
    sandbox.shell("openssl genrsa -out k.pem 2048; openssl dgst -binary -out digest a");
    let refused = |padding: &str, cause: &str| {
        let line = format!("rsa verify -p k.pem --padding {padding} -s sig a");
        let said = sandbox.refuses(&line, 1, cause).stderr;
        assert!(said.contains("error: sig: ") && !said.contains("data"), "{said}");
    };
    let sign_block = |block: &[u8]| {
        sandbox.write("block", block);
        sandbox.shell("openssl pkeyutl -decrypt -inkey k.pem -pkeyopt rsa_padding_mode:none -in block -out sig");
    };
    let padded =
        |content: &[u8]| [&[0, 1], &*vec![0xff; 253 - content.len()], &[0], content].concat();

    let (plain, digest) = (Habit::NoLeadingZero, sandbox.read("digest"));
    let (algorithm, held) = (plain.algorithm(SHA256_OID), plain.field(4, &digest));
    let sound = plain.sequence(&[&algorithm, &held]);
    sign_block(&padded(&sound));
    sandbox.ok("rsa verify -p k.pem --padding pkcs1 -s sig a");
    let without_null = plain.sequence(&[&algorithm[2..algorithm.len() - 2]]);
    for (content, cause) in [
        (plain.sequence(&[&without_null, &held]), "for sha256 lacks the NULL"),
        (Habit::LongLengths.sequence(&[&algorithm, &held]), "not in the one encoding"),
        (plain.sequence(&[&algorithm, &held, &[5, 0]]), "not in the one encoding"),
        (plain.sequence(&[&algorithm, &plain.field(4, &digest[1..])]), "holds 31 bytes and not 32"),
        ([&sound[..], b"abc"].concat(), "3 stray bytes"),
        (digest.clone(), "32 bytes that are no DigestInfo"),
    ] {
        sign_block(&padded(&content));
        refused("pkcs1", cause);
    }
    let mut holed = padded(&sound);
    holed[20] = 0xfe;
    sign_block(&holed);
    refused("pkcs1", "not eight or more FF bytes");
    sign_block(&[&[0; 224], &digest[..]].concat());
    refused("pkcs1", "raw RSA");
    for (trailer, cause) in
        [([0x77, 0xcc], "does not know, 77"), ([0x34, 0xdc], "neither BC nor CC")]
    {
        sign_block(&[&[0x6b][..], &[0xbb; 220], &[0xba], &digest, &trailer].concat());
        refused("x931", cause);
    }

    let pss = "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen";
    for (options, cause) in [
        (format!("{pss}:32"), "RSA-PSS (a hash of 256 bits and a salt of 32 bytes)"),
        (format!("{pss}:0 -sha384"), "RSA-PSS (a hash of 384 bits and a salt of 0 bytes)"),
        (format!("{pss}:20 -sigopt rsa_mgf1_md:sha1"), "a salt of 20 bytes"),
        (format!("{pss}:max"), "RSA-PSS"),
        ("-sha3-256".to_owned(), "does not know, 2.16.840.1.101.3.4.2.8"),
    ] {
        sandbox.shell(&format!("openssl dgst -sign k.pem {options} -out sig a"));
        refused("pkcs1", cause);
    }
}
