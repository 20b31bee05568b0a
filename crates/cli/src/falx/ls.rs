//! `falx ls`.

use crate::size;
use anyhow::{Result, ensure};
use falx_core::platform::{self, Backend, Device};
use std::io::Write;

pub fn run(out: &mut impl Write, verbose: bool) -> Result<()> {
    let devices = platform::devices(|_| true)?;
    for device in &devices {
        writeln!(out, "{}", summary(device))?;
        for (name, value) in details(device).iter().filter(|_| verbose) {
            writeln!(out, "    {name:18}{value}")?;
        }
    }
    for (backend, _) in platform::survey()? {
        unusable(backend).try_for_each(|line| writeln!(out, "{line}"))?;
    }
    ensure!(!devices.is_empty(), "no device is visible; `falx doctor` says why");
    Ok(())
}

/// A line for each device that falx cannot use. It has no number, as no selector can pick it.
pub fn unusable(backend: &Backend) -> impl Iterator<Item = String> {
    backend.unusable().iter().map(|device| {
        format!("[{}:-] {} cannot be used: {}", backend.name(), device.name, device.reason)
    })
}

pub fn summary(device: &Device) -> String {
    let (backend, index, info) = (device.backend.name(), device.index, &device.info);
    let (units, memory) = (info.compute_units, size(info.global_memory_bytes));
    format!("[{backend}:{index}] {} ({}, {units} compute units, {memory})", info.name, info.target)
}

fn details(Device { info, .. }: &Device) -> [(&str, String); 8] {
    let sub_groups: Vec<_> = info.sub_group_sizes.iter().map(u32::to_string).collect();
    [
        ("type", format!("{:?}", info.device_type).to_lowercase()),
        ("vendor", info.vendor.clone()),
        ("driver", info.driver_version.clone()),
        ("sub-group sizes", sub_groups.join(", ")),
        ("largest group", format!("{} work-items", info.max_group_items)),
        ("local memory", size(info.local_memory_bytes)),
        ("largest closure", size(info.max_closure_bytes.into())),
        ("last cache", size(info.cache_bytes)),
    ]
}
