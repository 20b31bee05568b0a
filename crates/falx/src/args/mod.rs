//! How a command is given its buffers.
//!
//! ```
//! # use falx::*;
//! let (input, mut output) = (Buffer::from_slice(&[1, 2, 3])?, Buffer::filled(3, 0)?);
//! Queue::new()?.for_each(3, (&mut output, &input), |i, (output, input)| *output = input[2 - i])?;
//! assert_eq!(output.as_slice()?, [3, 2, 1]);
//! # Ok::<(), Error>(())
//! ```

mod buffers;
mod fields;
mod wrappers;

pub use fields::Value;
#[doc(hidden)]
pub use fields::{Fields, Rename};
pub use wrappers::{Atomics, Chunks, PerGroup, Unchecked};

use crate::Result;
use crate::group::Place;
use crate::shape::Triple;
use crate::submission::Submission;
#[cfg(doc)]
use crate::{Atomic, Buffer, DevicePtr, View, group::*};

/// A command's arguments: one of these, an `Option` of one, a tuple of up to twelve, which may nest,
/// or a struct that [derives it](macro@crate::Args). A [view](Buffer#views) serves as a buffer, and may
/// also be passed by value.
///
/// | Argument | A work-item gets | A work-group gets | A host task gets |
/// |---|---|---|---|
/// | `&buffer` | `&[T]`, or a [`View`] for more dimensions | The same | `&[T]` |
/// | `&mut buffer` | `&mut T`, its own element | [`Output`] | `&mut [T]` |
/// | [`buffer.chunks(n)`](Buffer::chunks) | `&mut [T]`, its own chunk | [`ChunkOutput`] | |
/// | [`buffer.per_group()`](Buffer::per_group) | | [`Output`] | |
/// | [`buffer.atomic()`](Buffer::atomic) | <code>&[[Atomic]]</code> | [`AtomicOutput`] | |
/// | [`buffer.unchecked()`](Buffer::unchecked) | [`DevicePtr`] | The same | |
/// | [`local(shape, value)`](crate::local) | | [`Local`] | |
/// | [`Value(value)`](Value) | The value | The same | The same |
///
/// ```
/// # use falx::*;
/// let (x, mut y, mut hits) = (Buffer::filled(4, 2)?, Buffer::filled(4, 1)?, Buffer::filled(1, 0)?);
/// Queue::new()?.for_each(4, (&x, (&mut y, hits.atomic())), |i, (x, (y, hits))| {
///     *y += x[i];
///     hits[0].fetch_add(1);
/// })?;
/// assert_eq!((y.to_vec()?, hits.to_vec()?), (vec![3; 4], vec![4]));
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a command's argument",
    note = "pass `&buffer` or `&mut buffer`, and capture plain values with `move`"
)]
pub trait Args {
    /// What a command keeps of it.
    #[doc(hidden)]
    type Bound: Bound;

    #[doc(hidden)]
    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound>;
}

/// What a work-item gets for the [`Args`] `A`.
///
/// ```
/// # use falx::{*, args::InItem};
/// fn double(_: usize, element: InItem<&mut Buffer<i32>>) {
///     *element *= 2;
/// }
/// let mut three = Buffer::filled(1, 3)?;
/// Queue::new()?.for_each(1, &mut three, double)?;
/// assert_eq!(three.as_slice()?, [6]);
/// # Ok::<(), Error>(())
/// ```
pub type InItem<'a, A> = <<A as Args>::Bound as ForItem>::Item<'a>;

/// What a work-group gets for the [`Args`] `A`.
///
/// ```
/// # use falx::{*, args::InGroup, group::Group};
/// fn number<'g>(group: &mut Group<'g, usize>, mut output: InGroup<'g, &mut Buffer<usize>>) {
///     group.each(&mut output, |item, element| *element = item.local());
/// }
/// let mut numbers = Buffer::filled(4, 0)?;
/// Queue::new()?.for_each_group(4, 2, &mut numbers, number)?;
/// assert_eq!(numbers.as_slice()?, [0, 1, 0, 1]);
/// # Ok::<(), Error>(())
/// ```
pub type InGroup<'a, A> = <<A as Args>::Bound as ForGroup>::Item<'a>;

/// What a host task gets for the [`Args`] `A`.
///
/// ```
/// # use falx::{*, args::InTask};
/// fn check(elements: InTask<&Buffer<u8>>) {
///     assert_eq!(elements, b"aa");
/// }
/// Queue::new()?.host_task(&Buffer::filled(2, b'a')?, check)?.wait()?;
/// # Ok::<(), Error>(())
/// ```
pub type InTask<'a, A> = <<A as Args>::Bound as ForHost>::Item<'a>;

pub(crate) use bound::*;
pub(crate) use buffers::{Region, Trusted};

/// These are public only in name. Each unsafe function is for the running command to call, once for
/// each work-item, work-group or task, and the result must not outlive that.
#[allow(clippy::missing_safety_doc, reason = "the module states one contract for all")]
mod bound {
    use super::*;

    /// Part of a command's closure.
    pub trait Bound: Copy + 'static {
        /// Whether every bit pattern is valid in all that it lets a kernel write.
        const ANY_BITS: bool = true;

