//! How work-items exchange values of any type, and combine them with any operation.
//!
//! The unsafe functions are for devices, and the whole group must call them. They are not inlined
//! by rustc, which might copy a built-in onto the branches before it.

use super::Private;
use crate::kernel::NATIVE_SUB_GROUP;
use crate::kernel::builtins::{self as builtin, Across, apart, then_barrier};
use crate::number::Call;
use crate::op::Combine;
use crate::{Data, is_device, words};
use falx_image::abi::MEMORY_ALIGN;

/// How many sub-groups publish a value at a time. No GPU's work-group has more.
const SLOTS: u32 = 32;

/// A work-item that has panicked gives the others any bits.
pub(super) const fn check<T: Data>() {
    assert!(
        T::ANY_BITS,
        "a collective cannot take `bool`, `char` or an enum; use an integer, or `Group::any`"
    );
    assert!(
        align_of::<T>() <= MEMORY_ALIGN,
        "a collective cannot take a type that is aligned so far"
    );
}

/// The values of each group or sub-group that this thread has.
#[inline]
pub(super) fn runs<'a, T>(
    across: Across,
    values: &'a mut Private<'_, T>,
) -> impl Iterator<Item = &'a mut [T]> {
    let size = if matches!(across, Across::Group) { usize::MAX } else { NATIVE_SUB_GROUP };
    values.values_mut().chunks_mut(size)
}

pub(super) fn total<T: Data>(values: &[T], op: impl Combine<T>) -> T {
    const { check::<T>() };
    values.iter().fold(op.identity(), |sum, &value| op.combine(sum, value))
}

#[inline]
pub(super) fn scan<T: Data>(
    across: Across,
    values: &mut Private<'_, T>,
    op: impl Combine<T>,
    inclusive: bool,
) {
    const { check::<T>() };
    for values in runs(across, values) {
        match is_device() {
            // SAFETY: only code outside phases has a `Private` to change, so the whole group gets here.
            true => values[0] = unsafe { scan_on_device(across, values[0], op, inclusive) },
            false => _ = crate::algorithms::scan::in_place(values, op.identity(), op, inclusive),
        }
    }
}

#[inline(never)]
pub(super) unsafe fn shuffle<T: Data>(value: T, from: u32) -> T {
    // SAFETY: the caller keeps the built-in's contract, and has checked that `T` takes any bits.
    unsafe { words::join(|index| builtin::__falx_shuffle_u32(words::get(&value, index), from)) }
}

#[inline(never)]
pub(super) unsafe fn broadcast<T: Data>(value: T, from: u32) -> T {
    // SAFETY: as above.
    unsafe {
        if size_of::<T>() == 8 {
            let whole = words::join(|index| words::get(&value, index));
            let whole = builtin::__falx_broadcast_u64(Across::Group, whole, from);
            return words::join(|index| words::get(&whole, index));
        }
        words::join(|index| {
            builtin::__falx_broadcast_u32(Across::Group, words::get(&value, index), from)
        })
    }
}

#[inline(never)]
pub(super) unsafe fn ballot(vote: u32) -> u32 {
    // SAFETY: as above. Lanes that do not exist are ignored.
    unsafe { builtin::__falx_ballot(u64::MAX, vote) as u32 }
}

#[inline(never)]
pub(super) unsafe fn reduce<T: Data, O: Combine<T>>(across: Across, value: T, op: O) -> T {
    // SAFETY: as above.
    unsafe {
        match (O::BUILT_IN, across) {
            (Some(built_in), _) => built_in.call(Call::Reduce, across, value),
            (None, Across::Group) => among_sub_groups(along_lanes(value, op), op).1,
            (None, Across::SubGroup) => {
                shuffle(along_lanes(value, op), builtin::__falx_sub_group_size().wrapping_sub(1))
            }
        }
    }
}

#[inline(never)]
unsafe fn scan_on_device<T: Data, O: Combine<T>>(
    across: Across,
    value: T,
    op: O,
    inclusive: bool,
) -> T {
    // SAFETY: as above.
    unsafe {
        if let Some(built_in) = O::BUILT_IN {
            return built_in.call(Call::Scan { inclusive }, across, value);
        }
        let (through, lane) = (along_lanes(value, op), builtin::__falx_sub_group_local_id());
        let own = if inclusive { through } else { shuffle(through, lane.saturating_sub(1)) };
        let own = apart(|| if inclusive || lane > 0 { own } else { op.identity() });
        match across {
            Across::SubGroup => own,
            Across::Group => {
                let before = among_sub_groups(through, op).0;
                apart(|| op.combine(before, own))
            }
        }
    }
}

/// The inclusive scan of a sub-group, by doubling.
#[inline(never)]
unsafe fn along_lanes<T: Data>(mut value: T, op: impl Combine<T>) -> T {
    let lane = builtin::__falx_sub_group_local_id();
    for distance in (0..u32::BITS).map(|step| 1 << step) {
        if distance >= builtin::__falx_sub_group_max_size() {
            break;
        }
        // SAFETY: the loop is the same for the whole group.
        let earlier = unsafe { shuffle(value, lane.saturating_sub(distance)) };
        value = apart(|| if lane >= distance { op.combine(earlier, value) } else { value });
    }
    value
}

/// From the inclusive scan of each sub-group, the combination of those before this one, and of all.
#[inline(never)]
unsafe fn among_sub_groups<T: Data>(through: T, op: impl Combine<T>) -> (T, T) {
    let slots =
        builtin::__falx_group_local(SLOTS as usize * size_of::<T>(), align_of::<T>()).cast::<T>();
    let (own, count) = (builtin::__falx_sub_group_id(), builtin::__falx_sub_group_count());
    let is_last = builtin::__falx_sub_group_local_id() + 1 == builtin::__falx_sub_group_size();
    let (mut before, mut all) = apart(|| (op.identity(), op.identity()));
    let mut first = 0;
    while first < count {
        // SAFETY: the loop is the same for the whole group. Each slot has one writer, and a barrier
        // parts its write from the reads before and after.
        unsafe {
            then_barrier(|| {
                if is_last && own.wrapping_sub(first) < SLOTS {
                    slots.add((own - first) as usize).write(through);
                }
            });
            then_barrier(|| {
                for slot in 0..SLOTS.min(count - first) {
                    before = if first + slot == own { all } else { before };
                    all = op.combine(all, slots.add(slot as usize).read());
                }
            });
        }
        first += SLOTS;
    }
    (before, all)
}
