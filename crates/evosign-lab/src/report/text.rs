//! A report for a terminal.

use std::fmt;

use evosign::text::escape;
use serde_json::Value;

use super::{Report, Table};

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", escape(&self.title))?;
        self.remarks().iter().try_for_each(|note| writeln!(f, "{}", escape(note)))?;
        self.tables().try_for_each(|table| write!(f, "\n{table}"))?;
        if !self.findings.is_empty() {
            writeln!(f, "\nFindings")?;
        }
        self.findings.iter().try_for_each(|each| {
            let [paper, test, ours] = [&each.paper, &each.test, &each.ours].map(escape);
            writeln!(
                f,
                "\n  {:13}  {paper}\n  {:>13}  {test}\n  {:>13}  {ours}",
                each.verdict(),
                "test:",
                "ours:"
            )
        })
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |cell: &Value| match cell {
            Value::String(text) => escape(text),
            other => other.as_f64().map_or("-".to_owned(), figure),
        };
        let rows = self.rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>());
        let rows: Vec<_> =
            [self.columns.iter().map(escape).collect()].into_iter().chain(rows).collect();
        let columns = (0..self.columns.len()).map(|at| {
            let width = rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
            (width.min(80), self.rows.iter().any(|row| row[at].is_string()))
        });
        let columns: Vec<_> = columns.collect();
        writeln!(f, "{}", escape(&self.title))?;
        rows.iter().try_for_each(|row| {
            let cells = row.iter().zip(&columns).map(|(cell, (width, is_text))| match is_text {
                true => format!("  {cell:width$}"),
                false => format!("  {cell:>width$}"),
            });
            writeln!(f, "{}", cells.collect::<String>().trim_end())
        })
    }
}

/// Three significant digits, or all that stand before the point.
pub(crate) fn figure(number: f64) -> String {
    match number.abs() {
        1e10.. => format!("{number:.2e}"),
        _ if number.fract() == 0.0 => format!("{number:.0}"),
        size => format!("{number:.*}", (2.0 - size.log10().floor()).clamp(0.0, 9.0) as usize),
    }
}
