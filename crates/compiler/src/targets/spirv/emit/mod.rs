//! Translates a legalised kernel into SPIR-V.
//!
//! A pointer is always to bytes, in the address space that [`Spaces`] finds for it, and is cast for
//! each access. Drivers that are built on LLVM drop those casts.

mod arithmetic;
mod calls;
mod code;
mod constants;
mod memory;

use super::spaces::Spaces;
use super::width::Width;
use super::{Refusal, pinning};
use crate::analysis::cfg::Cfg;
use crate::ir::{Block, Module, Opcode::*, Type, Value};
use crate::passes::Context;
use code::{Code, Id, Line, Operand, Section, operands};
use falx_image::spirv::{Arguments, Features, Spirv, is_flat};
use falx_image::{KernelKind, abi};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use std::collections::{HashMap, HashSet};

type Emitted<T = Id> = Result<T, Refusal>;

struct Emitter<'a> {
    module: &'a Module,
    target: Spirv,
    code: Code,
    spaces: Spaces,
    /// OpenCL's library of instructions.
    library: Id,
    values: HashMap<Value, Id>,
    /// The module's variables, as they are declared.
    variables: HashMap<Value, Id>,
    built_ins: HashMap<BuiltIn, Id>,
    /// The loads to make volatile.
    pinned: HashSet<Value>,
    /// The variables that the entry point lists.
    interface: Vec<Operand>,
}

fn parameter_classes(context: &Context, function: Value, target: Spirv) -> Vec<StorageClass> {
    let mut classes = vec![StorageClass::CrossWorkgroup; function.parameters().len()];
    if Arguments::new(context.kernel.closure_size, target.features).by_value {
        classes[0] = StorageClass::Function;
    }
    if context.kernel.kind == KernelKind::NdRange {
        classes[1] = StorageClass::Workgroup;
    }
    classes
}

/// The address spaces in the kernel `function`, as it is now.
pub fn spaces(context: &Context, function: Value, target: Spirv) -> Spaces {
    let (classes, has_generic) =
        (parameter_classes(context, function, target), target.features.contains(Features::GENERIC));
    Spaces::of(function, &classes, &context.module.variables(), has_generic)
}

pub fn kernel(context: &Context, function: Value, target: Spirv, width: Width) -> Emitted<Code> {
    let Context { module, kernel, .. } = context;
    let arguments = Arguments::new(kernel.closure_size, target.features);
    let classes = parameter_classes(context, function, target);
    let spaces = spaces(context, function, target);
    if spaces.exceed_device(function) {
        return Err(Refusal::new(
            "stores or compares a pointer that may be into more than one of global, local, \
             private and constant memory, and this device has no generic address space",
            "use a separate pointer for each kind of memory",
        ));
    }
    let mut code = Code::new(target.minor_version);
    code.require(Capability::Addresses);
    code.require(Capability::Kernel);
    let library = code.define(Section::Imports, Op::ExtInstImport, None, operands!["OpenCL.std"]);
    let (values, variables, built_ins, interface) = Default::default();
    // Drivers with real sub-groups keep their values, and would not vectorise such loads.
    let must_pin = target.sub_group_size == 1;
    let pinned = if must_pin { pinning::loads_across_barriers(function) } else { HashSet::new() };
    let mut emitter = Emitter {
        module,
        target,
        code,
        spaces,
        library,
        values,
        variables,
        built_ins,
        pinned,
        interface,
    };
    let entry = emitter.function(function, &classes, arguments)?;

    let Emitter { mut code, interface, .. } = emitter;
    let model = operands![spirv::AddressingModel::Physical64, spirv::MemoryModel::OpenCL];
    code.state(Section::Header, Op::MemoryModel, model);
    let head = operands![spirv::ExecutionModel::Kernel, entry, function.name().as_str()];
    code.state(Section::Header, Op::EntryPoint, [head, interface].concat());
    // Where the source allows contraction, the IR says so with `fmuladd`.
    let mut modes = vec![operands![ExecutionMode::ContractionOff]];
    let sub_group_size = match width {
        Width::SubGroups(size) => size,
        Width::Alone => {
            modes.push(operands![ExecutionMode::LocalSize, 1, 1, 1]);
            1
        }
        Width::Scalar => {
            // A driver leaves a kernel alone that claims to compute with vectors already.
            const FLOAT4: u32 = 4 << 16 | 5;
            modes.push(operands![ExecutionMode::VecTypeHint, FLOAT4]);
            1
        }
    };
    if let Some([x, y, z]) = context.group_size {
        let [x, y, z] =
            if is_flat(sub_group_size, x.into()) { [x * y * z, 1, 1] } else { [x, y, z] };
        modes.push(operands![ExecutionMode::LocalSize, x, y, z]);
    }
    if sub_group_size > 1 {
        code.require(Capability::SubgroupDispatch);
        modes.push(operands![ExecutionMode::SubgroupSize, sub_group_size]);
    }
    for mode in modes {
        code.state(Section::Header, Op::ExecutionMode, [operands![entry], mode].concat());
    }
    Ok(code)
}

