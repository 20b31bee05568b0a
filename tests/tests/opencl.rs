//! Tests the OpenCL back end: its lowering on both runtimes, and the rest on stand-in platforms,
//! which a layer makes out of a real one.

use falx_tests::opencl::Runtime;
use falx_tests::*;
use std::{path::Path, process::Command, process::ExitCode, sync::Arc, sync::OnceLock};

type Skip = Result<(), &'static str>;
type Settings<'a> = &'a [(&'a str, &'a str)];

/// The programs `scenarios` and `lowering`, the layer, and a decoy under the loader's name.
struct Bench(Sandbox);

impl Bench {
    fn build(folder: &Path) -> Self {
        let sandbox = Sandbox::new();
        for (source, library) in [("opencl_layer.cpp", "layer.so"), ("decoy.cpp", "libOpenCL.so.1")]
        {
            let mut compile = sandbox.command("clang++-22");
            compile
                .args(["-std=c++17", "-shared", "-fPIC", "-isystem"])
                .arg(folder.join("include"));
            compile.arg(support(source)).args(["-o", library]).succeeds();
        }
        for name in ["scenarios", "lowering"] {
            sandbox.cxx().arg(support(&format!("opencl_{name}.cpp"))).args(["-o", name]).succeeds();
        }
        Self(sandbox)
    }

    fn on_stand_in(
        &self,
        mut command: Command,
        settings: Settings,
    ) -> Result<Command, &'static str> {
        command.envs(Runtime::Pocl.environment()?).env("OPENCL_LAYERS", self.0.path("layer.so"));
        command.envs(settings.iter().copied());
        Ok(command)
    }

    /// Runs the cases of `opencl_scenarios.cpp` that have `topic` in their names.
    fn scenario(&self, topic: &str, settings: Settings) -> Result<Outcome, &'static str> {
        let mut scenarios = self.on_stand_in(self.0.command("./scenarios"), settings)?;
        Ok(scenarios.env("CHECK_ONLY", format!("{topic}:")).prints_ok())
    }

    fn has_memory(&self, version: &str, lacks: &str, kinds: &str) -> Skip {
        let settings =
            [("STAND_IN_VERSION", version), ("STAND_IN_LACKS", lacks), ("EXPECTED", kinds)];
        self.scenario("memory", &settings)?.says("streamed 7");
        Ok(())
    }

    fn is_unusable(&self, settings: Settings, reason: &str) -> Skip {
        let settings = [settings, &[("ONEAPI_DEVICE_SELECTOR", "*:*")]].concat();
        self.scenario("unusable", &settings)?;
        self.on_stand_in(self.0.falx(), &settings)?.arg("ls").succeeds().says(reason).says("[cpu:");
        Ok(())
    }

    fn lowers_odd_code(&self, runtime: Runtime) -> Skip {
        let outcome = self.0.command("./lowering").envs(runtime.environment()?).prints_ok();
        outcome.says("-1099511627776 8  0.50 k%\n").says("[yes  |  bz|  1|b]\n");
        Ok(())
    }
}

macro_rules! tests {
    ($($name:ident: $body:expr,)*) => {
        const TESTS: &[(&str, fn(&Bench) -> Skip)] = &[$((stringify!($name), $body),)*];
    };
}

tests! {
    what_spirv_lacks_runs_on_intels_runtime: |b| b.lowers_odd_code(Runtime::Intel),
    what_spirv_lacks_runs_on_pocl: |b| b.lowers_odd_code(Runtime::Pocl),
    the_shown_spirv_is_valid_and_assembles: shown_spirv,
    fine_grained_svm_gives_every_kind_of_usm: |b| b.has_memory("2.0", "usm", "device shared"),
    coarse_grained_svm_gives_device_usm: |b| b.has_memory("3.0", "usm fine_grain", "device"),
    a_device_without_svm_has_buffers: |b| b.has_memory("1.2", "", "none"),
    profiling_works_with_and_without_the_host_timer: |b| ["1.2", "2.0", "3.0"].into_iter()
        .try_for_each(|version| b.scenario("profiling", &[("STAND_IN_VERSION", version)]).map(drop)),
    a_device_that_cannot_profile_says_why:
        |b| b.scenario("no clock", &[("STAND_IN_VERSION", "1.2"), ("STAND_IN_LACKS", "profiling")]).map(drop),
    a_device_without_generic_pointers_refuses_only_what_needs_them:
        |b| b.scenario("no generic", &[("STAND_IN_LACKS", "generic")]).map(drop),
    a_device_without_spirv_is_listed_with_the_reason_and_skipped: |b| ["1.2", "3.0"].into_iter()
        .try_for_each(|version| {
            b.is_unusable(&[("STAND_IN_VERSION", version), ("STAND_IN_LACKS", "spirv")], "no SPIR-V")
        }),
    a_broken_platform_is_listed_with_the_reason_and_skipped:
        |b| b.is_unusable(&[("STAND_IN_LACKS", "platform")], "CL_OUT_OF_HOST_MEMORY"),
    no_failure_of_the_driver_gives_a_crash_a_hang_or_a_wrong_result: every_call_fails,
    a_loader_in_the_working_directory_is_not_loaded: decoy_is_ignored,
    a_loader_that_was_loaded_first_is_reused: loader_loaded_first,
}

