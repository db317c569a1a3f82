//! `log`: damage is named exactly, and ordinary events raise no alarm.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use evosign::Timestamp;
use serde_json::json;

use crate::sandbox::{EVOSIGN, SEAL, Sandbox, VERIFY, numbered, wait_until};

fn sealed(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", text);
    sandbox.ok(&format!("{SEAL} app.log"));
    sandbox
}

#[test]
fn each_kind_of_damage_is_located() {
    let lines: Vec<_> = (1..=5000).map(|n| numbered(n..=n)).collect();
    type Edit = fn(&mut Vec<String>);
    let edits: [(Edit, &[&str]); 12] = [
        (|lines| lines[0] = "other\n".into(), &["altered 1 1"]),
        (|lines| lines[4999].insert(0, 'x'), &["altered 5000 5000"]),
        (|lines| lines[1023] = lines[1023].replace('\n', "\r\n"), &["altered 1024 1024"]),
        (
            |lines| (lines[9], lines[11]) = ("x\n".into(), "y\n".into()),
            &["altered 10 10", "altered 12 12"],
        ),
        (|lines| lines.insert(1024, "new\n".into()), &["inserted 1025 1025"]),
        (|lines| drop(lines.splice(0..0, vec!["new\n".into(); 3000])), &["inserted 1 3000"]),
        (|lines| drop(lines.drain(99..3500)), &["removed 100 3500"]),
        (|lines| lines.truncate(10), &["removed 11 5000"]),
        (|lines| lines.clear(), &["removed 1 5000"]),
        (|lines| lines.swap(500, 501), &["reordered 501 502"]),
        (|lines| lines.swap(9, 4000), &["reordered 10 10", "reordered 4001 4001"]),
        (
            |lines| {
                drop((lines.splice(2000..2300, vec!["x\n".into(); 50]).count(), lines.remove(6)))
            },
            &["removed 7 7", "altered 2001 2300"],
        ),
    ];
    let (whole, piecemeal) = (sealed(lines.concat()), Sandbox::new());
    for part in lines.chunks(1).take(12).chain(lines[12..].chunks(1700)) {
        piecemeal.append("app.log", part.concat());
        piecemeal.ok(&format!("{SEAL} app.log"));
    }
    for (edit, expected) in edits {
        let mut edited = lines.clone();
        edit(&mut edited);
        for sandbox in [&whole, &piecemeal] {
            sandbox.write("app.log", edited.concat());
            assert_eq!(sandbox.findings("app.log", 1), expected);
        }
    }
    whole.write("app.log", lines.concat().replace("line 2000 ", "lime 2000 "));
    let verdict = whole.run(&format!("{VERIFY} app.log")).json();
    assert_eq!(verdict["files"][0]["proven"], json!([[1, 1024], [2049, 5000]]));
}

#[test]
fn damage_beyond_the_reach_of_the_search_is_still_located() {
    let sandbox = sealed(numbered(1..=300_000));
    sandbox.write("app.log", numbered(1..=10) + &numbered(250_001..=300_000));
    assert_eq!(sandbox.findings("app.log", 1), ["removed 11 250000"]);
}

#[test]
fn any_bytes_and_any_line_length_seal_and_prove() {
    let long = [vec![b'x'; 2_500_000], vec![b'\n']].concat();
    let sandbox = sealed([b"\x1f\x8b\x08\0\xff\r\n\n", &long[..], b"half"].concat());
    sandbox.append("app.log", " a line\nnext");
    assert_eq!(sandbox.findings("app.log", 0), ["newer-lines 4 5"]);
    sandbox.ok(&format!("{SEAL} app.log"));
    assert!(sandbox.findings("app.log", 0).is_empty());
    for (line, text, period) in [
        (1, &b"\x1f\x8b\x08\0\xff\r\n"[..], 0),
        (3, &long, 0),
        (4, b"half a line\n", 1),
        (5, b"next", 1),
    ] {
        sandbox.ok(&format!("log prove --seals seals --line {line} app.log -o proof --force"));
        let checked = sandbox
            .run("log check --json -p log.pub proof")
            .expect(if text.ends_with(b"\n") { 0 } else { 3 }, "")
            .json();
        assert!(checked["line_hex"] == hex::encode(text), "line {line}");
        assert_eq!([&checked["line_number"], &checked["period"]], [line, period]);
        sandbox.refuses(&format!("log check -p log.pub --stolen-at {period} proof"), 1, "stolen");
    }
    sandbox.refuses("log prove --seals seals --line 6 app.log -o other", 2, "no seal covers it");
    sandbox.write("app.log", "changed\n");
    sandbox.refuses("log prove --seals seals --line 1 app.log -o other", 2, "does not match");
}

