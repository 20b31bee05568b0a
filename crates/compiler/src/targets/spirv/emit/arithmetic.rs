//! Operators, comparisons and casts.

use super::code::{Id, Operand, operands};
use super::{Emitted, Emitter};
use crate::ir::{IntPredicate::*, Opcode, Opcode::*, RealPredicate::*, Type, Value};
use crate::targets::spirv::Refusal;
use spirv::{Decoration, FPFastMathMode, Op};

impl Emitter<'_> {
    pub fn arithmetic(&mut self, value: Value, opcode: Opcode) -> Emitted {
        let (inputs, bool) = (value.operands(), Type::int(1));
        let first = *inputs.first().ok_or_else(|| Refusal::of(value))?;
        if opcode == LLVMIntToPtr {
            let address = self.value(first)?;
            return Ok(self.pointer_from(address, self.spaces.class(value)));
        }
        let ty = self.plain_type(value.ty())?;
        let mut ids = Vec::new();
        for &input in &inputs {
            // Null has no space of its own, and need not be the same number in each.
            let model = inputs.iter().copied().find(|input| !input.is_blank()).unwrap_or(input);
            let class = self.spaces.class(if input.is_blank() { model } else { input });
            ids.push(if input.ty().is_pointer() {
                self.address(input, class)?
            } else {
                self.value(input)?
            });
        }
        let op = match opcode {
            LLVMPtrToInt | LLVMPtrToAddr if value.ty() == Type::int(64) => return Ok(ids[0]),
            LLVMZExt | LLVMSExt if first.ty() == bool => {
                let one = value.ty().constant(if opcode == LLVMZExt { 1 } else { -1 });
                ids.extend([self.value(one)?, self.value(value.ty().zero())?]);
                Op::Select
            }
            LLVMTrunc if value.ty() == bool => {
                let (wide, one) = (self.type_of(first)?, self.value(first.ty().constant(1))?);
                ids = vec![self.add(Op::BitwiseAnd, wide, operands![ids[0], one]), one];
                Op::IEqual
            }
            _ => operator(value, opcode).ok_or_else(|| Refusal::of(value))?,
        };
        let id = self.add(op, ty, ids.into_iter().map(Operand::from).collect());
        if value.is_instruction() {
            self.pass_on_promises(value, op, id);
        }
        Ok(id)
    }

    /// A driver needs these to see that an index of type `int` is consecutive, and for fast maths.
    fn pass_on_promises(&mut self, instruction: Value, op: Op, id: Id) {
        match op {
            Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical
                if self.target.minor_version >= 4 =>
            {
                let kept =
                    if instruction.is(LLVMOr) { [true; 2] } else { instruction.wrap_promises() };
                let promises =
                    [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap].into_iter().zip(kept);
                promises
                    .filter(|&(_, kept)| kept)
                    .for_each(|(name, _)| self.code.decorate(id, name, vec![]));
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
                let flags = instruction.fast_math_flags();
                let modes = [
                    (llvm_sys::LLVMFastMathNoNaNs, FPFastMathMode::NOT_NAN, "NotNaN"),
                    (llvm_sys::LLVMFastMathNoInfs, FPFastMathMode::NOT_INF, "NotInf"),
                    (llvm_sys::LLVMFastMathNoSignedZeros, FPFastMathMode::NSZ, "NSZ"),
                    (
                        llvm_sys::LLVMFastMathAllowReciprocal,
                        FPFastMathMode::ALLOW_RECIP,
                        "AllowRecip",
                    ),
                    (llvm_sys::LLVMFastMathAll, FPFastMathMode::FAST, "Fast"),
                ];
                let modes = modes.into_iter().filter(|&(needed, ..)| flags & needed == needed);
                let (bits, names): (Vec<_>, Vec<_>) =
                    modes.map(|(_, mode, name)| (mode.bits(), name)).unzip();
                if !bits.is_empty() {
                    let mode = Operand::Named(bits.iter().sum(), names.join("|"));
                    self.code.decorate(id, Decoration::FPFastMathMode, vec![mode]);
                }
            }
            _ => {}
        }
    }
}

fn operator(value: Value, opcode: Opcode) -> Option<Op> {
    let is_bool = value.ty() == Type::int(1);
    Some(match opcode {
        LLVMAnd if is_bool => Op::LogicalAnd,
        LLVMOr if is_bool => Op::LogicalOr,
        LLVMXor if is_bool => Op::LogicalNotEqual,
        LLVMOr if value.is_disjoint_or() => Op::IAdd,
        LLVMAnd => Op::BitwiseAnd,
        LLVMOr => Op::BitwiseOr,
        LLVMXor => Op::BitwiseXor,
        LLVMAdd => Op::IAdd,
        LLVMSub => Op::ISub,
        LLVMMul => Op::IMul,
        LLVMUDiv => Op::UDiv,
        LLVMSDiv => Op::SDiv,
        LLVMURem => Op::UMod,
        LLVMSRem => Op::SRem,
        LLVMShl => Op::ShiftLeftLogical,
        LLVMLShr => Op::ShiftRightLogical,
        LLVMAShr => Op::ShiftRightArithmetic,
        LLVMFNeg => Op::FNegate,
        LLVMFAdd => Op::FAdd,
        LLVMFSub => Op::FSub,
        LLVMFMul => Op::FMul,
        LLVMFDiv => Op::FDiv,
        LLVMTrunc | LLVMZExt | LLVMPtrToInt => Op::UConvert,
        LLVMSExt => Op::SConvert,
        LLVMFPTrunc | LLVMFPExt => Op::FConvert,
        LLVMFPToUI => Op::ConvertFToU,
        LLVMFPToSI => Op::ConvertFToS,
        LLVMUIToFP => Op::ConvertUToF,
        LLVMSIToFP => Op::ConvertSToF,
        LLVMBitCast => Op::Bitcast,
        LLVMICmp => match value.int_predicate() {
            LLVMIntEQ => Op::IEqual,
            LLVMIntNE => Op::INotEqual,
            LLVMIntUGT => Op::UGreaterThan,
            LLVMIntUGE => Op::UGreaterThanEqual,
            LLVMIntULT => Op::ULessThan,
            LLVMIntULE => Op::ULessThanEqual,
            LLVMIntSGT => Op::SGreaterThan,
            LLVMIntSGE => Op::SGreaterThanEqual,
            LLVMIntSLT => Op::SLessThan,
            LLVMIntSLE => Op::SLessThanEqual,
        },
        LLVMFCmp => match value.real_predicate() {
            LLVMRealOEQ => Op::FOrdEqual,
            LLVMRealONE => Op::FOrdNotEqual,
            LLVMRealOGT => Op::FOrdGreaterThan,
            LLVMRealOGE => Op::FOrdGreaterThanEqual,
            LLVMRealOLT => Op::FOrdLessThan,
            LLVMRealOLE => Op::FOrdLessThanEqual,
            LLVMRealORD => Op::Ordered,
            LLVMRealUNO => Op::Unordered,
            LLVMRealUEQ => Op::FUnordEqual,
            LLVMRealUNE => Op::FUnordNotEqual,
            LLVMRealUGT => Op::FUnordGreaterThan,
            LLVMRealUGE => Op::FUnordGreaterThanEqual,
            LLVMRealULT => Op::FUnordLessThan,
            LLVMRealULE => Op::FUnordLessThanEqual,
            LLVMRealPredicateFalse | LLVMRealPredicateTrue => return None,
        },
        _ => return None,
    })
}
