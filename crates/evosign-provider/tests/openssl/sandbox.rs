//! A folder in which the provider is installed, and a shell that finds one version of OpenSSL.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use evosign::Registry;
use evosign::store::KeyFile;
use tempfile::TempDir;

pub(crate) const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// The flags that load the provider without a configuration. Scripts have them as `$P`.
const FLAGS: &str = "-provider default -provider evosign";

#[derive(Clone, Copy)]
pub(crate) enum Peer {
    System,
    Newest,
}

pub(crate) struct Sandbox {
    pub(crate) peer: Peer,
    folder: TempDir,
}

impl Peer {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::System => "system_openssl",
            Self::Newest => "newest_openssl",
        }
    }

    pub(crate) fn has_command(self) -> bool {
        let is_there = match self.prefix() {
            None => succeeds("openssl list -providers"),
            Some(prefix) => prefix.join("bin/openssl").exists(),
        };
        is_there && succeeds("make --version")
    }

    pub(crate) fn has_headers(self) -> bool {
        self.prefix().is_some() || succeeds("pkg-config libcrypto")
    }

    /// What a C compiler needs to build a program on this libcrypto.
    pub(crate) fn compiler_flags(self) -> String {
        match self.prefix().as_deref().map(Path::display) {
            None => "$(pkg-config --cflags --libs libcrypto)".to_owned(),
            Some(at) => {
                format!("-isystem '{at}/include' -L'{at}/lib' -Wl,-rpath,'{at}/lib' -lcrypto")
            }
        }
    }

    fn prefix(self) -> Option<PathBuf> {
        let named = env::var_os("EVOSIGN_TEST_OPENSSL").unwrap_or("target/peers/openssl".into());
        matches!(self, Self::Newest).then(|| Path::new(HERE).join("../..").join(named))
    }
}

impl Sandbox {
    pub(crate) fn new(peer: Peer) -> Self {
        // Otherwise the system's `openssl` would stand in for a missing one.
        assert!(peer.has_command(), "{} or make is missing", peer.name());
        let sandbox = Self { peer, folder: tempfile::tempdir().unwrap() };
        let test = env::current_exe().unwrap();
        let built = test.parent().unwrap().display();
        sandbox.run(&format!(
            "make -s -C '{HERE}/../..' install-provider BUILT='{built}' PREFIX=\"$PWD\""
        ));
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::write(self.path(name), content).unwrap();
    }

    /// The period that the key file `name` is in.
    pub(crate) fn period(&self, name: &str) -> u64 {
        KeyFile::inspect(self.path(name), &Registry::new()).unwrap().period
    }

    /// A shell for `script`. If the folder has a `ca.cnf`, that is OpenSSL's configuration.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let peer = self.peer.prefix().map(|prefix| prefix.join("bin"));
        let usual = env::var_os("PATH").unwrap();
        let search_path = env::join_paths(peer.into_iter().chain(env::split_paths(&usual)));
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.folder).stdin(Stdio::null());
        shell.env("PATH", search_path.unwrap()).env("P", FLAGS).env_remove("OPENSSL_CONF");
        shell.env("OPENSSL_MODULES", self.path("lib/ossl-modules"));
        if self.path("ca.cnf").exists() {
            shell.env("OPENSSL_CONF", self.path("ca.cnf"));
        }
        shell
    }

    /// Runs a script that must succeed, and returns both its streams.
    #[track_caller]
    pub(crate) fn run(&self, script: &str) -> String {
        let (code, output) = self.outcome(script);
        assert_eq!(code, Some(0), "{script}\n{output}");
        output
    }

    /// Runs a script that must fail, without a crash, and name `cause`.
    #[track_caller]
    pub(crate) fn fails(&self, script: &str, cause: &str) {
        let (code, output) = self.outcome(script);
        assert!(matches!(code, Some(1 | 2)), "{script}\nexit {code:?}\n{output}");
        assert!(output.contains(cause) && !output.contains(": OK"), "{script}\n{output}");
    }

    pub(crate) fn outcome(&self, script: &str) -> (Option<i32>, String) {
        let ran = self.shell(script).output().unwrap();
        (ran.status.code(), String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into())
    }
}

pub(crate) fn succeeds(script: &str) -> bool {
    Command::new("sh").args(["-ec", script]).output().is_ok_and(|ran| ran.status.success())
}
