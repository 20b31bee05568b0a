//! An install works by itself, wherever it is, and so do the `falx` program and the demo.

use falx_tests::*;
use std::process::{Command, ExitCode};
use std::{env, fs, path::Path, time::Duration};

/// Enough for a build of falx from nothing.
const BUILD_LIMIT: Duration = Duration::from_secs(3600);

type Skip = Result<(), &'static str>;

/// Builds `./hello` with the install at `prefix`, and runs it with no variable set but the cache's.
fn hello_works(sandbox: &Sandbox, prefix: &Path) {
    let mut compile = sandbox.command(prefix.join("bin/falx++"));
    compile.arg(repository().join("bench/hello.cpp")).args(["-o", "hello"]).succeeds();
    let mut hello = sandbox.command("./hello");
    hello
        .env_clear()
        .env("XDG_CACHE_HOME", sandbox.path("cache"))
        .succeeds()
        .says("hello_first_kernel");
    sandbox.command(prefix.join("bin/falx")).arg("ls").env_clear().succeeds().says("[cpu:0]");
}

fn copy_of_install(sandbox: &Sandbox, name: &str) -> std::path::PathBuf {
    sandbox.command("cp").arg("-RL").arg(prefix()).arg(name).succeeds();
    sandbox.path(name)
}

fn a_moved_install_with_an_awkward_path_uses_only_its_own_files() -> Skip {
    let sandbox = Sandbox::new();
    let moved = copy_of_install(&sandbox, "it's here, naïvely");
    hello_works(&sandbox, &moved);
    sandbox.command("ldd").arg("hello").succeeds().says("naïvely/lib/libfalx.so");

    // Without its own falx-jit it finds no other.
    fs::remove_file(moved.join("lib/falx/falx-jit")).unwrap();
    let doctor = sandbox.command(moved.join("bin/falx")).arg("doctor").fails();
    doctor.says("naïvely/lib/falx/falx-jit").says("install");
    Ok(())
}

fn links_to_the_programs_work_from_another_folder() -> Skip {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("bin")).unwrap();
    for program in ["bin/falx", "bin/falx++"] {
        std::os::unix::fs::symlink(prefix().join(program), sandbox.path(program)).unwrap();
    }
    hello_works(&sandbox, &sandbox.path(""));
    sandbox.command("bin/falx").arg("doctor").succeeds().says("falx-jit   LLVM 2");
    Ok(())
}

fn neither_the_runtime_nor_the_falx_program_needs_llvm() -> Skip {
    for file in ["lib/libfalx.so", "bin/falx"] {
        let needed =
            Sandbox::new().command("ldd").arg(prefix().join(file)).succeeds().says("libc.so");
        assert!(!needed.stdout.contains("LLVM"), "{needed}");
    }
    Ok(())
}

fn falx_ls_obeys_the_selector_and_names_a_bad_term() -> Skip {
    let ls =
        |selector| Sandbox::new().falx().arg("ls").env("ONEAPI_DEVICE_SELECTOR", selector).run();
    assert_eq!(ls("NATIVE_CPU:*").succeeded().says("[cpu:0]").stdout.lines().count(), 1);
    assert!(!ls("!cpu:*").stdout.contains("[cpu:0]"));
    assert_eq!(ls("cpu:*;cdua:0").says("`cdua:0`").status.code(), Some(1));
    Ok(())
}

fn falx_cache_shows_and_clears_what_a_program_left() -> Skip {
    let sandbox = Sandbox::new();
    sandbox.falx().arg("cache").succeeds().says("0 kernels");
    hello_works(&sandbox, prefix());
    let folder = sandbox.path("cache").display().to_string();
    sandbox.falx().arg("cache").succeeds().says("1 kernel,").says(&folder);
    sandbox.falx().args(["cache", "clear"]).succeeds();
    sandbox.falx().arg("cache").succeeds().says("0 kernels");
    Ok(())
}

fn the_demo_draws_a_picture_and_prints_its_device_and_speed() -> Skip {
    let sandbox = Sandbox::new();
    sandbox.cxx().arg("-O3").arg(repository().join("examples/mandelbulb.cpp")).succeeds();
    sandbox.command("./a.out").succeeds().says("device:").says("rays a second");

    // The pixels are stored as they are, so an empty picture has few of the bright bytes.
    let png = fs::read(sandbox.path("mandelbulb.png")).unwrap();
    let bright = png.iter().filter(|&&byte| byte > 128).count() as f64 / png.len() as f64;
    assert!(png.starts_with(b"\x89PNG") && (0.05..0.2).contains(&bright), "{bright} is bright");
    Ok(())
}

