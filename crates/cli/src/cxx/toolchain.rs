//! Where clang and the rest of the falx install are.

use crate::job::Job;
use anyhow::{Context, Result, ensure};
use falx_cli::{clang, targets::System};
use falx_compiler::Options;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

const WINDOWS: &str = "x86_64-w64-mingw32";
const ARM: &str = "aarch64-linux-gnu";

pub struct Toolchain {
    prefix: PathBuf,
    system: System,
    /// For Windows: MinGW's folder of GCC's libraries and C++ headers.
    mingw: Option<PathBuf>,
}

impl Toolchain {
    pub fn find(system: System) -> Result<Self> {
        let program = std::env::current_exe().context("cannot tell where falx++ is installed")?;
        let mut prefix = program.ancestors().nth(2).unwrap_or(&program).to_owned();
        // A copy of an install may have files where `compat/bin` had links.
        if !prefix.join("bin/falx++").exists() && prefix.ends_with("compat") {
            prefix.pop();
        }
        ensure!(
            prefix.join("include/sycl/sycl.hpp").is_file(),
            "the SYCL headers are not in {}\nhelp: falx++ works only inside a whole install, which \
             `cargo xtask install --prefix DIR` makes; a symbolic link to it is fine",
            prefix.join("include").display()
        );
        let mingw = (system == System::Windows).then(mingw_folder).transpose()?;
        Ok(Self { prefix, system, mingw })
    }

    pub fn options(&self) -> Options {
        Options::find(&self.private())
    }

    /// The folder of the files that only falx's own programs use.
    pub fn private(&self) -> PathBuf {
        self.prefix.join("lib/falx")
    }

    /// clang's driver, with `arguments` and what SYCL programs need besides. `implied` are options
    /// that the user has not written, which get no warning if they go unused.
    pub fn driver(&self, implied: &[OsString], arguments: &[OsString]) -> Job {
        let mut job = Job { program: clang::program(), arguments: Vec::new() };
        job.add(["--start-no-unused-arguments", "-DSYCL_LANGUAGE_VERSION=202012L", "-isystem"]);
        job.add([self.prefix.join("include")]);
        job.add(implied);
        if self.system != System::Own {
            job.add(falx_llvm::use_lld(clang::program().as_ref()));
        }
        if let Some(mingw) = &self.mingw {
            job.add(["-pthread", "-nostdinc++", "-L"]);
            job.add([mingw]);
            for folder in [".", WINDOWS, "backward"] {
                job.add([Path::new("-isystem"), &mingw.join("include/c++").join(folder)]);
            }
        }
        job.add(["--end-no-unused-arguments"]);
        job.add(arguments);
        job
    }

    /// The linker's arguments for the runtime. A program without SYCL does not come to need it.
    pub fn runtime(&self) -> Result<Vec<OsString>> {
        if self.mingw.is_some() {
            let imports = self.prefix.join(WINDOWS).join("lib/libfalx.dll.a");
            ensure!(
                imports.is_file(),
                "this install has no runtime for Windows\nhelp: add it with `cargo xtask install \
                 --prefix DIR --target x86_64-pc-windows-gnu`"
            );
            return Ok(vec![imports.into()]);
        }
        let own = if self.system == System::Arm { ARM } else { "" };
        let folder = self.prefix.join(own).join("lib");
        let library = folder.join("libfalx.so");
        ensure!(
            self.system != System::Arm || library.is_file(),
            "this install has no runtime for Arm\nhelp: add it with `cargo xtask install --prefix \
             DIR --target aarch64-unknown-linux-gnu`"
        );
        let words = ["--push-state", "--as-needed"].map(OsString::from).into_iter();
        let last_resort = ["-L".into(), folder.join("falx/last-resort").into()];
        // Programs count on these coming with the C library, as they do since glibc 2.34.
        let split_off = ["-lpthread", "-ldl"].map(OsString::from);
        Ok(words
            .chain(split_off)
            .chain([library.into(), "--pop-state".into(), "-rpath".into(), folder.into()])
            .chain(last_resort)
            .collect())
    }
}

/// Debian's MinGW comes in two thread models. clang picks the one without `std::mutex`.
fn mingw_folder() -> Result<PathBuf> {
    let compiler = format!("{WINDOWS}-g++-posix");
    let output =
        Command::new(&compiler).arg("-print-libgcc-file-name").output().with_context(|| {
            format!(
                "building for Windows needs {compiler}, from Debian's g++-mingw-w64-x86-64-posix"
            )
        })?;
    Ok(Path::new(String::from_utf8(output.stdout)?.trim()).with_file_name(""))
}
