//! Runs each program of `tests/behaviour` on every kind of device that this machine has, and checks
//! the PTX and the SPIR-V of its kernels.

use falx_image::{Document, Isa, Target, jit::Lowered};
use falx_tests::opencl::Runtime;
use falx_tests::*;
use std::{
    fs,
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, OnceLock},
};

const SM: u32 = 90;

/// A test program, which the first test to need it compiles.
struct Program {
    source: PathBuf,
    built: OnceLock<(Sandbox, Outcome)>,
}

impl Program {
    /// The folder that has `main.o` and `main`.
    fn built(&self) -> &Sandbox {
        let (sandbox, outcome) = self.built.get_or_init(|| {
            let sandbox = Sandbox::new();
            let mut compile = sandbox.cxx();
            compile.args(["-std=c++17", "-O1", "-Wall", "-Wextra", "-c", "-o", "main.o"]);
            let mut outcome = compile.arg(&self.source).run();
            if outcome.status.success() {
                outcome = sandbox.cxx().args(["main.o", "-o", "main"]).run();
            }
            (sandbox, outcome)
        });
        outcome.clone().succeeded();
        sandbox
    }

    fn passes_on_cpu(&self, isa: Isa, lanes: Option<u32>) -> Result<(), &'static str> {
        require(isa <= best_isa(), "this processor lacks the level")?;
        let mut main = self.built().command("./main");
        main.env("ONEAPI_DEVICE_SELECTOR", "cpu:*").env("FALX_CPU_ISA", isa.name());
        main.envs(lanes.map(|lanes| ("FALX_CPU_LANES", lanes.to_string()))).prints_ok();
        Ok(())
    }

    fn passes_on_gpu(&self) -> Result<(), &'static str> {
        require(has_gpu(), "no NVIDIA GPU")?;
        self.built().command("./main").env("ONEAPI_DEVICE_SELECTOR", "cuda:*").prints_ok();
        Ok(())
    }

    /// Also validates the SPIR-V that the driver was given, which is in the kernel cache.
    fn passes_on_opencl(&self, runtime: Runtime) -> Result<(), &'static str> {
        let environment = runtime.environment()?;
        // It takes PoCL long to compile so many kernels.
        if (runtime, stem(&self.source)) == (Runtime::Pocl, "math_accuracy") {
            slow()?;
        }
        let sandbox = self.built();
        let cache = Sandbox::new();
        let mut main = sandbox.command("./main");
        // A driver's use of freed memory then crashes every time, and not once in a while.
        main.envs(slow().ok().map(|()| ("MALLOC_PERTURB_", "165")));
        main.envs(environment).env("FALX_CACHE_DIR", cache.path("")).prints_ok();
        for entry in entries(&cache.path("")) {
            let bytes = fs::read(entry).unwrap();
            let start = bytes.windows(Lowered::MAGIC.len()).position(|at| at == Lowered::MAGIC);
            let Some(binary) = start.map(|at| Lowered::from_bytes(&bytes[at..]).unwrap().binary)
            else {
                continue;
            };
            let mut validate = cache.command(opencl::folder()?.join("bin/spirv-val"));
            let outcome = validate.arg(cache.write("kernel.spv", &binary.code)).run();
            assert!(outcome.status.success(), "the SPIR-V of `{}`: {outcome}", binary.entry);
        }
        Ok(())
    }

    fn passes_on_rusticl(&self) -> Result<(), &'static str> {
        slow()?;
        require(stem(&self.source) != "devices", "it selects a device with `double`")?;
        require(
            stem(&self.source) != "math_accuracy",
            "its maths loses subnormals and zeros' signs",
        )?;
        let sandbox = Sandbox::new();
        let mut main = opencl::on_rusticl(&sandbox, self.built().path("main"))?;
        // That takes the generic address space.
        main.env("CHECK_EXCEPT", "the space of a pointer that was read from memory").prints_ok();
        Ok(())
    }

    /// Has Intel's compiler build each kernel for an integrated, a consumer and a data-centre GPU.
    fn compiles_for_intel_gpus(&self) -> Result<(), &'static str> {
        slow()?;
        let sandbox = Sandbox::new();
        opencl::ocloc(&sandbox)?;
        let text = self.show(&sandbox, &["--spirv"]);
        for (number, kernel) in text.split("; kernel ").skip(1).enumerate() {
            // The runtime refuses a kernel that requires a size which the device lacks.
            if kernel.contains(" SubgroupSize ") && !kernel.contains(" SubgroupSize 16\n") {
                continue;
            }
            // Only the last of them has `double`.
            let devices = if kernel.contains("OpCapability Float64") {
                &["pvc"][..]
            } else {
                &["tgllp", "dg2", "pvc"]
            };
            let mut compile = opencl::ocloc(&sandbox)?;
            compile.args(["compile", "-spirv_input", "-file", &number.to_string()]);
            // The optimiser of release 22.43 recurses without end on that program's `std::stable_sort`.
            if stem(&self.source) == "standard_algorithms" {
                compile.args(["-options", "-cl-opt-disable"]);
            }
            let outcome = compile.args(["-device", devices[number % devices.len()]]).run();
            assert!(outcome.status.success(), "{}: {outcome}", kernel.lines().next().unwrap());
        }
        Ok(())
    }

    /// With `is_skewed`, the device's addresses are not the host's, as on a GPU.
    fn passes_on_lavapipe(&self, is_skewed: bool) -> Result<(), &'static str> {
        let environment = if is_skewed {
            vulkan::shimmed("placed")
        } else {
            slow().and(vulkan::environment("lvp"))
        };
        let mut main = self.built().command("./main");
        // It takes lavapipe half a minute to compile that kernel.
        main.envs(slow().err().map(|_| ("CHECK_EXCEPT", "sorting and merging work in kernels")));
        vulkan::validated(main.envs(environment?))?.printed_ok();
        Ok(())
    }

    fn passes_on_vulkan_gpu(&self) -> Result<(), &'static str> {
        require(has_gpu(), "no NVIDIA GPU")?;
        let mut main = self.built().command("./main");
        main.env_remove("VK_DRIVER_FILES").env("ONEAPI_DEVICE_SELECTOR", "vulkan:gpu").prints_ok();
        Ok(())
    }

    /// Validates each kernel as a GPU gets it, and has Mesa's driver for AMD compile it without a card.
    fn compiles_for_radv(&self) -> Result<(), &'static str> {
        static COMPILER: OnceLock<Sandbox> = OnceLock::new();
        let loader = vulkan::file("layers/lib/libvulkan.so.1")?;
        let compiler = vulkan::built(&COMPILER, "vulkan_compile.cpp", &[loader.to_str().unwrap()])?;
        let (sandbox, shaders) = (Sandbox::new(), Sandbox::new());
        if stem(&self.source) == "matrices" {
            // Cooperative matrices need whole sub-groups.
            let text = self.show(&shaders, &["--vulkan", "--group-size", "32", "1", "1"]);
            assert!(text.contains("OpCooperativeMatrixMulAddKHR"));
        } else {
            self.show(&shaders, &["--vulkan"]);
        }
        let files = entries(&shaders.path(""));
        for file in &files {
            let mut validate = sandbox.command(vulkan::file("layers/bin/spirv-val")?);
            validate.args(["--target-env", "vulkan1.3"]).arg(file).succeeds();
        }
        let mut compile = sandbox.command(compiler);
        compile
            .envs(vulkan::environment("radeon")?)
            .env("RADV_FORCE_FAMILY", "navi31")
            .args(files)
            .prints_ok();
        Ok(())
    }

    /// Lowers each kernel to SPIR-V in a numbered file of `folder`, and gives the listing.
    fn show(&self, folder: &Sandbox, target: &[&str]) -> String {
        let mut show = folder.command(prefix().join("lib/falx/falx-jit"));
        let shown = show
            .arg("show")
            .arg(self.built().path("main"))
            .args(target)
            .args(["--output", "."])
            .run();
        // The listing ends at a kernel that SPIR-V devices are known to lack.
        let is_expected =
            ["no such kernel", "reads a clock"].iter().any(|why| shown.stderr.contains(why));
        assert!(shown.status.success() || is_expected, "{shown}");
        shown.stdout
    }

    fn lowers_to_valid_ptx(&self) -> Result<(), &'static str> {
        let ptxas = nvidia_file("bin/ptxas")?;
        let sandbox = self.built();
        let targets = format!("-fsycl-targets=nvidia_gpu_sm_{SM}");
        sandbox.cxx().args([&targets, "main.o", "-o", "ahead"]).succeeds();

        let file = fs::read(sandbox.path("ahead")).unwrap();
        let images = images(&file);
        for image in &images {
            for (index, kernel) in (0..).zip(&image.kernels) {
                let wanted = (image.code_hash, index, Target::Nvptx { sm: SM });
                let mut prebuilt = images.iter().flat_map(|image| &image.prebuilt);
                let lowered = prebuilt.find(|p| (p.code_hash, p.kernel, p.target) == wanted);
                let lowered = lowered.unwrap_or_else(|| panic!("`{}` has no PTX", kernel.name));
                let mut assemble = sandbox.command(&ptxas);
                assemble.args([&format!("-arch=sm_{SM}"), "-O0", "-o", "kernel.cubin"]);
                let outcome = assemble.arg(sandbox.write("kernel.ptx", &lowered.binary.code)).run();
                assert!(outcome.status.success(), "the PTX of `{}`: {outcome}", kernel.name);
            }
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    let sources = entries(&repository().join("tests/behaviour")).into_iter();
    let programs: Vec<_> = sources
        .filter(|file| file.extension() == Some("cpp".as_ref()))
        .map(|source| Arc::new(Program { source, built: OnceLock::new() }))
        .collect();

    // One way at a time over all programs, so that no two threads wait for one compilation.
    let mut trials = Vec::new();
    let mut add = |way: &str, test: Arc<dyn Fn(&Program) -> _ + Send + Sync>| {
        for program in &programs {
            let (name, program, test) = (stem(&program.source), program.clone(), test.clone());
            trials.push(trial(format!("{name}::{way}"), move || test(&program)));
        }
    };
    add("one_lane", Arc::new(|program| program.passes_on_cpu(best_isa(), Some(1))));
    for isa in Isa::ALL {
        // Random kernels cover the older levels in every run.
        let when = move || if isa < best_isa() { slow() } else { Ok(()) };
        add(
            isa.name(),
            Arc::new(move |program| when().and_then(|()| program.passes_on_cpu(isa, None))),
        );
    }
    let lower = best_isa().min(Isa::ALL[1]);
    add(
        "sixteen_lanes",
        Arc::new(move |program| slow().and_then(|()| program.passes_on_cpu(lower, Some(16)))),
    );
    for runtime in Runtime::ALL {
        add(runtime.name(), Arc::new(move |program| program.passes_on_opencl(runtime)));
    }
    add("rusticl", Arc::new(Program::passes_on_rusticl));
    add("ocloc", Arc::new(Program::compiles_for_intel_gpus));
    add("lavapipe", Arc::new(|program| program.passes_on_lavapipe(true)));
    add("lavapipe_unskewed", Arc::new(|program| program.passes_on_lavapipe(false)));
    add("radv", Arc::new(Program::compiles_for_radv));
    add("vulkan_gpu", Arc::new(Program::passes_on_vulkan_gpu));
    add("ptx", Arc::new(Program::lowers_to_valid_ptx));
    add("gpu", Arc::new(Program::passes_on_gpu));
    drop(programs);
    run_trials(trials)
}
