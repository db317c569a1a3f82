//! Public key files, as people write and mangle them.

use std::time::Duration;

use evosign::{Error, KeyOptions, Registry, Schedule, TrustedKeys, VerifyingKey};

use crate::{as_people_save, hard_wrapped, seeded, seeded_with};

fn counter() -> VerifyingKey {
    seeded("mmm(32, ed25519)", 1).verifying_key().clone()
}

fn daily() -> VerifyingKey {
    let schedule = Schedule::new("2027-01-01T00:00Z".parse().unwrap(), Duration::from_secs(86_400));
    let options = KeyOptions::new().schedule(schedule.unwrap());
    seeded_with("isum(6, ed25519)", 2, &options).verifying_key().clone()
}

fn parse(file: impl AsRef<[u8]>) -> evosign::Result<TrustedKeys> {
    TrustedKeys::parse(file.as_ref(), &Registry::new())
}

fn thefts(file: impl AsRef<[u8]>) -> Vec<Option<u64>> {
    parse(file).unwrap().keys().iter().map(|key| key.stolen_at()).collect()
}

#[test]
fn reads_the_same_however_it_was_saved() {
    let text = format!(
        "# ours\n{} Zoë at work stolen-at=12\n\n{} stolen-at=2027-01-10 23:30-01:00\n",
        counter(),
        daily()
    );
    for file in as_people_save(&text) {
        let keys = parse(&file).unwrap();
        let read: Vec<_> = keys
            .keys()
            .iter()
            .map(|key| (key.key().clone(), key.name(), key.stolen_at()))
            .collect();
        assert_eq!(read, [(counter(), Some("Zoë at work"), Some(12)), (daily(), None, Some(10))]);
        let written: String = keys.keys().iter().map(|key| format!("{key}\n")).collect();
        assert_eq!(thefts(written), [Some(12), Some(10)]);
    }
    let latin1 = [format!("{} Zo", counter()).as_bytes(), b"\xeb"].concat();
    assert_eq!(parse(latin1).unwrap().keys()[0].name(), Some("Zoë"));
}

#[test]
fn no_wrapping_loses_a_theft() {
    let text =
        format!("{} laptop stolen-at=123\n{} stolen-at=2027-01-10 23:30\n", counter(), daily());
    for width in 12..140 {
        assert_eq!(thefts(hard_wrapped(&text, width)), [Some(123), Some(9)], "width {width}");
    }
    assert_eq!(thefts(text.replace(' ', "\n")), [Some(123), Some(9)]);
}

#[test]
fn a_theft_is_applied_wherever_it_stands_and_the_earliest_counts() {
    let key = counter();
    for text in [
        format!("{key} Bristol stolen-at=3\n# {key} stolen-at=1"),
        format!("{key} name=laptop STOLEN-AT = \"3\""),
        format!("{key} # laptop stolen-at=3"),
        format!("{key} laptop\nstolen-at=3\n"),
        format!("{key} stolen-at=9 stolen-at=3"),
        format!("{key}\n{key} stolen-at=3\n{key} stolen-at=7"),
    ] {
        assert_eq!(thefts(&text), [Some(3)], "{text}");
    }
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let (key, daily) = (counter().to_string(), daily());
    for (line, cause) in [
        (format!("{key} stolen_at=3"), "looks like a theft"),
        (format!("{key} stolen at 3"), "looks like a theft"),
        (format!("{key} stoeln-at=3"), "looks like a theft"),
        (format!("{key} stoln-at: 3"), "looks like a theft"),
        (format!("{key} stolen-at=20 Dec"), "a name goes before it"),
        (format!("{key} stolen-at=99999999999"), "there is no period 99999999999"),
        (format!("# note stolen-at=3\n{key}"), "a theft in a comment"),
        (format!("{daily}\n{} stolen-at=3", key.replace('-', "_")), "a line of its own"),
        (format!("{key} stolen-at="), "not a valid theft"),
        (format!("{key} stolen-at=3 000"), "not a valid theft"),
        (format!("{key} stolen-at=2027-01-10"), "must be stated as a period"),
        (format!("{daily} stolen-at=20270110"), "there is no period 20270110"),
        (format!("{daily} stolen-at=2027-01-10 00:30 CET"), "not a valid theft"),
        (format!("{key} {daily}"), "a line of its own"),
        (key[..60].to_owned(), "checksum fails"),
        (key.replacen("AQAA", "AQAB", 1), "checksum fails"),
        (format!("laptop {key}"), "does not start with `evosign-pub:`"),
    ] {
        let refusal = parse(format!("# ours\n{line}\n")).unwrap_err().to_string();
        assert!(refusal.contains("line 2") && refusal.contains(cause), "{refusal}");
    }
    assert!(parse("# nothing\n").unwrap_err().to_string().contains("holds no key"));
}

#[test]
fn a_mismatch_names_both_keys() {
    let refusal = parse(counter().to_string()).unwrap().find(daily().fingerprint()).unwrap_err();
    let [claimed, trusted] = [daily(), counter()].map(|key| key.fingerprint());
    assert_eq!(refusal.to_string(), format!("the signature claims key {claimed}, not {trusted}"));
}

#[test]
fn a_key_has_one_encoding() {
    let bytes = daily().to_bytes();
    assert_eq!(daily().to_string().parse::<VerifyingKey>().unwrap(), daily());
    for bit in 0..8 * bytes.len() {
        let mut changed = bytes.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        if let Ok(key) = VerifyingKey::from_bytes(&changed, &Registry::new()) {
            assert!(key.to_bytes() == changed && key != daily());
        }
    }
    let newer = VerifyingKey::from_bytes(&[&[2], &bytes[1..]].concat(), &Registry::new());
    assert!(matches!(newer, Err(Error::NewerFormat { version: 2, .. })));
}

#[test]
fn a_theft_appended_in_another_encoding_or_below_a_comment_is_refused() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let (line, theft) = (format!("{} laptop\n", counter()), "stolen-at=1\n");
    for file in [[utf16(&line), theft.into()], [line.clone().into(), utf16(theft)]] {
        assert!(parse(file.concat()).unwrap_err().to_string().contains("mixes UTF-16"));
    }
    assert!(
        parse(format!("{line}# {}\n{theft}", daily())).unwrap_err().to_string().contains("line 3")
    );
}
