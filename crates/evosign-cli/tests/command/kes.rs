//! `kes`, on keys of our own. cardano-cli's real files are in `with_tools`.

use std::os::unix::fs::PermissionsExt;

use crate::sandbox::Sandbox;

#[test]
fn a_key_signs_in_its_own_period_only() {
    for (scheme, len) in
        [("cardano", 448), ("cardano-compact(6)", 288), ("cardano-compact(11)", 448)]
    {
        let sandbox = Sandbox::with_key(&format!("--scheme {scheme}"));
        sandbox.ok("kes export -k my.key --public -o kes");
        sandbox.refuses("sign -k my.key a", 2, "use `evosign kes sign`");
        sandbox.refuses("kes sign -k my.key --period 5 a -o sig", 2, "evolve -k my.key --to 5");
        sandbox.ok("evolve -k my.key --to 5");
        sandbox.refuses("kes sign -k my.key --period 4 a -o sig", 2, "at period 5, not 4");
        sandbox.ok("kes sign -k my.key --period 5 a -o sig");
        sandbox.refuses("kes sign -k my.key --period 5 b -o sig", 2, "add --force");
        assert_eq!((sandbox.read("sig").len(), sandbox.period("my.key")), (len, 5));

        sandbox.write("hex", hex::encode_upper(sandbox.read("sig")) + "\r\n");
        for key in ["kes.vkey", "my.pub"] {
            assert_eq!(
                sandbox.ok(&format!("kes verify --json -p {key} --period 5 -s hex a")).json()["scheme"],
                scheme
            );
            for wrong in [
                "--period 4 -s sig a",
                "--period 2053 -s sig a",
                "--period 5 -s sig b",
                "--period 5 -s b a",
            ] {
                sandbox.refuses(&format!("kes verify -p {key} {wrong}"), 1, "");
            }
            sandbox.refuses(
                &format!("kes verify -p {key} --period 5 -s sig --stolen-at 5 a"),
                1,
                "stolen",
            );
        }
    }
}

#[test]
fn export_and_import_keep_the_period() {
    let sandbox = Sandbox::with_key("--scheme cardano");
    sandbox.ok("evolve -k my.key --to 21");
    sandbox.refuses("kes export -k my.key -o kes", 2, "add --evolved");
    sandbox.run("kes export -k my.key -o kes.skey --evolved").expect(0, "does not evolve");
    assert_eq!(sandbox.path("kes.skey").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.refuses("kes export -k my.key -o kes --evolved", 2, "kes.skey already exists");
    sandbox.refuses("kes sign -k my.key --period 21 a --force -o kes.skey", 2, "never overwritten");

    sandbox.refuses("kes import -i kes.skey --period 20 -o back", 2, "cannot go back to 20");
    sandbox.refuses("kes import -i kes.skey --period 400 -o back", 2, "add --opcert");
    sandbox.refuses("kes import -i kes.vkey -o back", 2, "its type is KesVerificationKey");
    sandbox.run("kes import -i kes.skey -o same").expect(0, "kes.skey still holds the secret");
    sandbox.ok("kes import -i kes.skey --period 30 -o later");
    assert_eq!(
        ["kes.skey", "same.key", "later.key"].map(|file| sandbox.period(file)),
        [21, 21, 30]
    );
    sandbox.ok("kes sign -k later.key --period 30 a -o sig");
    sandbox.ok("kes verify -p kes.vkey --period 30 -s sig a");
}

#[test]
fn no_other_key_signs_raw_bytes() {
    let sandbox = Sandbox::with_key("--scheme isum(1,cardano(1))");
    sandbox.refuses("kes sign -k my.key --period 0 a -o sig", 2, "not a Cardano KES key");
    sandbox.refuses("kes export -k my.key -o kes", 2, "not a Cardano KES key");
}
