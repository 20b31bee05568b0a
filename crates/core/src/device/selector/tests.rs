//! Selection among back ends whose devices only describe themselves.

use super::*;
use crate::device::backend::Listing;
use DeviceType::{Cpu, Gpu};
use falx_hal::{self as hal, Aspect};
use std::{cell::RefCell, sync::Arc};

const NVIDIA: u32 = 0x10de;
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

thread_local!(static OPENED: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) });

struct Described(hal::DeviceInfo);

impl hal::Device for Described {
    fn info(&self) -> &hal::DeviceInfo {
        &self.0
    }

    fn allocate(
        &self,
        _: hal::MemoryKind,
        _: usize,
        _: usize,
    ) -> hal::Result<Box<dyn hal::Memory>> {
        unreachable!("selectors allocate nothing")
    }

    fn load(
        &self,
        _: &falx_image::Kernel,
        _: &falx_image::Binary,
        _: Option<&dyn hal::DriverCache>,
    ) -> hal::Result<Box<dyn hal::Program>> {
        unreachable!("selectors load nothing")
    }
}

struct Adapter(&'static [(DeviceType, u32)]);

impl hal::Adapter for Adapter {
    fn platforms(&self) -> Vec<(hal::PlatformInfo, Vec<Arc<dyn hal::Device>>)> {
        let describe = |&(device_type, vendor_id): &_| {
            let mut info = hal::DeviceInfo::new(device_type, falx_image::Target::Nvptx { sm: 70 });
            info.vendor_id = vendor_id;
            info.aspects = [Aspect::Fp64].into_iter().filter(|_| vendor_id != NVIDIA).collect();
            Arc::new(Described(info)) as _
        };
        vec![(hal::PlatformInfo::default(), self.0.iter().map(describe).collect())]
    }
}

macro_rules! listing {
    ($name:literal, $role:ident, $types:expr, $devices:expr) => {{
        let open = || {
            OPENED.with_borrow_mut(|opened| opened.push($name));
            Ok(Box::new(Adapter(&$devices)) as _)
        };
        let backend = hal::Backend {
            names: &[$name],
            device_types: &$types,
            resident: true,
            library: None,
            open,
        };
        Listing(backend, Role::$role)
    }};
}

fn backends() -> &'static [Backend] {
    let listings = [
        listing!("cpu", Preferred, [Cpu], [(Cpu, INTEL)]),
        listing!("cuda", Preferred, [Gpu], [(Gpu, NVIDIA)]),
        listing!("opencl", Fallback, [Cpu, Gpu], [(Cpu, INTEL), (Gpu, INTEL)]),
        listing!("offload", OptIn, [Gpu], [(Gpu, NVIDIA)]),
        listing!(
            "vulkan",
            LastResort,
            [Cpu, Gpu],
            [(Cpu, 0), (Gpu, NVIDIA), (Gpu, INTEL), (Gpu, AMD)]
        ),
    ];
    Vec::leak((0..).zip(listings).map(|(i, listing)| Backend::new(i, listing)).collect())
}

/// Says which device is picked, and which back ends are opened for that.
fn outcome(selector: Selector, filter: &str, system: &[u32]) -> String {
    let filter = Filter::parse(filter).unwrap();
    let device = selector.select_among(backends(), &filter, || system.to_vec()).unwrap();
    format!("{device:?} after {}", OPENED.take().join(" "))
}

#[test]
fn the_default_selector_opens_a_fallback_only_for_a_gpu_that_needs_it() {
    for (filter, system, expected) in [
        ("", &[NVIDIA, INTEL][..], "cuda:0 after cuda"),
        ("!cuda:*", &[], "cpu:0 after cpu"),
        ("!cuda:*", &[INTEL], "opencl:1 after cpu opencl"),
        ("!cuda:*;!opencl:1;!vulkan:gpu", &[INTEL], "cpu:0 after cpu opencl"),
        ("*:cpu", &[INTEL], "cpu:0 after cpu"),
        ("cpu:*;opencl:*", &[], "opencl:1 after cpu opencl"),
        ("*:cpu;!cpu:*", &[], "opencl:0 after opencl"),
        ("offload:*", &[NVIDIA], "offload:0 after offload"),
    ] {
        assert_eq!(outcome(Selector::default(), filter, system), expected, "for `{filter}`");
    }
}

#[test]
fn a_gpu_that_another_back_end_serves_opens_no_fallback() {
    let fp64 = Selector { required: [Aspect::Fp64].into_iter().collect(), ..Selector::default() };
    assert_eq!(outcome(fp64, "", &[NVIDIA]), "cpu:0 after cuda cpu");
    assert_eq!(outcome(fp64, "", &[NVIDIA, INTEL]), "opencl:1 after cuda cpu opencl");
}

#[test]
fn a_selector_of_one_type_opens_a_fallback_only_if_it_has_no_device() {
    let of = |kind| Selector { device_type: Some(kind), ..Selector::default() };
    assert_eq!(outcome(of(Cpu), "", &[INTEL]), "cpu:0 after cpu");
    assert_eq!(outcome(of(Gpu), "!cuda:*", &[]), "opencl:1 after opencl");
}

#[test]
fn a_last_resort_shows_only_the_gpus_that_nothing_else_serves_unless_it_is_named() {
    let fp64 = Selector { required: [Aspect::Fp64].into_iter().collect(), ..Selector::default() };
    for (selector, filter, system, expected) in [
        (fp64, "!opencl:*", &[NVIDIA, INTEL][..], "vulkan:2 after cuda cpu vulkan"),
        (Selector::default(), "!cuda:*;!opencl:*", &[NVIDIA], "vulkan:1 after cpu vulkan"),
        (Selector::default(), "vulkan:*", &[NVIDIA], "vulkan:1 after vulkan"),
        (Selector::default(), "cpu:*;vulkan:cpu", &[], "cpu:0 after cpu"),
    ] {
        assert_eq!(outcome(selector, filter, system), expected, "for `{filter}`");
    }
    for (filter, expected) in
        [("", "[vulkan:0, vulkan:3]"), ("cuda:*;vulkan:0,1", "[vulkan:0, vulkan:1]")]
    {
        let (all, filter) = (backends(), Filter::parse(filter).unwrap());
        let platforms = open(&all[4], all, &filter, &|_| true).platforms().unwrap();
        assert_eq!(format!("{:?}", platforms[0].devices), expected);
    }
}
