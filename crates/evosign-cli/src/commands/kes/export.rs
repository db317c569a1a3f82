//! `evosign kes export`.

use std::path::PathBuf;

use evosign::{cardano, hazmat};

use crate::failure::{Failure, Result};
use crate::new_key::check_name;
use crate::open_key::KeyArgs;
use crate::output::Output;
use crate::{input, say};

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    key: KeyArgs,

    /// Write NAME.skey and NAME.vkey
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,

    /// Export a key that is past period 0, although cardano-node would take it to be at 0
    #[arg(long)]
    evolved: bool,

    /// Write only NAME.vkey, which needs no passphrase
    #[arg(long, conflicts_with = "evolved")]
    public: bool,
}

impl Export {
    pub(crate) fn run(self) -> Result<()> {
        input::check_stdin_once(self.key.paths())?;
        check_name(&self.output)?;
        let name = input::without_extension(&self.output, &["skey", "vkey"]);
        let [skey, vkey] = [".skey", ".vkey"].map(|suffix| input::with_suffix(&name, suffix));

        let public = self.key.inspect()?.key;
        let envelope =
            cardano::write_verification_key(&public).map_err(Failure::about(&self.key.key))?;
        let kes_key = cardano::verification_key(&public)?;
        let in_place = input::read_small(&vkey)
            .ok()
            .and_then(|file| cardano::read_verification_key(&file).ok());
        let vkey_output =
            if in_place == Some(kes_key) { None } else { Some(Output::for_key(&vkey)?) };

        if !self.public {
            self.export_secret(&Output::for_key(&skey)?)?;
        }
        if let Some(output) = vkey_output {
            output.write(&envelope)?;
        }
        say::note(format_args!("{} holds KES key {}", vkey.display(), hex::encode(kes_key)));
        Ok(())
    }

    fn export_secret(&self, output: &Output) -> Result<()> {
        let file = self.key.open(false)?;
        let envelope = hazmat::cardano::write_signing_key(file.key())
            .map_err(Failure::about(&self.key.key))?;
        let period = file.key().period();
        if period > 0 && !self.evolved {
            let message = format!(
                "it is at period {period}, but cardano-node takes any key file to be at period 0"
            );
            let hint = "add --evolved if what reads the file knows its period, or --public for the vkey alone";
            return Err(Failure::new(message).concerning(&self.key.key).hint(hint));
        }
        output.write_secret(envelope.expose())?;
        say::warning(format_args!(
            "{} holds the secret from period {period} on, unencrypted, and does not evolve",
            output.path().display()
        ));
        Ok(())
    }
}
