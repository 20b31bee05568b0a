//! What the host half of the SYCL headers does that a behaviour test cannot show.

use falx_tests::*;
use std::os::unix::process::ExitStatusExt;

#[test]
fn misuse_and_missing_features_are_compile_errors_that_say_why() {
    let cases = [
        ("q.single_task([n = 0]() mutable { ++n; });", "no `mutable` lambda"),
        ("q.parallel_for(4, [](nd_item<1>) {});", "an item or an id with the range's dimensions"),
        ("q.parallel_for(nd_range<2>(), [](id<2>) {});", "an nd_item with the nd_range's"),
        ("q.get_info<info::device::name>();", "belongs to another class"),
        ("buffer<std::string> b(1);", "must be device copyable"),
        ("accessor<const int, 1, access_mode::write> a;", "must have access_mode::read"),
        ("q.fill(accessor<int, 1, access_mode::read>(), 1);", "is read-only"),
        ("usm_allocator<int, usm::alloc::device> a(q);", "usm::alloc::host or usm::alloc::shared"),
        ("reduction(span<int>(), plus<>());", "needs a static extent"),
        ("host_sampled_image_accessor<float, 1> *a; a->size();", "a pixel is an int4"),
        ("ext::oneapi::experimental::async_malloc(q, 1);", "sycl_ext_oneapi_async_memory_alloc"),
        ("ext::intel::esimd::simd_mask<8> v;", "does not support sycl_ext_intel_esimd"),
        ("q.ext_oneapi_memset2d(nullptr, 1, 0, 1, 1);", "sycl_ext_oneapi_memcpy2d"),
        ("get_native<backend::ext_falx_cpu>(q);", "no native object for this class"),
    ];
    let mut source = String::from("#include <sycl/sycl.hpp>\nusing namespace sycl;\n");
    for (index, (statement, _)) in cases.iter().enumerate() {
        source += &format!("void misuse{index}(queue &q) {{ {statement} }}\n");
    }

    let sandbox = Sandbox::new();
    sandbox.write("bad.cpp", source);
    let report = sandbox.cxx().args(["-fsyntax-only", "-ferror-limit=0", "bad.cpp"]).fails().stderr;
    for (statement, reason) in cases {
        let explained = report.lines().any(|line| line.contains("error:") && line.contains(reason));
        assert!(explained, "`{statement}` is not explained in:\n{report}");
    }
}

#[test]
fn an_asynchronous_error_without_a_handler_is_reported_and_ends_the_program() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.cpp",
        r#"#include <sycl/sycl.hpp>
        int main() {
          sycl::queue q;
          q.submit([](sycl::handler &h) { h.host_task([] { throw std::logic_error("lost"); }); });
          q.wait_and_throw();
        }"#,
    );
    sandbox.cxx().args(["main.cpp", "-o", "main"]).succeeds();
    let outcome = sandbox.command("./main").run();
    assert_eq!(outcome.status.signal(), Some(libc::SIGABRT), "{outcome}");
    outcome.says("asynchronous error: lost").says("async_handler");
}

#[test]
fn loaded_libraries_share_one_error_category_that_outlives_them() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "library.cpp",
        r#"#include <sycl/sycl.hpp>
        extern "C" [[gnu::visibility("default")]] void fail(std::error_code &code) try {
          sycl::context(std::vector<sycl::device>());
        } catch (const sycl::exception &error) { code = error.code(); }"#,
    );
    // The program knows nothing of SYCL, so the category must move from one library to the other.
    sandbox.write(
        "main.cpp",
        r#"#include <cstdio>
        #include <dlfcn.h>
        #include <system_error>
        int main() {
          void *first = dlopen("./library.so", RTLD_NOW), *second = dlopen("./copy.so", RTLD_NOW);
          std::error_code a, b;
          reinterpret_cast<void (*)(std::error_code &)>(dlsym(first, "fail"))(a);
          reinterpret_cast<void (*)(std::error_code &)>(dlsym(second, "fail"))(b);
          dlclose(first);
          const bool is_gone = !dlopen("./library.so", RTLD_NOW | RTLD_NOLOAD);
          if (is_gone && a == b && a.message() == "invalid use") std::puts("ok");
        }"#,
    );
    let library = ["-shared", "-fPIC", "-fvisibility=hidden", "library.cpp", "-o", "library.so"];
    sandbox.cxx().args(library).succeeds();
    std::fs::copy(sandbox.path("library.so"), sandbox.path("copy.so")).unwrap();
    sandbox.cxx().args(["main.cpp", "-o", "main"]).succeeds();
    sandbox.command("./main").prints_ok();
}

