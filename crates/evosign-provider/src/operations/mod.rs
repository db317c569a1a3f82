//! What OpenSSL calls. Each function has the name and the arguments that its manual page gives.

pub(crate) mod decoder;
pub(crate) mod encoder;
mod keygen;
pub(crate) mod keymgmt;
pub(crate) mod signature;
pub(crate) mod store;
