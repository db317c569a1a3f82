//! A real journald, in a namespace of its own whose `/run` and `/var/log` are folders of the sandbox.

use std::process::Command;

use tempfile::TempDir;

use crate::sandbox::{Running, Sandbox, wait_until};

const PROGRAM: &str = "/lib/systemd/systemd-journald";
/// `/dev/log` is not part of the namespace.
const LOGGER: &str = r#"logger() { command logger -u /run/systemd/journal/dev-log "$@"; }"#;

pub(crate) struct Journald<'a> {
    sandbox: &'a Sandbox,
    process: Running,
}

pub(crate) fn can_run() -> bool {
    let status = Command::new("unshare")
        .args(["-m", "-n", "test", "-x", PROGRAM, "-a", "-f", "/etc/machine-id"])
        .output();
    status.is_ok_and(|output| output.status.success())
}

/// journald gives up its files under `/run` at a flush only if they are in memory. The folder that
/// is returned holds them.
pub(crate) fn sandbox() -> (Sandbox, TempDir) {
    let (sandbox, memory) = (Sandbox::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    std::os::unix::fs::symlink(memory.path(), sandbox.path("run")).unwrap();
    (sandbox, memory)
}

impl<'a> Journald<'a> {
    /// Its files are under `run/log/journal` until it is flushed, and then under `var/journal`.
    pub(crate) fn start(sandbox: &'a Sandbox) -> Self {
        let script = format!(
            r"mkdir -p run/systemd/journal run/systemd/journald.conf.d var/journal; rm -f run/systemd/journal/*socket run/systemd/journal/io.*
            printf '[Journal]\nReadKMsg=no\nAudit=\nRateLimitBurst=0\n' > run/systemd/journald.conf.d/test.conf
            echo 0123456789abcdef0123456789abcdef > id
            mount --bind id /etc/machine-id; mount --bind run /run; mount --bind var /var/log
            SYSTEMD_LOG_TARGET=null exec {PROGRAM}"
        );
        sandbox.shell("rm -f run/systemd/journal/io.systemd.journal");
        let process =
            Running(sandbox.command("unshare", "-m -n sh -ec").arg(script).spawn().unwrap());
        wait_until(|| sandbox.path("run/systemd/journal/io.systemd.journal").exists());
        Self { sandbox, process }
    }

    /// Runs `script` beside it, and waits until all that was logged is in the files.
    #[track_caller]
    pub(crate) fn shell(&self, script: &str) {
        self.sandbox.write("script", format!("{LOGGER}\n{script}\njournalctl --sync"));
        self.sandbox
            .shell(&format!("nsenter -t {} -m -n --wd=. sh -e script", self.process.0.id()));
    }
}
