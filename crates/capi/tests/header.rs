//! `include/falx/falx.h` is generated from this crate.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut generated = Vec::new();
    bindings.generate().unwrap().write(&mut generated);

    let header = root.join("../../include/falx/falx.h");
    if std::env::var_os("FALX_BLESS").is_some() {
        std::fs::write(&header, &generated).unwrap();
    }
    let current = std::fs::read(header).unwrap() == generated;
    assert!(current, "run `FALX_BLESS=1 cargo test -p falx-capi` to generate the header again");
}
