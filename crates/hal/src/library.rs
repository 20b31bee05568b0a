//! Loads drivers' libraries, and never through the working directory.

use crate::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};

pub use libloading::Library;

/// Gives the library whose file name is `name`, such as `libcuda.so.1` or `nvcuda.dll`.
///
/// A library of that name that is already in the process is reused. Otherwise `path`, which must
/// be absolute, is loaded if it is given, and the system's own folders are searched if it is not.
/// On Linux those include the absolute entries of `LD_LIBRARY_PATH`, and those of `ld.so.conf`.
/// The library is never unloaded.
///
/// # Safety
///
/// The library's constructors run, and must be sound.
pub unsafe fn load(name: &str, path: Option<&Path>) -> Result<&'static Library> {
    let unsupported = |why: String| Error::new(ErrorKind::Unsupported, why);
    if let Some(path) = path.filter(|path| !path.is_absolute()) {
        let path = path.display();
        return Err(unsupported(format!(
            "`{path}` is a relative path; give {name}'s absolute one"
        )));
    }
    let library = match loaded(name) {
        Some(library) => Ok(library),
        // SAFETY: the caller vouches for the constructors.
        None => unsafe { system::load(name, path.map(PathBuf::from)) },
    };
    let library = library.map_err(|why| unsupported(format!("cannot load {name}: {why}")))?;
    Ok(Box::leak(Box::new(library)))
}

/// The library of that name, if it is in the process.
pub fn loaded(name: &str) -> Option<Library> {
    system::already_loaded(name)
}

#[cfg(unix)]
mod system {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    /// Where distributions, container runtimes and WSL put drivers.
    const FOLDERS: [&str; 9] = [
        match cfg!(target_arch = "aarch64") {
            true => "/usr/lib/aarch64-linux-gnu",
            false => "/usr/lib/x86_64-linux-gnu",
        },
        "/usr/lib64",
        "/usr/lib",
        "/usr/local/lib",
        "/usr/local/nvidia/lib64",
        "/usr/local/nvidia/lib",
        "/usr/lib/wsl/lib",
        "/run/opengl-driver/lib",
        "/usr/local/cuda/compat",
    ];

    /// Apple's systems have none of the drivers.
    #[cfg(target_vendor = "apple")]
    pub fn already_loaded(_: &str) -> Option<super::Library> {
        None
    }

