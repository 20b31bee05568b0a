//! Formulas for LLVM's intrinsics. They hold for any width, and a driver's optimiser knows most of
//! them again.

use crate::ir::real::fraction_bits;
use crate::ir::{Builder, IntPredicate::*, Module, Opcode::*, RealPredicate::*, Type, Value};

/// The intrinsics that only inform the optimiser.
const HINTS: [&str; 8] = [
    "assume",
    "lifetime",
    "invariant",
    "experimental",
    "sideeffect",
    "donothing",
    "prefetch",
    "dbg",
];
/// The intrinsics that return their first argument.
const IDENTITIES: [&str; 6] = ["expect", "launder", "strip", "arithmetic", "canonicalize", "ptr"];

/// Returns whether it has replaced the instruction.
pub fn expand(module: &Module, call: Value) -> bool {
    let name = call.callee_name().unwrap_or_default();
    let Some(name) = name.strip_prefix("llvm.") else { return false };
    let (b, words) = (Builder::before(call), name.split('.').collect::<Vec<_>>());
    let arguments = call.arguments();
    let new = match (&words[..], &arguments[..]) {
        (["invariant", "start", ..], &[.., pointer]) => Some(pointer),
        ([first, ..], _) if HINTS.contains(first) && call.ty().is_void() => Some(call),
        ([first, ..], &[x, ..]) if IDENTITIES.contains(first) => Some(x),
        (["vector", "reduce", operation, ..], _) => reduce(&b, operation, &arguments),
        (["ptrmask", ..], &[pointer, mask]) => {
            let address = b.cast(LLVMPtrToInt, pointer, mask.ty());
            Some(b.offset(pointer, b.sub(b.and(address, mask), address)))
        }
        (_, &[x, ..]) if x.ty().is_int() => of_integers(&b, &words, &arguments, call.ty()),
        (_, &[x, ..]) if x.ty().is_float() => of_reals(module, &b, &words, &arguments, call.ty()),
        _ => None,
    };
    new.inspect(|&new| call.replace(new)).is_some()
}

fn reduce(b: &Builder, operation: &str, arguments: &[Value]) -> Option<Value> {
    let (&vector, start) = arguments.split_last()?;
    let elements = (0..vector.ty().lanes()).map(|lane| b.extract(vector, lane));
    start.iter().copied().chain(elements).reduce(|x, y| match operation {
        "add" => b.add(x, y),
        "mul" => b.mul(x, y),
        "and" => b.and(x, y),
        "or" => b.or(x, y),
        "xor" => b.xor(x, y),
        "fadd" => b.binary(LLVMFAdd, x, y),
        "fmul" => b.binary(LLVMFMul, x, y),
        "fmin" => b.intrinsic("minnum", &[x, y]),
        "fmax" => b.intrinsic("maxnum", &[x, y]),
        _ => b.intrinsic(operation.trim_start_matches('f'), &[x, y]),
    })
}

/// The lowest and the highest value of an integer type.
fn limits(b: &Builder, ty: Type, is_signed: bool) -> [Value; 2] {
    let lowest =
        b.binary(LLVMShl, ty.constant(is_signed.into()), ty.constant((ty.bits() - 1).into()));
    [lowest, b.not(lowest)]
}

fn of_integers(b: &Builder, words: &[&str], arguments: &[Value], result: Type) -> Option<Value> {
    let (name, ty) = (words[0], arguments[0].ty());
    let (is_signed, number) = (name.starts_with('s'), |value: u32| ty.constant(value.into()));
    let less = |x, y| b.compare(if is_signed { LLVMIntSLT } else { LLVMIntULT }, x, y);
    // Reverses the order of the runs of `size` bits.
    let mirror = |x, size: u32| {
        (0..ty.bits()).step_by(size as usize).fold(ty.zero(), |all, at| {
            let run = b.and(b.binary(LLVMLShr, x, number(at)), number((1 << size) - 1));
            b.or(all, b.binary(LLVMShl, run, number(ty.bits() - size - at)))
        })
    };
    Some(match (words, arguments) {
        (["smin" | "umin", ..], &[x, y]) => b.select(less(x, y), x, y),
        (["smax" | "umax", ..], &[x, y]) => b.select(less(y, x), x, y),
        (["scmp" | "ucmp", ..], &[x, y]) => {
            b.sub(b.resize(less(y, x), result), b.resize(less(x, y), result))
        }
        (["abs", ..], &[x, _]) => {
            b.select(b.compare(LLVMIntSLT, x, ty.zero()), b.sub(ty.zero(), x), x)
        }
        (["bswap", ..], &[x]) => mirror(x, 8),
        (["bitreverse", ..], &[x]) => mirror(x, 1),
        (["fshl" | "fshr", ..], &[high, low, by]) => {
            let by = b.binary(LLVMURem, by, number(ty.bits()));
            let [(near, own), (far, other)] = match name {
                "fshl" => [(LLVMShl, high), (LLVMLShr, low)],
                _ => [(LLVMLShr, low), (LLVMShl, high)],
            };
            let spill = b.binary(far, other, b.sub(number(ty.bits()), by));
            b.select(b.equal(by, ty.zero()), own, b.or(b.binary(near, own, by), spill))
        }
        ([_, "with", "overflow", ..], &[x, y]) => b.compose(result, checked(b, name, x, y)?),
        ([_, "sat", ..], &[x, y]) => {
            let ([value, overflows], [lowest, highest]) =
                (checked(b, name, x, y)?, limits(b, ty, is_signed));
            let is_low = if is_signed { less(x, ty.zero()) } else { Value::bool(name == "usub") };
            b.select(overflows, b.select(is_low, lowest, highest), value)
        }
        _ => return None,
    })
}

