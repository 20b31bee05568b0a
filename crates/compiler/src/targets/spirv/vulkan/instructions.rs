//! Turns the intrinsics that legalising leaves into the instructions that shaders have, which are
//! fewer than OpenCL's, and count bits only in 32 at a time.

use crate::ir::real::Real;
use crate::ir::{Builder, Module, Opcode::*, Type, Value};
use crate::targets::spirv::{instruction::Instruction, legalise};
use spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Library};

pub fn select(module: &Module, function: Value) {
    // Atomics that have become plain arithmetic use intrinsics too.
    legalise::operations(module, function);
    let select = |&old: &Value| replacement(module, old).inspect(|&new| old.replace(new)).is_some();
    // One replacement may use what another replaces.
    while function.instructions().into_iter().filter(select).count() != 0 {}
}

fn replacement(module: &Module, old: Value) -> Option<Value> {
    let (b, ty) = (&Builder::before(old), old.ty());
    // A shader's remainders are undefined for negative numbers.
    if old.is(LLVMSRem) {
        let (x, y) = (old.operand(0), old.operand(1));
        return Some(b.sub(x, b.mul(b.binary(LLVMSDiv, x, y), y)));
    }
    let Instruction::Library(op) = Instruction::of(old).or_else(|| Instruction::of_library(old))?
    else {
        return None;
    };
    let arguments = old.arguments();
    let shading = |op| Instruction::Shading(op).call(b, ty, &arguments);
    Some(match op {
        Library::fabs => shading(Glsl::FAbs),
        Library::floor => shading(Glsl::Floor),
        Library::ceil => shading(Glsl::Ceil),
        Library::trunc => shading(Glsl::Trunc),
        Library::rint => shading(Glsl::RoundEven),
        Library::sqrt => shading(Glsl::Sqrt),
        Library::mad | Library::fma => shading(Glsl::Fma),
        Library::fmin => shading(Glsl::NMin),
        Library::fmax => shading(Glsl::NMax),
        Library::copysign => {
            let int = Type::int(module.bits_of(ty));
            let sign = int.constant(i64::MIN >> (64 - int.bits()));
            let [size, other] = [0, 1].map(|index| b.bitcast(arguments[index], int));
            b.bitcast(b.or(b.and(size, b.not(sign)), b.and(other, sign)), ty)
        }
        Library::round => {
            let x = Real { builder: b, value: arguments[0] };
            let size = x.with_intrinsic("fabs", &[]);
            let below = size.with_intrinsic("floor", &[]);
            let is_low = (size - below).less_than(x.constant(0.5));
            below.when(is_low, below + 1.0).with_intrinsic("copysign", &[x]).value
        }
        Library::clz | Library::ctz | Library::popcount => {
            b.resize(count_bits(b, op, arguments[0]), ty)
        }
        Library::u_mul_hi => high_product(b, arguments[0], arguments[1]),
        _ => return None,
    })
}

fn halves(b: &Builder, x: Value) -> [Value; 2] {
    [b.and(x, Value::i64(u32::MAX.into())), b.binary(LLVMLShr, x, Value::i64(32))]
}

/// The result has 32 bits.
fn count_bits(b: &Builder, op: Library, x: Value) -> Value {
    let (int, bits) = (Type::int(32), x.ty().bits());
    if bits == 64 {
        let [low, high] = halves(b, x).map(|half| count_bits(b, op, b.resize(half, int)));
        let (near, far) = if op == Library::clz { (high, low) } else { (low, high) };
        let goes_on = b.or(Value::bool(op == Library::popcount), b.equal(near, Value::i32(32)));
        return b.select(goes_on, b.add(near, far), near);
    }
    let word = b.resize(x, int);
    // Both find bit -1 in zero.
    let find = |op| Instruction::Shading(op).call(b, int, &[word]);
    match op {
        Library::clz => b.sub(Value::i32(bits - 1), find(Glsl::FindUMsb)),
        Library::ctz => b.select(b.equal(word, int.zero()), Value::i32(bits), find(Glsl::FindILsb)),
        _ => Instruction::Core(Op::BitCount).call(b, int, &[word]),
    }
}

fn high_product(b: &Builder, x: Value, y: Value) -> Value {
    let ([x_low, x_high], [y_low, y_high]) = (halves(b, x), halves(b, y));
    let [_, carry] = halves(b, b.mul(x_low, y_low));
    let [middle, first] = halves(b, b.add(b.mul(x_high, y_low), carry));
    let [_, second] = halves(b, b.add(b.mul(x_low, y_high), middle));
    b.add(b.add(b.mul(x_high, y_high), first), second)
}
