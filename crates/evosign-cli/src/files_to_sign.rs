//! The files of `sign` and `sas sign`, and where their signatures go.

use std::path::{Path, PathBuf};

use evosign::file::{Digest, HashAlgorithm, Plan};
use evosign::{Progress, map_small};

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
    pub(crate) force: bool,

    /// How to hash the files: blake3 or sha256
    #[arg(long, value_name = "NAME", default_value_t)]
    pub(crate) hash: HashAlgorithm,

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
        let (mut plan, mut files, mut outputs) = (Plan::default(), Vec::new(), Vec::new());
        let found = map_small(&self.files, |file| self.output_for(file, suffix));
        for (file, output) in self.files.iter().zip(found) {
            let output = output?;
            if let Some(destination) = output.destination()
                && !plan.add(file, destination).map_err(output.unwritable())?
            {
                continue;
            }
            files.push(file.clone());
            outputs.push(output);
        }
        Ok((files, outputs))
    }

    pub(crate) fn hash(&self, files: &[PathBuf]) -> Result<Vec<Digest>> {
        hash_files(files, |_| self.hash)
    }

    fn output_for(&self, file: &Path, suffix: &str) -> Result<Output> {
        if input::is_stream(file) {
            return Output::untried(self.output.as_deref().unwrap_or(file), self.force);
        }
        let about = file.metadata().map_err(Failure::io("open", file))?;
        if about.is_dir() {
            let failure = Failure::new(format!("{} is a directory", file.display()));
            return Err(failure.hint(
                "sign the files in it or an archive of it, or use `evosign sign --manifest`",
            ));
        }
        match &self.output {
            Some(path) => Output::untried(path, self.force),
            None if about.is_file() => {
                Output::untried(&input::with_suffix(file, suffix), self.force)
            }
            None => {
                let why = "a pipe or a device has no place beside it for a signature";
                Err(Failure::new(why).concerning(file).hint("give -o"))
            }
        }
    }
}

/// Hashes each of `files` with the algorithm that `algorithm_of` gives for it.
pub(crate) fn hash_files(
    files: &[PathBuf],
    algorithm_of: impl Fn(&Path) -> HashAlgorithm + Sync,
) -> Result<Vec<Digest>> {
    let progress = Progress::new();
    let hash = |path: &PathBuf| {
        Digest::of_file(&input::open(path)?, algorithm_of(path), &progress)
            .map_err(Failure::io("read", path))
    };
    meter::bytes(&progress, input::total_size(files), || {
        let runs = input::runs_of_small_files(files).into_iter();
        runs.flat_map(|run| map_small(run, hash)).collect()
    })
}
