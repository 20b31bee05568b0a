//! Moves the private variables that stay in memory from the stack to the sub-group's frame.
//!
//! They must outlast barriers, and sixteen copies of a large array could overflow the stack of a
//! user's thread.

use crate::analysis::cost;
use crate::ir::{Builder, Builtin, Module, Opcode, Type, Value};
use crate::passes::block_moves;
use crate::passes::step::Parameters;
use falx_image::abi::MEMORY_ALIGN;

/// Returns how many bytes they take at the step's `%private`.
pub fn place(module: &Module, function: Value, lanes: u32) -> u64 {
    let private = Parameters::of(function).private;
    let lanes = u64::from(lanes);
    let mut used = 0u64;
    // Interleaving erases instructions, so the variables are found first.
    let mut variables = function.instructions();
    variables.retain(|own| own.is(Opcode::LLVMAlloca));
    for variable in variables {
        let align = u64::from(variable.align());
        let size = module.variable_bytes(variable).next_multiple_of(align);

        let b = Builder::at_start(function.entry());
        let lane = b.builtin(Builtin::Lane, Type::int(64), &[]);
        used = used.next_multiple_of(align.clamp(64, MEMORY_ALIGN as u64));
        let mut start = b.offset(private, Value::i64(used));
        if align > MEMORY_ALIGN as u64 {
            start = b.align_up(start, align);
            used += align;
        }
        used += size * lanes;

        match common_element(module, variable).filter(|_| lanes > 1) {
            Some(element) => {
                let own = b.offset(start, b.mul(lane, Value::i64(element)));
                interleave(variable, element, lanes, own, start);
            }
            None => variable.replace(b.offset(start, b.mul(lane, Value::i64(size)))),
        }
    }
    used
}

/// Everything but `getelementptr` that uses an address in the variable.
fn accesses(variable: Value) -> Vec<Value> {
    let (mut found, mut pending) = (Vec::new(), variable.users());
    while let Some(user) = pending.pop() {
        if user.is(Opcode::LLVMGetElementPtr) {
            pending.extend(user.users());
        } else if !found.contains(&user) {
            found.push(user);
        }
    }
    found
}

/// The size of the variable's elements, if it is only ever accessed one whole element at a time.
fn common_element(module: &Module, variable: Value) -> Option<u64> {
    let accesses = accesses(variable);
    let element = accesses.iter().find_map(|access| Some(module.size_of(access.access()?.1)))?;
    let is_whole = |access: &Value| match access.access() {
        Some((_, ty)) => {
            let escapes = access.is(Opcode::LLVMStore) && access.operand(0).origin() == variable;
            !escapes && module.size_of(ty) == element && u64::from(access.align()) >= element
        }
        None => {
            block_moves::can_split(*access, element, cost::cpu::MAX_ARRAY_COPY_PIECES)
                && (0..2).all(|index| {
                    access.operand(index as usize).origin() != variable
                        || access.argument_align(index) >= element
                })
        }
    };
    (element.is_power_of_two() && accesses.iter().all(is_whole)).then_some(element)
}

/// Lays the lanes' copies of each element side by side, so that an index that is the same in all
/// lanes makes one vector access. `own` is this lane's first element.
fn interleave(variable: Value, element: u64, lanes: u64, own: Value, start: Value) {
    for block_move in accesses(variable).into_iter().filter(|access| access.access().is_none()) {
        block_moves::split(block_move, element);
    }
    for access in accesses(variable) {
        let b = Builder::before(access);
        let index = usize::from(access.is(Opcode::LLVMStore));
        let integer = |pointer| b.cast(Opcode::LLVMPtrToInt, pointer, Type::int(64));
        let offset = b.sub(integer(access.operand(index)), integer(variable));
        access.set_operand(index, b.offset(own, b.mul(offset, Value::i64(lanes))));
        access.aligned(element as u32);
    }
    variable.replace(start);
}
