//! Turns a call that chooses among known functions into a `switch`, as `std::visit` needs.

use crate::ir::{Builder, Module, Opcode, Type, Value};
use std::collections::{HashMap, HashSet};

/// Returns whether a flattened module had any, and must be flattened again.
pub fn resolve(module: &Module) -> bool {
    let mut calls: Vec<_> =
        module.definitions().into_iter().flat_map(Value::instructions).collect();
    calls.retain(|call| call.callee().is_some_and(|callee| callee.is_instruction()));
    let mut has_changed = false;
    for call in calls {
        let callee = call.operands().pop().expect("a call has a callee");
        if is_known(callee, false, &mut HashSet::new()) {
            let mut numbering = Numbering {
                module,
                constants: Builder::before(call),
                functions: Vec::new(),
                made: HashMap::new(),
            };
            let number = numbering.twin(callee, false);
            switch(call, number, &numbering.functions);
            has_changed = true;
        }
    }
    has_changed
}

fn choices(value: Value) -> Option<Vec<Value>> {
    match value.opcode()? {
        Opcode::LLVMPHI => Some(value.operands()),
        Opcode::LLVMSelect => Some(value.operands()[1..].to_vec()),
        _ => None,
    }
}

/// Whether `value` is a function that the code names or reads from a constant table, or with
/// `is_place` an address in such a table.
fn is_known(value: Value, is_place: bool, seen: &mut HashSet<Value>) -> bool {
    if let Some(choices) = choices(value) {
        return !seen.insert(value) || choices.into_iter().all(|v| is_known(v, is_place, seen));
    }
    match (value.operation(), is_place) {
        (Some(Opcode::LLVMLoad), false) | (Some(Opcode::LLVMGetElementPtr), true) => {
            is_known(value.operand(0), true, seen)
        }
        (_, false) => value.is_function(),
        (_, true) => value.is_variable() && value.is_constant_variable() && !value.is_declaration(),
    }
}

/// Repeats the computation of a callee, with numbers in the place of functions.
struct Numbering<'a> {
    module: &'a Module,
    /// Folds constants, wherever it stands.
    constants: Builder,
    functions: Vec<Value>,
    made: HashMap<Value, Value>,
}

impl Numbering<'_> {
    fn number(&mut self, function: Value) -> u64 {
        let known = self.functions.iter().position(|&other| other == function);
        known.unwrap_or_else(|| {
            self.functions.push(function);
            self.functions.len() - 1
        }) as u64
    }

    fn twin(&mut self, value: Value, is_place: bool) -> Value {
        if let Some(&made) = self.made.get(&value) {
            return made;
        }
        let twin = if value.is_function() {
            Value::i64(self.number(value))
        } else if value.is_variable() {
            let mut bytes = vec![0; self.module.size_of(value.content_type()) as usize];
            value.initializer().inspect(|&content| self.fill(content, &mut bytes));
            self.module.add_constant("falx.table", Value::bytes(&bytes)).aligned(8)
        } else if value.is(Opcode::LLVMPHI) {
            let ty = if is_place { Type::pointer() } else { Type::int(64) };
            let phi = Builder::before(value).phi(ty);
            self.made.insert(value, phi);
            for (input, block) in value.incoming() {
                phi.add_incoming(self.twin(input, is_place), block);
            }
            phi
        } else if value.is(Opcode::LLVMSelect) {
            let [yes, no] = [1, 2].map(|at| self.twin(value.operand(at), is_place));
            Builder::before(value).select(value.operand(0), yes, no)
        } else {
            let place = self.twin(value.operand(0), true);
            match value.opcode() {
                Some(Opcode::LLVMLoad) => Builder::before(value).load(Type::int(64), place),
                Some(_) => Builder::before(value).copy(value, &[place]),
                None => self
                    .constants
                    .offset(place, Value::i64(self.module.offset_terms(value).0 as u64)),
            }
        };
        *self.made.entry(value).or_insert(twin)
    }

    fn fill(&mut self, content: Value, bytes: &mut [u8]) {
        if content.is_function() {
            bytes[..8].copy_from_slice(&self.number(content).to_le_bytes());
        }
        for index in 0..content.ty().members().map_or(0, |members| members.len() as u32) {
            let offset = self.module.member_offset(content.ty(), index) as usize;
            content.member(index).inspect(|&member| self.fill(member, &mut bytes[offset..]));
        }
    }
}

fn switch(call: Value, number: Value, functions: &[Value]) {
    let types = |values: Vec<Value>| values.into_iter().map(Value::ty).collect::<Vec<_>>();
    let signature = call.ty().function(&types(call.arguments()));
    let rest = call.block();
    let b = Builder::at_end(rest.split_off_head(call));
    let (mut cases, mut results) = (Vec::new(), Vec::new());
    for (index, &function) in (0..).zip(functions).filter(|(_, f)| f.content_type() == signature) {
        let case = Builder::at_end(rest.insert_before());
        results.push((case.copy(call, &[call.arguments(), vec![function]].concat()), case.block()));
        case.jump(rest);
        cases.push((Value::i64(index), case.block()));
    }
    let otherwise = Builder::at_end(rest.insert_before());
    otherwise.unreachable();
    b.switch(number, otherwise.block(), &cases);
    if call.ty().is_void() {
        return call.erase();
    }
    let phi = Builder::before(call).phi(call.ty());
    results.into_iter().for_each(|(result, block)| phi.add_incoming(result, block));
    call.replace(phi);
}
