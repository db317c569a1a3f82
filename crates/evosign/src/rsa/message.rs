//! Reads a message once, for its hash and for the start that a signature may hold.

use std::io::{self, Read};
use std::path::Path;

use crate::{Error, Result};

/// More than any signature holds of its message.
const HEAD_LEN: usize = 4 << 10;
const BUFFER_LEN: usize = 256 << 10;

/// Gives all of `message` to `consume`, in pieces, and returns its start.
pub(super) fn read(mut message: impl Read, mut consume: impl FnMut(&[u8])) -> Result<Vec<u8>> {
    let unreadable = Error::io("read", Path::new("the message"));
    let mut head = Vec::with_capacity(HEAD_LEN);
    message.by_ref().take(HEAD_LEN as u64).read_to_end(&mut head).map_err(&unreadable)?;
    consume(&head);
    if head.len() < HEAD_LEN {
        return Ok(head);
    }
    let mut buffer = vec![0; BUFFER_LEN];
    loop {
        match message.read(&mut buffer) {
            Ok(0) => return Ok(head),
            Ok(len) => consume(&buffer[..len]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(error)),
        }
    }
}
