//! Finds where a kernel follows a pointer that its closure captured, which can only be the host's.
//!
//! Stable Rust has no bound that keeps `&'static T` out of a closure. So the bits of the captures
//! are followed through values and private variables, until one is used as an address. Safe code
//! makes no pointer by arithmetic on integers, so only operations that move bits pass them on.

use crate::ir::{Module, Opcode, Type, Value};
use std::collections::{HashMap, HashSet};

/// `ptr (ptr)`: marks the address of the user's captures.
pub const CAPTURED: &str = "__falx_captured";
/// `ptr (ptr)`: marks a pointer that unsafe code answers for.
pub const VOUCH: &str = "__falx_vouch";

/// What a value may be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meaning {
    /// Bits from the captures.
    Captured,
    /// An address within the captures.
    InCaptures,
    /// An address within a private variable.
    InVariable(Value, Offset),
}

/// `start`, or if `stride` is not zero, that and any multiple of the stride.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Offset {
    start: i64,
    stride: i64,
}

impl Offset {
    const ZERO: Self = Self { start: 0, stride: 0 };

    fn new(start: i64, strides: impl IntoIterator<Item = i64>) -> Self {
        let gcd = |mut a: i64, mut b: i64| {
            while b != 0 {
                (a, b) = (b, a.wrapping_rem(b));
            }
            a.saturating_abs()
        };
        let stride = strides.into_iter().fold(0, gcd);
        Self { start: start.checked_rem_euclid(stride).unwrap_or(start), stride }
    }

    /// One that covers both.
    fn join(self, other: Self) -> Self {
        Self::new(self.start, [self.stride, other.stride, self.start.wrapping_sub(other.start)])
    }
}

/// Some bytes, and what they may hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Content {
    offset: Offset,
    size: i64,
    meaning: Meaning,
}

impl Content {
    /// Its parts that are among the first `size` bytes.
    fn within(self, size: i64) -> Vec<Self> {
        let Offset { start, stride } = self.offset;
        if stride != 0 && (size > stride || self.size > stride) {
            return vec![self];
        }
        let part = |start: i64| {
            let (start, end) = (start.max(0), start.saturating_add(self.size).min(size));
            (start < end).then(|| Self {
                offset: Offset::new(start, []),
                size: end - start,
                ..self
            })
        };
        [start - stride, start].into_iter().filter_map(part).collect()
    }

    fn moved(self, by: i64, stride: i64) -> Self {
        Self {
            offset: Offset::new(self.offset.start.saturating_add(by), [self.offset.stride, stride]),
            ..self
        }
    }
}

struct Analysis<'a> {
    module: &'a Module,
    values: HashMap<Value, HashSet<Meaning>>,
    /// What some bytes of each private variable may hold.
    variables: HashMap<Value, HashSet<Content>>,
    changed: bool,
}

/// The first instruction of a flattened kernel that uses captured bits as an address.
pub fn first_use_as_address(module: &Module, entry: Value) -> Option<Value> {
    let instructions = entry.instructions();
    let (values, variables) = Default::default();
    let mut analysis = Analysis { module, values, variables, changed: true };
    while std::mem::take(&mut analysis.changed) {
        instructions.iter().for_each(|&instruction| analysis.visit(instruction));
    }
    instructions.into_iter().find(|&instruction| {
        addresses(instruction)
            .into_iter()
            .any(|a| analysis.meanings(a).contains(&Meaning::Captured))
    })
}

