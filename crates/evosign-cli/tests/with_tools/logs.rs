//! Sealed logs beside the programs and the accidents of a real host.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use crate::faults::at_every_call;
use crate::sandbox::{EVOSIGN, Ran, Running, SEAL, Sandbox, VERIFY, numbered, wait_until};

fn proven_lines(sandbox: &Sandbox, logs: &str) -> u64 {
    let verdict = sandbox.ok(&format!("{VERIFY} {logs}")).json();
    verdict["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["proven_lines"].as_u64().unwrap())
        .sum()
}

/// A kill, an I/O error or a full disk at each write and sync of the first seal and of a later one.
pub(crate) fn faults() {
    for earlier_seals in [0, 2] {
        let set_up = || {
            let sandbox = Sandbox::new();
            sandbox.ok("keygen -o log");
            (0..earlier_seals).for_each(|_| drop(sandbox.ok(&format!("{SEAL} a"))));
            sandbox.append("a", " line\nsecond line\n");
            sandbox
        };
        at_every_call(set_up, &format!("{SEAL} a"), |sandbox, ran| {
            let checkpoint = sandbox.run("log checkpoint --seals seals");
            let anchor = if checkpoint.code == Some(0) { "--checkpoint kept" } else { "" };
            sandbox.write("kept", checkpoint.stdout);
            // A log whose own sync failed is rightly not sealed.
            if !anchor.is_empty() && !ran.stderr.contains("skipped a") {
                sandbox.ok(&format!("{VERIFY} a"));
            }
            let period = sandbox.period("log.key");
            sandbox.append("a", "third line\n");
            sandbox.ok(&format!("{SEAL} a"));
            assert_eq!(sandbox.period("log.key"), period + 1);
            assert_eq!(sandbox.findings(&format!("{anchor} a"), 0), [""; 0], "{}", ran.stderr);
        });
    }
}

/// `copytruncate` truncates after the sealer has listed the log and its copy, and before it compares them.
pub(crate) fn truncation_during_a_look() {
    for (unsealed, lines) in [("", 201), ("echo more >> log/syslog", 202)] {
        let sandbox = Sandbox::new();
        sandbox.script(&format!(
            r#"mkdir log; seq 200 > log/syslog; evosign {SEAL} log/syslog
            {unsealed}
            cp log/syslog log/syslog.1; : > trace
            strace -f -o trace -P "$PWD/log/syslog.1" -e inject=openat:delay_enter=1s:when=1 evosign {SEAL} log/syslog &
            timeout 60 sh -c 'until grep -q openat trace; do sleep 0.01; done'
            echo new > log/syslog; wait $!
            evosign {SEAL} log/syslog"#
        ));
        assert_eq!(sandbox.findings("log", 0), [""; 0]);
        assert_eq!(proven_lines(&sandbox, "log"), lines);
    }
}

pub(crate) fn a_follower_outlasts_a_full_disk() {
    for first_failure in 3..9 {
        let sandbox = Sandbox::new();
        sandbox.ok("keygen -o log");
        let options = format!(
            "-o trace -e inject=pwrite64:error=ENOSPC:when={first_failure}..{}",
            first_failure + 3
        );
        let line = format!(
            "{options} {EVOSIGN} log append -k log.key --seals seals --interval 10ms app.log"
        );
        let mut running = Running(
            sandbox.command("strace", &line).stdin(std::process::Stdio::piped()).spawn().unwrap(),
        );
        for n in 1..=15 {
            std::io::Write::write_all(
                running.0.stdin.as_mut().unwrap(),
                numbered(n..=n).as_bytes(),
            )
            .unwrap();
            wait_until(|| sandbox.path("app.log").exists());
            std::thread::sleep(Duration::from_millis(10));
        }
        wait_until(|| sandbox.text("trace").matches("INJECTED").count() == 4);
        assert!(running.0.wait().unwrap().success());
        assert_eq!(proven_lines(&sandbox, "app.log"), 15);
    }
}

pub(crate) fn a_clock_moved_by_years_and_corrected() {
    for (shift, meanwhile) in [("+5y", "future"), ("-5y", "overdue")] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("{SEAL} a"));
        sandbox.append("a", "\nunder a wrong clock\n");
        Ran::from(
            sandbox
                .command("faketime", &format!("-f {shift} {EVOSIGN} {SEAL} a"))
                .output()
                .unwrap(),
        )
        .expect(0, "");
        assert_eq!(sandbox.findings("a", 3)[0], meanwhile);
        sandbox.ok(&format!("{SEAL} a b"));
        let mut notes = sandbox.findings("a b", 0);
        notes.sort();
        assert_eq!(notes, ["clock-stepped", "sealer-off"]);
        assert_eq!(sandbox.findings("--keep a=1d b", 1)[0], "lost 1 2");
        assert_eq!(sandbox.findings("--keep a=0s b", 0)[2], "expired 1 2");
    }
}

