//! Makes the device image of a Rust program or library.
//!
//! The host's code is left as rustc made it. The `falx` crate finds each kernel in the image by a
//! key, which it computes at run time and which is worked out here by inlining the same code.

mod addresses;
mod captures;
mod check;
mod host;
mod iterators;
mod libraries;
mod neon;
mod panics;
mod phases;
mod recursion;
mod sse;

use crate::Error;
use crate::front::cxx::{device, library};
use crate::ir::builtins::{self, entry_name};
use crate::ir::{Builder, Linkage, Machine, Module, Opcode, Type, Value, libm};
use crate::passes::debug;
use falx_image::{Document, Image, Kernel, KernelKind};
use libraries::Libraries;
use std::collections::{BTreeMap, BTreeSet};
use std::{cell::Cell, path::PathBuf};

/// `void (key, name, name length, kind, dimensions, size, align, any bits)`, at the start of each entry.
const ENTRY: &str = "__falx_entry";

/// The crates of a program or library.
#[derive(Default)]
pub struct Crates {
    /// Bitcode on which no pass has run, of each crate that can have kernels or barriers.
    pub unoptimised: Vec<PathBuf>,
    /// The rlibs of the other crates, with bitcode embedded.
    pub rlibs: Vec<PathBuf>,
    /// Those of the standard library, whose instances of generic functions other crates share.
    pub standard: Vec<PathBuf>,
}

/// An ELF object for `triple` that defines `__falx_image`: the address and the size of the crates'
/// device image.
pub fn image_object(crates: &Crates, triple: &str) -> Result<Vec<u8>, Error> {
    let machine = Machine::new(triple, "", "");
    let empty = || Module::parse(b"").inspect(|module| machine.adopt(module)).map_err(Error::Bug);
    // As in C++, what is kept for debuggers must not get code refused.
    let has_mirrors = Cell::new(false);
    let code = outline(&empty()?, crates, |module| {
        debug::add_mirrors(module);
        has_mirrors.set(has_mirrors.get() || debug::has_mirrors(module));
    });
    let code =
        if code.is_err() && has_mirrors.get() { outline(&empty()?, crates, |_| {}) } else { code };
    let (mut code, module) = (code?, empty()?);
    // Code with mirrors runs unoptimised, so it is a second image, which only a debugged program uses.
    let kernels = Module::parse(&code.bitcode).map_err(Error::Bug)?;
    if debug::has_mirrors(&kernels) {
        embed(&module, "__falx_debugged_image", &code.image().to_bytes());
        debug::remove_mirrors(&kernels);
        code.bitcode = kernels.bitcode();
    }
    embed(&module, "__falx_image", &code.image().to_bytes()).set_section(Image::SECTION);
    machine.object(&module).map_err(Error::Bug)
}

/// Defines `symbol` as the address and the size of an image, and returns the variable of its bytes.
fn embed(module: &Module, symbol: &str, image: &[u8]) -> Value {
    let bytes = module.add_constant(&format!("{symbol}.bytes"), Value::bytes(image)).aligned(8);
    bytes.relink(Linkage::LLVMExternalLinkage);
    module.link_text(&format!(
        "@{symbol}.bytes = external constant i8
         @{symbol} = hidden constant {{ ptr, i64 }} {{ ptr @{symbol}.bytes, i64 {} }}, align 8",
        image.len()
    ));
    bytes.relink(Linkage::LLVMPrivateLinkage);
    bytes
}

