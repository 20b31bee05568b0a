//! Translates a legalised kernel into SPIR-V.
//!
//! Types, numbers, arithmetic and branches are alike everywhere. An [`Environment`] adds what is not:
//! memory, calls and the entry point.

mod arithmetic;
mod code;
mod groups;
pub mod kernel;
pub mod shader;

use super::Refusal;
use crate::analysis::cfg::Cfg;
use crate::ir::{Block, Module, Opcode, Opcode::*, Type, Value};
use code::{Code, Id, Line, Operand, Section, operands};
use spirv::{Capability, Op, StorageClass};
use std::collections::HashMap;

type Emitted<T = Id> = Result<T, Refusal>;

struct Emitter<'a, E> {
    module: &'a Module,
    code: Code,
    /// The environment's library of instructions.
    library: Id,
    values: HashMap<Value, Id>,
    labels: HashMap<Block, Id>,
    /// The variables that the entry point lists.
    interface: Vec<Operand>,
    own: E,
}

/// What OpenCL's kernels and Vulkan's shaders do each in their own way.
trait Environment: Sized {
    /// The width of an array's length.
    const INDEX_BITS: u32;

    /// Defines the values that are no instructions, or that SPIR-V wants first.
    fn prologue(emitter: &mut Emitter<Self>, function: Value) -> Emitted<()>;

    fn type_of(emitter: &mut Emitter<Self>, value: Value) -> Emitted;

    /// A value in the type of `model`.
    fn value_like(emitter: &mut Emitter<Self>, value: Value, _model: Value) -> Emitted {
        emitter.value(value)
    }

    /// Translates anything but a phi, a `select`, a `freeze` or a branch, and returns its result.
    fn compute(emitter: &mut Emitter<Self>, value: Value, opcode: Opcode) -> Emitted<Option<Id>>;

    /// Adds what has to stand just before the branch that ends `block`.
    fn announce_branch(_emitter: &mut Emitter<Self>, _block: Block) {}
}

impl<'a, E> Emitter<'a, E> {
    fn new(module: &'a Module, minor_version: u32, library: &str, own: E) -> Self {
        let mut code = Code::new(minor_version);
        let library = code.define(Section::Imports, Op::ExtInstImport, None, operands![library]);
        let (values, labels, interface) = Default::default();
        Self { module, code, library, values, labels, interface, own }
    }
}

/// Types and constants.
impl<E: Environment> Emitter<'_, E> {
    fn int_type(&mut self, bits: u32) -> Id {
        match bits {
            1 => return self.code.global(Op::TypeBool, None, operands![]),
            8 => self.code.require(Capability::Int8),
            16 => self.code.require(Capability::Int16),
            64 => self.code.require(Capability::Int64),
            _ => {}
        }
        self.code.global(Op::TypeInt, None, operands![bits, 0])
    }

    /// The type of a number, of a boolean or of nothing.
    fn plain_type(&mut self, ty: Type) -> Emitted {
        if ty.is_void() {
            return Ok(self.code.global(Op::TypeVoid, None, operands![]));
        }
        match (ty.is_int(), ty.is_float(), self.module.bits_of(ty)) {
            (true, _, bits @ (1 | 8 | 16 | 32 | 64)) => Ok(self.int_type(bits)),
            (_, true, bits) => {
                let needed = [(16, Capability::Float16), (64, Capability::Float64)];
                let needed = needed.into_iter().filter(|&(width, _)| width == bits);
                needed.for_each(|(_, capability)| self.code.require(capability));
                Ok(self.code.global(Op::TypeFloat, None, operands![bits]))
            }
            _ => Err(Refusal::of(ty)),
        }
    }

    fn array_type(&mut self, element: Id, length: u64) -> Id {
        let length = self.number(E::INDEX_BITS, length.max(1));
        self.code.global(Op::TypeArray, None, operands![element, length])
    }

    fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        if class == StorageClass::Generic {
            self.code.require(Capability::GenericPointer);
        }
        self.code.global(Op::TypePointer, None, operands![class, pointee])
    }

    fn type_of(&mut self, value: Value) -> Emitted {
        E::type_of(self, value)
    }

    fn vector_type(&mut self, element: Id, length: u32) -> Id {
        self.code.global(Op::TypeVector, None, operands![element, length])
    }

    fn number(&mut self, bits: u32, value: u64) -> Id {
        let ty = self.int_type(bits);
        let literal = if bits == 64 { Operand::Long(value) } else { Operand::Number(value as u32) };
        self.code.global(Op::Constant, Some(ty), vec![literal])
    }

    fn scalar_constant(&mut self, value: Value) -> Emitted {
        let ty = self.type_of(value)?;
        if value.ty().is_pointer() && value.is_blank() {
            return Ok(self.code.global(Op::ConstantNull, Some(ty), vec![]));
        }
        let known = if value.is_undefined() { Some(0) } else { value.as_bits(self.module) };
        let (bits, width) =
            (known.ok_or_else(|| Refusal::of(value))?, self.module.bits_of(value.ty()));
        Ok(match width {
            1 if bits == 0 => self.code.global(Op::ConstantFalse, Some(ty), vec![]),
            1 => self.code.global(Op::ConstantTrue, Some(ty), vec![]),
            _ if value.ty().is_int() => self.number(width, bits),
            _ => self.code.global(Op::Constant, Some(ty), vec![Operand::Real(bits, width)]),
        })
    }
}

