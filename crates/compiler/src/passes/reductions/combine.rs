//! Reductions and scans over a group, with any operation on any type.
//!
//! The operands keep their order, so the operation need not commute, and it needs no identity. Each
//! sub-group scans its lanes by doubling. In a work-group, every work-item then goes through the totals
//! of all the sub-groups.

use super::Callback;
use crate::ir::IntPredicate::{LLVMIntNE, LLVMIntULE, LLVMIntULT};
use crate::ir::builtins::Number;
use crate::ir::{Builder, Builtin, Module, Opcode::*, Type, Value, flow};

// `builtin::span`.
const WORK_GROUP: i64 = 1;
const RUN_OF_LANES: i64 = 2;
const ANY_LANES: i64 = 3;
// `builtin::collective`.
const REDUCE: i64 = 0;
const EXCLUSIVE_SCAN: i64 = 2;

pub fn expand(module: &Module) {
    for call in module.calls_of(Builtin::Combine) {
        let [span, what, members, run, slots, value, size, align, _, _] = call.arguments()[..]
        else {
            continue;
        };
        let [Some(span), Some(what), Some(slots), Some(size), Some(align)] =
            [span, what, slots, size, align].map(Value::as_int)
        else {
            continue;
        };
        flow::before(call, |b| {
            let members = (span >= RUN_OF_LANES).then_some(members);
            let group = Group { b, site: call, size: size as u64, align: align as u32, members };
            let own = group.variable();
            b.copy_bytes(own, value, group.size);
            let lanes = match span {
                RUN_OF_LANES => group.scan_run(own, run),
                ANY_LANES => group.scan_any(own),
                _ => group.scan_sub_group(own),
            };
            let result = match what {
                REDUCE if span == WORK_GROUP => group.among_sub_groups(own, slots as u32).1,
                REDUCE => group.shuffle(own, lanes.last),
                _ => {
                    let scanned = if what == EXCLUSIVE_SCAN {
                        group.shuffle(own, lanes.previous)
                    } else {
                        own
                    };
                    if span == WORK_GROUP {
                        let before = group.among_sub_groups(own, slots as u32).0;
                        group.continue_from(before, scanned, what == EXCLUSIVE_SCAN);
                    }
                    scanned
                }
            };
            b.copy_bytes(value, result, group.size);
        });
        call.erase();
    }
}

/// The work-items of one call. Values are addresses of variables.
struct Group<'a> {
    b: &'a Builder,
    site: Value,
    size: u64,
    align: u32,
    /// The mask of their lanes, if they are only some of a sub-group.
    members: Option<Value>,
}

/// The lanes of two other members. The first member has any as its previous one.
struct Lanes {
    previous: Value,
    last: Value,
}

