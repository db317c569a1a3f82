//! `--metrics` and `--stats-every`. Each has a thread of its own, so that no packet waits for a
//! slow reader.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use evosign_server::{Door, Health, Log};

use super::figures::Figures;
use super::link::parse_address;
use crate::failure::{Failure, Result};
use crate::running::parse_positive;
use crate::{output, say};

/// A relay brings its figures up to date no more often.
const REFRESH: Duration = Duration::from_millis(50);
const CONNECTION_LIFETIME: Duration = Duration::from_secs(45);

#[derive(clap::Args)]
pub(super) struct MonitorArgs {
    /// Serve counters for Prometheus at http://ADDR/metrics. They ask for no password
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    metrics: Option<SocketAddr>,

    /// Print the counters this often, and at the end, each time as a line of JSON
    #[arg(long, value_name = "DURATION", value_parser = parse_positive)]
    stats_every: Option<Duration>,
}

/// The arguments, once it is known that they can be served.
pub(super) struct Prepared {
    listener: Option<TcpListener>,
    stats_every: Option<Duration>,
}

pub(super) struct Monitor {
    figures: Arc<Mutex<Figures>>,
    health: Arc<Health>,
    refreshed: Instant,
    /// Dropping the sender makes the thread print a last line and end.
    printer: Option<(Sender<()>, std::thread::JoinHandle<()>)>,
}

impl MonitorArgs {
    /// Takes the address. Call this before anything that cannot be undone.
    pub(super) fn prepare(&self) -> Result<Prepared> {
        let bind = |address| {
            TcpListener::bind(address).map_err(|error| {
                Failure::new(format!("cannot serve metrics on {address}: {error}"))
            })
        };
        Ok(Prepared {
            listener: self.metrics.map(bind).transpose()?,
            stats_every: self.stats_every,
        })
    }
}

impl Prepared {
    /// The lines of JSON go to standard output, unless the relay `leaves_stdout` to its data.
    pub(super) fn start(self, figures: Figures, leaves_stdout: bool) -> Result<Monitor> {
        let failed = |error: io::Error| Failure::new(format!("cannot start the counters: {error}"));
        let mut monitor = Monitor {
            figures: Arc::new(Mutex::new(figures)),
            health: Arc::default(),
            refreshed: Instant::now(),
            printer: None,
        };
        monitor.health.report(true);
        if let Some(listener) = self.listener {
            monitor.serve(listener).map_err(failed)?;
        }
        if let Some(interval) = self.stats_every {
            monitor.print_every(interval, leaves_stdout).map_err(failed)?;
        }
        Ok(monitor)
    }
}

impl Monitor {
    /// Shows that the relay is alive, and takes its `figures` if they are due. Call it often.
    pub(super) fn refresh(&mut self, figures: impl FnOnce() -> Figures) {
        if self.refreshed.elapsed() >= REFRESH {
            self.set(figures());
        }
    }

    /// Prints the last line, if lines are wanted.
    pub(super) fn finish(mut self, figures: Figures) {
        self.set(figures);
        if let Some((stop, thread)) = self.printer.take() {
            drop(stop);
            thread.join().ok();
        }
    }

    fn set(&mut self, figures: Figures) {
        *self.figures.lock().unwrap_or_else(PoisonError::into_inner) = figures;
        self.health.report(true);
        self.refreshed = Instant::now();
    }

    /// Returns a function that gives the latest figures, on any thread.
    fn reader(&self) -> impl Fn() -> Figures + Clone + Send + Sync + 'static {
        let figures = Arc::clone(&self.figures);
        move || figures.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Serves until the process ends.
    fn serve(&self, listener: TcpListener) -> io::Result<()> {
        say::note(format_args!("metrics at http://{}/metrics", listener.local_addr()?));
        let latest = self.reader();
        let routes =
            evosign_server::metrics::routes(Arc::clone(&self.health), move || latest().metrics());
        let door = Door { listener, tls: None, anonymous_lifetime: CONNECTION_LIFETIME };
        let log = Log::start(|line| say::warning(line))?;
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = evosign_server::listen::<()>(door, routes, |_| None, log, || false)
            {
                say::warning(format_args!("the metrics are no longer served: {error}"));
            }
        })?;
        Ok(())
    }

    fn print_every(&mut self, interval: Duration, leaves_stdout: bool) -> io::Result<()> {
        let ((stop, stopped), latest) = (mpsc::channel(), self.reader());
        let thread = std::thread::Builder::new().spawn(move || {
            loop {
                let is_last = stopped.recv_timeout(interval) != Err(RecvTimeoutError::Timeout);
                let line = latest().json_line();
                if leaves_stdout {
                    say::to_stderr(&line);
                } else if let Err(failure) = output::print(line) {
                    return say::warning(format_args!("no more counters: {}", failure.message));
                }
                if is_last {
                    return;
                }
            }
        })?;
        self.printer = Some((stop, thread));
        Ok(())
    }
}
