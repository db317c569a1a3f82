//! Proven lines, for people and as JSON.

use evosign::Timestamp;
use evosign::log::ProvenLine;
use evosign::text::escape;
use regex::bytes::Regex;
use serde_json::{Map, Value, json};

/// An entry of the journal that was sealed more than this many seconds after its own time is marked.
const LATE_SECONDS: i64 = 3600;

/// Whether `line` matches `pattern`: its text without its end or, in the journal, one of its fields.
pub(super) fn matches(pattern: &Regex, line: &ProvenLine) -> bool {
    match line.journal_fields() {
        Some(fields) => {
            fields.iter().any(|(name, value)| pattern.is_match(&[name, &b"="[..], value].concat()))
        }
        None => pattern.is_match(without_end(line)),
    }
}

pub(super) fn without_end(line: &ProvenLine) -> &[u8] {
    line.text
        .strip_suffix(b"\n")
        .map_or(&line.text, |text| text.strip_suffix(b"\r").unwrap_or(text))
}

/// The line with its place and its seal's time, escaped for a terminal.
pub(super) fn plain(line: &ProvenLine) -> String {
    format!("{}:{}  {:.0}  {}\n", log_of(line), line.number, line.claimed_time, readable(line))
}

/// The path of the line's log. For a journal file it leaves out most of the id.
pub(super) fn log_of(line: &ProvenLine) -> String {
    let path = escape(line.path.as_os_str().as_encoded_bytes());
    match path.rsplit_once('/').filter(|_| line.journal_fields().is_some()) {
        Some((file, id)) => format!("{file}/{id:.8}"),
        None => path,
    }
}

/// The line's text, escaped. An entry of the journal looks much as `journalctl` shows it.
pub(super) fn readable(line: &ProvenLine) -> String {
    let Some(fields) = line.journal_fields() else {
        let remark = if line.text.ends_with(b"\n") { "" } else { "  [the line may go on]" };
        return escape(without_end(line)) + remark;
    };
    let field = |name: &str| {
        fields.iter().find(|(own, _)| own == name.as_bytes()).map(|(_, value)| escape(value))
    };
    let time = field("__REALTIME_TIMESTAMP")
        .and_then(|time| Timestamp::from_microsecond(time.parse().ok()?).ok());
    let is_late =
        time.is_some_and(|time| line.claimed_time.duration_since(time).as_secs() > LATE_SECONDS);
    let remark = if is_late { "[sealed much later] " } else { "" };
    let time = time.map_or_else(String::new, |time| format!("{time:.6} "));
    let program = field("SYSLOG_IDENTIFIER").or_else(|| field("_COMM")).unwrap_or_default();
    let process = field("_PID").map_or_else(String::new, |id| format!("[{id}]"));
    format!("{remark}{time}{program}{process}: {}", field("MESSAGE").unwrap_or_default())
}

pub(super) fn as_json(line: &ProvenLine) -> Value {
    let text = without_end(line);
    let mut json = json!({
        "log": line.path.to_string_lossy(),
        "line_number": line.number,
        "period": line.period,
        "time": line.claimed_time.to_string(),
        "line": String::from_utf8_lossy(text),
        "complete": line.text.ends_with(b"\n"),
        "sealed_late": line.sealed_late,
    });
    if str::from_utf8(text).is_err() {
        json["line_hex"] = hex::encode(&line.text).into();
    }
    if let Some(fields) = line.journal_fields() {
        let mut by_name = Map::new();
        for (name, value) in &fields {
            let values = by_name.entry(String::from_utf8_lossy(name)).or_insert(json!([]));
            values
                .as_array_mut()
                .expect("it is made as one")
                .push(String::from_utf8_lossy(value).into());
        }
        json["fields"] = by_name.into();
    }
    json
}
