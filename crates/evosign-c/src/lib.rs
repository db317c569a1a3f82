//! The C API of evosign. `include/evosign.h` is generated from these files, and is the interface:
//! the Rust items here are not a promise.
//!
//! Every function shares one safety contract, which the header states: a pointer is NULL or valid
//! for its use, and a handle that a call changes is not in use elsewhere.
#![doc(hidden)]
#![allow(non_camel_case_types, reason = "these are the names in C")]
#![allow(clippy::missing_safety_doc, reason = "stated once, above")]
#![allow(unsafe_op_in_unsafe_fn, reason = "each one rests on that contract alone")]

pub mod buffer;
pub mod key;
pub mod options;
pub mod public;
pub mod scheme;
pub mod status;
pub mod stream;

mod pointers;
