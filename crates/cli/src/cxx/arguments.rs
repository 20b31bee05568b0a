//! Takes the SYCL options out of a command line, and leaves the rest to clang.

use anyhow::{Context, Result, bail, ensure};
use falx_image::Target;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// DPC++'s ways to ask for what falx always does.
const IMPLIED: [&str; 3] = ["-fsycl", "-fsycl-unnamed-lambda", "-sycl-std=2020"];
const DEEPEST_RESPONSE_FILE: usize = 32;

pub struct Arguments {
    pub for_clang: Vec<OsString>,
    /// What to lower kernels for ahead of time.
    pub targets: Vec<Target>,
    pub for_windows: bool,
}

impl Arguments {
    pub fn parse(given: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let mut for_clang = Vec::new();
        for argument in given {
            expand(argument, &mut for_clang, 0)?;
        }
        let mut target_list = None;
        let mut for_windows = false;
        let mut previous = String::new();
        for_clang.retain(|argument| {
            let text = argument.to_string_lossy();
            let follows_target = std::mem::replace(&mut previous, text.to_string()) == "-target";
            if follows_target || text.starts_with("--target=") {
                for_windows = text.contains("mingw") || text.contains("windows");
            }
            let list = text.strip_prefix("-fsycl-targets=");
            target_list = list.map(str::to_owned).or(target_list.take());
            list.is_none() && !IMPLIED.contains(&&*text)
        });
        if let Some(option) = for_clang.iter().find(|a| *a == "-static" || *a == "-static-pie") {
            bail!("{} cannot work, because the falx runtime is a shared library", option.display());
        }

        let mut targets = Vec::new();
        // Windows has no `falx-jit`, so the CPU's code is always made ahead of time.
        for list in target_list.as_deref().into_iter().chain(for_windows.then_some("cpu")) {
            targets.extend(falx_cli::targets::parse(list, for_windows)?);
        }
        targets.sort();
        targets.dedup();
        Ok(Self { for_clang, targets, for_windows })
    }

    pub fn has(&self, option: &str) -> bool {
        self.for_clang.iter().any(|argument| argument == option)
    }
}

/// Replaces `@FILE` by the words in that file. As in clang, it stays if there is no such file.
fn expand(argument: OsString, into: &mut Vec<OsString>, depth: usize) -> Result<()> {
    let path = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
    let Some((path, Ok(text))) = path.map(|path| (path.display(), std::fs::read(path))) else {
        into.push(argument);
        return Ok(());
    };
    ensure!(depth < DEEPEST_RESPONSE_FILE, "the response file {path} includes itself");
    let mut text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec();
    text.retain(|&byte| byte != b'\r');
    let words = shlex::bytes::split(&text)
        .with_context(|| format!("the response file {path} ends inside a quotation"))?;
    words.into_iter().try_for_each(|word| expand(OsString::from_vec(word), into, depth + 1))
}
