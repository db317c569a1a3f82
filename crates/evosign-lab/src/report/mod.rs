//! The report that every measurement produces. The text, JSON, CSV and HTML outputs are all made
//! from it.

mod chart;
mod csv;
mod text;

use serde::Serialize;
use serde_json::{Map, Value, json};

pub(crate) use self::csv::{to_csv, without_guard};
pub(crate) use chart::{Chart, Line, Lines, Region, Spread};
pub(crate) use text::figure;

use crate::stats::Summary;

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(serde_json::json!($cell)),*] };
}
pub(crate) use row;

#[derive(Serialize)]
pub struct Report {
    title: String,
    notes: Vec<String>,
    pub(crate) headline: Option<Headline>,
    pub(crate) sections: Vec<Section>,
    pub(crate) findings: Vec<Finding>,
    #[serde(skip)]
    measurements: Vec<Measurement>,
    /// Further fields of the JSON.
    #[serde(skip)]
    pub(crate) fields: Map<String, Value>,
}

/// The answer to the user's question, which the page shows before all else.
#[derive(Serialize)]
pub(crate) struct Headline {
    pub(crate) answer: String,
    /// What the answer costs, in a sentence.
    pub(crate) reason: Option<String>,
    /// A command that acts on the answer.
    pub(crate) command: Option<String>,
    /// What to know before running that command.
    pub(crate) caution: Option<String>,
    /// Drawn beside the answer.
    pub(crate) chart: Option<Chart>,
}

#[derive(Serialize)]
pub(crate) struct Section {
    title: String,
    pub(crate) tables: Vec<Table>,
    pub(crate) charts: Vec<Chart>,
}

#[derive(Serialize)]
pub(crate) struct Table {
    title: String,
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
    /// The indices of the rows that show a failure, which the page marks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<usize>,
    /// The indices of the rows that show what could not be checked, which it marks otherwise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unchecked: Vec<usize>,
}

/// A paper's claim beside what was measured.
#[derive(Serialize)]
pub(crate) struct Finding {
    paper: String,
    /// What has to be so for it to hold.
    test: String,
    ours: String,
    /// `None` for a question that the paper leaves open.
    holds: Option<bool>,
}

/// The times of one operation, in microseconds.
#[derive(Clone, Serialize)]
pub(crate) struct Measurement {
    pub(crate) scheme: String,
    pub(crate) operation: &'static str,
    #[serde(flatten)]
    pub(crate) summary: Summary,
    #[serde(flatten)]
    pub(crate) details: Map<String, Value>,
    samples: Vec<f64>,
}

impl Report {
    pub fn to_json(&self) -> Map<String, Value> {
        let tables: Vec<_> = self.tables().collect();
        let mut fields = self.fields.clone();
        for (name, value) in [
            ("title", json!(self.title)),
            ("notes", json!(self.remarks())),
            ("findings", json!(self.findings)),
            ("tables", json!(tables)),
            ("measurements", json!(self.measurements)),
        ] {
            fields.insert(name.to_owned(), value);
        }
        fields
    }

    /// The report as a self-contained HTML page.
    pub fn to_html(&self) -> String {
        crate::web::page::of_report(self)
    }

    /// Whether a file that begins with `start` is a report in one of the formats written here.
    pub fn is_start_of_one(start: &[u8]) -> bool {
        csv::is_start_of_report(start) || crate::web::page::is_start_of_page(start)
    }

