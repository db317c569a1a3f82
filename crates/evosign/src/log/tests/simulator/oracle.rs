//! Decides by brute force whether the files still have every protected line in its place. It uses
//! nothing of evosign: it reads the files as a person would, and tries every way to deal them out.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

/// What was sealed of one file, before the theft and the auditor's checkpoint.
pub(super) struct Protected {
    /// The program that wrote it. Its files are in the order in which they were begun.
    pub(super) writer: usize,
    pub(super) bytes: Vec<u8>,
    pub(super) kept_until: Timestamp,
    /// It may have been compressed when it was first sealed, and is then read so under any name.
    pub(super) may_be_packed: bool,
    /// Where it was then, if the seals can know.
    pub(super) path: Option<PathBuf>,
}

/// Whose name a path is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Name {
    Live(usize),
    Rotation(usize),
    Nobodys,
}

struct File<'a> {
    path: &'a Path,
    name: Name,
    /// As its name tells a person to read it, and as its content does.
    text: Vec<u8>,
    unpacked: Vec<u8>,
}

/// `names` has every path at which there may be a file.
pub(super) fn is_intact(
    protected: &[Protected],
    names: &BTreeMap<PathBuf, Name>,
    now: Timestamp,
) -> bool {
    let files: Vec<_> = names.iter().filter_map(|(path, name)| File::read(path, *name)).collect();
    let logs: Vec<_> = protected.iter().filter(|log| log.kept_until > now).collect();
    let may_be_in = |log: &Protected, file: &File| {
        let is_anothers = match file.name {
            Name::Live(writer) | Name::Rotation(writer) => {
                writer != log.writer && logs.iter().any(|other| other.writer == writer)
            }
            Name::Nobodys => false,
        };
        (file.text.starts_with(&log.bytes)
            || (log.may_be_packed && file.unpacked.starts_with(&log.bytes)))
            && !is_anothers
    };
    let choices: Vec<Vec<_>> =
        logs.iter().map(|log| files.iter().filter(|file| may_be_in(log, file)).collect()).collect();
    // Writers are dealt to one by one, unless they could want the same file.
    let is_private = choices.iter().flatten().all(|file| file.name != Name::Nobodys)
        && logs.iter().zip(&choices).all(|(log, files)| {
            files.iter().all(|file| {
                [Name::Live(log.writer), Name::Rotation(log.writer)].contains(&file.name)
            })
        });
    let hands: Vec<_> = logs.into_iter().zip(choices).collect();
    hands.iter().all(|(_, files)| !files.is_empty())
        && hands
            .chunk_by(|a, b| !is_private || a.0.writer == b.0.writer)
            .all(|hands| deal(hands, &mut Vec::new()))
}

fn deal<'a>(hands: &[(&Protected, Vec<&'a File<'a>>)], dealt: &mut Vec<&'a File<'a>>) -> bool {
    let Some((log, files)) = hands.get(dealt.len()) else { return true };
    files.iter().any(|file| {
        let clashes = |((older, _), theirs): (&(&Protected, _), &&File)| {
            let is_swap = older.path.as_deref() == Some(file.path)
                && log.path.as_deref() == Some(theirs.path);
            let has_come_back = older.writer == log.writer
                && theirs.name == Name::Live(log.writer)
                && log.path.is_some();
            theirs.path == file.path || is_swap || has_come_back
        };
        if hands.iter().zip(dealt.iter()).any(clashes) {
            return false;
        }
        dealt.push(file);
        let is_dealt = deal(hands, dealt);
        dealt.pop();
        is_dealt
    })
}

impl<'a> File<'a> {
    fn read(path: &'a Path, name: Name) -> Option<Self> {
        let (bytes, mut unpacked) = (std::fs::read(path).ok()?, Vec::new());
        match bytes[..] {
            [0x1f, 0x8b, ..] => {
                _ = flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_end(&mut unpacked)
            }
            [0x28, 0xb5, ..] => _ = zstd::Decoder::new(&bytes[..]).ok()?.read_to_end(&mut unpacked),
            _ => unpacked.clone_from(&bytes),
        }
        let is_packed =
            path.extension().is_some_and(|own| own == "gz" || own == "zst" || own == "tmp");
        Some(Self { path, name, text: if is_packed { unpacked.clone() } else { bytes }, unpacked })
    }
}
