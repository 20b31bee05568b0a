//! A compute shader for Vulkan. A pointer is a number of 64 bits until memory is touched through it.

mod calls;
mod matrices;
mod memory;

use super::code::{Code, Id, Operand, Section, operands};
use super::{Emitted, Emitter, Environment};
use crate::ir::{Block, Module, Opcode, Opcode::*, Value};
use crate::targets::spirv::Refusal;
use crate::targets::spirv::instruction::Instruction;
use crate::targets::spirv::vulkan::{memory::array_of, structure::Merge};
use falx_image::vulkan::{Features, GROUP_ITEMS_ID, Pushed};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use std::collections::HashMap;

/// The version that Vulkan 1.2 takes. In the next, the size of a sub-group may vary.
const MINOR_VERSION: u32 = 5;

/// What the passes have settled.
pub struct Plan<'a> {
    pub features: Features,
    pub pushed: &'a [Pushed],
    pub merges: &'a HashMap<Block, Merge>,
    /// The default of the specialization constant.
    pub group_items: u32,
    pub has_sub_groups: bool,
}

struct Shader<'a> {
    plan: Plan<'a>,
    /// Whether work-items may pass data to each other.
    synchronises: bool,
    built_ins: HashMap<BuiltIn, Id>,
    push_constants: Option<Id>,
    local_bytes: Option<Id>,
    /// The variables over local memory, each after the type of its elements.
    views: Vec<(Id, Id)>,
    /// By the type of their one member.
    read_only: HashMap<Id, Id>,
    /// Structures that are an array without an end, by the type of its elements.
    endless: HashMap<Id, Id>,
    /// The arrays of cooperative matrices, by the constants that name them.
    tiles: HashMap<Value, Id>,
    /// The elements of the vectors that accesses have been merged into.
    elements: HashMap<Value, Vec<Id>>,
}

pub fn module(module: &Module, function: Value, plan: Plan) -> Emitted<Code> {
    let (group_items, has_sub_groups) = (plan.group_items, plan.has_sub_groups);
    let synchronises =
        function.instructions().into_iter().any(|call| match Instruction::of(call) {
            Some(Instruction::Core(Op::ControlBarrier | Op::MemoryBarrier)) => true,
            // The third operand of an atomic operation is its order.
            Some(Instruction::Core(_)) => {
                call.operand(0).ty().is_pointer() && !call.operand(2).is_blank()
            }
            _ => false,
        });
    let (built_ins, push_constants, local_bytes, views, read_only, endless, tiles, elements) =
        Default::default();
    let own = Shader {
        plan,
        synchronises,
        built_ins,
        push_constants,
        local_bytes,
        views,
        read_only,
        endless,
        tiles,
        elements,
    };
    let mut emitter = Emitter::new(module, MINOR_VERSION, "GLSL.std.450", own);
    let (entry, _) = emitter.begin(&[])?;
    emitter.body(function)?;

    let (items, one) = (emitter.specialization(GROUP_ITEMS_ID, group_items), emitter.number(32, 1));
    let word = emitter.int_type(32);
    let ty = emitter.vector_type(word, 3);
    let Emitter { mut code, interface, own, .. } = emitter;
    let size = code.define(
        Section::Globals,
        Op::SpecConstantComposite,
        Some(ty),
        operands![items, one, one],
    );
    code.decorate(size, Decoration::BuiltIn, operands![BuiltIn::WorkgroupSize]);
    if own.views.len() > 1 {
        own.views.iter().for_each(|&(_, view)| code.decorate(view, Decoration::Aliased, vec![]));
    }

    [
        Capability::Shader,
        Capability::PhysicalStorageBufferAddresses,
        Capability::VulkanMemoryModel,
        Capability::VulkanMemoryModelDeviceScope,
    ]
    .into_iter()
    .for_each(|capability| code.require(capability));
    let model =
        operands![spirv::AddressingModel::PhysicalStorageBuffer64, spirv::MemoryModel::Vulkan];
    code.state(Section::Header, Op::MemoryModel, model);
    let head = operands![spirv::ExecutionModel::GLCompute, entry, function.name().as_str()];
    code.state(Section::Header, Op::EntryPoint, [head, interface].concat());
    let mut modes = float_modes(&mut code);
    if has_sub_groups {
        code.require_extension("SPV_KHR_maximal_reconvergence");
        modes.push(operands![ExecutionMode::MaximallyReconvergesKHR]);
    }
    for mode in modes {
        code.state(Section::Header, Op::ExecutionMode, [operands![entry], mode].concat());
    }
    Ok(code)
}

/// Asks for all of IEEE 754, and the adapter takes out what the device does not offer. A device may
/// demand the same modes for several types, so even those that are not used get them.
fn float_modes(code: &mut Code) -> Vec<Vec<Operand>> {
    let wanted = [
        (ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve),
        (ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE),
        (ExecutionMode::DenormPreserve, Capability::DenormPreserve),
    ];
    wanted.iter().for_each(|&(_, capability)| code.require(capability));
    wanted.iter().flat_map(|&(mode, _)| [16, 32, 64].map(|bits| operands![mode, bits])).collect()
}

