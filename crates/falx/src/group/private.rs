//! Values that work-items keep from phase to phase.

use super::{Brand, Group, Item, Phase, PhaseArgs};
use crate::kernel::builtins::apart;
use crate::sealed::Sealed;
use crate::shape::{Triple, volume};
use crate::{Shape, is_device};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::{fmt, marker::PhantomData, ops::Index};

/// A value for each work-item of a group, which it keeps from phase to phase.
///
/// A phase writes its own through `&mut`, or reads it by indexing with its [`Item`].
///
/// ```
/// falx::Queue::new()?.for_each_group(4, 4, (), |group, ()| {
///     let mut own = group.private(|item| item.local());
///     group.each(&mut own, |_, own| *own *= 2);
///     group.each((), |item, ()| assert!(own[item] == 2 * item.local()));
/// })?.wait()?;
/// # Ok::<(), falx::Error>(())
/// ```
pub struct Private<'g, T> {
    /// On a device, the work-item's.
    own: MaybeUninit<T>,
    /// On the host, all, by rank.
    all: ManuallyDrop<Vec<T>>,
    brand: Brand<'g>,
}

impl<'g, S: Shape> Group<'g, S> {
    /// Gives each work-item the value that `start` returns for it.
    ///
    /// ```
    /// falx::Queue::new()?.for_each_group(4, 4, (), |group, ()| {
    ///     let ones = group.private(|_| 1);
    ///     assert!(group.reduce(&ones, falx::op::Sum) == 4);
    /// })?.wait()?;
    /// # Ok::<(), falx::Error>(())
    /// ```
    #[inline]
    pub fn private<T: Copy + 'static>(
        &mut self,
        start: impl Fn(Item<S>) -> T + Phase,
    ) -> Private<'g, T> {
        let (place, mut own, mut all) =
            (&self.place, MaybeUninit::uninit(), ManuallyDrop::new(Vec::new()));
        if is_device() {
            apart(|| _ = own.write(start(Item::new(place, place.own_id()))));
        } else {
            all.reserve_exact(volume(place.size));
            for slice in 0..place.size[0] {
                for row in 0..place.size[1] {
                    all.extend(
                        (0..place.size[2]).map(|x| start(Item::new(place, [slice, row, x]))),
                    );
                }
            }
        }
        Private { own, all, brand: PhantomData }
    }

    /// Has each work-item change its own value. Unlike a phase, this needs no barrier.
    ///
    /// ```
    /// falx::Queue::new()?.for_each_group(4, 4, (), |group, ()| {
    ///     let mut own = group.private(|_| 1);
    ///     group.update(&mut own, |item, own| *own += item.rank());
    ///     assert!(group.reduce(&own, falx::op::Sum) == 10);
    /// })?.wait()?;
    /// # Ok::<(), falx::Error>(())
    /// ```
    #[inline]
    pub fn update<T: 'static>(
        &mut self,
        values: &mut Private<'g, T>,
        change: impl Fn(Item<S>, &mut T) + Phase,
    ) {
        let place = &self.place;
        match is_device() {
            true => apart(|| change(Item::new(place, place.own_id()), &mut values.values_mut()[0])),
            false => self.each(values, change),
        }
    }
}

impl<'g, T> Private<'g, T> {
    /// Gives each work-item a function of its value.
    #[inline]
    pub(super) fn map<U: Copy>(&self, mut function: impl FnMut(&T) -> U) -> Private<'g, U> {
        let (own, all) = match is_device() {
            true => (MaybeUninit::new(function(&self.values()[0])), Vec::new()),
            false => (MaybeUninit::uninit(), self.all.iter().map(function).collect()),
        };
        Private { own, all: ManuallyDrop::new(all), brand: PhantomData }
    }
}

impl<T> Private<'_, T> {
    /// The values that this thread has: one on a device, and all on the host.
    #[inline]
    pub(super) fn values(&self) -> &[T] {
        if is_device() {
            // SAFETY: it is initialised on a device.
            std::slice::from_ref(unsafe { self.own.assume_init_ref() })
        } else {
            &self.all
        }
    }

    #[inline]
    pub(super) fn values_mut(&mut self) -> &mut [T] {
        if is_device() {
            // SAFETY: it is initialised on a device.
            std::slice::from_mut(unsafe { self.own.assume_init_mut() })
        } else {
            &mut self.all
        }
    }
}

impl<T> Drop for Private<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if !is_device() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.all) }
        }
    }
}

impl<T, S: Shape> Index<Item<S>> for Private<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, item: Item<S>) -> &T {
        &self.values()[if is_device() { 0 } else { item.rank() }]
    }
}

impl<T> fmt::Debug for Private<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Private").finish_non_exhaustive()
    }
}

impl<T> Sealed for &mut Private<'_, T> {}
impl<'g, T: 'static> PhaseArgs<'g> for &mut Private<'g, T> {
    type Item<'a> = &'a mut T;

    #[inline]
    unsafe fn item<'a>(&mut self, _: Triple, rank: usize) -> &'a mut T {
        // SAFETY: the brand shows that this group made it, so each rank has a value.
        unsafe { &mut *self.values_mut().as_mut_ptr().add(if is_device() { 0 } else { rank }) }
    }
}