    /// Looks through the loaded files, because `RTLD_NOLOAD` with a bare name that is not loaded
    /// still opens files along the search path.
    #[cfg(not(target_vendor = "apple"))]
    pub fn already_loaded(name: &str) -> Option<super::Library> {
        use std::ffi::{CStr, c_int, c_void};

        extern "C" fn note(info: *mut libc::dl_phdr_info, _: usize, files: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid record, and `files` is the vector below.
            unsafe {
                let file = OsStr::from_bytes(CStr::from_ptr((*info).dlpi_name).to_bytes());
                (*files.cast::<Vec<PathBuf>>()).push(file.into());
            }
            0
        }
        let mut files = Vec::<PathBuf>::new();
        // SAFETY: `note` gets the type that it expects.
        unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut files).cast()) };

        // `libx.so.1` may have been loaded as `libx.so` or as `libx.so.1.2`, and Python's wheels
        // rename their copies to `libx-HASH.so.1`.
        let stem = |name: &str| name.split(['.', '-']).next().map(str::to_owned);
        let matches = |file: &&PathBuf| {
            file.file_name().and_then(OsStr::to_str).is_some_and(|file| stem(file) == stem(name))
        };
        let file = files.iter().find(matches)?;
        // SAFETY: `RTLD_NOLOAD` runs no constructor.
        unsafe { Library::open(Some(file), RTLD_NOW | libc::RTLD_NOLOAD) }.ok().map(Into::into)
    }

    pub unsafe fn load(name: &str, path: Option<PathBuf>) -> Result<super::Library, String> {
        let listed = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let search = || candidates(name, &listed, Path::new("/etc/ld.so.cache"));
        let candidates = path.map_or_else(search, |path| vec![path]);
        let mut first_failure = None;
        for file in candidates {
            // SAFETY: the caller vouches for the constructors.
            match unsafe { Library::open(Some(&file), RTLD_NOW | RTLD_LOCAL) } {
                Ok(library) => return Ok(library.into()),
                Err(error) => first_failure.get_or_insert(error.to_string()),
            };
        }
        Err(first_failure.unwrap_or_else(|| {
            "it is not in the system's folders or an absolute entry of LD_LIBRARY_PATH".to_owned()
        }))
    }

    /// The files that the loader would try, but for those that an empty or relative entry of `listed`
    /// would take from the working directory.
    fn candidates(name: &str, listed: &OsStr, cache: &Path) -> Vec<PathBuf> {
        let listed = std::env::split_paths(listed).filter(|folder| folder.is_absolute());
        // In each of its formats, the cache of `ld.so.conf` has the paths as C strings.
        let cache = std::fs::read(cache).unwrap_or_default();
        let cached = cache
            .split(|&byte| byte == 0)
            .filter(|text| text.starts_with(b"/") && text.ends_with(name.as_bytes()));
        let cached =
            cached.filter_map(|text| Some(Path::new(OsStr::from_bytes(text)).parent()?.to_owned()));
        let folders = listed.chain(cached).chain(FOLDERS.iter().map(PathBuf::from));
        folders.map(|folder| folder.join(name)).filter(|file| file.exists()).collect()
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_folder_that_only_ld_so_conf_names_is_searched() {
        let folder = tempfile::tempdir().unwrap();
        let [library, settings, cache] =
            ["libdriver.so.1", "conf", "cache"].map(|name| folder.path().join(name));
        let run =
            |command: &mut std::process::Command| assert!(command.status().unwrap().success());
        run(std::process::Command::new("cc")
            .args(["-shared", "-Wl,-soname,libdriver.so.1", "-xc", "/dev/null", "-o"])
            .arg(&library));
        std::fs::write(&settings, folder.path().as_os_str().as_bytes()).unwrap();
        assert!(candidates("libdriver.so.1", "".as_ref(), &cache).is_empty());
        run(std::process::Command::new("/sbin/ldconfig")
            .args(["-X", "-i", "-f"])
            .arg(settings)
            .arg("-C")
            .arg(&cache));
        assert_eq!(candidates("libdriver.so.1", "".as_ref(), &cache), [library]);
    }

    #[test]
    fn only_absolute_entries_of_the_library_path_are_searched() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("Cargo.toml"), "").unwrap();
        assert!(Path::new("Cargo.toml").exists(), "the working directory holds the decoy");
        let listed = format!(":.:../hal:{}", folder.path().display());
        assert_eq!(
            candidates("Cargo.toml", listed.as_ref(), Path::new("/nowhere")),
            [folder.path().join("Cargo.toml")]
        );
    }
}

#[cfg(windows)]
mod system {
    use libloading::os::windows::{
        LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, LOAD_LIBRARY_SEARCH_SYSTEM32, Library,
    };
    use std::path::PathBuf;

    pub fn already_loaded(name: &str) -> Option<super::Library> {
        Library::open_already_loaded(name).ok().map(Into::into)
    }

    pub unsafe fn load(name: &str, path: Option<PathBuf>) -> Result<super::Library, String> {
        let beside = if path.is_some() { LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR } else { 0 };
        let file = path.unwrap_or_else(|| name.into());
        // SAFETY: the caller vouches for the constructors.
        let library =
            unsafe { Library::load_with_flags(file, LOAD_LIBRARY_SEARCH_SYSTEM32 | beside) };
        library.map(Into::into).map_err(|error| error.to_string())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_loaded_library_is_reused_whatever_path_is_given() {
        // SAFETY: the C library is already loaded.
        assert!(unsafe { load("libc.so.6", Some(Path::new("/nowhere/libc.so.6"))) }.is_ok());
    }

    #[test]
    fn a_relative_path_is_refused() {
        // SAFETY: nothing is loaded.
        let error = unsafe { load("libx.so", Some(Path::new("./libx.so"))) }.unwrap_err();
        assert!(error.message.contains("relative"), "{error}");
    }
}
