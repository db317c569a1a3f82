//! Gathers payloads into blocks, and signs each block as it closes.
//!
//! Invariant: a block is signed in the period in which it was begun. Proofs differ in length
//! between periods, so in a later one its packets might exceed the size limit.

mod announcer;
mod costs;
mod options;

use std::fmt;

use evosign_sys::TwoLanes;

pub use costs::Costs;
pub use options::{Degree, SignOptions};

use super::Packets;
use super::wire::{Block, Form};
use crate::codec::Writer;
use crate::hash::Hash;
use crate::key::Purpose;
use crate::random::fill_random;
use crate::store::HeldPeriod;
use crate::{Error, Result, SigningKey, Timestamp, merkle};
use announcer::Announcer;
use options::Room;

const MAX_PIECES: usize = 256;
const MAX_BLOCK_BYTES: usize = 64 << 20;

/// The sending end of one flow. Each call appends the packets that are ready to `out`.
pub struct Signer {
    key: Key,
    options: SignOptions,
    room: Room,
    /// The block in the making. Its time is that of its first packet until it closes.
    block: Block,
    payloads: Packets,
    pieces: Vec<[u8; 2]>,
    longest_payload: usize,
    announcer: Announcer,
    nodes: Vec<Hash>,
    lanes: TwoLanes,
}

enum Key {
    Own(SigningKey),
    Held(HeldPeriod),
}

impl Key {
    fn current(&self) -> &SigningKey {
        match self {
            Self::Own(key) => key,
            Self::Held(held) => held.key(),
        }
    }
}

impl Signer {
    /// Starts a flow with a random id, for a key in memory.
    pub fn new(key: SigningKey, options: SignOptions) -> Result<Self> {
        Self::start(Key::Own(key), options)
    }

    /// Starts a flow with a random id, for a key in a file. Move on with [`renew`](Self::renew).
    pub fn holding(period: HeldPeriod, options: SignOptions) -> Result<Self> {
        Self::start(Key::Held(period), options)
    }

    fn start(key: Key, options: SignOptions) -> Result<Self> {
        let mut id = [0; 8];
        fill_random(&mut id)?;
        let (flow, degree) = (u64::from_be_bytes(id), options.degree_number());
        Ok(Self {
            room: options.room(key.current())?,
            key,
            options,
            block: Block {
                flow,
                number: 0,
                first: 0,
                count: 0,
                degree,
                time: Timestamp::UNIX_EPOCH,
                is_last: false,
            },
            payloads: Packets::new(),
            pieces: Vec::new(),
            longest_payload: 0,
            announcer: Announcer::default(),
            nodes: Vec::new(),
            lanes: TwoLanes::default(),
        })
    }

    /// The key, in the period that signs now.
    pub fn key(&self) -> &SigningKey {
        self.key.current()
    }

    /// The period that signs now, if the flow was started with [`holding`](Self::holding).
    pub fn held_period(&self) -> Option<&HeldPeriod> {
        match &self.key {
            Key::Own(_) => None,
            Key::Held(held) => Some(held),
        }
    }

    /// The largest payload that goes whole into one packet, in this period.
    pub fn largest_payload(&self) -> usize {
        self.room.largest_payload
    }

    /// Adds a datagram. A longer one than [`largest_payload`](Self::largest_payload) goes in up
    /// to 256 *pieces*, which verify alone and which a [`Joiner`](super::Joiner) puts together.
    pub fn push(&mut self, datagram: &[u8], now: Timestamp, out: &mut Packets) -> Result<()> {
        if datagram.len() <= self.room.largest_payload {
            return self.push_piece(datagram, [0, 0], now, out);
        }
        Error::check_limit(
            "bytes in a datagram",
            datagram.len(),
            MAX_PIECES * self.room.largest_payload,
        )?;
        let count = datagram.len().div_ceil(self.room.largest_payload);
        // Even pieces leave room for longer paths, and so for larger blocks.
        let pieces = datagram.chunks(datagram.len().div_ceil(count));
        let last = (pieces.len() - 1) as u8;
        pieces
            .zip(0..=last)
            .try_for_each(|(piece, own)| self.push_piece(piece, [own, last], now, out))
    }

    /// The time at which to call [`poll`](Self::poll) if nothing more is pushed, or `None` if no
    /// block is waiting to be closed.
    pub fn deadline(&self) -> Option<Timestamp> {
        match self.options.close_after {
            _ if self.is_full() => Some(self.block.time),
            Some(wait) if self.block.count > 0 => self.block.time.checked_add(wait).ok(),
            _ => None,
        }
    }

    /// Closes the block if it is full or its time is up. A flow that is only written to a file need
    /// not poll: a full block then closes when the next payload is pushed, which lets
    /// [`finish`](Self::finish) mark the last block as the end of the flow.
    pub fn poll(&mut self, now: Timestamp, out: &mut Packets) -> Result<()> {
        // A clock that was set back must not hold a block up.
        let is_due = self.deadline().is_some_and(|due| now >= due || now < self.block.time);
        if is_due { self.flush(now, out) } else { Ok(()) }
    }

