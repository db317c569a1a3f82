//! From the paths of files to the `.evosig` files beside them.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use evosign_sys::{NewFile, folder_of};

use super::publish::{Destination, publish_all};
use super::{Digest, HashAlgorithm, Signer, Statement};
use crate::magic::Kind;
use crate::store::{read_small, with_suffix};
use crate::{Error, Progress, Result, cores};

/// How to sign files. The default is BLAKE3, no comment, and `FILE.evosig` beside each file.
#[derive(Clone, Debug, Default)]
pub struct SignOptions {
    comment: String,
    hash: HashAlgorithm,
    replace: bool,
    output: Option<PathBuf>,
}

impl SignOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Text to sign along with each file.
    #[must_use]
    pub fn comment(self, comment: impl Into<String>) -> Self {
        Self { comment: comment.into(), ..self }
    }

    /// How to hash the files.
    #[must_use]
    pub fn hash(self, hash: HashAlgorithm) -> Self {
        Self { hash, ..self }
    }

    /// Whether an existing signature may be replaced. No other file ever is.
    #[must_use]
    pub fn replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Where to write the signature, when there is only one file.
    #[must_use]
    pub fn output(self, path: impl Into<PathBuf>) -> Self {
        Self { output: Some(path.into()), ..self }
    }
}

/// Signs the files at `paths`, all in one period, and returns the paths of their signatures.
///
/// The paths are checked and the files hashed before the key changes, so a bad input costs no
/// period. When this returns, the signatures would survive a power cut.
pub fn sign_files(
    signer: &mut (impl Signer + ?Sized),
    paths: &[impl AsRef<Path>],
    options: &SignOptions,
) -> Result<Vec<PathBuf>> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let destinations = destinations(&paths, options)?;
    let describe = |path: &&Path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let digest = Digest::of_path(path, options.hash, &Progress::new())?;
        Statement::new(digest, name, &options.comment)
    };
    let statements = cores::map_small(&paths, describe).into_iter().collect::<Result<Vec<_>>>()?;
    let signatures = signer.sign_statements(&statements)?;
    if signatures.len() != statements.len() {
        return Err(Error::base("the signer did not return one signature for each file"));
    }
    let items: Vec<_> = destinations.into_iter().zip(&signatures).collect();
    publish_all(&items)?;
    Ok(items.into_iter().map(|(destination, _)| destination.path).collect())
}

fn destinations(paths: &[&Path], options: &SignOptions) -> Result<Vec<Destination>> {
    if options.output.is_some() && paths.len() > 1 {
        return Err(Error::malformed(
            "output",
            "it names one signature, but there are several files",
        ));
    }
    let inputs: HashSet<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let (mut destinations, mut taken, mut tried) = (Vec::new(), HashSet::new(), HashSet::new());
    for file in paths {
        let path = options.output.clone().unwrap_or_else(|| with_suffix(file, ".evosig"));
        let failed = Error::io("create", &path);
        let refuse = |why: &str| Err(failed(io::Error::new(ErrorKind::AlreadyExists, why)));
        let replaces = path.symlink_metadata().is_ok();
        if replaces && !options.replace {
            return refuse("File exists");
        }
        if replaces
            && (!holds_signature(&path)
                || path.canonicalize().is_ok_and(|real| inputs.contains(&real)))
        {
            return refuse("evosign replaces only a signature, and none that it is signing");
        }
        let folder = folder_of(&path).canonicalize().map_err(&failed)?;
        if !taken.insert(folder.join(path.file_name().unwrap_or_default())) {
            return Err(Error::malformed(
                "list of files",
                format!("{} is in it twice", file.display()),
            ));
        }
        if tried.insert(folder) {
            // Trying is the only sure way to learn whether the folder takes new files.
            NewFile::create(&path, 0o600).map_err(&failed)?;
        }
        destinations.push(Destination { path: path.clone(), replaces });
    }
    Ok(destinations)
}

fn holds_signature(path: &Path) -> bool {
    path.is_file()
        && read_small(path).is_ok_and(|old| Kind::by_marks(&old) == Some(Kind::Signature))
}
