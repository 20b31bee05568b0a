//! Kernels of work-groups.

use super::builtins::{self as builtin, along, captured};
use super::{Kernel, Plain, reversed};
use crate::args::{Args, Bound, ForGroup, InGroup};
use crate::error::ensure;
use crate::group::{Group, Place};
use crate::shape::{each, unravel};
use crate::submission::{Extent, Submission};
use crate::{Event, Queue, Result, Shape, Size};
use falx_image::{KernelKind, abi::Launch};
use std::{marker::PhantomData, ops::Range};

impl Queue {
    /// Covers `range` with work-groups of `size`, and calls `kernel` for each group, with what
    /// [`Args`] says of `args`. [`group`](crate::group) explains such kernels.
    ///
    /// The groups at the end may reach beyond the range. Their work-items there have no element of a
    /// `&mut buffer`.
    ///
    /// # Errors
    ///
    /// As for [`Queue::for_each`], or if the device allows no such size or so much local memory.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_fn(8, |i| i)?;
    /// Queue::new()?.for_each_group(8, 4, (&mut numbers, local(4, 0)), |group, (mut numbers, mut copy)| {
    ///     group.each((&mut numbers, &mut copy), |_, (number, copy)| *copy = *number);
    ///     group.each(&mut numbers, |item, number| *number = copy[3 - item.local()]);
    /// })?;
    /// assert_eq!(numbers.as_slice()?, [3, 2, 1, 0, 7, 6, 5, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_group<S, A, F>(
        &self,
        range: S,
        size: S::Index,
        args: A,
        kernel: F,
    ) -> Result<Event>
    where
        S: Size,
        A: Args<Bound: ForGroup>,
        F: for<'g> Fn(&mut Group<'g, S::Index>, InGroup<'g, A>) + Plain,
    {
        let range = range.to_shape()?;
        let (items, local) = (range.padded(1), size.padded(1));
        ensure!(!local.contains(&0), Shape, "a work-group cannot have the size {size:?}");
        let groups = each(|d| items[d].div_ceil(local[d]));
        let mut submission = Submission::new(self);
        submission.range = Some(Extent::of(range));
        submission.groups = Some(Extent::of(S::Index::from_padded(groups)));
        let args = args.bind(&mut submission)?;
        let kernel = ForEachGroup { args, function: kernel, index: PhantomData::<S::Index> };
        submission.launch(kernel, [each(|d| groups[d].saturating_mul(local[d])), local], 0)
    }
}

#[derive(Clone, Copy)]
struct ForEachGroup<S, B, F> {
    args: B,
    function: F,
    index: PhantomData<S>,
}

impl<S: Shape, B: Bound, F: Copy + 'static> Bound for ForEachGroup<S, B, F> {
    const ANY_BITS: bool = B::ANY_BITS;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.args.addresses(visit);
    }
}

impl<S: Shape, B: ForGroup, F> Kernel for ForEachGroup<S, B, F>
where
    F: for<'g> Fn(&mut Group<'g, S>, B::Item<'g>) + Copy + 'static,
{
    type Function = F;
    const KIND: KernelKind = KernelKind::NdRange;
    const RANK: usize = S::RANK;

    unsafe fn on_device(&self) {
        let place = Place {
            id: along(S::RANK, 0, |axis| builtin::__falx_group_id(axis)),
            count: along(S::RANK, 1, |axis| builtin::__falx_group_count(axis)),
            size: along(S::RANK, 1, |axis| builtin::__falx_local_size(axis)),
            rank: S::RANK,
            local_memory: builtin::__falx_local_memory(),
            no_limit: usize::MAX,
        };
        // SAFETY: each work-item of the group runs this, with the same values.
        let args = unsafe { self.args.ready_for_group(&place) };
        captured(&self.function)(&mut Group::new(place), args);
    }

    #[inline(always)]
    unsafe fn on_host(&self, launch: &Launch, part: Range<usize>, local_memory: *mut u8) {
        let sizes =
            |by_axis: [u64; 3]| S::from_padded(reversed(by_axis).map(|n| n as usize)).padded(1);
        let (count, size) = (sizes(launch.groups), sizes(launch.local));
        let no_limit = std::hint::black_box(usize::MAX);
        for group in part {
            let id = unravel(S::RANK, count, group);
            let place = Place { id, count, size, rank: S::RANK, local_memory, no_limit };
            // SAFETY: each group is in one part, and the local memory is this thread's.
            let args = unsafe { self.args.for_group(&place) };
            (self.function)(&mut Group::new(place), args);
        }
    }
}
