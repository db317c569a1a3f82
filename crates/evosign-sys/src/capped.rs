//! Reads a file whole, up to a limit. The file may hold a secret, so its bytes are wiped.

use std::fs::File;
use std::io::{self, Read};

use zeroize::Zeroizing;

/// The size limit for files such as keys and signatures. The largest signature takes 3 MiB as
/// UTF-16.
pub const SMALL_FILE_MIB: u64 = 16;

/// The buffer size for input of unknown length, such as a pipe. Any secret fits without the buffer
/// growing.
const PIPE_GUESS: u64 = 64 << 10;

/// All of `file`, or an error of the kind `FileTooLarge` if it has more than `mib` MiB.
pub fn read_capped(file: &File, mib: u64) -> io::Result<Zeroizing<Vec<u8>>> {
    let (limit, len) = (mib << 20, known_len(file));
    if len.is_none_or(|len| len <= limit) {
        let bytes = read_up_to(file, limit + 1, len)?;
        if bytes.len() as u64 <= limit {
            return Ok(bytes);
        }
    }
    let reason = format!("it is larger than the limit of {mib} MiB");
    Err(io::Error::new(io::ErrorKind::FileTooLarge, reason))
}

/// The first `len` bytes of `file`, or all if it has fewer.
pub fn read_start(file: &File, len: u64) -> io::Result<Zeroizing<Vec<u8>>> {
    read_up_to(file, len, known_len(file))
}

fn read_up_to(file: &File, most: u64, len: Option<u64>) -> io::Result<Zeroizing<Vec<u8>>> {
    // Sized once, because a buffer that grows leaves copies behind.
    let room = len.unwrap_or(PIPE_GUESS).min(most) as usize + 1;
    let mut bytes = Zeroizing::new(Vec::with_capacity(room));
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn known_len(file: &File) -> Option<u64> {
    file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len())
}
