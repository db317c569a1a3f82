//! One module for each command.

pub(crate) mod agent;
pub(crate) mod ca;
pub(crate) mod evolve;
pub(crate) mod flow;
pub(crate) mod git;
pub(crate) mod inspect;
pub(crate) mod kes;
pub(crate) mod keygen;
pub(crate) mod lab;
pub(crate) mod log;
pub(crate) mod mail;
pub(crate) mod manual;
pub(crate) mod mediator;
pub(crate) mod passwd;
pub(crate) mod rsa;
pub(crate) mod sas;
pub(crate) mod sign;
pub(crate) mod trust;
pub(crate) mod verify;
pub(crate) mod verify_page;
pub(crate) mod witness;
