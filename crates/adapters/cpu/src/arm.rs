//! What a 64-bit Arm processor says about itself, through Linux.

use crate::processor::Identity;
use falx_image::Isa;
use std::fs;

const FIRST_CORE: &str = "/sys/devices/system/cpu/cpu0";

/// The implementers in `MIDR_EL1`, with their PCI vendor ids.
const VENDORS: [(u64, &str, u32); 7] = [
    (0x41, "Arm", 0x13b5),
    (0x46, "Fujitsu", 0x10cf),
    (0x48, "HiSilicon", 0x19e5),
    (0x4e, "NVIDIA", 0x10de),
    (0x51, "Qualcomm", 0x5143),
    (0x61, "Apple", 0x106b),
    (0xc0, "Ampere", 0x1def),
];
/// The servers' cores, by implementer and part number.
const PARTS: [((u64, u64), &str); 6] = [
    ((0x41, 0xd0c), "Neoverse N1"),
    ((0x41, 0xd40), "Neoverse V1"),
    ((0x41, 0xd49), "Neoverse N2"),
    ((0x41, 0xd4f), "Neoverse V2"),
    ((0x41, 0xd84), "Neoverse V3"),
    ((0x46, 0x001), "A64FX"),
];

/// It leaves the size of the shared caches unknown, so no store bypasses them. These cores notice
/// streams of stores by themselves.
pub fn identify(_threads: u32) -> Identity {
    let read = |file: &str| fs::read_to_string(format!("{FIRST_CORE}/{file}")).unwrap_or_default();
    let register = read("regs/identification/midr_el1");
    let model = u64::from_str_radix(register.trim().trim_start_matches("0x"), 16).ok();
    let model = model.map(|midr| (midr >> 24 & 0xff, midr >> 4 & 0xfff));
    let vendor = VENDORS.iter().find(|vendor| Some(vendor.0) == model.map(|model| model.0));
    let name = model.map(|model| {
        let maker = vendor.map_or(format!("{:#x}", model.0), |vendor| vendor.1.into());
        let part = PARTS.iter().find(|part| part.0 == model);
        part.map_or(format!("{maker} part {:#x}", model.1), |part| format!("{maker} {}", part.1))
    });
    let kibibytes = |index| {
        read(&format!("cache/index{index}/size")).trim().trim_end_matches('K').parse::<u64>().ok()
    };
    let kilohertz = read("cpufreq/cpuinfo_max_freq").trim().parse::<u32>().ok();
    Identity {
        name,
        vendor: vendor.map(|vendor| vendor.1.into()),
        vendor_id: vendor.map_or(0, |vendor| vendor.2),
        clock_mhz: kilohertz.map(|rate| rate / 1000),
        cache_bytes: (0..4).filter_map(kibibytes).max().unwrap_or(0) << 10,
    }
}

pub fn best_isa() -> Isa {
    use std::arch::is_aarch64_feature_detected as has;
    const PR_SVE_GET_VL: libc::c_int = 51;
    if !(has!("sve") && has!("lse") && has!("fp16")) {
        return Isa::Neon;
    }
    // SAFETY: this only asks. The low half of the answer is the length in bytes, which threads inherit.
    match unsafe { libc::prctl(PR_SVE_GET_VL) } & 0xffff {
        32 => Isa::Sve256,
        64 => Isa::Sve512,
        _ => Isa::Sve,
    }
}
