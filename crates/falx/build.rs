//! Declares the setting that `cargo falx` builds this crate with.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(falx_devices)");
}
