//! Warns where a user's code tests `__SYCL_DEVICE_ONLY__`.
//!
//! Other compilers parse a source twice, and define that macro for the device. falx parses it once,
//! so kernels would silently get the host's branch. clang has no warning for a test of one macro.

use std::fs;
use std::path::{Path, PathBuf};

const MACRO: &str = "__SYCL_DEVICE_ONLY__";

pub fn warn(source: &Path, headers: &[PathBuf]) {
    let files = [source].into_iter().chain(headers.iter().map(PathBuf::as_path));
    for file in files.filter(|file| file.is_file()) {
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
