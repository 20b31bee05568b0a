//! Moves a [`Structure`] between memory, where each lane's fields are together, and vectors, which
//! have one field of every lane.

use super::fields::Structure;
use super::memory::Access;
use super::{Emitter, Wide};
use crate::ir::{Opcode::*, Type, Value};

impl Emitter<'_> {
    /// Whether `access` is part of a whole structure's, which is emitted when its turn comes.
    pub(super) fn structure_access(&mut self, access: Value) -> bool {
        let Some(structure) = self.plan.structures.get(&access) else { return false };
        if structure.leader != access {
            return true;
        }
        let Emitter { plan, b, .. } = &*self;
        let Structure { fields, word, .. } = &**structure;
        let bits = |bytes: u64| Type::int(8 * bytes as u32).vector(plan.lanes);
        let size = |field: Value| plan.module.size_of(field.access().expect("it is one").1);
        let shift = |offset: u64| bits(*word).constant((8 * (offset % word)) as i64);
        if access.is(LLVMStore) {
            let mut words = vec![bits(*word).zero(); structure.words as usize];
            for &(field, offset) in fields {
                let own = b.freeze(b.bitcast(self.vector(field.operand(0)), bits(size(field))));
                let own = b.binary(LLVMShl, b.resize(own, bits(*word)), shift(offset));
                words[(offset / word) as usize] = b.or(words[(offset / word) as usize], own);
            }
            self.move_words(structure, Some(&words));
            return true;
        }
        fields.iter().for_each(|&(field, _)| self.prefetch(field, access.operand(0)));
        let words = self.move_words(structure, None).expect("it is a load");
        let pick = |&(field, offset): &(Value, u64)| {
            let own = b.binary(LLVMLShr, b.extract(words, (offset / word) as u32), shift(offset));
            let own = b.resize(own, bits(size(field)));
            (field, Wide::varying(b.bitcast(own, self.wide_type(field.ty()))))
        };
        let loaded: Vec<_> = fields.iter().map(pick).collect();
        self.values.extend(loaded);
        true
    }

    /// Stores a vector for each word, or else loads an array of them.
    fn move_words(&self, structure: &Structure, data: Option<&[Value]>) -> Option<Value> {
        let Emitter { plan, b, .. } = self;
        let &Structure { leader, word, words, period, .. } = structure;
        let (_, offset) = *structure.fields.iter().find(|field| field.0 == leader)?;
        let ty = Type::int(8 * word as u32);
        let access = Access { of: leader, shift: -(offset as i64), ty, data: None };
        let array = ty.vector(plan.lanes).array(words.into());
        let join = |period: u32| {
            let padding = std::iter::repeat(ty.vector(plan.lanes).zero());
            Some(self.interleave(&Vec::from_iter(
                data?.iter().copied().chain(padding).take(period as usize),
            )))
        };
        let part = |whole: Value, period| {
            b.compose(array, self.deinterleave(whole, period).into_iter().take(words as usize))
        };
        let Some(period) = period else {
            if words == 1 {
                return self.word_by_word(&access, words, data);
            }
            let period = words.next_power_of_two();
            return Some(part(self.by_rows(&access, words, join(period))?, period));
        };
        let together = || {
            let whole = self.span(
                &Access { data: join(period), ..access },
                self.start(&access),
                self.mask,
                [words, period],
            );
            Some(part(whole?, period))
        };
        self.if_strided(access.address(), together, || self.word_by_word(&access, words, data))
    }

    fn word_by_word(&self, first: &Access, words: u32, data: Option<&[Value]>) -> Option<Value> {
        let size = self.plan.module.size_of(first.ty) as i64;
        let each = |word: u32| {
            let data = data.map(|data| data[word as usize]);
            self.scattered(&Access { shift: first.shift + i64::from(word) * size, data, ..*first })
        };
        let loaded: Vec<_> = (0..words).filter_map(each).collect();
        Some(self.b.compose(loaded.first()?.ty().array(words.into()), loaded))
    }

    /// Accesses each lane's `words` at once. In `data` and in the result they follow one another,
    /// padded to a power of two.
    fn by_rows(&self, access: &Access, words: u32, data: Option<Value>) -> Option<Value> {
        let (b, period) = (&self.b, words.next_power_of_two());
        let each = |(address, lane): (Value, u32)| {
            let Some(data) = data else {
                let row = b.load(access.ty.vector(words), address).aligned(1);
                return Some(b.shuffle(row, row.ty().poison(), 0..period));
            };
            b.store(b.shuffle(data, data, lane * period..lane * period + words), address)
                .aligned(1);
            None
        };
        let rows: Vec<_> =
            self.lane_addresses(access).into_iter().zip(0..).filter_map(each).collect();
        data.is_none().then(|| b.concatenate(rows))
    }
}

