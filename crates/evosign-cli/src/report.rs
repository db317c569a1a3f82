//! A result, printed as aligned lines for people or as one line of JSON for programs.

use std::fmt::{Display, Write};

use evosign::text::escape;
use serde_json::{Map, Value};

use crate::failure::Result;
use crate::{output, say};

#[derive(Clone, Default)]
pub(crate) struct Report {
    title: Option<String>,
    lines: Vec<(&'static str, String)>,
    fields: Map<String, Value>,
    warnings: Vec<String>,
    on_stderr: bool,
}

impl Report {
    /// Sets the heading of the output for people. JSON leaves it out.
    pub(crate) fn title(&mut self, title: impl Display) -> &mut Self {
        self.title = Some(escape(title.to_string()));
        self
    }

    /// Adds a line to the output for people. JSON leaves it out.
    pub(crate) fn line(&mut self, label: &'static str, text: impl AsRef<[u8]>) -> &mut Self {
        self.lines.push((label, escape(text)));
        self
    }

    /// Adds a field to the JSON. The output for people leaves it out.
    pub(crate) fn field(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.fields.insert(name.to_owned(), value.into());
        self
    }

    /// Adds `text` both as a line for people and as a JSON field, under the same name.
    pub(crate) fn text(&mut self, name: &'static str, text: impl Display) -> &mut Self {
        self.line(name, text.to_string()).field(name, text.to_string())
    }

    /// Like [`text`](Self::text), but people see `label` while the JSON field keeps its `name`,
    /// which can never change.
    pub(crate) fn labelled(
        &mut self,
        label: &'static str,
        name: &str,
        text: impl Display,
    ) -> &mut Self {
        self.line(label, text.to_string()).field(name, text.to_string())
    }

    /// Adds `number` both as a line for people and as a JSON field, under the same name.
    pub(crate) fn number(&mut self, name: &'static str, number: u64) -> &mut Self {
        self.line(name, number.to_string()).field(name, number)
    }

    /// Drops the lines added so far from the output for people. The JSON fields stay.
    pub(crate) fn clear_lines(&mut self) {
        self.lines.clear();
    }

    /// Adds the lines of `other`, after a blank one.
    pub(crate) fn append_lines(&mut self, other: Self) {
        self.line("", "").lines.extend(other.lines);
    }

    pub(crate) fn warn(&mut self, warnings: impl IntoIterator<Item = String>) -> &mut Self {
        self.warnings.extend(warnings);
        self
    }

    /// Prints the report on stderr. Call this when the command writes its data to stdout.
    pub(crate) fn leave_stdout(&mut self) {
        self.on_stderr = true;
    }

    pub(crate) fn fields(&self) -> Value {
        self.fields.clone().into()
    }

    /// Prints the report. Warnings always go to stderr, and with `json` into the JSON as well.
    pub(crate) fn print(&self, json: bool) -> Result<()> {
        let text = self.render(json);
        let printed = match self.on_stderr {
            true => {
                say::escaped(&text);
                Ok(())
            }
            false => output::print(text),
        };
        self.warnings.iter().for_each(say::warning);
        printed
    }

    /// What [`print`](Self::print) writes, apart from the warnings on stderr.
    pub(crate) fn render(&self, json: bool) -> String {
        if json { self.json() } else { self.plain() }
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn has_warnings(&self) -> bool {
        !self.warnings.is_empty()
    }

    fn plain(&self) -> String {
        let indent = if self.title.is_some() { "  " } else { "" };
        let width = self.lines.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        let lines = self.lines.iter().map(|(label, text)| match label.replace('_', " ") {
            label if label.is_empty() => "\n".to_owned(),
            label => format!("{indent}{label:width$}  {text}\n"),
        });
        self.title.iter().map(|title| format!("{title}\n")).chain(lines).collect()
    }

    fn json(&self) -> String {
        let mut fields = self.fields.clone();
        fields.insert("warnings".to_owned(), self.warnings.clone().into());
        // JSON lets through characters that a terminal acts on. Escaped, they parse the same.
        let mut json = String::new();
        for c in Value::from(fields).to_string().chars() {
            if matches!(c, ' '..='~') || escape(c.to_string()) == c.to_string() {
                json.push(c);
            } else {
                write!(json, "\\u{:04x}", u32::from(c)).expect("a string always has room");
            }
        }
        json + "\n"
    }
}