impl Environment for Shader<'_> {
    const INDEX_BITS: u32 = 32;

    fn prologue(emitter: &mut Emitter<Self>, function: Value) -> Emitted<()> {
        let instructions = function.instructions();
        for &variable in instructions.iter().filter(|instruction| instruction.is(LLVMAlloca)) {
            let id = emitter.private_variable(variable)?;
            emitter.values.insert(variable, id);
        }
        instructions.iter().try_for_each(|&call| emitter.declare_tiles(call))?;
        instructions.iter().flat_map(|i| i.inputs()).try_for_each(|input| emitter.evaluate(input))
    }

    fn type_of(emitter: &mut Emitter<Self>, value: Value) -> Emitted {
        if value.ty().is_pointer() {
            Ok(emitter.int_type(64))
        } else {
            emitter.plain_type(value.ty())
        }
    }

    fn compute(emitter: &mut Emitter<Self>, value: Value, opcode: Opcode) -> Emitted<Option<Id>> {
        Ok(Some(match opcode {
            // Each access finds its own element.
            _ if array_of(value).is_some() => return Ok(None),
            LLVMLoad | LLVMStore => return emitter.access(value),
            LLVMCall => return emitter.call(value),
            LLVMGetElementPtr => emitter.element_address(value)?,
            LLVMExtractElement => emitter.elements(value.operand(0))?[lane(value, 1)?],
            LLVMInsertElement => {
                let mut elements = emitter.elements(value.operand(0))?;
                elements[lane(value, 2)?] = emitter.value(value.operand(1))?;
                emitter.own.elements.insert(value, elements);
                return Ok(None);
            }
            LLVMIntToPtr => {
                let (number, long) = (emitter.value(value.operand(0))?, emitter.int_type(64));
                let is_long = value.operand(0).ty().bits() == 64;
                if is_long { number } else { emitter.add(Op::UConvert, long, operands![number]) }
            }
            _ => emitter.operation(value, opcode)?,
        }))
    }

    fn announce_branch(emitter: &mut Emitter<Self>, block: Block) {
        let (label, none) = (|block| emitter.labels[&block], Operand::none());
        let (op, operands) = match emitter.own.plan.merges.get(&block) {
            Some(&Merge::Selection(join)) => (Op::SelectionMerge, operands![label(join), none]),
            Some(&Merge::Loop { exit, latch, unrolls }) => {
                let unroll = Operand::Named(spirv::LoopControl::UNROLL.bits(), "Unroll".into());
                (
                    Op::LoopMerge,
                    operands![label(exit), label(latch), if unrolls { unroll } else { none }],
                )
            }
            None => return,
        };
        emitter.code.state(Section::Function, op, operands);
    }
}

fn lane(instruction: Value, operand: usize) -> Emitted<usize> {
    let lane = instruction.operand(operand).as_int();
    lane.map(|lane| lane as usize).ok_or_else(|| Refusal::of(instruction))
}

impl Emitter<'_, Shader<'_>> {
    fn operation(&mut self, value: Value, opcode: Opcode) -> Emitted {
        let ids = value
            .operands()
            .into_iter()
            .map(|input| self.value(input))
            .collect::<Emitted<Vec<_>>>()?;
        // Only kernels have instructions for these two.
        let is_ordered = match (opcode == LLVMFCmp).then(|| value.real_predicate()) {
            Some(crate::ir::RealPredicate::LLVMRealORD) => Some(true),
            Some(crate::ir::RealPredicate::LLVMRealUNO) => Some(false),
            _ => None,
        };
        if let Some(is_ordered) = is_ordered {
            let bool = self.int_type(1);
            let nans =
                ids.iter().map(|&id| self.add(Op::IsNan, bool, operands![id]).into()).collect();
            let any = self.add(Op::LogicalOr, bool, nans);
            return Ok(if is_ordered {
                self.add(Op::LogicalNot, bool, operands![any])
            } else {
                any
            });
        }
        let (op, id) = self.arithmetic(value, opcode, ids)?;
        if matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FConvert)
            && value.fast_math_flags() & llvm_sys::LLVMFastMathAllowReassoc == 0
        {
            // Without it, a driver may rearrange the operation at will.
            self.code.decorate(id, Decoration::NoContraction, vec![]);
        }
        Ok(id)
    }

    fn elements(&mut self, vector: Value) -> Emitted<Vec<Id>> {
        if !vector.is_constant() {
            return self.own.elements.get(&vector).cloned().ok_or_else(|| Refusal::of(vector));
        }
        let element = |lane| self.value(vector.member(lane).ok_or_else(|| Refusal::of(vector))?);
        (0..vector.ty().lanes()).map(element).collect()
    }

    fn specialization(&mut self, number: u32, default: u32) -> Id {
        let word = self.int_type(32);
        let id =
            self.code.define(Section::Globals, Op::SpecConstant, Some(word), operands![default]);
        self.code.decorate(id, Decoration::SpecId, operands![number]);
        id
    }

    /// Declares a variable at the level of the module.
    fn declare(&mut self, class: StorageClass, ty: Id) -> Id {
        let ty = self.pointer_type(class, ty);
        let id = self.code.define(Section::Globals, Op::Variable, Some(ty), operands![class]);
        self.interface.push(id.into());
        id
    }

    /// A structure with a layout, whose members have these types and offsets.
    fn block_type(&mut self, members: &[(Id, u32)]) -> Id {
        let types = members.iter().map(|member| member.0.into()).collect();
        let block = self.code.define(Section::Globals, Op::TypeStruct, None, types);
        self.code.decorate(block, Decoration::Block, vec![]);
        for (index, &(_, offset)) in (0u32..).zip(members) {
            let operands = operands![block, index, Decoration::Offset, offset];
            self.code.state(Section::Decorations, Op::MemberDecorate, operands);
        }
        block
    }
}
