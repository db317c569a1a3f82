//! `evosign log export`.

use std::path::PathBuf;

use evosign::file::Kind;
use regex::bytes::Regex;

use super::{LogsArgs, SealsArg, SliceArgs, lines};
use crate::failure::Result;
use crate::output::{Output, check_spares};
use crate::say;

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    folder: SealsArg,

    #[command(flatten)]
    slice: SliceArgs,

    /// Take only the lines that match this regular expression. The bundle is then a selection, and
    /// does not show that no line is left out
    #[arg(long = "match", value_name = "REGEX")]
    pattern: Option<Regex>,

    /// Where to write the bundle; `-` is standard output
    #[arg(short, long, value_name = "NAME.evidence")]
    output: PathBuf,

    /// Replace an existing bundle
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    logs: LogsArgs,
}

impl Export {
    pub(crate) fn run(self) -> Result<()> {
        let output = Output::for_signature(&self.output, self.force)?;
        check_spares([&output], &self.logs.logs)?;
        // Any other file may be one of the logs.
        output.check_replaces_only("bundle", |start| Kind::of(start) == Some(Kind::Bundle))?;
        let logs = self.logs.logs()?;
        logs.check()?;
        let mut export = evosign::log::Export::new(&self.folder.seals, logs)
            .span(self.slice.from, self.slice.to)?;
        for pattern in &self.slice.only {
            export = export.only(pattern)?;
        }
        if self.slice.joined {
            export = export.joined();
        }
        let (bundle, what) = match &self.pattern {
            Some(pattern) => {
                (export.selection(|line| lines::matches(pattern, line))?, "a selection")
            }
            None => (export.all()?, "every line of these logs in the span"),
        };
        output.write(bundle.to_string().as_bytes())?;
        say::note(format_args!("exported {what}: {}", output.path().display()));
        Ok(())
    }
}
