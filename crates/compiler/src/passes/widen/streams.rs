//! Speeds up *streams*: arrays in global memory that one sub-group after another walks through.
//!
//! Those that are read are prefetched, because hardware prefetchers stop at each page. Those that
//! are only written go past the caches when the launch is too large for them, which saves reading
//! each line before it is overwritten.

use super::memory::Pattern;
use super::{Emitter, Plan};
use crate::analysis::cost;
use crate::ir::{Builtin, IntPredicate, Opcode, Ordering, Type, Value};
use crate::passes::step::Parameters;
use std::collections::{HashMap, HashSet};

const LINE: u64 = 64;

#[derive(Default)]
pub struct Streams {
    /// One load of each stream, with the bytes that each work-item moves it on by.
    prefetched: HashMap<Value, u64>,
    bypassing: HashSet<Value>,
    /// What each work-item adds to the memory that the launch touches.
    item_bytes: u64,
}

impl Plan<'_> {
    /// For a step whose lanes the next step's continue.
    pub fn find_streams(&mut self) {
        let closure = Parameters::of(self.function).closure;
        let (mut streams, mut rows, mut arrays) =
            (Streams::default(), HashSet::new(), HashSet::new());
        let (mut stores, mut in_loops) = (Vec::new(), Vec::new());
        for (number, block) in self.cfg.blocks.iter().enumerate() {
            for access in block.instructions() {
                let Some(Pattern::Spaced(spacing @ 1..)) = self.pattern(access) else { continue };
                let (address, ty) = access.access().expect("it has a pattern");
                let array = address.origin();
                let bytes = spacing as u64 * self.module.size_of(ty);
                if !array.is_captured_in(closure) {
                    continue;
                } else if self.cfg.loop_of[number].is_some() {
                    if access.is(Opcode::LLVMLoad)
                        && rows.insert(self.module.split_offset(address).0)
                    {
                        in_loops.push((access, bytes));
                    }
                    continue;
                }
                streams.item_bytes += if arrays.insert(array) { bytes } else { 0 };
                if access.is(Opcode::LLVMStore) {
                    stores.push((access, array));
                } else if rows.len() < cost::cpu::MAX_PREFETCHED_STREAMS
                    && rows.insert(self.module.split_offset(address).0)
                {
                    streams.prefetched.insert(access, bytes);
                }
            }
        }

        if (1..=cost::cpu::MAX_PREFETCHED_STREAMS).contains(&in_loops.len())
            && self.context.choose("prefetch-in-loops", 1, [0]) == 1
        {
            streams.prefetched.extend(in_loops);
        }

        let instructions = self.function.instructions();
        let loads = instructions.iter().filter(|load| load.is(Opcode::LLVMLoad));
        let read: HashSet<_> = loads.map(|load| load.operand(0).origin()).collect();
        stores.retain(|(_, array)| !read.contains(array));
        let written: HashSet<_> = stores.iter().map(|&(_, array)| array).collect();
        // Stores that bypass the caches are not ordered with those that would publish them.
        let publishes = |instruction: &Value| {
            instruction.is(Opcode::LLVMFence)
                || instruction.is_atomic()
                    && instruction.ordering() != Ordering::LLVMAtomicOrderingMonotonic
        };
        if written.len() <= cost::cpu::MAX_BYPASSING_STREAMS && !instructions.iter().any(publishes)
        {
            streams.bypassing = stores.into_iter().map(|(store, _)| store).collect();
        }
        self.streams = streams;
    }
}

impl Emitter<'_> {
    /// Fetches what `load` will read some sub-groups from now. `near` is its address, or one beside it.
    pub(super) fn prefetch(&self, load: Value, near: Value) {
        let Some(&bytes) = self.plan.streams.prefetched.get(&load) else { return };
        for offset in (0..bytes * u64::from(self.plan.lanes)).step_by(LINE as usize) {
            let ahead =
                self.b.offset(self.base(near), Value::i64(cost::cpu::STREAM_AHEAD_BYTES + offset));
            self.b.prefetch(ahead);
        }
    }

    /// Writes `data` for `store` at `address` without gaps: past the caches where that pays, and else
    /// by `cached`.
    pub(super) fn stream_out(
        &self,
        store: Value,
        address: Value,
        data: Value,
        cached: impl FnOnce() -> Option<Value>,
    ) {
        /// The least that the instructions need. Whole lines are gathered in the fill buffers.
        const ALIGN: u64 = 16;
        let Emitter { plan, b, .. } = self;
        if !plan.streams.bypassing.contains(&store)
            || !self.mask.is_constant()
            || plan.module.size_of(data.ty()) < ALIGN
        {
            cached();
            return;
        }
        let cache = b.builtin(Builtin::CacheBytes, Type::int(64), &[]);

        let room = b.binary(Opcode::LLVMUDiv, cache, Value::i64(plan.streams.item_bytes));
        let launch = Parameters::of(b.block().function()).launch;
        let extent = |axis: u64| b.load(Type::int(64), b.offset(launch, Value::i64(8 * axis)));
        let items = b.mul(b.mul(extent(0), extent(1)), extent(2));
        // In a launch that fits, no address passes the test.
        let is_large = b.compare(IntPredicate::LLVMIntUGT, items, room);
        let low_bits = b.select(is_large, Value::i64(ALIGN - 1), Value::i64(u64::MAX));
        let place = b.and(b.cast(Opcode::LLVMPtrToInt, address, Type::int(64)), low_bits);
        let bypass = || {
            // Without a difference in kind, LLVM would merge the two stores and drop the hint.
            let piece = (ALIGN / plan.module.size_of(data.ty().scalar())) as u32;
            for first in (0..data.ty().lanes()).step_by(piece as usize) {
                let part = b.shuffle(data, data.ty().poison(), first..first + piece);
                let at = b.index(data.ty().scalar(), address, &[Value::i64(first.into())]);
                b.store(b.bitcast(part, Type::int(64).vector(2)), at)
                    .aligned(ALIGN as u32)
                    .bypass_caches();
            }
            None
        };
        b.choose(b.equal(place, Value::i64(0)), bypass, cached);
    }
}
