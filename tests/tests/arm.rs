//! Cross-compiles for Linux on Arm, and runs the programs under QEMU.
//!
//! Most tests have this machine's `falx-jit` lower the kernels, which takes a twentieth of the time.
//! The slow ones also run Arm's own, and check that it writes the same code.

#[path = "random_kernels/generator.rs"]
mod generator;

use falx_image::{Isa, Target};
use falx_tests::*;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, ffi::OsStr, fs, sync::Arc, time::Duration};

const TARGET: &str = "--target=aarch64-linux-gnu";
const EXEC: &str = concat!("-include", env!("CARGO_MANIFEST_DIR"), "/support/emulated_exec.hpp");
const LIMIT: Duration = Duration::from_secs(3600);

static ARM: Toolchain = Toolchain {
    falx_flags: &[TARGET, EXEC, "-pthread", "-fPIC", "-w"],
    plain: &["clang++-22", TARGET, EXEC, "-pthread", "-fuse-ld=lld"],
    library_extension: "so",
    program: "main",
};

/// What runs without `--slow`, each at one level.
const QUICK: [(&str, Isa); 5] = [
    ("atomics", Isa::Neon),
    ("compiler_lowering", Isa::Sve256),
    ("arm", Isa::Sve),
    ("exit_global_owner", Isa::Neon),
    ("unload_then_load_other", Isa::Sve512),
];

type Skip = Result<(), &'static str>;

fn installed(file: &str) -> Result<PathBuf, &'static str> {
    require(env::var_os("FALX_TEST_ARM").is_some(), "no runtime for Arm; run `cargo xtask test`")?;
    Ok(prefix().join("aarch64-linux-gnu/lib").join(file))
}

/// Which `falx-jit` lowers the kernels.
#[derive(Clone, Copy)]
enum Jit {
    ThisMachines,
    Emulated,
}

