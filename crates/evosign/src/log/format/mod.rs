//! What a seal is, and how seals lie in their folder.

pub(super) mod chunk;
pub(super) mod entry;
pub(super) mod event;
pub(super) mod hints;
pub(super) mod place;
pub(super) mod recap;
pub(super) mod record;
pub(super) mod segment;
