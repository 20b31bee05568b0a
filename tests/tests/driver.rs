//! `falx++` behaves as `clang++` does, and compiles kernels ahead of time.

use falx_image::{Isa, Target};
use falx_tests::*;
use std::fs;

const MAIN: &str = r#"
#include <sycl/sycl.hpp>
#include <cstdio>
#include "factor.hpp"
int main() {
  sycl::queue q;
  int *p = sycl::malloc_shared<int>(40, q);
  q.parallel_for(sycl::nd_range<1>(40, 20), [=](sycl::nd_item<1> it) {
    const int i = it.get_global_id(0);
    p[i] = sycl::reduce_over_group(it.get_group(), scaled(i), sycl::plus<>());
  }).wait();
  std::puts(p[0] == 570 && p[39] == 1770 ? "ok" : "wrong");
  sycl::free(p, q);
}
"#;
const INLINE: &str = "inline int scaled(int x) { return 3 * x; }\n";
const EXTERNAL: &str = "SYCL_EXTERNAL int scaled(int x);\n";
const DEFINITION: &str =
    "#include <sycl/detail/builtins.hpp>\nSYCL_EXTERNAL int scaled(int x) { return 3 * x; }\n";

fn project(header: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.cpp", MAIN);
    sandbox.write("factor.hpp", header);
    sandbox.write("scaled.cpp", DEFINITION);
    sandbox
}

fn builds_and_runs_with(options: &str) {
    let sandbox = project(INLINE);
    sandbox.cxx().args(options.split(' ')).arg("main.cpp").succeeds();
    sandbox.command("./a.out").prints_ok();
}

/// Runs a program for which `falx-jit` is not to be had.
fn without_jit(sandbox: &Sandbox, program: &str) -> std::process::Command {
    let mut command = sandbox.command(program);
    command.env("FALX_JIT", sandbox.path("absent")).env("ONEAPI_DEVICE_SELECTOR", "cpu:*");
    command
}

#[test]
fn a_debug_build_works() {
    builds_and_runs_with("-fsycl -O0 -g -std=c++20 -D_GLIBCXX_ASSERTIONS -fstack-protector-all");
}

#[test]
fn link_time_optimisation_works() {
    builds_and_runs_with("-O3 -flto -fuse-ld=lld -std=c++23 -march=native -ffast-math -fno-rtti");
}

#[test]
fn sanitisers_and_coverage_stay_out_of_kernels() {
    builds_and_runs_with("-O1 -fsanitize=address,undefined -fprofile-instr-generate");
}

#[test]
fn strict_floating_point_on_the_host_leaves_kernels_alone() {
    let scaled = "inline int scaled(int x) { return x < 0.5 ? 0 : sycl::round(3 * sycl::exp(sycl::log(x + 0.f))); }";
    let sandbox = project(scaled);
    sandbox.cxx().args(["-O2", "-frounding-math", "-ftrapping-math", "main.cpp"]).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn response_files_paths_with_spaces_and_crlf_work() {
    let sandbox = Sandbox::new();
    sandbox.write("my sources/a $b.cpp", MAIN.replace('\n', "\r\n"));
    sandbox.write("my headers/factor.hpp", INLINE);
    sandbox.write("inner.rsp", "-fsycl\r\n-I'my headers'\r\n");
    sandbox.write("outer.rsp", "@inner.rsp \"my sources/a \\$b.cpp\"\r\n-o my\\ program -Os");
    sandbox.cxx().arg("@outer.rsp").succeeds();
    sandbox.command("./my program").prints_ok();
}

#[test]
fn a_command_line_too_long_for_the_system_works() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", "int main() { return LAST - 1; }");
    let padding: String = (0..30_000).map(|n| format!("-DPADDING_{n:080} ")).collect();
    sandbox.write("long.rsp", padding + "-DLAST=1 a.cpp");
    sandbox.cxx().arg("@long.rsp").succeeds();
    sandbox.command("./a.out").succeeds();
}

#[test]
fn dependency_files_name_the_object_and_the_headers() {
    let sandbox = project(INLINE);
    sandbox.cxx().args(["-MMD", "-MP", "-c", "main.cpp", "-o", "unit.o"]).succeeds();
    let rules = fs::read_to_string(sandbox.path("unit.d")).unwrap();
    assert!(rules.starts_with("unit.o: main.cpp factor.hpp\n"), "{rules}");
}