/// Shuffles between vectors of words, and one vector in which their lanes take turns. Each shuffle is
/// one that a processor makes with one instruction for each register.
impl Emitter<'_> {
    /// The vectors of every `period`th element.
    pub(super) fn deinterleave(&self, whole: Value, period: u32) -> Vec<Value> {
        let (b, length) = (&self.b, whole.ty().lanes());
        if period == 1 {
            return vec![whole];
        }
        if period % 2 == 1 {
            let lanes = length / period;
            let each = self.elements_in_register(whole.ty()).min(lanes);
            let piece = |first| b.shuffle(whole, whole, first..first + each);
            let registers: Vec<_> = (0..length).step_by(each as usize).map(piece).collect();
            let field = |field| {
                let part = |from: &[Value]| self.pick(from, |lane| lane * period + field);
                b.concatenate(registers.chunks(period as usize).map(part).collect())
            };
            return (0..period).map(field).collect();
        }
        let half = |first| b.shuffle(whole, whole, (first..length).step_by(2));
        let [even, odd] = [0, 1].map(|first| self.deinterleave(half(first), period / 2));
        even.into_iter().zip(odd).flat_map(<[Value; 2]>::from).collect()
    }

    pub(super) fn interleave(&self, vectors: &[Value]) -> Value {
        let (b, period, lanes) = (&self.b, vectors.len() as u32, vectors[0].ty().lanes());
        let length = period * lanes;
        if period == 1 {
            return vectors[0];
        }
        if period.is_multiple_of(2) {
            let half = |first| Vec::from_iter(vectors[first..].iter().copied().step_by(2));
            let [even, odd] = [0, 1].map(|first| self.interleave(&half(first)));
            return b.shuffle(even, odd, (0..length).map(|at| at / 2 + at % 2 * length / 2));
        }
        let each = self.elements_in_register(vectors[0].ty()).min(lanes);
        let mut registers = Vec::new();
        for first in (0..lanes).step_by(each as usize) {
            let from: Vec<_> =
                vectors.iter().map(|&own| b.shuffle(own, own, first..first + each)).collect();
            let source = |at: u32| at % period * each + at / period;
            registers.extend(
                (0..period).map(|part| self.pick(&from, |lane| source(part * each + lane))),
            );
        }
        self.join(registers)
    }

    /// Concatenates any number of vectors.
    pub(super) fn join(&self, mut pieces: Vec<Value>) -> Value {
        let (ty, count) = (pieces[0].ty(), pieces.len());
        pieces.resize(count.next_power_of_two(), ty.poison());
        let padded = self.b.concatenate(pieces);
        self.b.shuffle(padded, padded, 0..count as u32 * ty.lanes())
    }

    pub(super) fn elements_in_register(&self, ty: Type) -> u32 {
        4 * self.plan.simd.register_lanes() / self.plan.module.size_of(ty.scalar()) as u32
    }

    /// A register in which each lane has the element of `registers` that `source` names.
    fn pick(&self, registers: &[Value], source: impl Fn(u32) -> u32) -> Value {
        let each = registers[0].ty().lanes();
        (1..).zip(&registers[1..]).fold(registers[0], |so_far, (number, &register)| {
            let pick = |lane| match source(lane) {
                from if from / each == number => each + from % each,
                from if number == 1 => from % each,
                _ => lane,
            };
            self.b.shuffle(so_far, register, (0..each).map(pick))
        })
    }
}
