//! CSV in which text stays text, whatever spreadsheet opens it.

use csv::{QuoteStyle, Terminator, WriterBuilder};
use serde_json::{Value, json};

use super::{Report, row};

impl Report {
    /// A row for each measurement, with its statistics.
    pub fn measurements_to_csv(&self) -> String {
        let fields = self.measurements.iter().filter_map(|measurement| match json!(measurement) {
            Value::Object(mut fields) => fields.shift_remove("samples").map(|_| fields),
            _ => None,
        });
        let mut fields = fields.peekable();
        let columns = fields.peek().map(|first| first.keys().map(|key| json!(key)).collect());
        to_csv(columns.into_iter().chain(fields.map(|fields| fields.into_values().collect())))
    }

    /// A row for each cell of each table, and for each part of each finding.
    pub fn tables_to_csv(&self) -> String {
        let mut rows = vec![row!["table", "row", "column", "value"]];
        for table in self.tables() {
            for cells in &table.rows {
                let named = table.columns.iter().zip(cells).skip(1);
                rows.extend(named.map(|(column, cell)| row![table.title, cells[0], column, cell]));
            }
        }
        for each in &self.findings {
            let parts = [("test", &*each.test), ("ours", &each.ours), ("verdict", each.verdict())];
            rows.extend(parts.map(|(column, text)| row!["Findings", each.paper, column, text]));
        }
        to_csv(rows)
    }

    /// A row for each time that was taken. Names repeat, so each says which measurement it is of.
    pub fn samples_to_csv(&self) -> String {
        let rows = self.measurements.iter().zip(1..).flat_map(|(each, number)| {
            let bits = each.details.get("bits");
            each.samples
                .iter()
                .map(move |time| row![each.scheme, each.operation, time, bits, number])
        });
        let header = row!["scheme", "operation", "microseconds", "bits", "measurement"];
        to_csv([header].into_iter().chain(rows))
    }
}

/// Whether `start` has the header of one of the three files above. Spreadsheets and the page put a
/// byte-order mark before it.
pub(super) fn is_start_of_report(start: &[u8]) -> bool {
    const HEADERS: [&str; 3] = [
        "scheme,operation,trials,total,",
        "table,row,column,value",
        "scheme,operation,microseconds,",
    ];
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
    HEADERS.iter().any(|header| start.starts_with(header.as_bytes()))
}

pub(crate) fn to_csv(rows: impl IntoIterator<Item = Vec<Value>>) -> String {
    let mut csv = Vec::new();
    for row in rows {
        let cells = row.iter().map(|cell| match cell {
            Value::Null => String::new(),
            Value::String(text) => as_text(text),
            other => other.to_string(),
        });
        let cells: Vec<_> = cells.collect();
        // Some countries' spreadsheets also split cells at semicolons and tabs, so quote the text
        // in a row that has one.
        let has_other_separator = cells.iter().any(|cell| cell.contains([';', '\t']));
        let style =
            if has_other_separator { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
        let mut writer = WriterBuilder::new()
            .terminator(Terminator::CRLF)
            .quote_style(style)
            .from_writer(&mut csv);
        writer.write_record(cells).expect("a vector always has room");
    }
    String::from_utf8_lossy(&csv).into()
}

/// Puts an apostrophe before what a spreadsheet would take for a formula.
fn as_text(text: &str) -> String {
    if is_like_a_formula(text) { format!("'{text}") } else { text.to_owned() }
}

/// Undoes [`as_text`].
pub(crate) fn without_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_like_a_formula(text)).unwrap_or(cell)
}

fn is_like_a_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}
