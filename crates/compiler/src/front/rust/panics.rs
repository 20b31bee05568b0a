//! Turns panics into failed assertions, whose text says where and, as far as that is constant, why.

use super::{bytes, is_from, readable, text};
use crate::ir::{Builder, Builtin, Module, Opcode, Type, Value};

/// Whether this calls a function of the standard library that starts a panic.
pub fn is_panic(call: Value) -> bool {
    let Some(function) = call.callee().filter(|f| f.is_function() && f.is_declaration()) else {
        return false;
    };
    let name = readable(&function.name());
    let next = call.next().or_else(|| call.block().successors().first()?.first());
    (is_from(&name, &["core", "alloc"]) || name.starts_with("std::panicking::"))
        && next.is_some_and(|next| next.is(Opcode::LLVMUnreachable))
}

/// After inlining, so that each call has the location of the code that is to blame.
pub fn replace(module: &Module) {
    for call in
        module.declarations().into_iter().flat_map(Value::calls).filter(|&call| is_panic(call))
    {
        let (name, arguments) =
            (readable(&call.callee_name().unwrap_or_default()), call.arguments());
        let place = arguments.iter().rev().find_map(|&argument| location(argument)).or_else(|| {
            let own = call.inlining_chain().pop()?;
            Some(format!("{}:{}:{}", own.file, own.line, own.column))
        });
        let place = place.map_or(String::new(), |place| format!(" at {place}"));
        let message = format!("panicked{place}:\n{}", reason(&name, &arguments));
        let message = module.add_c_string(&message.replace('\0', "\\0"));
        Builder::before(call).builtin(Builtin::Fail, Type::void(), &[message]);
        call.replace(call.ty().poison());
    }
}

/// Reads a `core::panic::Location`: the file's address and length, the line and the column.
fn location(argument: Value) -> Option<String> {
    let content = Some(argument).filter(|argument| argument.is_variable())?.initializer()?;
    let numbers = content.member(1)?.as_byte_array()?;
    let (length, rest) = numbers.split_first_chunk()?;
    let (line, column) = rest.split_first_chunk()?;
    let (line, column) = (u32::from_le_bytes(*line), u32::from_le_bytes(column.try_into().ok()?));
    Some(format!("{}:{line}:{column}", text(content.member(0)?, i64::from_le_bytes(*length))?))
}

fn reason(function: &str, arguments: &[Value]) -> String {
    let last = function.rsplit("::").next().unwrap_or_default();
    let given = match *arguments {
        [start, second, ..] if last.ends_with("_fmt") => formatted(start, second),
        [start, length, ..] => length.as_int().and_then(|length| text(start, length)),
        _ => None,
    };
    let operation = last.strip_prefix("panic_const_").unwrap_or_default();
    given.unwrap_or_else(|| match (last, operation.split_once('_')) {
        ("panic_bounds_check", _) => "index out of bounds".into(),
        ("unwrap_failed", _) => "called `Option::unwrap()` on a `None` value".into(),
        ("assert_failed" | "assert_failed_inner", _) => {
            "an `assert_eq!` or `assert_ne!` failed".into()
        }
        _ if function.starts_with("core::slice::index") => {
            "a range is out of a slice's bounds".into()
        }
        (_, Some(("div" | "rem", "by_zero"))) => "attempt to divide by zero".into(),
        (_, Some((operation, "overflow"))) => format!("attempt to `{operation}` with overflow"),
        _ => format!("in `{function}`"),
    })
}

/// The text of `fmt::Arguments`, with `{}` for each value. The second word is twice the length of a
/// plain string, and one more. Otherwise the first is a template: runs of text after their lengths,
/// and placeholders whose bits say which options follow.
fn formatted(start: Value, second: Value) -> Option<String> {
    if second.operation() == Some(Opcode::LLVMIntToPtr) {
        return text(start, second.operand(0).as_int()? >> 1);
    }
    let (template, mut text) = (bytes(start)?, String::new());
    let mut rest = &template[..];
    loop {
        let &tag = rest.split_off_first()?;
        let length = match tag {
            0 => return Some(text),
            1..0x80 => tag.into(),
            0x80 => u16::from_le_bytes(rest.split_off(..2)?.try_into().ok()?).into(),
            _ => {
                rest.split_off(..usize::from(tag & 1) * 4 + (tag & 0xe).count_ones() as usize * 2)?;
                text += "{}";
                0
            }
        };
        text += str::from_utf8(rest.split_off(..length)?).ok()?;
    }
}
