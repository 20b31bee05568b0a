//! Barriers and collectives.
//!
//! Where a device has no sub-groups of a size that can be asked for, each work-item is one.

use super::instruction::{Instruction, scope, semantics};
use crate::Error;
use crate::builtins::{self, Combiner, Number, Operation, PREFIX, typed_calls};
use crate::ir::flow;
use crate::ir::{Builder, IntPredicate::LLVMIntULT, Module, Type, Value};
use crate::lower::collectives::{self, Exchange, Group, barrier};
use crate::lower::{Lowering, position, shuffles};
use falx_image::{KernelKind, spirv::Spirv};
use spirv::{GroupOperation, MemorySemantics, Op, Scope};
use std::cell::Cell;

/// The words at the start of `group_slots` that are not for collectives.
const RESERVED_SLOTS: u32 = 1;

pub struct Groups {
    /// It is 1 for a kernel that cannot tell, which leaves the driver free to choose.
    pub sub_group_size: u32,
    /// How many words of local memory `group_slots` needs.
    pub slots: u32,
}

/// Replaces all collectives. Only barriers are left.
pub fn expand(lowering: &Lowering, target: Spirv) -> Result<Groups, Error> {
    let module = &lowering.module;
    let has_groups = lowering.kernel.kind == KernelKind::NdRange;
    // The runtime refuses a size that the device lacks.
    let required = lowering.kernel.sub_group_size().filter(|size| size.is_power_of_two());
    let wanted = required.unwrap_or(target.sub_group_size);
    let sub_group_size = if has_groups && sees_sub_groups(module) { wanted } else { 1 };
    let items = lowering.group_items().unwrap_or(target.max_group_items);
    let slots = LocalSlots { module, most: items.div_ceil(sub_group_size), used: Cell::new(false) };
    collectives::expand(module, &slots)?;
    if sub_group_size == 1 {
        for (family, operand) in [("reduce", 2), ("scan", 3), ("shuffle", 0)] {
            let calls = typed_calls(module, family).into_iter();
            calls.for_each(|(call, _)| call.replace(call.operand(operand)));
        }
    } else {
        use_instructions(module, sub_group_size);
    }
    let slots = RESERVED_SLOTS + if slots.used.get() { 2 * slots.most } else { 0 };
    Ok(Groups { sub_group_size, slots })
}

fn sees_sub_groups(module: &Module) -> bool {
    let families = ["sub_group_", "reduce_", "scan_", "broadcast_", "shuffle_"];
    let is_about_them = |function: &Value| {
        let name = function.name();
        let name = name.strip_prefix(PREFIX).unwrap_or_default();
        families.iter().any(|family| name.starts_with(family)) && !function.calls().is_empty()
    };
    let is_on_one = |call: &Value| Group::of(call.operand(0)) == Some(Group::Sub);
    module.declarations().iter().any(is_about_them)
        || module.calls(builtins::BARRIER).iter().any(is_on_one)
}

fn use_instructions(module: &Module, sub_group_size: u32) {
    let families =
        [("reduce", GroupOperation::Reduce, 2), ("scan", GroupOperation::InclusiveScan, 3)];
    for (family, operation, operand) in families {
        for (call, number) in typed_calls(module, family) {
            let Some(op) = Combiner::new(call.operand(1), number).and_then(instruction) else {
                continue;
            };
            let operands =
                [scope(Scope::Subgroup), Value::i32(operation as u32), call.operand(operand)];
            call.replace(Instruction::Core(op).call(&Builder::before(call), number.ty, &operands));
        }
    }
    shuffles::expand(module, sub_group_size);
    for (call, Number { ty, .. }) in typed_calls(module, "shuffle") {
        let b = Builder::before(call);
        // The built-in allows any lane number, and a driver may use it as an index.
        let from = b.and(call.operand(1), Value::i32(sub_group_size - 1));
        call.replace(Instruction::Core(Op::SubgroupShuffleINTEL).call(
            &b,
            ty,
            &[call.operand(0), from],
        ));
    }
}

fn instruction(Combiner { operation, number }: Combiner) -> Option<Op> {
    let [float, signed, unsigned] = match operation {
        Operation::Add => [Op::GroupFAdd, Op::GroupIAdd, Op::GroupIAdd],
        Operation::Min => [Op::GroupFMin, Op::GroupSMin, Op::GroupUMin],
        Operation::Max => [Op::GroupFMax, Op::GroupSMax, Op::GroupUMax],
        _ => return None,
    };
    Some(match (number.ty.is_float(), number.signed) {
        (true, _) => float,
        (_, true) => signed,
        _ => unsigned,
    })
}

