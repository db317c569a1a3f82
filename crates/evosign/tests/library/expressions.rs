//! Scheme expressions, their limits and the registry.

use std::time::Duration;

use evosign::{Registry, Schedule, Scheme, SigningKey, Timestamp, hazmat};

use crate::scheme;

fn refusal(expression: &str) -> String {
    expression.parse::<Scheme>().unwrap_err().to_string()
}

#[test]
fn spellings_share_one_canonical_form() {
    for (written, canonical, periods) in [
        (" MMM ( 032 ,Ed25519 )\n", "mmm(32, ed25519)", u64::from(u32::MAX)),
        ("mmm(64,ed25519)", "mmm(64, ed25519)", u64::MAX),
        ("cardano(6)", "cardano", 64),
        ("cardano-compact(20)", "cardano-compact(20)", 1 << 20),
        ("mmm(3,acme/chain(5))", "mmm(3, acme/chain(5))", 35),
        ("sum(bmtree(2,cardano(1)),ml-dsa-65)", "sum(bmtree(2, cardano(1)), ml-dsa-65)", 9),
    ] {
        assert_eq!((scheme(written).as_str(), scheme(written).periods()), (canonical, periods));
    }
}

#[test]
fn refusals_name_their_cause() {
    let deep = format!("{}ed25519{}", "isum(0, ".repeat(100_000), ")".repeat(100_000));
    let wide = (0..8).fold("ed25519".to_owned(), |a, _| format!("sum({a}, {a})"));
    for (expression, cause) in [
        ("", "expected the name of a scheme at its end"),
        ("isum(4, ed25519", "expected `,` or `)` at its end"),
        ("isum(4; ed25519)", "at column 7, found ';'"),
        ("ed25519 é", "expected the end at column 9"),
        ("isum(ed25519, 4)", "`isum` is written isum(height, A)"),
        ("ed25519(1)", "takes no arguments"),
        ("rsa", "unknown scheme `rsa`; the known ones are ed25519,"),
        ("mmm(0, ed25519)", "at least one epoch"),
        ("isum(99999999999999999999, ed25519)", "does not fit 64 bits"),
        ("isum(64, ed25519)", "too many periods: the limit is 18446744073709551615"),
        ("mmm(65, ed25519)", "too many periods"),
        ("bmtree(4294967297, ed25519)", "too many periods"),
        ("product(isum(32, ed25519), isum(32, ed25519))", "too many periods"),
        ("sum(mmm(64, ed25519), ed25519)", "too many periods"),
        ("bmtree(20, bmtree(20, ml-dsa-87))", "too many bytes in one signature"),
        ("bmtree(9, bmtree(9, bmtree(19, ed25519)))", "too many base verifications"),
        (&deep, "too many levels of nesting in a scheme: the limit is 32"),
        (&wide, "too many bytes in a scheme expression"),
    ] {
        assert!(refusal(expression).contains(cause), "{}", refusal(expression));
    }
}

#[test]
fn work_that_would_take_months_is_refused_at_once() {
    let refused = SigningKey::generate(&scheme("isum(40, ed25519)")).unwrap_err();
    assert_eq!(refused.to_string(), "too many base keys to generate: the limit is 4294967296");
    let mut key =
        SigningKey::generate(&scheme("sum(ed25519, product(ed25519, isum(60, ed25519)))")).unwrap();
    assert_eq!(key.evolve().unwrap_err().to_string(), refused.to_string());
    let mut key = SigningKey::generate(&scheme("mmm(64, ed25519)")).unwrap();
    assert_eq!(key.evolve_to(u64::MAX - 1).unwrap_err().to_string(), refused.to_string());
    assert_eq!(key.sign(b"unharmed").unwrap().claimed_period(), 0);
}

#[test]
fn outside_names_need_a_namespace_and_are_taken_once() {
    let mut registry = Registry::new();
    let mut add =
        |name| registry.register_family(name, |_| Ok(hazmat::base_scheme("ed25519").unwrap()));
    assert!(add("acme/one").is_ok());
    for name in ["acme/one", "ed25519", "plain", "Acme/two", "acme/", "/two", "acme/t wo"] {
        assert!(add(name).is_err(), "{name}");
    }
    assert_eq!(registry.parse("isum(3, acme/one)").unwrap().periods(), 8);
    assert!(refusal("isum(3, acme/one)").contains("unknown scheme"));
}

#[test]
fn the_default_for_a_schedule_lasts_thirty_years_and_is_cheap() {
    for seconds in [1, 7, 60, 900, 3600, 86_400, 7 * 86_400, 365 * 86_400, u64::MAX] {
        let scheme = Scheme::for_schedule(
            &Schedule::new(Timestamp::UNIX_EPOCH, Duration::from_secs(seconds)).unwrap(),
        );
        assert!(scheme.as_str().starts_with("product("));
        assert!(scheme.periods().saturating_mul(seconds) >= 30 * 366 * 86_400, "{scheme}");
        assert!(scheme.keygen_cost() <= 3 << 10, "{scheme}");
    }
}
