//! Links in what device code calls of `device_library/`.

use crate::Error;
use crate::ir::{Linkage, Module, builtins, libm};

const LINUX: &str = include_str!(concat!(env!("OUT_DIR"), "/linux.ll"));
const WINDOWS: &str = include_str!(concat!(env!("OUT_DIR"), "/windows.ll"));
const ARM: &str = include_str!(concat!(env!("OUT_DIR"), "/arm.ll"));

pub fn link(module: &Module) -> Result<(), Error> {
    let text = match module.triple() {
        triple if triple.contains("windows") => WINDOWS,
        triple if triple.starts_with("aarch64") || triple.starts_with("arm64") => ARM,
        _ => LINUX,
    };
    let wanted: Vec<_> = (module.declarations().into_iter().map(|function| function.name()))
        .filter(|name| !name.starts_with("llvm.") && !name.starts_with(builtins::PREFIX))
        .filter(|name| libm::Function::named(name).is_none())
        .filter(|name| text.contains(&format!(" @{name}(")))
        .collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let library = Module::parse(text.as_bytes()).map_err(Error::Bug)?;
    library.internalize(|name| wanted.iter().any(|wanted| wanted == name));
    module.link(library).map_err(Error::Bug)?;
    for function in wanted.iter().filter_map(|name| module.function(name)) {
        if !function.is_declaration() {
            function.relink(Linkage::LLVMInternalLinkage);
        }
    }
    Ok(())
}
