//! `&buffer` and `&mut buffer` as arguments.

use super::{Args, At, Bound, ForGroup, ForHost, ForItem, give};
use crate::buffer::{Access, Dense, Layout, Strided, Whole, Writable};
use crate::group::{Output, Place};
use crate::shape::{Triple, linear, volume};
use crate::submission::{Extent, Submission};
use crate::{Buffer, Data, Result, Shape, Slice, SliceMut, Tile, TileMut, View};
use falx_core::buffer::AccessMode;
use std::{marker::PhantomData, slice};

/// A buffer, used in some way.
#[derive(Clone, Copy)]
pub struct Region<T, const D: usize, Use, L = Whole> {
    /// The address that the runtime gives the command.
    base: *mut T,
    pub(super) shape: [usize; D],
    layout: L,
    usage: PhantomData<Use>,
}

pub trait Usage: Copy + 'static {
    const WRITES: bool;
}

macro_rules! usages {
    ($($name:ident: $writes:literal)*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name;

        impl Usage for $name {
            const WRITES: bool = $writes;
        }
    )*};
}
usages!(Reading: false Writing: true WritingByGroup: true Updating: true Trusted: true);

impl<T: Data, const D: usize, Use: Usage, L: Layout> Bound for Region<T, D, Use, L> {
    const ANY_BITS: bool = T::ANY_BITS || !Use::WRITES;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        visit((&raw const self.base).addr());
    }
}

impl<T: Data, const D: usize, Use, L: Layout> Region<T, D, Use, L> {
    /// The address of the first element.
    #[inline]
    pub(crate) unsafe fn first(&self) -> *mut T {
        // SAFETY: the lead is within the buffer.
        unsafe { self.base.byte_add(self.layout.lead()) }
    }

    /// The shape whose rows the elements are in.
    #[inline]
    pub(super) fn pitch(&self) -> Triple {
        self.layout.pitch().unwrap_or(self.shape.padded(1))
    }

    /// The elements, or their atomic forms.
    #[inline]
    pub(super) unsafe fn elements<'a, E>(&self) -> &'a [E]
    where
        L: Dense,
    {
        // SAFETY: the buffer has this many, and the command may read them.
        unsafe { slice::from_raw_parts(self.first().cast(), volume(self.shape.padded(1))) }
    }

    pub(super) fn flat(self) -> Region<T, 1, Use, L>
    where
        L: Dense,
    {
        let Self { base, shape, layout, usage } = self;
        Region { base, shape: [volume(shape.padded(1))], layout, usage }
    }
}

impl<T: Data, const D: usize, A: Access> Buffer<T, D, A> {
    /// Has a command use it. The caller borrows it as `mode` needs.
    pub(crate) fn region<Use>(
        &self,
        to: &mut Submission<'_>,
        mode: AccessMode,
    ) -> Result<Region<T, D, Use, A::Layout>> {
        let base = to.require(&self.span, mode)?.cast();
        Ok(Region { base, shape: self.shape(), layout: self.access.layout(), usage: PhantomData })
    }
}

impl<T: Data, const D: usize, A: Access> Args for &Buffer<T, D, A> {
    type Bound = Region<T, D, Reading, A::Layout>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        self.region(to, AccessMode::Read)
    }
}

impl<T: Data, const D: usize, A: Writable> Args for &mut Buffer<T, D, A> {
    type Bound = Region<T, D, Writing, A::Layout>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        to.range.map_or(Ok(()), |range| range.check(Extent::of(self.shape()), "work-items"))?;
        self.region(to, AccessMode::Write)
    }
}

macro_rules! by_value {
    ($($view:ident as [$($borrow:tt)*];)*) => {$(
        impl<'a, T: Data, const D: usize> Args for $view<'a, T, D> {
            type Bound = <&'a $($borrow)* Self as Args>::Bound;

            fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
                (&$($borrow)* { self }).bind(to)
            }
        }
    )*};
}
by_value!(Slice as []; Tile as []; SliceMut as [mut]; TileMut as [mut];);

give! {
    ForItem::for_item(self, at: At)
    [T: Data, L: Dense] Region<T, 1, Reading, L> => &'a [T], self.elements();
    [T: Data, L: Dense] Region<T, 2, Reading, L> => View<'a, T, 2>, View::new(self.first(), self.shape, self.pitch());
    [T: Data, L: Dense] Region<T, 3, Reading, L> => View<'a, T, 3>, View::new(self.first(), self.shape, self.pitch());
    [T: Data, const D: usize] Region<T, D, Reading, Strided> => View<'a, T, D, true>,
        View::new(self.first(), self.shape, self.pitch());
    [T: Data, const D: usize, L: Layout] Region<T, D, Writing, L> => &'a mut T,
        &mut *self.first().add(self.layout.pitch().map_or(at.linear, |pitch| linear(pitch, at.index)));
}

give! {
    ForGroup::for_group(self, place: &Place)
    [T: Data, const D: usize, L: Layout] Region<T, D, Writing, L> => Output<'a, T>,
        Output::new(self.first(), [self.shape.padded(1), self.pitch()], place.id, place.size);
}

/// A work-group reads what a work-item would.
impl<T: Data, const D: usize, L: Layout> ForGroup for Region<T, D, Reading, L>
where
    Self: ForItem,
{
    type Item<'a> = <Self as ForItem>::Item<'a>;

    #[inline]
    unsafe fn for_group<'a>(&self, _: &Place) -> <Self as ForItem>::Item<'a> {
        // SAFETY: what is only read is the same for every work-item.
        unsafe { self.for_item(At { index: [0; 3], linear: 0 }) }
    }
}

give! {
    ForHost::for_host(self)
    [T: Data, const D: usize, L: Dense] Region<T, D, Reading, L> => &'a [T], self.elements();
    [T: Data, const D: usize, L: Dense] Region<T, D, Writing, L> => &'a mut [T],
        slice::from_raw_parts_mut(self.first(), volume(self.shape.padded(1)));
}