    pub(crate) fn new(title: impl Into<String>) -> Self {
        let (notes, headline, sections, findings, measurements, fields) = Default::default();
        Self { title: title.into(), notes, headline, sections, findings, measurements, fields }
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub(crate) fn section(&mut self, title: impl Into<String>) -> &mut Section {
        self.sections.push(Section { title: title.into(), tables: Vec::new(), charts: Vec::new() });
        self.sections.last_mut().expect("it was just added")
    }

    /// Adds a section with the statistics of `measurements`, and charts of those that `drawn`
    /// selects.
    pub(crate) fn add_measurements(
        &mut self,
        title: &str,
        measurements: Vec<Measurement>,
        drawn: impl Fn(&Measurement) -> bool,
    ) {
        if measurements.is_empty() {
            return;
        }
        let columns =
            "scheme,trials,total,mean,std dev,variance,95% from,95% to,Q1,median,Q3,range,min,max";
        let mut table = Table::new(format!("{title}, microseconds"), columns.split(','));
        for Measurement { scheme, summary, .. } in &measurements {
            let Value::Object(summary) = json!(summary) else { continue };
            table.push([json!(scheme)].into_iter().chain(summary.into_values()).collect());
        }
        let series = measurements.iter().filter(|each| drawn(each)).map(Spread::of).collect();
        let section = self.section(title);
        section.tables.push(table);
        section.charts.push(Chart::Spread { title: title.to_owned(), series });
        self.measurements.extend(measurements);
    }

    /// Adds `measurements` to the exported data, without a table or a chart.
    pub(crate) fn keep(&mut self, measurements: impl IntoIterator<Item = Measurement>) {
        self.measurements.extend(measurements);
    }

    pub(crate) fn find(
        &mut self,
        paper: &str,
        test: &str,
        ours: String,
        holds: impl Into<Option<bool>>,
    ) {
        self.findings.push(Finding {
            paper: paper.into(),
            test: test.into(),
            ours,
            holds: holds.into(),
        });
    }

    /// The notes and then the headline, as the lines that text and JSON give.
    fn remarks(&self) -> Vec<String> {
        let mut lines = self.notes.clone();
        if let Some(Headline { answer, reason, command, caution, .. }) = &self.headline {
            lines.push(match reason {
                Some(reason) => format!("{answer} {reason}"),
                None => answer.clone(),
            });
            lines.extend(command.iter().map(|command| format!("  {command}")));
            lines.extend(caution.clone());
        }
        lines
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.sections.iter().flat_map(|section| &section.tables)
    }
}

impl Table {
    pub(crate) fn new(
        title: impl Into<String>,
        columns: impl IntoIterator<Item: ToString>,
    ) -> Self {
        let columns = columns.into_iter().map(|column| column.to_string()).collect();
        Self {
            title: title.into(),
            columns,
            rows: Vec::new(),
            failures: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    /// A table of `cell(row, column)`, under the heading `corner` for the rows' names.
    pub(crate) fn grid<T: Serialize>(
        title: impl Into<String>,
        corner: &str,
        (rows, columns): (&[impl ToString], &[impl ToString]),
        cell: impl Fn(usize, usize) -> T,
    ) -> Self {
        let names = columns.iter().map(ToString::to_string);
        let mut table = Self::new(title, [corner.to_owned()].into_iter().chain(names));
        for (row, name) in rows.iter().enumerate() {
            let cells = (0..columns.len()).map(|column| json!(cell(row, column)));
            table.push([json!(name.to_string())].into_iter().chain(cells).collect());
        }
        table
    }

    pub(crate) fn push(&mut self, row: Vec<Value>) {
        self.rows.push(row);
    }

    pub(crate) fn push_unchecked(&mut self, row: Vec<Value>) {
        self.unchecked.push(self.rows.len());
        self.push(row);
    }

    pub(crate) fn push_failure(&mut self, row: Vec<Value>) {
        self.failures.push(self.rows.len());
        self.push(row);
    }
}

impl Finding {
    fn verdict(&self) -> &'static str {
        self.holds.map_or("answered", |holds| if holds { "holds" } else { "does not hold" })
    }
}

impl Measurement {
    pub(crate) fn new(scheme: &str, operation: &'static str, samples: Vec<f64>) -> Self {
        let summary = Summary::of(&samples);
        Self { scheme: scheme.to_owned(), operation, summary, details: Map::new(), samples }
    }

    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.details.insert(name.to_owned(), json!(value));
        self
    }
}
