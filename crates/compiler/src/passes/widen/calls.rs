//! Widens calls of intrinsics and of maths functions.

use super::{Emitter, Plan, helpers};
use crate::analysis::uniformity::Shape;
use crate::ir::Value;

/// The intrinsics that work on vectors element by element, with how many of their arguments do.
/// The others are flags.
const ELEMENTWISE: [(usize, &str); 3] = [
    (
        1,
        "abs bitreverse bswap canonicalize ceil ctlz ctpop cttz fabs floor fptosi.sat fptoui.sat \
         is.fpclass nearbyint rint round roundeven sqrt trunc",
    ),
    (
        2,
        "copysign maximum maximumnum maxnum minimum minimumnum minnum sadd.sat scmp smax smin \
         ssub.sat uadd.sat ucmp umax umin usub.sat",
    ),
    (3, "fma fmuladd fshl fshr"),
];

impl Plan<'_> {
    /// The function that does for vectors what `call` does, and how many vectors it takes.
    pub(super) fn vector_callee(&self, call: Value) -> Option<(String, usize)> {
        let name = call.callee_name()?;
        if let Some(part) = helpers::wide_part(&name, self.lanes) {
            return Some((part, call.arguments().len()));
        }
        let Some(rest) = name.strip_prefix("llvm.") else {
            let ty = call.ty().is_float().then(|| call.ty().vector(self.lanes))?;
            return Some((self.simd.vector_function(&name, ty)?, call.arguments().len()));
        };
        ELEMENTWISE.into_iter().find_map(|(count, stems)| {
            stems.split_whitespace().find_map(|stem| {
                let types = rest.strip_prefix(stem).filter(|types| types.starts_with('.'))?;
                let types = types.replace('.', &format!(".v{}", self.lanes));
                Some((format!("llvm.{stem}{types}"), count))
            })
        })
    }
}

impl Emitter<'_> {
    pub(super) fn vector_call(
        &self,
        call: Value,
        vector: &mut dyn FnMut(Value) -> Value,
    ) -> Option<Value> {
        let (name, vectors) = self.plan.vector_callee(call)?;
        let mut arguments = call.arguments();
        if helpers::is_wide_part(&name) {
            let arguments: Vec<_> = arguments.into_iter().map(vector).chain([self.mask]).collect();
            return Some(self.b.call_named(&name, self.wide_type(call.ty()), &arguments));
        }
        for argument in &mut arguments[..vectors] {
            let is_uniform = self.shape(*argument) == Shape::UNIFORM;
            *argument = vector(*argument);
            if !name.starts_with("llvm.") && !is_uniform && argument.ty().scalar().is_float() {
                // What idle lanes hold could send a formula down its rare path.
                *argument = self.b.select(self.mask, *argument, argument.ty().real(1.0));
            }
        }
        Some(
            self.b.call_named(&name, self.wide_type(call.ty()), &arguments).with_fast_math_of(call),
        )
    }
}
