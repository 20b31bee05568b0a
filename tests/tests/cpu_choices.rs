//! Every form that the CPU's compiler can give a kernel computes the same bits.

use falx_image::Isa;
use falx_tests::*;

#[test]
fn kernels_give_the_hosts_results_and_the_same_bits_with_every_choice() {
    let sandbox = Sandbox::new();
    sandbox.cxx().args(["-O1", "-o", "main"]).arg(support("cpu_choices.cpp")).succeeds();
    let digest = |isa: Isa, choices: &str| {
        let mut main = sandbox.command("./main");
        main.env("FALX_CPU_ISA", isa.name()).env("FALX_TUNE", choices).prints_ok().stderr
    };
    let best = best_isa();
    let mut runs = vec![(best, "lanes=1,defer=0")];
    // Both levels fuse, and these kernels call no maths function.
    runs.extend((best == Isa::Avx512).then_some((Isa::Avx2, "near=2,axis-order=0,tiles=0,team=0")));
    if slow().is_ok() {
        runs.extend([(best, "shuffle"), (best, "lanes=64,near=2"), (best, "lanes=4,near=0")]);
    }
    let expected = digest(best, "off");
    assert!(expected.starts_with("digest"), "{expected}");
    for (isa, choices) in runs {
        assert_eq!(digest(isa, choices), expected, "{choices} on {}", isa.name());
    }
}
