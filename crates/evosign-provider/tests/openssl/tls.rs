//! A server with an ordinary key and a certificate from an evolving CA, on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Stdio};

use crate::manual::{make_ca, make_stolen_ca};
use crate::sandbox::Sandbox;

/// `openssl s_server`, until this is dropped.
struct Server {
    process: Child,
    /// Kept open, so that the server can go on writing.
    _output: BufReader<ChildStdout>,
    address: String,
}

pub(crate) fn a_client_connects_until_the_theft(sandbox: &Sandbox) {
    make_stolen_ca(sandbox);
    let (honest, thief) = (Server::start(sandbox, "server"), Server::start(sandbox, "forged"));
    for version in ["-tls1_2", "-tls1_3"] {
        let output = sandbox.run(&honest.fetch(version));
        assert!(output.contains("Verification: OK") && output.contains("HTTP/1.0 200"), "{output}");
        sandbox.fails(&thief.fetch(version), "stolen in period 3");
    }
}

pub(crate) fn security_levels_are_as_documented(sandbox: &Sandbox) {
    make_ca(sandbox);
    let server = Server::start(sandbox, "server");
    sandbox.run(&server.fetch("-cipher DEFAULT@SECLEVEL=3"));
    sandbox.fails("openssl verify -auth_level 4 -CAfile ca.crt server.crt", "too weak");

    let serve = "timeout 60 openssl s_server -accept 127.0.0.1:0 -cert server.crt -key server.key";
    let without_provider = format!("OPENSSL_CONF=/dev/null {serve} -cipher DEFAULT@SECLEVEL=1");
    sandbox.fails(&without_provider, "ca md too weak");

    sandbox.run(
        "openssl genpkey -algorithm evosign -pkeyopt file:rsa.key -pkeyopt 'scheme:isum(1, rsa-2048)'
         openssl req -x509 -key evosign:rsa.key -subj /CN=RSA -out rsa.crt
         openssl x509 -req -in server.csr -CA rsa.crt -CAkey evosign:rsa.key -out leaf.crt
         openssl verify -auth_level 2 -CAfile rsa.crt leaf.crt",
    );
    sandbox.fails("openssl verify -auth_level 3 -CAfile rsa.crt leaf.crt", "key too weak");
}

impl Server {
    /// Serves `NAME.crt` with `NAME.key`.
    fn start(sandbox: &Sandbox, name: &str) -> Self {
        let script = format!(
            "exec openssl s_server -accept 127.0.0.1:0 -cert {name}.crt -key {name}.key -www -naccept 8"
        );
        let mut shell = sandbox.shell(&script);
        let mut process = shell.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let mut lines = (&mut output).lines().map(Result::unwrap);
        let address = lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned()));
        Self { process, _output: output, address: address.expect("the server did not start") }
    }

    /// A client's script, which asks for one page.
    fn fetch(&self, flags: &str) -> String {
        format!(
            "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | timeout 60 openssl s_client -connect {} -ign_eof \
             -brief -CAfile ca.crt -verify_hostname localhost -verify_return_error {flags}",
            self.address
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
