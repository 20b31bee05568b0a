//! Symbols as people write them.

/// A symbol as the source spells it.
pub fn readable(symbol: &str) -> String {
    let plain = |name: String| name.replace("(anonymous namespace)::", "").replace("::_V1::", "::");
    demangle(symbol).map_or_else(|| symbol.to_owned(), plain)
}

fn demangle(symbol: &str) -> Option<String> {
    let symbol = Some(symbol).filter(|symbol| symbol.starts_with("_Z"))?;
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()
}
