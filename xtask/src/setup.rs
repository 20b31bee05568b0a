//! Finds out which tools are missing, says so, and installs them.

use crate::command::{Run, is_installed, step};
use crate::project::{Project, files_below};
use crate::windows;
use anyhow::{Context, Result, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const NVIDIA_WHEELS: [&str; 2] =
    ["nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-cuda-runtime-cu12==12.9.79"];
const DPCPP_PACKAGES: [&str; 2] = ["dpcpp_linux-64=2025.3", "intel-opencl-rt=2025.3"];
const OPENCL_PACKAGES: [&str; 3] = ["intel-opencl-rt=2025.3", "pocl-cpu=7.1", "spirv-tools"];

/// Something that a task needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// What it takes to build falx and to use it.
    Compiler,
    /// The C++ formatter.
    Formatter,
    /// Valgrind, gdb and the sanitisers' libraries.
    Checkers,
    /// libdevice, and for tests `ptxas` and `cuda.h`.
    Nvidia,
    /// Two OpenCL runtimes, with the loader, the headers and `spirv-val`.
    OpenCl,
    /// Mesa's OpenCL driver, and Intel's compiler for its GPUs.
    GpuDrivers,
    /// The build tools that falx must fit into.
    BuildTools,
    /// What only the slow tests use: clangd, perf, Chromium, Python's headers and Open MPI.
    Ecosystem,
    /// LLVM's liboffload.
    Offload,
    /// MinGW, and Rust's standard library for Windows.
    Windows,
    /// What runs Windows programs.
    Wine,
    /// The peer of the CPU benchmarks.
    Dpcpp,
}

/// A Debian package, and a program or an absolute path that shows it to be there.
type Package = (&'static str, &'static str);

impl Need {
    fn packages(self) -> &'static [Package] {
        match self {
            Self::Compiler => &[
                ("g++", "g++"),
                ("clang-22", "clang++-22"),
                ("llvm-22-dev", "/usr/lib/llvm-22/include/llvm-c/Core.h"),
            ],
            Self::Formatter => &[("clang-format-22", "clang-format-22")],
            Self::Checkers => &[
                ("valgrind", "valgrind"),
                ("gdb", "gdb"),
                ("libclang-rt-22-dev", "/usr/lib/llvm-22/lib/clang/22/lib/linux"),
                ("lld-22", "ld.lld-22"),
                ("git", "git"),
                ("libc++-22-dev", "/usr/lib/llvm-22/include/c++/v1/vector"),
                ("llvm-22", "llvm-cov-22"),
            ],
            Self::Nvidia => &[("python3-pip", "pip3")],
            Self::Windows => {
                &[("g++-mingw-w64-x86-64-posix", windows::GXX), ("lld-22", "ld.lld-22")]
            }
            Self::Wine => &[("wine", "wine"), ("wine64", "/usr/lib/wine/wine64")],
            Self::BuildTools => &[
                ("cmake", "cmake"),
                ("make", "make"),
                ("ninja-build", "ninja"),
                ("pkgconf", "pkg-config"),
                ("ccache", "ccache"),
                ("libomp-22-dev", "/usr/lib/llvm-22/lib/clang/22/include/omp.h"),
            ],
            Self::Ecosystem => &[
                ("clangd-22", "clangd-22"),
                ("linux-perf", "perf"),
                ("chromium", "chromium"),
                ("python3-dev", "/usr/bin/python3-config"),
                ("python3-numpy", "/usr/lib/python3/dist-packages/numpy"),
                ("pybind11-dev", "/usr/include/pybind11"),
                ("libopenmpi-dev", "/usr/lib/x86_64-linux-gnu/openmpi/include/mpi.h"),
                ("openmpi-bin", "mpirun"),
            ],
            Self::Offload => {
                &[("liboffload-22-dev", "/usr/lib/llvm-22/include/offload/OffloadAPI.h")]
            }
            Self::GpuDrivers | Self::OpenCl | Self::Dpcpp => &[],
        }
    }

    /// The part that does not come from Debian, if that is missing.
    fn missing_download(self, project: &Project) -> Option<String> {
        match self {
            Self::Nvidia if !nvidia_tools(project).exists() => Some(format!(
                "libdevice, ptxas and cuda.h, under NVIDIA's licence, from its Python packages {} (44 MB)",
                NVIDIA_WHEELS.join(" and ")
            )),
            Self::Windows if windows::Std::find(project).is_none() => {
                Some("Rust's standard library for Windows, from conda-forge or rustup".into())
            }
            Self::OpenCl if !opencl(project).exists() => Some(
                "PoCL, SPIRV-Tools and, under Intel's licence, its OpenCL runtime, from conda-forge"
                    .into(),
            ),
            Self::GpuDrivers if !gpu_drivers(project).exists() => Some("Mesa's rusticl from Debian's unstable packages, and Intel's ocloc, unpacked".into()),
Self::Dpcpp if !dpcpp(project).exists() => Some(
                "DPC++ and Intel's OpenCL runtime from conda-forge, under Intel's licence".into(),
            ),
            _ => None,
        }
    }

    /// Installs that part. Tasks go on without all but DPC++, and say what they leave out.
    fn download(self, project: &Project) -> Result<()> {
        let optional = match self {
            Self::Nvidia => download_nvidia_tools(project),
            Self::Windows => windows::Std::download(project),
            Self::GpuDrivers => download_gpu_drivers(project)
                .context("without those drivers, the tests that need them are skipped"),
            Self::OpenCl => conda_install(&opencl(project), &OPENCL_PACKAGES)
                .context("without OpenCL runtimes, the tests that need them are skipped"),
            _ => {
                let installed = conda_install(&dpcpp(project), &DPCPP_PACKAGES);
                return installed.context("cannot install DPC++; name an install with --peer");
            }
        };
        if let Err(error) = optional {
            eprintln!("warning: {error:#}");
        }
        Ok(())
    }
}

