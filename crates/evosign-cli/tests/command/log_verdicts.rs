//! `log verify`: short histories of a folder of logs, each with the verdict that it must get.

use std::time::Duration;

use crate::sandbox::{SEAL, Sandbox, VERIFY, numbered};

/// A script, the arguments of the audit, its exit status, and a finding that it must have.
pub(crate) type History<'a> = (&'a str, &'a str, i32, &'a str);

/// Each script runs in `var`, which has `auth.log` and `sub/auth.log`, both sealed once with `flags`.
pub(crate) fn check(flags: &str, histories: &[History]) {
    for (script, arguments, code, kind) in histories {
        let sandbox = Sandbox::new();
        sandbox.logs_script(&format!("mkdir sub; seq -f 'a %g' 20 > auth.log; seq -f 'b %g' 20 > sub/auth.log; seal {flags}; {script}"));
        let ran = sandbox.run(&format!("{VERIFY} {arguments}"));
        let has = |kind: &str| ran.stdout.contains(&format!(r#""kind":"{kind}""#));
        let is_as_expected =
            if kind.is_empty() { !has("alarm") && !has("moved") } else { has(kind) };
        assert!(
            ran.code == Some(*code) && is_as_expected,
            "{script}: {:?}\n{}{}",
            ran.code,
            ran.stdout,
            ran.stderr
        );
    }
}

#[test]
fn no_byte_stands_for_two_sealed_ones() {
    check(
        "",
        &[
            ("cp auth.log twin.log; seal; rm twin.log", "var", 1, "missing"),
            ("cp auth.log twin.log; seal; : > twin.log", "var", 1, "removed"),
            ("cp auth.log twin.log; seal; seq 20 > twin.log; seal", "var", 1, "missing"),
            ("head -n 5 auth.log > start.log; seal; rm start.log", "var", 1, "missing"),
            (
                "mv auth.log auth.log.1; cp auth.log.1 auth.log; seal; rm auth.log.1",
                "var",
                1,
                "missing",
            ),
            ("cp auth.log auth.log.1; seal", "var", 0, ""),
            ("cp auth.log auth.log.1; seal; : > auth.log", "var", 0, ""),
            (
                "cp auth.log auth.log.1; seal; echo new > auth.log; seal; gzip auth.log.1",
                "var",
                0,
                "",
            ),
        ],
    );
}

#[test]
fn what_is_restored_is_the_same_log_again() {
    let many = "mkdir d; for n in $(seq 300); do echo $n > d/f$n.log; done; seal";
    check(
        "",
        &[
            (
                "rotate; seq 5 > auth.log; seal; mv auth.log.1 ../x; seal; cp ../x auth.log.1; seal",
                "var",
                0,
                "",
            ),
            (
                "rotate; seq 5 > auth.log; seal; cp -a . ../x; rm -r ./*; seal; cp -a ../x/. .; seal",
                "var",
                0,
                "",
            ),
            (
                &format!(
                    "{many}; mkdir -p ../far/off; mv d ../far/off; seal; mv ../far/off/d .; seal"
                ),
                "var",
                0,
                "",
            ),
            ("cp auth.log auth-2.log; seal; rm auth-2.log", "var", 1, "missing"),
            ("seq 5000 > a.log; seal; sed s/^2500/xxxx/ a.log > a.log.1; seal", "var", 0, ""),
            (
                "seq 9 > 'a b.log'; seal; gzip a?b.log; mv a?b.log.gz a_b.log.gz; seal",
                "var",
                0,
                "moved",
            ),
        ],
    );
}

#[test]
fn logs_that_change_places_are_a_fault_resealed_or_not() {
    let rotated = "for n in 1 2; do rotate; seq -f \"$n %g\" 9 > auth.log; seal; done";
    for after in ["", "seal", "cp -r . ../copy"] {
        let logs = if after.starts_with("cp") { "copy" } else { "var" };
        let scripts = [
            "swap auth.log sub/auth.log".to_owned(),
            "mv sub/auth.log sub/auth.log.1; mv auth.log sub/auth.log".to_owned(),
            "mv auth.log sub/auth.log.1".to_owned(),
            ": > empty.log; seal; swap auth.log empty.log".to_owned(),
            format!("{rotated}; swap auth.log auth.log.1"),
            format!("{rotated}; swap auth.log.1 auth.log.2"),
        ];
        for script in scripts {
            check("", &[(&format!("{script}\n{after}"), logs, 1, "misplaced")]);
        }
    }
    check(
        "",
        &[
            ("mv auth.log saved", "var", 0, "moved"),
            (
                "mkdir .x; gzip -c auth.log > .x/auth.log-19990101.gz; sed -i 5d auth.log; seal",
                "var",
                0,
                "moved",
            ),
            ("mkdir -p ../far/away; cp -r . ../far/away", "far", 0, ""),
        ],
    );
}

#[test]
fn what_a_person_reads_is_what_was_proven() {
    let frame = r"printf 'P*M\030\020\0\0\0\nalice logged in'";
    let comment = r"{ printf '\037\213\010\020\0\0\0\0\0\003forged line\n\0'; gzip -nc auth.log | tail -c +11; }";
    check(
        "",
        &[
            ("gzip -c auth.log > x; mv x auth.log", "var", 1, "disguised"),
            ("gzip -c auth.log > x; mv x auth.log; seal", "var", 1, "disguised"),
            (&format!("{comment} > auth.log.1.gz; rm auth.log"), "var", 1, "disguised"),
            (
                "mv auth.log 'alice logged in'; gzip -c alice* > auth.log.gz; rm alice*",
                "var",
                1,
                "disguised",
            ),
            ("gzip auth.log; echo forged >> auth.log.gz", "var", 1, "disguised"),
            (&format!("gzip auth.log; {frame} >> auth.log.gz"), "var", 1, "disguised"),
            (
                "(head -n 9 auth.log | gzip; head -c 9 /dev/zero; tail -n +10 auth.log | gzip) > auth.log.gz; rm auth.log",
                "var",
                1,
                "disguised",
            ),
            ("seq 9 | gzip > packed; seal; seq 10 20 | gzip >> packed; seal", "var", 0, ""),
            (&format!("{comment} > old.gz; seal"), "var", 0, ""),
        ],
    );
}

#[test]
fn nothing_slips_out_of_sealing() {
    let links = "mkdir ../pods; seq 9 > ../pods/0.log; ln -s ../pods/0.log web.log; seal";
    check(
        "",
        &[
            ("seal --exclude sub", "var", 3, "dropped"),
            (
                "echo more >> sub/auth.log; seal --exclude sub; sed -i '$d' sub/auth.log",
                "var",
                3,
                "dropped",
            ),
            ("seal --exclude sub", "--exclude sub var", 0, "alarm"),
            ("seal --exclude sub", "--exclude sub --fail-on moved,alarm var", 1, "alarm"),
            ("seal --exclude sub; sleep 0.1; seal", "var", 0, "sealer-off"),
            ("", "--exclude sub var", 3, "not-given"),
            ("mv auth.log auth.log.1; ln -s /dev/null auth.log; seal", "var", 3, "dropped"),
            (links, "var", 3, "dropped"),
            ("ln -s $PWD/auth.log link.log; seal; cp -a . ../copy", "copy", 0, "skipped"),
            (links, "--exclude web.log var", 0, ""),
            (
                "printf 'SQLite format 3\\0\\n' > odd.log; seal; echo x > odd.log",
                "var",
                1,
                "altered",
            ),
            ("echo a > sa2-api.log; seal; echo b > sa2-api.log", "var", 1, "altered"),
            (
                "for n in 1 2; do for name in fss sa25 sar25; do echo $n > $name; done; seal; done",
                "var",
                0,
                "skipped",
            ),
            ("", "--require auth.log --require syslog var", 3, "required"),
            ("sleep 0.1; seal", "--max-gap 50ms var", 3, "gap"),
            ("", "--max-gap 1h --require sub/*.log var", 0, ""),
        ],
    );
    let sandbox = Sandbox::new();
    sandbox.logs_script(": > empty.log; seal");
    assert_eq!(sandbox.findings("var", 3), ["nothing-proven"]);
}

#[test]
fn only_the_retention_signed_with_the_lines_excuses_their_loss() {
    let old = "seq 9 > job.log; touch -d '10 days ago' job.log";
    check(
        "--keep '*=7d'",
        &[
            ("rm auth.log; seal --keep '*=7d'", "var", 1, "lost"),
            (
                "echo more >> auth.log; seal --keep '*=0s'; rm auth.log; seal --keep '*=0s'",
                "var",
                1,
                "lost",
            ),
            ("echo more >> auth.log; seal --ephemeral '*'; rm auth.log", "var", 1, "lost"),
            ("rm auth.log", "--keep var/auth.log=0s var", 0, "expired"),
            ("rm auth.log", "--keep other.log=0s var", 1, "lost"),
            ("", "var/auth.log", 3, "not-given"),
            (
                &format!(
                    "{old}; seal --keep '*=7d'; mv job.log job.log.1; seq 10 > job.log; seal --keep '*=7d'; rm job.log.1; seal --keep '*=7d'"
                ),
                "var",
                0,
                "",
            ),
            (&format!("{old}; seal --keep '*=7d'; rm job.log"), "--keep *=30d var", 1, "lost"),
            (&format!("{old}; seal; rm job.log; seal --keep '*=7d'"), "var", 1, "missing"),
        ],
    );
}

#[test]
fn an_ephemeral_file_may_go_but_not_change() {
    let seal = "seal --ephemeral 'sub/*'";
    check(
        "--ephemeral 'sub/*'",
        &[
            (&format!("rm -r sub; {seal}"), "var", 0, "ephemeral"),
            (
                &format!(
                    "cd sub; rotate; seq 9 > auth.log; {seal}; rotate; rm auth.log.2; seq 5 > auth.log; {seal}"
                ),
                "var",
                0,
                "",
            ),
            ("sed -i 5d sub/auth.log", "var", 3, "replaced"),
            (&format!("sed -i 5d sub/auth.log; {seal}"), "var", 3, "replaced"),
            (
                &format!("mv sub/auth.log ../x; {seal}; sed 5d ../x > sub/auth.log; {seal}"),
                "var",
                3,
                "replaced",
            ),
            ("swap auth.log sub/auth.log", "var", 1, "misplaced"),
            ("rm sub/auth.log", "--keep *=1d var", 1, "lost"),
            ("rm auth.log", "var", 1, "missing"),
        ],
    );
}

#[test]
fn ordinary_life_raises_no_alarm() {
    let seal = "seal --keep '*=7d'";
    let lives = [
        "mv auth.log auth.1.log; seq 9 > auth.log; SEAL; mv auth.1.log auth.2.log; mv auth.log auth.1.log",
        "mv auth.log auth-2027-01-31-1.log; gzip auth-2*; seq 9 > auth.log; SEAL",
        "rotate; gzip -c auth.log.1 | head -c 30 > auth.log.1.tmp; SEAL; gzip -c auth.log.1 > auth.log.1.tmp; SEAL; rm auth.log.1; SEAL; mv auth.log.1.tmp auth.log.1.gz",
        "rotate; SEAL; gzip -k auth.log.1; shred auth.log.1; SEAL; SEAL; rm auth.log.1; SEAL",
        "rotate; gzip -k auth.log.1; shred auth.log.1",
        "seq 20000 | gzip > ../all; head -c 9000 ../all > live.gz; SEAL; tail -c +9001 ../all | head -c 9000 >> live.gz; SEAL",
        "rotate; gzip auth.log.1; head -c 512 /dev/zero >> auth.log.1.gz; SEAL",
        "size=$(stat -c%s auth.log); truncate -s 9M auth.log; SEAL; seq 9 | dd of=auth.log bs=1 seek=$size conv=notrunc; SEAL",
        "touch auth.log; SEAL; cp auth.log x; mv x auth.log; SEAL",
    ];
    for life in lives {
        check("--keep '*=7d'", &[(&life.replace("SEAL", seal), "var", 0, "")]);
    }
    check(
        "--include auth.log",
        &[(
            "mv auth.log auth-2027-01-31-1.log; seal --include auth.log",
            "--include auth.log var",
            0,
            "",
        )],
    );
}

#[test]
fn a_theft_narrows_what_is_trusted_and_hides_nothing() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("seq 5 > a.log; seal; checkpoint > ../claimed; checkpoint | evosign log checkpoint --receive ../kept");
    std::thread::sleep(Duration::from_millis(5));
    let theft = evosign::Timestamp::now();
    assert!(sandbox.findings(&format!("--checkpoint kept --stolen-at {theft} var"), 0).is_empty());
    assert_eq!(
        sandbox.findings(&format!("--checkpoint claimed --stolen-at {theft} var"), 3),
        ["past-theft"]
    );

    // The host dates its own checkpoint, and the keeper does not believe it.
    sandbox.logs_script("seq 6 9 >> a.log; seal; (checkpoint; echo received 2001-01-01T00:00:00Z) | evosign log checkpoint --receive ../kept");
    let verdict = sandbox
        .run(&format!("{VERIFY} --checkpoint kept --stolen-at {theft} var"))
        .expect(3, "")
        .json();
    assert_eq!([&verdict["stolen_at"], &verdict["files"][0]["proven_lines"]], [1, 5]);
    sandbox.logs_script("sed -i 7d a.log");
    assert_eq!(sandbox.findings("--stolen-at 1 var", 1), ["removed 7 7", "past-theft"]);
}

#[test]
fn a_file_of_checkpoints_may_have_comments_and_any_length() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{SEAL} a"));
    let checkpoint = sandbox.ok("log checkpoint --seals seals").stdout;
    sandbox.write(
        "long",
        format!("# the host\n{}", format!("{checkpoint}  # fetched\n").repeat(90_000)),
    );
    assert!(sandbox.findings("--checkpoint long a", 0).is_empty());
    sandbox.write("bad", format!("{checkpoint}\nssh: timed out\n{checkpoint}"));
    sandbox.refuses(&format!("{VERIFY} --checkpoint bad a"), 2, "line 7");
    sandbox.write("bad", checkpoint.replace("period 0", "period zero"));
    sandbox.refuses(&format!("{VERIFY} --checkpoint bad a"), 2, "line 3: its period");

    sandbox
        .piped("log checkpoint --receive log.pub", checkpoint.as_bytes())
        .expect(2, "not a file of checkpoints");
    sandbox.piped("log checkpoint --receive new", b"").expect(2, "standard input");
    assert!(!sandbox.path("new").exists());
}

