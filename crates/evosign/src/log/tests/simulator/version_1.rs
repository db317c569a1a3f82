//! Writes seals and a key's state in version 1 of their formats, as docs/log-formats.md gives them.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use super::host::Host;
use crate::codec::Writer;
use crate::hash::{Hash, Tag};
use crate::key::Purpose;
use crate::log::format::chunk::Chunk;
use crate::log::format::entry::Entry;
use crate::log::format::place::{FileName, Position, write_path};
use crate::log::format::record::{Header, Record, details_hash};
use crate::log::format::segment::Segment;
use crate::log::format::{chunk, hints};
use crate::magic;
use crate::merkle;
use crate::store::{Access, KeyFile};

#[derive(Default)]
pub(super) struct OldSealer {
    /// By writer and file.
    tracks: HashMap<(usize, usize), (FileName, Position)>,
    known: BTreeSet<PathBuf>,
    serials: u64,
    last: Hash,
}

impl OldSealer {
    pub(super) fn seal(&mut self, host: &Host) {
        let (mut entries, mut details, mut tracks) = (Vec::new(), Vec::new(), Vec::new());
        for (writer, own) in host.writers.iter().enumerate() {
            for (index, file) in own.files.iter().enumerate().rev() {
                let Some((path, about)) =
                    file.path.as_ref().and_then(|path| Some((path, path.metadata().ok()?)))
                else {
                    continue;
                };
                if file.bytes.is_empty() {
                    if *path == own.live && self.known.insert(path.clone()) {
                        entries.push(Entry::File(self.name(path.clone())));
                    }
                    continue;
                }
                if !self.tracks.contains_key(&(writer, index)) {
                    let name = self.name(if host.sealing.names_its_logs {
                        own.live.clone()
                    } else {
                        path.clone()
                    });
                    entries.push(Entry::File(name.clone()));
                    self.tracks.insert((writer, index), (name, Position::START));
                }
                let (name, end) = self.tracks.get_mut(&(writer, index)).unwrap();
                let pieces: Vec<_> = chunk::split(&file.bytes[end.offset as usize..]).collect();
                for pieces in pieces.chunks(chunk::MAX_PIECES) {
                    let (seed, idle) = (
                        [index as u8; 16],
                        host.now().duration_since(file.written).as_secs() as u32,
                    );
                    let leaves = chunk::leaves(&seed, pieces);
                    details
                        .extend(seed.into_iter().chain(
                            pieces.iter().zip(&leaves).flat_map(|(a, b)| chunk::hint(a, b)),
                        ));
                    let (len, open_len, root) =
                        (pieces.concat().len(), chunk::open_len(pieces), merkle::root(leaves));
                    let chunk = Chunk {
                        file: name.id(),
                        start: *end,
                        len,
                        pieces: pieces.len(),
                        open_len,
                        late: false,
                        idle,
                        root,
                    };
                    *end = chunk.end();
                    entries.push(Entry::Chunk(chunk));
                }

                let (mut track, edge) = (Vec::new(), file.bytes.len().min(1024));
                name.write(&mut track);
                end.write(&mut track);
                for bytes in [&file.bytes[..edge], &file.bytes[file.bytes.len() - edge..]] {
                    track.put(&Tag::LOG_EDGE.hash(&[bytes]));
                }
                write_path(path, &mut track);
                let modified = about.mtime() * 1_000_000_000 + about.mtime_nsec();
                [about.dev(), about.ino(), about.len(), modified as u64]
                    .into_iter()
                    .for_each(|field| track.put_varint(field));
                // Settled, not vanished, not older than the chain, and named in segment 0.
                track.put(&[1, 0, 0, 1, 0]);
                tracks.push(track);
            }
        }
        self.known.extend(
            host.writers.iter().map(|own| own.live.clone()).filter(|_| host.sealing.names_its_logs),
        );
        self.commit(host, entries, &details, &tracks);
    }

    fn name(&mut self, path: PathBuf) -> FileName {
        self.serials += 1;
        FileName { serial: self.serials - 1, path }
    }

    fn commit(&mut self, host: &Host, entries: Vec<Entry>, details: &[u8], tracks: &[Vec<u8>]) {
        let (mut key, _) = KeyFile::open_for_chain(&host.root.join("key"), &Access::new()).unwrap();
        let (public, folder) = (key.key().verifying_key().clone(), host.root.join("seals"));
        let (time, previous) = (host.now(), self.last);
        let header = Header {
            previous,
            time,
            due: time + Duration::from_secs(1 << 30),
            details: details_hash(details),
        };
        let signature = key.key().sign_for(Purpose::Log, &header.content_of(&entries)).unwrap();
        let record = Record { header, entries, signature };
        self.last = record.hash(public.fingerprint());

        let mut state = [&[1][..], &self.last, &previous, &[0]].concat();
        state.put_short(&record.to_bytes(None));
        write_path(&folder, &mut state);
        state.put(&[0, 0]);
        state.put_varint(self.serials);
        state.put_varint(self.known.len() as u64);
        self.known.iter().for_each(|path| write_path(path, &mut state));
        state.put_varint(tracks.len() as u64);
        state.put(&tracks.concat());
        state.put_short(details);
        key.evolve_with_chain(&state).unwrap();

        fs::create_dir_all(&folder).unwrap();
        let append = |path: PathBuf, header: &[u8], bytes: &[u8]| {
            let header = if path.exists() { &[] } else { header };
            File::options()
                .append(true)
                .create(true)
                .open(path)
                .unwrap()
                .write_all(&[header, bytes].concat())
                .unwrap();
        };
        let (segment, mut header) = (Segment::new(&folder, 0), [magic::SEALS, &[1]].concat());
        header.put_sized(&public.to_bytes());
        append(segment.seals(), &header, &record.to_bytes(None));
        if !details.is_empty() {
            append(segment.hints(), &hints::header(), &hints::framed(record.period(), details));
        }
    }
}
