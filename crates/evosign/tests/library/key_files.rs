//! Key files: their protection, their lock, and the rules of counter and scheduled keys.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use evosign::store::{Access, KeyFile, Passphrase};
use evosign::{Error, KeyOptions, Registry, Schedule, SigningKey, Timestamp};
use tempfile::TempDir;

use crate::{outside, seeded, seeded_with};

const DAY: Duration = Duration::from_secs(86_400);

fn stored(key: SigningKey, access: &Access) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("my.key");
    KeyFile::create(&path, key, access).unwrap();
    (directory, path)
}

/// A key at period 0 whose clock is in the middle of period `due`.
fn overdue(expression: &str, every: Duration, due: u32) -> SigningKey {
    let schedule = Schedule::new(Timestamp::now() - every * due - every / 2, every).unwrap();
    seeded_with(expression, 1, &KeyOptions::new().schedule(schedule))
}

fn with_passphrase(file: &[u8]) -> Access {
    Access::new().passphrase(Passphrase::from_text(file).unwrap())
}

#[test]
fn a_counter_key_signs_each_period_once_and_is_then_used_up() {
    let access = Access::new().registry(outside::registry().unwrap());
    let (_directory, path) = stored(seeded("acme/chain(3)", 1), &access);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for period in 0..3 {
        let mut file = KeyFile::open(&path, &access).unwrap();
        assert!(file.sign_with(|_| Err::<(), _>(Error::Busy)).is_err());
        assert_eq!(file.sign(b"").unwrap().claimed_period(), period);
    }
    assert!(matches!(KeyFile::open(&path, &access).unwrap().sign(b""), Err(Error::UsedUp)));
    assert!(matches!(KeyFile::open(&path, &Access::new()), Err(Error::UnknownScheme { .. })));
}

#[test]
fn a_scheduled_key_signs_in_the_clocks_period_and_stays_there() {
    let (_directory, path) = stored(overdue("isum(6, ed25519)", DAY, 35), &Access::new());
    for _ in 0..2 {
        let signature = KeyFile::open(&path, &Access::new()).unwrap().sign(b"").unwrap();
        assert_eq!(signature.claimed_period(), 35);
        assert_eq!(KeyFile::inspect(&path, &Registry::new()).unwrap().period, 35);
    }
}

#[test]
fn a_long_jump_needs_confirming() {
    for (every, due, needs) in
        [(DAY, 35, false), (DAY, 36, true), (DAY * 100, 2, false), (DAY * 100, 3, true)]
    {
        let (_directory, path) = stored(overdue("isum(6, ed25519)", every, due), &Access::new());
        let before = fs::read(&path).unwrap();
        let outcome = KeyFile::open(&path, &Access::new()).unwrap().sign(b"");
        assert_eq!(matches!(outcome, Err(Error::LongJump { .. })), needs);
        assert_eq!(fs::read(&path).unwrap() == before, needs);
        let mut file = KeyFile::open(&path, &Access::new().confirm_jump(true)).unwrap();
        assert_eq!(file.sign(b"").unwrap().claimed_period(), u64::from(due));
    }
}

#[test]
fn an_ended_schedule_refuses_to_sign_and_is_wiped_by_catching_up() {
    let (_directory, path) = stored(overdue("isum(1, ed25519)", DAY, 400), &Access::new());
    let mut file = KeyFile::open(&path, &Access::new()).unwrap();
    assert!(matches!(file.sign(b""), Err(Error::ScheduleEnded)));
    assert!(matches!(file.catch_up(), Err(Error::LongJump { days: 400, .. })));
    drop(file);
    KeyFile::open(&path, &Access::new().confirm_jump(true)).unwrap().catch_up().unwrap();
    assert!(KeyFile::open(&path, &Access::new()).unwrap().key().is_used_up());
}

