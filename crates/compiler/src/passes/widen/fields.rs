//! Joins the accesses to all the fields of a structure, where lanes have neighbouring structures.
//!
//! One at a time, each field needs a masked access of the whole span. Together they need one plain
//! access, and shuffles.

use super::memory::Pattern;
use super::{Emitter, Plan, Wide};
use crate::ir::{Opcode, Value};
use std::collections::HashMap;

/// For each access that is part of a whole structure's: the access to each field, and the one at
/// which they all happen.
pub type Structures = HashMap<Value, (Vec<Value>, Value)>;

impl Plan<'_> {
    pub(super) fn find_structures(&self) -> Structures {
        let mut found = Structures::new();
        for block in &self.cfg.blocks {
            // Loads may pass loads. A store may pass only the stores to its structure's other fields.
            let mut run = Vec::new();
            for instruction in block.instructions() {
                let is_load =
                    |access: &Value| access.is(Opcode::LLVMLoad) && access.is_plain_access();
                if !instruction.touches_memory() && instruction != block.terminator() {
                    continue;
                }
                if run.first().is_some_and(|first| is_load(first) != is_load(&instruction))
                    || instruction.access().is_none()
                {
                    self.group(&std::mem::take(&mut run), &mut found);
                }
                run.extend(instruction.access().map(|_| instruction));
            }
        }
        found
    }

    /// `run` is all loads or all stores, with nothing else that touches memory between them.
    fn group(&self, run: &[Value], found: &mut Structures) {
        let place = |access: Value| {
            let (address, ty) = access.access()?;
            let is_sure = !self.shapes.of(address).is_likely();
            let Pattern::Spaced(count @ 2..) = self.pattern(access).filter(|_| is_sure)? else {
                return None;
            };
            let (base, offset) = self.module.split_offset(address);
            Some(((base, self.module.size_of(ty) as i64, count), offset))
        };
        let places: Vec<_> = run.iter().map(|&access| place(access)).collect();
        let mut index = HashMap::new();
        for (at, place) in places.iter().enumerate() {
            index.entry(*place).or_insert(at);
        }
        for &(kind @ (_, size, count), offset) in places.iter().flatten() {
            let field = |n| {
                index
                    .get(&Some((kind, offset + n * size)))
                    .copied()
                    .filter(|&at| !found.contains_key(&run[at]))
            };
            let Some(fields) = (0..count).map(field).collect::<Option<Vec<_>>>() else { continue };
            let (first, last) =
                fields.iter().fold((usize::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
            let leader = match run[first].is(Opcode::LLVMLoad) {
                true => run[first],
                false if last - first + 1 == fields.len() => run[last],
                false => continue,
            };
            let fields: Vec<_> = fields.into_iter().map(|at| run[at]).collect();
            if fields.iter().all(|field| !field.access().expect("it has a place").1.is_pointer()) {
                found.extend(fields.iter().map(|&field| (field, (fields.clone(), leader))));
            }
        }
    }
}

impl Emitter<'_> {
    /// Whether `access` is part of a whole structure's, which is emitted when its turn comes.
    pub(super) fn structure_access(&mut self, access: Value) -> bool {
        let Emitter { plan, b, .. } = &*self;
        let Some((fields, leader)) = plan.structures.get(&access) else { return false };
        if *leader != access {
            return true;
        }
        let (address, ty) = access.access().expect("it is an access");
        let (count, lanes) = (fields.len() as u32, plan.lanes);
        let own = fields.iter().position(|&field| field == access).expect("it is a field");
        let start = b.index(ty, self.base(address), &[Value::i64(own.wrapping_neg() as u64)]);
        let mask = b.shuffle(self.mask, self.mask, (0..count * lanes).map(|at| at / count));

        if access.is(Opcode::LLVMStore) {
            let mut whole = ty.vector(count * lanes).poison();
            for (field, number) in fields.iter().zip(0..) {
                let values = b.bitcast(self.vector(field.operand(0)), ty.vector(lanes));
                let spread = b.shuffle(values, values, (0..count * lanes).map(|at| at / count));
                let picks = (0..count * lanes)
                    .map(|at| at + u32::from(at % count == number) * count * lanes);
                whole = b.shuffle(whole, spread, picks);
            }
            self.stream_out(access, start, whole, || self.masked(start, mask, ty, Some(whole)));
            return true;
        }
        fields.iter().for_each(|&field| self.prefetch(field));
        let whole = self.masked(start, mask, ty, None).expect("it is a load");
        let pick = |(&field, number): (&Value, u32)| {
            let values = b.shuffle(whole, whole, (0..lanes).map(|lane| lane * count + number));
            (field, Wide::varying(b.bitcast(values, field.ty().vector(lanes))))
        };
        let loaded: Vec<_> = fields.iter().zip(0..).map(pick).collect();
        self.values.extend(loaded);
        true
    }
}
