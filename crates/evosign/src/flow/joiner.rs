//! Puts datagrams that were sent in pieces together again.

use std::collections::VecDeque;

use super::{FlowId, Packet, Packets, Verifier};

const MAX_DATAGRAMS: usize = 256;
const MAX_BYTES: usize = 16 << 20;

/// Reassembles datagrams from the packets that a verifier delivers. It keeps up to 256 incomplete
/// datagrams in up to 16 MiB, and gives up the oldest first.
#[derive(Debug, Default)]
pub struct Joiner {
    oldest_first: VecDeque<Unfinished>,
    bytes: usize,
    given_up: u64,
}

#[derive(Debug)]
struct Unfinished {
    /// Identifies the datagram: its flow, the sequence number of its first piece, and the index of
    /// its last piece.
    id: (FlowId, u64, u8),
    pieces: Vec<Option<Vec<u8>>>,
}

impl Joiner {
    /// A joiner that holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends the datagram to `out`, if `packet` is or completes one.
    pub fn push(&mut self, packet: &Packet, out: &mut Packets) {
        if packet.last_piece == 0 {
            return out.push(packet.payload);
        }
        let id =
            (packet.flow, packet.sequence.wrapping_sub(packet.piece.into()), packet.last_piece);
        let at =
            self.oldest_first.iter().rposition(|datagram| datagram.id == id).unwrap_or_else(|| {
                self.oldest_first.push_back(Unfinished {
                    id,
                    pieces: vec![None; usize::from(packet.last_piece) + 1],
                });
                self.oldest_first.len() - 1
            });
        let pieces = &mut self.oldest_first[at].pieces;
        if let Some(room @ None) = pieces.get_mut(usize::from(packet.piece)) {
            *room = Some(packet.payload.to_vec());
            self.bytes += packet.payload.len();
        }
        if pieces.iter().all(Option::is_some) {
            out.push_with(|bytes| {
                pieces.iter().flatten().for_each(|piece| bytes.extend_from_slice(piece))
            });
            self.remove(at);
        }
        while self.oldest_first.len() > MAX_DATAGRAMS || self.bytes > MAX_BYTES {
            self.remove(0);
            self.given_up += 1;
        }
    }

    /// How many datagrams came only in part.
    pub fn incomplete(&self) -> u64 {
        self.given_up + self.oldest_first.len() as u64
    }

    /// The same, but without those whose other pieces were sent before the receiver
    /// [joined](super::VerifyOptions::joined_at) or after it [left](Verifier::leave).
    pub fn incomplete_for(&self, verifier: &Verifier) -> u64 {
        let is_excused = |datagram: &&Unfinished| {
            let (id, start, _) = datagram.id;
            verifier.flows().filter(|flow| flow.id == id).any(|flow| {
                let is_outside = |piece: usize| {
                    let place = start.wrapping_add(piece as u64);
                    place < flow.sequences.start || place >= flow.sequences.end && !flow.has_ended
                };
                let mut pieces = datagram.pieces.iter().enumerate();
                pieces.all(|(piece, payload)| payload.is_some() || is_outside(piece))
            })
        };
        self.incomplete() - self.oldest_first.iter().filter(is_excused).count() as u64
    }

    fn remove(&mut self, at: usize) {
        let pieces = self.oldest_first.remove(at).into_iter().flat_map(|datagram| datagram.pieces);
        self.bytes -= pieces.flatten().map(|piece| piece.len()).sum::<usize>();
    }
}
