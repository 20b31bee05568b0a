//! The types that mean the same on every device.

use crate::kernel::builtins::{self as builtin, Across};
use crate::op::{Combine, Max, Min, Sum};

/// A type that can be the element of a buffer or of local memory.
///
/// Numbers are `Data`, and so are arrays and tuples of `Data`. A struct of `Data` derives it:
///
/// ```
/// # use falx::*;
/// #[derive(Clone, Copy, Data)]
/// struct Particle {
///     position: [f32; 2],
///     charge: i8,
/// }
///
/// let mut particles = Buffer::filled(4, Particle { position: [0.0; 2], charge: -1 })?;
/// Queue::new()?.for_each(4, &mut particles, |_, p| p.position[0] += f32::from(p.charge))?;
/// assert_eq!(particles.as_slice()?[3].position, [-1.0, 0.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Safety
///
/// The type must hold no pointer that safe code can follow. Every bit pattern must be a valid value,
/// since a command that fails leaves its buffers with any contents. Padding is allowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored on a device",
    note = "use numbers, or arrays, tuples and `#[derive(Data)]` structs of them; not references, \
            pointers, `bool`, `char` or enums"
)]
pub unsafe trait Data: Copy + Send + Sync + 'static {}

macro_rules! data {
    ($(<$($parameter:ident),*> $type:ty;)*) => {
        // SAFETY: it is a number, or is made of `Data` and padding.
        $(unsafe impl<$($parameter: Data),*> Data for $type {})*
    };
}
data! {
    <> u8; <> u16; <> u32; <> u64; <> u128; <> usize; <> f32;
    <> i8; <> i16; <> i32; <> i64; <> i128; <> isize; <> f64;
    <A, B> (A, B); <A, B, C> (A, B, C); <A, B, C, D> (A, B, C, D);
    <T> std::num::Wrapping<T>; <T> std::num::Saturating<T>;
}
#[cfg(feature = "num-complex")]
data!(<T> num_complex::Complex<T>;);
// SAFETY: it is made of `Data`.
unsafe impl<T: Data, const N: usize> Data for [T; N] {}

/// The types that atomics and collectives work on: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`.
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
