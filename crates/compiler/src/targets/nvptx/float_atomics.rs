//! Keeps subnormal numbers in atomic additions of `float`. Outside shared memory, the instruction
//! takes them for zero, both as operands and as a result.

use super::ATOMICS;
use crate::analysis::slice;
use crate::ir::real::Real;
use crate::ir::{Builder, Opcode::*, Ordering, RmwOp, Type, Value, flow};
use crate::passes::Context;
use crate::passes::atomics::Scope;

/// From this size on, an addend makes the instruction exact. A subnormal number is less than a
/// quarter of its last place, and a sum that nearly cancels is zero or a multiple of 2⁻¹²⁶.
const SMALLEST_SAFE_EXPONENT: i32 = -101;

/// Runs after the optimiser, so that the branch hinders nothing. Only an atomic that is known to be
/// in shared memory has a work-group's scope.
pub fn keep_subnormals(Context { module, .. }: &Context) {
    for update in module.definitions().into_iter().flat_map(Value::instructions) {
        if update.is(LLVMAtomicRMW)
            && update.rmw_operation() == RmwOp::LLVMAtomicRMWBinOpFAdd
            && update.ty() == Type::float()
            && !update.has_scope((ATOMICS.scope_name)(Scope::WorkGroup))
            && !is_approximate(update.operand(1))
        {
            let old = flow::before(update, |builder| {
                let addend = Real { builder, value: update.operand(1) };
                let safe = addend.constant(2f64.powi(SMALLEST_SAFE_EXPONENT));
                let is_tiny = addend.with_intrinsic("fabs", &[]).less_than(safe);
                let is_tiny = builder.intrinsic("expect", &[is_tiny, Value::bool(false)]);
                let by_instruction = || Some(builder.copy(update, &[]));
                builder.choose(is_tiny, || Some(add_tiny(builder, update)), by_instruction)
            });
            update.replace(old.expect("both ways give one"));
        }
    }
}

/// Whether fast maths has made an addend, and so may take subnormal numbers for zero.
fn is_approximate(addend: Value) -> bool {
    let sources = slice::backward([addend], |own| own.is(LLVMPHI) || own.is(LLVMSelect));
    sources.into_iter().any(|source| source.ty().is_float() && source.allows_approximation())
}

/// Adding zero, or next to nothing, mostly changes nothing. That takes only a load, so threads that
/// do it never compete.
fn add_tiny(b: &Builder, update: Value) -> Value {
    let (address, order, bits) = (update.operand(0), update.ordering(), Type::int(32));
    let device = (ATOMICS.scope_name)(Scope::Device);
    let scope = if update.has_scope(device) { device } else { (ATOMICS.scope_name)(Scope::System) };
    let relaxed = Ordering::LLVMAtomicOrderingMonotonic;
    let first = b.make_atomic(b.load(bits, address), relaxed, scope);
    let [old] = flow::iterate(b, [first], |[old]| {
        let sum = b.binary(LLVMFAdd, b.bitcast(old, update.ty()), update.operand(1));
        let sum = b.bitcast(sum, bits);
        let exchange = || Some(b.compare_exchange([address, old, sum], [order, relaxed], scope));
        let seen = b.choose(b.equal(sum, old), || Some(old), exchange).expect("both ways give one");
        ([seen], b.not(b.equal(seen, old)))
    });
    b.bitcast(old, update.ty())
}
