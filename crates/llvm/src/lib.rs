//! Finds the clang and the LLVM that falx is built with, and says how to link that LLVM.
//!
//! Set-up and the build scripts share this. It asks clang alone, so it needs neither `llvm-config`
//! nor LLVM's headers.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The major releases that falx works with. `crates/compiler/src/ir/release.rs` has their differences.
pub const RELEASES: RangeInclusive<u32> = 22..=23;

/// The variable that names a clang++ to use.
pub const CLANG: &str = "FALX_CLANG";
/// The variable that names LLVM's shared library, for a build for another processor.
pub const LIBRARY: &str = "FALX_LLVM_LIBRARY";
/// The variable which says that the build is for other machines, and so is to record no path.
pub const PACKAGED: &str = "FALX_PACKAGED";

/// One install of clang and LLVM.
#[derive(Clone, Debug)]
pub struct Llvm {
    /// The major release.
    pub release: u32,
    /// `clang++`.
    pub clang: PathBuf,
    /// The shared library.
    pub library: PathBuf,
}

/// Where set-up puts a release from conda-forge. Installs go on using it, so it is no cache.
pub fn private_prefix(release: u32) -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    Some(data.join(format!("falx/llvm-{release}")))
}

/// The file on the search path that has the name `program`.
pub fn on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(&program)).find(|path| path.is_file())
}

/// The options that have `clang` link with lld. Where it has none of its own, another release's will do.
pub fn use_lld(clang: &Path) -> Vec<OsString> {
    let has_own = fs::canonicalize(clang).is_ok_and(|own| own.with_file_name("ld.lld").exists());
    let other = || RELEASES.rev().find_map(|release| on_path(format!("ld.lld-{release}")));
    let other = (!has_own).then(other).flatten().and_then(|link| fs::canonicalize(link).ok());
    let folder = other.into_iter().flat_map(|lld| ["-B".into(), lld.with_file_name("").into()]);
    ["-fuse-ld=lld".into()].into_iter().chain(folder).collect()
}

impl Llvm {
    /// The one that [`CLANG`] names, or else the newest of `releases` on this machine. Of one
    /// release, the system's own comes before that which set-up has fetched.
    pub fn find(releases: RangeInclusive<u32>) -> Result<Self, String> {
        if let Some(named) = env::var_os(CLANG).filter(|name| !name.is_empty()) {
            let is_bare = Path::new(&named).components().count() == 1;
            let clang = if is_bare { on_path(&named) } else { std::path::absolute(&named).ok() };
            return Self::of(clang.unwrap_or(named.into()))
                .map_err(|why| format!("{CLANG}: {why}"));
        }
        let of_release = |release| {
            let name = format!("clang++-{release}");
            let own = private_prefix(release).map(|prefix| prefix.join("bin").join(&name));
            let mut candidates = [on_path(&name), on_path("clang++"), own].into_iter().flatten();
            candidates.find_map(|clang| Self::of(clang).ok().filter(|it| it.release == release))
        };
        releases.clone().rev().find_map(of_release).ok_or_else(|| {
            let (oldest, newest) = releases.into_inner();
            format!("there is no clang++ of release {oldest} to {newest}; `cargo xtask` gets one")
        })
    }

    /// The install that `clang` belongs to.
    pub fn of(clang: PathBuf) -> Result<Self, String> {
        let name = clang.display();
        let version = ask(&clang, "-dumpversion").ok_or(format!("cannot run {name}"))?;
        let release = version.split('.').next().and_then(|major| major.parse().ok());
        let release = release.filter(|release| RELEASES.contains(release)).ok_or_else(|| {
            let (oldest, newest) = RELEASES.into_inner();
            format!("{name} is version {version}, and falx needs clang {oldest} to {newest}")
        })?;
        // falx++ itself answers as clang does, under the names of its peers.
        if ask(&clang, "--version").is_some_and(|banner| banner.starts_with("falx++")) {
            return Err(format!("{name} is falx++, and not clang"));
        }
        let file = format!("libLLVM.so.{release}.1");
        let resources = ask(&clang, "-print-resource-dir").map(PathBuf::from);
        let beside = resources.and_then(|folder| Some(folder.ancestors().nth(2)?.join(&file)));
        let library = (beside.filter(|path| path.is_file()))
            .or_else(|| library_file(&clang, &file))
            .ok_or(format!("{name} comes without {file}"))?;
        Ok(Self { release, clang, library })
    }

