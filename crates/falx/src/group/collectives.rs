//! What the work-items of a group, or of each sub-group, work out together.
//!
//! On a device every work-item gets to each built-in, because only code outside phases has the group.

use super::private::apart;
use super::{Group, Private};
use crate::kernel::NATIVE_SUB_GROUP;
use crate::kernel::builtins::{self as builtin, Across};
use crate::op::{Collective, Combine};
use crate::shape::volume;
use crate::{Number, Shape, is_device};
use std::marker::PhantomData;

/// Defines collectives. The example of each starts with a group whose four work-items have 1 to 4.
macro_rules! collectives {
    ($(#[doc = $doc:literal] $($example:literal)+; $method:item)*) => {$(
        #[doc = $doc]
        ///
        /// ```
        /// # use falx::{*, op::*};
        /// Queue::new()?.for_each_group(4, 4, (), |group, ()| {
        ///     let mut x = group.private(|item| item.rank() as u32 + 1);
        $(#[doc = concat!("    ", $example, ";")])+
        /// })?.wait()?;
        /// # Ok::<(), Error>(())
        /// ```
        #[inline]
        $method
    )*};
}

impl<'g, S: Shape> Group<'g, S> {
    collectives! {
        /// Combines the values of all work-items.
        "assert!(group.reduce(&x, Sum) == 10)";
        pub fn reduce<T: Number, O: Combine<T> + Collective>(&mut self, values: &Private<'g, T>, op: O) -> T {
            match is_device() {
                // SAFETY: the whole group gets here.
                true => unsafe { T::reduce(Across::Group, O::CODE, values.values()[0]) },
                false => total(values.values(), op),
            }
        }

        /// Replaces each work-item's value by the combination of those up to its own.
        "group.inclusive_scan(&mut x, Sum)" "assert!(group.broadcast(&x, 2) == 6)";
        pub fn inclusive_scan<T: Number>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T> + Collective) {
            scan(Across::Group, values, op, true);
        }

        /// Replaces each work-item's value by the combination of those before its own.
        "group.exclusive_scan(&mut x, Sum)" "assert!(group.broadcast(&x, 2) == 3)";
        pub fn exclusive_scan<T: Number>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T> + Collective) {
            scan(Across::Group, values, op, false);
        }

        /// The value of the work-item with this [rank](super::Item::rank). It panics if there is none.
        "assert!(group.broadcast(&x, 3) == 4)";
        #[track_caller]
        pub fn broadcast<T: Number>(&mut self, values: &Private<'g, T>, rank: usize) -> T {
            assert!(rank < volume(self.place.size), "the group has no work-item of rank {rank}");
            if !is_device() {
                return values.values()[rank];
            }
            let (word, rank) = (values.values()[0].to_word(), rank as u32);
            // SAFETY: the whole group gets here, with the same rank.
            T::from_word(unsafe {
                match size_of::<T>() {
                    4 => builtin::__falx_broadcast_u32(Across::Group, word as u32, rank).into(),
                    _ => builtin::__falx_broadcast_u64(Across::Group, word, rank),
                }
            })
        }

        /// Its sub-groups, for collectives on each.
        "group.sub_groups().inclusive_scan(&mut x, Max)" "assert!(group.reduce(&x, Sum) == 10)";
        pub fn sub_groups(&mut self) -> SubGroups<'_, 'g> {
            SubGroups(PhantomData)
        }
    }
}

/// The sub-groups of a work-group: runs of work-items that exchange values cheaply, as a warp or the
/// lanes of a vector do. Each operation works on every sub-group by itself.
///
/// ```
/// falx::Queue::new()?.for_each_group(64, 64, (), |group, ()| {
///     let (mut count, size) = (group.private(|_| 1u32), group.sub_groups().size());
///     group.sub_groups().reduce(&mut count, falx::op::Sum);
///     group.each((), |item, ()| assert!(count[item] as usize == size));
/// })?.wait()?;
/// # Ok::<(), falx::Error>(())
/// ```
#[derive(Debug)]
pub struct SubGroups<'a, 'g>(PhantomData<&'a mut Group<'g, usize>>);