fn shown_spirv(bench: &Bench) -> Skip {
    let (sandbox, tools) = (Sandbox::new(), opencl::folder()?.join("bin"));
    let show = |kernel: &str| {
        let mut show = sandbox.command(prefix().join("lib/falx/falx-jit"));
        show.arg("show").arg(bench.0.path("lowering")).args(["--kernel", kernel]);
        show.args(["--output", ".", "--spirv"]);
        show
    };
    // The kernel with an atomic on a byte comes after most others, and ends the listing.
    let text = show("").fails().says("an atomic operation on 8 bits").stdout;
    let kernels: Vec<_> = text.split("; kernel").skip(1).collect();
    assert!(kernels.len() > 5, "{text}");
    for (number, kernel) in kernels.into_iter().enumerate() {
        sandbox.command(tools.join("spirv-val")).arg(number.to_string()).succeeds();
        let text = sandbox.write("kernel.txt", format!(";{kernel}"));
        sandbox.command(tools.join("spirv-as")).arg(text).succeeds();
    }
    Ok(())
}

fn every_call_fails(bench: &Bench) -> Skip {
    const CALLS: &str = "clCreateContext clCreateCommandQueueWithProperties clCreateProgramWithIL \
        clBuildProgram clCreateKernel clSetKernelArg clSetKernelExecInfo clEnqueueNDRangeKernel \
        clEnqueueSVMMemcpy clEnqueueMarkerWithWaitList";
    let reported = CALLS.split_whitespace().map(|call| (call, call));
    let others = [("clSVMAlloc", "cannot allocate"), ("clGetDeviceAndHostTimer", "nothing was")];
    let out_of_resources = -5;
    for (call, message) in reported.chain(others) {
        let failure = format!("{call} {out_of_resources}");
        let settings =
            [("STAND_IN_LACKS", "usm"), ("STAND_IN_FAIL", &failure), ("EXPECTED", message)];
        bench.scenario("failure", &settings)?.says("injected");
    }
    Ok(())
}

fn decoy_is_ignored(bench: &Bench) -> Skip {
    let falx = |subcommand: &str, name: &str, value: &Path| {
        let mut falx = bench.0.falx();
        falx.arg(subcommand).env(name, value);
        falx
    };
    falx("ls", "LD_LIBRARY_PATH", ":.".as_ref()).succeeds().says("[cpu:");
    falx("doctor", "FALX_OPENCL_LIBRARY", "./libOpenCL.so.1".as_ref()).run().says("relative path");
    // The decoy does raise its alarm when it is loaded.
    falx("ls", "FALX_OPENCL_LIBRARY", &bench.0.path("libOpenCL.so.1")).fails().says("decoy");
    Ok(())
}

fn loader_loaded_first(bench: &Bench) -> Skip {
    let mut ls = bench.0.falx();
    ls.arg("ls").envs(Runtime::Pocl.environment()?);
    ls.env("LD_PRELOAD", opencl::folder()?.join("lib/libOpenCL.so.1"));
    ls.env("FALX_OPENCL_LIBRARY", bench.0.path("libOpenCL.so.1")).succeeds().says("[opencl:0]");
    Ok(())
}

fn main() -> ExitCode {
    let bench = Arc::new(OnceLock::new());
    let trials = TESTS.iter().map(move |&(name, test)| {
        let bench = bench.clone();
        trial(format!("opencl::{name}"), move || {
            let folder = opencl::folder()?;
            test(bench.get_or_init(|| Bench::build(&folder)))
        })
    });
    run_trials(trials.collect())
}
