//! The operations of reductions, scans and collectives.
//!
//! A tuple of operations combines tuples, so one pass can give several results:
//!
//! ```
//! use falx::op::{Max, Min, Sum};
//!
//! let queue = falx::Queue::new()?;
//! let all = queue.reduce(100, (), (Min, Max, Sum), |i, ()| (i, i, i))?;
//! assert_eq!(all.wait()?, (0, 99, 4950));
//! # Ok::<(), falx::Error>(())
//! ```

use crate::number::BuiltIn;
use crate::sealed::Sealed;
use std::fmt;

/// An associative operation with an identity. A reduction also needs it to be commutative.
///
/// [`Op`] makes one from a closure, and a tuple of up to six is one too.
///
/// ```
/// #[derive(Clone, Copy)]
/// struct Gcd;
///
/// impl falx::op::Combine<usize> for Gcd {
///     fn identity(&self) -> usize {
///         0
///     }
///     fn combine(&self, mut a: usize, mut b: usize) -> usize {
///         while b != 0 {
///             (a, b) = (b, a % b);
///         }
///         a
///     }
/// }
/// assert_eq!(falx::Queue::new()?.reduce(9, (), Gcd, |i, ()| 6 * i)?.wait()?, 6);
/// # Ok::<(), falx::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot combine values of the type `{T}`",
    note = "make an operation from its identity and a closure, as in `Op::new(0.0, |a, b| a + b)`",
    note = "a tuple of values takes a tuple of operations, as in `(Min, Max)`"
)]
pub trait Combine<T>: Copy + Send + Sync + 'static {
    /// The collective that devices have for it.
    #[doc(hidden)]
    const BUILT_IN: Option<BuiltIn> = None;

    /// The value that changes no other.
    fn identity(&self) -> T;

    /// Combines an earlier value with a later one.
    fn combine(&self, a: T, b: T) -> T;
}

/// The operations that devices have instructions for, which makes their collectives the fastest.
///
/// ```
/// # use falx::{group::*, op::*};
/// fn over_ranks(group: &mut Group<usize>, op: impl Combine<u32> + Collective) -> u32 {
///     let ranks = group.private(|item| item.rank() as u32);
///     group.reduce(&ranks, op)
/// }
/// let queue = falx::Queue::new()?;
/// queue.for_each_group(4, 4, (), |group, ()| assert!(over_ranks(group, Max) == 3))?.wait()?;
/// # Ok::<(), falx::Error>(())
/// ```
pub trait Collective: Sealed {
    /// Its number in the built-ins.
    #[doc(hidden)]
    const CODE: u32;
}

/// An operation from its identity and a closure.
///
/// ```
/// use falx::op::Op;
///
/// let farthest = Op::new(0, |a: i32, b: i32| if a.abs() < b.abs() { b } else { a });
/// let queue = falx::Queue::new()?;
/// assert_eq!(queue.reduce(10, (), farthest, |i, ()| i as i32 - 7)?.wait()?, -7);
/// # Ok::<(), falx::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Op<T, F> {
    identity: T,
    combine: F,
}

impl<T, F: Fn(T, T) -> T> Op<T, F> {
    /// Makes the operation.
    ///
    /// ```
    /// use falx::op::{Combine, Op};
    ///
    /// assert_eq!(Op::new(0, u8::saturating_add).combine(200, 100), 255);
    /// ```
    pub const fn new(identity: T, combine: F) -> Self {
        Self { identity, combine }
    }
}

impl<T: fmt::Debug, F> fmt::Debug for Op<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Op").field("identity", &self.identity).finish_non_exhaustive()
    }
}

impl<T, F> Combine<T> for Op<T, F>
where
    T: Copy + Send + Sync + 'static,
    F: Fn(T, T) -> T + Copy + Send + Sync + 'static,
{
    fn identity(&self) -> T {
        self.identity
    }

    fn combine(&self, a: T, b: T) -> T {
        (self.combine)(a, b)
    }
}

