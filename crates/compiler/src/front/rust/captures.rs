//! Finds where a kernel follows a pointer that its closure captured, which can only be the host's.
//!
//! Stable Rust has no bound that keeps `&'static T` out of a closure. So the bits of the captures
//! are followed through values and private variables, until one is used as an address. Safe code
//! makes no pointer by arithmetic on integers, so only operations that move bits pass them on.

use crate::ir::{Module, Opcode, Type, Value};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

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
    /// An address within a private variable, with its offset if that is known.
    InVariable(Value, Option<i64>),
}

const EVERYWHERE: Range<i64> = 0..i64::MAX;

struct Analysis<'a> {
    module: &'a Module,
    values: HashMap<Value, HashSet<Meaning>>,
    /// What some bytes of each private variable may hold.
    variables: HashMap<Value, HashSet<(Range<i64>, Meaning)>>,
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
            LLVMAlloca => vec![Meaning::InVariable(instruction, Some(0))],
            LLVMCall if name == CAPTURED => vec![Meaning::InCaptures],
            LLVMCall if name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove") => {
                let contents = self.read(operand(1), operand(2).as_int());
                return self.write(operand(0), contents);
            }
            LLVMLoad => {
                self.read(operand(0), size(instruction)).into_iter().map(|(_, m)| m).collect()
            }
            LLVMStore => {
                let bytes = 0..self.module.size_of(operand(0).ty()) as i64;
                let meanings = self.meanings(operand(0)).into_iter().map(vague);
                return self.write(operand(1), meanings.map(|m| (bytes.clone(), m)).collect());
            }
            LLVMGetElementPtr => {
                let (constant, terms) = self.module.offset_terms(instruction);
                let moved = |meaning| match meaning {
                    Meaning::InVariable(variable, offset) => Meaning::InVariable(
                        variable,
                        offset
                            .filter(|_| terms.is_empty())
                            .and_then(|offset| offset.checked_add(constant)),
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
                inputs.flat_map(|input| self.meanings(input)).map(vague).collect()
            }
            _ => return,
        };
        for meaning in meanings {
            self.changed |= self.values.entry(instruction).or_default().insert(meaning);
        }
    }

    /// What the bytes at `address` may hold, by their offsets from it.
    fn read(&self, address: Value, size: Option<i64>) -> Vec<(Range<i64>, Meaning)> {
        let (mut contents, all) = (Vec::new(), size.map_or(EVERYWHERE, |size| 0..size));
        for meaning in self.meanings(address) {
            match meaning {
                Meaning::InCaptures => contents.push((all.clone(), Meaning::Captured)),
                Meaning::InVariable(variable, offset) => {
                    for (bytes, held) in self.variables.get(&variable).into_iter().flatten() {
                        let part = offset.map_or(all.clone(), |offset| {
                            bytes.start.saturating_sub(offset).max(0)
                                ..bytes.end.saturating_sub(offset).min(all.end)
                        });
                        contents.extend((!part.is_empty()).then_some((part, *held)));
                    }
                }
                Meaning::Captured => {}
            }
        }
        contents
    }

    fn write(&mut self, address: Value, contents: Vec<(Range<i64>, Meaning)>) {
        for meaning in self.meanings(address) {
            let Meaning::InVariable(variable, offset) = meaning else { continue };
            let size = self.module.size_of(variable.allocated_type()) as i64;
            for (bytes, held) in &contents {
                let bytes = match offset {
                    Some(offset) => {
                        bytes.start.saturating_add(offset)
                            ..bytes.end.saturating_add(offset).min(size)
                    }
                    // An element of an array that is too small for a pointer.
                    None if bytes.end < 8 => continue,
                    None => EVERYWHERE,
                };
                self.changed |= self.variables.entry(variable).or_default().insert((bytes, *held));
            }
        }
    }
}

/// Forgets an offset, which might otherwise grow for ever around a loop.
fn vague(meaning: Meaning) -> Meaning {
    match meaning {
        Meaning::InVariable(variable, _) => Meaning::InVariable(variable, None),
        other => other,
    }
}
