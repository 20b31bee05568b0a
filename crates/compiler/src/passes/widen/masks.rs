//! Keeps masks a register at a time.
//!
//! LLVM would pack a mask of two registers into one between blocks, and unpack it at each use.

use super::Emitter;
use crate::ir::{IntPredicate, Type, Value};

/// The lanes that wait at a block, in a stack variable for each register.
pub struct MaskVariable(Vec<Value>);

impl MaskVariable {
    /// Starts with no lanes.
    pub fn new(emitter: &Emitter) -> Self {
        let pieces = emitter.registers(emitter.mask);
        let variable =
            Self(pieces.into_iter().map(|piece| emitter.b.variable(piece.ty())).collect());
        variable.clear(emitter);
        variable
    }

    pub fn clear(&self, Emitter { b, .. }: &Emitter) {
        self.0.iter().for_each(|&piece| _ = b.store(piece.allocated_type().zero(), piece));
    }

    pub fn load(&self, Emitter { b, .. }: &Emitter) -> Value {
        b.concatenate(self.0.iter().map(|&piece| b.load(piece.allocated_type(), piece)).collect())
    }

    pub fn add(&self, emitter: &Emitter, lanes: Value) {
        let b = &emitter.b;
        for (&piece, more) in self.0.iter().zip(emitter.registers(lanes)) {
            b.store(b.or(b.load(more.ty(), piece), more), piece);
        }
    }
}

impl Emitter<'_> {
    /// Cuts a vector into pieces with as many lanes as a register has `float`s.
    pub(super) fn registers(&self, vector: Value) -> Vec<Value> {
        let each = self.plan.simd.register_lanes().min(vector.ty().lanes());
        let piece = |first| self.b.shuffle(vector, vector, first..first + each);
        (0..vector.ty().lanes()).step_by(each as usize).map(piece).collect()
    }

    /// The first lane of a mask and its last. If it is empty, they are any lanes.
    pub(super) fn ends(&self, mask: Value) -> [Value; 2] {
        let (b, last) = (&self.b, Value::i64(u64::from(mask.ty().lanes()) - 1));
        let bits = b.resize(self.bits(mask), Type::int(64));
        let [below, above] =
            ["cttz", "ctlz"].map(|count| b.intrinsic(count, &[bits, Value::bool(false)]));
        [below, b.not(above)].map(|lane| b.and(lane, last))
    }

    pub(super) fn any(&self, mask: Value) -> Value {
        let b = &self.b;
        let merged = self.registers(mask).into_iter().reduce(|all, piece| b.or(all, piece));
        let bits = self.bits(merged.expect("a mask has lanes"));
        b.compare(IntPredicate::LLVMIntNE, bits, bits.ty().zero())
    }
}
