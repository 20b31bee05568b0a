//! Where a work-item is.

use super::{Place, queries};
use crate::kernel::{NATIVE_SUB_GROUP, builtins as builtin};
use crate::shape::{Triple, each, linear};
use crate::{Shape, is_device};

/// A work-item, in a phase.
///
/// ```
/// falx::Queue::new()?.for_each_group(8, 4, (), |group, ()| {
///     let start = group.id() * group.size();
///     group.each((), |item, ()| assert!(item.global() == start + item.local()));
/// })?.wait()?;
/// # Ok::<(), falx::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Item<S> {
    local: S,
    global: S,
    group: S,
    rank: usize,
}

impl<S: Shape> Item<S> {
    #[inline]
    pub(super) fn new(place: &Place, local: Triple) -> Self {
        let global = S::from_padded(each(|d| place.id[d] * place.size[d] + local[d]));
        Self {
            local: S::from_padded(local),
            global,
            group: S::from_padded(place.id),
            rank: linear(place.size, local),
        }
    }

    queries! {
        /// Its index in the range.
        "group.each((), |item, ()| assert!(item.global()[1] < 3))";
        pub fn global(self) -> S {
            self.global
        }

        /// Its index in its group.
        "group.each((), |item, ()| assert!(item.local()[0] < 2))";
        pub fn local(self) -> S {
            self.local
        }

        /// The index of its group.
        "group.each((), |item, ()| assert!(item.group() == [0, 0]))";
        pub fn group(self) -> S {
            self.group
        }

        /// Its number in its group, counting row after row.
        "group.each((), |item, ()| assert!(item.rank() == 3 * item.local()[0] + item.local()[1]))";
        pub fn rank(self) -> usize {
            self.rank
        }

        /// The number of its sub-group in the group.
        "group.each((), |item, ()| assert!(item.sub_group() <= item.rank()))";
        pub fn sub_group(self) -> usize {
            if is_device() { builtin::__falx_sub_group_id() as usize } else { self.rank / NATIVE_SUB_GROUP }
        }

        /// Its number in its sub-group.
        "group.each((), |item, ()| assert!(item.lane() <= item.rank()))";
        pub fn lane(self) -> usize {
            if is_device() { builtin::__falx_sub_group_local_id() as usize } else { self.rank % NATIVE_SUB_GROUP }
        }
    }
}
