//! Turns barriers and collectives into calls of the runtime.

use super::Entry;
use crate::Error;
use crate::builtins::{self, Combiner, typed_calls};
use crate::llvm::{Builder, Module, Type, Value};
use crate::lower::collectives::{Group, not_constant};
use falx_image::stepwise::{Callbacks, Exchange, SiteKind};
use std::mem::offset_of;

pub fn expand(entry: &mut Entry) -> Result<(), Error> {
    let module = entry.module;
    let group_of = |call: Value| Group::of(call.operand(0)).ok_or_else(|| not_constant(call));
    let (zero, null) = (Value::i64(0), Type::pointer().zero());
    for call in module.calls(builtins::BARRIER) {
        meet(entry, call, group_of(call)?, Exchange::Nothing, [zero, zero, null]);
    }
    for (call, _) in typed_calls(module, "shuffle") {
        meet(entry, call, Group::Sub, Exchange::Pick, [call.operand(0), call.operand(1), null]);
    }
    for (call, _) in typed_calls(module, "broadcast") {
        meet(
            entry,
            call,
            group_of(call)?,
            Exchange::Pick,
            [call.operand(1), call.operand(2), null],
        );
    }
    for (call, number) in [typed_calls(module, "reduce"), typed_calls(module, "scan")].concat() {
        let combiner = Combiner::new(call.operand(1), number).ok_or_else(|| not_constant(call))?;
        let (exchange, value) = match call.arguments()[2..] {
            [value] => (Exchange::Reduce, value),
            [inclusive, value] if inclusive.as_int() == Some(0) => (Exchange::ExclusiveScan, value),
            [inclusive, value] if inclusive.is_constant() => (Exchange::InclusiveScan, value),
            _ => return Err(not_constant(call)),
        };
        let operands = [value, combiner.identity(), combining_function(module, combiner)];
        meet(entry, call, group_of(call)?, exchange, operands);
    }
    Ok(())
}

fn meet(entry: &mut Entry, call: Value, group: Group, exchange: Exchange, operands: [Value; 3]) {
    let (b, [value, operand, combine]) = (Builder::before(call), operands);
    let kind = match group {
        Group::Sub => SiteKind::SubGroupMeeting,
        Group::Work => SiteKind::WorkGroupMeeting,
    };
    let [value, operand] = [value, operand].map(|number| to_word(&b, number));
    let arguments = [entry.site(call, kind), Value::i32(exchange as u32), value, operand, combine];
    let result = entry.call_back(&b, offset_of!(Callbacks, meet), Type::int(64), &arguments);
    call.replace(if call.ty().is_void() { result } else { from_word(&b, result, call.ty()) });
}

/// A function that combines two numbers, each in the low bits of a word.
fn combining_function(module: &Module, combiner: Combiner) -> Value {
    let name =
        format!("falx.combine.{}.{}", combiner.operation as u32, combiner.number.builtin(""));
    let function = module.declare(&name, Type::int(64).function(&[Type::int(64); 2]));
    if function.is_declaration() {
        let b = Builder::at_end(function.append_block());
        let [x, y] = [0, 1].map(|n| from_word(&b, function.parameters()[n], combiner.number.ty));
        b.ret(Some(to_word(&b, combiner.combine(&b, x, y))));
    }
    function
}

fn bits_of(ty: Type) -> Type {
    Type::int(if [Type::int(64), Type::double()].contains(&ty) { 64 } else { 32 })
}

fn to_word(b: &Builder, number: Value) -> Value {
    b.resize(b.bitcast(number, bits_of(number.ty())), Type::int(64))
}

fn from_word(b: &Builder, word: Value, ty: Type) -> Value {
    b.bitcast(b.resize(word, bits_of(ty)), ty)
}
