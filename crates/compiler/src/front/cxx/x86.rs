//! Replaces the x86 intrinsics that libraries of small vectors use by portable code.
//!
//! clang already emits most of `<immintrin.h>` as plain vector operations. These are the rest that
//! arithmetic needs.

use crate::ir::{Builder, IntPredicate, Module, Opcode::*, RealPredicate::*, Type, Value};

pub fn replace(module: &Module) {
    for call in module.definitions().into_iter().flat_map(Value::instructions) {
        let Some(callee) = call.callee() else { continue };
        let result = match callee.is_assembly() {
            true => assembly(call, &callee.to_string()),
            false => callee.name().strip_prefix("llvm.x86.").and_then(|name| {
                let words: Vec<_> =
                    name.split('.').skip(1).filter(|&word| word != "mask").collect();
                portable(call, &words, &unmasked(call, name))
            }),
        };
        result.inspect(|&result| call.replace(result));
    }
}

/// Assembly that is a comment, that only hides a value from the optimiser, or that is one
/// instruction which a library does not trust the compiler to choose.
fn assembly(call: Value, printed: &str) -> Option<Value> {
    let [_, code, _, constraints, ..] = printed.split('"').collect::<Vec<_>>()[..] else {
        return None;
    };
    if constraints.contains("memory") || printed.contains("inteldialect") {
        return None;
    }
    let (b, arguments) = (Builder::before(call), call.arguments());
    if code.is_empty() || code.starts_with('#') && !code.contains(['\\', ';']) {
        return match arguments[..] {
            [] if call.ty().is_void() => Some(call),
            [value] if value.ty() == call.ty() => Some(b.freeze(value)),
            [place, value] if constraints.starts_with("=*") && constraints.contains(",0") => {
                Some(b.store(b.freeze(value), place).aligned(1))
            }
            _ => None,
        };
    }
    arguments.iter().all(|x| x.ty() == call.ty() && x.ty().is_vector()).then_some(())?;
    let (mnemonic, operands) = code.split_once(' ')?;
    let (operation, form) = mnemonic.split_at_checked(mnemonic.len().checked_sub(2)?)?;
    let element = if form == "pd" { Type::double() } else { Type::float() };
    (matches!(form, "ps" | "pd") && call.ty().scalar() == element).then_some(())?;
    // An operand that is also the result comes last among the arguments.
    match (operation, operands, &arguments[..]) {
        ("min" | "max", "$1, $0", &[y, x]) => portable(call, &[operation, form], &[x, y]),
        ("vmin" | "vmax", "$1, $2, $0", &[y, x]) => {
            portable(call, &[&operation[1..], form], &[x, y])
        }
        ("vfmadd231", "$1, $2, $0", [_, _, _]) => Some(b.intrinsic("fma", &arguments)),
        _ => None,
    }
}

/// The arguments, without those by which AVX-512 asks for the usual rounding and for every lane.
fn unmasked(call: Value, name: &str) -> Vec<Value> {
    let mut arguments = call.arguments();
    if name.starts_with("avx512.mask.") {
        arguments.pop_if(|rounding| rounding.as_int() == Some(4));
    }
    if let [_, .., otherwise, mask] = arguments[..]
        && (name.starts_with("avx512.mask.") || name.contains("14."))
        && otherwise.ty() == call.ty()
        && mask.as_int() == Some(-1)
    {
        arguments.truncate(arguments.len() - 2);
    }
    arguments
}

