//! Tests what lies between back ends: selection, interoperability, and liboffload over a stand-in
//! for NVIDIA's driver.

mod offload;
mod selection;

use falx_tests::opencl::{self, Runtime};
use falx_tests::*;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, os::unix::fs::symlink};

/// A test, which gives the reason if it is skipped.
type Test = fn(&Bench) -> Result<(), &'static str>;

/// The programs of `tests/support`, each built by the first test that needs it.
#[derive(Default)]
struct Bench {
    sandbox: Sandbox,
    built: Mutex<BTreeMap<&'static str, Arc<OnceLock<()>>>>,
}

impl Bench {
    fn once(&self, name: &'static str, build: impl FnOnce()) {
        let built = self.built.lock().unwrap().entry(name).or_default().clone();
        built.get_or_init(build);
    }

    fn program(&self, name: &'static str, flags: &[OsString]) -> Command {
        self.once(name, || {
            let mut compile = self.sandbox.cxx();
            compile.arg(support(&format!("{name}.cpp"))).args(["-Wall", "-Wextra", "-Werror"]);
            compile.args(flags).args(["-o", name]).succeeds();
        });
        self.sandbox.command(format!("./{name}"))
    }

    /// The variables that show a program the stand-in's GPU, and PoCL if there is one.
    fn stand_in(&self) -> Result<opencl::Environment, &'static str> {
        let (include, folder) = (nvidia_file("include")?, self.sandbox.path("driver"));
        self.once("driver", || {
            std::fs::create_dir(&folder).unwrap();
            let mut compile = self.sandbox.command("clang++-22");
            compile.args(["-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-I"]);
            compile.arg(include).arg(support("offload_driver.cpp"));
            compile.args(["-o", "driver/libcuda.so.1"]).succeeds();
            symlink("libcuda.so.1", folder.join("libcuda.so")).unwrap();
        });
        let libraries = [Ok(folder.clone()), opencl::folder().map(|opencl| opencl.join("lib"))];
        let mut environment = Runtime::Pocl.environment().unwrap_or_default();
        environment.extend([
            ("ONEAPI_DEVICE_SELECTOR", "".into()),
            ("LD_LIBRARY_PATH", env::join_paths(libraries.into_iter().flatten()).unwrap()),
            ("FALX_CUDA_LIBRARY", folder.join("libcuda.so.1").into()),
            ("STAND_IN_PTXAS", nvidia_file("bin/ptxas")?.into()),
        ]);
        Ok(environment)
    }
}

/// Lists functions as tests, under their own names.
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub(crate) const TESTS: &[(&str, crate::Test)] = &[$((stringify!($name), $name)),*];
    };
}
use tests;

tests![
    programs_mix_with_intels_opencl,
    programs_mix_with_pocl,
    programs_mix_with_cuda_and_move_a_buffer_through_three_back_ends,
    a_host_task_calls_cublas_on_the_queues_stream,
];

fn mix_with_opencl(bench: &Bench, runtime: Runtime) -> Result<(), &'static str> {
    let mut program = bench.program("interop_opencl", &opencl::link_flags()?);
    program
        .envs(runtime.environment()?)
        .env("ONEAPI_DEVICE_SELECTOR", "opencl:*;cpu:*")
        .prints_ok();
    Ok(())
}

fn programs_mix_with_intels_opencl(bench: &Bench) -> Result<(), &'static str> {
    mix_with_opencl(bench, Runtime::Intel)
}

fn programs_mix_with_pocl(bench: &Bench) -> Result<(), &'static str> {
    mix_with_opencl(bench, Runtime::Pocl)
}

fn programs_mix_with_cuda_and_move_a_buffer_through_three_back_ends(
    bench: &Bench,
) -> Result<(), &'static str> {
    opencl::folder()?;
    let environment = bench.stand_in()?;
    let flags = ["-isystem".into(), nvidia_file("include")?.into(), "driver/libcuda.so.1".into()];
    bench.program("interop_cuda", &flags).envs(environment).prints_ok();
    Ok(())
}

fn a_host_task_calls_cublas_on_the_queues_stream(bench: &Bench) -> Result<(), &'static str> {
    require(has_gpu(), "no NVIDIA GPU")?;
    let toolkit = env::var_os("CUDA_HOME").unwrap_or_else(|| "/usr/local/cuda".into());
    let library = Path::new(&toolkit).join("lib64/libcublas.so");
    require(library.exists(), "no cuBLAS in CUDA_HOME or /usr/local/cuda")?;
    bench.program("interop_cublas", &[]).arg(library).prints_ok();
    Ok(())
}

fn main() -> ExitCode {
    let bench = Arc::new(Bench::default());
    let tests = [TESTS, offload::TESTS, selection::TESTS].concat().into_iter();
    let trials = tests.map(move |(name, test)| {
        let bench = bench.clone();
        trial(name, move || test(&bench))
    });
    run_trials(trials.collect())
}