/// The function.
impl<E: Environment> Emitter<'_, E> {
    fn add(&mut self, op: Op, ty: Id, operands: Vec<Operand>) -> Id {
        self.code.define(Section::Function, op, Some(ty), operands)
    }

    /// Computes a constant expression with instructions, which drivers support better.
    fn evaluate(&mut self, value: Value) -> Emitted<()> {
        if value.is_constant() && value.ty().is_vector() {
            return value.operands().into_iter().try_for_each(|element| self.evaluate(element));
        }
        if value.is_constant() && value.operation().is_some() && !self.values.contains_key(&value) {
            value.operands().into_iter().try_for_each(|operand| self.evaluate(operand))?;
            let id = self.compute(value)?;
            self.values.extend(id.map(|id| (value, id)));
        }
        Ok(())
    }

    /// Starts a function that returns nothing, and gives its id and those of its parameters.
    fn begin(&mut self, parameters: &[Id]) -> Emitted<(Id, Vec<Id>)> {
        let void = self.plain_type(Type::void())?;
        let signature = [void].iter().chain(parameters).map(|&ty| ty.into()).collect();
        let signature = self.code.global(Op::TypeFunction, None, signature);
        let entry = self.add(Op::Function, void, operands![Operand::none(), signature]);
        let parameters = parameters.iter().map(|&ty| self.add(Op::FunctionParameter, ty, vec![]));
        Ok((entry, parameters.collect()))
    }

    /// Translates all the blocks of the function that has been begun, and ends it.
    fn body(&mut self, function: Value) -> Emitted<()> {
        let cfg = Cfg::new(function).ok_or_else(|| Refusal::of("a loop with several entries"))?;
        self.labels = cfg.blocks.iter().map(|&block| (block, self.code.new_id())).collect();
        let (mut phis, mut incoming) = (Vec::new(), HashMap::new());
        for &block in &cfg.blocks {
            let result = Some(self.labels[&block]);
            let label = Line { op: Op::Label, ty: None, result, operands: vec![] };
            self.code.section(Section::Function).push(label);
            if block == function.entry() {
                E::prologue(self, function)?;
            }
            for instruction in block.instructions() {
                if instruction.is(LLVMPHI) {
                    phis.push((instruction, self.code.section(Section::Function).len()));
                }
                if instruction == block.terminator() {
                    self.leave(block, &mut incoming)?;
                } else if let Some(id) = self.compute(instruction)? {
                    self.values.insert(instruction, id);
                }
            }
        }
        for (phi, line) in phis {
            self.code.section(Section::Function)[line].operands =
                incoming.remove(&phi).unwrap_or_default();
        }
        self.code.state(Section::Function, Op::FunctionEnd, vec![]);
        Ok(())
    }

    /// Ends a block, and notes what it gives to the phis that follow.
    fn leave(&mut self, block: Block, incoming: &mut HashMap<Value, Vec<Operand>>) -> Emitted<()> {
        let mut successors = block.successors();
        successors.dedup();
        for phi in successors.iter().flat_map(|next| next.phis()) {
            let own = phi.incoming().into_iter().find(|&(_, from)| from == block);
            let value = E::value_like(self, own.expect("the IR is verified").0, phi)?;
            incoming.entry(phi).or_default().extend(operands![value, self.labels[&block]]);
        }
        let end = block.terminator();
        let targets: Vec<_> = successors.iter().map(|next| self.labels[next]).collect();
        let (op, operands) = match (&targets[..], end.condition()) {
            ([], _) => (Op::Return, vec![]),
            (&[next], _) => (Op::Branch, operands![next]),
            (&[yes, no], Some(condition)) => {
                (Op::BranchConditional, operands![self.value(condition)?, yes, no])
            }
            _ => return Err(Refusal::of(end)),
        };
        E::announce_branch(self, block);
        self.code.state(Section::Function, op, operands);
        Ok(())
    }

    /// Translates an instruction or a constant expression, and returns its result.
    fn compute(&mut self, value: Value) -> Emitted<Option<Id>> {
        let Some(opcode) = value.operation() else { return Err(Refusal::of(value)) };
        let id = match opcode {
            LLVMFreeze => E::value_like(self, value.operand(0), value)?,
            LLVMPHI => {
                let ty = self.type_of(value)?;
                self.add(Op::Phi, ty, vec![])
            }
            LLVMSelect => {
                let (ty, condition) = (self.type_of(value)?, self.value(value.operand(0))?);
                let [yes, no] = [1, 2].map(|side| E::value_like(self, value.operand(side), value));
                self.add(Op::Select, ty, operands![condition, yes?, no?])
            }
            _ => return E::compute(self, value, opcode),
        };
        Ok(Some(id))
    }

    fn value(&mut self, value: Value) -> Emitted {
        self.values.get(&value).copied().map_or_else(|| self.scalar_constant(value), Ok)
    }
}
