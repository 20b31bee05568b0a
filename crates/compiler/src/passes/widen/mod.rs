//! Widening: turns the code of one work-item into code for several, one in each SIMD lane.
//!
//! [`Shapes`] has how each value differs between lanes, and [`Schedule`] in which order blocks run
//! when lanes disagree. The emitter then writes a new function, in which a mask says which lanes
//! each block runs for.

mod assume;
mod atomics;
mod calls;
mod collectives;
mod common;
mod conditions;
mod control;
mod division;
mod extensions;
mod fields;
mod gathers;
mod helpers;
mod lanes;
mod masks;
mod memory;
mod near;
mod profit;
mod remarks;
mod row_walks;
mod shifts;
mod streams;
mod transpose;
mod values;

pub use assume::DECLINED;
pub use common::common_values;
pub use helpers::{define_helpers, split_helper_calls};
pub use remarks::Remark;
pub use shifts::cancel_shifts;

use super::Context;
use crate::analysis::cfg::Cfg;
use crate::analysis::divergence::Schedule;
use crate::analysis::uniformity::{Shape, Shapes};
use crate::analysis::{cost, locks};
use crate::ir::{Builder, Module, Opcode, Type, Value};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

/// What widening must know of a processor.
pub trait Simd {
    /// How many `float`s a register holds.
    fn register_lanes(&self) -> u32;
    /// How many vector registers there are.
    fn registers(&self) -> u32;
    /// Whether a masked load or store is as fast as a plain one, and gathers and scatters take masks.
    fn has_fast_masks(&self) -> bool;
    /// Whether there are masked loads and stores of elements with this many bytes at all.
    fn can_mask(&self, bytes: u64) -> bool;
    /// Whether vectors of 64-bit integers can be multiplied, and converted to and from `double`.
    fn has_long_integers(&self) -> bool;
    /// The intrinsic that picks words from one register, by the low bits of those of another.
    fn permutation(&self) -> Option<&'static str>;
    /// The name of the form of the function `scalar` for vectors of type `ty`, if it has one.
    fn vector_function(&self, scalar: &str, ty: Type) -> Option<String>;
}

/// All that is known about a function before it is widened.
pub struct Plan<'a> {
    context: &'a Context<'a>,
    module: &'a Module,
    function: Value,
    lanes: u32,
    simd: &'a dyn Simd,
    cfg: Cfg,
    shapes: Shapes,
    schedule: Schedule,
    structures: fields::Structures,
    streams: streams::Streams,
    /// The gathers and scatters that first test whether they are needed.
    near: HashSet<Value>,
}

impl<'a> Plan<'a> {
    /// `function` has no `switch` or `alloca`, and its loops are in LCSSA and simplified form.
    /// `None` if its control flow is beyond the pass.
    pub fn new(
        context: &'a Context,
        function: Value,
        lanes: u32,
        simd: &'a dyn Simd,
    ) -> Option<Self> {
        let plan = Self::assuming(context, function, lanes, simd, Vec::new())?;
        let is_stale = plan.distribute_extensions() | plan.split_exit_conditions();
        Some(if is_stale { plan.again(Vec::new())? } else { plan }.with_structures())
    }

    /// For the function as it is now.
    fn again(self, assumed: Vec<Value>) -> Option<Self> {
        Self::assuming(self.context, self.function, self.lanes, self.simd, assumed)
    }

    fn assuming(
        context: &'a Context,
        function: Value,
        lanes: u32,
        simd: &'a dyn Simd,
        assumed: Vec<Value>,
    ) -> Option<Self> {
        let (module, cfg) = (&context.module, Cfg::new(function).filter(is_plain)?);
        let mut shapes = Shapes::assuming(assumed);
        let rule = |shapes: &Shapes, instruction| shapes.of_operation(module, instruction, lanes);
        let schedule = Schedule::settle(&cfg, &mut shapes, rule);
        let (structures, streams, near) = Default::default();
        Some(Self {
            context,
            module,
            function,
            lanes,
            simd,
            cfg,
            shapes,
            schedule,
            structures,
            streams,
            near,
        })
    }

    fn with_structures(self) -> Self {
        Self { structures: self.find_structures(), ..self }
    }

    pub fn has_loops(&self) -> bool {
        !self.cfg.latch.is_empty()
    }

    /// Whether lanes would wait for each other at a spin lock, and never end.
    pub fn would_hang(&self) -> bool {
        locks::spins(&self.cfg)
    }

    /// Adds the widened function, which has the same signature.
    pub fn widen(&self, name: &str) -> Value {
        let wide = self.module.declare(name, self.function.content_type());
        let parameters = self.function.parameters().into_iter().zip(wide.parameters());
        let mut emitter = Emitter {
            plan: self,
            b: Builder::at_end(wide.append_block()),
            values: parameters.map(|(old, new)| (old, Wide::uniform(new))).collect(),
            mask: Type::int(1).vector(self.lanes).constant(1),
            spare: OnceCell::new(),
        };
        control::emit(&mut emitter);
        wide
    }
}

fn is_plain(cfg: &Cfg) -> bool {
    use Opcode::*;
    let mut ends = cfg.blocks.iter().map(|block| block.terminator().opcode());
    ends.all(|end| matches!(end, Some(LLVMBr | LLVMRet | LLVMUnreachable)))
}

/// The widened form of a value. What it holds for a lane that is masked off is arbitrary.
#[derive(Clone, Copy)]
struct Wide {
    /// Unless the shape is varying: the value in lane 0, from which the stride gives the others.
    base: Option<Value>,
    /// If the shape is only likely: whether the stride holds.
    holds: Option<Value>,
    /// The value of each lane. Where this is absent, it is built wherever it is needed.
    vector: Option<Value>,
}

impl Wide {
    fn uniform(base: Value) -> Self {
        Self { base: Some(base), holds: None, vector: None }
    }

    fn varying(vector: Value) -> Self {
        Self { base: None, holds: None, vector: Some(vector) }
    }
}

struct Emitter<'a> {
    plan: &'a Plan<'a>,
    b: Builder,
    values: HashMap<Value, Wide>,
    /// The lanes that the current block runs for. There is at least one, unless the block only computes.
    mask: Value,
    /// Memory for the stores of lanes that are masked off, where a mask would be slow.
    spare: OnceCell<Value>,
}

impl Emitter<'_> {
    fn shape(&self, value: Value) -> Shape {
        self.plan.shapes.of(value)
    }

    /// Widens an instruction that is neither a phi nor a terminator.
    fn instruction(&self, instruction: Value) -> Wide {
        let is_uniform = |input: &Value| self.shape(*input) == Shape::UNIFORM;
        if let Some(wide) = self.lane_builtin(instruction) {
            return wide;
        }
        match self.shape(instruction) {
            Shape::UNIFORM if instruction.inputs().iter().all(is_uniform) => {
                let inputs: Vec<_> =
                    instruction.inputs().into_iter().map(|v| self.base(v)).collect();
                Wide::uniform(self.b.copy(instruction, &inputs))
            }
            Shape::Strided { .. } => self.strided(instruction),
            Shape::Varying => Wide::varying(
                self.memory_access(instruction)
                    .or_else(|| self.shared_update(instruction))
                    .or_else(|| self.shared_sum(instruction))
                    .or_else(|| self.shared_exchange(instruction))
                    .or_else(|| self.local_row(instruction))
                    .or_else(|| self.vector_operation(instruction, &mut |input| self.vector(input)))
                    .unwrap_or_else(|| self.lane_by_lane(instruction)),
            ),
        }
    }
}
