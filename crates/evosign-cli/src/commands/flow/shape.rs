//! The flags that `send` and `sign` share: how a flow is cut into packets and blocks.

use std::io::Read;

use evosign::file::KeyPair;
use evosign::flow::{Degree, SignOptions, Signer};
use evosign::{Error, SigningKey};

use crate::failure::{Failure, Result};
use crate::open_key::{AllowWeak, KeyArgs};
use crate::say;

/// The default payload size, in bytes. With `--compact` it fits an MTU of 1,500.
const USUAL_PAYLOAD: usize = 1200;
pub(super) const LARGEST_MTU: usize = 65_535;

#[derive(clap::Args)]
pub(super) struct ShapeArgs {
    /// A name for the feed, signed into the flow. Receivers must give the same --name
    /// [default: none]
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,

    /// Packets in a block, which share one signature
    /// [default: 16 from a file; from a live source, as many as arrive within the delay]
    #[arg(long, value_name = "N")]
    block: Option<u32>,

    /// Children of each node in a block's hash tree; `star` puts all packets under the root. 2
    /// gives the smallest packets [default: 2]
    #[arg(long, value_name = "D|star")]
    degree: Option<Degree>,

    /// Make packets smaller by sending the feed's name and the period's proof only now and then.
    /// Receivers hold packets back until they have that proof
    #[arg(long)]
    compact: bool,

    /// The size limit of an IP packet [default: the route's MTU; for `sign`, 1500]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(68..))]
    pub(super) mtu: Option<u32>,

    /// Bytes of a file in each packet [default: 1200, or as many as fit]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u16).range(1..))]
    size: Option<u16>,

    /// Let a scheduled key catch up by more than 35 days and more than two periods
    #[arg(long)]
    confirm_jump: bool,

    #[command(flatten)]
    weak: AllowWeak,
}

/// The size limit of an IP packet, and how much of it the headers take.
#[derive(Clone, Copy)]
pub(super) struct Mtu {
    pub(super) bytes: usize,
    /// The bytes taken by the IP and UDP headers.
    pub(super) headers: usize,
}

impl ShapeArgs {
    /// Opens the key, and warns if its journal shows it to be an old copy.
    pub(super) fn open_key(&self, key: &KeyArgs) -> Result<KeyPair> {
        let pair = key.open_pair(&key.inspect()?, self.confirm_jump, self.weak.allow_weak)?;
        match pair.warning() {
            Ok(None) => {}
            Ok(Some(warning)) => say::warning(warning),
            // A flow writes no journal, so it can do without one.
            Err(error) => {
                say::warning(format_args!("an old copy of the key would go unnoticed: {error}"))
            }
        }
        Ok(pair)
    }

    pub(super) fn options(&self, mtu: Mtu) -> SignOptions {
        let options = SignOptions::new().compact(self.compact);
        let mut options =
            options.max_packet_len(mtu.bytes.min(LARGEST_MTU).saturating_sub(mtu.headers));
        if let Some(name) = &self.name {
            options = options.name(name);
        }
        if let Some(block) = self.block {
            options = options.block(block);
        }
        if let Some(degree) = self.degree {
            options = options.degree(degree);
        }
        options
    }

    /// Returns the largest payload, or fails if the packets would not fit `mtu`. Call this before
    /// taking a period from the key, so that a refusal leaves the key unchanged.
    pub(super) fn check(&self, options: &SignOptions, key: &SigningKey, mtu: Mtu) -> Result<usize> {
        let less = if self.compact {
            "a smaller --block or --degree"
        } else {
            "--compact, a smaller --block or --degree,"
        };
        let advice = format!(
            "try {less} or a larger --mtu; `send --fragment`, without --mtu, lets IP fragment"
        );
        let largest = options.largest_payload(key).map_err(|error| match error {
            Error::PacketTooSmall { needed, .. } => Failure::new(format!(
                "no payload fits an MTU of {}: with this key and block size, packets need {} or more",
                mtu.bytes,
                needed + mtu.headers
            ))
            .hint(&advice),
            _ => error.into(),
        })?;
        match self.size.map(usize::from).filter(|size| *size > largest) {
            Some(size) => {
                Err(Failure::new(format!("--size {size} is too much: {}", mtu.describe(largest)))
                    .hint(advice))
            }
            None => Ok(largest),
        }
    }

    /// How much of a file goes into the next packet.
    pub(super) fn chunk_len(&self, signer: &Signer) -> usize {
        self.size.map_or(USUAL_PAYLOAD, usize::from).min(signer.largest_payload())
    }

    /// Reads the next packet's payload into `chunk`, which is left empty at the end of the file.
    pub(super) fn read_chunk(
        &self,
        signer: &Signer,
        file: &mut impl Read,
        chunk: &mut Vec<u8>,
    ) -> std::io::Result<()> {
        chunk.clear();
        file.take(self.chunk_len(signer) as u64).read_to_end(chunk).map(drop)
    }
}

impl Mtu {
    pub(super) fn describe(self, largest_payload: usize) -> String {
        format!("the largest payload that fits an MTU of {} is {largest_payload} bytes", self.bytes)
    }
}
