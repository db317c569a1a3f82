//! Proofs of a line that are put together from parts, each of which holds.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::Verified;
use crate::armor::Armor;
use crate::log::proof::Part;
use crate::log::{LineProof, ProvenLine};
use crate::merkle::Inclusion;

/// The pieces that `picks` name by seal and by index, for the file of the first seal.
fn spliced(
    chain: &Chain,
    texts: &[&str],
    picks: &[(usize, usize)],
) -> Option<Verified<ProvenLine>> {
    let part = |&(seal, index): &(usize, usize)| {
        let Record { header, mut entries, signature } = chain.seals[seal].0.clone();
        let pieces: Vec<_> = chunk::split(texts[seal].as_bytes()).collect();
        Part {
            piece: pieces[index].to_vec(),
            salt: chunk::salts(&SEED, pieces.len())[index],
            in_chunk: Inclusion::of(chunk::leaves(&SEED, &pieces), index),
            chunk: *first_chunk(&mut entries),
            in_seal: Inclusion::of(entries.iter().map(Entry::leaf).collect(), 1),
            header,
            signature,
        }
    };
    let Entry::File(file) = chain.seals[0].0.entries[0].clone() else { unreachable!() };
    let key = chain.key.verifying_key();
    let proof = LineProof { key: key.fingerprint(), file, parts: picks.iter().map(part).collect() };
    LineProof::parse(proof.to_string().as_bytes()).ok()?.verify(key).ok()
}

#[test]
fn a_line_is_proven_only_from_its_start_and_with_no_piece_left_out() {
    let texts = ["first\nalice is ", "not ", "guilty\ninnocent\n", "last\n"];
    let chain = texts.iter().zip(0..).fold(Chain::new(), |chain, (text, hour)| {
        chain.seal_with(hour, &[("a", text)], |_, entries| first_chunk(entries).late = hour == 0)
    });
    let whole = spliced(&chain, &texts, &[(0, 1), (1, 0), (2, 0)]).unwrap();
    let ProvenLine { text, claimed_time, sealed_late, .. } = whole.content();
    assert_eq!(text, b"alice is not guilty\n");
    assert_eq!((whole.period(), *claimed_time, *sealed_late), (2, at(2), true));
    assert!(spliced(&chain, &texts, &[(2, 1)]).is_some());
    for picks in [
        &[][..],
        &[(2, 0)],
        &[(0, 1), (2, 0)],
        &[(0, 0), (1, 0)],
        &[(0, 1), (1, 0), (2, 1)],
        &[(2, 1), (3, 0)],
    ] {
        assert!(spliced(&chain, &texts, picks).is_none(), "{picks:?}");
    }
}

#[test]
fn a_thiefs_piece_cannot_borrow_the_period_of_an_earlier_one() {
    let texts = ["guilty\n", "not "];
    let mut chain = Chain::new();
    for (text, offset) in texts.into_iter().zip([4, 0]) {
        chain = chain.seal_with(0, &[("a", text)], |_, entries| {
            first_chunk(entries).start = Position { offset, line: 1, mid_line: offset > 0 };
        });
    }
    assert!(spliced(&chain, &texts, &[(1, 0), (0, 0)]).is_none());
}

#[test]
fn a_path_must_have_the_shape_of_its_chunk() {
    let texts = ["one\ntwo\n"];
    let chain =
        Chain::new().seal_with(0, &[("a", texts[0])], |_, entries| first_chunk(entries).pieces = 3);
    assert!(spliced(&chain, &texts, &[(0, 1)]).is_none());
}

#[test]
fn nothing_may_follow_a_proof() {
    let chain = Chain::new().seal(0, &[("a", "one\n")]);
    chain.write("a", "one\n").store(0);
    let proof = crate::log::prove(chain.path("seals"), chain.path("logs/a"), 1).unwrap();
    let bytes = Armor::LOG_PROOF.read("proof", proof.to_string().as_bytes()).unwrap();
    for (rest, passes) in [(&[][..], true), (&[0], false)] {
        let body = STANDARD.encode([&bytes[..], rest].concat());
        let text =
            format!("-----BEGIN EVOSIGN LOG PROOF-----{body}-----END EVOSIGN LOG PROOF-----");
        assert_eq!(LineProof::parse(text.as_bytes()).is_ok(), passes);
    }
}
