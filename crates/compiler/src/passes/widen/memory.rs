//! Widens loads and stores whose addresses have a short stride.

use super::{Emitter, Plan, cost};
use crate::ir::{IntPredicate::LLVMIntULE, Opcode, Type, Value};

/// How the lanes' addresses lie, as long as the stride of the address holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Same,
    /// This many elements apart, upwards or downwards.
    Spaced(i64),
    Scattered,
}

/// An element that each lane loads or stores.
#[derive(Clone, Copy)]
pub struct Access {
    /// The instruction that has the address.
    pub of: Value,
    /// How many bytes past that address the element is.
    pub shift: i64,
    pub ty: Type,
    /// The vector to store.
    pub data: Option<Value>,
}

impl Access {
    pub fn address(&self) -> Value {
        self.of.operand(usize::from(self.of.is(Opcode::LLVMStore)))
    }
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
    pub(super) fn memory_access(&self, of: Value) -> Option<Value> {
        let (pattern, (address, ty)) = (self.plan.pattern(of)?, of.access()?);
        let data = of.is(Opcode::LLVMStore).then(|| self.vector(of.operand(0)));
        let access = &Access { of, shift: 0, ty, data };
        self.prefetch(of, address);
        let scattered = || self.scattered(access);
        let loaded = match pattern {
            Pattern::Same => self.if_strided(address, || self.same(access), scattered),
            Pattern::Spaced(by) => self.if_strided(address, || self.spaced(access, by), scattered),
            Pattern::Scattered => scattered(),
        };
        loaded.or(data)
    }

    /// Takes the `usual` way if the stride of `address` holds.
    pub(super) fn if_strided(
        &self,
        address: Value,
        usual: impl FnOnce() -> Option<Value>,
        other: impl FnOnce() -> Option<Value>,
    ) -> Option<Value> {
        if !self.shape(address).is_likely() {
            return usual();
        }
        let holds = self.b.intrinsic("expect", &[self.holds(address), Value::bool(true)]);
        self.b.choose(holds, usual, other)
    }

    /// Lane 0's address, of one that has a stride.
    pub(super) fn start(&self, access: &Access) -> Value {
        self.advance(self.base(access.address()), access.shift, 1)
    }

    /// As if lanes ran in turn, the last one's store stands.
    fn same(&self, access: &Access) -> Option<Value> {
        let (b, address) = (&self.b, self.start(access));
        let Some(data) = access.data else {
            return Some(b.splat(b.load(access.ty, address).aligned(1), self.plan.lanes));
        };
        let [_, last] = self.ends(self.mask);
        b.store(b.extract_dynamic(data, last), address).aligned(1);
        None
    }

    /// Accesses the whole span from the lowest lane to the highest, with the gaps masked off.
    fn spaced(&self, access: &Access, spacing: i64) -> Option<Value> {
        let (b, lanes, gap) = (&self.b, self.plan.lanes, spacing.unsigned_abs() as u32);
        let upwards =
            |vector| if spacing < 0 { b.shuffle(vector, vector, (0..lanes).rev()) } else { vector };
        let lowest = Value::i64((spacing.min(0) * i64::from(lanes - 1)) as u64);
        let lowest = b.index(access.ty, self.start(access), &[lowest]);
        let data = access.data.map(|data| self.interleave(&vec![upwards(data); gap as usize]));
        let span = self.span(&Access { data, ..*access }, lowest, upwards(self.mask), [1, gap])?;
        Some(upwards(self.deinterleave(span, gap)[0]))
    }

    /// Accesses `period` elements for each lane from `start` on, of which the first `used` count.
    pub(super) fn span(
        &self,
        access: &Access,
        start: Value,
        mask: Value,
        [used, period]: [u32; 2],
    ) -> Option<Value> {
        let (b, lanes) = (&self.b, self.plan.lanes);
        let under = |mask: Value| {
            let spread = |elements: std::ops::Range<u32>| {
                let picks = elements.map(|at| if at % period < used { at / period } else { lanes });
                b.shuffle(mask, mask.ty().zero(), picks)
            };
            let whole = spread(0..period * lanes);
            if let Some(loaded) = self.without_masks(access, start, whole) {
                return loaded;
            } else if mask.is_constant() || period.is_power_of_two() {
                return self.masked(start, whole, access.ty, access.data);
            }
            // LLVM would spread a mask of any other length a bit at a time.
            let each = self.elements_in_register(access.ty).min(lanes);
            let piece = |first: u32| {
                let data = access.data.map(|data| b.shuffle(data, data, first..first + each));
                let at = b.index(access.ty, start, &[Value::i64(first.into())]);
                self.masked(at, spread(first..first + each), access.ty, data)
            };
            let pieces: Vec<_> =
                (0..period * lanes).step_by(each as usize).filter_map(piece).collect();
            access.data.is_none().then(|| self.join(pieces))
        };
        if mask.is_constant() {
            let Some(data) = access.data.filter(|_| used == period) else { return under(mask) };
            self.stream_out(access.of, start, data, || under(mask));
            return None;
        }
        // On some processors, masked accesses are slow or have to be done an element at a time. On
        // all, it takes long to spread a mask.
        if period == 1 && self.plan.simd.has_fast_masks() {
            return under(mask);
        }
        let is_full = b.equal(self.bits(mask), Type::int(lanes).constant(-1));
        b.choose(is_full, || under(mask.ty().constant(1)), || under(mask))
    }

    /// Does what [`Self::masked`] does at one address, if the processor has no such instruction. LLVM
    /// would branch on each bit of the mask.
    fn without_masks(&self, access: &Access, start: Value, mask: Value) -> Option<Option<Value>> {
        /// The least that is mapped at once.
        const PAGE: u64 = 4096;
        let (Emitter { plan, b, .. }, &Access { ty, data, .. }) = (self, access);
        let (size, vector) = (plan.module.size_of(ty), ty.vector(mask.ty().lanes()));
        (!plan.simd.can_mask(size) && mask != mask.ty().constant(1)).then_some(())?;
        let Some(data) = data else {
            // Some lane reads in this span, so all of it is there unless it enters another page.
            let place =
                b.and(b.cast(Opcode::LLVMPtrToInt, start, Type::int(64)), Value::i64(PAGE - 1));
            let room = PAGE.checked_sub(size * u64::from(vector.lanes()))?;
            (!access.address().origin().is_variable()).then_some(())?;
            let fits = b.intrinsic(
                "expect",
                &[b.compare(LLVMIntULE, place, Value::i64(room)), Value::bool(true)],
            );
            let whole = || Some(b.load(vector, start).aligned(1));
            return Some(b.choose(fits, whole, || self.masked(start, mask, ty, None)));
        };
        (!mask.is_constant() && vector.lanes() <= 64).then_some(())?;
        let kept = self.keep(data);
        self.for_each_lane(mask, |lane| {
            let [from, to] = [kept, start].map(|first| b.index(ty, first, &[lane]));
            b.store(b.load(ty, from), to).aligned(1);
        });
        Some(None)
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
