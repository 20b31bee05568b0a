//! The Vulkan drivers and the validation layers that set-up installs.

use crate::opencl::Environment;
use crate::{Outcome, Run, Sandbox, support};
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command, sync::OnceLock, time::Duration};

/// Enough for lavapipe to compile the longest kernels on a busy machine.
const LIMIT: Duration = Duration::from_secs(600);

/// A file of the folder that has Mesa in `mesa`, and the loader, the layers, the headers and `spirv-val`
/// in `layers`, or the reason to skip the test that needs it.
pub fn file(name: &str) -> Result<PathBuf, &'static str> {
    let folder = env::var_os("FALX_TEST_VULKAN");
    Ok(Path::new(&folder.ok_or("no Vulkan drivers; run `cargo xtask test` on Debian")?).join(name))
}

/// Shows a program one of Mesa's drivers, `lvp` or `radeon`, and no other device.
pub fn environment(driver: &str) -> Result<Environment, &'static str> {
    let libraries =
        [file("layers/lib")?, file(&format!("mesa/usr/lib/{}-linux-gnu", std::env::consts::ARCH))?];
    Ok(vec![
        ("LD_LIBRARY_PATH", env::join_paths(libraries).expect("they are plain paths")),
        (
            "VK_DRIVER_FILES",
            file(&format!("mesa/usr/share/vulkan/icd.d/{driver}_icd.json"))?.into(),
        ),
        ("ONEAPI_DEVICE_SELECTOR", "vulkan:*".into()),
    ])
}

/// Compiles a file of `tests/support` that calls Vulkan itself, once, and gives the result.
pub fn built(
    once: &OnceLock<Sandbox>,
    source: &str,
    flags: &[&str],
) -> Result<PathBuf, &'static str> {
    let headers = file("layers/include")?;
    let build = || {
        let sandbox = Sandbox::new();
        let mut compile = sandbox.command("c++");
        compile.args(["-std=c++20", "-o", "built", "-I"]).arg(headers).arg(support(source));
        compile.args(flags).succeeds();
        sandbox
    };
    Ok(once.get_or_init(build).path("built"))
}

/// The same as [`environment`] for lavapipe, in one of the modes of `tests/support/vulkan_shim.cpp`.
pub fn shimmed(mode: &str) -> Result<Environment, &'static str> {
    static SHIM: OnceLock<Sandbox> = OnceLock::new();
    let mut environment = environment("lvp")?;
    environment.extend([
        ("FALX_VULKAN_LIBRARY", built(&SHIM, "vulkan_shim.cpp", &["-shared", "-fPIC"])?.into()),
        ("SHIM_LOADER", file("layers/lib/libvulkan.so.1")?.into()),
        ("SHIM_MODE", mode.into()),
    ]);
    Ok(environment)
}

/// Runs a command under the validation layers, which check its SPIR-V too, and must have nothing to say.
pub fn validated(command: &mut Command) -> Result<Outcome, &'static str> {
    let folder = Sandbox::new();
    let log = folder.path("log");
    command.env("VK_LAYER_PATH", file("layers/share/vulkan/explicit_layer.d")?);
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    command.env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true");
    command.env("VK_KHRONOS_VALIDATION_LOG_FILENAME", &log);
    let mut outcome = command.run_within(LIMIT);
    let is_programs = |line: &&str| !line.starts_with("Validation Layer Info - Logging");
    outcome.stdout = outcome.stdout.split_inclusive('\n').filter(is_programs).collect();
    // The layers make the file as they start.
    let messages =
        fs::read_to_string(log).unwrap_or_else(|_| panic!("no layers have run: {outcome}"));
    assert!(messages.is_empty(), "the validation layers say:\n{messages}");
    Ok(outcome)
}
