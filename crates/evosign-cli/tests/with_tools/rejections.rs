//! An audit that cannot read or write must not end in a milder verdict.

use crate::sandbox::{EVOSIGN, Ran, SEAL, Sandbox, VERIFY};

pub(crate) fn a_failed_read_excuses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("sealed", "one\ntwo\n");
    sandbox.ok(&format!("{SEAL} sealed"));
    sandbox.copy("sealed", "copy");
    sandbox.write("unsealed", "three\n");
    let logs = "sealed copy unsealed";
    let usual = traced(&sandbox, "", logs).expect(3, "").json();

    for (file, call) in logs.split(' ').flat_map(|file| [(file, "openat"), (file, "pread64")]) {
        let only =
            format!("-P {} -e trace={call}", sandbox.path(file).canonicalize().unwrap().display());
        traced(&sandbox, &only, logs);
        let count = sandbox.text("trace").matches(&format!("{call}(")).count();
        assert!(count > 0, "{call} {file}");
        for nth in 1..=count {
            let ran =
                traced(&sandbox, &format!("{only} -e inject={call}:error=EIO:when={nth}+"), logs);
            let is_same =
                || ["files", "findings"].iter().all(|part| ran.json()[part] == usual[part]);
            assert!(
                matches!(ran.code, Some(1 | 2)) || is_same(),
                "{call} {nth} of {file}: {}",
                ran.stdout
            );
        }
    }
    // A file that does not decompress is damaged, which is worse than unreadable.
    sandbox.shell("gzip sealed; truncate -s -4 sealed.gz");
    traced(&sandbox, "", "sealed.gz").expect(1, "");
}

/// So many lines that their hints go through a temporary file.
pub(crate) fn a_failed_temporary_file_ends_the_audit() {
    let sandbox = Sandbox::new();
    let lines = |last: &str| ("x\n".repeat(1023) + last).repeat(3500);
    sandbox.write("long", lines("y\n"));
    sandbox.ok(&format!("{SEAL} long"));
    // With the end of every chunk changed, the next chunk is read in the search for agreement.
    sandbox.write("long", lines("z\n"));
    traced(&sandbox, "-y -e trace=write,pread64", "long").expect(1, "");
    let trace = sandbox.text("trace");
    for (call, cause) in [("write", "write a temporary file"), ("pread64", "temporary file")] {
        let calls = trace.lines().filter(|line| line.starts_with(call)).zip(1..);
        let (_, last) = calls.filter(|(line, _)| line.contains("(deleted)")).last().unwrap();
        traced(&sandbox, &format!("-e inject={call}:error=EIO:when={last}"), "long")
            .expect(2, cause);
    }
}

fn traced(sandbox: &Sandbox, options: &str, logs: &str) -> Ran {
    let mut strace = sandbox.command("strace", &format!("-o trace {options}"));
    strace.env("RAYON_NUM_THREADS", "1").arg(EVOSIGN).args(format!("{VERIFY} {logs}").split(' '));
    Ran::from(strace.output().unwrap())
}
