//! Sub-groups of one work-item, which need no widening.
//!
//! This shares no code with the widening pass, so it serves as that pass's oracle in tests.

use super::widen::LANE;
use crate::builtins::Number;
use crate::ir::Value;

pub fn lower(function: Value) {
    for call in function.instructions() {
        let Some(name) = call.callee_name() else { continue };
        if name == LANE {
            call.replace(Value::i64(0));
        }
        for (family, operand) in [("shuffle", 0), ("reduce", 2), ("scan", 3)] {
            if Number::of(&name, family).is_some() {
                call.replace(call.operand(operand));
            }
        }
    }
}
