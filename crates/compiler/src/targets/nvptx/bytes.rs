//! Finds the instructions on the four bytes of a word, `dp4a` and `prmt`, in plain arithmetic.
//!
//! By now LLVM has taken each word apart in its own way, and has moved masks into the single bytes.
//! So this does not match a pattern: it asks where the lowest byte of each value comes from.

use crate::ir::{Builder, Opcode, Opcode::*, Type, Value};
use crate::passes::Context;

/// How far it looks into the computation of a byte.
const DEEPEST: u32 = 6;
/// The selector of `prmt` that joins the lower halves of two words.
const LOW_HALVES: u32 = 0x5410;

/// Tells whether it has found any.
pub fn combine(context: &Context) -> bool {
    let mut has_found = false;
    let is_root = |value: &Value, opcode| {
        let feeds_another = matches!(value.users()[..], [user] if user.is(opcode));
        value.is(opcode) && value.ty() == Type::int(32) && !feeds_another
    };
    for value in context.work_item().instructions() {
        let new = match value.opcode() {
            Some(LLVMAdd) if is_root(&value, LLVMAdd) => dot_products(value),
            Some(LLVMOr) if is_root(&value, LLVMOr) => permutation(value),
            _ => None,
        };
        has_found |= new.inspect(|&new| value.replace_uses(new)).is_some();
    }
    has_found
}

/// The operands of a tree of one associative operation, whose inner results nothing else uses.
fn leaves(root: Value, opcode: Opcode) -> Vec<Value> {
    let (mut pending, mut leaves) = (root.operands(), Vec::new());
    while let Some(value) = pending.pop() {
        if value.is(opcode) && value.users().len() == 1 && value.block() == root.block() {
            pending.extend(value.operands());
        } else {
            leaves.push(value);
        }
    }
    leaves
}

fn constant(instruction: Value) -> Option<u32> {
    instruction.operand(1).as_int()?.try_into().ok()
}

/// Eight bits of an integer, from bit `shift` on, of which those outside `mask` are cleared.
#[derive(Clone, Copy)]
struct Byte {
    of: Value,
    shift: i64,
    mask: u8,
}

/// The eight bits of `number` from `shift` on.
fn window(number: u64, shift: i64) -> u8 {
    (u128::from(number) << 8).checked_shr((shift + 8) as u32).unwrap_or(0) as u8
}

/// All the bits of an integer type.
fn ones(ty: Type) -> u64 {
    u64::MAX >> 64u32.saturating_sub(ty.bits())
}

impl Byte {
    fn at(of: Value, shift: i64) -> Self {
        Self { of, shift, mask: window(ones(of.ty()), shift) }
    }

    /// The same bits before the last instruction, if that only moves or clears them.
    fn earlier(self) -> Option<Self> {
        let Self { of, shift, mask } = self;
        let moved = |from: Value, by: i64| {
            let fits = from.ty().is_int() && from.ty().bits() <= 64;
            let byte = fits.then(|| Self::at(from, shift + by))?;
            Some(Self { mask: byte.mask & mask, ..byte })
        };
        let lacks_sign = |byte: &Self| byte.mask == mask;
        let distance = || constant(of).map(i64::from);
        match of.opcode()? {
            LLVMZExt | LLVMTrunc => moved(of.operand(0), 0),
            LLVMSExt => moved(of.operand(0), 0).filter(lacks_sign),
            LLVMLShr => moved(of.operand(0), distance()?),
            LLVMAShr => moved(of.operand(0), distance()?).filter(lacks_sign),
            LLVMShl => moved(of.operand(0), -distance()?),
            LLVMAnd => {
                let kept = window(of.operand(1).as_int()? as u64, shift);
                Some(Self { of: of.operand(0), shift, mask: mask & kept })
            }
            LLVMExtractElement if of.operand(0).is(LLVMBitCast) => {
                moved(of.operand(0).operand(0), distance()? * i64::from(of.ty().bits()))
            }
            _ => None,
        }
    }