/// Defines each operation: its number, an example, and its identity and function for integers and
/// for floats. In those, `T` is the type.
macro_rules! operations {
    ($(#[doc = $doc:literal] $name:ident = $code:literal, $of_3_to_5:literal, $integers:tt $(, $floats:tt)?;)*) => {$(
        #[doc = $doc]
        ///
        /// ```
        #[doc = concat!("use falx::op::", stringify!($name), ";\n")]
        #[doc = concat!("let result = falx::Queue::new()?.reduce(3, (), ", stringify!($name), ", |i, ()| i + 3)?;")]
        #[doc = concat!("assert_eq!(result.wait()?, ", $of_3_to_5, ");")]
        /// # Ok::<(), falx::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        impl Sealed for $name {}
        impl Collective for $name {
            const CODE: u32 = $code;
        }

        /// Element by element.
        impl<T: Copy, const N: usize> Combine<[T; N]> for $name
        where
            Self: Combine<T>,
        {
            fn identity(&self) -> [T; N] {
                [self.identity(); N]
            }

            fn combine(&self, a: [T; N], b: [T; N]) -> [T; N] {
                std::array::from_fn(|i| self.combine(a[i], b[i]))
            }
        }

        operations!(@ $name, $integers, u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
        $(operations!(@ $name, $floats, f32 f64);)?
    )*};
    (@ $name:ident, ($identity:expr, $function:expr), $($type:ty)*) => {$(
        const _: () = {
            type T = $type;
            impl Combine<T> for $name {
                const BUILT_IN: Option<BuiltIn> = BuiltIn::new($name::CODE, size_of::<T>(), T::MIN as f64);

                #[inline]
                fn identity(&self) -> T {
                    $identity
                }

                #[inline]
                fn combine(&self, a: T, b: T) -> T {
                    $function(a, b)
                }
            }
        };
    )*};
}
operations! {
    /// Addition. Integers wrap.
    Sum = 0, 12, (0, T::wrapping_add), (0.0, std::ops::Add::add);
    /// Multiplication. Integers wrap.
    Product = 1, 60, (1, T::wrapping_mul), (1.0, std::ops::Mul::mul);
    /// The least value. NaNs are ignored.
    Min = 2, 3, (T::MAX, T::min), (T::INFINITY, T::min);
    /// The greatest value. NaNs are ignored.
    Max = 3, 5, (T::MIN, T::max), (T::NEG_INFINITY, T::max);
    /// The bits that all integers have.
    BitAnd = 4, 0, (!0, std::ops::BitAnd::bitand);
    /// The bits that any integer has.
    BitOr = 5, 7, (0, std::ops::BitOr::bitor);
    /// The bits that an odd number of integers have.
    BitXor = 6, 2, (0, std::ops::BitXor::bitxor);
}

/// Defines the operations that pick an `(index, value)`, from the operation that picks a value.
macro_rules! picks {
    ($(#[doc = $doc:literal] $name:ident: $pick:ident $beats:tt, $example:literal;)*) => {$(
        #[doc = $doc]
        /// Of equal values it takes the first, and it takes a NaN only if there is nothing else.
        ///
        /// ```
        #[doc = concat!("use falx::op::", stringify!($name), ";\n")]
        #[doc = concat!("let result = falx::Queue::new()?.reduce(6, (), ", stringify!($name), ", |i, ()| (i, (i + 1) % 3))?;")]
        #[doc = concat!("assert_eq!(result.wait()?, ", $example, ");")]
        /// # Ok::<(), falx::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        impl<T: Copy + PartialOrd> Combine<(usize, T)> for $name
        where
            $pick: Combine<T>,
        {
            #[inline]
            fn identity(&self) -> (usize, T) {
                (usize::MAX, $pick.identity())
            }

            #[inline]
            #[allow(clippy::eq_op, reason = "only a NaN differs from itself")]
            fn combine(&self, a: (usize, T), b: (usize, T)) -> (usize, T) {
                // The order is: numbers, NaNs, the identity.
                let class = |(index, value): (usize, T)| u8::from(value != value) | u8::from(index == usize::MAX) << 1;
                let wins = match (a.1 $beats b.1, b.1 $beats a.1) {
                    (false, false) => (class(b), b.0) < (class(a), a.0),
                    (_, wins) => wins,
                };
                if wins { b } else { a }
            }
        }
    )*};
}
picks! {
    /// The `(index, value)` with the least value.
    ArgMin: Min <, "(2, 0)";
    /// The `(index, value)` with the greatest value.
    ArgMax: Max >, "(1, 2)";
}

macro_rules! tuples {
    ($(($($op:ident $type:ident $i:tt),*))*) => {$(
        impl<$($type, $op: Combine<$type>),*> Combine<($($type,)*)> for ($($op,)*) {
            #[inline]
            fn identity(&self) -> ($($type,)*) {
                ($(self.$i.identity(),)*)
            }

            #[inline]
            fn combine(&self, a: ($($type,)*), b: ($($type,)*)) -> ($($type,)*) {
                ($(self.$i.combine(a.$i, b.$i),)*)
            }
        }
    )*};
}
tuples! {
    (O A 0, P B 1)
    (O A 0, P B 1, Q C 2)
    (O A 0, P B 1, Q C 2, R D 3)
    (O A 0, P B 1, Q C 2, R D 3, S E 4)
    (O A 0, P B 1, Q C 2, R D 3, S E 4, T F 5)
}
