//! The client of `falx-jit`, which lowers kernels in a process of its own.

use crate::device::error::{Errc, Result, ensure};
use crate::program::{cache::Key, deployed};
use falx_base::os;
use falx_image::jit::{Lowered, Request, Response, find_libdevice};
use falx_image::{Document, FormatError, facts::Survey};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;
use std::{ffi::OsString, io};

/// The variable that overrides where `falx-jit` is.
pub const VARIABLE: &str = "FALX_JIT";

/// How much of what a crashing JIT prints goes into the error.
const DIAGNOSTIC_BYTES: usize = 4000;

/// The `lib` folder of the install that an embedded runtime uses, if one was named.
pub(crate) static INSTALL: OnceLock<Option<&'static Path>> = OnceLock::new();

/// The folder beside which the rest of the install lies.
pub(crate) fn runtime_folder() -> Option<&'static Path> {
    static FILE: OnceLock<Option<PathBuf>> = OnceLock::new();
    let install = INSTALL.get().copied().flatten().filter(|_| !deployed::is_marked());
    install.or_else(|| FILE.get_or_init(os::own_file).as_deref()?.parent())
}

/// Where `falx-jit` should be. It is never looked for in the working directory or on `PATH`.
pub fn location() -> Result<PathBuf> {
    if let Some(path) =
        std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
    {
        ensure!(
            path.is_absolute(),
            Build,
            "{VARIABLE} is `{}`; give an absolute path",
            path.display()
        );
        return Ok(path);
    }
    let folder = runtime_folder().ok_or_else(|| {
        Errc::Build.because(format!("cannot tell where the runtime is; set {VARIABLE}"))
    })?;
    Ok(folder.join("falx").join(format!("falx-jit{}", std::env::consts::EXE_SUFFIX)))
}

/// The environment for `falx-jit`. The loader would take relative entries of its search path from the
/// working directory, and to give `falx-jit` another would take a `fork` before glibc 2.29.
fn environment() -> Vec<(OsString, OsString)> {
    let mut all: Vec<_> = std::env::vars_os().collect();
    for (_, value) in all.iter_mut().filter(|(name, _)| name == "LD_LIBRARY_PATH") {
        let text = value.to_string_lossy();
        let absolute: Vec<_> =
            text.split([':', ';']).filter(|entry| entry.starts_with('/')).collect();
        *value = absolute.join(":").into();
    }
    all
}

/// That of compilers in the background, whose threads must not read what the program may be changing.
static FIRST_ENVIRONMENT: OnceLock<Vec<(OsString, OsString)>> = OnceLock::new();

/// A file's size and time.
type Stamp = [[u8; 16]; 2];

fn stamp(file: &std::fs::Metadata) -> Stamp {
    let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    [file.len().into(), modified.unwrap_or_default().as_nanos()].map(u128::to_le_bytes)
}

/// A `falx-jit` that exists.
#[derive(Clone)]
pub(super) struct Jit {
    path: PathBuf,
    /// Tells one build of it, and of the maths library that it links, from another.
    identity: [Stamp; 2],
    /// What stands in for that in keys, if it has been deployed.
    deployed: Option<[u8; 32]>,
    /// The terms on which it runs, if nothing waits for it.
    background: Option<os::Background>,
}

impl Jit {
    pub fn find() -> Result<Self> {
        Self::at(location()?)
    }

    pub fn at(path: PathBuf) -> Result<Self> {
        let file = path.metadata().map_err(|error| {
            Errc::Build.because(format!(
                "it was not compiled ahead of time, and falx-jit is not at {} ({error}); install \
                 falx in full, set {VARIABLE}, or build with -fsycl-targets. A kernel that calls a \
                 SYCL_EXTERNAL function of another shared library always needs falx-jit",
                path.display()
            ))
        })?;
        FIRST_ENVIRONMENT.get_or_init(environment);
        let libdevice =
            path.parent().and_then(find_libdevice).and_then(|path| path.metadata().ok());
        Ok(Self {
            deployed: deployed::identity(&path),
            path,
            identity: [stamp(&file), libdevice.as_ref().map(stamp).unwrap_or_default()],
            background: None,
        })
    }

