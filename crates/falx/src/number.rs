//! The numbers that devices have atomics and collectives for.

use crate::kernel::builtins::{self as builtin, Across};
use crate::op::{Combine, Max, Min, Sum};
use crate::{Data, words};

/// The types that atomics work on: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`.
///
/// ```
/// # use falx::*;
/// fn keep_largest<T: Number>(largest: &Atomic<T>, value: T) {
///     largest.fetch_max(value);
/// }
/// let mut top = Buffer::filled(1, 0.0)?;
/// Queue::new()?.for_each(9, top.atomic(), |i, top| keep_largest(&top[0], i as f32))?;
/// assert_eq!(top.as_slice()?, [8.0]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that devices have atomics for",
    note = "use `u32`, `i32`, `u64`, `i64`, `f32` or `f64`"
)]
pub trait Number: Data + Primitive {}

/// What devices and the host can do with a [`Number`]. The unsafe functions are built-ins.
#[allow(clippy::missing_safety_doc, reason = "the built-ins have one contract")]
pub trait Primitive: Copy {
    const IS_INTEGER: bool;
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
    fn negated(self) -> Self;
    fn plus(self, other: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    unsafe fn atomic(operation: u32, address: *mut Self, operand: Self, scope: u32) -> Self;
    unsafe fn reduce(across: Across, operation: u32, value: Self) -> Self;
    unsafe fn scan(across: Across, operation: u32, inclusive: bool, value: Self) -> Self;
}

macro_rules! numbers {
    ($($type:ident as $bits:ident, $is_integer:literal, $atomic:ident, $reduce:ident, $scan:ident;)*) => {$(
        impl Number for $type {}

        impl Primitive for $type {
            const IS_INTEGER: bool = $is_integer;

            #[inline]
            fn to_word(self) -> u64 {
                $bits::from_ne_bytes(self.to_ne_bytes()).into()
            }
            #[inline]
            fn from_word(word: u64) -> Self {
                Self::from_ne_bytes((word as $bits).to_ne_bytes())
            }
            #[inline]
            fn negated(self) -> Self {
                let (word, sign) = (self.to_word(), 1 << ($bits::BITS - 1));
                Self::from_word(if $is_integer { word.wrapping_neg() } else { word ^ sign })
            }
            #[inline]
            fn plus(self, other: Self) -> Self {
                Sum.combine(self, other)
            }
            #[inline]
            fn least(self, other: Self) -> Self {
                Min.combine(self, other)
            }
            #[inline]
            fn greatest(self, other: Self) -> Self {
                Max.combine(self, other)
            }
            #[inline]
            unsafe fn atomic(operation: u32, address: *mut Self, operand: Self, scope: u32) -> Self {
                // SAFETY: the caller keeps the built-in's contract.
                unsafe { builtin::$atomic(operation, address, operand, builtin::RELAXED, scope) }
            }
            #[inline]
            unsafe fn reduce(across: Across, operation: u32, value: Self) -> Self {
                // SAFETY: as above.
                unsafe { builtin::$reduce(across, operation, value) }
            }
            #[inline]
            unsafe fn scan(across: Across, operation: u32, inclusive: bool, value: Self) -> Self {
                // SAFETY: as above.
                unsafe { builtin::$scan(across, operation, inclusive.into(), value) }
            }
        }
    )*};
}
numbers! {
    u32 as u32, true, __falx_atomic_u32, __falx_reduce_u32, __falx_scan_u32;
    i32 as u32, true, __falx_atomic_i32, __falx_reduce_i32, __falx_scan_i32;
    f32 as u32, false, __falx_atomic_f32, __falx_reduce_f32, __falx_scan_f32;
    u64 as u64, true, __falx_atomic_u64, __falx_reduce_u64, __falx_scan_u64;
    i64 as u64, true, __falx_atomic_i64, __falx_reduce_i64, __falx_scan_i64;
    f64 as u64, false, __falx_atomic_f64, __falx_reduce_f64, __falx_scan_f64;
}

/// An operation on one type of [`Number`] that devices have collectives for.
#[derive(Clone, Copy)]
pub struct BuiltIn {
    operation: u32,
    size: usize,
    is_signed: bool,
    is_float: bool,
}

/// One of those collectives.
#[derive(Clone, Copy)]
pub(crate) enum Call {
    Reduce,
    Scan { inclusive: bool },
}

impl BuiltIn {
    /// The operation on the primitive type with this size and this least value, if devices have it.
    pub(crate) const fn new(operation: u32, size: usize, least: f64) -> Option<Self> {
        let (is_signed, is_float) = (least < 0.0, least < i64::MIN as f64);
        if size == 4 || size == 8 {
            Some(Self { operation, size, is_signed, is_float })
        } else {
            None
        }
    }

    /// Calls it. The whole group must, and every bit pattern must be a valid `T`.
    #[inline(always)]
    pub(crate) unsafe fn call<T: Data>(self, call: Call, across: Across, value: T) -> T {
        #[inline(always)]
        unsafe fn on<N: Number, T: Data>(
            operation: u32,
            call: Call,
            across: Across,
            value: T,
        ) -> T {
            assert!(size_of::<N>() == size_of::<T>());
            // SAFETY: both types take any bits, and the caller keeps the built-in's contract.
            unsafe {
                let number = words::join::<N>(|index| words::get(&value, index));
                let result = match call {
                    Call::Reduce => N::reduce(across, operation, number),
                    Call::Scan { inclusive } => N::scan(across, operation, inclusive, number),
                };
                words::join(|index| words::get(&result, index))
            }
        }
        // SAFETY: the caller promises the same.
        unsafe {
            match (self.size, self.is_float, self.is_signed) {
                (4, true, _) => on::<f32, T>(self.operation, call, across, value),
                (4, _, true) => on::<i32, T>(self.operation, call, across, value),
                (4, ..) => on::<u32, T>(self.operation, call, across, value),
                (_, true, _) => on::<f64, T>(self.operation, call, across, value),
                (_, _, true) => on::<i64, T>(self.operation, call, across, value),
                _ => on::<u64, T>(self.operation, call, across, value),
            }
        }
    }
}
