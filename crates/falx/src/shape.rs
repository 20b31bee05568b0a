//! Sizes and indices of one to three dimensions.

use crate::sealed::Sealed;
use crate::{ErrorKind, Result};
use std::{fmt::Debug, ops::Range};

/// A size or an index: a `usize`, or an array of one to three. The last dimension varies fastest.
///
/// A kernel's index has the type of its range.
///
/// ```
/// # use falx::*;
/// let mut table = Buffer::filled([2, 3], 0)?;
/// Queue::new()?.for_each([2, 3], &mut table, |[row, column], t| *t = 10 * row + column)?;
/// assert_eq!(table.as_slice()?, [0, 1, 2, 10, 11, 12]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    note = "write a `usize`, as in `n as usize`, or an array of them, as in `[rows, columns]`"
)]
pub trait Shape: Size<Index = Self> + Eq + Send + Sync + 'static + Sealed {
    #[doc(hidden)]
    const RANK: usize;

    /// In three dimensions, of which the unused come first and are `fill`.
    #[doc(hidden)]
    fn padded(self, fill: usize) -> Triple;

    #[doc(hidden)]
    fn from_padded(padded: Triple) -> Self;
}

/// A [`Shape`] of `D` dimensions.
///
/// Like the length of a `Vec`, it has no other integer than `usize`. With a second one, Rust would
/// take `let n = 1 << 20` for an `i32`, and arithmetic on `n` could overflow.
///
/// ```
/// # use falx::*;
/// fn zeros<const D: usize>(shape: impl Rank<D>) -> Result<Buffer<f32, D>> {
///     Buffer::filled(shape, 0.0)
/// }
/// assert_eq!((zeros(4)?.shape(), zeros([2, 2])?.shape()), ([4], [2, 2]));
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the shape of this buffer",
    note = "write a `usize`, as in `n as usize`, or an array of them, as in `[rows, columns]`"
)]
pub trait Rank<const D: usize>: Shape {}

/// The range of a launch: an integer, or an array of one to three. The kernel's index has `usize` in
/// place of each.
///
/// ```
/// let (width, height) = (4u32, 2u32);
/// let total = falx::Queue::new()?.sum([height, width], (), |[y, x], ()| y * x)?;
/// assert_eq!(total.wait()?, 6usize);
/// # Ok::<(), falx::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the size of a range",
    note = "write a count such as `n`, for the indices `0..n`, or an array such as `[rows, columns]`"
)]
pub trait Size: Copy + Debug {
    /// The type of its indices.
    type Index: Shape;

    #[doc(hidden)]
    fn to_shape(self) -> Result<Self::Index>;
}

/// A literal that nothing else gives a type is an `i32`, so that is among them.
pub trait Count: Copy + Debug + TryInto<usize> {}
impl Count for usize {}
impl Count for u16 {}
impl Count for u32 {}
impl Count for u64 {}
impl Count for i32 {}

#[diagnostic::do_not_recommend]
impl<N: Count> Size for N {
    type Index = usize;

    #[inline]
    fn to_shape(self) -> Result<usize> {
        let refuse = |_| ErrorKind::Shape.because(format!("a range cannot have the size {self:?}"));
        self.try_into().map_err(refuse)
    }
}

impl<N: Count, const D: usize> Size for [N; D] {
    type Index = [usize; D];

    #[inline]
    fn to_shape(self) -> Result<[usize; D]> {
        let mut shape = [0; D];
        for (size, own) in shape.iter_mut().zip(self) {
            *size = own.to_shape()?;
        }
        Ok(shape)
    }
}

pub(crate) type Triple = [usize; 3];

impl Sealed for usize {}
impl Rank<1> for usize {}
impl Shape for usize {
    const RANK: usize = 1;

    #[inline]
    fn padded(self, fill: usize) -> Triple {
        [fill, fill, self]
    }

    #[inline]
    fn from_padded(padded: Triple) -> Self {
        padded[2]
    }
}

impl<const D: usize> Sealed for [usize; D] {}
impl<const D: usize> Rank<D> for [usize; D] {}
impl<const D: usize> Shape for [usize; D] {
    const RANK: usize = {
        assert!(1 <= D && D <= 3, "a shape has from one to three dimensions");
        D
    };

    #[inline]
    fn padded(self, fill: usize) -> Triple {
        each(|d| if d + Self::RANK < 3 { fill } else { self[d + D - 3] })
    }

    #[inline]
    fn from_padded(padded: Triple) -> Self {
        std::array::from_fn(|d| padded[d + 3 - Self::RANK])
    }
}

/// A value for each dimension, without a loop for the optimiser to remove.
#[inline(always)]
pub(crate) fn each<T>(mut value: impl FnMut(usize) -> T) -> [T; 3] {
    [value(0), value(1), value(2)]
}

/// The number of elements. The caller knows that it does not overflow.
#[inline]
pub(crate) fn volume([slices, rows, columns]: Triple) -> usize {
    slices.wrapping_mul(rows).wrapping_mul(columns)
}

/// The number of elements, or the largest `usize` if there are more.
pub(crate) fn saturating_volume(shape: Triple) -> usize {
    shape.into_iter().fold(1, usize::saturating_mul)
}

#[inline]
pub(crate) fn contains(shape: Triple, index: Triple) -> bool {
    (index[0] < shape[0]) & (index[1] < shape[1]) & (index[2] < shape[2])
}

/// The place in row-major order of an index that is in `shape`.
#[inline]
pub(crate) fn linear(shape: Triple, index: Triple) -> usize {
    let row = index[0].wrapping_mul(shape[1]).wrapping_add(index[1]);
    row.wrapping_mul(shape[2]).wrapping_add(index[2])
}

/// The inverse of [`linear`], for a shape of `rank` dimensions.
#[inline]
pub(crate) fn unravel(rank: usize, shape: Triple, linear: usize) -> Triple {
    let split = |needed: bool, n: usize, size: usize| match needed {
        true => (n / size.max(1), n % size.max(1)),
        false => (0, n),
    };
    let (row, column) = split(rank > 1, linear, shape[2]);
    let (slice, row) = split(rank > 2, row, shape[1]);
    [slice, row, column]
}

/// Cuts a run of linear indices at the ends of rows. `visit` is given the first two dimensions of
/// each piece, the linear index of its row's start, and its columns.
#[inline(always)]
pub(crate) fn for_each_row(
    rank: usize,
    shape: Triple,
    mut run: Range<usize>,
    mut visit: impl FnMut([usize; 2], usize, Range<usize>),
) {
    while !run.is_empty() {
        let [slice, row, column] = unravel(rank, shape, run.start);
        let length = run.len().min(shape[2] - column);
        visit([slice, row], run.start - column, column..column + length);
        run.start += length;
    }
}
