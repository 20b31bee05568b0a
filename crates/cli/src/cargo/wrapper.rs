//! Stands between cargo and rustc.
//!
//! Every crate is compiled as cargo asks, with its bitcode embedded. One that depends on `falx`, and
//! so can have kernels, is also written as unoptimised bitcode. A program or library is then linked
//! with one more object, which holds the device image of all its kernels.

use crate::invocation::Invocation;
use crate::{INNER_WRAPPER, INSTALL, output};
use anyhow::{Context, Result, ensure};
use falx_compiler::rust::{Crates, image_object};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

const TARGETS: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];

/// What is kept beside an rlib. It is written first, as cargo starts on the crate's dependents early.
#[derive(serde::Serialize, serde::Deserialize)]
struct Note {
    can_have_kernels: bool,
    dependencies: Vec<PathBuf>,
}

impl Note {
    /// There is none for a procedural macro.
    fn of(rlib: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(rlib.with_extension("falx.json")).ok()?).ok()
    }
}

fn bitcode_of(rlib: &Path) -> PathBuf {
    rlib.with_extension("falx.bc")
}

pub fn run(rustc: &OsStr, arguments: &[OsString]) -> Result<ExitCode> {
    let is_falx = env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == "falx")
        && Invocation::new(arguments).values("--crate-name").eq(["falx"]);
    // The crate's own arithmetic on ids and addresses is part of every kernel, and cannot overflow.
    let unchecked = is_falx.then(|| OsString::from("-Coverflow-checks=off"));
    let arguments = &[arguments, unchecked.as_slice()].concat();
    let mut compile = Command::new(env::var_os(INNER_WRAPPER).as_deref().unwrap_or(rustc));
    // Cargo asks for the settings through here too, and so adds the `falx` crate's other back ends.
    compile
        .args(env::var_os(INNER_WRAPPER).map(|_| rustc))
        .args(arguments)
        .arg("--cfg=falx_devices");
    let invocation = Invocation::new(arguments);
    let Some(rlib) = invocation.rlib() else { return finish(&mut compile) };
    compile.arg("-Cembed-bitcode=yes");

    let dependencies: Vec<_> = invocation.dependencies().collect();
    let can_have_kernels = is_falx
        || dependencies.iter().filter_map(|rlib| Note::of(rlib)).any(|note| note.can_have_kernels);
    let note = Note { can_have_kernels, dependencies };
    if invocation.makes(&["lib", "rlib"]) {
        fs::write(rlib.with_extension("falx.json"), serde_json::to_vec(&note)?)?;
    }
    if !can_have_kernels {
        return finish(&mut compile);
    }

    let own = format!("{}-unknown-linux-gnu", env::consts::ARCH);
    let target = invocation.values("--target").next().unwrap_or(&own);
    ensure!(
        TARGETS.contains(&target),
        "`cargo falx` builds only for {}; use plain cargo for {target}",
        TARGETS.join(" and ")
    );
    let is_linked = invocation.makes(&["bin", "cdylib", "dylib", "proc-macro"]);
    ensure!(
        is_linked || !invocation.makes(&["staticlib"]),
        "`cargo falx` cannot add kernels to a staticlib; make it a cdylib"
    );

    let scratch = tempfile::tempdir_in(rlib.parent().context("the crate has no folder")?)?;
    let mut bitcode = scratch.path().join("crate.bc");
    let mut second = Command::new(rustc);
    second.args(invocation.for_bitcode(&bitcode)).arg("--cfg=falx_devices");
    let written = second.stdin(Stdio::null()).output().context("cannot run rustc")?;
    if !written.status.success() {
        // The crate's own errors are best told by the command that cargo wrote.
        let status = finish(&mut compile)?;
        ensure!(
            status != ExitCode::SUCCESS,
            "rustc wrote no bitcode: {}",
            String::from_utf8_lossy(&written.stderr)
        );
        explain_errors(&String::from_utf8_lossy(&written.stderr));
        return Ok(status);
    }
    if invocation.makes(&["lib", "rlib"]) {
        fs::rename(std::mem::replace(&mut bitcode, bitcode_of(&rlib)), bitcode_of(&rlib))?;
    }
    if is_linked {
        let object = scratch.path().join("falx-image.o");
        let crates = crates(rustc, target, bitcode, note.dependencies)?;
        fs::write(&object, image_object(&crates, target)?)?;
        compile.arg(OsString::from_iter([OsStr::new("-Clink-arg="), object.as_os_str()]));
        // This leaves room for the search path that `falx deploy` writes.
        let lib = env::var_os(INSTALL).unwrap_or_default();
        let path = ["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), lib];
        compile.args(path.map(|word| OsString::from_iter(["-Clink-arg=".as_ref(), &*word])));
    }
    finish(&mut compile)
}

/// Adds to the errors that the `falx` crate's types cannot word for themselves.
fn explain_errors(errors: &str) {
    if errors.contains("cannot index into a value of type `&mut ") {
        eprintln!(
            "help: for `&mut buffer`, a kernel gets only its own element, so write `*x` in place of \
             `x[i]`; to write others, pass `buffer.chunks(n)` or `buffer.atomic()`"
        );
    }
}

fn finish(compile: &mut Command) -> Result<ExitCode> {
    let status = compile
        .status()
        .with_context(|| format!("cannot run {}", compile.get_program().display()))?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// Everything that a crate is linked with.
fn crates(rustc: &OsStr, target: &str, own: PathBuf, mut pending: Vec<PathBuf>) -> Result<Crates> {
    let folder = output(Command::new(rustc).args(["--print=target-libdir", "--target", target]))?;
    // There is no such folder where cargo builds the standard library, as one of the dependencies.
    let files = fs::read_dir(folder.trim_end()).into_iter().flatten().flatten();
    let mut standard: Vec<_> = files.map(|file| file.path()).collect();
    standard.retain(|path| path.extension().is_some_and(|extension| extension == "rlib"));
    // They are read in turn until a symbol is found, which is nearly always in `core`.
    standard.sort_by_key(|path| (!path.to_string_lossy().contains("/libcore-"), path.clone()));
    let mut crates = Crates { unoptimised: vec![own], rlibs: Vec::new(), standard };
    let mut seen = BTreeSet::new();
    while let Some(rlib) = pending.pop() {
        let Some(note) = Note::of(&rlib).filter(|_| seen.insert(rlib.clone())) else { continue };
        match note.can_have_kernels {
            true => crates.unoptimised.push(bitcode_of(&rlib)),
            false => crates.rlibs.push(rlib),
        }
        pending.extend(note.dependencies);
    }
    Ok(crates)
}