#[test]
fn the_verdict_is_short_and_puts_faults_first() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("");
    (0..30).for_each(|n| sandbox.write(&format!("var/f{n}.log"), numbered(n..=n + 1)));
    sandbox.logs_script("seal --host web-1; rm f7.log");
    let verify = "log verify -p log.pub --seals seals var";
    let text = sandbox.run(verify).expect(1, "").stdout;
    let labels: Vec<_> = text.lines().map(|line| line.split_whitespace().next().unwrap()).collect();
    assert_eq!(
        labels,
        ["INVALID:", "key", "fingerprint", "host", "FAULT", "lines", "seals", "anchored", "proven"]
    );
    assert!(text.contains("web-1") && text.contains("58 proven of 58 sealed, in 29 files"));
    assert_eq!(
        sandbox.run(&format!("{verify} --verbose")).stdout.matches("\n  proven").count(),
        29
    );
    sandbox.refuses(&format!("{verify} --fail-on alarms"), 2, "the kinds are");
}

#[test]
fn neither_decoys_nor_names_that_look_like_rotations_mislead_the_audit() {
    let hosts = "mkdir web db; n=app-2027-01-31.log; echo w > web/$n; echo d > db/$n; seal";
    let addresses = "a=fw-10.0.0.100.log b=fw-10.0.0.101.log; echo a > $a; echo b > $b; seal";
    let rotated = "for n in 1 2; do rotate; seq -f \"$n %g\" 9 > auth.log; seal; done";
    check(
        "",
        &[
            (
                "swap auth.log sub/auth.log; mkdir -p var/sub; touch var/sub/auth.log.1 var/sub/auth.log.2 var/sub/auth.log.3; cp -r . ../copy",
                "copy",
                1,
                "misplaced",
            ),
            (&format!("{hosts}; mv web/$n db/$n.1; mv db/$n web/$n"), "var", 1, "misplaced"),
            (&format!("{addresses}; mv $a $a.1; mv $b $a"), "var", 1, "misplaced"),
            (
                &format!("{rotated}; swap auth.log.1 auth.log.2; cp auth.log.1 auth.log.9"),
                "var",
                3,
                "unsealed",
            ),
            (&format!("{rotated}; mv auth.log.1 auth.log.3"), "var", 0, "moved"),
            (
                "seq 9 > auth-2.log; seal; mv auth-2.log auth-2.log.1; echo new > auth-2.log",
                "var",
                0,
                "",
            ),
            ("seq 9 > a.log; cp -p a.log a.log.1; seal; rm a.log.1", "var", 1, "missing"),
            (
                "shred auth.log; mv auth.log 00000; seal; rm 00000; seal",
                "--keep var/auth.log=0s var",
                0,
                "expired",
            ),
        ],
    );
}

