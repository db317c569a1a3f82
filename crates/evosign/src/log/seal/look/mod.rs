//! One look at the logs: finds out what became of each known file, signs that, and takes in new ones.

mod by_content;
mod candidates;
mod contents;
mod newcomers;
mod search;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use evosign_sys::folder_of;
use jiff::Timestamp;

use super::SealOptions;
use super::backlog::Job;
use super::chain::Chain;
use super::survey::Surveys;
use super::track::Track;
use crate::Result;
use crate::log::alarm::{AlarmKind, Concern};
use crate::log::format::entry::Entry;
use crate::log::format::event::Event;
use crate::log::format::place::FileName;
use crate::log::listed::Listed;
use crate::log::logs::{LeftOut, Scope};
use crate::log::policy::Standing;
use crate::log::source::Reading;
use crate::log::{Logs, clock};
use newcomers::Newcomer;
use search::Search;

/// How many tracks of files that went missing are kept, in case the files turn up again.
const MAX_GONE: usize = 20_000;
/// How many tracks are kept of files that were allowed to go: expired or ephemeral ones.
const MAX_EXPIRED: usize = 256;
/// A file that seems gone is looked for once more after this time: it may be in mid-rotation.
const SECOND_LOOK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Looker {
    pub(super) surveys: Surveys,
    /// Since when each log has been waiting for a copy of it to be finished, by its inode.
    waiting_since: HashMap<[u64; 2], Timestamp>,
}

/// What a look leaves to be done.
#[derive(Default)]
pub(super) struct Outlook {
    pub(super) jobs: Vec<Job>,
    pub(super) left_out: Vec<LeftOut>,
    /// A survey or a copy is under way, and the next look will know more.
    pub(super) waits: bool,
    /// A file changed while it was looked at.
    pub(super) has_raced: bool,
    /// Some file may be written to without the kernel saying so.
    needs_polling: bool,
    /// The folders in which a change is a cause for another look.
    pub(super) folders: BTreeSet<PathBuf>,
    pub(super) scope: Scope,
    /// How long it took to list the files.
    pub(super) listing_time: Duration,
}

/// What a look found. Nothing has been changed yet.
#[derive(Default)]
struct Plan {
    /// The tracks whose file is not settled, or not as it was, and how to read that file.
    found: Vec<(u64, Listed, Reading)>,
    ended: Vec<(u64, Event)>,
    newcomers: Vec<Newcomer>,
    /// By the path of a log: the length of the copy that is being made of it.
    limits: HashMap<PathBuf, u64>,
    outlook: Outlook,
}

impl Outlook {
    /// Whether the next interval needs a look, whatever the kernel says.
    pub(super) fn is_open(&self) -> bool {
        self.waits || self.has_raced || self.needs_polling
    }
}

impl Looker {
    pub(super) fn look(
        &mut self,
        chain: &mut Chain,
        logs: &Logs,
        options: &SealOptions,
        promise: Duration,
    ) -> Result<Outlook> {
        let mut plan = self.plan(chain, logs, None);
        if !plan.ended.is_empty() {
            clock::sleep(SECOND_LOOK);
            let doubted = plan.ended.iter().map(|(serial, _)| *serial).collect();
            plan = self.plan(chain, logs, Some(&doubted));
        }

        let Plan { found, ended, newcomers, limits, mut outlook } = plan;
        chain.note_policy(options.policy(outlook.scope.clone()))?;
        for (serial, event) in ended {
            chain.commit_if_full(promise)?;
            end(chain, serial, event, &outlook.scope)?;
        }
        let mut unsealed = Vec::new();
        for (serial, file, view) in found {
            chain.commit_if_full(promise)?;
            if follow(chain, serial, &file, view, &outlook.scope)? {
                unsealed.push((serial, file));
            }
        }
        for newcomer in newcomers {
            unsealed.extend(admit(chain, newcomer));
        }
        forget_old(chain);

        for (serial, file) in unsealed {
            // A preallocated file is often written through a mapping, of which the kernel sends no
            // notification. So keep polling while it has unsealed bytes.
            let track = chain.table.get(serial).expect("it has just been found");
            outlook.needs_polling |=
                track.view == Reading::Raw && track.end.offset < file.stamp.len;
            outlook.jobs.push(Job { serial, limit: limits.get(&file.path).copied(), file });
        }
        Ok(outlook)
    }

