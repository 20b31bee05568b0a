//! AVX-512's instructions for the steps of a formula that take many others without them.

use super::vector_maths::by_register;
use crate::ir::real::Real;
use crate::ir::{Type, Value};
use falx_image::Isa;

/// How many floats a register holds, and so the length of a table.
pub const TABLE_LENGTH: usize = 16;
/// Has an instruction round as the processor is set to.
const CURRENT_ROUNDING: u32 = 4;

/// x · 2ⁿ, for a whole n of any size.
pub fn scaled<'a>(x: Real<'a>, n: Real<'a>) -> Real<'a> {
    masked(x, "scalef", &[x.value, n.value], None)
}

/// n and m for which x = 2ⁿ · m, with m from 1 to 2. For zero and infinity n is infinite and m is 1,
/// and for a negative x, m is NaN.
pub fn exponent_and_mantissa(x: Real<'_>) -> (Real<'_>, Real<'_>) {
    const POSITIVE_OR_NAN: u32 = 0b1100;
    (masked(x, "getexp", &[x.value], None), masked(x, "getmant", &[x.value], Some(POSITIVE_OR_NAN)))
}

/// The entry of `table` that the low bits of each lane of `index` name.
pub fn look_up<'a>(table: [f64; TABLE_LENGTH], index: Real<'a>) -> Real<'a> {
    let (b, table) = (index.builder, Value::vector(table.map(|entry| Type::float().real(entry))));
    index.with(by_register(b, Isa::Avx512, &[index.value], |piece| {
        let index = b.bitcast(piece[0], Type::int(32).vector(TABLE_LENGTH as u32));
        b.call_named("llvm.x86.avx512.permvar.sf.512", table.ty(), &[table, index])
    }))
}

fn masked<'a>(like: Real<'a>, name: &str, inputs: &[Value], mode: Option<u32>) -> Real<'a> {
    let b = like.builder;
    like.with(by_register(b, Isa::Avx512, inputs, |pieces| {
        let ty = pieces[0].ty();
        let kind = if ty.scalar() == Type::double() { "pd" } else { "ps" };
        let mut arguments = pieces.to_vec();
        arguments.extend(mode.map(Value::i32));
        let every_lane = Type::int(ty.lanes()).constant(-1);
        arguments.extend([ty.zero(), every_lane, Value::i32(CURRENT_ROUNDING)]);
        b.call_named(&format!("llvm.x86.avx512.mask.{name}.{kind}.512"), ty, &arguments)
    }))
}
