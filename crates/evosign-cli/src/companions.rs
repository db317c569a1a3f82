//! The signature and the receipts that lie beside a signed file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use evosign::witness::Receipt;

use crate::input;

const RECEIPT_END: &str = ".tlog-proof";

/// The `signature` of a file, and each receipt of it. A file counts as a receipt only if it has the
/// name of one and reads as one, so nothing else can hide under such a name.
pub(crate) fn of(signature: &Path) -> HashSet<PathBuf> {
    let folder = signature.parent().unwrap_or(Path::new(""));
    let listed = evosign_sys::folder_of(signature).read_dir().into_iter().flatten().flatten();
    let paths = listed.map(|entry| folder.join(entry.file_name()));
    let receipts =
        paths.filter(|path| signature_of_receipt(path).is_some_and(|it| it == signature));
    receipts.chain([signature.to_owned()]).collect()
}

/// Leaves out the signatures and receipts of other `files`, unless they are signed themselves.
pub(crate) fn leave_out(files: &[PathBuf]) -> Vec<PathBuf> {
    let given: HashSet<&Path> = files.iter().map(PathBuf::as_path).collect();
    let is_companion = |file: &Path| {
        let signature = signature_of_receipt(file).unwrap_or_else(|| file.to_owned());
        let signed = input::without_extension(&signature, &["evosig"]);
        signed != signature
            && given.contains(signed.as_path())
            && input::with_suffix(file, ".evosig").symlink_metadata().is_err()
    };
    files.iter().filter(|file| !is_companion(file)).cloned().collect()
}

/// The signature that the receipt at `path` belongs to by its name. `None` if it is no receipt.
fn signature_of_receipt(path: &Path) -> Option<PathBuf> {
    if !path.as_os_str().as_encoded_bytes().ends_with(RECEIPT_END.as_bytes()) {
        return None;
    }
    let stem = path.with_extension("");
    let is_signer_id = |id: &str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let has_id = stem.extension().and_then(|id| id.to_str()).is_some_and(is_signer_id);
    let is_receipt = path.is_file() && Receipt::read(path).is_ok();
    is_receipt.then(|| if has_id { stem.with_extension("") } else { stem })
}
