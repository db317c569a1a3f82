//! What the given files add to the verdict on the chain.

use std::io::ErrorKind;
use std::path::Path;

use super::holding::Holding;
use super::verdict::{FindingKind, Findings, ProvenFile};
use crate::Error;

#[derive(Default)]
pub(super) struct Balance {
    pub(super) files: Vec<ProvenFile>,
    pub(super) holdings: Vec<Holding>,
    pub(super) findings: Findings,
    pub(super) ephemeral_deleted: u64,
    /// Why the audit cannot be completed, unless it has found a fault anyway.
    pub(super) refusal: Option<Error>,
    /// A file was rotated away while it was read, so another look may find it.
    pub(super) has_raced: bool,
}

impl Balance {
    /// Records that the compressed `file` has text outside its data.
    pub(super) fn disguised(&mut self, file: &Path) {
        let message = "its wrapper has bytes which a reader may see and no seal covers";
        self.findings.of_file(FindingKind::Disguised, file, None, message);
    }

    /// Records that reading `file` failed, which is never a fault.
    pub(super) fn unreadable(&mut self, file: &Path, error: Error) {
        self.findings.of_file(FindingKind::Unreadable, file, None, error.to_string());
        match &error {
            Error::Io { source, .. } if source.kind() == ErrorKind::NotFound => {
                self.has_raced = true
            }
            Error::Io { source, .. } if source.kind() == ErrorKind::PermissionDenied => {}
            _ => _ = self.refusal.get_or_insert(error),
        }
    }
}
