//! What a kernel sees of a buffer of several dimensions that it only reads.

use crate::Shape;
use crate::shape::{Triple, contains, linear, volume};
use std::{fmt, marker::PhantomData, ops::Index, slice};

/// The elements of a buffer of two or three dimensions, or of a [`Tile`](crate::Tile) if `TILE` is
/// set, as a kernel reads them.
///
/// ```
/// # use falx::*;
/// let matrix = Buffer::from_fn([2, 3], |[y, x]| 10 * y + x)?;
/// let mut transposed = Buffer::filled([3, 2], 0)?;
/// Queue::new()?.for_each([3, 2], (&mut transposed, &matrix), |[y, x], (t, m)| *t = m[[x, y]])?;
/// assert_eq!(transposed.as_slice()?, [0, 10, 1, 11, 2, 12]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T, const D: usize, const TILE: bool = false> {
    first: *const T,
    shape: [usize; D],
    /// The shape whose rows the elements are in.
    pitch: Triple,
    elements: PhantomData<&'a [T]>,
}

// SAFETY: it only reads, as a shared slice does.
unsafe impl<T: Sync, const D: usize, const TILE: bool> Send for View<'_, T, D, TILE> {}
// SAFETY: as above.
unsafe impl<T: Sync, const D: usize, const TILE: bool> Sync for View<'_, T, D, TILE> {}

impl<'a, T, const D: usize, const TILE: bool> View<'a, T, D, TILE> {
    /// The elements must be there, and stay as they are, for `'a`.
    #[inline]
    pub(crate) unsafe fn new(first: *const T, shape: [usize; D], pitch: Triple) -> Self {
        Self { first, shape, pitch, elements: PhantomData }
    }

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
        unsafe { &*self.first.add(linear(self.pitch, index.padded(0))) }
    }
}

impl<'a, T, const TILE: bool> View<'a, T, 2, TILE> {
    /// A row. It panics if there is none.
    ///
    /// ```
    /// # use falx::*;
    /// let (grid, mut sums) = (Buffer::from_fn([2, 3], |[y, x]| y + x)?, Buffer::filled(2, 0)?);
    /// Queue::new()?.for_each(2, (&mut sums, &grid), |y, (sum, grid)| *sum = grid.row(y).iter().sum())?;
    /// assert_eq!(sums.as_slice()?, [3, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn row(&self, index: usize) -> &'a [T] {
        check_bounds(self.shape[0], index);
        // SAFETY: the index has been checked. An empty tile has no memory to be within.
        unsafe {
            slice::from_raw_parts(self.first.wrapping_add(index * self.pitch[2]), self.shape[1])
        }
    }
}

impl<'a, T, const D: usize> View<'a, T, D> {
    /// All elements, row after row.
    ///
    /// ```
    /// # use falx::*;
    /// let grid = Buffer::filled([2, 2], 1)?;
    /// assert_eq!(Queue::new()?.sum(4, &grid, |i, grid| grid.as_slice()[i])?.wait()?, 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_slice(&self) -> &'a [T] {
        // SAFETY: unless it is a tile, its elements are consecutive.
        unsafe { slice::from_raw_parts(self.first, volume(self.shape.padded(1))) }
    }
}

impl<T, const D: usize, const TILE: bool> fmt::Debug for View<'_, T, D, TILE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").field("shape", &self.shape).finish_non_exhaustive()
    }
}

impl<T, const D: usize, const TILE: bool> Index<[usize; D]> for View<'_, T, D, TILE> {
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
