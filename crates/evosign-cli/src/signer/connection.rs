//! The client's end of a conversation with an agent.
//!
//! Invariant: a signature is handed on only after it has been checked against the request.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use evosign::agent::{Answer, Greeting, Order};
use evosign::file::Request;
use evosign::{TrustedKey, TrustedKeys, VerifyingKey};

use super::Signed;
use super::ssh::{Remote, Ssh};
use crate::failure::{Failure, Result, Status};

/// An agent that has greeted, and waits for one order.
pub(crate) struct Connection {
    greeting: Greeting,
    link: Link,
}

struct Link {
    /// What messages call the agent.
    name: String,
    input: BufReader<Box<dyn Read>>,
    output: Box<dyn Write>,
    /// Last, so that it is dropped after the streams have been closed.
    ssh: Option<Ssh>,
}

impl Connection {
    pub(crate) fn to_socket(path: &Path) -> Result<Self> {
        let connect = || {
            let socket = UnixStream::connect(path)?;
            check_own_user(&socket)?;
            Ok((socket.try_clone()?, socket))
        };
        let (input, output) = connect().map_err(|error| {
            Failure::io("reach the agent at", path)(error)
                .hint("start one with `eval \"$(evosign agent -k NAME.key)\"`")
        })?;
        let (input, output) = (BufReader::new(Box::new(input) as _), Box::new(output));
        Self::greeted(Link { name: "the agent".to_owned(), input, output, ssh: None })
    }

    /// Connects, and refuses a host whose key is none of `keys`.
    pub(crate) fn to_remote(remote: &Remote, keys: &TrustedKeys) -> Result<Self> {
        let (ssh, input, output) = remote.start()?;
        let (input, output) = (BufReader::new(Box::new(input) as _), Box::new(output));
        let mut agent =
            Self::greeted(Link { name: remote.to_string(), input, output, ssh: Some(ssh) })?;
        // Whatever it says, its files are not on this host.
        agent.greeting.paths.clear();
        let key = agent.key().fingerprint();
        if keys.find(key).is_err() {
            let other = format!("it holds the key {key}, which is not in the public key file");
            return Err(agent.link.fail(&other));
        }
        Ok(agent)
    }

    pub(crate) fn key(&self) -> &VerifyingKey {
        &self.greeting.key
    }

    /// The key file, if it is on this host.
    pub(crate) fn key_file(&self) -> Option<&Path> {
        self.greeting.paths.first().map(PathBuf::as_path)
    }

    /// The passphrase file and the wrap file of an agent on this host.
    pub(crate) fn protection(&self) -> &[PathBuf] {
        self.greeting.paths.get(1..).unwrap_or_default()
    }

    /// Has `request` signed, and checks the answer against the key that the agent greeted with.
    pub(crate) fn sign(self, request: &Request) -> Result<Signed> {
        let Self { greeting, mut link } = self;
        match Order::Sign(request.clone().into()).send(&mut link.output) {
            // An agent that refuses may hang up early. Its reason is still there to read.
            Ok(()) | Err(evosign::Error::Io { .. }) => {}
            Err(error) => return Err(error.into()),
        }
        let answer = match Answer::receive(&mut link.input, request) {
            Ok(Ok(answer)) => answer,
            Ok(Err(reason)) => return Err(link.fail(&reason)),
            Err(error) => return Err(link.fail(&error.to_string())),
        };
        let checked =
            request.check_answer(&answer.signatures, &TrustedKey::new(greeting.key).into());
        checked.map_err(|error| link.fail(&format!("its answer is refused: {error}")))?;
        Ok(Signed { answer, report: None })
    }

    /// Ends the agent, and waits until it has hung up.
    pub(crate) fn stop(mut self) -> Result<()> {
        Order::Stop.send(&mut self.link.output)?;
        io::copy(&mut self.link.input, &mut io::sink()).ok();
        Ok(())
    }

    fn greeted(mut link: Link) -> Result<Self> {
        match Greeting::receive(&mut link.input) {
            Ok(greeting) => Ok(Self { greeting, link }),
            Err(error) if link.ssh.is_none() => Err(link.fail(&error.to_string())),
            Err(error) => Err(link.fail(&error.to_string()).hint(
                "if ssh itself can log in: the authorized_keys there need restrict,command=\"evosign agent --stdio -k KEY\", and login scripts must print nothing",
            )),
        }
    }
}

impl Link {
    /// Hangs up, and adds whatever ssh has said to `reason`.
    fn fail(self, reason: &str) -> Failure {
        let Self { name, input, output, ssh } = self;
        drop((input, output));
        let said = ssh.map(Ssh::last_words).filter(|words| !words.is_empty());
        let said = said.map(|words| format!("; ssh said: {words}")).unwrap_or_default();
        Failure::new(format!("{name}: {reason}{said}")).with_status(Status::Unable)
    }
}

/// Refuses a socket whose other end is another user's, even root's.
pub(crate) fn check_own_user(socket: &UnixStream) -> io::Result<()> {
    if evosign_sys::peer_user(socket)? == rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"))
}
