//! The OpenCL runtimes that set-up installs.

use std::{env, ffi::OsString, path::PathBuf};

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

/// Shows both runtimes to a program, beside the other back ends.
pub fn all_drivers() -> Result<Environment, &'static str> {
    drivers("")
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
