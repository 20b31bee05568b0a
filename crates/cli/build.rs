//! Links LLVM into the programs that use it, and records which clang belongs to it.

use falx_llvm::{Llvm, PACKAGED};
use std::env;

fn main() {
    let llvm = Llvm::for_build();
    let clang = env::var_os(PACKAGED).map_or(llvm.clang.display().to_string(), |_| String::new());
    println!("cargo::rustc-env=FALX_LLVM_RELEASE={}", llvm.release);
    println!("cargo::rustc-env=FALX_BUILT_WITH_CLANG={clang}");

    if env::var_os(PACKAGED).is_some() {
        // A conda environment has GCC's runtime there.
        println!("cargo::rustc-link-arg-bin=falx=-Wl,-rpath,$ORIGIN/../lib");
    }

    // With LLVM inside it, `falx-jit` starts sooner, and `falx deploy` can take it along.
    let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    let inside = (is_release || env::var_os(PACKAGED).is_some()).then(|| llvm.link_static());
    for (program, arguments) in [
        ("falx-cxx", llvm.link_shared()),
        ("cargo-falx", llvm.link_shared()),
        ("falx-jit", inside.flatten().unwrap_or_else(|| llvm.link_shared())),
    ] {
        for argument in arguments {
            println!("cargo::rustc-link-arg-bin={program}={argument}");
        }
    }
}
