//! Splits a function at its barriers, so that it can leave at each and come back later.
//!
//! A target says where the values that cross a barrier wait, what leaving means, and how to come
//! back.

use crate::analysis::liveness::live_in;
use crate::ir::{Block, Builder, Builtin, Opcode, Value};
use std::collections::{HashMap, HashSet};

pub fn all(function: Value) -> Vec<Value> {
    function.instructions().into_iter().filter(|call| call.is_call_of(Builtin::Barrier)).collect()
}

/// Where a barrier was.
struct Cut {
    /// The function leaves at the end of this block.
    before: Block,
    /// It comes back here. Nothing leads to it until the target sees to that.
    resume: Block,
}

/// The cuts of one function, which are known by their numbers.
pub struct Cuts {
    cuts: Vec<Cut>,
    /// By the block in which both sides of a cut go on.
    numbers: HashMap<Block, usize>,
}

impl Cuts {
    /// Erases the `barriers`, which may be any instructions.
    pub fn at(barriers: &[Value]) -> Self {
        let (mut cuts, mut numbers) = (Vec::new(), HashMap::new());
        for &barrier in barriers {
            // The second split gives `after` a block of its own, which later splits leave alone.
            let rest = barrier.block();
            let [before, after] = [(); 2].map(|()| {
                let head = rest.split_off_head(barrier);
                Builder::at_end(head).jump(rest);
                head
            });
            barrier.erase();
            let resume = rest.function().append_block();
            Builder::at_end(resume).jump(after);
            numbers.insert(after, cuts.len());
            cuts.push(Cut { before, resume });
        }
        Self { cuts, numbers }
    }

    /// The cuts after which `value` is still needed.
    pub fn crossed_by(&self, value: Value) -> Vec<usize> {
        let mut crossed: Vec<_> =
            live_in(value).iter().filter_map(|block| self.numbers.get(block).copied()).collect();
        crossed.sort_unstable();
        crossed
    }

    /// Copies a variable of [`demote`]'s to `place` on leaving at some cuts.
    pub fn save(&self, variable: Value, crossed: &[usize], place: Value, align: u32) {
        for &cut in crossed {
            let b = Builder::before(self.cuts[cut].before.terminator());
            b.store(b.load(variable.allocated_type(), variable), place).aligned(align);
        }
    }

    /// Copies it from `place` on coming back.
    pub fn restore(&self, variable: Value, crossed: &[usize], place: Value, align: u32) {
        for &cut in crossed {
            let b = Builder::before(self.cuts[cut].resume.terminator());
            b.store(b.load(variable.allocated_type(), place).aligned(align), variable);
        }
    }

    /// Has `leave` end the code before each cut, and returns the blocks to come back to.
    pub fn finish(self, leave: impl Fn(usize, &Builder)) -> Vec<Block> {
        for (number, cut) in self.cuts.iter().enumerate() {
            cut.before.terminator().erase();
            leave(number, &Builder::at_end(cut.before));
        }
        self.cuts.into_iter().map(|cut| cut.resume).collect()
    }
}

/// Makes every use of `value` go through a new stack variable, which is returned.
pub fn demote(value: Value) -> Value {
    let users: HashSet<_> = value.users().into_iter().collect();
    let after = match value.is(Opcode::LLVMPHI) {
        true => Builder::at_start(value.block()),
        false => Builder::before(value.next().expect("a terminator has no value")),
    };
    let variable = after.variable(value.ty());
    let mut at_ends = HashMap::new();
    let mut loads = Vec::new();
    for user in users {
        for (index, _) in user.operands().into_iter().enumerate().filter(|(_, v)| *v == value) {
            loads.push((user, index));
        }
    }
    after.store(value, variable);
    for (user, index) in loads {
        let load = |before| Builder::before(before).load(value.ty(), variable);
        user.set_operand(
            index,
            match user.is(Opcode::LLVMPHI) {
                true => {
                    let from = user.incoming()[index].1;
                    *at_ends.entry(from).or_insert_with(|| load(from.terminator()))
                }
                false => load(user),
            },
        );
    }
    variable
}
