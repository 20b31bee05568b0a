//! Says whether kernels are lowered for this processor and system. `Cargo.toml` has the same list.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(lowers_kernels)");
    let [arch, os] = ["ARCH", "OS"].map(|name| var(format!("CARGO_CFG_TARGET_{name}")).unwrap());
    if matches!((&*arch, &*os), ("x86_64", "linux" | "windows") | ("aarch64", "linux")) {
        println!("cargo::rustc-cfg=lowers_kernels");
    }
}
