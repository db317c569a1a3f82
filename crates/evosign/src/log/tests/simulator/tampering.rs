//! A thief with root and the key, who changes files and then covers his tracks as well as he can.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::host::{Host, gzip, with_suffix};
use super::oracle::Name;
use crate::key::Purpose;
use crate::log::format::entry::Entry;
use crate::log::format::event::{Event, OpenFile};
use crate::log::format::record::{Header, Record, details_hash};
use crate::log::format::segment;
use crate::log::{Logs, SealOptions, prune};
use crate::store::{Access, KeyFile};

impl Host {
    pub(super) fn break_in(&mut self) {
        self.story.push("  BREAK-IN".to_owned());
        self.sealing.old = None;
        if self.dice.one_in(2) {
            self.sealing.kill();
            self.sealing.twist = Some(self.dice.pick(&[
                (|logs, _| (logs, SealOptions::new().keep("*", Duration::ZERO).unwrap()))
                    as fn(Logs, SealOptions) -> _,
                |logs, options| (logs, options.ephemeral("*").unwrap()),
                |logs, options| (logs.exclude("auth.log").unwrap(), options),
            ]));
        }
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 3]) {
            self.tamper();
            if self.dice.one_in(3) {
                self.seal_once();
            }
        }
        if self.dice.one_in(10) {
            self.story.push("  prune".to_owned());
            prune(self.root.join("seals"), self.moment()).unwrap();
        }
        if self.dice.one_in(4) {
            self.sign_lies();
        }
    }

    fn tamper(&mut self) {
        let paths: Vec<_> = self.names.keys().filter(|path| path.exists()).cloned().collect();
        if paths.is_empty() {
            return;
        }
        let (path, other, now) = (self.dice.pick(&paths), self.dice.pick(&paths), self.moment());
        let (bytes, kind) = (fs::read(&path).unwrap(), self.dice.below(10));
        self.tell(
            [
                "edit",
                "edit",
                "edit",
                "delete",
                "swap",
                "swap by copying",
                "overwrite",
                "move",
                "wrap",
                "hide",
            ][kind],
            &path,
        );
        if (4..8).contains(&kind) {
            self.tell("  with", &other);
        }
        match kind {
            0..3 => {
                let is_packed = path.extension().is_some_and(|own| own == "gz");
                let mut text = Vec::new();
                if !is_packed
                    || std::io::copy(&mut flate2::read::GzDecoder::new(&bytes[..]), &mut text)
                        .is_err()
                {
                    text = bytes;
                }
                let text = self.edited(&text);
                if self.dice.one_in(2) {
                    fs::remove_file(&path).unwrap();
                }
                self.put(&path, &if is_packed { gzip(&text) } else { text }, now);
            }
            3 => fs::remove_file(&path).unwrap(),
            4 if path != other => {
                let aside = self.root.join("aside");
                [(&path, &aside), (&other, &path), (&aside, &other)]
                    .into_iter()
                    .for_each(|(from, to)| fs::rename(from, to).unwrap());
            }
            5 => {
                self.put(&path, &fs::read(&other).unwrap(), now);
                self.put(&other, &bytes, now);
            }
            6 => self.put(&path, &fs::read(&other).unwrap(), now),
            7 => {
                self.move_aside(&other);
                fs::rename(&path, &other).ok();
            }
            8 => self.put(&path, &gzip(&bytes), now),
            _ => self.move_aside(&path),
        }
    }

    fn edited(&mut self, text: &[u8]) -> Vec<u8> {
        let mut lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
        let (at, other) =
            (self.dice.below(lines.len().max(1)), self.dice.below(lines.len().max(1)));
        let line = self.dice.pick(&[&b"up\n"[..], b"down\n", b"ping\n", b"forged\n"]);
        match self.dice.below(5) {
            _ if lines.is_empty() => lines.push(line),
            0 => lines[at] = line,
            1 => lines.insert(at, line),
            2 => _ = lines.remove(at),
            3 => lines.swap(at, other),
            _ => lines.truncate(at),
        }
        lines.concat()
    }

    fn move_aside(&mut self, path: &Path) {
        let is_packed = path.extension().is_some_and(|own| own == "gz" || own == "zst");
        let aside =
            self.root.join(format!("logs/saved{}", char::from(b'a' + self.names.len() as u8 % 26)));
        let aside = with_suffix(&aside, if is_packed { ".gz" } else { "" });
        fs::rename(path, &aside).unwrap();
        self.names.insert(aside, Name::Nobodys);
    }

    /// One more seal, which says of some logs that they were deleted, or moved to where a file is.
    fn sign_lies(&mut self) {
        self.story.push("  sign lies".to_owned());
        self.sealing.kill();
        let segments = segment::list(&self.root.join("seals")).unwrap();
        let records: Vec<_> =
            segments.iter().flat_map(|segment| segment.read().unwrap().records).collect();
        let (paths, mut entries): (Vec<PathBuf>, _) =
            (self.names.keys().cloned().collect(), Vec::new());
        for entry in records.iter().flat_map(|record| &record.entries) {
            if let Entry::File(name) | Entry::Open(OpenFile { name, .. }) = entry
                && self.dice.one_in(2)
            {
                let events = [
                    Event::Deleted,
                    Event::Copied(self.dice.pick(&paths)),
                    Event::Renamed(self.dice.pick(&paths)),
                ];
                entries.push(Entry::Event(name.id(), self.dice.pick(&events)));
            }
        }
        let (key, _) = KeyFile::open_for_chain(&self.root.join("key"), &Access::new()).unwrap();
        let (last, time) = (records.last().unwrap(), self.now());
        let header = Header {
            previous: last.hash(key.key().verifying_key().fingerprint()),
            time,
            details: details_hash(&[]),
            ..last.header
        };
        let signature = key.key().sign_for(Purpose::Log, &header.content_of(&entries)).unwrap();
        let mut file = File::options().append(true).open(segments.last().unwrap().seals()).unwrap();
        file.write_all(&Record { header, entries, signature }.to_bytes(None)).unwrap();
        self.sealing.is_over = true;
    }
}
