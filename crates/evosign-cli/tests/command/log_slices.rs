//! Audits of one log, one span of time, joined files and an archive, and `log show`.

use std::time::Duration;

use evosign::Timestamp;

use crate::sandbox::{SEAL, Sandbox, numbered};

/// A time that is after every seal so far, and before every later one.
pub(crate) fn mark() -> Timestamp {
    std::thread::sleep(Duration::from_millis(3));
    let now = Timestamp::now();
    std::thread::sleep(Duration::from_millis(3));
    now
}

/// Each of four days has two seals, and ten lines of each of the logs `auth.log` and `mail.log`.
/// Returns when the days began, and when the last ended.
pub(crate) fn with_four_days() -> (Sandbox, Vec<Timestamp>) {
    let (sandbox, mut marks) = (Sandbox::new(), vec![mark()]);
    sandbox.shell("mkdir var");
    for day in 0..4 {
        for first in [1, 6].map(|line| 10 * day + line) {
            sandbox.append("var/auth.log", numbered(first..=first + 4));
            sandbox.append("var/mail.log", numbered(first + 100..=first + 104));
            sandbox.ok(&format!("{SEAL} var"));
        }
        marks.push(mark());
    }
    (sandbox, marks)
}

pub(crate) fn span(marks: &[Timestamp], from: usize, to: usize) -> String {
    format!("--from {} --to {}", marks[from], marks[to])
}

#[test]
fn one_log_is_judged_alone() {
    let (sandbox, _) = with_four_days();
    sandbox.shell("sed -i 2d var/mail.log; echo new > var/unsealed");
    assert!(sandbox.findings("--only auth.log var", 0).is_empty());
    sandbox.findings("--only auth.log var/auth.log", 0);
    assert_eq!(sandbox.findings("--only mail.log var", 1), ["removed 2 2"]);
    assert_eq!(sandbox.findings("--only auth.log --only auht.log var", 3), ["required"]);
    sandbox.shell("mv var/auth.log var/mail.log");
    sandbox.findings("--only auth.log var", 1);
}

#[test]
fn a_span_is_judged_alone() {
    let (sandbox, marks) = with_four_days();
    let day = span(&marks, 1, 2);
    sandbox.shell("sed -i 's/^line 3 /LINE 3 /; /^line 35 /d' var/auth.log; cp var/auth.log whole");
    let verdict =
        sandbox.ok(&format!("log verify --json -p log.pub --seals seals {day} var")).json();
    assert_eq!(verdict["files"][0]["proven"], serde_json::json!([[11, 20]]));
    sandbox.findings(&format!("{day} var/auth.log"), 3);
    sandbox.findings(&format!("{day} --only auth.log var/auth.log"), 0);
    for (edit, finding) in
        [("12s/l/L/", "altered 12 12"), ("20d", "removed 20 20"), ("15a new", "inserted 16 16")]
    {
        sandbox.shell(&format!("sed '{edit}' whole > var/auth.log"));
        assert_eq!(
            sandbox.findings(&format!("{day} var"), 1)[0].split(' ').nth(1),
            finding.split(' ').nth(1),
            "{edit}"
        );
    }
    sandbox.shell("gzip -c < whole > var/auth.log.1.gz; echo newer > var/auth.log");
    sandbox.findings(&format!("{day} var"), 0);
    sandbox.shell("mv var/auth.log.1.gz var/mail.log.1.gz; rm var/auth.log");
    assert_eq!(sandbox.findings(&format!("{day} var"), 1), ["misplaced"]);
    sandbox.shell("rm var/mail.log.1.gz");
    assert_eq!(sandbox.findings(&format!("{day} --keep *=0s var"), 1), ["missing 11 20"]);
}

#[test]
fn a_span_needs_a_trusted_seal_on_each_side() {
    let (sandbox, marks) = with_four_days();
    sandbox.findings(&format!("{} var", span(&marks, 0, 1)), 0);
    assert_eq!(sandbox.findings(&format!("{} var", span(&marks, 3, 4)), 3), ["overdue"]);
    sandbox.findings(&format!("--from {} var", marks[3]), 0);
    sandbox.findings(&format!("{} --stolen-at 5 var", span(&marks, 1, 2)), 0);
    assert_eq!(
        sandbox.findings(&format!("{} --stolen-at 4 var", span(&marks, 1, 2)), 3),
        ["past-theft"]
    );

    // Every byte of the bounding seals counts, such as those of their dates.
    let (name, day) = ("seals/00000000000000000000.seals", format!("{} var", span(&marks, 1, 2)));
    let whole = sandbox.read(name);
    let starts: Vec<_> =
        (0..whole.len() - 4).filter(|at| whole[*at..].starts_with(b"\xe5S\0\0")).collect();
    for seal in 1..=4 {
        for byte in [8 + 1 + 32 + 3, 8 + 1 + 32 + 7] {
            let mut changed = whole.clone();
            changed[starts[seal] + byte] ^= 0x10;
            sandbox.write(name, changed);
            assert_ne!(
                sandbox.run(&format!("log verify -p log.pub --seals seals {day}")).code,
                Some(0)
            );
        }
    }
    sandbox.write(name, [&whole[..starts[3]], &whole[starts[4]..]].concat());
    sandbox.findings(&day, 1);
}

