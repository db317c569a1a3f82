//! Keys and signatures, to and from the `openssl` command.

use evosign::hazmat;

use crate::sandbox::Sandbox;

fn openssl(sandbox: &Sandbox, arguments: &str) {
    sandbox.shell(&format!("openssl {arguments}"));
}

pub(crate) fn signatures_go_both_ways() {
    let ours = [
        "--bits 2048",
        "--bits 2055 --exponent 3",
        "--provable",
        "--bits 2048 --exponent quarter",
        "--bits 2048 --exponent full",
        "--primes 700,900,1472",
    ];
    let theirs = ["2048", "-3 2048", "-primes 3 3072", "-primes 4 4096"];
    for maker in ours.iter().chain(&theirs) {
        let sandbox = Sandbox::new();
        if ours.contains(maker) {
            let fingerprint =
                &sandbox.ok(&format!("rsa keygen -o k --json {maker}")).json()["fingerprint"];
            openssl(&sandbox, "rsa -in k.pem -check -noout | grep -qx 'RSA key ok'");
            openssl(&sandbox, "pkey -in k.pem | cmp - k.pem");
            openssl(&sandbox, "pkey -in k.pem -pubout | cmp - k.pub.pem");
            openssl(
                &sandbox,
                &format!("pkey -in k.pem -pubout -outform DER | sha256sum | grep -q {fingerprint}"),
            );
        } else {
            openssl(
                &sandbox,
                &format!(
                    "genrsa -out k.pem {maker} && openssl pkey -in k.pem -pubout -out k.pub.pem"
                ),
            );
        }
        let pkcs1 = [
            "sha1",
            "sha224",
            "sha256",
            "sha384",
            "sha512",
            "sha512-224",
            "sha512-256",
            "md5",
            "ripemd160",
        ];
        // OpenSSL's X9.31 may not fit a modulus that ends inside a byte.
        let x931 =
            ["sha1", "sha256", "sha384", "sha512"].into_iter().filter(|_| !maker.contains("2055"));
        for (padding, hash) in
            pkcs1.map(|hash| ("pkcs1", hash)).into_iter().chain(x931.map(|hash| ("x931", hash)))
        {
            let options = format!("-{hash} -sigopt rsa_padding_mode:{padding}");
            sandbox.ok(&format!(
                "rsa sign -k k.pem --padding {padding} --hash {hash} --allow-weak --force a -o ours"
            ));
            openssl(&sandbox, &format!("dgst -verify k.pub.pem {options} -signature ours a"));
            openssl(&sandbox, &format!("dgst -sign k.pem {options} -out theirs a"));
            let verify = format!("rsa verify -p k.pub.pem --padding {padding} -s theirs --json");
            assert_eq!(sandbox.ok(&format!("{verify} a")).json()["hash"], hash);
            sandbox.refuses(&format!("{verify} b"), 1, "not valid");
            assert_eq!(sandbox.read("ours"), sandbox.read("theirs"), "{maker} {padding} {hash}");
        }
    }
}

pub(crate) fn every_key_file_is_read() {
    let sandbox = Sandbox::new();
    sandbox.write("pass", "sesame\n");
    sandbox.ok("rsa keygen -o ours --primes 1024,1024,1024 --passphrase-file pass");
    openssl(&sandbox, "pkey -in ours.pem -passin file:pass -out k.pem");
    openssl(&sandbox, "dgst -sign k.pem -out expected a");

    let encrypt = "pkcs8 -topk8 -passout file:pass";
    for format in ["PEM", "DER"] {
        let write = |how: &str| openssl(&sandbox, &format!("{how} -outform {format} -out file"));
        let encrypted = [
            "",
            "-v2 aes128 -v2prf hmacWithSHA1",
            "-v2 des3",
            "-v2 aes192 -v2prf hmacWithSHA512",
            "-scrypt",
        ];
        let plain = ["rsa -traditional", "pkcs8 -topk8 -nocrypt", "rsa -text"].map(str::to_owned);
        for how in plain
            .into_iter()
            .take(if format == "PEM" { 3 } else { 2 })
            .chain(encrypted.map(|how| format!("{encrypt} {how}")))
        {
            write(&format!("{how} -in k.pem"));
            sandbox.ok("rsa sign -k file --passphrase-file pass --padding pkcs1 --hash sha256 --force a -o made");
            assert_eq!(sandbox.read("made"), sandbox.read("expected"), "{how}");
            sandbox.refuses(
                "rsa sign -k k.pem --padding pkcs1 --hash sha256 --force a -o file",
                2,
                "never overwritten",
            );
        }
        let certificate = "req -x509 -subj /CN=test -key k.pem";
        for how in ["pkey -in k.pem -pubout", "rsa -in k.pem -RSAPublicKey_out", certificate] {
            write(how);
            sandbox.ok("rsa verify -p file --padding pkcs1 -s expected a");
        }
    }
    openssl(&sandbox, "rsa -in k.pem -modulus -noout -out modulus");
    sandbox.ok(&format!(
        "rsa verify --modulus {} --padding pkcs1 -s expected a",
        sandbox.text("modulus")
    ));
}

