//! SPIR-V instructions that LLVM has none for. In the IR they are calls, whose names say which.

use crate::ir::builtins::PURE;
use crate::ir::{Builder, Builtin, Type, Value, libm};
use crate::passes::maths;
use spirv::{BuiltIn, GlslStd450Op, MemorySemantics, Op, OpenclStd100Op};

#[derive(Clone)]
pub enum Instruction {
    /// The call's arguments are its operands.
    Core(Op),
    /// The same, from OpenCL's library.
    Library(OpenclStd100Op),
    /// The same, from Vulkan's.
    Shading(GlslStd450Op),
    /// An operation on cooperative matrices, whose operands are as `vulkan::matrices` gives them.
    Matrix(Op),
    /// Reads the push constant of this index.
    Pushed(u32),
    /// Reads a built-in variable. A vector's element is the argument.
    Read(BuiltIn),
    /// `printf`, with this format.
    Print(String),
}

impl Instruction {
    pub fn is_barrier(value: Value) -> bool {
        matches!(Self::of(value), Some(Self::Core(Op::ControlBarrier)))
    }

    pub fn call(&self, b: &Builder, result: Type, arguments: &[Value]) -> Value {
        let (kind, what, attributes) = match self {
            Self::Core(op) => ("core", format!("{} {op:?}", *op as u32), "convergent nounwind"),
            Self::Matrix(op) => {
                let is_pure = *op == Op::CooperativeMatrixLengthKHR;
                (
                    "matrix",
                    format!("{} {op:?}", *op as u32),
                    if is_pure { PURE } else { "convergent nounwind" },
                )
            }
            Self::Library(op) => ("library", format!("{} {op:?}", *op as u32), PURE),
            Self::Shading(op) => ("shading", format!("{} {op:?}", *op as u32), PURE),
            Self::Pushed(index) => ("pushed", index.to_string(), PURE),
            Self::Read(name) => ("read", format!("{} {name:?}", *name as u32), PURE),
            Self::Print(format) => ("print", format.clone(), "nounwind"),
        };
        let types = arguments.iter().map(|argument| argument.ty());
        let types: String = types.chain([result]).map(Type::mangled).collect();
        let call = b.call_named(&format!("spirv.{kind} ({types}) {what}"), result, arguments);
        call.callee().expect("it is a call").add_attributes(attributes);
        call
    }

    /// What `call` stands for.
    pub fn of(call: Value) -> Option<Self> {
        let name = call.callee_name()?;
        let (kind, rest) = name.strip_prefix("spirv.")?.split_once(" (")?;
        let what = rest.split_once(") ")?.1;
        let number = || what.split(' ').next()?.parse().ok();
        Some(match kind {
            "core" => Self::Core(Op::from_u32(number()?)?),
            "matrix" => Self::Matrix(Op::from_u32(number()?)?),
            "library" => Self::Library(OpenclStd100Op::from_u32(number()?)?),
            "shading" => Self::Shading(GlslStd450Op::from_u32(number()?)?),
            "pushed" => Self::Pushed(number()?),
            "read" => Self::Read(BuiltIn::from_u32(number()?)?),
            _ => Self::Print(what.to_owned()),
        })
    }

    /// The instruction of OpenCL's library for a function of libm or an intrinsic. Most have the same name.
    pub fn of_library(call: Value) -> Option<Self> {
        let symbol = call.callee_name()?;
        let name = match symbol.strip_prefix(maths::PREFIX) {
            Some(symbol) => libm::Function::named(symbol)?.name,
            None if call.is_call_of(Builtin::Rsqrt) => "rsqrt",
            None => symbol.strip_prefix("llvm.")?.split('.').next()?,
        };
        let name = match name {
            "fmuladd" => "mad",
            "minnum" => "fmin",
            "maxnum" => "fmax",
            "nearbyint" | "roundeven" => "rint",
            "scalbn" => "ldexp",
            "ctlz" => "clz",
            "cttz" => "ctz",
            "ctpop" => "popcount",
            same => same,
        };
        let all = (0..=OpenclStd100Op::popcount as u32).filter_map(OpenclStd100Op::from_u32);
        all.into_iter().find(|op| format!("{op:?}") == name).map(Self::Library)
    }
}

/// The operand that orders both global and local memory in this way.
pub fn semantics(order: MemorySemantics) -> Value {
    let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
    Value::i32((order | memory).bits())
}

pub fn scope(scope: spirv::Scope) -> Value {
    Value::i32(scope as u32)
}
