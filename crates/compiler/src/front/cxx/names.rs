//! C++ names, for people to read.

pub use crate::ir::demangle::readable;

/// The kernel name `Name`, from the symbol of `kernel_name<Name>`.
pub fn kernel(tag: &str) -> String {
    let tag = readable(tag);
    let argument = tag.split_once('<').and_then(|(_, rest)| rest.rsplit_once('>'));
    let name = argument.map_or(&*tag, |(name, _)| name.trim());
    // A class that is declared where the kernel is launched needs no more than its own name.
    let local = name.rsplit_once("::").map(|(_, last)| last).filter(|last| {
        name.contains('(') && last.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    });
    local.map_or_else(|| brief(name), str::to_owned)
}

/// Shortens a long name by eliding template arguments and parameters, the deepest first. A lambda
/// has no name of its own, so it is called after the function that it is written in.
pub fn brief(name: &str) -> String {
    const COMFORTABLE: usize = 90;
    let outline = elide(name, 0);
    if let Some(end) = ["::{lambda", "::$_"].iter().filter_map(|mark| outline.find(mark)).min() {
        return format!("lambda in {}", outline[..end].split('(').next().unwrap_or_default());
    }
    let mut candidates = [usize::MAX, 3, 2, 1].into_iter().map(|depth| elide(name, depth));
    candidates.find(|name| name.len() <= COMFORTABLE).unwrap_or(outline)
}

/// Drops what lies within more than `kept` pairs of brackets.
fn elide(name: &str, kept: usize) -> String {
    let mut short = String::new();
    let mut depth = 0usize;
    for (at, letter) in name.char_indices() {
        let in_operator = name[..at].trim_end_matches(['<', '>', '-']).ends_with("operator");
        let opens = letter == '(' || letter == '<' && !in_operator;
        if letter == ')' || letter == '>' && !in_operator {
            depth = depth.saturating_sub(1);
        }
        if depth <= kept {
            short.push(letter);
        } else if short.ends_with(['<', '(']) {
            short.push_str("...");
        }
        depth += usize::from(opens);
    }
    short
}

/// Whether a function is part of the SYCL headers.
pub fn is_sycl(symbol: &str) -> bool {
    outermost_name(symbol).is_some_and(|rest| rest.starts_with("4sycl"))
}

/// Whether it is part of the C++ standard library.
pub fn is_std(symbol: &str) -> bool {
    outermost_name(symbol)
        .is_some_and(|rest| rest.starts_with("St") || rest.starts_with("9__gnu_cxx"))
}

fn outermost_name(symbol: &str) -> Option<&str> {
    Some(symbol.strip_prefix("_Z")?.trim_start_matches(['Z', 'N', 'K', 'R', 'O']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_called_by_its_name_type() {
        assert_eq!(kernel("_ZN4sycl6detail7builtin11kernel_nameI4BlurEEvv"), "Blur");
        assert_eq!(kernel("_ZN4sycl6detail7builtin11kernel_nameI5ScaleIiEEEvv"), "Scale<int>");
        assert_eq!(kernel("_ZN4sycl6detail7builtin11kernel_nameIZ3runiE4BlurEEvv"), "Blur");
    }

    #[test]
    fn a_lambda_is_called_after_its_function() {
        let tag =
            "_ZN4sycl6detail7builtin11kernel_nameIZZN12_GLOBAL__N_14blurEiENK3$_0clEvEUlvE_EEvv";
        assert_eq!(kernel(tag), "lambda in blur");
    }

    #[test]
    fn elision_keeps_operators_whole() {
        assert_eq!(elide("a<b<c>, d>::operator<<(e<f>)", 1), "a<b<...>, d>::operator<<(e<...>)");
        assert_eq!(elide("a<b>::operator()(int)", 0), "a<...>::operator()(...)");
    }

    #[test]
    fn c_names_are_not_mistaken_for_mangled_types() {
        assert_eq!(readable("i"), "i");
    }
}