#[test]
fn rotated_files_are_sealed_to_their_end_and_found_after_a_move() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log.9", "from before\n");
    let mut next = 1;
    let mut grow = |name: &str| {
        sandbox.append(name, format!("# header\n{}", numbered(next..=next + 9)));
        next += 10;
    };
    for rotate in [
        "mv app.log app.log.1; : > app.log",
        "cp app.log app.log.2; : > app.log; touch -d '1 hour ago' app.log.2",
        "(head -n 5 app.log | gzip; tail -n +6 app.log | gzip) > app.log.3.gz; rm app.log",
        "mkdir old; mv app.log old/saved; : > app.log",
    ] {
        grow("app.log");
        sandbox.ok(&format!("{SEAL} app.log"));
        grow("app.log");
        sandbox.shell(rotate);
        sandbox.ok(&format!("{SEAL} app.log"));
    }
    grow("app.log");
    sandbox.shell("mv app.log app.log.4");
    grow("app.log");
    sandbox.ok(&format!("{SEAL} app.log"));
    sandbox.shell("mv app.log app.log.5");
    grow("app.log");

    sandbox.shell("rm app.log.9; mkdir moved; mv app.log* old moved; gzip moved/app.log.1");
    assert_eq!(sandbox.findings("moved", 0), ["moved", "newer-lines 1 11"]);
    let files = sandbox.run(&format!("{VERIFY} moved")).json()["files"].clone();
    let proven: Vec<_> = files
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["proven_lines"].as_u64().unwrap())
        .collect();
    assert_eq!(proven, [22, 22, 22, 22, 11, 11]);
    sandbox.ok("log prove --seals seals --line 13 moved/app.log.3.gz -o proof");
    assert_eq!(
        sandbox.ok("log check --json -p log.pub proof").json()["line"],
        numbered(51..=51).trim_end()
    );
    sandbox.shell("sed -i 1,3d moved/app.log.2");
    assert_eq!(sandbox.findings("moved", 1), ["removed 1 3", "moved", "newer-lines 1 11"]);
}

#[test]
fn a_folder_is_sealed_without_what_is_not_append_only() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir -p var/apt var/journal; cd var; echo a > syslog; echo t > apt/term.log; echo b > debug; echo old | gzip > syslog.2.gz");
    sandbox.shell(
        "cd var; echo 1 > lastlog; echo 1 > journal/system.journal; ln -s syslog link; mkfifo pipe",
    );
    let sealed = sandbox.ok(&format!("{SEAL} --exclude debug var"));
    assert!(
        sealed.stderr.contains("skipped var/lastlog: it is not append-only")
            && sealed.stderr.contains("in files: 3")
    );
    sandbox.shell("cd var; echo 2 > lastlog; echo 2 > journal/system.journal; echo c > debug");
    assert_eq!(sandbox.findings("--exclude debug var", 0), ["skipped"; 4]);
    assert_eq!(
        sandbox.findings("--include syslog --include debug var", 3),
        ["not-given 1 1", "unsealed 1 1"]
    );
    sandbox.write("var/apt/term.log", "x\n");
    assert_eq!(sandbox.findings("--exclude debug var", 1)[0], "altered 1 1");
}

#[test]
fn retention_explains_what_is_gone_only_once_it_has_run_out() {
    let sandbox = sealed(numbered(1..=3000));
    std::thread::sleep(Duration::from_millis(5));
    let between = Timestamp::now();
    sandbox.append("app.log", numbered(3001..=3005));
    sandbox.ok(&format!("{SEAL} app.log b"));
    let size = || sandbox.read("seals/00000000000000000000.hints").len();
    assert!(size() > 15_000);
    assert_eq!(
        sandbox.ok(&format!("log prune --json --seals seals --before {between}")).json()["pruned"],
        1
    );
    assert!(size() < 200);
    assert_eq!(sandbox.findings("app.log b", 3), ["pruned 1 3000"]);
    assert_eq!(sandbox.findings("--keep *.log=1d app.log b", 1), ["lost 1 3000"]);
    assert_eq!(sandbox.findings("--keep *.log=0s app.log b", 0), ["expired 1 3000"]);
    sandbox.refuses("log prove --seals seals --line 1 app.log", 2, "pruned");

    assert_eq!(sandbox.findings("b", 3), ["not-given 1 3005"]);
    assert_eq!(sandbox.findings("--keep app.log=1d --keep *=0s b", 1), ["lost 1 3005"]);
    assert_eq!(sandbox.findings("--keep app.log=0s b", 0), ["expired 1 3005"]);
    sandbox.write("app.log", numbered(1..=3005).replace("line 3003 ", "lime 3003 "));
    assert_eq!(sandbox.findings("--keep *=0s app.log b", 1)[0], "altered 3003 3003");
    fs::remove_file(sandbox.path("app.log")).unwrap();
    assert_eq!(sandbox.findings("app.log b", 1)[0], "missing 1 3005");
    sandbox.refuses(&format!("{VERIFY} b typo.log"), 2, "cannot read typo.log");
}

