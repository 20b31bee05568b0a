//! Keeps freed memory for a program that allocates and frees the same sizes over and over.
//!
//! Only what has proved to be wanted again is kept, and not for long, so memory that is freed to make room
//! is free. If the driver has a [pool](falx_hal::MemoryPool), that keeps it, and other libraries in the
//! process get it when they need it. They cannot ask for what is kept here, so that is little.

use super::FEW_BYTES;
use crate::device::{Allocation, Device, backend::Owned, supervisor};
use falx_base::fork;
use falx_base::sync::Lock;
use falx_hal::{MemoryKind, MemoryPool};
use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

/// It keeps at most this fraction of a device's memory by itself.
const SHARE_OF_MEMORY: u64 = 128;
/// It keeps blocks of up to this size even if the driver could, which takes five times as long.
const SMALL_BYTES: usize = 4 << 20;
/// What it keeps for a device that works in the host's memory. The C library keeps smaller blocks itself, and
/// gives these back to the system or not as its heap happens to lie. Larger ones always come zeroed, which some
/// programs count on.
const HOST_BYTES: Range<usize> = 2 << 20..32 << 20;
/// How many blocks it keeps, and how many freed sizes it remembers.
const MAX_BLOCKS: usize = 64;
/// How long a block is kept. A slower loop spends under a hundredth of its time in the driver.
const LIFETIME: Duration = Duration::from_millis(50);
/// A driver's pool takes about as long to start as it saves on this many allocations.
const REPEATS_FOR_A_POOL: usize = 100;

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
    /// How many allocations the driver's pool has served or could have.
    repeats: usize,
    /// When that last got memory back, unless it has been trimmed since.
    pool_filled: Option<Instant>,
    /// The generation of the thread that lets memory expire.
    watcher: Option<usize>,
}

/// An allocation's past, which decides what becomes of it when it is freed.
#[derive(Clone, Copy)]
pub(crate) struct History {
    request: Request,
    keeper: Option<Keeper>,
}

#[derive(Clone, Copy, PartialEq)]
enum Keeper {
    Recycler,
    Driver,
}

/// Memory that no command uses, and that is recycled or freed when this is dropped.
pub(crate) struct Freed {
    memory: Option<Allocation>,
    device: &'static Device,
    history: History,
}

impl Freed {
    pub fn new(device: &'static Device, memory: Allocation, history: History) -> Self {
        Self { memory: Some(memory), device, history }
    }
}

impl Drop for Freed {
    fn drop(&mut self) {
        let (device, History { request, keeper }) = (self.device, self.history);
        let room = device.room_to_keep(request.kind, SHARE_OF_MEMORY);
        let (mut state, now) = (device.pool.recycler.0.lock(), Instant::now());
        let bytes = state.kept.iter().fold(request.size, |sum, block| sum + block.0.size);
        let has_room = state.kept.len() < MAX_BLOCKS && bytes as u64 <= room;
        let keeper = keeper.filter(|&keeper| keeper == Keeper::Driver || has_room);
        if keeper == Some(Keeper::Recycler) {
            state.kept.extend(self.memory.take().map(|memory| (request, now, memory)));
        } else {
            if state.freed.len() == MAX_BLOCKS {
                state.freed.pop_front();
            }
            state.freed.push_back((request, now));
        }
        if keeper == Some(Keeper::Driver) {
            state.pool_filled = Some(now);
        }
        let generation = Some(fork::generation());
        let needs_watcher =
            keeper.is_some() && std::mem::replace(&mut state.watcher, generation) != generation;
        drop(state);
        self.memory = None;
        if needs_watcher {
            supervisor().spawn(Box::new(|| device.expire_recycled()));
        }
    }
}

