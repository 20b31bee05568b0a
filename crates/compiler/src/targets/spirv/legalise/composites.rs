//! Takes vectors, arrays and structures apart into scalars.
//!
//! LLVM's scalariser has done the arithmetic. Drivers make vectors of work-items, so they would take
//! the rest apart too.

use super::split::{Rules, aligned_as};
use crate::ir::{Builder, Module, Opcode::*, Type, Value};

pub struct Composites<'a>(pub &'a Module);

impl Composites<'_> {
    /// The scalars of a type, with their offsets in bytes.
    fn leaves(&self, ty: Type, offset: u64) -> Vec<(Type, u64)> {
        let Some(members) = ty.members() else { return vec![(ty, offset)] };
        let leaves = |(i, member)| self.leaves(member, offset + self.0.member_offset(ty, i));
        (0..).zip(members).flat_map(leaves).collect()
    }

    /// Which scalars make up the member that some indices lead to.
    fn span(&self, mut ty: Type, indices: &[u32]) -> Option<std::ops::Range<usize>> {
        let count = |ty: &Type| self.leaves(*ty, 0).len();
        let mut start = 0;
        for &index in indices {
            let members = ty.members()?;
            start += members[..index as usize].iter().map(count).sum::<usize>();
            ty = members[index as usize];
        }
        Some(start..start + count(&ty))
    }

    /// The same bits as other scalars. Most casts need no integer wider than an element.
    fn reinterpret(&self, b: &Builder, parts: &[Value], to: Type) -> Vec<Value> {
        let (from_bits, to_bits) = (self.0.bits_of(parts[0].ty()), self.0.bits_of(to.scalar()));
        let is_nested = from_bits.max(to_bits).is_multiple_of(from_bits.min(to_bits));
        let bits = if is_nested { from_bits.max(to_bits) } else { self.0.bits_of(to) };
        let chunk = Type::int(bits);
        let convert = |parts: &[Value]| {
            let whole = (0..).zip(parts).fold(chunk.zero(), |whole, (index, &part)| {
                let part = b.resize(b.bitcast(part, Type::int(from_bits)), chunk);
                b.or(whole, b.binary(LLVMShl, part, chunk.constant((index * from_bits).into())))
            });
            (0..bits / to_bits).map(move |index| {
                let part = b.binary(LLVMLShr, whole, chunk.constant((index * to_bits).into()));
                b.bitcast(b.resize(part, Type::int(to_bits)), to.scalar())
            })
        };
        parts.chunks((bits / from_bits) as usize).flat_map(convert).collect()
    }
}

fn constant_leaves(value: Value) -> Option<Vec<Value>> {
    let Some(members) = value.ty().members() else { return Some(vec![value]) };
    let value = Some(value).filter(|value| value.is_constant())?;
    let parts = (0..members.len() as u32).map(|index| constant_leaves(value.member(index)?));
    Some(parts.collect::<Option<Vec<_>>>()?.concat())
}

impl Rules for Composites<'_> {
    fn part_types(&self, ty: Type) -> Option<Vec<Type>> {
        ty.members().map(|_| self.leaves(ty, 0).into_iter().map(|(ty, _)| ty).collect())
    }

    fn take_apart(&self, _: &Builder, value: Value) -> Option<Vec<Value>> {
        constant_leaves(value)
    }

    fn rebuild(&self, b: &Builder, old: Value, inputs: &[Vec<Value>]) -> Option<Vec<Value>> {
        let at = |address: &[Value], offset| b.offset(address[0], Value::i64(offset));
        let is_lane = |index: &[Value], lane| b.equal(index[0], index[0].ty().constant(lane));
        // The elements of a vector of `bool` are bits, which have no address.
        if old.access().is_some_and(|(_, ty)| ty.is_vector() && !self.0.is_dense(ty.scalar())) {
            return None;
        }
        Some(match (old.opcode()?, inputs) {
            (LLVMLoad, [address]) => {
                let load = |(ty, offset)| aligned_as(b.load(ty, at(address, offset)), old, offset);
                self.leaves(old.ty(), 0).into_iter().map(load).collect()
            }
            (LLVMStore, [parts, address]) => {
                for (&part, (_, offset)) in parts.iter().zip(self.leaves(old.operand(0).ty(), 0)) {
                    aligned_as(b.store(part, at(address, offset)), old, offset);
                }
                Vec::new()
            }
            (LLVMExtractValue, [whole]) => {
                whole[self.span(old.operand(0).ty(), &old.indices())?].to_vec()
            }
            (LLVMInsertValue, [whole, member]) => {
                let mut whole = whole.clone();
                whole[self.span(old.ty(), &old.indices())?].copy_from_slice(member);
                whole
            }
            (LLVMExtractElement, [vector, index]) => {
                let pick = |others, (lane, &own)| b.select(is_lane(index, lane), own, others);
                vec![(0..).zip(vector).fold(vector[0], pick)]
            }
            (LLVMInsertElement, [vector, element, index]) => {
                let pick = |(lane, &own)| b.select(is_lane(index, lane), element[0], own);
                (0..).zip(vector).map(pick).collect()
            }
            (LLVMShuffleVector, [first, second]) => {
                let all = [&first[..], second].concat();
                old.picks().into_iter().map(|pick| all[pick.unwrap_or(0)]).collect()
            }
            (LLVMBitCast, [parts]) => self.reinterpret(b, parts, old.ty()),
            _ => return None,
        })
    }
}
