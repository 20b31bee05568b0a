//! Which memory each pointer of a work-item points into.

use super::cfg;
use crate::ir::{Builder, Builtin, Module, Opcode::*, Type, Value};
use falx_image::facts::{Facts, Field, FieldKind};
use std::collections::{BTreeSet, HashMap};

/// A part of memory that overlaps no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Region {
    Closure,
    Private,
    Local,
    /// The launch's scratch memory and fault record.
    Launch,
    /// A USM allocation or a buffer, by its number in the launch's facts.
    Allocation(u8),
}

impl Region {
    pub fn is_allocation(self) -> bool {
        matches!(self, Self::Allocation(_))
    }
}

/// The regions of the pointers that a work-item starts from.
pub struct Provenance {
    known: HashMap<Value, Region>,
}

impl Provenance {
    pub fn new(module: &Module, work_item: Value, facts: Option<&Facts>) -> Self {
        let fields = facts.map_or(&[][..], |facts| &facts.fields);
        let allocation = |(load, field)| {
            let (_, fact) = fields.iter().find(|known| known.0 == field)?;
            Some((load, Region::Allocation(fact.allocation?)))
        };
        let mut known: HashMap<_, _> =
            field_loads(module, work_item).into_iter().filter_map(allocation).collect();

        known.insert(work_item.parameters()[0], Region::Closure);
        Self { known }
    }

    /// The address of a load, a store or an atomic instruction.
    pub fn address(access: Value) -> Option<Value> {
        match access.opcode()? {
            LLVMAtomicRMW | LLVMAtomicCmpXchg => Some(access.operand(0)),
            _ => Some(access.access()?.0),
        }
    }

    /// All the regions that `pointer` may point into, or `None` if it could point anywhere.
    pub fn of(&self, pointer: Value) -> Option<BTreeSet<Region>> {
        roots(pointer).into_iter().map(|root| self.region(root)).collect()
    }

    fn region(&self, start: Value) -> Option<Region> {
        match start.builtin() {
            Some(Builtin::LocalMemory | Builtin::GroupSlots) => Some(Region::Local),
            Some(Builtin::Scratch | Builtin::FaultRecord) => Some(Region::Launch),
            Some(Builtin::GroupArray) => Some(Region::Private),
            _ if start.is(LLVMAlloca) => Some(Region::Private),
            _ => self.known.get(&start).copied(),
        }
    }
}

/// The pointers that `pointer` may be an offset from, by way of any phis and `select`s.
pub fn roots(pointer: Value) -> Vec<Value> {
    let choices = |pointer: Value| match pointer.opcode() {
        Some(LLVMPHI) => pointer.operands(),
        Some(LLVMSelect) => pointer.operands().split_off(1),
        _ => Vec::new(),
    };
    let all =
        cfg::reach([pointer.origin()], |pointer| choices(pointer).into_iter().map(Value::origin));
    all.into_iter().filter(|&pointer| choices(pointer).is_empty()).collect()
}

/// Whether a pointer into `object` may become a number, or be stored in memory.
pub fn address_escapes(object: Value) -> bool {
    let derives =
        |user: &Value| matches!(user.operation(), Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect));
    let derived = |pointer: Value| pointer.users().into_iter().filter(derives);
    cfg::reach([object], derived).into_iter().any(|pointer| {
        pointer.users().into_iter().any(|user| match user.operation() {
            Some(LLVMLoad | LLVMICmp | LLVMGetElementPtr | LLVMPHI | LLVMSelect) => false,
            Some(LLVMStore) => user.operand(0) == pointer,
            Some(LLVMCall) => user.ty().is_pointer(),
            _ => true,
        })
    })
}

/// Values that follow pointers through each phi and `select`, and so tell at run time where one
/// came from.
pub struct Shadows {
    ty: Type,
    /// Whether they are pointers that take the same steps as the originals.
    take_steps: bool,
    known: HashMap<Value, Value>,
}

impl Shadows {
    /// Shadows of type `ty`, which stay the same as a pointer moves within its object.
    pub fn new(ty: Type) -> Self {
        Self { ty, take_steps: false, known: HashMap::new() }
    }

    pub fn moving() -> Self {
        Self { take_steps: true, ..Self::new(Type::pointer()) }
    }

    /// The shadow of `pointer`. `leaf` gives that of a pointer which has a single root.
    pub fn of(&mut self, pointer: Value, leaf: &impl Fn(Value) -> Value) -> Value {
        if !matches!(pointer.origin().opcode(), Some(LLVMPHI | LLVMSelect)) {
            return leaf(pointer);
        }
        if let Some(&known) = self.known.get(&pointer) {
            return known;
        }
        let b = Builder::before(pointer);
        if pointer.is(LLVMPHI) {
            let phi = b.phi(self.ty);
            self.known.insert(pointer, phi);
            pointer
                .incoming()
                .into_iter()
                .for_each(|(value, from)| phi.add_incoming(self.of(value, leaf), from));
            return phi;
        }
        let shadow = if pointer.is(LLVMSelect) {
            let [yes, no] = [1, 2].map(|side| self.of(pointer.operand(side), leaf));
            b.select(pointer.operand(0), yes, no)
        } else {
            let base = self.of(pointer.operand(0), leaf);
            if self.take_steps {
                b.index(pointer.indexed_type(), base, &pointer.operands()[1..])
            } else {
                base
            }
        };
        *self.known.entry(pointer).or_insert(shadow)
    }
}

/// The work-item's loads of pointers and integers from the closure.
pub fn field_loads(module: &Module, work_item: Value) -> Vec<(Value, Field)> {
    let closure = work_item.parameters()[0];
    let describe = |load: Value| {
        let offset = module.constant_offset(load.operand(0), closure)?.try_into().ok()?;
        let kind = match load.ty() {
            ty if ty.is_pointer() => FieldKind::Pointer,
            ty if ty.is_int() && [8, 16, 32, 64].contains(&ty.bits()) => {
                FieldKind::Integer { bytes: ty.bits() as u8 / 8 }
            }
            _ => return None,
        };
        Some((load, Field { offset, kind }))
    };
    work_item.instructions().into_iter().filter(|i| i.is(LLVMLoad)).filter_map(describe).collect()
}
