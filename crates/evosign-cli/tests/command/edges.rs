//! Command lines and files that were meant for other programs, and many files at once.

use crate::sandbox::Sandbox;

#[test]
fn help_and_the_version_never_pass_for_a_verdict() {
    let sandbox = Sandbox::with_key("");
    sandbox.ok("sign -k my.key a");
    sandbox.write("a", "forged");
    sandbox.refuses("-Vm a -p my.pub", 2, "evosign verify -p");
    for line in [
        "-V -p my.pub -m a",
        "-V verify -p my.pub a",
        "--version verify -p my.pub a",
        "verify -p my.pub --help a",
        "verify -p my.pub a -h",
        "verify -p my.pub a -V",
        "log verify -p my.pub --seals seals -h",
        "--",
        "",
    ] {
        sandbox.refuses(line, 2, "");
    }
    for line in ["-V", "--version", "-h", "help", "verify --help", "help log seal", "log help seal"]
    {
        assert!(sandbox.ok(line).stdout.contains("evosign"), "{line}");
    }
    let help = sandbox.ok("--help").stdout;
    assert!(help.contains("Files and keys:\n  sign "), "{help}");
}

#[test]
fn a_key_of_one_period_is_announced() {
    let sandbox = Sandbox::new();
    sandbox.run("keygen -o once --scheme ml-dsa-65").expect(0, "'mmm(32, ml-dsa-65)'");
    assert_eq!(sandbox.ok("keygen -o usual").stderr, "");
}

#[test]
fn many_files_are_reported_in_order_and_one_forgery_counts() {
    let sandbox = Sandbox::with_key("");
    let names: Vec<_> = (0..1200).map(|number| format!("f{number}")).collect();
    names.iter().for_each(|name| sandbox.write(name, name));
    sandbox.write("f600", vec![7; 3 << 20]);
    let all = names.join(" ");
    // Far fewer files may be open than are signed.
    sandbox.shell(&format!("ulimit -n 64; '{}' sign -k my.key {all}", crate::sandbox::EVOSIGN));
    sandbox.ok(&format!("verify -p my.pub {all}"));
    sandbox.write("f700", "forged");
    let ran = sandbox.run(&format!("verify --json -p my.pub {all}")).expect(1, "f700");
    assert_eq!(ran.stdout.lines().count(), names.len());
    for (line, name) in ran.stdout.lines().zip(&names) {
        let verdict: serde_json::Value = serde_json::from_str(line).unwrap();
        assert_eq!(verdict["file"], **name);
        assert_eq!(verdict["status"], if name == "f700" { "invalid" } else { "valid" });
    }
}
