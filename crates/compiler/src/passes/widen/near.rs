//! Spares a gather or a scatter where the lanes' elements turn out to be near each other.
//!
//! Indices that are mirrored at an edge, divided, or changed under a mask have no stride that analysis
//! can follow, but mostly lie in a short window. A load tests for that, reads the window and permutes
//! it. A store tests whether its elements are consecutive.

use super::gathers::Indexed;
use super::memory::{Access, Pattern};
use super::{Emitter, Plan, cost};
use crate::analysis::slice;
use crate::analysis::uniformity::Shape;
use crate::ir::{IntPredicate::*, Opcode::*, Type, Value};
use std::collections::HashSet;

/// The elements that the lanes access.
pub struct Indices {
    /// Where element 0 is.
    base: Value,
    /// Of 32 or 64 bits.
    vector: Value,
    is_signed: bool,
}

impl Plan<'_> {
    /// Picks the accesses that are to be tested. Those whose indices are data seldom pass, so that is
    /// left to measurement.
    pub fn find_near(&mut self) {
        let (mut computed, mut loaded) = (HashSet::new(), HashSet::new());
        for access in self.cfg.blocks.iter().flat_map(|block| block.instructions()) {
            let Some((address, _)) = access.access() else { continue };
            let is_varying = |value: Value| self.shapes.of(value) == Shape::Varying;
            let is_whole = self.structures.get(&access).is_none_or(|own| own.words == 1);
            if self.pattern(access) != Some(Pattern::Scattered) || !is_varying(address) || !is_whole
            {
                continue;
            }
            let mut parts =
                slice::backward([address], |part| is_varying(part) && !part.touches_memory());
            parts.retain(|&part| is_varying(part));
            let (is_data, spreads) =
                (|part: &Value| part.touches_memory(), |&part: &Value| self.spreads(part));
            if !parts.iter().any(spreads) {
                (if parts.iter().any(is_data) { &mut loaded } else { &mut computed })
                    .insert(access);
            }
        }
        if computed.len() + loaded.len() > cost::cpu::MAX_NEAR_ACCESSES {
            return;
        }
        let others = [(!loaded.is_empty()).then_some(2), (!computed.is_empty()).then_some(0)];
        let level = match others {
            [None, None] => 0,
            _ => self.context.choose("near", 1, others.into_iter().flatten()),
        };
        self.near = [computed, loaded].into_iter().take(level as usize).flatten().collect();
    }

    /// Whether an instruction moves neighbouring lanes a row or more apart.
    fn spreads(&self, instruction: Value) -> bool {
        let stride =
            |input: &Value| self.shapes.of(*input).stride().filter(|_| input.ty().is_int());
        let longest = instruction.inputs().iter().filter_map(stride).map(i64::unsigned_abs).max();
        let longest = longest.unwrap_or(0);
        // Longer strides stem from extending the sign of an `int`.
        longest > 0 && instruction.is(LLVMMul)
            || (cost::cpu::MAX_STRIDE_ELEMENTS as u64 + 1..1 << 32).contains(&longest)
    }
}

