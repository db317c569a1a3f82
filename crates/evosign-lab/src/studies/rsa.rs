//! Asare's comparison of standard and provable parameters, and the question that it leaves open.

use evosign::rsa::{Hash, Padding};

use super::{Range, Size, saving};
use crate::report::{Measurement, Report};
use crate::rsa::{self, Group, Plan, Signing};
use crate::stats::mean;
use crate::{Error, Result, Watch};

const STANDARD: &str = "standard";
const PROVABLE: &str = "provable";
const USUAL: &str = "65537";
const SHORT: [Hash; 2] = [Hash::Sha256, Hash::Sha512];
const LONG: [Hash; 4] = [Hash::Mgf1Sha256, Hash::Mgf1Sha512, Hash::Shake128, Hash::Shake256];
const PADDINGS: [Padding; 3] = [Padding::Pkcs1, Padding::X931, Padding::Iso9796];

struct Data {
    sizes: &'static [usize],
    all: Vec<Measurement>,
}

pub(super) fn run(size: Size, trials: usize, watch: &Watch) -> Result<Report> {
    let sizes: &[usize] =
        size.pick([&[1024, 1280], &[2048, 3072, 4096], &[1024, 2048, 3072, 4096, 5120, 6144]]);
    let groups = [(STANDARD, "full"), (PROVABLE, "quarter"), (USUAL, "65537")];
    let groups = groups.map(|(name, exponent)| Group::of_two_and_three_primes(name, exponent));
    let plan = Plan { sizes: sizes.to_vec(), groups: groups.into(), trials, allow_weak: true };
    let (keys, mut all) = plan.generate(watch)?;
    let hashes = |group: &str| match group {
        STANDARD => SHORT.to_vec(),
        PROVABLE => LONG.to_vec(),
        _ => [&SHORT[..], &LONG].concat(),
    };
    let cases = keys.iter().enumerate().flat_map(|(key, each)| {
        let hashes = hashes(&each.group);
        PADDINGS.into_iter().flat_map(move |padding| {
            hashes.clone().into_iter().map(move |hash| Signing {
                key,
                padding,
                hash,
                hash_bits: None,
                trailer: None,
            })
        })
    });
    let cases: Vec<_> = cases.collect();
    let count = (2 * trials).min(rsa::MAX_SIGNATURES / cases.len());
    let messages: Vec<_> = (0..count).map(|n| format!("message {n}").into_bytes()).collect();
    let (signatures, signing) = rsa::sign(&keys, &cases, &messages, true, watch)?;
    let (verdicts, verifying) = rsa::verify(&keys, &signatures, Some(&messages), watch)?;
    if let Some(rsa::NotValid { reason, .. }) = verdicts.into_iter().find_map(Result::err) {
        return Err(Error::new(format!("a signature of the study does not verify: {reason}")));
    }
    all.extend(signing.into_iter().chain(verifying));

    let mut report = Report::new("Deterministic RSA (Asare)");
    report.note("On one core. `standard` has a full-length exponent and `provable` a quarter-length one, as in the report; such an exponent earns only the loose proof, and 65537 the tight one.");
    report.note("Three primes are a quarter, a quarter and half of the modulus. Long hashes take half of it. The charts show PKCS#1 with SHA-256 and SHAKE256.");
    rsa::tabulate(&mut report, all.clone(), |each| {
        each.operation == "keygen"
            || has(each, "padding", "pkcs1")
                && (has(each, "hash", "sha256") || has(each, "hash", "shake256"))
    });
    Data { sizes, all }.judge(&mut report);
    Ok(report)
}

