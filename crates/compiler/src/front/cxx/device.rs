//! Makes the device image's bitcode from a copy of the translation unit.

use super::attributes::Declarations;
use super::markers::Markers;
use super::{
    call_tables, captures, check, device_global, device_library, group_memory, group_static,
    helpers, library, long_double, names, needs, recursion, spirv_builtins, strict_fp, vtables,
    x86,
};
use crate::Error;
use crate::ir::{Builder, Builtin, Module, Type, Value, builtins, builtins::entry_name};
use crate::passes::link::is_helper;
use crate::passes::{debug, notes, reductions};
use falx_image::{Export, Image, Kernel};
use std::collections::{BTreeSet, HashMap};

pub struct DeviceCode {
    pub bitcode: Vec<u8>,
    pub kernels: Vec<Kernel>,
    pub exports: Vec<Export>,
    pub variables: Vec<device_global::Variable>,
    pub warnings: Vec<String>,
}

impl DeviceCode {
    pub fn image(&self) -> Image<'_> {
        Image {
            code_hash: blake3::hash(&self.bitcode).into(),
            bitcode: &self.bitcode,
            kernels: self.kernels.clone(),
            exports: self.exports.clone(),
            ..Image::default()
        }
    }
}

/// Inlines from the leaves up, and simplifies on the way, which also resolves most indirect calls.
/// Then unrolls short loops, such as those of the headers over dimensions and vector elements.
const FLATTEN: &str = "cgscc(devirt<8>(inline,function(sroa,early-cse,instcombine,simplifycfg))),\
    globaldce,function(lower-constant-intrinsics,loop(loop-rotate,loop-unroll-full),\
    sroa,early-cse,instcombine,simplifycfg),globaldce";

/// `None` if the unit has no device code.
pub fn extract(unit: &Module, markers: &Markers) -> Result<Option<DeviceCode>, Error> {
    if !markers.has_device_code() {
        return Ok(None);
    }
    // A mirror can keep a virtual call from resolving, and `-g` must not get code refused.
    let code = extract_with(unit, markers, debug::add_mirrors);
    code.or_else(|_| extract_with(unit, markers, |_| {})).map(Some)
}

fn extract_with(
    host: &Module,
    markers: &Markers,
    prepare: fn(&Module),
) -> Result<DeviceCode, Error> {
    let declarations = Declarations::find(host)?;
    let module = host.clone();
    let mut roots = add_entries(&module, markers);
    roots.extend(markers.exports.iter().map(|symbol| check::Root {
        symbol: symbol.clone(),
        title: format!("SYCL_EXTERNAL function `{}`", names::brief(&names::readable(symbol))),
    }));
    module.remove_assembly();
    resolve_aliases(&module, &markers.exports);
    module.internalize(|name| name.starts_with("falx.entry.") || markers.exports.contains(name));
    module.run("globaldce");

    captures::check(&module, &markers.kernels)?;
    device_library::link(&module)?;
    identify_constants(&module, markers);
    prepare(&module);
    group_static::number(&module);
    forget_the_host(&module);
    strict_fp::relax(&module);
    spirv_builtins::replace(&module);
    x86::replace(&module);
    library::replace_calls(&module);
    builtins::describe(&module);
    if markers.imports.is_empty() {
        notes::drop_unread(&module);
    }
    module.run("function(simplifycfg),globaldce");

    // Only what survives simplification is refused, but the way there is told from the source.
    let as_written = module.clone();
    helpers::outline(&module);
    flatten(&module);
    admit_standard_library(&module, &as_written);
    let variables = device_global::replace(&module, host);
    group_static::allocate(&module, &markers.exports)?;
    // The rest wait until a kernel is linked with the functions that it imports.
    notes::resolve(&module, |f| markers.imports.is_empty() && !markers.exports.contains(&f.name()));
    vtables::keep_offsets(&module);
    check::run(&module, &as_written, &roots, &markers.imports)?;
    let kernels = markers.kernels.iter().map(|marked| &marked.kernel);
    let mut code = finish(&module, kernels, &markers.exports, &markers.imports)?;
    declarations.apply(&as_written, &mut code);
    Ok(DeviceCode { variables, ..code })
}

/// Rewrites what the standard library does and devices cannot, where flattening has left any.
fn admit_standard_library(module: &Module, as_written: &Module) {
    // Each round may uncover calls for the next. Only recursion through a table would never end.
    const MOST_ROUNDS: usize = 8;
    for _ in 0..MOST_ROUNDS {
        if !call_tables::resolve(module) && !recursion::remove(module) {
            break;
        }
        flatten(module);
    }
    if long_double::narrow(module, as_written) {
        library::replace_calls(module);
        flatten(module);
    }
    library::drop_empty_deletes(module);
}

