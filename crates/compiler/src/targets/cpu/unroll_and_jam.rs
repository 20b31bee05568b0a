//! Runs a region for several sub-groups at once, an instruction of each in turn.
//!
//! A tile's dot product is one chain of dependent additions, and a processor's window is too small to
//! overlap it with the next sub-group's. Between barriers sub-groups are independent, so their
//! instructions may be interleaved. What they have in common is then merged.

use super::demote_atomics::IN_TURN;
use super::space::Space;
use super::step::{Layout, Step};
use crate::analysis::cfg::{self, Cfg};
use crate::analysis::{cost, latency};
use crate::ir::{Block, Builder, Module, Opcode, Value};
use crate::passes::step::Parameters;
use crate::passes::{Context, widen};
use std::collections::HashMap;

/// A function with a step's parameters that runs one region for several neighbouring sub-groups.
pub struct Jam {
    pub name: String,
    /// The axis along which they are neighbours.
    pub axis: usize,
    pub count: u32,
    /// Whether to unroll the loop along that axis. Local memory then needs no index register, with
    /// which an arithmetic instruction that loads would count as two.
    pub unrolls: bool,
}

/// `private_stride` is the distance between sub-groups' private memories.
pub fn build(
    context: &Context,
    space: &Space,
    step: &Step,
    region: u32,
    private_stride: u64,
) -> Option<Jam> {
    let module = &context.module;
    let suits =
        step.layout == Layout::Rows && step.regions > 1 && step.keeps_together && step.lanes > 1;
    let [row, rows, _] = space.group_size.filter(|_| suits && !step.takes_turns)?;
    let in_row = row / step.lanes;
    // Rows first, because the sub-groups of a column tend to load the same vectors.
    let (axis, by, sub_groups) = [(1, rows, 1, in_row), (0, in_row, step.lanes, 1)]
        .into_iter()
        .find_map(|(axis, extent, by, sub_groups)| {
            (extent % cost::cpu::JAMMED_SUB_GROUPS == 0).then_some((axis, by, sub_groups))
        })?;

    let alone = isolate(context, step, region)?;
    let jam = can_jam(module, alone).filter(|_| context.choose("jam", 1, [0]) == 1).map(|cfg| {
        let name = format!("{}.jam.{region}", step.name);
        let function = module.declare(&name, alone.content_type());
        let b = Builder::at_end(function.append_block());
        let (old, new) = (Parameters::of(alone), Parameters::of(function));
        let values = |copy: u32| {
            let mut values: HashMap<_, _> =
                alone.parameters().into_iter().zip(function.parameters()).collect();
            let (first, further) = (new.first[axis], copy * sub_groups);
            values.extend([
                (old.first[axis], b.add(first, Value::i64((copy * by).into()))),
                (old.sub_group, b.add(new.sub_group, Value::i32(further))),
                (
                    old.private,
                    b.offset(new.private, Value::i64(u64::from(further) * private_stride)),
                ),
            ]);
            values
        };
        interleave(&b, &cfg.blocks, (0..cost::cpu::JAMMED_SUB_GROUPS).map(values).collect());
        function.add_attributes("alwaysinline");
        Jam {
            name,
            axis,
            count: cost::cpu::JAMMED_SUB_GROUPS,
            unrolls: [in_row, rows][axis]
                <= cost::cpu::JAMMED_SUB_GROUPS * cost::cpu::MAX_UNROLLED_JAMS,
        }
    });
    alone.delete_function();
    jam
}

/// A function with the code of one region alone, if the step has floating-point arithmetic at all.
fn isolate(context: &Context, step: &Step, region: u32) -> Option<Value> {
    let module = &context.module;
    let function = module.function(&step.name)?;
    let computes = |value: &Value| {
        value.ty().is_vector() && value.ty().scalar().is_float() && !value.is(Opcode::LLVMLoad)
    };
    function.instructions().iter().find(|value| computes(value))?;
    let alone = module.declare("falx.region", function.content_type());
    let mut values: HashMap<_, _> =
        function.parameters().into_iter().zip(alone.parameters()).collect();
    values.insert(Parameters::of(function).region, Value::i32(region));
    interleave(
        &Builder::at_end(alone.append_block()),
        &cfg::reverse_postorder(function.entry()),
        vec![values],
    );
    context.machine().run_on(alone, "simplifycfg,adce,lower-switch,loop-simplify,lcssa");
    Some(alone)
}

/// Its graph, if the region is worth jamming and all sub-groups take the same way through it.
fn can_jam(module: &Module, region: Value) -> Option<Cfg> {
    let (slots, instructions) = (Parameters::of(region).group_slots, region.instructions());
    // Exchanges, and atomics without a lock, rely on sub-groups running in turn.
    let takes_turns = |instruction: &Value| match instruction.access() {
        Some((address, _)) => {
            address.origin() == slots
                || !instruction.is_plain_access()
                || instruction.is_marked(IN_TURN)
        }
        None if instruction.is(Opcode::LLVMAlloca) => true,
        None => {
            instruction.touches_memory()
                && !instruction.callee_name().is_some_and(|name| name.starts_with("llvm."))
        }
    };
    if instructions.len() > cost::cpu::MAX_JAMMED_INSTRUCTIONS
        || instructions.iter().any(takes_turns)
        || !latency::is_bound(region)
    {
        return None;
    }
    let common = widen::common_values(module, region)?;
    let is_common = |block: &Block| {
        block
            .terminator()
            .condition()
            .is_none_or(|test| !test.is_instruction() || common.contains(&test))
    };
    Cfg::new(region).filter(|cfg| cfg.blocks.iter().all(is_common))
}

/// Copies `blocks`, which are in reverse postorder, to follow `b`. Each instruction is copied once
/// for each of `copies`, which map the parameters, and branches follow the first.
fn interleave(b: &Builder, blocks: &[Block], mut copies: Vec<HashMap<Value, Value>>) {
    let new: HashMap<_, _> = blocks.iter().map(|&block| (block, b.new_block())).collect();
    copies[0].extend(new.iter().map(|(old, new)| (old.as_value(), new.as_value())));
    b.jump(new[&blocks[0]]);
    for block in blocks {
        b.move_to(new[block]);
        for instruction in block.instructions() {
            let count = if instruction == block.terminator() { 1 } else { copies.len() };
            for values in &mut copies[..count] {
                let operands = instruction.operands().into_iter();
                let operands: Vec<_> =
                    operands.map(|old| *values.get(&old).unwrap_or(&old)).collect();
                let is_phi = instruction.is(Opcode::LLVMPHI);
                let copy =
                    if is_phi { b.phi(instruction.ty()) } else { b.copy(instruction, &operands) };
                values.insert(instruction, copy);
            }
        }
    }
    for phi in blocks.iter().flat_map(|block| block.phis()) {
        for (value, from) in phi.incoming().into_iter().filter(|(_, from)| new.contains_key(from)) {
            for values in &copies {
                values[&phi].add_incoming(*values.get(&value).unwrap_or(&value), new[&from]);
            }
        }
    }
}
