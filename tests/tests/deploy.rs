//! `falx deploy` makes folders that need nothing of the install, and harms nothing on the way.

use falx_tests::*;
use std::path::{Path, PathBuf};
use std::{env, fs, process::ExitCode, sync::LazyLock, time::Duration};

type Skip = Result<(), &'static str>;

const LIBRARY: &str = r#"#include <sycl/sycl.hpp>
    extern "C" int sum_below(int n) {
      sycl::queue q;
      int *sum = sycl::malloc_shared<int>(1, q);
      *sum = 0;
      q.parallel_for(sycl::range<1>(n), sycl::reduction(sum, sycl::plus<>()),
                     [](sycl::id<1> i, auto &sum) { sum += i[0]; }).wait();
      return *sum;
    }"#;
const PROGRAM: &str = r#"extern "C" int sum_below(int), puts(const char *);
    int main() { puts(sum_below(10000) == 49995000 ? "ok" : "wrong"); }"#;

/// `app`, and `own/libsum.so` which has its kernel.
fn built(name: &str) -> PathBuf {
    static BUILT: LazyLock<Sandbox> = LazyLock::new(|| {
        let sandbox = Sandbox::new();
        let (library, program) =
            (sandbox.write("own/sum.cpp", LIBRARY), sandbox.write("app.cpp", PROGRAM));
        sandbox.cxx().args(["-shared", "-fPIC", "-o", "own/libsum.so"]).arg(library).succeeds();
        let mut link = sandbox.cxx();
        link.arg(program).args(["-o", "app", "-Lown", "-lsum", "-Xlinker", "-rpath", "-Xlinker"]);
        link.arg(sandbox.path("own")).succeeds();
        sandbox
    });
    BUILT.path(name)
}

fn deploy(sandbox: &Sandbox, file: &Path, options: &[&str]) -> Outcome {
    sandbox.falx().arg("deploy").arg(file).arg("out").args(options).run()
}

/// Moves the folder as an archive would, which keeps no file's time.
fn moved(sandbox: &Sandbox) -> PathBuf {
    sandbox.command("cp").args(["-R", "out", "it's elsewhere"]).succeeds();
    fs::remove_dir_all(sandbox.path("out")).unwrap();
    sandbox.path("it's elsewhere")
}

fn uses_only_glibc_and_its_own_folder(sandbox: &Sandbox, folder: &Path, file: &str) {
    let listing = sandbox.command("ldd").arg(folder.join(file)).succeeds();
    for (name, path) in listing.stdout.lines().filter_map(|line| line.trim().split_once(" => ")) {
        let is_glibcs = ["libc.", "libm.", "libdl.", "librt.", "libpthread."]
            .iter()
            .any(|it| name.starts_with(it));
        assert!(is_glibcs || path.starts_with(folder.to_str().unwrap()), "{listing}");
    }
}

/// Runs `program` in the folder, and shows that it is the folder's `falx-jit` that it needs.
fn specialises_with_its_own_jit(
    sandbox: &Sandbox,
    folder: &Path,
    program: &str,
    arguments: &[&str],
) {
    let run = |cache| {
        let mut run = sandbox.command(folder.join(program));
        run.args(arguments).env_clear().env("FALX_CACHE_DIR", sandbox.path(cache)).run()
    };
    run("first").succeeded();
    assert!(!entries(&sandbox.path("first")).is_empty());
    fs::remove_file(folder.join("falx/falx-jit")).unwrap();
    run("second").says("elsewhere/falx/falx-jit");
}

fn a_program_runs_from_any_path_with_its_libraries_and_its_own_jit() -> Skip {
    let sandbox = Sandbox::new();
    let said = deploy(&sandbox, &built("app"), &[]).succeeded();
    said.says("LLVM-exception").says("MIT OR Apache-2.0").says("needs glibc 2.");
    let folder = moved(&sandbox);
    assert!(!folder.join("falx/libdevice.10.bc").exists());
    assert!(
        fs::read_to_string(folder.join("falx/licenses/files.txt")).unwrap().contains("libsum.so")
    );
    for file in ["app", "falx/falx-jit"] {
        uses_only_glibc_and_its_own_folder(&sandbox, &folder, file);
    }
    sandbox.command(folder.join("app")).env_clear().prints_ok();
    specialises_with_its_own_jit(&sandbox, &folder, "app", &[]);
    Ok(())
}

fn falx_jit_is_under_sixty_megabytes() -> Skip {
    let jit = prefix().join("lib/falx/falx-jit");
    let is_shared = Sandbox::new().command("ldd").arg(&jit).succeeds().stdout.contains("libLLVM");
    require(!is_shared, "this build links LLVM's shared library")?;
    let bytes = jit.metadata().unwrap().len();
    assert!(bytes < 60_000_000, "it has {bytes} bytes");
    Ok(())
}

