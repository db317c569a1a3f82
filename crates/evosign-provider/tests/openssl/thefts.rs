//! No way of signing, configuring or loading gets a thief's signature accepted.

use evosign::VerifyingKey;

use crate::manual::{make_ca, make_stolen_ca};
use crate::sandbox::Sandbox;

const VERIFY: &str = "openssl verify -CAfile ca.crt";
const STOLEN: &str = "the key was stolen in period 3";

pub(crate) fn every_kind_of_forgery_fails(sandbox: &Sandbox) {
    make_stolen_ca(sandbox);
    sandbox.run(
        "openssl ca -keyfile evosign:thief.key -gencrl -out forged.crl
         openssl req -new -key evosign:thief.key -subj /CN=Thief -out thief.csr
         echo basicConstraints=critical,CA:true > ca.ext
         openssl genpkey -algorithm evosign -pkeyopt file:sub.key
         openssl req -new -key evosign:sub.key -subj /CN=Sub -out sub.csr
         openssl ca -batch -keyfile evosign:thief.key -extfile ca.ext -in sub.csr -out sub.crt
         openssl x509 -req -in forged.csr -CA sub.crt -CAkey evosign:sub.key -out leaf.crt",
    );
    sandbox.run(&format!("{VERIFY} -crl_check -CRLfile ca.crl server.crt"));
    let uses = [
        format!("{VERIFY} -crl_check -CRLfile forged.crl server.crt"),
        format!("{VERIFY} -untrusted sub.crt leaf.crt"),
        "openssl x509 -req -in thief.csr -CA sub.crt -CAkey evosign:sub.key".to_owned(),
    ];
    uses.iter().for_each(|script| sandbox.fails(script, STOLEN));
    sandbox.run("sed -i /stolen-at/d ca.pub");
    sandbox.run(&uses.join("\n"));

    sandbox.run("openssl x509 -in server.crt -badsig -out changed.crt");
    sandbox.fails(&format!("{VERIFY} changed.crt"), "bad signature");
}

pub(crate) fn only_listed_marks_apply(sandbox: &Sandbox) {
    make_ca(sandbox);
    sandbox.run("openssl genpkey -algorithm evosign -pkeyopt file:other.key");
    let [ours, other] = ["ca.pub", "other.pub"].map(|name| sandbox.read(name).trim().to_owned());
    let verify = format!("{VERIFY} server.crt");
    let id = ours.split(' ').next().unwrap().parse::<VerifyingKey>().unwrap().fingerprint();
    for (list, cause) in [
        (format!("{other} stolen-at=0"), None),
        (format!("{other}\n{ours} stolen-at=2"), None),
        (format!("{other}\n{ours} stolen-at=1"), Some("stolen in period 1")),
        (format!("{ours}\n{ours} stolen-at=0"), Some("stolen in period 0")),
        (format!("{ours} retired-at=1"), Some("retired from period 1")),
        (format!("{ours} stolen-at=20270131"), Some("looks like a date")),
        (format!("{ours} retired-at=1798690684"), Some("looks like a date")),
        (format!("{ours}\n{other}\n{id} stolen-at=1"), Some("line 3 would mark the key above")),
        (format!("{ours}\n{other}\nca stolen-at=1"), Some("line 3 would mark the key above")),
        (format!("{ours}\n{other}\n{id}\n stolen-at=1"), Some("line 3 would mark")),
        (
            format!("{ours}\n{}\n{}\n{id} stolen-at=1", &other[..76], &other[76..]),
            Some("line 4 would mark"),
        ),
        (format!("{other} {id} stolen-at=0\n{ours}\n  stolen-at=2"), None),
        (format!("{}\n{} stolen-at=2", &ours[..76], &ours[76..]), None),
    ] {
        sandbox.write("ca.pub", &list);
        match cause {
            Some(cause) => sandbox.fails(&verify, cause),
            None => assert_eq!(sandbox.run(&verify), "server.crt: OK\n"),
        }
    }
}

pub(crate) fn nothing_verifies_without_the_file(sandbox: &Sandbox) {
    make_ca(sandbox);
    sandbox.run("cp ca.pub whole");
    for (make_file, cause) in [
        ("true", "No such file"),
        ("touch ca.pub", "holds no key"),
        ("mkdir ca.pub", "not a regular file"),
        ("mkfifo ca.pub", "not a regular file"),
        ("head -c 40 whole > ca.pub", "cut short"),
        ("(cat whole; echo stolen-at=soon) > ca.pub", "soon"),
        ("cp ca.crt ca.pub", "public key file"),
    ] {
        sandbox.run(&format!("rm -rf ca.pub; {make_file}"));
        for flags in ["", "$P"] {
            let script = format!("{VERIFY} {flags} server.crt");
            sandbox.fails(&script, cause);
            sandbox.fails(&script, "thefts unknown");
        }
        assert!(sandbox.run("openssl list -providers -verbose").contains("nothing verifies"));
    }
}

