//! What a release has compiled works with every later one. The objects are for x86-64.

#![cfg(target_arch = "x86_64")]

use falx_tests::*;

#[test]
fn an_object_of_each_released_format_links_and_runs() {
    let files = entries(&repository().join("tests/released"));
    let objects: Vec<_> =
        files.iter().filter(|file| file.extension() == Some("o".as_ref())).collect();
    assert!(!objects.is_empty());
    for object in objects {
        let sandbox = Sandbox::new();
        sandbox.cxx().arg(object).succeeds();
        let mut precompiled = sandbox.command("./a.out");
        precompiled.env("FALX_JIT", sandbox.path("absent")).prints_ok().says("root 33.0");
        // No precompiled kernel has this width, so each is lowered from its bitcode.
        let mut lowered = sandbox.command("./a.out");
        lowered.env("ONEAPI_DEVICE_SELECTOR", "cpu:*").env("FALX_CPU_LANES", "4");
        lowered.prints_ok().says("root 33.0");
    }
}

#[test]
fn a_released_object_runs_beside_a_new_one() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "new.cpp",
        r#"#include <sycl/sycl.hpp>
        static const int printed = [] {
          sycl::queue q;
          int *value = sycl::malloc_shared<int>(1, q);
          q.submit([&](sycl::handler &h) { h.single_task([=] { *value = 7; }); }).wait();
          return std::printf("new %d\n", *value);
        }();"#,
    );
    sandbox.cxx().arg(repository().join("tests/released/v2.o")).arg("new.cpp").succeeds();
    sandbox.command("./a.out").prints_ok().says("new 7").says("root 33.0");
}