    /// For a build script: the one to build with.
    ///
    /// # Panics
    /// If there is none.
    pub fn for_build() -> Self {
        for variable in [CLANG, LIBRARY, PACKAGED] {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        let found = Self::find(RELEASES).unwrap_or_else(|why| panic!("{why}"));
        println!("cargo::rerun-if-changed={}", found.library.display());
        Self { library: env::var_os(LIBRARY).map_or(found.library.clone(), Into::into), ..found }
    }

    /// Whether it is in a conda environment, whose clang has a C library of its own to link with.
    pub fn is_from_conda(&self) -> bool {
        self.folder().with_file_name("conda-meta").is_dir()
    }

    fn folder(&self) -> &Path {
        self.library.parent().expect("a file has a folder")
    }

    /// The arguments that link the shared library.
    pub fn link_shared(&self) -> Vec<String> {
        let mut arguments = vec![self.library.display().to_string()];
        // What that library needs in turn is for the loader to find.
        arguments.push("-Wl,--allow-shlib-undefined".into());
        if env::var_os(PACKAGED).is_none() && env::var_os(LIBRARY).is_none() {
            arguments.extend(self.search_path());
        } else {
            arguments.push("-Wl,-rpath,$ORIGIN/../lib".into());
        }
        arguments
    }

    /// The arguments that link LLVM into a program, if the install has its static libraries.
    pub fn link_static(&self) -> Option<Vec<String>> {
        let is_archive = |name: &str| name.starts_with("libLLVM") && name.ends_with(".a");
        let files = fs::read_dir(self.folder()).ok()?.flatten().map(|file| file.path());
        let mut archives: Vec<_> = files
            .filter(|path| path.file_name().and_then(OsStr::to_str).is_some_and(is_archive))
            .collect();
        archives.iter().find(|path| path.ends_with("libLLVMCore.a"))?;
        archives.sort();
        let mut is_whole = true;
        for (archive, shared) in [
            ("libz.a", "libz.so.1"),
            ("libzstd.a", "libzstd.so.1"),
            ("libstdc++.a", "libstdc++.so.6"),
        ] {
            let find = |name| {
                let beside = Some(self.folder().join(name)).filter(|path| path.is_file());
                beside.or_else(|| library_file(&self.clang, name))
            };
            is_whole &= find(archive).is_some();
            archives.extend(find(archive).or_else(|| find(shared)));
        }
        let mut arguments = vec!["-Wl,--start-group".to_owned()];
        arguments.extend(archives.iter().map(|path| path.display().to_string()));
        let rest = ["-lm", "-lpthread", "-ldl", "-lrt", "-lc", "-lgcc", "-Wl,--end-group"];
        arguments.extend(rest.map(String::from));
        arguments.extend(self.for_a_small_program());
        if !is_whole && env::var_os(PACKAGED).is_none() {
            arguments.extend(self.search_path());
        } else {
            // This is the install's `lib`, and leaves room for the path that `falx deploy` writes.
            arguments.push("-Wl,-rpath,$ORIGIN/..".into());
        }
        Some(arguments)
    }

    /// The arguments that keep a program with all of LLVM's passes under 60 MB.
    fn for_a_small_program(&self) -> Vec<String> {
        // Without relocations it also starts sooner.
        let mut arguments = vec!["-Wl,--strip-all".to_owned(), "-no-pie".to_owned()];
        let rustc = PathBuf::from(env::var_os("RUSTC").unwrap_or("rustc".into()));
        let lld = ask(&rustc, "--print=target-libdir")
            .map(|lib| Path::new(&lib).with_file_name("bin/gcc-ld"));
        if let Some(folder) = lld.filter(|folder| folder.is_dir()) {
            let folded = ["-fuse-ld=lld".into(), "-Wl,--icf=all,-O2".into()];
            arguments.extend([format!("-B{}", folder.display())].into_iter().chain(folded));
        }
        // conda-forge's libraries are a quarter larger than Debian's, which leaves no room for the
        // other processor's code generator. Its start becomes that of NVIDIA's.
        if self.is_from_conda() {
            let is_arm = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|own| own == "aarch64");
            let other = if is_arm { "X86" } else { "AArch64" };
            arguments.extend(["TargetInfo", "Target", "TargetMC", "AsmPrinter"].map(|step| {
                format!("-Wl,--defsym=LLVMInitialize{other}{step}=LLVMInitializeNVPTX{step}")
            }));
        }
        arguments
    }

    fn search_path(&self) -> [String; 4] {
        ["-Xlinker", "-rpath", "-Xlinker", &self.folder().display().to_string()].map(String::from)
    }
}

fn ask(program: &Path, question: &str) -> Option<String> {
    let output = Command::new(program).arg(question).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// A file in the folders where clang has the linker look.
fn library_file(clang: &Path, name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(ask(clang, &format!("-print-file-name={name}"))?);
    path.is_absolute().then_some(path)
}