#[test]
fn a_checkpoint_after_the_span_shows_another_history() {
    let sandbox = Sandbox::new();
    sandbox.logs_script(
        "echo one > auth.log; seal; mkdir ../old; cp -r ../seals ../log.key auth.log ../old",
    );
    let from = mark();
    sandbox.logs_script("echo two >> auth.log; seal; seal; seal; checkpoint > ../kept");
    sandbox.logs_script("rm -r ../seals; cp -r ../old/seals ../old/log.key ..; cp ../old/auth.log .; echo forged >> auth.log; seal");
    let day = format!("--from {from} --to {}", mark());
    sandbox.logs_script("seal; seal; seal");
    sandbox.findings(&format!("{day} var"), 0);
    assert_eq!(
        sandbox.findings(&format!("{day} --checkpoint kept var"), 1),
        ["checkpoint-mismatch"]
    );
}

#[test]
fn joined_files_are_one_log() {
    let (sandbox, marks) = with_four_days();
    sandbox.shell("split -l 10 -d var/auth.log day; gzip day01; cat day02 > whole02");
    let joined = |from, to, files: &str, code| {
        sandbox
            .findings(&format!("--joined --only auth.log {} {files}", span(&marks, from, to)), code)
    };
    joined(1, 2, "day01.gz", 0);
    joined(1, 3, "day00 day01.gz day02 day03", 0);
    joined(0, 3, "day00 day02 day03", 1);
    joined(0, 3, "day01.gz day02", 1);
    joined(0, 3, "day00 day01.gz", 1);
    joined(1, 3, "day02 day01.gz", 1);
    joined(1, 2, "day03", 1);
    for edit in ["1s/l/L/", "4d", "10s/l/L/", "7a new"] {
        sandbox.shell(&format!("sed '{edit}' whole02 > day02"));
        joined(2, 3, "day01.gz day02 day03", 1);
    }
    sandbox.run("log verify -p log.pub --seals seals --joined day00").expect(2, "--only");

    // At midnight a seal has lines of two files.
    sandbox.shell("sed -n 1,12p var/auth.log > early; sed -n 13,18p var/auth.log > day; sed -n '19,$p' var/auth.log > late");
    assert_eq!(joined(1, 2, "day late", 3), ["cut-short 11 15"]);
    assert_eq!(joined(1, 2, "early day", 3), ["cut-short 16 20"]);
    joined(1, 2, "day", 3);
    joined(1, 2, "early day late", 0);
    sandbox.shell("sed -i 2s/l/L/ day");
    joined(1, 2, "day late", 1);
}

#[test]
fn joined_rotations_must_follow_each_other() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("seq 1 9 > auth.log; seal; printf 10 >> auth.log; seal");
    let from = mark();
    sandbox.logs_script("seq 0 5 >> auth.log; rotate; seq 21 29 > auth.log; seal; rotate; seq 31 39 > auth.log; seal");
    for (files, span, code) in [
        ("a auth.log.2 auth.log.1 auth.log", "", 0),
        ("auth.log.2 auth.log.1 auth.log", &*format!("--from {from}"), 0),
        ("auth.log.2 auth.log auth.log.1", "", 1),
        ("auth.log.2 auth.log", "", 1),
        ("auth.log.2 a auth.log.1 auth.log", "", 3),
    ] {
        sandbox.shell(&format!("cd var; echo other > a; cat {files} > ../store"));
        sandbox.findings(&format!("--joined {span} store"), code);
    }
}

#[test]
fn an_archive_needs_the_earlier_lines_and_its_later_ones_are_checked() {
    let (sandbox, marks) = with_four_days();
    sandbox.logs_script("cp -r . ../whole; rotate; seq 50 > auth.log; seq 50 60 > new.log; seal");
    let archive = |script: &str, until: usize, code| {
        sandbox.shell(&format!("rm -rf copy; cp -r whole copy; cd copy; {script}"));
        sandbox.findings(&format!("--until {} copy", marks[until]), code)
    };
    for until in 0..4 {
        assert!(archive("true", until, 0).is_empty());
    }
    archive("sed -i '23,$d' auth.log", 2, 0);
    archive("sed -i '20,$d' auth.log", 2, 1);
    archive("sed -i '33s/l/L/' auth.log", 2, 1);
    archive("sed -i '3s/l/L/' auth.log", 0, 1);
    archive("sed -i '27d; 29,$d' auth.log", 2, 1);
    archive("cp ../var/new.log .", 2, 0);
    archive("sed 5d ../var/new.log > new.log", 2, 1);
}