fn a_warm_cache_serves_after_a_copy_and_without_a_home() -> Skip {
    let sandbox = Sandbox::new();
    let lowest = falx_image::Isa::ALL[0].name();
    deploy(&sandbox, &built("app"), &["--warm", &format!("CPU,{lowest}")]).succeeded();
    let folder = moved(&sandbox);
    // Any call of it now fails.
    fs::write(folder.join("falx/falx-jit"), "").unwrap();
    let app = || sandbox.command(folder.join("app"));
    app().env_clear().prints_ok();
    app().env("FALX_CPU_ISA", lowest).prints_ok();
    app().env("FALX_CPU_LANES", "1").run().says("falx-jit");
    Ok(())
}

fn libdevice_comes_with_its_licence_if_asked() -> Skip {
    require(prefix().join("lib/falx/libdevice.10.bc").exists(), "the install has no libdevice")?;
    let sandbox = Sandbox::new();
    // The second deployment brings the first up to date.
    deploy(&sandbox, &built("app"), &[]).succeeded();
    deploy(&sandbox, &built("app"), &["--libdevice"]).succeeded().says("NVIDIA's licence");
    let mut doctor = sandbox.command("out/falx/falx-jit");
    doctor.arg("doctor").env_clear().succeeds().says("out/falx/libdevice.10.bc");
    assert!(
        fs::read_to_string(sandbox.path("out/falx/licenses/libdevice-license.txt"))
            .unwrap()
            .contains("NVIDIA")
    );
    Ok(())
}

fn a_python_module_is_imported_from_its_folder() -> Skip {
    slow()?;
    let sandbox = Sandbox::new();
    let project = repository().join("tests/projects/python");
    let headers = sandbox.command("/usr/bin/python3-config").arg("--includes").succeeds().stdout;
    let mut compile = sandbox.cxx();
    compile.args(headers.split_whitespace()).args(["-shared", "-fPIC", "-o", "squares.so"]);
    // conda-forge's clang would not look for Debian's pybind11.
    compile.args(["-idirafter", "/usr/include"]).arg(project.join("squares.cpp")).succeeds();
    deploy(&sandbox, "squares.so".as_ref(), &[]).succeeded();
    fs::remove_file(sandbox.path("squares.so")).unwrap();
    let folder = moved(&sandbox);
    uses_only_glibc_and_its_own_folder(&sandbox, &folder, "squares.so");
    fs::copy(project.join("use.py"), folder.join("use.py")).unwrap();
    specialises_with_its_own_jit(&sandbox, &folder, "/usr/bin/python3", &["it's elsewhere/use.py"]);
    Ok(())
}

fn a_rust_program_uses_the_jit_beside_it_only_once_deployed() -> Skip {
    let build = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust");
    let mut cargo = std::process::Command::new(prefix().join("bin/cargo-falx"));
    cargo.args(["build", "-p", "falx", "--example", "edges"]).current_dir(repository());
    cargo.env("CARGO_TARGET_DIR", &build).env("CARGO_PROFILE_DEV_DEBUG", "false");
    slow()?;
    cargo.run_within(Duration::from_secs(3600)).succeeded();

    let sandbox = Sandbox::new();
    fs::copy(build.join("falx/debug/examples/edges"), sandbox.path("edges")).unwrap();
    sandbox.write("falx/falx-jit", "someone else's");
    sandbox.command("./edges").succeeds();
    deploy(&sandbox, "edges".as_ref(), &[]).succeeded().says("falx, which is inside it");
    let folder = moved(&sandbox);
    uses_only_glibc_and_its_own_folder(&sandbox, &folder, "edges");
    specialises_with_its_own_jit(&sandbox, &folder, "edges", &[]);
    Ok(())
}

fn what_cannot_be_deployed_is_named_and_nothing_is_lost() -> Skip {
    let sandbox = Sandbox::new();
    let refuses = |file: &Path, complaint| {
        assert_eq!(deploy(&sandbox, file, &[]).says(complaint).status.code(), Some(1));
    };
    refuses("absent".as_ref(), "cannot deploy absent");
    refuses(&built("app.cpp"), "no program or shared library");
    refuses("/bin/true".as_ref(), "has no kernels");
    assert!(!sandbox.path("out").exists());

    sandbox.write("out/libsum.so", "the user's");
    refuses(&built("app"), "out/libsum.so would be replaced");
    assert_eq!(entries(&sandbox.path("out")).len(), 1);
    assert_eq!(fs::read_to_string(sandbox.path("out/libsum.so")).unwrap(), "the user's");
    Ok(())
}

fn main() -> ExitCode {
    run_trials(trials![
        a_program_runs_from_any_path_with_its_libraries_and_its_own_jit,
        falx_jit_is_under_sixty_megabytes,
        a_warm_cache_serves_after_a_copy_and_without_a_home,
        libdevice_comes_with_its_licence_if_asked,
        a_python_module_is_imported_from_its_folder,
        a_rust_program_uses_the_jit_beside_it_only_once_deployed,
        what_cannot_be_deployed_is_named_and_nothing_is_lost,
    ])
}
