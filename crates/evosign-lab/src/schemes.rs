//! Walks keys through their periods, and times and counts every operation.

use evosign::plugin::{BaseKey, BaseScheme};
use evosign::{SigningKey, hazmat};

use crate::bases::{Counted, Counts};
use crate::report::{Measurement, Report, Table, row};
use crate::stats::mean;
use crate::watch::{on_one_core, timed};
use crate::{Error, Result, Watch};

const MESSAGE: &[u8] = &[0x5a; 64];
const MAX_SCHEMES: usize = 64;
const MAX_STEPS: usize = 2_000_000;
const WARM_UPS: u8 = 3;

/// The options of `evosign bench --scheme`.
#[derive(serde::Deserialize)]
pub struct Bench {
    pub schemes: Vec<String>,
    pub periods: usize,
    pub trials: usize,
    pub textbook: bool,
}

/// The times, counts and sizes that were measured for one scheme.
#[derive(Default)]
pub(crate) struct Walked {
    pub(crate) scheme: String,
    pub(crate) keygen: Operation,
    pub(crate) update: Operation,
    /// The slowest update of each trial.
    pub(crate) worst_update: Operation,
    pub(crate) sign: Operation,
    pub(crate) verify: Operation,
    pub(crate) verify_cached: Operation,
    pub(crate) public_key_bytes: usize,
    /// The largest size seen in any period.
    pub(crate) secret_key_bytes: usize,
    /// The largest size seen in any period.
    pub(crate) signature_bytes: usize,
}

#[derive(Default)]
pub(crate) struct Operation {
    pub(crate) times: Vec<f64>,
    totals: Counts,
}

/// One key in one trial.
struct Walker<'a> {
    counted: &'a Counted,
    /// A key of each base, used just before a timing so that no scheme pays for cold caches.
    spares: &'a [Box<dyn BaseKey>],
    key: SigningKey,
    worst: Option<(f64, Counts)>,
}

impl Bench {
    pub fn run(&self, watch: &Watch) -> Result<Report> {
        let numbered = self.schemes.iter().zip(1..);
        self.run_named(
            numbered.map(|(scheme, at)| (format!("scheme {at}"), scheme)).collect(),
            watch,
        )
    }

    /// Like `run`, where `schemes` are the lines of a text. Blank ones are skipped, but counted.
    pub(crate) fn run_lines(&self, watch: &Watch) -> Result<Report> {
        let lines = self.schemes.iter().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        self.run_named(lines.map(|(line, at)| (format!("line {at}"), line)).collect(), watch)
    }

    /// Measures `schemes`, each of which is a name for errors and an expression.
    fn run_named(&self, schemes: Vec<(String, &String)>, watch: &Watch) -> Result<Report> {
        Error::check_range("the number of schemes", schemes.len(), MAX_SCHEMES)?;
        Error::check_range("the number of trials", self.trials, MAX_STEPS)?;
        Error::check_range("the number of periods", self.periods, MAX_STEPS)?;
        let steps = schemes.len() * self.trials * self.periods;
        Error::check_range("schemes times trials times periods", steps, MAX_STEPS)?;
        let counted = schemes.into_iter().map(|(name, expression)| {
            Ok(Counted::new(expression).map_err(Error::about(&name))?.named(name))
        });
        let counted = counted.collect::<Result<Vec<_>>>()?;
        let walked = on_one_core(|| self.walk(&counted, "walking keys", watch))?;

        let mut report = Report::new("Schemes");
        report.note(format!(
            "Keys of each scheme: {}. Periods of each key: at most {}. On one core, with the memo {}.",
            self.trials,
            self.periods,
            if self.textbook { "off" } else { "on" }
        ));
        let measurements: Vec<_> = walked.iter().flat_map(Walked::measurements).collect();
        let mut counts = Table::new(
            "Base operations, mean",
            ["scheme", "operation", "keys made", "signatures", "verifications"],
        );
        let mut sizes =
            Table::new("Sizes, bytes", ["scheme", "public key", "secret key", "signature"]);
        for each in &walked {
            for (name, operation) in each.operations() {
                let [keys, signatures, verifications] = operation.counts();
                counts.push(row![each.scheme, name, keys, signatures, verifications]);
            }
            let Walked { scheme, public_key_bytes, secret_key_bytes, signature_bytes, .. } = each;
            sizes.push(row![scheme, public_key_bytes, secret_key_bytes, signature_bytes]);
        }
        for name in ["keygen", "update", "worst-update", "sign", "verify", "verify-cached"] {
            let chosen = measurements.iter().filter(|each| each.operation == name);
            report.add_measurements(name, chosen.cloned().collect(), |_| true);
        }
        report.section("Counts and sizes").tables.extend([counts, sizes]);
        Ok(report)
    }

