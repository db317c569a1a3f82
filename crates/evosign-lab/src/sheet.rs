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

/// The rows below a header, without the empty ones.
pub(crate) struct Sheet {
    pub(crate) delimiter: u8,
    /// How many lines above the header are not blank.
    pub(crate) titles: usize,
    pub(crate) header: Vec<String>,
    /// The number of cells in the header, counting empty ones at the end.
    pub(crate) width: usize,
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Row {
    pub(crate) line: u64,
    /// The row's cells, without the empty ones at the end.
    pub(crate) cells: Vec<String>,
    /// The number of cells, counting empty ones at the end.
    pub(crate) width: usize,
    /// Whether every quoted cell ends at its closing quote. If not, `cells` is only a guess.
    pub(crate) is_quoted_well: bool,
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
    /// Repeats of that row are left out.
    pub(crate) fn find(text: &str, columns: &[&str]) -> Option<Self> {
        let mut sheet = Self::under(text, |cells| {
            columns.iter().all(|column| cells.iter().any(|cell| name_of(cell) == *column))
        })?;
        sheet.rows.retain(|row| row.cells != sheet.header);
        Some(sheet)
    }

    pub(crate) fn under(text: &str, is_header: impl Fn(&[String]) -> bool) -> Option<Self> {
        let found = DELIMITERS.into_iter().filter_map(|delimiter| {
            let is_header = |row: &Row| is_header(&row.cells);
            // Line by line, so that a stray quote in a title swallows nothing.
            let lines = text.split_inclusive('\n').take(MOST_TITLE_ROWS);
            let at = lines.clone().position(|line| rows(line, delimiter).iter().any(is_header))?;
            let start: usize = lines.take(at).map(str::len).sum();
            let mut rows = rows(&text[start..], delimiter);
            rows.iter_mut().for_each(|row| row.line += at as u64);
            let Row { cells: header, width, .. } = rows.remove(0);
            let titles = text[..start].lines().filter(|line| line.contains(char::is_alphanumeric));
            Some(Self { delimiter, titles: titles.count(), header, width, rows })
        });
        found.min_by_key(|sheet| std::cmp::Reverse(sheet.header.len()))
    }

    /// Whether `row` has more cells than the header. With commas even an extra empty cell can
    /// count, since a comma in a number may have shifted the others.
    pub(crate) fn is_too_long(&self, row: &Row) -> bool {
        let is_odd = self.delimiter == b','
            && row.width > self.width
            && self.rows.iter().any(|other| other.width != row.width);
        row.cells.len() > self.header.len() || is_odd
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
        // The reader's position for a record includes the empty lines before it, so skip those.
        let (start, line) = record.position().map_or((0, 1), |at| (at.byte() as usize, at.line()));
        let skipped = text.as_bytes()[start..].iter().take_while(|byte| **byte == b'\n').count();
        let is_quoted_well = is_quoted_well(&text.as_bytes()[start + skipped..], delimiter);
        Row { line: line + skipped as u64, cells, width: record.len(), is_quoted_well }
    });
    rows.filter(|row| !row.cells.is_empty()).collect()
}

/// Whether each cell of the first row that opens a quote also ends where it closes.
fn is_quoted_well(mut text: &[u8], delimiter: u8) -> bool {
    let ends_cell = |byte: &u8| [delimiter, b'\n'].contains(byte);
    loop {
        // A doubled quote closes the cell and opens it again.
        while let [b'"', inside @ ..] = text {
            let Some(end) = inside.iter().position(|byte| *byte == b'"') else { return false };
            text = &inside[end + 1..];
            if text.first().is_some_and(|next| *next != b'"' && !ends_cell(next)) {
                return false;
            }
        }
        match text.iter().position(ends_cell) {
            Some(end) if text[end] == delimiter => text = &text[end + 1..],
            _ => return true,
        }
    }
}

/// A column's name, without its unit, its case and its punctuation.
pub(crate) fn name_of(heading: &str) -> String {
    let name = heading.split(['(', '[']).next().unwrap_or_default().chars();
    let name: String = name.filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    name.trim_end_matches("time").trim_end_matches("cost").to_owned()
}
