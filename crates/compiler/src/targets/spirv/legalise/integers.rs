//! Computes integers of the widths that OpenCL lacks, such as 24 or 128 bits, in 64-bit *limbs*.
//!
//! The lowest limb comes first, and the bits beyond the width are zero. SPIR-V's booleans are no
//! numbers, so arithmetic on `i1` goes the same way.

use super::split::{Rules, aligned_as};
use crate::ir::{Builder, IntPredicate, IntPredicate::*, Opcode, Opcode::*, Type, Value};
use crate::targets::spirv::instruction::Instruction;
use spirv::OpenclStd100Op;

pub struct Limbs;

fn limb() -> Type {
    Type::int(64)
}

fn count(bits: u32) -> usize {
    bits.div_ceil(64) as usize
}

impl Rules for Limbs {
    fn part_types(&self, ty: Type) -> Option<Vec<Type>> {
        let is_odd = ty.is_int() && ![1, 8, 16, 32, 64].contains(&ty.bits());
        is_odd.then(|| vec![limb(); count(ty.bits())])
    }

    fn take_apart(&self, b: &Builder, value: Value) -> Option<Vec<Value>> {
        let ty = value.ty();
        if !ty.is_int() {
            return Some(vec![value]);
        }
        let value = if value.is_undefined() { ty.zero() } else { value };
        let part = |index| match index {
            0 => b.resize(value, limb()),
            _ => b.resize(b.binary(LLVMLShr, value, ty.constant(64 * index as i64)), limb()),
        };
        Some((0..count(ty.bits())).map(part).collect())
    }

    fn insists_on(&self, instruction: Value) -> bool {
        let is_bool = |ty: Type| ty == Type::int(1);
        match instruction.opcode() {
            Some(LLVMAnd | LLVMOr | LLVMXor) => false,
            Some(LLVMLoad | LLVMStore) => instruction.access().is_some_and(|(_, ty)| is_bool(ty)),
            Some(LLVMICmp | LLVMSIToFP | LLVMUIToFP) => is_bool(instruction.operand(0).ty()),
            Some(LLVMFPToSI | LLVMFPToUI) => is_bool(instruction.ty()),
            _ => instruction.is_binary() && is_bool(instruction.ty()),
        }
    }

    fn rebuild(&self, b: &Builder, old: Value, inputs: &[Vec<Value>]) -> Option<Vec<Value>> {
        let ty = old.ty();
        let mut result = Arithmetic(b).compute(old, inputs)?;
        if !ty.is_int() {
            return Some(result);
        }
        if self.part_types(ty).is_none() {
            return Some(vec![b.resize(result[0], ty)]);
        }
        result.resize(count(ty.bits()), limb().zero());
        let top = result.last_mut()?;
        *top = b.and(*top, Value::i64(u64::MAX >> (ty.bits().wrapping_neg() % 64)));
        Some(result)
    }
}

struct Arithmetic<'a>(&'a Builder);