    /// Measures each scheme of `all` through its periods. The schemes take turns at every step, so
    /// that a drift in the machine's speed affects all alike.
    pub(crate) fn walk(&self, all: &[Counted], name: &str, watch: &Watch) -> Result<Vec<Walked>> {
        watch.begin(name, all.len() * self.trials * (self.periods + 1));
        let (mut expected, mut spares) = (0.0, Vec::new());
        for counted in all {
            // Estimate the base keys to be made: those of key generation, and three for each
            // update.
            let updates = (counted.scheme.periods() - 1).min(self.periods as u64 - 1);
            let keys =
                (counted.scheme.keygen_cost() as f64 + 3.0 * updates as f64) * self.trials as f64;
            let (made, time) =
                warm_up(counted, watch, |time| watch.expect(expected + keys * time))?;
            expected += keys * time;
            spares.push(made);
        }
        watch.expect(expected);

        let options = watch.key_options().memo(!self.textbook);
        let new = |each: &Counted| Walked { scheme: each.scheme.to_string(), ..Walked::default() };
        let mut walked: Vec<_> = all.iter().map(new).collect();
        for _ in 0..self.trials {
            let mut walkers = Vec::new();
            for ((counted, spares), walked) in all.iter().zip(&spares).zip(&mut walked) {
                let generate = || SigningKey::generate_with(&counted.scheme, &options);
                let (key, ..) =
                    walked.keygen.record(counted, generate).map_err(Error::about(&counted.name))?;
                walked.public_key_bytes = key.verifying_key().to_bytes().len();
                walkers.push(Walker { counted, spares, key, worst: None });
                watch.step()?;
            }
            for period in 0..self.periods as u64 {
                for (walker, walked) in walkers.iter_mut().zip(&mut walked) {
                    walker.visit(period, walked).map_err(Error::about(&walker.counted.name))?;
                    watch.step()?;
                }
            }
            for (walker, walked) in walkers.iter().zip(&mut walked) {
                if let Some((time, counts)) = walker.worst {
                    walked.worst_update.add(time, counts);
                }
            }
        }
        Ok(walked)
    }
}

impl Walker<'_> {
    /// Evolves the key to `period`, and times that, signing and verifying. A plain scheme signs
    /// again in its one period.
    fn visit(&mut self, period: u64, walked: &mut Walked) -> Result<()> {
        let (counted, periods) = (self.counted, self.counted.scheme.periods());
        if periods > 1 && period >= periods {
            return Ok(());
        }
        if periods > 1 && period > 0 {
            let ((), time, counts) = walked.update.record(counted, || self.key.evolve())?;
            self.worst = self.worst.filter(|(worst, _)| *worst > time).or(Some((time, counts)));
        }
        counted
            .bases
            .iter()
            .zip(self.spares)
            .try_for_each(|(base, key)| exercise(&**base, &**key))?;
        let (signature, ..) = walked.sign.record(counted, || self.key.sign(MESSAGE))?;
        let (cached, cold) = (self.key.verifying_key(), self.key.verifying_key().without_cache());
        _ = walked.verify.record(counted, || cold.verify(MESSAGE, &signature))?;
        // Verify once untimed, to put this period's proof into the cache.
        _ = cached.verify(MESSAGE, &signature)?;
        _ = walked.verify_cached.record(counted, || cached.verify(MESSAGE, &signature))?;
        let secret_len = hazmat::export_secret(&self.key)?.expose().len();
        walked.secret_key_bytes = walked.secret_key_bytes.max(secret_len);
        walked.signature_bytes = walked.signature_bytes.max(signature.to_bytes().len());
        Ok(())
    }
}

