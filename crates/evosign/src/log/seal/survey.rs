//! A *survey* reads through a file to compute the mark that it is recognised by. Surveys take short
//! turns, so that a long file delays no other.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::time::{Duration, Instant};

use super::track::{Edges, Mark};
use crate::log::listed::Listed;
use crate::log::names::has_blank;
use crate::log::source::{Flaw, Reading, Source};
use crate::log::stamp::Stamp;

/// The offset to pass for a survey of the whole file.
pub(super) const END: u64 = u64::MAX;
/// A decompressor needs memory, so only this many are kept open between turns.
pub(super) const MAX_OPEN: usize = 8;
pub(super) const TURN: Duration = Duration::from_millis(20);
/// A look may spend this long on surveys before it leaves them for later.
const DURING_LOOK: Duration = Duration::from_millis(100);

/// Why a question about a file has no answer yet.
pub(super) enum Unknown {
    /// A survey is under way.
    Pending,
    /// The file was removed, replaced or changed since it was listed. Look again.
    Raced,
    Unreadable(io::Error),
    TooWide,
}

/// A file that is being read forwards, and the mark of what has been read.
pub(super) struct Cursor {
    pub(super) source: Source,
    pub(super) edges: Edges,
    checksum: crc32fast::Hasher,
}

/// The result of a survey: the bytes up to the offset asked for, or up to the end of the file if
/// that comes first.
#[derive(Clone)]
pub(super) struct Surveyed {
    pub(super) len: u64,
    pub(super) head: Vec<u8>,
    pub(super) mark: Mark,
    pub(super) flaw: Option<Flaw>,
}

#[derive(Default)]
pub(super) struct Surveys {
    all: HashMap<Question, Survey>,
    waiting: VecDeque<Question>,
    look_began: Option<Instant>,
}

type Question = ([u64; 2], Reading, u64);

struct Survey {
    file: Listed,
    cursor: Option<Cursor>,
    answer: Option<Result<Surveyed, Unknown>>,
    /// The last look asked for it.
    is_wanted: bool,
    is_served: bool,
}

impl From<io::Error> for Unknown {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Raced } else { Self::Unreadable(error) }
    }
}

/// Opens `file`. Fails with `Unknown::Raced` if its path leads to another file than when it was
/// listed.
pub(super) fn open(file: &Listed, view: Reading) -> Result<Source, Unknown> {
    let source = Source::open(file.on_disk(), view)?;
    let is_listed = Stamp::of(&source.file().metadata()?).is_same_file(&file.stamp);
    if is_listed { Ok(source) } else { Err(Unknown::Raced) }
}

impl Cursor {
    pub(super) fn open(file: &Listed, view: Reading) -> Result<Self, Unknown> {
        Ok(Self {
            source: open(file, view)?,
            edges: Edges::default(),
            checksum: crc32fast::Hasher::new(),
        })
    }

    /// Reads on to `offset` or to the end, and says whether it got there before `deadline`.
    pub(super) fn advance(&mut self, offset: u64, deadline: Option<Instant>) -> bool {
        self.source.pause_at = deadline;
        loop {
            let most = (offset - self.source.offset()).min(256 << 10) as usize;
            let bytes = self.source.peek(most);
            let bytes = &bytes[..bytes.len().min(most)];
            self.edges.extend(&Edges::of(bytes));
            self.checksum.update(bytes);
            let len = bytes.len() as u64;
            self.source.skip(len);
            if self.source.offset() == offset || self.source.remaining() == Some(0) {
                return true;
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
        }
    }

    pub(super) fn mark(&self) -> Mark {
        self.edges.mark(Some(self.checksum.clone().finalize()))
    }
}

impl Surveys {
    pub(super) fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn begin_look(&mut self) {
        self.all.values_mut().for_each(|survey| survey.is_wanted = false);
        self.look_began = Some(Instant::now());
    }

    /// Forgets what the look has not asked for.
    pub(super) fn end_look(&mut self) {
        self.all.retain(|_, survey| survey.is_wanted);
        self.waiting.retain(|question| self.all.contains_key(question));
    }