#[test]
fn preprocessed_output_compiles_again() {
    let sandbox = project(INLINE);
    sandbox.cxx().args(["-E", "main.cpp", "-o", "main.ii"]).succeeds();
    sandbox.cxx().arg("main.ii").succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn clang_answers_questions_and_reports_mistakes() {
    let sandbox = Sandbox::new();
    sandbox.cxx().arg("--version").succeeds().says("falx++").says("clang version 2");
    sandbox.cxx().fails().says("no input files");
    sandbox.cxx().arg("absent.cpp").fails().says("absent.cpp");
    sandbox.write("a.cpp", "int a = first;");
    sandbox.write("b.cpp", "int b = second;");
    sandbox.cxx().args(["a.cpp", "--no-such-option"]).fails().says("--no-such-option");
    sandbox.cxx().args(["a.cpp", "b.cpp"]).fails().says("'first'").says("'second'");
    sandbox.cxx().args(["a.cpp", "-fsycl-targets=fpga"]).fails().says("`fpga`").says("native_cpu");
    sandbox.cxx().args(["a.cpp", "-static"]).fails().says("shared library");
}

#[test]
fn a_program_without_sycl_has_no_image_and_needs_no_runtime() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", "extern \"C\" int two(); int main() { return two() - 2; }");
    sandbox.write("b.c", "int two(void) { return sizeof('a') / 2; }");
    let built = sandbox.cxx().args(["-Werror", "a.cpp", "-x", "c", "b.c"]).succeeds();
    assert_eq!(built.stderr, "");
    assert!(images(&fs::read(sandbox.path("a.out")).unwrap()).is_empty());
    assert!(!sandbox.command("ldd").arg("a.out").succeeds().stdout.contains("libfalx"));
    sandbox.command("./a.out").succeeds();
}

#[test]
fn code_made_ahead_of_time_has_each_level_and_the_bitcode_and_needs_no_jit() {
    let sandbox = project(INLINE);
    sandbox.cxx().args(["-fsycl-targets=native_cpu", "-c", "main.cpp"]).succeeds();
    sandbox.cxx().args(["main.o", "-Wl,--gc-sections", "-s"]).succeeds();
    let file = fs::read(sandbox.path("a.out")).unwrap();
    let [image] = &images(&file)[..] else { panic!("one source makes one image") };
    let targets: Vec<_> = image.prebuilt.iter().map(|built| built.target).collect();
    assert_eq!(targets, Isa::ALL.map(|isa| Target::Cpu { isa, lanes: None, libmvec: false }));
    assert!(!image.bitcode.is_empty());
    for isa in Isa::ALL.into_iter().filter(|&isa| isa <= best_isa()) {
        without_jit(&sandbox, "./a.out").env("FALX_CPU_ISA", isa.name()).prints_ok();
    }
}

#[test]
fn external_functions_link_from_archives_and_libraries() {
    let sandbox = project(EXTERNAL);
    sandbox.cxx().args(["-O2", "-fPIC", "-c", "main.cpp", "scaled.cpp"]).succeeds();
    sandbox.command("ar").args(["rcs", "libpart.a", "scaled.o"]).succeeds();
    sandbox.cxx().args(["main.o", "libpart.a", "-o", "late"]).succeeds();
    sandbox.command("./late").prints_ok();

    let ahead = ["-fsycl-targets=native_cpu", "main.o", "-o"];
    sandbox.cxx().args(ahead).args(["early", "libpart.a"]).succeeds();
    without_jit(&sandbox, "./early").prints_ok();

    sandbox.cxx().args(["-shared", "scaled.o", "-o", "libscaled.so"]).succeeds();
    let library = ["-Wl,--as-needed,-rpath,$ORIGIN", "-L.", "-lscaled"];
    sandbox.cxx().args(ahead).arg("split").args(library).succeeds().says("will need falx-jit");
    sandbox.command("./split").prints_ok();
    without_jit(&sandbox, "./split").run().says("falx-jit");
}