/// Trims the driver's pool when it is dropped.
struct Surplus(&'static Device);

impl Drop for Surplus {
    fn drop(&mut self) {
        self.0.trim_drivers_pool();
    }
}

impl Device {
    fn with_drivers_pool<R>(
        &self,
        call: impl FnOnce(&dyn MemoryPool) -> falx_hal::Result<R>,
    ) -> Option<R> {
        self.call(|adapter| adapter.pool().map(call).transpose()).ok()?
    }

    pub(super) fn driver_can_keep(&self, kind: MemoryKind) -> bool {
        kind != MemoryKind::Host && self.with_drivers_pool(|_| Ok(())).is_some()
    }

    /// How many bytes falx may keep by itself: few if the driver can, and else a `share` of the device's.
    pub(super) fn room_to_keep(&self, kind: MemoryKind, share: u64) -> u64 {
        if self.driver_can_keep(kind) { FEW_BYTES } else { self.info.global_memory_bytes / share }
    }

    fn trim_drivers_pool(&self) {
        self.with_drivers_pool(|pool| pool.trim());
    }

    /// Memory for `request` if it can be had quickly, and the history. It gives nothing if such memory is
    /// never recycled. A GPU's shared memory carries its advice and its place.
    #[inline]
    pub(crate) fn take_recycled(&self, request: Request) -> Option<(Option<Allocation>, History)> {
        let suits = match self.info.uses_host_memory {
            true => HOST_BYTES.contains(&request.size),
            false => request.kind != MemoryKind::Shared,
        };
        suits.then(|| self.take(request))
    }

    fn take(&self, request: Request) -> (Option<Allocation>, History) {
        let is_for_driver = request.size > SMALL_BYTES && self.driver_can_keep(request.kind);
        let mut state = self.pool.recycler.0.lock();
        let index = state.kept.iter().rposition(|block| block.0.serves(request));
        if let Some((request, _, allocation)) = index.and_then(|index| state.kept.remove(index)) {
            return (Some(allocation), History { request, keeper: Some(Keeper::Recycler) });
        }
        let index = state.freed.iter().rposition(|freed| freed.0.serves(request));
        let freed = index.and_then(|index| state.freed.remove(index));
        let is_repeat = freed.is_some_and(|own| own.1.elapsed() < LIFETIME);
        if !is_repeat || !is_for_driver {
            return (None, History { request, keeper: is_repeat.then_some(Keeper::Recycler) });
        }
        state.repeats += 1;
        let is_due = state.repeats > REPEATS_FOR_A_POOL;
        drop(state);
        let allocate = |pool: &dyn MemoryPool| {
            let memory = pool.allocate(request.size, request.align)?;
            Ok(Allocation { address: memory.address(), memory: Owned::new(self, memory) })
        };
        let allocation = is_due.then(|| self.with_drivers_pool(allocate)).flatten();
        let keeper = allocation.as_ref().map(|_| Keeper::Driver);
        (allocation, History { request, keeper })
    }

    /// Frees all that is kept, and returns whether there was anything.
    pub(super) fn release_recycled(&self) -> bool {
        let mut state = self.pool.recycler.0.lock();
        let (kept, filled) = (std::mem::take(&mut state.kept), state.pool_filled.take());
        drop(state);
        self.trim_drivers_pool();
        !kept.is_empty() || filled.is_some()
    }

    /// Frees memory as it grows old, until there is none.
    fn expire_recycled(&'static self) {
        loop {
            let mut state = self.pool.recycler.0.lock();
            let times = [state.kept.front().map(|block| block.1), state.pool_filled];
            let Some(oldest) = times.into_iter().flatten().min() else {
                return state.watcher = None;
            };
            let is_old = |time: &Instant| time.elapsed() >= LIFETIME;
            let block = times[0].filter(is_old).and_then(|_| state.kept.pop_front());
            let has_surplus = state.pool_filled.take_if(|time| is_old(time)).is_some();
            drop(state);
            if let Some((request, _, block)) = block {
                supervisor().retire(self, Box::new(block), request.size);
            }
            if has_surplus {
                supervisor().retire(self, Box::new(Surplus(self)), 0);
            }
            std::thread::sleep(LIFETIME.saturating_sub(oldest.elapsed()));
        }
    }
}
