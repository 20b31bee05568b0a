//! Turns C's `printf` into OpenCL's, whose format and strings must be literals.
//!
//! Where either is chosen at run time, the kernel compares it with each literal that it may be.

use super::Refusal;
use super::instruction::Instruction;
use crate::ir::{Builder, Builtin, IntPredicate::LLVMIntULT, Module, Opcode, Type, Value, flow};
use falx_image::spirv::Features;
use std::collections::HashSet;

/// How many forms of one call there may be, for the strings that its `%s` may stand for.
const MAX_FORMS: usize = 64;

/// A part of a format.
#[derive(Clone, Debug, PartialEq)]
enum Piece {
    /// With each `%` doubled.
    Text(String),
    Conversion(Conversion),
}

#[derive(Clone, Debug, PartialEq)]
struct Conversion {
    flags: String,
    width: String,
    /// Without its point.
    precision: Option<String>,
    /// As OpenCL spells it.
    length: &'static str,
    letter: char,
}

pub fn expand(module: &Module, features: Features) -> Result<(), Refusal> {
    // First the arguments are unpacked, so that the optimiser shows which are constants.
    let mut formats = Vec::new();
    for call in module.calls_of(Builtin::Vprintf) {
        let (format, packed) = (call.operand(0), call.operand(1));
        let literals = literals(format);
        if literals.is_empty() {
            let help = "OpenCL takes only string literals there; use one, or a sycl::stream";
            return Err(Refusal::new("calls `printf` with a format that it computes", help));
        }
        for (literal, text) in literals {
            let pieces = parse(&text, module.long_bits())?;
            flow::before(call, |b| {
                flow::when(b, b.equal(format, literal), || {
                    let name = format!("falx.print.{}", formats.len());
                    let narrow = |value: Value| match value.ty() == Type::double()
                        && features.contains(Features::PRINTS_FLOATS)
                    {
                        true => b.cast(Opcode::LLVMFPTrunc, value, Type::float()),
                        false => value,
                    };
                    let values: Vec<_> =
                        unpack(module, b, packed, &pieces).into_iter().map(narrow).collect();
                    b.call_named(&name, Type::void(), &values);
                });
            });
            formats.push(pieces);
        }
        call.replace(Value::i32(0));
    }
    if !formats.is_empty() {
        module.run("function(sroa,instcombine)");
    }
    for (number, pieces) in formats.iter().enumerate() {
        for call in module.calls(&format!("falx.print.{number}")) {
            let line = Line::default();
            flow::before(call, |b| line.print(b, pieces, &call.arguments(), MAX_FORMS))?;
            call.erase();
        }
    }
    Ok(())
}

/// The string literals that `pointer` may come from, with their texts.
fn literals(pointer: Value) -> Vec<(Value, String)> {
    use Opcode::*;
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![pointer]);
    while let Some(value) = pending.pop() {
        match (value.as_c_string(), value.opcode()) {
            _ if !seen.insert(value) => {}
            (Some(text), _) => found.push((value, text)),
            (_, Some(LLVMLoad)) => {
                let table = value.operand(0).origin();
                pending.extend(Some(table).filter(|table| table.is_variable()));
            }
            (_, Some(LLVMPHI | LLVMSelect)) => pending.extend(value.operands()),
            _ if value.is_variable() && value.initializer().is_some_and(Value::is_blank) => {
                found.push((value, String::new()));
            }
            _ if value.is_constant() && value.operation().is_none() => {
                pending.extend(value.operands());
            }
            _ => {}
        }
    }
    found
}

