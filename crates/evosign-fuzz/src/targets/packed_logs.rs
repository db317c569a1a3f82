//! A rotated log in any compressed form, as someone without the key can write it.

use std::io::Read;

use evosign::internal::audit_at_once;
use evosign::log::{Audit, Logs, Status};

use super::seals::{HINTS, KNOWN, SEALS};
use crate::fixtures::{Scratch, read};

const SEALED: &[u8] = b"first\r\nsecond\nthird\n";

pub(super) fn check(input: &[u8]) -> bool {
    let ((keys, checkpoint), scratch) = (&*KNOWN, Scratch::new());
    for name in [SEALS, HINTS, "app.log"] {
        scratch.write(name, &read(&format!("log/{name}")));
    }
    let logs = Logs::new([scratch.path("app.log"), scratch.write("app.log.1.gz", input)]);
    let audit = Audit::new(scratch.path("seals"), logs).until(checkpoint.time());
    let is_valid =
        audit_at_once(&audit, keys).is_ok_and(|verdict| verdict.status() == Status::Valid);
    if is_valid && input.starts_with(b"\x1f\x8b") {
        let mut start = [0; SEALED.len()];
        flate2::read::MultiGzDecoder::new(input).read_exact(&mut start).unwrap();
        assert_eq!(start, SEALED);
    }
    is_valid
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let (gzip, zstd) = (read("log/app.log.1.gz"), zstd::encode_all(SEALED, 1).unwrap());
    let mut others = [Vec::new(), Vec::new()];
    liblzma::read::XzEncoder::new(SEALED, 1).read_to_end(&mut others[0]).unwrap();
    bzip2::read::BzEncoder::new(SEALED, bzip2::Compression::fast())
        .read_to_end(&mut others[1])
        .unwrap();
    let padded = [&gzip[..], &[0; 9]].concat();
    let size = (zstd.len() as u32).to_le_bytes();
    let skippable = [b"P*M\x18\x04\0\0\0", &size[..], &zstd[..]].concat();
    [gzip, zstd, padded, skippable].into_iter().chain(others).collect()
}
