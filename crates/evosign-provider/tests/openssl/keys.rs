//! Making, loading and signing with keys.

use std::fs;
use std::time::Duration;

use evosign::file::KeyPair;
use evosign::log::{Logs, SealOptions, Sealer};
use evosign::store::{Access, KeyFile};
use evosign::witness::parts::Record;
use evosign::x509::{self, Document};
use evosign::{KeyOptions, Registry, Schedule, SigningKey, Timestamp, TrustedKeys, pem};

use crate::manual::make_ca;
use crate::sandbox::Sandbox;

const GENPKEY: &str = "openssl genpkey $P -algorithm evosign";
const ROOT: &str = "openssl req -x509 $P -subj /CN=Root -out root.crt";

pub(crate) fn signing_takes_one_period_and_one_line(sandbox: &Sandbox) {
    make_ca(sandbox);
    assert_eq!(sandbox.period("ca.key"), 3);
    for (name, period) in [("ca.crt", 0), ("server.crt", 1), ("ca.crl", 2)] {
        assert_eq!(period_of(sandbox, name), period);
    }
    let serial = sandbox.run("openssl x509 -in server.crt -noout -serial | cut -d= -f2");
    let journal = sandbox.read("ca.journal");
    let names: Vec<_> = journal.lines().map(|line| line.split('\t').nth(2).unwrap()).collect();
    let certificate = format!("x509/certificate {}", serial.trim().to_lowercase());
    assert_eq!(names[1..], [&certificate, "x509/crl"]);
    assert!(sandbox.run("openssl pkey -in evosign:ca.key -text -noout").contains("Next period: 3"));
}

pub(crate) fn twenty_signers_use_twenty_periods(sandbox: &Sandbox) {
    make_ca(sandbox);
    let sign = |n| {
        let issue = "exec openssl x509 -req -in server.csr -CA ca.crt -CAkey evosign:ca.key";
        let script = format!("{issue} -set_serial 1{n} -out {n}.crt 2>/dev/null");
        sandbox.shell(&script).spawn().unwrap()
    };
    let signers: Vec<_> = (0..20).map(sign).collect();
    assert!(signers.into_iter().all(|mut signer| signer.wait().unwrap().success()));
    let mut periods: Vec<_> = (0..20).map(|n| period_of(sandbox, &format!("{n}.crt"))).collect();
    periods.sort_unstable();
    assert_eq!(periods, Vec::from_iter(3..23));
    assert_eq!((sandbox.period("ca.key"), sandbox.read("ca.journal").lines().count()), (23, 23));
}

pub(crate) fn other_schemes_work(sandbox: &Sandbox) {
    let nested = format!("{}ed25519{}", "sum(ed25519, ".repeat(24), ")".repeat(24));
    let schemes = ["bmtree(2, ml-dsa-44)", "isum(1, rsa-2048)", "mmm(3, ecdsa-p384)", &nested];
    for (n, scheme) in schemes.into_iter().enumerate() {
        let output = sandbox.run(&format!(
            "{GENPKEY} -pkeyopt file:{n}.key -pkeyopt 'scheme:{scheme}'
             {ROOT} -key evosign:{n}.key
             openssl verify $P -check_ss_sig -CAfile root.crt root.crt
             openssl x509 $P -in root.crt -noout -text"
        ));
        assert!(output.contains(&format!("Scheme: {scheme}\n")), "{output}");
    }
}

pub(crate) fn a_passphrase_and_a_wrap_file_work(sandbox: &Sandbox) {
    sandbox.write("phrase", "pass word\r\n");
    let options = "-pkeyopt file:a.key -pkeyopt passphrase-file:phrase -pkeyopt wrap-file:a.wrap";
    sandbox.run(&format!("{GENPKEY} {options}"));
    let with_wrap_file = format!("{ROOT} -key 'evosign:a.key?wrap-file=a.wrap'");
    sandbox.fails(&format!("{with_wrap_file} -passin pass:other"), "wrong passphrase");
    sandbox.fails(&format!("setsid -w {with_wrap_file}"), "needs its passphrase");
    sandbox.fails(&format!("{ROOT} -key evosign:a.key -passin 'pass:pass word'"), "?wrap-file=");
    assert_eq!(sandbox.period("a.key"), 0);
    sandbox.run(&format!("{with_wrap_file} -passin 'pass:pass word'"));
    // Without a terminal, OpenSSL's prompt reads standard input.
    sandbox.run(&format!("echo 'pass word' | setsid -w {with_wrap_file}"));
    assert_eq!(sandbox.period("a.key"), 2);
    sandbox.run("setsid -w openssl pkey $P -pubin -in evosign:a.key -noout");
}

