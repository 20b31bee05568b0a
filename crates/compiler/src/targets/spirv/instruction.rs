//! SPIR-V instructions that LLVM has none for. In the IR they are calls, whose names say which.

use crate::ir::builtins::PURE;
use crate::ir::{Builder, Type, Value};
use spirv::{BuiltIn, MemorySemantics, Op, OpenclStd100Op};

#[derive(Clone)]
pub enum Instruction {
    /// The call's arguments are its operands.
    Core(Op),
    /// The same, from OpenCL's library.
    Library(OpenclStd100Op),
    /// Reads a built-in variable. A vector's element is the argument.
    Read(BuiltIn),
    /// `printf`, with this format.
    Print(String),
}

impl Instruction {
    pub fn call(&self, b: &Builder, result: Type, arguments: &[Value]) -> Value {
        let (kind, what, attributes) = match self {
            Self::Core(op) => ("core", format!("{} {op:?}", *op as u32), "convergent nounwind"),
            Self::Library(op) => ("library", format!("{} {op:?}", *op as u32), PURE),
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
            "library" => Self::Library(OpenclStd100Op::from_u32(number()?)?),
            "read" => Self::Read(BuiltIn::from_u32(number()?)?),
            _ => Self::Print(what.to_owned()),
        })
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
