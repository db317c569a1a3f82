//! Server-aided signatures: every signature needs a mediator's half, so a revocation takes effect on
//! the next request, and verifiers need no revocation list.
//!
//! | To | Use |
//! |---|---|
//! | issue and revoke certificates | [`Ca`] |
//! | run a mediator | [`server`] |
//! | enrol and sign | [`Enrolment`], [`Client`] |
//! | verify and arbitrate, offline | [`Trust`] |
//! | sign and check mail | [`mail`] |
//!
//! A user or a mediator is a *name*: a path to which each of its files adds a suffix.

pub mod mail;
pub mod server;

mod client;
mod error;
mod files;
mod pki;
mod protocol;
mod verify;

pub use client::{Client, Enrolment, Standing, self_revoke, stored_signature};
pub use error::{Error, Result};
pub use pki::{Ca, Certificate, Issued, Subject, Url, requested};
pub use verify::{Depth, Ruling, Signed, Trust};
