//! `evosign kes status`: how long a pool's operational certificate still lasts.

use std::path::PathBuf;
use std::time::Duration;

use evosign::Timestamp;
use evosign::cardano::{CertificateStatus, Genesis, OperationalCertificate, Validity};
use evosign::text::parse_duration;

use super::given_key::GivenKey;
use super::{read_certificate, read_genesis};
use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::report::Report;

/// How many slots `--slot` may be from the clock without a warning: an hour on the public networks.
const USUAL_LAG: u64 = 3600;
pub(super) const RENEW: &str =
    "make a new KES key, and issue a certificate for it from the current period";

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if the certificate is valid, 3 if it ends within --warn-within, 1 if it has ended, has not begun or cannot be used with the key, and 2 if that could not be checked."
)]
pub(crate) struct ShowStatus {
    /// The pool's operational certificate
    #[arg(long, value_name = "FILE")]
    opcert: PathBuf,

    /// The network's shelley-genesis.json
    #[arg(long, value_name = "FILE")]
    genesis: PathBuf,

    /// Also check that the certificate is for this key: a kes.vkey, the node's kes.skey, or an
    /// evosign public key file with one Cardano key
    #[arg(short, long, value_name = "KEY")]
    public_key: Option<PathBuf>,

    /// The current slot, as `cardano-cli query tip` gives it [default: by the clock, on mainnet,
    /// preprod and preview]
    #[arg(long, value_name = "N")]
    slot: Option<u64>,

    /// Exit with 3 if the certificate ends within this time
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = parse_duration)]
    warn_within: Duration,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl ShowStatus {
    pub(crate) fn run(self) -> Status {
        let mut report = Report::default();
        let failure = self.check(&mut report).err();
        let name = failure.as_ref().map_or("valid", |failure| failure.kind.unwrap_or("error"));
        let title = match name {
            "valid" => "valid certificate".to_owned(),
            "error" => "NOT CHECKED".to_owned(),
            _ => name.replace('-', " ").to_uppercase(),
        };
        report.title(format_args!("{}: {title}", self.opcert.display()));
        report.field("file", self.opcert.to_string_lossy()).field("status", name);
        let exit = failure.as_ref().map_or(Status::Done, |failure| failure.status);
        // A certificate that ends soon is still valid, so that is a warning and not an error.
        let (warning, error) =
            if exit == Status::Incomplete { (failure, None) } else { (None, failure) };
        report.warn(warning.map(|warning| warning.with_hint()));
        report.field("error", error.as_ref().map(|error| error.message.as_str()));
        let printed = report.print(self.json).map_or_else(|it| it.print(), |()| Status::Done);
        error.as_ref().map_or(exit, Failure::print).max(printed)
    }

    fn check(&self, report: &mut Report) -> Result<()> {
        input::check_stdin_once([&self.opcert, &self.genesis].into_iter().chain(&self.public_key))?;
        let certificate = read_certificate(&self.opcert)?;
        let genesis = read_genesis(&self.genesis)?;
        let key = self.public_key.as_deref().map(GivenKey::read).transpose()?;
        let now = Timestamp::from_second(Timestamp::now().as_second()).expect("it is a time");
        let slot = self.current_slot(&genesis, now, report)?;
        let status = genesis.status(&certificate, slot, now);

        report.line(
            "network",
            genesis.network().unwrap_or("unknown: dates count from --slot as now"),
        );
        report.field("network", genesis.network()).number("slot", slot);
        describe(&certificate, &status, report);
        if let Some(key) = &key {
            key.check(&certificate, &status).map_err(|failure| {
                failure.concerning(&self.opcert).with_status(Status::Rejected)
            })?;
        }
        self.judge(&certificate, &status)?;
        match key.and_then(|key| key.early_retirement(&certificate, &status, self.warn_within)) {
            None => Ok(()),
            Some(period) => {
                Err(Failure::new(format!("its key is retired from period {period} on"))
                    .concerning(&self.opcert)
                    .with_status(Status::Incomplete)
                    .with_kind("expiring")
                    .hint(RENEW))
            }
        }
    }

    fn current_slot(&self, genesis: &Genesis, now: Timestamp, report: &mut Report) -> Result<u64> {
        match (self.slot, genesis.slot_at(now), genesis.network()) {
            (Some(given), Some(by_clock), _) if given.abs_diff(by_clock) > USUAL_LAG => {
                report.warn([format!(
                    "this is the status in slot {given}, but by the clock the network is in slot {by_clock}"
                )]);
                Ok(given)
            }
            (Some(slot), ..) | (None, Some(slot), _) => Ok(slot),
            (None, None, Some(network)) => {
                Err(Failure::new(format!("the clock says {now}, which is before {network} began"))
                    .hint("set the clock, or give --slot"))
            }
            (None, None, None) => Err(Failure::new(
                "the current slot is unknown: this is not mainnet, preprod or preview, and a genesis file does not say how long Byron's longer slots went on",
            )
            .concerning(&self.genesis)
            .hint("give --slot, from `cardano-cli query tip` on a node that is in sync")),
        }
    }

    /// Fails unless the certificate is valid, and stays so for longer than `--warn-within`.
    fn judge(
        &self,
        certificate: &OperationalCertificate,
        status: &CertificateStatus,
    ) -> Result<()> {
        let (start, end) =
            (dated(certificate.start_period, status.start), dated(status.end_period, status.end));
        let (kind, exit, message, hint) = match status.validity {
            Validity::Valid if status.time_left > self.warn_within => return Ok(()),
            Validity::Valid => {
                let message = format!("it ends in {}, at period {end}", in_words(status.time_left));
                ("expiring", Status::Incomplete, message, RENEW)
            }
            Validity::Expired => {
                ("expired", Status::Rejected, format!("it ended at period {end}"), RENEW)
            }
            Validity::NotYetValid => (
                "not-yet-valid",
                Status::Rejected,
                format!(
                    "it starts at period {start}, and the chain is in period {}",
                    status.period
                ),
                "no block under it counts until then; check that it is for this network, and the --kes-period that it was issued with",
            ),
        };
        let failure = Failure::new(message).concerning(&self.opcert).with_status(exit).hint(hint);
        Err(failure.with_kind(kind))
    }
}

