//! Reads ASN.1 as leniently as OpenSSL does, because smart cards and old programs break DER's rules.
//!
//! Lengths may be longer than needed or indefinite, and integers have no sign. Nothing is copied, so
//! secrets can pass through. This is for key files and for explaining a rejection: no signature is
//! ever accepted by parsing it.

use asn1_rs::{Any, Class, FromBer, Tag};
use der::asn1::ObjectIdentifier;

/// Both are far above what any key or certificate has, and bound the work on junk.
const MAX_LEN: usize = 1 << 20;
const MAX_FIELDS: usize = 256;

/// The fields of the sequence that `bytes` start with, and the bytes that follow that sequence.
pub(crate) fn sequence(bytes: &[u8]) -> Option<(Vec<Any<'_>>, &[u8])> {
    let start = &bytes[..bytes.len().min(MAX_LEN)];
    let (after, sequence) = Any::from_ber(start).ok()?;
    Some((fields(&sequence)?, &bytes[start.len() - after.len()..]))
}

/// The fields of `sequence`, if it is one.
pub(crate) fn fields<'a>(sequence: &Any<'a>) -> Option<Vec<Any<'a>>> {
    let mut rest = content(sequence, Tag::Sequence)?;
    let mut fields = Vec::new();
    while !rest.is_empty() {
        if fields.len() == MAX_FIELDS {
            return None;
        }
        let (after, field) = Any::from_ber(rest).ok()?;
        fields.push(field);
        rest = after;
    }
    Some(fields)
}

/// The bytes inside `field`, if it has the type `tag`. Those of an integer are its big-endian
/// digits, whatever its top bit and however many zeros lead.
pub(crate) fn content<'a>(field: &Any<'a>, tag: Tag) -> Option<&'a [u8]> {
    let is_whole = field.header.is_constructed() == (tag == Tag::Sequence);
    (type_of(field) == Some(tag) && is_whole).then_some(field.data)
}

/// The type of `field`, unless it has a tag of its context's own, such as `[0]`.
pub(crate) fn type_of(field: &Any) -> Option<Tag> {
    // The parser lets the number in a tag of many bytes overflow into that of a known type.
    let is_short = field.header.raw_tag().is_some_and(|tag| tag.len() <= 2);
    (field.class() == Class::Universal && is_short).then(|| field.tag())
}

/// An AlgorithmIdentifier's algorithm, and its parameters if it has any.
pub(crate) fn algorithm<'a>(identifier: &Any<'a>) -> Option<(ObjectIdentifier, Option<Any<'a>>)> {
    let mut fields = fields(identifier)?.into_iter();
    let oid = ObjectIdentifier::from_bytes(content(&fields.next()?, Tag::Oid)?).ok()?;
    let parameters = fields.next();
    fields.next().is_none().then_some((oid, parameters))
}
