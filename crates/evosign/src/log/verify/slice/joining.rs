//! Makes one text of the given files.

use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::PathBuf;

use super::super::Audit;
use super::super::balance::Balance;
use super::super::holding::{Origin, Text};
use super::super::verdict::FindingKind::*;
use crate::log::listed::Listed;
use crate::log::logs::{Listing, absolute};
use crate::log::names::has_packed_name;
use crate::log::source::{Flaw, Reading, WINDOW};
use crate::{Error, Result};

/// A given file, and where it lies in the text.
pub(super) type Placed = (PathBuf, Range<u64>);

/// The files in the order of the arguments, and those of a folder by name.
pub(super) fn in_given_order<'a>(audit: &Audit, listing: &'a Listing) -> Vec<&'a Listed> {
    let given: Vec<_> =
        audit
            .logs
            .paths
            .iter()
            .map(|path| {
                if path.is_dir() { path.canonicalize().unwrap_or_default() } else { absolute(path) }
            })
            .collect();
    let mut files: Vec<_> = listing.files.iter().filter(|file| file.real.is_none()).collect();
    files.sort_by_cached_key(|file| given.iter().position(|path| file.path.starts_with(path)));
    files
}

/// Copies `files`, decompressed, into one temporary file.
pub(super) fn join(files: &[&Listed], balance: &mut Balance) -> Result<(Text, Vec<Placed>)> {
    let folder = std::env::temp_dir();
    let failed = Error::io("write a temporary file in", &folder);
    let joined = tempfile::tempfile().map_err(&failed)?;
    let (mut out, mut placed) = (BufWriter::new(&joined), Vec::<Placed>::new());
    for file in files {
        let text = Text::of_file(
            file,
            if has_packed_name(&file.path) { Reading::Unpacked } else { Reading::Raw },
        );
        let mut source = text.open()?;
        while let bytes @ [_, ..] = source.peek(WINDOW / 8) {
            out.write_all(bytes).map_err(&failed)?;
            let len = bytes.len() as u64;
            source.skip(len);
        }
        text.close(&mut source)?;
        let start = placed.last().map_or(0, |(_, bytes)| bytes.end);
        placed.push((file.shown.clone(), start..start + source.offset()));
        if source.has_wordy_name() || matches!(source.flaw(), Some(Flaw::Smuggled(_))) {
            balance.disguised(&file.shown);
        } else if source.flaw() == Some(&Flaw::TooWide) {
            balance.findings.of_file(
                Unreadable,
                &file.shown,
                None,
                crate::log::skip::Reason::TooWide.words(),
            );
        }
    }
    out.flush().map_err(&failed)?;
    drop(out);
    let shown = match files {
        [first, .., last] => {
            format!("{} to {}", first.shown.display(), last.shown.display()).into()
        }
        _ => files.first().map_or_else(PathBuf::new, |file| file.shown.clone()),
    };
    Ok((Text { shown, origin: Origin::Made(joined.into()) }, placed))
}