fn parse(format: &str, long_bits: u32) -> Result<Vec<Piece>, Refusal> {
    let (mut pieces, mut rest) = (Vec::new(), format);
    while let Some((text, after)) = rest.split_once('%') {
        pieces.push(Piece::Text(text.to_owned()));
        rest = after;
        let mut take = |letters: &str| {
            let (taken, after) =
                rest.split_at(rest.len() - rest.trim_start_matches(|c| letters.contains(c)).len());
            rest = after;
            taken.to_owned()
        };
        let (flags, width) = (take("-+ #0"), take("0123456789*"));
        let precision = (!take(".").is_empty()).then(|| take("0123456789*"));
        let length = match take("hljzt").as_str() {
            "hh" => "hh",
            "h" => "h",
            "" => "",
            "l" if long_bits == 32 => "",
            _ => "l",
        };
        let letter = rest.chars().next().filter(|&letter| "%diouxXcfFeEgGaAsp".contains(letter));
        let letter = letter.ok_or_else(|| {
            let deed =
                format!("calls `printf` with the format {format:?}, which OpenCL cannot print");
            Refusal::new(deed, "use the conversions d, i, o, u, x, c, f, e, g, a, s and p")
        })?;
        rest = &rest[1..];
        let length = if "diouxX".contains(letter) { length } else { "" };
        pieces.push(match letter {
            '%' => Piece::Text("%%".into()),
            _ => Piece::Conversion(Conversion { flags, width, precision, length, letter }),
        });
    }
    pieces.push(Piece::Text(rest.to_owned()));
    Ok(pieces)
}

impl Conversion {
    /// The types of the arguments that it takes.
    fn types(&self) -> Vec<Type> {
        let stars = [Some(&self.width), self.precision.as_ref()].into_iter().flatten();
        let value = match self.letter {
            's' => Type::pointer(),
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => Type::double(),
            _ => Type::int(if self.length == "l" || self.letter == 'p' { 64 } else { 32 }),
        };
        stars.filter(|number| *number == "*").map(|_| Type::int(32)).chain([value]).collect()
    }

    /// What it prints for a string, as part of a format.
    fn apply(&self, text: &str) -> String {
        let most = self.precision.as_ref().map_or(usize::MAX, |digits| digits.parse().unwrap_or(0));
        let text = String::from_utf8_lossy(&text.as_bytes()[..text.len().min(most)]);
        let width = self.width.trim_start_matches('-').parse().unwrap_or(0usize);
        let padding = " ".repeat(width.saturating_sub(text.len()));
        let is_left = self.flags.contains('-') || self.width.starts_with('-');
        let text = text.replace('%', "%%");
        if is_left { text + &padding } else { padding + &text }
    }
}

/// Loads the arguments from where the outliner has packed them.
fn unpack(module: &Module, b: &Builder, packed: Value, pieces: &[Piece]) -> Vec<Value> {
    let types = pieces.iter().flat_map(|piece| match piece {
        Piece::Conversion(conversion) => conversion.types(),
        Piece::Text(_) => Vec::new(),
    });
    let mut end = 0u64;
    let load = |ty: Type| {
        let offset = end.next_multiple_of(module.size_of(ty));
        end = offset + module.size_of(ty);
        b.load(ty, b.offset(packed, Value::i64(offset)))
    };
    types.map(load).collect()
}

/// What has been gathered for one call of OpenCL's `printf`, whose output stays in one piece.
#[derive(Clone, Default)]
struct Line {
    format: String,
    values: Vec<Value>,
}

impl Line {
    fn flush(&mut self, b: &Builder) {
        let Self { format, values } = std::mem::take(self);
        if !format.is_empty() {
            Instruction::Print(format).call(b, Type::int(32), &values);
        }
    }

