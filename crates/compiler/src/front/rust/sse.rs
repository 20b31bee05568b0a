//! Portable forms of the SSE intrinsics for floating point. Rust writes the others as plain vector
//! operations. Approximations become exact.

use crate::ir::{Builder, Opcode::*, RealPredicate, RealPredicate::*, Type, Value};

/// What the intrinsic `llvm.x86.NAME` gives, if it is one of them.
pub fn portable(b: &Builder, name: &str, arguments: &[Value], result: Type) -> Option<Value> {
    let parts: Vec<_> = name.split('.').collect();
    let (&[set, operation] | &[set, operation, _]) = &parts[..] else { return None };
    let lowest = |vector| b.extract(vector, 0);
    if !["sse", "sse2", "sse41"].contains(&set) || !arguments.first()?.ty().scalar().is_float() {
        return None;
    }
    if let Some(conversion) = operation.strip_prefix("cvt") {
        return convert(b, conversion, arguments, result);
    }
    if let Some(relation) = operation.trim_start_matches('u').strip_prefix("comi") {
        let names = ["eq", "lt", "le", "gt", "ge", "neq"];
        let predicates =
            [LLVMRealOEQ, LLVMRealOLT, LLVMRealOLE, LLVMRealOGT, LLVMRealOGE, LLVMRealUNE];
        let predicate = predicates[names.iter().position(|own| *own == relation)?];
        let holds = b.compare_real(predicate, lowest(arguments[0]), lowest(arguments[1]));
        return Some(b.cast(LLVMZExt, holds, result));
    }
    let vectors: Vec<_> = arguments.iter().copied().filter(|a| a.ty().is_vector()).collect();
    let option = arguments.last()?.as_int();
    let lane = |index| {
        let operands: Vec<_> = vectors.iter().map(|&vector| b.extract(vector, index)).collect();
        on_lane(b, operation, &operands, option)
    };
    // The forms for one scalar keep the first operand's other lanes.
    let count = if name.ends_with(".ss") || name.ends_with(".sd") { 1 } else { result.lanes() };
    (0..count).try_fold(vectors[0], |whole, index| Some(b.insert(whole, index, lane(index)?)))
}

fn on_lane(b: &Builder, operation: &str, operands: &[Value], option: Option<i64>) -> Option<Value> {
    /// Those of `cmpps`, by number. The next sixteen differ only in their exceptions.
    const PREDICATES: [RealPredicate; 16] = [
        LLVMRealOEQ,
        LLVMRealOLT,
        LLVMRealOLE,
        LLVMRealUNO,
        LLVMRealUNE,
        LLVMRealUGE,
        LLVMRealUGT,
        LLVMRealORD,
        LLVMRealUEQ,
        LLVMRealULT,
        LLVMRealULE,
        LLVMRealPredicateFalse,
        LLVMRealONE,
        LLVMRealOGE,
        LLVMRealOGT,
        LLVMRealPredicateTrue,
    ];
    let ty = operands[0].ty();
    Some(match (operation, operands) {
        // Either gives its second operand if one is a NaN.
        ("min", &[x, y]) => b.select(b.compare_real(LLVMRealOLT, x, y), x, y),
        ("max", &[x, y]) => b.select(b.compare_real(LLVMRealOGT, x, y), x, y),
        ("cmp", &[x, y]) => {
            let holds = b.compare_real(PREDICATES[option? as usize % 16], x, y);
            b.bitcast(
                b.cast(LLVMSExt, holds, Type::int(if ty == Type::float() { 32 } else { 64 })),
                ty,
            )
        }
        ("rcp", &[x]) => b.binary(LLVMFDiv, ty.real(1.0), x),
        ("rsqrt", &[x]) => b.binary(LLVMFDiv, ty.real(1.0), b.intrinsic("sqrt", &[x])),
        ("round", &[.., x]) => {
            let way = if option? & 4 == 0 { option? as usize % 4 } else { 0 };
            b.intrinsic(["rint", "floor", "ceil", "trunc"][way], &[x])
        }
        _ => return None,
    })
}

/// A conversion such as `tps2dq`, in which the `t` is for truncating.
fn convert(b: &Builder, name: &str, arguments: &[Value], result: Type) -> Option<Value> {
    let (source, ty) = (arguments[0], result.scalar());
    if name == "sd2ss" {
        return Some(b.insert(
            source,
            0,
            b.cast(LLVMFPTrunc, b.extract(*arguments.get(1)?, 0), ty),
        ));
    }
    // What does not fit gives the least integer.
    let lane = |index| {
        let x = b.extract(source, index);
        let whole = b.intrinsic(if name.starts_with('t') { "trunc" } else { "rint" }, &[x]);
        let limit = x.ty().real(2f64.powi(ty.bits() as i32 - 1));
        let fits = b.compare_real(LLVMRealOLT, b.intrinsic("fabs", &[whole]), limit);
        b.select(fits, b.cast(LLVMFPToSI, whole, ty), ty.constant(i64::MIN >> (64 - ty.bits())))
    };
    ty.is_int().then(|| match result.is_vector() {
        true => (0..source.ty().lanes())
            .fold(result.zero(), |all, index| b.insert(all, index, lane(index))),
        false => lane(0),
    })
}
