//! The journal, a store that rsyslog fills, and keys that change machines.

use std::net::TcpStream;

use evosign::Timestamp;

use crate::journald::{self, Journald};
use crate::mediators::free_port;
use crate::sandbox::{EVOSIGN, Ran, Running, SEAL, Sandbox, numbered, wait_until};
use crate::witnesses::next_second;

const JOURNALS: &str = "--journal run/log/journal --journal var/journal";

fn shown(sandbox: &Sandbox, flags: &str) -> Ran {
    sandbox.run(&format!("log show -p log.pub --seals seals {JOURNALS} {flags}"))
}

pub(crate) fn the_journal_through_a_flush_rotation_vacuuming_and_kills() {
    let (sandbox, _memory) = journald::sandbox();
    let mut journald = Journald::start(&sandbox);
    journald.shell("logger -t early booting");
    let follow = format!("{SEAL} --follow --interval 20ms --ephemeral *.journal {JOURNALS}");
    let mut sealer = sandbox.spawn(&follow);
    let is_all_sealed = |words: &str| {
        wait_until(|| {
            let ran = shown(&sandbox, &format!("--fail-on alarm,newer-lines --match {words}"));
            ran.code == Some(0) && !ran.stdout.is_empty()
        });
    };
    is_all_sealed("booting");
    for (round, step) in [
        "journalctl --flush",
        "journalctl --rotate",
        "kill journald",
        "kill the sealer",
        "journalctl --rotate --vacuum-files=2",
    ]
    .into_iter()
    .enumerate()
    {
        journald.shell("seq 300 | logger -t before");
        match step {
            "kill journald" => {
                drop(journald);
                journald = Journald::start(&sandbox);
            }
            "kill the sealer" => {
                drop(sealer);
                sealer = sandbox.spawn(&follow);
            }
            command => journald.shell(command),
        }
        journald.shell(&format!("seq 300 | logger -t after; logger -t after round-{round}"));
        is_all_sealed(&format!("round-{round}"));
    }
    sealer.terminate();
    assert!(sandbox.findings(JOURNALS, 0).contains(&"ephemeral".to_owned()));
}

pub(crate) fn an_edited_entry_is_named() {
    let (sandbox, _memory) = journald::sandbox();
    let journald = Journald::start(&sandbox);
    let seal = format!("{SEAL} --keep *.journal=1d --journal var/journal");
    journald.shell(r"journalctl --flush; logger -t sshd 'alice logged in'; printf 'MESSAGE=two\nMESSAGE=lines\n' | logger --journald");
    sandbox.ok(&seal);
    let from = next_second();
    journald.shell("logger -t sshd 'mallory logged in'; head -c 3000000 /dev/zero | tr '\\0' x | systemd-cat; seq 2000 | logger");
    sandbox.ok(&seal);
    journald.shell("journalctl --rotate; logger last");
    sandbox.ok(&seal);
    drop(journald);
    sandbox.shell("mkdir -p run/log/journal; cp -r var whole");

    let line = shown(&sandbox, "--json --match mallory").expect(0, "").stdout;
    let line: serde_json::Value = line.lines().next().unwrap().parse().unwrap();
    assert_eq!(line["fields"]["SYSLOG_IDENTIFIER"][0], "sshd", "{line}");
    assert!(shown(&sandbox, "--match ^MESSAGE=alice.*in$").stdout.contains("]: alice logged in"));
    assert_eq!(
        shown(&sandbox, &format!("--from {from} --match logged"))
            .expect(0, "")
            .stdout
            .lines()
            .count(),
        1
    );
    sandbox.findings("whole", 0);
    assert!(sandbox.findings("a", 3).iter().any(|finding| finding.starts_with("not-given")));
    sandbox.ok("log export --seals seals --journal var/journal --match mallory -o case");
    assert!(sandbox.ok("log check -p log.pub case").stdout.contains("]: mallory logged in"));

    let restore = "rm -r var; cp -r whole var; file=$(ls var/journal/*/system@*.journal)";
    sandbox.shell(&format!(
        "{restore}; LC_ALL=C sed -i 's/mallory logged in/charlie logged in/' $file"
    ));
    assert!(
        sandbox.findings(JOURNALS, 1).contains(&format!("altered {0} {0}", line["line_number"]))
    );
    assert!(shown(&sandbox, "--match charlie|mallory").expect(1, "").stdout.is_empty());
    for (damage, finding) in [
        ("rm $file", "lost"),
        (
            "cp $file $(dirname $file)/copy.journal; dd if=/dev/zero of=$file bs=4096 seek=1000 count=1000 conv=notrunc",
            "removed",
        ),
    ] {
        sandbox.shell(&format!("{restore}; {damage}"));
        assert!(
            sandbox.findings(JOURNALS, 1).iter().any(|own| own.starts_with(finding)),
            "{damage}"
        );
    }
    sandbox.shell(&format!("{restore}; rm $file"));
    sandbox.run(&seal).expect(0, "ALARM");
    sandbox.run(&format!("{SEAL} --keep *.journal=1d a")).expect(0, "no longer sealed");
}