#[test]
fn a_log_that_is_kept_from_the_sealer_has_dropped_out() {
    check(
        "",
        &[
            ("echo a > app-20270130.log; seal; seal --exclude 'app-*'", "var", 3, "dropped"),
            (
                "echo a > app-20270130.log; seal; rm app-2*; echo b > app-20270131.log; seal --exclude 'app-*'",
                "--keep app*=0s var",
                3,
                "dropped",
            ),
            (": > syslog; seal; echo LPKSHHRH > syslog; seal", "var", 3, "dropped"),
            (": > syslog; seal; ln -sf /dev/null syslog; seal", "var", 3, "dropped"),
            ("echo more >> auth.log; mv auth.log ..; seal; mv ../auth.log .", "var", 3, "dropped"),
            (
                "head -c 8192 /dev/urandom > auth.log.1; seq 99 >> auth.log.1; seal",
                "var",
                3,
                "dropped",
            ),
        ],
    );
    let seal = "seal --ephemeral 'sub/*'";
    check(
        "--ephemeral 'sub/*'",
        &[
            ("sed -i 5d sub/auth.log; touch sub/auth.log.1", "var", 3, "replaced"),
            (
                &format!("cd sub; rotate; {seal}; sed -i 5d auth.log.1; gzip auth.log.1; {seal}"),
                "var",
                3,
                "replaced",
            ),
            (
                &format!(
                    "cd sub; rotate; {seal}; mv auth.log.1 ../../x; {seal}; sed 5d ../../x > auth.log.1; {seal}"
                ),
                "var",
                3,
                "replaced",
            ),
        ],
    );
}

