//! Widens loads and stores whose lanes each have an address of their own.

use super::Emitter;
use super::memory::Access;
use crate::analysis::linear::{Linear, Term};
use crate::analysis::uniformity::Shape;
use crate::ir::{Opcode::*, Type, Value};

const ZEROS: &str = "falx.zeros";

/// An address as one that all lanes have in common, plus what each adds to it.
pub struct Indexed {
    pub base: Value,
    /// Those that are not uniform.
    pub terms: Vec<Term>,
}

impl Emitter<'_> {
    pub(super) fn scattered(&self, access: &Access) -> Option<Value> {
        match self.near_indices(access) {
            Some(indices) => self.near(access, &indices),
            None => self.far(access, self.addresses(access), self.mask),
        }
    }

    pub(super) fn addresses(&self, access: &Access) -> Value {
        self.b.offset(self.vector(access.address()), Value::i64(access.shift as u64))
    }

    /// A gather or a scatter.
    pub(super) fn far(&self, access: &Access, addresses: Value, mask: Value) -> Option<Value> {
        let (b, &Access { ty, data, .. }) = (&self.b, access);
        let (size, has_gathers) = (self.plan.module.size_of(ty), self.plan.simd.has_fast_masks());
        if size >= 4 && has_gathers {
            return self.masked(addresses, mask, ty, data);
        }
        if data.is_some() || !has_gathers || !self.is_aligned(access) {
            // Going lane by lane, LLVM would branch on each bit of the mask.
            return self.masked(
                self.diverted(access, addresses, mask),
                mask.ty().constant(1),
                ty,
                data,
            );
        }
        // There is no gather of small elements. The aligned word around one is in the same page.
        let of = |bits| Type::int(bits).vector(mask.ty().lanes());
        let within = b.and(b.cast(LLVMPtrToInt, addresses, of(64)), of(64).constant(3));
        let starts = b.offset(addresses, b.sub(of(64).zero(), within));
        let words = self.masked(starts, mask, Type::int(32), None)?;
        let shift = b.mul(b.resize(within, of(32)), of(32).constant(8));
        let elements = b.resize(b.binary(LLVMLShr, words, shift), of(8 * size as u32));
        Some(b.bitcast(elements, ty.vector(mask.ty().lanes())))
    }

    fn is_aligned(&self, access: &Access) -> bool {
        let size = self.plan.module.size_of(access.ty);
        u64::from(access.of.align()) >= size && access.shift % size as i64 == 0
    }

    /// Points the lanes that are masked off at memory which is there for nothing else.
    fn diverted(&self, access: &Access, addresses: Value, mask: Value) -> Value {
        if mask.is_constant() {
            return addresses;
        }
        let register = Type::int(32).array(self.plan.simd.register_lanes().into());
        // What they read is zero, because subnormal numbers would slow all lanes down.
        let zeros = || self.plan.module.add_constant(ZEROS, register.zero());
        let spare = match access.of.is(LLVMStore) {
            true => *self.spare.get_or_init(|| self.b.variable(register)),
            false => self.plan.module.variable(ZEROS).unwrap_or_else(zeros),
        };
        self.b.select(mask, addresses, self.b.splat(spare, mask.ty().lanes()))
    }

    /// For each lane, an address at which it can access up to a register, even if it is masked off.
    pub(super) fn lane_addresses(&self, access: &Access) -> Vec<Value> {
        let (b, lanes) = (&self.b, 0..self.plan.lanes);
        if let (true, Shape::Strided { stride, likely: false }) =
            (self.mask.is_constant(), self.shape(access.address()))
        {
            return lanes.map(|lane| self.advance(self.start(access), stride, lane)).collect();
        }
        // In a loop, what differs between lanes is often the same in each round.
        if let Some(Indexed { base, terms }) =
            self.indexed(access).filter(|_| self.mask.is_constant())
        {
            let offsets = self.sum(&terms, 1);
            return lanes.map(|lane| b.offset(base, b.extract(offsets, lane))).collect();
        }
        let addresses = self.diverted(access, self.addresses(access), self.mask);
        lanes.map(|lane| b.extract(addresses, lane)).collect()
    }

    /// `None` if the lanes have no pointer in common.
    pub(super) fn indexed(&self, access: &Access) -> Option<Indexed> {
        let Emitter { plan, b, .. } = self;
        let Linear { root, terms, offset } =
            Linear::of(plan.module, &plan.shapes, access.address());
        plan.shapes.is_uniform(root).then_some(())?;
        let (common, terms): (Vec<_>, _) =
            terms.into_iter().partition(|term| plan.shapes.is_uniform(term.value));
        let add = |sum, term: Term| {
            let value = self.extend(self.base(term.value), term.is_signed);
            b.add(sum, b.mul(value, Value::i64(term.scale as u64)))
        };
        let offset =
            common.into_iter().fold(Value::i64(offset.wrapping_add(access.shift) as u64), add);
        Some(Indexed { base: b.offset(self.base(root), offset), terms })
    }

    /// A vector of 64-bit integers, in units of `unit` bytes.
    pub(super) fn sum(&self, terms: &[Term], unit: i64) -> Value {
        let (b, ty) = (&self.b, Type::int(64).vector(self.plan.lanes));
        terms.iter().fold(ty.zero(), |sum, term| {
            let values = self.extend(self.vector(term.value), term.is_signed);
            b.add(sum, b.mul(values, ty.constant(term.scale / unit)))
        })
    }

    /// Makes an integer, or a vector of them, 64 bits wide.
    pub(super) fn extend(&self, value: Value, is_signed: bool) -> Value {
        let (ty, wide) = (value.ty(), Type::int(64));
        let wide = if ty.is_vector() { wide.vector(ty.lanes()) } else { wide };
        match is_signed && ty.scalar().bits() < 64 {
            true => self.b.cast(LLVMSExt, value, wide),
            false => self.b.resize(value, wide),
        }
    }
}