#[test]
fn cut_seals_show_against_a_checkpoint_or_once_overdue() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{SEAL} --next-within 1ms a"));
    sandbox.shell("cp -r seals early; cp log.key early.key; sleep 0.01");
    sandbox.ok(&format!("{SEAL} a"));
    sandbox.write("kept", sandbox.ok("log checkpoint --seals seals").stdout.replace('\n', " \r\n"));
    assert_eq!(sandbox.findings("--checkpoint kept a", 0), ["sealer-off"]);
    assert_eq!(sandbox.ok("log status --json --seals seals").json()["period"], 1);
    assert_eq!(
        sandbox.run("log status --json --seals seals --max-age 1ms").expect(3, "").json()["status"],
        "stale"
    );
    assert_eq!(sandbox.findings("--stolen-at 1 a", 3)[0], "past-theft");
    sandbox.refuses("log seal -k early.key --seals seals a", 2, "behind its seals");

    sandbox.shell("rm -r seals; mv early seals");
    assert_eq!(sandbox.findings("a", 3), ["overdue"]);
    assert_eq!(sandbox.findings("--checkpoint kept a", 1), ["checkpoint-mismatch", "overdue"]);
    assert!(sandbox.findings("--until 2020-01-01 a", 0).is_empty());
    sandbox.refuses("log status --seals seals", 3, "");
    // One seal short is what a crash leaves, so the key puts that seal back.
    sandbox.ok(&format!("{SEAL} a"));
    assert_eq!(sandbox.findings("--checkpoint kept a", 0), ["sealer-off"]);
}

#[test]
fn no_changed_byte_of_the_seals_passes() {
    let sandbox = sealed("one\n");
    sandbox.append("app.log", "two\n");
    sandbox.ok(&format!("{SEAL} app.log"));
    let keys =
        evosign::TrustedKeys::parse(&sandbox.read("log.pub"), &evosign::Registry::new()).unwrap();
    let audit = evosign::log::Audit::new(
        sandbox.path("seals"),
        evosign::log::Logs::new([sandbox.path("app.log")]),
    );
    let passes =
        || audit.verify(&keys).is_ok_and(|verdict| verdict.status() == evosign::log::Status::Valid);
    for name in ["seals", "hints"].map(|kind| format!("seals/00000000000000000000.{kind}")) {
        let whole = sandbox.read(&name);
        for position in 0..whole.len() {
            let mut changed = whole.clone();
            changed[position] ^= 1 << (position % 8);
            sandbox.write(&name, changed);
            assert!(!passes(), "{name}, byte {position}");
        }
        sandbox.write(&name, whole);
    }
    assert!(passes());
}

#[test]
fn a_key_serves_one_chain_and_nothing_else() {
    let sandbox = sealed("one\n");
    for line in ["sign -k log.key a", "evolve -k log.key"] {
        sandbox.refuses(line, 2, "can be used for nothing else");
    }
    sandbox.refuses("log seal -k log.key --seals elsewhere app.log", 2, "ahead of its seals");
    sandbox.refuses("log seal -k new.key --create --seals seals app.log", 2, "another key's seals");
    sandbox.refuses("log seal -k new.key --create --seals new typo.log", 2, "cannot open typo.log");
    sandbox.refuses("log append -k log.key --seals seals log.pub", 2, "not a log");
    sandbox.ok("sign --create -k used.key a");
    sandbox.refuses("log seal -k used.key --seals new app.log", 2, "only an unused key");
    sandbox.ok("keygen -o daily --every 1d");
    sandbox.refuses("log seal -k daily.key --seals new app.log", 2, "counter key");

    sandbox.write("kept", sandbox.ok("log checkpoint --seals seals").stdout);
    sandbox.refuses(
        &format!("{SEAL} --continues kept app.log"),
        2,
        "only the first seal of a new key",
    );
    sandbox.shell("rm -r seals log.key log.pub");
    for line in ["two\n", "three\n"] {
        sandbox.append("app.log", line);
        sandbox.ok(&format!("{SEAL} --continues kept app.log"));
    }
    assert_eq!(sandbox.findings("--checkpoint kept app.log", 0), ["continues", "sealed-late 1 2"]);
}

