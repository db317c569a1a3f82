//! Server-aided signatures: every signature needs a mediator's half, so a revocation takes effect
//! on the next request, and verifiers need no revocation list.
//!
//! | To | Use |
//! |---|---|
//! | issue and revoke certificates | [`Ca`] |
//! | run a mediator | [`server`] |
//! | enrol and sign | [`Enrolment`], [`Client`] |
//! | verify and arbitrate, offline | [`Trust`], [`Thefts`] |
//! | sign and check mail | [`mail`] |
//!
//! A user or a replica is identified by a *name*: the path of its files without their suffix. The
//! name `alice` stands for `alice.pem`, `alice.crt` and so on.
//!
//! ```no_run
//! use evosign::Progress;
//! use evosign::file::{Digest, HashAlgorithm};
//! use evosign::sas::{Content, Use};
//! use evosign_mediator::{Certificate, Client, Depth, Trust};
//!
//! let trust = Trust::new(Certificate::parse(&std::fs::read("ca/ca.crt")?)?)?;
//! let digest = Digest::of_reader(&b"pay 10"[..], HashAlgorithm::Blake3, &Progress::new())?;
//! let content = Content::new(Use::File, digest);
//!
//! let signature = Client::open("alice".as_ref(), trust.clone(), None)?.sign(&content)?;
//! println!("signed by {}", trust.verify(&signature, &content, Depth::Full)?.user.subject);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
pub mod inspect;
pub mod mail;
#[doc(hidden)]
pub mod parsers;
pub mod server;

mod client;
mod ends;
mod error;
mod files;
mod pki;
mod protocol;
mod thefts;
mod verify;
mod walked;

pub use client::{Client, Enrolment, Standing, self_revoke, stored_signature};
pub use error::{Error, Rejection, Result};
#[doc(hidden)]
pub use pki::requested;
pub use pki::{Ca, Certificate, IssueOptions, Issued, Listed, Revoked, Subject, Url};
pub use thefts::Thefts;
pub use verify::{Depth, Ruling, Signed, Trust};