pub(crate) fn other_compressors() {
    for (program, extension) in [("zstd", "zst"), ("xz", "xz"), ("bzip2", "bz2")] {
        let sandbox = Sandbox::new();
        sandbox.write("app.log", numbered(1..=3000));
        sandbox.ok(&format!("{SEAL} app.log"));
        sandbox.append("app.log", numbered(3001..=4000));
        sandbox.shell(&format!("(head -n 9 app.log | {program}; tail -n +10 app.log | {program}) > app.log.1.{extension}; : > app.log"));
        sandbox.ok(&format!("{SEAL} app.log"));
        assert_eq!(proven_lines(&sandbox, &format!("app.log app.log.1.{extension}")), 4000);
        sandbox.shell(&format!(
            "mv app.log.1.{extension} nameless; head -c -20 nameless > cut.{extension}"
        ));
        assert_eq!(sandbox.findings("app.log nameless", 1)[0], "disguised");
        sandbox.findings(&format!("app.log cut.{extension}"), 1);
    }
}

pub(crate) fn zstd_windows_and_frames() {
    let frame = r"printf 'P*M\030\020\0\0\0\nalice logged in'";
    for (pack, code, said) in [
        ("zstd --long=28 < a.log > a.log.1.zst".to_owned(), 0, ""),
        ("zstd --long=30 < a.log > a.log.1.zst".to_owned(), 2, "limit of 256 MiB"),
        (format!("({frame}; zstd < a.log) > a.log.1.zst"), 1, ""),
        (r"(zstd < a.log; printf '^*M\030\021\0\0\0forged\0\0\001\0\0\0\0\261\352\222\217') > a.log.1.zst".to_owned(), 1, ""),
        (r"(zstd < a.log; printf 'P*M\030\004\0\0\0root'; zstd < /dev/null) > a.log.1.zst".to_owned(), 1, ""),
        (r"(printf 'P*M\030\004\0\0\0rootP*M\030\004\0\0\0\0\0\0\0'; zstd < a.log) > a.log.1.zst".to_owned(), 1, ""),
        ("pzstd -c a.log > a.log.1.zst".to_owned(), 0, ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.logs_script(&format!(
            "seq 1000 > a.log; seal --keep '*=1d'; {pack}; rm a.log; seal --keep '*=1d'"
        ));
        sandbox.run(&format!("{VERIFY} var")).expect(code, said);
        sandbox.ok("log status --seals seals --fail-on alarm");
    }
}

pub(crate) fn olddir_and_shred() {
    for how in [
        "olddir old\ncompress\nshred",
        "olddir ../attic\ncompress\ndelaycompress",
        "extension .log\ncopytruncate",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "rules",
            format!("{} {{\nrotate 9\n{how}\n}}\n", sandbox.path("var/a.log").display()),
        );
        let (seal, rotate) = ("seal --keep '*=1d'", "logrotate -f -s ../state ../rules");
        sandbox.logs_script(&format!("mkdir old ../attic; for n in 1 2 3 4; do seq -f \"$n %g\" 9 >> a.log; {seal}; echo end >> a.log; {rotate}; done; {seal}"));
        assert_eq!(proven_lines(&sandbox, "--fail-on alarm var attic"), 40, "{how}");
    }
}

pub(crate) fn what_cannot_be_read_is_no_fault() {
    for (hidden, logs, code) in
        [("var/b.log", "var", 3), ("var/sub", "var", 3), ("var/b.log", "var/b.log", 2)]
    {
        let sandbox = Sandbox::new();
        sandbox.logs_script(
            "mkdir sub; seq 5 > a.log; seq 6 > b.log; seq 7 > sub/c.log; seal --keep '*=1d'",
        );
        sandbox.shell(&format!("cp {EVOSIGN} evosign; chmod -R a+rX .; chmod 0 {hidden}"));
        let line = format!("--reuid 65534 --regid 65534 --clear-groups ./evosign {VERIFY} {logs}");
        let ran = Ran::from(sandbox.command("setpriv", &line).output().unwrap()).expect(code, "");
        assert!(ran.stdout.contains("Permission denied"));
    }
}

