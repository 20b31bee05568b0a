//! Finds out which tools are missing, says so, and installs them.

use crate::command::{is_installed, step};
use crate::packages::{self, conda_install, pip_install, unpack_with_dependencies};
use crate::project::Project;
use crate::{arm, cross::Std, llvm, windows};
use anyhow::{Context, Result};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

const NVIDIA_WHEELS: [&str; 2] =
    ["nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-cuda-runtime-cu12==12.9.79"];
const PYTHON_LINTERS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
const DPCPP_PACKAGES: [&str; 2] = ["dpcpp_linux-64=2025.3", "intel-opencl-rt=2025.3"];
const OPENCL_PACKAGES: [&str; 3] = ["intel-opencl-rt=2025.3", "pocl-cpu=7.1", "spirv-tools"];
const VULKAN_PACKAGES: [&str; 4] =
    ["libvulkan-headers", "libvulkan-loader", "spirv-tools", "vulkan-validation-layers=1.4.341"];
/// What stands in for Debian's linters, checkers and build tools.
const TEST_TOOLS: [&str; 17] = [
    "clangxx=22",
    "clang-format=22",
    "compiler-rt=22",
    "libcxx-devel=22",
    "lld=22",
    "llvm-openmp",
    "llvmdev=22",
    "ccache",
    "cmake",
    "gdb",
    "git",
    "make",
    "ninja",
    "pip",
    "pkg-config",
    "shellcheck",
    "valgrind",
];

const MPI_HEADER: &str = match cfg!(target_arch = "aarch64") {
    true => "/usr/lib/aarch64-linux-gnu/openmpi/include/mpi.h",
    false => "/usr/lib/x86_64-linux-gnu/openmpi/include/mpi.h",
};

/// Something that a task needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// What it takes to build falx and to use it.
    Compiler,
    /// What checks C++, Python and shell scripts.
    Linters,
    /// Valgrind, gdb and the sanitisers' libraries.
    Checkers,
    /// libdevice, and for tests `ptxas` and `cuda.h`.
    Nvidia,
    /// Two OpenCL runtimes, with the loader, the headers and `spirv-val`.
    OpenCl,
    /// Mesa's Vulkan drivers, with the loader, the headers, the validation layers and `spirv-val`.
    Vulkan,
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
    /// The C and C++ libraries for Linux on Arm, and Rust's standard library.
    Arm,
    /// LLVM for Arm, which `falx-jit` needs there.
    ArmLlvm,
    /// What runs programs for Arm.
    Qemu,
    /// The same, in a release under which they can fork.
    NewQemu,
    /// The peer of the CPU benchmarks.
    Dpcpp,
}

/// A Debian package, and a program or an absolute path that shows it to be there.
type Package = (&'static str, &'static str);

