//! From the paths of files to the `.evosig` files beside them.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::destination::{Destination, Found, Plan, Spared};
use super::publish::{Item, publish_all};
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

    /// Whether an existing signature may be replaced. No other file ever is. If the signature's
    /// name is a symbolic link, the link is replaced, and the signature that it led to stays.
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

/// Signs the files at `paths`, all in one period, and returns the path of each one's signature. A
/// file that is listed twice is signed once.
///
/// The paths are checked and the files hashed before the key changes, so a bad input costs no
/// period. When this returns, the signatures would survive a power cut. If writing fails, as on a
/// full disk, the signatures of some of the first files may have been written, each of them whole.
pub fn sign_files(
    signer: &mut (impl Signer + ?Sized),
    paths: &[impl AsRef<Path>],
    options: &SignOptions,
) -> Result<Vec<PathBuf>> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let (files, destinations) = plan(&paths, &signer.own_files(), options)?;
    let describe = |path: &&Path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let digest = Digest::of_path(path, options.hash, &Progress::new())?;
        Statement::new(digest, name, &options.comment)
    };
    let statements = cores::map_small(&files, describe).into_iter().collect::<Result<Vec<_>>>()?;
    let signatures = signer.sign_statements(&statements)?;
    if signatures.len() != statements.len() {
        return Err(Error::base("the signer did not return one signature for each file"));
    }
    let items: Vec<Item> =
        destinations.iter().zip(&signatures).map(|(to, it)| (to, it as _)).collect();
    publish_all(&items).map_err(|unfinished| unfinished.error)?;
    if let Some(first) = signatures.first() {
        let written: Vec<_> = destinations.iter().map(Destination::path).collect();
        signer.note_written(first.claimed_period(), &written)?;
    }
    Ok(paths.iter().map(|file| output_for(file, options)).collect())
}

/// The files, each once, and where their signatures go.
fn plan<'a>(
    paths: &[&'a Path],
    own_files: &[PathBuf],
    options: &SignOptions,
) -> Result<(Vec<&'a Path>, Vec<Destination>)> {
    if options.output.is_some() && paths.len() > 1 {
        return Err(Error::malformed(
            "output",
            "it names one signature, but there are several files",
        ));
    }
    let own_files: Vec<_> = own_files.iter().map(PathBuf::as_path).collect();
    let spared = Spared::new(&[paths, &own_files].concat());
    let (mut plan, mut files, mut destinations) = (Plan::default(), Vec::new(), Vec::new());
    for file in paths {
        let output = output_for(file, options);
        let failed = Error::io("create", &output);
        let destination = destination_at(&output, &spared, options).map_err(&failed)?;
        if plan.add(file, &destination).map_err(failed)? {
            files.push(*file);
            destinations.push(destination);
        }
    }
    Ok((files, destinations))
}

fn output_for(file: &Path, options: &SignOptions) -> PathBuf {
    options.output.clone().unwrap_or_else(|| with_suffix(file, ".evosig"))
}

fn destination_at(
    output: &Path,
    spared: &Spared,
    options: &SignOptions,
) -> io::Result<Destination> {
    let refuse = |why: &str| Err(io::Error::new(ErrorKind::AlreadyExists, why));
    let destination = match Destination::find(output)? {
        Found::Nothing(destination) => destination,
        _ if !options.replace => return refuse("File exists"),
        Found::File(destination) if holds_signature(output) => destination,
        _ => return refuse("evosign replaces only a signature"),
    };
    if spared.contains(&destination) {
        return refuse(
            "it is the name of a file that is being signed, or of one of the key's files",
        );
    }
    Ok(destination)
}

fn holds_signature(path: &Path) -> bool {
    read_small(path).is_ok_and(|old| Kind::by_marks(&old) == Some(Kind::Signature))
}
