//! `evosign rsa keygen`.

use std::path::PathBuf;

use evosign::Progress;
use evosign::rsa::{Exponent, KeySpec, PrivateKey};

use crate::failure::{Failure, Result};
use crate::open_key::{AllowWeak, NewPassphrase};
use crate::output::Output;
use crate::report::Report;
use crate::{input, meter, new_key};

#[derive(clap::Args)]
pub(crate) struct Keygen {
    /// Write NAME.pem and NAME.pub.pem
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,

    /// The size of the modulus [default: 3072; with --provable, 4096]
    #[arg(long, value_name = "N", conflicts_with = "primes")]
    bits: Option<usize>,

    /// The size of each prime, such as 1024,1024,2048 [default: two equal ones]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = parse_size)]
    primes: Vec<usize>,

    /// The public exponent: an odd number, or a random one of a quarter or all of the key's bits
    /// [default: 65537]
    #[arg(long, value_name = "N|quarter|full")]
    exponent: Option<Exponent>,

    /// Make a key that meets the conditions of the tight security proof (see `rsa audit`). It has
    /// three primes, of a quarter, a quarter and half of the bits
    #[arg(long)]
    provable: bool,

    #[command(flatten)]
    passphrase: NewPassphrase,

    #[command(flatten)]
    weak: AllowWeak,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Keygen {
    pub(super) fn run(self) -> Result<()> {
        let progress = Progress::new();
        let spec = self.spec().progress(progress.clone());
        spec.check()?;
        let name = input::without_extension(&self.output, &["pem"]);
        new_key::check_name(&name)?;
        let [private, public] =
            [".pem", ".pub.pem"].map(|suffix| input::with_suffix(&name, suffix));
        let (private, public) = (Output::for_key(&private)?, Output::for_key(&public)?);
        let passphrase = self.passphrase.read()?;

        let key = meter::primes(&progress, || PrivateKey::generate(&spec))?;
        private.write_secret(key.to_pem(passphrase.as_ref())?.expose())?;
        let recovery =
            |failure: Failure| failure.hint("`rsa verify -p` also takes the private key");
        public.write(key.public_key().to_pem().as_bytes()).map_err(recovery)?;

        let mut report = Report::default();
        report
            .text("key_file", private.path().display())
            .text("public_key_file", public.path().display());
        report.rsa_key(key.public_key()).rsa_primes(key.prime_bits()).warn(key.weakness());
        if self.provable {
            let audit = key.audit(None, None)?;
            super::audit::describe(&audit, key.public_key().bits(), &mut report);
            report.line("sign_with", "--hash shake256 --hash-bits half").warn(audit.changes);
        }
        report.print(self.json)
    }

    fn spec(&self) -> KeySpec {
        let primes = Some(&self.primes[..]).filter(|primes| !primes.is_empty());
        let spec = KeySpec::choose(self.bits, primes, self.provable);
        spec.exponent(self.exponent.clone().unwrap_or_default()).allow_weak(self.weak.allow_weak)
    }
}

fn parse_size(text: &str) -> std::result::Result<usize, std::num::ParseIntError> {
    text.trim().parse()
}
