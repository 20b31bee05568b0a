//! Keeps freed USM for a program that allocates and frees the same sizes over and over.
//!
//! Other libraries in the process cannot ask for memory back. The pools of CUDA's driver would let them,
//! but their memory cannot be shared in the way that MPI relies on. So this keeps only what has
//! proved to be wanted again, little of it, and not for long. Memory that is freed to make room is free.

use crate::device::{Allocation, Device, supervisor};
use falx_base::fork;
use falx_base::sync::Lock;
use falx_hal::MemoryKind;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// It keeps at most this fraction of a device's memory.
const SHARE_OF_MEMORY: u64 = 128;
/// How many blocks it keeps, and how many freed sizes it remembers.
const MAX_BLOCKS: usize = 64;
/// How long a block is kept. A slower loop spends under a hundredth of its time in the driver.
const LIFETIME: Duration = Duration::from_millis(50);

/// What an allocation was asked to be.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub kind: MemoryKind,
    pub size: usize,
    pub align: usize,
}

impl Request {
    fn serves(self, wanted: Self) -> bool {
        self.kind == wanted.kind
            && self.align >= wanted.align
            && (wanted.size..=wanted.size.saturating_add(wanted.size / 4)).contains(&self.size)
    }
}

#[derive(Default)]
pub(crate) struct Recycler(Lock<State>);

/// Both lists have the oldest first.
#[derive(Default)]
struct State {
    kept: VecDeque<(Request, Instant, Allocation)>,
    freed: VecDeque<(Request, Instant)>,
    /// The generation of the thread that lets blocks expire.
    watcher: Option<usize>,
}

/// An allocation's past, which decides what becomes of it when it is freed.
#[derive(Clone, Copy)]
pub(crate) struct History {
    request: Request,
    /// Whether one like it had just been freed when it was allocated.
    is_repeat: bool,
}

impl Recycler {
    fn take(&self, request: Request) -> (Option<Allocation>, History) {
        let mut state = self.0.lock();
        let index = state.kept.iter().rposition(|block| block.0.serves(request));
        if let Some((request, _, allocation)) = index.and_then(|index| state.kept.remove(index)) {
            return (Some(allocation), History { request, is_repeat: true });
        }
        let index = state.freed.iter().rposition(|freed| freed.0.serves(request));
        let freed = index.and_then(|index| state.freed.remove(index));
        (None, History { request, is_repeat: freed.is_some_and(|own| own.1.elapsed() < LIFETIME) })
    }

    /// Frees all that it keeps, and returns whether there was anything.
    pub fn clear(&self) -> bool {
        let kept = std::mem::take(&mut self.0.lock().kept);
        !kept.is_empty()
    }
}

impl Device {
    /// A block for `request` if it has one, and the history. It gives nothing if such memory is never
    /// recycled: the host's allocator is quick, and shared memory carries its advice and its place with it.
    #[inline]
    pub(crate) fn take_recycled(&self, request: Request) -> Option<(Option<Allocation>, History)> {
        (!self.info.uses_host_memory && request.kind != MemoryKind::Shared)
            .then(|| self.pool.usm.take(request))
    }

    /// Keeps or frees USM that no command uses. If the answer is true, the caller must have a thread
    /// call [`Self::expire_usm`].
    pub(crate) fn recycle(&self, allocation: Allocation, history: History) -> bool {
        let History { request, is_repeat } = history;
        let mut state = self.pool.usm.0.lock();
        let bytes = state.kept.iter().fold(request.size, |sum, block| sum + block.0.size);
        let has_room = state.kept.len() < MAX_BLOCKS
            && bytes as u64 <= self.info.global_memory_bytes / SHARE_OF_MEMORY;
        if is_repeat && has_room {
            state.kept.push_back((request, Instant::now(), allocation));
            return state.watcher.replace(fork::generation()) != Some(fork::generation());
        }
        if state.freed.len() == MAX_BLOCKS {
            state.freed.pop_front();
        }
        state.freed.push_back((request, Instant::now()));
        drop(state);
        false
    }

    /// Frees each block as it grows old, until there is none.
    pub(crate) fn expire_usm(&'static self) {
        loop {
            let mut state = self.pool.usm.0.lock();
            let Some(age) = state.kept.front().map(|block| block.1.elapsed()) else {
                return state.watcher = None;
            };
            let old = (age >= LIFETIME).then(|| state.kept.pop_front()).flatten();
            drop(state);
            match old {
                Some((request, _, block)) => {
                    supervisor().retire(self, Box::new(block), request.size)
                }
                None => std::thread::sleep(LIFETIME - age),
            }
        }
    }
}
