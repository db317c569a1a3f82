//! `evosign rsa`: plain RSA keys and signatures, in other software's formats.

mod audit;
mod keygen;
mod sign;
mod verify;

use std::path::{Path, PathBuf};

use evosign::Error;
use evosign::rsa::{Encoding, Exponent, Hash, HashBits, Padding, PrivateKey, PublicKey, Trailer};

use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::open_key::Protection;
use crate::report::Report;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Rsa {
    /// Make an RSA key pair, in PEM files that OpenSSL reads
    Keygen(keygen::Keygen),
    /// Make a PKCS#1 v1.5, X9.31 or ISO 9796-2 signature
    Sign(sign::Sign),
    /// Check an RSA signature, and optionally recover the message from an ISO 9796-2 one
    Verify(verify::Verify),
    /// Say which security proof covers a key and a hash
    Audit(audit::Audit),
}

impl Rsa {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Keygen(command) => command.run()?,
            Self::Sign(command) => command.run()?,
            Self::Audit(command) => command.run()?,
            Self::Verify(command) => return Ok(command.run()),
        }
        Ok(Status::Done)
    }
}

#[derive(clap::Args)]
struct EncodingArgs {
    /// The signature standard: PKCS#1 v1.5, ANSI X9.31 or ISO 9796-2
    #[arg(long, value_name = "pkcs1|x931|iso9796")]
    padding: Padding,

    #[command(flatten)]
    hash: HashArgs,

    /// For ISO 9796-2: whether the signature's trailer names the hash (explicit) or not (implicit)
    /// [for signing: implicit]
    #[arg(long, value_name = "implicit|explicit")]
    trailer: Option<Trailer>,
}

#[derive(clap::Args)]
struct HashArgs {
    /// The hash: sha256, sha384, sha512, sha224, sha512-256, sha512-224 or whirlpool. Of any length
    /// (see --hash-bits): shake128, shake256, mgf1-sha256 or mgf1-sha512. For old data: sha1,
    /// ripemd160, ripemd128 or md5
    #[arg(long, value_name = "NAME")]
    hash: Option<Hash>,

    /// The output length in bits of a variable-length hash; `half` is half the modulus [for
    /// signing: half]
    #[arg(long, value_name = "N|half")]
    hash_bits: Option<HashBits>,
}

impl EncodingArgs {
    fn encoding(&self) -> Encoding {
        let mut encoding = Encoding::new(self.padding);
        if let Some(hash) = self.hash.hash {
            encoding = encoding.hash(hash);
        }
        if let Some(bits) = self.hash.hash_bits {
            encoding = encoding.hash_bits(bits);
        }
        if let Some(trailer) = self.trailer {
            encoding = encoding.trailer(trailer);
        }
        encoding
    }

    /// Fails if `flag` was given with a padding other than ISO 9796-2, the only one that recovers
    /// the message.
    fn check_recovery(&self, flag: &str, is_given: bool) -> Result<()> {
        match is_given && self.padding != Padding::Iso9796 {
            true => Err(Failure::new(format!("{flag} goes only with --padding iso9796"))),
            false => Ok(()),
        }
    }
}

// A public key given as numbers on the command line.
#[derive(clap::Args)]
struct BareKey {
    /// In place of a key file: the modulus in hexadecimal
    #[arg(long, value_name = "HEX", group = "key_source")]
    modulus: Option<String>,

    /// The exponent for --modulus: decimal, or hexadecimal if it starts with 0x or 0
    /// [default: 65537]
    #[arg(long, value_name = "N", conflicts_with = "key")]
    exponent: Option<Exponent>,
}

impl BareKey {
    fn key(&self) -> Result<PublicKey> {
        let modulus = self.modulus.as_deref().unwrap_or_default();
        Ok(PublicKey::from_hex(modulus, &self.exponent.clone().unwrap_or_default())?)
    }
}

/// Parses the private key in `file`, read from `path`, asking for its passphrase if it has one.
fn open_private(path: &Path, file: &[u8], protection: &Protection) -> Result<PrivateKey> {
    protection.open_pem(path, |passphrase| PrivateKey::parse(file, passphrase))
}

/// For `map_err` on a call that reads `message`, and may also refuse its parameters.
fn about_message(message: &Path) -> impl Fn(Error) -> Failure {
    move |error| match error {
        Error::Io { source, .. } => Failure::io("read", message)(source),
        _ => error.into(),
    }
}

fn size_of(path: &PathBuf) -> Option<u64> {
    input::total_size(std::slice::from_ref(path))
}

impl Report {
    /// Adds an RSA key's fingerprint, size and exponent.
    pub(crate) fn rsa_key(&mut self, key: &PublicKey) -> &mut Self {
        let exponent = key.exponent();
        let bits = 8 * exponent.len() - exponent[0].leading_zeros() as usize;
        self.text("fingerprint", key.fingerprint()).number("bits", key.bits() as u64);
        let in_words = match bits {
            ..=64 => {
                exponent.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)).to_string()
            }
            _ => format!("of {bits} bits"),
        };
        self.line("exponent", in_words).field("exponent_hex", hex::encode(exponent));
        self.field("exponent_bits", bits)
    }

    fn rsa_primes(&mut self, sizes: Option<Vec<usize>>) -> &mut Self {
        if let Some(sizes) = &sizes {
            let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
            self.line("primes", format!("of {} bits", sizes.join(", ")));
        }
        self.field("prime_bits", sizes)
    }
}