fn addresses(instruction: Value) -> Vec<Value> {
    let follows = |name: String| {
        ["llvm.mem", "memcmp", "bcmp", "strlen", "__falx_atomic", "__falx_compare"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    match instruction.access() {
        Some((address, _)) => vec![address],
        None if instruction.callee_name().is_some_and(follows) => {
            instruction.arguments().into_iter().filter(|a| a.ty() == Type::pointer()).collect()
        }
        None => Vec::new(),
    }
}

impl Analysis<'_> {
    fn meanings(&self, value: Value) -> Vec<Meaning> {
        self.values.get(&value).into_iter().flatten().copied().collect()
    }

    fn visit(&mut self, instruction: Value) {
        use Opcode::*;
        let size = |value: Value| Some(self.module.size_of(value.ty()) as i64);
        let operand = |index| instruction.operand(index);
        let name = instruction.callee_name().unwrap_or_default();
        let meanings: Vec<_> = match instruction.opcode().expect("it is an instruction") {
            LLVMAlloca => vec![Meaning::InVariable(instruction, Offset::ZERO)],
            LLVMCall if name == CAPTURED => vec![Meaning::InCaptures],
            LLVMCall if name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove") => {
                let contents = self.read(operand(1), operand(2).as_int());
                return self.write(operand(0), contents);
            }
            LLVMLoad => self
                .read(operand(0), size(instruction))
                .into_iter()
                .map(|content| content.meaning)
                .collect(),
            LLVMStore => {
                let size = self.module.size_of(operand(0).ty()) as i64;
                let content = |meaning| Content { offset: Offset::ZERO, size, meaning };
                return self.write(
                    operand(1),
                    self.meanings(operand(0)).into_iter().map(content).collect(),
                );
            }
            LLVMGetElementPtr => {
                let (constant, terms) = self.module.offset_terms(instruction);
                let strides =
                    terms.iter().map(|&(index, scale)| scale.saturating_mul(factor(index)));
                let moved = |meaning| match meaning {
                    Meaning::InVariable(variable, Offset { start, stride }) => Meaning::InVariable(
                        variable,
                        Offset::new(start.wrapping_add(constant), strides.clone().chain([stride])),
                    ),
                    other => other,
                };
                self.meanings(operand(0)).into_iter().map(moved).collect()
            }
            opcode @ (LLVMPHI | LLVMSelect | LLVMFreeze | LLVMBitCast | LLVMIntToPtr
            | LLVMPtrToInt | LLVMZExt | LLVMTrunc | LLVMShl | LLVMLShr | LLVMAnd
            | LLVMOr | LLVMExtractValue | LLVMInsertValue | LLVMExtractElement
            | LLVMInsertElement | LLVMShuffleVector) => {
                let inputs = instruction.operands().into_iter().skip((opcode == LLVMSelect).into());
                let meanings = inputs.flat_map(|input| self.meanings(input));
                let moves = !matches!(opcode, LLVMShl | LLVMLShr | LLVMAnd | LLVMOr);
                meanings.map(|meaning| if moves { meaning } else { vague(meaning) }).collect()
            }
            _ => return,
        };
        let known = self.values.entry(instruction).or_default();
        for mut meaning in meanings {
            // A value has one offset in each variable, so none grows for ever around a loop.
            if let Meaning::InVariable(variable, offset) = &mut meaning {
                let earlier = known.iter().find_map(|known| match *known {
                    Meaning::InVariable(own, earlier) if own == *variable => Some(earlier),
                    _ => None,
                });
                *offset = earlier.map_or(*offset, |earlier| earlier.join(*offset));
                if let Some(earlier) = earlier.filter(|earlier| earlier != offset) {
                    known.remove(&Meaning::InVariable(*variable, earlier));
                }
            }
            self.changed |= known.insert(meaning);
        }
    }

    /// What the bytes at `address` may hold, by their offsets from it.
    fn read(&self, address: Value, size: Option<i64>) -> Vec<Content> {
        let (mut contents, size) = (Vec::new(), size.unwrap_or(i64::MAX));
        for meaning in self.meanings(address) {
            match meaning {
                Meaning::InCaptures => contents.push(Content {
                    offset: Offset::ZERO,
                    size,
                    meaning: Meaning::Captured,
                }),
                Meaning::InVariable(variable, Offset { start, stride }) => {
                    let held = self.variables.get(&variable).into_iter().flatten();
                    contents.extend(held.flat_map(|held| held.moved(-start, stride).within(size)));
                }
                Meaning::Captured => {}
            }
        }
        contents
    }

    fn write(&mut self, address: Value, contents: Vec<Content>) {
        for meaning in self.meanings(address) {
            let Meaning::InVariable(variable, Offset { start, stride }) = meaning else { continue };
            let size = self.module.size_of(variable.allocated_type()) as i64;
            // An element of an array may be too small for a pointer.
            let held = contents.iter().filter(|content| stride == 0 || content.size >= 8);
            for content in held.flat_map(|content| content.moved(start, stride).within(size)) {
                self.changed |= self.variables.entry(variable).or_default().insert(content);
            }
        }
    }
}

/// A number that an index is a multiple of.
fn factor(index: Value) -> i64 {
    let constant = || index.operand(1).as_int();
    let factor = match index.opcode() {
        Some(Opcode::LLVMMul) => constant(),
        Some(Opcode::LLVMShl) => {
            constant().and_then(|bits| 1i64.checked_shl(bits.try_into().ok()?))
        }
        Some(Opcode::LLVMAnd) => constant().map(|mask| mask & mask.wrapping_neg()),
        _ => None,
    };
    factor.unwrap_or(1)
}

/// Forgets an offset.
fn vague(meaning: Meaning) -> Meaning {
    match meaning {
        Meaning::InVariable(variable, _) => Meaning::InVariable(variable, Offset::new(0, [1])),
        other => other,
    }
}
