//! A kernel for OpenCL.
//!
//! A pointer is always to bytes, in the address space that [`Spaces`] finds for it, and is cast for
//! each access. Drivers that are built on LLVM drop those casts.

mod calls;
mod constants;
mod memory;

use super::code::{Code, Id, Operand, Section, operands};
use super::{Emitted, Emitter, Environment};
use crate::ir::{Opcode, Opcode::*, Value};
use crate::passes::Context;
use crate::targets::spirv::{Refusal, pinning, spaces::Spaces, width::Width};
use falx_image::spirv::{Arguments, Features, Spirv, is_flat};
use falx_image::{KernelKind, abi};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, FPFastMathMode, Op, StorageClass};
use std::collections::{HashMap, HashSet};

struct Kernel {
    target: Spirv,
    spaces: Spaces,
    parameters: Vec<Id>,
    /// The module's variables, as they are declared.
    variables: HashMap<Value, Id>,
    built_ins: HashMap<BuiltIn, Id>,
    /// The loads to make volatile.
    pinned: HashSet<Value>,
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

pub fn module(context: &Context, function: Value, target: Spirv, width: Width) -> Emitted<Code> {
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
    // Drivers with real sub-groups keep their values, and would not vectorise such loads.
    let must_pin = target.sub_group_size == 1;
    let pinned = if must_pin { pinning::loads_across_barriers(function) } else { HashSet::new() };
    let (parameters, variables, built_ins) = Default::default();
    let own = Kernel { target, spaces, parameters, variables, built_ins, pinned };
    let mut emitter = Emitter::new(module, target.minor_version, "OpenCL.std", own);
    emitter.code.require(Capability::Addresses);
    emitter.code.require(Capability::Kernel);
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

impl Environment for Kernel {
    const INDEX_BITS: u32 = 64;

    fn prologue(emitter: &mut Emitter<Self>, function: Value) -> Emitted<()> {
        let mut pointers: Vec<_> =
            function.parameters().into_iter().zip(emitter.own.parameters.clone()).collect();
        let instructions = function.instructions();
        for &slot in instructions.iter().filter(|instruction| instruction.is(LLVMAlloca)) {
            pointers.push((slot, emitter.private_variable(slot)?));
        }
        for variable in emitter.module.variables() {
            pointers.push((variable, emitter.variable(variable)?));
        }
        for (pointer, id) in pointers {
            let ty = emitter.type_of(pointer)?;
            let bytes = emitter.add(Op::Bitcast, ty, operands![id]);
            emitter.values.insert(pointer, bytes);
        }
        instructions.iter().flat_map(|i| i.inputs()).try_for_each(|input| emitter.evaluate(input))
    }

    fn type_of(emitter: &mut Emitter<Self>, value: Value) -> Emitted {
        match value.ty() {
            ty if ty.is_pointer() => Ok(emitter.byte_pointer_type(emitter.own.spaces.class(value))),
            ty => emitter.plain_type(ty),
        }
    }

    /// The type of a pointer includes its address space.
    fn value_like(emitter: &mut Emitter<Self>, value: Value, model: Value) -> Emitted {
        if value.ty().is_pointer() {
            emitter.pointer_in(value, emitter.own.spaces.class(model))
        } else {
            emitter.value(value)
        }
    }

    fn compute(emitter: &mut Emitter<Self>, value: Value, opcode: Opcode) -> Emitted<Option<Id>> {
        Ok(Some(match opcode {
            LLVMAlloca => return Ok(None),
            LLVMStore => return emitter.store(value).map(|()| None),
            LLVMCall => return emitter.call(value),
            LLVMLoad => emitter.load(value)?,
            LLVMGetElementPtr => emitter.element_address(value)?,
            LLVMIntToPtr => {
                let address = emitter.value(value.operand(0))?;
                emitter.pointer_from(address, emitter.own.spaces.class(value))
            }
            _ => emitter.operation(value, opcode)?,
        }))
    }
}

impl Emitter<'_, Kernel> {
    fn byte_pointer_type(&mut self, class: StorageClass) -> Id {
        let byte = self.int_type(8);
        self.pointer_type(class, byte)
    }

    fn function(
        &mut self,
        function: Value,
        classes: &[StorageClass],
        arguments: Arguments,
    ) -> Emitted {
        let types: Vec<_> =
            classes.iter().map(|&class| self.parameter_type(class, arguments)).collect();
        let (entry, parameters) = self.begin(&types)?;
        if arguments.by_value {
            let by_value = operands![spirv::FunctionParameterAttribute::ByVal];
            self.code.decorate(parameters[0], Decoration::FuncParamAttr, by_value);
            self.code.decorate(parameters[0], Decoration::Alignment, operands![8]);
        }
        self.own.parameters = parameters;
        self.body(function).map(|()| entry)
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

    fn operation(&mut self, value: Value, opcode: Opcode) -> Emitted {
        let inputs = value.operands();
        let mut ids = Vec::new();
        for &input in &inputs {
            // Null has no space of its own, and need not be the same number in each.
            let model = inputs.iter().copied().find(|input| !input.is_blank()).unwrap_or(input);
            let class = self.own.spaces.class(if input.is_blank() { model } else { input });
            ids.push(if input.ty().is_pointer() {
                self.address(input, class)?
            } else {
                self.value(input)?
            });
        }
        let (op, id) = self.arithmetic(value, opcode, ids)?;
        if value.is_instruction() {
            self.pass_on_promises(value, op, id);
        }
        Ok(id)
    }

    /// A driver needs these to see that an index of type `int` is consecutive, and for fast maths.
    fn pass_on_promises(&mut self, instruction: Value, op: Op, id: Id) {
        match op {
            Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical
                if self.own.target.minor_version >= 4 =>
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