/// `words` are the operation and its forms, as in `max.ps.256`.
fn portable(call: Value, words: &[&str], arguments: &[Value]) -> Option<Value> {
    let (b, ty) = (Builder::before(call), call.ty());
    let x = *arguments.first().filter(|x| x.ty().is_vector())?;
    let lanes = x.ty().lanes();
    let integers =
        |of: Type| Type::int(if of.scalar() == Type::double() { 64 } else { 32 }).vector(lanes);
    let is_negative = |v: Value| {
        let bits = if v.ty().scalar().is_float() { b.bitcast(v, integers(v.ty())) } else { v };
        b.compare(IntPredicate::LLVMIntSLT, bits, bits.ty().zero())
    };
    let to_int = |whole: Value| {
        let (limit, ints) = (x.ty().real(2f64.powi(31)), Type::int(32).vector(lanes));
        let fits = b.compare_real(LLVMRealOLT, b.intrinsic("fabs", &[whole]), limit);
        let all = b.select(fits, b.cast(LLVMFPToSI, whole, ints), ints.constant(i32::MIN.into()));
        b.shuffle(all, ints.zero(), 0..ty.lanes())
    };
    let result = match (words, &arguments[1..]) {
        (["max", "ps" | "pd" | "ss" | "sd", ..], &[y, ..]) => {
            b.select(b.compare_real(LLVMRealOGT, x, y), x, y)
        }
        (["min", "ps" | "pd" | "ss" | "sd", ..], &[y, ..]) => {
            b.select(b.compare_real(LLVMRealOLT, x, y), x, y)
        }
        (["rcp" | "rcp14", ..], []) => b.binary(LLVMFDiv, ty.real(1.0), x),
        (["rsqrt" | "rsqrt14", ..], []) => {
            b.binary(LLVMFDiv, ty.real(1.0), b.intrinsic("sqrt", &[x]))
        }
        (["round" | "rndscale", ..], &[mode]) if mode.as_int()? < 16 => {
            // With this bit, the mode is the current one.
            let mode = Some(mode.as_int()?).filter(|mode| mode & 4 == 0).unwrap_or(0);
            b.intrinsic(["roundeven", "floor", "ceil", "trunc"][mode as usize & 3], &[x])
        }
        (["cvttps2dq" | "cvttpd2dq", ..] | ["cvtt", "ps2dq" | "pd2dq", _], []) => to_int(x),
        (["cvtps2dq" | "cvtpd2dq", ..] | ["cvt", "ps2dq" | "pd2dq", _], []) => {
            to_int(b.intrinsic("roundeven", &[x]))
        }
        (["addsub", ..], &[y]) => {
            let picks = (0..lanes).map(|lane| lane + lane % 2 * lanes);
            b.shuffle(b.binary(LLVMFSub, x, y), b.binary(LLVMFAdd, x, y), picks)
        }
        (["hadd", ..] | ["phadd", "d", ..], &[y]) => {
            // Each 128 bits hold the sums of `x`'s pairs there, and then those of `y`'s.
            let half = if ty.scalar() == Type::double() { 1 } else { 2 };
            let first =
                |lane: u32| lane - lane % (2 * half) + lane % half * 2 + lane / half % 2 * lanes;
            let [even, odd] = [0, 1].map(|at| b.shuffle(x, y, (0..lanes).map(|l| first(l) + at)));
            b.binary(if ty.scalar().is_int() { LLVMAdd } else { LLVMFAdd }, even, odd)
        }
        (["permd" | "permps"], &[picks]) => {
            let picks = b.and(picks, picks.ty().constant(7));
            b.compose(ty, (0..lanes).map(|lane| b.extract_dynamic(x, b.extract(picks, lane))))
        }
        (["blendvps" | "blendvpd" | "pblendvb" | "blendv", ..], &[y, mask]) => {
            b.select(is_negative(mask), y, x)
        }
        (["movmsk" | "pmovmskb", ..], []) => {
            let signs = is_negative(x);
            let bit = |lane| b.select(b.extract(signs, lane), Value::i32(1 << lane), ty.zero());
            (0..lanes).map(bit).reduce(|all, bit| b.or(all, bit))?
        }
        ([shift @ ("pslli" | "psrli" | "psrai"), ..], &[count]) => {
            let most = Value::i32(ty.scalar().bits() - 1);
            let by = b.splat(b.resize(b.intrinsic("umin", &[count, most]), ty.scalar()), lanes);
            let is_all = b.compare(IntPredicate::LLVMIntUGT, count, most);
            match *shift {
                "psrai" => b.binary(LLVMAShr, x, by),
                "psrli" => b.select(is_all, ty.zero(), b.binary(LLVMLShr, x, by)),
                _ => b.select(is_all, ty.zero(), b.binary(LLVMShl, x, by)),
            }
        }
        _ => return None,
    };
    let is_first_lane = matches!(words, [_, "ss" | "sd"]);
    Some(if is_first_lane { b.insert(x, 0, b.extract(result, 0)) } else { result })
}
