//! Keeps masks in the form in which SSE2 and AVX2 make and use them: a sign in each lane of a
//! register.
//!
//! Between blocks LLVM packs a mask into narrower lanes, so a tight divergent loop would pack and
//! unpack in each round.

use crate::analysis::cfg::reverse_postorder;
use crate::ir::{Builder, IntPredicate::LLVMIntSLT, Module, Opcode::*, Type, Value};
use falx_image::Isa;
use std::collections::HashMap;

/// Runs just before code generation, because the optimiser would undo it. Tells whether it has left
/// dead code.
pub fn run(module: &Module, isa: Isa) -> bool {
    module.definitions().into_iter().filter(|&function| split(function, isa)).count() != 0
}

fn split(function: Value, isa: Isa) -> bool {
    let mut masks = Masks { isa, pieces: HashMap::new() };
    let blocks = reverse_postorder(function.entry());
    let phis = blocks.iter().flat_map(|block| block.phis());
    let phis: Vec<_> = phis.filter(|&phi| masks.is_mask(phi)).collect();
    if phis.is_empty() {
        return false;
    }
    for &phi in &phis {
        let pieces = masks.firsts(phi).map(|_| Builder::before(phi).phi(masks.piece()));
        masks.pieces.insert(phi, pieces.collect());
    }
    for instruction in blocks.iter().flat_map(|block| block.instructions()) {
        if !instruction.is(LLVMPHI) {
            masks.rewrite(instruction);
        }
    }
    for phi in phis {
        for (value, from) in phi.incoming() {
            let incoming = masks.pieces_of(&Builder::before(from.terminator()), value);
            masks.pieces[&phi]
                .iter()
                .zip(incoming)
                .for_each(|(own, one)| own.add_incoming(one, from));
        }
    }
    true
}

struct Masks {
    isa: Isa,
    pieces: HashMap<Value, Vec<Value>>,
}

impl Masks {
    fn piece(&self) -> Type {
        Type::int(32).vector(self.isa.lanes())
    }

    fn is_mask(&self, value: Value) -> bool {
        let ty = value.ty();
        ty.is_vector()
            && ty.scalar() == Type::int(1)
            && ty.lanes().is_multiple_of(self.isa.lanes())
            && ty.lanes().is_power_of_two()
    }

    /// The first lane of each piece.
    fn firsts(&self, vector: Value) -> impl Iterator<Item = u32> + use<> {
        (0..vector.ty().lanes()).step_by(self.isa.lanes() as usize)
    }

    fn cut(&self, b: &Builder, vector: Value) -> Vec<Value> {
        let piece =
            |first| b.shuffle(vector, vector.ty().poison(), first..first + self.isa.lanes());
        self.firsts(vector).map(piece).collect()
    }

    fn pieces_of(&self, b: &Builder, mask: Value) -> Vec<Value> {
        let wide = self.piece().scalar().vector(mask.ty().lanes());
        self.pieces.get(&mask).cloned().unwrap_or_else(|| self.cut(b, b.cast(LLVMSExt, mask, wide)))
    }

    fn rewrite(&mut self, instruction: Value) {
        let (b, inputs) = (&Builder::before(instruction), instruction.inputs());
        let split = |&input: &Value| match self.is_mask(input) {
            true => self.pieces_of(b, input),
            false => self.cut(b, input),
        };
        let each = |make: &dyn Fn(&[Value]) -> Value| {
            let split: Vec<_> = inputs.iter().map(split).collect();
            let piece = |at| make(&split.iter().map(|input| input[at]).collect::<Vec<_>>());
            (0..split[0].len()).map(piece).collect::<Vec<_>>()
        };
        let is_mask = self.is_mask(instruction);
        let signs = |bits| b.cast(LLVMSExt, bits, self.piece());
        let lanes = self.isa.lanes() as usize;
        let is_whole = |picks: &[Option<usize>]| {
            let first = picks[0].filter(|first| first.is_multiple_of(lanes));
            first.is_some_and(|first| picks.iter().copied().eq((first..first + lanes).map(Some)))
        };
        let moves_whole_pieces = || {
            is_mask && self.is_mask(inputs[0]) && instruction.picks().chunks(lanes).all(is_whole)
        };
        let pieces = match instruction.opcode() {
            Some(LLVMICmp) if is_mask => {
                each(&|x| signs(b.compare(instruction.int_predicate(), x[0], x[1])))
            }
            Some(LLVMFCmp) if is_mask => {
                each(&|x| signs(b.compare_real(instruction.real_predicate(), x[0], x[1])))
            }
            Some(LLVMShuffleVector) if moves_whole_pieces() => {
                let all: Vec<_> = inputs.iter().flat_map(split).collect();
                let first_picks = instruction.picks().into_iter().step_by(lanes).flatten();
                first_picks.map(|first| all[first / lanes]).collect()
            }
            Some(opcode @ (LLVMAnd | LLVMOr | LLVMXor)) if is_mask => {
                each(&|x| b.binary(opcode, x[0], x[1]))
            }
            Some(LLVMFreeze) if is_mask => each(&|x| b.freeze(x[0])),
            Some(LLVMSelect) if self.pieces.contains_key(&inputs[0]) => {
                let chosen = each(&|x| b.select(as_bits(b, x[0]), x[1], x[2]));
                if !is_mask {
                    return instruction.replace(b.concatenate(chosen));
                }
                chosen
            }
            _ => {
                for (at, input) in instruction.operands().into_iter().enumerate() {
                    if let Some(pieces) = self.pieces.get(&input) {
                        instruction.set_operand(at, as_bits(b, b.concatenate(pieces.clone())));
                    }
                }
                return;
            }
        };
        self.pieces.insert(instruction, pieces);
    }
}

fn as_bits(b: &Builder, signs: Value) -> Value {
    b.compare(LLVMIntSLT, signs, signs.ty().zero())
}
