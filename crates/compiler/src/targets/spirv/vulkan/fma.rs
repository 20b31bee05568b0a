//! A fused multiply-add in integers, for a driver whose own may round twice.

use crate::ir::real::{Real, fraction_bits};
use crate::ir::{Builder, IntPredicate::*, Module, Opcode::*, Type, Value};

/// A number that is `digits` times two to the power of `exponent`.
#[derive(Clone, Copy)]
struct Unpacked {
    is_negative: Value,
    digits: Value,
    exponent: Value,
}

pub fn in_integers(module: &Module, b: &Builder, [x, y, z]: [Value; 3]) -> Value {
    let (ty, width) = (x.ty(), module.bits_of(x.ty()));
    // All digits of the product fit, with room for a carry above and for rounding below.
    let (bits, int) = (Type::int(width), Type::int(2 * width.max(32)));
    let (fraction, small) = (i64::from(fraction_bits(width)), Type::int(32));
    let (bias, top) = ((1i64 << (i64::from(width) - fraction - 2)) - 1, i64::from(int.bits()) - 1);
    let infinity = bits.constant((2 * bias + 1) << fraction);
    let size_of = |value| b.and(b.bitcast(value, bits), bits.constant(i64::MAX >> (64 - width)));
    let shift = |opcode, value, by| b.binary(opcode, value, b.resize(by, int));
    let leading_zeros = |value| b.resize(b.intrinsic("ctlz", &[value, Value::bool(false)]), small);

    let unpack = |value| {
        let size = size_of(value);
        let biased = b.resize(b.binary(LLVMLShr, size, bits.constant(fraction)), small);
        let above = b.intrinsic("usub.sat", &[biased, Value::i32(1)]);
        let digits = b.sub(size, b.binary(LLVMShl, b.resize(above, bits), bits.constant(fraction)));
        Unpacked {
            is_negative: b.compare(LLVMIntSLT, b.bitcast(value, bits), bits.zero()),
            digits: b.resize(digits, int),
            exponent: b.add(above, small.constant(1 - bias - fraction)),
        }
    };
    // Moves the first digit to the highest place but `spare`.
    let normalise = |number: Unpacked, spare| {
        let by = b.sub(leading_zeros(number.digits), Value::i32(spare));
        Unpacked {
            digits: shift(LLVMShl, number.digits, by),
            exponent: b.sub(number.exponent, by),
            ..number
        }
    };
    // The lowest digit tells whether any that is lost was not zero.
    let shorten = |digits, by| {
        let by = b.intrinsic("umin", &[by, small.constant(top)]);
        let kept = shift(LLVMLShr, digits, by);
        b.or(kept, b.resize(b.compare(LLVMIntNE, shift(LLVMShl, kept, by), digits), int))
    };

    let [first, second, term] = [x, y, z].map(unpack);
    let product = Unpacked {
        is_negative: b.xor(first.is_negative, second.is_negative),
        digits: b.mul(first.digits, second.digits),
        exponent: b.add(first.exponent, second.exponent),
    };
    let [product, term] = [product, term].map(|number| normalise(number, 2));
    let exponent = b.intrinsic("smax", &[product.exponent, term.exponent]);
    let [one, other] = [product, term].map(|number| {
        let digits = shorten(number.digits, b.sub(exponent, number.exponent));
        b.select(number.is_negative, b.sub(int.zero(), digits), digits)
    });
    let sum = b.add(one, other);
    let is_negative = b.compare(LLVMIntSLT, sum, int.zero());
    let digits = b.intrinsic("abs", &[sum, Value::bool(false)]);
    let Unpacked { digits, exponent, .. } =
        normalise(Unpacked { is_negative, digits, exponent }, 1);

    // This is one less than the biased exponent, to which the first digit is then added.
    let above = b.add(exponent, small.constant(top - 1 + bias - 1));
    let lacking = b.intrinsic("smax", &[b.sub(small.zero(), above), small.zero()]);
    let guarded =
        b.resize(shorten(digits, b.add(lacking, small.constant(top - 1 - fraction - 2))), bits);
    let is_odd = b.and(b.binary(LLVMLShr, guarded, bits.constant(2)), bits.constant(1));
    let rounded =
        b.binary(LLVMLShr, b.add(b.add(guarded, bits.constant(1)), is_odd), bits.constant(2));
    let above = b.intrinsic("smin", &[b.add(above, lacking), small.constant(2 * bias)]);
    let size = b.add(b.binary(LLVMShl, b.resize(above, bits), bits.constant(fraction)), rounded);
    let size =
        b.select(b.equal(sum, int.zero()), bits.zero(), b.intrinsic("umin", &[size, infinity]));
    let sign = b.binary(LLVMShl, b.resize(is_negative, bits), bits.constant((width - 1).into()));
    let fused = b.bitcast(b.or(sign, size), ty);

    // With a zero, an infinity or a NaN among the operands, nothing is rounded twice.
    let is_finite = |value| b.compare(LLVMIntULT, size_of(value), infinity);
    let is_ordinary =
        |value| b.and(is_finite(value), b.compare(LLVMIntNE, size_of(value), bits.zero()));
    let [real_x, real_y, real_z] = [x, y, z].map(|value| Real { builder: b, value });
    let plain = real_x * real_y;
    let by_term = b.select(is_ordinary(z), fused, b.select(is_finite(z), plain.value, z));
    b.select(b.and(is_ordinary(x), is_ordinary(y)), by_term, (plain + real_z).value)
}
