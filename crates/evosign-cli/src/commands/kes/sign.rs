//! `evosign kes sign`. The key stays in its period: a pool signs many blocks in one.

use std::path::PathBuf;

use evosign::cardano;

use super::{Counting, relative};
use crate::failure::{Failure, Result};
use crate::input;
use crate::open_key::KeyArgs;
use crate::output::{Output, check_spares};

#[derive(clap::Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    key: KeyArgs,

    /// The period to sign in. The key must be at this period already: see `evosign evolve`
    #[arg(long, value_name = "N")]
    period: u64,

    #[command(flatten)]
    counting: Counting,

    /// Where to write the raw signature; `-` is standard output
    #[arg(short, long, value_name = "SIG")]
    output: PathBuf,

    /// Replace an existing signature
    #[arg(long)]
    force: bool,

    /// The bytes to sign; `-` is standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,
}

impl Sign {
    pub(crate) fn run(self) -> Result<()> {
        let inputs = || self.key.paths().chain(&self.counting.opcert).chain([&self.file]);
        input::check_stdin_once(inputs())?;
        let output = Output::for_signature(&self.output, self.force)?;
        check_spares([&output], inputs())?;
        if output.is_terminal() {
            return Err(Failure::new("the signature is raw bytes, which a terminal cannot show")
                .hint("give -o a file, or pipe the output"));
        }
        let about_key = Failure::about(&self.key.key);
        let kes_key = cardano::verification_key(&self.key.inspect()?.key).map_err(&about_key)?;
        let first = self.counting.first_period(kes_key)?;
        let wanted = relative(self.period, first)?;
        let message = input::read_message(&self.file)?;

        let file = self.key.open(false)?;
        let key = file.key();
        if wanted != key.period() && !key.is_used_up() {
            let hint = match key.evolve_cost(wanted) {
                Ok(_) => format!(
                    "first run `evosign evolve -k {} --to {wanted}`",
                    self.key.key.display()
                ),
                Err(error) => error.to_string(),
            };
            let own = first.saturating_add(key.period());
            let message = format!("the key is at period {own}, not {}", self.period);
            return Err(Failure::new(message).concerning(&self.key.key).hint(hint));
        }
        output.write(&cardano::sign(key, &message).map_err(about_key)?)
    }
}
