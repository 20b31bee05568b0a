//! A private folder in which a test builds and runs programs.

use crate::prefix;
use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// A temporary working directory with a kernel cache of its own. Commands that run in it see none
/// of the user's settings for falx, except where libdevice and the CUDA driver are, and none of
/// the machine's OpenCL and Vulkan drivers.
#[derive(Debug)]
pub struct Sandbox {
    folder: tempfile::TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// Makes an empty one. Its path has a space in it.
    pub fn new() -> Self {
        Self { folder: tempfile::TempDir::with_prefix("falx test ").expect("a temporary folder") }
    }

    /// The absolute path of `name` in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file, making its folders, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a new folder");
        fs::write(&path, contents).expect("a new file");
        path
    }

    /// A command that runs in the folder. Name a program in the folder as `./name`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("XDG_CACHE_HOME", self.path("cache"));
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            let is_setting =
                ["FALX_", "SYCL_", "ONEAPI_", "OCL_", "OPENCL_", "POCL_", "CL_CONFIG_", "VK_"]
                    .iter()
                    .any(|s| text.starts_with(s));
            if is_setting && text != "FALX_LIBDEVICE" && text != "FALX_CUDA_LIBRARY" {
                command.env_remove(name);
            }
        }
        command.env("FALX_HEADER_CACHE", crate::repository().join("target/header-cache"));
        command.env("OCL_ICD_VENDORS", self.path("no drivers"));
        command.env("VK_DRIVER_FILES", self.path("no drivers"));
        // Cargo adds its own folders, where another build of the runtime may lie.
        let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let libraries = env::split_paths(&libraries)
            .filter(|folder| folder.is_absolute() && !folder.join("libfalx.so").exists());
        command.env("LD_LIBRARY_PATH", env::join_paths(libraries).expect("they were joined"));
        command
    }

    /// The installed `falx++`.
    pub fn cxx(&self) -> Command {
        self.command(prefix().join("bin/falx++"))
    }

    /// The installed `falx`.
    pub fn falx(&self) -> Command {
        self.command(prefix().join("bin/falx"))
    }
}
