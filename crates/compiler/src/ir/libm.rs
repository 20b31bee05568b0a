//! The C maths library, as device code uses it.

use crate::ir::{Builder, Type, Value};

macro_rules! list {
    ($(($double:ident, $float:ident, ($($parameter:ident),*) -> $result:ident),)*) => {
        const FUNCTIONS: &[(&str, &[&str])] =
            &[$((stringify!($double), &[$(stringify!($parameter)),*])),*];
    };
}
falx_image::for_each_libm_function!(list);

/// A libm function, in either precision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Function {
    /// The name of its `double` form.
    pub name: &'static str,
    /// Whether it returns a result through a pointer.
    pub writes: bool,
}

impl Function {
    /// From the name of its `double` or its `float` form.
    pub fn named(symbol: &str) -> Option<Self> {
        let find = |symbol: &str| FUNCTIONS.iter().find(|(name, _)| *name == symbol);
        let (name, parameters) = find(symbol).or_else(|| find(symbol.strip_suffix('f')?))?;
        Some(Self { name, writes: parameters.iter().any(|parameter| parameter.starts_with('P')) })
    }

    /// The intrinsic that every target has instructions or an expansion for, if there is one.
    pub fn intrinsic(self) -> Option<&'static str> {
        match self.name {
            "fmin" => Some("minnum"),
            "fmax" => Some("maxnum"),
            "ceil" | "copysign" | "fabs" | "floor" | "fma" | "nearbyint" | "rint" | "round"
            | "roundeven" | "sqrt" | "trunc" => Some(self.name),
            _ => None,
        }
    }
}

impl Value {
    /// The first word of the intrinsic that this calls, such as `sqrt` for `llvm.sqrt.f32`.
    pub fn intrinsic_name(self) -> Option<String> {
        Some(self.callee_name()?.strip_prefix("llvm.")?.split('.').next()?.to_owned())
    }

    /// Whether a call may give an approximate result, as under `-ffast-math`.
    pub fn allows_approximation(self) -> bool {
        self.fast_math_flags() & llvm_sys::LLVMFastMathApproxFunc != 0
    }

    pub fn allow_approximation(self) -> Self {
        if self.is_instruction() {
            let flags = self.fast_math_flags() | llvm_sys::LLVMFastMathApproxFunc;
            ffi!(llvm_sys::core::LLVMSetFastMathFlags(self.0, flags));
        }
        self
    }
}

/// The symbol of the function `name` for `float` or `double`.
pub fn symbol(name: &str, ty: Type) -> String {
    if ty == Type::float() { format!("{name}f") } else { name.to_owned() }
}

/// Calls a function whose result has the type of its first argument.
pub fn call(b: &Builder, name: &str, arguments: &[Value]) -> Value {
    let ty = arguments[0].ty();
    b.call_named(&symbol(name, ty), ty, arguments)
}
