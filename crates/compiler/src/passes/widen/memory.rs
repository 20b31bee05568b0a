//! Widens loads and stores.

use super::{Emitter, Plan};
use crate::analysis::cost;
use crate::ir::{Opcode, Type, Value};

/// How the lanes' addresses lie, as long as the stride of the address holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Same,
    /// This many elements apart, upwards or downwards.
    Spaced(i64),
    Scattered,
}

impl Plan<'_> {
    /// `None` for anything but a load or a store that has a vector form.
    pub(super) fn pattern(&self, access: Value) -> Option<Pattern> {
        let (address, ty) = access.access()?;
        let has_element =
            ty.is_scalar() && self.module.is_dense(ty) && self.module.size_of(ty) <= 8;
        if !has_element || !access.is_plain_access() {
            return None;
        }
        let size = self.module.size_of(ty) as i64;
        Some(match self.shapes.of(address).stride() {
            Some(0) => Pattern::Same,
            Some(stride)
                if stride % size == 0
                    && (stride / size).unsigned_abs() <= cost::cpu::MAX_STRIDE_ELEMENTS as u64 =>
            {
                Pattern::Spaced(stride / size)
            }
            _ => Pattern::Scattered,
        })
    }
}

impl Emitter<'_> {
    /// The vector form of a load or a store, if it has one.
    pub(super) fn memory_access(&self, access: Value) -> Option<Value> {
        let pattern = self.plan.pattern(access)?;
        let (address, ty) = access.access()?;
        let data = access.is(Opcode::LLVMStore).then(|| self.vector(access.operand(0)));
        self.prefetch(access);
        let along = |pattern| match pattern {
            Pattern::Spaced(1) if data.is_some() => {
                let start = self.base(address);
                self.stream_out(access, start, data?, || self.spaced(start, 1, ty, data));
                None
            }
            Pattern::Same => self.same(self.base(address), ty, data),
            Pattern::Spaced(spacing) => self.spaced(self.base(address), spacing, ty, data),
            Pattern::Scattered => self.masked(self.vector(address), self.mask, ty, data),
        };
        let loaded = if pattern != Pattern::Scattered && self.shape(address).is_likely() {
            let holds = self.b.intrinsic("expect", &[self.holds(address), Value::bool(true)]);
            self.b.choose(holds, || along(pattern), || along(Pattern::Scattered))
        } else {
            along(pattern)
        };
        loaded.or(data)
    }

    /// As if lanes ran in turn, the last one's store stands.
    fn same(&self, address: Value, ty: Type, data: Option<Value>) -> Option<Value> {
        let (b, lanes) = (&self.b, self.plan.lanes);
        let Some(data) = data else { return Some(b.splat(b.load(ty, address).aligned(1), lanes)) };
        let bits = b.resize(self.bits(self.mask), Type::int(32));
        let last = b.sub(Value::i32(31), b.intrinsic("ctlz", &[bits, Value::bool(false)]));
        b.store(b.extract_dynamic(data, last), address).aligned(1);
        None
    }

    /// Accesses the whole span from the lowest lane to the highest, with the gaps masked off.
    fn spaced(&self, base: Value, spacing: i64, ty: Type, data: Option<Value>) -> Option<Value> {
        let (b, lanes) = (&self.b, self.plan.lanes);
        let gap = spacing.unsigned_abs() as u32;
        let rank = |lane: u32| if spacing < 0 { lanes - 1 - lane } else { lane };
        let lowest = b.index(ty, base, &[Value::i64((spacing * i64::from(rank(0))) as u64)]);
        let lay_out = |vector: Value| {
            let picks =
                (0..gap * lanes).map(|at| if at % gap == 0 { rank(at / gap) } else { lanes });
            b.shuffle(vector, vector.ty().zero(), picks)
        };
        let (mask, data) = (lay_out(self.mask), data.map(lay_out));

        // On some processors, masked accesses are slow or have to be done an element at a time.
        let span = if gap == 1 && !self.plan.simd.has_fast_masks() {
            let bits = self.bits(self.mask);
            let is_full = b.equal(bits, bits.ty().constant(-1));
            let unmasked = || self.masked(lowest, mask.ty().constant(1), ty, data);
            b.choose(is_full, unmasked, || self.masked(lowest, mask, ty, data))?
        } else {
            self.masked(lowest, mask, ty, data)?
        };
        Some(b.shuffle(span, span.ty().poison(), (0..lanes).map(|lane| gap * rank(lane))))
    }

    /// Stores `data`, or else loads, at one address or at a vector of them.
    pub(super) fn masked(
        &self,
        address: Value,
        mask: Value,
        ty: Type,
        data: Option<Value>,
    ) -> Option<Value> {
        let vector = ty.vector(mask.ty().lanes());
        let [load, store] =
            if address.ty().is_vector() { ["gather", "scatter"] } else { ["load", "store"] };
        let name =
            |kind| format!("llvm.masked.{kind}.{}.{}", vector.mangled(), address.ty().mangled());
        let Some(data) = data else {
            return Some(self.b.call_named(&name(load), vector, &[address, mask, vector.zero()]));
        };
        self.b.call_named(&name(store), Type::void(), &[data, address, mask]);
        None
    }
}
