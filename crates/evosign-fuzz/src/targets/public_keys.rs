//! Public keys, their files, and the guess at what kind a file is.

use evosign::file::Kind;
use evosign::{KeyList, Registry, Theft, Timestamp, TrustedKey, TrustedKeys, VerifyingKey};

use crate::fixtures::{self, read};
use crate::input::utf16;

pub(super) fn check(input: &[u8]) -> bool {
    binary(input) | word(input) | file(input) | Kind::of(input).is_some()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let names = ["counter.pub", "scheduled.pub", "nested.pub", "cardano.pub"];
    let [counter, scheduled, ..] = names.map(fixtures::public_key);
    let list = format!(
        "# ours\n{counter} name=Zoë B. stolen-at=7\n\n# {counter} stolen-at=1\n\
         {scheduled}\n  nightly Stolen-At=\"2027-01-31 14:00\"\n{counter} <z@x.org> retired-at=9 stolen-at=5"
    );
    let mut seeds = vec![utf16(list.as_bytes()), list.into(), counter.to_string().into()];
    seeds.extend(names.map(read));
    seeds.extend(names.map(|name| fixtures::public_key(name).to_bytes()));
    seeds.extend(["counter.journal", "cardano.vkey", "log/checkpoint.txt"].map(read));
    seeds
}

fn binary(input: &[u8]) -> bool {
    let Ok(key) = VerifyingKey::from_bytes(input, &Registry::new()) else { return false };
    assert_eq!(key.to_bytes(), input);
    assert_eq!(key.to_string().parse::<VerifyingKey>().unwrap(), key);
    for time in [Timestamp::MIN, Timestamp::MAX] {
        assert_eq!(Theft::Time(time).period(&key).is_ok(), key.schedule().is_some());
    }
    assert!(file(key.to_string().as_bytes()));
    true
}

fn word(input: &[u8]) -> bool {
    let key = str::from_utf8(input).ok().and_then(|text| text.parse::<VerifyingKey>().ok());
    key.is_some_and(|key| binary(&key.to_bytes()))
}

fn file(input: &[u8]) -> bool {
    let parse = |file: &[u8]| TrustedKeys::parse(file, &Registry::new());
    let Ok(keys) = parse(input) else { return false };
    let facts = |key: &TrustedKey| {
        (key.key().clone(), key.name().map(str::to_owned), key.theft(), key.retired_at())
    };
    for key in keys.keys() {
        let again = parse(key.to_string().as_bytes()).unwrap();
        assert_eq!(again.keys().iter().map(facts).collect::<Vec<_>>(), [facts(key)]);
    }
    // Recording what a file already says changes nothing that a verifier reads.
    let mut list = KeyList::parse(input, &Registry::new()).unwrap();
    keys.keys().iter().for_each(|key| _ = list.record(key, None).unwrap());
    let edited = parse(list.to_string().as_bytes()).unwrap();
    assert!(edited.keys().iter().map(facts).eq(keys.keys().iter().map(facts)));
    // An appended theft is applied or refused, never overlooked.
    if let Ok(keys) = parse(&[input, b"\nstolen-at=0\n"].concat()) {
        assert!(keys.keys().iter().any(|key| key.stolen_at() == Some(0)));
    }
    true
}
