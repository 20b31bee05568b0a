//! The built-ins of `include/sycl/detail/builtins.hpp`, as the compiler sees them.

use crate::ir::{Builder, Module, Opcode, Type, Value};

pub const PREFIX: &str = "__falx_";
/// `void (ptr message)`: fails an assertion and does not return. The outliner introduces it.
pub const FAIL: &str = "__falx_fail";
/// `i32 (ptr format, ptr packed_arguments)`. The outliner introduces it.
pub const VPRINTF: &str = "__falx_vprintf";
/// The attribute of an entry function whose failures are Rust's panics.
pub const PANICS: &str = "falx-panics";
/// `ptr (ptr identity)`: the address of a `device_global`. The outliner introduces it.
pub const VARIABLE: &str = "__falx_variable";
pub const GROUP_LOCAL: &str = "__falx_group_local";
/// `ptr (i64 size, i64 align, i64 number)`: a `work_group_static`. It exists only in the outliner.
pub const GROUP_STATIC: &str = "__falx_group_static";
pub const ARCHITECTURE: &str = "__falx_architecture";
pub const NOTE: &str = "__falx_note";
pub const RECALL: &str = "__falx_recall";
pub const GROUP_ARRAY: &str = "__falx_group_array";
pub const ADDRESS_SPACES: &str = "__falx_address_spaces";
pub const BARRIER: &str = "__falx_barrier";
pub const CONSTANT: &str = "__falx_constant";
pub const STEADY: &str = "__falx_steady";
pub const UNROLLS: &str = "__falx_unrolls";

/// The built-ins, without their prefix, whose values never change for a work-item.
pub const POSITIONS: [&str; 13] = [
    "global_id",
    "global_size",
    "local_id",
    "local_size",
    "group_id",
    "group_count",
    "sub_group_id",
    "sub_group_count",
    "sub_group_local_id",
    "sub_group_size",
    "sub_group_max_size",
    "local_memory",
    "scratch",
];

pub const PURE: &str = "memory(none) nounwind willreturn speculatable";

/// The name in an image's bitcode of the kernel with this index.
pub fn entry_name(index: usize) -> String {
    format!("falx.entry.{index}")
}

/// Tells LLVM what each declared built-in may do.
pub fn describe(module: &Module) {
    for function in module.declarations() {
        let name = function.name();
        let Some(name) = name.strip_prefix(PREFIX) else { continue };
        function.clear_attributes();
        function.add_attributes(match name {
            "steady" | "unrolls" | "variable" | "rsqrt_f32" | "rsqrt_f64" => PURE,
            "architecture" | "group_static" => PURE,
            "note" => "memory(inaccessiblemem:write) nounwind willreturn",
            "recall" => "memory(inaccessiblemem:read) nounwind willreturn",
            "fail" => "noreturn nounwind cold nomerge",
            _ if POSITIONS.contains(&name) => PURE,
            _ => "convergent nounwind",
        });
    }
}

/// The calls of `__falx_FAMILY_TYPE` for every type.
pub fn typed_calls(module: &Module, family: &str) -> Vec<(Value, Number)> {
    let calls_of = |number: Number| {
        module.calls(&number.builtin(family)).into_iter().map(move |call| (call, number))
    };
    Number::all().into_iter().flat_map(calls_of).collect()
}

/// A type that built-ins are overloaded on.
#[derive(Clone, Copy)]
pub struct Number {
    pub ty: Type,
    pub signed: bool,
}

impl Number {
    fn all() -> [Self; 6] {
        let [i32, i64] = [32, 64].map(Type::int);
        let (f32, f64) = (Type::float(), Type::double());
        [(i32, true), (i32, false), (i64, true), (i64, false), (f32, true), (f64, true)]
            .map(|(ty, signed)| Self { ty, signed })
    }

    /// The type of the built-in `name`, if it belongs to `family`.
    pub fn of(name: &str, family: &str) -> Option<Self> {
        name.strip_prefix(PREFIX).filter(|rest| rest.starts_with(family))?;
        Self::all().into_iter().find(|number| number.builtin(family) == name)
    }

    pub fn builtin(self, family: &str) -> String {
        match self.signed {
            true => format!("{PREFIX}{family}_{}", self.ty.mangled()),
            false => format!("{PREFIX}{family}_u{}", self.ty.bits()),
        }
    }
}

/// `builtin::combine_op`.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Multiply,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// An associative operation on one type.
#[derive(Clone, Copy)]
pub struct Combiner {
    pub operation: Operation,
    pub number: Number,
}

impl Combiner {
    /// From a `combine_op` argument, if that is a constant that suits the type.
    pub fn new(operation: Value, number: Number) -> Option<Self> {
        use Operation::*;
        let known = [Add, Multiply, Min, Max, And, Or, Xor];
        let known = if number.ty.is_float() { &known[..4] } else { &known };
        Some(Self { operation: *known.get(operation.as_int()? as usize)?, number })
    }

    pub fn identity(self) -> Value {
        use Operation::*;
        let Number { ty, signed } = self.number;
        if ty.is_float() {
            return ty.real(match self.operation {
                Multiply => 1.0,
                Min => f64::INFINITY,
                Max => f64::NEG_INFINITY,
                _ => 0.0,
            });
        }
        let lowest = if signed { i64::MIN >> (64 - ty.bits()) } else { 0 };
        ty.constant(match self.operation {
            Add | Or | Xor => 0,
            Multiply => 1,
            And => -1,
            Min => !lowest,
            Max => lowest,
        })
    }

    /// Works on vectors too.
    pub fn combine(self, b: &Builder, x: Value, y: Value) -> Value {
        use Operation::*;
        match (self.operation, self.number.ty.is_float(), self.number.signed) {
            (Add, true, _) => b.binary(Opcode::LLVMFAdd, x, y),
            (Multiply, true, _) => b.binary(Opcode::LLVMFMul, x, y),
            (Min, true, _) => b.intrinsic("minnum", &[x, y]),
            (Max, true, _) => b.intrinsic("maxnum", &[x, y]),
            (Min, _, signed) => b.intrinsic(if signed { "smin" } else { "umin" }, &[x, y]),
            (Max, _, signed) => b.intrinsic(if signed { "smax" } else { "umax" }, &[x, y]),
            (Add, ..) => b.add(x, y),
            (Multiply, ..) => b.mul(x, y),
            (And, ..) => b.and(x, y),
            (Or, ..) => b.or(x, y),
            (Xor, ..) => b.xor(x, y),
        }
    }
}