#[test]
fn show_prints_only_what_is_proven() {
    let (sandbox, marks) = with_four_days();
    let show = |flags: &str| sandbox.run(&format!("log show -p log.pub --seals seals {flags} var"));
    sandbox.append("var/auth.log", "line 41, not sealed\n");
    let ran = show("--match ^line.4[01]").expect(0, "valid");
    assert!(
        ran.stdout.contains("/var/auth.log:40  20") && ran.stdout.ends_with("  line 40 -----\n")
    );
    assert_eq!(ran.stdout.lines().count(), 1);
    assert_eq!(show(&span(&marks, 1, 2)).expect(0, "").stdout.lines().count(), 20);
    assert_eq!(show("--only auth.log --stolen-at 2").expect(3, "").stdout.lines().count(), 10);

    sandbox.shell("sed -i 's/^line 12 .*/a much longer forgery/' var/auth.log");
    let lines = show("--only auth.log --json").expect(1, "").stdout;
    let lines: Vec<serde_json::Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    let numbers: Vec<_> = lines.iter().filter_map(|line| line["line_number"].as_u64()).collect();
    assert_eq!(numbers, Vec::from_iter((1..=10).chain(16..=40)));
    assert_eq!(lines.last().unwrap()["status"], "invalid");
}

#[test]
fn a_span_knows_its_files_by_their_whole_paths_and_by_signed_names() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("mkdir -p prod/app test/app; seq 9 > prod/app/0.log; seq 21 29 > test/app/0.log; seal; seal");
    let from = format!("--from {}", mark());
    sandbox.logs_script(
        "echo paid >> prod/app/0.log; echo tried >> test/app/0.log; seal; cp -r . ../whole",
    );
    for (change, code, finding) in [
        ("mv prod other; mv test prod; mv other test", 1, "misplaced"),
        ("mv prod/app/0.log prod/app/kept; seq 50 70 > prod/app/0.log", 0, "moved"),
        ("mkdir .x; cp prod/app/0.log .x; sed -i s/paid/owed/ prod/app/0.log", 0, "moved"),
    ] {
        sandbox.shell(&format!("rm -r var; cp -r whole var; cd var; {change}"));
        assert_eq!(sandbox.findings(&format!("{from} var"), code)[0], finding, "{change}");
    }
    sandbox.shell("LC_ALL=C sed -i s/0.log/1.log/g seals/*.seals");
    assert!(sandbox.findings(&format!("{from} whole"), 1).contains(&"other-chain".to_owned()));
}

#[test]
fn joined_lines_count_once_and_further_ones_are_named() {
    let sandbox = Sandbox::new();
    sandbox.logs_script(
        "seq 3 > auth.log; seal; rotate; echo 2 > auth.log; seal; rotate; echo 4 > auth.log; seal",
    );
    sandbox.shell(
        "seq 4 > short; cat var/auth.log.2 var/auth.log.1 var/auth.log > store; echo forged > more",
    );
    sandbox.findings("--joined short", 1);
    assert_eq!(sandbox.findings("--joined store more", 0), ["newer-lines"]);
}

#[test]
fn a_later_file_of_an_archive_is_checked_even_if_no_line_is_left() {
    let (sandbox, marks) = with_four_days();
    sandbox.logs_script("rotate; seq 3 > auth.log; seal; printf 'x\\ny\\nz\\n' > auth.log");
    sandbox.findings(&format!("--until {} var", marks[2]), 1);
}

#[test]
fn later_files_with_one_header_are_told_apart() {
    let (sandbox, marks) = with_four_days();
    sandbox.logs_script("mv auth.log auth.log.9; echo header > auth.log; seal; rotate; printf 'header\\nmallory\\n' > auth.log; seal; rotate; echo end > auth.log; seal; cp -r . ../whole");
    for (change, code) in [
        ("gzip auth.log.1", 0),
        (
            "echo x >> auth.log.1; gzip < auth.log.1 > auth.log.0.gz; rm auth.log.1; echo forged >> auth.log.0.gz",
            1,
        ),
        ("cp auth.log.1 auth.log.bak; echo forged >> auth.log.bak", 3),
        ("cp auth.log auth.log.bak; echo forged >> auth.log.bak", 3),
        ("rm auth.log.2; sed -i s/mallory/charlie/ auth.log.1", 1),
        ("echo forged > auth.log.1; gzip auth.log.1", 1),
        ("gzip auth.log.1; echo forged >> auth.log.1.gz", 1),
    ] {
        sandbox.shell(&format!("rm -r var; cp -r whole var; cd var; {change}"));
        sandbox.findings(&format!("--until {} var", marks[3]), code);
    }
}
