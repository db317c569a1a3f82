//! `evosign log show`.

use std::io::{self, BufWriter, Write};

use regex::bytes::Regex;

use super::lines;
use super::verify::Verify;
use crate::failure::{Result, Status};

#[derive(clap::Args)]
pub(crate) struct Show {
    /// Print only the lines that match this regular expression. An entry of the journal matches
    /// if one of its fields does, as NAME=value
    #[arg(long = "match", value_name = "REGEX")]
    pattern: Option<Regex>,

    #[command(flatten)]
    verify: Verify,
}

impl Show {
    pub(crate) fn run(self) -> Result<Status> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        self.verify.run_with(true, |audit, keys| {
            let verdict = audit.read_lines(keys, |line| match &self.pattern {
                Some(pattern) if !lines::matches(pattern, line) => Ok(()),
                _ if self.verify.json => writeln!(out, "{}", lines::as_json(line)),
                _ => out.write_all(lines::plain(line).as_bytes()),
            })?;
            out.flush()
                .map_err(crate::failure::Failure::io("write to", "standard output".as_ref()))?;
            Ok(verdict)
        })
    }
}
