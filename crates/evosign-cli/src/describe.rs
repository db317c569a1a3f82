//! How keys, periods and statements are put into words and JSON, the same in every command.

use evosign::file::Statement;
use evosign::{Theft, Timestamp, TrustedKey, VerifyingKey, cardano};
use jiff::SignedDuration;

use crate::report::Report;

const DAY: u64 = 24 * 60 * 60;

/// A period's number, with its dates if it has any.
pub(crate) fn period(key: &VerifyingKey, period: u64) -> String {
    match [0, 1].map(|later| start_of(key, period.saturating_add(later))) {
        _ if period >= key.scheme().periods() => format!("{period} (past the last)"),
        [Some(start), Some(end)] => format!("{period} ({start} to {end})"),
        _ => period.to_string(),
    }
}

/// Warnings for the owner of a key that is at period `at`: it is used up, off its schedule, or near
/// its end.
pub(crate) fn key_warnings(key: &VerifyingKey, at: u64) -> Vec<String> {
    let periods = key.scheme().periods();
    let left = periods.saturating_sub(at);
    if left == 0 {
        return vec![
            "the key is used up: its secret is wiped, and its signatures stay valid".into(),
        ];
    }
    let mut warnings = Vec::new();
    let mut margin = 1000;
    if let Some(schedule) = key.schedule() {
        margin = (90 * DAY / schedule.every().as_secs()).max(2);
        let due = schedule.period_at(Timestamp::now());
        if due >= periods {
            warnings.push("the key's schedule has ended: `evosign evolve` wipes it".to_owned());
        } else if schedule.start() > Timestamp::now() {
            warnings.push(format!("the key's schedule begins only at {}", schedule.start()));
        } else if due > at {
            warnings.push(format!(
                "the key is behind its schedule, at period {at} when the clock is in {due}: until \
                 `evosign evolve` runs, a thief could sign for the periods in between"
            ));
        } else if due < at {
            warnings.push(format!(
                "the key is ahead of its schedule, at period {at} when the clock is in {due}"
            ));
        }
    }
    if at > 0 && left <= margin.min(periods.div_ceil(10)) {
        let until = start_of(key, periods).map(|end| format!(", until {end}")).unwrap_or_default();
        warnings.push(format!("the key is near its end: {left} of {periods} periods left{until}"));
    }
    warnings
}

pub(crate) fn weakness(key: &VerifyingKey) -> Option<String> {
    key.scheme().weakness().map(str::to_owned)
}

fn start_of(key: &VerifyingKey, period: u64) -> Option<String> {
    key.schedule()?.start_of(period).map(|time| time.to_string())
}

impl Report {
    /// Adds a public key's fingerprint, scheme and schedule.
    pub(crate) fn key(&mut self, key: &VerifyingKey) -> &mut Self {
        let periods = key.scheme().periods();
        self.text("fingerprint", key.fingerprint()).text("scheme", key.scheme());
        if let Ok(kes_key) = cardano::verification_key(key) {
            self.text("kes_key", hex::encode(kes_key));
        }
        self.number("periods", periods).warn(weakness(key));
        let (start, end) = (start_of(key, 0), start_of(key, periods));
        let every = key.schedule().map(|schedule| schedule.every().as_secs());
        if let (Some(start), Some(every)) = (&start, every) {
            let length = match every % DAY {
                0 => format!("{}d", every / DAY),
                _ => {
                    format!("{:#}", SignedDuration::from_secs(every.try_into().unwrap_or(i64::MAX)))
                }
            };
            let end = end.as_deref().unwrap_or("beyond the year 9999");
            self.line("schedule", format!("every {length} from {start} to {end}"));
        }
        self.field("every_seconds", every).field("start", start).field("end", end)
    }

    pub(crate) fn period(&mut self, key: &VerifyingKey, at: u64) -> &mut Self {
        let dated = |period| start_of(key, period).filter(|_| at < key.scheme().periods());
        self.line("period", period(key, at)).field("period", at);
        self.field("period_start", dated(at)).field("period_end", dated(at.saturating_add(1)))
    }

    /// Adds a secret key that is at period `at`, and any warnings about it.
    pub(crate) fn secret_key(&mut self, key: &VerifyingKey, at: u64) -> &mut Self {
        let used_up = at >= key.scheme().periods();
        self.key(key).period(key, at).field("used_up", used_up).warn(key_warnings(key, at))
    }

    /// Adds the key's name, theft and retirement, as the verifier's public key file records them.
    pub(crate) fn trust(&mut self, trusted: &TrustedKey) -> &mut Self {
        if let Some(name) = trusted.name() {
            self.line("key_name", name);
        }
        if let Some(stolen_at) = trusted.stolen_at() {
            self.line("stolen_at", format!("period {}", period(trusted.key(), stolen_at)));
        }
        if let Some(retired_at) = trusted.retired_at() {
            self.line("retired_at", format!("period {}", period(trusted.key(), retired_at)));
        }
        if let Some(Theft::Time(time)) = trusted.theft() {
            self.text("assumes", format_args!("that the key had evolved on schedule until {time}"));
        }
        self.field("key_name", trusted.name()).field("stolen_at", trusted.stolen_at());
        self.field("retired_at", trusted.retired_at())
    }

    pub(crate) fn statement(&mut self, statement: &Statement) -> &mut Self {
        let (name, comment) = (statement.name(), statement.comment());
        for (label, text) in [("name", name), ("comment", comment.as_bytes())] {
            if !text.is_empty() {
                self.line(label, text);
            }
            self.field(label, String::from_utf8_lossy(text));
        }
        self.claimed_time(statement.claimed_time()).field("digest", statement.digest().to_string())
    }

    pub(crate) fn claimed_time(&mut self, time: Timestamp) -> &mut Self {
        self.line("time", format!("{time} (the signer's claim)")).field("time", time.to_string())
    }
}
