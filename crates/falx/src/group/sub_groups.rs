//! The collectives of sub-groups.

use super::collectives::collectives;
use super::exchange::{self, runs, total};
use super::{Group, Phase, Private};
use crate::kernel::NATIVE_SUB_GROUP;
use crate::kernel::builtins::{self as builtin, Across, apart};
use crate::op::Combine;
use crate::{Data, is_device};
use std::marker::PhantomData;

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
pub struct SubGroups<'a, 'g>(pub(super) PhantomData<&'a mut Group<'g, usize>>);

impl<'g> SubGroups<'_, 'g> {
    collectives! {
        /// The number of work-items in each, which depends on the device. The last may have fewer.
        "assert!(group.sub_groups().size().is_power_of_two())";
        pub fn size(&self) -> usize {
            if is_device() { builtin::__falx_sub_group_max_size() as usize } else { NATIVE_SUB_GROUP }
        }

        /// Replaces each work-item's value by the combination of all in its sub-group.
        "group.sub_groups().reduce(&mut x, Min)" "assert!(group.broadcast(&x, 0) == 1)";
        pub fn reduce<T: Data, O: Combine<T>>(&mut self, values: &mut Private<'g, T>, op: O) {
            for values in runs(Across::SubGroup, values) {
                values.fill(match is_device() {
                    // SAFETY: the whole group gets here.
                    true => unsafe { exchange::reduce(Across::SubGroup, values[0], op) },
                    false => total(values, op),
                });
            }
        }

        /// Replaces each work-item's value by the combination of those up to its own.
        "group.sub_groups().inclusive_scan(&mut x, Product)" "assert!(group.broadcast(&x, 1) == 2)";
        pub fn inclusive_scan<T: Data>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T>) {
            exchange::scan(Across::SubGroup, values, op, true);
        }

        /// Replaces each work-item's value by the combination of those before its own.
        "group.sub_groups().exclusive_scan(&mut x, Sum)" "assert!(group.broadcast(&x, 0) == 0)";
        pub fn exclusive_scan<T: Data>(&mut self, values: &mut Private<'g, T>, op: impl Combine<T>) {
            exchange::scan(Across::SubGroup, values, op, false);
        }

        /// Gives each [lane](super::Item::lane) the value of the lane `from(lane)`, if there is one.
        "group.sub_groups().shuffle(&mut x, |lane| lane ^ 1)" "assert!(group.reduce(&x, Sum) == 10)";
        pub fn shuffle<T: Data>(&mut self, values: &mut Private<'g, T>, from: impl Fn(usize) -> usize + Phase) {
            const { exchange::check::<T>() };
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
                let from = apart(|| source(lane as usize, lanes as usize));
                // SAFETY: the whole group gets here.
                values[0] = unsafe { exchange::shuffle(values[0], from as u32) };
            }
        }

        /// Gives each work-item a mask of the lanes of its sub-group that vote `true`. It panics on a
        /// device whose sub-groups have more than 32.
        "let votes = group.private(|item| x[item] == 1)" "let masks = group.sub_groups().ballot(&votes)"
        "assert!(group.broadcast(&masks, 0) == 1)";
        pub fn ballot(&mut self, votes: &Private<'g, bool>) -> Private<'g, u32> {
            assert!(self.size() <= 32, "a mask has no room for all lanes of a sub-group");
            let mut masks = votes.map(|&vote| u32::from(vote));
            for masks in runs(Across::SubGroup, &mut masks) {
                masks.fill(match is_device() {
                    // SAFETY: the whole group gets here.
                    true => unsafe { exchange::ballot(masks[0]) },
                    false => masks.iter().rfold(0, |mask, vote| mask << 1 | vote),
                });
            }
            masks
        }

        /// Has each work-item wait for the others of its sub-group, and see what they have written
        /// through [`Local::as_ptr`](super::Local::as_ptr).
        "group.sub_groups().barrier()";
        pub fn barrier(&mut self) {
            if is_device() {
                // SAFETY: the whole group gets here.
                unsafe { builtin::__falx_barrier(Across::SubGroup) }
            }
        }
    }
}
