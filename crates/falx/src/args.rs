//! How a command is given its buffers.
//!
//! ```
//! # use falx::*;
//! let (input, mut output) = (Buffer::from_slice(&[1, 2, 3])?, Buffer::filled(3, 0)?);
//! Queue::new()?.for_each(3, (&mut output, &input), |i, (output, input)| *output = input[2 - i])?;
//! assert_eq!(output.as_slice()?, [3, 2, 1]);
//! # Ok::<(), Error>(())
//! ```

use crate::error::ensure;
use crate::group::{AtomicOutput, Output, Place};
use crate::shape::{saturating_volume, volume};
use crate::submission::{Extent, Submission};
use crate::{Atomic, Buffer, Data, DevicePtr, Number, Result, Shape, View};
use falx_core::buffer::AccessMode;
use std::{marker::PhantomData, slice};

/// A command's arguments: one of these, or a tuple of up to twelve, which may nest.
///
/// | Argument | A work-item gets | A work-group gets | A host task gets |
/// |---|---|---|---|
/// | `&buffer` | `&[T]`, or a [`View`] for more dimensions | The same | `&[T]` |
/// | `&mut buffer` | `&mut T`, its own element | [`Output`] | `&mut [T]` |
/// | [`buffer.chunks(n)`](Buffer::chunks) | `&mut [T]`, its own chunk | | |
/// | [`buffer.per_group()`](Buffer::per_group) | | [`Output`] | |
/// | [`buffer.atomic()`](Buffer::atomic) | <code>&[[Atomic]]</code> | [`AtomicOutput`] | |
/// | [`buffer.unchecked()`](Buffer::unchecked) | [`DevicePtr`] | The same | |
/// | [`local(shape, value)`](crate::local) | | [`Local`](crate::group::Local) | |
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

/// These are public only in name. Each unsafe function is for the running command to call, once for
/// each work-item, work-group or task, and the result must not outlive that.
#[allow(clippy::missing_safety_doc, reason = "the module states one contract for all")]
mod bound {
    use super::*;

    /// Part of a command's closure.
    pub trait Bound: Copy + 'static {
        /// Visits the places of its buffers' addresses, in the order in which they were required.
        fn addresses(&self, visit: &mut dyn FnMut(usize));
    }

    #[diagnostic::on_unimplemented(message = "only a work-group kernel can have this argument")]
    pub trait ForItem: Bound {
        type Item<'a>;
        unsafe fn for_item<'a>(&self, linear: usize) -> Self::Item<'a>;
    }

    #[diagnostic::on_unimplemented(message = "a work-group kernel cannot have this argument")]
    pub trait ForGroup: Bound {
        /// Whether `for_group` writes to local memory.
        const HAS_LOCAL: bool = false;
        type Item<'a>;
        unsafe fn for_group<'a>(&self, place: &Place) -> Self::Item<'a>;
    }

    #[diagnostic::on_unimplemented(message = "a host task takes only `&buffer` and `&mut buffer`")]
    pub trait ForHost: Bound {
        type Item<'a>;
        unsafe fn for_host<'a>(&self) -> Self::Item<'a>;
    }

    /// A buffer, used in some way.
    #[derive(Clone, Copy)]
    pub struct Region<T, const D: usize, Use> {
        pub(crate) start: *mut T,
        pub(crate) shape: [usize; D],
        pub(crate) usage: PhantomData<Use>,
    }

    macro_rules! usages {
        ($($name:ident)*) => {$(
            #[derive(Clone, Copy)]
            pub struct $name;
        )*};
    }
    usages!(Reading Writing WritingByGroup Updating Trusted);

    #[derive(Clone, Copy)]
    pub struct Chunked<T> {
        pub(super) region: Region<T, 1, Trusted>,
        pub(super) size: usize,
    }
}

impl<T: Data, const D: usize, Use: Copy + 'static> Bound for Region<T, D, Use> {
    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        visit((&raw const self.start).addr());
    }
}

impl<T: Data, const D: usize, Use> Region<T, D, Use> {
    /// The elements, or their atomic forms.
    #[inline]
    unsafe fn elements<'a, E>(&self) -> &'a [E] {
        // SAFETY: the buffer has this many, and the command may read them.
        unsafe { slice::from_raw_parts(self.start.cast(), volume(self.shape.padded(1))) }
    }

    fn flat(self) -> Region<T, 1, Use> {
        Region { start: self.start, shape: [volume(self.shape.padded(1))], usage: PhantomData }
    }
}

impl<T: Data, const D: usize> Args for &Buffer<T, D> {
    type Bound = Region<T, D, Reading>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        let start = to.require(&self.memory, AccessMode::Read)?.cast();
        Ok(Region { start, shape: self.shape(), usage: PhantomData })
    }
}

impl<T: Data, const D: usize> Buffer<T, D> {
    pub(crate) fn bind_mut<Use>(&mut self, to: &mut Submission<'_>) -> Result<Region<T, D, Use>> {
        let start = to.require(&self.memory, AccessMode::Write)?.cast();
        self.written_by(to.queue);
        Ok(Region { start, shape: self.shape(), usage: PhantomData })
    }
}

