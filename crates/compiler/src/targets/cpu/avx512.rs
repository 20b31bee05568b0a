//! AVX-512's instructions for the steps of a formula that take many others without them.

use super::vector_maths::by_register;
use crate::ir::real::{Int, Real};
use crate::ir::{Type, Value};
use crate::passes::maths::TABLE_LENGTH;

const REGISTER_BITS: u32 = 512;
/// Has an instruction round as the processor is set to.
const CURRENT_ROUNDING: u32 = 4;

/// x · 2ⁿ, for a whole n of any size.
pub fn scale<'a>(x: Real<'a>, n: Real<'a>) -> Real<'a> {
    masked("mask.scalef", &[x, n], &[], &[CURRENT_ROUNDING])
}

/// n and m for which x = 2ⁿ · m, with m from ¾ to 1½. For zero and infinity n is infinite and m is 1,
/// and for a negative x, m is NaN.
pub fn split(x: Real<'_>) -> (Real<'_>, Real<'_>) {
    const NEAR_ONE_OR_NAN: u32 = 0b1111;
    let exponent = |x| masked("mask.getexp", &[x], &[], &[CURRENT_ROUNDING]);
    let m = masked("mask.getmant", &[x], &[NEAR_ONE_OR_NAN], &[CURRENT_ROUNDING]);
    (exponent(x) - exponent(m), m)
}

/// 1 / √x to 14 bits.
pub fn estimate_rsqrt(x: Real) -> Real {
    masked("rsqrt14", &[x], &[], &[])
}

/// The entry of `table` that the low bits of each lane of `index` name.
pub fn look_up(table: [f64; TABLE_LENGTH], index: Int<'_>) -> Real<'_> {
    let (builder, table) = (index.builder, Value::vector(table.map(|x| Type::float().real(x))));
    let value = by_register(builder, TABLE_LENGTH as u32, &[index.value], |piece| {
        builder.call_named("llvm.x86.avx512.permvar.sf.512", table.ty(), &[table, piece[0]])
    });
    Real { builder, value }
}

/// Calls an intrinsic for all lanes. Some have numbers before the mask, and some after it.
fn masked<'a>(name: &str, inputs: &[Real<'a>], before: &[u32], after: &[u32]) -> Real<'a> {
    let (x, inputs): (_, Vec<_>) = (inputs[0], inputs.iter().map(|real| real.value).collect());
    let kind = if x.is_double() { "pd" } else { "ps" };
    x.with(by_register(x.builder, REGISTER_BITS / x.width(), &inputs, |pieces| {
        let ty = pieces[0].ty();
        let mut arguments = pieces.to_vec();
        arguments.extend(before.iter().copied().map(Value::i32));
        arguments.extend([ty.zero(), Type::int(ty.lanes()).constant(-1)]);
        arguments.extend(after.iter().copied().map(Value::i32));
        x.builder.call_named(&format!("llvm.x86.avx512.{name}.{kind}.512"), ty, &arguments)
    }))
}
