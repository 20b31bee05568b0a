//! What the end-to-end tests share: an installed falx, and private folders to use it in.
//!
//! `cargo xtask test` sets the variables below. Plain `cargo test` works too, and skips what needs
//! them.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `FALX_TEST_PREFIX` | The install to test. Without it, one is built |
//! | `FALX_TEST_REPEAT` | How many times in a row each case must pass |
//! | `FALX_TEST_NVIDIA` | A folder with NVIDIA's `bin/ptxas` and `include/cuda.h` |
//! | `FALX_TEST_OPENCL` | A folder with Intel's OpenCL runtime, PoCL and `spirv-val` |
//! | `FALX_TEST_VULKAN` | A folder with Mesa's Vulkan drivers and the validation layers |
//! | `FALX_TEST_WINDOWS` | The install has the Windows runtime, and Wine is there |
//! | `FALX_TEST_ARM` | The install has the runtime for Arm, and QEMU is there |
//! | `FALX_TEST_ARM_LLVM` | The root of an LLVM for Arm. The install has `falx-jit` for Arm too |
//! | `FALX_TEST_SLOW` | Run the slow tests too |
//! | `FALX_TEST_FAILURES` | A folder that gets a file with the message of each test that fails |

mod case;
pub mod opencl;
mod run;
mod sandbox;
pub mod vulkan;

pub use case::{Case, Toolchain};
pub use run::{Outcome, Run};
pub use sandbox::Sandbox;

use falx_image::{Image, Isa};
use libtest_mimic::{Arguments, Completion, Trial};
use object::{Object, ObjectSection};
use std::{
    env, fs, panic,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is in the repository")
}

/// The install under test.
pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("FALX_TEST_PREFIX").map(PathBuf::from).unwrap_or_else(|| {
            let prefix = repository().join("target/prefix");
            let mut install = Command::new(env!("CARGO"));
            install.args(["xtask", "install", "--prefix"]).arg(&prefix).current_dir(repository());
            assert!(install.status().is_ok_and(|status| status.success()), "cannot install falx");
            prefix
        })
    });
    &PREFIX
}

/// How many times in a row each case must pass.
pub fn repeats() -> u32 {
    env::var("FALX_TEST_REPEAT").map_or(1, |n| n.parse().expect("FALX_TEST_REPEAT is a number"))
}

/// The highest level that this processor has.
pub fn best_isa() -> Isa {
    static BEST: LazyLock<Isa> = LazyLock::new(|| {
        let is_offered = |isa: &Isa| {
            let sandbox = Sandbox::new();
            let mut ls = sandbox.falx();
            ls.arg("ls").env("ONEAPI_DEVICE_SELECTOR", "cpu:*").env("FALX_CPU_ISA", isa.name());
            ls.run().stdout.contains("[cpu:0]")
        };
        Isa::ALL.into_iter().rfind(is_offered).expect("the CPU device is always there")
    });
    *BEST
}

/// Whether falx finds an NVIDIA GPU.
pub fn has_gpu() -> bool {
    static FOUND: LazyLock<bool> =
        LazyLock::new(|| Sandbox::new().falx().arg("ls").succeeds().stdout.contains("[cuda:"));
    *FOUND
}

/// A file or folder of NVIDIA's tools, or the reason to skip the test that needs it.
pub fn nvidia_file(name: &str) -> Result<PathBuf, &'static str> {
    let tools = env::var_os("FALX_TEST_NVIDIA").ok_or("no CUDA tools; run `cargo xtask test`")?;
    Ok(Path::new(&tools).join(name))
}

/// A source file in `tests/support`.
pub fn support(name: &str) -> PathBuf {
    repository().join("tests/support").join(name)
}

/// The files and folders in `folder`, in order.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).unwrap_or_else(|e| panic!("{}: {e}", folder.display()));
    let mut entries: Vec<_> = listing.map(|entry| entry.expect("a listed entry").path()).collect();
    entries.sort();
    entries
}

/// The name of a file without its extension.
pub fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).expect("a test has a plain name")
}

/// Skips a test unless the slow ones were asked for.
pub fn slow() -> Result<(), &'static str> {
    require(env::var_os("FALX_TEST_SLOW").is_some(), "slow; run `cargo xtask test --slow`")
}

/// The device images in the bytes of an object file, a program or a library.
pub fn images(file: &[u8]) -> Vec<Image<'_>> {
    let file = object::File::parse(file).expect("an object file");
    let sections = file.sections().filter(|section| section.name() == Ok(Image::SECTION));
    let bytes = sections.map(|section| section.data().expect("the section is in the file"));
    bytes.flat_map(|bytes| Image::all_in(bytes).expect("whole images")).collect()
}

/// A test that fails by panicking, or is listed as skipped with the reason that it returns.
pub fn trial(
    name: impl Into<String>,
    test: impl FnOnce() -> Result<(), &'static str> + Send + 'static,
) -> Trial {
    let name = name.into();
    Trial::ignorable_test(name.clone(), move || {
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(test)).unwrap_or_else(|cause| {
            note_failure(&name, cause.downcast_ref::<String>().map_or("", String::as_str));
            panic::resume_unwind(cause)
        });
        Ok(outcome.map_or_else(Completion::ignored_with, |()| Completion::Completed))
    })
}

fn note_failure(name: &str, message: &str) {
    if let Some(folder) = env::var_os("FALX_TEST_FAILURES") {
        _ = fs::write(Path::new(&folder).join(name.replace([':', '/'], "-")), message);
    }
}

/// A list of [`trial`]s, each with the name of its function.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => { vec![$($crate::trial(stringify!($test), $test)),*] };
}

/// Gives the `reason` to skip a test, unless `condition` holds.
pub fn require(condition: bool, reason: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(reason) }
}

/// Gives the `reason` to skip a test, unless a program is installed.
pub fn require_tool(name: &str, reason: &'static str) -> Result<(), &'static str> {
    let version = Command::new(name).arg("--version").output();
    require(version.is_ok_and(|output| output.status.success()), reason)
}

/// Runs `trials` as the standard harness would.
pub fn run_trials(trials: Vec<Trial>) -> std::process::ExitCode {
    // A failure is reported with its test's name at the end, so the panic need not be printed too.
    panic::set_hook(Box::new(|_| {}));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
