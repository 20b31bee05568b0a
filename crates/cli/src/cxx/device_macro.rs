//! Warns where a user's code tests `__SYCL_DEVICE_ONLY__`.
//!
//! Other compilers parse a source twice, and define that macro for the device. falx parses it once,
//! so kernels would silently get the host's branch. clang has no warning for a test of one macro.

use crate::Build;
use crate::job::Job;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const MACRO: &str = "__SYCL_DEVICE_ONLY__";

/// Has the job list the headers that it reads in a file, and returns that file.
pub fn list_headers(build: &Build, parse: &mut Job) -> Option<PathBuf> {
    // With `-H` the user has asked for that list, and it can only go to one place.
    if parse.has("-H") || parse.has("-header-include-file") {
        return None;
    }
    let list = build.scratch.path().join("headers");
    fs::write(&list, "").ok()?;
    parse.add([Path::new("-header-include-file"), &list]);
    Some(list)
}

pub fn warn(source: &Path, header_list: Option<&Path>) {
    let list = header_list.and_then(|list| fs::read_to_string(list).ok()).unwrap_or_default();
    let headers: BTreeSet<_> = list.lines().map(Path::new).collect();
    for file in [source].into_iter().chain(headers).filter(|file| file.is_file()) {
        let text = fs::read(file).unwrap_or_default();
        for line in testing_lines(&String::from_utf8_lossy(&text)) {
            eprintln!(
                "{}:{line}: warning: falx parses a source once for the host and all devices, so it \
                 never defines {MACRO}\nhelp: use `if (sycl::ext::falx::is_device())`, which is \
                 settled at compile time for each side",
                file.display()
            );
        }
    }
}

/// The numbers of the lines on which a conditional directive mentions the macro.
fn testing_lines(text: &str) -> Vec<usize> {
    let mut numbers = Vec::new();
    let mut continues = false;
    for (line, number) in text.contains(MACRO).then(|| text.lines().zip(1..)).into_iter().flatten()
    {
        let directive = line.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
        let is_condition =
            continues || directive.starts_with("if") || directive.starts_with("elif");
        let code = line.split("//").next().unwrap_or_default();
        let mut words = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        if is_condition && words.any(|word| word == MACRO) {
            numbers.push(number);
        }
        continues = is_condition && line.ends_with('\\');
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_conditions_count() {
        let text =
            "#ifdef M\r\n  # elif A || \\\r\n  defined(M)\r\n#endif // M\n#if XM // M\nint M;\n";
        assert_eq!(testing_lines(&text.replace('M', MACRO)), [1, 3]);
    }
}
