//! What the work-items of a group, or of each sub-group, work out together.
//!
//! On a device every work-item gets to each built-in, because only code outside phases has the group.

use super::exchange::{self, total};
use super::{Group, Item, Phase, Private, SubGroups};
use crate::kernel::builtins::Across;
use crate::op::{Combine, Max};
use crate::shape::volume;
use crate::{Data, Shape, is_device};

/// Defines collectives. The example of each starts with a group whose four work-items have 1 to 4.
macro_rules! collectives {
    ($($(#[doc = $doc:literal])+ $($example:literal)+; $method:item)*) => {$(
        $(#[doc = $doc])+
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
pub(super) use collectives;

/// The collectives take any [operation](crate::op), which need not be commutative, on any [`Data`]
/// of which every bit pattern is valid.
impl<'g, S: Shape> Group<'g, S> {
    collectives! {
        /// Combines the values of all work-items.
        "assert!(group.reduce(&x, Sum) == 10)";
        pub fn reduce<T: Data, O: Combine<T>>(&mut self, values: &Private<'g, T>, op: O) -> T {
            match is_device() {
                // SAFETY: the whole group gets here.
                true => unsafe { exchange::reduce(Across::Group, values.values()[0], op) },
                false => total(values.values(), op),
            }
        }

        /// Replaces each work-item's value by the combination of those up to its own.
        "group.inclusive_scan(&mut x, Sum)" "assert!(group.broadcast(&x, 2) == 6)";
        pub fn inclusive_scan<T: Data>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T>) {
            exchange::scan(Across::Group, values, op, true);
        }

        /// Replaces each work-item's value by the combination of those before its own.
        "group.exclusive_scan(&mut x, Sum)" "assert!(group.broadcast(&x, 2) == 3)";
        pub fn exclusive_scan<T: Data>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T>) {
            exchange::scan(Across::Group, values, op, false);
        }

        /// The value of the work-item with this [rank](Item::rank). It panics if there is none.
        "assert!(group.broadcast(&x, 3) == 4)";
        #[track_caller]
        pub fn broadcast<T: Data>(&mut self, values: &Private<'g, T>, rank: usize) -> T {
            const { exchange::check::<T>() };
            assert!(rank < volume(self.place.size), "the group has no work-item of rank {rank}");
            match is_device() {
                // SAFETY: the whole group gets here, with the same rank.
                true => unsafe { exchange::broadcast(values.values()[0], rank as u32) },
                false => values.values()[rank],
            }
        }

        /// Whether `test` holds for any work-item.
        "assert!(group.any(|item| x[item] == 4))";
        pub fn any(&mut self, test: impl Fn(Item<S>) -> bool + Phase) -> bool {
            let votes = self.private(|item| u32::from(test(item)));
            self.reduce(&votes, Max) != 0
        }

        /// Whether `test` holds for every work-item.
        "assert!(group.all(|item| x[item] > 0))";
        pub fn all(&mut self, test: impl Fn(Item<S>) -> bool + Phase) -> bool {
            !self.any(|item| !test(item))
        }

        /// Its sub-groups, for collectives on each.
        "group.sub_groups().inclusive_scan(&mut x, Max)" "assert!(group.reduce(&x, Sum) == 10)";
        pub fn sub_groups(&mut self) -> SubGroups<'_, 'g> {
            SubGroups(std::marker::PhantomData)
        }
    }
}
