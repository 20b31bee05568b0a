//! Work on a device that runs beside the host.

use crate::{Memory, Program, Region, Result, Strided};
use falx_image::abi;
use std::any::Any;

/// How a stream's work ranks when the device has more than it can run. It is only a hint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    /// It may go last.
    Low,
    /// That of most streams.
    #[default]
    Normal,
    /// It should go first.
    High,
}

/// A buffer that a kernel's closure refers to.
#[derive(Clone, Copy)]
pub struct Binding<'a> {
    /// Where in the closure its address belongs. If it has one, the core has already put it there.
    pub closure_offset: usize,
    /// The allocation.
    pub memory: &'a dyn Memory,
    /// The offset into the allocation, in bytes.
    pub offset: usize,
}

/// One launch of a kernel.
#[derive(Clone, Copy)]
pub struct KernelLaunch<'a> {
    /// The kernel, which this device loaded.
    pub program: &'a dyn Program,
    /// The closure. It may have padding, so only the driver should read it.
    pub closure: &'a [std::mem::MaybeUninit<u8>],
    /// The buffers in the closure.
    pub bindings: &'a [Binding<'a>],
    /// The sizes, which are within the device's limits, and the scratch and fault addresses.
    pub launch: &'a abi::Launch,
    /// The size of each work-group's local memory in bytes.
    pub local_bytes: usize,
}

/// Operations that run in order on one device. Each call returns without waiting for earlier ones,
/// except that a copy to or from plain host memory may wait.
///
/// The core records an event only when something needs one, so a stream may see thousands of
/// operations without one. An operation may wait in a batch until it is asked about a later event,
/// which the core does within milliseconds.
///
/// The unsafe methods require that all the memory which the operation touches stays valid, and
/// free of races, until an event that is recorded after it has completed.
#[allow(clippy::missing_safety_doc, reason = "the trait states one contract for all")]
pub trait Stream: Any + Send {
    /// Runs a kernel.
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()>;

    /// Runs kernels one after another, or one that is about to be waited for, if it has a quicker way
    /// than [`Self::launch`]. If it returns false it has started none, and the core launches them singly,
    /// which brings out any error.
    /// They have no bindings, because all their buffers have addresses.
    unsafe fn launch_together(&mut self, _launches: &[KernelLaunch<'_>]) -> bool {
        false
    }

    /// Copies between any two kinds of memory, which do not overlap.
    unsafe fn copy(
        &mut self,
        target: Strided<'_>,
        source: Strided<'_>,
        region: Region,
    ) -> Result<()>;

    /// Repeats `pattern` over memory of this back end. The pattern may have any size that divides a
    /// row's, the target any alignment, and the pattern stays valid as the other memory does.
    unsafe fn fill(&mut self, target: Strided<'_>, pattern: &[u8], region: Region) -> Result<()>;

    /// Moves shared USM towards the device.
    unsafe fn prefetch(&mut self, _address: usize, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// Passes on advice about shared USM. Advice that the back end does not know is ignored.
    unsafe fn advise(&mut self, _address: usize, _bytes: usize, _advice: i32) -> Result<()> {
        Ok(())
    }

    /// Gives an event that completes when all earlier operations have. Only a `timed` one is asked
    /// for its [`Event::time`].
    fn record(&mut self, timed: bool) -> Result<Box<dyn Event>>;

    /// As [`Self::record`], for an event that is only asked for [`Event::time_since`] another such.
    fn record_lap(&mut self) -> Result<Box<dyn Event>> {
        self.record(true)
    }

    /// Makes later operations wait for an event from another stream of this device.
    fn wait_for(&mut self, event: &dyn Event) -> Result<()>;

    /// Gives an event that stands for the end of the stream, wherever that is when it is waited for,
    /// if that is cheaper than recording one. The core asks once, calls only [`Event::wait`] on it,
    /// perhaps while another thread adds operations, and keeps the stream for as long.
    fn tail(&mut self) -> Option<Box<dyn Event>> {
        None
    }

    /// Builds a graph of the driver's, if it has such things, without running anything.
    ///
    /// Node `i` consists of the operations that `enqueue(i, self)` makes, if any, and follows the
    /// earlier nodes `predecessors[i]`. The stream is idle, and no event is recorded meanwhile.
    unsafe fn capture(
        &mut self,
        _predecessors: &[Vec<usize>],
        _enqueue: &mut dyn FnMut(usize, &mut dyn Stream) -> Result<()>,
    ) -> Result<Option<Box<dyn Any + Send + Sync>>> {
        Ok(None)
    }

    /// Runs a graph that a stream of this device has captured. Its runs never overlap.
    unsafe fn replay(&mut self, _graph: &dyn Any) -> Result<()> {
        unreachable!("this back end captures no graphs")
    }
}

/// A point in a stream. A failure of an earlier operation shows as an error here.
pub trait Event: Any + Send + Sync {
    /// Whether the stream has passed it.
    fn is_complete(&self) -> Result<bool>;

    /// Blocks until the stream has passed it. Several threads may do so at once.
    fn wait(&self) -> Result<()>;

    /// When the stream passed it, on the clock of [`crate::now`]. It is complete and timed.
    fn time(&self) -> Result<u64>;

    /// The nanoseconds from an `earlier` event of its stream. Both are complete, and timed or laps.
    fn time_since(&self, earlier: &dyn Event) -> Result<u64> {
        Ok(self.time()?.saturating_sub(earlier.time()?))
    }
}
