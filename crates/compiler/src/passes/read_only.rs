//! Finds the loads of memory that nothing writes while the kernel runs. On NVIDIA they become
//! `ld.global.nc`, which the driver's compiler may move across stores and barriers.

use super::Context;
use crate::analysis::provenance::{Provenance, Region};
use crate::ir::{Opcode::*, Value};
use std::collections::BTreeSet;

pub fn mark(context: &Context) {
    let instructions = context.work_item().instructions();
    let provenance = context.provenance();
    let Some(changing) = changing_regions(&instructions, &provenance) else { return };
    let is_steady = |region: &Region| region.is_allocation() && !changing.contains(region);
    for load in instructions.into_iter().filter(|i| i.is(LLVMLoad)) {
        if provenance.of(load.operand(0)).is_some_and(|regions| regions.iter().all(is_steady)) {
            load.promise_invariance();
        }
    }
}

/// `None` if any memory may change.
fn changing_regions(instructions: &[Value], provenance: &Provenance) -> Option<BTreeSet<Region>> {
    let has_fence = instructions.iter().any(|i| i.is(LLVMFence));
    let mut changing = BTreeSet::new();
    for &instruction in instructions {
        let is_plain = instruction.access().is_some() && instruction.is_plain_access();
        let addresses = match instruction.callee_name() {
            Some(name) if name.starts_with("llvm.mem") => vec![instruction.operand(0)],
            Some(_) => {
                instruction.arguments().into_iter().filter(|a| a.ty().is_pointer()).collect()
            }
            None if is_plain && instruction.is(LLVMLoad) => continue,
            None => Vec::from_iter(Provenance::address(instruction)),
        };
        for address in addresses {
            let regions = provenance.of(address)?;
            // Through a flag, the kernel may wait for the host or another kernel to write anything.
            let is_flag = instruction.callee().is_none()
                && !is_plain
                && (has_fence || !instruction.is_atomic());
            if is_flag && regions.iter().any(|region| region.is_allocation()) {
                return None;
            }
            changing.extend(regions);
        }
    }
    Some(changing)
}
