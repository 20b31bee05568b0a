//! Calls, each of which stands for one instruction.

use super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter};
use crate::ir::{Builtin, Type, Value, libm};
use crate::passes::maths;
use crate::targets::spirv::Refusal;
use crate::targets::spirv::instruction::Instruction;
use spirv::{BuiltIn, Capability, Decoration, GroupOperation, Op, OpenclStd100Op, StorageClass};

impl Emitter<'_> {
    pub fn call(&mut self, call: Value) -> Emitted<Option<Id>> {
        let instruction = Instruction::of(call).or_else(|| library_function(call));
        let (ty, arguments) = (self.type_of(call)?, call.arguments());
        Ok(Some(match instruction.ok_or_else(|| Refusal::of(call))? {
            Instruction::Core(Op::GroupNonUniformBallot) => self.ballot(&arguments, ty)?,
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
            Instruction::Print(format) => {
                let head = operands![self.library, OpenclStd100Op::printf, self.format(&format)];
                let values = self.operands(&arguments, ty)?;
                self.add(Op::ExtInst, ty, [head, values].concat())
            }
            Instruction::Read(variable) => match arguments.first().and_then(|axis| axis.as_int()) {
                Some(axis) => {
                    let vector = self.code.global(Op::TypeVector, None, operands![ty, 3]);
                    let all = self.read(variable, vector);
                    self.add(Op::CompositeExtract, ty, operands![all, axis as u32])
                }
                None => self.read(variable, ty),
            },
        }))
    }

    fn operands(&mut self, values: &[Value], pointee: Id) -> Emitted<Vec<Operand>> {
        let operand = |&value: &Value| match value.ty().is_pointer() {
            true => self.typed_pointer(value, self.spaces.class(value), pointee),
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
            }
            // OpenCL has atomics on private memory only through a generic pointer.
            let class = match self.spaces.class(arguments[0]) {
                StorageClass::Function if self.spaces.has_generic => StorageClass::Generic,
                class => class,
            };
            let ty = self.plain_type(ty)?;
            let address = operands![self.typed_pointer(arguments[0], class, ty)?];
            return Ok([address, self.operands(&arguments[1..], ty)?].concat());
        }
        let mut operands = self.operands(&arguments, self.library)?;
        if op == Op::SubgroupShuffleINTEL {
            self.code.require(Capability::SubgroupShuffleINTEL);
            self.code.require_extension("SPV_INTEL_subgroups");
        } else if (Op::GroupIAdd..=Op::GroupSMax).contains(&op) {
            self.code.require(Capability::Groups);
            let operation = arguments[1].as_int().and_then(|n| GroupOperation::from_u32(n as u32));
            operands[1] = operation.ok_or_else(|| Refusal::of(call))?.into();
        }
        Ok(operands)
    }

    /// The low 64 of a ballot's 128 bits, in the type `long`.
    fn ballot(&mut self, arguments: &[Value], long: Id) -> Emitted {
        self.code.require(Capability::GroupNonUniformBallot);
        self.code.require_version(3);
        let (word, operands) = (self.int_type(32), self.operands(arguments, long)?);
        let [words, longs] = [(word, 4), (long, 2)].map(|(element, count): (Id, u32)| {
            self.code.global(Op::TypeVector, None, operands![element, count])
        });
        let votes = self.add(Op::GroupNonUniformBallot, words, operands);
        let halves = self.add(Op::Bitcast, longs, operands![votes]);
        Ok(self.add(Op::CompositeExtract, long, operands![halves, 0]))
    }

    fn read(&mut self, name: BuiltIn, ty: Id) -> Id {
        let variable = self.built_ins.get(&name).copied().unwrap_or_else(|| {
            let variable = self.declare(StorageClass::Input, ty, None);
            self.code.decorate(variable, Decoration::BuiltIn, operands![name]);
            // Drivers that are built on Khronos's translator expect this too.
            let import =
                operands![format!("__spirv_BuiltIn{name:?}").as_str(), spirv::LinkageType::Import];
            self.code.require(Capability::Linkage);
            self.code.decorate(variable, Decoration::LinkageAttributes, import);
            variable
        });
        self.built_ins.insert(name, variable);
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

/// The instruction for a function of libm or an intrinsic. Most have the same name.
fn library_function(call: Value) -> Option<Instruction> {
    let symbol = call.callee_name()?;
    let name = match symbol.strip_prefix(maths::PREFIX) {
        Some(symbol) => libm::Function::named(symbol)?.name,
        None if call.is_call_of(Builtin::Rsqrt) => "rsqrt",
        None => symbol.strip_prefix("llvm.")?.split('.').next()?,
    };
    let name = match name {
        "fmuladd" => "mad",
        "minnum" => "fmin",
        "maxnum" => "fmax",
        "nearbyint" | "roundeven" => "rint",
        "scalbn" => "ldexp",
        "ctlz" => "clz",
        "cttz" => "ctz",
        "ctpop" => "popcount",
        same => same,
    };
    let all = (0..=OpenclStd100Op::popcount as u32).filter_map(OpenclStd100Op::from_u32);
    all.into_iter().find(|op| format!("{op:?}") == name).map(Instruction::Library)
}
