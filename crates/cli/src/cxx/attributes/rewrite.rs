//! Turns the kernel attributes of a text into annotations, and keeps every line where it is.

use super::tokens;
use std::ops::Range;

const NAMESPACES: [&str; 3] = ["sycl", "intel", "cl"];

/// Each spelling with the attribute that it means. Those without one are advice that falx does
/// not need.
const SPELLINGS: [(&str, Option<&str>); 11] = [
    ("reqd_work_group_size", Some("reqd_work_group_size")),
    ("work_group_size_hint", Some("work_group_size_hint")),
    ("reqd_sub_group_size", Some("reqd_sub_group_size")),
    ("intel_reqd_sub_group_size", Some("reqd_sub_group_size")),
    ("device_has", Some("device_has")),
    ("vec_type_hint", Some("vec_type_hint")),
    ("kernel_args_restrict", None),
    ("sycl_explicit_simd", None),
    ("max_work_group_size", None),
    ("min_work_groups_per_cu", None),
    ("max_work_groups_per_mp", None),
];

/// A macro that stands for a kernel attribute.
pub struct Macro {
    name: String,
    /// Whether it leaves the `[[` and `]]` to its users.
    is_bare: bool,
}

/// The macros that a text defines as kernel attributes.
pub fn attribute_macros(text: &[u8]) -> Vec<Macro> {
    let Some(source) = Source::if_it_mentions(text, &[]) else { return Vec::new() };
    let defined = |hash: usize| {
        let body = source.macro_body(hash)?;
        let is_bare = !source.has(body, &["[", "["]);
        source.qualified(if is_bare { body } else { body + 2 })?;
        let name = String::from_utf8_lossy(&source.spelling(hash + 2..hash + 3)).into_owned();
        Some(Macro { name, is_bare })
    };
    (0..source.tokens.len()).filter_map(defined).collect()
}

/// The new text, or `None` if there is nothing to change.
pub fn as_annotations(text: &[u8], macros: &[Macro]) -> Option<Vec<u8>> {
    let source = Source::if_it_mentions(text, macros)?;
    let mut result = text.to_vec();
    let mut insertions = Vec::new();
    for at in 0..source.tokens.len() {
        if source.has(at, &["[", "["]) {
            insertions.extend(source.take_attributes(at, macros, &mut result));
        } else if let Some(body) = source.macro_body(at) {
            insertions.extend(source.take_bare_attribute(body, &mut result));
        } else if source.has(at, &["__has_cpp_attribute", "("]) {
            insertions.extend(source.take_query(at, &mut result));
        } else if macros.iter().any(|it| !it.is_bare && source.has(at, &[&it.name])) {
            insertions.extend(source.take_macro(at, &mut result));
        }
    }
    insertions.sort_by_key(|insertion| insertion.0);
    let mut whole = Vec::new();
    let mut copied = 0;
    for (at, addition) in insertions {
        whole.extend(result[copied..at].iter().chain(&addition));
        copied = at;
    }
    whole.extend(&result[copied..]);
    (whole != text).then_some(whole)
}

struct Source<'a> {
    text: &'a [u8],
    tokens: Vec<Range<usize>>,
    /// For each bracket, the one that it pairs with.
    partners: Vec<Option<usize>>,
}

impl<'a> Source<'a> {
    /// Few files have attributes, and looking for their names is far quicker than splitting.
    fn if_it_mentions(text: &'a [u8], macros: &[Macro]) -> Option<Self> {
        let mut names =
            SPELLINGS.iter().map(|(name, _)| *name).chain(macros.iter().map(|m| &*m.name));
        names.find(|name| memchr::memmem::find(text, name.as_bytes()).is_some())?;
        let tokens = tokens::split(text);
        let (mut partners, mut open) = (vec![None; tokens.len()], Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            match text[token.start] {
                b'(' | b'[' => open.push(at),
                b')' | b']' => {
                    partners[at] = open.pop().inspect(|&first| partners[first] = Some(at));
                }
                _ => {}
            }
        }
        Some(Self { text, tokens, partners })
    }

    fn has(&self, at: usize, words: &[&str]) -> bool {
        let is = |(word, at): (&&str, usize)| {
            self.tokens.get(at).is_some_and(|token| self.text[token.clone()] == *word.as_bytes())
        };
        words.iter().zip(at..).all(is)
    }

    /// Some tokens on one line.
    fn spelling(&self, tokens: Range<usize>) -> Vec<u8> {
        let mut line = Vec::new();
        for at in tokens {
            let is_apart = !line.is_empty() && self.tokens[at - 1].end != self.tokens[at].start;
            line.extend(
                is_apart.then_some(&b' ').into_iter().chain(&self.text[self.tokens[at].clone()]),
            );
        }
        line
    }

    fn blank(&self, tokens: Range<usize>, result: &mut [u8]) {
        self.tokens[tokens].iter().for_each(|token| result[token.clone()].fill(b' '));
    }

