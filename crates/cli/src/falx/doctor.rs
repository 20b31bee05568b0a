//! `falx doctor`.

use crate::{describe_cache, find_cache, ls};
use anyhow::{Context, Result, anyhow, ensure};
use falx_cli::clang::{self, RELEASE};
use falx_cli::onemath::OneMath;
use falx_core::platform::{self, Role, Status};
use falx_core::{filter, jit};
use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

const REINSTALL: &str = "install falx again with `cargo xtask install --prefix DIR`";

/// A program that runs a kernel on every device.
const TRIAL: &str = r#"
#include <sycl/sycl.hpp>
int main() {
  for (const sycl::device &device : sycl::device::get_devices()) {
    int result = 0;
    {
      sycl::buffer buffer{&result, sycl::range{1}};
      sycl::queue{device}.submit([&](sycl::handler &h) {
        h.single_task([out = sycl::accessor{buffer, h}] { out[0] = 42; });
      }).wait_and_throw();
    }
    if (result != 42) return 1;
  }
}
"#;

/// How much it matters if a check fails.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Required,
    Optional,
}

struct Report<W> {
    out: W,
    problems: usize,
}

impl<W: Write> Report<W> {
    fn add(&mut self, part: &str, need: Need, finding: Result<String>) -> Result<()> {
        let (mark, text) = match finding {
            Ok(text) => ("ok", text),
            Err(error) if need == Need::Optional => ("note", format!("{error:#}")),
            Err(error) => {
                self.problems += 1;
                ("FAIL", format!("{error:#}"))
            }
        };
        let text = text.replace('\n', &format!("\n{:17}", ""));
        Ok(writeln!(self.out, "{mark:6}{part:11}{text}")?)
    }
}

pub fn run(out: &mut impl Write) -> Result<()> {
    let prefix = &prefix()?;
    let mut report = Report { out, problems: 0 };

    report.add("install", Need::Required, files(prefix))?;
    report.add("clang", Need::Required, clang())?;
    let jit = ask_jit();
    let answer = |key| jit.as_ref().ok()?.lines().find_map(|line| line.strip_prefix(key));
    let libdevice = answer("libdevice ").map(libdevice);
    let llvm = format!("LLVM {}", answer("llvm ").unwrap_or_default());
    report.add("falx-jit", Need::Required, jit.map(|_| llvm))?;
    libdevice.map(|finding| report.add("libdevice", Need::Optional, finding)).transpose()?;
    match find_cache() {
        Err(error) if error.is::<falx_core::Error>() => {
            report.add("cache", Need::Required, Err(error))?
        }
        cache => report.add("cache", Need::Optional, cache.and_then(|cache| writable(&cache)))?,
    }
    report.add("oneMath", Need::Optional, OneMath::find().map(|found| found.to_string()))?;
    backends(&mut report)?;
    if report.problems == 0 {
        report.add("trial", Need::Required, trial(prefix))?;
    }
    ensure!(report.problems == 0, "falx cannot work until what is marked FAIL is mended");
    Ok(())
}

/// The output of a command that succeeds.
fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot start {name}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} failed ({})\n{}", output.status, errors.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Puts a remedy on a line after the error.
fn help<T>(result: Result<T>, remedy: &str) -> Result<T> {
    result.map_err(|error| anyhow!("{error:#}\nhelp: {remedy}"))
}

fn files(prefix: &Path) -> Result<String> {
    for file in ["bin/falx++", "lib/libfalx.so", "include/sycl/sycl.hpp"] {
        let path = prefix.join(file);
        ensure!(path.is_file(), "{} is missing\nhelp: {REINSTALL}", path.display());
    }
    Ok(format!("falx {} in {}", env!("CARGO_PKG_VERSION"), prefix.display()))
}

fn clang() -> Result<String> {
    let version = output(Command::new(clang::program()).arg("-dumpversion")).and_then(|version| {
        let version = version.trim();
        let is_right = version.split('.').next() == Some(RELEASE);
        ensure!(is_right, "it is version {version}, and this falx was built for {RELEASE}");
        Ok(format!("version {version}"))
    });
    help(
        version,
        &format!(
            "install Debian's clang-{RELEASE} or conda-forge's clangxx={RELEASE}, or set FALX_CLANG \
             to a clang++ of that version"
        ),
    )
}

pub fn prefix() -> Result<PathBuf> {
    let program = env::current_exe()?;
    Ok(program.ancestors().nth(2).context("falx is not in an install's bin folder")?.into())
}

/// The `falx-jit` of this install, or the one that the environment names.
pub fn find_jit() -> Result<PathBuf> {
    let is_overridden = env::var_os(jit::VARIABLE).is_some_and(|path| !path.is_empty());
    let path = if is_overridden { jit::location()? } else { prefix()?.join("lib/falx/falx-jit") };
    ensure!(path.is_file(), "{} is missing\nhelp: {REINSTALL}", path.display());
    Ok(path)
}

fn ask_jit() -> Result<String> {
    help(
        output(Command::new(find_jit()?).arg("doctor")),
        &format!("it needs LLVM {RELEASE}; install libllvm{RELEASE}, from Debian or conda-forge"),
    )
}

fn libdevice(answer: &str) -> Result<String> {
    ensure!(
        answer != "missing",
        "not found; only maths functions on NVIDIA GPUs need it\n\
         help: {REINSTALL}, or set FALX_LIBDEVICE to a CUDA toolkit's libdevice.10.bc"
    );
    Ok(answer.to_owned())
}

fn writable(cache: &falx_core::cache::Cache) -> Result<String> {
    let folder = &cache.folder;
    let written = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    let written = written.with_context(|| format!("cannot write in {}", folder.display()));
    help(
        written,
        "kernels are compiled on every run until FALX_CACHE_DIR names a writable folder",
    )?;
    describe_cache(cache)
}

fn backends(report: &mut Report<impl Write>) -> Result<()> {
    let hidden = || anyhow!("{} hides it", filter::VARIABLE);
    for (backend, status) in platform::survey().unwrap_or_default() {
        let (name, has_unusable) = (backend.name(), !backend.unusable().is_empty());
        let finding = match status {
            Status::RuledOut if backend.role == Role::OptIn => {
                Some(Err(anyhow!("it is used only with {}={name}:*", filter::VARIABLE)))
            }
            Status::Open([]) if has_unusable => None,
            Status::RuledOut | Status::Open([]) => Some(Err(hidden())),
            Status::Unavailable(error) => Some(Err(error.into())),
            Status::Open(platforms) => {
                let devices = platforms.iter().flat_map(|platform| &platform.devices);
                Some(Ok(devices.map(|device| ls::summary(device)).collect::<Vec<_>>().join("\n")))
            }
        };
        let unusable = ls::unusable(backend).map(|line| Err(anyhow!(line)));
        for finding in finding.into_iter().chain(unusable) {
            report.add(name, Need::Optional, finding)?;
        }
    }
    let default = platform::Selector::default().select().map(|device| device.info.name.clone());
    report.add("default", Need::Required, default.map_err(Into::into))
}

fn trial(prefix: &Path) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let (source, program) = (folder.path().join("trial.cpp"), folder.path().join("trial"));
    fs::write(&source, TRIAL)?;
    let built = output(Command::new(prefix.join("bin/falx++")).arg(source).arg("-o").arg(&program));
    help(built, "if a standard header or library is missing, run `apt-get install g++`")?;
    output(Command::new(program).env("FALX_CACHE_DIR", folder.path()))?;
    Ok("a small program builds, and gives the right result on every device".into())
}
