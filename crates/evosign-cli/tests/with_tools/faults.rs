//! Has `strace` kill the command, or fail the call, at each of its writes, syncs and links.

use std::collections::BTreeSet;

use crate::sandbox::{EVOSIGN, Ran, Sandbox};

const CALLS: [&str; 7] = ["pwrite64", "write", "fdatasync", "fsync", "linkat", "rename", "unlink"];
const FAULTS: [&str; 3] = ["signal=KILL", "error=EIO", "error=ENOSPC"];

/// Runs `line` once for every fault at every call, each time in a new sandbox, and then `check`.
/// Returns the calls that it met.
pub(crate) fn at_every_call(
    set_up: impl Fn() -> Sandbox,
    line: &str,
    check: impl FnMut(&Sandbox, &Ran),
) -> Vec<&'static str> {
    let traced = |sandbox: &Sandbox, options: &str| {
        let mut strace = sandbox.command("strace", &format!("-o trace {options}"));
        Ran::from(strace.arg(EVOSIGN).args(line.split_whitespace()).output().unwrap())
    };
    at_every_call_of(set_up, traced, check)
}

/// The same for whatever `traced` runs. It gets the options for `strace`, which writes to `trace`.
pub(crate) fn at_every_call_of(
    set_up: impl Fn() -> Sandbox,
    traced: impl Fn(&Sandbox, &str) -> Ran,
    mut check: impl FnMut(&Sandbox, &Ran),
) -> Vec<&'static str> {
    let rehearsal = set_up();
    traced(&rehearsal, &format!("-e trace={}", CALLS.join(","))).expect(0, "");
    let trace = rehearsal.text("trace");
    let met = trace
        .lines()
        .filter_map(|line| CALLS.into_iter().find(|call| line.starts_with(&format!("{call}("))));
    let met: Vec<_> = met.collect();

    for (position, call) in met.iter().enumerate() {
        let nth = met[..=position].iter().filter(|earlier| *earlier == call).count();
        for fault in FAULTS {
            let sandbox = set_up();
            let ran = traced(&sandbox, &format!("-e inject={call}:{fault}:when={nth}"));
            let trace = sandbox.text("trace");
            assert!(trace.contains("INJECTED") || trace.contains("killed by SIGKILL"));
            // Without the command failing, only a message on stderr may go missing, and only a stale
            // file among the seals may stay.
            let hit =
                |start| trace.lines().any(|it| it.starts_with(start) && it.contains("INJECTED"));
            assert!(
                matches!(ran.code, None | Some(2)) || hit("write(2,") || hit("unlink(\"seals/"),
                "{call} {nth} {fault}: {}",
                ran.stderr
            );
            check(&sandbox, &ran);
        }
    }
    met
}

/// The periods that a thief could get out of the key file, by blanking either slot's head.
fn periods_on_disk(sandbox: &Sandbox) -> BTreeSet<u64> {
    let with_blank = |head: usize| {
        let mut image = sandbox.read("my.key");
        image[head..head + 4096].fill(0);
        sandbox.write("copy.key", image);
        let ran = sandbox.run("inspect --json copy.key");
        (ran.code == Some(0)).then(|| ran.json()["period"].as_u64().unwrap())
    };
    [4096, 8192].into_iter().filter_map(with_blank).collect()
}