#[test]
fn a_follower_seals_heartbeats_and_last_lines_and_admits_no_second() {
    let sandbox = sealed("one\n");
    let follower =
        sandbox.spawn(&format!("{SEAL} --follow --interval 1h --heartbeat 100ms app.log"));
    wait_until(|| sandbox.period("log.key") > 3);
    sandbox.run(&format!("{SEAL} app.log")).expect(2, "in use by another process");
    sandbox.run("sign -k log.key a").expect(2, "can be used for nothing else");
    follower.terminate();

    let period = sandbox.period("log.key");
    let follower = sandbox.spawn(&format!("{SEAL} --follow --interval 1h app.log"));
    wait_until(|| sandbox.period("log.key") > period);
    sandbox.append("app.log", "last words\n");
    follower.terminate();
    assert!(sandbox.findings("app.log", 0).is_empty());
}

#[test]
fn append_writes_its_input_and_follows_a_rotation() {
    let sandbox = Sandbox::new();
    let line = "log append -k log.key --create --seals seals --interval 10ms app.log";
    let mut child = sandbox.command(EVOSIGN, line).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(b"one\ntw").unwrap();
    wait_until(|| fs::read(sandbox.path("app.log")).is_ok_and(|text| text.len() == 6));
    sandbox.shell("mv app.log app.log.1");
    child.stdin.take().unwrap().write_all(b"o\n\0\xffthree").unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(
        [sandbox.read("app.log.1"), sandbox.read("app.log")],
        [&b"one\ntwo\n"[..], b"\0\xffthree"]
    );
    assert!(sandbox.findings("app.log app.log.1", 0).is_empty());
}

#[test]
fn no_other_file_excuses_an_edited_or_a_lost_log() {
    for (script, code, expected) in [
        ("cp a.log .x; sed -i 5d a.log", 1, "removed 5 5"),
        ("cp a.log .x; sed -i 5d a.log; cd ..; $SEAL", 1, "removed 5 5"),
        ("rm a.log", 1, "missing 1 20"),
        ("seq 100 119 > a.log", 1, "altered 1 20"),
        ("echo forged > a.log.3", 3, "unsealed 1 1"),
        ("mv c.log x; mv b.log c.log; mv x b.log", 1, "misplaced"),
        ("echo first > empty.log", 0, "newer-lines 1 1"),
        ("mv c.log c.log.2; echo one > c.log.1; echo two > c.log", 0, "newer-lines 1 1"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.shell(
            "mkdir var; cd var; seq 20 > a.log; seq 30 > b.log; seq 50 60 > c.log; : > empty.log",
        );
        sandbox.ok(&format!("{SEAL} var"));
        sandbox.shell(&format!("SEAL='{EVOSIGN} {SEAL} var'; sleep 0.02; cd var; {script}"));
        assert_eq!(sandbox.findings("var", code)[0], expected, "{script}");
    }
}

#[test]
fn the_retention_of_an_old_rotation_began_when_it_was_written() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir var; seq 9 > var/a.log.1; seq 10 20 > var/a.log.4; touch -d '28 days ago' var/a.log.4");
    sandbox.ok(&format!("{SEAL} var"));
    sandbox.shell("mv var/a.log.1 var/a.log.2; rm var/a.log.4");
    assert_eq!(sandbox.findings("--keep *=27d var", 0), ["expired 1 11"]);
    sandbox.ok("log prune --seals seals --before now");
    assert_eq!(
        sandbox.findings("--keep *=0s var", 3),
        ["nothing-proven", "expired 1 9", "expired 1 11"]
    );
}

#[test]
fn a_long_chain_spans_segments_and_none_can_be_dropped() {
    let sandbox = sealed(numbered(1..=2_200_000));
    sandbox.append("app.log", "last\n");
    sandbox.ok(&format!("{SEAL} app.log"));
    sandbox.write("kept", sandbox.ok("log checkpoint --seals seals").stdout);
    assert!(sandbox.findings("--checkpoint kept app.log", 0).is_empty());
    for line in [7, 2_200_000] {
        let proof = sandbox.ok(&format!("log prove --seals seals --line {line} app.log")).stdout;
        let checked = sandbox.piped("log check --json -p log.pub -", proof.as_bytes()).json();
        assert!(
            proof.len() < 2500 && checked["line"] == *numbered(line..=line).trim_end_matches('\n')
        );
    }
    sandbox.shell("rm seals/00000000000000000000.*");
    assert_eq!(sandbox.findings("app.log", 3), ["unanchored"]);
    assert_eq!(sandbox.findings("--checkpoint kept --keep *=1d app.log", 3), ["pruned"]);
    assert_eq!(sandbox.findings("--checkpoint kept --keep *=0s app.log", 3)[1], "expired");
}