impl<T: Data, const D: usize> Args for &mut Buffer<T, D> {
    type Bound = Region<T, D, Writing>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        to.range.map_or(Ok(()), |range| range.check(Extent::of(self.shape()), "work-items"))?;
        self.bind_mut(to)
    }
}

/// Defines the arguments that wrap `&mut Buffer`.
macro_rules! wrappers {
    ($($(#[doc = $doc:literal])* $name:ident $(($extra:ty))?;)*) => {$(
        $(#[doc = $doc])*
        #[derive(Debug)]
        #[must_use]
        pub struct $name<'a, T, const D: usize>(pub(crate) &'a mut Buffer<T, D> $(, pub(crate) $extra)?);
    )*};
}
wrappers! {
    /// A buffer of which each work-item has a run. [`Buffer::chunks`] makes it, and has an example.
    Chunks(usize);
    /// A buffer with an element for each work-group. [`Buffer::per_group`] makes it, and has an example.
    PerGroup;
    /// A buffer that work-items update atomically. [`Buffer::atomic`] makes it, and has an example.
    Atomics;
    /// A buffer that a kernel gets the address of. [`Buffer::unchecked`] makes it, and has an example.
    Unchecked;
}

impl<T: Data, const D: usize> Args for Chunks<'_, T, D> {
    type Bound = Chunked<T>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        let Self(buffer, size) = self;
        let (length, items) = (buffer.len(), to.range.map_or(0, |r| saturating_volume(r.padded)));
        ensure!(size != 0, Shape, "a chunk cannot be empty");
        ensure!(
            length.div_ceil(size) == items,
            Shape,
            "{length} elements make {} chunks of {size}, but the kernel has {items} work-items",
            length.div_ceil(size)
        );
        Ok(Chunked { region: buffer.bind_mut(to)?.flat(), size })
    }
}

impl<T: Data, const D: usize> Args for PerGroup<'_, T, D> {
    type Bound = Region<T, D, WritingByGroup>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        to.groups
            .map_or(Ok(()), |groups| groups.check(Extent::of(self.0.shape()), "work-groups"))?;
        self.0.bind_mut(to)
    }
}

impl<T: Number, const D: usize> Args for Atomics<'_, T, D> {
    type Bound = Region<T, 1, Updating>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        self.0.bind_mut(to).map(Region::flat)
    }
}

impl<T: Data, const D: usize> Args for Unchecked<'_, T, D> {
    type Bound = Region<T, 1, Trusted>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        self.0.bind_mut(to).map(Region::flat)
    }
}

impl<T: Data> Bound for Chunked<T> {
    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.region.addresses(visit);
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

give! {
    ForItem::for_item(self, linear: usize)
    [T: Data] Region<T, 1, Reading> => &'a [T], self.elements();
    [T: Data] Region<T, 2, Reading> => View<'a, T, 2>, View { elements: self.elements(), shape: self.shape };
    [T: Data] Region<T, 3, Reading> => View<'a, T, 3>, View { elements: self.elements(), shape: self.shape };
    [T: Data, const D: usize] Region<T, D, Writing> => &'a mut T, &mut *self.start.add(linear);
    [T: Number] Region<T, 1, Updating> => &'a [Atomic<T>], self.elements();
    [T: Data] Region<T, 1, Trusted> => DevicePtr<T>, DevicePtr::new(self.start);
    [T: Data] Chunked<T> => &'a mut [T], {
        let (Region { start, shape: [length], .. }, skipped) = (self.region, linear * self.size);
        slice::from_raw_parts_mut(start.add(skipped), self.size.min(length - skipped))
    };
}

give! {
    ForGroup::for_group(self, place: &Place)
    [T: Data] Region<T, 1, Reading> => &'a [T], self.for_item(0);
    [T: Data] Region<T, 2, Reading> => View<'a, T, 2>, self.for_item(0);
    [T: Data] Region<T, 3, Reading> => View<'a, T, 3>, self.for_item(0);
    [T: Data, const D: usize] Region<T, D, Writing> => Output<'a, T>,
        Output::new(self.start, self.shape.padded(1), place.id, place.size);
    [T: Data, const D: usize] Region<T, D, WritingByGroup> => Output<'a, T>,
        Output::new(self.start, self.shape.padded(1), place.id, [1; 3]);
    [T: Number] Region<T, 1, Updating> => AtomicOutput<'a, T>, AtomicOutput(self.elements());
    [T: Data] Region<T, 1, Trusted> => DevicePtr<T>, self.for_item(0);
}

give! {
    ForHost::for_host(self)
    [T: Data, const D: usize] Region<T, D, Reading> => &'a [T], self.elements();
    [T: Data, const D: usize] Region<T, D, Writing> => &'a mut [T],
        slice::from_raw_parts_mut(self.start, volume(self.shape.padded(1)));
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
                ForItem::for_item(self, linear: usize)
                [$($type: ForItem),*] ($($type,)*) => ($($type::Item<'a>,)*), ($(self.$i.for_item(linear),)*);
            }
            give! {
                ForHost::for_host(self)
                [$($type: ForHost),*] ($($type,)*) => ($($type::Item<'a>,)*), ($(self.$i.for_host(),)*);
            }
        };
    };
}
for_each_tuple!(tuple);
