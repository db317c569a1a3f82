//! The files of `sign` and `sas sign`, and where their signatures go.

use std::collections::HashSet;
use std::path::PathBuf;

use evosign::Progress;
use evosign::file::{Digest, HashAlgorithm};

use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::{input, meter};

#[derive(clap::Args)]
pub(crate) struct FilesToSign {
    /// Where to write the signature of a single file; `-` is standard output [default: beside it]
    #[arg(short, long, value_name = "SIG")]
    output: Option<PathBuf>,

    /// Replace existing signatures
    #[arg(long)]
    force: bool,

    /// How to hash the files: blake3 or sha256
    #[arg(long, value_name = "NAME", default_value_t)]
    hash: HashAlgorithm,

    /// The files; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
}

impl FilesToSign {
    /// The files, each once, and where their signatures go.
    pub(crate) fn plan(&self, suffix: &str) -> Result<(Vec<PathBuf>, Vec<Output>)> {
        if self.output.is_some() && self.files.len() > 1 {
            let failure = Failure::new("-o names the signature of one file, but several are given");
            return Err(failure.hint(format!("leave it out to get FILE{suffix} beside each")));
        }
        let (mut files, mut outputs, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for file in &self.files {
            if !input::is_stream(file)
                && file.metadata().map_err(Failure::io("open", file))?.is_dir()
            {
                let failure = Failure::new(format!("{} is a directory", file.display()));
                return Err(failure.hint("sign the files in it, or an archive of it"));
            }
            let path = match &self.output {
                Some(path) => path.clone(),
                None if input::is_stream(file) => file.clone(),
                None => input::with_suffix(file, suffix),
            };
            if self.output.is_none() && !input::is_stream(file) && !file.is_file() {
                let failure =
                    Failure::new("a pipe or a device has no place beside it for a signature");
                return Err(failure.concerning(file).hint("give -o"));
            }
            let output = Output::for_signature(&path, self.force)?;
            if output.real_path().is_none_or(|real| seen.insert(real.to_owned())) {
                files.push(file.clone());
                outputs.push(output);
            }
        }
        Ok((files, outputs))
    }

    pub(crate) fn hash(&self, files: &[PathBuf]) -> Result<Vec<Digest>> {
        let progress = Progress::new();
        let hash = |path: &PathBuf| {
            Digest::of_file(&input::open(path)?, self.hash, &progress)
                .map_err(Failure::io("read", path))
        };
        meter::bytes(&progress, input::total_size(files), || files.iter().map(hash).collect())
    }
}
