//! Has a block that runs several work-groups in turn gather their last atomic updates in registers, and
//! make each once.
//!
//! A histogram or a reduction ends with every group adding to the same few addresses, and the GPU makes
//! those additions one after another.

use super::aggregate;
use crate::analysis::provenance::{Provenance, Region};
use crate::analysis::{cfg, slice};
use crate::ir::{Block, Builder, Builtin, Opcode::*, Type, Value, flow};
use crate::passes::{Context, atomics};

const MARK: &str = "falx.deferred";

/// Marks the updates that have one address in all the groups along axis 0, and that nothing else in
/// their work-item can observe.
pub fn mark(context: &Context) {
    let instructions = context.work_item().instructions();
    if instructions.iter().any(|i| i.is(LLVMFence)) {
        return;
    }
    let provenance = context.provenance();
    let is_in = |access: Value, wanted: fn(Region) -> bool| {
        let regions = Provenance::address(access).and_then(|address| provenance.of(address));
        regions.is_some_and(|regions| regions.into_iter().all(wanted))
    };
    let is_steady = |source: &Value| match source.builtin() {
        Some(Builtin::LocalId | Builtin::SubGroupId | Builtin::SubGroupLocalId) => true,
        Some(Builtin::LocalSize | Builtin::GlobalSize | Builtin::GroupCount) => true,
        Some(Builtin::GlobalId | Builtin::GroupId) => {
            matches!(source.operand(0).as_int(), Some(1..))
        }
        _ if Provenance::address(*source).is_some() => is_in(*source, |own| own == Region::Closure),
        _ => !source.is(LLVMPHI) && !source.is(LLVMCall),
    };
    let commutes = |update: Value, later: Value| match Provenance::address(later) {
        Some(_) if aggregate::is_combinable(later) => {
            (later.rmw_operation(), later.ty()) == (update.rmw_operation(), update.ty())
        }
        Some(_) => is_in(later, |region| !region.is_allocation()),
        None => !later.is(LLVMCall) || !later.arguments().iter().any(|own| own.ty().is_pointer()),
    };
    for &update in &instructions {
        if aggregate::is_combinable(update)
            && is_in(update, Region::is_allocation)
            && slice::in_registers([update.operand(0)]).iter().all(is_steady)
            && following(update).all(|later| commutes(update, later))
        {
            update.mark(MARK);
        }
    }
}

/// All that may run after an instruction.
fn following(instruction: Value) -> impl Iterator<Item = Value> {
    let blocks = cfg::reach(instruction.block().successors(), Block::successors);
    std::iter::successors(instruction.next(), |own| own.next())
        .chain(blocks.into_iter().flat_map(Block::instructions))
}

/// Moves the marked updates of an entry point, whose only loop is that over groups, to its end. Tells
/// whether it has any.
pub fn expand(entry: Value) -> bool {
    let (mut updates, mut exits) = (entry.instructions(), entry.instructions());
    updates.retain(|update| update.is_marked(MARK));
    exits.retain(|exit| exit.is(LLVMRet));
    for &update in &updates {
        let (b, flag, pointer) =
            (Builder::at_start(entry.entry()), Type::int(1), update.operand(0).ty());
        let [is_due, address, total] = [flag, pointer, update.ty()].map(|ty| b.variable(ty));
        b.store(Value::bool(false), is_due);

        let (b, own) = (Builder::before(update), update.operand(1));
        let joined = atomics::updated(&b, update.rmw_operation(), b.load(own.ty(), total), own);
        b.store(b.select(b.load(flag, is_due), joined.expect("it is combinable"), own), total);
        b.store(update.operand(0), address);
        b.store(Value::bool(true), is_due);
        for &exit in &exits {
            flow::before(exit, |b| {
                flow::when(b, b.load(flag, is_due), || {
                    b.copy(update, &[b.load(pointer, address), b.load(own.ty(), total)]);
                })
            });
        }
        update.erase();
    }
    !updates.is_empty()
}
