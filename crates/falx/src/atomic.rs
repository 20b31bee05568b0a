//! Elements that all work-items may update.

use crate::kernel::builtins::{self as builtin, RELAXED};
use crate::op::{BitAnd, BitOr, BitXor, Combine};
use crate::{Data, Number, is_device, pending};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::{cell::UnsafeCell, fmt};

/// An element that many work-items may update at once. `LOCAL` says that it is in local memory.
///
/// Kernels get a slice of them from [`Buffer::atomic`](crate::Buffer::atomic) or
/// [`Local::atomic`](crate::group::Local::atomic). All operations are relaxed: safe code shares
/// nothing else that they could order. Integers wrap.
///
/// ```
/// # use falx::*;
/// let mut counts = Buffer::filled(3, 0u32)?;
/// Queue::new()?.for_each(10, counts.atomic(), |i, counts| _ = counts[i % 3].fetch_add(1))?;
/// assert_eq!(counts.as_slice()?, [4, 3, 3]);
/// # Ok::<(), Error>(())
/// ```
#[repr(transparent)]
pub struct Atomic<T, const LOCAL: bool = false>(UnsafeCell<T>);

// SAFETY: every access is atomic. That is not so on the host for local memory.
unsafe impl<T: Number> Sync for Atomic<T, false> {}

/// The elements that have an atomic form: a [`Number`], and an array of such elements.
///
/// ```
/// # use falx::*;
/// let mut forces = Buffer::filled(1, [0.0f32; 2])?;
/// Queue::new()?.for_each(6, forces.atomic(), |i, forces| _ = forces[0][i % 2].fetch_add(0.5))?;
/// assert_eq!(forces.as_slice()?, [[1.5; 2]]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomic form",
    note = "store `u32`, `i32`, `u64`, `i64`, `f32` or `f64`, or an array of one of them"
)]
pub trait HasAtomic: Data + hidden::IsAtomic {
    /// The same with an [`Atomic`] in place of each number.
    type Atomic<const LOCAL: bool>: 'static;
}

mod hidden {
    /// Keeps other crates from naming an atomic form, which must have the layout of its type.
    pub trait IsAtomic {}
}

impl<T: Number> hidden::IsAtomic for T {}
#[diagnostic::do_not_recommend]
impl<T: Number> HasAtomic for T {
    type Atomic<const LOCAL: bool> = Atomic<T, LOCAL>;
}

impl<T: HasAtomic, const N: usize> hidden::IsAtomic for [T; N] {}
impl<T: HasAtomic, const N: usize> HasAtomic for [T; N] {
    type Atomic<const LOCAL: bool> = [T::Atomic<LOCAL>; N];
}

/// Defines methods with an example each: an element that is 6, a call, and what it then is.
macro_rules! methods {
    ($(#[doc = $doc:literal] $call:literal => $after:literal; $method:item)*) => {$(
        #[doc = $doc]
        ///
        /// ```
        /// # use falx::*;
        /// let mut six = Buffer::filled(1, 6u32)?;
        #[doc = concat!("Queue::new()?.for_each(1, six.atomic(), |_, six| ", $call, ")?;")]
        #[doc = concat!("assert_eq!(six.as_slice()?, [", $after, "]);")]
        /// # Ok::<(), Error>(())
        /// ```
        #[inline]
        $method
    )*};
}

impl<T: Number, const LOCAL: bool> Atomic<T, LOCAL> {
    const SCOPE: u32 = if LOCAL { builtin::IN_GROUP } else { builtin::IN_DEVICE };

