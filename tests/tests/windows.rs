//! Runs the programs of `tests/windows`, and the CUDA, OpenCL and Vulkan back ends for Windows, under Wine.

use falx_tests::*;
use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, ExitCode, Stdio},
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

const LIMIT: Duration = Duration::from_secs(60);
const MINGW: &str = "x86_64-w64-mingw32-g++-posix";
const TARGET: &str = "--target=x86_64-w64-mingw32";

static WINDOWS: Toolchain = Toolchain {
    falx_flags: &[TARGET, "-fsycl-targets=vulkan"],
    plain: &[MINGW],
    library_extension: "dll",
    program: "main.exe",
};

/// Holds Wine's own files. It is kept between runs, because it takes long to make.
fn wine_prefix() -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("wine")
}

fn wine_command(sandbox: &Sandbox, program: &str) -> Command {
    let mut command = sandbox.command(program);
    let libraries = prefix().join("x86_64-w64-mingw32/bin");
    command.env("WINEPREFIX", wine_prefix()).env("WINEPATH", format!("Z:{}", libraries.display()));
    // A crash must end the program, and not start a debugger or an installer.
    // Wine would put its own OpenCL.dll in the place of any file of that name.
    command.env("WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;opencl=n");
    command.env("WINEDEBUG", "-all,err+module").env_remove("FALX_CUDA_LIBRARY");
    command.env("DISPLAY", &DISPLAY.get_or_init(start_display).0);
    command
}

/// Wine reaches Vulkan through its driver for X11, so it gets a display of its own.
static DISPLAY: OnceLock<(String, Mutex<Child>)> = OnceLock::new();

fn start_display() -> (String, Mutex<Child>) {
    let mut server = Command::new("Xvfb");
    server.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"]);
    let mut server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb");
    let mut number = String::new();
    BufReader::new(server.stdout.take().unwrap()).read_line(&mut number).unwrap();
    (format!(":{}", number.trim()), Mutex::new(server))
}

static STARTED: OnceLock<()> = OnceLock::new();

fn start_wine() -> Result<(), &'static str> {
    let available = env::var_os("FALX_TEST_WINDOWS").is_some();
    require(available, "no Windows build; run `cargo xtask test`")?;
    STARTED.get_or_init(|| {
        let sandbox = Sandbox::new();
        fs::create_dir_all(wine_prefix()).unwrap();
        // The server outlasts the pauses between tests, so that Wine boots only once.
        wine_command(&sandbox, "wineserver").arg("-p120").run();
        wine_command(&sandbox, "wine").args(["wineboot", "--init"]).succeeds();
        let library = wine_prefix().join("drive_c/windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            mingw_library(&sandbox, "bcryptprimitives.cpp").arg(library).succeeds();
        }
    });
    Ok(())
}

/// A command that builds a DLL, once it is given the output's path.
fn mingw_library(sandbox: &Sandbox, source: &str) -> Command {
    let mut compile = sandbox.command(MINGW);
    compile.args(["-std=c++17", "-shared"]).arg(support(source)).arg("-o");
    compile
}

fn passes_repeatedly(case: &Case) -> Result<(), &'static str> {
    start_wine()?;
    for _ in 0..repeats() {
        wine_command(case.built(), "wine").arg("main.exe").run_within(LIMIT).printed_ok();
    }
    Ok(())
}

fn passes_on_lavapipe(case: &Case) -> Result<(), &'static str> {
    let environment = vulkan::environment("lvp")?;
    start_wine()?;
    let mut wine = wine_command(case.built(), "wine");
    let outcome = wine.envs(environment).arg("main.exe").run_within(LIMIT);
    // These submit in the last destructors. On Windows a driver has been let go by then.
    if ["dll_works_under_loader_lock", "exit_global_owner"].contains(&case.name()) {
        outcome.says("the vulkan back end has shut down");
    } else {
        outcome.printed_ok();
    }
    Ok(())
}

fn vulkan_is_loaded_safely_and_runs_kernels() -> Result<(), &'static str> {
    start_wine()?;
    let (sandbox, environment) = (Sandbox::new(), vulkan::environment("lvp")?);
    mingw_library(&sandbox, "decoy.cpp").arg("vulkan-1.dll").succeeds();
    let mut compile = sandbox.cxx();
    compile.args(WINDOWS.falx_flags).args(["-std=c++20", "-O1", "-o", "main.exe"]);
    compile.arg(support("vulkan_scenarios.cpp")).succeeds();

    let mut wine = wine_command(&sandbox, "wine");
    // MinGW's own `fma` is not exact.
    wine.env("CHECK_EXCEPT", "fma is exact");
    wine.envs(environment).arg("main.exe").run_within(3 * LIMIT).printed_ok();
    wine.env("FALX_VULKAN_LIBRARY", windows_path(&sandbox, "vulkan-1.dll"));
    wine.run_within(LIMIT).says("the decoy was loaded");
    Ok(())
}

/// Makes the folder `driver`, with the libraries that a stand-in needs beside it.
fn make_driver_folder(sandbox: &Sandbox) {
    fs::create_dir(sandbox.path("driver")).unwrap();
    for dll in ["libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"] {
        let installed = prefix().join("x86_64-w64-mingw32/bin").join(dll);
        fs::copy(installed, sandbox.path("driver").join(dll)).unwrap();
    }
}

