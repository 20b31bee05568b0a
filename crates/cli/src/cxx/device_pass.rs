//! The second parse of a unit that tests a device macro, from which its kernels come.

use crate::attributes::tokens;
use crate::job::Job;
use crate::sources::{Source, Sources};
use falx_compiler::DebugInfo;
use memchr::memmem;

/// The macros of DPC++'s default target.
const MACROS: [&str; 3] = ["__SYCL_DEVICE_ONLY__", "__SPIR__", "__SPIR64__"];
/// Code behind those macros marks pointers with these attributes. Kernels here have one address
/// space, so they become empty.
const ADDRESS_SPACES: [&str; 5] =
    ["opencl_constant", "opencl_generic", "opencl_global", "opencl_local", "opencl_private"];

/// Whether a job that reads `files` is SYCL, and tests a device macro there or through a `-D`.
pub fn is_needed(job: &Job, sources: &Sources, files: &[Source]) -> bool {
    let mut values = job.values(&["-D"]).filter_map(|value| value.to_str()?.split_once('='));
    sources.has_sycl
        && (files.iter().any(is_tested_in) || values.any(|(_, v)| names_a_macro(v.as_bytes())))
}

/// Whether a file names a device macro outside its comments and literals.
pub fn is_tested_in(file: &Source) -> bool {
    names_a_macro(&file.text)
}

fn names_a_macro(text: &[u8]) -> bool {
    let is_macro = |word: &[u8]| MACROS.iter().any(|name| word == name.as_bytes());
    MACROS.iter().any(|name| memmem::find(text, name.as_bytes()).is_some())
        && tokens::split(text).into_iter().any(|token| is_macro(&text[token]))
}

/// The host's job and the device's, apart from where they write their results.
pub fn jobs(job: &Job) -> [Job; 2] {
    let mut host = with_types(job);
    host.insert(["-D__FALX_TWO_PASSES__"]);
    let mut job = host.clone();
    job.insert(MACROS.map(|name| format!("-D{name}=1")));
    job.insert(ADDRESS_SPACES.map(|name| format!("-D{name}=")));
    job.remove(&["-header-include-file", "-serialize-diagnostic-file"], 1);
    job.remove(&["-H", "-v"], 0);
    job.include_instead_of_precompiled();
    [host, job]
}

/// The same job, with the debug information that pairs kernels.
pub fn with_types(job: &Job) -> Job {
    let mut job = job.clone();
    if job.debug_info() != DebugInfo::Full {
        job.insert(["-debug-info-kind=limited", "-gomit-unreferenced-methods"]);
    }
    job.insert(["-debug-forward-template-params"]);
    job
}

/// The diagnostics of the device's parse that the host's has not given too.
pub fn further_diagnostics(host: &str, device: &str) -> String {
    let is_any = |line: &str, marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    let (mut further, mut way_there, mut is_new) = (String::new(), String::new(), false);
    for line in device.split_inclusive('\n') {
        if line.starts_with("In file included from ") {
            way_there += line;
            continue;
        }
        if is_any(line, &["warning: ", "error: ", "remark: "]) && !line.starts_with(' ') {
            is_new = !host.contains(line);
        }
        if is_new && !line.ends_with(" generated.\n") {
            further.extend([&way_there, line]);
        }
        way_there.clear();
    }
    further
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_counts() {
        let verdict = |text: &str| names_a_macro(text.replace('M', "__SPIR__").as_bytes());
        assert!(verdict("#elif A || \\\r\n defined(M)") && verdict("#define ON_DEVICE M"));
        assert!(!verdict("#endif // M\n#if XM /* M */\nputs(\"M\");"));
    }

    #[test]
    fn a_diagnostic_of_both_parses_is_shown_once() {
        let both = "In file included from a:1:\nb:2:1: warning: old\n  2 | x\n";
        let new = "In file included from a:1:\nb:3:1: error: new\n  3 | y\nb:1:1: note: here\n";
        let device = format!("{both}{new}{both}1 error generated.\n");
        assert_eq!(further_diagnostics(both, &device), new);
    }
}
