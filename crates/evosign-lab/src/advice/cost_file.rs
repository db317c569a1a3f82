//! Costs from a table with the columns scheme, keygen, sign, verify and perhaps update.

use evosign::Scheme;

use super::{Costs, Periods, numbers};
use crate::report::Report;
use crate::sheet::{Row, Sheet, Text, name_of};
use crate::{Error, Result};

const MAX_SCHEMES: usize = 1000;
const TIMES: [&str; 5] = ["keygen", "sign", "verify", "update", "genup"];
const BLANKS: [&str; 8] = ["", "-", "–", "—", "n/a", "na", "#n/a", "none"];
const UNITS: [(&[&str], f64); 5] = [
    (&["ns", "nsec", "nanosecond"], 1e-9),
    (&["us", "µs", "μs", "usec", "µsec", "μsec", "microsecond"], 1e-6),
    (&["ms", "msec", "millisecond"], 1e-3),
    (&["s", "sec", "second"], 1.0),
    (&["min", "minute"], 60.0),
];
/// The most cells that `rejoin` puts back together. No scheme expression has this many commas.
const MOST_JOINS: usize = 256;

pub(super) fn read(file: &[u8], periods: Periods, report: &mut Report) -> Result<Vec<Costs>> {
    let text = Text::decode(file)?.text;
    let mut sheet = Sheet::find(&text, &["scheme", "keygen", "sign", "verify"])
        .or_else(|| Sheet::find(&text, &["scheme", "operation", "mean"]).and_then(by_scheme))
        .ok_or_else(|| Error::new("no row names the columns scheme, keygen, sign and verify"))?;
    let (scheme, size) = (sheet.column("scheme")?, sheet.column("signaturebytes")?);
    let times = TIMES.iter().map(|name| sheet.column(name)).collect::<Result<Vec<_>>>()?;
    Error::check_range("the number of rows", sheet.rows.len().max(1), 10 * MAX_SCHEMES)?;
    sheet.rows.iter_mut().for_each(|row| rejoin(row, scheme.unwrap_or(0)));
    let is_read = |at: &usize| [scheme, size].iter().chain(&times).any(|own| *own == Some(*at));
    for at in (0..sheet.header.len()).filter(|at| !is_read(at) && !sheet.header[*at].is_empty()) {
        report.note(format!("The column {:?} is not used.", sheet.header[at]));
    }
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
    if let Some(row) = rows.iter().find(|row| sheet.is_too_long(row)) {
        return Err(row.error("it has more cells than the header; quote what holds a comma"));
    }
    let cells =
        rows.iter().flat_map(|row| numeric().map(|column| (row.line, row.cell(column).trim())));
    let mark = numbers::decimal_mark(&cells.collect::<Vec<_>>(), sheet.delimiter)?;

    let (mut all, mut leaves_keygen_out, mut has_too_short) = (Vec::<Costs>::new(), false, false);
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
        // No update is free: a 0 is how a sheet fills a cell that does not apply.
        let applies = |time: &f64| *time > 0.0;
        let (keygen, update, both) =
            (needed(0)?, time(3)?.filter(applies), time(4)?.filter(applies));
        leaves_keygen_out |=
            update.is_some() && both.is_none() && matches!(periods, Periods::Unknown);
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
        if let Ok(named) = costs.scheme.parse::<Scheme>() {
            if named.periods() > 1 && !costs.evolves {
                return Err(
                    row.error(format!("{named} evolves, so it needs a cost under `update`"))
                );
            }
            if named.periods() == 1 && costs.evolves {
                return Err(row.error(format!("{named} has one period, so it can have no update")));
            }
            if matches!(periods, Periods::Known(needed) if (2..needed).contains(&named.periods())) {
                report.note(format!(
                    "{named} is left out, as it has only {} periods.",
                    named.periods()
                ));
                has_too_short = true;
                continue;
            }
        }
        match all.iter().find(|other| other.scheme == costs.scheme) {
            Some(other) if *other == costs => {}
            Some(_) => return Err(row.error(format!("{} is listed twice", costs.scheme))),
            None => all.push(costs),
        }
    }
    if all.iter().all(|each| !each.evolves) && has_too_short {
        return Err(Error::new("no evolving scheme in it has that many periods"));
    }
    report.note("Costs are in the unit of the file's sign column.");
    if leaves_keygen_out {
        report.note("Without a number of periods, an evolving key's keygen is not counted.");
    }
    Ok(all)
}

/// Turns a table with a row for each operation, as `bench --csv` writes it, into one with a row for
/// each scheme.
fn by_scheme(long: Sheet) -> Option<Sheet> {
    let [scheme, operation, mean, size] = ["scheme", "operation", "mean", "signaturebytes"]
        .map(|name| long.column(name).ok().flatten());
    let header = ["scheme", "keygen", "sign", "verify", "update", "signature_bytes"];
    let mut rows: Vec<Row> = Vec::new();
    for row in long.rows.iter().take(10 * MAX_SCHEMES + 1) {
        let Some(column) = header.iter().position(|name| *name == row.cell(operation)) else {
            continue;
        };
        if rows.iter().all(|own| own.cells[0] != row.cell(scheme)) {
            let cells = [row.cell(scheme), "", "", "", "", row.cell(size)].map(str::to_owned);
            rows.push(Row { cells: cells.into(), width: header.len(), ..*row });
        }
        rows.iter_mut().find(|own| own.cells[0] == row.cell(scheme))?.cells[column] =
            row.cell(mean).to_owned();
    }
    Some(Sheet { header: header.map(str::to_owned).into(), width: header.len(), rows, ..long })
}

/// Puts a scheme's name back together if its commas split it over several cells. An expression such
/// as `isum(8, ed25519)` is often typed without quotes.
fn rejoin(row: &mut Row, scheme: usize) {
    let is_open = |name: &str| name.matches('(').count() > name.matches(')').count();
    for _ in 0..MOST_JOINS.min(row.cells.len().saturating_sub(scheme + 1)) {
        if !is_open(&row.cells[scheme]) || row.cells[scheme].len() > 4096 {
            return;
        }
        let next = row.cells.remove(scheme + 1);
        row.cells[scheme] += &format!(",{next}");
        row.width -= 1;
    }
}

/// The factor that converts each column to the unit of `sign`, going by headings such as
/// `keygen (s)`.
fn scales(sheet: &Sheet, columns: &[Option<usize>]) -> Result<Vec<f64>> {
    let unit = |column: &Option<usize>| {
        let Some(heading) = column.map(|at| &sheet.header[at]) else { return Ok(None) };
        let lower = heading.to_lowercase();
        let Some(word) = lower.split(['(', '[', ')', ']']).nth(1) else { return Ok(None) };
        let word =
            word.trim_end_matches("/op").trim().trim_start_matches("in ").trim_end_matches('.');
        let is_it =
            |name: &&str| *name == word || name.len() > 2 && word.strip_suffix('s') == Some(name);
        match UNITS.iter().find(|(names, _)| names.iter().any(is_it)) {
            Some((_, unit)) => Ok(Some(*unit)),
            None if word == "cycles" => Ok(None),
            None => Err(Error::new(format!("the unit of {heading:?} is not ns, us, ms, s or min"))),
        }
    };
    let scale = |column| match (unit(column)?, unit(&columns[1])?) {
        (Some(own), Some(usual)) => Ok(own / usual),
        (None, None) => Ok(1.0),
        _ if column.is_none() => Ok(1.0),
        _ => Err(Error::new("only some of its columns name a unit: ns, us, ms or s")),
    };
    columns.iter().map(scale).collect()
}
