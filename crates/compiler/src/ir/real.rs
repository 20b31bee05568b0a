//! Formulas, written with operators and built as IR.

use super::{Builder, IntPredicate, Opcode, RealPredicate, Type, Value};

use std::ops;

/// A floating-point value, or a vector of them.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub builder: &'a Builder,
    pub value: Value,
}

/// An integer, or a vector of them. It shifts and compares as if it had no sign.
#[derive(Clone, Copy)]
pub struct Int<'a> {
    pub builder: &'a Builder,
    pub value: Value,
}

/// A value or a constant that goes with a `T`.
pub trait Operand<T>: Copy {
    fn beside(self, other: T) -> Value;
}

impl Operand<Real<'_>> for Real<'_> {
    fn beside(self, _: Real) -> Value {
        self.value
    }
}

impl Operand<Real<'_>> for f64 {
    fn beside(self, other: Real) -> Value {
        other.value.ty().real(self)
    }
}

impl Operand<Int<'_>> for Int<'_> {
    fn beside(self, _: Int) -> Value {
        self.value
    }
}

impl Operand<Int<'_>> for i64 {
    fn beside(self, other: Int) -> Value {
        other.value.ty().constant(self)
    }
}

macro_rules! arithmetic {
    ($number:ident $constant:ident $compare:ident $predicates:ident
     [$($test:ident $predicate:ident,)*] [$($operator:ident $method:ident $opcode:ident,)*]) => {
        impl $number<'_> {
            /// Another value, built in the same place.
            pub fn with(self, value: Value) -> Self {
                Self { value, ..self }
            }

            /// A constant of the same type.
            pub fn constant(self, value: $constant) -> Self {
                self.with(value.beside(self))
            }

            /// `self` where `condition` holds, and `otherwise` elsewhere.
            pub fn when(self, condition: Value, otherwise: impl Operand<Self>) -> Self {
                self.with(self.builder.select(condition, self.value, otherwise.beside(self)))
            }

            /// `self`, but `instead` where `condition` holds.
            pub fn except(self, condition: Value, instead: impl Operand<Self>) -> Self {
                self.with(instead.beside(self)).when(condition, self)
            }

            /// No more than `limit`. A NaN stays a NaN.
            pub fn at_most(self, limit: $constant) -> Self {
                self.except(self.constant(limit).less_than(self), limit)
            }

            $(pub fn $test(self, other: impl Operand<Self>) -> Value {
                self.builder.$compare($predicates::$predicate, self.value, other.beside(self))
            })*
        }

        $(impl<T: Operand<Self>> ops::$operator<T> for $number<'_> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.with(self.builder.binary(Opcode::$opcode, self.value, other.beside(self)))
            }
        })*
    };
}

arithmetic! {
    Real f64 compare_real RealPredicate
    [less_than LLVMRealOLT, greater_than LLVMRealOGT, equals LLVMRealOEQ, reaches LLVMRealOGE,]
    [Add add LLVMFAdd, Sub sub LLVMFSub, Mul mul LLVMFMul, Div div LLVMFDiv,]
}
arithmetic! {
    Int i64 compare IntPredicate
    [less_than LLVMIntULT, greater_than LLVMIntUGT, equals LLVMIntEQ,]
    [Add add LLVMAdd, Sub sub LLVMSub, Mul mul LLVMMul, Rem rem LLVMURem, BitAnd bitand LLVMAnd,
     BitOr bitor LLVMOr, BitXor bitxor LLVMXor, Shl shl LLVMShl, Shr shr LLVMLShr,]
}

impl<'a> Real<'a> {
    /// `self * factor + term`, fused where the target can.
    pub fn mul_add(self, factor: impl Operand<Self>, term: impl Operand<Self>) -> Self {
        let others = [factor.beside(self), term.beside(self)].map(|value| self.with(value));
        self.with_intrinsic("fmuladd", &others)
    }

    /// `llvm.NAME(self, others…)`.
    pub fn with_intrinsic(self, name: &str, others: &[Self]) -> Self {
        let arguments: Vec<_> = [self].iter().chain(others).map(|real| real.value).collect();
        self.with(self.builder.intrinsic(name, &arguments))
    }

    pub fn abs(self) -> Self {
        self.with_intrinsic("fabs", &[])
    }

    pub fn sqrt(self) -> Self {
        self.with_intrinsic("sqrt", &[])
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.with_intrinsic("copysign", &[sign])
    }

    /// No less than `limit`. A NaN stays a NaN.
    pub fn at_least(self, limit: f64) -> Self {
        self.except(self.less_than(limit), limit)
    }

    pub fn is_nan(self) -> Value {
        self.builder.compare_real(RealPredicate::LLVMRealUNO, self.value, self.value)
    }

    /// Whether it is a `double`, or a vector of them. What follows takes any other for a `float`.
    pub fn is_double(self) -> bool {
        self.value.ty().scalar() == Type::double()
    }

    pub fn width(self) -> u32 {
        if self.is_double() { 64 } else { 32 }
    }

    pub fn bits(self) -> Int<'a> {
        let ty = shaped_like(self.value, Type::int(self.width()));
        Int { builder: self.builder, value: self.builder.bitcast(self.value, ty) }
    }

    /// The number of the same type that has these bits.
    pub fn with_bits(self, bits: Int) -> Self {
        self.with(self.builder.bitcast(bits.value, self.value.ty()))
    }

    /// The number of the same type that is nearest to a signed integer.
    pub fn with_integer(self, integer: Int) -> Self {
        self.with(self.builder.cast(Opcode::LLVMSIToFP, integer.value, self.value.ty()))
    }

    /// The whole part as a signed integer, which must fit.
    pub fn to_integer(self, width: u32) -> Int<'a> {
        let ty = shaped_like(self.value, Type::int(width));
        Int { builder: self.builder, value: self.builder.cast(Opcode::LLVMFPToSI, self.value, ty) }
    }
}

impl Int<'_> {
    /// Truncated, or extended with zeros.
    pub fn resized(self, width: u32) -> Self {
        self.with(self.builder.resize(self.value, shaped_like(self.value, Type::int(width))))
    }
}

impl ops::Neg for Real<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.with(self.builder.negate_real(self.value))
    }
}

/// `element`, or as many of them as `value` has lanes.
fn shaped_like(value: Value, element: Type) -> Type {
    if value.ty().is_vector() { element.vector(value.ty().lanes()) } else { element }
}

/// How many bits follow the point in a floating-point type of some width.
pub fn fraction_bits(width: u32) -> u32 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}
