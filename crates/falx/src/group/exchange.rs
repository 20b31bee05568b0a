//! How work-items exchange values of any type, and combine them with any operation.
//!
//! The unsafe functions are for devices, and the whole group must call them. They are not inlined
//! by rustc, which might copy a built-in onto the branches before it.

use super::Private;
use crate::kernel::NATIVE_SUB_GROUP;
use crate::kernel::builtins::{self as builtin, Across, apart};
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
        match O::BUILT_IN {
            Some(built_in) => built_in.call(Call::Reduce, across, value),
            None => combine::<T, O, { builtin::REDUCE }>(across, value, op),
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
        if inclusive {
            return combine::<T, O, { builtin::INCLUSIVE_SCAN }>(across, value, op);
        }
        let scanned = combine::<T, O, { builtin::EXCLUSIVE_SCAN }>(across, value, op);
        let is_first = builtin::__falx_sub_group_local_id() == 0
            && (matches!(across, Across::SubGroup) || builtin::__falx_sub_group_id() == 0);
        apart(|| if is_first { op.identity() } else { scanned })
    }
}

/// A collective with any operation. The built-in needs constants, so rustc must not merge its calls.
#[inline(never)]
unsafe fn combine<T: Data, O: Combine<T>, const WHAT: u32>(across: Across, value: T, op: O) -> T {
    #[inline(never)]
    unsafe fn among<T: Data, O: Combine<T>, const WHAT: u32, const WHO: u32>(
        mut value: T,
        op: O,
    ) -> T {
        let (address, state) = ((&raw mut value).cast(), (&raw const op).cast());
        let (size, align) = (const { size_of::<T>() }, const { align_of::<T>() });
        // SAFETY: the whole group gets here, the function suits the two pointers, and `T` takes any bits.
        unsafe {
            builtin::__falx_combine(
                WHO,
                WHAT,
                0,
                0,
                SLOTS,
                address,
                size,
                align,
                builtin::combine_into::<T, O>,
                state,
            )
        };
        value
    }
    // SAFETY: as above.
    unsafe {
        match across {
            Across::SubGroup => among::<T, O, WHAT, { Across::SubGroup as u32 }>(value, op),
            Across::Group => among::<T, O, WHAT, { Across::Group as u32 }>(value, op),
        }
    }
}
