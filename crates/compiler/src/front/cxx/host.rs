//! Finishes the host's side of a translation unit: descriptors, the image and the guard.

use super::markers::Markers;
use crate::ir::{Builder, Builtin, Linkage, Module, Type, Value, builtins};
use crate::passes::debug;
use falx_image::{Image, abi};
use std::collections::HashSet;
use std::fmt::Write;

const MODULE: &str = "__falx_module";

pub fn finish(module: &Module, markers: &Markers, image: Option<&[u8]>) {
    for (call, id) in &markers.ids {
        call.replace(module.add_c_string(id));
    }
    for call in module.calls("__falx_is_device") {
        call.replace(Value::bool(false));
    }
    for call in module.calls_of(Builtin::Steady) {
        call.replace(call.operand(0));
    }
    if image.is_some() || module.variable(MODULE).is_some() {
        add_unit(module, markers, image);
        let entries = markers.kernels.iter().filter_map(|kernel| module.function(&kernel.entry));
        debug::keep_stand_ins(module, entries.collect());
        // Drops the entries, and with them calls of functions that only devices have.
        super::instrumentation::drop_dead_code(module);
    }
    define_device_only_builtins(module);
}

/// Has the linker pull in the archive members and libraries that define what kernels import. An
/// undefined symbol without a relocation does that, and still lets the definition come later.
pub fn request_imports<'a>(module: &Module, symbols: impl Iterator<Item = &'a String>) {
    for symbol in symbols {
        module.append_assembly(&format!(".globl \"{symbol}\""));
    }
}

/// Lets [`request_imports`] find the exports that only the device's parse defines.
pub fn define_missing_exports<'a>(module: &Module, symbols: impl Iterator<Item = &'a String>) {
    for symbol in symbols {
        let function = module.declare(symbol, Type::void().function(&[]));
        if function.is_declaration() && function.name() == *symbol {
            define_as_device_only(module, function);
            function.relink(Linkage::LLVMWeakAnyLinkage);
        }
    }
}

fn add_unit(module: &Module, markers: &Markers, image: Option<&[u8]>) {
    if let Some(bytes) = image {
        let variable = module.add_constant("falx.image", Value::bytes(bytes)).aligned(8);
        variable.relink(Linkage::LLVMExternalLinkage);
        variable.set_section(Image::SECTION);
    }
    module.link_text(&unit_text(markers.kernels.len(), image, module.triple().contains("windows")));
    let variable = |name: &str| module.variable(name).expect("the unit's text defines it");
    if image.is_some() {
        variable("falx.image").relink(Linkage::LLVMPrivateLinkage);
        variable("falx.image").set_section(Image::SECTION);
    }

    let mut anchors = vec![variable(MODULE)];
    for (index, kernel) in markers.kernels.iter().enumerate() {
        let descriptor = variable(&format!("falx.kernel.{index}"));
        descriptor.relink(Linkage::LLVMInternalLinkage);
        kernel.calls.iter().for_each(|call| call.replace(descriptor));
        anchors.push(descriptor);
    }
    hide_users(anchors);
}

/// The layouts are those of [`abi`].
fn unit_text(kernels: usize, image: Option<&[u8]>, windows: bool) -> String {
    let version = abi::VERSION;
    let (address, size) = image.map_or(("null", 0), |bytes| ("@falx.image", bytes.len()));
    let list = |name, function| {
        let entry = "{ i32, ptr, ptr }";
        format!(
            "@llvm.global_{name} = appending global [1 x {entry}] [{entry} {{ i32 100, ptr {function}, ptr null }}]"
        )
    };
    // MinGW runs destructor functions before the destructors of statics, and `atexit` in reverse.
    let (close_later, destructors) = match windows {
        true => ("call i32 @atexit(ptr @falx.close)", String::new()),
        false => ("", list("dtors", "@falx.close")),
    };
    let constructors = list("ctors", "@falx.open");
    let mut text = format!(
        "${MODULE} = comdat any
        @{MODULE} = linkonce_odr hidden global ptr null, comdat, align 8
        @falx.image = external constant i8
        @falx.unit = internal constant {{ i32, ptr, ptr, i64 }}
            {{ i32 {version}, ptr @{MODULE}, ptr {address}, i64 {size} }}, align 8
        {constructors}
        {destructors}
        declare void @falx_unit_open(ptr)
        declare void @falx_unit_close(ptr)
        declare i32 @atexit(ptr)
        define internal void @falx.open() nounwind uwtable {{
          call void @falx_unit_open(ptr @falx.unit)
          {close_later}
          ret void
        }}
        define internal void @falx.close() nounwind uwtable {{
          call void @falx_unit_close(ptr @falx.unit)
          ret void
        }}\n"
    );
    for index in 0..kernels {
        let content = format!("{{ ptr @falx.unit, i32 {index}, ptr null }}");
        _ = writeln!(text, "@falx.kernel.{index} = global {{ ptr, i32, ptr }} {content}, align 8");
    }
    text
}

/// Hides every inline function that leads to one of `anchors`. The dynamic linker would otherwise
/// pick one copy for the whole process, and one library would launch another's kernels.
fn hide_users(mut anchors: Vec<Value>) {
    let mut seen = HashSet::new();
    while let Some(anchor) = anchors.pop() {
        for user in anchor.users() {
            let user = if user.is_instruction() { user.block().function() } else { user };
            if user.is_variable() || !seen.insert(user) {
                continue;
            }
            if user.is_global() && user.linkage() == Linkage::LLVMLinkOnceODRLinkage {
                user.hide();
            }
            anchors.push(user);
        }
    }
}

/// Host code may still mention built-ins, in functions that kernels use too.
fn define_device_only_builtins(module: &Module) {
    for function in module.declarations() {
        let name = function.name();
        if name.starts_with(builtins::PREFIX) && !function.users().is_empty() {
            define_as_device_only(module, function);
            function.relink(Linkage::LLVMInternalLinkage);
        }
    }
}

fn define_as_device_only(module: &Module, function: Value) {
    let b = Builder::at_end(function.append_block());
    b.call_named("falx_device_only", Type::void(), &[module.add_c_string(&function.name())]);
    b.unreachable();
}
