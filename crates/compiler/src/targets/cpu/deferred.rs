//! Gathers a thread's atomic updates in a table, and makes them when it has run its work-groups.
//!
//! Counters and histograms then cost one locked instruction for each address, instead of one for each
//! work-item. Nothing can tell, as long as the updates are relaxed, their results are unused, and
//! the kernel does not look at that memory after them. Floating-point terms are not summed in the
//! table but listed, and are added one by one to what is in memory, so each rounds as it would have.

use super::demote_atomics;
use crate::analysis::cfg;
use crate::analysis::provenance::Region;
use crate::analysis::slice;
use crate::ir::{Block, Builder, Builtin, Module, Opcode, Ordering, RmwOp, Type, Value};
use crate::passes::Context;
use crate::passes::step::{Parameters, SLOT_BYTES};
use std::collections::BTreeSet;

/// The table follows the exchange slots in the frame. It has the number of its newest entry, the
/// number of each slot's entry, and the entries. Entry 0 has no address.
const INDEX: u64 = SLOT_BYTES + 16;
/// The entries' share of the frame. An address that finds its slot taken puts the other out.
const ENTRY_ROOM: u64 = 1 << 16;
/// An entry with a list has an address, the number of terms, and from here on the terms. Any other has
/// an address and one operand.
const TERMS: u64 = 16;
const LIST_BYTES: u64 = 128;

/// A kernel's updates, which all have one operation and one type.
#[derive(Clone, Copy)]
pub struct Deferred {
    /// As `atomicrmw` spells it.
    operation: &'static str,
    ty: Type,
}

fn is_shared(instruction: Value) -> bool {
    instruction.is_atomic() && !instruction.is_single_threaded()
}

fn operation(atomic: Value) -> Option<&'static str> {
    use RmwOp::*;
    let can_wait = atomic.is(Opcode::LLVMAtomicRMW)
        && atomic.ordering() == Ordering::LLVMAtomicOrderingMonotonic
        && !atomic.is_volatile()
        && atomic.users().is_empty();
    Some(match can_wait.then(|| atomic.rmw_operation())? {
        LLVMAtomicRMWBinOpAdd => "add",
        LLVMAtomicRMWBinOpAnd => "and",
        LLVMAtomicRMWBinOpOr => "or",
        LLVMAtomicRMWBinOpXor => "xor",
        LLVMAtomicRMWBinOpMin => "min",
        LLVMAtomicRMWBinOpMax => "max",
        LLVMAtomicRMWBinOpUMin => "umin",
        LLVMAtomicRMWBinOpUMax => "umax",
        LLVMAtomicRMWBinOpFAdd => "fadd",
        LLVMAtomicRMWBinOpFMin => "fmin",
        LLVMAtomicRMWBinOpFMax => "fmax",
        _ => return None,
    })
}

impl Deferred {
    pub fn find(context: &Context) -> Option<Self> {
        let (work_item, provenance) = (context.work_item(), context.provenance());
        let closure = work_item.parameters()[0];
        let updates: Vec<_> =
            work_item.instructions().into_iter().filter(|&i| is_shared(i)).collect();
        let own = Self { operation: operation(*updates.first()?)?, ty: updates[0].ty() };
        let regions = |address| provenance.of(address);
        let is_alike = |&atomic: &Value| {
            let is_global = atomic.operand(0).origin().is_captured_in(closure);
            operation(atomic) == Some(own.operation) && atomic.ty() == own.ty && is_global
        };
        let is_word = [4, 8].contains(&context.module.size_of(own.ty));
        (is_word && updates.iter().all(is_alike)).then_some(())?;

        let updated: Option<Vec<_>> = updates.iter().map(|own| regions(own.operand(0))).collect();
        let updated: Option<BTreeSet<_>> = updated.map(|all| all.into_iter().flatten().collect());
        let is_elsewhere = |region: &Region| {
            !region.is_allocation() || updated.as_ref().is_some_and(|own| !own.contains(region))
        };
        let is_blind = |instruction: Value| match instruction.access() {
            // A work-item that polls may be waiting for an answer to its update.
            Some((address, _)) => {
                let is_apart = regions(address).is_some_and(|all| all.iter().all(is_elsewhere));
                (is_apart || address.origin().is_variable()) && !instruction.is_volatile()
            }
            None => {
                let is_on_group = matches!(
                    instruction.builtin(),
                    Some(Builtin::Barrier | Builtin::Fault | Builtin::Ballot)
                ) || Builtin::EXCHANGES
                    .iter()
                    .any(|&exchange| instruction.is_call_of(exchange));
                let is_update = instruction.is(Opcode::LLVMAtomicRMW);
                !instruction.touches_memory()
                    || is_update
                    || is_on_group
                    || instruction.marks_lifetime()
            }
        };
        after(&updates).all(is_blind).then_some(())?;
        let taken = context.choose("defer", 1, [0]);
        // Threads that all updated one counter at once would be a hundred times as slow, even in a trial.
        let parts = slice::backward(updates.iter().map(|own| own.operand(0)), |_| true);
        let varies = parts
            .iter()
            .any(|part| part.is(Opcode::LLVMPHI) || part.builtin().is_some_and(Builtin::is_id));
        (context.choose("defer", taken, varies.then_some(0)) == 1).then_some(own)
    }

