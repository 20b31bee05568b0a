//! Refuses device code that a device cannot run, and shows how a kernel gets there.

use super::{names, spirv_builtins};
use crate::ir::{Module, Opcode, Value, builtins, libm};
use crate::passes::link::is_helper;
use crate::{Error, Frame, Rejection};
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

/// A kernel or an exported function.
pub struct Root {
    pub symbol: String,
    /// What messages call it.
    pub title: String,
}

/// Reports the first offence of each root in `flattened`, which is `as_written` after inlining.
pub fn run(
    flattened: &Module,
    as_written: &Module,
    roots: &[Root],
    imports: &BTreeSet<String>,
) -> Result<(), Error> {
    let reject = |root: &Root| {
        let instructions = flattened.function(&root.symbol)?.instructions();
        let offences = instructions.into_iter().filter_map(|i| Offence::of(i, imports));
        let offence = offences.min_by_key(Offence::rank)?;
        let start = as_written.function(&root.symbol)?;
        let chain = find_chain(start, |i| Offence::of(i, imports).as_ref() == Some(&offence));
        let (deed, help) = offence.describe();
        Some(Rejection { summary: format!("{} {deed}", root.title), chain: frames(&chain), help })
    };
    let rejections: Vec<_> = roots.iter().filter_map(reject).collect();
    if rejections.is_empty() { Ok(()) } else { Err(Error::Rejected(rejections)) }
}

#[derive(PartialEq)]
pub enum Offence {
    Throws,
    Allocates(String),
    /// A call of a defined function, which would have been inlined had that been possible.
    Recursion(String),
    Undefined(String),
    IndirectCall,
    Assembly,
    VariableArray,
    LongDouble,
    Variable(String),
    FunctionAddress(String),
}

impl Offence {
    pub fn of(instruction: Value, imports: &BTreeSet<String>) -> Option<Self> {
        if let Some(offence) = instruction.callee().and_then(|f| Self::of_callee(f, imports)) {
            return Some(offence);
        }
        let inputs = instruction.inputs();
        if instruction.is(Opcode::LLVMAlloca) && !inputs[0].is_constant() {
            return Some(Self::VariableArray);
        }
        if instruction.is(Opcode::LLVMCallBr) || instruction.is(Opcode::LLVMIndirectBr) {
            return Some(Self::Assembly);
        }
        if inputs.iter().chain([&instruction]).any(|value| value.ty().is_extended_float()) {
            return Some(Self::LongDouble);
        }
        Self::of_constants(inputs)
    }

    fn of_callee(callee: Value, imports: &BTreeSet<String>) -> Option<Self> {
        if !callee.is_function() {
            return Some(if callee.is_assembly() { Self::Assembly } else { Self::IndirectCall });
        }
        let name = callee.name();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let one_of = |names: &[&str]| names.contains(&name.as_str());
        if is_helper(callee) {
            None
        } else if !callee.is_declaration() {
            Some(Self::Recursion(name))
        } else if starts(&["llvm.x86.", "llvm.aarch64.", "llvm.readcyclecounter"]) {
            Some(Self::Assembly)
        } else if one_of(&["__cxa_allocate_exception", "__cxa_throw", "__cxa_rethrow"]) {
            Some(Self::Throws)
        } else if starts(&["_Znw", "_Zna", "_Zdl", "_Zda"])
            || one_of(&["malloc", "calloc", "realloc", "aligned_alloc", "free"])
        {
            Some(Self::Allocates(name))
        } else {
            let provided = starts(&["llvm.", builtins::PREFIX])
                || one_of(&["memcmp", "bcmp", "strlen"])
                || libm::Function::named(&name).is_some()
                || imports.contains(&name);
            (!provided).then_some(Self::Undefined(name))
        }
    }

