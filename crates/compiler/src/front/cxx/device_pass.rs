//! Outlines a unit that is parsed twice: kernels come from the device's parse, and all else from
//! the host's.

use super::markers::{MarkedKernel, Markers};
use super::{Outlined, constants, device, device_global, host, pairing};
use crate::Error;
use crate::ir::Module;
use std::collections::BTreeMap;

/// How much debug information the user has asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugInfo {
    /// None at all.
    None,
    /// Line tables.
    Lines,
    /// Types and variables too.
    Full,
}

pub fn outline(
    [host, device]: [&[u8]; 2],
    kept: DebugInfo,
    is_preprocessed: bool,
) -> Result<Outlined, Error> {
    let [host, device] = [host, device].map(|ir| Module::parse(ir).map_err(Error::BadInput));
    let (host, device) = (host?, device?);
    let [launched, compiled] = [&host, &device].map(|module| Markers::find(module, &[]));
    let partners = pairing::pair(
        (&host, &launched?.kernels),
        (&device, &compiled?.kernels),
        !is_preprocessed,
    )?;
    constants::freeze(&device);
    for module in [&host, &device] {
        match kept {
            DebugInfo::None => module.strip_debug_info(),
            DebugInfo::Lines => module.run("strip-nonlinetable-debuginfo"),
            DebugInfo::Full => continue,
        }
        sort_runtime_functions(module);
    }

    // Debug information depends on the precompiled header, and the identities of kernels must not.
    let unit = host.bitcode();
    let (markers, mut compiled) = (Markers::find(&host, &unit)?, Markers::find(&device, &unit)?);
    let in_hosts_name = |(launched, partner): (&MarkedKernel, usize)| MarkedKernel {
        entry: compiled.kernels[partner].entry.clone(),
        kernel: launched.kernel.clone(),
        calls: Vec::new(),
    };
    compiled.kernels = markers.kernels.iter().zip(partners).map(in_hosts_name).collect();
    let code = device::extract(&device, &compiled)?;
    if let Some(code) = &code {
        device_global::define_missing(&host, &device, &code.variables);
        host::define_missing_exports(&host, compiled.exports.iter());
    }
    Ok(Outlined { host, markers, device: code })
}

/// Debug information declares the runtime's functions where a template first names them. That
/// depends on the precompiled header, and the object must not.
fn sort_runtime_functions(module: &Module) {
    let named = module.declarations().into_iter().map(|function| (function.name(), function));
    let sorted: BTreeMap<_, _> = named.filter(|(name, _)| name.starts_with("falx_")).collect();
    for (name, old) in sorted {
        if !old.users().is_empty() {
            old.set_name("falx.old");
            old.replace_uses(module.declare(&name, old.content_type()));
        }
        old.delete_function();
    }
}
