//! `evosign keygen`.

use std::time::Duration;

use evosign::text::{parse_duration, parse_time};
use evosign::{KeyOptions, Progress, Registry, Schedule, SigningKey, Timestamp};

use crate::failure::Result;
use crate::meter;
use crate::new_key::NewKeyArgs;
use crate::open_key::AllowWeak;

#[derive(clap::Args)]
#[command(after_help = "\
Bases:          ed25519, ecdsa-p256, ecdsa-p384, ml-dsa-44, ml-dsa-65, ml-dsa-87,
                rsa-2048, rsa-3072, rsa-4096, dsa-2048, effs(k, t), rabin-2048, elgamal-2048
With options:   ecdsa-p256(rfc6979), rsa-4096(provable), rsa-6144(x931, sha512, primes(3))
Constructions:  sum(A, B), isum(h, A), product(A, B), bmtree(h, A), mmm(l, A)
Cardano KES:    cardano, cardano(depth), cardano-compact(depth)

Example: evosign keygen -o release --scheme 'mmm(32, ml-dsa-65)'")]
pub(crate) struct Keygen {
    #[command(flatten)]
    new: NewKeyArgs,

    /// The signature scheme, built from the parts below
    /// [default: mmm(32, ed25519); with --every, a product that lasts 30 years]
    #[arg(long, value_name = "EXPR")]
    scheme: Option<String>,

    /// Make a scheduled key, whose periods follow the clock and have this length, such as 1d or
    /// 12h. Without this you get a counter key, which evolves each time it signs
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    every: Option<Duration>,

    /// When period 0 begins, in UTC unless an offset is given [default: now]
    #[arg(long, value_name = "TIME", requires = "every", value_parser = parse_time)]
    start: Option<Timestamp>,

    #[command(flatten)]
    weak: AllowWeak,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Keygen {
    pub(crate) fn run(self) -> Result<()> {
        let start = self.start.unwrap_or_else(Timestamp::now);
        let schedule = self.every.map(|every| Schedule::new(start, every)).transpose()?;
        let scheme = Registry::new().choose(self.scheme.as_deref(), schedule.as_ref())?;
        let new = self.new.prepare()?;

        let progress = Progress::new();
        let mut options =
            KeyOptions::new().progress(progress.clone()).allow_weak(self.weak.allow_weak);
        if let Some(schedule) = schedule {
            options = options.schedule(schedule);
        }
        let generate = || SigningKey::generate_with(&scheme, &options);
        let file = new.store(meter::base_keys(&progress, Some(scheme.keygen_cost()), generate)?)?;

        let mut report = new.report(file.key());
        report.warn((schedule.is_some() && self.new.has_passphrase()).then(|| {
            "with a passphrase this key cannot evolve unattended, and a theft can be stated as a \
             time only if `evosign evolve` really ran in every period"
                .to_owned()
        }));
        report
            .warn((scheme.periods() == 1 && !scheme.is_cardano() && schedule.is_none()).then(|| {
            format!(
                "this key has one period, so its first `evosign sign` uses it up; for a key that \
                 goes on, give --scheme 'mmm(32, {scheme})'"
            )
        }));
        report.print(self.json)
    }
}
