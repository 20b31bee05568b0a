//! A unit that tests a device macro is parsed a second time for its kernels.

use falx_tests::*;
use std::{fs, path::PathBuf, process::Command};

fn source(name: &str) -> PathBuf {
    repository().join("tests/device_pass").join(name)
}

fn with_library(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.cxx();
    command.arg("-isystem").arg(source("include"));
    command
}

const USER: &str = r#"#include <sycl/sycl.hpp>
#include HEADER
int main() { sycl::queue q; if (on_device(q, [] { return side; }) == 1 + side) std::puts("ok"); }
"#;

#[test]
fn each_launch_finds_its_own_kernel_and_the_object_has_no_debug_information() {
    let sandbox = Sandbox::new();
    with_library(&sandbox).args(["-MD", "-MF", "a.d"]).arg(source("paired.cpp")).succeeds();
    sandbox.command("./a.out").prints_ok();
    assert!(fs::read_to_string(sandbox.path("a.d")).unwrap().contains("on_device.hpp"));
    let sections = sandbox.command("readelf").args(["-S", "a.out"]).succeeds().stdout;
    assert!(!sections.contains(".debug_"), "{sections}");
}

#[test]
fn where_the_parses_disagree_the_error_shows_both() {
    let sandbox = Sandbox::new();
    let report = sandbox.cxx().args(["-w", "-c"]).arg(source("mismatched.cpp")).fails().stderr;
    let expected: [(_, &[_]); 6] = [
        ("`lambda in launch` is launched by the host", &["cpp:22  host", "cpp:24  only on the"]),
        ("`Order` captures", &["cpp:15", "int a at 8, int b at 12", "int b at 8, int a at 12"]),
        ("`Other` captures", &["int a at 8}", "int b at 8}"]),
        ("`Fewer` captures", &["host: lambda of 1 bytes {}", "device: lambda of 16 bytes"]),
        ("`Layout` captures", &["cpp:10", "int first at 0", "int first at 4"]),
        ("`Type` captures", &["int number", "float number"]),
    ];
    let errors: Vec<_> = report.split("error: kernel ").skip(1).collect();
    assert_eq!(errors.len(), expected.len(), "{report}");
    for (start, details) in expected {
        let error = errors.iter().find(|error| error.starts_with(start));
        let error = error.unwrap_or_else(|| panic!("no {start} in {report}"));
        assert!(details.iter().all(|detail| error.contains(detail)), "{error}");
    }
}