/// An alias that is exported becomes a function of its own.
fn resolve_aliases(module: &Module, exports: &BTreeSet<String>) {
    for alias in module.aliases() {
        let (name, target) = (alias.name(), alias.operand(0));
        alias.replace_uses(target);
        if exports.contains(&name) {
            alias.set_name("falx.alias");
            let function = module.declare(&name, target.content_type());
            let b = Builder::at_end(function.append_block());
            let result = b.call(target, &function.parameters());
            b.ret(Some(result).filter(|result| !result.ty().is_void()));
        }
    }
}

/// Gives specialization constants the identities that they have on the host.
fn identify_constants(module: &Module, markers: &Markers) {
    let ids: HashMap<_, _> =
        markers.ids.iter().map(|(call, id)| (call.operand(0).name(), id)).collect();
    for call in module.calls("__falx_kernel_id") {
        call.replace(module.add_c_string(ids[&call.operand(0).name()]));
    }
}

pub fn flatten(module: &Module) {
    for function in module.definitions().into_iter().filter(|&function| !is_helper(function)) {
        function.add_attributes("alwaysinline");
    }
    module.run(FLATTEN);
}

/// Notes what the flattened and checked kernels and exports need, and encodes them.
pub fn finish<'a>(
    module: &Module,
    kernels: impl Iterator<Item = &'a Kernel>,
    exports: &BTreeSet<String>,
    imports: &BTreeSet<String>,
) -> Result<DeviceCode, Error> {
    let function = |name: &str| module.function(name).expect("roots have external linkage");
    let kernel = |(index, kernel): (usize, &Kernel)| {
        let entry = function(&entry_name(index));
        let mut kernel = Kernel {
            steady_fields: needs::steady_fields(module, entry, kernel.closure_size),
            needs: needs::of(entry, imports),
            ..kernel.clone()
        };
        kernel.needs.items.extend(group_memory::lay_out(entry));
        group_memory::add_size(entry, &mut kernel);
        device_global::add_table(&mut kernel);
        kernel
    };
    let export = |symbol: &String| {
        let mut needs = needs::of(function(symbol), imports);
        needs.items.extend(group_memory::lay_out(function(symbol)));
        Export { symbol: symbol.clone(), needs }
    };
    let kernels = kernels.enumerate().map(kernel).collect();
    let exports = exports.iter().map(export).collect();
    for call in module.calls_of(Builtin::Steady) {
        call.replace(call.operand(0));
    }
    debug::trim(module);
    module.run("globaldce");
    module.verify().map_err(Error::Bug)?;
    Ok(DeviceCode {
        bitcode: module.bitcode(),
        kernels,
        exports,
        variables: Vec::new(),
        warnings: Vec::new(),
    })
}

fn add_entries(module: &Module, markers: &Markers) -> Vec<check::Root> {
    let mut roots = Vec::new();
    for (index, marked) in markers.kernels.iter().enumerate() {
        let symbol = entry_name(index);
        let entry = module.declare(&symbol, Type::void().function(&[Type::pointer()]));
        let b = Builder::at_end(entry.append_block());
        b.call_named(&marked.entry, Type::void(), &entry.parameters());
        b.ret(None);
        roots.push(check::Root { symbol, title: format!("kernel `{}`", marked.kernel.name) });
    }
    roots
}

/// Drops what only the host wants: its processor, exceptions, instrumentation and `-O0`.
pub fn forget_the_host(module: &Module) {
    for call in module.calls("__falx_is_device") {
        call.replace(Value::bool(true));
    }
    for function in module.declarations() {
        let name = function.name();
        let probes = [
            "__ubsan_handle_",
            "__asan_",
            "__sanitizer_",
            "llvm.instrprof.",
            "llvm.var.annotation",
            "llvm.fake.use",
        ];
        if probes.iter().any(|prefix| name.starts_with(prefix)) {
            function.calls().into_iter().filter(|call| call.ty().is_void()).for_each(Value::erase);
        }
    }
    for function in module.definitions() {
        function.clear_attributes();
        // Any function may hold a barrier, which no pass may copy onto divergent paths.
        function.add_attributes("convergent nounwind");
    }
    module.run("function(lower-invoke,sroa,lower-expect,instsimplify,simplifycfg),globaldce");
    reductions::expand(module);
    for function in module.definitions() {
        function.remove_personality();
        for call in function.instructions().into_iter().filter(|i| i.callee().is_some()) {
            call.remove_call_attribute("noinline");
            call.remove_call_attribute("strictfp");
        }
    }
}
