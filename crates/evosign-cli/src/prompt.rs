//! Asks for a passphrase on the controlling terminal, wherever stdin and stderr lead.

use std::fs::File;
use std::io::{self, Read, Write};

use rustix::process::{Signal, kill_current_process_group};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use zeroize::Zeroizing;

/// The longest line that a terminal delivers.
const MAX_LINE_LEN: usize = 4096;

pub(crate) struct Terminal(File);

/// While this lives, the terminal shows nothing that is typed.
struct Hidden<'a> {
    terminal: &'a File,
    usual: Termios,
}

impl Terminal {
    /// `None` without a controlling terminal, as under cron or systemd.
    pub(crate) fn open() -> Option<Self> {
        File::options().read(true).write(true).open("/dev/tty").ok().map(Self)
    }

    /// Asks `question`, and reads one line without echoing it. After Ctrl-Z and `fg` it asks again.
    pub(crate) fn ask(&self, question: &str) -> io::Result<Zeroizing<Vec<u8>>> {
        let mut terminal = &self.0;
        loop {
            let hidden = Hidden::start(terminal)?;
            terminal.write_all(question.as_bytes())?;
            let mut line = Zeroizing::new(vec![0; MAX_LINE_LEN]);
            let len = terminal.read(&mut line)?;
            line.truncate(len);
            let signal = line.last().and_then(|key| hidden.signal_of(*key));
            drop(hidden);
            terminal.write_all(b"\n")?;
            match signal {
                Some(Signal::TSTP) => kill_current_process_group(Signal::TSTP)?,
                Some(signal) => {
                    kill_current_process_group(signal)?;
                    return Err(io::ErrorKind::Interrupted.into());
                }
                None => return Ok(line),
            }
        }
    }
}

impl<'a> Hidden<'a> {
    /// Turns echo off. Ctrl-C and Ctrl-Z then end the line instead of sending their signals, so
    /// that `ask` can restore the terminal first and send the signal itself.
    fn start(terminal: &'a File) -> io::Result<Self> {
        // In a background job, this stops the process until it is in the foreground. Otherwise we
        // would save the shell's terminal settings, and later restore those.
        termios::tcdrain(terminal)?;
        let usual = termios::tcgetattr(terminal)?;
        let mut hidden = usual.clone();
        hidden.local_modes.remove(LocalModes::ECHO | LocalModes::ECHONL | LocalModes::ISIG);
        hidden.local_modes.insert(LocalModes::ICANON | LocalModes::IEXTEN);
        hidden.input_modes.insert(termios::InputModes::ICRNL);
        hidden.special_codes[SpecialCodeIndex::VEOL] = usual.special_codes[SpecialCodeIndex::VINTR];
        hidden.special_codes[SpecialCodeIndex::VEOL2] =
            usual.special_codes[SpecialCodeIndex::VSUSP];
        termios::tcsetattr(terminal, OptionalActions::Now, &hidden)?;
        Ok(Self { terminal, usual })
    }

    fn signal_of(&self, key: u8) -> Option<Signal> {
        let keys =
            [(SpecialCodeIndex::VINTR, Signal::INT), (SpecialCodeIndex::VSUSP, Signal::TSTP)];
        keys.into_iter()
            .find(|(index, _)| self.usual.special_codes[*index] == key)
            .map(|(_, signal)| signal)
    }
}

impl Drop for Hidden<'_> {
    fn drop(&mut self) {
        termios::tcsetattr(self.terminal, OptionalActions::Now, &self.usual).ok();
    }
}
