//! `log seal`: it raises alarms, repairs its folder, and lets no file keep it from the others.

use std::fs;

use crate::sandbox::{SEAL, Sandbox, VERIFY, numbered, wait_until};

fn can_prove(sandbox: &Sandbox, line: u64, log: &str) -> bool {
    sandbox.run(&format!("log prove --seals seals --line {line} {log}")).code == Some(0)
}

fn alarms(sandbox: &Sandbox) -> Vec<String> {
    let status = sandbox.ok("log status --json --seals seals").json();
    let alarms = status["latest_alarms"].as_array().unwrap().iter();
    alarms.map(|alarm| alarm["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn what_the_sealer_sees_raises_one_alarm() {
    let seal = r#"seal --on-alarm 'echo "$EVOSIGN_ALARM_KIND ${EVOSIGN_ALARM_FILE##*/}" >> told'"#;
    for (script, flags, told) in [
        ("sed -i 5d a.log", "--keep '*=7d'", "changed a.log\n"),
        ("sed -i s/^15000/15001/ a.log", "--keep '*=7d'", "changed a.log\n"),
        ("printf x | dd of=a.log bs=1 seek=70000 conv=notrunc", "--keep '*=7d'", "changed a.log\n"),
        (": > a.log", "--keep '*=7d'", "changed a.log\n"),
        (
            "seq 9 > b.log; seal --keep '*=7d'; sleep 0.02; touch -r b.log ../t; printf x | dd of=b.log conv=notrunc; touch -r ../t b.log",
            "--keep '*=7d'",
            "changed b.log\n",
        ),
        ("shred -n1 a.log", "--keep '*=7d'", "changed a.log\n"),
        ("sed -i 5d a.log; echo x > a.log.9", "--keep '*=7d'", "changed a.log\n"),
        ("rm ../seals/*.hints", "--keep '*=7d'", "damage a.log\n"),
        ("rm a.log", "--keep '*=7d'", "gone a.log\n"),
        (
            "mv a.log '$(false).log'; seal --keep '*=7d'; rm ./*.log",
            "--keep '*=7d'",
            "gone $(false).log\n",
        ),
        ("", "--keep '*=6d'", "weaker-policy \n"),
        ("", "--keep '*=7d' --exclude 'b*'", "weaker-policy \n"),
        ("", "--keep '*=7d' --ephemeral 'a.*'", "weaker-policy \n"),
        ("", "--keep '*=8d' --host other", ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.logs_script(&format!(": > ../told; seq 30000 > a.log; seal --keep '*=7d'; sleep 0.02\n{script}\n{seal} {flags}; {seal} {flags}"));
        assert_eq!(sandbox.text("told"), told, "{script} {flags}");
        assert_eq!(alarms(&sandbox).len(), told.lines().count());
        sandbox
            .run("log status --seals seals --fail-on alarm")
            .expect((!told.is_empty()).into(), "");
    }
}

#[test]
fn a_follower_warns_of_an_edit_and_later_segments_keep_the_alarm() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("seq 3000 > auth.log; seal");
    let mut follower = sandbox.spawn(&format!("{SEAL} --follow --interval 20ms var"));
    sandbox.logs_script("sed -i 5d auth.log");
    wait_until(|| alarms(&sandbox) == ["changed"]);
    let stderr = follower.0.stderr.take().unwrap();
    follower.terminate();
    assert!(std::io::read_to_string(stderr).unwrap().contains("auth.log: it was rewritten"));

    sandbox.write("var/long.log", "\n".repeat(2_000_000));
    sandbox.logs_script("seal; rm ../seals/00000000000000000000.*");
    assert_eq!(alarms(&sandbox), ["changed"]);
    assert!(sandbox.findings("var", 3).contains(&"alarm".to_owned()));
}

#[test]
fn a_huge_file_delays_neither_the_others_nor_the_end() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("echo boot > auth.log; seal");
    let follower = sandbox.spawn(&format!("{SEAL} --follow --interval 100ms var"));
    sandbox.logs_script("truncate -s 1T zeros.log long.log; echo end >> long.log; echo a | gzip > padded.gz; truncate -s 1T padded.gz");
    for line in 2..5 {
        sandbox.append("var/auth.log", "mallory logged in\n");
        wait_until(|| can_prove(&sandbox, line, "var/auth.log"));
    }
    follower.terminate();
}

#[test]
fn among_many_logs_a_new_line_is_noticed_and_costs_little() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("");
    (0..600).for_each(|n| sandbox.write(&format!("var/f{n}.log"), numbered(n..=n)));
    sandbox.logs_script("seal");
    let size = || {
        fs::read_dir(sandbox.path("seals"))
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum::<u64>()
    };
    let (before, follower) =
        (size(), sandbox.spawn(&format!("{SEAL} --follow --interval 10ms var")));
    for line in 2..6 {
        sandbox.append("var/f0.log", "more\n");
        wait_until(|| can_prove(&sandbox, line, "var/f0.log"));
    }
    sandbox.logs_script("mkdir new; seq 3 > new/a.log");
    wait_until(|| can_prove(&sandbox, 3, "var/new/a.log"));
    follower.terminate();
    assert!(size() - before < 8 << 10);
}

