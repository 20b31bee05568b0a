//! Where the source, the build and the downloaded tools are.

use crate::llvm;
use anyhow::{Context, Result, ensure};
use falx_llvm::Llvm;
use std::{
    cell::OnceCell,
    env,
    ffi::OsString,
    ops::RangeInclusive,
    path::{self, Path, PathBuf},
    process::Command,
};

pub struct Project {
    /// The root of the workspace.
    pub source: PathBuf,
    /// Cargo's target folder.
    pub build: PathBuf,
    /// Tools that do not come as system packages. All checkouts share them.
    pub tools: PathBuf,
    /// What Cargo gets besides.
    pub variables: Vec<(String, OsString)>,
    /// The release of LLVM that was asked for.
    release: Option<u32>,
    llvm: OnceCell<Llvm>,
}

impl Project {
    pub fn locate(source: Option<PathBuf>, release: Option<u32>) -> Result<Self> {
        let source = path::absolute(source.unwrap_or_else(own_source))?;
        ensure!(
            source.join("include/sycl").is_dir(),
            "falx's source is not in {}. Name a checkout with --source, or install falx-setup again",
            source.display()
        );
        let cache =
            env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let tools = cache.context("set HOME or XDG_CACHE_HOME")?.join("falx-setup");
        let build = match env::var_os("CARGO_TARGET_DIR") {
            Some(dir) => path::absolute(dir)?,
            // This marks a checkout that `cargo install --git` made, which belongs to Cargo.
            None if source.join(".cargo-ok").exists() => tools.join("build"),
            None => source.join("target"),
        };
        Ok(Self { source, build, tools, variables: Vec::new(), release, llvm: OnceCell::new() })
    }

    /// The same source, built in the folder `name` with another release of LLVM.
    pub fn variant(&self, name: &str, release: Option<u32>) -> Self {
        let (source, tools) = (self.source.clone(), self.tools.clone());
        Self {
            source,
            build: self.build.join(name),
            tools,
            variables: Vec::new(),
            release,
            llvm: OnceCell::new(),
        }
    }

    /// The major releases of LLVM that will do.
    pub fn llvm_releases(&self) -> RangeInclusive<u32> {
        llvm::releases(self.release)
    }

    /// Has Cargo build with this LLVM, whichever others there are.
    pub fn use_llvm(&mut self, llvm: Llvm) {
        self.llvm = llvm.into();
    }

    /// The major release of the LLVM that has been chosen, or else of the one that would be.
    pub fn llvm_release(&self) -> u32 {
        let releases = self.llvm_releases();
        let found = self.llvm.get().cloned().or_else(|| Llvm::find(releases.clone()).ok());
        found.map_or(*releases.start(), |found| found.release)
    }

    /// The LLVM that Cargo builds with from now on. It is installed if need be.
    pub fn choose_llvm(&self) -> Result<&Llvm> {
        if let Some(chosen) = self.llvm.get() {
            return Ok(chosen);
        }
        let found = llvm::ensure(self.llvm_releases())?;
        Ok(self.llvm.get_or_init(|| found))
    }

    /// A Cargo command for the workspace.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.arg(subcommand).current_dir(&self.source).env("CARGO_TARGET_DIR", &self.build);
        self.llvm
            .get()
            .inspect(|chosen| llvm::configure(&mut cargo, chosen, subcommand == "build"));
        cargo.envs(self.variables.iter().cloned());
        cargo
    }

    /// The install that the demo, the tests and the benchmarks use.
    pub fn own_prefix(&self) -> PathBuf {
        self.build.join("prefix")
    }
}

/// The checkout that `cargo xtask` runs in, or else the one that this program was built from.
fn own_source() -> PathBuf {
    let under_cargo = env::var("CARGO_PKG_NAME").is_ok_and(|name| name == env!("CARGO_PKG_NAME"));
    let package = env::var_os("CARGO_MANIFEST_DIR").filter(|_| under_cargo);
    let mut folder = PathBuf::from(package.unwrap_or(env!("CARGO_MANIFEST_DIR").into()));
    folder.pop();
    folder
}

/// Every file below `folder`, in order.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries
        .collect::<Result<Vec<_>, _>>()
        .with_context(|| format!("cannot list {}", folder.display()))?;
    Ok(entries
        .into_iter()
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.into_path())
        .collect())
}
