//! The keys of a radix sort.

use crate::Data;
use std::cmp::Reverse;

/// What a buffer can be sorted by: an integer, a float, `bool` or `char`, or a tuple or the `Reverse`
/// of those, with up to 128 bits in all.
///
/// Floats are in the order of `total_cmp`.
///
/// ```
/// # use {falx::*, std::cmp::Reverse};
/// let mut words = Buffer::from_slice(&[*b"ab", *b"ba", *b"aa"])?;
/// Queue::new()?.sort_by_key(&mut words, |word| (Reverse(word[0]), word[1]))?;
/// assert_eq!(words.as_slice()?, [*b"ba", *b"aa", *b"ab"]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a buffer cannot be sorted by `{Self}`",
    note = "use `sort_by_key`, with a key that is a number, or a tuple or the `Reverse` of numbers"
)]
pub trait SortKey: Data + Radix {}

/// It is sealed, because the passes of a sort rely on a key's digits staying the same.
pub trait Radix: Copy {
    const BITS: u32;
    /// Any value.
    const SOME: Self;

    /// A number of `BITS` bits that has the same order.
    fn ordinal(self) -> u128;

    /// The bits of that from `shift` on, which is less than `BITS`.
    #[inline(always)]
    fn digits(self, shift: u32) -> usize {
        match Self::BITS {
            0..=32 => (self.ordinal() as u32).wrapping_shr(shift) as usize,
            33..=64 => (self.ordinal() as u64).wrapping_shr(shift) as usize,
            _ => self.ordinal().wrapping_shr(shift) as usize,
        }
    }
}

/// How many of the low bits of their ordinals it takes to tell `keys` from `other`.
#[inline]
pub fn varying_bits<K: Radix>(keys: &[K], other: K) -> u32 {
    let differences = keys.iter().map(|key| key.ordinal() ^ other.ordinal());
    match K::BITS {
        0..=32 => 32 - differences.fold(0, |all, own| all | own as u32).leading_zeros(),
        33..=64 => 64 - differences.fold(0, |all, own| all | own as u64).leading_zeros(),
        _ => 128 - differences.fold(0, |all, own| all | own).leading_zeros(),
    }
}

/// Implements the traits, as `[generics] type: bits, some, |self| ordinal`.
macro_rules! keys {
    ($([$($generics:tt)*] $type:ty: $bits:expr, $some:expr, |$this:ident| $ordinal:expr;)*) => {$(
        impl<$($generics)*> SortKey for $type {}
        impl<$($generics)*> Radix for $type {
            const BITS: u32 = {
                assert!($bits <= 128, "a key cannot have more than 128 bits");
                $bits
            };
            const SOME: Self = $some;

            #[inline(always)]
            fn ordinal($this) -> u128 {
                $ordinal
            }
        }
    )*};
}

macro_rules! integers {
    ($($unsigned:ident $signed:ident)*) => {$(
        keys! {
            [] $unsigned: $unsigned::BITS, 0, |self| self as u128;
            [] $signed: $signed::BITS, 0, |self| (self ^ $signed::MIN) as $unsigned as u128;
        }
    )*};
}
integers!(u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize);

keys! {
    [] bool: 1, false, |self| self.into();
    [] char: 21, ' ', |self| self.into();
    // A negative number has all its bits flipped, and any other only its sign.
    [] f32: 32, 0.0, |self| (self.to_bits() ^ ((self.to_bits() as i32 >> 31) as u32 | 1 << 31)).into();
    [] f64: 64, 0.0, |self| (self.to_bits() ^ ((self.to_bits() as i64 >> 63) as u64 | 1 << 63)).into();
    [K: SortKey] Reverse<K>: K::BITS, Reverse(K::SOME), |self| self.0.ordinal() ^ u128::MAX >> (128 - K::BITS);
    [A: SortKey, B: SortKey] (A, B): A::BITS + B::BITS, (A::SOME, B::SOME),
        |self| self.0.ordinal() << B::BITS | self.1.ordinal();
    [A: SortKey, B: SortKey, C: SortKey] (A, B, C): A::BITS + B::BITS + C::BITS, (A::SOME, B::SOME, C::SOME),
        |self| ((self.0, self.1), self.2).ordinal();
    [A: SortKey, B: SortKey, C: SortKey, D: SortKey] (A, B, C, D): A::BITS + B::BITS + C::BITS + D::BITS,
        (A::SOME, B::SOME, C::SOME, D::SOME), |self| ((self.0, self.1), (self.2, self.3)).ordinal();
}

#[cfg(feature = "half")]
keys! {
    [] half::f16: 16, Self::ZERO, |self| (self.to_bits() ^ ((self.to_bits() as i16 >> 15) as u16 | 1 << 15)).into();
    [] half::bf16: 16, Self::ZERO, |self| half::f16::from_bits(self.to_bits()).ordinal();
}
