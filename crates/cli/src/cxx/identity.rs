//! The macros by which libraries recognise DPC++ and AdaptiveCpp, and the headers that come with those.

use anyhow::{Result, bail};
use std::{ffi::OsString, path::Path};

/// `--falx-identity=NAME`, which the peers' names imply.
pub const OPTION: &str = "--falx-identity";

/// DPC++ 2025.3, whose headers define most of these.
const DPCPP: &[&str] = &[
    "SYCL_IMPLEMENTATION_INTEL=",
    "SYCL_IMPLEMENTATION_ONEAPI=",
    "__SYCL_COMPILER_VERSION=20260112",
    "__LIBSYCL_MAJOR_VERSION=8",
    "__LIBSYCL_MINOR_VERSION=0",
    "__LIBSYCL_PATCH_VERSION=0",
    "__SYCL_UNNAMED_LAMBDA__=1",
];
/// What Intel's own build of it adds.
const INTEL: &[&str] = &["__INTEL_LLVM_COMPILER=20250302", "__INTEL_CLANG_COMPILER=20250302"];
/// AdaptiveCpp 24.10.
const ADAPTIVECPP: &[&str] = &[
    "SYCL_IMPLEMENTATION_ACPP=",
    "SYCL_IMPLEMENTATION_HIPSYCL=",
    "__ACPP__=1",
    "__ADAPTIVECPP__=1",
    "__OPENSYCL__=1",
    "__HIPSYCL__=1",
    "ACPP_VERSION_MAJOR=24",
    "ACPP_VERSION_MINOR=10",
    "ACPP_VERSION_PATCH=0",
    "__acpp_if_target_host(...)=if (!::sycl::ext::falx::is_device()) { __VA_ARGS__ }",
    "__acpp_if_target_device(...)=if (::sycl::ext::falx::is_device()) { __VA_ARGS__ }",
];

/// clang's options for the compiler `name`, given the folder of the install's private files.
pub fn options(name: &str, private: &Path) -> Result<Vec<OsString>> {
    let groups: &[_] = match &*name.to_ascii_lowercase() {
        "falx" => &[],
        "clang" | "clang++" => &[DPCPP],
        "icx" | "icpx" => &[DPCPP, INTEL],
        "acpp" => &[ADAPTIVECPP],
        _ => bail!("{OPTION}={name} is not known\nhelp: use icpx, clang++, acpp or falx"),
    };
    let mut options: Vec<_> = groups.concat().iter().map(|it| format!("-D{it}").into()).collect();
    if groups.contains(&INTEL) {
        options.extend(["-isystem".into(), private.join("intel").into()]);
    }
    options.extend(falx_cli::onemath::include_options(private));
    Ok(options)
}
