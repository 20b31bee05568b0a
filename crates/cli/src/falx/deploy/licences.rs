//! Says under which licences the files of a deployment come.

use std::path::Path;

const FALX: &str = "MIT OR Apache-2.0, with the Rust crates of licenses/crates.txt";
const GCC: &str = "GPL-3.0-or-later WITH GCC-exception-3.1";
const LLVM: &str = "Apache-2.0 WITH LLVM-exception";

/// By the start of a file's name.
const KNOWN: [(&str, &str); 20] = [
    ("libfalx.", FALX),
    ("libdevice.", "NVIDIA's licence, in licenses/libdevice-license.txt"),
    ("libstdc++.", GCC),
    ("libgcc_s.", GCC),
    ("libgomp.", GCC),
    ("libatomic.", GCC),
    ("libLLVM.", LLVM),
    ("libomp.", LLVM),
    ("libc++", LLVM),
    ("libz.", "Zlib"),
    ("libzstd.", "BSD-3-Clause"),
    // LLVM's shared library needs these, in one build or another.
    ("libbsd.", "BSD-3-Clause"),
    ("libedit.", "BSD-3-Clause"),
    ("libffi.", "MIT"),
    ("libicu", "Unicode-3.0"),
    ("liblzma.", "0BSD"),
    ("libmd.", "BSD-3-Clause"),
    ("libtinfo.", "X11"),
    ("libxml2.", "MIT"),
    ("libz3.", "MIT"),
];

/// The licence of a file that is not the user's own.
pub fn of(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if name == "falx-jit" {
        return format!("as falx; LLVM: {LLVM}; libstdc++: {GCC}; zlib: Zlib; zstd: BSD-3-Clause");
    }
    let known = KNOWN.iter().find(|(start, _)| name.starts_with(start));
    known.map_or("not known to falx; see where it came from", |(_, licence)| licence).into()
}

/// For a program that holds the runtime itself, as those in Rust do.
pub fn with_runtime() -> String {
    format!("yours; falx, which is inside it: {FALX}")
}
