//! Work-group kernels, with local memory and collectives.
//!
//! Such a kernel is written for the whole group, as a series of *phases*. [`Group::each`] runs one
//! for every work-item, and ends in a barrier. So no barrier can diverge, and no phase can race: it
//! writes only each work-item's own element of what it borrows mutably, and reads any of the rest.
//!
//! A function that is given both the group and its memory names their one lifetime, as in
//! `fn step<'g>(group: &mut Group<'g, usize>, tile: &mut Local<'g, f32, usize>)`.
//!
//! ```
//! use falx::{Buffer, Queue, local};
//!
//! let (n, tile) = (32, [8, 8]);
//! let (a, b) = (Buffer::filled([n, n], 2.0)?, Buffer::filled([n, n], 3.0)?);
//! let mut c = Buffer::filled([n, n], 0.0)?;
//!
//! let args = (&mut c, &a, &b, local(tile, 0.0), local(tile, 0.0));
//! Queue::new()?.for_each_group([n, n], tile, args, move |group, (mut c, a, b, mut s, mut t)| {
//!     let mut sum = group.private(|_| 0.0);
//!     for start in (0..n).step_by(8) {
//!         group.each((&mut s, &mut t), |item, (s, t)| {
//!             let ([row, column], [y, x]) = (item.global(), item.local());
//!             (*s, *t) = (a[[row, start + x]], b[[start + y, column]]);
//!         });
//!         group.each(&mut sum, |item, sum| {
//!             let [y, x] = item.local();
//!             *sum += (0..8).map(|k| s[[y, k]] * t[[k, x]]).sum::<f32>();
//!         });
//!     }
//!     group.each(&mut c, |item, c| *c = sum[item]);
//! })?;
//! assert_eq!(c.as_slice()?, [192.0; 32 * 32]);
//! # Ok::<(), falx::Error>(())
//! ```

mod collectives;
mod exchange;
mod item;
mod local;
mod loops;
mod output;
mod phase;
mod private;
mod sub_groups;

pub use item::Item;
pub use local::{Local, LocalAtomics, LocalChunks, LocalMemory, local, local_uninit};
pub use output::{AtomicOutput, ChunkOutput, Output};
pub use phase::{Elements, Phase, PhaseArgs};
pub use private::Private;
pub use sub_groups::SubGroups;

use crate::kernel::builtins::{self as builtin, along, then_barrier};
use crate::shape::{Triple, contains, each, linear, volume};
use crate::{Shape, is_device};
use std::{fmt, marker::PhantomData};

pub(crate) use place::Place;

mod place {
    use super::*;

    /// Where a work-group is, in three dimensions of which it uses the last `rank`.
    #[derive(Clone, Copy)]
    pub struct Place {
        pub id: Triple,
        pub count: Triple,
        pub size: Triple,
        pub rank: usize,
        pub local_memory: *mut u8,
        /// On the host, the largest `usize`, which the optimiser must not know. See [`loops::columns`].
        pub no_limit: usize,
    }

    impl Place {
        /// On a device, the calling work-item's id in the group.
        #[inline]
        pub fn own_id(&self) -> Triple {
            let id = along(self.rank, 0, |axis| builtin::__falx_local_id(axis));
            // SAFETY: an id is less than the size. Saying so removes checks on local memory.
            each(|d| unsafe { std::hint::assert_unchecked(id[d] < self.size[d]) });
            id
        }

        /// Shares the numbers below `count` out among the work-items.
        #[inline]
        pub fn share(&self, count: usize, visit: impl FnMut(usize)) {
            match is_device() {
                true => in_turns(linear(self.size, self.own_id()), volume(self.size), count, visit),
                false => (0..count).for_each(visit),
            }
        }
    }
}

/// Visits every `takers`th number below `count`, from `own`, in as many trips as other takers make.
#[inline]
fn in_turns(own: usize, takers: usize, count: usize, mut visit: impl FnMut(usize)) {
    let mut first = 0;
    while first < count {
        if first + own < count {
            visit(first + own);
        }
        first += takers;
    }
}

/// A work-group, whose indices have the type `S`.
///
/// ```
/// # use falx::*;
/// let mut ids = Buffer::filled(5, 0)?;
/// Queue::new()?.for_each_group(5, 2, &mut ids, |group, mut ids| {
///     let own = group.id();
///     group.each(&mut ids, |_, id| *id = own);
/// })?;
/// assert_eq!(ids.as_slice()?, [0, 0, 1, 1, 2]);
/// # Ok::<(), Error>(())
/// ```
pub struct Group<'g, S> {
    place: Place,
    marker: PhantomData<(Brand<'g>, S)>,
}

/// Ties a value to one call of a kernel.
type Brand<'g> = PhantomData<fn(&'g ()) -> &'g ()>;