    /// Adds `pieces` and prints the whole, in at most `forms` different calls.
    fn print(
        mut self,
        b: &Builder,
        pieces: &[Piece],
        mut values: &[Value],
        forms: usize,
    ) -> Result<(), Refusal> {
        for (index, piece) in pieces.iter().enumerate() {
            let mut conversion = match piece {
                Piece::Text(text) => {
                    self.format += text;
                    continue;
                }
                Piece::Conversion(conversion) => conversion.clone(),
            };
            let mut next = || *values.split_off_first().expect("the call has a value for each");
            if conversion.width == "*" {
                conversion.width = next().as_int().ok_or_else(computed_width)?.to_string();
            }
            let precision = match conversion.precision.as_deref() {
                Some("*") => Some(next()),
                digits => digits.map(|digits| Value::i32(digits.parse().unwrap_or(0))),
            };
            let is_known = precision.is_none_or(|precision| precision.as_int().is_some());
            let digits = precision.and_then(Value::as_int).filter(|&digits| digits >= 0);
            conversion.precision = digits.map(|digits| digits.to_string());
            let value = next();

            let Conversion { flags, width, precision: digits, length, letter } = &conversion;
            if *letter != 's' {
                let digits = digits.as_ref().map(|digits| format!(".{digits}")).unwrap_or_default();
                let (hex, tail) = if *letter == 'p' {
                    ("#", "lx".into())
                } else {
                    ("", format!("{length}{letter}"))
                };
                self.format += &format!("%{hex}{flags}{width}{digits}{tail}");
                self.values.push(is_known.then_some(value).ok_or_else(computed_width)?);
            } else if let Some(text) = value.as_c_string().filter(|_| is_known) {
                self.format += &conversion.apply(&text);
            } else {
                let literals = Some(literals(value)).filter(|all| is_known && all.len() < forms);
                let (literals, done) = (literals.unwrap_or_default(), b.new_block());
                let (rest, forms) = (&pieces[index + 1..], forms / (literals.len() + 1));
                for (literal, text) in literals {
                    let [found, other] = [(); 2].map(|()| b.new_block());
                    b.branch(b.equal(value, literal), found, other);
                    b.move_to(found);
                    let format = self.format.clone() + &conversion.apply(&text);
                    Self { format, ..self.clone() }.print(b, rest, values, forms)?;
                    b.jump(done);
                    b.move_to(other);
                }
                self.flush(b);
                print_by_character(b, value, precision, &conversion);
                self.print(b, rest, values, forms)?;
                b.jump(done);
                b.move_to(done);
                return Ok(());
            }
        }
        self.flush(b);
        Ok(())
    }
}

fn computed_width() -> Refusal {
    let deed = "calls `printf` with a `*` whose value it computes, which OpenCL cannot print";
    Refusal::new(deed, "write the width and the precision into the format, or use a sycl::stream")
}

fn print_by_character(b: &Builder, text: Value, precision: Option<Value>, conversion: &Conversion) {
    let (int, one) = (Type::int(32), Value::i32(1));
    let at = |index| b.resize(b.load(Type::int(8), b.offset(text, index)), int);
    let most = precision.unwrap_or(Value::i32(u32::MAX));
    let [past] = flow::iterate(b, [Value::i32(0)], |[index]| {
        let goes_on = || Some(b.not(b.equal(at(index), Value::i32(0))));
        let again =
            b.choose(b.compare(LLVMIntULT, index, most), goes_on, || Some(Value::bool(false)));
        ([b.add(index, one)], again.expect("both arms have a value"))
    });
    let length = b.sub(past, one);
    let width = Value::i32(conversion.width.trim_start_matches('-').parse().unwrap_or(0));
    let pad = || {
        let blank = |_| _ = Instruction::Print(" ".into()).call(b, int, &[]);
        flow::count_to(b, b.intrinsic("usub.sat", &[width, length]), blank);
    };
    let is_left = conversion.flags.contains('-') || conversion.width.starts_with('-');
    (!is_left).then(pad);
    flow::count_to(b, length, |index| {
        _ = Instruction::Print("%c".into()).call(b, int, &[at(index)])
    });
    is_left.then(pad);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conversions(format: &str, long_bits: u32) -> Vec<Conversion> {
        let pieces = parse(format, long_bits).ok().unwrap().into_iter();
        pieces
            .filter_map(|piece| if let Piece::Conversion(c) = piece { Some(c) } else { None })
            .collect()
    }

    #[test]
    fn lengths_are_spelled_as_opencl_wants_them() {
        let lengths =
            |bits| conversions("%ld %lld %zu %hhx %lf %%", bits).into_iter().map(|c| c.length);
        assert!(lengths(64).eq(["l", "l", "l", "hh", ""]));
        assert!(lengths(32).eq(["", "l", "l", "hh", ""]));
    }

    #[test]
    fn a_literal_is_cut_padded_and_escaped() {
        let applied = conversions("%5.2s%-4s", 64).into_iter().map(|c| c.apply("%ab"));
        assert!(applied.eq(["   %%a", "%%ab "]));
    }

    #[test]
    fn a_format_that_opencl_cannot_print_is_refused() {
        for format in ["%n", "%Lf", "50%", "%é"] {
            assert!(parse(format, 64).is_err_and(|refusal| refusal.deed.contains(format)));
        }
    }
}
