//! Gives each work-item of a group a stack of its own to wait on, where a debugger can follow it.

use super::Call;
use crate::device::error::Result;
use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult};
use falx_base::sync::Lock;
use falx_hal::HostMemory;
use falx_image::stepwise::{Exchange, ItemState};
use std::ops::Range;

/// Room for what a kernel calls, and for signal handlers. It is no multiple of a page, so that the
/// tops of the stacks fall into different sets of the cache.
const SPARE_STACK_BYTES: usize = (96 << 10) + 320;

pub type Yielder = corosensei::Yielder<u64, Arrival>;

/// Where a work-item waits, and what it brings.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub site: u32,
    pub exchange: Exchange,
    pub value: u64,
    pub operand: u64,
    pub combine: usize,
}

/// A part of one allocation. Guard pages would take more mappings than a process may have.
struct Slice(Range<usize>);

// SAFETY: the memory outlives the fibers, and is aligned. The compiler bounds what a kernel uses.
unsafe impl Stack for Slice {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.0.end).expect("it is an address")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.0.start).expect("it is an address")
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        corosensei::stack::StackTebFields {
            StackBase: self.0.end,
            StackLimit: self.0.start,
            DeallocationStack: self.0.start,
            GuaranteedStackBytes: 0,
        }
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, _: usize, _: usize) {}
}

pub struct Fibers {
    /// By work-item, from its start to its end.
    all: Vec<Option<Coroutine<u64, Arrival, (), Slice>>>,
    /// It is there until this is dropped.
    stacks: Option<HostMemory>,
    stack_bytes: usize,
}

/// The stacks of earlier launches, with their sizes. Fresh ones cost more than most launches do.
static SPARE_STACKS: Lock<Vec<(usize, HostMemory)>> = Lock::new(Vec::new());

impl Drop for Fibers {
    fn drop(&mut self) {
        SPARE_STACKS
            .lock()
            .extend(self.stacks.take().map(|stacks| (self.all.len() * self.stack_bytes, stacks)));
    }
}

impl Fibers {
    pub fn new(count: usize, kernel_bytes: usize) -> Result<Self> {
        let stack_bytes = kernel_bytes.next_multiple_of(4096) + SPARE_STACK_BYTES;
        let size = stack_bytes.saturating_mul(count);
        let spare = SPARE_STACKS.lock().pop().filter(|spare| spare.0 >= size);
        let stacks = Some(spare.map_or_else(|| HostMemory::new(size, 64), |spare| Ok(spare.1))?);
        Ok(Self { all: (0..count).map(|_| None).collect(), stacks, stack_bytes })
    }

    /// Runs a work-item until it ends or has to wait.
    pub fn resume(&mut self, call: Call, index: usize, item_state: &mut ItemState) {
        if item_state.at == ItemState::START {
            let stacks = self.stacks.as_ref().map_or(0, |own| own.as_ptr().expose_provenance());
            let start = stacks + index * self.stack_bytes;
            let body = move |yielder: &Yielder, _| {
                call.with(|context| context.yielder = yielder);
                call.run(0..1);
            };
            let stack = Slice(start..start + self.stack_bytes);
            // SAFETY: a group is run until every fiber has ended, and `call` outlives that.
            self.all[index] = Some(unsafe { Coroutine::with_stack_unchecked(stack, body) });
        }
        let Some(fiber) = &mut self.all[index] else { return };
        match fiber.resume(item_state.value) {
            CoroutineResult::Yield(Arrival { site, exchange, value, operand, combine }) => {
                *item_state =
                    ItemState { at: site, exchange, value, operand, combine, ..*item_state };
            }
            CoroutineResult::Return(()) => {
                (item_state.at, self.all[index]) = (ItemState::END, None)
            }
        }
    }
}
