//! Reductions, each in one kernel of few work-groups.
//!
//! On a device, the built-ins deal out the range and combine the groups' results.

use super::builtins::{self as builtin, captured, then_barrier};
use super::{Kernel, Plain};
use crate::args::{Args, At, Bound, ForItem, InItem, Region, Trusted};
use crate::error::ensure;

use crate::kernel::image;
use crate::op::{Combine, Sum};
use crate::shape::{for_each_row, saturating_volume, unravel, volume};
use crate::submission::{Extent, Submission};
use crate::{Buffer, Data, Event, Queue, Result, Shape, Size};
use falx_core::buffer::AccessMode;
use falx_image::KernelKind;
use falx_image::abi::{Launch, MEMORY_ALIGN, SCRATCH_ZEROED_BYTES};
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::{Context, Poll};
use std::{ops::Range, pin::Pin};

/// The result of a reduction, to wait for or to await.
///
/// ```
/// # use falx::*;
/// let queue = Queue::new()?;
/// let (evens, odds) = (queue.sum(5, (), |i, ()| 2 * i)?, queue.sum(5, (), |i, ()| 2 * i + 1)?);
/// assert_eq!(evens.wait()? + pollster::block_on(odds)?, 45);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "`wait` or `.await` gives the result"]
pub struct Reduction<T> {
    pub(crate) event: Event,
    pub(crate) result: Buffer<T>,
}

impl<T: Data> Reduction<T> {
    /// Waits for the result.
    ///
    /// # Errors
    ///
    /// Those of [`Event::wait`].
    ///
    /// ```
    /// assert_eq!(falx::Queue::new()?.sum(0, (), |i, ()| i)?.wait()?, 0);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn wait(&self) -> Result<T> {
        self.event.wait()?;
        Ok(self.result.as_slice()?[0])
    }

    /// The event of its kernel.
    ///
    /// ```
    /// let queue = falx::Queue::builder().profiling().build()?;
    /// println!("{:?}", queue.sum(1000, (), |i, ()| i)?.event().profile()?.duration());
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// The result as a buffer of one element, which later kernels can use without the host waiting.
    ///
    /// ```
    /// # use falx::*;
    /// let (queue, mut x) = (Queue::new()?, Buffer::from_slice(&[1.0, 3.0])?);
    /// let total = queue.sum(2, &x, |i, x| x[i])?.into_buffer();
    /// queue.for_each(2, (&mut x, &total), |_, (x, total)| *x /= total[0])?;
    /// assert_eq!(x.as_slice()?, [0.25, 0.75]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn into_buffer(self) -> Buffer<T> {
        self.result
    }
}

impl<T> Unpin for Reduction<T> {}

impl<T: Data> Future for Reduction<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        Pin::new(&mut self.event).poll(context).map(|_| self.wait())
    }
}