pub(crate) fn genpkey_replaces_nothing(sandbox: &Sandbox) {
    sandbox.run(&format!("{GENPKEY} -pkeyopt file:a.key; cp a.key copy"));
    sandbox.fails(&format!("{GENPKEY} -pkeyopt file:a.key"), "never overwrites a key");
    sandbox.run("cmp a.key copy");
    sandbox.fails(GENPKEY, "-pkeyopt file:PATH");
    for (option, cause) in [
        ("scheme:nonsense", "nonsense"),
        ("scheme:cardano", "Cardano"),
        ("scheme:rsa-1024", "weak"),
        ("passphrase-file:absent", "cannot open absent"),
        ("every:1d", "every"),
    ] {
        sandbox.fails(&format!("{GENPKEY} -pkeyopt file:b.key -pkeyopt {option}"), cause);
        assert!(!sandbox.path("b.key").exists());
    }
    let encrypting = format!("{GENPKEY} -pkeyopt file:c.key -aes256 -pass pass:secret");
    sandbox.fails(&encrypting, "WITHOUT a passphrase");
}

pub(crate) fn the_secret_cannot_be_exported(sandbox: &Sandbox) {
    sandbox.run(&format!("{GENPKEY} -pkeyopt file:a.key -out made.pem; {ROOT} -key evosign:a.key"));
    for export in [
        "pkey -in evosign:a.key",
        "pkey -in evosign:a.key -outform DER",
        "pkey -in evosign:a.key -aes256 -passout pass:secret",
        "pkcs12 -export -passout pass:secret -in root.crt -inkey evosign:a.key",
    ] {
        sandbox.fails(&format!("openssl {export} $P -out exported"), "stays in its key file");
        assert!(fs::read(sandbox.path("exported")).unwrap_or_default().is_empty(), "{export}");
    }
    sandbox.run(
        "openssl pkey $P -in evosign:a.key -pubout | cmp - made.pem
         openssl x509 $P -in root.crt -noout -pubkey | cmp - made.pem
         openssl pkey $P -pubin -in made.pem -outform DER -out public.der
         openssl pkey $P -pubin -in public.der -inform DER | cmp - made.pem",
    );
    let listed = TrustedKeys::read(sandbox.path("a.pub"), &Registry::new()).unwrap();
    let expected = x509::public_key_info(listed.keys()[0].key()).unwrap();
    assert_eq!(fs::read(sandbox.path("public.der")).unwrap(), expected);

    let text = sandbox.run("openssl pkey $P -in evosign:a.key -text -noout");
    let fields: Vec<_> = text.lines().map(|line| line.split_once(':').unwrap().0).collect();
    assert_eq!(
        fields,
        ["Scheme", "Periods", "Fingerprint", "Public key", "Key file", "Next period"]
    );
}

pub(crate) fn unsuitable_keys_are_refused(sandbox: &Sandbox) {
    let create = |name, scheme: &str, options: KeyOptions| {
        let key = SigningKey::generate_with(&scheme.parse().unwrap(), &options).unwrap();
        KeyPair::create(sandbox.path(name), key, &Access::new()).unwrap()
    };
    let daily = Schedule::new(Timestamp::now(), Duration::from_secs(86_400)).unwrap();
    create("daily.key", "isum(2, ed25519)", KeyOptions::new().schedule(daily));
    create("cardano.key", "cardano(2)", KeyOptions::new());
    create("weak.key", "isum(1, rsa-1024)", KeyOptions::new().allow_weak(true));
    create("used.key", "ed25519", KeyOptions::new()).evolve().unwrap();
    create("log.key", "isum(3, ed25519)", KeyOptions::new());
    sandbox.write("app.log", "a line\n");
    let [key, seals, log] = ["log.key", "seals", "app.log"].map(|name| sandbox.path(name));
    let sealer = Sealer::open(key, Access::new(), seals, Logs::new([log]), SealOptions::new());
    let mut sealer = sealer.unwrap();
    sealer.seal().unwrap();

    for (name, cause) in [
        ("daily.key", "only counter keys"),
        ("cardano.key", "Cardano"),
        ("weak.key", "weak"),
        ("used.key", "used up"),
        ("log.key", "seals a log"),
        ("used.pub", "public key"),
    ] {
        let before = fs::read(sandbox.path(name)).unwrap();
        sandbox.fails(&format!("{ROOT} -key evosign:{name}"), cause);
        assert!(fs::read(sandbox.path(name)).unwrap() == before, "{name}");
    }
    sandbox.fails(&format!("{ROOT} -key evosign:absent.key"), "cannot open absent.key");
    sandbox.fails(&format!("{ROOT} -key evosign:"), "name a key file");
}

