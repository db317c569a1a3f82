//! The command, run as a user would run it.

mod docs;
mod kes;
mod keys;
mod sandbox;
mod schedules;
mod signing;
mod verifying;
