//! What a release has compiled works with every later one.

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
