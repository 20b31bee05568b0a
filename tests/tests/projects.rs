//! falx fits into other people's builds: their tools, their options, and MPI.

use falx_image::Target;
use falx_tests::*;
use std::os::unix::fs::PermissionsExt;
use std::{env, fs, path::Path, process::Command, process::ExitCode, time::Duration};

type Skip = Result<(), &'static str>;

/// A sandbox with the files of a folder in `tests/projects`.
fn copy_of(project: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in entries(&repository().join("tests/projects").join(project)) {
        sandbox.write(file.file_name().unwrap(), fs::read(&file).unwrap());
    }
    sandbox
}

/// The words that a command prints.
fn words(command: &mut Command) -> Vec<String> {
    command.succeeds().stdout.split_whitespace().map(str::to_owned).collect()
}

fn configure(sandbox: &Sandbox, generator: &str, compiler: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut cmake = sandbox.command("cmake");
    cmake.args(["-S.", "-Bbuild", "-G", generator]).env("CXX", compiler);
    cmake
}

fn build_and_run(sandbox: &Sandbox) -> Outcome {
    let mut build = sandbox.command("cmake");
    build.args(["--build", "build"]).env("CCACHE_DIR", sandbox.path("ccache")).succeeds();
    sandbox.command("build/main").succeeds()
}

fn rebuilds_when_a_header_changes(generator: &str) -> Sandbox {
    let sandbox = copy_of("cmake");
    configure(&sandbox, generator, prefix().join("bin/falx++")).succeeds();
    build_and_run(&sandbox).says("42 beside clang");
    sandbox.write("factor.hpp", "constexpr int factor = 5;\n");
    build_and_run(&sandbox).says("70 beside clang");
    sandbox
}

fn cmake_with_make_rebuilds_when_a_header_changes() -> Skip {
    rebuilds_when_a_header_changes("Unix Makefiles");
    Ok(())
}

fn cmake_with_ninja_rebuilds_too_and_clangd_understands_its_commands() -> Skip {
    slow()?;
    let sandbox = rebuilds_when_a_header_changes("Ninja");
    require_tool("clangd-22", "no clangd")?;
    let mut clangd = sandbox.command("clangd-22");
    clangd.args(["--check=kernel.cpp", "--check-locations=false"]).succeeds().says(" 0 errors");
    Ok(())
}

fn a_gcc_project_gets_one_source_compiled_by_falx_and_cached_by_ccache() -> Skip {
    let sandbox = copy_of("cmake");
    let mut cmake = configure(&sandbox, "Ninja", "g++");
    cmake.args(["-DPACKAGE=falx", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]);
    cmake.env("CMAKE_PREFIX_PATH", prefix()).succeeds();
    build_and_run(&sandbox).says("42 beside gcc");
    sandbox.command("ninja").args(["-Cbuild", "clean"]).succeeds();
    build_and_run(&sandbox).says("42 beside gcc");
    let mut ccache = sandbox.command("ccache");
    ccache.arg("--print-stats").env("CCACHE_DIR", sandbox.path("ccache"));
    ccache.succeeds().says("direct_cache_hit\t3");
    Ok(())
}

fn a_project_for_adaptivecpp_gets_the_targets_that_it_names() -> Skip {
    let sandbox = copy_of("cmake");
    let mut cmake = configure(&sandbox, "Ninja", "g++");
    cmake.args(["-DPACKAGE=AdaptiveCpp", "-DACPP_TARGETS=generic;cuda:sm_80"]);
    cmake.env("CMAKE_PREFIX_PATH", prefix().join("compat")).succeeds();
    build_and_run(&sandbox).says("42 beside clang");
    let program = fs::read(sandbox.path("build/main")).unwrap();
    assert_eq!(images(&program)[0].ahead_of_time, [Target::Nvptx { sm: 80 }]);
    Ok(())
}