fn cargo_install_from_git_gives_a_compiler_that_needs_no_checkout() -> Skip {
    slow()?;
    let sandbox = Sandbox::new();
    // A home of its own for Cargo, so that the checkout can be deleted. It shares the downloads.
    let shared =
        env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap().join(".cargo"), Into::into);
    fs::create_dir(sandbox.path("cargo")).unwrap();
    for name in ["registry", "config.toml"].into_iter().filter(|name| shared.join(name).exists()) {
        std::os::unix::fs::symlink(shared.join(name), sandbox.path("cargo").join(name)).unwrap();
    }
    let run = |program: &str, arguments: &[&str]| {
        let mut command = sandbox.command(program);
        command.args(arguments).env("CARGO_HOME", sandbox.path("cargo"));
        command.env_remove("CARGO_TARGET_DIR").run_within(BUILD_LIMIT).succeeded();
    };
    let url = format!("file://{}", repository().display());
    run(env!("CARGO"), &["install", "--git", &url, "falx-setup"]);
    run("cargo/bin/falx-setup", &["install", "--prefix", "first place", "--no-libdevice"]);

    assert!(sandbox.path("cache/falx-setup/build").exists(), "it builds outside the checkout");
    for folder in ["cargo/git", "cache"] {
        fs::remove_dir_all(sandbox.path(folder)).unwrap();
    }
    fs::rename(sandbox.path("first place"), sandbox.path("second place")).unwrap();
    hello_works(&sandbox, &sandbox.path("second place"));
    Ok(())
}

fn a_rustc_with_a_later_llvm_is_refused_with_the_ways_out() -> Skip {
    let sandbox = Sandbox::new();
    let rustc =
        sandbox.write("rustc", "#!/bin/sh\necho 'rustc 2.0.0'; echo 'LLVM version: 99.1.0'\n");
    sandbox.command("chmod").args(["+x", "rustc"]).succeeds();
    let mut build = sandbox.command(prefix().join("bin/cargo-falx"));
    let said = build.args(["falx", "build"]).env("RUSTC", rustc).fails();
    said.says("rustc 2.0.0 uses LLVM 99.1.0").says("older Rust").says("plain `cargo`");
    Ok(())
}

fn the_conda_package_works_by_itself_and_with_an_old_c_library() -> Skip {
    slow()?;
    let sandbox = Sandbox::new();
    require(Command::new("micromamba").arg("--version").output().is_ok(), "no micromamba")?;
    let mut dist = Command::new(env!("CARGO"));
    dist.args(["xtask", "dist"]).current_dir(repository()).run_within(BUILD_LIMIT).succeeded();
    let build = env::var_os("CARGO_TARGET_DIR").map_or(repository().join("target"), Into::into);
    // conda's settings for clang do not quote the environment's path.
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("falx");
    let mut create = Command::new("micromamba");
    create
        .args(["create", "--yes", "--override-channels", "--channel"])
        .arg(build.join("dist/conda"));
    create.args(["--channel", "conda-forge", "--prefix"]).arg(&root).arg("falx");
    create.run_within(BUILD_LIMIT).succeeded();

    hello_works(&sandbox, &root);
    sandbox.command(root.join("bin/falx")).arg("doctor").succeeds();
    sandbox.command(root.join("bin/cargo-falx")).arg("--version").succeeds();
    assert!(root.join("lib/falx/falx-jit").metadata().unwrap().len() < 60_000_000);
    for file in ["bin/falx", "bin/falx++", "bin/cargo-falx", "lib/libfalx.so", "lib/falx/falx-jit"]
    {
        let imports = sandbox.command("objdump").arg("-p").arg(root.join(file)).succeeds().stdout;
        let minor = |rest: &str| rest.split(['.', '\n']).next()?.parse::<u32>().ok();
        assert!(imports.split("GLIBC_2.").filter_map(minor).max().unwrap() <= 28, "{imports}");
    }
    Ok(())
}

fn main() -> ExitCode {
    run_trials(trials![
        a_moved_install_with_an_awkward_path_uses_only_its_own_files,
        links_to_the_programs_work_from_another_folder,
        neither_the_runtime_nor_the_falx_program_needs_llvm,
        falx_ls_obeys_the_selector_and_names_a_bad_term,
        falx_cache_shows_and_clears_what_a_program_left,
        the_demo_draws_a_picture_and_prints_its_device_and_speed,
        cargo_install_from_git_gives_a_compiler_that_needs_no_checkout,
        a_rustc_with_a_later_llvm_is_refused_with_the_ways_out,
        the_conda_package_works_by_itself_and_with_an_old_c_library,
    ])
}
