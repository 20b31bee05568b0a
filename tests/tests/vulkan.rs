//! What is particular to the Vulkan back end. `behaviour.rs`, `cases.rs` and the random kernels run on it too.

use falx_tests::*;
use std::{process::ExitCode, sync::LazyLock};

type Skip = Result<(), &'static str>;

static SCENARIOS: LazyLock<Sandbox> = LazyLock::new(|| {
    let sandbox = Sandbox::new();
    sandbox
        .cxx()
        .args(["-std=c++20", "-O1", "-o", "main"])
        .arg(support("vulkan_scenarios.cpp"))
        .succeeds();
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

fn a_program_without_the_jit_is_offered_no_device() -> Skip {
    let sandbox = Sandbox::new();
    let mut list = sandbox.falx();
    list.arg("ls").envs(vulkan::environment("lvp")?).env_remove("ONEAPI_DEVICE_SELECTOR");
    list.succeeds().says("[vulkan:0]");
    let listing = list.env("FALX_JIT", sandbox.path("absent")).succeeds().stdout;
    assert!(!listing.contains("[vulkan:0]"), "{listing}");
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
        scenarios_pass_on_a_gpu,
        a_lost_device_is_an_exception,
        a_program_without_the_jit_is_offered_no_device,
        a_missing_loader_or_driver_is_explained,
    ])
}
