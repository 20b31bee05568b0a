//! Gives a hierarchical kernel a [team](crate::passes::teams) with a work-item for each logical one, so
//! that it is widened like any other.
//!
//! Otherwise its phases stay loops. LLVM vectorises those well, but only if they are innermost.

use crate::analysis::cfg::Cfg;
use crate::analysis::cost;
use crate::ir::{Block, Builder, Builtin, Opcode, Type, Value, libm};
use crate::passes::Context;
use crate::passes::step::SLOT_BYTES;
use crate::passes::teams::{self, Phases, Threads};
use falx_image::{Binary, abi};
use std::collections::HashSet;

/// Where the team's variables start in the frame.
const START: u64 = SLOT_BYTES.next_multiple_of(abi::MEMORY_ALIGN as u64);

#[derive(Clone, Copy)]
pub struct Team {
    pub size: [u32; 3],
    shared_bytes: u64,
}

/// If the answer is `None`, the kernel means what it did, and still has its phases.
pub fn spread(context: &Context) -> Option<Team> {
    let [Some(x), Some(y), Some(z)] = teams::logical_size(context)? else { return None };
    let items = x.checked_mul(y)?.checked_mul(z)?;
    // Its results and messages must not depend on the choice, and the launch's own groups stay hidden.
    let would_tell = |own: &Value| {
        use Builtin::*;
        own.is_atomic()
            || own.access().is_some() && own.is_volatile()
            || own.builtin().is_some_and(|builtin| {
                [Fault, Vprintf, LocalId, LocalSize, GlobalId].contains(&builtin)
                    || Builtin::OF_SUB_GROUP.contains(&builtin)
            })
    };
    let suits = (cost::NEIGHBOURS..=abi::MAX_CPU_GROUP_ITEMS).contains(&items)
        && !context.work_item().instructions().iter().any(would_tell);
    let mut phases = suits.then(|| Phases::find(context, items))??;
    let team = Team { size: [x, y, z], shared_bytes: phases.shared_bytes };
    let is_chosen =
        context.choose("team", defeats_loop_vectoriser(context, &phases).into(), [0, 1]);
    (is_chosen == 1).then_some(())?;
    let blocks = &phases.blocks;
    phases.variables.retain(|&(variable, _)| make_private(context, variable, blocks).is_none());
    phases.spread(context, &team);
    Some(team)
}

/// Turns a `private_memory` into a variable of each work-item, if it is only ever indexed in the phases.
/// That is always by the work-item's own id.
fn make_private(context: &Context, array: Value, phases: &HashSet<Block>) -> Option<()> {
    array.is_call_of(Builtin::GroupArray).then_some(())?;
    let (size, align) = (array.operand(0).as_int()? as u64, array.operand(1).as_int()?);
    let is_own_slot = |user: &Value| {
        user.is(Opcode::LLVMGetElementPtr)
            && phases.contains(&user.block())
            && context.module.size_of(user.indexed_type()) == size
    };
    let slots = Some(array.users()).filter(|users| users.iter().all(is_own_slot))?;
    slots.iter().for_each(|slot| slot.set_operand(1, slot.operand(1).ty().zero()));
    array.replace(Builder::before(array).variable(Type::int(8).array(size)).aligned(align as u32));
    Some(())
}

/// Whether a work-item has a loop of its own, or calls a maths function.
fn defeats_loop_vectoriser(context: &Context, phases: &Phases) -> bool {
    let Some(cfg) = Cfg::new(context.work_item()) else { return false };
    let is_maths = |call: &Value| {
        let function = call.callee_name().and_then(|name| libm::Function::named(&name));
        function.is_some_and(|function| function.intrinsic().is_none())
    };
    (0..cfg.blocks.len()).filter(|&block| phases.blocks.contains(&cfg.blocks[block])).any(|block| {
        let own =
            cfg.loops_around(block).filter(|&header| phases.blocks.contains(&cfg.blocks[header]));
        own.count() > context.kernel.dimensions.into()
            || cfg.blocks[block].instructions().iter().any(is_maths)
    })
}

impl Team {
    /// What it takes of the frame, after the exchange slots.
    pub fn bytes(self) -> u64 {
        START + self.shared_bytes - SLOT_BYTES
    }

    /// The runtime would make room for one work-item.
    pub fn fit_frame(self, binary: Binary) -> Binary {
        let frame_fixed = binary.frame_bytes(self.size.iter().product::<u32>().into());
        Binary { frame_fixed, frame_per_sub_group: 0, ..binary }
    }
}

impl Threads for Team {
    fn id(&self, b: &Builder, axis: u32) -> Value {
        b.resize(b.builtin(Builtin::LocalId, Type::int(64), &[Value::i32(axis)]), Type::int(32))
    }

    fn count(&self, _: &Builder, axis: u32) -> Value {
        Value::i32(self.size[axis as usize])
    }

    fn shared(&self, b: &Builder, offset: u64) -> Value {
        b.offset(b.position(Builtin::GroupSlots), Value::i64(START + offset))
    }
}