    methods! {
        /// Reads the value.
        "assert!(six[0].load() == 6)" => 6;
        pub fn load(&self) -> T {
            if is_device() || LOCAL {
                return self.apply(0, T::from_word(0), |old| old);
            }
            T::from_word(match self.on_host() {
                Word::Narrow(word) => word.load(Relaxed).into(),
                Word::Wide(word) => word.load(Relaxed),
            })
        }

        /// Writes a value.
        "six[0].store(3)" => 3;
        pub fn store(&self, value: T) {
            if is_device() || LOCAL {
                self.apply(1, value, |_| value);
                return;
            }
            match self.on_host() {
                Word::Narrow(word) => word.store(value.to_word() as u32, Relaxed),
                Word::Wide(word) => word.store(value.to_word(), Relaxed),
            }
        }

        /// Writes a value, and returns the old one.
        "assert!(six[0].swap(3) == 6)" => 3;
        pub fn swap(&self, value: T) -> T {
            self.apply(2, value, |_| value)
        }

        /// Adds, and returns the old value.
        "assert!(six[0].fetch_add(3) == 6)" => 9;
        pub fn fetch_add(&self, value: T) -> T {
            if is_device() || LOCAL || !T::IS_INTEGER {
                return self.apply(3, value, |old| old.plus(value));
            }
            T::from_word(match self.on_host() {
                Word::Narrow(word) => word.fetch_add(value.to_word() as u32, Relaxed).into(),
                Word::Wide(word) => word.fetch_add(value.to_word(), Relaxed),
            })
        }

        /// Adds, by the time that the kernel ends. Under plain cargo each thread first sums its own additions, which is far faster than [`Atomic::fetch_add`].
        "six[0].accumulate(3)" => 9;
        pub fn accumulate(&self, value: T) {
            if is_device() || LOCAL {
                self.fetch_add(value);
                return;
            }
            // SAFETY: `LOCAL` is false, so this is its own type.
            pending::add(unsafe { &*std::ptr::from_ref(self).cast() }, value);
        }

        /// Subtracts, and returns the old value.
        "assert!(six[0].fetch_sub(2) == 6)" => 4;
        pub fn fetch_sub(&self, value: T) -> T {
            self.fetch_add(value.negated())
        }

        /// Keeps the lesser value, and returns the old one.
        "assert!(six[0].fetch_min(3) == 6)" => 3;
        pub fn fetch_min(&self, value: T) -> T {
            self.apply(4, value, |old| old.least(value))
        }

        /// Keeps the greater value, and returns the old one.
        "assert!(six[0].fetch_max(8) == 6)" => 8;
        pub fn fetch_max(&self, value: T) -> T {
            self.apply(5, value, |old| old.greatest(value))
        }

        /// Keeps only the bits of `value`, and returns the old value.
        "assert!(six[0].fetch_and(3) == 6)" => 2;
        pub fn fetch_and(&self, value: T) -> T where BitAnd: Combine<T> {
            self.apply(6, value, |old| BitAnd.combine(old, value))
        }

        /// Sets the bits of `value`, and returns the old value.
        "assert!(six[0].fetch_or(3) == 6)" => 7;
        pub fn fetch_or(&self, value: T) -> T where BitOr: Combine<T> {
            self.apply(7, value, |old| BitOr.combine(old, value))
        }

        /// Flips the bits of `value`, and returns the old value.
        "assert!(six[0].fetch_xor(3) == 6)" => 5;
        pub fn fetch_xor(&self, value: T) -> T where BitXor: Combine<T> {
            self.apply(8, value, |old| BitXor.combine(old, value))
        }

        /// Writes `new` if the value has the bits of `current`. Either result holds the old value.
        "assert!(six[0].compare_exchange(6, 1) == Ok(6))" => 1;
        pub fn compare_exchange(&self, current: T, new: T) -> Result<T, T> {
            let (address, expected, desired) = (self.0.get(), current.to_word(), new.to_word());
            // SAFETY: the element is alive, and has the size that each built-in takes.
            let old = unsafe {
                match (is_device(), size_of::<T>()) {
                    (false, _) => self.update(|old| if old.to_word() == expected { new } else { old }),
                    (true, 4) => T::from_word(builtin::__falx_compare_exchange_u32(
                        address.cast(), expected as u32, desired as u32, RELAXED, Self::SCOPE).into()),
                    (true, _) => T::from_word(builtin::__falx_compare_exchange_u64(
                        address.cast(), expected, desired, RELAXED, Self::SCOPE)),
                }
            };
            if old.to_word() == expected { Ok(old) } else { Err(old) }
        }
    }

    /// Runs the built-in operation with this number on a device, and `change` on the host.
    #[inline]
    fn apply(&self, operation: u32, operand: T, change: impl Fn(T) -> T) -> T {
        match is_device() {
            // SAFETY: the element is alive, and the operation is a constant that suits its type.
            true => unsafe { T::atomic(operation, self.0.get(), operand, Self::SCOPE) },
            false => self.update(change),
        }
    }

    #[inline]
    fn update(&self, change: impl Fn(T) -> T) -> T {
        if LOCAL {
            // SAFETY: one thread runs a whole work-group, and this type is not `Sync`.
            return unsafe { self.0.get().replace(change(*self.0.get())) };
        }
        let changed = |old| Some(change(T::from_word(old)).to_word()).filter(|&new| new != old);
        T::from_word(match self.on_host() {
            Word::Narrow(word) => {
                let changed = |old: u32| changed(old.into()).map(|new| new as u32);
                word.fetch_update(Relaxed, Relaxed, changed).unwrap_or_else(|old| old).into()
            }
            Word::Wide(word) => {
                word.fetch_update(Relaxed, Relaxed, changed).unwrap_or_else(|old| old)
            }
        })
    }

    #[inline]
    fn on_host(&self) -> Word<'_> {
        // SAFETY: the element has that size, buffers align it to its size, and all access is atomic.
        unsafe {
            match size_of::<T>() {
                4 => Word::Narrow(AtomicU32::from_ptr(self.0.get().cast())),
                _ => Word::Wide(AtomicU64::from_ptr(self.0.get().cast())),
            }
        }
    }
}

enum Word<'a> {
    Narrow(&'a AtomicU32),
    Wide(&'a AtomicU64),
}

impl<T: Number + fmt::Debug, const LOCAL: bool> fmt::Debug for Atomic<T, LOCAL> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load().fmt(f)
    }
}