    fn trail(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |byte| byte.earlier())
    }

    fn traced(self) -> Self {
        self.trail().last().unwrap_or(self)
    }

    fn is_bitwise(self) -> bool {
        matches!(self.of.opcode(), Some(LLVMAnd | LLVMOr | LLVMXor))
    }

    /// The same of an operand of a bitwise operation.
    fn of_operand(self, index: usize) -> Self {
        Self { of: self.of.operand(index), ..self }.traced()
    }

    /// The first byte that it depends on, by which the bytes of one word are recognised.
    fn origin(self) -> (Value, i64) {
        let deeper = |byte: &Self| byte.is_bitwise().then(|| byte.of_operand(0));
        let first =
            std::iter::successors(Some(self.traced()), deeper).take(DEEPEST as usize).last();
        first.map_or((self.of, self.shift), |byte| (byte.of, byte.shift))
    }

    /// A word that starts with it, but for its mask.
    fn word(self, b: &Builder) -> Value {
        let (long, int) = (Type::int(64), Type::int(32));
        let opcode = if self.shift < 0 { LLVMShl } else { LLVMLShr };
        let distance = long.constant(self.shift.abs().min(63));
        b.resize(b.binary(opcode, b.resize(self.of, long), distance), int)
    }
}

/// Whether an integer is sure to be its lowest byte, extended with zeros or with its sign.
fn fits(value: Value, signed: bool) -> bool {
    let has_sign = match value.opcode() {
        Some(LLVMSExt) => value.operand(0).ty().bits() <= 8 || fits(value.operand(0), true),
        Some(LLVMAShr) => constant(value).is_some_and(|shift| shift + 8 >= value.ty().bits()),
        _ => false,
    };
    signed && has_sign || possible_bits(value, DEEPEST) < if signed { 128 } else { 256 }
}

/// The word of four bytes, if it can be computed for all of them at once.
fn whole_word(b: &Builder, bytes: [Byte; 4], depth: u32) -> Option<Value> {
    let bytes = bytes.map(Byte::traced);
    let (first, join) = (bytes[0], |bytes| Value::i32(u32::from_le_bytes(bytes)));
    let numbers = bytes.map(|it| Some(window(it.of.as_int()? as u64, it.shift) & it.mask));
    if let [Some(w), Some(x), Some(y), Some(z)] = numbers {
        return Some(join([w, x, y, z]));
    }
    let follows =
        |at: usize| bytes[at].of == bytes[at - 1].of && bytes[at].shift == bytes[at - 1].shift + 8;
    // A word that is aligned to two bytes has been loaded in halves.
    if follows(1) && follows(3) {
        let (low, high) = (first.word(b), || bytes[2].word(b));
        let word = if follows(2) { low } else { permute(b, low, high(), Value::i32(LOW_HALVES)) };
        return Some(b.and(word, join(bytes.map(|it| it.mask))));
    }
    let is_alike = bytes.iter().all(|it| it.of.opcode() == first.of.opcode());
    let opcode = first.of.opcode().filter(|_| depth > 0 && first.is_bitwise() && is_alike)?;
    let side = |index| whole_word(b, bytes.map(|it| it.of_operand(index)), depth - 1);
    Some(b.binary(opcode, side(0)?, side(1)?))
}

/// `prmt`: each digit of `selector` picks one of the eight bytes of two words.
fn permute(b: &Builder, low: Value, high: Value, selector: Value) -> Value {
    b.call_named("llvm.nvvm.prmt", low.ty(), &[low, high, selector])
}

/// The word of the lowest bytes of four others.
fn pack(b: &Builder, [w, x, y, z]: [Value; 4]) -> Value {
    let pair = |low, high| permute(b, low, high, Value::i32(0x0040));
    permute(b, pair(w, x), pair(y, z), Value::i32(LOW_HALVES))
}

/// A sum with `dp4a` for each four products of bytes, if one side of them is a word as it stands.
fn dot_products(sum: Value) -> Option<Value> {
    let is_byte = |value| fits(value, true) || fits(value, false);
    let is_product = |term: &Value| term.is(LLVMMul) && term.operands().into_iter().all(is_byte);
    let (mut products, mut rest): (Vec<_>, Vec<_>) =
        leaves(sum, LLVMAdd).into_iter().partition(is_product);
    let (b, mut dots) = (Builder::before(sum), Vec::new());
    let mut untried = products.clone();
    while let Some(first) = untried.pop() {
        let found = first.operands().into_iter().find_map(|x| four_from(&b, x, &products));
        let Some((four, dot)) = found else { continue };
        for list in [&mut products, &mut untried] {
            list.retain(|it| !four.contains(it));
        }
        dots.push(dot);
    }
    dots.first()?;
    rest.extend(products);
    let start = rest.into_iter().reduce(|x, y| b.add(x, y)).unwrap_or(sum.ty().zero());
    let add = |sum: Value, (name, [x, y]): Dot| b.call_named(&name, sum.ty(), &[x, y, sum]);
    Some(dots.into_iter().fold(start, add))
}

/// The name of an intrinsic, and its two words.
type Dot = (String, [Value; 2]);