fn dpcpps_names_options_and_cache_variables_work_and_so_does_pkg_config() -> Skip {
    let sandbox = copy_of("cmake");
    let tool = |name| sandbox.command(prefix().join("compat/bin").join(name));
    let options = "-Werror -fsycl -sycl-std=2020 -fno-sycl-unnamed-lambda --gcc-toolchain= \
        -fsycl-targets=spir64,nvptx64-nvidia-cuda -Xsycl-target-backend=nvptx64-nvidia-cuda \
        --cuda-gpu-arch=sm_75 -Xs -march=avx2 -fsycl-device-code-split=per_kernel -Wno-sycl-strict \
        -fno-sycl-id-queries-fit-in-int -flink-huge-device-code -fp-model=precise";
    let options = || options.split_whitespace();
    tool("icpx").args(options()).args(["-c", "kernel.cpp", "main.cpp", "compiler.cpp"]).succeeds();
    let objects = ["kernel.o", "main.o", "compiler.o"];
    tool("clang++").args(options()).args(objects).args(["-lsycl", "-lOpenCL"]).succeeds();
    let program = fs::read(sandbox.path("a.out")).unwrap();
    assert_eq!(images(&program)[0].ahead_of_time, [Target::Nvptx { sm: 75 }]);

    let run = |persistent| {
        let mut program = sandbox.command("./a.out");
        program.env("SYCL_CACHE_DIR", "theirs").env("SYCL_CACHE_PERSISTENT", persistent);
        program.env("ONEAPI_DEVICE_SELECTOR", "cpu:*").succeeds().says("42");
        sandbox.path("theirs").exists()
    };
    assert_eq!([run("0"), run("1")], [false, true]);
    sandbox.falx().arg("cache").env("SYCL_CACHE_MAX_SIZE", "3").succeeds().says("most 3.0 MiB");
    sandbox.falx().arg("cache").env("SYCL_CACHE_MAX_SIZE", "x").fails().says("megabytes");

    sandbox.write("plain.c", "int main(void) { int class = 0; return class; }\n");
    tool("icx").args(["plain.c", "-o", "plain"]).succeeds();
    tool("sycl-ls").succeeds().says("[cpu:0]");

    let mut pkg_config = sandbox.command("pkg-config");
    pkg_config.env("PKG_CONFIG_PATH", prefix().join("share/pkgconfig"));
    let libraries = words(pkg_config.args(["--libs", "falx"]));
    sandbox.command("g++").args(objects).args(libraries).succeeds();
    sandbox.command("./a.out").succeeds().says("42");
    Ok(())
}

/// The project has a stand-in for oneMath.
fn programs_for_onemkl_find_onemath_or_say_how_to_get_it() -> Skip {
    const RESULTS: &str = "float 42;dot 123;bfloat16 23 44 99 45 88;batches 21 86 40 8;solved 7 86 8 8;\
        int 32274129;refused";
    let sandbox = copy_of("mkl");
    let (root, remedy) = (sandbox.path("one math"), "set ONEMATH_ROOT");
    let cmake = || {
        let mut cmake = configure(&sandbox, "Ninja", prefix().join("bin/falx++"));
        cmake.env("CMAKE_PREFIX_PATH", prefix().join("compat")).env("ONEMATH_ROOT", &root);
        cmake
    };
    let cxx = || {
        let mut cxx = sandbox.cxx();
        cxx.env("ONEMATH_ROOT", &root);
        cxx
    };
    cxx().args(["-qmkl", "main.cpp"]).fails().says("-qmkl needs oneMath").says(remedy);
    cxx().args(["-E", "main.cpp"]).fails().says(remedy);
    cmake().fails().says("stands in for oneMKL");

    let headers = root.join("include/oneapi");
    fs::create_dir_all(headers.join("math")).unwrap();
    fs::create_dir_all(root.join("lib")).unwrap();
    for name in ["math.hpp", "math/blas.hpp", "math/exceptions.hpp", "math/types.hpp"] {
        fs::write(headers.join(name), "#include \"onemath.hpp\"\n").unwrap();
    }
    fs::copy(sandbox.path("onemath.hpp"), headers.join("math/onemath.hpp")).unwrap();
    cxx()
        .args(["-shared", "-fPIC", "onemath.cpp", "-o"])
        .arg(root.join("lib/libonemath.so"))
        .succeeds();
    sandbox.write(root.join("lib/libonemath_blas_netlib.so"), "");

    cxx().args(["-Werror", "-qmkl=parallel", "-c", "main.cpp"]).succeeds();
    cxx().args(["main.o", "-lmkl_sycl_blas", "-lmkl_core", "-o", "main"]).succeeds();
    sandbox.command("./main").succeeds().says(RESULTS);
    cmake().succeeds();
    build_and_run(&sandbox).says(RESULTS);
    sandbox.falx().arg("doctor").env("ONEMATH_ROOT", &root).run().says("back ends [blas_netlib]");
    Ok(())
}

fn openmp_shares_a_file_with_kernels_and_asan_checks_its_host_code() -> Skip {
    let sandbox = Sandbox::new();
    let source = repository().join("tests/projects/openmp.cpp");
    sandbox.cxx().args(["-qopenmp", "-fsanitize=address"]).arg(source).succeeds();
    sandbox.command("./a.out").prints_ok();
    sandbox.command("./a.out").arg("overrun").fails().says("heap-buffer-overflow");
    Ok(())
}

fn a_pybind11_module_runs_kernels_beside_numpy_and_python_exits_cleanly() -> Skip {
    slow()?;
    require(Path::new("/usr/include/pybind11").exists(), "no pybind11")?;
    let sandbox = copy_of("python");
    let headers = words(sandbox.command("/usr/bin/python3-config").arg("--includes"));
    let options = ["-shared", "-fPIC", "-fvisibility=hidden", "squares.cpp", "-osquares.so"];
    sandbox.cxx().args(headers).args(options).succeeds();
    assert_eq!(sandbox.command("/usr/bin/python3").arg("use.py").prints_ok().stderr, "");
    Ok(())
}