        /// Visits the places of its buffers' addresses, in the order in which they were required.
        fn addresses(&self, visit: &mut dyn FnMut(usize));
    }

    #[diagnostic::on_unimplemented(
        message = "only a work-group kernel can have this argument",
        note = "launch it with `for_each_group`, or pass `&buffer`, `&mut buffer`, `buffer.chunks(n)` or `buffer.atomic()`"
    )]
    pub trait ForItem: Bound {
        type Item<'a>;
        unsafe fn for_item<'a>(&self, at: At) -> Self::Item<'a>;
    }

    #[diagnostic::on_unimplemented(message = "a work-group kernel cannot have this argument")]
    pub trait ForGroup: Bound {
        /// Whether `for_group` writes to local memory.
        const HAS_LOCAL: bool = false;
        type Item<'a>;
        unsafe fn for_group<'a>(&self, place: &Place) -> Self::Item<'a>;

        /// The same, once the whole group has written that.
        #[inline]
        unsafe fn ready_for_group<'a>(&self, place: &Place) -> Self::Item<'a> {
            // SAFETY: each work-item of the group runs this, with the same values.
            unsafe {
                let args = self.for_group(place);
                if Self::HAS_LOCAL && crate::is_device() {
                    crate::kernel::builtins::then_barrier(|| ());
                }
                args
            }
        }
    }

    #[diagnostic::on_unimplemented(message = "a host task takes only `&buffer` and `&mut buffer`")]
    pub trait ForHost: Bound {
        type Item<'a>;
        unsafe fn for_host<'a>(&self) -> Self::Item<'a>;
    }

    /// Where a work-item of a range is.
    #[derive(Clone, Copy)]
    pub struct At {
        pub index: Triple,
        pub linear: usize,
    }
}

/// Implements one of the traits that give what a command gets: `[generics] bound => item, how`.
macro_rules! give {
    ($trait:ident::$method:ident($this:ident $(, $parameter:ident: $type:ty)?) $($rest:tt)*) => {
        give!(@ $trait $method $this ($($parameter: $type)?) $($rest)*);
    };
    (@ $trait:ident $method:ident $this:ident $parameter:tt $([$($generics:tt)*] $bound:ty => $item:ty, $how:expr;)*) => {$(
        give!(@ @ $trait $method $this $parameter [$($generics)*] $bound => $item, $how);
    )*};
    (@ @ $trait:ident $method:ident $this:ident ($($parameter:tt)*) [$($generics:tt)*] $bound:ty => $item:ty, $how:expr) => {
        impl<$($generics)*> $trait for $bound {
            type Item<'a> = $item;

            #[inline]
            #[allow(unused_variables, unused_unsafe, reason = "other arguments need them")]
            unsafe fn $method<'a>(&$this, $($parameter)*) -> Self::Item<'a> {
                // SAFETY: `bind` has checked the shapes, and has ordered the command for this use.
                unsafe { $how }
            }
        }
    };
}
use give;

impl<A: Args> Args for Option<A> {
    type Bound = Option<A::Bound>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        self.map(|args| args.bind(to)).transpose()
    }
}

impl<B: Bound> Bound for Option<B> {
    const ANY_BITS: bool = B::ANY_BITS;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.iter().for_each(|bound| bound.addresses(visit));
    }
}

give! {
    ForItem::for_item(self, at: At)
    [B: ForItem] Option<B> => Option<B::Item<'a>>, self.as_ref().map(|bound| bound.for_item(at));
}
give! {
    ForHost::for_host(self)
    [B: ForHost] Option<B> => Option<B::Item<'a>>, self.as_ref().map(|bound| bound.for_host());
}

impl<B: ForGroup> ForGroup for Option<B> {
    const HAS_LOCAL: bool = B::HAS_LOCAL;
    type Item<'a> = Option<B::Item<'a>>;

    #[inline]
    unsafe fn for_group<'a>(&self, place: &Place) -> Self::Item<'a> {
        // SAFETY: the caller's promise holds for what it has.
        self.as_ref().map(|bound| unsafe { bound.for_group(place) })
    }
}

/// Calls `$each!(A 0 B 1 …)` for each size of tuple, up to twelve.
macro_rules! for_each_tuple {
    ($each:ident) => {
        for_each_tuple!($each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($each:ident [$($done:tt)*]) => {
        $each!($($done)*);
    };
    ($each:ident [$($done:tt)*] $type:ident $i:tt $($rest:tt)*) => {
        $each!($($done)*);
        for_each_tuple!($each [$($done)* $type $i] $($rest)*);
    };
}
pub(crate) use for_each_tuple;

macro_rules! tuple {
    ($($type:ident $i:tt)*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "it may be empty")]
        const _: () = {
            impl<$($type: Args),*> Args for ($($type,)*) {
                type Bound = ($($type::Bound,)*);

                fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
                    Ok(($(self.$i.bind(to)?,)*))
                }
            }

            impl<$($type: Bound),*> Bound for ($($type,)*) {
                const ANY_BITS: bool = true $(&& $type::ANY_BITS)*;

                fn addresses(&self, visit: &mut dyn FnMut(usize)) {
                    $(self.$i.addresses(visit);)*
                }
            }

            impl<$($type: ForGroup),*> ForGroup for ($($type,)*) {
                const HAS_LOCAL: bool = false $(|| $type::HAS_LOCAL)*;
                type Item<'a> = ($($type::Item<'a>,)*);

                #[inline]
                unsafe fn for_group<'a>(&self, place: &Place) -> Self::Item<'a> {
                    // SAFETY: the caller's promise holds for each part.
                    unsafe { ($(self.$i.for_group(place),)*) }
                }
            }

            give! {
                ForItem::for_item(self, at: At)
                [$($type: ForItem),*] ($($type,)*) => ($($type::Item<'a>,)*), ($(self.$i.for_item(at),)*);
            }
            give! {
                ForHost::for_host(self)
                [$($type: ForHost),*] ($($type,)*) => ($($type::Item<'a>,)*), ($(self.$i.for_host(),)*);
            }
        };
    };
}
for_each_tuple!(tuple);