fn outline(
    module: &Module,
    crates: &Crates,
    prepare: impl Fn(&Module),
) -> Result<device::DeviceCode, Error> {
    let mut libraries = Libraries::new(crates, |found| add_entries(module, found))?;
    let simplify = |libraries: &Libraries| {
        module.internalize(|name| name.starts_with(FOUND) || libraries.linked.contains(name));
        prepare(module);
        host::choose_device_code(module);
        check::pin_atomics(module);
        device::forget_the_host(module);
        host::drop_checks_of_unsafe_code(module);
        recursion::avoid_in_libraries(module);
        replace_maths(module);
        library::replace_calls(module);
        describe_builtins(module);
    };
    simplify(&libraries);
    libraries.define_missing(module)?;
    // Inlining resolves calls through pointers, which may then need more.
    loop {
        simplify(&libraries);
        device::flatten(module);
        if host::replace_processor(module) | recursion::loop_tail_calls(module) {
            device::flatten(module);
        }
        if !libraries.define_missing(module)? {
            break;
        }
    }
    module.internalize(|name| name.starts_with(FOUND));
    panics::replace(module);
    describe_builtins(module);
    device::flatten(module);
    module.definitions().into_iter().for_each(iterators::simplify_counters);
    module.run("function(correlated-propagation,adce)");
    device::flatten(module);

    let (mut kernels, any_bits): (Vec<_>, Vec<_>) = name_kernels(module)?.into_iter().unzip();
    let entries = || (0..any_bits.len()).filter_map(|index| module.function(&entry_name(index)));
    check::run(module, entries().zip(&kernels))?;
    entries().zip(&mut kernels).for_each(|(entry, kernel)| add_line_to_name(entry, kernel));
    module.calls(check::PIN).into_iter().for_each(Value::erase);
    for call in
        [captures::CAPTURED, captures::VOUCH].into_iter().flat_map(|name| module.calls(name))
    {
        call.replace(call.operand(0));
    }
    // A pointer that is compared, if only to say that it is not null, is harder to follow.
    let compares_pointers = |condition: Value| {
        condition.is(Opcode::LLVMICmp) && condition.operand(0).ty() == Type::pointer()
    };
    module
        .calls("llvm.assume")
        .into_iter()
        .filter(|call| compares_pointers(call.operand(0)))
        .for_each(Value::erase);
    device::flatten(module);
    for (entry, &any_bits) in entries().zip(&any_bits) {
        phases::place_barriers(entry);
        // A work-item that stops because another has panicked may leave a value half written.
        if any_bits {
            entry.set_string_attribute(builtins::PANICS, "");
        }
    }
    device::finish(module, kernels.iter(), &BTreeSet::new(), &BTreeSet::new())
}

/// The start of an entry's name, until the kernels are numbered.
const FOUND: &str = "falx.found.";

/// Links in the entries of one crate, and what they reach there.
fn add_entries(module: &Module, found: Module) -> Result<(), Error> {
    let known = module.definitions().len();
    for (call, number) in found.calls(ENTRY).into_iter().zip(known..) {
        call.block().function().set_name(&format!("{FOUND}{number}"));
    }
    found.remove_assembly();
    found.internalize(|name| name.starts_with(FOUND));
    found.run("globaldce");
    module.link(found).map_err(Error::BadInput)
}

/// Reads what each entry says of itself, with whether all that it writes takes any bits. Two crates may
/// have made the same kernel.
fn name_kernels(module: &Module) -> Result<Vec<(Kernel, bool)>, Error> {
    let mut kernels = BTreeMap::new();
    for call in module.calls(ENTRY) {
        let kernel = describe_kernel(call).ok_or_else(|| {
            Error::BadInput(format!(
                "a kernel is marked wrongly: {call}\nhelp: use the `cargo falx` of the same release as the \
                 `falx` crate"
            ))
        })?;
        kernels.insert(
            (kernel.0.name.clone(), kernel.0.id.clone()),
            (kernel, call.block().function()),
        );
        call.erase();
    }
    for (index, (_, entry)) in kernels.values().enumerate() {
        entry.set_name(&entry_name(index));
    }
    module.internalize(|name| name.starts_with("falx.entry."));
    module.run("globaldce");
    Ok(kernels.into_values().map(|(kernel, _)| kernel).collect())
}

/// All closures of a function have one path, so tools tell them apart by their first line.
fn add_line_to_name(entry: Value, kernel: &mut Kernel) {
    let outermost = |instruction| debug::users_lines(instruction).last();
    if let Some(line) = entry.instructions().into_iter().filter_map(outermost).min() {
        kernel.name += &format!(" at {}:{}", line.file, line.number);
    }
}