impl Data {
    fn judge(&self, report: &mut Report) {
        let by_size =
            |figure: &dyn Fn(usize) -> f64| Range::of(self.sizes.iter().map(|bits| figure(*bits)));
        let ratio = |operation, one: &[(&str, &str)], other: &[(&str, &str)]| {
            by_size(&|bits| self.time(operation, bits, one) / self.time(operation, bits, other))
        };
        let (standard, provable) = ([("group", STANDARD)], [("group", PROVABLE)]);
        let verifying = ratio("verify", &standard, &provable);
        report.find(
            "A quarter-length exponent verifies 3.7 to 3.9 times faster than a full one.",
            "from 3.3 to 4.3 times, at each size",
            format!("{verifying} times"),
            verifying.is_within(3.3, 4.3),
        );
        let signing = ratio("sign", &standard, &provable);
        report.find(
            "Signing does not depend on the exponent.",
            "a full one takes within 1.1 times a quarter's time",
            format!("{signing} times; each signature is checked with the exponent before release"),
            signing.is_within(0.9, 1.1),
        );
        let with = |hash| [("group", USUAL), ("hash", hash)];
        let hashing = ratio("sign", &with("shake256"), &with("sha256"));
        report.find(
            "Signing does not depend on the hash.",
            "SHAKE256 takes within 1.1 times SHA-256's time",
            format!("{hashing} times"),
            hashing.is_within(0.9, 1.1),
        );
        let paddings = ["x931", "iso9796"]
            .map(|padding| ratio("sign", &[("padding", padding)], &[("padding", "pkcs1")]));
        let paddings = Range::of(paddings.iter().flat_map(|range| [range.0, range.1]));
        report.find(
            "The three standards cost the same.",
            "the others sign within 1.1 times the time of PKCS#1",
            format!("{paddings} times"),
            paddings.is_within(0.9, 1.1),
        );

        let (two, three) = ([("primes", "2")], [("primes", "3")]);
        let sizes =
            self.sizes.iter().filter(|bits| **bits >= 2048.min(self.sizes[self.sizes.len() - 1]));
        let saved = mean(
            &sizes
                .map(|bits| {
                    saving(self.time("keygen", *bits, &two), self.time("keygen", *bits, &three))
                })
                .collect::<Vec<_>>(),
        );
        report.find(
            "Three primes make a key 34 to 41% faster, from 2048 bits up.",
            "from 25 to 50%, in the mean of the sizes",
            format!("{saved:.0}%"),
            (25.0..=50.0).contains(&saved),
        );
        let growth = by_size(&|bits| self.time("sign", bits, &[]));
        report.find(
            "Signing takes about as long at every size.",
            "the largest within 1.5 times the smallest",
            format!("{growth} microseconds"),
            growth.1 <= 1.5 * growth.0,
        );
        let shake = ratio("verify", &with("shake128"), &with("mgf1-sha256"));
        report.find(
            "SHAKE128 is markedly slower than the other long hashes.",
            "over 1.1 times MGF1 with SHA-256, in verifying with 65537",
            format!("{shake} times"),
            shake.0 > 1.1,
        );

        let added = self.sizes.iter().map(|bits| {
            let time = |hash: Hash| {
                self.time("verify", *bits, &[("group", USUAL), ("hash", &hash.to_string())])
            };
            format!(
                "{}% at {bits} bits",
                Range::of(LONG.map(|hash| -saving(time(Hash::Sha256), time(hash))))
            )
        });
        report.find(
            "Left open: what does a long hash cost with the exponent 65537?",
            "the four long hashes over SHA-256, in verifying",
            added.collect::<Vec<_>>().join("; "),
            None,
        );
    }

    /// The mean of the measurements that have all of `details`.
    fn time(&self, operation: &str, bits: usize, details: &[(&str, &str)]) -> f64 {
        let chosen = self
            .all
            .iter()
            .filter(|each| each.operation == operation && each.details["bits"] == bits);
        let chosen =
            chosen.filter(|each| details.iter().all(|(name, value)| has(each, name, value)));
        // Key generation varies by nature, so take its mean. Elsewhere outliers are the machine's
        // noise, so take the median.
        let times =
            chosen.map(
                |each| if operation == "keygen" { each.summary.mean } else { each.summary.median },
            );
        mean(&times.collect::<Vec<_>>())
    }
}

fn has(measurement: &Measurement, name: &str, value: &str) -> bool {
    measurement.details.get(name).is_some_and(|found| found.to_string().trim_matches('"') == value)
}