pub(crate) fn a_mistyped_setting_verifies_nothing(sandbox: &Sandbox) {
    make_ca(sandbox);
    for (section, cause) in [
        ("activate = 1", "needs `thefts = /PATH`"),
        ("activate = 1\nthfets = $ENV::PWD/ca.pub", "needs `thefts = /PATH`"),
        ("theft = $ENV::PWD/ca.pub", "needs `thefts = /PATH`"),
        ("thefts = ca.pub", "absolute path"),
        ("activate = 1\nthefts =", "absolute path"),
        ("activate = 1\nthefts = providers_again\n[providers_again]\na = b", "needs `thefts"),
    ] {
        configure(sandbox, "evosign", section);
        sandbox.fails(&format!("{VERIFY} $P server.crt"), cause);
        assert!(sandbox.run("openssl list $P -providers -verbose").contains("nothing verifies"));
    }
    configure(sandbox, "evosign", "activate = 1\nthefts = none");
    sandbox.run(&format!("{VERIFY} server.crt"));
    sandbox.fails(&format!("OPENSSL_CONF=absent.cnf {VERIFY} server.crt"), "verification failed");
}

pub(crate) fn a_setting_that_never_arrives_verifies_nothing(sandbox: &Sandbox) {
    make_ca(sandbox);
    let (verify, lost) = (format!("{VERIFY} $P server.crt"), "did not pass that on");
    sandbox.fails(&format!("OPENSSL_CONF=absent.cnf {verify}"), "cannot read OPENSSL_CONF");
    sandbox.run(&format!("OPENSSL_CONF= {verify}; OPENSSL_CONF=/dev/null {verify}"));
    sandbox.fails(&format!("OPENSSL_CONF=. {verify}"), "cannot read OPENSSL_CONF");
    sandbox.run("cp ca.pub other.pub");
    for second in ["none", "$ENV::PWD/other.pub"] {
        let add = format!("sed '/^thefts/a thefts = {second}' ca.cnf > bad.cnf");
        sandbox.fails(&format!("{add}; OPENSSL_CONF=bad.cnf {verify}"), lost);
    }
    sandbox.run("echo thefts = $PWD/other.pub > more.cnf");
    for change in [
        "/^thefts/a thefts2 = /other.pub",
        "/^thefts/a .include more.cnf",
        "$a evosign_provider::thefts = /other.pub",
    ] {
        let script = format!("sed '{change}' ca.cnf > bad.cnf; OPENSSL_CONF=bad.cnf {verify}");
        sandbox.fails(&script, lost);
    }
    let by_variable = r"s/^thefts = (.*)/thefts_file = \1\nthefts = $thefts_file/";
    sandbox
        .run(&format!("sed -E '{by_variable}' ca.cnf > good.cnf; OPENSSL_CONF=good.cnf {verify}"));
    // Without that line, OpenSSL goes on after an error in its configuration.
    sandbox.run("sed -i /config_diagnostics/d ca.cnf");
    for mistake in ["/^openssl_conf/d", "/^evosign =/d", "s/^thefts/module = absent.so\\n&/", "1i["]
    {
        let script = format!("sed '{mistake}' ca.cnf > bad.cnf; OPENSSL_CONF=bad.cnf {verify}");
        sandbox.fails(&script, lost);
    }
    let found_late = "-provider-path lib/ossl-modules $P";
    sandbox.fails(&format!("OPENSSL_MODULES=/absent {VERIFY} {found_late} server.crt"), lost);
}

pub(crate) fn every_way_of_loading_applies_them(sandbox: &Sandbox) {
    make_stolen_ca(sandbox);
    // `-config` is read after `-provider` has loaded the provider without it.
    sandbox.run("openssl req -new -key evosign:thief.key -subj /CN=Thief -out thief.csr");
    let late = "OPENSSL_CONF=/dev/null openssl ca $P -config ca.cnf -batch -in thief.csr";
    let (_, output) = sandbox.outcome(late);
    assert!(output.contains(STOLEN) && !output.contains("BEGIN CERTIFICATE"), "{output}");

    let thefts = "thefts = $ENV::PWD/ca.pub";
    let by_path = "-provider \"$OPENSSL_MODULES/evosign.so\"";
    for (name, section, flags) in [
        ("evosign", "activate = 1", ""),
        ("evosign", "activate = 1", "$P"),
        ("evosign", "activate = 1", by_path),
        ("evosign", "", "$P"),
        ("evosign", "", "-provider evosign -provider default"),
        ("renamed", "activate = 1\nmodule = evosign.so", ""),
        ("renamed", "activate = 1\nmodule = evosign.so", "$P"),
        ("aaa", "activate = 1\nmodule = evosign.so", "$P"),
    ] {
        configure(sandbox, name, &format!("{section}\n{thefts}"));
        sandbox.run(&format!("{VERIFY} {flags} server.crt"));
        sandbox.fails(&format!("{VERIFY} {flags} forged.crt"), STOLEN);
        sandbox.run(&format!("openssl req -x509 {flags} -key evosign:ca.key -subj /CN=Again"));
    }
}

/// Writes a configuration in which the provider is called `name` and has this `section`.
fn configure(sandbox: &Sandbox, name: &str, section: &str) {
    let start = "openssl_conf = init\n[init]\nproviders = all\n[usual]\nactivate = 1";
    sandbox.write(
        "ca.cnf",
        &format!("{start}\n[all]\ndefault = usual\n{name} = ours\n[ours]\n{section}\n"),
    );
}
