//! The hash of a file's bytes. It is the plain one that `b3sum` or `sha256sum` prints.

mod buffer;
mod parallel;

use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::str::FromStr;

use sha2::{Digest as _, Sha256};

use crate::codec::{Reader, Writer};
use crate::hash::Hash;
use crate::{Error, Progress, Result};
use buffer::with_buffer;

/// A shorter file is hashed in less time than it takes to set up the usual buffer.
const TINY: usize = 4096;

/// How a file is hashed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum HashAlgorithm {
    /// On all cores.
    #[default]
    Blake3,
    /// For where a standard asks for it.
    Sha256,
}

/// A hash and its algorithm, displayed as `blake3:` and hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    algorithm: HashAlgorithm,
    hash: Hash,
}

/// Hashes data that comes in pieces.
#[derive(Clone, Debug)]
pub struct Hasher(State);

#[derive(Clone, Debug)]
enum State {
    Blake3(Box<blake3::Hasher>),
    Sha256(Sha256),
}

impl Hasher {
    /// Starts with no data.
    pub fn new(algorithm: HashAlgorithm) -> Self {
        Self(match algorithm {
            HashAlgorithm::Blake3 => State::Blake3(Box::default()),
            HashAlgorithm::Sha256 => State::Sha256(Sha256::new()),
        })
    }

    /// Adds a piece. Pieces of 64 KiB, or a multiple, are the fastest.
    pub fn update(&mut self, data: &[u8]) {
        match &mut self.0 {
            State::Blake3(hasher) => _ = hasher.update(data),
            State::Sha256(hasher) => hasher.update(data),
        }
    }

    /// The digest of the data so far.
    pub fn digest(&self) -> Digest {
        let (algorithm, hash) = match &self.0 {
            State::Blake3(hasher) => (HashAlgorithm::Blake3, hasher.finalize().into()),
            State::Sha256(hasher) => (HashAlgorithm::Sha256, hasher.clone().finalize().into()),
        };
        Digest { algorithm, hash }
    }
}

impl Digest {
    /// Hashes an open file or pipe from where it stands to its end, counting bytes in `progress`.
    ///
    /// A file that changes meanwhile gives an error.
    pub fn of_file(
        mut file: &File,
        algorithm: HashAlgorithm,
        progress: &Progress,
    ) -> io::Result<Self> {
        let before = file.metadata()?;
        if !before.is_file() {
            return Self::of_reader(file, algorithm, progress);
        }
        let in_parallel = algorithm == HashAlgorithm::Blake3
            && before.len() >= parallel::WORTHWHILE_FROM
            && file.stream_position()? == 0;
        let digest = match in_parallel {
            true => {
                parallel::blake3(file, before.len(), progress).map(|hash| Self { algorithm, hash })
            }
            false if before.len() < TINY as u64 => {
                Self::through(&mut [0; TINY], file, algorithm, progress)
            }
            false => Self::of_reader(file, algorithm, progress),
        };
        let version = |metadata: Metadata| (metadata.len(), metadata.modified().ok());
        if version(file.metadata()?) != version(before) {
            return Err(io::Error::other("it changed while it was being read"));
        }
        digest
    }

    pub(crate) fn of_path(
        path: &Path,
        algorithm: HashAlgorithm,
        progress: &Progress,
    ) -> Result<Self> {
        let file = File::open(path).map_err(Error::io("open", path))?;
        Self::of_file(&file, algorithm, progress).map_err(Error::io("read", path))
    }

    /// Hashes a stream to its end, counting bytes in `progress`.
    pub fn of_reader(
        reader: impl Read,
        algorithm: HashAlgorithm,
        progress: &Progress,
    ) -> io::Result<Self> {
        with_buffer(|buffer| Self::through(buffer, reader, algorithm, progress))
    }

    /// Hashes full buffers only: BLAKE3 is much slower on pieces that start at odd offsets.
    fn through(
        buffer: &mut [u8],
        mut reader: impl Read,
        algorithm: HashAlgorithm,
        progress: &Progress,
    ) -> io::Result<Self> {
        let mut hasher = Hasher::new(algorithm);
        loop {
            let len = fill(&mut reader, buffer)?;
            hasher.update(&buffer[..len]);
            progress.add(len as u64);
            if len < buffer.len() {
                return Ok(hasher.digest());
            }
        }
    }

    /// Hashes `bytes`.
    #[doc(hidden)]
    pub fn of_bytes(bytes: &[u8], algorithm: HashAlgorithm) -> Self {
        let mut hasher = Hasher::new(algorithm);
        hasher.update(bytes);
        hasher.digest()
    }

    pub(crate) fn hash(&self) -> &Hash {
        &self.hash
    }

    /// The algorithm.
    pub fn algorithm(&self) -> HashAlgorithm {
        self.algorithm
    }

    pub(crate) fn write(&self, out: &mut impl Writer) {
        out.put_u8(match self.algorithm {
            HashAlgorithm::Blake3 => 1,
            HashAlgorithm::Sha256 => 2,
        });
        out.put(&self.hash);
    }

    pub(crate) fn read(reader: &mut Reader) -> crate::Result<Self> {
        let algorithm = match reader.u8()? {
            1 => HashAlgorithm::Blake3,
            2 => HashAlgorithm::Sha256,
            _ => return Err(reader.malformed("its hash algorithm is unknown")),
        };
        Ok(Self { algorithm, hash: reader.array()? })
    }
}

/// Reads until `buffer` is full or the stream ends.
fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut len = 0;
    while len < buffer.len() {
        match reader.read(&mut buffer[len..]) {
            Ok(0) => break,
            Ok(more) => len += more,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(len)
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.algorithm, hex::encode(self.hash))
    }
}

impl fmt::Display for HashAlgorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Blake3 => "blake3",
            Self::Sha256 => "sha256",
        })
    }
}

impl FromStr for HashAlgorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "blake3" => Ok(Self::Blake3),
            "sha256" | "sha-256" => Ok(Self::Sha256),
            _ => Err(Error::malformed("hash", "files are hashed with blake3 or sha256")),
        }
    }
}
