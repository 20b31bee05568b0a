//! Chooses how many work-items a step runs.

use super::space::Space;
use crate::analysis::cfg::Cfg;
use crate::analysis::{cost, latency};
use crate::ir::{Builtin, Opcode, Value};
use crate::passes::Context;
use crate::passes::collectives::{self, Group};
use crate::passes::link::is_helper;
use crate::passes::step::PARTIALS;
use falx_image::{Isa, KernelKind, Target};

/// The most lanes. A mask of them fits an integer register.
pub const MOST: u32 = PARTIALS;

/// How many work-items a program for GPUs may expect to run in lockstep.
const WARP: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// The plan for these lanes may advise others.
    Guess,
    /// Only what cannot be widened, or would hang, gets one lane instead.
    Settled,
    /// The kernel can tell the size of its sub-groups, and may rely on it.
    Visible,
}

#[derive(Clone, Copy)]
pub struct Width {
    pub lanes: u32,
    pub basis: Basis,
}

/// The width that the kernel or the user asks for. Collectives must not have been expanded yet.
pub fn demanded(context: &Context, isa: Isa, wanted: Option<u32>) -> Option<Width> {
    let Context { module, kernel, .. } = context;
    let required = (kernel.sub_group_size())
        .filter(|size| kernel.has_visible_groups() && Target::CPU_LANES.contains(size));
    // Hierarchical kernels, whose groups have one work-item, never ask which it is.
    let is_hierarchical = kernel.kind == KernelKind::NdRange
        && !module.uses(Builtin::LocalId)
        && !module.uses(Builtin::GlobalId);
    let lanes = match kernel.kind {
        KernelKind::Single => 1,
        _ => (required.or(wanted))
            .or(collectives::sees_sub_groups(module).then_some(isa.lanes()))
            .or(is_hierarchical.then_some(1))?,
    };
    Some(Width {
        lanes,
        basis: if kernel.has_visible_groups() { Basis::Visible } else { Basis::Settled },
    })
}

/// The widths that a kernel may have if none is demanded.
pub struct Widths {
    most: u32,
    /// The size of its work-groups, if each is one row whose last vector may be partly idle.
    line: Option<u32>,
    /// Whether it gives the same bits with all of them.
    are_alike: bool,
    /// Whether it has local memory, through which work-items may count on running in lockstep.
    shares_memory: bool,
    isa: Isa,
}

impl Widths {
    /// Collectives must not have been expanded yet.
    pub fn of(context: &Context, space: &Space, isa: Isa) -> Self {
        let row = match space.group_size {
            _ if space.is_flat && !space.sees_groups => MOST,
            Some([1..4, ..]) if space.is_flat => MOST,
            Some([row, 1, 1]) if !space.is_flat => row.next_power_of_two(),
            Some([row, ..]) if row % 4 == 0 => 1 << row.trailing_zeros(),
            _ => MOST,
        };
        // One thread runs a work-group, so the order of its atomics is the same in each launch. The
        // order of those that threads share is not, and then nothing is lost by changing it.
        let instructions = context.work_item().instructions();
        let shows_order = |is_local: bool| {
            let updates =
                instructions.iter().filter(|own| own.is_atomic() && own.access().is_none());
            updates
                .filter(|own| !own.is(Opcode::LLVMFence) && own.is_single_threaded() == is_local)
                .any(|own| !own.users().is_empty() || own.ty().is_float())
        };
        let scans_floats = |call: &Value| {
            call.is_call_of(Builtin::Scan)
                && call.ty().is_float()
                && Group::of(call.operand(0)).is_some()
        };
        let is_volatile = |own: &Value| own.access().is_some() && own.is_volatile();
        Self {
            most: row.min(MOST).min(4 * isa.lanes().max(8)),
            line: space
                .group_size
                .filter(|size| !space.is_flat && size[1..] == [1, 1])
                .map(|size| size[0]),
            are_alike: !instructions.iter().any(|own| scans_floats(own) || is_volatile(own))
                && (!shows_order(true) || shows_order(false)),
            shares_memory: context.module.uses(Builtin::LocalMemory),
            isa,
        }
    }

    /// What the request asks for, or else a first guess.
    pub fn first(&self, context: &Context) -> Width {
        let asked = context.choose("lanes", 0, self.all());
        if asked != 0 {
            return Width { lanes: asked, basis: Basis::Settled };
        }
        // Its results must not depend on the variant, so nothing in the code may sway the width.
        if !self.are_alike && self.most >= 4 {
            return Width { lanes: self.most.min(WARP), basis: Basis::Settled };
        }
        let work_item = context.work_item();
        // Groups of one work-item with a loop are how programs give each thread a block of its own.
        let has_loop = || Cfg::new(work_item).is_none_or(|cfg| !cfg.latch.is_empty());
        if context.group_items() == Some(1) && has_loop() {
            return Width { lanes: 1, basis: Basis::Settled };
        }
        let is_short = work_item.instructions().len() as f64
            <= 2.0 * cost::cpu::MAX_FOUR_REGISTER_INSTRUCTIONS;
        let registers =
            if is_long(work_item) || context.module.definitions().into_iter().any(is_helper) {
                1
            } else if is_short || latency::is_one_chain(work_item) {
                4
            } else {
                2
            };
        let items = self.line.unwrap_or(MOST);
        let fits = |&lanes: &u32| {
            100 * (items.next_multiple_of(lanes) - items)
                <= cost::cpu::MAX_IDLE_LANES_PERCENT * items
        };
        let lanes =
            [4, 2].map(|count| count.min(registers) * self.isa.lanes()).into_iter().find(fits);
        let lanes = lanes.unwrap_or(self.isa.lanes()).min(self.most);
        Width { lanes: if lanes < 4 { 1 } else { lanes }, basis: Basis::Guess }
    }

    /// Tells the tuner the width that the code has, and which others are worth a try.
    pub fn offer(&self, context: &Context, lanes: u32, gathers: bool) {
        let register = self.isa.lanes();
        let near = if lanes == 1 { [register, 2 * register] } else { [2 * lanes, lanes / 2] };
        // One lane is the quickest to compile, and can be several times as fast.
        let others = gathers
            .then_some(1)
            .into_iter()
            .chain(near.into_iter().filter(|&other| other >= register / 2));
        context.choose("lanes", lanes, others.filter(|other| self.all().any(|own| own == *other)));
    }

    fn all(&self) -> impl Iterator<Item = u32> {
        let least = if self.shares_memory { self.isa.lanes().min(self.most) } else { 1 };
        [1, 4, 8, 16, 32, 64]
            .into_iter()
            .filter(move |lanes| self.are_alike && (least..=self.most).contains(lanes))
    }
}

pub fn is_long(function: Value) -> bool {
    function.instructions().len() > cost::cpu::LONG_KERNEL_INSTRUCTIONS
}