    /// Surveys the first `offset` bytes of `file`. On `Unknown::Pending`, let `work` run and ask
    /// again in the next look.
    pub(super) fn ask(
        &mut self,
        file: &Listed,
        view: Reading,
        offset: u64,
    ) -> Result<Surveyed, Unknown> {
        let question = (file.stamp.inode, view, offset);
        if !self.all.get(&question).is_some_and(|survey| survey.serves(file, offset)) {
            let new = Survey {
                file: file.clone(),
                cursor: None,
                answer: None,
                is_wanted: true,
                is_served: false,
            };
            if self.all.insert(question, new).is_some_and(|old| old.answer.is_none()) {
                self.waiting.retain(|waiting| *waiting != question);
            }
            let has_time = self.look_began.is_some_and(|began| began.elapsed() < DURING_LOOK);
            if !(has_time && self.take_turn(question)) {
                self.waiting.push_back(question);
            }
        }
        let survey = self.all.get_mut(&question).expect("it has just been asked");
        survey.is_wanted = true;
        survey.file.rename_as(file);
        match &survey.answer {
            None => Err(Unknown::Pending),
            Some(Ok(surveyed)) => {
                survey.is_served = true;
                Ok(surveyed.clone())
            }
            // Return a failure once and forget it, so that the next question tries again.
            Some(Err(_)) => {
                self.all.remove(&question).and_then(|failed| failed.answer).expect("it has one")
            }
        }
    }

    /// Gives the waiting surveys a turn each, until `deadline`.
    pub(super) fn work(&mut self, deadline: Instant) {
        while let Some(question) = self.waiting.pop_front() {
            if !self.take_turn(question) {
                self.waiting.push_back(question);
            }
            if Instant::now() >= deadline {
                return;
            }
        }
    }

    /// Works on one survey for a turn. Returns whether it is finished.
    fn take_turn(&mut self, question @ (_, view, offset): Question) -> bool {
        let Some(survey) = self.all.get_mut(&question) else { return true };
        let mut cursor =
            match survey.cursor.take().map_or_else(|| Cursor::open(&survey.file, view), Ok) {
                Ok(cursor) => cursor,
                Err(unknown) => {
                    survey.answer = Some(Err(unknown));
                    return true;
                }
            };
        if !cursor.advance(offset, Some(Instant::now() + TURN)) {
            // If too many files are open, drop the cursor: the survey then starts over at its next
            // turn. Short files finish in one turn, so they always get through.
            if self.all.values().filter(|survey| survey.cursor.is_some()).count() < MAX_OPEN {
                self.all.entry(question).and_modify(|survey| survey.cursor = Some(cursor));
            }
            return false;
        }
        let (len, mark, mut flaw) =
            (cursor.source.offset(), cursor.mark(), cursor.source.flaw().cloned());
        if cursor.source.has_wordy_name() && !has_blank(&survey.file.path) {
            flaw = flaw.filter(|flaw| *flaw == Flaw::TooWide).or(Some(Flaw::IN_GZIP_HEADER));
        }
        survey.answer = Some(match cursor.source.error {
            Some(error) if len < offset => Err(error.into()),
            _ if len < offset && flaw == Some(Flaw::TooWide) => Err(Unknown::TooWide),
            _ => Ok(Surveyed { len, head: cursor.edges.head, mark, flaw }),
        });
        true
    }
}

impl Survey {
    /// Whether this survey can answer for `file` as it is now. A growing file would never be
    /// surveyed if each write started over, so one answer about its earlier state is allowed,
    /// unless the survey ended short of `offset`.
    fn serves(&self, file: &Listed, offset: u64) -> bool {
        let (then, now) = (&self.file.stamp, &file.stamp);
        let has_grown = now.is_same_file(then) && now.len > then.len;
        let fell_short =
            matches!(&self.answer, Some(Ok(surveyed)) if surveyed.len < offset && offset != END);
        now == then || (has_grown && !self.is_served && !fell_short)
    }
}
