//! What people type: scheme expressions, durations, times, thefts, addresses and options.

use std::fmt::Display;
use std::str::FromStr;

use evosign::rsa::{Exponent, Hash, HashBits, Padding, Trailer};
use evosign::{Schedule, Scheme, Theft, Timestamp, flow, text};
use evosign_mediator::Url;

use crate::fixtures;

pub(super) fn check(input: &[u8]) -> bool {
    assert!(!text::escape(input).contains(char::is_control));
    let Ok(text) = str::from_utf8(input) else { return false };
    let accepted = [
        scheme(text),
        duration(text),
        prints_back::<Theft>(text).is_some(),
        prints_back::<Url>(text).is_some(),
        prints_back::<Hash>(text).is_some(),
        prints_back::<Padding>(text).is_some(),
        prints_back::<Trailer>(text).is_some(),
        text.parse::<HashBits>().is_ok(),
        text.parse::<Exponent>().is_ok(),
        text.parse::<flow::Degree>().is_ok(),
    ];
    accepted.contains(&true)
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let typed = [
        " MMM( 32 ,bmtree(4,RSA-1024(pkcs1, sha512)) )",
        "sum(isum(63, ed25519), product(isum(31, ed25519), mmm(31, ed25519)))",
        "1y 1mo 1w 1.5h",
        "PT12H",
        "daily",
        "41",
        "2027/1/31 9:00 UTC",
        "2027-01-31T14:00:05.25+01:00",
        "Sun, 31 Jan 2027 10:00:00 +0100",
        "@-1801386000",
        "https://[::1]:8444/",
        "HTTPS://mediator.example",
        "SHA-512/256",
        "iso9796-2",
        "0x1:00:01",
    ];
    let stored = fixtures::vectors().into_iter().map(|vector| vector.key.scheme().to_string());
    stored.map(String::into_bytes).chain(typed.map(Vec::from)).collect()
}

fn scheme(text: &str) -> bool {
    let Some(scheme) = prints_back::<Scheme>(text) else { return false };
    let again: Scheme = scheme.as_str().parse().unwrap();
    assert_eq!((again.periods(), again.keygen_cost()), (scheme.periods(), scheme.keygen_cost()));
    assert!(scheme.periods() > 0);
    true
}

fn duration(text: &str) -> bool {
    let Ok(every) = text::parse_duration(text) else { return false };
    if let Ok(schedule) = Schedule::new(Timestamp::UNIX_EPOCH, every) {
        assert!(Scheme::for_schedule(&schedule).periods() > 1);
        assert!(schedule.start_of(3).is_none_or(|start| schedule.period_at(start) == 3));
    }
    true
}

fn prints_back<T: FromStr<Err: Display> + Display>(text: &str) -> Option<T> {
    let parsed: T = text.parse().ok()?;
    let printed = parsed.to_string();
    let again = printed.parse::<T>().unwrap_or_else(|error| panic!("{printed:?}: {error}"));
    assert_eq!(again.to_string(), printed);
    Some(parsed)
}
