//! Makes strides sure that were only likely, by computing an `int` index in 64 bits.
//!
//! The extension of `i + n` has its stride only if the sum wraps between no two lanes. The sum of the
//! extensions always has it, and is the same wherever the source promises not to overflow.

use super::Plan;
use crate::analysis::linear::never_wraps;
use crate::ir::{Builder, Opcode::*, Type, Value};

/// Deeper expressions stay as they are, which bounds the code for one with shared parts.
const MAX_DEPTH: u32 = 6;

impl Plan<'_> {
    /// Tells whether it has changed the function, which then needs another plan.
    pub(super) fn distribute_extensions(&self) -> bool {
        let mut replaced = Vec::new();
        for extension in self.cfg.blocks.iter().flat_map(|block| block.instructions()) {
            if !extension.is(LLVMSExt) && !extension.is(LLVMZExt)
                || extension.ty() != Type::int(64)
                || !self.shapes.of(extension).is_likely()
            {
                continue;
            }
            let narrow = extension.operand(0);
            let is_signed = extension.is(LLVMSExt) || extension.is_non_negative();
            if self.is_exact(narrow, is_signed, MAX_DEPTH) {
                extension.replace_uses(self.extended(
                    &Builder::before(extension),
                    narrow,
                    is_signed,
                ));
                replaced.push(extension);
            }
        }
        replaced.iter().for_each(|extension| extension.erase());
        !replaced.is_empty()
    }

    fn is_exact(&self, value: Value, is_signed: bool, depth: u32) -> bool {
        let are_parts = || match value.is(LLVMTrunc) {
            true => value.operand(0).ty() == Type::int(64),
            false => {
                value.operands().into_iter().all(|part| self.is_exact(part, is_signed, depth - 1))
            }
        };
        self.shapes.is_uniform(value) || depth > 0 && never_wraps(value, is_signed) && are_parts()
    }

    fn extended(&self, b: &Builder, value: Value, is_signed: bool) -> Value {
        let part = |index| self.extended(b, value.operand(index), is_signed);
        match value.opcode().filter(|_| !self.shapes.is_uniform(value)) {
            None => b.cast(if is_signed { LLVMSExt } else { LLVMZExt }, value, Type::int(64)),
            Some(LLVMTrunc) => value.operand(0),
            Some(opcode) => {
                b.binary(if opcode == LLVMOr { LLVMAdd } else { opcode }, part(0), part(1))
            }
        }
    }
}
