//! Decides the order in which the work-items of a group run.
//!
//! A sub-group runs all the way to the work-group's next barrier before the next one starts.

use super::fibers::Fibers;
use super::{Call, Code, exchange, points};
use crate::device::error::Result;
use falx_hal::HostMemory;
use falx_image::abi::{Fault, Launch};
use falx_image::stepwise::{Description, Exchange, ItemState, SiteKind};
use std::{ops::Range, sync::atomic::Ordering};

/// Where work-items keep their state while they wait.
enum Rooms {
    /// A checked kernel's.
    Frames(HostMemory),
    /// An unchecked kernel's.
    Stacks(Fibers),
    /// It is unchecked, and never waits.
    None,
}

pub struct Group {
    item_states: Vec<ItemState>,
    rooms: Rooms,
    /// How many work-items run together until the work-group's next barrier.
    batch: usize,
    has_sub_group_barriers: bool,
}

impl Group {
    pub fn new(code: &Code, launch: &Launch, is_checked: bool) -> Result<Self> {
        let Description { stack_bytes, barrier_count, frame_bytes, .. } = code.description;
        let count = launch.local.iter().product::<u64>() as usize;
        let item_state = |local_id: [u64; 3]| ItemState {
            at: ItemState::END,
            exchange: Exchange::Nothing,
            value: 0,
            operand: 0,
            combine: 0,
            local_id: local_id.map(|id| id as u32),
        };
        let rooms = match barrier_count {
            _ if is_checked => {
                let (size, align) =
                    (frame_bytes as usize, 1 << frame_bytes.max(1).trailing_zeros());
                Rooms::Frames(HostMemory::new(size.saturating_mul(count), align)?)
            }
            0 => Rooms::None,
            _ => Rooms::Stacks(Fibers::new(count, stack_bytes as usize)?),
        };
        let has_sub_group_barriers =
            (0..barrier_count).any(|site| code.kind(site) == SiteKind::SubGroupBarrier);
        let lanes = code.program.binary.sub_group_size as usize;
        Ok(Self {
            item_states: points(0, launch.local).take(count).map(item_state).collect(),
            rooms,
            batch: if has_sub_group_barriers { lanes } else { count },
            has_sub_group_barriers,
        })
    }

    /// Runs the group that the context describes to its end.
    pub fn run(&mut self, call: Call) {
        let count = self.item_states.len();
        self.item_states.iter_mut().for_each(|item_state| item_state.at = ItemState::START);
        loop {
            for first in (0..count).step_by(self.batch) {
                self.run_batch(call, first..count.min(first + self.batch));
            }
            let first =
                self.item_states.iter().find(|item_state| item_state.at != ItemState::END).copied();
            if let Some(first) = first {
                self.settle(call, 0..count, first);
            }
            call.check(|checker| checker.end_phase(has_failed(call)));
            if first.is_none() {
                return;
            }
            call.check(|checker| checker.pass_barrier());
        }
    }

    /// Runs until each of the `members` has ended, or waits for the whole work-group.
    fn run_batch(&mut self, call: Call, members: Range<usize>) {
        self.resume(call, members.clone());
        let is_own = |item_state: &&ItemState| {
            item_state.at != ItemState::END
                && call.code.kind(item_state.at) == SiteKind::SubGroupBarrier
        };
        while self.has_sub_group_barriers
            && let Some(&first) = self.item_states[members.clone()].iter().find(is_own)
        {
            if let Some((first, mask)) = exchange::ready_members(&self.item_states[members.clone()])
            {
                exchange::settle(&mut self.item_states[members.clone()], first, mask);
                call.check(|checker| checker.pass_sub_group_barrier());
                for index in
                    members.clone().filter(|index| mask >> (index - members.start) & 1 != 0)
                {
                    self.resume(call, index..index + 1);
                }
                continue;
            }
            let is_complete = self.settle(call, members.clone(), first);
            call.check(|checker| checker.pass_sub_group_barrier());
            if is_complete {
                self.resume(call, members.clone());
                continue;
            }
            for index in members.clone() {
                if self.item_states[index].at == first.at {
                    self.resume(call, index..index + 1);
                }
            }
        }
    }

    /// Runs each of the `members` until it ends or has to wait.
    fn resume(&mut self, call: Call, members: Range<usize>) {
        if let Rooms::Frames(frames) = &self.rooms {
            let places = (self.item_states.as_mut_ptr(), frames.as_ptr());
            call.with(|context| (context.item.item_states, context.item.frames) = places);
            call.check(|checker| checker.switch_to(members.start));
            return call.run(members.start as u64..members.end as u64);
        }
        for (item_state, index) in self.item_states[members.clone()].iter_mut().zip(members) {
            let place = (index as u32, item_state.local_id.map(u64::from));
            call.with(|context| (context.item.index, context.item.local_id) = place);
            if let Rooms::Stacks(fibers) = &mut self.rooms {
                fibers.resume(call, index, item_state);
            } else {
                call.run(0..1);
                item_state.at = ItemState::END;
            }
        }
    }

    /// Serves those among `members` that wait where `first` does, and tells whether all do.
    fn settle(&mut self, call: Call, members: Range<usize>, first: ItemState) -> bool {
        let group = &mut self.item_states[members.clone()];
        let absent = group.iter().position(|item_state| item_state.at != first.at);
        // A work-item that fails an assertion leaves the kernel, and that is reported otherwise.
        if let Some(absent) = absent.filter(|_| !has_failed(call)) {
            let present =
                group.iter().position(|item_state| item_state.at == first.at).unwrap_or(0);
            let elsewhere = Some(group[absent].at).filter(|&at| at != ItemState::END);
            let [present, absent] = [present, absent].map(|index| members.start + index);
            call.check(|checker| checker.diverged((present, first.at), (absent, elsewhere)));
        }
        exchange::settle(group, first, u64::MAX);
        absent.is_none()
    }
}

fn has_failed(call: Call) -> bool {
    // SAFETY: on the host, a launch's fault record is host memory that lasts as long as it does.
    let fault =
        unsafe { std::ptr::with_exposed_provenance::<Fault>(call.launch.fault as usize).as_ref() };
    fault.is_some_and(|fault| fault.site.load(Ordering::Relaxed) != 0)
}
