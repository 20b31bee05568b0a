//! Portable forms of the NEON intrinsics for sums, extremes and rounding of floating-point numbers.
//! Rust writes most others as plain vector operations.

use crate::ir::{Builder, Opcode::LLVMFAdd, RealPredicate::LLVMRealUNO, Value};

/// What the intrinsic `llvm.aarch64.NAME` gives, if it is one of them.
pub fn portable(b: &Builder, name: &str, arguments: &[Value]) -> Option<Value> {
    let (operation, _types) = name.strip_prefix("neon.")?.split_once('.')?;
    match (operation, arguments) {
        ("frintn", &[x]) => Some(b.intrinsic("rint", &[x])),
        (_, &[x, y]) => combine(b, operation, x, y),
        // These combine neighbouring lanes until one is left.
        (_, &[x]) if x.ty().is_vector() => {
            let operation = operation.strip_suffix('v')?;
            let mut lanes: Vec<_> = (0..x.ty().lanes()).map(|lane| b.extract(x, lane)).collect();
            while lanes.len() > 1 {
                let pairs = lanes.chunks(2).map(|pair| combine(b, operation, pair[0], pair[1]));
                lanes = pairs.collect::<Option<_>>()?;
            }
            lanes.pop()
        }
        _ => None,
    }
}

fn combine(b: &Builder, operation: &str, x: Value, y: Value) -> Option<Value> {
    let sum = || b.binary(LLVMFAdd, x, y);
    let extreme = |intrinsic| b.intrinsic(intrinsic, &[x, y]);
    let unless_nan = |result| b.select(b.compare_real(LLVMRealUNO, x, y), sum(), result);
    Some(match operation {
        "fadd" => sum(),
        "fminnm" => extreme("minnum"),
        "fmaxnm" => extreme("maxnum"),
        "fmin" => unless_nan(extreme("minnum")),
        "fmax" => unless_nan(extreme("maxnum")),
        _ => return None,
    })
}