/// The four of `products` whose factors are `first` and the three bytes that follow it.
fn four_from(b: &Builder, first: Value, products: &[Value]) -> Option<([Value; 4], Dot)> {
    let origin = |factor| Byte::at(factor, 0).origin();
    let (word, start) = origin(first);
    let find = |at: i64| {
        let sides = products.iter().flat_map(|&product| [(product, 0), (product, 1)]);
        let mut sides = sides.map(|(it, side)| (it, it.operand(side), it.operand(1 - side)));
        sides.find(|&(_, own, _)| origin(own) == (word, start + 8 * at))
    };
    let four = [find(0)?, find(1)?, find(2)?, find(3)?];
    let used = four.map(|it| it.0);
    (1..4).all(|at| !used[..at].contains(&used[at])).then_some(())?;
    let sides = [four.map(|it| it.1), four.map(|it| it.2)];
    let sign = |side: [Value; 4]| {
        let all_fit = |signed| side.iter().all(|&value| fits(value, signed));
        [(true, 's'), (false, 'u')].into_iter().find(|way| all_fit(way.0)).map(|way| way.1)
    };
    let name = format!("llvm.nvvm.idp4a.{}.{}", sign(sides[0])?, sign(sides[1])?);
    let whole = |side: [Value; 4]| whole_word(b, side.map(|it| Byte::at(it, 0)), DEEPEST);
    let words = [whole(sides[0])?, whole(sides[1]).unwrap_or_else(|| pack(b, sides[1]))];
    Some((used, (name, words)))
}

/// One `prmt`, if each byte of `word` is one of two words', or is picked from a 64-bit integer.
fn permutation(word: Value) -> Option<Value> {
    let parts: [Value; 4] = leaves(word, LLVMOr).try_into().ok()?;
    let b = Builder::before(word);
    let picks = [0, 8, 16, 24].map(|shift| {
        let part = parts.into_iter().find(|&it| possible_bits(it, DEEPEST) == 0xff << shift)?;
        let trail = Byte::at(part, shift).trail().filter(|byte| byte.mask == 0xff);
        trail.collect::<Vec<_>>().into_iter().rev().find_map(|byte| pick(&b, byte))
    });
    let [Some(w), Some(x), Some(y), Some(z)] = picks else { return None };
    let mut others = vec![x.0, y.0, z.0];
    others.retain(|&source| source != w.0);
    others.dedup();
    let [low, high] = match (w.0.ty().bits(), &others[..]) {
        (64, []) => [0, 32].map(|shift| Byte::at(w.0, shift).word(&b)),
        (32, []) => [w.0; 2],
        (32, &[other]) if other.ty() == word.ty() => [w.0, other],
        _ => return None,
    };
    let digit = |(at, (source, index)): (u32, (Value, Value))| {
        let index = b.add(index, Value::i32(if source == w.0 { 0 } else { 4 }));
        b.binary(LLVMShl, index, Value::i32(4 * at))
    };
    let selector = (0..).zip([w, x, y, z]).map(digit).reduce(|x, y| b.or(x, y))?;
    Some(permute(&b, low, high, selector))
}

/// The integer that a whole byte is one of, and its number there.
fn pick(b: &Builder, Byte { of, shift, .. }: Byte) -> Option<(Value, Value)> {
    let is_chosen = of.is(LLVMLShr) && shift == 0 && of.ty() == Type::int(64);
    if is_chosen && constant(of).is_none() && possible_bits(of.operand(1), DEEPEST) & !56 == 0 {
        let distance = b.resize(of.operand(1), Type::int(32));
        return Some((of.operand(0), b.binary(LLVMLShr, distance, Value::i32(3))));
    }
    (of.ty() == Type::int(32) && shift % 8 == 0).then(|| (of, Value::i32(shift as u32 / 8)))
}

/// The bits that may be set in an integer.
fn possible_bits(value: Value, depth: u32) -> u64 {
    let all = ones(value.ty());
    let operand = |index| possible_bits(value.operand(index), depth - 1);
    let shifted = |shift: fn(u64, u32) -> Option<u64>| shift(operand(0), constant(value)?);
    all & match value.opcode().filter(|_| depth > 0 && value.ty().bits() <= 64) {
        Some(LLVMAnd) => operand(0) & operand(1),
        Some(LLVMOr | LLVMXor) => operand(0) | operand(1),
        Some(LLVMZExt | LLVMTrunc) => operand(0),
        Some(LLVMShl) => shifted(u64::checked_shl).unwrap_or(all),
        Some(LLVMLShr) => shifted(u64::checked_shr).unwrap_or(all),
        _ => value.as_int().map_or(all, |number| number as u64),
    }
}
