//! The kinds of buffer: those that own their elements, and the views of those.

use super::Buffer;
use super::memory::Memory;
use crate::sealed::Sealed;
use crate::shape::Triple;
use std::{marker::PhantomData, sync::Arc};

/// A view of consecutive elements of a buffer. [`Buffer::slice`] makes one, and has an example.
pub type Slice<'a, T, const D: usize = 1> = Buffer<T, D, Ref<'a, Shifted>>;
/// A [`Slice`] that may be written. [`Buffer::slice_mut`] makes one, and has an example.
pub type SliceMut<'a, T, const D: usize = 1> = Buffer<T, D, Mut<'a, Shifted>>;
/// A view of a rectangle or a box in a buffer. [`Buffer::tile`] makes one, and has an example.
pub type Tile<'a, T, const D: usize = 2> = Buffer<T, D, Ref<'a, Strided>>;
/// A [`Tile`] that may be written. [`Buffer::tile_mut`] makes one, and has an example.
pub type TileMut<'a, T, const D: usize = 2> = Buffer<T, D, Mut<'a, Strided>>;

/// How a [`Buffer`] has its elements. A function that takes views too is generic in it.
///
/// ```
/// # use falx::*;
/// fn double(queue: &Queue, x: &mut Buffer<f32, 1, impl Writable>) -> Result<Event> {
///     queue.for_each(x.len(), x, |_, x| *x *= 2.0)
/// }
/// let (queue, mut x) = (Queue::new()?, Buffer::filled(3, 1.0)?);
/// double(&queue, &mut x)?;
/// double(&queue, &mut x.slice_mut(1..)?)?;
/// assert_eq!(x.as_slice()?, [2.0, 4.0, 4.0]);
/// # Ok::<(), Error>(())
/// ```
pub trait Access: Sealed {
    #[doc(hidden)]
    type Layout: Layout;

    #[doc(hidden)]
    fn layout(&self) -> Self::Layout;
}

/// The [`Access`] of a buffer, a [`SliceMut`] or a [`TileMut`].
#[diagnostic::on_unimplemented(
    message = "this view only reads",
    note = "make it with `slice_mut`, `row_mut` or `tile_mut`"
)]
pub trait Writable: Access {}

/// The [`Access`] of a buffer, a [`Slice`] or a [`SliceMut`].
#[diagnostic::on_unimplemented(
    message = "this needs consecutive elements, which a tile does not have",
    note = "use `slice` for whole rows, or copy the tile to a buffer with `Queue::copy`"
)]
pub trait Contiguous: Access<Layout: Dense> {}

pub(crate) use hidden::*;

/// These are public only in name.
mod hidden {
    use super::*;

    pub struct Owned(pub(crate) Arc<Memory>);
    #[derive(Clone, Copy)]
    pub struct Ref<'a, L>(pub(crate) L, pub(crate) PhantomData<&'a ()>);
    pub struct Mut<'a, L>(pub(crate) L, pub(crate) PhantomData<&'a mut ()>);

    /// Where elements are, from the address that a command is given.
    pub trait Layout: Copy + Send + Sync + 'static {
        /// The bytes before the first.
        fn lead(self) -> usize;
        /// The shape whose rows they are in, if that is not their own.
        fn pitch(self) -> Option<Triple>;
    }
    pub trait Dense: Layout {}

    #[derive(Clone, Copy)]
    pub struct Whole;
    #[derive(Clone, Copy)]
    pub struct Shifted(pub(crate) usize);
    #[derive(Clone, Copy)]
    pub struct Strided(pub(crate) usize, pub(crate) Triple);
}

macro_rules! layouts {
    ($($type:ty: |$this:ident| $lead:expr, $pitch:expr;)*) => {$(
        impl Layout for $type {
            #[inline(always)]
            fn lead($this) -> usize {
                $lead
            }

            #[inline(always)]
            fn pitch($this) -> Option<Triple> {
                $pitch
            }
        }
    )*};
}
layouts! {
    Whole: |self| 0, None;
    Shifted: |self| self.0, None;
    Strided: |self| self.0, Some(self.1);
}
impl Dense for Whole {}
impl Dense for Shifted {}

impl Sealed for Owned {}
impl Writable for Owned {}
impl Contiguous for Owned {}
impl Access for Owned {
    type Layout = Whole;

    fn layout(&self) -> Whole {
        Whole
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.disown();
    }
}

macro_rules! borrows {
    ($($type:ident)*) => {$(
        impl<L> Sealed for $type<'_, L> {}
        impl Contiguous for $type<'_, Shifted> {}
        impl<L: Layout> Access for $type<'_, L> {
            type Layout = L;

            fn layout(&self) -> L {
                self.0
            }
        }
    )*};
}
borrows!(Ref Mut);
impl<L: Layout> Writable for Mut<'_, L> {}

impl<T, const D: usize, L: Copy> Clone for Buffer<T, D, Ref<'_, L>> {
    fn clone(&self) -> Self {
        Self { span: self.span.clone(), ..*self }
    }
}