pub(crate) fn an_enrolled_key_keeps_its_record(sandbox: &Sandbox) {
    sandbox.run(&format!("{GENPKEY} -pkeyopt file:a.key"));
    let path = sandbox.path("a.key");
    KeyFile::open(&path, &Access::new()).unwrap().enrol(&path).unwrap();
    sandbox.fails(&format!("{ROOT} -key evosign:a.key"), "must move along");
    sandbox.run("touch a.note-key");
    sandbox.run(&format!("cp a.key old; {ROOT} -key evosign:a.key; {ROOT} -key evosign:a.key"));
    assert_eq!(Record::of_key(&path).tree().unwrap().size(), 2);
    sandbox.fails(&format!("cp old a.key; {ROOT} -key evosign:a.key"), "copy");
}

pub(crate) fn a_restored_key_uses_no_period_again(sandbox: &Sandbox) {
    let sign = format!("{ROOT} -key evosign:a.key");
    sandbox.run(&format!("{GENPKEY} -pkeyopt file:a.key; cp a.key old; {sign}; {sign}"));
    sandbox.fails(&format!("cp old a.key; {sign}"), "restored from a copy");
    KeyFile::open(sandbox.path("a.key"), &Access::new()).unwrap().evolve_to(2).unwrap();
    sandbox.run(&sign);
}

pub(crate) fn a_key_that_openssl_has_emptied_is_called_lost(sandbox: &Sandbox) {
    let make = format!("{ROOT} -newkey evosign -pkeyopt file:a.key -noenc -keyout a.key");
    sandbox.fails(&make, "the new key is lost");
}

/// The decoder sees every key that OpenSSL cannot place, so it must leave alone what is not ours.
pub(crate) fn other_keys_and_damaged_ones_are_told_apart(sandbox: &Sandbox) {
    for algorithm in ["ed25519", "RSA", "EC -pkeyopt group:P-256"] {
        sandbox.run(&format!(
            "openssl genpkey $P -algorithm {algorithm} -outform DER -out other.der 2>/dev/null
             openssl pkey $P -in other.der -pubout -outform DER | openssl pkey $P -pubin -inform DER"
        ));
    }
    sandbox.run(&format!("{GENPKEY} -pkeyopt file:a.key -outform DER -out public.der"));
    let der = fs::read(sandbox.path("public.der")).unwrap();
    let mut unknown_scheme = der.clone();
    unknown_scheme[der.windows(3).position(|bytes| bytes == b"mmm").unwrap()] = b'x';
    for damaged in [&unknown_scheme[..], &der[..der.len() - 1], &der[..3], &[]] {
        fs::write(sandbox.path("damaged.der"), damaged).unwrap();
        sandbox.fails("openssl pkey $P -pubin -inform DER -in damaged.der", "Could not");
    }
}

/// The period of a certificate or a CRL, which the library verifies under `ca.pub`.
fn period_of(sandbox: &Sandbox, name: &str) -> u64 {
    let der = pem::read(sandbox.read(name).as_bytes(), "").unwrap();
    let document = Document::parse(der.expose()).unwrap().unwrap();
    let keys = TrustedKeys::read(sandbox.path("ca.pub"), &Registry::new()).unwrap();
    x509::verify(&keys.keys()[0], &document.to_be_signed, &document.signature).unwrap().period()
}