impl Need {
    fn packages(self) -> &'static [Package] {
        match self {
            Self::Linters => &[
                ("clang-format-22", "clang-format-22"),
                ("shellcheck", "shellcheck"),
                ("python3-pip", "pip3"),
            ],
            Self::Checkers => &[
                ("g++", "g++"),
                ("clang-22", "clang++-22"),
                ("llvm-22-dev", "/usr/lib/llvm-22/include/llvm-c/Core.h"),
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
            Self::Arm => &[
                ("libstdc++-12-dev-arm64-cross", "/usr/aarch64-linux-gnu/include/c++"),
                ("lld-22", "ld.lld-22"),
            ],
            Self::Qemu => &[("qemu-user", "qemu-aarch64")],
            Self::Wine => &[("wine", "wine"), ("wine64", "/usr/lib/wine/wine64"), ("xvfb", "Xvfb")],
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
                ("libopenmpi-dev", MPI_HEADER),
                ("openmpi-bin", "mpirun"),
            ],
            Self::Offload => {
                &[("liboffload-22-dev", "/usr/lib/llvm-22/include/offload/OffloadAPI.h")]
            }
            Self::Compiler
            | Self::ArmLlvm
            | Self::NewQemu
            | Self::GpuDrivers
            | Self::OpenCl
            | Self::Vulkan
            | Self::Dpcpp => &[],
        }
    }

    fn missing_packages(self) -> impl Iterator<Item = &'static str> {
        let is_there = |sign: &str| sign.starts_with('/') && Path::new(sign).exists();
        let missing = move |(_, sign): &&Package| !is_there(sign) && !is_installed(sign);
        self.packages().iter().filter(missing).map(|&(package, _)| package)
    }

    /// Whether the system has its packages.
    pub fn is_met(self) -> bool {
        self.missing_packages().next().is_none()
    }

    /// The part that does not come from Debian, if that is missing.
    fn missing_download(self, project: &Project) -> Option<String> {
        match self {
            Self::Linters if !python_linters(project).exists() => {
                Some(format!("the Python packages {}", PYTHON_LINTERS.join(" and ")))
            }
            Self::Nvidia if !nvidia_tools(project).exists() => Some(format!(
                "libdevice, ptxas and cuda.h, under NVIDIA's licence, from its Python packages \
                 {} (44 MB)",
                NVIDIA_WHEELS.join(" and ")
            )),
            Self::Windows if Std::find(project, windows::TARGET).is_none() => {
                Some("Rust's standard library for Windows, from conda-forge or rustup".into())
            }
            Self::Arm if Std::find(project, arm::TARGET).is_none() => {
                Some("Rust's standard library for Arm, from conda-forge or rustup".into())
            }
            Self::ArmLlvm if !arm::llvm(project).exists() => {
                Some("LLVM for Arm from Debian's packages, unpacked".into())
            }
            Self::NewQemu if !arm::qemu(project).exists() => {
                Some("QEMU from Debian's backports, unpacked".into())
            }
            Self::OpenCl if !opencl(project).exists() => Some(
                "PoCL, SPIRV-Tools and Intel's OpenCL runtime (under its licence), from conda-forge"
                    .into(),
            ),
            Self::Vulkan if !vulkan(project).exists() => Some(
                "Mesa's Vulkan drivers from Debian's backports, and conda-forge's validation layers".into(),
            ),
            Self::GpuDrivers if !gpu_drivers(project).exists() => {
                Some("Mesa's rusticl from Debian's unstable packages, and Intel's ocloc".into())
            }
            Self::Dpcpp if !dpcpp(project).exists() => Some(
                "DPC++ and Intel's OpenCL runtime from conda-forge, under Intel's licence".into(),
            ),
            _ => None,
        }
    }

    /// Installs that part. Tasks go on without all but the linters and DPC++, and say what they leave out.
    fn download(self, project: &Project) -> Result<()> {
        let optional = match self {
            Self::Linters => return download_python_linters(project),
            Self::Nvidia => download_nvidia_tools(project),
            Self::Windows => Std::download(project, windows::TARGET),
            Self::Arm => Std::download(project, arm::TARGET),
            Self::NewQemu => {
                arm::download_qemu(project).context("without it, Arm's cases that fork are skipped")
            }
            Self::ArmLlvm => arm::download_llvm(project)
                .context("without it, kernels for Arm must be compiled ahead of time"),
            Self::GpuDrivers => download_gpu_drivers(project)
                .context("without those drivers, the tests that need them are skipped"),
            Self::Vulkan => download_vulkan(project)
                .context("without Vulkan drivers, the tests that need them are skipped"),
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
    let mut packages: Vec<_> = needs.iter().flat_map(|need| need.missing_packages()).collect();
    packages.sort_unstable();
    packages.dedup();
    let without_apt = !packages.is_empty() && !packages::may_use_apt();
    let downloads: Vec<_> =
        needs.iter().filter_map(|&need| Some((need, need.missing_download(project)?))).collect();

    if !downloads.is_empty() || !packages.is_empty() && !without_apt {
        step("These are missing and will be installed");
        if !packages.is_empty() && !without_apt {
            eprintln!("  - the Debian packages {}", packages.join(", "));
        }
        for (_, what) in &downloads {
            eprintln!("  - {what}");
        }
    }
    if !downloads.is_empty() {
        eprintln!("  What is not a system package goes in {}", project.tools.display());
        fs::create_dir_all(&project.tools)?;
    }

    if without_apt {
        do_without_apt(project, needs)?;
    } else if !packages.is_empty() {
        packages::apt_install(&packages).with_context(|| {
            format!("install {} yourself, then run this again", packages.join(" "))
        })?;
    }
    if needs.contains(&Need::Compiler) {
        project.choose_llvm()?;
    }
    downloads.into_iter().try_for_each(|(need, what)| {
        step(format_args!("Installing {what}"));
        need.download(project)
    })
}

/// Takes the tools of the lints and the tests from conda-forge, and says what has no stand-in there.
fn do_without_apt(project: &Project, needs: &[Need]) -> Result<()> {
    let (in_conda, others): (Vec<_>, Vec<_>) = (needs.iter())
        .filter(|need| !need.is_met())
        .partition(|need| matches!(need, Need::Linters | Need::Checkers | Need::BuildTools));
    let absent: Vec<_> =
        others.into_iter().flat_map(|need: Need| need.missing_packages()).collect();
    if !absent.is_empty() {
        eprintln!("warning: without apt-get, what needs {} is left out", absent.join(", "));
    }
    if in_conda.is_empty() {
        return Ok(());
    }
    let prefix = project.tools.join("test-tools");
    if !prefix.exists() {
        step(format_args!("Installing the tests' tools from conda-forge, in {}", prefix.display()));
        llvm::install_for_system(&prefix, &TEST_TOOLS)?;
        crate::peers::link("../libexec/llvm/FileCheck", &prefix.join("bin/FileCheck-22"))?;
    }
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path =
        env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&inherited)))?;
    // SAFETY: set-up has only one thread.
    unsafe { env::set_var("PATH", path) };
    Ok(())
}

