//! Refuses a kernel that captures by reference. It would work on the CPU, and crash on a GPU.

use super::markers::MarkedKernel;
use super::{attributes::callees, names};
use crate::ir::{Module, Opcode, Type, Value};
use crate::{Error, Frame, Rejection};
use std::collections::{HashMap, HashSet};

/// `module` has the device's functions as clang has emitted them.
pub fn check(module: &Module, kernels: &[MarkedKernel]) -> Result<(), Error> {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let mut reads = HashMap::new();
    for (lambda, read) in instructions.filter_map(|i| Some((lambda_with_reference(i)?, i))) {
        reads.entry(lambda).or_insert(read);
    }
    let reject = |marked: &MarkedKernel| {
        let (mut pending, mut seen) = (vec![closure_type(module, marked)?], HashSet::new());
        let read = loop {
            let ty = pending.pop()?;
            if let Some(&read) = reads.get(&ty) {
                break read;
            }
            let members = ty.members().unwrap_or_default();
            pending.extend(members.into_iter().filter(|&member| seen.insert(member)));
        };
        let function = names::brief(&names::readable(&read.block().function().name()));
        Some(Rejection {
            summary: format!(
                "kernel `{}` captures a variable by reference, which a device cannot reach",
                marked.kernel.name
            ),
            chain: vec![Frame { function, line: read.source_line() }],
            help: "capture by copy, with `[=]`, and return results through an accessor or a \
                   pointer to USM",
        })
    };
    let rejections: Vec<_> = kernels.iter().filter_map(reject).collect();
    if rejections.is_empty() { Ok(()) } else { Err(Error::Rejected(rejections)) }
}

/// The class of a lambda, if this reads a reference from it. Of no other pointer does clang say
/// that it is never null.
fn lambda_with_reference(instruction: Value) -> Option<Type> {
    let is_reference = instruction.is(Opcode::LLVMLoad) && instruction.is_marked("nonnull");
    let field = is_reference.then(|| instruction.operand(0))?;
    let class = field.is(Opcode::LLVMGetElementPtr).then(|| field.indexed_type())?;
    class.to_string().starts_with("%class.anon").then_some(class)
}

/// The type of the kernel's closure, which the headers take apart on the way to the user's code.
fn closure_type(module: &Module, marked: &MarkedKernel) -> Option<Type> {
    let functions = callees(module.function(&marked.entry)?, |f| names::is_sycl(&f.name()));
    let code = functions.into_iter().flat_map(Value::instructions);
    code.filter(|i| i.is(Opcode::LLVMGetElementPtr)).map(Value::indexed_type).find(|&ty| {
        module.size_of(ty) == u64::from(marked.kernel.closure_size)
            && ty.to_string().split(' ').next().is_some_and(|name| name.contains("_closure"))
    })
}
