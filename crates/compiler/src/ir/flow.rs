//! Builds branches and loops in the middle of a block.

use super::{Builder, IntPredicate::LLVMIntULT, Value};

/// Runs `build`, which may branch, with a builder whose code comes just before `instruction`.
pub fn before<T>(instruction: Value, build: impl FnOnce(&Builder) -> T) -> T {
    let rest = instruction.block();
    let b = Builder::at_end(rest.split_off_head(instruction));
    let result = build(&b);
    b.jump(rest);
    result
}

/// Runs `body` for as long as it returns true, and at least once. It maps one state to the next.
pub fn iterate<const N: usize>(
    b: &Builder,
    first: [Value; N],
    body: impl FnOnce([Value; N]) -> ([Value; N], Value),
) -> [Value; N] {
    let (above, head, exit) = (b.block(), b.new_block(), b.new_block());
    b.jump(head);
    b.move_to(head);
    let state = first.map(|value| b.phi(value.ty()));
    let (next, again) = body(state);
    for index in 0..N {
        state[index].add_incoming(first[index], above);
        state[index].add_incoming(next[index], b.block());
    }
    b.branch(again, head, exit);
    b.move_to(exit);
    next
}

pub fn when(b: &Builder, condition: Value, body: impl FnOnce()) {
    let body = || {
        body();
        None
    };
    b.choose(condition, body, || None);
}

/// Runs `body` for each number below `count`.
pub fn count_to(b: &Builder, count: Value, body: impl FnOnce(Value)) {
    let zero = count.ty().zero();
    when(b, b.compare(LLVMIntULT, zero, count), || {
        iterate(b, [zero], |[index]| {
            body(index);
            let next = b.add(index, count.ty().constant(1));
            ([next], b.compare(LLVMIntULT, next, count))
        });
    });
}
