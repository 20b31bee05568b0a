//! How values differ between work-items that run together: the lanes of a vector, the sub-groups of
//! a work-group, or the work-items of a GPU's thread. [`super::divergence`] has what branches add
//! to that.

use super::cfg::Cfg;
use super::divergence::Schedule;
use crate::ir::{Builtin, Module, Opcode::*, Value};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each lane has `stride` more than the one before it, in wrapping arithmetic.
    ///
    /// If `likely`, that is only to be expected: extending an `int` keeps its stride unless it wraps
    /// between two lanes, and so does `i % n` within a row. A scalar test tells at run time.
    Strided {
        stride: i64,
        likely: bool,
    },
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Strided { stride: 0, likely: false };

    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Strided { stride, .. } => Some(stride),
            Self::Varying => None,
        }
    }

    pub fn is_likely(self) -> bool {
        matches!(self, Self::Strided { likely: true, .. })
    }

    /// The shape of a value that has one or the other, the same one in all lanes.
    fn join(self, other: Self) -> Self {
        match self.stride().filter(|&stride| other.stride() == Some(stride)) {
            Some(stride) => Self::Strided { stride, likely: self.is_likely() || other.is_likely() },
            None => Self::Varying,
        }
    }
}

/// What must be true for an instruction's result to have a stride. `NoWrap`, `Ends` and `Unchanged`
/// look at its first operand in the first and last lanes, and demand that it does not wrap between.
#[derive(Clone, Copy, PartialEq)]
pub enum Proviso {
    Nothing,
    NoWrap,
    /// The two results are as far apart as the stride says.
    Ends,
    /// Both results equal the operand.
    Unchanged,
    /// For a `select` alone: all lanes pick this operand.
    Picks(usize),
    /// For a comparison alone: it has one outcome in all lanes.
    Agrees,
}

pub struct Shapes {
    known: HashMap<Value, Shape>,
    /// The instructions whose provisos are checked before anything else runs.
    assumed: HashSet<Value>,
    /// The branches after which work-items never run together again, so that they count as uniform.
    exits: HashSet<Value>,
}

/// Gives the shape of an instruction that is not a phi.
pub trait Rule: Fn(&Shapes, Value) -> Shape {}
impl<F: Fn(&Shapes, Value) -> Shape> Rule for F {}

impl Shapes {
    pub fn assuming(assumed: Vec<Value>) -> Self {
        Self {
            known: HashMap::new(),
            assumed: assumed.into_iter().collect(),
            exits: HashSet::new(),
        }
    }

    /// For a rule of the caller's own, in code that never joins again after `exits`.
    pub fn with_exits(exits: HashSet<Value>) -> Self {
        Self { exits, ..Self::assuming(Vec::new()) }
    }

    /// Tells only uniform values from varying ones. These stem from `parameters`, and from the
    /// instructions that `is_source` accepts.
    pub fn without_strides(
        cfg: &Cfg,
        parameters: impl IntoIterator<Item = Value>,
        is_source: impl Fn(Value) -> bool,
        exits: HashSet<Value>,
    ) -> (Self, Schedule) {
        let known = parameters.into_iter().map(|parameter| (parameter, Shape::Varying)).collect();
        let mut shapes = Self { known, assumed: HashSet::new(), exits };
        let schedule = Schedule::settle(cfg, &mut shapes, |shapes, instruction| {
            let inherits = instruction.inputs().into_iter().any(|input| !shapes.is_uniform(input));
            if inherits || is_source(instruction) { Shape::Varying } else { Shape::UNIFORM }
        });
        (shapes, schedule)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::UNIFORM
    }

    /// Whether work-items may take different ways at a block's terminator, and join later.
    pub fn diverges(&self, branch: Value) -> bool {
        branch.condition().is_some_and(|test| !self.is_uniform(test))
            && !self.exits.contains(&branch)
    }

    pub fn of(&self, value: Value) -> Shape {
        self.known.get(&value).copied().unwrap_or(Shape::UNIFORM)
    }

    pub fn is_assumed(&self, value: Value) -> bool {
        self.assumed.contains(&value)
    }

    /// Goes over the function once, and tells whether any shape changed. They only ever get vaguer.
    pub fn refine(&mut self, cfg: &Cfg, schedule: &Schedule, rule: &impl Rule) -> bool {
        let mut changed = false;
        for (block, &is_join) in cfg.blocks.iter().zip(&schedule.is_join) {
            for instruction in block.instructions() {
                let found = match instruction.is(LLVMPHI) {
                    true if is_join => Shape::Varying,
                    true => self.of_phi(instruction),
                    false => rule(self, instruction),
                };
                let before = self.known.get(&instruction).copied();
                let after = before.map_or(found, |before| before.join(found));
                changed |= self.known.insert(instruction, after) != Some(after);
            }
        }
        changed
    }

