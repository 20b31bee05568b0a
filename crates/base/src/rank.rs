//! The order of the runtime's locks. A thread may take a [`crate::sync::Lock`] only if all that it
//! holds have a lower rank, which debug builds check. None is held while waiting for a command.

use std::cell::Cell;

/// The nodes of a graph that is being recorded.
pub const RECORDING: u8 = 0;
/// A buffer's state. A thread may hold several, which it takes in order of address.
pub const BUFFER: u8 = 1;
/// The registry of device images.
pub const REGISTRY: u8 = 2;
/// The list of all queues' backlogs.
pub const BACKLOGS: u8 = 3;
/// One queue's backlog.
pub const BACKLOG: u8 = 4;
/// A kernel's variants.
pub const KERNEL: u8 = 5;
/// What is being tried for one of them.
pub const TUNER: u8 = 6;
/// The pages of the checker's shadow memory.
pub const SHADOW: u8 = 7;
/// Any other lock, under which none is taken.
pub const LEAF: u8 = 8;

thread_local! {
    /// How many locks of each rank this thread holds.
    static HELD: Cell<[u32; LEAF as usize + 1]> = const { Cell::new([0; LEAF as usize + 1]) };
}

/// Stands for a lock that this thread holds.
pub(crate) struct Held<const RANK: u8>(());

impl<const RANK: u8> Held<RANK> {
    /// Notes a lock that the thread may have to wait for.
    #[inline]
    #[track_caller]
    pub fn in_order() -> Self {
        let first_forbidden = usize::from(RANK) + usize::from(RANK == BUFFER);
        debug_assert!(
            HELD.get()[first_forbidden..].iter().all(|&count| count == 0),
            "a lock of rank {RANK} is taken out of order; held by rank: {:?}",
            HELD.get()
        );
        Self::in_any_order()
    }

    /// Notes one that it only tries.
    #[inline]
    pub fn in_any_order() -> Self {
        Self::count(1);
        Self(())
    }

    #[inline]
    fn count(change: i32) {
        if cfg!(debug_assertions) {
            let mut held = HELD.get();
            held[usize::from(RANK)] = held[usize::from(RANK)].wrapping_add_signed(change);
            HELD.set(held);
        }
    }
}

impl<const RANK: u8> Drop for Held<RANK> {
    #[inline]
    fn drop(&mut self) {
        Self::count(-1);
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;
    use crate::sync::Lock;

    #[test]
    #[should_panic(expected = "rank 1 is taken out of order")]
    fn only_a_lock_that_goes_back_in_rank_is_refused() {
        let (buffers, backlog) = ([(); 3].map(Lock::<_, BUFFER>::new), Lock::<_, BACKLOG>::new(()));
        let _held = (buffers[0].lock(), buffers[1].lock(), backlog.lock());
        drop(buffers[2].try_lock().unwrap());
        buffers[2].lock();
    }
}
