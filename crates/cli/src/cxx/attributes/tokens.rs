//! Splits C++ into words, literals and single marks, without preprocessing it.

use std::ops::Range;

/// The places of the tokens. Comments, spaces and backslashes are between them.
pub fn split(text: &[u8]) -> Vec<Range<usize>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let rest = &text[at..];
        let (length, is_token) = match rest {
            [b'/', b'/', ..] => (through(rest, 2, b"\n"), false),
            [b'/', b'*', ..] => (through(rest, 2, b"*/"), false),
            [b'"' | b'\'', ..] => (quoted(rest), true),
            [first, ..] if is_in_word(*first) => (word(rest), true),
            _ => (1, rest[0] != b'\\' && !rest[0].is_ascii_whitespace()),
        };
        tokens.extend(is_token.then_some(at..at + length));
        at += length;
    }
    tokens
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The length up to the end of the first `mark` at or after `from`.
fn through(text: &[u8], from: usize, mark: &[u8]) -> usize {
    let found = text[from..].windows(mark.len()).position(|window| window == mark);
    found.map_or(text.len(), |at| from + at + mark.len())
}

/// The length of a literal. A lone quote, as in the text of an `#error`, ends with its line.
fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] && text[at] != b'\n' {
        at += match text[at..] {
            [b'\\', b'\r', ..] => 3,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    (at + 1).min(text.len())
}

/// The length of an identifier, a number or a raw string.
fn word(text: &[u8]) -> usize {
    let continues = |&byte: &u8| is_in_word(byte) || byte == b'\'' && text[0].is_ascii_digit();
    let length = text.iter().take_while(|byte| continues(byte)).count();
    let is_raw = matches!(&text[..length], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
    if !is_raw || text.get(length) != Some(&b'"') {
        return length;
    }
    let delimiter = text[length + 1..].split(|&byte| byte == b'(').next().unwrap_or_default();
    through(text, length, &[b")", delimiter, b"\""].concat())
}
