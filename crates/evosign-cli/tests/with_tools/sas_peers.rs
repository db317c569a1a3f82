//! The CA's files, the mediator's API and signed mail, as OpenSSL and Python take them.

use evosign::sas::{Request, SasSignature};

use crate::mediators::CA;
use crate::sandbox::{EVOSIGN, Ran, Sandbox};

pub(crate) fn openssl_accepts_certificates_and_crls() {
    let sandbox = Sandbox::with_ca();
    let url = sandbox.add_replica("med", "");
    ["alice", "bob"].iter().for_each(|name| sandbox.add_user(name, &url, 9));
    sandbox.ok("ca revoke ca bob.crt");
    let verify = "openssl verify -x509_strict -CAfile ca/ca.crt -CRLfile ca/ca.crl -crl_check";
    sandbox.shell(&format!(
        "{verify} -purpose sslclient -verify_email alice@example.org alice.crt
         {verify} -purpose sslserver -verify_ip 127.0.0.1 med.crt
         {verify} bob.crt 2>&1 | grep -q 'certificate revoked'
         openssl crl -in ca/ca.crl -CAfile ca/ca.crt -noout 2>&1 | grep -q 'verify OK'
         openssl crl -in ca/ca.crl -noout -text > crl
         since() {{ date +%s -d \"$(sed -n \"s/.*$1: //p\" crl)\"; }}
         [ $(since 'Last Update') -ge $(since 'Revocation Date') ]
         openssl req -in alice.csr -verify -noout 2>&1 | grep -q 'verify OK'
         openssl x509 -in ca/ca.crt -outform DER -out ca.der"
    ));
    sandbox.run("sas status -k alice --ca ca.der --timeout 1ms").expect(2, "unreachable");
}

pub(crate) fn python_uses_the_api_and_reads_the_mail() {
    let sandbox = Sandbox::with_ca();
    let url = sandbox.add_replica("med", "");
    ["alice", "bob"].iter().for_each(|name| sandbox.add_user(name, &url, 99));
    sandbox.add_user("stranger", "https://elsewhere.example", 99);
    let mediator = sandbox.serve("med", "--rate 10");
    sandbox.ok(&format!("sas sign -k alice {CA} a"));
    let signature = SasSignature::parse(&sandbox.read("a.sas")).unwrap();
    let last = signature.half.claimed_request();
    let next = Request::new(last.certificate, [7; 32], last.index - 1, signature.release);

    let [last, next] = [last, &next].map(|request| hex::encode(request.to_bytes()));
    for arguments in
        [format!("api {} {last} {next}", mediator.address.port()), format!("mail {EVOSIGN}")]
    {
        let mut python = sandbox.command("python3", "");
        python
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/with_tools/sas_peer.py"))
            .args(arguments.split(' '));
        Ran::from(python.output().unwrap()).expect(0, "");
    }
}
