//! Ordinary C++ and clang's ways of building it work with kernels.

use falx_tests::*;
use std::path::PathBuf;

fn source(name: &str) -> PathBuf {
    repository().join("tests/language").join(name)
}

/// A program whose kernel must compute 42 from `one`, after some `declarations`.
fn answer(declarations: &str, expression: &str) -> String {
    format!(
        "#include <sycl/sycl.hpp>\n{declarations}\nint main() {{
          sycl::queue q;
          int *p = sycl::malloc_shared<int>(1, q);
          *p = 1;
          q.single_task([=] {{ const int one = *p; *p = {expression}; }}).wait_and_throw();
          if (*p == 42) std::puts(\"ok\");
          sycl::free(p, q);
        }}\n"
    )
}

#[test]
fn a_debug_build_takes_an_extern_template_and_a_constant_with_a_destructor() {
    let sandbox = Sandbox::new();
    let template = "template <class T> struct Interval { T low, high; T width() const { return high - low; } };";
    let declarations = format!(
        "{template} extern template struct Interval<int>;
        struct Counted {{ int v[2] = {{3, 4}}; ~Counted() {{}} }};
        CONST Counted alone, several[2];
        int inner(int i) {{ static CONST Counted own; return own.v[i]; }}"
    );
    let sum = "Interval<int>{one, 31}.width() + inner(one) + alone.v[one] + several[one].v[one]";
    sandbox.write("a.cpp", answer(&declarations, sum));
    sandbox.write("b.cpp", format!("{template} template struct Interval<int>;"));
    let build = |constness: &str| {
        sandbox.cxx().args(["-O0", "-std=c++20", constness, "a.cpp", "b.cpp"]).run()
    };
    build("-DCONST=").says("uses the host's variable");
    build("-DCONST=constinit const").succeeded();
    sandbox.command("./a.out").prints_ok();
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_intrinsics_compute_in_kernels_what_they_do_on_the_host() {
    let sandbox = Sandbox::new();
    let options = ["-O1", "-msse4.1", "-fsycl-targets=cuda"];
    sandbox.cxx().args(options).arg(source("vector_intrinsics.cpp")).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn the_algorithms_of_libcxx_work_in_kernels() {
    let sandbox = Sandbox::new();
    let program = repository().join("tests/behaviour/standard_algorithms.cpp");
    sandbox.cxx().args(["-std=c++23", "-stdlib=libc++"]).arg(program).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn a_module_keeps_its_attributes_and_its_device_pass_in_one_step_and_in_two() {
    let sandbox = Sandbox::new();
    let user = "#include <cstdio>\nimport shapes;
        int main() { if (sub_group_size() == 4 && scaled(3) == WANTED) std::puts(\"ok\"); }";
    sandbox.write("user.cpp", user);
    let side = "#ifdef __SYCL_DEVICE_ONLY__\n#define SIDE 2\n#else\n#define SIDE 0\n#endif\n";
    sandbox.write("side.hpp", side);
    let cxx = |words: &str| {
        let mut command = sandbox.cxx();
        command.arg("-std=c++20").args(words.split(' '));
        command
    };
    cxx("-include side.hpp --precompile -o shapes.pcm").arg(source("shapes.cppm")).succeeds();
    cxx("-DWANTED=24 -fprebuilt-module-path=. user.cpp shapes.pcm").succeeds();
    sandbox.command("./a.out").prints_ok();

    cxx("-DSIDE=1 -c -fmodule-output=shapes.pcm -o shapes.o").arg(source("shapes.cppm")).succeeds();
    cxx("-DWANTED=12 -fmodule-file=shapes=shapes.pcm user.cpp shapes.o").succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn an_assertion_survives_the_sanitisers_and_coverage_is_readable() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cpp", answer("inline int unused() { return 0; }", "(assert(one == 1), 42)"));
    let options =
        ["-fsanitize=address,undefined", "-fprofile-instr-generate", "-fcoverage-mapping"];
    sandbox.cxx().args(options).arg("a.cpp").succeeds();
    sandbox.command("./a.out").env("LLVM_PROFILE_FILE", "raw").prints_ok();
    sandbox.command("llvm-profdata-22").args(["merge", "raw", "-o", "data"]).succeeds();
    let show = ["show", "a.out", "-instr-profile=data", "a.cpp"];
    sandbox.command("llvm-cov-22").args(show).succeeds().says("1|int main()").says("0|inline int");
}

#[test]
fn thread_sanitizer_reports_a_race_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.cxx().args(["-O1", "-fsanitize=thread"]).arg(source("threads.cpp")).succeeds();
    assert_eq!(sandbox.command("./a.out").prints_ok().stderr, "");
    // The sanitiser misses this race in about half of its runs on a busy machine.
    let race =
        || sandbox.command("./a.out").arg("race").env("TSAN_OPTIONS", "atexit_sleep_ms=0").run();
    assert!((0..60).any(|_| race().stderr.contains("data race")));
}

#[test]
fn kernel_attributes_count_in_a_system_header_under_an_odd_path_and_in_a_pipe() {
    let sandbox = Sandbox::new();
    let function = |name: &str, size: u32| {
        format!(
            "inline int {name}(sycl::queue &q, int *p) {{
              q.parallel_for(sycl::nd_range<1>(32, 32), [=](sycl::nd_item<1> it) [[sycl::reqd_sub_group_size({size})]] {{
                if (it.get_global_id(0) == 0) *p = it.get_sub_group().get_max_local_range()[0];
              }}).wait();
              return *p == {size};
            }}\n"
        )
    };
    sandbox.write("a;\"b\" {c}/library", function("first", 32));
    sandbox.write("t;mp/.keep", "");
    let main = "int main() { sycl::queue q; int *p = sycl::malloc_shared<int>(1, q);
        if (first(q, p) && second(q, p)) std::puts(\"ok\"); }";
    let start = "#include <sycl/sycl.hpp>\n#include <library>\n";
    sandbox.write("a.cpp", format!("{start}{}{main}", function("second", 4)));
    let mut piped = sandbox.command("sh");
    piped.args(["-c", "cat a.cpp | \"$0\" -Werror -x c++ -"]).arg(prefix().join("bin/falx++"));
    piped.env("TMPDIR", sandbox.path("t;mp"));
    piped.env("CPLUS_INCLUDE_PATH", sandbox.path("a;\"b\" {c}")).succeeds();
    sandbox.command("./a.out").prints_ok();
}
