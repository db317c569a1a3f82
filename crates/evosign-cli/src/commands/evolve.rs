//! `evosign evolve`.

use crate::failure::{Failure, Result};
use crate::open_key::{KeyArgs, meter_update};
use crate::report::Report;
use crate::witnessing::OwnReport;
use crate::{describe, input, say};

#[derive(clap::Args)]
pub(crate) struct Evolve {
    #[command(flatten)]
    key: KeyArgs,

    /// The period to move to [default: the next; for a scheduled key, the one the clock is in]
    #[arg(long, value_name = "PERIOD")]
    to: Option<u64>,

    /// Let a scheduled key jump more than 35 days and more than two periods
    #[arg(long)]
    confirm_jump: bool,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Evolve {
    pub(crate) fn run(self) -> Result<()> {
        input::check_stdin_once(self.key.paths())?;
        // Erasing periods is safe whatever the key's strength.
        let mut file = self.key.open_pair(&self.key.inspect()?, self.confirm_jump, true)?;
        let (public, from) = (file.key().verifying_key().clone(), file.key().period());
        let evolved = meter_update(file.key(), self.to).run(|| match self.to {
            Some(period) => file.evolve_to(period),
            None => file.evolve(),
        });

        let (to, is_enrolled) = (file.key().period(), file.is_enrolled());
        drop(file);
        let evolved = evolved.map_err(Failure::about(&self.key.key));
        evolved.map_err(OwnReport::tell_if_copy(&self.key.key))?;
        let (key, period) = (self.key.key.display(), describe::period(&public, to));
        let mut report = Report::default();
        report.field("previous_period", from).secret_key(&public, to).clear_lines();
        match to - from {
            0 => report.title(format_args!("{key} is already at period {period}")),
            _ => report.title(format_args!("{key} moved from period {from} to {period}")),
        };
        report.print(self.json)?;
        if is_enrolled {
            let mut warnings = Vec::new();
            let sent = OwnReport::send(&self.key.key, &mut warnings);
            warnings.iter().for_each(say::warning);
            sent?.settle();
        }
        Ok(())
    }
}
