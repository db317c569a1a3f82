//! `evosign completions` and `evosign man`: the command's own help, for shells and for `man`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Command;
use clap_complete::Shell;

use crate::failure::{Failure, Result};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example: source <(evosign completions bash)")]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Example: evosign man ~/.local/share/man/man1")]
pub(crate) struct Man {
    /// Where to write evosign.1, evosign-sign.1 and the rest
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Completions {
    pub(crate) fn run(self, mut command: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "evosign", &mut script);
        output::print(script)
    }
}

impl Man {
    pub(crate) fn run(self, command: Command) -> Result<()> {
        fs::create_dir_all(&self.folder).map_err(Failure::io("create", &self.folder))?;
        let mut command = command.disable_help_subcommand(true);
        command.build();
        write_pages(&command, &self.folder)
    }
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let page = clap_mangen::Man::new(command.clone().after_help(None::<&str>));
    let page = page.source(concat!("evosign ", env!("CARGO_PKG_VERSION"))).manual("evosign");
    let (path, mut text) = (folder.join(page.get_filename()), Vec::new());
    let written = page.render(&mut text).and_then(|()| {
        text.extend(
            command
                .get_after_help()
                .map(|notes| as_typed(&notes.to_string()))
                .iter()
                .flat_map(|notes| notes.bytes()),
        );
        fs::write(&path, text)
    });
    written.map_err(Failure::io("write", &path))?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}

/// The notes have tables and commands to paste, which filling would spoil.
fn as_typed(notes: &str) -> String {
    let line = |line: &str| {
        format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq"))
    };
    format!(".SH NOTES\n.nf\n{}.fi\n", notes.lines().map(line).collect::<String>())
}
