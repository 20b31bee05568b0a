//! Which back ends a program opens, and what becomes of those that do not work.

use crate::Bench;
use falx_tests::{opencl, *};
use std::path::Path;

crate::tests![
    a_program_opens_no_vendor_library_that_its_selector_rules_out,
    a_broken_driver_stops_no_other_back_end_and_is_explained,
    a_gpu_that_is_too_old_is_listed_with_the_reason,
];

const VENDOR_LIBRARIES: [&str; 3] = ["libcuda", "libOpenCL", "libLLVMOffload"];

fn a_program_opens_no_vendor_library_that_its_selector_rules_out(
    bench: &Bench,
) -> Result<(), &'static str> {
    opencl::folder()?;
    let mut runs = vec![
        ("cpu", "", &[][..]),
        ("after_listing", "cpu:*", &[]),
        ("default", "*:cpu", &[]),
        ("after_listing", "*:cpu", &["libOpenCL"]),
    ];
    // On a machine with a GPU, the default selector has good reason to try OpenCL.
    if !Path::new("/sys/class/drm").exists() && !Path::new("/dev/dxg").exists() {
        runs.push(("default", "!cuda:*", &[]));
    }
    for (way, selector, expected) in runs {
        let mut program = bench.program("interop_selection", &[]);
        program.arg(way).envs(bench.stand_in()?).env("ONEAPI_DEVICE_SELECTOR", selector);
        let files = program.succeeds().says("42 on cpu").stdout;
        let loaded: Vec<_> = VENDOR_LIBRARIES.into_iter().filter(|l| files.contains(l)).collect();
        assert_eq!(loaded, expected, "for {way} with `{selector}`");
    }
    Ok(())
}

fn a_broken_driver_stops_no_other_back_end_and_is_explained(
    bench: &Bench,
) -> Result<(), &'static str> {
    let broken = bench.sandbox.write("broken.so", "not a library");
    let settings = ["FALX_CUDA_LIBRARY", "FALX_OPENCL_LIBRARY", "FALX_OFFLOAD_LIBRARY"]
        .map(|name| (name, broken.as_os_str()))
        .into_iter()
        .chain([("ONEAPI_DEVICE_SELECTOR", "*:*;offload:*".as_ref())]);
    let mut program = bench.program("interop_selection", &[]);
    program.arg("after_listing").envs(settings.clone()).succeeds().says("42 on cpu");

    // Without clang there is no trial build, which would only take time.
    let mut doctor = bench.sandbox.falx();
    let report = doctor.arg("doctor").envs(settings).env("FALX_CLANG", "false").run().stdout;
    for backend in ["cuda", "opencl", "offload"] {
        let explains = |line: &str| {
            line.starts_with(&format!("note  {backend}")) && line.contains("broken.so")
        };
        assert!(report.lines().any(explains), "{backend} is not explained in:\n{report}");
    }
    Ok(())
}

fn a_gpu_that_is_too_old_is_listed_with_the_reason(bench: &Bench) -> Result<(), &'static str> {
    let mut ls = bench.sandbox.falx();
    ls.arg("ls").envs(bench.stand_in()?).env("ONEAPI_DEVICE_SELECTOR", "!opencl:*");
    let listing = ls.env("STAND_IN_MAJOR", "5").succeeds().says("[cpu:0]");
    listing.says("[cuda:-] GPU 0 cannot be used: Stand-in GPU (sm_56) is too old");
    Ok(())
}
