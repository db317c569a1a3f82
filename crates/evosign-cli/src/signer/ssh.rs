//! A key on another host, `ssh://[USER@]HOST[:PORT]`, and the system's `ssh` that reaches it.
//!
//! Invariant: nothing in the address can reach `ssh` as an option, or a shell as a command.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use crate::failure::{Failure, Result};

const SCHEME: &str = "ssh://";
/// How long `ssh` gets to end by itself once its streams are closed.
const GRACE: Duration = Duration::from_secs(3);
/// How much of what `ssh` said is shown.
const MAX_WORDS_LEN: u64 = 4096;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Remote {
    user: Option<String>,
    host: String,
    port: Option<u16>,
}

/// A running `ssh`, which does not outlive this.
pub(super) struct Ssh {
    child: Child,
    /// Its stderr. A pipe would never end if `ssh` left a shared connection behind.
    messages: File,
}

impl Remote {
    /// `None` if `key` is the path of a file.
    pub(crate) fn parse(key: &Path) -> Result<Option<Self>> {
        let text = key.to_string_lossy();
        let Some(address) = text.strip_prefix(SCHEME) else { return Ok(None) };
        let address = address.strip_suffix('/').unwrap_or(address);
        let refuse = |why: &str| Failure::new(why).concerning(key);
        if address.contains('/') {
            return Err(refuse("it has a path, but the host's authorized_keys names the key"));
        }
        let (user, rest) = address.rsplit_once('@').map_or((None, address), |(u, r)| (Some(u), r));
        let (host, port) = match rest.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, Some(port)),
            None => (rest, None),
        };
        let port = port.map(str::parse).transpose().map_err(|_| refuse("its port is no number"))?;
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let (host, extra) = bracketed.map_or((host, ""), |host| (host, ":"));
        for (what, word, extra) in [("host", host, extra), ("user", user.unwrap_or("me"), "@")] {
            let is_plain =
                |c: char| c.is_ascii_alphanumeric() || "._-".contains(c) || extra.contains(c);
            if word.is_empty() || word.starts_with('-') || !word.chars().all(is_plain) {
                return Err(refuse(&format!(
                    "a {what} has letters, digits, `.`, `_` and `-`, and does not start with `-`"
                )));
            }
        }
        Ok(Some(Self { user: user.map(str::to_owned), host: host.to_owned(), port }))
    }

    /// Starts `ssh` without a terminal or any forwarding. The host's forced command takes the place
    /// of the one given here.
    pub(super) fn start(&self) -> Result<(Ssh, ChildStdout, ChildStdin)> {
        let failed = Failure::io("run", Path::new("ssh"));
        let messages = tempfile::tempfile().map_err(&failed)?;
        let mut command = Command::new("ssh");
        command.args(["-T", "-a", "-x", "-o", "ClearAllForwardings=yes"]);
        if let Some(user) = &self.user {
            command.args(["-l", user]);
        }
        if let Some(port) = self.port {
            command.args(["-p", &port.to_string()]);
        }
        command.args(["--", &self.host, "evosign agent --stdio"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child =
            command.stderr(messages.try_clone().map_err(&failed)?).spawn().map_err(failed)?;
        let (input, output) = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        Ok((Ssh { child, messages }, input, output))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = self.user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        match &self.host {
            host if host.contains(':') => write!(f, "{SCHEME}{user}[{host}]{port}"),
            host => write!(f, "{SCHEME}{user}{host}{port}"),
        }
    }
}

impl Ssh {
    /// What `ssh` and the remote command wrote to stderr, on one line. Close its streams first.
    pub(super) fn last_words(mut self) -> String {
        self.end();
        let mut bytes = Vec::new();
        // These only add to a failure that is reported anyway.
        self.messages.rewind().ok();
        (&self.messages).take(MAX_WORDS_LEN).read_to_end(&mut bytes).ok();
        String::from_utf8_lossy(&bytes).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn end(&mut self) {
        let began = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && began.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

impl Drop for Ssh {
    fn drop(&mut self) {
        self.end();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_reads_back_or_is_refused() {
        let parse = |text: &str| Remote::parse(Path::new(text)).map_err(|failure| failure.message);
        for text in ["ssh://h", "ssh://ci@h.example:2222", "ssh://[::1]", "ssh://a@b@[::1]:22"] {
            assert_eq!(parse(text).unwrap().unwrap().to_string(), text);
        }
        assert_eq!(parse("keys/ssh.key"), Ok(None));
        for address in
            ["", "-h", "me@-oX", "-l@h", "@h", "h:x", "h/key", "h;ls", "a b", "[-x]", "::1"]
        {
            assert!(parse(&format!("ssh://{address}")).is_err(), "{address}");
        }
    }
}