fn describe_kernel(call: Value) -> Option<(Kernel, bool)> {
    let [key, name, length, kind, dimensions, size, align, any_bits] = call.arguments()[..] else {
        return None;
    };
    let kinds = [KernelKind::Single, KernelKind::Range, KernelKind::NdRange];
    let kernel = Kernel {
        id: format!("{:016x}", key.as_int()?),
        name: brief(text(name, length.as_int()?)?),
        kind: *kinds.get(kind.as_int()? as usize)?,
        dimensions: dimensions.as_int()?.try_into().ok()?,
        closure_size: size.as_int()?.try_into().ok()?,
        closure_align: align.as_int()?.try_into().ok()?,
        steady_fields: Vec::new(),
        needs: Default::default(),
        attributes: Vec::new(),
    };
    Some((kernel, any_bits.as_int()? != 0))
}

/// The kernels of the `falx` crate's algorithms go by their paths, without their many generic arguments.
fn brief(name: String) -> String {
    let mut depth = 0;
    let is_outside = |letter: &char| {
        depth += i32::from(*letter == '<') - i32::from(*letter == '>');
        depth == 0 && *letter != '>'
    };
    match name.starts_with("falx::") {
        true => String::from_iter(name.replace("->", "").chars().filter(is_outside))
            .replace("::::", "::"),
        false => name,
    }
}

/// The bytes of a constant. Older compilers wrap them in a structure.
fn bytes(variable: Value) -> Option<Vec<u8>> {
    let content = Some(variable).filter(|v| v.is_variable())?.initializer()?;
    content.as_byte_array().or_else(|| content.member(0)?.as_byte_array())
}

/// A constant `&str`.
fn text(start: Value, length: i64) -> Option<String> {
    String::from_utf8(bytes(start)?.get(..length.try_into().ok()?)?.to_vec()).ok()
}

/// A symbol as the source spells it, without the number that linking adds to a second of that name.
fn readable(symbol: &str) -> String {
    let numbered = symbol.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
    let symbol = numbered.map_or(symbol, |(stem, _)| stem);
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// Whether a readable name is that of an item of one of these crates, or of one of their types.
fn is_from(name: &str, crates: &[&str]) -> bool {
    name.trim_start_matches(['<', '&'])
        .split_once("::")
        .is_some_and(|(root, _)| crates.contains(&root))
}

fn describe_builtins(module: &Module) {
    builtins::describe(module);
    for marker in
        [captures::CAPTURED, captures::VOUCH].into_iter().filter_map(|name| module.function(name))
    {
        marker.clear_attributes();
        marker.add_attributes(builtins::PURE);
    }
}

/// The name in C of a function of the `libm` crate that has the same parameters there.
fn libm_function(symbol: &str) -> Option<String> {
    let name = readable(symbol);
    let last =
        name.rsplit("::").next().filter(|_| is_from(&name, &["libm"]) && !name.contains('<'))?;
    libm::Function::named(last).filter(|function| !function.writes).map(|_| last.to_owned())
}

/// Has devices use their own maths, in place of that of the `libm` crate, which would not be widened
/// and has assembly for the host.
fn replace_maths(module: &Module) {
    for function in module.functions() {
        let symbol = function.name();
        let in_libm = libm_function(&symbol);
        let intrinsic = [
            ("__falx_mad_", "fmuladd"),
            ("llvm.minimumnum.", "minnum"),
            ("llvm.maximumnum.", "maxnum"),
        ]
        .into_iter()
        .find_map(|(start, intrinsic)| symbol.starts_with(start).then_some(intrinsic));
        for call in function.calls().into_iter().filter(|call| call.is(Opcode::LLVMCall)) {
            let (b, arguments) = (Builder::before(call), call.arguments());
            if let Some(intrinsic) = intrinsic {
                call.replace(b.intrinsic(intrinsic, &arguments));
            } else if symbol == "__falx_freeze" {
                call.replace(b.freeze(arguments[0]));
            } else if let Some(name) = &in_libm {
                call.replace(b.call_named(name, call.ty(), &arguments));
            }
        }
    }
}