pub fn expand_barriers(module: &Module, groups: &Groups) {
    for call in module.calls(builtins::BARRIER) {
        let among = match Group::of(call.operand(0)) {
            Some(Group::Sub) => (groups.sub_group_size > 1).then_some(Scope::Subgroup),
            _ => Some(Scope::Workgroup),
        };
        if let Some(among) = among.map(scope) {
            let operands = [among, among, semantics(MemorySemantics::SEQUENTIALLY_CONSISTENT)];
            Instruction::Core(Op::ControlBarrier).call(
                &Builder::before(call),
                Type::void(),
                &operands,
            );
        }
        call.erase();
    }
}

/// Each sub-group leaves its value in local memory, and the first work-item combines them all. That
/// is the least work in all, which is what counts where one thread runs a whole work-group.
///
/// Values and results have an array each, so the next exchange can start without a third barrier.
struct LocalSlots<'a> {
    module: &'a Module,
    /// How many sub-groups there can be.
    most: u32,
    used: Cell<bool>,
}

impl LocalSlots<'_> {
    /// The arrays of values and of results.
    fn arrays(&self, b: &Builder) -> [Value; 2] {
        self.used.set(true);
        let start = position::get(b, "group_slots", Type::pointer());
        [0, self.most]
            .map(|skip| b.index(Type::int(64), start, &[Value::i32(RESERVED_SLOTS + skip)]))
    }

    fn exchange(&self, b: &Builder, combiner: Combiner, value: Value, prefixes: bool) -> Value {
        let ([values, results], ty) = (self.arrays(b), value.ty());
        let own = b.resize(get(b, "sub_group_id"), Type::int(64));
        b.store(value, b.index(ty, values, &[own]));
        barrier(b, Group::Work);
        b.call(self.combine_all(combiner, prefixes), &[]);
        barrier(b, Group::Work);
        b.load(ty, if prefixes { b.index(ty, results, &[own]) } else { results })
    }

    /// A function in which the first work-item writes the total, or what comes before each value.
    fn combine_all(&self, combiner: Combiner, prefixes: bool) -> Value {
        let (ty, operation) = (combiner.number.ty, combiner.operation as u32);
        let name = format!("falx.{}.{operation}.{prefixes}", combiner.number.builtin("combine"));
        let function = self.module.declare(&name, Type::void().function(&[]));
        if !function.is_declaration() {
            return function;
        }
        let b = Builder::at_end(function.add_attributes("alwaysinline").append_block());
        let [values, results] = self.arrays(&b);
        let count = b.resize(get(&b, "sub_group_count"), Type::int(64));
        let position = b.or(get(&b, "sub_group_id"), get(&b, "sub_group_local_id"));
        flow::when(&b, b.equal(position, Value::i32(0)), || {
            let [_, total] =
                flow::iterate(&b, [Value::i64(0), combiner.identity()], |[index, sum]| {
                    if prefixes {
                        b.store(sum, b.index(ty, results, &[index]));
                    }
                    let sum = combiner.combine(&b, sum, b.load(ty, b.index(ty, values, &[index])));
                    let next = b.add(index, Value::i64(1));
                    ([next, sum], b.compare(LLVMIntULT, next, count))
                });
            if !prefixes {
                b.store(total, results);
            }
        });
        b.ret(None);
        function
    }
}

impl Exchange for LocalSlots<'_> {
    fn total(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        self.exchange(b, combiner, value, false)
    }

    fn prefix(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        self.exchange(b, combiner, value, true)
    }

    fn pick(&self, b: &Builder, value: Value, sub_group: Value) -> Value {
        let [values, _] = self.arrays(b);
        let slot = |sub_group| b.index(value.ty(), values, &[b.resize(sub_group, Type::int(64))]);
        b.store(value, slot(get(b, "sub_group_id")));
        barrier(b, Group::Work);
        let picked = b.load(value.ty(), slot(sub_group));
        barrier(b, Group::Work);
        picked
    }
}

fn get(b: &Builder, name: &str) -> Value {
    position::get(b, name, Type::int(32))
}
