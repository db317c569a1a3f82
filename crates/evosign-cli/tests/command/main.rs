//! The command, run as a user would run it.

mod docs;
mod kes;
mod keys;
mod logs;
mod rsa;
mod sandbox;
mod schedules;
mod signing;
mod verifying;
