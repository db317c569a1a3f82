//! The programs that `.ci/run` builds from `witness_peer/`: our own peer, and `litewitness`.

use std::path::{Path, PathBuf};

use crate::mediators::free_port;
use crate::sandbox::{Ran, Running, Sandbox, wait_until};

/// A running `litewitness`, whose policy is in `lite.policy`.
pub(crate) struct Lite {
    pub(crate) key: String,
    #[allow(dead_code, reason = "for the benchmark")]
    pub(crate) url: String,
    _processes: [Running; 2],
}

pub(crate) fn program(name: &str) -> String {
    let folder: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/peers");
    folder.join(name).display().to_string()
}

pub(crate) fn are_built() -> bool {
    ["witness-peer", "litewitness", "witnessctl"]
        .iter()
        .all(|name| Path::new(&program(name)).exists())
}

impl Sandbox {
    /// Runs one of the programs, and returns its output.
    #[track_caller]
    pub(crate) fn go(&self, name: &str, line: &str) -> String {
        Ran::from(self.command(&program(name), line).output().unwrap()).expect(0, "").stdout
    }

    /// The public key of the witness in `NAME.policy`.
    pub(crate) fn witness_key(&self, name: &str) -> String {
        self.text(&format!("{name}.policy")).split(' ').nth(2).unwrap().to_owned()
    }

    pub(crate) fn start_litewitness(&self) -> Lite {
        let agent = Running(self.command("ssh-agent", "-D -a agent").spawn().unwrap());
        wait_until(|| self.path("agent").exists());
        self.shell("ssh-keygen -q -t ed25519 -N '' -f lite; SSH_AUTH_SOCK=agent ssh-add -q lite; ssh-keygen -lf lite > id");
        let (id, address) = (self.text("id"), format!("127.0.0.1:{}", free_port()));
        let id = id.split(' ').nth(1).unwrap();
        let line = format!("-name lite -db lite.db -ssh-agent agent -listen {address} -key {id}");
        let log = std::fs::File::create(self.path("lite.log")).unwrap();
        let server =
            Running(self.command(&program("litewitness"), &line).stderr(log).spawn().unwrap());
        wait_until(|| std::net::TcpStream::connect(&address).is_ok());

        let log = self.text("lite.log");
        let key = log.split_once("vkey=").unwrap().1.lines().next().unwrap().trim_matches('"');
        let url = format!("http://{address}");
        self.write("lite.policy", format!("witness lite {key} {url}\nquorum lite\n"));
        Lite { key: key.to_owned(), url, _processes: [server, agent] }
    }

    pub(crate) fn admit_to_litewitness(&self, note_key: &str) {
        let origin = note_key.split('+').next().unwrap();
        self.go("witnessctl", &format!("add-log -db lite.db -origin {origin}"));
        self.go("witnessctl", &format!("add-key -db lite.db -origin {origin} -key {note_key}"));
    }
}
