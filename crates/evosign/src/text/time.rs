//! Dates and durations in their usual spellings.

use std::time::Duration;

use jiff::fmt::rfc2822;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{Span, SpanRelativeTo, Timestamp};

use crate::{Error, Result};

/// Reads `2027-01-31`, `2027/01/31 14:00`, `2027-01-31T14:00:05+01:00`, a mail header's date,
/// `@` followed by Unix seconds, or `now`.
///
/// Without an offset the time is UTC, so that a file means the same on every machine. Forms like
/// `01/02/2027`, which countries read differently, are refused.
///
/// This is for what a person types. The word `now` is the one input for which it reads the clock.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    if text.trim().eq_ignore_ascii_case("now") {
        return Ok(Timestamp::now());
    }
    parse_fixed_time(text)
}

/// Like [`parse_time`], for a time stored in a file. That must mean the same whenever it is read,
/// so `now` is refused.
pub(crate) fn parse_fixed_time(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let parsed = if let Some(second) = text.strip_prefix('@') {
        second.parse().ok().and_then(|second| Timestamp::from_second(second).ok())
    } else if text.starts_with('-') {
        // A time before the year 0 is printed with a leading minus, and a file that we wrote must
        // read back.
        text.parse().ok()
    } else {
        year_first(text).or_else(|| rfc2822::parse(text).ok().map(|time| time.timestamp()))
    };
    let advice = "write it as 2027-01-31, 2027-01-31T14:00Z or 2027-01-31T14:00+01:00";
    parsed.ok_or_else(|| Error::malformed("time", format!("{text:?}; {advice}")))
}

/// Reads `90s`, `1h30m`, `1 day`, `2w`, `PT12H`, `daily` and the like.
///
/// A day is 24 hours, a month 30 days and a year 365.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let text = text.trim();
    let invalid = |advice| Error::malformed("duration", format!("{text:?}; {advice}"));
    if !text.starts_with(['P', 'p']) && text.ends_with('M') {
        return Err(invalid("write `m` for minutes or `mo` for months"));
    }
    let lower = text.to_ascii_lowercase();
    let spelled = match lower.as_str() {
        "hourly" => "1h",
        "daily" => "1d",
        "weekly" => "1w",
        "monthly" => "1mo",
        "yearly" => "1y",
        other => other,
    };
    // A bare unit, as in `--every day`, means one of it.
    let span = spelled.parse().or_else(|_| format!("1{spelled}").parse());
    let span = span.ok().filter(|_| !spelled.starts_with(['.', ',', ':']));
    span.and_then(fixed_length).ok_or_else(|| invalid("write it as 50ms, 30s, 15m, 12h, 1d or 2w"))
}

fn fixed_length(span: Span) -> Option<Duration> {
    let days = 365 * i64::from(span.get_years()) + 30 * i64::from(span.get_months());
    let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    let days = Duration::from_secs(u64::try_from(days).ok()? * 24 * 60 * 60);
    days.checked_add(rest.try_into().ok()?)
}

fn year_first(text: &str) -> Option<Timestamp> {
    let (date, rest) = text.split_once([' ', 'T', 't']).unwrap_or((text, ""));
    let mut iso = match date.split(['-', '/', '.']).collect::<Vec<_>>()[..] {
        [year, month, day] if year.len() == 4 => format!("{year}-{month:0>2}-{day:0>2}"),
        [compact] => compact.to_owned(),
        _ => return None,
    };
    let time = rest.to_ascii_uppercase().replace(' ', "");
    let time = time.strip_suffix("UTC").or(time.strip_suffix("GMT")).unwrap_or(&time);
    if !time.is_empty() {
        iso.extend([if time.find(':') == Some(1) { "T0" } else { "T" }, time]);
    }
    let pieces = Pieces::parse(&iso).ok()?;
    let offset = match pieces.to_numeric_offset() {
        None if pieces.time_zone_annotation().is_some() => return None,
        offset => offset.unwrap_or(Offset::UTC),
    };
    offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times() {
        let nine: Timestamp = "2027-01-31T09:00:00Z".parse().unwrap();
        for text in [
            "2027-01-31T09:00Z",
            " 2027-01-31 09:00:00 ",
            "2027/1/31 9:00",
            "2027-01-31 09:00 UTC",
            "2027-01-31t10:00+01:00",
            "2027-01-31 04:00:00 -0500",
            "20270131T090000Z",
            "Sun, 31 Jan 2027 10:00:00 +0100",
            "@1801386000",
        ] {
            assert_eq!(parse_time(text).unwrap(), nine, "{text}");
        }
        assert_eq!(parse_time("2027-01-31").unwrap().as_second(), nine.as_second() - 9 * 3600);
        for text in ["01/02/2027", "2027-02-30", "2027-01-31 09:00 CET", "2027-01-31 9:00 PM", ""] {
            assert!(parse_time(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations() {
        for text in
            ["1d", "24h", "1 day", "1D", "P1D", "PT24H", "daily", "day", "23h 60m", "86400s"]
        {
            assert_eq!(parse_duration(text).unwrap().as_secs(), 86_400, "{text}");
        }
        assert_eq!(parse_duration("1.5h").unwrap().as_secs(), 5400);
        assert_eq!(parse_duration("1y 1mo 1w").unwrap().as_secs(), 402 * 86_400);
        for text in ["", "1", "-1d", "1d ago", "1M", ".5h", "soon"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
