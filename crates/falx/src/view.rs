//! What a kernel sees of a buffer of several dimensions that it only reads.

use crate::Shape;
use crate::shape::{contains, linear};
use std::ops::Index;

/// The elements of a buffer of two or three dimensions, as a kernel reads them.
///
/// ```
/// # use falx::*;
/// let matrix = Buffer::from_fn([2, 3], |[y, x]| 10 * y + x)?;
/// let mut transposed = Buffer::filled([3, 2], 0)?;
/// Queue::new()?.for_each([3, 2], (&mut transposed, &matrix), |[y, x], (t, m)| *t = m[[x, y]])?;
/// assert_eq!(transposed.as_slice()?, [0, 10, 1, 11, 2, 12]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T, const D: usize> {
    /// As many as the shape has.
    pub(crate) elements: &'a [T],
    pub(crate) shape: [usize; D],
}

impl<'a, T, const D: usize> View<'a, T, D> {
    /// Its size in each dimension.
    ///
    /// ```
    /// # use falx::*;
    /// let grid = Buffer::filled([2, 3], 0u8)?;
    /// Queue::new()?.for_each(1, &grid, |_, grid| assert!(grid.shape() == [2, 3]))?.wait()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// An element, or `None` if the index is out of bounds in any dimension.
    ///
    /// ```
    /// # use falx::*;
    /// let grid = Buffer::filled([2, 2], 1)?;
    /// let sum = Queue::new()?.sum([3, 3], &grid, |at, grid| *grid.get(at).unwrap_or(&0))?;
    /// assert_eq!(sum.wait()?, 4);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn get(&self, index: [usize; D]) -> Option<&'a T> {
        // SAFETY: the index has been checked.
        contains(self.shape.padded(1), index.padded(0))
            .then(|| unsafe { self.get_unchecked(index) })
    }

    /// An element, without a check.
    ///
    /// # Safety
    ///
    /// The index must be in bounds in every dimension.
    ///
    /// ```
    /// # use falx::*;
    /// let grid = Buffer::filled([2, 2], 1)?;
    /// // SAFETY: the range is the buffer's shape.
    /// let sum = Queue::new()?.sum([2, 2], &grid, |at, grid| unsafe { *grid.get_unchecked(at) })?;
    /// assert_eq!(sum.wait()?, 4);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub unsafe fn get_unchecked(&self, index: [usize; D]) -> &'a T {
        // SAFETY: the caller promises that the element exists.
        unsafe { &*self.elements.as_ptr().add(linear(self.shape.padded(1), index.padded(0))) }
    }

    /// All elements, row after row.
    ///
    /// ```
    /// # use falx::*;
    /// let grid = Buffer::filled([2, 2], 1)?;
    /// assert_eq!(Queue::new()?.sum(4, &grid, |i, grid| grid.as_slice()[i])?.wait()?, 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_slice(&self) -> &'a [T] {
        self.elements
    }
}

impl<T, const D: usize> Index<[usize; D]> for View<'_, T, D> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: [usize; D]) -> &T {
        check_bounds(self.shape, index);
        // SAFETY: the index has been checked.
        unsafe { self.get_unchecked(index) }
    }
}

#[inline]
#[track_caller]
pub(crate) fn check_bounds<S: Shape>(shape: S, index: S) {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn fail<const DIMENSION: usize>(rank: usize, size: usize, index: usize) -> ! {
        let dimension = DIMENSION + rank - 3;
        panic!(
            "index out of bounds: dimension {dimension} has size {size} but the index is {index}"
        )
    }
    // Tests that fail apart stay apart, so one that is the same for many work-items can be hoisted.
    let (shape, index) = (shape.padded(1), index.padded(0));
    if index[0] >= shape[0] {
        fail::<0>(S::RANK, shape[0], index[0]);
    }
    if index[1] >= shape[1] {
        fail::<1>(S::RANK, shape[1], index[1]);
    }
    if index[2] >= shape[2] {
        fail::<2>(S::RANK, shape[2], index[2]);
    }
}
