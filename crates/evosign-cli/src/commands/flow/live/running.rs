//! A flow that is being signed and sent, through its changes of period.

use std::path::Path;

use evosign::flow::{Packets, Signer, VerifyOptions};
use evosign::{SigningKey, Timestamp};

use super::keeper::Keeper;
use super::wire::{Intake, Wire};
use crate::commands::flow::shape::Mtu;
use crate::failure::{Failure, Result};
use crate::{describe, say};

pub(super) struct Running {
    pub(super) signer: Signer,
    pub(super) packets: Packets,
    mtu: Mtu,
    said_slow: bool,
}

impl Running {
    pub(super) fn new(signer: Signer, mtu: Mtu) -> Self {
        say::note(mtu.describe(signer.largest_payload()));
        say_period(signer.key());
        Self { signer, packets: Packets::new(), mtu, said_slow: false }
    }

    /// Sends the packets that are ready, and moves to the next period when it is due. That is
    /// checked between packets too, so that a slow block cannot delay erasing a period.
    pub(super) fn send(&mut self, wire: &mut Wire, keeper: &Keeper, key: &Path) -> Result<()> {
        wire.intake.period = Some(self.signer.key().period());
        let mut ready = std::mem::take(&mut self.packets);
        let seconds = wire.pacer.seconds_for(ready.len());
        if seconds > VerifyOptions::USUAL_MAX_AGE.as_secs_f64() / 2.0
            && !std::mem::replace(&mut self.said_slow, true)
        {
            say::warning(format_args!(
                "a block takes {seconds:.0} s to send, so receivers need a longer --max-age"
            ));
        }
        wire.send_while(&ready, || {
            if let Some(next) = self.signer.held_period().and_then(|held| keeper.successor(held)) {
                let next = next.map_err(Failure::about(key))?;
                if next.is_last() && next.ends_at().is_none() {
                    say::warning(
                        "the key has no more periods, so its last one lasts, unprotected, until the flow ends",
                    );
                }
                self.signer.renew(next, Timestamp::now(), &mut self.packets)?;
                say_period(self.signer.key());
            }
            Ok(())
        })?;
        if !self.packets.is_empty() {
            return self.send(wire, keeper, key);
        }
        ready.clear();
        self.packets = ready;
        Ok(())
    }

    pub(super) fn push(&mut self, datagram: &[u8], intake: &mut Intake) -> Result<()> {
        let (len, largest) = (datagram.len(), self.signer.largest_payload());
        intake.datagrams += 1;
        intake.bytes += len as u64;
        // One datagram that is too long must not end the feed.
        let fate = match self.signer.push(datagram, Timestamp::now(), &mut self.packets) {
            Err(evosign::Error::Limit { .. }) => {
                intake.left_out += 1;
                Some("is left out")
            }
            Err(error) => return Err(error.into()),
            Ok(()) if len > largest => {
                intake.split += 1;
                (intake.split == 1).then_some("goes in pieces, and is lost if any one is")
            }
            Ok(()) => None,
        };
        if let Some(fate) = fate {
            say::warning(format_args!(
                "a datagram of {len} bytes {fate}: {}",
                self.mtu.describe(largest)
            ));
        }
        Ok(())
    }
}

/// Logs when a period begins. Kept off the host, these lines tell the owner which period a theft at
/// a given time falls in.
fn say_period(key: &SigningKey) {
    let period = describe::period(key.verifying_key(), key.period());
    say::note(format_args!("signing in period {period} from {:.0}", Timestamp::now()));
}
