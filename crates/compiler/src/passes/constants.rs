//! Copies constant data to private memory, where a target cannot provide it as it is.

use super::alignment;
use crate::analysis::cfg;
use crate::ir::{Builder, Module, Opcode::LLVMGetElementPtr, Value};
use std::collections::{HashMap, HashSet};

/// The variables that a variable's initial value points into.
pub fn pointees(variable: Value) -> Vec<Value> {
    let parts = |part: Value| if part.is_variable() { Vec::new() } else { part.operands() };
    cfg::reach(variable.initializer(), parts)
        .into_iter()
        .filter(|part| part.is_variable())
        .collect()
}

/// Makes private the data that has pointers in it: all of it, or if the target `holds_addresses`,
/// only what leads to a cycle, which no GPU's assembly can state.
pub fn build_tables(module: &Module, function: Value, holds_addresses: bool) {
    let mut tables = module.variables();
    tables.retain(|&variable| !pointees(variable).is_empty());
    if holds_addresses {
        let is_cyclic = |table: Value| cfg::reach(pointees(table), pointees).contains(&table);
        let cyclic: HashSet<_> = tables.iter().copied().filter(|&table| is_cyclic(table)).collect();
        tables.retain(|&table| {
            cfg::reach([table], pointees).iter().any(|other| cyclic.contains(other))
        });
    }
    make_private(module, function, &tables);
}

/// Has `function` start by making a copy of each of `tables`, and use those instead.
pub fn make_private(module: &Module, function: Value, tables: &[Value]) {
    if tables.is_empty() {
        return;
    }
    let (instructions, b) = (function.instructions(), Builder::at_start(function.entry()));
    let copy = |&table: &Value| {
        let copy = b.variable(table.content_type()).aligned(table.align().max(8));
        (table, if table.align() > 8 { alignment::realign(module, copy, 8) } else { copy })
    };
    let copies = Copies { module, b: &b, of: tables.iter().map(copy).collect() };
    for &table in tables {
        match pointees(table).is_empty() {
            true => {
                _ = b.copy_bytes(copies.of[&table], table, module.size_of(table.content_type()))
            }
            false => {
                copies.fill(copies.of[&table], 0, table.initializer().expect("it has pointees"))
            }
        }
    }
    copies.redirect_all(&instructions);
}

/// Has `instructions` use other addresses for some variables. `b` is before them all.
pub fn relocate(module: &Module, b: &Builder, instructions: &[Value], to: HashMap<Value, Value>) {
    Copies { module, b, of: to }.redirect_all(instructions);
}

struct Copies<'a> {
    module: &'a Module,
    b: &'a Builder,
    of: HashMap<Value, Value>,
}

impl Copies<'_> {
    fn redirect_all(&self, instructions: &[Value]) {
        for instruction in instructions {
            let inputs = instruction.inputs().into_iter().enumerate();
            for (index, input) in inputs.filter(|input| input.1.is_constant()) {
                instruction.set_operand(index, self.redirect(input));
            }
        }
    }

    fn fill(&self, copy: Value, offset: u64, content: Value) {
        let Some(members) = content.ty().members() else {
            let place = self.b.offset(copy, Value::i64(offset));
            self.b.store(self.redirect(content), place).aligned(1 << (offset | 8).trailing_zeros());
            return;
        };
        for index in 0..members.len() as u32 {
            let member = content.member(index).expect("it is a constant");
            self.fill(copy, offset + self.module.member_offset(content.ty(), index), member);
        }
    }

    /// A constant, computed from the copies in place of the tables.
    fn redirect(&self, constant: Value) -> Value {
        let Some(opcode) = constant.operation() else {
            return self.of.get(&constant).copied().unwrap_or(constant);
        };
        let operands: Vec<_> =
            constant.operands().into_iter().map(|part| self.redirect(part)).collect();
        match (opcode, &operands[..]) {
            (LLVMGetElementPtr, [base, indices @ ..]) => {
                self.b.index(constant.indexed_type(), *base, indices)
            }
            (_, &[x, y]) => self.b.binary(opcode, x, y),
            _ => self.b.cast(opcode, operands[0], constant.ty()),
        }
    }
}
