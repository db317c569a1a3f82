//! Costs from a table with the columns scheme, keygen, sign, verify and perhaps update.

use super::{Costs, Periods, numbers};
use crate::report::Report;
use crate::sheet::{Row, Sheet, Text, name_of};
use crate::{Error, Result};

const MAX_SCHEMES: usize = 1000;
const TIMES: [&str; 5] = ["keygen", "sign", "verify", "update", "genup"];
const BLANKS: [&str; 8] = ["", "-", "–", "—", "n/a", "na", "#n/a", "none"];
const UNITS: [(&str, f64); 6] =
    [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("μs", 1e-6), ("ms", 1e-3), ("s", 1.0)];

pub(super) fn read(file: &[u8], periods: Periods, report: &mut Report) -> Result<Vec<Costs>> {
    let mut sheet = Sheet::find(&Text::decode(file)?.text, &["scheme", "keygen", "sign", "verify"])
        .ok_or_else(|| Error::new("no row names the columns scheme, keygen, sign and verify"))?;
    let (scheme, size) = (sheet.column("scheme")?, sheet.column("signaturebytes")?);
    let times = TIMES.iter().map(|name| sheet.column(name)).collect::<Result<Vec<_>>>()?;
    sheet.rows.iter_mut().for_each(|row| rejoin(row, scheme.unwrap_or(0)));
    let scales = scales(&sheet, &times)?;

    let numeric = || times.iter().copied().chain([size]);
    let filled = |row: &'_ Row, column| {
        Some(row.cell(column).trim().to_owned())
            .filter(|cell| !BLANKS.contains(&&*cell.to_lowercase()))
    };
    let (rows, remarks): (Vec<_>, Vec<_>) = sheet.rows.iter().partition(|row| {
        row.cells.len() > 1
            && name_of(row.cell(scheme)) != "total"
            && numeric().any(|column| filled(row, column).is_some())
    });
    for row in remarks {
        report.note(format!("Line {} is left out, as it has no scheme's costs.", row.line));
    }
    Error::check_range("the number of schemes", rows.len(), MAX_SCHEMES)?;
    if let Some(row) = rows.iter().find(|row| row.cells.len() > sheet.header.len()) {
        return Err(row.error("it has more cells than the header; quote what holds a comma"));
    }
    let cells =
        rows.iter().flat_map(|row| numeric().map(|column| (row.line, row.cell(column).trim())));
    let mark = numbers::decimal_mark(&cells.collect::<Vec<_>>(), sheet.delimiter)?;

    let mut all: Vec<Costs> = Vec::new();
    for row in rows {
        let number = |column| {
            let parse = |cell: String| {
                numbers::parse(&cell, mark)
                    .ok_or_else(|| row.error(format!("{cell:?} is not a number from 0 up")))
            };
            filled(row, column).map(parse).transpose()
        };
        let time = |at: usize| Ok::<_, Error>(number(times[at])?.map(|time| time * scales[at]));
        let needed =
            |at: usize| time(at)?.ok_or_else(|| row.error(format!("{} is missing", TIMES[at])));
        let (keygen, update, both) = (needed(0)?, time(3)?, time(4)?);
        let update = update.map(|update| match periods {
            Periods::Known(periods) => update + (keygen - update) / periods as f64,
            Periods::Unknown => update,
        });
        let costs = Costs {
            scheme: filled(row, scheme).ok_or_else(|| row.error("the scheme has no name"))?,
            evolves: both.or(update).is_some(),
            renewal: both.or(update).unwrap_or(keygen),
            sign: needed(1)?,
            verify: needed(2)?,
            signature_bytes: number(size)?.map(|bytes| bytes.ceil() as usize),
        };
        match all.iter().find(|other| other.scheme == costs.scheme) {
            Some(other) if *other == costs => {}
            Some(_) => return Err(row.error(format!("{} is listed twice", costs.scheme))),
            None => all.push(costs),
        }
    }
    report.note("Costs are in the unit of the file's sign column.");
    Ok(all)
}

/// An expression such as `isum(8, ed25519)` is often typed without quotes.
fn rejoin(row: &mut Row, scheme: usize) {
    let is_open = |name: &str| name.matches('(').count() > name.matches(')').count();
    while scheme + 1 < row.cells.len().min(scheme + 4096) && is_open(&row.cells[scheme]) {
        let next = row.cells.remove(scheme + 1);
        row.cells[scheme] += &format!(",{next}");
    }
}

/// What brings each column to the unit of `sign`, by headings such as `keygen (s)`.
fn scales(sheet: &Sheet, columns: &[Option<usize>]) -> Result<Vec<f64>> {
    let unit = |column: &Option<usize>| {
        let heading = sheet.header[(*column)?].to_lowercase();
        let mut words = heading.split(['(', '[', ')', ']']).skip(1).map(str::trim);
        words.find_map(|word| UNITS.iter().find(|(name, _)| *name == word)).map(|(_, unit)| *unit)
    };
    let scale = |column| match (unit(column), unit(&columns[1])) {
        (Some(own), Some(usual)) => Ok(own / usual),
        (None, None) => Ok(1.0),
        _ if column.is_none() => Ok(1.0),
        _ => Err(Error::new("only some of its columns name a unit: ns, us, ms or s")),
    };
    columns.iter().map(scale).collect()
}
