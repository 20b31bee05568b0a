//! Computes functions of vectors of `half` as vectors of `float`.
//!
//! For x86, LLVM does that itself only for arithmetic, and these a lane at a time. The results are the same.

use crate::ir::{Builder, Module, Opcode::*, Type, Value};

const FUNCTIONS: [&str; 12] = [
    "ceil",
    "floor",
    "maximumnum",
    "maxnum",
    "minimumnum",
    "minnum",
    "nearbyint",
    "rint",
    "round",
    "roundeven",
    "sqrt",
    "trunc",
];

/// Runs just before code generation, because the optimiser would undo it.
pub fn promote(module: &Module) {
    module
        .declarations()
        .into_iter()
        .flat_map(Value::calls)
        .for_each(|call| _ = promote_call(call));
}

fn promote_call(call: Value) -> Option<()> {
    let ty = Some(call.ty()).filter(|ty| ty.is_vector() && ty.scalar() == Type::half())?;
    let name = call.intrinsic_name().filter(|name| FUNCTIONS.contains(&&**name))?;
    let (b, wide) = (Builder::before(call), Type::float().vector(ty.lanes()));
    let arguments: Vec<_> =
        call.arguments().into_iter().map(|x| b.cast(LLVMFPExt, x, wide)).collect();
    call.replace(b.cast(LLVMFPTrunc, b.intrinsic(&name, &arguments), ty));
    Some(())
}
