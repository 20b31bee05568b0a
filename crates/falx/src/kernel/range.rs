//! Kernels of independent work-items.

use super::builtins::{__falx_global_id, __falx_global_size, along, apart, captured};
use super::{Kernel, Plain, reversed};
use crate::args::{Args, At, Bound, ForItem, InItem};
use crate::shape::{for_each_row, linear};
use crate::submission::{Extent, Submission};
use crate::{DeviceKind, Event, Queue, Result, Shape, Size};
use falx_image::{KernelKind, abi::Launch};
use std::{marker::PhantomData, ops::Range};

impl Queue {
    /// Calls `kernel` for each index of `range`, in parallel, with what [`Args`] says of `args`.
    ///
    /// # Errors
    ///
    /// [`Shape`](crate::ErrorKind::Shape) if a `&mut buffer` does not have the range's shape, and
    /// [`Build`](crate::ErrorKind::Build) if the device cannot compile the kernel. A panic comes later.
    ///
    /// ```
    /// # use falx::*;
    /// let (a, x, mut y) = (2.0, Buffer::filled(100, 3.0)?, Buffer::filled(100, 1.0)?);
    /// Queue::new()?.for_each(100, (&mut y, &x), move |i, (y, x)| *y += a * x[i])?;
    /// assert_eq!(y.as_slice()?, [7.0; 100]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn for_each<S, A, F>(&self, range: S, args: A, kernel: F) -> Result<Event>
    where
        S: Size,
        A: Args<Bound: ForItem>,
        F: Fn(S::Index, InItem<'_, A>) + Plain,
    {
        let range = range.to_shape()?;
        let mut submission = Submission::new(self);
        submission.range = Some(Extent::of(range));
        let args = args.bind(&mut submission)?;
        let kernel = ForEach { args, function: kernel, index: PhantomData::<S::Index> };
        submission.launch(kernel, [range.padded(1), [1; 3]], 0)
    }

    /// As [`Queue::for_each`], for work-items that each run a long loop, as over a chunk. On the CPU
    /// they do not share SIMD lanes, so each one's own loops can use them.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[3, 1, 2, 6, 5, 4])?;
    /// Queue::new()?.for_each_scalar(2, numbers.chunks(3), |_, chunk| chunk.sort_unstable())?;
    /// assert_eq!(numbers.as_slice()?, [1, 2, 3, 4, 5, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_scalar<A, F>(
        &self,
        count: impl Size<Index = usize>,
        args: A,
        kernel: F,
    ) -> Result<Event>
    where
        A: Args<Bound: ForItem>,
        F: Fn(usize, InItem<'_, A>) + Plain,
    {
        let count = count.to_shape()?;
        let mut submission = Submission::new(self);
        submission.range = Some(Extent::of(count));
        let each =
            ForEach { args: args.bind(&mut submission)?, function: kernel, index: PhantomData };
        let device = self.device();
        let size =
            if device.kind() == DeviceKind::Cpu { 1 } else { device.max_group_size().min(64) };
        let items = count.div_ceil(size).saturating_mul(size);
        submission.launch(Scalar { each, count }, [[1, 1, items], [1, 1, size]], 0)
    }
}

#[derive(Clone, Copy)]
struct ForEach<S, B, F> {
    args: B,
    function: F,
    index: PhantomData<S>,
}

impl<S: Shape, B: Bound, F: Copy + 'static> Bound for ForEach<S, B, F> {
    const ANY_BITS: bool = B::ANY_BITS;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.args.addresses(visit);
    }
}

impl<S: Shape, B: ForItem, F: Fn(S, B::Item<'_>) + Copy + 'static> Kernel for ForEach<S, B, F> {
    type Function = F;
    const KIND: KernelKind = KernelKind::Range;
    const RANK: usize = S::RANK;

    unsafe fn on_device(&self) {
        let index = along(S::RANK, 0, |axis| __falx_global_id(axis));
        let range = along(S::RANK, 1, |axis| __falx_global_size(axis));
        // SAFETY: each work-item has its own index.
        let args = unsafe { self.args.for_item(At { index, linear: linear(range, index) }) };
        captured(&self.function)(S::from_padded(index), args);
    }

    #[inline(always)]
    unsafe fn on_host(&self, launch: &Launch, part: Range<usize>, _: *mut u8) {
        let range = reversed(launch.global).map(|size| size as usize);
        for_each_row(S::RANK, range, part, |[slice, row], first, columns| {
            for column in columns {
                let index = [slice, row, column];
                // SAFETY: each index is in one part.
                let args = unsafe { self.args.for_item(At { index, linear: first + column }) };
                (self.function)(S::from_padded(index), args);
            }
        });
    }
}

/// The same in work-groups, which on the CPU have one work-item and so one lane.
#[derive(Clone, Copy)]
struct Scalar<B, F> {
    each: ForEach<usize, B, F>,
    count: usize,
}

impl<B: Bound, F: Copy + 'static> Bound for Scalar<B, F> {
    const ANY_BITS: bool = B::ANY_BITS;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.each.addresses(visit);
    }
}

impl<B: ForItem, F: Fn(usize, B::Item<'_>) + Copy + 'static> Kernel for Scalar<B, F> {
    type Function = F;
    const KIND: KernelKind = KernelKind::NdRange;
    const RANK: usize = 1;

    unsafe fn on_device(&self) {
        // SAFETY: the work-items that are left are those of the range.
        apart(|| unsafe { (__falx_global_id(0) < self.count).then(|| self.each.on_device()) });
    }

    #[inline(always)]
    unsafe fn on_host(&self, launch: &Launch, part: Range<usize>, local: *mut u8) {
        // SAFETY: each group is one work-item of the range.
        unsafe { self.each.on_host(launch, part, local) }
    }
}