/// Pruned, the old lines could be altered unseen, although their file is still within its retention.
pub(crate) fn old_lines_of_a_live_log_stay_checkable() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "boot\nmallory became root\n");
    sandbox.shell(&format!("faketime -f -30d {EVOSIGN} {SEAL} a.log; echo today >> a.log"));
    sandbox.ok(&format!("{SEAL} a.log"));
    sandbox
        .shell(&format!("{EVOSIGN} log prune --seals seals --before $(date -d '28 days ago' +%F)"));
    assert_eq!(sandbox.findings("--keep *=27d a.log", 3), ["pruned 1 2", "sealer-off"]);
}

/// The writer is done long before there is room for its lines.
pub(crate) fn append_outlasts_a_full_disk() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", "");
    let only = format!(
        "-f -o trace -P {} -e inject=write:error=ENOSPC:when=1..8",
        sandbox.path("app.log").display()
    );
    sandbox.shell(&format!("seq 400000 | strace {only} {EVOSIGN} log append -k log.key --create --seals seals --interval 50ms app.log 2> said"));
    assert!(sandbox.text("said").contains("no storage space"));
    assert_eq!(proven_lines(&sandbox, "app.log"), 400_000);
}

/// rsyslog writes, logrotate rotates, a sealer follows and an auditor verifies, all at once.
pub(crate) fn rsyslog_and_logrotate(how: &str, logs: &str) {
    let sandbox = Sandbox::new();
    let [folder, socket] = ["log", "socket"].map(|name| sandbox.path(name).display().to_string());
    std::fs::create_dir(&folder).unwrap();
    sandbox.write(
        "rsyslog.conf",
        format!("module(load=\"imuxsock\" SysSock.Name=\"{socket}\")\n*.* -{folder}/syslog\n"),
    );
    let options = format!("-n -f {} -i NONE", sandbox.path("rsyslog.conf").display());
    let rsyslog = Running(sandbox.command("rsyslogd", &options).spawn().unwrap());
    // Debian's rules for rsyslog's files, with its own rsyslog in place of the system's.
    let rules = format!(
        "rotate 4\nweekly\nmissingok\nnotifempty\ncompress\nsharedscripts\n{how}\npostrotate\nkill -HUP {}\nendscript",
        rsyslog.0.id()
    );
    sandbox.write("logrotate.conf", format!("{folder}/syslog {{\n{rules}\n}}\n"));
    wait_until(|| sandbox.path("socket").exists());
    let sealer = sandbox.spawn(&format!("{SEAL} --follow --interval 20ms {logs}"));
    wait_until(|| sandbox.run("log status --seals seals").code == Some(0));

    let rounds = || {
        for round in 0..6 {
            std::thread::sleep(Duration::from_millis(150));
            let rotate =
                sandbox.command("logrotate", "--force --state state logrotate.conf").output();
            Ran::from(rotate.unwrap()).expect(0, "");
            sandbox.findings(if round < 4 { "log" } else { "--keep syslog=0s log" }, 0);
        }
    };
    std::thread::scope(|scope| {
        let (rotating, sender) = (scope.spawn(rounds), UnixDatagram::unbound().unwrap());
        for n in (0..60_000).take_while(|_| !rotating.is_finished()) {
            sender.send_to(format!("<13>test: message {n}").as_bytes(), &socket).unwrap();
            std::thread::sleep(Duration::from_micros(500));
        }
    });
    rsyslog.terminate();
    sealer.terminate();
    sandbox.shell("zcat -f log/* | wc -l > count");
    let count: u64 = sandbox.text("count").trim().parse().unwrap();
    assert!(count > 100 && proven_lines(&sandbox, "--keep syslog=0s log") >= count);
    assert!(
        sandbox
            .findings("--keep syslog=0s log", 0)
            .iter()
            .all(|finding| finding.starts_with("expired"))
    );
    assert!(sandbox.findings("--keep syslog=1d log", 1)[0].starts_with("lost"));
}

pub(crate) fn real_logs() {
    let sandbox = crate::real_files::with_data("logs");
    sandbox.ok(&format!("{SEAL} --include *.log data"));
    assert_eq!(proven_lines(&sandbox, "--include *.log data"), 12_000);
    // This one repeats a third of its lines.
    sandbox.shell("mkdir copy; cp data/*.log copy; chmod u+w copy/*; sed -i -e 700d -e '1500s/^/x/' copy/Windows_2k.log");
    assert_eq!(sandbox.findings("copy", 1), ["removed 700 700", "altered 1500 1500"]);
    sandbox.ok("log prove --seals seals --line 2000 data/Linux_2k.log -o proof");
    let last = sandbox.text("data/Linux_2k.log").lines().last().unwrap().to_owned();
    // That line has no newline.
    assert_eq!(
        sandbox.run("log check --json -p log.pub proof").expect(3, "may go on").json()["line"],
        last
    );
}
