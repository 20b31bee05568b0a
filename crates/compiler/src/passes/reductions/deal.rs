//! Deals the indices of a reduction's range out to the work-items of a much smaller launch.
//!
//! Each sub-group takes *tiles*: runs of consecutive indices, one for each of its work-items. Trip
//! counts are the same for all work-items, which keeps the loops free of masks.

use super::Callback;
use crate::analysis::cost;
use crate::ir::{Builder, Builtin, IntPredicate::LLVMIntULT, Module, Opcode::*, Type, Value, flow};

pub fn expand(module: &Module) {
    for call in module.calls_of(Builtin::Deal) {
        let [dimensions, rows, columns, contiguous, _, _] = call.arguments()[..] else {
            continue;
        };
        flow::before(call, |b| {
            let dealer = Dealer::new(b, b.not(b.equal(contiguous, Value::i32(0))));
            let visit = |row, column| Callback::of(call).call(b, [row, column]);
            match dimensions.as_int() {
                Some(1) => dealer.line(columns, &|index| visit(Value::i64(0), index)),
                _ => dealer.rows(rows, columns, &visit),
            }
        });
        call.erase();
    }
}

struct Dealer<'a> {
    b: &'a Builder,
    /// Whether a sub-group's tiles are adjacent, which suits a CPU's caches, or are interleaved
    /// with those of the others, which suits a GPU's.
    contiguous: Value,
    worker: Value,
    workers: Value,
    /// The size of a tile.
    lanes: Value,
    /// The number of the sub-group in the launch.
    sub_group: Value,
}

impl<'a> Dealer<'a> {
    fn new(b: &'a Builder, contiguous: Value) -> Self {
        let along = |builtin| b.builtin(builtin, Type::int(64), &[Value::i32(0)]);
        let position = |builtin| b.resize(b.position(builtin), Type::int(64));
        let earlier = b.mul(along(Builtin::GroupId), position(Builtin::SubGroupCount));
        Self {
            b,
            contiguous,
            worker: along(Builtin::GlobalId),
            workers: along(Builtin::GlobalSize),
            lanes: b.intrinsic(
                "umin",
                &[position(Builtin::SubGroupMaxSize), along(Builtin::LocalSize)],
            ),
            sub_group: b.add(earlier, position(Builtin::SubGroupId)),
        }
    }

    fn line(&self, count: Value, visit: &dyn Fn(Value)) {
        let &Self { b, contiguous, worker, workers, lanes, sub_group } = self;
        let (one, adjacent) = (Value::i64(1), Value::i64(cost::gpu::ADJACENT_TILES));
        let trips = b.binary(LLVMUDiv, count, workers);
        let run = b.select(contiguous, trips, adjacent);
        let runs = b.select(contiguous, one, b.binary(LLVMUDiv, trips, adjacent));
        let first = b.add(worker, b.mul(b.mul(sub_group, b.sub(run, one)), lanes));
        flow::count_to(b, runs, |turn| {
            let start = b.add(first, b.mul(b.mul(turn, run), workers));
            flow::count_to(b, run, |tile| visit(b.add(start, b.mul(tile, lanes))));
        });
        // Written so, its few rounds are not unrolled.
        flow::iterate(b, [b.mul(runs, run)], |[trip]| {
            let (index, next) = (b.add(b.mul(trip, workers), worker), b.add(trip, one));
            flow::when(b, b.compare(LLVMIntULT, index, count), || visit(index));
            ([next], b.not(b.compare(LLVMIntULT, trips, next)))
        });
    }

    fn rows(&self, rows: Value, columns: Value, visit: &dyn Fn(Value, Value)) {
        let &Self { b, lanes, .. } = self;
        let lane = b.sub(self.worker, b.mul(self.sub_group, lanes));
        let split = |index, by| (b.binary(LLVMUDiv, index, by), b.binary(LLVMURem, index, by));
        let across_rows = || {
            let count = b.mul(rows, columns);
            self.tiles(self.divide_up(count, lanes), &|tile| {
                let index = b.add(b.mul(tile, lanes), lane);
                flow::when(b, b.compare(LLVMIntULT, index, count), || {
                    let (row, column) = split(index, columns);
                    visit(row, column);
                });
            });
            None
        };
        // Only a sub-group divides then, and not each work-item.
        let within_rows = || {
            let in_row = self.divide_up(columns, lanes);
            self.tiles(b.mul(rows, in_row), &|tile| {
                let (row, place) = split(tile, in_row);
                let column = b.add(b.mul(place, lanes), lane);
                flow::when(b, b.compare(LLVMIntULT, column, columns), || visit(row, column));
            });
            None
        };
        b.choose(b.compare(LLVMIntULT, columns, lanes), across_rows, within_rows);
    }

    /// Visits the sub-group's share of `count` tiles.
    fn tiles(&self, count: Value, visit: &dyn Fn(Value)) {
        let &Self { b, sub_group, .. } = self;
        let sub_groups = b.binary(LLVMUDiv, self.workers, self.lanes);
        let trips = self.divide_up(count, sub_groups);
        flow::count_to(b, trips, |trip| {
            let (adjacent, spread) =
                (b.add(b.mul(sub_group, trips), trip), b.add(b.mul(trip, sub_groups), sub_group));
            let tile = b.select(self.contiguous, adjacent, spread);
            flow::when(b, b.compare(LLVMIntULT, tile, count), || visit(tile));
        });
    }

    fn divide_up(&self, x: Value, y: Value) -> Value {
        self.b.binary(LLVMUDiv, self.b.sub(self.b.add(x, y), Value::i64(1)), y)
    }
}
