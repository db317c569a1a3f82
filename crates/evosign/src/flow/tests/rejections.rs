//! Packets that only a sender with this crate's internals can sign.

use jiff::Timestamp;

use crate::flow::wire::{Block, Form};
use crate::flow::{Gap, Outcome, Reception, Rejection, Verdict, Verifier, VerifyOptions};
use crate::key::Purpose;
use crate::{KeyOptions, SigningKey, TrustedKey, hazmat, merkle};

const WHOLE: [u8; 2] = [0, 0];

/// Signs blocks of one packet each, in any order and at any place.
struct Sender(SigningKey);

impl Sender {
    fn new() -> Self {
        let scheme = "ed25519".parse().unwrap();
        Self(hazmat::key_from_seed(&scheme, &[1; 32], &KeyOptions::new()).unwrap())
    }

    fn packet(
        &self,
        (number, first): (u64, u64),
        is_last: bool,
        piece: [u8; 2],
        payload: &[u8],
    ) -> Vec<u8> {
        let time = Timestamp::UNIX_EPOCH;
        self.sign(
            Block { flow: 7, number, first, count: 1, degree: 2, time, is_last },
            piece,
            payload,
        )
    }

    fn sign(&self, block: Block, piece: [u8; 2], payload: &[u8]) -> Vec<u8> {
        let statement = block.statement(b"", &merkle::leaf(&piece, payload));
        let (signature, mut packet) =
            (self.0.sign_for(Purpose::Flow, &statement).unwrap(), Vec::new());
        block.write_head(
            Form::Full,
            self.0.verifying_key().fingerprint(),
            b"",
            &signature,
            &mut packet,
        );
        [&packet[..], &[0, 0], &piece, payload].concat()
    }

    fn verifier(&self, options: VerifyOptions) -> Verifier {
        Verifier::new([TrustedKey::new(self.0.verifying_key().clone())], options)
    }

    /// The verdict on `packets`, which must be the same in the reverse order.
    #[track_caller]
    fn verdict(&self, options: VerifyOptions, packets: &[Vec<u8>]) -> Verdict {
        let [mut forwards, mut backwards] = [options.clone(), options].map(|it| self.verifier(it));
        forwards.receive_all(packets.iter().map(Vec::as_slice), Timestamp::UNIX_EPOCH, |_| ());
        backwards.receive_all(
            packets.iter().rev().map(Vec::as_slice),
            Timestamp::UNIX_EPOCH,
            |_| (),
        );
        let verdict = forwards.verdict(&Reception::default());
        assert_eq!(backwards.verdict(&Reception::default()), verdict);
        verdict
    }
}

#[test]
fn blocks_that_contradict_each_other_are_rejected() {
    let sender = Sender::new();
    let packet = |at, is_last, payload: &str| sender.packet(at, is_last, WHOLE, payload.as_bytes());
    let honest = [packet((0, 0), false, "a"), packet((1, 1), true, "b")];
    let with = |extra| sender.verdict(VerifyOptions::recorded(), &[&honest[..], &[extra]].concat());
    assert_eq!(with(honest[0].clone()), Verdict::Valid);
    for (what, extra) in [
        ("after the last block", packet((2, 2), false, "c")),
        ("a second end", packet((2, 2), true, "c")),
        ("another payload in one block", packet((0, 0), false, "c")),
        ("another block at one place", packet((5, 0), false, "c")),
        ("an earlier end", packet((0, 0), true, "a")),
    ] {
        assert_eq!(with(extra), Verdict::Rejected, "{what}");
    }
}

#[test]
fn pieces_must_make_whole_datagrams() {
    let sender = Sender::new();
    let flow = |start: u64, pieces: &[[u8; 2]], has_end: bool| {
        let last = start + pieces.len() as u64 - 1;
        let packet =
            |(piece, at): (&_, u64)| sender.packet((at, at), has_end && at == last, *piece, b"x");
        pieces.iter().zip(start..).map(packet).collect::<Vec<_>>()
    };
    let recorded = |pieces: &[_]| sender.verdict(VerifyOptions::recorded(), &flow(0, pieces, true));
    assert_eq!(recorded(&[[0, 1], [1, 1], WHOLE, [0, 2], [1, 2], [2, 2]]), Verdict::Valid);
    for pieces in [
        &[[0, 1]][..],
        &[[1, 1]],
        &[[0, 1], WHOLE],
        &[[0, 2], [2, 2]],
        &[[0, 2], [1, 1]],
        &[[1, 1], [0, 1]],
    ] {
        assert_eq!(recorded(pieces), Verdict::Incomplete(vec![Gap::NoPiece]), "{pieces:?}");
    }
    // A live receiver may join and stop in the middle of a datagram.
    let heard = flow(5, &[[1, 1], WHOLE, [0, 1]], false);
    assert_eq!(sender.verdict(VerifyOptions::live(""), &heard), Verdict::Valid);
}

