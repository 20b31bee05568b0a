//! The OpenCL runtimes that set-up installs.

use crate::Sandbox;
use std::{env, ffi::OsString, path::PathBuf, process::Command};

/// Variables to run a program with.
pub type Environment = Vec<(&'static str, OsString)>;

/// The folder that has the runtimes, the loader, the headers and `spirv-val`, or the reason to skip
/// the test that needs it.
pub fn folder() -> Result<PathBuf, &'static str> {
    let folder = env::var_os("FALX_TEST_OPENCL").map(PathBuf::from);
    folder.ok_or("no OpenCL runtimes; run `cargo xtask test` with micromamba, mamba or conda")
}

/// What a program that calls OpenCL itself is compiled and linked with.
pub fn link_flags() -> Result<Vec<OsString>, &'static str> {
    let folder = folder()?;
    let (headers, loader) = (folder.join("include"), folder.join("lib/libOpenCL.so.1"));
    Ok(vec!["-isystem".into(), headers.into(), loader.into()])
}

fn drivers(file: &str) -> Result<Environment, &'static str> {
    let folder = folder()?;
    // The loader is here, and so is the C++ library that the drivers were built for.
    let libraries = folder.join("lib").into();
    let vendors = folder.join("etc/OpenCL/vendors").join(file).into();
    Ok(vec![("LD_LIBRARY_PATH", libraries), ("OCL_ICD_VENDORS", vendors)])
}

/// An OpenCL runtime for the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// Intel's.
    Intel,
    /// PoCL.
    Pocl,
}

impl Runtime {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Intel, Self::Pocl];

    /// What to call it in a test's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Intel => "intel",
            Self::Pocl => "pocl",
        }
    }

    /// Makes its device the only one that a program sees.
    pub fn environment(self) -> Result<Environment, &'static str> {
        let mut environment = drivers(match self {
            Self::Intel => "intel-ocl-cpu.icd",
            Self::Pocl => "pocl.icd",
        })?;
        environment.push(("ONEAPI_DEVICE_SELECTOR", "opencl:*".into()));
        Ok(environment)
    }
}

/// Runs `program` with the loader and the libraries of one of the trees that the slow tests unpack.
fn in_tree(
    sandbox: &Sandbox,
    tree: &str,
    program: impl FnOnce(&std::path::Path) -> PathBuf,
) -> Result<(Command, PathBuf), &'static str> {
    let folder = env::var_os("FALX_TEST_GPU_DRIVERS")
        .ok_or("no GPU drivers; run `cargo xtask test --slow`")?;
    let root = PathBuf::from(folder).join(tree);
    let libraries =
        ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu"].map(|folder| root.join(folder));
    let loader = libraries
        .iter()
        .map(|folder| folder.join("ld-linux-x86-64.so.2"))
        .find(|file| file.exists());
    let mut command = sandbox.command(loader.expect("each tree has a C library"));
    command.arg("--library-path").arg(env::join_paths(libraries).unwrap()).arg(program(&root));
    Ok((command, root))
}

/// A program that sees only Mesa's rusticl on llvmpipe: a device with no `double`, no 64-bit atomics and
/// no subnormal numbers. `sandbox` is its working directory, and must be new.
pub fn on_rusticl(sandbox: &Sandbox, program: PathBuf) -> Result<Command, &'static str> {
    let (mut command, root) = in_tree(sandbox, "rusticl", |_| program)?;
    std::fs::copy(
        root.join("../libclc/usr/lib/clc/spirv64-mesa3d-.spv"),
        sandbox.path("libclc.spv"),
    )
    .unwrap();
    command.env("RUSTICL_ENABLE", "llvmpipe").env("ONEAPI_DEVICE_SELECTOR", "opencl:*");
    command.env("OCL_ICD_VENDORS", root.join("etc/OpenCL/vendors"));
    command.env("FALX_OPENCL_LIBRARY", root.join("usr/lib/x86_64-linux-gnu/libOpenCL.so.1"));
    Ok(command)
}

/// Intel's offline compiler for its GPUs.
pub fn ocloc(sandbox: &Sandbox) -> Result<Command, &'static str> {
    Ok(in_tree(sandbox, "ocloc", |root| root.join("usr/bin/ocloc"))?.0)
}