    /// The token after the name at `at` and its arguments, if it has any.
    fn end_of_macro(&self, at: usize) -> usize {
        let close = self.has(at + 1, &["("]).then(|| self.partners[at + 1]).flatten();
        close.unwrap_or(at) + 1
    }

    /// Where the body starts, if a macro is defined at `hash`.
    fn macro_body(&self, hash: usize) -> Option<usize> {
        self.has(hash, &["#", "define"]).then(|| self.end_of_macro(hash + 2))
    }

    fn is_namespace(&self, at: usize) -> bool {
        NAMESPACES.iter().any(|name| self.has(at, &[name]))
    }

    /// What the name at `at` means, if it is among the [`SPELLINGS`].
    fn meaning(&self, at: usize) -> Option<Option<&'static str>> {
        SPELLINGS.iter().find(|(spelling, _)| self.has(at, &[spelling])).map(|found| found.1)
    }

    /// The same for a name with its namespace.
    fn qualified(&self, at: usize) -> Option<Option<&'static str>> {
        (self.is_namespace(at) && self.has(at + 1, &[":", ":"])).then(|| self.meaning(at + 3))?
    }

    /// The annotation for the attribute whose name is at `name`. Advice has none.
    fn annotation_for(&self, name: usize) -> Option<Vec<u8>> {
        let (meaning, tokens) = (self.meaning(name)??, name + 2..self.end_of_macro(name) - 1);
        let arguments = match meaning {
            "vec_type_hint" => self.spelling(tokens),
            "device_has" => self.as_values(tokens, b"(long)"),
            _ => self.as_values(tokens, b"+"),
        };
        Some(annotation(meaning, &arguments))
    }

    /// Spells arguments with `conversion` before each that is a lone name. An annotation takes a
    /// variable as it is, so a lambda would have to capture it, and an object would not convert.
    fn as_values(&self, tokens: Range<usize>, conversion: &[u8]) -> Vec<u8> {
        let (mut line, mut copied) = (Vec::new(), tokens.start);
        // Commas after these may be those of a template or of a call.
        for at in tokens.clone().take_while(|&at| !self.has(at, &["<"]) && !self.has(at, &["("])) {
            let starts = at == tokens.start || self.has(at - 1, &[","]);
            let ends = at + 1 == tokens.end || self.has(at + 1, &[","]);
            if starts && ends && self.text[self.tokens[at].start].is_ascii_alphabetic() {
                line.extend(self.spelling(copied..at).iter().chain(conversion));
                copied = at;
            }
        }
        line.extend(self.spelling(copied..tokens.end));
        line
    }

    /// Replaces a kernel attribute that is the body of a macro.
    fn take_bare_attribute(&self, body: usize, result: &mut [u8]) -> Option<(usize, Vec<u8>)> {
        self.qualified(body)?;
        self.blank(body..self.end_of_macro(body + 3), result);
        Some((self.tokens[body].start, self.annotation_for(body + 3)?))
    }

    /// Answers the `__has_cpp_attribute` at `at`, if it asks about a kernel attribute.
    fn take_query(&self, at: usize, result: &mut [u8]) -> Option<(usize, Vec<u8>)> {
        self.qualified(at + 2)?;
        self.blank(at..self.end_of_macro(at), result);
        Some((self.tokens[at].start, b"1".to_vec()))
    }

    /// Moves the macro at `at` ahead of the lambda's specifiers that it follows, if it does.
    fn take_macro(&self, at: usize, result: &mut [u8]) -> Option<(usize, Vec<u8>)> {
        let place = self.lambda_specifiers(at).filter(|&place| place != at)?;
        let tokens = at..self.end_of_macro(at);
        self.blank(tokens.clone(), result);
        Some((self.tokens[place].start, [&self.spelling(tokens)[..], b" "].concat()))
    }

    /// Blanks out the kernel attributes of the `[[...]]` at `open`, and returns what to insert for
    /// them at which byte.
    fn take_attributes(
        &self,
        open: usize,
        macros: &[Macro],
        result: &mut [u8],
    ) -> Option<(usize, Vec<u8>)> {
        let close = self.partners[open + 1].filter(|&close| self.has(close, &["]", "]"]))?;
        let is_using = self.has(open + 2, &["using"]) && self.is_namespace(open + 3);

        let (mut annotations, mut has_others) = (Vec::new(), false);
        let mut start = open + if is_using { 5 } else { 2 };
        while start < close {
            let mut end = start;
            while end < close && !self.has(end, &[","]) {
                end = self.partners[end].unwrap_or(end).max(end) + 1;
            }
            let is_qualified = self.qualified(start).is_some();
            if is_qualified || is_using && self.meaning(start).is_some() {
                annotations.extend(self.annotation_for(if is_qualified {
                    start + 3
                } else {
                    start
                }));
                self.blank(start..end, result);
            } else if macros.iter().any(|it| it.is_bare && self.has(start, &[&it.name])) {
                annotations.push(self.spelling(start..end));
                self.blank(start..end, result);
            } else {
                has_others = true;
            }
            start = end + 1;
        }
        if !has_others && start > open + 2 {
            self.blank(open..close + 2, result);
        }

        let wrap = |before: &str, after: &str| -> Vec<u8> {
            let one = |text: &Vec<u8>| [before.as_bytes(), text, after.as_bytes()].concat();
            annotations.iter().flat_map(one).collect()
        };
        // Only the standard form may follow a function's name, and only GNU's its parameters.
        Some(if self.has(close + 2, &["("]) {
            (self.tokens[open].start, wrap("[[using clang: ", "]] "))
        } else {
            let place = self.lambda_specifiers(open).unwrap_or(open);
            (self.tokens[place].start, wrap("__attribute__((", ")) "))
        })
    }

    /// Where the specifiers start, if those of a lambda end at `at`. GNU attributes must come first.
    fn lambda_specifiers(&self, mut at: usize) -> Option<usize> {
        loop {
            let last = at.checked_sub(1)?;
            if ["noexcept", "constexpr", "mutable", "static"].iter().any(|w| self.has(last, &[w])) {
                at = last;
                continue;
            }
            let first = self.partners[last].filter(|&first| first < last)?;
            let follows = |word| first > 0 && self.has(first - 1, &[word]);
            if self.has(first, &["[", "["]) || follows("noexcept") {
                at = first;
            } else {
                return (self.has(first, &["["]) || follows("]") || follows(">")).then_some(at);
            }
        }
    }
}

