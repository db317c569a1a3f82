//! Runs the built command in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub(crate) const EVOSIGN: &str = env!("CARGO_BIN_EXE_evosign");

pub(crate) struct Sandbox(tempfile::TempDir);

pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    /// Holds the files `a` and `b`.
    pub(crate) fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("a", "first");
        sandbox.write("b", "second");
        sandbox
    }

    /// Also holds `my.key` and `my.pub`.
    pub(crate) fn with_key(options: &str) -> Self {
        let sandbox = Self::new();
        sandbox.ok(&format!("keygen -o my {options}"));
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub(crate) fn copy(&self, from: &str, to: &str) {
        fs::copy(self.path(from), self.path(to)).unwrap();
    }

    /// `program` with the words of `line`, which has no quoting.
    pub(crate) fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(&self.0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        self.command(EVOSIGN, line).output().unwrap().into()
    }

    pub(crate) fn piped(&self, line: &str, input: &[u8]) -> Ran {
        let mut child = self.command(EVOSIGN, line).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> Ran {
        self.run(line).expect(0, "")
    }

    /// Fails with `code`, says `cause`, and leaves every file as it was.
    #[track_caller]
    pub(crate) fn refuses(&self, line: &str, code: i32, cause: &str) -> Ran {
        let before = self.snapshot();
        let ran = self.run(line).expect(code, cause);
        assert!(self.snapshot() == before, "`{line}` changed a file");
        ran
    }

    #[track_caller]
    pub(crate) fn period(&self, file: &str) -> u64 {
        self.ok(&format!("inspect --json {file}")).json()["period"].as_u64().unwrap()
    }

    fn snapshot(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let paths = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn expect(self, code: i32, on_stderr: &str) -> Self {
        assert!(
            self.code == Some(code) && self.stderr.contains(on_stderr),
            "{:?}\n{}{}",
            self.code,
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { code: output.status.code(), stdout, stderr }
    }
}
