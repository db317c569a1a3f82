//! The commands of docs/openssl.md, on which the other tests build.

use crate::sandbox::Sandbox;

const PAGE: &str = include_str!("../../../../docs/openssl.md");

pub(crate) const VALGRIND: &str = "valgrind -q --error-exitcode=99 --leak-check=full --show-leak-kinds=definite \
     --errors-for-leak-kinds=definite";

/// The manual up to the theft: `ca.key` in period 3, `ca.crt`, `server.crt`, `ca.crl` and `ca.cnf`.
pub(crate) fn make_ca(sandbox: &Sandbox) {
    sandbox.run(&script_of(PAGE.split_once("## After a theft").unwrap().0));
}

/// The whole manual, which adds `thief.key`, `forged.crt` and `stolen-at=3`.
pub(crate) fn make_stolen_ca(sandbox: &Sandbox) -> String {
    sandbox.run(&script_of(PAGE))
}

pub(crate) fn the_sequence_works(sandbox: &Sandbox) {
    let output = make_stolen_ca(sandbox);
    assert_eq!(output.matches("server.crt: OK").count(), 2, "{output}");
    assert!(output.contains("signed in period 3, but the key was stolen in period 3"), "{output}");
    assert!(sandbox.run("openssl x509 -in forged.crt -noout -startdate").contains("2020"));
    // Only the stated theft tells the forgery from an honest certificate.
    sandbox.run("sed -i /stolen-at/d ca.pub; openssl verify -CAfile ca.crt forged.crt");
}

pub(crate) fn under_valgrind(sandbox: &Sandbox) {
    let wrapper = format!("real=$(command -v openssl); openssl() {{ {VALGRIND} $real \"$@\"; }}");
    let output = sandbox.run(&format!("{wrapper}\n{}", script_of(PAGE)));
    assert!(output.contains("stolen in period 3") && !output.contains("== "), "{output}");
}

/// With the system's own configuration, whose `default_md` must do no harm.
pub(crate) fn flags_alone_work(sandbox: &Sandbox) {
    sandbox.run(
        "openssl genpkey $P -algorithm evosign -pkeyopt file:ca.key
         openssl req -x509 $P -key evosign:ca.key -subj /CN=Root -out ca.crt
         openssl req -new -newkey rsa:2048 -noenc -keyout server.key -subj /CN=a -out server.csr
         mkdir -p demoCA/newcerts; touch demoCA/index.txt; echo 01 | tee demoCA/serial demoCA/crlnumber
         ca=\"openssl ca $P -batch -cert ca.crt -keyfile evosign:ca.key -policy policy_anything\"
         $ca -md sha512 -in server.csr -out server.crt
         openssl x509 -req $P -sha384 -in server.csr -CA ca.crt -CAkey evosign:ca.key -out other.crt
         openssl verify $P -CAfile ca.crt -check_ss_sig server.crt other.crt
         $ca -revoke server.crt
         $ca -gencrl -out ca.crl",
    );
    assert_eq!(sandbox.period("ca.key"), 4);
    let checking = "openssl verify $P -CAfile ca.crt -CRLfile ca.crl -crl_check";
    sandbox.run(&format!("{checking} other.crt"));
    sandbox.fails(&format!("{checking} server.crt"), "certificate revoked");
    sandbox.fails("openssl verify -CAfile ca.crt other.crt", "verification failed");

    let text = sandbox.run("openssl x509 $P -in ca.crt -noout -text");
    let public_key = sandbox.read("ca.pub");
    let public_key = public_key.split(' ').next().unwrap();
    for part in ["Signature Algorithm: evosign", "Scheme: mmm(32, ed25519)", public_key] {
        assert!(text.contains(part), "{part}\n{text}");
    }
}

/// The `sh` blocks as one script. A line that ends in `# exit N` must exit with that status.
fn script_of(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let check = |line: &str| match line.split_once("# exit ") {
        Some((command, code)) => format!("code=0; {command} || code=$?; [ $code = {code} ]\n"),
        None => format!("{line}\n"),
    };
    blocks.flat_map(str::lines).map(check).collect()
}
