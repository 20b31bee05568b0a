//! What an x86-64 processor says about itself.

use super::SHARED_CACHE_BYTES;
use crate::processor::Identity;
use falx_image::Isa;
use raw_cpuid::CpuId;
use std::{arch::is_x86_feature_detected as has, sync::atomic::Ordering};

pub fn identify(threads: u32) -> Identity {
    let cpuid = CpuId::new();
    let maker = cpuid.get_vendor_info();
    let (vendor, vendor_id) = match maker.as_ref().map(|vendor| vendor.as_str()) {
        Some("GenuineIntel") => (Some("Intel"), 0x8086),
        Some("AuthenticAMD") => (Some("AMD"), 0x1022),
        other => (other, 0),
    };
    let name = cpuid.get_processor_brand_string().map(|brand| brand.as_str().trim().to_owned());
    let caches = cpuid.get_cache_parameters().into_iter().flatten().map(|cache| {
        let ways = cache.associativity() * cache.physical_line_partitions();
        (ways * cache.coherency_line_size() * cache.sets(), cache.max_cores_for_cache())
    });
    let (cache_bytes, sharers) = caches.max().unwrap_or((0, 1));
    if cache_bytes != 0 {
        let in_reach = cache_bytes * (threads as usize).div_ceil(sharers);
        SHARED_CACHE_BYTES.store(in_reach as u64, Ordering::Relaxed);
    }
    let clock_mhz =
        cpuid.get_processor_frequency_info().map(|clock| clock.processor_max_frequency().into());
    let cache_bytes = cache_bytes as u64;
    Identity { name, vendor: vendor.map(str::to_owned), vendor_id, clock_mhz, cache_bytes }
}

pub fn best_isa() -> Isa {
    let v3 = has!("avx2")
        && has!("fma")
        && has!("f16c")
        && has!("bmi1")
        && has!("bmi2")
        && has!("lzcnt")
        && has!("movbe");
    let v4 = has!("avx512f")
        && has!("avx512bw")
        && has!("avx512cd")
        && has!("avx512dq")
        && has!("avx512vl");
    match (v3, v4) {
        (true, true) => Isa::Avx512,
        (true, false) => Isa::Avx2,
        (false, _) => Isa::Sse2,
    }
}
