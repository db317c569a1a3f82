//! `evosign agent`: holds a key open to requests, on a socket or on the standard streams.

mod holder;
mod listener;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::failure::{Failure, Result, Status};
use crate::open_key::AllowWeak;
use crate::program::Invocation;
use crate::running::parse_positive;
use crate::signer::{AGENT_VARIABLE, Connection, KeyChoice, variable};
use crate::{input, output, say};
use holder::Holder;
use listener::Listener;

#[derive(clap::Args)]
#[command(after_help = "\
On a laptop:  eval \"$(evosign agent -k my.key)\"
For CI, in the authorized_keys of the key's host:
  restrict,command=\"evosign agent --stdio -k release.key --client ci\" ssh-ed25519 AAAA...")]
pub(crate) struct Agent {
    #[command(flatten)]
    key: KeyChoice,

    /// Where to listen [default: in a new folder that only you can enter]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,

    /// End after this long without a request; `never` does not
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = parse_idle)]
    idle: Duration,

    /// Stay in the foreground, as a service does
    #[arg(long)]
    foreground: bool,

    /// Answer one request on standard input and output, as the forced command of an ssh key
    #[arg(long, conflicts_with_all = ["socket", "idle", "foreground"])]
    stdio: bool,

    /// With --stdio, what the journal calls the client, besides its address
    #[arg(long, value_name = "NAME", requires = "stdio")]
    client: Option<String>,

    /// End the agent of $EVOSIGN_AGENT, or of --socket
    #[arg(long, conflicts_with_all = ["key", "idle", "foreground", "stdio"])]
    stop: bool,

    /// Let a scheduled key catch up by more than 35 days and more than two periods, once, as the
    /// agent starts
    #[arg(long, conflicts_with = "stdio")]
    confirm_jump: bool,

    #[command(flatten)]
    weak: AllowWeak,

    /// Set on the process that goes on in the background.
    #[arg(long, hide = true)]
    detach: bool,
}

impl Agent {
    pub(crate) fn run(self, invocation: &Invocation) -> Result<Status> {
        if self.stop {
            let socket = self.socket.or_else(|| variable(AGENT_VARIABLE));
            let socket =
                socket.ok_or_else(|| Failure::new(format!("{AGENT_VARIABLE} is not set")))?;
            return Connection::to_socket(&socket)?.stop().map(|()| Status::Done);
        }
        if !(self.stdio || self.foreground || self.detach) {
            return start_in_background(invocation);
        }
        let key = self.key.into_file()?;
        if self.stdio && key.paths().any(|path| input::is_stream(path)) {
            return Err(Failure::new("with --stdio, standard input carries the request"));
        }
        let holder = Holder::open(&key, self.weak.allow_weak, self.confirm_jump)?;
        // This also wipes the passphrase. The holder has only what was derived from it.
        drop(key);
        if self.stdio {
            let (mut input, client) = (io::stdin().lock(), name_of_client(self.client));
            let mut output =
                output::stdout().map_err(Failure::io("write to", Path::new("standard output")))?;
            return holder.serve_remote(&mut input, &mut output, &client);
        }
        let listener = Listener::bind(self.socket.as_deref())?;
        let (id, fingerprint) = (std::process::id(), holder.key().fingerprint());
        say::note(format_args!("process {id} holds {fingerprint}; `evosign agent --stop` ends it"));
        output::print(
            [format!("export {AGENT_VARIABLE}=").as_bytes(), &quoted(listener.path()), b"\n"]
                .concat(),
        )?;
        if self.detach {
            detach().map_err(Failure::io("leave", Path::new("the terminal")))?;
        }
        listener.serve(holder, self.idle).map(|()| Status::Done)
    }
}

/// Runs the same command again, and returns once that listens. A fork would not do, since memory
/// that is locked does not stay so in the child.
fn start_in_background(invocation: &Invocation) -> Result<Status> {
    let program = invocation.program()?;
    let failed = Failure::io("run", &program);
    let mut command = Command::new(&program);
    command.args(["agent", "--detach"]).args(&invocation.arguments()[1..]).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(&failed)?;
    let mut lines = Vec::new();
    // Its stdout ends when it has detached, or has failed and said why.
    io::copy(&mut child.stdout.take().expect("it is piped"), &mut lines).map_err(&failed)?;
    if lines.is_empty() {
        return child.wait().map(|_| Status::Unable).map_err(failed);
    }
    output::print(lines).map(|()| Status::Done)
}

/// Leaves the terminal's session, the working folder and the standard streams.
fn detach() -> io::Result<()> {
    let nothing = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::process::setsid()?;
    std::env::set_current_dir("/")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stderr(&nothing)?;
    Ok(rustix::stdio::dup2_stdout(&nothing)?)
}

/// The name from authorized_keys, and the address that sshd gives. The client can set neither.
fn name_of_client(name: Option<String>) -> String {
    let connection = std::env::var("SSH_CONNECTION").unwrap_or_default();
    match (name, connection.split_whitespace().next()) {
        (Some(name), Some(address)) => format!("{name} from {address}"),
        (Some(name), None) => name,
        (None, address) => address.unwrap_or("standard input").to_owned(),
    }
}

/// `path` as one word for a shell.
fn quoted(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte)) {
        return bytes.to_vec();
    }
    let inside = bytes.split(|byte| *byte == b'\'').collect::<Vec<_>>().join(&br"'\''"[..]);
    [b"'", &inside[..], b"'"].concat()
}

fn parse_idle(text: &str) -> std::result::Result<Duration, String> {
    if ["never", "off"].contains(&text) { Ok(Duration::MAX) } else { parse_positive(text) }
}
