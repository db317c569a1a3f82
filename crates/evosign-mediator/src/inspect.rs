//! Says what one of this crate's files is, for `evosign inspect`. Not a stable API.
//!
//! Nothing is verified, and no secret is returned.

use std::fs::File;
use std::path::Path;

use evosign::Timestamp;
use evosign::sas::SasSignature;
use evosign::x509::Document;
use evosign_sys::read_start;

use crate::client::evidence_summary;
use crate::files::with_suffix;
use crate::pki::{Crl, Identity, Suicide, key_fingerprint};
use crate::server::parse_mark;
use crate::{Certificate, Result, Subject, Thefts, mail, requested};

const SQLITE: &[u8] = b"SQLite format 3\0";
const TABLE: &[u8] = b"CREATE TABLE halves";

/// What a file is, and what it claims.
#[derive(Debug)]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Found {
    /// `NAME.crt`.
    Certificate(Box<Certificate>),
    /// `NAME.csr`: its subject and identity fingerprint.
    Request(Box<Subject>, [u8; 32]),
    /// An unencrypted `NAME.pem` or `ca.key`: its identity fingerprint.
    Identity([u8; 32]),
    /// `ca.crl`.
    Crl { number: i64, serials: Vec<Vec<u8>>, period: Option<u64> },
    /// Any other certificate, CRL or request that an evolving key has signed.
    Signed(Box<Document>),
    /// `NAME.suicide`.
    Suicide,
    /// `NAME.evidence`.
    Evidence { last: Option<Box<SasSignature>>, is_intact: bool },
    /// `NAME.chain`: the index that it was saved at.
    Chain(u64),
    /// `NAME.batch`: the number of the replica's last batch.
    Batch(i64),
    /// `NAME.db`.
    Database,
    /// A signed message.
    Mail(Box<SasSignature>),
    /// A thefts file: how many keys it names.
    Thefts(usize),
    /// A file in the CA's `revoked` folder: the time of the revocation.
    Revocation(Timestamp),
    /// The CA's `epoch`.
    Epoch(u32),
}

/// Recognises the file at `path`, of which `bytes` are the first mebibytes.
pub fn identify(path: &Path, bytes: &[u8]) -> Result<Option<Found>> {
    // Evidence is read from its end, which a pipe does not allow.
    if path.is_file()
        && let Some((last, is_intact)) = evidence_summary(path, bytes)?
    {
        return Ok(Some(Found::Evidence { last: last.map(Box::new), is_intact }));
    }
    if bytes.starts_with(SQLITE) {
        return Ok(is_ledger(path, bytes).then_some(Found::Database));
    }
    Ok(by_content(bytes).or_else(|| by_name(path, bytes)))
}

/// The certificate, CRL or request in `bytes`, if it claims to be signed by an evolving key.
pub fn signed_document(bytes: &[u8]) -> Option<Document> {
    let mut ders = ["CERTIFICATE", "X509CRL", "CERTIFICATEREQUEST"].into_iter();
    Document::parse(ders.find_map(|label| evosign::pem::read(bytes, label))?.expose()).ok()?
}

/// Looks for the mediator's table, without opening the database, which would change its files.
/// While a new one is in use, its tables are only in SQLite's write-ahead log.
fn is_ledger(path: &Path, bytes: &[u8]) -> bool {
    let has_table = |bytes: &[u8]| bytes.windows(TABLE.len()).any(|window| window == TABLE);
    let log = || read_start(&File::open(with_suffix(path, "-wal"))?, 1 << 20);
    has_table(bytes) || log().is_ok_and(|log| has_table(&log))
}

fn by_content(bytes: &[u8]) -> Option<Found> {
    Some(if let Ok(signature) = mail::claimed_signature(bytes) {
        Found::Mail(Box::new(signature))
    } else if let Ok(certificate) = Certificate::parse(bytes) {
        Found::Certificate(Box::new(certificate))
    } else if let Ok((subject, fingerprint)) = requested(bytes) {
        Found::Request(Box::new(subject), fingerprint)
    } else if let Ok(Crl { number, serials, period }) = Crl::unverified(bytes) {
        Found::Crl { number, serials, period }
    } else if let Some(document) = signed_document(bytes) {
        Found::Signed(Box::new(document))
    } else if let Ok(Some(identity)) = Identity::parse(bytes, None) {
        Found::Identity(key_fingerprint(identity.key_pair().ok()?.public_key_raw()))
    } else if Suicide::parse(bytes).is_some() {
        Found::Suicide
    } else if let Some((batch, _)) = parse_mark(bytes) {
        Found::Batch(batch)
    } else {
        Found::Thefts(Thefts::parse(bytes).ok().filter(|thefts| thefts.has_ids)?.count())
    })
}

/// These files have no mark of their own.
fn by_name(path: &Path, bytes: &[u8]) -> Option<Found> {
    let (path, text) = (std::path::absolute(path).ok()?, evosign::text::compact(bytes));
    if path.extension().is_some_and(|extension| extension == "chain") {
        let (index, links) = bytes.strip_prefix(&[1])?.split_first_chunk()?;
        links.len().is_multiple_of(32).then(|| Found::Chain(u64::from_be_bytes(*index)))
    } else if path.ends_with("epoch") {
        text.parse().ok().map(Found::Epoch)
    } else if path.parent()?.ends_with("revoked") {
        text.parse().ok().map(Found::Revocation)
    } else {
        None
    }
}
