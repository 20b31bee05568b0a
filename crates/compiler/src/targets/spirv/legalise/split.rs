//! Rebuilds a function so that each value of some types becomes a list of parts.

use crate::analysis::cfg::Cfg;
use crate::ir::{Builder, Opcode, Type, Value};
use crate::targets::spirv::Refusal;
use std::collections::HashMap;

pub trait Rules {
    /// The types of the parts, or `None` if values of this type stay as they are.
    fn part_types(&self, ty: Type) -> Option<Vec<Type>>;

    /// The parts of a constant, or of a value whose type stays.
    fn take_apart(&self, b: &Builder, value: Value) -> Option<Vec<Value>>;

    /// Whether an instruction must be rebuilt although all its types stay.
    fn insists_on(&self, _instruction: Value) -> bool {
        false
    }

    /// Builds the parts of the result from those of each input. A result whose type stays is one
    /// part, and one without a value has none.
    fn rebuild(&self, b: &Builder, instruction: Value, inputs: &[Vec<Value>])
    -> Option<Vec<Value>>;
}

pub fn run(function: Value, rules: &impl Rules) -> Result<(), Refusal> {
    let cfg = Cfg::new(function).ok_or_else(|| Refusal::of("a loop with several entries"))?;
    let mut parts = HashMap::<Value, Vec<Value>>::new();
    let parts_of = |parts: &HashMap<_, Vec<_>>, b: &Builder, value: Value| {
        let known = parts.get(&value).cloned();
        known.or_else(|| rules.take_apart(b, value)).ok_or_else(|| Refusal::of(value))
    };
    let mut old = Vec::new();
    for instruction in cfg.blocks.iter().flat_map(|block| block.instructions()) {
        let (inputs, types) = (instruction.inputs(), rules.part_types(instruction.ty()));
        let is_split = |input: &Value| rules.part_types(input.ty()).is_some();
        if types.is_none() && !inputs.iter().any(is_split) && !rules.insists_on(instruction) {
            continue;
        }
        let b = Builder::before(instruction);
        let result = if instruction.is(Opcode::LLVMPHI) {
            types.iter().flatten().map(|&ty| b.phi(ty)).collect()
        } else {
            let lists: Result<Vec<_>, _> =
                inputs.iter().map(|&v| parts_of(&parts, &b, v)).collect();
            let mut lists = lists?;
            match instruction.opcode() {
                Some(Opcode::LLVMFreeze) => lists.remove(0),
                Some(Opcode::LLVMSelect) if !is_split(&inputs[0]) => {
                    let pairs = lists[1].iter().zip(&lists[2]);
                    pairs.map(|(&yes, &no)| b.select(inputs[0], yes, no)).collect()
                }
                _ => rules
                    .rebuild(&b, instruction, &lists)
                    .ok_or_else(|| Refusal::of(instruction))?,
            }
        };
        match (types, &result[..]) {
            (None, &[whole]) => instruction.replace_uses(whole),
            _ => _ = parts.insert(instruction, result),
        }
        old.push(instruction);
    }

    for &phi in old.iter().filter(|instruction| instruction.is(Opcode::LLVMPHI)) {
        for (value, from) in phi.incoming() {
            let incoming = parts_of(&parts, &Builder::before(from.terminator()), value)?;
            parts[&phi].iter().zip(incoming).for_each(|(phi, part)| phi.add_incoming(part, from));
        }
    }
    old.into_iter().for_each(|instruction| match instruction.ty().is_void() {
        true => instruction.erase(),
        false => instruction.replace(instruction.ty().poison()),
    });
    Ok(())
}

/// Gives a load or a store of the bytes from `offset` on the alignment that follows from `whole`'s.
pub fn aligned_as(access: Value, whole: Value, offset: u64) -> Value {
    access.aligned(1 << (u64::from(whole.align()) | offset).trailing_zeros())
}
