//! What a phase may write.

use super::Brand;
use crate::args::for_each_tuple;
use crate::sealed::Sealed;
use crate::shape::{Triple, each, linear};
use crate::{Atomic, Data, Number};
use std::{fmt, marker::PhantomData};

/// What a phase writes: one of these, or a tuple of up to twelve. It captures what it only reads.
///
/// | Argument | A work-item gets |
/// |---|---|
/// | `&mut` [`Private`](super::Private) | `&mut T`, its own value |
/// | `&mut` [`Local`](super::Local) | `&mut T`, the element at its local index |
/// | `&mut` [`Output`] | `&mut T`, its element of the buffer |
/// | [`local.atomic()`](super::Local::atomic) | All of that local memory, as [atomics](Atomic) |
/// | `&` [`AtomicOutput`] | All of the buffer, as atomics |
///
/// ```
/// # use falx::*;
/// let mut out = Buffer::filled(4, 0)?;
/// Queue::new()?.for_each_group(4, 4, (&mut out, local(2, 7)), |group, (mut out, mut half)| {
///     group.each((&mut out, &mut half), |_, (out, half)| *out = *half);
/// })?;
/// assert_eq!(out.as_slice()?, [7, 7, 0, 0]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a phase's argument",
    note = "pass `&mut` of an output, or of local or private memory; capture what the phase only reads"
)]
pub trait PhaseArgs<'g>: Sealed {
    /// What a work-item gets.
    type Item<'a>;

    /// The work-items among `all` that have an element.
    #[doc(hidden)]
    #[inline]
    fn extent(&self, all: Triple) -> Triple {
        all
    }

    /// The work-item must be within the extent, and its result gone before the phase ends.
    #[doc(hidden)]
    unsafe fn item<'a>(&mut self, id: Triple, rank: usize) -> Self::Item<'a>;
}

/// The elements of a buffer that belong to a group's work-items. Only phases reach them.
///
/// ```
/// # use falx::*;
/// let mut numbers = Buffer::filled(3, 10)?;
/// Queue::new()?.for_each_group(3, 2, &mut numbers, |group, mut numbers| {
///     group.each(&mut numbers, |item, number| *number += item.global());
/// })?;
/// assert_eq!(numbers.as_slice()?, [10, 11, 12]);
/// # Ok::<(), Error>(())
/// ```
pub struct Output<'g, T> {
    first: *mut T,
    /// That of the buffer.
    shape: Triple,
    extent: Triple,
    brand: Brand<'g>,
}

impl<T> Output<'_, T> {
    /// The part `id` of a buffer that is cut into parts of `size`. It must start in the buffer.
    #[inline]
    pub(crate) unsafe fn new(start: *mut T, shape: Triple, id: Triple, size: Triple) -> Self {
        let corner = each(|d| id[d] * size[d]);
        // SAFETY: the caller promises this.
        let first = unsafe { start.add(linear(shape, corner)) };
        let extent = each(|d| if shape[d] == 1 { 1 } else { size[d].min(shape[d] - corner[d]) });
        Self { first, shape, extent, brand: PhantomData }
    }
}

impl<T> Sealed for &mut Output<'_, T> {}
impl<'g, T: Data> PhaseArgs<'g> for &mut Output<'g, T> {
    type Item<'a> = &'a mut T;

    #[inline]
    fn extent(&self, all: Triple) -> Triple {
        each(|d| all[d].min(self.extent[d]))
    }

    #[inline]
    unsafe fn item<'a>(&mut self, id: Triple, _: usize) -> &'a mut T {
        // SAFETY: the element is in the group's part, and is this work-item's alone.
        unsafe { &mut *self.first.add(linear(self.shape, id)) }
    }
}

impl<T> fmt::Debug for Output<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").finish_non_exhaustive()
    }
}

/// A buffer that work-items update atomically. Only phases reach it.
///
/// ```
/// # use falx::*;
/// let mut count = Buffer::filled(1, 0)?;
/// Queue::new()?.for_each_group(8, 4, count.atomic(), |group, count| {
///     group.each(&count, |_, count| _ = count[0].fetch_add(1));
/// })?;
/// assert_eq!(count.as_slice()?, [8]);
/// # Ok::<(), Error>(())
/// ```
pub struct AtomicOutput<'g, T>(pub(crate) &'g [Atomic<T>]);

impl<T> Sealed for &AtomicOutput<'_, T> {}
impl<'g, T: Number> PhaseArgs<'g> for &AtomicOutput<'g, T> {
    type Item<'a> = &'a [Atomic<T>];

    #[inline]
    unsafe fn item<'a>(&mut self, _: Triple, _: usize) -> Self::Item<'a> {
        // SAFETY: the buffer outlives the phase.
        unsafe { &*std::ptr::from_ref(self.0) }
    }
}

impl<T> fmt::Debug for AtomicOutput<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AtomicOutput").finish_non_exhaustive()
    }
}

macro_rules! tuple {
    ($($type:ident $i:tt)*) => {
        impl<$($type: Sealed),*> Sealed for ($($type,)*) {}

        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "it may be empty")]
        impl<'g, $($type: PhaseArgs<'g>),*> PhaseArgs<'g> for ($($type,)*) {
            type Item<'a> = ($($type::Item<'a>,)*);

            #[inline]
            #[allow(clippy::let_and_return, reason = "each part narrows it in turn")]
            fn extent(&self, all: Triple) -> Triple {
                $(let all = self.$i.extent(all);)*
                all
            }

            #[inline]
            unsafe fn item<'a>(&mut self, id: Triple, rank: usize) -> Self::Item<'a> {
                // SAFETY: the caller's promise holds for each part.
                unsafe { ($(self.$i.item(id, rank),)*) }
            }
        }
    };
}
for_each_tuple!(tuple);
