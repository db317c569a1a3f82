//! Numbers with a decimal point or a decimal comma. A file has one or the other.

use crate::{Error, Result};

/// The decimal mark that `cells`, each with its line, go by.
pub(super) fn decimal_mark(cells: &[(u64, &str)], delimiter: u8) -> Result<char> {
    let mut shown = cells.iter().filter_map(|(line, cell)| Some((mark_shown(cell)?, line, cell)));
    if let Some((mark, _, first)) = shown.next() {
        return match shown.find(|(other, ..)| *other != mark) {
            None => Ok(mark),
            Some((_, line, cell)) => Err(Error::new(format!(
                "line {line}: {cell:?} and {first:?} have different decimal marks"
            ))),
        };
    }
    // In a comma-separated file a point is always a decimal point.
    let unclear: &[char] = if delimiter == b',' { &[','] } else { &[',', '.'] };
    match cells.iter().find(|(_, cell)| cell.contains(unclear)) {
        None => Ok('.'),
        Some((line, cell)) => Err(Error::new(format!(
            "line {line}: {cell:?} may have decimals or thousands; leave the thousands' mark out, or add a 0 to the decimals"
        ))),
    }
}

/// A number that is finite and not negative.
pub(super) fn parse(cell: &str, mark: char) -> Option<f64> {
    let is_grouping = |c: char| c != mark && (c.is_whitespace() || ",.'’_".contains(c));
    let (whole, rest) = cell.split_at(cell.find([mark, 'e', 'E']).unwrap_or(cell.len()));
    let is_grouped_well = whole.split(is_grouping).skip(1).all(|group| group.len() == 3);
    let plain = whole.replace(is_grouping, "") + &rest.replacen(mark, ".", 1);
    plain.parse().ok().filter(|number| is_grouped_well && (0.0..1e100).contains(number))
}

fn mark_shown(cell: &str) -> Option<char> {
    let (before, after) = cell.rsplit_once([',', '.'])?;
    let last = char::from(cell.as_bytes()[before.len()]);
    if before.contains(last) {
        return Some(if last == ',' { '.' } else { ',' });
    }
    let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let may_group = (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3;
    (!(may_group && are_digits(before) && are_digits(after))).then_some(last)
}