impl Emitter<'_> {
    /// `Some` if the access is to be tested.
    pub(super) fn near_indices(&self, access: &Access) -> Option<Indices> {
        let Emitter { plan, b, .. } = self;
        let size = plan.module.size_of(access.ty) as i64;
        let suits = match access.data {
            None => self.can_look_up() && (size >= 4 || plan.simd.has_fast_masks()),
            Some(_) => true,
        };
        (suits && plan.near.contains(&access.of) && !access.ty.is_pointer()).then_some(())?;
        let Indexed { base, terms } = self.indexed(access)?;
        let (vector, is_signed) = match terms[..] {
            [only] if only.scale == size && only.value.ty().bits() == 32 => {
                (self.vector(only.value), only.is_signed)
            }
            _ if terms.iter().all(|term| term.scale % size == 0) => (self.sum(&terms, size), true),
            _ => return None,
        };
        Some(Indices { base, vector: b.freeze(vector), is_signed })
    }

    pub(super) fn near(&self, access: &Access, indices: &Indices) -> Option<Value> {
        if access.data.is_some() {
            return self.store_in_a_row(access, indices);
        }
        let pieces = self.registers(indices.vector).into_iter().zip(self.registers(self.mask));
        let each =
            |(vector, mask)| self.load_from_window(access, &Indices { vector, ..*indices }, mask);
        Some(self.b.concatenate(pieces.map(each).collect::<Option<_>>()?))
    }

    /// The window reaches from the first lane's element to the last one's, so all of it may be read.
    fn load_from_window(&self, access: &Access, indices: &Indices, mask: Value) -> Option<Value> {
        let (b, ty, lanes) = (&self.b, access.ty, mask.ty().lanes());
        let &Indices { base, vector, is_signed } = indices;
        let size = self.plan.module.size_of(ty) as u32;
        let length = 2 * self.plan.simd.register_lanes() * 4 / size.max(4);
        let ends =
            self.ends(mask).map(|lane| self.extend(b.extract_dynamic(vector, lane), is_signed));
        let low = b.intrinsic("smin", &ends);
        let reach = b.sub(b.intrinsic("smax", &ends), low);
        let each = |value: Value| b.splat(b.resize(value, vector.ty().scalar()), lanes);
        let places = b.sub(vector, each(low));
        let strays = b.and(mask, b.compare(LLVMIntUGT, places, each(reach)));
        let fits = b.and(b.compare(LLVMIntULT, reach, Value::i64(length.into())), self.any(mask));
        let permuted = || {
            let last = b.splat(b.resize(reach, Type::int(32)), length);
            let is_in = b.compare(LLVMIntULE, Value::vector((0..length).map(Value::i32)), last);
            let bits = Type::int(8 * size);
            let window = self.masked(b.index(ty, base, &[low]), is_in, bits, None)?;
            let window = b.resize(window, Type::int(8 * size.max(4)).vector(length));
            let found = self.look_up(window, b.resize(places, Type::int(32).vector(lanes)));
            Some(b.bitcast(b.resize(found, bits.vector(lanes)), ty.vector(lanes)))
        };
        let passes = b.and(fits, b.not(self.any(strays)));
        b.choose(passes, permuted, || self.at_indices(access, indices, mask))
    }

    fn store_in_a_row(&self, access: &Access, indices: &Indices) -> Option<Value> {
        let (b, lanes) = (&self.b, self.plan.lanes);
        let &Indices { base, vector, is_signed } = indices;
        let ty = vector.ty().scalar();
        let starts = b.sub(vector, Value::vector((0..lanes).map(|lane| ty.constant(lane.into()))));
        let start = b.extract_dynamic(starts, self.ends(self.mask)[0]);
        let strays = b.and(self.mask, b.compare(LLVMIntNE, starts, b.splat(start, lanes)));
        let [first, last] =
            [0, lanes - 1].map(|lane| self.extend(self.advance(start, 1, lane), is_signed));
        let passes = b.and(b.compare(LLVMIntSLT, first, last), b.not(self.any(strays)));
        let in_a_row = || self.span(access, b.index(access.ty, base, &[first]), self.mask, [1, 1]);
        b.choose(passes, in_a_row, || self.at_indices(access, indices, self.mask))
    }

    fn at_indices(&self, access: &Access, indices: &Indices, mask: Value) -> Option<Value> {
        let places = self.extend(indices.vector, indices.is_signed);
        self.far(access, self.b.index(access.ty, indices.base, &[places]), mask)
    }

    pub(super) fn can_look_up(&self) -> bool {
        self.plan.simd.permutation().is_some() && self.plan.lanes >= self.plan.simd.register_lanes()
    }

    /// The elements of `table` at the 32-bit `places`. Both fill whole registers, and the table has
    /// integers of 32 or 64 bits.
    pub(super) fn look_up(&self, table: Value, places: Value) -> Value {
        let (b, lanes, word) = (&self.b, places.ty().lanes(), Type::int(32));
        if table.ty().scalar() != word {
            let halves = b.shuffle(places, places, (0..2 * lanes).map(|at| at / 2));
            let which = Value::vector((0..2 * lanes).map(|at| Value::i32(at % 2)));
            let words = b.bitcast(table, word.vector(2 * table.ty().lanes()));
            let found = self.look_up(words, b.add(b.add(halves, halves), which));
            return b.bitcast(found, table.ty().scalar().vector(lanes));
        }
        let (name, table) = (self.plan.simd.permutation().expect("it can"), self.registers(table));
        let each = |places: Value| {
            let ty = places.ty();
            let from = |register: Value| b.call_named(name, ty, &[register, places]);
            (1..).zip(&table[1..]).fold(from(table[0]), |earlier, (number, &register)| {
                let is_earlier =
                    b.compare(LLVMIntSLT, places, ty.constant(number * i64::from(ty.lanes())));
                b.select(is_earlier, earlier, from(register))
            })
        };
        b.concatenate(self.registers(places).into_iter().map(each).collect())
    }
}