impl Jit {
    /// Makes a folder with the runtime for Arm and with this `falx-jit`.
    fn beside_runtime(self, sandbox: &Sandbox) -> Result<PathBuf, &'static str> {
        let folder = tempfile::tempdir_in(sandbox.path("")).unwrap().keep();
        fs::copy(installed("libfalx.so")?, folder.join("libfalx.so")).unwrap();
        fs::create_dir(folder.join("falx")).unwrap();
        let jit = folder.join("falx/falx-jit");
        let Self::Emulated = self else {
            symlink(prefix().join("lib/falx/falx-jit"), jit).unwrap();
            return Ok(folder);
        };
        let root =
            env::var_os("FALX_TEST_ARM_LLVM").ok_or("slow; run `cargo xtask test --slow`")?;
        symlink(root, folder.join("falx/root")).unwrap();
        symlink(installed("falx/falx-jit")?, folder.join("falx/for-arm")).unwrap();
        let script = r#"#!/bin/sh
            here=${0%/*} root=${0%/*}/root
            export LD_LIBRARY_PATH="$root/lib/aarch64-linux-gnu:$root/usr/lib/aarch64-linux-gnu"
            exec qemu-aarch64 -cpu cortex-a72 "$root/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1" \
                "$here/for-arm" "$@""#;
        fs::write(&jit, script).unwrap();
        fs::set_permissions(&jit, fs::Permissions::from_mode(0o755)).unwrap();
        Ok(folder)
    }
}

/// Runs `./main` on a processor whose best level is `isa`.
fn emulated(sandbox: &Sandbox, isa: Isa, jit: Jit) -> Result<Command, &'static str> {
    emulated_by("qemu-aarch64".as_ref(), sandbox, isa, jit)
}

fn emulated_by(
    qemu: &OsStr,
    sandbox: &Sandbox,
    isa: Isa,
    jit: Jit,
) -> Result<Command, &'static str> {
    let processor = match isa {
        Isa::Neon => "cortex-a72",
        Isa::Sve => "max,pauth=off,sve-max-vq=1",
        Isa::Sve256 => "max,pauth=off,sve-max-vq=2",
        _ => "a64fx",
    };
    let mut qemu = sandbox.command(qemu);
    qemu.arg("./main").env("QEMU_CPU", processor).env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu");
    qemu.env("LD_LIBRARY_PATH", jit.beside_runtime(sandbox)?)
        .env("ONEAPI_DEVICE_SELECTOR", "cpu:*");
    Ok(qemu)
}

fn passes(case: &Case, isa: Isa, jit: Jit) -> Skip {
    installed("")?;
    if matches!(jit, Jit::Emulated) || !QUICK.contains(&(case.name(), isa)) {
        slow()?;
    }
    match case.name() {
        "dropped_buffers_are_freed" | "free_with_work_in_flight" | "memory_stays_flat" => {
            Err("it would measure QEMU's memory")
        }
        "unload_runtime_repeatedly" | "workers_keep_to_their_limits" => {
            Err("it would count QEMU's threads")
        }
        _ => Ok(()),
    }?;
    // QEMU 7 has pages of any size, but aborts when the child of a `fork` starts a thread.
    let qemu = match case.name().starts_with("fork_") {
        true => env::var_os("FALX_TEST_NEW_QEMU").ok_or("no QEMU from Debian's backports")?,
        false => "qemu-aarch64".into(),
    };
    emulated_by(&qemu, case.built(), isa, jit)?.run_within(LIMIT).printed_ok();
    Ok(())
}

fn compile(sandbox: &Sandbox, source: &Path, options: &[&str]) {
    let mut compile = sandbox.cxx();
    compile.args([TARGET, "-w", "-pthread", "-o", "main", "-I"]).arg(support(""));
    compile.args(options).arg(source).succeeds();
}

fn random_kernels_agree_with_the_host() -> Skip {
    installed("").and_then(|_| slow())?;
    let sandbox = Sandbox::new();
    compile(&sandbox, &sandbox.write("main.cpp", generator::program(0, 14)), &[]);
    for (isa, lanes) in
        [(Isa::Neon, 1), (Isa::Neon, 4), (Isa::Sve, 8), (Isa::Sve256, 8), (Isa::Sve512, 16)]
    {
        let mut main = emulated(&sandbox, isa, Jit::ThisMachines)?;
        main.env("FALX_CPU_LANES", lanes.to_string()).run_within(LIMIT).printed_ok();
    }
    Ok(())
}

fn code_made_ahead_of_time_runs_at_each_level_and_with_large_pages() -> Skip {
    installed("")?;
    let sandbox = Sandbox::new();
    compile(&sandbox, &support("arm.cpp"), &["-fsycl-targets=native_cpu"]);
    let program = fs::read(sandbox.path("main")).unwrap();
    let is_for =
        |target: &Target, level| matches!(target, Target::Cpu { isa, .. } if *isa == level);
    let targets = &images(&program)[0].ahead_of_time;
    assert!(targets.len() == 4 && targets.iter().zip(Isa::ARM).all(|(it, isa)| is_for(it, isa)));
    for isa in Isa::ARM {
        let mut main = emulated(&sandbox, isa, Jit::ThisMachines)?;
        main.env("FALX_JIT", "/nowhere").prints_ok().says(&format!("level {}\n", isa.name()));
    }
    let mut main = emulated(&sandbox, Isa::Neon, Jit::ThisMachines)?;
    let outcome = main.env("QEMU_PAGESIZE", "65536").prints_ok();
    require(outcome.stdout.contains("pages of 65536\n"), "this QEMU has one size of pages")
}

fn the_checker_runs_there() -> Skip {
    installed("").and_then(|_| slow())?;
    let sandbox = Sandbox::new();
    compile(&sandbox, &support("arm.cpp"), &[]);
    emulated(&sandbox, Isa::Sve256, Jit::ThisMachines)?.env("FALX_CHECK", "1").prints_ok();
    Ok(())
}

fn arms_own_falx_jit_writes_the_same_code() -> Skip {
    let sandbox = Sandbox::new();
    let folders =
        [Jit::Emulated.beside_runtime(&sandbox)?, Jit::ThisMachines.beside_runtime(&sandbox)?];
    compile(&sandbox, &support("arm.cpp"), &[]);
    for target in [["--isa", "neon"], ["--isa", "sve256"], ["--sm", "90"]] {
        let [theirs, ours] = folders.each_ref().map(|folder| {
            let mut show = sandbox.command(folder.join("falx/falx-jit"));
            let code =
                show.args(["show", "main"]).args(target).run_within(LIMIT).succeeded().stdout;
            // LLVM writes the variables of PTX in an order that changes from run to run.
            let (mut variables, rest): (Vec<_>, Vec<_>) =
                code.lines().map(str::to_owned).partition(|line| line.starts_with(".global "));
            variables.sort();
            (variables, rest)
        });
        assert_eq!(theirs, ours);
    }
    Ok(())
}

fn the_cuda_back_end_works_with_a_stand_in_driver_and_its_ptx_is_valid() -> Skip {
    installed("").and_then(|_| slow())?;
    let (include, ptxas) = (nvidia_file("include")?, nvidia_file("bin/ptxas")?);
    let sandbox = Sandbox::new();
    let mut driver = sandbox.command(ARM.plain[0]);
    driver.args(&ARM.plain[1..]).args(["-std=c++17", "-shared", "-fPIC", "-o", "libcuda.so.1"]);
    driver.arg("-I").arg(include).arg(support("libcuda.cpp")).succeeds();
    compile(&sandbox, &support("gpu_scenarios.cpp"), &[]);
    for scenario in ["description", "usm", "buffers", "launches", "profiling"] {
        let mut main = emulated(&sandbox, Isa::Sve, Jit::ThisMachines)?;
        main.arg(scenario).env("FALX_CUDA_LIBRARY", sandbox.path("libcuda.so.1"));
        main.env_remove("ONEAPI_DEVICE_SELECTOR").prints_ok();
    }

    // Arm passes arguments in other ways, which must not show in the code for a GPU.
    compile(&sandbox, &repository().join("tests/behaviour/complex_numbers.cpp"), &[]);
    fs::create_dir(sandbox.path("ptx")).unwrap();
    let mut show = sandbox.command(prefix().join("lib/falx/falx-jit"));
    show.args(["show", "main", "--sm", "90", "--output", "ptx"]).succeeds();
    for file in entries(&sandbox.path("ptx")) {
        sandbox.command(&ptxas).args(["-arch=sm_90", "-O0"]).arg(file).succeeds();
    }
    Ok(())
}

fn long_double_and_neon_intrinsics_are_refused_in_kernels() -> Skip {
    installed("")?;
    let sandbox = Sandbox::new();
    for (statement, complaint) in [
        ("*p = *(volatile long double *)p * 3", "long double"),
        ("*p = __builtin_arm_rsr64(\"cntvct_el0\") + __builtin_arm_cls(*p)", "assembly"),
    ] {
        let source = format!(
            "#include <sycl/sycl.hpp>
            void f(sycl::queue q, int *p) {{ q.single_task([=] {{ {statement}; }}); }}"
        );
        let source = sandbox.write("a.cpp", source);
        sandbox.cxx().args([TARGET, "-c"]).arg(source).fails().says(complaint);
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut trials = trials![
        code_made_ahead_of_time_runs_at_each_level_and_with_large_pages,
        long_double_and_neon_intrinsics_are_refused_in_kernels,
        random_kernels_agree_with_the_host,
        the_checker_runs_there,
        arms_own_falx_jit_writes_the_same_code,
        the_cuda_back_end_works_with_a_stand_in_driver_and_its_ptx_is_valid,
    ];
    let cases = |sources: Vec<PathBuf>| -> Vec<_> {
        let sources = sources.into_iter().filter(|file| file.extension() != Some("hpp".as_ref()));
        sources.map(|source| Arc::new(Case::new(source, &ARM))).collect()
    };
    let mut programs = cases(entries(&repository().join("tests/behaviour")));
    programs.extend(cases(vec![support("arm.cpp")]));
    let lifecycle = cases(entries(&repository().join("tests/cases")));

    let mut add = |case: &Arc<Case>, isa: Isa, jit| {
        let way = if matches!(jit, Jit::Emulated) { "_with_arms_own_jit" } else { "" };
        let (name, case) = (format!("{}::{}{way}", case.name(), isa.name()), case.clone());
        trials.push(trial(name, move || passes(&case, isa, jit)));
    };
    for isa in Isa::ARM {
        programs.iter().for_each(|program| add(program, isa, Jit::ThisMachines));
    }
    for case in &lifecycle {
        let quick = QUICK.iter().find(|(name, _)| *name == case.name());
        add(case, quick.map_or(Isa::Neon, |quick| quick.1), Jit::ThisMachines);
    }
    let has_few_kernels =
        ["arm", "launches", "exit_during_first_launch", "start_kernel_before_main"];
    for case in programs.iter().chain(&lifecycle).filter(|it| has_few_kernels.contains(&it.name()))
    {
        add(case, Isa::Sve256, Jit::Emulated);
    }
    drop((programs, lifecycle));
    run_trials(trials)
}