    fn of_phi(&self, phi: Value) -> Shape {
        // What comes round a loop is not known in the first pass.
        let is_known =
            |v: &Value| !v.is_undefined() && (!v.is_instruction() || self.known.contains_key(v));
        let known = phi.operands().into_iter().filter(is_known).map(|value| self.of(value));
        known.reduce(Shape::join).unwrap_or(Shape::UNIFORM)
    }

    pub fn of_operation(&self, module: &Module, instruction: Value, lanes: u32) -> Shape {
        let builtin = instruction.builtin();
        let inputs = instruction.inputs();
        let is_uniform = |input: &Value| self.of(*input) == Shape::UNIFORM;
        let counts_lanes = matches!(instruction.opcode(), Some(LLVMAtomicRMW | LLVMAtomicCmpXchg))
            || matches!(builtin, Some(Builtin::Vprintf | Builtin::Scan));
        if builtin == Some(Builtin::Lane) {
            Shape::Strided { stride: 1, likely: false }
        } else if counts_lanes {
            Shape::Varying
        } else if inputs.iter().all(is_uniform)
            || matches!(builtin, Some(Builtin::Check | Builtin::Reduce | Builtin::Ballot))
            || builtin == Some(Builtin::Shuffle) && inputs.iter().any(is_uniform)
        {
            Shape::UNIFORM
        } else if let Some((stride, proviso)) = self.stride_of(module, instruction, lanes) {
            let inherits = inputs.iter().any(|input| self.of(*input).is_likely());
            let is_open = proviso != Proviso::Nothing && !self.is_assumed(instruction);
            Shape::Strided { stride, likely: inherits || is_open }
        } else {
            Shape::Varying
        }
    }

    /// An instruction's inputs, with the bound of a minimum or maximum last, and the bits to set or flip.
    pub fn ordered_inputs(&self, of: Value) -> Vec<Value> {
        let mut inputs = of.inputs();
        let commutes = clamp_name(of).is_some() || of.is(LLVMOr) || of.is(LLVMXor);
        if commutes && self.of(inputs[0]) == Shape::UNIFORM {
            inputs.swap(0, 1);
        }
        inputs
    }

    /// Whether this compares an integer that steps from lane to lane with one that does not, or that
    /// steps alike. Most sub-groups then have one outcome.
    pub fn may_agree(&self, comparison: Value) -> bool {
        let Some(ty) = comparison.is(LLVMICmp).then(|| comparison.operand(0).ty()) else {
            return false;
        };
        let [Some(x), Some(y)] = [0, 1].map(|index| self.of(comparison.operand(index)).stride())
        else {
            return false;
        };
        let step = if x == 0 { y } else { x };
        let is_short = (1..1 << 16).contains(&step.unsigned_abs());
        is_short && (y == 0 || y == step) && ty.is_int() && (32..=64).contains(&ty.bits())
    }

