//! Views: ranges, rows and tiles of a buffer.

use super::access::{Mut, Ref, Shifted, Strided};
use super::{Access, Buffer, Contiguous, Layout, Slice, SliceMut, Tile, TileMut, Writable};
use crate::error::ensure;
use crate::shape::{each, linear, volume};
use crate::{Data, Result, Shape};
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

/// A range's indices, which must be among the `size` of a dimension.
fn resolve(range: impl RangeBounds<usize>, size: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => size as u128,
    };
    let fits = start <= end && end <= size as u128;
    ensure!(fits, Shape, "the range {start}..{end} is not within a dimension of size {size}");
    Ok(start as usize..end as usize)
}

impl<T: Data, const D: usize, A: Access> Buffer<T, D, A> {
    /// A view of the elements in `ranges`. `access` is given its lead and its pitch.
    fn view<B>(
        &self,
        ranges: [Range<usize>; D],
        access: impl FnOnce(Strided) -> B,
    ) -> Result<Buffer<T, D, B>> {
        let pitch = self.access.layout().pitch().unwrap_or(self.shape.padded(1));
        let (shape, corner) = (ranges.each_ref().map(Range::len), ranges.map(|range| range.start));
        let (padded, corner) = (shape.padded(1), corner.padded(0));
        let elements = match shape.contains(&0) {
            true => 0..0,
            false => linear(pitch, corner)..linear(pitch, each(|d| corner[d] + padded[d] - 1)) + 1,
        };
        let span =
            self.span.view(elements.start * size_of::<T>()..elements.end * size_of::<T>())?;
        Ok(Buffer {
            access: access(Strided(span.lead(), pitch)),
            span,
            shape,
            element: PhantomData,
        })
    }

    /// All indices, but only `range` along one dimension.
    fn along(&self, dimension: usize, range: impl RangeBounds<usize>) -> Result<[Range<usize>; D]> {
        ensure!(dimension < D, Shape, "a buffer of {D} dimensions has no dimension {dimension}");
        let mut ranges = self.shape.map(|size| 0..size);
        ranges[dimension] = resolve(range, self.shape[dimension])?;
        Ok(ranges)
    }

    fn within(&self, mut ranges: [Range<usize>; D]) -> Result<[Range<usize>; D]> {
        for (range, size) in ranges.iter_mut().zip(self.shape) {
            *range = resolve(range.clone(), size)?;
        }
        Ok(ranges)
    }

    /// A view of a range in each dimension. A kernel reads it as a [`View`](crate::View).
    ///
    /// ```
    /// let grid = falx::Buffer::from_fn([3, 3], |[y, x]| 10 * y + x)?;
    /// assert_eq!(grid.tile([1..3, 0..2])?.to_vec()?, [10, 11, 20, 21]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn tile(&self, ranges: [Range<usize>; D]) -> Result<Tile<'_, T, D>> {
        self.view(self.within(ranges)?, |layout| Ref(layout, PhantomData))
    }

    /// As [`Buffer::tile`], for writing.
    ///
    /// ```
    /// # use falx::*;
    /// let mut grid = Buffer::filled([3, 3], 0)?;
    /// Queue::new()?.for_each([1, 2], grid.tile_mut([1..2, 1..3])?, |[_, x], cell| *cell = x + 1)?;
    /// assert_eq!(grid.as_slice()?, [0, 0, 0, 0, 1, 2, 0, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tile_mut(&mut self, ranges: [Range<usize>; D]) -> Result<TileMut<'_, T, D>>
    where
        A: Writable,
    {
        self.view(self.within(ranges)?, |layout| Mut(layout, PhantomData))
    }

    /// Cuts it into two tiles, before and from `index` in one dimension.
    ///
    /// ```
    /// # use falx::*;
    /// let mut grid = Buffer::from_fn([2, 2], |[y, x]| 10 * y + x)?;
    /// let (left, mut right) = grid.split_along_mut(1, 1)?;
    /// Queue::new()?.copy(&left, &mut right)?;
    /// assert_eq!(grid.as_slice()?, [0, 0, 10, 10]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn split_along_mut(
        &mut self,
        dimension: usize,
        index: usize,
    ) -> Result<(TileMut<'_, T, D>, TileMut<'_, T, D>)>
    where
        A: Writable,
    {
        let part = |ranges| self.view(ranges, |layout| Mut(layout, PhantomData));
        Ok((part(self.along(dimension, ..index)?)?, part(self.along(dimension, index..)?)?))
    }
}