#[test]
fn a_passphrase_is_needed_and_reads_the_same_however_its_file_was_saved() {
    let (_directory, path) =
        stored(seeded("mmm(4, ed25519)", 1), &with_passphrase("öl 7".as_bytes()));
    assert!(matches!(KeyFile::open(&path, &Access::new()), Err(Error::PassphraseNeeded)));
    assert!(matches!(
        KeyFile::open(&path, &with_passphrase("öl 7 ".as_bytes())),
        Err(Error::WrongPassphrase)
    ));
    for file in
        ["\u{feff}öl 7\r\n".as_bytes(), b"\xff\xfe\xf6\0l\0 \x007\0\r\0\n\0", b"\xf6l 7\r\n"]
    {
        KeyFile::open(&path, &with_passphrase(file)).unwrap().evolve().unwrap();
    }
    let info = KeyFile::inspect(&path, &Registry::new()).unwrap();
    assert_eq!((info.period, info.has_passphrase, info.has_wrap_file), (3, true, false));
    assert!(Passphrase::from_text(b"\r\n").is_err());
}

#[test]
fn a_backup_is_worthless_once_the_wrap_file_has_moved_on() {
    let elsewhere = tempfile::tempdir().unwrap();
    let wrap_path = elsewhere.path().join("my.wrap");
    let access = Access::new().wrap_file(&wrap_path);
    let (directory, path) = stored(seeded("mmm(4, ed25519)", 1), &access);
    assert!(matches!(KeyFile::open(&path, &Access::new()), Err(Error::WrapFileNeeded)));
    assert!(
        KeyFile::open(&path, &Access::new().wrap_file(&path))
            .unwrap_err()
            .to_string()
            .contains("a secret key")
    );

    let backup = directory.path().join("backup.key");
    fs::copy(&path, &backup).unwrap();
    for _both_slots in 0..2 {
        KeyFile::open(&path, &access).unwrap().evolve().unwrap();
        let wrap = fs::read(&wrap_path).unwrap();
        assert!(matches!(KeyFile::open(&backup, &access), Err(Error::WrongWrapFile)));
        assert_eq!(fs::read(&wrap_path).unwrap(), wrap);
    }
}

#[test]
fn creating_never_replaces_a_file_and_leaves_nothing_behind() {
    let (directory, path) = stored(seeded("ed25519", 1), &Access::new());
    let before = fs::read(&path).unwrap();
    let access = Access::new().wrap_file(directory.path().join("my.wrap"));
    assert!(KeyFile::create(&path, seeded("ed25519", 2), &access).is_err());
    assert!(
        KeyFile::create(
            directory.path().join("new.key"),
            seeded("ed25519", 2),
            &Access::new().wrap_file(&path)
        )
        .is_err()
    );
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&directory).unwrap().count()), (before, 1));
}

#[test]
fn an_open_key_is_locked_but_can_be_inspected() {
    let (_directory, path) = stored(seeded("mmm(4, ed25519)", 1), &Access::new());
    let mut held = KeyFile::open(&path, &Access::new()).unwrap();
    held.evolve_to(4).unwrap();
    assert!(matches!(KeyFile::open(&path, &Access::new().wait(false)), Err(Error::Busy)));
    assert_eq!(KeyFile::inspect(&path, &Registry::new()).unwrap().period, 4);
}

#[test]
fn a_damaged_file_is_refused_and_left_as_it_is() {
    let (_directory, path) = stored(seeded("isum(1, ed25519)", 1), &Access::new());
    let whole = fs::read(&path).unwrap();
    let in_use = (0..whole.len()).filter(|position| whole[*position] != 0);
    for position in in_use {
        let mut flipped = whole.clone();
        flipped[position] ^= 0x10;
        for damaged in [&flipped, &whole[..position]] {
            fs::write(&path, damaged).unwrap();
            assert!(KeyFile::open(&path, &Access::new()).is_err(), "byte {position}");
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
    }
}

#[test]
fn a_reader_does_not_make_a_key_look_busy() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my.key");
    drop(KeyFile::create(&path, seeded("ed25519", 1), &Access::new()).unwrap());
    let reader = std::fs::File::open(&path).unwrap();
    reader.lock_shared().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            drop(reader);
        });
        KeyFile::open(&path, &Access::new().wait(false)).unwrap();
    });
}
