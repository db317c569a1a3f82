//! `evosign flow sign`.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::path::PathBuf;

use evosign::flow::{Packets, RecordingWriter, Signer};
use evosign::store::companions_of;
use evosign::{Error, Progress, SigningKey, Timestamp};

use super::shape::{LARGEST_MTU, Mtu, ShapeArgs};
use crate::failure::{Failure, Result};
use crate::open_key::KeyArgs;
use crate::output::{Output, check_spares};
use crate::{describe, input, meter, say};

/// Ethernet's MTU. It allows for IPv6's longer headers, so that a recording also plays over IPv6.
const USUAL_MTU: Mtu = Mtu { bytes: 1500, headers: 48 };

#[derive(clap::Args)]
pub(crate) struct Sign {
    #[command(flatten)]
    key: KeyArgs,

    #[command(flatten)]
    shape: ShapeArgs,

    /// Where to write the recording; `-` is standard output
    #[arg(short, long, value_name = "RECORDING")]
    output: PathBuf,

    /// The file; `-` is standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,
}

impl Sign {
    pub(super) fn run(&self) -> Result<()> {
        let inputs = || self.key.paths().chain([&self.file]);
        input::check_stdin_once(inputs())?;
        let output = Output::for_record(&self.output)?;
        let own = companions_of(&self.key.key);
        check_spares([&output], inputs().chain(&own))?;
        let (progress, unreadable) = (Progress::new(), Failure::io("read", &self.file));
        let mut file = BufReader::with_capacity(1 << 18, progress.count_reads(self.open_whole()?));
        file.fill_buf().map_err(&unreadable)?;

        let mut key = self.shape.open_key(&self.key)?;
        let mtu = self.mtu(key.key());
        let options = self.shape.options(mtu);
        self.shape.check(&options, key.key(), mtu)?;
        let mut signer =
            Signer::holding(key.hold_period().map_err(Failure::about(&self.key.key))?, options)?;
        let (public, now_at) = (key.key().verifying_key().clone(), key.key().period());

        let (period, largest) =
            (describe::period(&public, signer.key().period()), signer.largest_payload());
        let (mut packets, mut chunk, mut count, mut longest) =
            (Packets::new(), Vec::new(), 0u64, 0);
        let size = input::total_size(std::slice::from_ref(&self.file));
        output.write_with(|out| {
            let unwritable = Failure::io("write", &self.output);
            let mut recording = RecordingWriter::new(out).map_err(&unwritable)?;
            let mut store = |packets: &mut Packets| {
                longest = packets.iter().map(<[u8]>::len).fold(longest, usize::max);
                let written = packets.iter().try_for_each(|packet| recording.write(packet));
                packets.clear();
                written.map_err(&unwritable)
            };
            meter::bytes(&progress, size, || {
                loop {
                    self.shape.read_chunk(&signer, &mut file, &mut chunk).map_err(&unreadable)?;
                    if chunk.is_empty() {
                        signer.finish(Timestamp::now(), &mut packets)?;
                        return store(&mut packets);
                    }
                    signer.push(&chunk, Timestamp::now(), &mut packets)?;
                    count += 1;
                    store(&mut packets)?;
                }
            })?;
            recording.get_mut().flush().map_err(unwritable)
        })?;

        let (file, output) = (self.file.display(), self.output.display());
        say::note(format_args!("signed {file} as {count} packets in period {period}: {output}"));
        if self.shape.mtu.is_none() && mtu.bytes > USUAL_MTU.bytes {
            let needed = longest + mtu.headers;
            say::warning(format_args!(
                "no payload fits an MTU of 1500 with this key and block size: playing it needs {needed}"
            ));
        } else {
            say::note(mtu.describe(largest));
        }
        describe::key_warnings(&public, now_at).iter().for_each(say::warning);
        Ok(())
    }

    /// Opens the input, copying a pipe to a temporary file first. Otherwise a slow pipe would keep
    /// the period's secret in memory for as long as it stayed open.
    fn open_whole(&self) -> Result<File> {
        let mut file = input::open(&self.file)?;
        if file.metadata().is_ok_and(|about| about.is_file()) {
            return Ok(file);
        }
        let mut spool = || {
            let mut copy = tempfile::tempfile()?;
            std::io::copy(&mut file, &mut copy)?;
            copy.rewind().map(|()| copy)
        };
        spool().map_err(Failure::io("read", &self.file))
    }

    /// The MTU to sign for. If the key's signatures do not fit 1,500 bytes and `--mtu` is not
    /// given, the largest is used, since a recording need not be sent. `run` warns of that.
    fn mtu(&self, key: &SigningKey) -> Mtu {
        let is_too_small = matches!(
            self.shape.options(USUAL_MTU).largest_payload(key),
            Err(Error::PacketTooSmall { .. })
        );
        let usual = if is_too_small { LARGEST_MTU } else { USUAL_MTU.bytes };
        Mtu { bytes: self.shape.mtu.map_or(usual, |bytes| bytes as usize), ..USUAL_MTU }
    }
}
