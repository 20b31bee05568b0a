//! Barriers and atomics in Vulkan's memory model.

use super::entry;
use crate::analysis::cfg;
use crate::analysis::provenance::{Provenance, Region};
use crate::ir::{Block, Builder, Builtin, Opcode::*, Ordering, RmwOp, Value};
use crate::passes::{Context, atomics::Scope};
use crate::targets::spirv::{ATOMICS, groups, groups::Groups, instruction::Instruction};
use falx_image::vulkan::Dispatch;
use spirv::{MemorySemantics, Op};
use std::collections::{BTreeSet, HashMap};

/// The operand that orders both global and local memory in this way.
pub fn semantics(order: MemorySemantics) -> Value {
    semantics_in(order, MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::UNIFORM_MEMORY)
}

/// An order alone does not pass plain writes on to other work-items.
fn semantics_in(order: MemorySemantics, memory: MemorySemantics) -> Value {
    let caches = match order {
        MemorySemantics::RELAXED => return Value::i32(0),
        MemorySemantics::ACQUIRE => MemorySemantics::MAKE_VISIBLE,
        MemorySemantics::RELEASE => MemorySemantics::MAKE_AVAILABLE,
        _ => MemorySemantics::MAKE_VISIBLE | MemorySemantics::MAKE_AVAILABLE,
    };
    Value::i32((order | caches | memory).bits())
}

/// What some code does to global memory. A region of `None` may be any.
type Effects = BTreeSet<(Option<Region>, Effect)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Read,
    Write,
}

/// A barrier that orders global memory waits for all of it, so one does only if accesses on its
/// two sides may conflict there.
pub fn expand_barriers(context: &Context, groups: &Groups) {
    let (module, provenance) = (&context.module, context.provenance());
    let effects = |instructions: &[Value]| -> Effects {
        instructions.iter().flat_map(|&instruction| effects_of(&provenance, instruction)).collect()
    };
    let blocks = context.work_item().blocks().into_iter();
    let by_block: HashMap<_, _> =
        blocks.map(|block| (block, effects(&block.instructions()))).collect();
    let orders_global = |barrier: Value| {
        let (block, near) = (barrier.block(), barrier.block().instructions());
        let (above, below) = near.split_at(near.iter().take_while(|&&i| i != barrier).count());
        let side = |near: &[Value], step: fn(Block) -> Vec<Block>| -> Effects {
            let far =
                cfg::reach(step(block), step).into_iter().filter_map(|far| by_block.get(&far));
            far.flatten().copied().chain(effects(near)).collect()
        };
        let (before, after) = (side(above, Block::predecessors), side(below, Block::successors));
        before.iter().any(|&(first, did)| {
            after.iter().any(|&(second, does)| {
                did.max(does) == Effect::Write && first.zip(second).is_none_or(|(a, b)| a == b)
            })
        })
    };
    let barriers = module.calls_of(Builtin::Barrier).into_iter();
    let is_global: HashMap<_, _> = barriers.map(|call| (call, orders_global(call))).collect();
    groups::expand_barriers(module, groups, |barrier| match is_global[&barrier] {
        true => semantics(MemorySemantics::ACQUIRE_RELEASE),
        false => semantics_in(MemorySemantics::ACQUIRE_RELEASE, MemorySemantics::WORKGROUP_MEMORY),
    });
}

fn effects_of(provenance: &Provenance, instruction: Value) -> Vec<(Option<Region>, Effect)> {
    // Through these, another work-group may be on the other side.
    if instruction.is(LLVMFence) || instruction.is_atomic() && !is_relaxed(instruction) {
        return vec![(None, Effect::Write)];
    }
    let addresses = match Provenance::address(instruction) {
        Some(address) => vec![address],
        None if instruction.touches_memory() => instruction.inputs(),
        None => Vec::new(),
    };
    let loads_tile = matches!(
        Instruction::of(instruction),
        Some(Instruction::Matrix(Op::CooperativeMatrixLoadKHR))
    );
    let effect = if instruction.is(LLVMLoad) || loads_tile { Effect::Read } else { Effect::Write };
    let is_global = |region: &Option<Region>| {
        !matches!(region, Some(Region::Closure | Region::Private | Region::Local))
    };
    let regions = |address| match provenance.of(address) {
        Some(regions) => regions.into_iter().map(Some).collect(),
        None => vec![None],
    };
    let pointers = addresses.into_iter().filter(|address| address.ty().is_pointer());
    pointers.flat_map(regions).filter(is_global).map(|region| (region, effect)).collect()
}

fn is_relaxed(atomic: Value) -> bool {
    atomic.ordering() == Ordering::LLVMAtomicOrderingMonotonic
}

/// Vulkan has no sequentially consistent order. Updates of one word that both acquire and release
/// happen one after another, so one of those before each such operation gives them a single order.
pub fn order_sequentially(context: &Context) {
    const SLOT_OFFSET: u64 = 4;
    let is_sequential = |instruction: &Value| {
        instruction.is_atomic()
            && instruction.ordering() == Ordering::LLVMAtomicOrderingSequentiallyConsistent
    };
    for atomic in context.work_item().instructions().into_iter().filter(is_sequential) {
        let b = Builder::before(atomic);
        let count = |word, scope| {
            let (add, order) =
                (RmwOp::LLVMAtomicRMWBinOpAdd, Ordering::LLVMAtomicOrderingAcquireRelease);
            b.atomic_update(add, [word, Value::i32(1)], order, (ATOMICS.scope_name)(scope));
        };
        let is_narrow = atomic.has_scope((ATOMICS.scope_name)(Scope::WorkGroup));
        if context.kernel.kind == falx_image::KernelKind::NdRange {
            let slots = b.position(Builtin::GroupSlots);
            count(b.offset(slots, Value::i64(SLOT_OFFSET)), Scope::WorkGroup);
        }
        if !is_narrow && !atomic.is_single_threaded() {
            count(entry::dispatched(&b, std::mem::offset_of!(Dispatch, sequence)), Scope::Device);
        }
    }
}
