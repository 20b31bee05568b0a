//! Calls, each of which stands for one instruction.

use super::super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter, Kernel};
use crate::ir::{Type, Value};
use crate::targets::spirv::Refusal;
use crate::targets::spirv::instruction::Instruction;
use spirv::{BuiltIn, Capability, Decoration, Op, OpenclStd100Op, StorageClass};

impl Emitter<'_, Kernel> {
    pub fn call(&mut self, call: Value) -> Emitted<Option<Id>> {
        let instruction = Instruction::of(call).or_else(|| Instruction::of_library(call));
        let (ty, arguments) = (self.type_of(call)?, call.arguments());
        Ok(Some(match instruction.ok_or_else(|| Refusal::of(call))? {
            Instruction::Core(Op::GroupNonUniformBallot) => self.ballot(call)?,
            Instruction::Core(op) => {
                let operands = self.core_operands(op, call)?;
                if call.ty().is_void() {
                    self.code.state(Section::Function, op, operands);
                    return Ok(None);
                }
                self.add(op, ty, operands)
            }
            Instruction::Library(op) => {
                // The other argument of `ctlz` and `cttz` is a promise.
                let count =
                    if matches!(op, OpenclStd100Op::clz | OpenclStd100Op::ctz) { 1 } else { 3 };
                let pointee = if op == OpenclStd100Op::modf { ty } else { self.int_type(32) };
                let operands = self.operands(&arguments[..arguments.len().min(count)], pointee)?;
                self.add(Op::ExtInst, ty, [operands![self.library, op], operands].concat())
            }
            Instruction::Shading(_) | Instruction::Matrix(_) | Instruction::Pushed(_) => {
                return Err(Refusal::of(call));
            }
            Instruction::Print(format) => {
                let head = operands![self.library, OpenclStd100Op::printf, self.format(&format)];
                let values = self.operands(&arguments, ty)?;
                self.add(Op::ExtInst, ty, [head, values].concat())
            }
            Instruction::Read(variable) => match arguments.first().and_then(|axis| axis.as_int()) {
                Some(axis) => {
                    let vector = self.vector_type(ty, 3);
                    let all = self.read(variable, vector);
                    self.add(Op::CompositeExtract, ty, operands![all, axis as u32])
                }
                None => self.read(variable, ty),
            },
        }))
    }

    fn operands(&mut self, values: &[Value], pointee: Id) -> Emitted<Vec<Operand>> {
        let operand = |&value: &Value| match value.ty().is_pointer() {
            true => self.typed_pointer(value, self.own.spaces.class(value), pointee),
            false => self.value(value),
        };
        values.iter().map(operand).map(|id| id.map(Operand::from)).collect()
    }

    fn core_operands(&mut self, op: Op, call: Value) -> Emitted<Vec<Operand>> {
        let arguments = call.arguments();
        if arguments[0].ty().is_pointer() {
            let ty = if call.ty().is_void() { arguments[3].ty() } else { call.ty() };
            if ty == Type::int(64) {
                self.code.require(Capability::Int64Atomics);
            } else if ty.is_float() {
                self.code.require_float_atomic(op, ty == Type::double());
            }
            // OpenCL has atomics on private memory only through a generic pointer.
            let class = match self.own.spaces.class(arguments[0]) {
                StorageClass::Function if self.own.spaces.has_generic => StorageClass::Generic,
                class => class,
            };
            let ty = self.plain_type(ty)?;
            let address = operands![self.typed_pointer(arguments[0], class, ty)?];
            return Ok([address, self.operands(&arguments[1..], ty)?].concat());
        }
        self.plain_operands(op, call)
    }

    fn read(&mut self, name: BuiltIn, ty: Id) -> Id {
        let variable = self.own.built_ins.get(&name).copied().unwrap_or_else(|| {
            let variable = self.declare(StorageClass::Input, ty, None);
            self.code.decorate(variable, Decoration::BuiltIn, operands![name]);
            // Drivers that are built on Khronos's translator expect this too.
            let import =
                operands![format!("__spirv_BuiltIn{name:?}").as_str(), spirv::LinkageType::Import];
            self.code.require(Capability::Linkage);
            self.code.decorate(variable, Decoration::LinkageAttributes, import);
            variable
        });
        self.own.built_ins.insert(name, variable);
        self.add(Op::Load, ty, operands![variable])
    }

    /// A pointer to the first character of a format.
    fn format(&mut self, text: &str) -> Id {
        let characters: Vec<_> =
            text.bytes().chain([0]).map(|c| self.number(8, c.into())).collect();
        let (class, byte, zero) =
            (StorageClass::UniformConstant, self.int_type(8), self.number(64, 0));
        let (array, content) = self.array(byte, &characters);
        let (variable, ty) =
            (self.declare(class, array, Some(content)), self.pointer_type(class, byte));
        self.add(Op::InBoundsPtrAccessChain, ty, operands![variable, zero, zero])
    }
}
