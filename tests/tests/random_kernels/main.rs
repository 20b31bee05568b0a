//! Checks the CPU lowering on seeded random kernels, with divergent branches, loops and barriers.
//!
//! One lane and every width must give exactly what the same source gives on host threads.
//! `FALX_TEST_SEEDS=10..50` runs other seeds, checked, on OpenCL and ahead of time too. A failure
//! leaves its program in `target/tmp`.

mod generator;

use falx_image::Isa;
use falx_tests::*;
use std::{env, fs, path::Path, process::ExitCode};

const KERNELS: usize = 14;
/// The last holds a loop with two entries that a GPU gets wrong unless it is made reducible.
const SEEDS: [u64; 2] = [0, 101];

fn check(seed: u64) {
    let sandbox = Sandbox::new();
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random_kernels_{seed}.cpp"));
    fs::write(&source, generator::program(seed, KERNELS)).unwrap();
    let mut compile = sandbox.cxx();
    compile.args(["-w", "-pthread", "-c", "-o", "main.o", "-I"]).arg(support("")).arg(&source);
    compile.succeeds();
    sandbox.cxx().args(["main.o", "-o", "main"]).succeeds();

    let widths = [(Isa::ALL[0], 1), (Isa::ALL[0], 4), (Isa::ALL[1], 8), (best_isa(), 16)];
    for (isa, lanes) in widths.into_iter().filter(|(isa, _)| *isa <= best_isa()) {
        let mut main = sandbox.command("./main");
        main.env("ONEAPI_DEVICE_SELECTOR", "cpu:*").env("FALX_CPU_ISA", isa.name());
        main.env("FALX_CPU_LANES", lanes.to_string()).prints_ok();
    }
    // The default device is a GPU where there is one. Its candidates take turns, also within a launch.
    sandbox.command("./main").env("FALX_TUNE", "shuffle").prints_ok();
    if let Ok(environment) = vulkan::shimmed("placed") {
        vulkan::validated(sandbox.command("./main").envs(environment)).unwrap().printed_ok();
    }
    if has_gpu() {
        let mut main = sandbox.command("./main");
        main.env_remove("VK_DRIVER_FILES").env("ONEAPI_DEVICE_SELECTOR", "vulkan:gpu").prints_ok();
    }
    // The drivers take long to compile these, and so does every level at once.
    let is_long_run = slow().is_ok() || env::var_os("FALX_TEST_SEEDS").is_some();
    if is_long_run {
        sandbox.command("./main").env("FALX_CHECK", "1").prints_ok();
        for environment in opencl::Runtime::ALL.into_iter().flat_map(opencl::Runtime::environment) {
            sandbox.command("./main").envs(environment).prints_ok();
        }
    }
    // Code made ahead of time knows nothing of the work-group's size.
    if is_long_run && seed.is_multiple_of(3) {
        sandbox.cxx().args(["-fsycl-targets=native_cpu", "main.o", "-o", "ahead"]).succeeds();
        sandbox.command("./ahead").env("ONEAPI_DEVICE_SELECTOR", "cpu:*").prints_ok();
    }
    fs::remove_file(source).unwrap();
}

fn main() -> ExitCode {
    let range = |text: String| {
        let (first, end) = text.split_once("..")?;
        Some((first.parse().ok()?..end.parse().ok()?).collect())
    };
    let seeds: Vec<u64> = env::var("FALX_TEST_SEEDS")
        .map_or(SEEDS.to_vec(), |text| range(text).expect("FALX_TEST_SEEDS is like 10..50"));
    let test = |seed| {
        trial(format!("random_kernels_of_seed_{seed}_agree_with_the_host"), move || {
            check(seed);
            Ok(())
        })
    };
    run_trials(seeds.into_iter().map(test).collect())
}