/// Defines queries, each with what holds in the only group of a launch of `[2, 3]` as its example.
macro_rules! queries {
    ($(#[doc = $doc:literal] $example:literal; $method:item)*) => {$(
        #[doc = $doc]
        ///
        /// ```
        /// falx::Queue::new()?.for_each_group([2, 3], [2, 3], (), |group, ()| {
        #[doc = concat!("    ", $example, ";")]
        /// })?.wait()?;
        /// # Ok::<(), falx::Error>(())
        /// ```
        #[inline]
        $method
    )*};
}
use queries;

impl<'g, S: Shape> Group<'g, S> {
    #[inline]
    pub(crate) fn new(place: Place) -> Self {
        Self { place, marker: PhantomData }
    }

    queries! {
        /// Its index among the groups.
        "assert!(group.id() == [0, 0])";
        pub fn id(&self) -> S {
            S::from_padded(self.place.id)
        }

        /// The number of groups.
        "assert!(group.count() == [1, 1])";
        pub fn count(&self) -> S {
            S::from_padded(self.place.count)
        }

        /// Its number of work-items.
        "assert!(group.size() == [2, 3])";
        pub fn size(&self) -> S {
            S::from_padded(self.place.size)
        }
    }

    /// Runs a phase: calls `phase` for each work-item, with what [`PhaseArgs`] says of `args`, and
    /// waits for them all. Work-items that have no element in one of `args` are left out.
    ///
    /// ```
    /// # use falx::*;
    /// let mut sums = Buffer::filled(4, 0)?;
    /// Queue::new()?.for_each_group(4, 4, (&mut sums, local(4, 0)), |group, (mut sums, mut ids)| {
    ///     group.each(&mut ids, |item, id| *id = item.local());
    ///     group.each(&mut sums, |item, sum| *sum = ids.as_slice()[..=item.local()].iter().sum());
    /// })?;
    /// assert_eq!(sums.as_slice()?, [0, 1, 3, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline(always)]
    pub fn each<A, F>(&mut self, mut args: A, phase: F)
    where
        A: PhaseArgs<'g>,
        F: Fn(Item<S>, A::Item<'_>) + Phase,
    {
        let (place, extent) = (self.place, args.extent(self.place.size));
        // SAFETY: each work-item within the extent runs once, and has its own elements.
        let mut run =
            |id| phase(Item::new(&place, id), unsafe { args.item(id, linear(place.size, id)) });
        if is_device() {
            return self.phase(|| {
                if contains(extent, place.own_id()) {
                    run(place.own_id());
                }
            });
        }
        let extent = each(|d| if d + S::RANK < 3 { extent[d].min(1) } else { extent[d] });
        for slice in 0..extent[0] {
            loops::rows(extent[1], |row| {
                loops::columns(extent[2], place.no_limit, |column| run([slice, row, column]));
            });
        }
    }

    /// Runs a phase that calls `phase` for each element of local memory, or of the group's
    /// [chunks](ChunkOutput), however many there are. Neighbouring work-items get neighbouring elements,
    /// which suits a GPU. This is how to load a tile that is larger than the group.
    ///
    /// ```
    /// # use falx::*;
    /// let (x, mut sums) = (Buffer::from_fn(10, |i| i)?, Buffer::filled(8, 0)?);
    /// let args = (&mut sums, &x, local(4 + 2, 0));
    /// Queue::new()?.for_each_group(8, 4, args, |group, (mut sums, x, mut tile)| {
    ///     let start = 4 * group.id();
    ///     group.each_element(&mut tile, |i, element| *element = x[start + i]);
    ///     group.each(&mut sums, |item, sum| *sum = (0..3).map(|k| tile[item.local() + k]).sum());
    /// })?;
    /// assert_eq!(sums.as_slice()?, [3, 6, 9, 12, 15, 18, 21, 24]);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn each_element<E: Elements<'g, S>>(
        &mut self,
        memory: &mut E,
        phase: impl Fn(E::Index, &mut E::Element) + Phase,
    ) {
        let place = self.place;
        // SAFETY: each element goes to one work-item.
        self.phase(|| unsafe { memory.share(&place, phase) });
    }

    /// Keeps `work` apart from what the group does before and after it.
    #[inline(always)]
    fn phase(&mut self, work: impl FnOnce()) {
        if !is_device() {
            return work();
        }
        // SAFETY: only code outside phases has the group. That computes the same in all work-items,
        // because phases cannot change what it sees: they are `Fn` and `Sync`, and the compiler
        // refuses the atomics and the private addresses through which it still could differ.
        unsafe {
            builtin::__falx_phase();
            then_barrier(work);
        }
    }
}

impl<S: Shape> fmt::Debug for Group<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").field("id", &self.id()).field("size", &self.size()).finish()
    }
}