/// The arguments start with a 1, because LLVM does not keep the members of a list of zeros apart.
fn annotation(name: &str, arguments: &[u8]) -> Vec<u8> {
    let (label, open, close) = match name {
        "vec_type_hint" => {
            let spelled = String::from_utf8_lossy(arguments);
            (format!("{name}:{}", spelled.replace(['"', '\\'], "")), ", sizeof(", ")")
        }
        _ => (name.to_owned(), if arguments.is_empty() { "" } else { ", " }, ""),
    };
    [format!("annotate(\"falx.{label}\", 1{open}").as_bytes(), arguments, close.as_bytes(), b")"]
        .concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn rewritten(text: &str) -> Option<String> {
        let text =
            String::from_utf8(as_annotations(text.as_bytes(), &attribute_macros(text.as_bytes()))?)
                .unwrap();
        let words: Vec<_> = text.split(' ').filter(|word| !word.is_empty()).collect();
        Some(
            words
                .join(" ")
                .replace("annotate(\"falx.device_has\", 1", "HAS(")
                .replace("(long)", "+"),
        )
    }

    #[test]
    fn each_place_gets_the_form_that_clang_takes_there() {
        let cases = [
            ("[]() [[sycl::device_has(a<1, 2>)]] {}", "[]() __attribute__((HAS(, a<1, 2>))) {}"),
            (
                "[]() noexcept(x) [[sycl::device_has()]] {",
                "[]() __attribute__((HAS())) noexcept(x) {",
            ),
            (
                "void f() noexcept [[sycl::device_has()]];",
                "void f() noexcept __attribute__((HAS())) ;",
            ),
            ("void f [[using sycl: device_has(a)]] ()", "void f [[using clang: HAS(, +a)]] ()"),
            ("[[a, sycl::device_has(b)]] int f", "__attribute__((HAS(, +b))) [[a, ]] int f"),
            ("[[intel::kernel_args_restrict]] {", "{"),
            ("#if __has_cpp_attribute(sycl::device_has) && A", "#if 1 && A"),
            (
                "#define M(a) sycl::device_has(a)\n[]() noexcept [[M(b)]] {",
                "#define M(a) HAS(, +a) \n[]() __attribute__((M(b))) noexcept {",
            ),
            (
                "#define M(a) [[cl::kernel_args_restrict]]\n[] mutable M(1) {",
                "#define M(a) \n[] M(1) mutable {",
            ),
            (
                "[[sycl::device_has(a, \\\r\nb)]] \\\r\n",
                "__attribute__((HAS(, +a,+b))) \\\r\n \\\r\n",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(rewritten(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn comments_literals_and_other_namespaces_stay() {
        let text = r#"// A
            /* A */ "\"A" R"x()" A)x" 1'0 '"' [[my::device_has()]] [[device_has]] [[]]"#;
        assert_eq!(rewritten(&text.replace('A', "[[sycl::device_has()]]")), None);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_is_survived(text in r#"(\[\[|\]\]|sycl::|device_has|using sycl:|noexcept|#define M|M|__has_cpp_attribute|/\*|R"|[\[\](),"'\\ \n]){0,40}"#) {
            as_annotations(text.as_bytes(), &attribute_macros(text.as_bytes()));
        }
    }
}
