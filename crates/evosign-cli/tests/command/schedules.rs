//! Scheduled keys. Their start lies in the past, so no test has to wait or to move the clock.

use std::time::Duration;

use evosign::Timestamp;

use crate::sandbox::Sandbox;

fn hours_ago(hours: u64) -> Timestamp {
    Timestamp::now() - Duration::from_secs(3600 * hours)
}

#[test]
fn the_default_lasts_thirty_years_and_shows_dates() {
    let sandbox = Sandbox::with_key("--every 1d --start 2026-01-01");
    let key = sandbox.ok("inspect --json my.key").json();
    assert_eq!(key["scheme"], "product(isum(7, ed25519), isum(7, ed25519))");
    assert_eq!([&key["period_end"], &key["end"]], ["2026-01-02T00:00:00Z", "2070-11-10T00:00:00Z"]);
    sandbox
        .run("keygen -o locked --every 1d --passphrase-file a")
        .expect(0, "cannot evolve unattended");
}

#[test]
fn a_key_follows_the_clock_and_a_theft_can_be_a_time() {
    let sandbox = Sandbox::with_key(&format!("--every 1d --start {}", hours_ago(84)));
    sandbox
        .run("inspect my.key")
        .expect(0, "behind its schedule, at period 0 when the clock is in 3");
    sandbox.copy("my.key", "backup.key");
    sandbox.ok("sign -k my.key a");
    sandbox.ok("sign -k my.key --after a.evosig b");
    assert!(sandbox.ok("evolve -k my.key").stdout.contains("already at period 3 (20"));
    assert_eq!(sandbox.ok("inspect my.key").stderr, "");
    sandbox.refuses("sign -k backup.key --after a.evosig -o - b", 2, "old copy");

    let tomorrow = Timestamp::now() + Duration::from_secs(13 * 3600);
    let verdict = sandbox.ok(&format!("verify -p my.pub --stolen-at {tomorrow} b")).stdout;
    assert!(verdict.contains("that the key had evolved on schedule"), "{verdict}");
    sandbox.refuses(
        &format!("verify -p my.pub --stolen-at {} b", hours_ago(11)),
        1,
        "stolen in period 3",
    );
    sandbox.refuses("verify -p my.pub --stolen-at 1999-12-31 b", 1, "stolen in period 0");
    sandbox.refuses("verify -p my.pub --stolen-at 20270131 b", 2, "there is no period 20270131");
}

#[test]
fn a_long_jump_needs_confirming() {
    let sandbox = Sandbox::with_key(&format!("--every 1d --start {}", hours_ago(40 * 24 + 12)));
    for line in ["sign -k my.key a", "evolve -k my.key", "evolve -k my.key --to 36"] {
        sandbox.refuses(line, 2, "add --confirm-jump");
    }
    sandbox.ok("sign -k my.key --confirm-jump a");
    assert_eq!(sandbox.period("a.evosig"), 40);
    sandbox.run("evolve -k my.key --to 100 --confirm-jump").expect(0, "ahead of its schedule");
    sandbox.ok("sign -k my.key b");
    sandbox.run("verify -p my.pub b").expect(0, "has not begun by this clock");
}

#[test]
fn after_its_end_a_key_refuses_to_sign_and_evolve_wipes_it() {
    let sandbox =
        Sandbox::with_key(&format!("--every 1h --scheme isum(2,ed25519) --start {}", hours_ago(9)));
    sandbox.run("inspect my.key").expect(0, "schedule has ended");
    sandbox.run("keygen -o early --every 1d --start 2999-01-01").expect(0, "begins only at 2999");
    sandbox.refuses("sign -k my.key a", 2, "schedule has ended");
    sandbox.run("evolve -k my.key").expect(0, "used up");
}
