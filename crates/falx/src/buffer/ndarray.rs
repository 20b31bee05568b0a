//! Buffers from, and as, `ndarray` views.

use crate::{Buffer, Data, ErrorKind, Result};
use ndarray::{ArrayView, ArrayViewMut, Dim, Dimension, IntoDimension, ShapeError};

impl<T: Data, const D: usize> Buffer<T, D>
where
    Dim<[usize; D]>: Dimension,
    [usize; D]: IntoDimension<Dim = Dim<[usize; D]>>,
{
    /// Makes a buffer with a copy of an array, whatever its strides.
    ///
    /// ```
    /// let array = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let transposed = falx::Buffer::from_array(array.t())?;
    /// assert_eq!((transposed.shape(), transposed.as_slice()?), ([3, 2], &[1, 4, 2, 5, 3, 6][..]));
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn from_array(array: ArrayView<'_, T, Dim<[usize; D]>>) -> Result<Self> {
        let shape: [usize; D] = std::array::from_fn(|d| array.shape()[d]);
        let mut elements = array.iter();
        Self::from_fn(shape, |_| *elements.next().expect("the shapes are equal"))
    }

    /// As [`Buffer::as_slice`], with the buffer's shape.
    ///
    /// ```
    /// let rows = falx::Buffer::from_fn([2, 2], |[y, _]| y)?;
    /// assert_eq!(rows.as_array()?, ndarray::array![[0, 0], [1, 1]]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn as_array(&self) -> Result<ArrayView<'_, T, Dim<[usize; D]>>> {
        ArrayView::from_shape(self.shape(), self.as_slice()?).map_err(too_large)
    }

    /// As [`Buffer::as_mut_slice`], with the buffer's shape.
    ///
    /// ```
    /// let mut matrix = falx::Buffer::filled([2, 2], 0)?;
    /// matrix.as_mut_array()?.diag_mut().fill(1);
    /// assert_eq!(matrix.as_slice()?, [1, 0, 0, 1]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn as_mut_array(&mut self) -> Result<ArrayViewMut<'_, T, Dim<[usize; D]>>> {
        ArrayViewMut::from_shape(self.shape(), self.as_mut_slice()?).map_err(too_large)
    }
}

/// An empty buffer may have other dimensions that `ndarray` cannot.
fn too_large(error: ShapeError) -> crate::Error {
    ErrorKind::Shape.because(error.to_string())
}
