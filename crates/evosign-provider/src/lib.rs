//! An OpenSSL provider, with which a certificate authority's key can be an evosign key.
//! docs/openssl.md is its interface: the Rust items here are not a promise.
//!
//! It calls OpenSSL only through the functions that it is handed at the start, so one binary needs
//! no libcrypto to build, and loads in every version from 3.0 on.
//!
//! | Modules | Hold |
//! |---|---|
//! | `provider`, `operations` | What OpenSSL calls, a file for each page of its manual |
//! | `settings` | What OpenSSL's configuration says to this provider |
//! | `key`, `thefts` | What those calls do, in safe code |
//! | `ffi`, `failure`, `fork` | OpenSSL's C types and functions, its error queue, and fork() |
//!
//! Every unsafe function shares one safety contract, that of OpenSSL's provider(7): a pointer is
//! valid for its use, a context or a key is one that this module gave out, and an object that a
//! call changes is not in use elsewhere.
#![doc(hidden)]
#![allow(unsafe_op_in_unsafe_fn, reason = "each one rests on that contract alone")]

mod failure;
mod ffi;
mod fork;
mod key;
mod operations;
mod provider;
mod settings;
mod thefts;