/// Types.
impl Emitter<'_> {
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
        let length = self.number(64, length.max(1));
        self.code.global(Op::TypeArray, None, operands![element, length])
    }

    fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        if class == StorageClass::Generic {
            self.code.require(Capability::GenericPointer);
        }
        self.code.global(Op::TypePointer, None, operands![class, pointee])
    }

    fn byte_pointer_type(&mut self, class: StorageClass) -> Id {
        let byte = self.int_type(8);
        self.pointer_type(class, byte)
    }

    fn type_of(&mut self, value: Value) -> Emitted {
        match value.ty() {
            ty if ty.is_pointer() => Ok(self.byte_pointer_type(self.spaces.class(value))),
            ty => self.plain_type(ty),
        }
    }
}

/// The function.
impl Emitter<'_> {
    fn add(&mut self, op: Op, ty: Id, operands: Vec<Operand>) -> Id {
        self.code.define(Section::Function, op, Some(ty), operands)
    }

    fn function(
        &mut self,
        function: Value,
        classes: &[StorageClass],
        arguments: Arguments,
    ) -> Emitted {
        let types: Vec<_> =
            classes.iter().map(|&class| self.parameter_type(class, arguments)).collect();
        let void = self.plain_type(Type::void())?;
        let signature = [void].iter().chain(&types).map(|&ty| ty.into()).collect();
        let signature = self.code.global(Op::TypeFunction, None, signature);
        let entry =
            self.add(Op::Function, void, operands![Operand::Named(0, "None".into()), signature]);
        let parameters: Vec<_> =
            types.iter().map(|&ty| self.add(Op::FunctionParameter, ty, vec![])).collect();
        if arguments.by_value {
            let by_value = operands![spirv::FunctionParameterAttribute::ByVal];
            self.code.decorate(parameters[0], Decoration::FuncParamAttr, by_value);
            self.code.decorate(parameters[0], Decoration::Alignment, operands![8]);
        }

        let cfg = Cfg::new(function).ok_or_else(|| Refusal::of("a loop with several entries"))?;
        let labels: HashMap<_, _> = cfg.blocks.iter().map(|&b| (b, self.code.new_id())).collect();
        let (mut phis, mut incoming) = (Vec::new(), HashMap::new());
        for &block in &cfg.blocks {
            let label =
                Line { op: Op::Label, ty: None, result: Some(labels[&block]), operands: vec![] };
            self.code.section(Section::Function).push(label);
            if block == function.entry() {
                self.prologue(function, &parameters)?;
            }
            for instruction in block.instructions() {
                if instruction.is(LLVMPHI) {
                    phis.push((instruction, self.code.section(Section::Function).len()));
                }
                if instruction == block.terminator() {
                    self.leave(block, &labels, &mut incoming)?;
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
        Ok(entry)
    }

    fn parameter_type(&mut self, class: StorageClass, arguments: Arguments) -> Id {
        let word = self.int_type(64);
        let pointee = match class {
            StorageClass::Function => {
                let words = self.array_type(word, arguments.words as u64);
                self.code.global(Op::TypeStruct, None, operands![words])
            }
            // A driver aligns local memory for the type that the parameter points to.
            StorageClass::Workgroup => {
                self.code.require(Capability::Vector16);
                self.code.global(
                    Op::TypeVector,
                    None,
                    operands![word, abi::MEMORY_ALIGN as u32 / 8],
                )
            }
            _ => word,
        };
        self.pointer_type(class, pointee)
    }

    /// Defines the values that are no instructions, or that SPIR-V wants first.
    fn prologue(&mut self, function: Value, parameters: &[Id]) -> Emitted<()> {
        let mut pointers: Vec<_> =
            function.parameters().into_iter().zip(parameters.to_vec()).collect();
        let instructions = function.instructions();
        for &slot in instructions.iter().filter(|instruction| instruction.is(LLVMAlloca)) {
            pointers.push((slot, self.private_variable(slot)?));
        }
        for variable in self.module.variables() {
            pointers.push((variable, self.variable(variable)?));
        }
        for (pointer, id) in pointers {
            let ty = self.type_of(pointer)?;
            let bytes = self.add(Op::Bitcast, ty, operands![id]);
            self.values.insert(pointer, bytes);
        }
        instructions.iter().flat_map(|i| i.inputs()).try_for_each(|input| self.evaluate(input))
    }

    /// Computes a constant expression with instructions, which drivers support better.
    fn evaluate(&mut self, value: Value) -> Emitted<()> {
        if value.is_constant() && value.operation().is_some() && !self.values.contains_key(&value) {
            value.operands().into_iter().try_for_each(|operand| self.evaluate(operand))?;
            let id = self.compute(value)?;
            self.values.extend(id.map(|id| (value, id)));
        }
        Ok(())
    }

    /// Ends a block, and notes what it gives to the phis that follow.
    fn leave(
        &mut self,
        block: Block,
        labels: &HashMap<Block, Id>,
        incoming: &mut HashMap<Value, Vec<Operand>>,
    ) -> Emitted<()> {
        let mut successors = block.successors();
        successors.dedup();
        for phi in successors.iter().flat_map(|next| next.phis()) {
            let own = phi.incoming().into_iter().find(|&(_, from)| from == block);
            let value = self.value_like(own.expect("the IR is verified").0, phi)?;
            incoming.entry(phi).or_default().extend(operands![value, labels[&block]]);
        }
        let end = block.terminator();
        let (op, operands) = match (&successors[..], end.condition()) {
            ([], _) => (Op::Return, vec![]),
            ([next], _) => (Op::Branch, operands![labels[next]]),
            ([yes, no], Some(condition)) => {
                (Op::BranchConditional, operands![self.value(condition)?, labels[yes], labels[no]])
            }
            _ => return Err(Refusal::of(end)),
        };
        self.code.state(Section::Function, op, operands);
        Ok(())
    }

    /// Translates an instruction or a constant expression, and returns its result.
    fn compute(&mut self, value: Value) -> Emitted<Option<Id>> {
        let Some(opcode) = value.operation() else { return Err(Refusal::of(value)) };
        let id = match opcode {
            LLVMAlloca => return Ok(None),
            LLVMStore => return self.store(value).map(|()| None),
            LLVMCall => return self.call(value),
            LLVMLoad => self.load(value)?,
            LLVMGetElementPtr => self.element_address(value)?,
            LLVMFreeze => self.value_like(value.operand(0), value)?,
            LLVMPHI => {
                let ty = self.type_of(value)?;
                self.add(Op::Phi, ty, vec![])
            }
            LLVMSelect => {
                let (ty, condition) = (self.type_of(value)?, self.value(value.operand(0))?);
                let [yes, no] = [1, 2].map(|index| self.value_like(value.operand(index), value));
                self.add(Op::Select, ty, operands![condition, yes?, no?])
            }
            _ => self.arithmetic(value, opcode)?,
        };
        Ok(Some(id))
    }

    fn value(&mut self, value: Value) -> Emitted {
        self.values.get(&value).copied().map_or_else(|| self.scalar_constant(value), Ok)
    }

    /// A value in the type of `model`, which for a pointer includes the address space.
    fn value_like(&mut self, value: Value, model: Value) -> Emitted {
        if value.ty().is_pointer() {
            self.pointer_in(value, self.spaces.class(model))
        } else {
            self.value(value)
        }
    }
}
