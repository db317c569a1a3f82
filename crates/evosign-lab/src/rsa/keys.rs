//! Groups of key configurations, and generating them.

use evosign::rsa::{KeySpec, PrivateKey, PublicKey};
use serde::Deserialize;

use crate::report::Measurement;
use crate::watch::timed;
use crate::{Error, Result, Watch};

pub(super) const MAX_KEYS: usize = 256;
const MAX_TRIALS: usize = 10_000;

/// Every configuration of every group is made at every size.
#[derive(Deserialize)]
pub(crate) struct Plan {
    pub(crate) sizes: Vec<usize>,
    pub(crate) groups: Vec<Group>,
    pub(crate) trials: usize,
    pub(crate) allow_weak: bool,
}

#[derive(Deserialize)]
pub(crate) struct Group {
    name: String,
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Configuration {
    /// Each prime's share of the modulus, such as `1/4, 1/4, 1/2` or `1, 1, 2`.
    primes: String,
    exponent: String,
}

pub(crate) struct Key {
    /// The name of the key's group. All keys of a group are used with the same hashes.
    pub(crate) group: String,
    pub(crate) label: String,
    pub(crate) public: PublicKey,
    pub(crate) private: Option<PrivateKey>,
}

impl Group {
    pub(crate) fn of_two_and_three_primes(name: &str, exponent: &str) -> Self {
        let with =
            |primes: &str| Configuration { primes: primes.into(), exponent: exponent.into() };
        Self {
            name: name.to_owned(),
            configurations: vec![with("1/2, 1/2"), with("1/4, 1/4, 1/2")],
        }
    }
}

impl Plan {
    /// Makes `trials` keys for each configuration and size. Returns the last key of each, and all
    /// the times.
    pub(crate) fn generate(&self, watch: &Watch) -> Result<(Vec<Key>, Vec<Measurement>)> {
        let each_size: usize = self.groups.iter().map(|group| group.configurations.len()).sum();
        Error::check_range("sizes times configurations", self.sizes.len() * each_size, MAX_KEYS)?;
        Error::check_range("the number of trials", self.trials, MAX_TRIALS)?;
        let mut specs = Vec::new();
        for bits in &self.sizes {
            for Group { name, configurations } in &self.groups {
                for each in configurations {
                    let spec = each
                        .spec(*bits, self.allow_weak)
                        .map(|spec| spec.progress(watch.progress().clone()));
                    specs.push((
                        name,
                        each,
                        spec.map_err(Error::about(format!("{name} at {bits} bits")))?,
                    ));
                }
            }
        }
        watch.begin("generating keys", specs.len() * self.trials);
        // Make a throwaway key, so that starting the libraries is not timed.
        PrivateKey::generate(&KeySpec::new(512).allow_weak(true))?;
        let (mut keys, mut times) = (Vec::new(), vec![Vec::new(); specs.len()]);
        for _ in 0..self.trials {
            keys.clear();
            for ((group, configuration, spec), times) in specs.iter().zip(&mut times) {
                let (private, time) = timed(|| PrivateKey::generate(spec))?;
                let label = format!(
                    "primes {}, e {}",
                    configuration
                        .primes
                        .replace([',', ' '], " ")
                        .split_whitespace()
                        .collect::<Vec<_>>()
                        .join("+"),
                    configuration.exponent.trim()
                );
                let (group, public) = (group.trim().to_owned(), private.public_key().clone());
                keys.push(Key { group, label, public, private: Some(private) });
                times.push(time);
                watch.step()?;
            }
        }
        let measurements =
            keys.iter().zip(times).map(|(key, times)| key.measurement("", "keygen", times));
        let measurements = measurements.collect();
        Ok((keys, measurements))
    }
}

impl Configuration {
    fn spec(&self, bits: usize, allow_weak: bool) -> Result<KeySpec> {
        let share = |text: &str| {
            let (above, below) = text.split_once('/').unwrap_or((text, "1"));
            Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?)
                .filter(|share| (1e-6..1e6).contains(share))
        };
        let shares =
            self.primes.split([',', ';', '+', ' ']).filter(|text| !text.is_empty()).map(share);
        let shares = shares.collect::<Option<Vec<_>>>().ok_or_else(|| {
            Error::new(format!(
                "{:?} are not shares of the modulus, such as 1/4, 1/4, 1/2",
                self.primes
            ))
        })?;
        let (total, mut so_far, mut given) = (shares.iter().sum::<f64>(), 0.0, 0);
        let primes = shares.iter().map(|share| {
            so_far += share;
            let until = (bits as f64 * so_far / total).round() as usize;
            until - std::mem::replace(&mut given, until)
        });
        let spec = KeySpec::with_primes(&primes.collect::<Vec<_>>());
        let spec = spec.exponent(self.exponent.parse()?).allow_weak(allow_weak);
        Ok(spec.check().map(|()| spec)?)
    }
}

impl Key {
    pub(crate) fn name(&self) -> String {
        format!("{}: {}", self.group, self.label)
    }

    pub(super) fn measurement(
        &self,
        encoding: &str,
        operation: &'static str,
        times: Vec<f64>,
    ) -> Measurement {
        let primes =
            self.private.as_ref().and_then(PrivateKey::prime_bits).map(|primes| primes.len());
        Measurement::new(&(self.name() + encoding), operation, times)
            .with("bits", self.public.bits())
            .with("group", &self.group)
            .with("primes", primes)
    }
}
