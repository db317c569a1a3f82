//! `evosign completions` and `evosign man`: the command's own help, for shells and for `man`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Arg, Command};
use clap_complete::Shell;

use crate::failure::{Failure, Result};
use crate::output;

/// The values that shells complete for these flags. clap cannot supply them, because the flags
/// accept other spellings too.
const CHOICES: [(&str, &[&str]); 5] = [
    ("padding", &["pkcs1", "x931", "iso9796"]),
    ("scheme", &["cardano", "ed25519"]),
    ("study", &["fss", "flow", "effs", "rsa", "sas"]),
    ("trailer", &["implicit", "explicit"]),
    ("use", &["ca", "checkbook", "receipts", "tls"]),
];

/// Makes bash complete file names. clap's function offers flags even where a file is wanted, so
/// this wrapper drops them unless the word starts with `-`, and bash falls back to files.
const BASH_FILES: &str = r#"
_evosign_or_files() {
    _evosign "$@"
    [[ $2 == -* ]] || mapfile -t COMPREPLY < <(printf '%s\n' "${COMPREPLY[@]}" | grep -v '^[-<[]\|^$')
}
complete -F _evosign_or_files -o bashdefault -o default evosign
"#;

const ON_EVERY_PAGE: &str = "\
.SH EXIT STATUS
0: verified or done. 1: verification failed. 2: could not check, or could not do it.
3: valid as far as it goes, but incomplete.
.SH SEE ALSO
\\fBevosign\\fR(1), and the folder docs of the source or of /usr/share/doc/evosign.
";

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
        // Build the command first: until then, its flags are not there for `with_choices` to
        // change.
        command.build();
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut with_choices(command), "evosign", &mut script);
        if self.shell == Shell::Bash {
            script.extend(BASH_FILES.bytes());
        }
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

fn with_choices(command: Command) -> Command {
    let offer = |flag: Arg| {
        let listed = CHOICES.iter().find(|(name, _)| flag.get_long() == Some(name));
        let choices = match (flag.get_long(), flag.get_default_values()) {
            (Some("hash"), []) => &["sha256", "sha384", "sha512", "shake128", "shake256"][..],
            (Some("hash"), _) => &["blake3", "sha256"],
            _ => listed.map_or(&[][..], |(_, choices)| choices),
        };
        if choices.is_empty() { flag } else { flag.value_parser(choices.to_vec()) }
    };
    command.mut_args(offer).mut_subcommands(with_choices)
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let page = clap_mangen::Man::new(command.clone());
    let page = page.source(concat!("evosign ", env!("CARGO_PKG_VERSION"))).manual("evosign");
    let render = || {
        let (mut text, usage) = (Vec::new(), command.clone().render_usage().to_string());
        page.render_title(&mut text)?;
        page.render_name_section(&mut text)?;
        text.extend(as_typed("SYNOPSIS", usage.trim_start_matches("Usage: ")).bytes());
        page.render_options_section(&mut text)?;
        if command.has_subcommands() {
            page.render_subcommands_section(&mut text)?;
        }
        if let Some(notes) = command.get_after_help() {
            text.extend(as_typed("NOTES", &notes.to_string()).bytes());
        }
        text.extend(ON_EVERY_PAGE.bytes());
        Ok(text)
    };
    let path = folder.join(page.get_filename());
    render().and_then(|text| fs::write(&path, text)).map_err(Failure::io("write", &path))?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}

/// Renders a manual section with its line breaks kept, for tables and for commands to paste.
fn as_typed(heading: &str, text: &str) -> String {
    let line = |line: &str| {
        format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq"))
    };
    format!(".SH {heading}\n.nf\n{}.fi\n", text.lines().map(line).collect::<String>())
}
