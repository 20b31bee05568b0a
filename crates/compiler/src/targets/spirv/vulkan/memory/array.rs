//! Local or private memory as an array, whose elements are all that a shader can read and write.

use super::{touch, touched};
use crate::ir::{Builder, IntPredicate::LLVMIntNE, Module, Opcode::*, RmwOp, Type, Value, flow};
use crate::passes::atomics::updated;
use crate::targets::spirv::instruction::{Instruction, scope};
use crate::targets::spirv::{legalise::UPDATES, unaligned};
use falx_image::vulkan::Features;
use spirv::{Op, Scope};

pub struct Array<'a> {
    module: &'a Module,
    variable: Value,
    /// The size of an element in bytes, unless each access can have an array of its own type.
    unit: Option<u32>,
}

impl<'a> Array<'a> {
    /// Its elements suit the narrowest of `accesses`, unless atomics need wider ones.
    pub fn local(
        module: &'a Module,
        variable: Value,
        accesses: &[Value],
        features: Features,
    ) -> Self {
        let atomics = accesses.iter().filter(|access| access.access().is_none());
        let widest = atomics.map(|&atomic| piece_size(module, atomic)).max();
        let unit = widest.unwrap_or(1).max(narrowest(module, accesses));
        Self { module, variable, unit: (!features.contains(Features::LOCAL_VIEWS)).then_some(unit) }
    }

    pub fn private(module: &'a Module, function: Value, accesses: &[Value], bytes: u64) -> Self {
        let unit = narrowest(module, accesses);
        let ty = Type::int(8 * unit).array(bytes.div_ceil(unit.into()));
        Self {
            module,
            variable: Builder::at_start(function.entry()).variable(ty),
            unit: Some(unit),
        }
    }

    /// Does what a load, a store or an atomic operation does, and gives its result.
    pub fn access(&self, b: &Builder, access: Value) -> Option<Value> {
        let (address, ty) = touched(access)?;
        let size = piece_size(self.module, access);
        let unit = self.unit.unwrap_or(size);
        if let Some(Instruction::Matrix(_)) = Instruction::of(access) {
            // Tiles are moved only through pointers that are sure not to lead to any other array.
            if self.unit.is_none() {
                b.copy(access, &[self.element(b, address, 0, size).0]);
            }
            return None;
        }
        let Some(Instruction::Core(op)) = Instruction::of(access) else {
            return unaligned::in_pieces(
                self.module,
                b,
                access,
                size.min(unit),
                |at, ty, stored| {
                    let (place, shift) = self.element(b, address, at, unit);
                    match stored {
                        _ if size >= unit => touch(b, access, at, place, ty, stored),
                        Some(part) => store_part(b, place, shift, part),
                        None => {
                            let element = b.load(shift.ty(), place);
                            let element = if access.is_volatile() {
                                element.make_volatile()
                            } else {
                                element
                            };
                            b.resize(b.binary(LLVMLShr, element, shift), ty)
                        }
                    }
                },
            );
        };
        let result = if self.variable.is(LLVMAlloca) {
            // No one else can come between, so plain accesses will do.
            let load = b.load(ty, address).aligned(size);
            let old = self.access(b, load)?;
            let store = b.store(outcome(b, op, access, old), address).aligned(size);
            self.access(b, store);
            [load, store].into_iter().for_each(Value::erase);
            old
        } else {
            let (place, shift) = self.element(b, address, 0, unit);
            if size == unit && (ty.is_int() || self.unit.is_none()) {
                b.copy(access, &[place])
            } else {
                update_part(b, op, access, place, shift, size)
            }
        };
        Some(result).filter(|_| !access.ty().is_void())
    }

