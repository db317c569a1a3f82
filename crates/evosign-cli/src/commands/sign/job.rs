//! What one `sign` command is to sign, and where the signatures go.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use evosign::file::{Digest, HashAlgorithm, Request, SignatureFile};
use evosign::{Registry, VerifyingKey};

use super::manifest::NewManifest;
use crate::failure::{Failure, Result, Status};
use crate::files_to_sign::{FilesToSign, hash_files};
use crate::output::{Output, check_spares};
use crate::{companions, input, say};

pub(super) struct Job {
    pub(super) files: Vec<PathBuf>,
    pub(super) outputs: Vec<Output>,
    /// With `--manifest`, the one file, which is written along with its signature.
    pub(super) manifest: Option<NewManifest>,
    /// With `--add`, what each output holds so far.
    pub(super) existing: Option<Vec<SignatureFile>>,
    hash: HashAlgorithm,
    force: bool,
}

impl Job {
    pub(super) fn of_files(mut given: FilesToSign, add: bool) -> Result<Self> {
        let force = given.force;
        given.force |= add;
        if add {
            given.files = companions::leave_out(&given.files);
        }
        let (files, outputs) = given.plan(".evosig")?;
        let existing = add.then(|| outputs.iter().map(read_existing).collect()).transpose()?;
        Ok(Self { files, outputs, manifest: None, existing, hash: given.hash, force })
    }

    /// `secrets` are the files of the key, which must not be in `folder`.
    pub(super) fn of_folder(
        folder: &Path,
        secrets: &[PathBuf],
        given: &FilesToSign,
        add: bool,
    ) -> Result<Self> {
        let manifest = NewManifest::plan(folder, secrets, given.force, add)?;
        let signature = input::with_suffix(manifest.path(), ".evosig");
        let output = Output::for_signature(&signature, given.force || add)?;
        Ok(Self {
            files: vec![manifest.path().to_owned()],
            existing: add.then(|| read_existing(&output)).transpose()?.map(|it| vec![it]),
            outputs: vec![output],
            manifest: Some(manifest),
            hash: given.hash,
            force: given.force,
        })
    }

    /// Refuses to write over a file that is being signed, or one of the command's other `inputs`.
    pub(super) fn check_spares<'a>(
        &'a self,
        inputs: impl Iterator<Item = &'a PathBuf> + Clone,
    ) -> Result<()> {
        check_spares(self.manifest.iter().flat_map(NewManifest::output), inputs.clone())?;
        check_spares(&self.outputs, inputs.chain(&self.files))
    }

    /// Hashes the files. With `--add`, they must be what the others have signed.
    pub(super) fn hash(&mut self, comment: &str) -> Result<Request> {
        let signed: HashMap<&Path, &Digest> = (self.files.iter().map(PathBuf::as_path))
            .zip(self.existing.iter().flatten().map(SignatureFile::claimed_digest))
            .collect();
        let algorithm_of = |file: &Path| signed.get(file).map_or(self.hash, |it| it.algorithm());
        let digests = match &mut self.manifest {
            Some(manifest) => {
                vec![Digest::of_bytes(manifest.make()?, algorithm_of(&self.files[0]))]
            }
            None => hash_files(&self.files, algorithm_of)?,
        };
        for (file, digest) in self.files.iter().zip(&digests) {
            if signed.get(file.as_path()).is_some_and(|signed| *signed != digest) {
                let failure =
                    Failure::new("it is not what the others have signed").concerning(file);
                return Err(failure.hint("check it with `evosign verify`"));
            }
        }
        let names = self.files.iter().map(|file| input::base_name(file).to_vec());
        Ok(Request::of_files(digests.into_iter().zip(names).collect(), comment)?)
    }

    /// Warns of the other keys' signatures that the new ones are about to replace.
    pub(super) fn warn_of_lost_signers(&self, key: &VerifyingKey) {
        if self.existing.is_some() {
            return;
        }
        let mut losses: BTreeMap<String, Vec<&Path>> = BTreeMap::new();
        for path in self.outputs.iter().filter_map(Output::real_path).filter(|it| it.is_file()) {
            let Ok(old) = input::read_signature(path) else { continue };
            let signers = old.signatures().iter().map(|it| it.claimed_fingerprint());
            for other in signers.filter(|signer| *signer != key.fingerprint()) {
                losses.entry(other.to_string()).or_default().push(path);
            }
        }
        for (other, paths) in losses {
            let first = paths[0].display();
            match paths.len() - 1 {
                0 => say::warning(format_args!("{first} loses the signature of {other}")),
                more => say::warning(format_args!(
                    "{first} and {more} more lose the signature of {other}"
                )),
            }
        }
    }

    /// With `--add`, refuses a file that `key` has signed already, or that can take no more signers.
    pub(super) fn check_room_for(&self, key: &VerifyingKey) -> Result<()> {
        for (signed, output) in self.existing.iter().flatten().zip(&self.outputs) {
            if signed.of(key.fingerprint()).is_some() && !self.force {
                let failure = Failure::new("it has a signature of this key already");
                return Err(failure
                    .concerning(output.path())
                    .hint("add --force to replace that one"));
            }
            let room = signed.check_room(key.fingerprint(), signed.claimed_digest());
            room.map_err(Failure::about(output.path()))?;
        }
        Ok(())
    }
}

/// Reads the signatures that `--add` adds to. Each must be sound under the key that it names, though
/// that does not show whose key it is.
pub(super) fn read_existing(output: &Output) -> Result<SignatureFile> {
    let path = output.path();
    if output.real_path().is_none_or(|real| !real.is_file()) {
        let failure = Failure::new("there is no signature to add to").concerning(path);
        return Err(failure.hint("the first signer leaves out --add"));
    }
    let signed = input::read_signature(path)?;
    for signature in signed.signatures() {
        let key = signature.claimed_key(&Registry::new());
        let checked = key.and_then(|key| signature.verify(&key, signed.claimed_digest()).map(drop));
        checked.map_err(|error| Failure::about(path)(error).with_status(Status::Unable))?;
    }
    Ok(signed)
}
