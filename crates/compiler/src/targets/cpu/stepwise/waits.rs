//! Turns barriers and collectives into waits, which the runtime settles.

use super::Entry;
use crate::Error;
use crate::analysis::cfg;
use crate::ir::builtins::Combiner;
use crate::ir::{Block, Builder, Builtin, Module, Opcode, Type, Value};
use crate::passes::collectives::{Group, not_constant};
use crate::passes::non_uniform;
use falx_image::stepwise::{Callbacks, Exchange, ItemState, SiteKind};
use std::collections::HashSet;
use std::mem::offset_of;

/// Sites are numbered in the order of the code, by which the runtime lets work-items catch up with
/// others.
pub fn expand(entry: &mut Entry) -> Result<(), Error> {
    let module = entry.module;
    let group_of = |call: Value| Group::of(call.operand(0)).ok_or_else(|| not_constant(call));
    let (zero, null) = (Value::i64(0), Type::pointer().zero());
    let mut blocks = cfg::reverse_postorder(entry.function.entry());
    let reached: HashSet<_> = blocks.iter().copied().collect();
    blocks.extend(entry.function.blocks().into_iter().filter(|block| !reached.contains(block)));
    for call in blocks.into_iter().flat_map(Block::instructions) {
        let (Some(builtin), b) = (call.builtin(), Builder::before(call)) else { continue };
        let members = || b.cast(Opcode::LLVMIntToPtr, call.operand(0), Type::pointer());
        let operand = |index| call.operand(index);
        let (group, exchange, operands) = match builtin {
            Builtin::Barrier => (group_of(call)?, Exchange::Nothing, [zero, zero, null]),
            Builtin::Shuffle => (Group::Sub, Exchange::Pick, [operand(0), operand(1), null]),
            Builtin::Broadcast => (group_of(call)?, Exchange::Pick, [operand(1), operand(2), null]),
            Builtin::Reduce | Builtin::Scan => {
                let combiner = Combiner::of(call).ok_or_else(|| not_constant(call))?;
                let (exchange, value) = match call.arguments()[2..] {
                    [value] => (Exchange::Reduce, value),
                    [inclusive, value] if inclusive.as_int() == Some(0) => {
                        (Exchange::ExclusiveScan, value)
                    }
                    [inclusive, value] if inclusive.is_constant() => {
                        (Exchange::InclusiveScan, value)
                    }
                    _ => return Err(not_constant(call)),
                };
                (
                    group_of(call)?,
                    exchange,
                    [value, combiner.identity(), combining_function(module, combiner)],
                )
            }
            Builtin::MaskedBarrier => (Group::Sub, Exchange::Ballot, [zero, zero, members()]),
            Builtin::Ballot => (Group::Sub, Exchange::Ballot, [operand(1), zero, members()]),
            Builtin::MaskedShuffle => {
                (Group::Sub, Exchange::MaskedPick, [operand(1), operand(2), members()])
            }
            _ => continue,
        };
        replace(entry, call, group, exchange, operands);
    }
    Ok(())
}

/// One work-item runs at a time, so no other is ever there by chance.
pub fn drop_active_lanes(module: &Module) {
    for call in module.calls_of(Builtin::ActiveLanes) {
        call.replace(non_uniform::own_bit(&Builder::before(call), Value::i32(1), call.ty()));
    }
}

fn replace(entry: &mut Entry, call: Value, group: Group, exchange: Exchange, operands: [Value; 3]) {
    let (b, [value, operand, combine]) = (Builder::before(call), operands);

    let kind = match group {
        Group::Sub => SiteKind::SubGroupBarrier,
        Group::Work => SiteKind::WorkGroupBarrier,
    };
    let [value, operand] = [value, operand].map(|number| to_word(&b, number));
    let arguments = [entry.site(call, kind), Value::i32(exchange as u32), value, operand, combine];
    let result = match entry.named.get("item_state") {
        Some(&item_state) => wait(&b, item_state, exchange, arguments),
        None => entry.call_back(&b, offset_of!(Callbacks, barrier), Type::int(64), &arguments),
    };
    call.replace(if call.ty().is_void() { result } else { from_word(&b, result, call.ty()) });
}

/// Leaves the arguments of [`Callbacks::barrier`] in a state, and finds the result there.
fn wait(b: &Builder, item_state: Value, exchange: Exchange, arguments: [Value; 5]) -> Value {
    let field = |offset: usize| b.offset(item_state, Value::i64(offset as u64));
    let offsets = [
        offset_of!(ItemState, at),
        offset_of!(ItemState, exchange),
        offset_of!(ItemState, value),
        offset_of!(ItemState, operand),
        offset_of!(ItemState, combine),
    ];
    let count = if exchange == Exchange::Nothing { 2 } else { offsets.len() };
    for (argument, offset) in arguments.into_iter().zip(offsets).take(count) {
        b.store(argument, field(offset));
    }
    b.builtin(Builtin::Wait, Type::void(), &arguments[..1]);
    b.load(Type::int(64), field(offset_of!(ItemState, value)))
}

/// A function that combines two numbers, each in the low bits of a word.
fn combining_function(module: &Module, combiner: Combiner) -> Value {
    let name = format!("falx.combine.{}", combiner.name());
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