impl Arithmetic<'_> {
    /// An integer result may have too few or too many limbs, and anything beyond its width.
    fn compute(&self, old: Value, inputs: &[Vec<Value>]) -> Option<Vec<Value>> {
        let (b, opcode) = (self.0, old.opcode()?);
        let signed =
            |index: usize| self.sign_extend(&inputs[index], old.operand(index).ty().bits());
        Some(match (opcode, inputs) {
            (LLVMAnd | LLVMOr | LLVMXor, [x, y]) => {
                x.iter().zip(y).map(|(&x, &y)| b.binary(opcode, x, y)).collect()
            }
            (LLVMAdd, [x, y]) => self.add(x, y, false),
            (LLVMSub, [x, y]) => {
                self.add(x, &y.iter().map(|&y| b.not(y)).collect::<Vec<_>>(), true)
            }
            (LLVMMul, [x, y]) => self.multiply(x, y),
            (LLVMUDiv | LLVMURem, [x, y]) if x.len() == 1 => vec![b.binary(opcode, x[0], y[0])],
            (LLVMSDiv | LLVMSRem, [x, _]) if x.len() == 1 => {
                vec![b.binary(opcode, signed(0)[0], signed(1)[0])]
            }
            (LLVMShl | LLVMLShr, [x, by]) => self.shift(opcode, x, by[0]),
            (LLVMAShr, [_, by]) => self.shift(opcode, &signed(0), by[0]),
            (LLVMICmp, [x, y]) => vec![match old.int_predicate() {
                predicate @ (LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE) => {
                    self.compare(predicate, &signed(0), &signed(1))
                }
                predicate => self.compare(predicate, x, y),
            }],
            (LLVMTrunc | LLVMZExt, [x]) => x.clone(),
            (LLVMSExt, _) => {
                let mut x = signed(0);
                x.resize(count(old.ty().bits()), self.sign(&x));
                x
            }
            (LLVMUIToFP, [x]) if x.len() == 1 => vec![b.cast(opcode, x[0], old.ty())],
            (LLVMSIToFP, [x]) if x.len() == 1 => vec![b.cast(opcode, signed(0)[0], old.ty())],
            (LLVMFPToUI | LLVMFPToSI, [x]) => vec![b.cast(opcode, x[0], limb())],
            (LLVMPtrToInt, [x]) => vec![b.cast(opcode, x[0], limb())],
            (LLVMIntToPtr, [x]) => vec![b.cast(opcode, x[0], old.ty())],
            (LLVMLoad, [address]) => self.load(old, address[0]),
            (LLVMStore, [x, address]) => self.store(old, x, address[0]),
            (LLVMCall, [x, ..]) => {
                vec![self.count_bits(&old.callee_name()?, x, old.ty().bits())?]
            }
            _ => return None,
        })
    }

    /// Fills the top limb with the sign.
    fn sign_extend(&self, x: &[Value], bits: u32) -> Vec<Value> {
        let (b, spare) = (self.0, Value::i64((bits.wrapping_neg() % 64).into()));
        let (&top, rest) = x.split_last().expect("there is a limb");
        [rest, &[b.binary(LLVMAShr, b.binary(LLVMShl, top, spare), spare)]].concat()
    }

    /// A limb of copies of the top bit.
    fn sign(&self, x: &[Value]) -> Value {
        self.0.binary(LLVMAShr, x[x.len() - 1], Value::i64(63))
    }

    fn add(&self, x: &[Value], y: &[Value], and_one: bool) -> Vec<Value> {
        let (b, mut carry) = (self.0, Value::i64(and_one.into()));
        let add = |(&x, &y): (&Value, &Value)| {
            let partial = b.add(x, y);
            let sum = b.add(partial, carry);
            let wraps =
                b.or(b.compare(LLVMIntULT, partial, x), b.compare(LLVMIntULT, sum, partial));
            carry = b.resize(wraps, limb());
            sum
        };
        x.iter().zip(y).map(add).collect()
    }

    fn multiply(&self, x: &[Value], y: &[Value]) -> Vec<Value> {
        let (b, zeros) = (self.0, vec![limb().zero(); x.len()]);
        let high = Instruction::Library(OpenclStd100Op::u_mul_hi);
        let mut sum = zeros.clone();
        for (skip, &x) in x.iter().enumerate() {
            let lows: Vec<_> = y.iter().map(|&y| b.mul(x, y)).collect();
            let highs: Vec<_> = y.iter().map(|&y| high.call(b, limb(), &[x, y])).collect();
            sum = self.add(&sum, &[&zeros[..skip], &lows].concat(), false);
            sum = self.add(&sum, &[&zeros[..=skip], &highs].concat(), false);
        }
        sum
    }

    fn shift(&self, opcode: Opcode, x: &[Value], by: Value) -> Vec<Value> {
        let b = self.0;
        if let &[x] = x {
            return vec![b.binary(opcode, x, by)];
        }
        let (whole, within) = (b.binary(LLVMLShr, by, Value::i64(6)), b.and(by, Value::i64(63)));
        let filler = if opcode == LLVMAShr { self.sign(x) } else { limb().zero() };
        let (step, near, far) =
            if opcode == LLVMShl { (-1, LLVMShl, LLVMLShr) } else { (1, LLVMLShr, LLVMShl) };
        // The limb that moves by whole limbs to `index`.
        let source = |index: i64| {
            (0..x.len() as i64).fold(filler, |others, distance| {
                let from = usize::try_from(index + step * distance).ok().and_then(|at| x.get(at));
                b.select(
                    b.equal(whole, Value::i64(distance as u64)),
                    *from.unwrap_or(&filler),
                    others,
                )
            })
        };
        let moved = |index| {
            // In two steps, because a shift by all 64 bits is undefined.
            let spill = b.binary(far, source(index + step), Value::i64(1));
            let spill = b.binary(far, spill, b.sub(Value::i64(63), within));
            b.or(b.binary(near, source(index), within), spill)
        };
        (0..x.len() as i64).map(moved).collect()
    }

    /// The highest limbs that differ decide.
    fn compare(&self, predicate: IntPredicate, x: &[Value], y: &[Value]) -> Value {
        let b = self.0;
        let unsigned = match predicate {
            LLVMIntSLT => LLVMIntULT,
            LLVMIntSLE => LLVMIntULE,
            LLVMIntSGT => LLVMIntUGT,
            LLVMIntSGE => LLVMIntUGE,
            _ => predicate,
        };
        let at =
            |i: usize| b.compare(if i + 1 == x.len() { predicate } else { unsigned }, x[i], y[i]);
        (1..x.len()).fold(at(0), |lower, i| b.select(b.equal(x[i], y[i]), lower, at(i)))
    }

    fn count_bits(&self, intrinsic: &str, x: &[Value], bits: u32) -> Option<Value> {
        let b = self.0;
        let name = intrinsic.strip_prefix("llvm.")?.split('.').next()?;
        // Goes towards the end at which counting starts.
        let zeros = |further, &x: &Value| {
            let own = b.intrinsic(name, &[x, Value::bool(false)]);
            b.select(b.equal(x, limb().zero()), b.add(further, own), own)
        };
        let spare = Value::i64((bits.wrapping_neg() % 64).into());
        Some(match name {
            "ctpop" => x.iter().fold(limb().zero(), |sum, &x| b.add(sum, b.intrinsic(name, &[x]))),
            "ctlz" => b.sub(x.iter().fold(limb().zero(), zeros), spare),
            "cttz" => {
                let (found, all) =
                    (x.iter().rev().fold(limb().zero(), zeros), Value::i64(bits.into()));
                b.select(b.compare(LLVMIntULT, found, all), found, all)
            }
            _ => return None,
        })
    }

    fn load(&self, old: Value, address: Value) -> Vec<Value> {
        let (b, mut limbs) = (self.0, vec![limb().zero(); count(old.ty().bits())]);
        for (offset, ty) in pieces(old.ty()) {
            let piece = aligned_as(b.load(ty, b.offset(address, Value::i64(offset))), old, offset);
            let piece = b.binary(LLVMShl, b.resize(piece, limb()), Value::i64(offset % 8 * 8));
            limbs[offset as usize / 8] = b.or(limbs[offset as usize / 8], piece);
        }
        limbs
    }

    fn store(&self, old: Value, x: &[Value], address: Value) -> Vec<Value> {
        let b = self.0;
        for (offset, ty) in pieces(old.operand(0).ty()) {
            let piece = b.binary(LLVMLShr, x[offset as usize / 8], Value::i64(offset % 8 * 8));
            let address = b.offset(address, Value::i64(offset));
            aligned_as(b.store(b.resize(piece, ty), address), old, offset);
        }
        Vec::new()
    }
}

/// The offsets and types of accesses that cover an integer's bytes, and no others.
fn pieces(ty: Type) -> impl Iterator<Item = (u64, Type)> {
    let bytes = u64::from(ty.bits().div_ceil(8));
    let size = move |offset: u64| 1u64 << (bytes - offset).min(8).ilog2();
    let next = move |&offset: &u64| Some(offset + size(offset)).filter(|&next| next < bytes);
    std::iter::successors(Some(0), next).map(move |at| (at, Type::int(8 * size(at) as u32)))
}