/// The folder of the packages that check Python, once they are installed.
pub fn python_linters(project: &Project) -> PathBuf {
    project.tools.join("python-linters")
}

fn download_python_linters(project: &Project) -> Result<()> {
    let staging = tempfile::tempdir_in(&project.tools)?;
    let folder = staging.path().join("packages");
    pip_install(&folder, &PYTHON_LINTERS)?;
    Ok(fs::rename(folder, python_linters(project))?)
}

/// The folder that has NVIDIA's `bin/ptxas`, `include/cuda.h` and `nvvm/libdevice`, once they are installed.
pub fn nvidia_tools(project: &Project) -> PathBuf {
    project.tools.join("nvidia")
}

fn download_nvidia_tools(project: &Project) -> Result<()> {
    let staging = tempfile::tempdir_in(&project.tools)?;
    pip_install(staging.path(), &[&["--no-deps"], &NVIDIA_WHEELS[..]].concat()).context(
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

/// The folder that has the trees `mesa` and `layers`, once they are installed.
pub fn vulkan(project: &Project) -> PathBuf {
    project.tools.join("vulkan")
}

/// The lavapipe of Debian 12 itself silently ends long loops, and conda-forge's crashes on some pointers.
fn download_vulkan(project: &Project) -> Result<()> {
    let staging = tempfile::tempdir_in(&project.tools)?;
    let folder = staging.path().join("vulkan");
    unpack_with_dependencies("bookworm-backports", "mesa-vulkan-drivers", &folder.join("mesa"))?;
    conda_install(&folder.join("layers"), &VULKAN_PACKAGES)?;
    Ok(fs::rename(folder, vulkan(project))?)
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

/// The folder of DPC++, once it is installed.
pub fn dpcpp(project: &Project) -> PathBuf {
    project.tools.join("dpcpp")
}
