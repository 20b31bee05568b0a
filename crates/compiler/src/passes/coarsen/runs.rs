//! Follows the ids of work-items that lie side by side through arithmetic.
//!
//! Between them they have a *run*: consecutive numbers that start at a multiple of their count. Adding
//! such a multiple keeps a run, and so does the remainder by one. The quotient is the same for all. A
//! thread therefore splits an index into row and column once, and its accesses are provably adjacent.

use crate::analysis::uniformity::{Shape, Shapes};
use crate::ir::{IntPredicate::*, Opcode::*, Value};

pub const RUN: Shape = Shape::Strided { stride: 1, likely: false };

/// How many instructions back a number's low bits are looked for.
const DEPTH: u32 = 6;

/// The shape of an instruction with an input that is not uniform, among `items` work-items.
pub fn shape(shapes: &Shapes, instruction: Value, items: u32) -> Shape {
    let (inputs, low) = (instruction.inputs(), items.ilog2());
    let is_run = |index: usize| inputs.get(index).is_some_and(|&input| shapes.of(input) == RUN);
    let is_multiple =
        |index: usize| shapes.is_uniform(inputs[index]) && zeros(inputs[index], DEPTH) >= low;
    let constant = inputs.get(1).and_then(|input| input.as_int());
    let ends_in_ones = constant.is_some_and(|bits| bits.trailing_ones() >= low);
    let in_order = || is_run(0) && is_multiple(1);
    let reversed = || is_run(1) && is_multiple(0);
    let holds_run = instruction.ty().is_int() && instruction.ty().bits() > low + 1;
    match instruction.opcode().expect("it is an instruction") {
        LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFreeze if is_run(0) && holds_run => RUN,
        LLVMAdd | LLVMOr | LLVMXor if in_order() || reversed() => RUN,
        LLVMSub | LLVMURem if in_order() => RUN,
        LLVMAnd if is_run(0) && ends_in_ones => RUN,
        LLVMSelect if shapes.is_uniform(inputs[0]) && is_run(1) && is_run(2) => RUN,
        LLVMAnd if in_order() || reversed() => Shape::UNIFORM,
        LLVMUDiv if in_order() => Shape::UNIFORM,
        LLVMLShr | LLVMAShr if is_run(0) && constant >= Some(low.into()) => Shape::UNIFORM,
        LLVMICmp => match instruction.int_predicate() {
            LLVMIntULT | LLVMIntSLT | LLVMIntUGE | LLVMIntSGE if in_order() => Shape::UNIFORM,
            LLVMIntUGT | LLVMIntSGT | LLVMIntULE | LLVMIntSLE
                if reversed() || is_run(0) && ends_in_ones =>
            {
                Shape::UNIFORM
            }
            _ => Shape::Varying,
        },
        _ => Shape::Varying,
    }
}

/// How many of an integer's lowest bits are sure to be zero.
fn zeros(value: Value, depth: u32) -> u32 {
    if let Some(constant) = value.as_int() {
        return constant.trailing_zeros();
    }
    let Some(depth) = depth.checked_sub(1) else { return 0 };
    let of = |index| zeros(value.operand(index), depth);
    match value.opcode() {
        Some(LLVMTrunc | LLVMZExt | LLVMSExt) => of(0),
        Some(LLVMAnd) => of(0).max(of(1)),
        Some(LLVMMul) => of(0) + of(1),
        Some(LLVMShl) => of(0) + value.operand(1).as_int().map_or(0, |bits| bits as u32 % 64),
        Some(LLVMAdd | LLVMSub | LLVMOr | LLVMXor) => of(0).min(of(1)),
        Some(LLVMSelect) => of(1).min(of(2)),
        _ => 0,
    }
}
