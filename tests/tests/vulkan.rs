//! What is particular to the Vulkan back end. `behaviour.rs`, `cases.rs` and the random kernels run on it too.

use falx_tests::*;
use std::{process::ExitCode, sync::LazyLock};

type Skip = Result<(), &'static str>;

static SCENARIOS: LazyLock<Sandbox> = LazyLock::new(|| {
    let (sandbox, source) = (Sandbox::new(), support("vulkan_scenarios.cpp"));
    sandbox.cxx().args(["-std=c++20", "-O1", "-c", "-o", "main.o"]).arg(source).succeeds();
    sandbox.cxx().args(["main.o", "-o", "main"]).succeeds();
    sandbox
});

fn scenarios_pass(environment: opencl::Environment) -> Skip {
    vulkan::validated(SCENARIOS.command("./main").envs(environment))?.printed_ok();
    Ok(())
}

fn scenarios_pass_where_the_addresses_are_the_hosts() -> Skip {
    scenarios_pass(vulkan::environment("lvp")?)
}

fn scenarios_pass_where_memory_is_mapped_at_its_pointers() -> Skip {
    scenarios_pass(vulkan::shimmed("placed")?)
}

fn scenarios_pass_where_it_is_mapped_elsewhere() -> Skip {
    scenarios_pass(vulkan::shimmed("apart")?)
}

/// Such code trusts no driver to fuse or to divide exactly.
fn scenarios_pass_when_compiled_ahead_of_time() -> Skip {
    let environment = vulkan::shimmed("placed")?;
    SCENARIOS.cxx().args(["-fsycl-targets=vulkan", "main.o", "-o", "ahead"]).succeeds();
    let mut ahead = SCENARIOS.command("./ahead");
    vulkan::validated(ahead.envs(environment).env("FALX_JIT", SCENARIOS.path("absent")))?
        .printed_ok();
    Ok(())
}

fn scenarios_pass_on_a_gpu() -> Skip {
    require(has_gpu(), "no NVIDIA GPU")?;
    SCENARIOS
        .command("./main")
        .env_remove("VK_DRIVER_FILES")
        .env("ONEAPI_DEVICE_SELECTOR", "vulkan:gpu")
        .prints_ok();
    Ok(())
}

fn a_lost_device_is_an_exception() -> Skip {
    let environment = vulkan::shimmed("lost")?;
    SCENARIOS.command("./main").arg("lost").envs(environment).prints_ok();
    Ok(())
}

fn calls_of_printf_beyond_the_ring_are_dropped_whole_and_reported() -> Skip {
    slow()?;
    let mut main = SCENARIOS.command("./main");
    let outcome = vulkan::validated(main.arg("flood").envs(vulkan::shimmed("placed")?))?;
    let line = "x".repeat(899_999);
    assert!(outcome.stderr.contains("has dropped 6 calls of printf"), "{}", outcome.stderr);
    assert!(outcome.stdout == format!("{line}\n").repeat(74) + &line + ", 6\n");
    Ok(())
}

fn a_program_without_the_jit_is_offered_a_device_only_if_it_has_shaders() -> Skip {
    let (sandbox, environment) = (Sandbox::new(), vulkan::environment("lvp")?);
    let source = r#"
        #include <sycl/sycl.hpp>
        int main() {
          for (const sycl::device &device : sycl::device::get_devices())
            if (device.get_backend() == sycl::backend::ext_falx_vulkan) {
              sycl::queue(device).single_task([] {}).wait_and_throw();
              return std::puts("ok") < 0;
            }
          std::puts("none");
        }"#;
    sandbox.cxx().arg(sandbox.write("main.cpp", source)).arg("-c").succeeds();
    let mut main = sandbox.command("./a.out");
    main.envs(environment).env_remove("ONEAPI_DEVICE_SELECTOR");
    sandbox.cxx().arg("main.o").succeeds();
    main.prints_ok();
    main.env("FALX_JIT", sandbox.path("absent")).succeeds().says("none");
    sandbox.cxx().args(["-fsycl-targets=vulkan", "main.o"]).succeeds();
    main.prints_ok();
    Ok(())
}

fn a_missing_loader_or_driver_is_explained() -> Skip {
    let sandbox = Sandbox::new();
    let doctor = || {
        let mut doctor = sandbox.falx();
        doctor.arg("doctor").env("ONEAPI_DEVICE_SELECTOR", "vulkan:*;cpu:*");
        doctor
    };
    doctor().env("FALX_VULKAN_LIBRARY", "libvulkan.so.1").run().says("is a relative path");
    doctor()
        .env("FALX_VULKAN_LIBRARY", vulkan::file("layers/lib/libvulkan.so.1")?)
        .run()
        .says("finds no driver");
    Ok(())
}

fn main() -> ExitCode {
    run_trials(trials![
        scenarios_pass_where_the_addresses_are_the_hosts,
        scenarios_pass_where_memory_is_mapped_at_its_pointers,
        scenarios_pass_where_it_is_mapped_elsewhere,
        scenarios_pass_when_compiled_ahead_of_time,
        scenarios_pass_on_a_gpu,
        a_lost_device_is_an_exception,
        calls_of_printf_beyond_the_ring_are_dropped_whole_and_reported,
        a_program_without_the_jit_is_offered_a_device_only_if_it_has_shaders,
        a_missing_loader_or_driver_is_explained,
    ])
}