pub(crate) fn other_keys_are_named() {
    let sandbox = Sandbox::new();
    openssl(&sandbox, "genrsa -out k.pem 2048");
    for (how, cause) in [
        ("genpkey -algorithm ed25519", "another algorithm"),
        ("ecparam -name prime256v1 -genkey", "something else"),
        ("pkcs12 -export -nocerts -inkey k.pem -passout pass:sesame", "PKCS#12"),
        ("req -new -subj /CN=test -key k.pem", "a certificate request"),
        ("genpkey -algorithm rsa-pss", "RSA-PSS"),
        ("rsa -in k.pem -traditional -aes256 -passout pass:sesame", "old encryption"),
        ("pkcs8 -in k.pem -topk8 -v1 PBE-SHA1-3DES -passout pass:sesame", "not PBES2"),
        ("pkcs8 -in k.pem -topk8 -passout pass:sesame", "needs its passphrase"),
        ("pkey -in k.pem -pubout", "a public key"),
        ("req -x509 -subj /CN=test -key k.pem", "a certificate"),
    ] {
        openssl(&sandbox, &format!("{how} -out file"));
        sandbox.refuses("rsa sign -k file --padding pkcs1 --hash sha256 a -o sig", 2, cause);
    }
    let sign = "rsa sign --padding pkcs1 --hash sha256 --force a";
    for how in ["genpkey -algorithm ed25519", "ecparam -name prime256v1 -genkey -noout"] {
        openssl(
            &sandbox,
            &format!("{how} -outform DER -out file && (openssl {how}; cat k.pem) > both"),
        );
        sandbox.refuses(&format!("{sign} -k k.pem -o file"), 2, "never overwritten");
        sandbox.ok(&format!("{sign} -k both -o sig"));
    }
    sandbox.write("pass", "sesame\r\nsecond line\n");
    openssl(
        &sandbox,
        "pkcs8 -in k.pem -topk8 -passout file:pass -out file && openssl dgst -hex -sign k.pem -out hex a",
    );
    sandbox.ok(&format!("{sign} -k file --passphrase-file pass -o sig"));
    sandbox.ok("rsa verify -p both --padding pkcs1 -s hex a");
}

/// OpenSSL derives the group again, and checks one of our signatures in it.
pub(crate) fn the_dsa_group_follows_from_its_seed() {
    let sandbox = Sandbox::new();
    let options = "type:fips186_4 pbits:2048 qbits:256 digest:SHA256 gindex:1 hexseed:$seed";
    sandbox.shell(&format!(
        "seed=$(printf evosign/1/dsa-2048/19 | sha256sum | cut -c1-64)
         openssl genpkey -genparam -algorithm DSA -pkeyopt {} | openssl asn1parse > group",
        options.replace(' ', " -pkeyopt ")
    ));
    let group = sandbox.text("group");
    let numbers = group
        .lines()
        .filter(|line| line.contains("INTEGER"))
        .filter_map(|line| line.rsplit(':').next());
    let [p, q, g] = numbers.collect::<Vec<_>>()[..] else { panic!("{group}") };

    let key = hazmat::base_scheme("dsa-2048").unwrap().generate(&[7; 32]).unwrap();
    let mut signature = [0; 64];
    key.sign(&sandbox.read("a"), &mut signature).unwrap();
    let [y, r, s] = [key.public_key(), &signature[..32], &signature[32..]].map(hex::encode);
    sandbox.write("signature.conf", format!("asn1=SEQUENCE:s\n[s]\nr=INT:0x{r}\ns=INT:0x{s}\n"));
    sandbox.write(
        "key.conf",
        format!(
            "asn1=SEQUENCE:k\n[k]\na=SEQUENCE:a\ny=BITWRAP,INT:0x{y}\n\
             [a]\no=OID:1.2.840.10040.4.1\ng=SEQUENCE:g\n[g]\np=INT:0x{p}\nq=INT:0x{q}\ng=INT:0x{g}\n"
        ),
    );
    for name in ["signature", "key"] {
        openssl(&sandbox, &format!("asn1parse -genconf {name}.conf -out {name}"));
    }
    openssl(&sandbox, "dgst -sha256 -verify key -keyform DER -signature signature a");
}