pub(crate) fn sign(protection: &str) {
    let set_up = || Sandbox::with_key(protection);
    let mut seen = BTreeSet::new();
    let met = at_every_call(set_up, &format!("sign -k my.key {protection} a b"), |sandbox, _| {
        let on_disk = periods_on_disk(sandbox);
        // A signature under a temporary name is as good as released.
        let files = sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let released =
            files.map(std::fs::read).any(|file| file.unwrap().starts_with(b"-----BEGIN"));
        if released {
            assert_eq!(on_disk, [1].into());
            assert_eq!(sandbox.text("my.journal").lines().count(), 2);
        }
        for file in
            ["a", "b"].into_iter().filter(|file| sandbox.path(&format!("{file}.evosig")).exists())
        {
            sandbox.ok(&format!("verify -p my.pub {file}"));
        }

        sandbox.ok(&format!("sign -k my.key {protection} -o next a"));
        let next =
            sandbox.ok("verify --json -p my.pub -s next a").json()["period"].as_u64().unwrap();
        assert_eq!((on_disk.last(), periods_on_disk(sandbox)), (Some(&next), [next + 1].into()));
        seen.insert((Vec::from_iter(on_disk), released));
    });
    assert_eq!(
        seen,
        [(vec![0], false), (vec![0, 1], false), (vec![1], false), (vec![1], true)].into()
    );
    // The old slot is wiped, and that is synced, before anything else is written.
    let first_write = met.iter().position(|call| *call == "write").unwrap();
    let slot_update = ["pwrite64", "pwrite64", "fdatasync"];
    assert!(
        met[..first_write].ends_with(&slot_update) && !met[first_write..].contains(&"pwrite64"),
        "{met:?}"
    );
    if protection.is_empty() {
        sign_many();
    }
}

/// Signs enough files for them to share their syncs.
fn sign_many() {
    let sandbox = Sandbox::with_key("");
    let files: Vec<_> = (0..100).map(|number| format!("file{number}")).collect();
    for file in &files {
        sandbox.write(file, "data");
    }
    let sign = |fault: &str| {
        let options = format!("-o trace -e trace=syncfs,fdatasync,fsync,linkat -e inject={fault}");
        let mut strace = sandbox.command("strace", &options);
        strace.args([EVOSIGN, "sign", "-k", "my.key", "--force"]).args(&files);
        Ran::from(strace.output().unwrap())
    };

    // What was written before a failure is made durable, and is reported.
    let ran = sign("linkat:error=ENOSPC:when=70").expect(2, "file69.evosig: No space");
    assert_eq!(ran.stderr.matches("signed file").count(), 69);
    assert!(sandbox.text("trace").split_once("INJECTED").unwrap().1.contains("fsync("));
    sandbox.ok(&format!("verify -p my.pub {}", files[..69].join(" ")));

    for refusal in ["ENOSYS", "EPERM"] {
        sign(&format!("syncfs:error={refusal}")).expect(0, "");
        assert!(sandbox.text("trace").matches("fdatasync(").count() > files.len());
    }

    // The first three syncs are those of the key file and the journal.
    assert_eq!(sign("fdatasync:signal=TERM:when=4").code, None);
    assert_no_strays(&sandbox);
}

pub(crate) fn evolve() {
    let met = at_every_call(
        || Sandbox::with_key(""),
        "evolve -k my.key --to 9",
        |sandbox, ran| {
            let on_disk = periods_on_disk(sandbox);
            assert!(ran.stdout.is_empty() || on_disk == [9].into());
            assert_eq!(
                sandbox.ok("inspect my.key").stderr.contains("interrupted"),
                has_leftovers(sandbox)
            );
            // This one moves nothing, and still finishes the wipe.
            sandbox.ok(&format!("evolve -k my.key --to {}", on_disk.last().unwrap()));
            sandbox
                .command(
                    "strace",
                    &format!(
                        "-o again -e trace=fdatasync {EVOSIGN} evolve -k my.key --to {}",
                        on_disk.last().unwrap()
                    ),
                )
                .output()
                .unwrap();
            assert!(sandbox.text("again").contains("fdatasync"));
            assert!(periods_on_disk(sandbox).len() == 1 && !has_leftovers(sandbox));
            sandbox.ok("sign -k my.key a");
            sandbox.ok("verify -p my.pub a");
        },
    );
    assert_eq!(
        met,
        ["pwrite64", "pwrite64", "fdatasync", "pwrite64", "pwrite64", "fdatasync", "write"]
    );
}

