//! What each instruction set offers to the formulas of [`maths`].

use super::{Cpu, avx512};
use crate::ir::real::{Int, Real};
use crate::ir::{Builder, Type, Value};
use crate::passes::maths::{self, Processor, TABLE_LENGTH};
use crate::passes::widen::Simd;
use falx_image::Isa;

impl Simd for Cpu {
    fn register_lanes(&self) -> u32 {
        self.isa.lanes()
    }

    fn registers(&self) -> u32 {
        if matches!(self.isa, Isa::Sse2 | Isa::Avx2) { 16 } else { 32 }
    }

    fn has_fast_masks(&self) -> bool {
        self.isa.has_masks()
    }

    fn can_mask(&self, bytes: u64) -> bool {
        !matches!(self.isa, Isa::Sse2 | Isa::Neon) && (bytes >= 4 || self.isa != Isa::Avx2)
    }

    fn has_long_integers(&self) -> bool {
        self.isa.has_masks()
    }

    fn permutation(&self) -> Option<&'static str> {
        match self.isa {
            Isa::Avx512 => Some("llvm.x86.avx512.permvar.si.512"),
            Isa::Avx2 => Some("llvm.x86.avx2.permd"),
            _ => None,
        }
    }

    fn vector_function(&self, scalar: &str, ty: Type) -> Option<String> {
        maths::vector_form(self, scalar, ty)
    }
}

impl Cpu {
    /// Plain IR gives the same bits for one lane, and LLVM can fold it and vectorise loops of it.
    fn has_exponent_instructions(&self, x: Real) -> bool {
        self.isa == Isa::Avx512 && x.value.ty().is_vector()
    }
}

impl Processor for Cpu {
    fn fuses(&self) -> bool {
        self.isa.has_fma()
    }

    fn has_calls(&self) -> bool {
        true
    }

    /// Its results for zero and NaN must be the macros of the host's C library.
    fn leaves_to_library(&self, name: &str) -> bool {
        name == "ilogb"
    }

    fn scale<'a>(&self, x: Real<'a>, n: Real<'a>) -> Option<Real<'a>> {
        self.has_exponent_instructions(x).then(|| avx512::scale(x, n))
    }

    fn split<'a>(&self, x: Real<'a>) -> Option<(Real<'a>, Real<'a>)> {
        self.has_exponent_instructions(x).then(|| avx512::split(x))
    }

    fn estimate_rsqrt<'a>(&self, x: Real<'a>) -> Option<(Real<'a>, u32)> {
        match self.isa {
            Isa::Avx512 => Some((avx512::estimate_rsqrt(x), 14)),
            Isa::Avx2 if !x.is_double() => {
                // This instruction takes subnormal numbers for zero.
                let scale = x.constant(4096.0).when(x.less_than(f64::from(f32::MIN_POSITIVE)), 1.0);
                let estimate = by_register(x.builder, 8, &[(x * (scale * scale)).value], |piece| {
                    x.builder.call_named("llvm.x86.avx.rsqrt.ps.256", piece[0].ty(), piece)
                });
                Some((x.with(estimate) * scale, 11))
            }
            _ => None,
        }
    }

    fn look_up<'a>(&self, table: [f64; TABLE_LENGTH], index: Int<'a>) -> Option<Real<'a>> {
        (self.isa == Isa::Avx512).then(|| avx512::look_up(table, index))
    }
}

/// Applies `each` to pieces of `capacity` lanes. Fewer lanes are repeated until they fill one.
pub fn by_register(
    b: &Builder,
    capacity: u32,
    arguments: &[Value],
    each: impl Fn(&[Value]) -> Value,
) -> Value {
    let ty = arguments[0].ty();
    if !ty.is_vector() {
        let filled: Vec<_> = arguments.iter().map(|&one| b.splat(one, capacity)).collect();
        return b.extract(each(&filled), 0);
    }
    let piece = |first: u32| {
        let lanes = || (first..first + capacity).map(|lane| lane % ty.lanes());
        each(&arguments.iter().map(|&whole| b.shuffle(whole, whole, lanes())).collect::<Vec<_>>())
    };
    let whole = b.concatenate((0..ty.lanes()).step_by(capacity as usize).map(piece).collect());
    b.shuffle(whole, whole, 0..ty.lanes())
}
