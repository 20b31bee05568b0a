//! Reduces over a work-group through an array of partial results.
//!
//! Each work-item adds to the partial at its linear id modulo 64, which widens to one vector
//! operation, and the last sub-group folds them by halves. So lanes are combined once for a group and not
//! once for each sub-group, and the order of the additions is the same at every width.

use crate::ir::builtins::Combiner;
use crate::ir::{Builder, Builtin, Module, Type, Value, flow};
use crate::passes::Context;
use crate::passes::collectives::{Group, barrier};
use crate::passes::step::{PARTIALS, PARTIALS_OFFSET, RESULT_OFFSET};

/// The reductions that a kernel makes in this way.
#[derive(Default)]
pub struct Partials {
    combiners: Vec<Combiner>,
    /// A small group leaves the others at the identity.
    used: u32,
}

impl Partials {
    pub fn expand(context: &Context) -> Self {
        let items = context.group_items().unwrap_or(u32::MAX);
        let mut partials =
            Self { combiners: Vec::new(), used: items.min(PARTIALS).next_power_of_two() };
        for call in context.module.calls_of(Builtin::Reduce) {
            let suits = Group::of(call.operand(0)) == Some(Group::Work)
                && (call.ty().is_float() || items > PARTIALS);
            if let Some(combiner) = Combiner::of(call).filter(|_| suits) {
                call.replace(reduce(&Builder::before(call), combiner, call.operand(2)));
                partials.combiners.push(combiner);
            }
        }
        partials
    }

    /// Gives the functions their bodies, which have vectors and so must follow widening.
    pub fn define(&self, module: &Module) {
        for &combiner in &self.combiners {
            let (ty, mut count) = (combiner.number.ty, self.used);
            define(module, &name("clear", combiner), |b, _, partials| {
                b.store(b.splat(combiner.identity(), self.used), partials).aligned(8);
            });
            define(module, &name("fold", combiner), |b, slots, partials| {
                let mut values = b.load(ty.vector(count), partials).aligned(8);
                while count > 1 {
                    count /= 2;
                    let [low, high] =
                        [0, count].map(|first| b.shuffle(values, values, first..first + count));
                    values = combiner.combine(b, low, high);
                }
                b.store(b.extract(values, 0), b.offset(slots, Value::i64(RESULT_OFFSET)));
            });
        }
    }
}

fn name(stem: &str, combiner: Combiner) -> String {
    format!("falx.partials.{stem}.{}", combiner.name())
}

fn reduce(b: &Builder, combiner: Combiner, value: Value) -> Value {
    let (slots, sub_group, ty) =
        (b.position(Builtin::GroupSlots), b.position(Builtin::SubGroupId), value.ty());
    let call_in = |stem, which| {
        let call =
            b.call_named(&name(stem, combiner), Type::void(), &[slots, b.equal(sub_group, which)]);
        call.callee().expect("it is a call").add_attributes("convergent nounwind");
    };
    call_in("clear", Value::i32(0));
    let first =
        b.and(b.mul(sub_group, b.position(Builtin::SubGroupMaxSize)), Value::i32(PARTIALS - 1));
    let place = |from, index| b.index(ty, from, &[b.resize(index, Type::int(64))]);
    let first = place(b.offset(slots, Value::i64(PARTIALS_OFFSET)), first);
    let own = b.index(ty, first, &[b.builtin(Builtin::Lane, Type::int(64), &[])]);
    b.store(combiner.combine(b, b.load(ty, own), value), own);
    call_in("fold", b.sub(b.position(Builtin::SubGroupCount), Value::i32(1)));
    barrier(b, Group::Work);
    b.load(ty, b.offset(slots, Value::i64(RESULT_OFFSET)))
}

/// Defines a function that takes the slots and whether to do anything, if it is in use.
fn define(module: &Module, name: &str, body: impl FnOnce(&Builder, Value, Value)) {
    let Some(function) = module.function(name).filter(|own| own.is_declaration()) else { return };
    let [slots, is_due] = function.parameters()[..] else {
        unreachable!("it is called with these")
    };
    let b = Builder::at_end(function.append_block());
    flow::when(&b, is_due, || body(&b, slots, b.offset(slots, Value::i64(PARTIALS_OFFSET))));
    b.ret(None);
    function.clear_attributes();
    function.add_attributes("alwaysinline");
}
