//! What the processor can do, and the environment variables that hold it back.

use crate::architecture;
use falx_hal::{Aspect, DeviceInfo, DeviceType, Error, ErrorKind, Result};
use falx_image::{Isa, Target, abi};

/// Small enough to stay in a core's second cache.
const LOCAL_MEMORY_BYTES: u64 = 256 << 10;
const MAX_THREADS: u32 = 4096;

/// What the processor says about itself.
#[derive(Default)]
pub struct Identity {
    pub name: Option<String>,
    pub vendor: Option<String>,
    pub vendor_id: u32,
    pub clock_mhz: Option<u32>,
    pub cache_bytes: u64,
}

pub fn describe() -> Result<DeviceInfo> {
    let variable =
        |name: &str| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
    let Settings { isa, lanes, threads } = Settings::new(variable, architecture::best_isa())?;
    let Identity { name, vendor, vendor_id, clock_mhz, cache_bytes } =
        architecture::identify(threads);
    let target = Target::Cpu { isa, lanes, libmvec: false };
    let memory = physical_memory();

    use Aspect::*;
    Ok(DeviceInfo {
        name: name.unwrap_or_else(|| format!("{} processor", std::env::consts::ARCH)),
        vendor: vendor.unwrap_or_else(|| "unknown".to_owned()),
        vendor_id,
        version: architecture::version(target),
        driver_version: env!("CARGO_PKG_VERSION").to_owned(),

        aspects: FromIterator::from_iter([
            Cpu,
            Fp16,
            Fp64,
            Atomic64,
            QueueProfiling,
            UsmDeviceAllocations,
            UsmHostAllocations,
            UsmAtomicHostAllocations,
            UsmSharedAllocations,
            UsmAtomicSharedAllocations,
            UsmSystemAllocations,
        ]),
        execution: falx_hal::Execution::HostThreads,
        uses_host_memory: true,
        compute_units: threads,
        clock_mhz: clock_mhz.filter(|&mhz| mhz != 0).or_else(reported_clock_mhz).unwrap_or(0),
        max_group_items: abi::MAX_CPU_GROUP_ITEMS,
        max_group_size: [abi::MAX_CPU_GROUP_ITEMS; 3],
        sub_group_sizes: lanes.map_or(Target::CPU_LANES.to_vec(), |lanes| vec![lanes]),
        vector_bytes: isa.lanes() * 4,
        max_closure_bytes: abi::MAX_CLOSURE_BYTES,
        local_memory_bytes: LOCAL_MEMORY_BYTES,
        global_memory_bytes: memory,
        max_allocation_bytes: memory,
        cache_bytes,
        cache_line_bytes: 64,

        timer_resolution_ns: if cfg!(windows) { 100 } else { 1 },
        ..DeviceInfo::new(DeviceType::Cpu, target)
    })
}

#[derive(Debug, PartialEq)]
struct Settings {
    isa: Isa,
    lanes: Option<u32>,
    threads: u32,
}

impl Settings {
    fn new(variable: impl Fn(&str) -> Option<String>, best: Isa) -> Result<Self> {
        fn read<T: std::str::FromStr>(
            (name, text): (&str, Option<String>),
            valid: impl Fn(&T) -> bool,
            remedy: &str,
        ) -> Result<Option<T>> {
            let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
            let bad = || Error::new(ErrorKind::Invalid, format!("{name} is `{text}`; {remedy}"));
            text.trim().parse().ok().filter(valid).map(Some).ok_or_else(bad)
        }
        let get = |name| (name, variable(name));

        let levels: Vec<_> = best.levels().map(Isa::name).collect();
        let levels = format!("use a level that this processor has: {}", levels.join(", "));
        let isa = read(get("FALX_CPU_ISA"), |&isa| best.includes(isa), &levels)?.unwrap_or(best);
        let lanes = read(
            get("FALX_CPU_LANES"),
            |lanes| Target::CPU_LANES.contains(lanes),
            "use 1, 4, 8, 16 or 32",
        )?;
        let counts = format!("use a number from 1 to {MAX_THREADS}");
        let threads =
            read(get("FALX_NUM_THREADS"), |count| (1..=MAX_THREADS).contains(count), &counts)?;

        Ok(Self {
            isa,
            lanes,
            threads: threads
                .unwrap_or_else(|| crate::ranks::share(falx_hal::cores::count() as u32, &variable)),
        })
    }
}

/// The clock rate that Linux shows, for processors that do not tell. Only the first core's entry is
/// read, because the kernel is slow to write them all.
fn reported_clock_mhz() -> Option<u32> {
    use std::io::Read;
    let mut text = String::new();
    let file = cfg!(target_os = "linux").then(|| std::fs::File::open("/proc/cpuinfo"))?.ok()?;
    file.take(512).read_to_string(&mut text).ok()?;
    let (_, mhz) = text.lines().find(|line| line.starts_with("cpu MHz"))?.split_once(':')?;
    mhz.trim().split('.').next()?.parse().ok()
}

#[cfg(unix)]
fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

#[cfg(windows)]
fn physical_memory() -> u64 {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the record has its length set.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status.ullTotalPhys
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &[(&str, &str)]) -> Result<Settings> {
        let variable =
            |name: &str| variables.iter().find(|set| set.0 == name).map(|set| set.1.to_owned());
        Settings::new(variable, Isa::Avx2)
    }

    #[test]
    fn variables_override_what_is_detected() {
        let set = [("FALX_CPU_ISA", " SSE2"), ("FALX_CPU_LANES", "16"), ("FALX_NUM_THREADS", "3")];
        assert_eq!(settings(&set), Ok(Settings { isa: Isa::Sse2, lanes: Some(16), threads: 3 }));
        assert_eq!(settings(&[("FALX_CPU_ISA", "")]).unwrap().isa, Isa::Avx2);
    }

    #[test]
    fn a_bad_value_is_named_with_its_variable() {
        for (name, value) in [
            ("FALX_CPU_ISA", "avx512"),
            ("FALX_CPU_ISA", "neon"),
            ("FALX_CPU_LANES", "2"),
            ("FALX_NUM_THREADS", "0"),
            ("FALX_NUM_THREADS", "many"),
        ] {
            let error = settings(&[(name, value)]).unwrap_err();
            assert!(error.message.starts_with(&format!("{name} is `{value}`")), "{error}");
        }
    }
}
