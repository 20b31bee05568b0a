//! Floating-point formulas, written with operators and built as IR.

use super::{Builder, Opcode, RealPredicate, Value};

use std::ops;

/// A floating-point value, or a vector of them.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub builder: &'a Builder,
    pub value: Value,
}

impl Real<'_> {
    /// Another value, built in the same place.
    pub fn with(self, value: Value) -> Self {
        Self { value, ..self }
    }

    /// A constant of the same type.
    pub fn constant(self, value: f64) -> Self {
        self.with(self.value.ty().real(value))
    }

    /// `self * factor + term`, fused where the target can.
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        self.with_intrinsic("fmuladd", &[factor, term])
    }

    /// `llvm.NAME(self, others…)`.
    pub fn with_intrinsic(self, name: &str, others: &[Self]) -> Self {
        let arguments: Vec<_> = [self].iter().chain(others).map(|real| real.value).collect();
        self.with(self.builder.intrinsic(name, &arguments))
    }

    pub fn less_than(self, other: Self) -> Value {
        self.builder.compare_real(RealPredicate::LLVMRealOLT, self.value, other.value)
    }

    pub fn equals(self, other: Self) -> Value {
        self.builder.compare_real(RealPredicate::LLVMRealOEQ, self.value, other.value)
    }

    /// `self` where `condition` holds, and `otherwise` elsewhere.
    pub fn when(self, condition: Value, otherwise: Self) -> Self {
        self.with(self.builder.select(condition, self.value, otherwise.value))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $opcode:ident,)*) => {$(
        impl ops::$operator for Real<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.with(self.builder.binary(Opcode::$opcode, self.value, other.value))
            }
        }

        impl ops::$operator<f64> for Real<'_> {
            type Output = Self;
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}
operators! { Add add LLVMFAdd, Sub sub LLVMFSub, Mul mul LLVMFMul, Div div LLVMFDiv, }

impl ops::Neg for Real<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.with(self.builder.negate_real(self.value))
    }
}

/// How many bits follow the point in a floating-point type of some width.
pub fn fraction_bits(width: u32) -> u32 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}
