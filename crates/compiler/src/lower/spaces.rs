//! Answers which address space a pointer is in.
//!
//! Most pointers can be followed back to where they come from. Any other is compared with the
//! bounds of local memory and of each private object, which works alike on every target.

use super::origins::address_escapes;
use super::{WORK_ITEM, phases, position};
use crate::builtins::{ADDRESS_SPACES, GROUP_ARRAY};
use crate::ir::{Builder, IntPredicate, Module, Opcode::*, Type, Value};
use falx_image::{Attribute, Kernel, KernelKind};
use std::collections::HashMap;

// Sets of `access::address_space`, as masks.
const UNKNOWN: u32 = 0;
const GLOBAL: u32 = 1;
const LOCAL: u32 = 1 << 1;
const PRIVATE: u32 = 1 << 3;

/// Replaces each call of [`ADDRESS_SPACES`].
pub fn answer(module: &Module, kernel: &Kernel) {
    let calls = module.calls(ADDRESS_SPACES);
    let Some(work_item) = module.function(WORK_ITEM).filter(|_| !calls.is_empty()) else { return };
    let objects = escaping_objects(work_item);
    let mut tracer = Tracer { kernel, work_item, known: HashMap::new() };
    for call in calls {
        let (pointer, b) = (call.operand(0), Builder::before(call));
        let traced = tracer.spaces(pointer);
        if traced.as_int().is_some_and(|spaces| spaces != UNKNOWN.into()) {
            call.replace(traced);
            continue;
        }
        let found = tracer.compare(&b, module, pointer, &objects);
        call.replace(b.select(b.equal(traced, Value::i32(UNKNOWN)), found, traced));
    }
    module.run("function(mem2reg,instcombine,sroa,simplifycfg)");
}

fn is_group_array(value: Value) -> bool {
    value.callee_name().as_deref() == Some(GROUP_ARRAY)
}

/// The closure and the variables that a pointer of unknown origin can point into. They are all
/// defined at the kernel's start.
fn escaping_objects(work_item: Value) -> Vec<Value> {
    let escapes = |&object: &Value| address_escapes(object);
    let is_variable = |&value: &Value| value.is(LLVMAlloca) || is_group_array(value);
    let mut objects: Vec<_> =
        work_item.instructions().into_iter().filter(is_variable).filter(escapes).collect();
    for &array in objects.iter().filter(|&&object| is_group_array(object)) {
        if work_item.entry().first() != Some(array) {
            Builder::at_start(work_item.entry()).take(array);
        }
    }
    objects.extend(work_item.parameters().into_iter().filter(escapes));
    objects
}

struct Tracer<'a> {
    kernel: &'a Kernel,
    work_item: Value,
    known: HashMap<Value, Value>,
}

impl Tracer<'_> {
    fn closure(&self) -> Value {
        self.work_item.parameters()[0]
    }

    /// A mask that is computed wherever `pointer` is.
    fn spaces(&mut self, pointer: Value) -> Value {
        let origin = pointer.origin();
        if let Some(&known) = self.known.get(&origin) {
            return known;
        }
        let mask = match origin.opcode() {
            Some(LLVMSelect) => {
                let [yes, no] = [1, 2].map(|side| self.spaces(origin.operand(side)));
                Builder::before(origin).select(origin.operand(0), yes, no)
            }
            Some(LLVMPHI) => {
                let b = Builder::at_start(origin.block());
                let slot = b.variable(Type::int(32));
                let mask = b.load(Type::int(32), slot);
                self.known.insert(origin, mask);
                for (value, from) in origin.incoming() {
                    Builder::before(from.terminator()).store(self.spaces(value), slot);
                }
                mask
            }
            Some(LLVMAlloca) => Value::i32(self.space_of_variable(origin)),
            Some(LLVMLoad) if origin.operand(0).origin() == self.closure() => Value::i32(GLOBAL),
            _ if origin == self.closure() || is_group_array(origin) => Value::i32(PRIVATE),
            _ if origin.callee_name().as_deref() == Some("__falx_local_memory") => {
                Value::i32(LOCAL)
            }
            _ => Value::i32(UNKNOWN),
        };
        self.known.insert(origin, mask);
        mask
    }

    /// The variables of a hierarchical kernel's group count as local memory.
    fn space_of_variable(&self, variable: Value) -> u32 {
        if !self.kernel.attributes.contains(&Attribute::HiddenGroups) {
            return PRIVATE;
        }
        match variable.users().into_iter().find(|user| user.marks_lifetime()) {
            Some(marker) if phases::holds(marker) => PRIVATE,
            Some(_) => LOCAL,
            None => LOCAL | PRIVATE,
        }
    }

    /// The mask of any pointer, from its value.
    fn compare(
        &mut self,
        b: &Builder,
        module: &Module,
        pointer: Value,
        objects: &[Value],
    ) -> Value {
        let long = Type::int(64);
        let number = |pointer| b.cast(LLVMPtrToInt, pointer, long);
        let lies_in = |start, bytes| {
            b.compare(IntPredicate::LLVMIntULT, b.sub(number(pointer), number(start)), bytes)
        };
        let mut mask = match self.kernel.local_bytes_field() {
            Some(field) => {
                let field = b.offset(self.closure(), Value::i64(field.into()));
                let start = position::get(b, "local_memory", Type::pointer());
                let is_local = lies_in(start, b.load(long, field).aligned(1));
                b.select(is_local, Value::i32(LOCAL), Value::i32(GLOBAL))
            }
            // An older falx compiled it, and the launch does not say where local memory ends.
            None if self.kernel.kind == KernelKind::NdRange => Value::i32(GLOBAL | LOCAL),
            None => Value::i32(GLOBAL),
        };
        for &object in objects {
            let bytes = if object.is(LLVMAlloca) {
                b.mul(
                    Value::i64(module.size_of(object.allocated_type())),
                    b.resize(object.operand(0), long),
                )
            } else if is_group_array(object) {
                b.mul(object.operand(0), position::group_array_length(b))
            } else {
                Value::i64(self.kernel.closure_size.into())
            };
            mask = b.select(lies_in(object, bytes), self.spaces(object), mask);
        }
        mask
    }
}
