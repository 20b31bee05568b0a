//! Operators, comparisons and casts.

use super::code::{Id, Operand, operands};
use super::{Emitted, Emitter, Environment};
use crate::ir::{IntPredicate::*, Opcode, Opcode::*, RealPredicate::*, Type, Value};
use crate::targets::spirv::Refusal;
use spirv::Op;

impl<E: Environment> Emitter<'_, E> {
    /// `ids` are its operands, with any pointer as a number. It also gives the last instruction.
    pub(super) fn arithmetic(
        &mut self,
        value: Value,
        opcode: Opcode,
        mut ids: Vec<Id>,
    ) -> Emitted<(Op, Id)> {
        let (ty, bool) = (self.type_of(value)?, Type::int(1));
        let first = *value.operands().first().ok_or_else(|| Refusal::of(value))?;
        let op = match opcode {
            LLVMPtrToInt | LLVMPtrToAddr if value.ty() == Type::int(64) => {
                return Ok((Op::Nop, ids[0]));
            }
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
        Ok((op, self.add(op, ty, ids.into_iter().map(Operand::from).collect())))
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
