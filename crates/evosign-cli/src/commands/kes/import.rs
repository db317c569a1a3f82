//! `evosign kes import`.

use std::path::PathBuf;

use evosign::{Error, KeyOptions, Progress, cardano, hazmat};

use super::{Counting, relative};
use crate::failure::{Failure, Result};
use crate::new_key::NewKeyArgs;
use crate::{input, meter};

#[derive(clap::Args)]
pub(crate) struct Import {
    /// cardano-cli's KES signing key
    #[arg(short, long, value_name = "kes.skey")]
    input: PathBuf,

    /// Evolve the key to this period [default: the period that it is in]
    #[arg(long, value_name = "N")]
    period: Option<u64>,

    #[command(flatten)]
    counting: Counting,

    #[command(flatten)]
    new: NewKeyArgs,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Import {
    pub(crate) fn run(self) -> Result<()> {
        let others = self.counting.opcert.iter().chain(&self.new.protection.passphrase_file);
        input::check_stdin_once(others.chain([&self.input]))?;
        let envelope = input::read_small(&self.input)?;
        let progress = Progress::new();
        let read = || {
            hazmat::cardano::read_signing_key(
                &envelope,
                &KeyOptions::new().progress(progress.clone()),
            )
        };
        let mut key =
            meter::base_keys(&progress, None, read).map_err(Failure::about(&self.input))?;

        let source_period = key.period();
        let first = self.counting.first_period(cardano::verification_key(key.verifying_key())?)?;
        if let Some(period) = self.period {
            let to = relative(period, first)?;
            let evolved =
                meter::base_keys(&progress, key.evolve_cost(to).ok(), || key.evolve_to(to));
            evolved.map_err(|error| match (&error, &self.counting.opcert) {
                (Error::NoSuchPeriod { .. }, None) => Failure::about(&self.input)(error)
                    .hint("for a period as the chain counts it, add --opcert"),
                (_, Some(_)) => Failure::about(&self.input)(error)
                    .hint(format!("those are the key's own numbers: its 0 is the chain's {first}")),
                _ => Failure::about(&self.input)(error),
            })?;
        }

        let new = self.new.prepare()?;
        let file = new.store(key)?;
        let mut report = new.report(file.key());
        let source = self.input.display();
        report.warn([format!(
            "{source} still holds the secret from period {source_period} on, and so does every \
             copy of it: destroy them, or evolving protects nothing"
        )]);
        let scheme = file.key().verifying_key().scheme();
        report.warn((scheme.as_str() != "cardano").then(|| {
            format!("by its length {source} is a {scheme} key, but Cardano's chains use depth 6")
        }));
        report.print(self.json)
    }
}
