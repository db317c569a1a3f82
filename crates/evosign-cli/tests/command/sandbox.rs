//! Runs the built command in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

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
        // Nothing that the developer has set up may sign, or be changed.
        for variable in ["EVOSIGN_KEY", "EVOSIGN_AGENT", "GIT_DIR", "GIT_INDEX_FILE"] {
            command.env_remove(variable);
        }
        command.env("GIT_CONFIG_GLOBAL", self.path("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        if fs::File::open("/dev/tty").is_ok() {
            // Or the command would ask whoever runs the tests for a passphrase.
            let mut detached = self.command("setsid", "--wait");
            return detached.arg(EVOSIGN).args(line.split_whitespace()).output().unwrap().into();
        }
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
        let after = self.snapshot();
        // A mediator that is running moves its key on and reads its database meanwhile.
        let is_own = |path: &&PathBuf| {
            line.starts_with("mediator") || path.file_stem().is_none_or(|name| name != "med")
        };
        let mut paths = before.keys().chain(after.keys()).filter(is_own);
        let changed = paths.find(|path| before.get(*path) != after.get(*path));
        assert_eq!(changed, None, "`{line}` changed a file");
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

pub(crate) const SEAL: &str = "log seal -k log.key --create --seals seals";
pub(crate) const VERIFY: &str = "log verify --json -p log.pub --seals seals";

/// A process of the test's own, which does not outlive it.
pub(crate) struct Running(pub(crate) Child);

impl Sandbox {
    pub(crate) fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = fs::File::options().append(true).create(true).open(self.path(name));
        file.unwrap().write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    pub(crate) fn shell(&self, script: &str) {
        Ran::from(self.command("sh", "-ec").arg(script).output().unwrap()).expect(0, "");
    }

    /// Runs `script` with the command on the path, and returns its stdout. In it, `fails CODE WORDS
    /// COMMAND...` demands that exit status, and those words in the command's output.
    #[track_caller]
    pub(crate) fn script(&self, script: &str) -> String {
        let (root, folder) =
            (self.0.path().display(), Path::new(EVOSIGN).parent().unwrap().display());
        let script = format!(
            r#"PATH='{root}/bin':'{folder}':$PATH
            fails() {{
                wanted=$1 words=$2 code=0; shift 2
                said=$("$@" 2>&1) || code=$?
                case $code:$said in $wanted:*"$words"*) ;; *) echo "$code: $said" >&2; false ;; esac
            }}
            set -x
            {script}"#
        );
        // Without a terminal, so that nothing can prompt or write there.
        let mut shell = self.command("setsid", "--wait sh -ec");
        Ran::from(shell.arg(script).output().unwrap()).expect(0, "").stdout
    }

    /// Runs `script` in the folder `var`, with a few commands for histories of logs. `seal` seals
    /// that folder, and takes more flags.
    #[track_caller]
    pub(crate) fn logs_script(&self, script: &str) {
        let root = self.0.path().display();
        self.shell(&format!(
            r#"evosign() {{ '{EVOSIGN}' "$@"; }}
            seal() {{ (cd '{root}'; evosign {SEAL} "$@" var); }}
            checkpoint() {{ evosign log checkpoint --seals '{root}/seals'; }}
            swap() {{ mv "$1" aside; mv "$2" "$1"; mv aside "$2"; }}
            rotate() {{ [ ! -f auth.log.1 ] || mv auth.log.1 auth.log.2; mv auth.log auth.log.1; }}
            mkdir -p var; cd var
            {script}"#
        ));
    }

    pub(crate) fn spawn(&self, line: &str) -> Running {
        Running(self.command(EVOSIGN, line).spawn().unwrap())
    }

    /// Each finding of `log verify` as its kind and its lines.
    #[track_caller]
    pub(crate) fn findings(&self, arguments: &str, code: i32) -> Vec<String> {
        let verdict = self.run(&format!("{VERIFY} {arguments}")).expect(code, "").json();
        let words = |finding: &Value| {
            format!(
                "{} {} {}",
                finding["kind"].as_str().unwrap(),
                finding["first_line"],
                finding["last_line"]
            )
        };
        verdict["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| words(finding).replace(" null", ""))
            .collect()
    }
}

impl Running {
    /// Sends SIGTERM, and expects a clean exit.
    pub(crate) fn terminate(mut self) {
        assert!(
            Command::new("sh")
                .arg("-c")
                .arg(format!("kill {}", self.0.id()))
                .status()
                .unwrap()
                .success()
        );
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub(crate) fn numbered(lines: std::ops::RangeInclusive<u64>) -> String {
    lines.map(|n| format!("line {n} {}\n", "-".repeat(n as usize % 7))).collect()
}

#[track_caller]
pub(crate) fn wait_until(condition: impl Fn() -> bool) {
    let nap = || std::thread::sleep(std::time::Duration::from_millis(10));
    assert!((0..3000).any(|_| condition() || (nap(), false).1), "it did not happen in 30 seconds");
}