    /// Looks for the host's addresses in constants, and in the constant data that they point to.
    fn of_constants(mut pending: Vec<Value>) -> Option<Self> {
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            if !value.is_constant() || !seen.insert(value) {
                continue;
            }
            if value.is_function() {
                return Some(Self::FunctionAddress(value.name()));
            }
            if value.is_variable() && (value.is_declaration() || !value.is_constant_variable()) {
                return Some(Self::Variable(value.name()));
            }
            pending.extend(value.operands());
        }
        None
    }

    /// One mistake often shows as several offences. The lowest rank is nearest to its cause.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Throws => 0,
            Self::Allocates(name) if name.starts_with("_Zd") || name == "free" => 2,
            Self::Allocates(_) | Self::IndirectCall => 1,
            Self::Variable(name) if name.starts_with("_ZT") => 3,
            Self::FunctionAddress(_) => 3,
            _ => 2,
        }
    }

    fn describe(&self) -> (String, &'static str) {
        let shown = |symbol: &str| names::brief(&names::readable(symbol));
        let (deed, help) = match self {
            Self::Throws => (
                "throws an exception".to_owned(),
                "use `assert`, or write a status that the host checks afterwards",
            ),
            Self::Allocates(name) => (
                format!("calls `{}`", shown(name).split('(').next().unwrap_or_default()),
                "allocate before the launch with sycl::malloc_device, or use a sycl::local_accessor",
            ),
            Self::Recursion(name) => (
                format!("calls the recursive or variadic function `{}`", shown(name)),
                "write recursion as a loop with a stack of fixed size, and `...` as a parameter pack",
            ),
            Self::Undefined(name) if spirv_builtins::name_of(name).is_some() => (
                format!("calls the SPIR-V built-in `{}`", shown(name)),
                "falx has only the shuffles and the barriers among those; use SYCL's own function",
            ),
            Self::Undefined(name) => (
                format!("calls `{}`, a function from another file or a library", shown(name)),
                "define it in a header, or mark its declaration and its definition SYCL_EXTERNAL; \
                 functions of host libraries are out of a kernel's reach",
            ),
            Self::IndirectCall => (
                "makes a virtual call or calls through a function pointer".to_owned(),
                "pass a function object as a template argument, or use a `switch`",
            ),
            Self::Assembly => (
                "uses inline assembly, a computed `goto` or an intrinsic of the host's processor"
                    .into(),
                "write it in plain C++, or keep it from devices with `if (!sycl::ext::falx::is_device())`",
            ),
            Self::VariableArray => (
                "has an array whose size is not a constant".to_owned(),
                "give it a constant size, or use a sycl::local_accessor",
            ),
            Self::LongDouble => ("computes with `long double`".to_owned(), "use `double`"),
            Self::Variable(name) if name.starts_with("_ZT") => (
                "uses a class with virtual functions, or `typeid`".to_owned(),
                "use templates or a std::variant",
            ),
            Self::Variable(name) => (
                format!("uses the host's variable `{}`", shown(name)),
                "make it `constexpr`, or copy it to a local variable and capture that",
            ),
            Self::FunctionAddress(name) => (
                format!("keeps the address of the function `{}`", shown(name)),
                "pass a function object as a template argument, or use a `switch`",
            ),
        };
        (format!("{deed}, which a device cannot run"), help)
    }
}

/// The shortest path from `root` to a wanted instruction: one instruction in each function.
fn find_chain(root: Value, wanted: impl Fn(Value) -> bool) -> Vec<Value> {
    let mut reached_by = HashMap::from([(root, None)]);
    let mut pending = VecDeque::from([root]);
    while let Some(function) = pending.pop_front() {
        for instruction in function.instructions() {
            if wanted(instruction) {
                let caller = |step: &Value| reached_by[&step.block().function()];
                let mut chain: Vec<_> = std::iter::successors(Some(instruction), caller).collect();
                chain.reverse();
                return chain;
            }
            for callee in instruction.operands().into_iter().filter(|value| value.is_function()) {
                reached_by.entry(callee).or_insert_with(|| {
                    pending.push_back(callee);
                    Some(instruction)
                });
            }
        }
    }
    Vec::new()
}

/// Leaves out the headers' own way from the entry to the user's code.
fn frames(chain: &[Value]) -> Vec<Frame> {
    let symbol = |step: &Value| step.block().function().name();
    let is_launcher = |name: String| name.starts_with("falx.") || names::is_sycl(&name);
    let frame = |step: &Value| Frame {
        function: names::brief(&names::readable(&symbol(step))),
        line: step.source_line().map(|line| match line.rsplit_once('/') {
            Some((folder, file)) if folder.contains("/include/c++/") => file.to_owned(),
            _ => line,
        }),
    };
    chain.iter().skip_while(|step| is_launcher(symbol(step))).map(frame).collect()
}
