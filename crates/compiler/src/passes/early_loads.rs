//! Starts loads before the stores that precede them, which might write the same memory.
//!
//! A GPU's thread otherwise waits for memory once in each round of `y[i] = f(x[i])`, however far that is
//! unrolled. Each load also stays in its place, and runs again if its address lies among those that have
//! been written meanwhile.

use super::Context;
use crate::analysis::{cost, provenance, slice};
use crate::ir::{Block, Builder, IntPredicate::*, Module, Opcode::*, Type, Value, flow};
use std::collections::HashSet;

/// Instructions from a store to global memory on, with nothing among them that orders memory.
#[derive(Default)]
struct Run {
    instructions: Vec<Value>,
    /// Those stores, and the loads that could come before the first.
    accesses: Vec<Value>,
}

/// Runs on optimised entry points. It costs registers, so it is the default only if `is_sparse`.
pub fn hoist(context: &Context, entries: &[Value], is_sparse: bool) {
    let blocks = entries.iter().flat_map(|entry| entry.blocks());
    let mut runs: Vec<_> = blocks.flat_map(|block| runs(&context.module, block)).collect();
    runs.retain(Run::is_worthwhile);
    if !runs.is_empty() && context.choose("early", is_sparse.into(), [0, 1]) == 1 {
        runs.into_iter().for_each(|run| run.hoist(&context.module));
    }
}

fn runs(module: &Module, block: Block) -> Vec<Run> {
    let closure = block.function().parameters()[0];
    let (mut all, mut run) = (Vec::new(), Run::default());
    let (mut from_memory, mut loaded_bytes) = (HashSet::new(), 0);
    for instruction in block.instructions() {
        let (is_load, is_store) = (instruction.is(LLVMLoad), instruction.is(LLVMStore));
        // An access that is not aligned could straddle two of the units that are compared.
        let is_simple = instruction.access().is_some()
            && instruction.is_plain_access()
            && u64::from(instruction.align()) >= size(module, instruction);
        let orders = instruction.touches_memory() && !is_simple;
        if orders || is_store && loaded_bytes >= cost::gpu::MAX_EARLY_BYTES {
            all.push(std::mem::take(&mut run));
            (from_memory, loaded_bytes) = Default::default();
        }
        if is_store && !orders && !arrays(instruction).into_iter().all(is_on_chip) {
            run.accesses.push(instruction);
        }
        if run.accesses.is_empty() {
            continue;
        }
        run.instructions.push(instruction);
        let is_late = instruction.inputs().iter().any(|input| from_memory.contains(input));
        if is_late || is_load {
            from_memory.insert(instruction);
        }
        // What the host has given cannot point to memory on the chip.
        let is_captured = |array: Value| array.is_captured_in(closure);
        if is_load && !is_late && arrays(instruction).into_iter().all(is_captured) {
            run.accesses.push(instruction);
            loaded_bytes += size(module, instruction).max(4);
        }
    }
    all.push(run);
    all
}

fn address(access: Value) -> Value {
    access.access().expect("it is one").0
}

fn size(module: &Module, access: Value) -> u64 {
    module.size_of(access.access().expect("it is one").1)
}

fn arrays(access: Value) -> Vec<Value> {
    provenance::roots(address(access))
}

fn is_on_chip(array: Value) -> bool {
    let is_in_variable = matches!(array.operation(), Some(LLVMAddrSpaceCast | LLVMGetElementPtr));
    array.is(LLVMAlloca) || is_in_variable && !array.is_instruction()
}

impl Run {
    fn is_worthwhile(&self) -> bool {
        let waits = |pair: &&[Value]| pair[0].is(LLVMStore) && pair[1].is(LLVMLoad);
        let stores = self.accesses.iter().filter(|access| access.is(LLVMStore));
        let written: HashSet<_> = stores.map(|&store| arrays(store)).collect();
        self.accesses.windows(2).filter(waits).count() >= cost::gpu::MIN_WAITS_FOR_EARLY_LOADS
            && written.len() <= cost::gpu::MAX_ARRAYS_FOR_EARLY_LOADS
    }

    fn hoist(self, module: &Module) {
        let Self { instructions, accesses } = self;
        let start = Builder::before(accesses[0]);
        let is_load = |access: &&Value| access.is(LLVMLoad);
        let inside: HashSet<_> = instructions.iter().collect();
        let addresses = accesses.iter().filter(is_load).map(|&load| address(load));
        let sources: HashSet<_> =
            slice::backward(addresses, |value| inside.contains(&value)).into_iter().collect();
        instructions.iter().filter(|own| sources.contains(own)).for_each(|&own| start.take(own));
        let copy = |access| is_load(&access).then(|| start.copy(*access, &[]));
        let copies: Vec<_> = accesses.iter().map(copy).collect();

        // Accesses that overlap have the same address, but for the bits within the largest.
        let unit = accesses.iter().map(|&access| size(module, access)).fold(1, u64::max);
        // For each array, the least and the greatest low half of an address that has been written.
        let mut written: Vec<(Vec<Value>, [Value; 2])> = Vec::new();
        for (&access, early) in accesses.iter().zip(copies) {
            if let Some(early) = early.filter(|_| access.is_invariant()) {
                // An assembler would take the promise as leave to move it back.
                early.forget_invariance();
                access.replace(early);
                continue;
            }
            let b = Builder::before(access);
            let mut low = b.cast(LLVMPtrToInt, address(access), Type::int(32));
            if size(module, access) < unit {
                low = b.and(low, Value::i32(!(unit.next_power_of_two() as u32 - 1)));
            }
            let Some(early) = early else {
                let array = arrays(access);
                match written.iter_mut().find(|known| known.0 == array) {
                    Some((_, [least, most])) => {
                        *least = b.intrinsic("umin", &[*least, low]);
                        *most = b.intrinsic("umax", &[*most, low]);
                    }
                    None => written.push((array, [low; 2])),
                }
                continue;
            };
            let is_stale = written.iter().fold(Value::bool(false), |any, &(_, [least, most])| {
                let [above, below] = [(LLVMIntUGE, least), (LLVMIntULE, most)]
                    .map(|(how, end)| b.compare(how, low, end));
                b.or(b.and(above, below), any)
            });
            let value = flow::before(access, |b| {
                b.choose(is_stale, || Some(b.copy(access, &[])), || Some(early))
            });
            access.replace(value.expect("both sides have one"));
        }
    }
}
