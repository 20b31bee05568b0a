//! The user's oneMath, which stands in for oneMKL.

use anyhow::{Result, anyhow};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

/// Names the folder that oneMath is installed in.
const VARIABLE: &str = "ONEMATH_ROOT";
/// Where clang looks for headers by itself.
const SYSTEM: [&str; 2] = ["/usr/local", "/usr"];
const HELP: &str = "oneMKL's own SYCL interface works only with DPC++. Build \
                    https://github.com/uxlfoundation/oneMath with falx, as docs/libraries.md shows, \
                    and set ONEMATH_ROOT to where it is installed";

/// An install of oneMath.
pub struct OneMath {
    root: PathBuf,
}

impl OneMath {
    /// Looks where the variable says, or else in the system's folders.
    pub fn find() -> Result<Self> {
        let named = env::var_os(VARIABLE).filter(|root| !root.is_empty());
        let roots = match named {
            Some(root) => vec![std::path::absolute(root)?],
            None => SYSTEM.map(PathBuf::from).to_vec(),
        };
        let is_there = |root: &&PathBuf| root.join("include/oneapi/math.hpp").is_file();
        let root = roots.iter().find(is_there).cloned().ok_or_else(|| {
            let places: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
            anyhow!("there is no include/oneapi/math.hpp in {}\nhelp: {HELP}", places.join(" or "))
        })?;
        Ok(Self { root })
    }

    /// clang's options for linking it, which get no warning in a command that links nothing.
    pub fn link_options(&self) -> Vec<OsString> {
        let folder = self.root.join("lib").into_os_string();
        let mut options = vec!["--start-no-unused-arguments".into(), "-L".into(), folder.clone()];
        options.extend(["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), folder]);
        options.extend(["-lonemath", "--end-no-unused-arguments"].map(OsString::from));
        options
    }

    /// Its back ends, each as its domain and its name.
    fn backends(&self) -> Vec<String> {
        let name = |file: fs::DirEntry| {
            let file = file.file_name().into_string().ok()?;
            Some(file.strip_prefix("libonemath_")?.strip_suffix(".so")?.to_owned())
        };
        let files = fs::read_dir(self.root.join("lib")).into_iter().flatten().flatten();
        let mut names: Vec<_> = files.filter_map(name).collect();
        names.sort();
        names
    }
}

impl fmt::Display for OneMath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, with the back ends [{}]", self.root.display(), self.backends().join(", "))
    }
}

/// clang's options for oneMKL's headers, which are among the install's `private` files, and for
/// oneMath's behind them. If there is no oneMath, those headers say so.
pub fn include_options(private: &Path) -> Vec<OsString> {
    let is_known = |root: &Path| SYSTEM.iter().any(|system| root == Path::new(system));
    let own = OneMath::find().ok().filter(|found| !is_known(&found.root));
    let folders = [private.join("mkl")].into_iter().chain(own.map(|it| it.root.join("include")));
    folders.flat_map(|folder| ["-isystem".into(), folder.into()]).collect()
}