    fn has_lists(self) -> bool {
        self.operation == "fadd"
    }

    fn entry_bytes(self) -> u64 {
        if self.has_lists() { LIST_BYTES } else { 16 }
    }

    fn slots(self) -> u64 {
        ENTRY_ROOM / self.entry_bytes()
    }

    fn entries_start(self) -> u64 {
        INDEX + 2 * self.slots()
    }

    /// How much the table adds to the frame.
    pub fn bytes(self) -> u64 {
        self.entries_start() + self.entry_bytes() + ENTRY_ROOM - SLOT_BYTES
    }

    /// Defines `falx.defer`, and what the driver calls first and last.
    pub fn define(self, module: &Module) {
        let (ty, size) = (self.ty, module.size_of(self.ty));
        let (entries, entry) = (self.entries_start(), format!("[{} x i8]", self.entry_bytes()));
        module.link_text(&format!(
            "define void @falx.defer.begin(ptr %frame) alwaysinline {{
              %table = getelementptr i8, ptr %frame, i64 {SLOT_BYTES}
              call void @llvm.memset(ptr %table, i8 0, i64 {cleared}, i1 false)
              ret void
            }}
            define void @falx.defer(ptr %frame, ptr %address, {ty} %operand) alwaysinline {{
              %bits = ptrtoint ptr %address to i64
              %element = lshr i64 %bits, {shift}
              %lap = lshr i64 %element, {slot_bits}
              %skew = mul i64 %lap, 73
              %mixed = add i64 %element, %skew
              %hash = and i64 %mixed, {last_slot}
              %index = getelementptr i8, ptr %frame, i64 {INDEX}
              %slot = getelementptr i16, ptr %index, i64 %hash
              %number = load i16, ptr %slot
              %entries = getelementptr i8, ptr %frame, i64 {entries}
              %wide = zext i16 %number to i64
              %entry = getelementptr {entry}, ptr %entries, i64 %wide
              %holder = load ptr, ptr %entry
              %hit = icmp eq ptr %holder, %address
              br i1 %hit, label %join, label %miss
            join:
              call void @falx.defer.join(ptr %entry, {ty} %operand)
              ret void
            miss:
              call void @falx.defer.miss(ptr %frame, ptr %slot, ptr %address, {ty} %operand)
              ret void
            }}
            define internal void @falx.defer.miss(ptr %frame, ptr %slot, ptr %address,
                {ty} %operand) noinline {{
              %number = load i16, ptr %slot
              %is_free = icmp eq i16 %number, 0
              %count = getelementptr i8, ptr %frame, i64 {SLOT_BYTES}
              %newest = load i16, ptr %count
              %next = add i16 %newest, 1
              %own = select i1 %is_free, i16 %next, i16 %number
              %entries = getelementptr i8, ptr %frame, i64 {entries}
              %entry = getelementptr {entry}, ptr %entries, i16 %own
              br i1 %is_free, label %claim, label %evict
            claim:
              store i16 %next, ptr %count
              store i16 %next, ptr %slot
              br label %take
            evict:
              call void @falx.defer.publish(ptr %entry)
              br label %take
            take:
              store ptr %address, ptr %entry
              call void @falx.defer.start(ptr %entry, {ty} %operand)
              ret void
            }}
            define void @falx.defer.end(ptr %frame) alwaysinline {{
            start:
              %count = getelementptr i8, ptr %frame, i64 {SLOT_BYTES}
              %newest = load i16, ptr %count
              %entries = getelementptr i8, ptr %frame, i64 {entries}
              br label %test
            test:
              %number = phi i16 [ 1, %start ], [ %next, %publish ]
              %more = icmp ule i16 %number, %newest
              br i1 %more, label %publish, label %done
            publish:
              %entry = getelementptr {entry}, ptr %entries, i16 %number
              call void @falx.defer.publish(ptr %entry)
              %next = add i16 %number, 1
              br label %test
            done:
              ret void
            }}
            {operations}",
            cleared = entries + 8 - SLOT_BYTES,
            shift = size.ilog2(),
            slot_bits = self.slots().ilog2(),
            last_slot = self.slots() - 1,
            operations = if self.has_lists() { self.on_lists(size) } else { self.on_operands() },
        ));
        let join = module.function("falx.defer.join").expect("it was just linked");
        demote_atomics::lower_with(join, join.parameters()[0]);
    }

    /// Defines how an entry takes its first operand and a further one, and how it reaches memory.
    fn on_operands(self) -> String {
        let Self { operation, ty } = self;
        format!(
            "define internal void @falx.defer.start(ptr %entry, {ty} %operand) alwaysinline {{
              %at = getelementptr i8, ptr %entry, i64 8
              store {ty} %operand, ptr %at
              ret void
            }}
            define internal void @falx.defer.join(ptr %entry, {ty} %operand) alwaysinline {{
              %at = getelementptr i8, ptr %entry, i64 8
              atomicrmw {operation} ptr %at, {ty} %operand monotonic
              ret void
            }}
            define internal void @falx.defer.publish(ptr %entry) alwaysinline {{
              %address = load ptr, ptr %entry
              %at = getelementptr i8, ptr %entry, i64 8
              %operand = load {ty}, ptr %at
              atomicrmw {operation} ptr %address, {ty} %operand monotonic
              ret void
            }}"
        )
    }

    /// The same for terms of `size` bytes. A list is never empty.
    fn on_lists(self, size: u64) -> String {
        let (ty, bits) = (self.ty, Type::int(8 * size as u32));
        format!(
            "define internal void @falx.defer.start(ptr %entry, {ty} %term) alwaysinline {{
              %count = getelementptr i8, ptr %entry, i64 8
              store i64 1, ptr %count
              %terms = getelementptr i8, ptr %entry, i64 {TERMS}
              store {ty} %term, ptr %terms
              ret void
            }}
            define internal void @falx.defer.join(ptr %entry, {ty} %term) alwaysinline {{
            start:
              %count = getelementptr i8, ptr %entry, i64 8
              %before = load i64, ptr %count
              %is_full = icmp eq i64 %before, {most}
              br i1 %is_full, label %empty, label %append
            empty:
              call void @falx.defer.publish(ptr %entry)
              br label %append
            append:
              %place = phi i64 [ %before, %start ], [ 0, %empty ]
              %terms = getelementptr i8, ptr %entry, i64 {TERMS}
              %at = getelementptr {ty}, ptr %terms, i64 %place
              store {ty} %term, ptr %at
              %after = add i64 %place, 1
              store i64 %after, ptr %count
              ret void
            }}
            define internal void @falx.defer.publish(ptr %entry) noinline {{
            start:
              %address = load ptr, ptr %entry
              %count.at = getelementptr i8, ptr %entry, i64 8
              %count = load i64, ptr %count.at
              %terms = getelementptr i8, ptr %entry, i64 {TERMS}
              br label %try
            try:
              %old = load atomic {bits}, ptr %address monotonic, align {size}
              %first = bitcast {bits} %old to {ty}
              br label %add
            add:
              %sum = phi {ty} [ %first, %try ], [ %more, %add ]
              %place = phi i64 [ 0, %try ], [ %next, %add ]
              %at = getelementptr {ty}, ptr %terms, i64 %place
              %term = load {ty}, ptr %at
              %more = fadd {ty} %sum, %term
              %next = add i64 %place, 1
              %is_last = icmp eq i64 %next, %count
              br i1 %is_last, label %exchange, label %add
            exchange:
              %new = bitcast {ty} %more to {bits}
              %outcome = cmpxchg ptr %address, {bits} %old, {bits} %new monotonic monotonic
              %has_landed = extractvalue {{ {bits}, i1 }} %outcome, 1
              br i1 %has_landed, label %done, label %try
            done:
              ret void
            }}",
            most = (LIST_BYTES - TERMS) / size,
        )
    }

    /// Sends a step's updates to the table. This must follow widening.
    pub fn apply(self, step: Value) {
        let frame = Parameters::of(step).group_slots;
        let updates = step.instructions().into_iter().filter(|own| own.is(Opcode::LLVMAtomicRMW));
        for update in updates.filter(|&own| is_shared(own)) {
            let arguments = [frame, update.operand(0), update.operand(1)];
            Builder::before(update).call_named("falx.defer", Type::void(), &arguments);
            update.replace(self.ty.poison());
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