/// Compiles functions that have these attributes and bodies. They are in a header that only a
/// macro names, in a folder with a space.
fn with_attributes(functions: &[(&str, &str)]) -> Outcome {
    let mut header =
        String::from("#define EXTERNAL __attribute__((annotate(\"falx.external\")))\r\n");
    for (index, (attribute, body)) in functions.iter().enumerate() {
        header += &format!("[[{attribute}]] EXTERNAL void f{index}(double *p) {{ {body} }}\r\n");
    }
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("my headers")).unwrap();
    sandbox.write("my headers/kernels.h", header);
    sandbox.write("main.cpp", "#define KERNELS \"my headers/kernels.h\"\n#include KERNELS\n");
    sandbox.cxx().args(["-Wno-unknown-attributes", "-c", "main.cpp"]).run()
}

#[test]
fn an_attribute_with_bad_arguments_is_an_error_at_its_line() {
    let cases = [
        ("sycl::reqd_work_group_size(1, 2, 3, 4)", "one to three positive integers"),
        ("sycl::reqd_sub_group_size(0)", "one positive 32-bit integer"),
        ("sycl::device_has(99)", "only values of sycl::aspect"),
        ("sycl::reqd_sub_group_size(8), intel::reqd_sub_group_size(16)", "the same arguments"),
    ];
    for (attribute, reason) in cases {
        let outcome = with_attributes(&[(attribute, "")]);
        assert!(!outcome.status.success(), "{attribute}");
        outcome.says("kernels.h:2").says(reason);
    }
}

#[test]
fn a_feature_that_device_has_omits_is_a_warning() {
    const FP64: u32 = 7;
    let listed = format!("sycl::device_has({FP64})");
    let outcome = with_attributes(&[(&listed, "*p += 1;"), ("sycl::device_has()", "*p += 1;")]);
    assert!(!outcome.stderr.contains("kernels.h:2"), "{outcome}");
    outcome.succeeded().says("kernels.h:3: warning: this function uses aspect::fp64");
}

#[test]
fn built_in_functions_and_streams_need_no_feature_that_their_arguments_do_not() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.cpp",
        "#include <sycl/sycl.hpp>
        [[sycl::device_has(sycl::aspect::fp16)]] SYCL_EXTERNAL
        void print(const sycl::stream &out, sycl::half h, float x, int n) {
          out << sycl::fma(h, h, h) << sycl::pown(x, n) << sycl::degrees(x) << sycl::normalize(x);
        }",
    );
    assert_eq!(sandbox.cxx().args(["-c", "main.cpp"]).succeeds().stderr, "");
}

#[test]
fn attributes_come_from_a_precompiled_header_and_from_the_command_line() {
    let sandbox = Sandbox::new();
    let head = "__attribute__((annotate(\"falx.external\"))) void";
    let header = format!("#pragma once\n[[sycl::device_has()]] {head} first(double *p);");
    sandbox.write("header.h", header);
    sandbox.write(
        "main.cpp",
        format!("#include \"header.h\"\nvoid first(double *p) {{ ++*p; }}\nPLAIN {head} second(double *p) {{ ++*p; }}"),
    );
    let plain = "-DPLAIN=[[sycl::device_has()]]";
    sandbox.cxx().args([plain, "-x", "c++-header", "header.h", "-o", "header.h.pch"]).succeeds();
    let outcome =
        sandbox.cxx().args([plain, "-include-pch", "header.h.pch", "-c", "main.cpp"]).succeeds();
    assert_eq!(outcome.stderr.matches("uses aspect::fp64").count(), 2, "{outcome}");
}

