//! Lets a whole work-group leave at a Rust panic.
//!
//! Rust tests every index. If the work-item that fails left alone, as after a C++ assertion, all
//! that follows a test would need a mask. After a panic results are unspecified, so each test becomes
//! one instruction outside the control flow, which widens to a test of all lanes at once.

use crate::ir::{Block, Builder, Builtin, Type, Value};
use crate::passes::faults;
use crate::passes::step::Parameters;
use falx_image::abi::Launch;

/// What a step returns after a panic. No region has this number.
pub const PANICKED: i32 = -2;

/// Replaces each branch to a failure by a call of [`Builtin::Check`].
pub fn flatten(step: Value) {
    // Each block is emptied in its turn, so all are found first.
    let first_failure = |block: Block| {
        let failure = block.instructions().into_iter().find(|call| call.is_call_of(Builtin::Fault));
        Some((block, failure?.operand(0)))
    };
    for (block, site) in step.blocks().into_iter().filter_map(first_failure).collect::<Vec<_>>() {
        let check = |b: &Builder, failed| {
            let lane = b.builtin(Builtin::Lane, Type::int(64), &[]);
            b.builtin(Builtin::Check, Type::void(), &[failed, site, lane]);
        };
        block.instructions().into_iter().rev().for_each(Value::erase);
        let b = Builder::at_end(block);
        check(&b, Value::bool(true));
        b.ret(Some(Value::i32(0)));

        for from in block.predecessors() {
            let (branch, targets) = (from.terminator(), from.successors());
            let Some(condition) = branch.condition().filter(|_| targets[0] != targets[1]) else {
                continue;
            };
            let b = Builder::before(branch);
            let fails_if_true = targets[0] == block;
            check(&b, if fails_if_true { condition } else { b.not(condition) });
            b.jump(targets[usize::from(fails_if_true)]);
            branch.erase();
        }
    }
}

/// Turns each [`Builtin::Check`] into a branch. `locate` names a function that takes the step's
/// parameters, a lane and an axis, and gives that work-item's global id.
pub fn expand(step: Value, locate: &str) -> bool {
    let is_check = |call: &Value| call.is_call_of(Builtin::Check);
    let checks: Vec<_> = step.instructions().into_iter().filter(is_check).collect();
    if checks.is_empty() {
        return false;
    }
    let b = Builder::at_end(step.append_block());
    let exit = b.block();
    let details = [Type::int(32), Type::int(64)].map(|ty| b.phi(ty));
    for check in checks {
        let (rest, failed) = (check.block(), Builder::at_end(b.new_block()));
        for (value, detail) in check.arguments().into_iter().skip(1).zip(details) {
            detail.add_incoming(value, failed.block());
        }
        failed.jump(exit);
        let head = Builder::at_end(rest.split_off_head(check));
        head.branch(
            head.intrinsic("expect", &[check.operand(0), Value::bool(false)]),
            failed.block(),
            rest,
        );
        check.erase();
    }

    let [site, lane] = details;
    let id = |axis| {
        b.call_named(
            locate,
            Type::int(64),
            &[step.parameters(), vec![lane, Value::i32(axis)]].concat(),
        )
    };
    let fault = b.offset(
        Parameters::of(step).launch,
        Value::i64(std::mem::offset_of!(Launch, fault) as u64),
    );
    faults::record(&b, b.load(Type::pointer(), fault), site, [0, 1, 2].map(id));
    b.ret(Some(Type::int(32).constant(PANICKED.into())));
    true
}
