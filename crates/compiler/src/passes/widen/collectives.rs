//! Widens the built-ins through which lanes see themselves and each other.

use super::{Emitter, Wide};
use crate::analysis::uniformity::Shape;
use crate::ir::builtins::Combiner;
use crate::ir::{Builtin, Type, Value};

impl Emitter<'_> {
    /// `None` for any other instruction.
    pub(super) fn lane_builtin(&self, call: Value) -> Option<Wide> {
        let combiner = match call.builtin()? {
            Builtin::Lane => return Some(Wide::uniform(Value::i64(0))),
            Builtin::Check => return Some(Wide::uniform(self.check(call))),
            Builtin::Ballot => return Some(Wide::uniform(self.ballot(call))),
            Builtin::Shuffle => return Some(self.shuffle(call)),
            Builtin::Reduce | Builtin::Scan => Combiner::of(call)?,
            _ => return None,
        };
        let value = call.arguments().pop()?;
        Some(match self.shape(call) {
            Shape::UNIFORM => Wide::uniform(self.reduce(combiner, value)),
            _ => Wide::varying(self.scan(combiner, value)),
        })
    }

    fn ballot(&self, call: Value) -> Value {
        let (b, votes) = (&self.b, self.vector(call.operand(1)));
        let against = b.freeze(b.equal(votes, votes.ty().zero()));
        b.resize(self.bits(b.and(self.mask, b.not(against))), call.ty())
    }

    /// Checks whether any lane fails, and names the first that does.
    fn check(&self, call: Value) -> Value {
        let (b, failed) = (&self.b, call.operand(0));
        let none = Value::i64(64);
        let first_failing = || {
            let failing = self.bits(b.and(self.mask, b.freeze(self.vector(failed))));
            Some(b.intrinsic("cttz", &[b.resize(failing, Type::int(64)), Value::bool(false)]))
        };
        let shapes = &self.plan.shapes;
        let lane = if shapes.may_agree(failed) && !shapes.is_assumed(failed) {
            b.choose(self.all_compare(failed, false), || Some(none), first_failing)
        } else {
            first_failing()
        };
        let lane = lane.expect("every way gives one");
        let any = if self.shape(failed) == Shape::UNIFORM {
            self.base(failed)
        } else {
            b.not(b.equal(lane, none))
        };
        b.copy(call, &[any, call.operand(1), lane])
    }

    /// The identity, and `value` with that in the lanes that are masked off.
    fn padded(&self, combiner: Combiner, value: Value) -> (Value, Value) {
        let identity = self.b.splat(combiner.identity(), self.plan.lanes);
        (identity, self.b.select(self.mask, self.vector(value), identity))
    }

    pub(super) fn reduce(&self, combiner: Combiner, value: Value) -> Value {
        let halves = (0..self.plan.lanes.ilog2()).rev().map(|step| 1 << step);
        let last = halves.fold(self.padded(combiner, value).1, |values, half| {
            let part = |first| self.b.shuffle(values, values.ty().poison(), first..first + half);
            combiner.combine(&self.b, part(0), part(half))
        });
        self.b.extract(last, 0)
    }

    /// Inclusive.
    pub(super) fn scan(&self, combiner: Combiner, value: Value) -> Value {
        let (lanes, (identity, values)) = (self.plan.lanes, self.padded(combiner, value));
        (0..lanes.ilog2()).map(|step| 1 << step).fold(values, |values, distance| {
            let earlier = self.b.shuffle(identity, values, lanes - distance..2 * lanes - distance);
            combiner.combine(&self.b, earlier, values)
        })
    }

    fn shuffle(&self, call: Value) -> Wide {
        let (b, value, from) = (&self.b, call.operand(0), call.operand(1));
        if self.shape(value) == Shape::UNIFORM {
            return Wide::uniform(self.base(value));
        }
        let values = b.freeze(self.vector(value));
        let in_range =
            |from: Value| b.and(from, from.ty().constant(i64::from(self.plan.lanes) - 1));
        if self.shape(call) == Shape::UNIFORM {
            return Wide::uniform(b.extract_dynamic(values, in_range(self.base(from))));
        }
        let sources = self.vector(from);
        let is_fixed = sources.is_constant();
        let sources = in_range(b.freeze(sources));
        if !is_fixed && self.can_look_up() {
            return Wide::varying(self.look_up(values, sources));
        }
        let picks =
            (0..self.plan.lanes).map(|lane| b.extract_dynamic(values, b.extract(sources, lane)));
        Wide::varying(b.compose(values.ty(), picks))
    }
}
