//! Hands out blocks of protected pages, so that a 32-byte seed costs no system call.
//!
//! Invariant: a block is all zeros whenever the pool holds it.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::pages;

const SMALLEST: usize = 32;
const CLASSES: usize = 8;
const LARGEST: usize = SMALLEST << (CLASSES - 1);
/// The pool is split into this many parts with their own locks, because key generation allocates
/// and frees seeds on every core at once.
const SHARDS: usize = 16;

/// Zeroed bytes that one owner may use until it drops them.
pub(crate) struct Block {
    start: NonNull<u8>,
    capacity: usize,
    shard: usize,
}

// SAFETY: a block is the only handle to its bytes, like a `Box<[u8]>`.
unsafe impl Send for Block {}
// SAFETY: as above; shared references only read.
unsafe impl Sync for Block {}

impl Block {
    pub(crate) fn new(at_least: usize) -> Self {
        if at_least > LARGEST {
            return Self { start: pages::map(at_least), capacity: at_least, shard: 0 };
        }
        let capacity = at_least.max(SMALLEST).next_power_of_two();
        let shard = own_shard();
        let mut free = free_list(shard, capacity);
        let start = free.pop().map_or_else(
            || {
                let page = pages::map(LARGEST);
                let offsets = (capacity..LARGEST).step_by(capacity);
                // SAFETY: every offset lies inside the page, which is never unmapped.
                free.extend(offsets.map(|offset| Free(unsafe { page.add(offset) })));
                page
            },
            |block| block.0,
        );
        Self { start, capacity, shard }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the block owns `capacity` initialised bytes.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.capacity) }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block owns `capacity` initialised bytes, and is borrowed uniquely.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.capacity) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.bytes_mut().fill(0);
        zeroize::optimization_barrier(self.bytes());
        if self.capacity > LARGEST {
            // SAFETY: a large block is one whole mapping, and this is its last use.
            unsafe { pages::unmap(self.start, self.capacity) };
        } else {
            free_list(self.shard, self.capacity).push(Free(self.start));
        }
    }
}

struct Free(NonNull<u8>);

// SAFETY: nothing else points to a free block.
unsafe impl Send for Free {}

fn free_list(shard: usize, capacity: usize) -> MutexGuard<'static, Vec<Free>> {
    static LISTS: [[Mutex<Vec<Free>>; CLASSES]; SHARDS] =
        [const { [const { Mutex::new(Vec::new()) }; CLASSES] }; SHARDS];
    let class = (capacity / SMALLEST).ilog2() as usize;
    LISTS[shard][class].lock().unwrap_or_else(PoisonError::into_inner)
}

fn own_shard() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static SHARD: usize = NEXT.fetch_add(1, Ordering::Relaxed) % SHARDS);
    SHARD.with(|shard| *shard)
}