    /// Closes the block now.
    pub fn flush(&mut self, now: Timestamp, out: &mut Packets) -> Result<()> {
        if self.block.count > 0 { self.close(now, out) } else { Ok(()) }
    }

    /// Closes the block, and then erases the key's period by moving to the next.
    pub fn evolve(&mut self, now: Timestamp, out: &mut Packets) -> Result<()> {
        let Key::Own(_) = self.key else {
            return Err(Error::Unsupported(
                "a held period cannot evolve: renew it from its key file",
            ));
        };
        self.flush(now, out)?;
        if let Key::Own(key) = &mut self.key {
            key.evolve()?;
        }
        self.room = self.options.room(self.key())?;
        Ok(())
    }

    /// Closes the block, erases the held period, and goes on in `next`.
    pub fn renew(&mut self, next: HeldPeriod, now: Timestamp, out: &mut Packets) -> Result<()> {
        let room = self.options.room(next.key())?;
        self.flush(now, out)?;
        let Key::Held(held) = &mut self.key else {
            return Err(Error::Unsupported("this flow has a key of its own: evolve it"));
        };
        held.renew(next)?;
        self.room = room;
        Ok(())
    }

    /// Closes the block, and goes on with `key`, which is the same key in a later period.
    pub fn replace_key(
        &mut self,
        key: SigningKey,
        now: Timestamp,
        out: &mut Packets,
    ) -> Result<()> {
        if key.verifying_key() != self.key().verifying_key() {
            return Err(Error::Unsupported("a flow has one key: start another flow for another"));
        }
        if self.held_period().is_some() {
            return Err(Error::Unsupported("this flow holds a period: renew it"));
        }
        let room = self.options.room(&key)?;
        self.flush(now, out)?;
        (self.key, self.room) = (Key::Own(key), room);
        Ok(())
    }

    /// Closes the block as the flow's last, and gives the key back.
    pub fn finish(mut self, now: Timestamp, out: &mut Packets) -> Result<SigningKey> {
        self.block.is_last = true;
        self.close(now, out)?;
        Ok(match self.key {
            Key::Own(key) => key,
            Key::Held(held) => held.into_key(),
        })
    }

    fn is_full(&self) -> bool {
        self.block.count == self.options.largest_block() || self.payloads.bytes() >= MAX_BLOCK_BYTES
    }

    fn push_piece(
        &mut self,
        payload: &[u8],
        piece: [u8; 2],
        now: Timestamp,
        out: &mut Packets,
    ) -> Result<()> {
        if self.options.close_after.is_some() {
            self.poll(now, out)?;
            if !self.room.fits(self.block.count + 1, self.longest_payload.max(payload.len())) {
                self.flush(now, out)?;
            }
        }
        if self.is_full() {
            self.close(now, out)?;
        }
        if self.block.count == 0 {
            self.block.time = now;
        }
        self.block.count += 1;
        self.longest_payload = self.longest_payload.max(payload.len());
        self.payloads.push(payload);
        self.pieces.push(piece);
        Ok(())
    }

    fn close(&mut self, now: Timestamp, out: &mut Packets) -> Result<()> {
        let (block, name) = (Block { time: now, ..self.block }, self.options.name.as_bytes());
        self.nodes.clear();
        merkle::leaves(
            self.pieces.iter().map(|piece| &piece[..]).zip(self.payloads.iter()),
            &mut self.nodes,
        );
        block.shape().build(&mut self.nodes, &mut self.lanes);
        let root = self.nodes.last().copied().unwrap_or_else(|| merkle::root(Vec::new()));
        let signature = self.key().sign_for(Purpose::Flow, &block.statement(name, &root))?;
        let head = |form| {
            let mut head = Vec::with_capacity(64 + signature.leaf.len() + signature.proof.len());
            block.write_head(
                form,
                self.key.current().verifying_key().fingerprint(),
                name,
                &signature,
                &mut head,
            );
            head
        };

        let copies = match self.options.compact || block.count == 0 {
            true => self.announcer.copies_for(&block, signature.period),
            false => 0,
        };
        let announcement =
            if copies > 0 { [&head(Form::Announcement), &root[..]].concat() } else { Vec::new() };
        // The announcements are spread over the block, so that one burst of loss does not take them
        // all.
        let mut places = (0..copies).map(|copy| copy * block.count / copies).peekable();
        let head = head(if self.options.compact { Form::Compact } else { Form::Full });
        for ((payload, piece), index) in self.payloads.iter().zip(&self.pieces).zip(0..) {
            while places.next_if_eq(&index).is_some() {
                out.push(&announcement);
            }
            out.push_with(|packet| {
                packet.put(&head);
                packet.put(&(index as u16).to_be_bytes());
                packet.put(piece);
                block.shape().write_siblings(index, &self.nodes, packet);
                packet.put(payload);
            });
        }
        places.for_each(|_| out.push(&announcement));

        self.block = Block {
            number: block.number + 1,
            first: block.first + u64::from(block.count),
            count: 0,
            ..block
        };
        self.payloads.clear();
        self.pieces.clear();
        self.longest_payload = 0;
        Ok(())
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer")
            .field("key", self.key())
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
