//! Compiles the device library to IR, once for each way in which a host passes its arguments, and
//! links LLVM into this crate's tests. A program that uses the crate links LLVM itself.

use std::{env, fs, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=device_library");
    let llvm = falx_llvm::Llvm::for_build();
    for argument in llvm.link_shared() {
        println!("cargo::rustc-link-arg={argument}");
    }
    let clang = llvm.clang;
    let folder = env::var_os("OUT_DIR").expect("Cargo sets it");
    for (name, triple) in [
        ("linux", "x86_64-linux-gnu"),
        ("windows", "x86_64-w64-mingw32"),
        ("arm", "aarch64-linux-gnu"),
    ] {
        let compiled = Command::new(&clang)
            .args([
                "--no-default-config",
                "-target",
                triple,
                "-std=c++17",
                "-nostdinc",
                "-fno-exceptions",
            ])
            .args(["-O1", "-Xclang", "-disable-llvm-passes", "-fno-strict-aliasing"])
            .args(["-fno-math-errno", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"])
            .args(["-S", "-emit-llvm", "device_library/all.cpp", "-o", "-"])
            .output()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", clang.display()));
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
        // Its module flags could conflict with those that a user's options set.
        let text = String::from_utf8_lossy(&compiled.stdout);
        let kept: String =
            text.split_inclusive('\n').filter(|l| !l.starts_with("!llvm.")).collect();
        fs::write(Path::new(&folder).join(name).with_extension("ll"), kept).expect("a new file");
    }
}
