//! The `SHA256SUMS` that `sign --manifest` makes of a folder.

use std::path::{Path, PathBuf};

use evosign::Progress;
use evosign::file::{Folder, Manifest};
use evosign::store::journal_of;

use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::{companions, input, meter};

const NAME: &str = "SHA256SUMS";

pub(super) struct NewManifest {
    folder: Folder,
    names: Vec<PathBuf>,
    path: PathBuf,
    /// `None` for a further signer, who signs the manifest that is there.
    output: Option<Output>,
    text: Vec<u8>,
}

impl NewManifest {
    /// Lists `folder`. `secrets` are the files of the key, the key file first.
    pub(super) fn plan(folder: &Path, secrets: &[PathBuf], force: bool, add: bool) -> Result<Self> {
        let (opened, path) = (Folder::open(folder)?, folder.join(NAME));
        check_outside(folder, secrets)?;
        let own = companions::of(&input::with_suffix(&path, ".evosig"));
        let mut names = opened.names()?;
        names.retain(|name| name != Path::new(NAME) && !own.contains(&folder.join(name)));
        if names.is_empty() {
            return Err(Failure::new("there is no file in it to list").concerning(folder));
        }
        let output = (!add).then(|| Output::for_signature(&path, force)).transpose()?;
        Ok(Self { folder: opened, names, path, output, text: Vec::new() })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn output(&self) -> Option<&Output> {
        self.output.as_ref()
    }

    /// Hashes the files, and returns the text to sign.
    pub(super) fn make(&mut self) -> Result<&[u8]> {
        let progress = Progress::new();
        let made =
            meter::bytes(&progress, None, || Manifest::of(&self.folder, &self.names, &progress));
        self.text = made?.to_bytes()?;
        if self.output.is_none() && *input::read_within(&self.path, Manifest::MAX_MIB)? != self.text
        {
            let failure = Failure::new("it is not the list of what is in its folder now");
            return Err(failure
                .concerning(&self.path)
                .hint("`evosign verify --check` with --strict shows what differs"));
        }
        Ok(&self.text)
    }

    /// Writes what [`make`](Self::make) has made.
    pub(super) fn write(&self) -> Result<()> {
        self.output.as_ref().map_or(Ok(()), |output| output.write(&self.text))
    }
}

/// The folder is about to be published, and a key's files change with each signature.
fn check_outside(folder: &Path, secrets: &[PathBuf]) -> Result<()> {
    let folder = folder.canonicalize().map_err(Failure::io("open", folder))?;
    let journal = secrets.first().map(|key| journal_of(key));
    for path in secrets.iter().chain(&journal).filter(|path| !input::is_stream(path)) {
        if evosign::file::end_of_links(path).starts_with(&folder) {
            let failure =
                Failure::new("it belongs to the secret key, but is in the folder that is signed");
            return Err(failure.concerning(path).hint("keep the key outside what you publish"));
        }
    }
    Ok(())
}