#[test]
fn deprecated_interfaces_warn_unless_told_not_to() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "old.cpp",
        "#include <sycl/khr/split_headers/builtins_integer.hpp>
        #include <sycl/khr/split_headers/builtins_relational.hpp>
        #include <sycl/khr/split_headers/byte.hpp>
        #include <sycl/khr/split_headers/hierarchical_parallelism.hpp>
        using namespace sycl;
        bool current = any(max(int2(), 1)) && all(mbool2());
        sycl::byte old = any(1);
        private_memory<int> *own;
        void copy(group<1> g) { g.async_work_group_copy(local_ptr<int>(), global_ptr<int>(), 1); }",
    );
    let mut compile = sandbox.cxx();
    let outcome = compile.args(["-Werror", "-fsyntax-only", "old.cpp"]).fails();
    assert!(!outcome.stderr.contains("old.cpp:6"), "{outcome}");
    outcome.says("use std::byte").says("any(x < 0)").says("nd_range").says("decorated pointers");
    compile.arg("-DSYCL2020_DISABLE_DEPRECATION_WARNINGS").succeeds();
}

#[test]
fn a_library_may_declare_the_classes_as_it_does_for_dpcpp() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.cpp",
        "namespace sycl { inline namespace _V1 { class queue; class device; namespace detail {} } }
        void run(sycl::queue &);
        #include <sycl/sycl.hpp>
        static_assert(sizeof(sycl::_V1::queue) == 16 && sizeof(sycl::device) > 0);
        using sycl::_V1::ext::oneapi::bfloat16, sycl::_V1::khr::this_nd_item;
        using namespace sycl::detail;",
    );
    sandbox.cxx().args(["-fsyntax-only", "main.cpp"]).succeeds();
}

#[test]
fn the_headers_survive_macros_with_everyday_names_and_leave_them_defined() {
    let names = "T N D Real Complex Dims Name Function Index Mode check fail local real size max";
    let each = |line: fn(&str) -> String| names.split(' ').map(line).collect::<String>();
    let sandbox = Sandbox::new();
    let before = each(|name| format!("#define {name} 7\n"));
    let after = each(|name| format!("static_assert({name} == 7);\n"));
    let headers = "#include <sycl/khr/split_headers/vec.hpp>\n#include <sycl/half_type.hpp>\n";
    sandbox.write("main.cpp", format!("{before}{headers}{after}sycl::queue q;"));
    sandbox.cxx().args(["-fsyntax-only", "-Werror", "main.cpp"]).succeeds();
}

#[test]
fn an_external_function_knows_its_kernels_offset_and_index() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "own.cpp",
        "#include <sycl/sycl.hpp>
        SYCL_EXTERNAL int own() { return sycl::khr::this_nd_item<1>().get_global_id(0); }",
    );
    sandbox.write(
        "main.cpp",
        r#"#define SYCL2020_DISABLE_DEPRECATION_WARNINGS
        #include <sycl/sycl.hpp>
        SYCL_EXTERNAL int own();
        int main() {
          sycl::queue q;
          int *out = new (sycl::malloc_shared<int>(2, q)) int[2]();
          q.parallel_for(sycl::nd_range<1>(1, 1, 42), [=](sycl::nd_item<1>) { out[0] = own(); });
          q.parallel_for(10000, sycl::reduction(out + 1, sycl::plus<>()),
                         [](sycl::id<1> i, auto &right) { right += own() == int(i); });
          q.wait();
          if (out[0] == 42 && out[1] == 10000) std::puts("ok");
        }"#,
    );
    sandbox.cxx().args(["main.cpp", "own.cpp"]).succeeds();
    sandbox.command("./a.out").prints_ok();
}

#[test]
fn the_device_pass_counts_as_optimised_at_any_level() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.cpp",
        "#include <sycl/sycl.hpp>
        #if defined(__SYCL_DEVICE_ONLY__) != defined(__OPTIMIZE__)
        #error the passes are alike
        #endif
        void launch(sycl::queue &q) { q.single_task([] {}); }",
    );
    sandbox.cxx().args(["-O0", "-c", "main.cpp"]).succeeds();
}

#[test]
fn a_work_group_static_in_an_external_function_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.cpp",
        "#include <sycl/sycl.hpp>
        sycl::ext::oneapi::experimental::work_group_static<int> shared;
        SYCL_EXTERNAL int read() { return shared; }",
    );
    sandbox.cxx().args(["-c", "main.cpp"]).fails().says("`read()` uses a work_group_static");
}