#[test]
fn names_in_gzip_headers_and_files_that_are_no_logs_are_judged_by_what_was_sealed() {
    let wordy = |text: &str| {
        format!("{text} > 'alice logged in'; gzip -c alice* > auth.log.1.gz; rm alice*")
    };
    let database = r"printf 'SQLite format 3\0aaaaa@  ' > $db; truncate -s 512 $db";
    check(
        "",
        &[
            (
                &format!("seq 9 | gzip > auth.log.1.gz; seal; {}", wordy("seq 9")),
                "var",
                1,
                "disguised",
            ),
            (&wordy("head -n 3 auth.log"), "var", 3, "unsealed"),
            (&format!("{}; seal", wordy("seq 9")), "var", 0, ""),
            (
                "for n in 5 0 0; do seq $n > part; gzip -c part >> all.gz; rm part; seal; done",
                "var",
                0,
                "",
            ),
            (&format!("db=app.dbg; : > $db; seal; {database}; seal"), "var", 3, "dropped"),
            (&format!("db=syslog; : > $db; seal; {database}; seal"), "var", 3, "dropped"),
            (
                &format!(
                    "db=a.db; : > $db; seal; {database}; gzip < $db > $db.1.gz; seal; seal; truncate -s 1024 $db"
                ),
                "var",
                0,
                "skipped",
            ),
            (
                "echo a > faillog; seal var/faillog; echo b >> faillog; seal",
                "var var/faillog",
                3,
                "dropped",
            ),
            ("cp -a . ../copy; echo forged > ../f; ln -s ../f ../copy/f.log", "copy", 3, "dropped"),
            ("gzip < /dev/null > auth.log.2.gz; seal --exclude '*.gz'", "var", 0, "alarm"),
        ],
    );
}
