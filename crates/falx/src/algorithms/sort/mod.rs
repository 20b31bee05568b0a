//! Stable radix sorts. No code of the user's runs in their passes.

mod blocks;
mod key;
mod tiles;

pub use key::SortKey;

use super::LARGEST;
use crate::args::Unchecked;
use crate::buffer::{Mut, Shifted};
use crate::{Buffer, Contiguous, Data, DevicePtr, Event, Plain, Queue, Result, SliceMut, Writable};

impl Queue {
    /// Sorts a buffer in ascending order. It needs as much memory again while it runs.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[2.5, -1.0, 0.0])?;
    /// Queue::new()?.sort(&mut numbers)?;
    /// assert_eq!(numbers.as_slice()?, [-1.0, 0.0, 2.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort<K: SortKey>(
        &self,
        keys: &mut Buffer<K, 1, impl Writable + Contiguous>,
    ) -> Result<Event> {
        sort::<K, u8, false>(self, Columns { keys: keys.flat_mut(), values: None })
    }

    /// Sorts `keys`, and moves each value with its key. Those with equal keys keep their order.
    ///
    /// ```
    /// # use falx::*;
    /// let (mut ages, mut names) = (Buffer::from_slice(&[30, 20, 30])?, Buffer::from_slice(b"abc")?);
    /// Queue::new()?.sort_pairs(&mut ages, &mut names)?;
    /// assert_eq!(names.as_slice()?, b"bac");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort_pairs<K: SortKey, V: Data>(
        &self,
        keys: &mut Buffer<K, 1, impl Writable + Contiguous>,
        values: &mut Buffer<V, 1, impl Writable + Contiguous>,
    ) -> Result<Event> {
        values.check_length(keys.len(), "that of the keys")?;
        let (length, keys) = (values.len(), keys.flat_mut());
        if const { size_of::<V>() <= LARGEST } {
            return sort::<K, V, true>(self, Columns { keys, values: Some(values.flat_mut()) });
        }
        // A large value moves only twice, and its index through the passes.
        // SAFETY: the first kernel writes all of both.
        let (mut order, mut copy) =
            unsafe { (Buffer::<usize>::uninit(length)?, Buffer::<V>::uninit(length)?) };
        self.for_each(
            length,
            (order.unchecked(), copy.unchecked(), values.flat()),
            |i, (order, copy, values)| {
                // SAFETY: each work-item has its own element of both.
                unsafe {
                    order.as_ptr().add(i).write(i);
                    copy.as_ptr().add(i).write(values[i]);
                }
            },
        )?;
        sort::<K, usize, true>(self, Columns { keys, values: Some(order.flat_mut()) })?;
        self.for_each(length, (values.flat_mut(), &order, &copy), |i, (value, order, copy)| {
            *value = copy[order[i]]
        })
    }

    /// Sorts a buffer by a key, which it works out once for each element. Those with equal keys keep
    /// their order.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[-3, 1, -1, 2])?;
    /// Queue::new()?.sort_by_key(&mut numbers, |x: &i32| x.abs())?;
    /// assert_eq!(numbers.as_slice()?, [1, -1, 2, -3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort_by_key<K: SortKey, V: Data>(
        &self,
        values: &mut Buffer<V, 1, impl Writable + Contiguous>,
        key: impl Fn(&V) -> K + Plain,
    ) -> Result<Event> {
        // SAFETY: the fill writes it all, so the sort has keys even if `key` panics.
        let mut keys = unsafe { Buffer::uninit(values.len())? };
        self.fill(&mut keys, K::SOME)?;
        self.for_each(values.len(), (&mut keys, values.flat()), move |i, (own, values)| {
            *own = key(&values[i])
        })?;
        self.sort_pairs(&mut keys, values)
    }
}

/// Keys, with as many values if the sort is of pairs.
struct Columns<'a, K, V> {
    keys: SliceMut<'a, K>,
    values: Option<SliceMut<'a, V>>,
}

type Column<'a, 'b, T> = Unchecked<'a, T, 1, Mut<'b, Shifted>>;

impl<'b, K: Data, V: Data> Columns<'b, K, V> {
    /// As a kernel's argument, gives it what makes [`Rows`].
    fn unchecked(&mut self) -> (Column<'_, 'b, K>, Option<Column<'_, 'b, V>>) {
        (self.keys.unchecked(), self.values.as_mut().map(|values| values.unchecked()))
    }
}

/// What a kernel has of [`Columns`].
#[derive(Clone, Copy)]
struct Rows<K, V, const PAIRS: bool> {
    keys: *mut K,
    values: *mut V,
}

type Addresses<K, V> = (DevicePtr<K>, Option<DevicePtr<V>>);

/// The unsafe functions need the rows to exist, those that they read to have been written, and no
/// other work-item to write them meanwhile.
impl<K: Data, V: Data, const PAIRS: bool> Rows<K, V, PAIRS> {
    /// The rows from `first` on.
    #[inline(always)]
    fn new((keys, values): Addresses<K, V>, first: usize) -> Self {
        let values = match values {
            Some(values) if PAIRS => values.as_ptr().wrapping_add(first),
            // SAFETY: a sort of pairs has values.
            None if PAIRS => unsafe { std::hint::unreachable_unchecked() },
            _ => std::ptr::null_mut(),
        };
        Self { keys: keys.as_ptr().wrapping_add(first), values }
    }

    #[inline(always)]
    unsafe fn keys<'a>(self, count: usize) -> &'a [K] {
        // SAFETY: the caller promises this.
        unsafe { std::slice::from_raw_parts(self.keys, count) }
    }

    #[inline(always)]
    unsafe fn get(self, row: usize) -> (K, Option<V>) {
        // SAFETY: as above.
        unsafe { (self.keys.add(row).read(), PAIRS.then(|| self.values.add(row).read())) }
    }

    #[inline(always)]
    unsafe fn set(self, row: usize, (key, value): (K, Option<V>)) {
        // SAFETY: as above.
        unsafe {
            self.keys.add(row).write(key);
            value.into_iter().for_each(|value| self.values.add(row).write(value));
        }
    }
}

fn sort<K: SortKey, V: Data, const PAIRS: bool>(
    queue: &Queue,
    own: Columns<K, V>,
) -> Result<Event> {
    let length = own.keys.len();
    // SAFETY: a pass writes all that the next one reads.
    let (mut keys, mut values) =
        unsafe { (Buffer::uninit(length)?, PAIRS.then(|| Buffer::uninit(length)).transpose()?) };
    let spare =
        Columns { keys: keys.flat_mut(), values: values.as_mut().map(|values| values.flat_mut()) };
    if cfg!(falx_devices)
        && let Some(lanes) = tiles::lanes::<K, V, PAIRS>(queue.device(), length)
    {
        return tiles::sort::<K, V, PAIRS>(queue, own, spare, lanes);
    }
    blocks::sort::<K, V, PAIRS>(queue, own, spare)
}
