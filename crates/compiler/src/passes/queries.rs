//! Answers what the headers ask about the target.

use super::Context;
use crate::ir::{Builtin, Value};

/// Tells whether any code is now out of reach. Later passes count barriers, and must not find those.
pub fn answer(context: &Context) -> bool {
    let Context { module, capabilities, .. } = context;
    let unrolls = capabilities.unrolls_barrier_loops;
    let drops_loops = module.answer(Builtin::Unrolls, Value::bool(unrolls)) && !unrolls;
    module.answer(Builtin::Architecture, Value::i32(capabilities.architecture)) || drops_loops
}