#[test]
fn damage_in_the_folder_is_named_and_later_lines_are_proven() {
    let flip =
        |offset: &str| format!("printf '\\377' | dd of=$f bs=1 seek=$(({offset})) conv=notrunc");
    let (front, middle, end) =
        (flip("30"), flip("$(stat -c%s $f) / 2"), flip("$(stat -c%s $f) - 9"));
    for extension in ["seals", "hints", "tracks"] {
        for damage in ["truncate -s -10 $f", ": > $f", &front, &middle, &end] {
            let sandbox = Sandbox::new();
            sandbox.logs_script("for n in $(seq 40); do echo $n > f$n.log; done; seq 100 > a.log; seal; seq 101 200 >> a.log; seal");
            sandbox.shell(&format!("f=$(ls seals/*.{extension}); cp $f before; {damage}; cmp -s $f before && printf x >> $f; mv var/f7.log var/f7.log.1"));
            sandbox.append("var/a.log", "later\n");
            let sealed = sandbox.run(&format!("{SEAL} var"));
            if (extension, damage) == ("seals", ": > $f") {
                sealed.expect(2, "restore them");
                continue;
            }
            assert!(
                sealed.code == Some(0) && can_prove(&sandbox, 201, "var/a.log"),
                "{extension} {damage}: {}",
                sealed.stderr
            );
            let verdict = sandbox.run(&format!("{VERIFY} var"));
            assert!(verdict.stdout.contains("damage"), "{extension} {damage}");
            assert!(
                extension != "tracks" || verdict.code == Some(0),
                "{damage}: {}",
                verdict.stdout
            );
        }
    }
}

#[test]
fn a_long_line_is_one_line() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", "x".repeat(5_000_000) + "\n");
    sandbox.run(&format!("{SEAL} app.log")).expect(0, "new lines: 1,");
}

#[test]
fn the_list_of_files_is_made_anew_with_their_moves_and_deadlines() {
    let sandbox = Sandbox::new();
    sandbox.logs_script(
        "s() { seal --keep '*=9d'; }; for n in $(seq 40); do echo $n > f$n.log; done; s
        mv f9.log ..; s; mv ../f9.log .; for n in $(seq 10 40); do echo more >> f$n.log; done; s
        : > $(ls ../seals/*.tracks); mkdir old; mv f1.log old/f1.log.1; echo new > f1.log; mv f2.log saved; s",
    );
    sandbox.findings("var", 0);
    sandbox.logs_script("rm f3.log; seal --keep '*=9d'");
    assert_eq!(alarms(&sandbox), ["gone", "damage", "gone"]);
}

#[test]
fn neither_a_slow_file_nor_a_lock_on_the_folder_holds_up_an_alarm() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("echo boot > auth.log; seal; gzip < /dev/null > x.gz; truncate -s 1T x.gz");
    let lock = fs::File::open(sandbox.path("seals")).unwrap();
    lock.lock_shared().unwrap();
    let follower = sandbox.spawn(&format!("{SEAL} --follow --interval 50ms var later"));
    sandbox.logs_script("mkdir ../later; : > auth.log");
    wait_until(|| !alarms(&sandbox).is_empty());
    follower.terminate();
    assert_eq!(alarms(&sandbox), ["changed"]);
}

#[test]
fn the_alarm_in_a_seal_that_a_crash_held_back_is_told() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("seq 9 > a.log; seal; cp -r ../seals ../before; : > a.log; seal; cp ../before/*.seals ../seals");
    sandbox.run(&format!("{SEAL} var")).expect(0, "ALARM in seal 1");
}

#[test]
fn lines_between_runs_of_zeros_are_sealed() {
    let sandbox = Sandbox::new();
    sandbox.logs_script("echo a > a.log; truncate -s 16M a.log; seal; echo b | dd of=a.log bs=1 seek=3000000 conv=notrunc; seal");
    assert!(sandbox.findings("var", 0).is_empty());
}