#[test]
fn a_precompiled_header_changes_no_object_and_survives_damage() {
    let sandbox = project(INLINE);
    let compile = |cache: &str| {
        sandbox.cxx().env("FALX_HEADER_CACHE", cache).args(["-c", "-MD", "main.cpp"]).succeeds();
        ["main.o", "main.d"].map(|file| fs::read(sandbox.path(file)).unwrap())
    };
    let entry = || fs::read_dir(sandbox.path("headers")).unwrap().next().unwrap().unwrap().path();
    let parsed = compile("headers");
    assert!(parsed == compile("headers"));
    assert!(entry().metadata().unwrap().len() > 1 << 20, "the second use precompiles");
    fs::write(entry(), "damaged").unwrap();
    assert!(parsed == compile("headers"));
}

#[test]
fn a_precompiled_header_gives_way_to_any_change_in_what_clang_would_read() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", "#include <sycl/sycl.hpp>\nstatic_assert(SHADOW == 0);\n");
    let check = || {
        let options = ["-fsyntax-only", "-isystem", "own", "a.cpp"];
        sandbox.cxx().env("FALX_HEADER_CACHE", "headers").args(options).fails()
    };
    check();
    check().says("undeclared identifier 'SHADOW'");
    let shadow = |value| format!("#define SHADOW {value}\n#include_next <bits/types.h>\n");
    let header = sandbox.write("own/bits/types.h", shadow(1));
    check().says("'1 == 0'");

    let modified = header.metadata().unwrap().modified().unwrap();
    fs::write(&header, shadow(2)).unwrap();
    fs::File::open(&header).unwrap().set_modified(modified).unwrap();
    check().says("'2 == 0'");
}

#[test]
fn external_functions_have_local_memory_of_their_own() {
    let with_memory = |linkage: &str, name: &str, value: &str| {
        format!(
            "{linkage} int {name}(int x) {{
              auto group = sycl::ext::oneapi::this_work_item::get_work_group<1>();
              int *all = *sycl::ext::oneapi::group_local_memory<int[20]>(group);
              all[19 - x % 20] = x;
              const int more = {value};
              sycl::group_barrier(group);
              return all[19 - x % 20] + more;
            }}\n"
        )
    };
    let own = with_memory("inline", "scaled", "outer(x + 20) - 60");
    let sandbox = project(&format!("SYCL_EXTERNAL int outer(int);\n{own}"));
    let start = "#include <sycl/sycl.hpp>\nSYCL_EXTERNAL int inner(int);\n";
    for (name, value) in [("outer", "inner(x + 20)"), ("inner", "0")] {
        let definition = with_memory("SYCL_EXTERNAL", name, value);
        sandbox.write(format!("{name}.cpp"), format!("{start}{definition}"));
    }
    sandbox.cxx().args(["main.cpp", "outer.cpp", "inner.cpp"]).succeeds();
    sandbox.command("./a.out").prints_ok();
    sandbox.command("./a.out").env("FALX_CHECK", "1").prints_ok();
}

#[test]
fn a_constructor_and_a_destructor_may_be_in_another_file() {
    let class =
        "struct Triple { SYCL_EXTERNAL Triple(int &x); SYCL_EXTERNAL ~Triple(); int &at; };";
    let user = "inline int scaled(int x) { { Triple triple(x); } return x - 3; }";
    let sandbox = project(&format!("{class}\n{user}"));
    let members = "Triple::Triple(int &x) : at(++x) {}\nTriple::~Triple() { at *= 3; }";
    sandbox.write("triple.cpp", format!("#include <sycl/detail/builtins.hpp>\n{class}\n{members}"));
    sandbox.cxx().args(["main.cpp", "triple.cpp"]).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn a_device_global_is_one_variable_in_every_file_and_a_static_one_is_not() {
    let header = "using sycl::ext::oneapi::experimental::device_global;
        SYCL_EXTERNAL extern device_global<int> two;
        static device_global<int> own{OWN};
        SYCL_EXTERNAL int sum();";
    let sandbox = project(&format!(
        "#define OWN 5\n{header}\ninline int scaled(int x) {{ return (sum() + two - own) * x; }}"
    ));
    let definition = "device_global<int> two{2};\nSYCL_EXTERNAL int sum() { return two + own; }";
    let source = format!("#include <sycl/sycl.hpp>\n#define OWN 4\n{header}\n{definition}");
    sandbox.write("sum.cpp", source);
    sandbox.cxx().args(["-fsycl-targets=native_cpu", "main.cpp", "sum.cpp"]).succeeds();
    without_jit(&sandbox, "./a.out").prints_ok();
}