impl<'g> SubGroups<'_, 'g> {
    collectives! {
        /// The number of work-items in each, which depends on the device. The last may have fewer.
        "assert!(group.sub_groups().size().is_power_of_two())";
        pub fn size(&self) -> usize {
            if is_device() { builtin::__falx_sub_group_max_size() as usize } else { NATIVE_SUB_GROUP }
        }

        /// Replaces each work-item's value by the combination of all in its sub-group.
        "group.sub_groups().reduce(&mut x, Min)" "assert!(group.broadcast(&x, 0) == 1)";
        pub fn reduce<T: Number, O: Combine<T> + Collective>(&mut self, values: &mut Private<'g, T>, op: O) {
            for values in runs(Across::SubGroup, values) {
                values.fill(match is_device() {
                    // SAFETY: the whole group gets here.
                    true => unsafe { T::reduce(Across::SubGroup, O::CODE, values[0]) },
                    false => total(values, op),
                });
            }
        }

        /// Replaces each work-item's value by the combination of those up to its own.
        "group.sub_groups().inclusive_scan(&mut x, Product)" "assert!(group.broadcast(&x, 1) == 2)";
        pub fn inclusive_scan<T: Number>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T> + Collective) {
            scan(Across::SubGroup, values, op, true);
        }

        /// Replaces each work-item's value by the combination of those before its own.
        "group.sub_groups().exclusive_scan(&mut x, Sum)" "assert!(group.broadcast(&x, 0) == 0)";
        pub fn exclusive_scan<T: Number>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T> + Collective) {
            scan(Across::SubGroup, values, op, false);
        }

        /// Gives each [lane](super::Item::lane) the value of the lane `from(lane)`, if there is one.
        "group.sub_groups().shuffle(&mut x, |lane| lane ^ 1)" "assert!(group.reduce(&x, Sum) == 10)";
        pub fn shuffle<T: Number>(&mut self, values: &mut Private<'g, T>, from: impl Fn(usize) -> usize + Sync) {
            let source = |lane, lanes| Some(from(lane)).filter(|&from| from < lanes).unwrap_or(lane);
            for values in runs(Across::SubGroup, values) {
                if !is_device() {
                    let old: [_; NATIVE_SUB_GROUP] = std::array::from_fn(|lane| values.get(lane).copied());
                    for lane in 0..values.len() {
                        values[lane] = old[source(lane, values.len())].expect("the lane exists");
                    }
                    continue;
                }
                let (lane, lanes) = (builtin::__falx_sub_group_local_id(), builtin::__falx_sub_group_size());
                let (word, from) = (values[0].to_word(), apart(|| source(lane as usize, lanes as usize)) as u32);
                // SAFETY: the whole group gets here.
                values[0] = T::from_word(unsafe {
                    match size_of::<T>() {
                        4 => builtin::__falx_shuffle_u32(word as u32, from).into(),
                        _ => builtin::__falx_shuffle_u64(word, from),
                    }
                });
            }
        }
    }
}

/// The values of each group or sub-group that this thread has.
#[inline]
fn runs<'a, T>(
    across: Across,
    values: &'a mut Private<'_, T>,
) -> impl Iterator<Item = &'a mut [T]> {
    let size = if matches!(across, Across::Group) { usize::MAX } else { NATIVE_SUB_GROUP };
    values.values_mut().chunks_mut(size)
}

fn total<T: Number>(values: &[T], op: impl Combine<T>) -> T {
    values.iter().fold(op.identity(), |sum, &value| op.combine(sum, value))
}

#[inline]
fn scan<T: Number, O: Combine<T> + Collective>(
    across: Across,
    values: &mut Private<'_, T>,
    op: O,
    inclusive: bool,
) {
    for values in runs(across, values) {
        match is_device() {
            // SAFETY: the whole group gets here.
            true => values[0] = unsafe { T::scan(across, O::CODE, inclusive, values[0]) },
            false => crate::scan::in_place(values, op.identity(), op, inclusive),
        }
    }
}
