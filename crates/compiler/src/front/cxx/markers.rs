//! Finds what the headers have marked in a translation unit.

use super::{names, spirv_builtins};
use crate::Error;
use crate::ir::{Module, Value};
use falx_image::{Kernel, KernelKind, Needs, abi};
use std::collections::{BTreeSet, HashMap};

/// One kernel, as the calls of `__falx_kernel` describe it.
pub struct MarkedKernel {
    /// The name of the function that runs a work-item.
    pub entry: String,
    /// Lacks what only the device code can tell.
    pub kernel: Kernel,
    pub calls: Vec<Value>,
}

pub struct Markers {
    pub kernels: Vec<MarkedKernel>,
    /// Each call of `__falx_kernel_id`, with its answer.
    pub ids: Vec<(Value, String)>,
    /// The `SYCL_EXTERNAL` functions that are defined here.
    pub exports: BTreeSet<String>,
    /// Those that are only declared.
    pub imports: BTreeSet<String>,
}

impl Markers {
    /// `ir` is the whole translation unit, which tells its private kernel names from those of others.
    pub fn find(module: &Module, ir: &[u8]) -> Result<Self, Error> {
        let unit = blake3::hash(ir).to_hex();
        let id_of = |tag: Value| match tag.has_local_linkage() {
            true => format!("{}.{}", tag.name(), &unit[..16]),
            false => tag.name(),
        };
        let malformed = || {
            Error::BadInput(
                "a kernel is marked wrongly: the SYCL headers are not this falx's".into(),
            )
        };

        let mut kernels = Vec::<MarkedKernel>::new();
        let mut indices = HashMap::new();
        // LLVM lists uses newest first.
        for call in module.calls("__falx_kernel").into_iter().rev() {
            let (entry, kernel) = describe_kernel(call, id_of).ok_or_else(malformed)?;
            if kernel.closure_size > abi::MAX_CLOSURE_BYTES {
                return Err(Error::Unsupported(format!(
                    "kernel `{}` captures {} bytes, and the limit is {}\n\
                     help: put large data in a buffer or in USM, and capture an accessor or a pointer",
                    kernel.name,
                    kernel.closure_size,
                    abi::MAX_CLOSURE_BYTES
                )));
            }
            let index = *indices.entry((entry.clone(), kernel.id.clone())).or_insert(kernels.len());
            if index == kernels.len() {
                kernels.push(MarkedKernel { entry, kernel, calls: Vec::new() });
            }
            kernels[index].calls.push(call);
        }

        number_namesakes(&mut kernels);

        let id_call = |call: Value| {
            let tag =
                call.arguments().pop().filter(|tag| tag.is_function()).ok_or_else(malformed)?;
            Ok((call, id_of(tag)))
        };
        let ids: Result<_, Error> =
            module.calls("__falx_kernel_id").into_iter().map(id_call).collect();

        let (imports, exports): (Vec<_>, Vec<_>) =
            external_functions(module).partition(|function| function.is_declaration());
        let names = |functions: Vec<Value>| functions.into_iter().map(Value::name).collect();
        // A constructor or a destructor has two symbols, of which one is often an alias.
        let mut aliases = module.aliases();
        aliases.retain(|alias| exports.contains(&alias.operand(0)) && !alias.has_local_linkage());
        let exports = names([exports, aliases].concat());
        Ok(Self { kernels, ids: ids?, exports, imports: names(imports) })
    }

    pub fn has_device_code(&self) -> bool {
        !self.kernels.is_empty() || !self.exports.is_empty()
    }
}

/// Tells the lambdas of one function apart.
fn number_namesakes(kernels: &mut [MarkedKernel]) {
    let mut seen = HashMap::new();
    for MarkedKernel { kernel, .. } in kernels {
        let count = seen.entry(kernel.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            kernel.name += &format!(" #{count}");
        }
    }
}

fn describe_kernel(call: Value, id_of: impl Fn(Value) -> String) -> Option<(String, Kernel)> {
    let [entry, tag, kind, dimensions, size, align] = call.arguments()[..] else { return None };
    if !entry.is_function() || entry.is_declaration() || !tag.is_function() {
        return None;
    }
    let kinds = [KernelKind::Single, KernelKind::Range, KernelKind::NdRange];
    let kernel = Kernel {
        id: id_of(tag),
        name: names::kernel(&tag.name()),
        kind: *kinds.get(kind.as_int()? as usize)?,
        dimensions: dimensions.as_int().filter(|count| (1..=3).contains(count))? as u8,
        closure_size: size.as_int()?.try_into().unwrap_or(u32::MAX),
        closure_align: align.as_int()?.try_into().ok()?,
        steady_fields: Vec::new(),
        needs: Needs::default(),
        attributes: Vec::new(),
    };
    Some((entry.name(), kernel))
}

fn external_functions(module: &Module) -> impl Iterator<Item = Value> {
    let annotations = module.variable("llvm.global.annotations").and_then(Value::initializer);
    annotations
        .into_iter()
        .flat_map(Value::operands)
        .filter(|note| note.operand(1).as_c_string().as_deref() == Some("falx.external"))
        .map(|note| note.operand(0))
        .filter(|function| function.is_function() && !function.has_local_linkage())
        .filter(|f| !f.is_declaration() || spirv_builtins::name_of(&f.name()).is_none())
}
