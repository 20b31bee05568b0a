//! Code that a device cannot run is a compile error, with the call chain and its source lines.

use falx_tests::*;

/// Each kernel is named after what is wrong with it.
const SOURCE: &str = r#"#include <sycl/sycl.hpp>
#include <vector>
int gather(int n) { std::vector<int> all; for (int i = 0; i < n; ++i) all.push_back(i); return all[n / 2]; }
int checked(int n) { if (n < 0) throw 1; return n; }
int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
int elsewhere(int n);
struct Shape { virtual int area() const = 0; };
int counter;
int host_only(int n) { if (!sycl::ext::falx::is_device()) return gather(n) + counter; return n; }
int twice(int (*f)(int), int n) { return f(f(n)); }
void launch(sycl::queue &q, int *p, Shape *shape, int (*f)(int)) {
  q.single_task<class Allocates>([=] { *p = gather(*p); });
  q.single_task<class Throws>([=] { *p = checked(*p); });
  q.single_task<class Recurses>([=] { *p = fibonacci(*p); });
  q.single_task<class Undefined>([=] { *p = elsewhere(*p); });
  q.single_task<class Virtual>([=] { *p = shape->area(); });
  q.single_task<class Indirect>([=] { *p = twice(f, *p); });
  q.single_task<class Global>([=] { *p = counter; });
  q.single_task<class Assembly>([=] { asm volatile("rdtsc" : "=a"(*p) : : "edx"); });
  q.single_task<class Extended>([=] { *p = *p * 1.1L; });
  q.single_task<class Elastic>([=] { int a[*p]; for (int &x : a) x = p[1]++; *p = a[p[2]]; });
  q.single_task<class Fine>([=] { *p = twice(host_only, *p); });
}
"#;

#[test]
fn each_kind_is_named_with_the_way_there_and_a_remedy() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.cpp", SOURCE);
    let report = sandbox.cxx().args(["-w", "-O2", "-c", "bad.cpp"]).fails().stderr;
    let expected: [(_, &[_]); 10] = [
        (
            "`Allocates` calls `operator new`",
            &["bad.cpp:12", "bad.cpp:3", "gather(int)", "malloc_device"],
        ),
        ("`Throws` throws an exception", &["bad.cpp:13", "bad.cpp:4", "checked(int)"]),
        ("`Recurses` calls the recursive", &["bad.cpp:14", "fibonacci(int)"]),
        ("`Undefined` calls `elsewhere(int)`", &["bad.cpp:15", "SYCL_EXTERNAL"]),
        ("`Virtual` makes a virtual call", &["bad.cpp:16"]),
        ("`Indirect` makes a virtual call or calls through", &["bad.cpp:17", "bad.cpp:10"]),
        ("`Global` uses the host's variable `counter`", &["bad.cpp:18", "constexpr"]),
        ("`Assembly` uses inline assembly", &["bad.cpp:19", "is_device"]),
        ("`Extended` computes with `long double`", &["bad.cpp:20"]),
        ("`Elastic` has an array whose size", &["bad.cpp:21"]),
    ];
    let errors: Vec<_> = report.split("error: kernel ").skip(1).collect();
    assert_eq!(errors.len(), expected.len(), "{report}");
    for (start, details) in expected {
        let error = errors.iter().find(|error| error.starts_with(start));
        let error = error.unwrap_or_else(|| panic!("no {start} in {report}"));
        assert!(details.iter().chain(&["help: "]).all(|detail| error.contains(detail)), "{error}");
    }
    assert!(!sandbox.path("bad.o").exists());
}

#[test]
fn a_capture_by_reference_is_refused_however_deep_it_lies() {
    let sandbox = Sandbox::new();
    let source = "#include <sycl/sycl.hpp>
        void launch(sycl::queue &q, int *p, int n) {
          q.single_task<class Direct>([&] { *p = 1; });
          auto inner = [&n] { return n; };
          q.parallel_for<class Nested>(8, sycl::reduction(p, sycl::plus<>()),
                                       [=](sycl::id<1>, auto &sum) { sum += inner(); });
          q.single_task<class Fine>([=] { [&] { *p = n; }(); });
        }";
    sandbox.write("a.cpp", source);
    let report = sandbox.cxx().args(["-c", "a.cpp"]).fails();
    let report = report.says("`Direct` captures a variable by reference").says("a.cpp:3");
    assert!(!report.says("`Nested` captures").says("a.cpp:4").stderr.contains("Fine"));
}

#[test]
fn a_closure_past_the_limit_is_refused() {
    let sandbox = Sandbox::new();
    let source = "#include <sycl/sycl.hpp>
        void launch(sycl::queue &q, char *p, const std::array<char, SIZE> &big) {
          q.single_task<class Big>([=] { *p = big[*p]; });
        }";
    sandbox.write("big.cpp", source);
    let compile = |options: &[&str]| sandbox.cxx().args(["-c", "big.cpp"]).args(options).fails();
    compile(&["-DSIZE=2000000"]).says("kernel `Big` captures 2000008 bytes").says("1048576");
    compile(&["-DSIZE=40000", "-fsycl-targets=cuda"]).says("limit on NVIDIA GPUs is 32000");
}