/// The template is the one of docs/log-slices.md. A file for each second stands for one for each day.
pub(crate) fn rsyslog_fills_a_store_of_daily_files() {
    let (sandbox, port) = (Sandbox::new(), free_port());
    let root = sandbox.path("").display().to_string();
    let start = |name: &str, rules: String| {
        sandbox.write(name, format!("global(workDirectory=\"{root}\")\n{rules}"));
        Running(
            sandbox
                .command("rsyslogd", &format!("-n -f {root}/{name} -i {root}/{name}.pid"))
                .spawn()
                .unwrap(),
        )
    };
    let _store = start(
        "store.conf",
        format!(
            r#"module(load="imtcp") input(type="imtcp" address="127.0.0.1" port="{port}")
        template(name="daily" type="string" string="{root}/store/%timereported:::date-unixtimestamp%.log")
        action(type="omfile" dynaFile="daily" template="RSYSLOG_FileFormat")"#
        ),
    );
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    let _host = start(
        "host.conf",
        format!(
            r#"module(load="imuxsock" SysSock.Use="off") input(type="imuxsock" Socket="{root}/socket")
        action(type="omfile" file="{root}/syslog" template="RSYSLOG_FileFormat")
        template(name="whole" type="string" string="<%pri%>%timereported:::date-rfc3339% %hostname% %syslogtag%%msg:::sp-if-no-1st-sp%%msg%")
        action(type="omfwd" target="127.0.0.1" port="{port}" protocol="tcp" template="whole")"#
        ),
    );
    wait_until(|| sandbox.path("socket").exists());

    // Each seal but the first has lines from before and after a midnight.
    let log = |first: u64| {
        sandbox.write("lines", numbered(first..=first + 9));
        sandbox.shell("logger -u socket -i -t a-program-whose-name-has-over-32-characters < lines");
        wait_until(|| {
            sandbox.path("syslog").exists()
                && sandbox.text("syslog").contains(&format!("line {} ", first + 9))
        });
    };
    let day = |number: u64| {
        let midnight = next_second();
        // The kernel's clock for sockets may lag a little.
        std::thread::sleep(std::time::Duration::from_millis(20));
        for first in [100 * number, 100 * number + 20] {
            log(first);
            sandbox.ok(&format!("{SEAL} syslog"));
        }
        log(100 * number + 40);
        midnight
    };
    let days: Vec<Timestamp> = (1..=5).map(day).collect();
    sandbox.shell("for try in $(seq 300); do grep -q 'line 549' store/* && break; sleep 0.1; done");
    let audit = |from: usize, to: usize, files: &[usize], code| {
        let seconds =
            files.iter().flat_map(|day| days[*day].as_second()..days[day + 1].as_second());
        let files: Vec<_> = seconds
            .map(|second| format!("store/{second}.log"))
            .filter(|file| sandbox.path(file).exists())
            .collect();
        sandbox.findings(
            &format!("--joined --from {} --to {} {}", days[from], days[to], files.join(" ")),
            code,
        )
    };
    audit(1, 2, &[0, 1], 0);
    assert!(audit(1, 2, &[1], 3).iter().any(|finding| finding.starts_with("cut-short")));
    audit(1, 4, &[0, 1, 2, 3], 0);
    audit(1, 4, &[0, 1, 3], 1);
    audit(2, 3, &[0, 1, 3], 1);
}

pub(crate) fn a_key_on_another_machine_is_warned_of() {
    let sandbox = Sandbox::new();
    let seal_on = |digit: &str| {
        sandbox.write("id", digit.repeat(32));
        let script = format!("mount --bind id /etc/machine-id; {EVOSIGN} {SEAL} a");
        Ran::from(sandbox.command("unshare", "-m sh -ec").arg(script).output().unwrap())
            .expect(0, "")
            .stderr
            .contains("another id")
    };
    assert_eq!(["1", "1", "2", "2"].map(seal_on), [false, false, true, false]);
    assert_eq!(sandbox.findings("a", 0), ["other-machine"]);
}

pub(crate) fn a_later_seal_that_is_dated_inside_the_span() {
    let sandbox = Sandbox::new();
    let seal = |time: &str| {
        sandbox.shell(&format!(
            "echo {time} >> log; TZ=UTC faketime '2020-01-{time}' {EVOSIGN} {SEAL} log"
        ))
    };
    ["01 12:00", "02 12:00", "03 12:00"].into_iter().for_each(seal);
    let day = "--from 2020-01-02 --to 2020-01-03 log";
    sandbox.findings(day, 0);
    ["02 18:00", "04 12:00"].into_iter().for_each(seal);
    assert_eq!(sandbox.findings(day, 3)[0], "unbounded");
    sandbox
        .run(&format!("log export --seals seals -o case {day}"))
        .expect(2, "dated inside the span");
}

pub(crate) fn an_ephemeral_journal_file_under_a_new_id() {
    let (sandbox, _memory) = journald::sandbox();
    let journald = Journald::start(&sandbox);
    journald.shell("journalctl --flush; logger mallory; sleep 7; logger later; sleep 1");
    drop(journald);
    let seal = format!("{SEAL} --ephemeral *.journal --journal var/journal");
    sandbox.ok(&seal);
    sandbox.shell(
        "printf other-id | dd of=$(ls var/journal/*/system.journal) bs=1 seek=24 conv=notrunc",
    );
    sandbox.ok(&seal);
    assert_eq!(sandbox.findings("--journal var/journal", 3)[0], "replaced");
    sandbox.run("log export --seals seals --journal var/journal -o case").expect(2, "not-given");
}