    /// The stride of an instruction that has operands which are not uniform.
    pub fn stride_of(&self, module: &Module, of: Value, lanes: u32) -> Option<(i64, Proviso)> {
        let (ty, inputs) = (of.ty(), self.ordered_inputs(of));
        let bits = if ty.is_pointer() { 64 } else { ty.is_int().then(|| ty.bits())? };
        if self.may_agree(of) {
            return Some((0, Proviso::Agrees));
        }
        if of.is(LLVMSelect) {
            // An index that is replaced at an edge, as in `i > 0 ? i - 1 : 0`.
            let steps = |arm: usize| self.of(inputs[arm]).stride().filter(|&stride| stride != 0);
            let picked = (1..3)
                .find(|&arm| self.of(inputs[3 - arm]) == Shape::UNIFORM && steps(arm).is_some());
            if picked.is_some() || self.of(inputs[0]).stride() != Some(0) {
                return Some((steps(picked?)?, Proviso::Picks(picked?)));
            }
        }
        let strides: Vec<_> = inputs.iter().map(|v| self.of(*v).stride()).collect::<Option<_>>()?;
        if of.is(LLVMICmp) && strides == [0, 0] {
            return Some((0, Proviso::Nothing));
        }
        if !(8..=64).contains(&bits) || !inputs.iter().all(|input| input.ty().is_scalar()) {
            return None;
        }
        let (stride, constant) = (*strides.first()?, inputs.get(1).and_then(|v| v.as_int()));
        let shift = constant.filter(|shift| (0..bits.into()).contains(shift));
        let is_uniform = |index: usize| self.of(inputs[index]) == Shape::UNIFORM;
        let linear = match of.opcode()? {
            LLVMAdd => Some(stride.wrapping_add(strides[1])),
            LLVMOr if of.is_disjoint_or() => Some(stride.wrapping_add(strides[1])),
            LLVMSub => Some(stride.wrapping_sub(strides[1])),
            LLVMXor if constant == Some(-1) => Some(stride.wrapping_neg()),
            LLVMMul => constant.map(|factor| stride.wrapping_mul(factor)),
            LLVMShl => shift.map(|shift| stride << shift),
            LLVMTrunc | LLVMPtrToInt | LLVMFreeze => Some(stride),
            LLVMIntToPtr if inputs[0].ty().bits() == 64 => Some(stride),
            LLVMSelect if strides[0] == 0 && strides[1] == strides[2] => Some(strides[1]),
            LLVMGetElementPtr => {
                module.offset_terms(of).1.into_iter().try_fold(stride, |sum, (index, scale)| {
                    let step =
                        self.of(index).stride().filter(|&s| s == 0 || index.ty().bits() == 64);
                    Some(sum.wrapping_add(step?.wrapping_mul(scale)))
                })
            }
            _ => None,
        };
        let is_total = of.is_cast() || of.is_binary() && !of.is_division();
        let linear = linear.or((is_total && strides.iter().all(|&s| s == 0)).then_some(0));
        if let Some(stride) = linear {
            return Some(((stride << (64 - bits)) >> (64 - bits), Proviso::Nothing));
        }

        // The rest hold only while the first operand runs straight from the first lane to the last.
        let span = stride.checked_abs()?.checked_mul(i64::from(lanes) - 1)?;
        let below = |power: u32| power >= 63 || span < 1 << power;
        let steps_by = |power: u32| stride.trailing_zeros() >= power;
        let operand_bits = inputs[0].ty().is_int().then(|| inputs[0].ty().bits())?;
        if !below(operand_bits.checked_sub(2)?) || !(1..inputs.len()).all(is_uniform) {
            return None;
        }
        let divides_rows = stride == 1 && constant.is_none_or(|n| n >= lanes.into());
        match of.opcode()? {
            LLVMSExt | LLVMZExt => Some((stride, Proviso::NoWrap)),
            LLVMAShr | LLVMLShr if steps_by(shift? as u32) => {
                Some((stride >> shift?, Proviso::NoWrap))
            }
            LLVMAShr | LLVMLShr if below(shift? as u32) => Some((0, Proviso::Ends)),
            LLVMAnd => {
                let low = constant.filter(|&mask| mask != 0)?.trailing_zeros();
                let high = low + (constant? >> low).trailing_ones();
                if below(low) && !steps_by(low) {
                    return Some((0, Proviso::Ends));
                }
                let is_one_run = high >= 64 || constant? >> high == 0;
                (is_one_run && steps_by(low) && below(high)).then_some((stride, Proviso::Ends))
            }
            // LLVM subtracts from `2^n - 1` in this way.
            LLVMXor
                if constant.is_some_and(|mask| mask > span && mask & mask.wrapping_add(1) == 0) =>
            {
                Some((-stride, Proviso::Ends))
            }
            // Bits above those in which the lanes differ, as in `group << 8 | local` or `i ^ 64`.
            LLVMOr | LLVMXor if below(trailing_zeros(inputs[1])) => Some((stride, Proviso::Ends)),
            LLVMURem | LLVMSRem if divides_rows => Some((1, Proviso::Ends)),
            LLVMUDiv | LLVMSDiv if divides_rows => Some((0, Proviso::Ends)),
            LLVMCall if clamp_name(of).is_some() => Some((stride, Proviso::Unchanged)),
            _ => None,
        }
    }
}

/// How many of an integer's lowest bits are sure to be zero.
fn trailing_zeros(value: Value) -> u32 {
    let constant = || value.operand(1).as_int();
    let zeros = match value.opcode() {
        Some(LLVMShl) => constant().map(|shift| shift as u32),
        Some(LLVMMul | LLVMAnd) => constant().map(i64::trailing_zeros),
        Some(LLVMSExt | LLVMZExt | LLVMTrunc) => Some(trailing_zeros(value.operand(0))),
        _ => value.as_int().map(i64::trailing_zeros),
    };
    zeros.unwrap_or(0)
}

/// The intrinsic's name, if this takes the minimum or maximum of integers.
pub fn clamp_name(call: Value) -> Option<&'static str> {
    let name = call.intrinsic_name()?;
    ["smin", "smax", "umin", "umax"].into_iter().find(|known| *known == name)
}
