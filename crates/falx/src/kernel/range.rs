//! Kernels of independent work-items.

use super::builtins::{__falx_global_id, __falx_global_size, along, captured};
use super::{Kernel, reversed};
use crate::args::{Args, Bound, ForItem, InItem};
use crate::shape::{for_each_row, linear};
use crate::submission::{Extent, Submission};
use crate::{Event, Queue, Result, Shape};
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
    pub fn for_each<S, A, F>(&self, range: S, args: A, kernel: F) -> Result<Event>
    where
        S: Shape,
        A: Args<Bound: ForItem>,
        F: Fn(S, InItem<'_, A>) + Copy + Send + Sync + 'static,
    {
        let mut submission = Submission::new(self);
        submission.range = Some(Extent::of(range));
        let args = args.bind(&mut submission)?;
        let kernel = ForEach { args, function: kernel, index: PhantomData };
        submission.launch(kernel, [range.padded(1), [1; 3]], 0)
    }
}

#[derive(Clone, Copy)]
struct ForEach<S, B, F> {
    args: B,
    function: F,
    index: PhantomData<S>,
}

impl<S: Shape, B: Bound, F: Copy + 'static> Bound for ForEach<S, B, F> {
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
        let args = unsafe { self.args.for_item(linear(range, index)) };
        captured(&self.function)(S::from_padded(index), args);
    }

    #[inline(always)]
    unsafe fn on_host(&self, launch: &Launch, part: Range<usize>, _: *mut u8) {
        let range = reversed(launch.global).map(|size| size as usize);
        for_each_row(S::RANK, range, part, |[slice, row], first, columns| {
            for column in columns {
                // SAFETY: each index is in one part.
                let args = unsafe { self.args.for_item(first + column) };
                (self.function)(S::from_padded([slice, row, column]), args);
            }
        });
    }
}
