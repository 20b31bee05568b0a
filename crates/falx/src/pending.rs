//! Additions to atomics that a thread of the host holds back, so that it makes many as one.

use crate::{Atomic, Number};
use std::{cell::Cell, ptr::NonNull};

/// So many elements in a row can have a sum pending.
const SLOTS: usize = 1024;
/// So many additions are made at once, since the table would not pay for them.
const FEW: usize = 128;

#[derive(Clone, Copy)]
struct Slot {
    element: *const (),
    sum: u64,
    /// Adds a sum to an element, both of the type that it is made for.
    apply: unsafe fn(*const (), u64),
}

unsafe fn apply<T: Number>(element: *const (), sum: u64) {
    // SAFETY: the caller promises that there is such an element.
    unsafe { &*element.cast::<Atomic<T>>() }.fetch_add(T::from_word(sum));
}

impl Slot {
    const EMPTY: Self = Self { element: std::ptr::null(), sum: 0, apply: |_, _| () };

    #[inline]
    fn flush(self) {
        // SAFETY: the element is a running kernel's, and so outlives the `Pending` that has this.
        unsafe { (self.apply)(self.element, self.sum) }
    }
}

struct Pending {
    slots: Option<Box<[Slot; SLOTS]>>,
    made_at_once: usize,
    /// That of a kernel which has waited for this one.
    outer: Option<NonNull<Self>>,
}

thread_local! {
    static PENDING: Cell<Option<NonNull<Pending>>> = const { Cell::new(None) };
}

impl Drop for Pending {
    fn drop(&mut self) {
        PENDING.set(self.outer);
        let slots = self.slots.iter().flat_map(|slots| slots.iter());
        slots.filter(|slot| !slot.element.is_null()).for_each(|slot| slot.flush());
    }
}

/// Runs a part of a kernel, and then makes the additions that it has left pending, even if it panics.
pub(crate) fn during(part: impl FnOnce()) {
    let mut pending = Pending { slots: None, made_at_once: 0, outer: PENDING.get() };
    PENDING.set(Some(NonNull::from(&mut pending)));
    part();
}

/// Adds `value` to `element`, by the end of the part of a kernel that this thread is running.
#[inline]
pub(crate) fn add<T: Number>(element: &Atomic<T>, value: T) {
    // SAFETY: `during` keeps it alive while it is set, and no code of the user's runs under this borrow.
    let pending = PENDING.get().map(|mut pending| unsafe { pending.as_mut() });
    let slots = match pending {
        Some(Pending { slots: Some(slots), .. }) => slots,
        pending => return add_at_once(pending, element, value),
    };
    let element = std::ptr::from_ref(element).cast::<()>();
    let slot = &mut slots[element.addr() / size_of::<T>() % SLOTS];
    if slot.element == element {
        slot.sum = T::from_word(slot.sum).plus(value).to_word();
    } else {
        std::mem::replace(slot, Slot { element, sum: value.to_word(), apply: apply::<T> }).flush();
    }
}

#[cold]
fn add_at_once<T: Number>(pending: Option<&mut Pending>, element: &Atomic<T>, value: T) {
    element.fetch_add(value);
    if let Some(pending) = pending {
        pending.made_at_once += 1;
        pending.slots = (pending.made_at_once == FEW).then(|| Box::new([Slot::EMPTY; SLOTS]));
    }
}
