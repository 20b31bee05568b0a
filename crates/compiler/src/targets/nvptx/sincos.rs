//! Computes the sine and the cosine of one angle together, which reduces the angle once.

use crate::ir::{Builder, Value, builtins};
use crate::passes::{Context, maths::PREFIX};

pub fn pair(Context { module, .. }: &Context) {
    for suffix in ["", "f"] {
        for sine in module.calls(&format!("{PREFIX}sin{suffix}")) {
            let (angle, name) = (sine.operand(0), format!("{PREFIX}cos{suffix}"));
            let is_cosine = |call: &Value| {
                call.callee_name().as_ref() == Some(&name) && call.operand(0) == angle
            };
            let beside = sine.block().instructions();
            let Some(cosine) = beside.iter().copied().find(is_cosine) else { continue };
            let first = beside.into_iter().find(|&i| i == sine || i == cosine);
            let b = Builder::before(first.expect("both are in the block"));
            let both = format!("{PREFIX}sin_and_cos{suffix}");
            let both = b.call_named(&both, angle.ty().array(2), &[angle]);
            both.callee().inspect(|function| _ = function.add_attributes(builtins::PURE));
            let results = [0, 1].map(|index| b.extract(both, index));
            sine.replace(results[0]);
            cosine.replace(results[1]);
        }
    }
}