#[test]
fn a_system_header_that_a_macro_names_counts_and_the_object_is_reproducible() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", USER);
    let compile = || {
        let mut command = sandbox.cxx();
        command.env("CPLUS_INCLUDE_PATH", source("include")).env("FALX_HEADER_CACHE", "headers");
        command.args(["-DHEADER=<library.hpp>", "-MMD", "-c", "a.cpp"]).succeeds();
        fs::read(sandbox.path("a.o")).unwrap()
    };
    assert!(compile() == compile(), "the second has the header precompiled");
    sandbox.cxx().arg("a.o").succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn preprocessed_output_holds_both_parses() {
    let sandbox = Sandbox::new();
    with_library(&sandbox).arg(source("paired.cpp")).args(["-E", "-o", "a.ii"]).succeeds();
    sandbox.cxx().args(["-g", "a.ii"]).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn a_precompiled_header_of_the_users_serves_the_host_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", USER);
    sandbox.write("all.hpp", "#define HEADER <library.hpp>\n#include HEADER\n");
    with_library(&sandbox).args(["-x", "c++-header", "all.hpp", "-o", "other.pch"]).succeeds();
    with_library(&sandbox).args(["-include-pch", "other.pch", "a.cpp"]).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn an_external_function_may_exist_on_the_device_alone() {
    let sandbox = Sandbox::new();
    let declaration = "#include <sycl/sycl.hpp>\nSYCL_EXTERNAL int one();\n";
    let definition = "#ifdef __SYCL_DEVICE_ONLY__\nSYCL_EXTERNAL int one() { return 1; }\n#endif\n";
    sandbox.write("one.cpp", format!("{declaration}{definition}"));
    sandbox.write("a.cpp", format!("{declaration}{}", USER.replace("return side", "return one()")));
    sandbox.cxx().args(["-c", "one.cpp"]).succeeds();
    sandbox.command("ar").args(["rcs", "libone.a", "one.o"]).succeeds();
    with_library(&sandbox).args(["-DHEADER=<library.hpp>", "a.cpp", "libone.a"]).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn other_units_are_parsed_once_and_a_warning_of_both_parses_is_shown_once() {
    let sandbox = Sandbox::new();
    let start = "#include <sycl/detail/builtins.hpp>\n#ifdef __SYCL_SINGLE_SOURCE__\n#warning once\n#endif\n";
    let check = |text: &str| {
        sandbox.write("a.cpp", format!("{start}{text}"));
        sandbox.cxx().args(["-fsyntax-only", "a.cpp"]).succeeds().stderr
    };
    sandbox.write("tests.hpp", "#warning both\n#if __SPIR__\n#warning device\n#endif\n");
    assert!(
        check("// __SPIR__\n#if 0\n#include \"tests.hpp\"\n#endif\n").contains("warning: once")
    );
    let said = check("#include \"tests.hpp\"\n");
    let count = |text| said.matches(text).count();
    assert_eq!(
        ["warning: once", "warning: both", "warning: device"].map(count),
        [0, 1, 1],
        "{said}"
    );
}

#[test]
fn each_peers_name_defines_its_macros_and_falx_claims_to_be_nobody_else() {
    let sandbox = Sandbox::new();
    let macros = ["__INTEL_LLVM_COMPILER", "__LIBSYCL_MAJOR_VERSION", "__ADAPTIVECPP__"];
    let defined = |program: &str, options: &[&str]| {
        let mut command = sandbox.command(prefix().join(program));
        let all = command.args(options).args(["-dM", "-E", "-x", "c++", "-"]).succeeds().stdout;
        macros.map(|name| all.contains(name))
    };
    assert_eq!(defined("bin/falx++", &["-fsycl"]), [false; 3]);
    assert_eq!(defined("compat/bin/icpx", &["-fsycl"]), [true, true, false]);
    assert_eq!(defined("compat/bin/clang++", &["-fsycl"]), [false, true, false]);
    assert_eq!(defined("compat/bin/acpp", &[]), [false, false, true]);
    assert_eq!(defined("bin/falx++", &["--falx-identity=icpx"]), [true, true, false]);
    assert_eq!(defined("compat/bin/icpx", &["--falx-identity=falx"]), [false; 3]);
    sandbox.cxx().arg("--falx-identity=nvcc").fails().says("nvcc").says("icpx");
}

#[test]
fn the_spirv_built_ins_of_libraries_work_and_others_are_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.cxx().arg(source("spirv.cpp")).succeeds();
    sandbox.command("./a.out").prints_ok();
    let refused = sandbox.cxx().arg("-DUNKNOWN").arg(source("spirv.cpp")).fails();
    refused.says("the SPIR-V built-in `__spirv_ReadClockKHR(int)`").says("spirv.cpp:");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn intels_compiler_has_the_scalar_intrinsics_in_immintrin() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", "#include <immintrin.h>\nint main() { return _bit_scan_reverse(1); }");
    sandbox.command(prefix().join("compat/bin/icpx")).args(["-fsyntax-only", "a.cpp"]).succeeds();
}

#[test]
fn a_macro_may_be_defined_for_the_device_alone() {
    let sandbox = Sandbox::new();
    let checks = "#if A && B\n#warning both\n#endif\nvoid f() { __acpp_if_target_device(f();) }";
    sandbox.write("a.cpp", format!("#include <sycl/ext/falx.hpp>\n{checks}"));
    let options = ["-Xsycl-target-frontend", "-O2 -D A=1", "-Xarch_device", "-DB", "-fsyntax-only"];
    let said =
        sandbox.cxx().args(options).args(["--falx-identity=acpp", "a.cpp"]).succeeds().stderr;
    assert!(said.starts_with("In the device pass of a.cpp:\na.cpp:3:2: warning: both"), "{said}");
}

#[test]
fn ccache_sees_a_change_that_only_the_device_has() {
    let sandbox = Sandbox::new();
    let compile = |value: u32| {
        let function = format!("SYCL_EXTERNAL int f() {{ return {value}; }}");
        let start = "#include <sycl/detail/builtins.hpp>\n#ifdef __SYCL_DEVICE_ONLY__";
        sandbox.write("a.cpp", format!("{start}\n{function}\n#endif\n"));
        let mut ccache = sandbox.command("ccache");
        ccache.env("CCACHE_DIR", sandbox.path("ccache")).arg(prefix().join("bin/falx++"));
        ccache.args(["-c", "a.cpp"]).succeeds();
        fs::read(sandbox.path("a.o")).unwrap()
    };
    assert!(compile(1) != compile(2));
}