/// Lists what is missing of `needs`, then installs it.
pub fn ensure(project: &Project, needs: &[Need]) -> Result<()> {
    let is_there = |sign: &str| sign.starts_with('/') && Path::new(sign).exists();
    let wanted = needs.iter().flat_map(|need| need.packages());
    let missing = wanted.filter(|(_, sign)| !is_there(sign) && !is_installed(sign));
    let mut packages: Vec<_> = missing.map(|&(package, _)| package).collect();
    packages.sort_unstable();
    packages.dedup();
    let downloads: Vec<_> =
        needs.iter().filter_map(|&need| Some((need, need.missing_download(project)?))).collect();
    if packages.is_empty() && downloads.is_empty() {
        return Ok(());
    }

    step("These are missing and will be installed");
    if !packages.is_empty() {
        eprintln!("  - the Debian packages {}", packages.join(", "));
    }
    for (_, what) in &downloads {
        eprintln!("  - {what}");
    }
    if !downloads.is_empty() {
        eprintln!("  What is not a system package goes in {}", project.tools.display());
        fs::create_dir_all(&project.tools)?;
    }

    if !packages.is_empty() {
        install_packages(&packages).with_context(|| {
            format!("install {} yourself, then run this again", packages.join(" "))
        })?;
    }
    downloads.into_iter().try_for_each(|(need, what)| {
        step(format_args!("Installing {what}"));
        need.download(project)
    })
}

