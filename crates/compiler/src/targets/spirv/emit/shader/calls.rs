//! Calls, each of which stands for one instruction.

use super::super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter, Shader};
use crate::ir::{Type, Value};
use crate::targets::spirv::{Refusal, instruction::Instruction};
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op, Op, StorageClass};

impl Emitter<'_, Shader<'_>> {
    pub fn call(&mut self, call: Value) -> Emitted<Option<Id>> {
        let ty = self.type_of(call)?;
        Ok(Some(match Instruction::of(call).ok_or_else(|| Refusal::of(call))? {
            Instruction::Core(Op::GroupNonUniformBallot) => self.ballot(call)?,
            Instruction::Core(op) => {
                let operands = match call.operand(0).ty().is_pointer() {
                    true => self.atomic_operands(call)?,
                    false => self.plain_operands(op, call)?,
                };
                if call.ty().is_void() {
                    self.code.state(Section::Function, op, operands);
                    return Ok(None);
                }
                self.add(op, ty, operands)
            }
            Instruction::Matrix(op) => return self.matrix_operation(op, call),
            Instruction::Shading(op) => {
                let operands = self.plain_operands(Op::ExtInst, call)?;
                let id =
                    self.add(Op::ExtInst, ty, [operands![self.library, op], operands].concat());
                if op == GlslStd450Op::Fma {
                    self.code.decorate(id, Decoration::NoContraction, vec![]);
                }
                id
            }
            Instruction::Pushed(index) => {
                let pointer = self.pointer_type(StorageClass::PushConstant, ty);
                let path = operands![self.push_constants(), self.number(32, index.into())];
                let member = self.add(Op::AccessChain, pointer, path);
                self.add(Op::Load, ty, operands![member])
            }
            Instruction::Read(variable) => {
                match call.arguments().first().and_then(|axis| axis.as_int()) {
                    Some(axis) => {
                        let vector = self.vector_type(ty, 3);
                        let all = self.read(variable, vector);
                        self.add(Op::CompositeExtract, ty, operands![all, axis as u32])
                    }
                    None => self.read(variable, ty),
                }
            }
            Instruction::Library(_) | Instruction::Print(_) => return Err(Refusal::of(call)),
        }))
    }

    fn atomic_operands(&mut self, call: Value) -> Emitted<Vec<Operand>> {
        let ty = if call.ty().is_void() { call.operand(3).ty() } else { call.ty() };
        if ty.is_float() {
            self.code.require_float_atomic(Op::AtomicFAddEXT, ty == Type::double());
        } else if ty.bits() == 64 {
            self.code.require(Capability::Int64Atomics);
        }
        let mut operands = operands![self.pointer(call.operand(0), 0, ty, 1, false)?];
        for value in call.arguments().into_iter().skip(1) {
            operands.push(self.value(value)?.into());
        }
        Ok(operands)
    }

    fn push_constants(&mut self) -> Id {
        let variable = self.own.push_constants.unwrap_or_else(|| {
            let pushed = self.own.plan.pushed.iter();
            let members: Vec<_> =
                pushed.map(|piece| (self.int_type(8 * piece.bytes.max(4)), piece.target)).collect();
            let block = self.block_type(&members);
            self.declare(StorageClass::PushConstant, block)
        });
        *self.own.push_constants.insert(variable)
    }

    fn read(&mut self, name: BuiltIn, ty: Id) -> Id {
        let variable = self.own.built_ins.get(&name).copied().unwrap_or_else(|| {
            if name == BuiltIn::SubgroupId || name == BuiltIn::SubgroupLocalInvocationId {
                self.code.require(Capability::GroupNonUniform);
            }
            let variable = self.declare(StorageClass::Input, ty);
            self.code.decorate(variable, Decoration::BuiltIn, operands![name]);
            variable
        });
        self.own.built_ins.insert(name, variable);
        self.add(Op::Load, ty, operands![variable])
    }
}