    /// The element that has the byte `at` bytes from `address`, and the number of bits below that.
    ///
    /// The steps that are whole elements stay apart from the others, so that a driver sees a plain index.
    fn element(&self, b: &Builder, mut address: Value, at: u64, unit: u32) -> (Value, Value) {
        let (int, ty, step) = (Type::int(32), Type::int(8 * unit), i64::from(unit));
        let (mut elements, mut bytes, mut constant) = (int.zero(), int.zero(), at as i64);
        while address.operation() == Some(LLVMGetElementPtr) {
            let (offset, terms) = self.module.offset_terms(address);
            for (index, scale) in terms {
                let index = if index.ty().bits() < 32 {
                    b.cast(LLVMSExt, index, int)
                } else {
                    b.resize(index, int)
                };
                let (sum, scale) = if scale % step == 0 {
                    (&mut elements, scale / step)
                } else {
                    (&mut bytes, scale)
                };
                *sum = b.add(*sum, b.mul(index, int.constant(scale)));
            }
            (address, constant) = (address.operand(0), constant.wrapping_add(offset));
        }
        let is_number = address.operation() == Some(LLVMIntToPtr);
        match is_number.then(|| address.operand(0).as_int()).flatten() {
            Some(start) => constant = constant.wrapping_add((start as i32).into()),
            None => bytes = b.add(bytes, b.cast(LLVMPtrToInt, address, int)),
        }
        bytes = b.add(bytes, int.constant(constant.rem_euclid(step)));
        let index = b.add(elements, b.binary(LLVMAShr, bytes, Value::i32(unit.ilog2())));
        let index = b.add(index, int.constant(constant.div_euclid(step)));
        let shift = b.mul(b.and(bytes, Value::i32(unit - 1)), Value::i32(8));
        (b.index(ty, self.variable, &[index]), b.resize(shift, ty))
    }
}

/// The size of the pieces of `access` that are aligned.
fn piece_size(module: &Module, access: Value) -> u32 {
    let size = module.stored_size_of(touched(access).expect("it is an access").1) as u32;
    access.access().map_or(size, |_| size.min(access.align()))
}

fn narrowest(module: &Module, accesses: &[Value]) -> u32 {
    accesses.iter().map(|&access| piece_size(module, access)).min().unwrap_or(4)
}

/// What the atomic operation `op` leaves in memory.
fn outcome(b: &Builder, op: Op, atomic: Value, old: Value) -> Value {
    match op {
        Op::AtomicLoad => old,
        Op::AtomicStore => atomic.operand(3),
        Op::AtomicCompareExchange => {
            b.select(b.equal(old, atomic.operand(5)), atomic.operand(4), old)
        }
        _ => {
            let known = UPDATES.into_iter().find(|known| known.1 == op);
            let operation = known.map_or(RmwOp::LLVMAtomicRMWBinOpFAdd, |known| known.0);
            updated(b, operation, old, atomic.operand(3)).expect("it is one of those")
        }
    }
}

/// A relaxed operation on an element of local memory.
fn relaxed(b: &Builder, op: Op, place: Value, ty: Type, rest: &[Value]) -> Value {
    Instruction::Core(op).call(
        b,
        ty,
        &[&[place, scope(Scope::Workgroup), Value::i32(0)], rest].concat(),
    )
}

/// `part` moved to its place in an element, and the mask of the rest.
fn embed(b: &Builder, part: Value, shift: Value) -> (Value, Value) {
    let moved = |value| b.binary(LLVMShl, b.resize(value, shift.ty()), shift);
    (moved(part), b.not(moved(part.ty().constant(-1))))
}

/// Other work-items may be writing the rest of the element.
fn store_part(b: &Builder, place: Value, shift: Value, part: Value) -> Value {
    let (part, rest) = embed(b, part, shift);
    relaxed(b, Op::AtomicAnd, place, shift.ty(), &[rest]);
    relaxed(b, Op::AtomicOr, place, shift.ty(), &[part])
}

/// Does an atomic operation on `size` bytes of an element by exchanging all of it. Gives the old value.
fn update_part(b: &Builder, op: Op, atomic: Value, place: Value, shift: Value, size: u32) -> Value {
    let (whole, bits, (_, ty)) =
        (shift.ty(), Type::int(8 * size), touched(atomic).expect("it is one"));
    let part_of = |element| b.bitcast(b.resize(b.binary(LLVMLShr, element, shift), bits), ty);
    let [old] = flow::iterate(b, [relaxed(b, Op::AtomicLoad, place, whole, &[])], |[expected]| {
        let new = b.bitcast(outcome(b, op, atomic, part_of(expected)), bits);
        let (part, rest) = embed(b, new, shift);
        let desired = b.or(b.and(expected, rest), part);
        let operands =
            [place, atomic.operand(1), atomic.operand(2), Value::i32(0), desired, expected];
        let seen = Instruction::Core(Op::AtomicCompareExchange).call(b, whole, &operands);
        ([seen], b.compare(LLVMIntNE, seen, expected))
    });
    part_of(old)
}