    /// The same on other terms, unless it has been replaced since it was found.
    pub fn in_background(&self, terms: os::Background) -> Option<Self> {
        let is_current = stamp(&self.path.metadata().ok()?) == self.identity[0];
        is_current.then(|| Self { background: Some(terms), ..self.clone() })
    }

    /// Whether it may be kept from running for any length of time.
    pub fn is_idle(&self) -> bool {
        self.background.is_some_and(|terms| terms.is_idle)
    }

    /// Whether its answers are still of use.
    pub fn is_wanted(&self) -> bool {
        self.background.is_none_or(|terms| (terms.is_wanted)())
    }

    /// Identifies a document `T` about an image, by the image's checksum.
    pub fn key_of_image<T: Document<'static>>(&self, checksum: &[u8; 32]) -> Key {
        self.hasher::<T>().update(checksum).finalize().into()
    }

    fn hasher<T: Document<'static>>(&self) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new();
        let stamps = self.identity.as_flattened().as_flattened();
        hasher.update(self.deployed.as_ref().map_or(stamps, |hash| hash));
        hasher.update(Self::lowering().as_bytes()).update(&T::MAGIC);
        hasher
    }

    /// Identifies the answer `T` to a request. It covers every byte that `falx-jit` would get, with
    /// each image standing by its hash.
    pub fn key<T: Document<'static>>(&self, request: &Request<'_>, digests: &[[u8; 32]]) -> Key {
        let by_digest =
            Request { image: digests.as_flattened(), libraries: Vec::new(), ..request.clone() };
        self.hasher::<T>().update(&by_digest.to_bytes()).finalize().into()
    }

    /// The entry for `key` that `falx deploy` has shipped with it.
    pub fn shipped<T: for<'a> Document<'a>>(&self, key: &Key) -> Option<T> {
        self.deployed.and_then(|_| deployed::entry(&self.path, key))
    }

    /// The command that lowers a kernel.
    fn lowering() -> &'static str {
        if crate::device::supervisor().checks_kernels() { "check" } else { "serve" }
    }

    /// Has the kernel of an encoded request lowered.
    pub fn lower(&self, request: &[u8]) -> Result<Lowered> {
        self.ask::<Response>(Self::lowering(), request)?
            .0
            .map_err(|message| Errc::Build.because(message))
    }

    /// Has the kernel of an encoded request surveyed.
    pub fn survey(&self, request: &[u8]) -> Result<Survey> {
        self.ask("survey", request)
    }

    fn ask<T: for<'a> Document<'a>>(&self, command: &str, request: &[u8]) -> Result<T> {
        let path = self.path.display();
        let (output, status) = self
            .converse(command, request)
            .map_err(|error| Errc::Build.because(format!("cannot run {path}: {error}")))?;
        let start = output.windows(T::MAGIC.len()).position(|bytes| bytes == T::MAGIC);
        let (diagnostics, response) = output.split_at(start.unwrap_or(output.len()));
        match T::from_bytes(response) {
            Ok(answer) => Ok(answer),
            Err(newer @ FormatError::Newer { .. }) => Err(Errc::Build.because(newer.to_string())),
            Err(_) => {
                let status = status.map_or(String::new(), |status| format!(" ({status})"));
                let said = String::from_utf8_lossy(
                    &diagnostics[..diagnostics.len().min(DIAGNOSTIC_BYTES)],
                );
                let message =
                    format!("falx-jit crashed{status}; `falx doctor` checks {path}\n{said}");
                Err(Errc::Build.because(message.trim_end()))
            }
        }
    }

    fn converse(&self, command: &str, request: &[u8]) -> io::Result<(Vec<u8>, Option<ExitStatus>)> {
        let mut jit = Command::new(&self.path);
        let first = FIRST_ENVIRONMENT.get().filter(|_| self.background.is_some());
        jit.arg(command).env_clear().envs(first.cloned().unwrap_or_else(environment));
        os::converse(jit, request, self.background)
    }
}
