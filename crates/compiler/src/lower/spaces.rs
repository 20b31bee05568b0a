//! Answers which address space a pointer is in, by following it back to where it comes from.

use super::WORK_ITEM;
use crate::llvm::{Builder, Module, Opcode, Type, Value};
use falx_image::{Attribute, Kernel};
use std::collections::HashMap;

// Sets of `access::address_space`, as masks.
const GLOBAL: u32 = 1;
const LOCAL: u32 = 1 << 1;
const PRIVATE: u32 = 1 << 3;
const ANY: u32 = GLOBAL | LOCAL | PRIVATE;

/// Replaces each call of `__falx_address_spaces`.
pub fn answer(module: &Module, kernel: &Kernel) {
    let calls = module.calls("__falx_address_spaces");
    let Some(work_item) = module.function(WORK_ITEM).filter(|_| !calls.is_empty()) else { return };
    // The variables of a hierarchical kernel's group count as local memory.
    let has_group_variables = kernel.attributes.contains(&Attribute::HiddenGroups);
    let variables = if has_group_variables { LOCAL | PRIVATE } else { PRIVATE };
    let mut tracer =
        Tracer { closure: work_item.parameters()[0], variables, known: HashMap::new() };
    for call in calls {
        call.replace(tracer.spaces(call.operand(0)));
    }
    module.run("function(mem2reg,instcombine,sroa,simplifycfg)");
}

struct Tracer {
    closure: Value,
    variables: u32,
    known: HashMap<Value, Value>,
}

impl Tracer {
    /// A mask that is computed wherever `pointer` is.
    fn spaces(&mut self, pointer: Value) -> Value {
        let origin = pointer.origin();
        if let Some(&known) = self.known.get(&origin) {
            return known;
        }
        match origin.opcode() {
            Some(Opcode::LLVMSelect) => {
                let [yes, no] = [1, 2].map(|side| self.spaces(origin.operand(side)));
                let mask = Builder::before(origin).select(origin.operand(0), yes, no);
                self.known.insert(origin, mask);
                mask
            }
            Some(Opcode::LLVMPHI) => {
                let b = Builder::at_start(origin.block());
                let slot = b.variable(Type::int(32));
                let mask = b.load(Type::int(32), slot);
                self.known.insert(origin, mask);
                for (value, from) in origin.incoming() {
                    Builder::before(from.terminator()).store(self.spaces(value), slot);
                }
                mask
            }
            Some(Opcode::LLVMAlloca) => Value::i32(self.variables),
            Some(Opcode::LLVMLoad) if origin.operand(0).origin() == self.closure => {
                Value::i32(GLOBAL)
            }
            _ if origin.callee_name().as_deref() == Some("__falx_local_memory") => {
                Value::i32(LOCAL)
            }
            _ => Value::i32(ANY),
        }
    }
}
