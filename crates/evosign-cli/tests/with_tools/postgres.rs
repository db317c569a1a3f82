//! A PostgreSQL server of a test's own, on loopback.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::mediators::free_port;
use crate::sandbox::{Ran, Running};

const NOBODY: u32 = 65534;

/// A folder for a server that refuses to run as root.
pub(crate) struct ServerFolder(tempfile::TempDir);

pub(crate) struct Postgres {
    pub(crate) folder: ServerFolder,
    pub(crate) port: u16,
    server: Option<Running>,
}

/// Debian keeps the server's programs off the path.
pub(crate) fn programs() -> Option<PathBuf> {
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("bin"));
    std::env::split_paths(&std::env::var_os("PATH")?)
        .chain(debian)
        .find(|folder| ["initdb", "postgres", "psql"].iter().all(|name| folder.join(name).exists()))
}

impl ServerFolder {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        if folder.path().metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Self(folder)
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// `program` with the words of `line`, to be run in the folder by its owner.
    pub(crate) fn command(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let (mut command, owner) =
            (Command::new(program.as_ref()), self.path().metadata().unwrap());
        command.args(line.split(' ')).current_dir(self.path()).uid(owner.uid()).gid(owner.gid());
        command.env("HOME", self.path());
        command
    }

    #[track_caller]
    pub(crate) fn shell(&self, script: &str) {
        Ran::from(self.command("sh", "-ec").arg(script).output().unwrap()).expect(0, "");
    }
}

impl Postgres {
    pub(crate) fn new() -> Self {
        Self::made_by("initdb", "-D data -U test -A trust --no-sync")
    }

    /// A second server, which follows this one.
    pub(crate) fn standby(&self) -> Self {
        Self::made_by("pg_basebackup", &format!("-D data -R -c fast --no-sync -d {}", self.url()))
    }

    fn made_by(program: &str, line: &str) -> Self {
        let mut postgres = Self { folder: ServerFolder::new(), port: free_port(), server: None };
        Ran::from(postgres.command(program, line).output().unwrap()).expect(0, "");
        postgres.start();
        postgres
    }

    fn command(&self, program: &str, line: &str) -> Command {
        self.folder.command(programs().unwrap().join(program), line)
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://test@127.0.0.1:{}/postgres", self.port)
    }

    pub(crate) fn query(&self, sql: &str) -> Ran {
        self.command("psql", &format!("-XAt {} -c", self.url())).arg(sql).output().unwrap().into()
    }

    /// After a kill it may take a few tries, until the old server's memory is released.
    pub(crate) fn start(&mut self) {
        let line = format!(
            "-D data -p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories=",
            self.port
        );
        for _ in 0..600 {
            if self.server.as_mut().is_none_or(|server| server.0.try_wait().unwrap().is_some()) {
                self.server = Some(Running(
                    self.command("postgres", &line).stderr(Stdio::null()).spawn().unwrap(),
                ));
            }
            if self.query("SELECT 1").code == Some(0) {
                return;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("PostgreSQL did not start");
    }

    /// Sends a signal to the server and its children, at once.
    pub(crate) fn signal(&self, signal: &str) {
        let Some(id) = self.server.as_ref().map(|server| server.0.id()) else { return };
        let children =
            std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        let kill = format!("kill -{signal} {id} {children}");
        Command::new("sh").args(["-c", &kill]).output().unwrap();
    }

    pub(crate) fn kill(&mut self, signal: &str) {
        self.signal(signal);
        if let Some(mut server) = self.server.take() {
            server.0.wait().unwrap();
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.signal("CONT");
        self.kill("QUIT");
    }
}
