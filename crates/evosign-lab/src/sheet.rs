//! Lists and tables, as editors and spreadsheets save them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::report::without_guard;
use crate::{Error, Result};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down a header may stand.
const MOST_TITLE_ROWS: usize = 100;

pub(crate) struct Text {
    /// With `\n` for every line end.
    pub(crate) text: String,
    /// The file was no Unicode, so its encoding is a guess.
    pub(crate) is_guessed: bool,
}

/// The rows below a header. Empty ones, and repeats of the header, are left out.
pub(crate) struct Sheet {
    pub(crate) delimiter: u8,
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Row {
    pub(crate) line: u64,
    /// Without the empty ones at the end.
    pub(crate) cells: Vec<String>,
}

impl Text {
    pub(crate) fn decode(file: &[u8]) -> Result<Self> {
        let (encoding, mark_len) = Encoding::for_bom(file).unwrap_or(match file {
            [1..=255, 0, ..] => (UTF_16LE, 0),
            [0, 1..=255, ..] => (UTF_16BE, 0),
            _ if str::from_utf8(file).is_ok() => (UTF_8, 0),
            _ => (WINDOWS_1252, 0),
        });
        let text = encoding.decode_without_bom_handling_and_without_replacement(&file[mark_len..]);
        let text = text.filter(|text| !text.contains('\0')).ok_or_else(|| {
            Error::new("it is not text; from a spreadsheet, save it as CSV in UTF-8")
        })?;
        let text = text.trim_end_matches('\u{1a}').replace("\r\r\n", "\n").replace("\r\n", "\n");
        let text = text.replace('\r', "\n").replace('\u{feff}', "");
        Ok(Self { text, is_guessed: encoding == WINDOWS_1252 })
    }
}

impl Sheet {
    /// Finds the first row that names all of `columns`, and the delimiter with which it does.
    pub(crate) fn find(text: &str, columns: &[&str]) -> Option<Self> {
        let found = DELIMITERS.into_iter().filter_map(|delimiter| {
            let is_header = |row: &Row| {
                columns.iter().all(|column| row.cells.iter().any(|cell| name_of(cell) == *column))
            };
            // Line by line, so that a stray quote in a title swallows nothing.
            let lines = text.split_inclusive('\n').take(MOST_TITLE_ROWS);
            let at = lines.clone().position(|line| rows(line, delimiter).iter().any(is_header))?;
            let start: usize = lines.take(at).map(str::len).sum();
            let mut rows = rows(&text[start..], delimiter);
            rows.iter_mut().for_each(|row| row.line += at as u64);
            let header = rows.remove(0).cells;
            rows.retain(|row| row.cells != header);
            Some(Self { delimiter, header, rows })
        });
        found.min_by_key(|sheet| std::cmp::Reverse(sheet.header.len()))
    }

    pub(crate) fn column(&self, name: &str) -> Result<Option<usize>> {
        let mut found = (0..self.header.len()).filter(|at| name_of(&self.header[*at]) == name);
        match (found.next(), found.next()) {
            (_, Some(_)) => Err(Error::new(format!("it has two columns for {name}"))),
            (first, None) => Ok(first),
        }
    }
}

impl Row {
    pub(crate) fn cell(&self, column: Option<usize>) -> &str {
        column.and_then(|at| self.cells.get(at)).map_or("", |cell| without_guard(cell))
    }

    pub(crate) fn error<R: std::fmt::Display>(&self, reason: R) -> Error {
        Error::new(format!("line {}: {reason}", self.line))
    }
}

pub(crate) fn rows(text: &str, delimiter: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).delimiter(delimiter);
    // Text that is in memory, and UTF-8, gives no errors.
    let rows = reader.from_reader(text.as_bytes()).into_records().flatten().map(|record| {
        let mut cells: Vec<_> = record.iter().map(str::to_owned).collect();
        while cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
        // The position is that of the empty lines before a record.
        let (start, line) = record.position().map_or((0, 1), |at| (at.byte() as usize, at.line()));
        let skipped = text.as_bytes()[start..].iter().take_while(|byte| **byte == b'\n').count();
        Row { line: line + skipped as u64, cells }
    });
    rows.filter(|row| !row.cells.is_empty()).collect()
}

/// A column's name, without its unit, its case and its punctuation.
pub(crate) fn name_of(heading: &str) -> String {
    let name = heading.split(['(', '[']).next().unwrap_or_default();
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