impl Walked {
    /// Cronin's `gen+up`: the cost of a period, with its share of the key's generation.
    pub(crate) fn generation_and_update(&self) -> f64 {
        mean(&[&self.keygen.times[..], &self.update.times].concat())
    }

    pub(crate) fn measurements(&self) -> impl Iterator<Item = Measurement> {
        self.operations().map(|(name, operation)| {
            let [keys, signatures, verifications] = operation.counts();
            Measurement::new(&self.scheme, name, operation.times.clone())
                .with("base_keys", keys)
                .with("base_signatures", signatures)
                .with("base_verifications", verifications)
                .with("public_key_bytes", self.public_key_bytes)
                .with("secret_key_bytes", self.secret_key_bytes)
                .with("signature_bytes", self.signature_bytes)
        })
    }

    fn operations(&self) -> impl Iterator<Item = (&'static str, &Operation)> {
        let all = [
            ("keygen", &self.keygen),
            ("update", &self.update),
            ("worst-update", &self.worst_update),
            ("sign", &self.sign),
            ("verify", &self.verify),
            ("verify-cached", &self.verify_cached),
        ];
        all.into_iter().filter(|(_, operation)| !operation.times.is_empty())
    }
}

impl Operation {
    pub(crate) fn mean(&self) -> f64 {
        mean(&self.times)
    }

    /// The mean numbers of base keys, signatures and verifications for one operation.
    pub(crate) fn counts(&self) -> [f64; 3] {
        self.totals.map(|total| total as f64 / self.times.len().max(1) as f64)
    }

    fn record<T>(
        &mut self,
        counted: &Counted,
        work: impl FnOnce() -> evosign::Result<T>,
    ) -> Result<(T, f64, Counts)> {
        counted.take();
        let ((result, time), counts) = (timed(work)?, counted.take());
        self.add(time, counts);
        Ok((result, time, counts))
    }

    fn add(&mut self, time: f64, counts: Counts) {
        self.times.push(time);
        self.totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
}

/// Warms up each base's tables and generators. Returns a key of each base, and the mean
/// microseconds to make one. `estimate` is called with that mean whenever it changes.
fn warm_up(
    counted: &Counted,
    watch: &Watch,
    estimate: impl Fn(f64),
) -> Result<(Vec<Box<dyn BaseKey>>, f64)> {
    let (mut keys, mut times) = (Vec::new(), Vec::new());
    for (base, round) in counted.bases.iter().flat_map(|base| (0..WARM_UPS).map(move |n| (base, n)))
    {
        let (key, time) = timed(|| base.generate_unless_cancelled(&[round; 32], watch.progress()))?;
        exercise(&**base, &*key)?;
        // Ignore the first key's time unless it is over a second: it is mostly the libraries
        // starting up.
        if round > 0 || time > 1e6 {
            times.push(time);
            estimate(mean(&times));
        }
        if round == 0 {
            keys.push(key);
        }
    }
    Ok((keys, mean(&times)))
}

fn exercise(base: &dyn BaseScheme, key: &dyn BaseKey) -> evosign::Result<()> {
    let mut signature = vec![0; base.signature_len()];
    key.sign(MESSAGE, &mut signature)?;
    base.verifier(key.public_key()).verify(0, MESSAGE, &signature)
}
