//! Lets a checked work-item wait without a stack of its own.
//!
//! At a barrier the entry's loop goes on to the next work-item. A later call comes back to the site
//! that the work-item's state names. Its variables, and the values that it needs then, are in its
//! *frame*.

use super::Entry;
use crate::ir::{Builder, Builtin, Opcode::*, Value};
use crate::passes::barriers::{self, Cuts};
use falx_image::stepwise::ItemState;

/// The places in a frame that have been given out.
#[derive(Default)]
struct Layout {
    size: u64,
    align: u64,
}

impl Layout {
    /// The address of a new place in the running work-item's frame.
    fn add(&mut self, entry: &Entry, size: u64, align: u64) -> Value {
        let offset = self.size.next_multiple_of(align);
        (self.size, self.align) = (offset + size, self.align.max(align));
        Builder::before(entry.named["at"]).offset(entry.named["frame"], Value::i64(offset))
    }
}

/// Returns the size of a frame.
pub fn cut(entry: &Entry) -> u64 {
    let waits = entry.module.calls_of(Builtin::Wait);
    let mut layout = Layout::default();
    if !waits.is_empty() {
        move_variables(entry, &mut layout);
    }
    hoist(entry);
    if waits.is_empty() {
        return 0;
    }

    let (at, advance) = (entry.named["at"], entry.named["round.next"].block());
    let sites: Vec<_> = waits.iter().map(|wait| wait.operand(0)).collect();
    let cuts = Cuts::at(&waits);
    let outside = [entry.function.entry(), entry.named["shortcuts"].block(), at.block()];
    for value in entry.function.instructions() {
        if outside.contains(&value.block()) {
            continue;
        }
        let crossed = cuts.crossed_by(value);
        if crossed.is_empty() {
            continue;
        }
        let size = entry.module.size_of(value.ty());
        let align = size.next_power_of_two().min(16) as u32;
        let (place, variable) = (layout.add(entry, size, align.into()), barriers::demote(value));
        Builder::before(value.users()[0]).store(value, place).aligned(align);
        cuts.restore(variable, &crossed, place, align);
    }

    let jump = at.block().terminator();
    let mut cases = vec![(Value::i32(ItemState::START), at.block().successors()[0])];
    cases.extend(sites.into_iter().zip(cuts.finish(|_, b| b.jump(advance))));
    jump.erase();
    Builder::at_end(at.block()).switch(at, advance, &cases);
    layout.size.next_multiple_of(layout.align.max(1))
}

fn move_variables(entry: &Entry, layout: &mut Layout) {
    for call in entry.function.instructions() {
        if call.marks_lifetime() {
            call.erase();
        }
    }
    for variable in entry.function.instructions().into_iter().filter(|own| own.is(LLVMAlloca)) {
        let size = entry.module.variable_bytes(variable);
        variable.replace(layout.add(entry, size, variable.align().into()));
    }
}

/// Moves what is the same for all work-items out of the loop, so that none has to keep it.
fn hoist(entry: &Entry) {
    let (closure, run) = (entry.function.parameters()[0], entry.named["shortcuts"].block());
    let is_outside = |value: Value| {
        !value.is_instruction() || [entry.function.entry(), run].contains(&value.block())
    };
    let can_move = |value: Value| match value.opcode() {
        Some(LLVMLoad) => entry.module.constant_offset(value.operand(0), closure).is_some(),
        Some(LLVMGetElementPtr | LLVMICmp | LLVMSelect) => true,
        _ => value.is_cast() || value.is_binary() && !value.is_division(),
    };
    for value in entry.function.instructions() {
        if !is_outside(value) && can_move(value) && value.operands().into_iter().all(is_outside) {
            value.remove_metadata("noundef");
            Builder::before(run.terminator()).take(value);
        }
    }
}
