//! Links `libfalx.so` so that it is never unmapped, and binds its imports before any thread runs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libfalx.so,-z,nodelete,-z,now");
    }
}
