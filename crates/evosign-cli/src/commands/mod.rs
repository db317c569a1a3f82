//! One module for each command.

pub(crate) mod evolve;
pub(crate) mod flow;
pub(crate) mod inspect;
pub(crate) mod kes;
pub(crate) mod keygen;
pub(crate) mod log;
pub(crate) mod rsa;
pub(crate) mod sign;
pub(crate) mod verify;