    /// Lists the files and works out what became of each track. `doubted` is given on a second
    /// look: only those tracks, which the first look missed too, may be declared gone.
    fn plan(&mut self, chain: &Chain, logs: &Logs, doubted: Option<&BTreeSet<u64>>) -> Plan {
        let began = Instant::now();
        let mut listing = logs.list(&chain.folder);
        let candidates = candidates::of(&mut listing, &chain.table);
        let listing_time = began.elapsed();

        // A named log may be a link, whose target is written in another folder.
        let targets = listing
            .scope
            .named
            .iter()
            .filter(|path| path.is_symlink())
            .filter_map(|path| path.canonicalize().ok());
        let mut folders: BTreeSet<_> =
            targets.map(|target| folder_of(&target).to_owned()).collect();
        let beside = listing
            .scope
            .named
            .iter()
            .chain(candidates.iter().filter(|own| own.is_stray()).map(|own| &own.file.path));
        folders.extend(beside.map(|path| folder_of(path).to_owned()).chain(listing.walked));
        let outlook = Outlook {
            left_out: listing.left_out,
            folders,
            scope: listing.scope,
            listing_time,
            ..Outlook::default()
        };

        self.surveys.begin_look();
        let search = Search::new(chain, &mut self.surveys, candidates, outlook);
        let plan = search.into_plan(doubted, &mut self.waiting_since);
        self.surveys.end_look();
        plan
    }
}

/// Signs that a file's lines are gone, and an alarm if they should not be.
pub(super) fn end(chain: &mut Chain, serial: u64, event: Event, scope: &Scope) -> Result<()> {
    let track = chain.table.get(serial).expect("the plan is of this table").clone();
    if !track.is_sealed() {
        chain.table.remove(serial);
        return Ok(());
    }
    chain.introduce(serial)?;
    chain.note(Entry::Event(track.name.id(), event.clone()))?;
    chain.table.change(serial).gone = true;

    let lines = track.end.last_line();
    let (kind, message) = match (event, track.deadline.standing(clock::now())) {
        _ if !is_followed(&track, scope) => return Ok(()),
        (Event::Deleted, Standing::Kept) => {
            let deadline = track.deadline.time;
            (
                AlarmKind::Gone,
                format!(
                    "it is gone, although what was sealed of it, up to line {lines}, is to be kept until {deadline:.0}"
                ),
            )
        }
        (Event::Deleted, _) | (_, Standing::Expired) => return Ok(()),
        (Event::Truncated, _) => (
            AlarmKind::Changed,
            format!("it was cut, and no longer has all that was sealed, up to line {lines}"),
        ),
        _ => (
            AlarmKind::Changed,
            format!("it was rewritten, and no longer has what was sealed, up to line {lines}"),
        ),
    };
    chain.note(Entry::Alarm(Concern { kind, file: Some(track.location), message }))
}

/// Updates the track of `serial` to `file`, and adds an event to the next seal if it has moved.
/// Returns whether the file may have lines to seal.
fn follow(
    chain: &mut Chain,
    serial: u64,
    file: &Listed,
    view: Reading,
    scope: &Scope,
) -> Result<bool> {
    let track = chain.table.get(serial).expect("the plan is of this table");
    let is_unchanged = track.stamp.is_unchanged(&file.stamp);
    if track.is_sealed() && (track.gone || track.location != file.path) {
        let event = match file.path.clone() {
            path if track.stamp.is_same_file(&file.stamp) => Event::Renamed(path),
            path if (track.view, view) == (Reading::Raw, Reading::Unpacked) => {
                Event::Compressed(path)
            }
            path => Event::Copied(path),
        };
        let id = track.name.id();
        chain.introduce(serial)?;
        chain.note(Entry::Event(id, event))?;
    } else if track.stamp == file.stamp && !track.is_suspect && track.location == file.path {
        return Ok(!track.settled && is_followed(track, scope));
    }
    let track = chain.table.change(serial);
    track.is_suspect = false;
    track.settled = track.predates || (track.settled && is_unchanged);
    (track.location, track.stamp, track.view, track.gone) =
        (file.path.clone(), file.stamp, view, false);
    Ok(!track.settled && is_followed(track, scope))
}

/// Gives a new file its track. Returns the file, unless it is only noted to be left alone.
fn admit(chain: &mut Chain, newcomer: Newcomer) -> Option<(u64, Listed)> {
    let Newcomer { file, path, reading, predates } = newcomer;
    let serial = chain.table.next_serial;
    chain.table.next_serial += 1;
    let mut track = Track::new(FileName { serial, path }, file.path.clone(), file.stamp, reading);
    if let Some((len, mark)) = predates {
        (track.end.offset, track.mark, track.predates, track.settled) = (len, mark, true, true);
    }
    chain.table.insert(track);
    predates.is_none().then_some((serial, file))
}

pub(super) fn forget_old(chain: &mut Chain) {
    let gone = chain.table.iter().rev().filter(|track| track.gone);
    let (expired, missed): (Vec<_>, Vec<_>) = gone.partition(|track| may_be_gone(track));
    let old = expired.into_iter().skip(MAX_EXPIRED).chain(missed.into_iter().skip(MAX_GONE));
    for serial in old.map(|track| track.name.serial).collect::<Vec<_>>() {
        chain.table.remove(serial);
    }
}

fn may_be_gone(track: &Track) -> bool {
    track.deadline.standing(clock::now()).may_be_gone()
}

/// Whether the track's file is among this run's logs. If not, this run neither seals it nor raises
/// alarms about it.
fn is_followed(track: &Track, scope: &Scope) -> bool {
    scope.follows(&track.location) || scope.follows(&track.name.path)
}
