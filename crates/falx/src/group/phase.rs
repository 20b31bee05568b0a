//! What a phase may write.

use super::Place;
use crate::args::for_each_tuple;
use crate::sealed::Sealed;
use crate::shape::Triple;
#[cfg(doc)]
use {super::*, crate::Atomic};

/// What a phase writes: one of these, or a tuple of up to twelve. It captures what it only reads.
///
/// | Argument | A work-item gets |
/// |---|---|
/// | `&mut` [`Private`] | `&mut T`, its own value |
/// | `&mut` [`Local`] | `&mut T`, the element at its local index |
/// | `&mut` [`Output`] | `&mut T`, its element of the buffer |
/// | `&mut` [`ChunkOutput`], [`local.chunks(n)`](Local::chunks) | `&mut [T]`, its own chunk |
/// | [`local.atomic()`](Local::atomic) | All of that local memory, as [atomics](Atomic) |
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

/// What a phase must be: `Sync`. So it can neither use its group nor change what it captures.
///
/// ```
/// # use falx::group::*;
/// fn count(group: &mut Group<usize>, test: impl Fn(usize) -> bool + Phase) -> u32 {
///     let passed = group.private(|item| u32::from(test(item.rank())));
///     group.reduce(&passed, falx::op::Sum)
/// }
/// falx::Queue::new()?.for_each_group(4, 4, (), |group, ()| assert!(count(group, |i| i < 3) == 3))?.wait()?;
/// # Ok::<(), falx::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this phase captures something that its work-items cannot share between threads",
    label = "it uses the group, an output, or a `Cell`",
    note = "in place of `group.id()`, write `item.group()`, or copy the value to a variable before the phase",
    note = "pass what the phase writes as its argument, as in `group.each(&mut output, |item, own| ...)`"
)]
pub trait Phase: Sync {}

#[diagnostic::do_not_recommend]
impl<F: Sync> Phase for F {}

/// What [`Group::each_element`](super::Group::each_element), which has an example, can share out.
#[diagnostic::on_unimplemented(
    message = "a phase cannot share out the elements of `{Self}`",
    note = "pass local memory, or the chunks of a group of one dimension"
)]
pub trait Elements<'g, S>: Sealed {
    /// The index of an element: in the local memory, or in the whole buffer.
    type Index;
    /// Its type.
    type Element;

    /// Gives each element to one work-item. They must be in a phase.
    #[doc(hidden)]
    unsafe fn share(&mut self, place: &Place, visit: impl Fn(Self::Index, &mut Self::Element));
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