fn describe(certificate: &OperationalCertificate, status: &CertificateStatus, report: &mut Report) {
    report.line("current period", status.period.to_string()).field("chain_period", status.period);
    report.line("starts at period", dated(certificate.start_period, status.start));
    report.field("start_period", certificate.start_period);
    report.line("ends at period", dated(status.end_period, status.end));
    report.field("end_period", status.end_period);
    report.field("start", status.start.map(|time| time.to_string()));
    report.field("end", status.end.map(|time| time.to_string()));

    // Nothing is left of a certificate that cannot be used now, so a gauge on these also alerts.
    let is_valid = status.validity == Validity::Valid;
    let periods_left = if is_valid { status.end_period - status.period } else { 0 };
    let time_left = if is_valid { status.time_left } else { Duration::ZERO };
    if is_valid {
        report.number("periods_left", periods_left).line("time left", in_words(time_left));
    }
    report.field("periods_left", periods_left).field("seconds_left", time_left.as_secs());
    report.text("kes_key", hex::encode(certificate.kes_key));
    report.text("cold_key", hex::encode(certificate.cold_key));
    report.line("issue_counter", certificate.counter.to_string());
    report.field("counter", certificate.counter);
}

/// A period's number, with the time at which it begins.
fn dated(period: u64, start: Option<Timestamp>) -> String {
    start.map_or(period.to_string(), |start| format!("{period} ({start})"))
}

fn in_words(time: Duration) -> String {
    let minutes = time.as_secs() / 60;
    match (minutes / (24 * 60), minutes / 60 % 24) {
        (0, 0) => format!("{minutes}m {}s", time.as_secs() % 60),
        (0, hours) => format!("{hours}h {}m", minutes % 60),
        (days, hours) => format!("{days}d {hours}h"),
    }
}