fn install_packages(packages: &[&str]) -> Result<()> {
    ensure!(is_installed("apt-get"), "this system has no apt-get");
    let as_root = Command::new("id").arg("-u").read()? == "0";
    let apt_get = || {
        let mut command = Command::new(if as_root { "env" } else { "sudo" });
        command.args((!as_root).then_some("env"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
        command
    };
    step(if as_root { "Running apt-get" } else { "Running apt-get with sudo" });
    // One unreachable source fails the update, although the others may have all that is needed.
    if let Err(error) = apt_get().arg("update").run() {
        eprintln!("warning: {error:#}");
    }
    apt_get().args(["install", "--yes", "--no-install-recommends"]).args(packages).run()
}

/// The folder that has NVIDIA's `bin/ptxas`, `include/cuda.h` and `nvvm/libdevice`, once they are installed.
pub fn nvidia_tools(project: &Project) -> PathBuf {
    project.tools.join("nvidia")
}

fn download_nvidia_tools(project: &Project) -> Result<()> {
    let staging = tempfile::tempdir_in(&project.tools)?;
    Command::new("pip3")
        .args(["install", "--no-deps", "--no-compile", "--only-binary=:all:", "--target"])
        .arg(staging.path())
        .args(NVIDIA_WHEELS)
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .run()
        .context(
            "without libdevice, kernels that call maths functions cannot run on NVIDIA GPUs",
        )?;
    let tools = staging.path().join("nvidia/cuda_nvcc");
    let licence = NVIDIA_WHEELS[0].replace('-', "_").replace("==", "-") + ".dist-info/licenses";
    fs::rename(staging.path().join(licence).join("License.txt"), tools.join("License.txt"))?;
    fs::copy(
        staging.path().join("nvidia/cuda_runtime/include/cuda.h"),
        tools.join("include/cuda.h"),
    )?;
    Ok(fs::rename(tools, nvidia_tools(project))?)
}

/// The folder of the OpenCL runtimes, once they are installed.
pub fn opencl(project: &Project) -> PathBuf {
    project.tools.join("opencl")
}

/// The folder that has the trees `rusticl` and `ocloc`, once they are installed.
pub fn gpu_drivers(project: &Project) -> PathBuf {
    project.tools.join("gpu-drivers")
}

/// They are only unpacked, because one is from another release and both would show to every program.
fn download_gpu_drivers(project: &Project) -> Result<()> {
    let staging = tempfile::tempdir_in(&project.tools)?;
    let drivers = staging.path().join("drivers");
    unpack_with_dependencies("unstable", "mesa-opencl-icd", &drivers.join("rusticl"))?;
    // With the release of this library that Mesa depends on, `fma` does not link.
    unpack_with_dependencies("unstable", "libclc-21", &drivers.join("libclc"))?;
    unpack_with_dependencies("bookworm", "intel-opencl-icd", &drivers.join("ocloc"))?;

    // Mesa reads its maths library from a fixed path. This copy is to look in the working directory.
    const FIXED: &[u8] = b"/usr/lib/clc/spirv64-mesa3d-.spv";
    let library = drivers.join("rusticl/usr/lib/x86_64-linux-gnu/libRusticlOpenCL.so.1");
    let mut bytes = fs::read(&library)?;
    let at = bytes
        .windows(FIXED.len())
        .position(|path| path == FIXED)
        .context("Mesa has moved its maths library")?;
    let relative = b"libclc.spv\0";
    bytes[at..][..relative.len()].copy_from_slice(relative);
    fs::write(library, bytes)?;
    Ok(fs::rename(drivers, gpu_drivers(project))?)
}

/// Unpacks a package of a Debian release, and all that it needs down to the C library, in `root`.
fn unpack_with_dependencies(release: &str, package: &str, root: &Path) -> Result<()> {
    let state = tempfile::tempdir()?;
    let path = |name: &str| state.path().join(name);
    for folder in [&path("lists/partial"), &path("archives/partial"), root] {
        fs::create_dir_all(folder)?;
    }
    let keys = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg";
    fs::write(
        path("sources.list"),
        format!("deb [{keys}] http://deb.debian.org/debian {release} main\n"),
    )?;
    fs::write(path("status"), "")?;
    let apt_get = || {
        let mut command = Command::new("apt-get");
        for (option, name) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("State::status", "status"),
            ("Cache", ""),
        ] {
            command.arg("-o").arg(format!("Dir::{option}={}", path(name).display()));
        }
        command.args(["-o", "APT::Sandbox::User=root"]);
        command
    };
    apt_get().arg("update").run()?;
    apt_get()
        .args(["install", "--yes", "--download-only", "--no-install-recommends", package])
        .run()?;
    let archives = files_below(&path("archives"))?.into_iter();
    archives
        .filter(|file| file.extension() == Some("deb".as_ref()))
        .try_for_each(|archive| Command::new("dpkg-deb").arg("-x").arg(archive).arg(root).run())
}

/// The folder of DPC++, once it is installed.
pub fn dpcpp(project: &Project) -> PathBuf {
    project.tools.join("dpcpp")
}

/// Installs conda-forge packages in the new folder `prefix`. A failure leaves nothing there.
pub fn conda_install(prefix: &Path, packages: &[&str]) -> Result<()> {
    let client = ["micromamba", "mamba", "conda"].into_iter().find(|name| is_installed(name));
    let mut create = Command::new(client.context("this needs micromamba, mamba or conda")?);
    create.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    create.arg(prefix).args(packages).run().inspect_err(|_| drop(fs::remove_dir_all(prefix)))
}
