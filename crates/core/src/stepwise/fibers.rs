//! Runs a work-group whose work-items wait for each other, each on a stack of its own.
//!
//! A sub-group runs all the way to the work-group's next barrier before the next one starts.

use super::{Call, points};
use crate::{Result, sync::Lock};
use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult};
use falx_hal::HostMemory;
use falx_image::abi::Fault;
use falx_image::stepwise::{Exchange, SiteKind};
use std::{ops::Range, sync::atomic::Ordering};

/// Room for what a kernel calls, and for signal handlers. It is no multiple of a page, so that the
/// tops of the stacks fall into different sets of the cache.
const SPARE_STACK_BYTES: usize = (96 << 10) + 320;

#[cfg(target_arch = "x86_64")]
pub type Combine = extern "sysv64" fn(u64, u64) -> u64;
#[cfg(not(target_arch = "x86_64"))]
pub type Combine = extern "C" fn(u64, u64) -> u64;

pub type Yielder = corosensei::Yielder<u64, Meeting>;

/// Where a work-item waits, and what it brings.
#[derive(Clone, Copy)]
pub struct Meeting {
    pub site: u32,
    pub exchange: Exchange,
    pub value: u64,
    pub operand: u64,
    pub combine: Option<Combine>,
}

enum State {
    /// It can go on, with this result.
    Ready(u64),
    Waiting(Meeting),
    Done,
}

struct Fiber {
    coroutine: Coroutine<u64, Meeting, (), Slice>,
    local_id: [u64; 3],
    state: State,
}

impl Fiber {
    fn meeting(&self) -> Option<Meeting> {
        if let State::Waiting(meeting) = self.state { Some(meeting) } else { None }
    }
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
    all: Vec<Fiber>,
    count: usize,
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
            .extend(self.stacks.take().map(|stacks| (self.count * self.stack_bytes, stacks)));
    }
}

impl Fibers {
    pub fn new(count: usize, kernel_bytes: usize) -> Result<Self> {
        let stack_bytes = kernel_bytes.next_multiple_of(4096) + SPARE_STACK_BYTES;
        let size = stack_bytes.saturating_mul(count);
        let spare = SPARE_STACKS.lock().pop().filter(|spare| spare.0 >= size);
        let stacks = Some(spare.map_or_else(|| HostMemory::new(size, 64), |spare| Ok(spare.1))?);
        Ok(Self { all: Vec::with_capacity(count), count, stacks, stack_bytes })
    }

    pub fn run_group(&mut self, call: Call) {
        let stacks = self.stacks.as_ref().map_or(0, |stacks| stacks.as_ptr().expose_provenance());
        for (local_id, index) in points(0, call.launch.local).zip(0..self.count) {
            let start = stacks + index * self.stack_bytes;
            let body = move |yielder: &Yielder, _| {
                call.with(|context| context.yielder = yielder);
                call.run(1);
            };
            let stack = Slice(start..start + self.stack_bytes);
            // SAFETY: every fiber has ended by the time that this function returns.
            let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, body) };
            self.all.push(Fiber { coroutine, local_id, state: State::Ready(0) });
        }
        let lanes = call.code.program.binary.sub_group_size as usize;
        loop {
            for first in (0..self.count).step_by(lanes) {
                self.run_sub_group(call, first..self.count.min(first + lanes));
            }
            let Some(meeting) = self.all.iter().find_map(Fiber::meeting) else { break };
            self.settle(call, 0..self.count, meeting);
            call.check(|checker| checker.pass_barrier());
        }
        self.all.clear();
    }

    /// Runs until each of its work-items has ended, or waits for the whole work-group.
    fn run_sub_group(&mut self, call: Call, members: Range<usize>) {
        loop {
            for (fiber, index) in self.all[members.clone()].iter_mut().zip(members.clone()) {
                if let State::Ready(result) = fiber.state {
                    call.switch_to(index, fiber.local_id);
                    fiber.state = match fiber.coroutine.resume(result) {
                        CoroutineResult::Yield(meeting) => State::Waiting(meeting),
                        CoroutineResult::Return(()) => State::Done,
                    };
                }
            }
            let is_own = |at: &Meeting| call.code.kind(at.site) == SiteKind::SubGroupMeeting;
            let mut meetings = self.all[members.clone()].iter().filter_map(Fiber::meeting);
            let Some(meeting) = meetings.find(is_own) else { return };
            self.settle(call, members.clone(), meeting);
            call.check(|checker| checker.pass_sub_group_barrier());
        }
    }

    /// Lets go of those among `members` that wait where `first` does.
    fn settle(&mut self, call: Call, members: Range<usize>, first: Meeting) {
        let group = &mut self.all[members.clone()];
        let arrived = |fiber: &Fiber| fiber.meeting().filter(|own| own.site == first.site);
        // A work-item that fails an assertion leaves the kernel, and that is reported otherwise.
        if let Some(absent) = group.iter().position(|fiber| arrived(fiber).is_none())
            && !has_failed(call)
        {
            let present = group.iter().position(|fiber| arrived(fiber).is_some()).unwrap_or(0);
            let elsewhere = group[absent].meeting().map(|other| other.site);
            let [present, absent] = [present, absent].map(|index| members.start + index);
            call.check(|checker| checker.diverged((present, first.site), (absent, elsewhere)));
        }

        let values: Vec<_> = match first.exchange {
            Exchange::Nothing => Vec::new(),
            _ => group.iter().map(|fiber| arrived(fiber).map(|own| own.value)).collect(),
        };
        let combine = |x, y| first.combine.map_or(x, |combine| combine(x, y));
        let mut running = match first.exchange {
            Exchange::Reduce => values.iter().flatten().copied().reduce(combine),
            _ => None,
        };
        for fiber in group {
            let Some(own) = arrived(fiber) else { continue };
            let before = running.unwrap_or(own.operand);
            if let Exchange::ExclusiveScan | Exchange::InclusiveScan = own.exchange {
                running = Some(running.map_or(own.value, |so_far| combine(so_far, own.value)));
            }
            fiber.state = State::Ready(match own.exchange {
                Exchange::Pick => {
                    values.get(own.operand as usize).copied().flatten().unwrap_or(own.value)
                }
                Exchange::InclusiveScan => running.unwrap_or(before),
                _ => before,
            });
        }
    }
}

fn has_failed(call: Call) -> bool {
    // SAFETY: on the host, a launch's fault record is host memory that lasts as long as it does.
    let fault =
        unsafe { std::ptr::with_exposed_provenance::<Fault>(call.launch.fault as usize).as_ref() };
    fault.is_some_and(|fault| fault.site.load(Ordering::Relaxed) != 0)
}