impl Group<'_> {
    fn word(&self) -> Number {
        Number { ty: Type::int(if self.align >= 8 { 64 } else { 32 }), signed: false }
    }

    fn words(&self) -> u64 {
        self.size.div_ceil((self.word().ty.bits() / 8).into())
    }

    /// Room for a value, in whole words.
    fn variable(&self) -> Value {
        self.b.variable(self.word().ty.array(self.words())).aligned(self.align.max(4))
    }

    fn builtin(&self, builtin: Builtin, number: Number, arguments: &[Value]) -> Value {
        let call = self.b.builtin_for(builtin, number, arguments);
        call.set_location_of(self.site);
        call
    }

    /// Passes each word of a value through `exchange`. Padding travels as any bits.
    fn exchange(&self, value: Value, exchange: impl Fn(Value) -> Value) -> Value {
        let (b, word, result) = (self.b, self.word().ty, self.variable());
        flow::count_to(b, Value::i64(self.words()), |index| {
            let own = b.freeze(b.load(word, b.index(word, value, &[index])));
            b.store(exchange(own), b.index(word, result, &[index]));
        });
        result
    }

    fn shuffle_word(&self, number: Number, word: Value, from: Value) -> Value {
        match self.members {
            Some(members) => self.builtin(Builtin::MaskedShuffle, number, &[members, word, from]),
            None => self.builtin(Builtin::Shuffle, number, &[word, from]),
        }
    }

    fn shuffle(&self, value: Value, from: Value) -> Value {
        self.exchange(value, |word| self.shuffle_word(self.word(), word, from))
    }

    /// Puts `earlier` in front of `value`, and spoils it.
    fn prepend(&self, earlier: Value, value: Value) {
        Callback::of(self.site).call(self.b, [earlier, value]);
        self.b.copy_bytes(value, earlier, self.size);
    }

    /// Calls `step` with 1, 2, 4 and so on below `count`. It maps one state to the next.
    fn doubling(&self, count: Value, first: Value, step: impl FnOnce(Value, Value) -> Value) {
        let (b, one) = (self.b, Value::i32(1));
        flow::when(b, b.compare(LLVMIntULT, one, count), || {
            flow::iterate(b, [one, first], |[distance, state]| {
                let next = [b.add(distance, distance), step(distance, state)];
                (next, b.compare(LLVMIntULT, next[0], count))
            });
        });
    }

    /// Scans `count` consecutive lanes, among which this work-item has a `rank`, and gives the lane before.
    fn scan_consecutive(&self, value: Value, rank: Value, count: Value) -> Value {
        let (b, lane) = (self.b, self.b.position(Builtin::SubGroupLocalId));
        let back = |distance| b.intrinsic("usub.sat", &[lane, distance]);
        self.doubling(count, Value::i32(0), |distance, unused| {
            let earlier = self.shuffle(value, back(distance));
            flow::when(b, b.compare(LLVMIntULE, distance, rank), || self.prepend(earlier, value));
            unused
        });
        back(Value::i32(1))
    }

    fn scan_sub_group(&self, value: Value) -> Lanes {
        let [lane, size, most] =
            [Builtin::SubGroupLocalId, Builtin::SubGroupSize, Builtin::SubGroupMaxSize]
                .map(|builtin| self.b.position(builtin));
        Lanes {
            previous: self.scan_consecutive(value, lane, most),
            last: self.b.sub(size, Value::i32(1)),
        }
    }

    /// For members that are an aligned run of `length` lanes.
    fn scan_run(&self, value: Value, length: Value) -> Lanes {
        let (b, lane) = (self.b, self.b.position(Builtin::SubGroupLocalId));
        let rank = b.binary(LLVMURem, lane, length);
        let last = b.add(b.sub(lane, rank), b.sub(length, Value::i32(1)));
        Lanes { previous: self.scan_consecutive(value, rank, length), last }
    }

    /// For any members. Each finds the one twice as far back by asking the one that it has just read.
    fn scan_any(&self, value: Value) -> Lanes {
        let (b, members) = (self.b, self.members.expect("it is some of a sub-group"));
        let (int, one) = (Type::int(32), Value::i64(1));
        let lane = b.position(Builtin::SubGroupLocalId);
        let highest = |mask| {
            let zeros = b.call_named("llvm.ctlz.i64", Type::int(64), &[mask, Value::bool(false)]);
            b.sub(Value::i32(63), b.resize(zeros, int))
        };
        let population = |mask| b.resize(b.intrinsic("ctpop", &[mask]), int);
        let below = b.and(members, b.sub(b.binary(LLVMShl, one, b.resize(lane, one.ty())), one));
        let previous = b.select(b.equal(below, Value::i64(0)), lane, highest(below));
        let rank = population(below);
        self.doubling(population(members), previous, |distance, from| {
            let earlier = self.shuffle(value, from);
            let further = self.shuffle_word(Number { ty: int, signed: false }, from, from);
            flow::when(b, b.compare(LLVMIntULE, distance, rank), || self.prepend(earlier, value));
            further
        });
        Lanes { previous, last: highest(members) }
    }

    /// From the inclusive scan of each sub-group: the combination of those before this one, if there are
    /// any, and that of all. Totals go through so many `slots` of local memory, or else through broadcasts.
    fn among_sub_groups(&self, scanned: Value, slots: u32) -> (Value, Value) {
        let b = self.b;
        let [own, count] =
            [Builtin::SubGroupId, Builtin::SubGroupCount].map(|builtin| b.position(builtin));
        let (before, all, zero, one) =
            (self.variable(), self.variable(), Value::i32(0), Value::i32(1));
        let take = |sub_group, total| {
            flow::when(b, b.equal(sub_group, own), || _ = b.copy_bytes(before, all, self.size));
            Callback::of(self.site).call(b, [all, total]);
        };
        let start = |total| {
            b.copy_bytes(all, total, self.size);
            b.copy_bytes(before, total, self.size);
        };
        if slots == 0 {
            let total = |sub_group| self.broadcast_from_last_of(sub_group, scanned);
            start(total(zero));
            flow::count_to(b, b.sub(count, one), |earlier| {
                let sub_group = b.add(earlier, one);
                take(sub_group, total(sub_group));
            });
            return (before, all);
        }

        let [bytes, align] = [u64::from(slots) * self.size, self.align.into()].map(Value::i64);
        let memory = b.builtin(Builtin::GroupLocal, Type::pointer(), &[bytes, align]);
        let slot =
            |index| b.offset(memory, b.mul(b.resize(index, Type::int(64)), Value::i64(self.size)));
        let is_last = b.equal(
            b.add(b.position(Builtin::SubGroupLocalId), one),
            b.position(Builtin::SubGroupSize),
        );
        let slots = Value::i32(slots);
        flow::iterate(b, [zero], |[first]| {
            let is_writer = b.and(is_last, b.compare(LLVMIntULT, b.sub(own, first), slots));
            flow::when(b, is_writer, || {
                _ = b.copy_bytes(slot(b.sub(own, first)), scanned, self.size)
            });
            super::barrier(b, self.site);
            let is_first = b.equal(first, zero);
            flow::when(b, is_first, || start(memory));
            let (skipped, filled) =
                (b.resize(is_first, zero.ty()), b.intrinsic("umin", &[slots, b.sub(count, first)]));
            flow::count_to(b, b.sub(filled, skipped), |index| {
                let index = b.add(index, skipped);
                take(b.add(first, index), slot(index));
            });
            super::barrier(b, self.site);
            let next = b.add(first, slots);
            ([next], b.compare(LLVMIntULT, next, count))
        });
        (before, all)
    }

    fn broadcast_from_last_of(&self, sub_group: Value, value: Value) -> Value {
        let (b, one) = (self.b, Value::i32(1));
        let size = |axis| b.builtin(Builtin::LocalSize, Type::int(64), &[Value::i32(axis)]);
        let items = b.resize(b.mul(b.mul(size(0), size(1)), size(2)), one.ty());
        let end = b.mul(b.add(sub_group, one), b.position(Builtin::SubGroupMaxSize));
        let from = b.sub(b.intrinsic("umin", &[end, items]), one);
        self.exchange(value, |word| {
            self.builtin(Builtin::Broadcast, self.word(), &[super::work_group(), word, from])
        })
    }

    /// Turns a sub-group's scan into the work-group's.
    fn continue_from(&self, before: Value, scanned: Value, is_exclusive: bool) {
        let (b, zero) = (self.b, Value::i32(0));
        flow::when(b, b.compare(LLVMIntNE, b.position(Builtin::SubGroupId), zero), || {
            let is_first = b.equal(b.position(Builtin::SubGroupLocalId), zero);
            let has_own = if is_exclusive { b.not(is_first) } else { Value::bool(true) };
            flow::when(b, has_own, || Callback::of(self.site).call(b, [before, scanned]));
            b.copy_bytes(scanned, before, self.size);
        });
    }
}