impl<T: Data, const D: usize, A: Contiguous> Buffer<T, D, A> {
    /// A view of a range of the first dimension: of elements, or of whole rows.
    ///
    /// Only that part moves to a device, and commands on parts that lie apart may run side by side.
    ///
    /// ```
    /// # use falx::*;
    /// let numbers = Buffer::from_fn(10, |i| i)?;
    /// assert_eq!(Queue::new()?.sum(3, numbers.slice(7..)?, |i, last| last[i])?.wait()?, 24);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T, D>> {
        self.view(self.along(0, range)?, |layout| Ref(Shifted(layout.0), PhantomData))
    }

    /// As [`Buffer::slice`], for writing.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::filled(4, 0)?;
    /// Queue::new()?.fill(&mut numbers.slice_mut(1..3)?, 7)?;
    /// assert_eq!(numbers.as_slice()?, [0, 7, 7, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T, D>>
    where
        A: Writable,
    {
        self.view(self.along(0, range)?, |layout| Mut(Shifted(layout.0), PhantomData))
    }

    /// Cuts it into two slices, before and from `index` in the first dimension.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[1, 2, 3, 4])?;
    /// let (low, high) = numbers.split_at_mut(2)?;
    /// Queue::new()?.for_each(2, (low, high), |_, (low, high)| std::mem::swap(low, high))?;
    /// assert_eq!(numbers.as_slice()?, [3, 4, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn split_at_mut(&mut self, index: usize) -> Result<(SliceMut<'_, T, D>, SliceMut<'_, T, D>)>
    where
        A: Writable,
    {
        let part = |ranges| self.view(ranges, |layout| Mut(Shifted(layout.0), PhantomData));
        Ok((part(self.along(0, ..index)?)?, part(self.along(0, index..)?)?))
    }

    /// A view of all elements in one dimension, row after row.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::filled([2, 3], 0)?.flat().shape(), [6]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn flat(&self) -> Slice<'_, T> {
        self.flattened(Ref(Shifted(self.span.lead()), PhantomData))
    }

    /// As [`Buffer::flat`], for writing.
    ///
    /// ```
    /// # use falx::*;
    /// let mut grid = Buffer::filled([2, 2], 0)?;
    /// Queue::new()?.for_each(4, grid.flat_mut(), |i, cell| *cell = i)?;
    /// assert_eq!(grid.as_slice()?, [0, 1, 2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn flat_mut(&mut self) -> SliceMut<'_, T>
    where
        A: Writable,
    {
        self.flattened(Mut(Shifted(self.span.lead()), PhantomData))
    }

    fn flattened<B>(&self, access: B) -> Buffer<T, 1, B> {
        let shape = [volume(self.shape.padded(1))];
        Buffer { span: self.span.as_view(), shape, access, element: PhantomData }
    }
}

impl<T: Data, A: Contiguous> Buffer<T, 2, A> {
    /// A view of one row.
    ///
    /// ```
    /// let grid = falx::Buffer::from_fn([2, 2], |[y, x]| 10 * y + x)?;
    /// assert_eq!(grid.row(1)?.to_vec()?, [10, 11]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn row(&self, index: usize) -> Result<Slice<'_, T>> {
        self.slice(index..=index)?.reshape(self.shape[1])
    }

    /// As [`Buffer::row`], for writing.
    ///
    /// ```
    /// let mut grid = falx::Buffer::filled([2, 2], 0)?;
    /// grid.row_mut(1)?.copy_from_slice(&[1, 2])?;
    /// assert_eq!(grid.as_slice()?, [0, 0, 1, 2]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn row_mut(&mut self, index: usize) -> Result<SliceMut<'_, T>>
    where
        A: Writable,
    {
        let columns = self.shape[1];
        self.slice_mut(index..=index)?.reshape(columns)
    }
}