/// The wrapped result of `sadd`, `umul` or the like, and whether it differs from the true one.
fn checked(b: &Builder, name: &str, x: Value, y: Value) -> Option<[Value; 2]> {
    let (ty, is_signed) = (x.ty(), name.starts_with('s'));
    let is_negative = |value| b.compare(LLVMIntSLT, value, ty.zero());
    let value = match &name[1..] {
        "add" => b.add(x, y),
        "sub" => b.sub(x, y),
        "mul" => b.mul(x, y),
        _ => return None,
    };
    let overflows = match name {
        "uadd" => b.compare(LLVMIntULT, value, x),
        "usub" => b.compare(LLVMIntULT, x, y),
        "sadd" => is_negative(b.and(b.xor(value, x), b.xor(value, y))),
        "ssub" => is_negative(b.and(b.xor(x, y), b.xor(value, x))),
        _ => {
            let widen = |x| {
                b.cast(if is_signed { LLVMSExt } else { LLVMZExt }, x, Type::int(2 * ty.bits()))
            };
            b.compare(LLVMIntNE, b.mul(widen(x), widen(y)), widen(value))
        }
    };
    Some([value, overflows])
}

fn of_reals(
    module: &Module,
    b: &Builder,
    words: &[&str],
    arguments: &[Value],
    result: Type,
) -> Option<Value> {
    let (name, ty) = (words[0], arguments[0].ty());
    let int = Type::int(module.bits_of(ty));
    Some(match (words, arguments) {
        (["minimum" | "maximum" | "minimumnum" | "maximumnum", ..], &[x, y]) => {
            let (plain, merge) =
                if name.starts_with("min") { ("minnum", LLVMOr) } else { ("maxnum", LLVMAnd) };
            // Equal numbers differ only as the two zeros do.
            let merged = b.bitcast(b.binary(merge, b.bitcast(x, int), b.bitcast(y, int)), ty);
            let number =
                b.select(b.compare_real(LLVMRealOEQ, x, y), merged, b.intrinsic(plain, &[x, y]));
            let is_nan =
                b.and(Value::bool(!name.ends_with("num")), b.compare_real(LLVMRealUNO, x, y));
            b.select(is_nan, ty.real(f64::NAN), number)
        }
        (["fptosi" | "fptoui", "sat", ..], &[x]) => {
            let is_signed = name == "fptosi";
            let [lowest, highest] = limits(b, result, is_signed);
            let end = 2f64.powi(result.bits() as i32 - i32::from(is_signed));
            let value = b.cast(if is_signed { LLVMFPToSI } else { LLVMFPToUI }, x, result);
            let start = ty.real(if is_signed { -end } else { 0.0 });
            let value = b.select(b.compare_real(LLVMRealOLE, x, start), lowest, value);
            let value = b.select(b.compare_real(LLVMRealOGE, x, ty.real(end)), highest, value);
            b.select(b.compare_real(LLVMRealUNO, x, x), result.zero(), value)
        }
        (["is", "fpclass", ..], &[x, classes]) => {
            is_in_classes(b, b.bitcast(x, int), classes.as_int()?)
        }
        _ => return None,
    })
}

/// Each class is a range of bit patterns. Bits 0 and 1 of `classes` are the NaNs, and the rest go
/// from negative to positive infinity.
fn is_in_classes(b: &Builder, bits: Value, classes: i64) -> Value {
    let int = bits.ty();
    let (normal, sign) = (1i64 << fraction_bits(int.bits()), i64::MIN >> (64 - int.bits()));
    let infinity = !sign - (normal - 1);
    let size = b.and(bits, int.constant(!sign));
    let within = |x, (first, last): (i64, i64)| {
        b.compare(LLVMIntULE, b.sub(x, int.constant(first)), int.constant(last - first))
    };
    let sizes = [(0, 0), (1, normal - 1), (normal, infinity - 1), (infinity, infinity)];
    let test = |class: usize| match class {
        0 => within(size, (infinity + 1, infinity + normal / 2 - 1)),
        1 => within(size, (infinity + normal / 2, !sign)),
        2..6 => within(b.xor(bits, int.constant(sign)), sizes[5 - class]),
        _ => within(bits, sizes[class - 6]),
    };
    let wanted = (0..10).filter(|class| classes >> class & 1 != 0);
    wanted.fold(Value::bool(false), |any, class| b.or(any, test(class)))
}
