//! Answers which address space a pointer is in.
//!
//! Most pointers can be followed back to where they come from. Any other is compared with the
//! bounds of local memory and of each private object, which works alike on every target.

use super::{Context, phases};
use crate::analysis::provenance::{Shadows, address_escapes};
use crate::ir::{Builder, Builtin, IntPredicate, Module, Opcode::*, Type, Value};
use falx_image::{Attribute, Kernel, KernelKind};

// Sets of `access::address_space`, as masks.
const UNKNOWN: u32 = 0;
const GLOBAL: u32 = 1;
const LOCAL: u32 = 1 << 1;
const PRIVATE: u32 = 1 << 3;

/// Replaces each call of [`Builtin::AddressSpaces`], and tells whether there was any.
pub fn answer(context: &Context) -> bool {
    let (module, kernel, work_item) = (&context.module, context.kernel, context.work_item());
    let calls = module.calls_of(Builtin::AddressSpaces);
    if calls.is_empty() {
        return false;
    }
    let objects = escaping_objects(work_item);
    let (tracer, mut masks) = (Tracer { kernel, work_item }, Shadows::new(Type::int(32)));
    for call in calls {
        let (pointer, b) = (call.operand(0), Builder::before(call));
        let traced = masks.of(pointer, &|leaf| tracer.spaces(leaf));
        if traced.as_int().is_some_and(|spaces| spaces != UNKNOWN.into()) {
            call.replace(traced);
            continue;
        }
        let found = tracer.compare(&b, module, pointer, &objects);
        call.replace(b.select(b.equal(traced, Value::i32(UNKNOWN)), found, traced));
    }
    true
}

fn is_group_array(value: Value) -> bool {
    value.is_call_of(Builtin::GroupArray)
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
}

impl Tracer<'_> {
    fn closure(&self) -> Value {
        self.work_item.parameters()[0]
    }

    /// The mask of a pointer that has a single root.
    fn spaces(&self, pointer: Value) -> Value {
        let root = pointer.origin();
        Value::i32(match root.builtin() {
            Some(Builtin::LocalMemory) => LOCAL,
            Some(Builtin::GroupArray) => PRIVATE,
            _ if root == self.closure() => PRIVATE,
            _ if root.is(LLVMAlloca) => self.space_of_variable(root),
            _ if root.is_captured_in(self.closure()) => GLOBAL,
            _ => UNKNOWN,
        })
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
    fn compare(&self, b: &Builder, module: &Module, pointer: Value, objects: &[Value]) -> Value {
        let long = Type::int(64);
        let number = |pointer| b.cast(LLVMPtrToInt, pointer, long);
        let lies_in = |start, bytes| {
            b.compare(IntPredicate::LLVMIntULT, b.sub(number(pointer), number(start)), bytes)
        };
        let mut mask = match self.kernel.local_bytes_field() {
            Some(field) => {
                let field = b.offset(self.closure(), Value::i64(field.into()));
                let start = b.position(Builtin::LocalMemory);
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
                b.mul(object.operand(0), b.builtin(Builtin::GroupArrayLength, long, &[]))
            } else {
                Value::i64(self.kernel.closure_size.into())
            };
            mask = b.select(lies_in(object, bytes), self.spaces(object), mask);
        }
        mask
    }
}