fn windows_path(sandbox: &Sandbox, file: &str) -> String {
    format!("Z:{}", sandbox.path(file).display()).replace('/', "\\")
}

fn the_opencl_loader_is_loaded_safely() -> Result<(), &'static str> {
    start_wine()?;
    let (sandbox, include) = (Sandbox::new(), opencl::folder()?.join("include"));
    make_driver_folder(&sandbox);
    mingw_library(&sandbox, "OpenCL.cpp")
        .args(["driver/OpenCL.dll", "-idirafter"])
        .arg(include)
        .succeeds();
    mingw_library(&sandbox, "decoy.cpp").arg("OpenCL.dll").succeeds();
    let mut compile = sandbox.cxx();
    compile.args([TARGET, "-fsycl-targets=spir64", "-o", "main.exe"]);
    compile.arg(support("opencl_on_windows.cpp")).succeeds();

    let (decoy, stand_in) = ("OpenCL.dll", "driver/OpenCL.dll");
    let run = |named: Option<&str>, loaded_first: Option<&str>| {
        let mut wine = wine_command(&sandbox, "wine");
        wine.envs(named.map(|file| ("FALX_OPENCL_LIBRARY", windows_path(&sandbox, file))));
        wine.arg("main.exe").args(loaded_first.map(|file| windows_path(&sandbox, file)));
        wine.run_within(LIMIT)
    };
    run(None, None).printed_ok();
    run(Some(decoy), None).says("the decoy was loaded");
    // The stand-in lacks many functions, and none may be looked for in the decoy.
    for outcome in [run(Some(stand_in), None), run(Some(decoy), Some(stand_in))] {
        outcome.printed_ok().says("Stand-in copied 42").says("launched 256 work-items");
    }
    Ok(())
}

fn the_driver_is_loaded_safely_and_let_go_in_time() -> Result<(), &'static str> {
    start_wine()?;
    let (sandbox, include) = (Sandbox::new(), nvidia_file("include")?);
    make_driver_folder(&sandbox);
    mingw_library(&sandbox, "libcuda.cpp")
        .args(["driver/nvcuda.dll", "-I"])
        .arg(include)
        .succeeds();
    // The default search looks first beside the program, and later in the working directory.
    mingw_library(&sandbox, "decoy.cpp").arg("nvcuda.dll").succeeds();
    let mut compile = sandbox.cxx();
    compile.args([TARGET, "-fsycl-targets=nvidia_gpu_sm_80", "-o", "main.exe"]);
    compile.arg(support("gpu_scenarios.cpp")).succeeds();

    let run = |scenario: &str, driver: Option<&str>| {
        let mut wine = wine_command(&sandbox, "wine");
        wine.envs(driver.map(|file| ("FALX_CUDA_LIBRARY", windows_path(&sandbox, file))));
        wine.env("CLOSES_EARLY", "1").args(["main.exe", scenario]).run_within(LIMIT)
    };
    run("no_gpu", None).printed_ok();
    run("no_gpu", Some("nvcuda.dll")).says("the decoy was loaded");
    for scenario in ["description", "usm", "buffers", "launches", "exit_with_live_objects"] {
        run(scenario, Some("driver/nvcuda.dll")).printed_ok();
    }
    Ok(())
}

/// The programs of `tests/cases` that run on Windows as they are.
const PORTABLE_CASES: [&str; 3] = [
    "exit_from_host_task_with_statics.cpp",
    "exit_tasks_precede_statics.cpp",
    "exit_with_live_host_accessor.cpp",
];

fn main() -> ExitCode {
    let portable = PORTABLE_CASES.map(|name| repository().join("tests/cases").join(name));
    let cases = entries(&repository().join("tests/windows")).into_iter().chain(portable);
    let cases: Vec<_> = cases.map(|source| Arc::new(Case::new(source, &WINDOWS))).collect();
    let mut trials = vec![
        trial(
            "windows::the_driver_is_loaded_safely_and_let_go_in_time",
            the_driver_is_loaded_safely_and_let_go_in_time,
        ),
        trial("windows::the_opencl_loader_is_loaded_safely", the_opencl_loader_is_loaded_safely),
        trial(
            "windows::vulkan_is_loaded_safely_and_runs_kernels",
            vulkan_is_loaded_safely_and_runs_kernels,
        ),
    ];
    let ways: [(_, fn(&Case) -> _); 2] =
        [("cpu", passes_repeatedly), ("lavapipe", passes_on_lavapipe)];
    for (way, test) in ways {
        for case in cases.iter().map(Arc::clone) {
            trials.push(trial(format!("windows::{}::{way}", case.name()), move || test(&case)));
        }
    }
    drop(cases);
    let status = run_trials(trials);
    if STARTED.get().is_some() {
        wine_command(&Sandbox::new(), "wineserver").arg("-k").run();
    }
    if let Some((_, server)) = DISPLAY.get() {
        // Unlike `Child::kill`, this lets it remove its socket and its lock.
        let mut server = server.lock().unwrap();
        Command::new("kill").arg(server.id().to_string()).succeeds();
        server.wait().unwrap();
    }
    status
}