impl Queue {
    /// Adds up what `kernel` returns for each index. It is [`Queue::reduce`] with [`Sum`].
    ///
    /// ```
    /// # use falx::*;
    /// let (x, y) = (Buffer::from_slice(&[1.0, 2.0])?, Buffer::from_slice(&[3.0, 4.0])?);
    /// assert_eq!(Queue::new()?.sum(2, (&x, &y), |i, (x, y)| x[i] * y[i])?.wait()?, 11.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn sum<S, A, T, F>(&self, range: S, args: A, kernel: F) -> Result<Reduction<T>>
    where
        S: Size,
        A: Args<Bound: ForItem>,
        F: Fn(S::Index, InItem<'_, A>) -> T + Plain,
        T: Data,
        Sum: Combine<T>,
    {
        self.reduce(range, args, Sum, kernel)
    }

    /// As [`Queue::for_each`], and combines what `kernel` returns with an [operation](crate::op).
    ///
    /// The order is unspecified, but the same from run to run on one device.
    ///
    /// ```
    /// # use falx::*;
    /// let heights = Buffer::from_fn([3, 3], |[y, x]| (y * x) as f32)?;
    /// let peak = Queue::new()?.reduce([3, 3], &heights, op::Max, |at, heights| heights[at])?;
    /// assert_eq!(peak.wait()?, 4.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<S, A, T, O, F>(&self, range: S, args: A, op: O, kernel: F) -> Result<Reduction<T>>
    where
        S: Size,
        A: Args<Bound: ForItem>,
        F: Fn(S::Index, InItem<'_, A>) -> T + Plain,
        T: Data,
        O: Combine<T>,
    {
        const { assert!(align_of::<T>() <= MEMORY_ALIGN, "the result's alignment is too large") };
        let range = range.to_shape()?;
        let items = saturating_volume(range.padded(1));
        ensure!(isize::try_from(items).is_ok(), Shape, "the range {range:?} is too large");
        let result = Buffer::filled(1, op.identity())?;
        let mut submission = Submission::new(self);
        submission.range = Some(Extent::of(range));
        let args = args.bind(&mut submission)?;
        // A kernel that fails may write nothing, and must not leave an invalid value.
        let mode = if T::ANY_BITS { AccessMode::Overwrite } else { AccessMode::Write };
        let args = (args, result.region(&mut submission, mode)?);

        let plan = self.shared.core.reduction_shape(items, size_of::<T>());
        let size = if image::embedded().is_some() { plan.group_size } else { 1 };
        submission.group.local_memory(size * size_of::<T>(), align_of::<T>());
        let contiguous = plan.contiguous.into();
        let kernel = Reduce { args, range, contiguous, op, function: kernel };
        let scratch_bytes = SCRATCH_ZEROED_BYTES + plan.groups * size_of::<T>();
        let shape = [[1, 1, plan.groups * size], [1, 1, size]];
        Ok(Reduction { event: submission.launch(kernel, shape, scratch_bytes)?, result })
    }
}

#[derive(Clone, Copy)]
struct Reduce<S, B, T, O, F> {
    args: (B, Region<T, 1, Trusted>),
    range: S,
    /// Whether a sub-group's indices are adjacent, which suits a CPU's caches, or are interleaved
    /// with those of its group's others, which suits a GPU's.
    contiguous: usize,
    op: O,
    function: F,
}

impl<S: Shape, B: Bound, T: Data, O: Combine<T>, F: Copy + 'static> Bound
    for Reduce<S, B, T, O, F>
{
    const ANY_BITS: bool = B::ANY_BITS && T::ANY_BITS;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.args.addresses(visit);
    }
}

/// Scratch memory holds the count of finished groups, and then their results.
fn scratch_parts<T>(scratch: *mut u8) -> (*mut u32, *mut T) {
    (scratch.cast(), scratch.wrapping_add(SCRATCH_ZEROED_BYTES).cast())
}

impl<S: Shape, B: ForItem, T: Data, O: Combine<T>, F> Kernel for Reduce<S, B, T, O, F>
where
    F: Fn(S, B::Item<'_>) -> T + Copy + 'static,
{
    type Function = F;
    const KIND: KernelKind = KernelKind::NdRange;
    const RANK: usize = 1;

    unsafe fn on_device(&self) {
        let (op, function) = (captured(&self.op), captured(&self.function));
        let (item, items) = (builtin::__falx_local_id(0), builtin::__falx_local_size(0));
        let (group, groups) = (builtin::__falx_group_id(0), builtin::__falx_group_count(0));
        let (finished, results) = scratch_parts::<T>(builtin::__falx_scratch());
        let slots = builtin::__falx_local_memory().cast::<T>();

        // SAFETY: there is a slot for each work-item and a result for each group. Every branch
        // around a barrier is the same for the whole group, whose size is a power of two.
        unsafe {
            let (size, state) = (size_of::<T>(), std::ptr::from_ref(op).cast());
            let combine = builtin::combine_into::<T, O>;
            let gather_in_first_slot =
                || builtin::__falx_reduce_slots(item, slots.cast(), items, size, combine, state);
            then_barrier(|| {
                // The others read this slot even if this work-item panics.
                if !T::ANY_BITS {
                    *slots.add(item) = op.identity();
                }
                let mut own = op.identity();
                deal(self.range, builtin::__falx_steady(self.contiguous) != 0, |index, linear| {
                    own = op.combine(
                        own,
                        function(
                            index,
                            self.args.0.for_item(At { index: index.padded(0), linear }),
                        ),
                    );
                });
                *slots.add(item) = own;
            });
            gather_in_first_slot();

            builtin::apart(|| {
                if item == 0 {
                    *results.add(group) = *slots
                }
            });
            if builtin::__falx_is_last_group(item, groups) != 0 {
                then_barrier(|| {
                    let mut own = op.identity();
                    // If the first work-item has panicked, the others may have been told anything.
                    let count = || {
                        builtin::__falx_atomic_u32(
                            builtin::LOAD,
                            finished,
                            0,
                            builtin::ACQUIRE,
                            builtin::IN_DEVICE,
                        )
                    };
                    if T::ANY_BITS || count() as usize == groups {
                        let value = (&raw mut own).cast();
                        builtin::__falx_fold_results(
                            item,
                            items,
                            results.cast(),
                            groups,
                            size,
                            value,
                            combine,
                            state,
                        );
                    }
                    *slots.add(item) = own;
                });
                gather_in_first_slot();
                if item == 0 {
                    *self.args.1.first() = *slots;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn on_host(&self, launch: &Launch, part: Range<usize>, _: *mut u8) {
        /// So many running values keep a core busy while each waits for its last operation.
        const WAYS: usize = 4;
        let (op, range, groups) = (&self.op, self.range.padded(1), launch.groups[0] as usize);
        let (items, share) = (volume(range), volume(range).div_ceil(groups));
        let (finished, results) = scratch_parts::<T>(launch.scratch as *mut u8);
        let total = |values: &[T]| values.iter().fold(op.identity(), |a, &b| op.combine(a, b));

        for group in part {
            let mut running = [op.identity(); WAYS];
            let run = items.min(group * share)..items.min((group + 1) * share);
            for_each_row(S::RANK, range, run, |[slice, row], first, mut columns| {
                let add = |value: &mut T, column| {
                    let at = At { index: [slice, row, column], linear: first + column };
                    // SAFETY: each index is in one group's run.
                    let args = unsafe { self.args.0.for_item(at) };
                    *value = op.combine(*value, (self.function)(S::from_padded(at.index), args));
                };
                while columns.len() >= WAYS {
                    (0..WAYS).for_each(|way| add(&mut running[way], columns.start + way));
                    columns.start += WAYS;
                }
                columns.for_each(|column| add(&mut running[0], column));
            });
            // SAFETY: there is a result for each group, and the count publishes them to the last.
            unsafe {
                results.add(group).write(total(&running));
                if AtomicU32::from_ptr(finished).fetch_add(1, Ordering::AcqRel) as usize
                    == groups - 1
                {
                    self.args.1.first().write(total(std::slice::from_raw_parts(results, groups)));
                }
            }
        }
    }
}

/// Calls `visit` with each index that falls to this work-item, and with its linear form.
fn deal<S: Shape>(range: S, contiguous: bool, mut visit: impl FnMut(S, usize)) {
    unsafe extern "C" fn call<At: FnMut(usize, usize)>(at: *mut u8, row: usize, column: usize) {
        // SAFETY: the built-in passes on the pointer that `each` gives it.
        unsafe { (*at.cast::<At>())(row, column) }
    }
    #[inline(always)]
    fn each<At: FnMut(usize, usize)>(
        rank: usize,
        [slices, rows, columns]: [usize; 3],
        contiguous: bool,
        mut at: At,
    ) {
        let state = (&raw mut at).cast();
        // SAFETY: `call` gets the closure that it is made for, which outlives the built-in.
        unsafe {
            builtin::__falx_deal(
                rank as u32,
                slices * rows,
                columns,
                contiguous.into(),
                call::<At>,
                state,
            )
        }
    }
    let range = range.padded(1);
    each(S::RANK, range, contiguous, |row, column| {
        let [_, slice, within] = unravel(S::RANK.max(2) - 1, [1, range[0], range[1]], row);
        visit(S::from_padded([slice, within, column]), row * range[2] + column);
    });
}
