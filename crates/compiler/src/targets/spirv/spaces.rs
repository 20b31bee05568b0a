//! Finds the address space of each pointer, which images do not state.
//!
//! Each value gets the set of spaces that it may be an address in. Integers carry sets too, and so
//! does the content of each space, because a pointer may travel as either. A pointer with one space
//! is fast on any device. One with several is generic, which not every device has.

use super::instruction::Instruction;
use crate::analysis::cfg;
use crate::ir::{Opcode::*, Value};
use crate::passes::constants;
use spirv::StorageClass;
use std::collections::HashMap;

/// A set of spaces, as bits.
type Set = u8;
const GLOBAL: Set = 1;
const LOCAL: Set = 2;
const PRIVATE: Set = 4;
const CONSTANT: Set = 8;

pub struct Spaces {
    sets: HashMap<Value, Set>,
    /// What may be read from each space, by the number of its bit.
    contents: [Set; 4],
    /// What may be read from each variable that only its own loads and stores can reach.
    isolated: HashMap<Value, Set>,
    /// Where constant variables are. Constant memory is fastest, but no pointer into it is generic.
    constants: Set,
    arguments: Value,
    may_hide_arguments: bool,
    pub has_generic: bool,
}

impl Spaces {
    /// `parameters` has the space of each of the function's.
    pub fn of(
        function: Value,
        parameters: &[StorageClass],
        variables: &[Value],
        has_generic: bool,
    ) -> Self {
        let instructions = function.instructions();
        let holds_pointers =
            variables.iter().any(|&variable| !constants::pointees(variable).is_empty());
        let isolated: HashMap<_, _> = instructions
            .iter()
            .filter(|&&value| value.is(LLVMAlloca) && is_isolated(value))
            .map(|&value| (value, 0))
            .collect();
        let solve = |constants: Set| {
            let sets = parameters.iter().copied().map(set_of);
            let sets = function.parameters().into_iter().zip(sets).collect();
            let mut contents = [GLOBAL, 0, 0, 0];
            contents[constants.ilog2() as usize] |= if holds_pointers { constants } else { 0 };
            let arguments = function.parameters()[0];
            let mut spaces = Self {
                sets,
                contents,
                isolated: isolated.clone(),
                constants,
                arguments,
                may_hide_arguments: !is_isolated(arguments),
                has_generic,
            };
            while instructions.iter().fold(false, |grew, &i| spaces.visit(i) | grew) {}
            spaces
        };
        let spaces = solve(CONSTANT);
        if has_generic && spaces.mixed(function) & CONSTANT != 0 { solve(GLOBAL) } else { spaces }
    }

    /// The spaces of the pointers that have several.
    fn mixed(&self, function: Value) -> Set {
        let pointers = function.instructions().into_iter().filter(|value| value.ty().is_pointer());
        let sets = pointers.map(|pointer| self.set(pointer));
        sets.filter(|set| set.count_ones() > 1).fold(0, |all, set| all | set)
    }

    /// Whether the function needs the generic address space, and the device lacks it.
    pub fn exceed_device(&self, function: Value) -> bool {
        !self.has_generic && self.mixed(function) != 0
    }

    /// A number for each space that a pointer may be in.
    pub fn each(&self, pointer: Value) -> Vec<u8> {
        (0..4).filter(|bit| self.set(pointer) >> bit & 1 != 0).collect()
    }

    pub fn may_be_in(&self, pointer: Value, class: StorageClass) -> bool {
        self.set(pointer) & set_of(class) != 0
    }

    pub fn class(&self, pointer: Value) -> StorageClass {
        match self.set(pointer) {
            0 | GLOBAL => StorageClass::CrossWorkgroup,
            LOCAL => StorageClass::Workgroup,
            PRIVATE => StorageClass::Function,
            CONSTANT => StorageClass::UniformConstant,
            _ => StorageClass::Generic,
        }
    }

    /// Whether a pointer is into the kernel's first parameter.
    pub fn is_in_arguments(&self, pointer: Value) -> bool {
        pointer.origin() == self.arguments
    }

    fn set(&self, value: Value) -> Set {
        if value.is_variable() {
            if value.is_constant_variable() { self.constants } else { LOCAL }
        } else if value.is_constant() && value.operation().is_some() {
            self.union(&value.operands())
        } else {
            self.sets.get(&value).copied().unwrap_or(0)
        }
    }

    fn union(&self, values: &[Value]) -> Set {
        values.iter().fold(0, |all, &value| all | self.set(value))
    }

    fn read(&self, address: Value) -> Set {
        if self.is_in_arguments(address) {
            return GLOBAL;
        }
        if let Some(&content) = self.isolated.get(&address.origin()) {
            return content;
        }
        // The arguments may also be reached in a way that hides where the pointer started.
        let set = self.set(address);
        let hidden = self.may_hide_arguments
            && set & self.set(self.arguments) != 0
            && !address.origin().is(LLVMAlloca);
        let spaces = (0..4).filter(|bit| set >> bit & 1 != 0);
        spaces.fold(if hidden { GLOBAL } else { 0 }, |all, bit| all | self.contents[bit])
    }

    /// Returns whether anything has grown.
    fn write(&mut self, address: Value, values: &[Value]) -> bool {
        let (set, written, before) = (self.set(address), self.union(values), self.contents);
        if let Some(content) = self.isolated.get_mut(&address.origin()) {
            return std::mem::replace(content, *content | written) != *content;
        }
        (0..4).filter(|bit| set >> bit & 1 != 0).for_each(|bit| self.contents[bit] |= written);
        self.contents != before
    }

    /// Returns whether anything has grown.
    fn visit(&mut self, instruction: Value) -> bool {
        let inputs = instruction.inputs();
        let mut grew = false;
        let set = match (instruction.opcode(), &inputs[..]) {
            (Some(LLVMAlloca), _) => PRIVATE,
            (Some(LLVMLoad), &[address]) => self.read(address),
            (Some(LLVMStore), &[value, address]) => return self.write(address, &[value]),
            (Some(LLVMICmp | LLVMFCmp | LLVMBr), _) => 0,
            // An integer may stand for the whole address, as an offset from null.
            (Some(LLVMGetElementPtr), &[base, ..]) if !base.is_blank() => self.set(base),
            (Some(LLVMCall), &[address, ref values @ ..])
                if address.ty().is_pointer() && Instruction::of(instruction).is_some() =>
            {
                grew = self.write(address, values);
                self.read(address)
            }
            _ => self.union(&inputs),
        };
        let known = self.sets.entry(instruction).or_default();
        grew |= set & !*known != 0;
        *known |= set;
        grew
    }
}

fn set_of(class: StorageClass) -> Set {
    match class {
        StorageClass::Function => PRIVATE,
        StorageClass::Workgroup => LOCAL,
        StorageClass::UniformConstant => CONSTANT,
        _ => GLOBAL,
    }
}

fn is_isolated(variable: Value) -> bool {
    let steps =
        |pointer: Value| pointer.users().into_iter().filter(|user| user.is(LLVMGetElementPtr));
    let is_access = |pointer: Value, user: Value| {
        user.is(LLVMGetElementPtr)
            || user.is(LLVMLoad)
            || user.is(LLVMStore) && user.operand(0) != pointer
    };
    cfg::reach([variable], steps)
        .into_iter()
        .all(|pointer| pointer.users().into_iter().all(|user| is_access(pointer, user)))
}
