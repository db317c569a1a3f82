//! `evosign rsa`, and weak parameters in every command.

use std::os::unix::fs::PermissionsExt;

use crate::sandbox::{EVOSIGN, Ran, SEAL, Sandbox};

const SIGN: &str = "rsa sign -k k.pem --hash sha256 --padding";
const VERIFY: &str = "rsa verify -p k.pub.pem -s sig --padding";

fn with_key() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("rsa keygen -o k --bits 2048");
    sandbox
}

#[test]
fn keygen_refuses_what_it_cannot_make() {
    let sandbox = with_key();
    assert_eq!(sandbox.path("k.pem").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for (options, cause) in [
        ("-o k", "already exists"),
        ("-o k.pub.pem", "not a name"),
        ("-o n --bits 1024", "--allow-weak"),
        ("-o n --bits 500 --allow-weak", "the least is 512"),
        ("-o n --bits 18446744073709551615", "the limit is 16384"),
        ("-o n --primes 2048", "two or more primes"),
        ("-o n --exponent 65536", "odd"),
        ("-o n --exponent 1", "at least 3"),
        ("-o n --exponent many", "not a valid exponent"),
        ("-o n --provable --exponent quarter", "prime exponent"),
        ("-o n --provable --exponent 3", "prime exponent"),
        ("-o n --provable --primes 1024,1024,1024", "a quarter"),
    ] {
        sandbox.refuses(&format!("rsa keygen {options}"), 2, cause);
    }
}

#[test]
fn signing_refuses_before_it_writes() {
    let sandbox = with_key();
    for (line, cause) in [
        ("--padding pkcs1 --hash sha1 a -o sig", "--allow-weak"),
        ("--padding pkcs1 --hash sha256 --hash-bits half a -o sig", "sha256 has 256 bits"),
        ("--padding pkcs1 --hash shake128 --hash-bits 2000 a -o sig", "does not fit"),
        ("--padding pkcs1 --hash shake128 --hash-bits 1001 a -o sig", "whole bytes"),
        ("--padding pkcs1 --hash sha256 --trailer implicit a -o sig", "no implicit trailer"),
        ("--padding x931 --hash md5 --allow-weak a -o sig", "no id for md5"),
        ("--padding x931 --hash sha256 --rest rest a -o sig", "only with --padding iso9796"),
        ("--padding iso9796 --hash sha1 --rest rest a -o sig", "--allow-weak"),
        ("--padding iso9796 --hash sha256 --rest sig a -o ./sig", "a file each"),
        ("--padding pkcs1 --hash sha256 a -o a --force", "both an input"),
        ("--padding pkcs1 --hash sha256 a -o k.pub.pem --force", "never overwritten"),
        ("--padding pkcs1 --hash sha256 . -o sig", "cannot read ."),
    ] {
        sandbox.refuses(&format!("rsa sign -k k.pem {line}"), 2, cause);
    }
    let mut redirected = sandbox.command(EVOSIGN, &format!("{SIGN} pkcs1 - -o a --force"));
    redirected.stdin(std::fs::File::open(sandbox.path("a")).unwrap());
    Ran::from(redirected.output().unwrap()).expect(2, "both an input");
}

#[test]
fn verdicts_have_their_exit_statuses() {
    let sandbox = with_key();
    sandbox.ok(&format!("{SIGN} x931 a -o sig"));
    assert_eq!(sandbox.ok(&format!("{VERIFY} x931 --json a")).json()["status"], "valid");
    sandbox.piped(&format!("{VERIFY} x931 -"), b"first").expect(0, "");
    sandbox.refuses(&format!("{VERIFY} x931 --hash sha512 a"), 1, "not valid");
    sandbox.refuses(&format!("{VERIFY} pkcs1 a"), 1, "not valid");
    sandbox.refuses(&format!("{VERIFY} x931"), 2, "needs the signed FILE");
    sandbox.refuses(&format!("{VERIFY} x931 missing"), 2, "cannot open missing");
    sandbox.write("sig", [0xff; 256]);
    sandbox.refuses(&format!("{VERIFY} x931 a"), 1, "not below");
    sandbox.write("sig", "");
    sandbox.refuses(&format!("{VERIFY} x931 a"), 1, "it has 0 bytes");
}

#[test]
fn a_message_is_released_only_after_it_verifies() {
    let sandbox = with_key();
    sandbox.write("long", "0123456789".repeat(30));
    sandbox.ok(&format!("{SIGN} iso9796 --rest rest long -o sig"));
    assert_eq!(sandbox.read("rest").len(), 300 - 222);
    let recover = format!("{VERIFY} iso9796 --recover");
    assert_eq!(sandbox.ok(&format!("{recover} - --rest rest")).stdout, sandbox.text("long"));
    sandbox.ok(&format!("{VERIFY} iso9796 long"));
    sandbox.refuses(&format!("{recover} out"), 2, "needs the rest");
    sandbox.refuses(&format!("{recover} out --rest a"), 1, "not valid");
    sandbox.refuses(&format!("{recover} out --rest a long"), 1, "not the rest");
    assert_eq!(sandbox.refuses(&format!("{recover} - --rest a"), 1, "REJECTED").stdout, "");

    sandbox.ok(&format!("{SIGN} iso9796 --trailer explicit --force a -o sig"));
    sandbox.refuses(&format!("{recover} out --rest b"), 1, "not valid");
    sandbox.refuses(&format!("{recover} out --trailer implicit"), 1, "not valid");
    assert_eq!(sandbox.ok(&format!("{recover} out --json")).json()["trailer"], "explicit");
    assert_eq!(sandbox.text("out"), "first");
}

#[test]
fn a_provable_key_passes_its_audit() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.ok("rsa keygen -o k --provable --json").json()["prime_bits"].to_string(),
        "[1024,1024,2048]"
    );
    let audit = sandbox.ok("rsa audit k.pem --hash shake256 --hash-bits half --json").json();
    assert!(audit["proof"] == "tight" && audit["assurance_bits"] == 2048, "{audit}");
    assert_eq!(audit["changes"].to_string(), "[]");
    assert_eq!(sandbox.ok("rsa audit k.pub.pem --hash sha256 --json").json()["proof"], "none");
}

#[test]
fn weak_keys_sign_only_when_allowed_and_always_warn() {
    let sandbox = Sandbox::new();
    let keygen = "keygen -o log --scheme isum(2,rsa-1024)";
    sandbox.refuses(keygen, 2, "--allow-weak");
    sandbox.ok(&format!("{keygen} --allow-weak"));
    sandbox.refuses(&format!("{SEAL} a"), 2, "--allow-weak");
    sandbox.refuses("sign -k log.key a", 2, "--allow-weak");
    sandbox.copy("log.key", "copy.key");
    sandbox.ok("sign -k copy.key --allow-weak a");
    sandbox.run("verify -p log.pub a").expect(0, "1024 bits is weak");
    sandbox.write("app.log", "line\n");
    sandbox.ok(&format!("{SEAL} --allow-weak app.log"));
    sandbox.run("log verify -p log.pub --seals seals app.log").expect(0, "1024 bits is weak");
}