fn four_ranks_match_one_and_share_the_cores_and_the_compiling() -> Skip {
    slow()?;
    require_tool("mpicxx", "no MPI")?;
    let sandbox = Sandbox::new();
    let mpi =
        ["--showme:compile", "--showme:link"].map(|q| words(sandbox.command("mpicxx").arg(q)));
    let source = repository().join("examples/halo.cpp");
    sandbox.cxx().arg("-O1").arg(source).args(mpi.concat()).succeeds();
    let jit = sandbox.write("jit", "#!/bin/sh\necho >> calls\nexec \"$REAL_JIT\" \"$@\"\n");
    fs::set_permissions(&jit, fs::Permissions::from_mode(0o755)).unwrap();

    let run = |ranks: &str| {
        let mut mpirun = sandbox.command("mpirun");
        mpirun.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]);
        mpirun.args("--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split(' '));
        mpirun.env("FALX_TUNE", "off");
        mpirun.env("FALX_JIT", &jit).env("REAL_JIT", prefix().join("lib/falx/falx-jit"));
        mpirun.env("ONEAPI_DEVICE_SELECTOR", "cpu:*").args(["./a.out", "202", "40"]).succeeds()
    };
    let four = run("4");
    let calls = fs::read(sandbox.path("calls")).unwrap().len();
    assert_eq!(calls, entries(&sandbox.path("cache/falx")).len(), "one call for each entry");

    let one = run("1");
    let after = |label| one.stdout.split_once(label).unwrap().1.split([' ', '\n']).next().unwrap();
    let share = (after("rows on ").parse::<u32>().unwrap() / 4).max(1);
    assert_eq!(four.stdout.matches(&format!(" on {share} compute units")).count(), 4, "{four}");
    four.says(&format!("checksum {}", after("checksum ")));
    Ok(())
}

fn each_package_runs_the_demo_outside_the_checkout() -> Skip {
    slow()?;
    let sandbox = Sandbox::new();
    let mut dist = Command::new(env!("CARGO"));
    dist.args(["xtask", "dist"]).current_dir(repository());
    dist.run_within(Duration::from_secs(3600)).succeeded();
    let build = env::var_os("CARGO_TARGET_DIR").map_or(repository().join("target"), Into::into);
    let version = env!("CARGO_PKG_VERSION");
    let name = format!("falx-{version}-{}-linux", env::consts::ARCH);
    let machine = words(sandbox.command("dpkg").arg("--print-architecture")).concat();
    let package = build.join(format!("dist/falx_{version}_{machine}.deb"));

    sandbox.command("tar").arg("-xf").arg(build.join(format!("dist/{name}.tar.gz"))).succeeds();
    // dpkg checks the dependencies against a copy of this machine's list of packages.
    sandbox.write("root/var/lib/dpkg/status", fs::read("/var/lib/dpkg/status").unwrap());
    let mut dpkg = sandbox.command("/usr/bin/dpkg");
    dpkg.arg("--root").arg(sandbox.path("root")).args(["--force-not-root", "--log=dpkg.log"]);
    dpkg.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").arg("--install").arg(package).succeeds();

    for install in [&name, "root/usr"].map(|folder| sandbox.path(folder)) {
        let mut compile = sandbox.command(install.join("bin/falx++"));
        compile.arg(install.join("share/doc/falx/examples/mandelbulb.cpp")).succeeds();
        sandbox.command("./a.out").succeeds().says("rays a second");
        let read = |file| fs::read_to_string(install.join("share").join(file)).unwrap();
        assert!(read("bash-completion/completions/falx").contains("doctor"));
        assert!(read("man/man1/falx++.1").contains(version));
    }
    Ok(())
}

fn main() -> ExitCode {
    run_trials(trials![
        cmake_with_make_rebuilds_when_a_header_changes,
        cmake_with_ninja_rebuilds_too_and_clangd_understands_its_commands,
        a_gcc_project_gets_one_source_compiled_by_falx_and_cached_by_ccache,
        a_project_for_adaptivecpp_gets_the_targets_that_it_names,
        dpcpps_names_options_and_cache_variables_work_and_so_does_pkg_config,
        programs_for_onemkl_find_onemath_or_say_how_to_get_it,
        openmp_shares_a_file_with_kernels_and_asan_checks_its_host_code,
        a_pybind11_module_runs_kernels_beside_numpy_and_python_exits_cleanly,
        four_ranks_match_one_and_share_the_cores_and_the_compiling,
        each_package_runs_the_demo_outside_the_checkout,
    ])
}