#[test]
fn a_place_from_too_long_ago_is_not_taken_for_a_duplicate() {
    let (sender, time) = (Sender::new(), Timestamp::UNIX_EPOCH);
    let mut verifier = sender.verifier(VerifyOptions::recorded());
    let mut receive = |at, payload: &[u8]| {
        verifier.receive(&sender.packet((at, at), false, WHOLE, payload), time, |_| ())
    };
    assert!((0..=1 << 14).all(|at| receive(at, b"first") == Outcome::Accepted));
    assert_eq!(receive(0, b"second"), Outcome::Dropped);
    assert_eq!(receive(1, b"second"), Outcome::Rejected(Rejection::Conflicting));
    assert_eq!(receive(1, b"first"), Outcome::Duplicate);
}

#[test]
fn a_gap_in_the_numbers_leaves_no_way_past_a_forgotten_block() {
    let (sender, time) = (Sender::new(), Timestamp::UNIX_EPOCH);
    let mut verifier = sender.verifier(VerifyOptions::recorded());
    let mut receive = |at| verifier.receive(&sender.packet(at, false, WHOLE, b"x"), time, |_| ());
    assert_eq!(receive((0, 0)), Outcome::Accepted);
    assert!((4..(1 << 14) + 4).all(|at| receive((at, at)) == Outcome::Accepted));
    assert_eq!(receive((2, 0)), Outcome::Rejected(Rejection::Conflicting));
    assert_eq!(receive((2, 2)), Outcome::Accepted);
    // This place is free, but what was signed around it is no longer known.
    assert_eq!(receive((1, 1)), Outcome::Dropped);
}

#[test]
fn a_forgotten_flow_cannot_begin_again() {
    for (is_last, going_on) in [(true, Outcome::Dropped), (false, Outcome::Accepted)] {
        let sender = Sender::new();
        let mut verifier = sender.verifier(VerifyOptions::recorded());
        let mut receive = |flow, number, second| {
            let time = Timestamp::from_second(second).unwrap();
            let block = Block { flow, number, first: number, count: 1, degree: 2, time, is_last };
            verifier.receive(&sender.sign(block, WHOLE, b"x"), time, |_| ())
        };
        assert!((0..=256).all(|flow| receive(flow, 0, flow as i64) == Outcome::Accepted));
        assert_eq!(receive(0, 0, 1000), Outcome::Dropped);
        assert_eq!(receive(0, 1, 1000), going_on);
        assert_eq!(receive(0, 0, 1000), Outcome::Dropped);
    }
}

#[test]
fn a_flow_cannot_join_the_record_of_another_keys_flow_by_taking_its_number() {
    let scheme = "ed25519".parse().unwrap();
    let keys =
        [1, 2].map(|seed| hazmat::key_from_seed(&scheme, &[seed; 32], &KeyOptions::new()).unwrap());
    let trusted = keys.iter().map(|key| TrustedKey::new(key.verifying_key().clone()));
    let mut verifier = Verifier::new(trusted, VerifyOptions::recorded());
    let (time, root) = (Timestamp::from_second(1).unwrap(), [0; 32]);
    let block = Block { flow: 7, number: 0, first: 0, count: 1, degree: 2, time, is_last: false };
    for key in &keys {
        let signature = key.sign_for(Purpose::Flow, &block.statement(b"", &root)).unwrap();
        let (fingerprint, mut packet) = (key.verifying_key().fingerprint(), Vec::new());
        block.write_head(Form::Announcement, fingerprint, b"", &signature, &mut packet);
        packet.extend(root);
        verifier.receive(&packet, time, |_| ());
    }
    assert_eq!(verifier.flows().count(), 2);
}
