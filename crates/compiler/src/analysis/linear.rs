//! Writes an address as a sum, which shows how far it is from another.

use super::uniformity::Shapes;
use crate::ir::{Module, Opcode::*, Value};

/// Deeper expressions stay whole, which bounds the time that one with shared parts takes.
const MAX_DEPTH: u32 = 8;

/// An integer times a number of bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Term {
    pub value: Value,
    /// How it is extended, if it has fewer than 64 bits.
    pub is_signed: bool,
    pub scale: i64,
}

/// `root`, plus the `terms`, plus `offset`. That holds for each work-item that accesses the address.
pub struct Linear {
    pub root: Value,
    pub terms: Vec<Term>,
    pub offset: i64,
}

impl Linear {
    /// A sum of two values that both differ between work-items stays one term.
    pub fn of(module: &Module, shapes: &Shapes, mut address: Value) -> Self {
        let mut linear = Self { root: address.origin(), terms: Vec::new(), offset: 0 };
        while address != linear.root {
            let (offset, terms) = module.offset_terms(address);
            linear.offset = linear.offset.wrapping_add(offset);
            for (value, scale) in terms {
                linear.add(shapes, Term { value, is_signed: true, scale }, MAX_DEPTH);
            }
            address = address.operand(0);
        }
        linear
    }

    /// Whether the two differ in their offsets alone.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.root == other.root
            && self.terms.len() == other.terms.len()
            && self.terms.iter().all(|term| other.terms.contains(term))
    }

    fn add(&mut self, shapes: &Shapes, term: Term, depth: u32) {
        let Term { value, is_signed, scale } = term;
        let bits = value.ty().bits();
        let constant = |of: Value| {
            let spare = if is_signed { 0 } else { 64 - bits.min(64) };
            Some((((of.as_int()? as u64) << spare) >> spare) as i64)
        };
        if let Some(constant) = constant(value) {
            self.offset = self.offset.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        let scaled = |index, by: i64| Term {
            value: value.operand(index),
            scale: scale.wrapping_mul(by),
            ..term
        };
        let is_exact = bits == 64 || never_wraps(value, is_signed);
        let is_sum = || is_exact && value.operands().into_iter().any(|x| shapes.is_uniform(x));
        let parts = match value.opcode().filter(|_| depth > 0 && bits <= 64) {
            Some(LLVMAdd) if is_sum() => vec![scaled(0, 1), scaled(1, 1)],
            Some(LLVMOr) if value.is_disjoint_or() && is_sum() => vec![scaled(0, 1), scaled(1, 1)],
            Some(LLVMSub) if is_sum() => vec![scaled(0, 1), scaled(1, -1)],
            Some(LLVMMul) if is_exact => {
                Vec::from_iter(constant(value.operand(1)).map(|by| scaled(0, by)))
            }
            Some(LLVMShl) if is_exact => {
                let shift = value.operand(1).as_int().filter(|shift| (0..32).contains(shift));
                Vec::from_iter(shift.map(|shift| scaled(0, 1 << shift)))
            }
            Some(LLVMSExt) if is_signed => vec![scaled(0, 1)],
            Some(LLVMZExt) => vec![Term { is_signed: value.is_non_negative(), ..scaled(0, 1) }],
            _ => Vec::new(),
        };
        if !parts.is_empty() {
            return parts.into_iter().for_each(|part| self.add(shapes, part, depth - 1));
        }
        match self.terms.iter_mut().find(|own| Term { scale, ..**own } == term) {
            Some(own) => own.scale = own.scale.wrapping_add(scale),
            None => self.terms.push(term),
        }
    }
}

/// Whether an instruction gives the same as it would with its operands extended.
pub fn never_wraps(value: Value, is_signed: bool) -> bool {
    match value.opcode() {
        Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc) => {
            value.wrap_promises()[usize::from(!is_signed)]
        }
        _ => value.is_disjoint_or(),
    }
}