pub(crate) fn passwd(wrap: &str) {
    let (mut seen, line) =
        (BTreeSet::new(), format!("passwd -k my.key {wrap} --new-passphrase-file a"));
    let set_up = || {
        let sandbox = Sandbox::with_key(wrap);
        sandbox.ok(&format!("sign -k my.key {wrap} a"));
        sandbox
    };
    let met = at_every_call(set_up, &line, |sandbox, _| {
        let copies =
            || ["my.key.passwd-new", "my.key.passwd-old"].map(|it| sandbox.path(it).exists());
        let ran = sandbox.ok("inspect --json my.key");
        assert!(copies() == [false; 2] || ran.stderr.contains("interrupted"));
        let has_passphrase = ran.json()["passphrase"] == true;
        seen.insert((has_passphrase, copies()));
        let old =
            std::fs::File::open(sandbox.path("my.key.passwd-old")).ok().filter(|_| has_passphrase);

        let passphrase = if has_passphrase { "--passphrase-file a" } else { "" };
        sandbox.ok(&format!("sign -k my.key {wrap} {passphrase} b"));
        assert_eq!(sandbox.ok("verify --json -p my.pub b").json()["period"], 1);
        assert_eq!((copies(), periods_on_disk(sandbox)), ([false; 2], [2].into()));
        if let Some(mut old) = old {
            let mut image = Vec::new();
            std::io::Read::read_to_end(&mut old, &mut image).unwrap();
            assert!(image[4096..].iter().all(|byte| *byte == 0));
        }
        assert_no_strays(sandbox);
    });
    assert!(
        seen.contains(&(false, [true, true])) && seen.contains(&(true, [false, true])),
        "{seen:?}"
    );
    // The swap is durable before the old file is zeroed, and that before it loses its name.
    let swap = met.iter().position(|call| *call == "rename").unwrap();
    assert_eq!(met[swap..][..5], ["rename", "fsync", "pwrite64", "fdatasync", "unlink"]);
}

/// Whether anything but the header, one head and one body is in the key file.
fn has_leftovers(sandbox: &Sandbox) -> bool {
    let mut image = sandbox.read("my.key");
    let head = if sandbox.period("my.key") == 0 { 4096 } else { 8192 };
    let field =
        |at: usize| u64::from_be_bytes(image[head + at..][..8].try_into().unwrap()) as usize;
    for live in [0..4096, head..head + 4096, field(76)..field(76) + field(84)] {
        image[live].fill(0);
    }
    image.iter().any(|byte| *byte != 0)
}

pub(crate) fn keygen() {
    let mut made = BTreeSet::new();
    at_every_call(Sandbox::new, "keygen -o my --wrap-file my.wrap", |sandbox, ran| {
        let [has_key, has_public] = ["my.key", "my.pub"].map(|file| sandbox.path(file).exists());
        // Only a kill can part the files.
        let has_wrap_file = sandbox.path("my.wrap").exists();
        assert!(ran.code.is_none() || (has_key == has_public && has_key == has_wrap_file));
        if has_key {
            sandbox.ok("sign -k my.key --wrap-file my.wrap a");
        }
        if has_public {
            sandbox.ok("verify -p my.pub a");
        }
        made.insert((has_key, has_public));
        assert_no_strays(sandbox);
    });
    assert_eq!(made, [(false, false), (true, false), (true, true)].into());
}

/// A stray copy of an imported or exported key would go on signing for its old periods.
pub(crate) fn kes_import_and_export() {
    let set_up = || {
        let sandbox = Sandbox::with_key("--scheme cardano");
        sandbox.ok("kes export -k my.key -o kes");
        sandbox
    };
    for line in ["kes import -i kes.skey -o node", "kes export -k my.key -o again"] {
        assert!(
            at_every_call(set_up, line, |sandbox, _| assert_no_strays(sandbox)).contains(&"linkat")
        );
    }
}

fn assert_no_strays(sandbox: &Sandbox) {
    for entry in sandbox.path("").read_dir().unwrap() {
        assert!(!entry.unwrap().file_name().to_string_lossy().starts_with('.'));
    }
}
