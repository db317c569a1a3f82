//! Spreads work over rayon's pool, or keeps it on this thread where no other can be started.

use std::error::Error;
use std::process;
use std::sync::LazyLock;

use rayon::prelude::*;

/// Runs both jobs, at once if there is a core to spare.
pub(crate) fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if has_spare_cores() { rayon::join(first, second) } else { (first(), second()) }
}

/// `work` on each item, in order.
pub(crate) fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    match items.len() > 1 && has_spare_cores() {
        true => items.par_iter().map(&work).collect(),
        false => items.iter().map(work).collect(),
    }
}

/// `work` on each item, in order, for work of some microseconds an item. A few items stay on this
/// thread, since they are done before another has started.
pub fn map_small<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    const WORTHWHILE_FROM: usize = 16;
    if items.len() < WORTHWHILE_FROM { items.iter().map(work).collect() } else { map(items, work) }
}

/// Runs `work` once for each core.
pub(crate) fn on_each(work: impl Fn() + Sync) {
    if !has_spare_cores() {
        return work();
    }
    rayon::in_place_scope(|scope| {
        (1..rayon::current_num_threads()).for_each(|_| scope.spawn(|_| work()));
        work();
    });
}

/// Feeds `items` to `consume` on this thread. If they `are_many`, the pool makes them meanwhile,
/// a bounded number ahead.
pub(crate) fn pipeline<T: Send>(
    are_many: bool,
    mut items: impl Iterator<Item = T> + Send,
    consume: impl FnMut(T) -> crate::Result<()>,
) -> crate::Result<()> {
    // A worker that waited here could be the one that the items wait for.
    if !are_many || rayon::current_thread_index().is_some() || !has_spare_cores() {
        return items.try_for_each(consume);
    }
    let (sender, receiver) = std::sync::mpsc::sync_channel(16);
    rayon::in_place_scope(|scope| {
        scope.spawn(move |_| _ = items.try_for_each(|item| sender.send(item)));
        receiver.into_iter().try_for_each(consume)
    })
}

fn has_spare_cores() -> bool {
    // Left to start by itself, the pool panics when the system refuses a thread. The only error
    // without a cause is that it has started already.
    static STARTED_IN: LazyLock<Option<u32>> = LazyLock::new(|| {
        let error = rayon::ThreadPoolBuilder::new().build_global().err();
        error.is_none_or(|error| error.source().is_none()).then(process::id)
    });
    // A forked child has the pool, but none of its threads.
    let has_pool = rayon::current_thread_index().is_some() || *STARTED_IN == Some(process::id());
    has_pool && rayon::current_num_threads() > 1
}
