//! Gathers a thread's atomic additions in a table, and makes them when it has run its work-groups.
//!
//! Counters and histograms then cost one locked instruction for each address, instead of one for each
//! work-item. Nothing can tell, as long as the additions are relaxed, their results are unused, and
//! they are the last that the kernel does with global memory.

use crate::analysis::cfg;
use crate::ir::{Block, Builder, Builtin, Module, Opcode, Ordering, RmwOp, Type, Value};
use crate::passes::step::{Parameters, SLOT_BYTES};

/// The table has a slot for each address modulo this many integers. An address that finds its slot
/// taken is added to at once.
const SLOTS: u64 = 1024;
/// The table follows the exchange slots in the frame. It has the number of its newest entry, the
/// number of each slot's entry, and the entries: an address and a sum. Entry 0 has no address.
const INDEX: u64 = SLOT_BYTES + 16;
const ENTRIES: u64 = INDEX + 2 * SLOTS;
const BYTES: u64 = ENTRIES + 16 * (SLOTS + 1) - SLOT_BYTES;

/// A kernel's additions, which are all of one type.
#[derive(Clone, Copy)]
pub struct Deferred(Type);

fn is_shared(instruction: Value) -> bool {
    instruction.is_atomic() && !instruction.is_single_threaded()
}

impl Deferred {
    pub fn find(work_item: Value) -> Option<Self> {
        let closure = work_item.parameters()[0];
        let additions: Vec<_> =
            work_item.instructions().into_iter().filter(|&i| is_shared(i)).collect();
        let ty = additions.first()?.ty();
        let can_wait = |&atomic: &Value| {
            atomic.is(Opcode::LLVMAtomicRMW)
                && atomic.rmw_operation() == RmwOp::LLVMAtomicRMWBinOpAdd
                && atomic.ordering() == Ordering::LLVMAtomicOrderingMonotonic
                && atomic.users().is_empty()
                && atomic.ty() == ty
                && atomic.operand(0).origin().is_captured_in(closure)
        };
        let is_blind = |instruction: Value| match instruction.access() {
            Some((address, _)) => {
                let origin = address.origin();
                let is_local = origin.is_call_of(Builtin::LocalMemory);
                origin == closure || origin.is(Opcode::LLVMAlloca) || is_local
            }
            None => {
                let is_control =
                    matches!(instruction.builtin(), Some(Builtin::Barrier | Builtin::Fault));
                !instruction.touches_memory() || is_shared(instruction) || is_control
            }
        };
        let is_deferred = additions.iter().all(can_wait) && [32, 64].contains(&ty.bits());
        (is_deferred && after(&additions).all(is_blind)).then_some(Self(ty))
    }

    /// How much the table adds to the frame.
    pub fn bytes(self) -> u64 {
        BYTES
    }

    /// Defines `falx.defer`, and what the driver calls first and last.
    pub fn define(self, module: &Module) {
        let ty = self.0;
        module.link_text(&format!(
            "define void @falx.defer.begin(ptr %frame) alwaysinline {{
              %table = getelementptr i8, ptr %frame, i64 {SLOT_BYTES}
              call void @llvm.memset(ptr %table, i8 0, i64 {cleared}, i1 false)
              ret void
            }}
            define void @falx.defer(ptr %frame, ptr %address, {ty} %amount) alwaysinline {{
              %bits = ptrtoint ptr %address to i64
              %element = lshr i64 %bits, {shift}
              %hash = and i64 %element, {last_slot}
              %index = getelementptr i8, ptr %frame, i64 {INDEX}
              %slot = getelementptr i16, ptr %index, i64 %hash
              %number = load i16, ptr %slot
              %entries = getelementptr i8, ptr %frame, i64 {ENTRIES}
              %wide = zext i16 %number to i64
              %entry = getelementptr [16 x i8], ptr %entries, i64 %wide
              %holder = load ptr, ptr %entry
              %hit = icmp eq ptr %holder, %address
              br i1 %hit, label %add, label %miss
            add:
              %at = getelementptr i8, ptr %entry, i64 8
              %old = load {ty}, ptr %at
              %sum = add {ty} %old, %amount
              store {ty} %sum, ptr %at
              ret void
            miss:
              call void @falx.defer.miss(ptr %frame, ptr %slot, ptr %address, {ty} %amount)
              ret void
            }}
            define internal void @falx.defer.miss(ptr %frame, ptr %slot, ptr %address, {ty} %amount) noinline {{
              %number = load i16, ptr %slot
              %is_free = icmp eq i16 %number, 0
              br i1 %is_free, label %claim, label %now
            claim:
              %count = getelementptr i8, ptr %frame, i64 {SLOT_BYTES}
              %newest = load i16, ptr %count
              %next = add i16 %newest, 1
              store i16 %next, ptr %count
              store i16 %next, ptr %slot
              %entries = getelementptr i8, ptr %frame, i64 {ENTRIES}
              %entry = getelementptr [16 x i8], ptr %entries, i16 %next
              %at = getelementptr i8, ptr %entry, i64 8
              store ptr %address, ptr %entry
              store {ty} %amount, ptr %at
              ret void
            now:
              atomicrmw add ptr %address, {ty} %amount monotonic
              ret void
            }}
            define void @falx.defer.end(ptr %frame) alwaysinline {{
            start:
              %count = getelementptr i8, ptr %frame, i64 {SLOT_BYTES}
              %newest = load i16, ptr %count
              %entries = getelementptr i8, ptr %frame, i64 {ENTRIES}
              br label %test
            test:
              %number = phi i16 [ 1, %start ], [ %next, %add ]
              %more = icmp ule i16 %number, %newest
              br i1 %more, label %add, label %done
            add:
              %entry = getelementptr [16 x i8], ptr %entries, i16 %number
              %at = getelementptr i8, ptr %entry, i64 8
              %address = load ptr, ptr %entry
              %sum = load {ty}, ptr %at
              atomicrmw add ptr %address, {ty} %sum monotonic
              %next = add i16 %number, 1
              br label %test
            done:
              ret void
            }}",
            cleared = ENTRIES + 16 - SLOT_BYTES,
            shift = (ty.bits() / 8).ilog2(),
            last_slot = SLOTS - 1,
        ));
    }

    /// Sends a step's additions to the table. This must follow widening.
    pub fn apply(self, step: Value) {
        let frame = Parameters::of(step).group_slots;
        for addition in step.instructions().into_iter().filter(|&i| is_shared(i)) {
            let arguments = [frame, addition.operand(0), addition.operand(1)];
            Builder::before(addition).call_named("falx.defer", Type::void(), &arguments);
            addition.replace(self.0.poison());
        }
    }
}

/// Every instruction that can run after one of `instructions`.
fn after(instructions: &[Value]) -> impl Iterator<Item = Value> {
    let blocks =
        cfg::reach(instructions.iter().flat_map(|i| i.block().successors()), Block::successors);
    let rest_of_block = |first: &Value| std::iter::successors(first.next(), |i| i.next());
    instructions
        .iter()
        .flat_map(rest_of_block)
        .chain(blocks.into_iter().flat_map(|b| b.instructions()))
}
