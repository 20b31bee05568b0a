//! Lends a buffer's memory on a GPU to `cudarc`.

use crate::error::ensure;
use crate::{Buffer, Data, ErrorKind, Queue, Result, op};
use cudarc::driver::{CudaSlice, CudaStream, CudaViewMut, DeviceRepr, DriverError};
use falx_core::interop::{Class, device_handle};
use std::sync::Arc;

/// A slice that does not own its memory. The loan ends when the GPU is idle, even after a panic.
struct Loan<T>(Option<CudaSlice<T>>);

impl<T> Loan<T> {
    fn end(&mut self) -> Result<(), DriverError> {
        let Some(slice) = self.0.take() else { return Ok(()) };
        let context = slice.context().clone();
        slice.leak();
        context.synchronize()
    }
}

impl<T> Drop for Loan<T> {
    fn drop(&mut self) {
        _ = self.end();
    }
}

impl Queue {
    /// Calls `work` with the buffer's memory on this queue's GPU, as a view on a stream of `cudarc`.
    /// Nothing is copied if the elements are there already.
    ///
    /// It waits for the buffer's commands first, and afterwards for all work on the GPU.
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) unless the stream is on this queue's GPU.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let (queue, mut numbers) = (falx::Queue::new()?, falx::Buffer::filled(4, 1.0f32)?);
    /// let stream = cudarc::driver::CudaContext::new(0)?.default_stream();
    /// queue.lend_to_cudarc(&mut numbers, &stream, |numbers| stream.memset_zeros(numbers))??;
    /// assert_eq!(numbers.as_slice()?, [0.0; 4]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn lend_to_cudarc<T: Data + DeviceRepr, const D: usize, R>(
        &self,
        buffer: &mut Buffer<T, D>,
        stream: &Arc<CudaStream>,
        work: impl FnOnce(&mut CudaViewMut<'_, T>) -> R,
    ) -> Result<R> {
        const { assert!(T::ANY_BITS, "`cudarc` may write any bits, which this type cannot hold") };
        let device = self.device();
        ensure!(
            device.backend() == "cuda"
                && device_handle(device.0, Class::Device)?.into_handle() as i32
                    == stream.context().cu_device(),
            Invalid,
            "the stream is on GPU {}, but the queue is on {device:?}; make both for one GPU, and use `cargo falx`",
            stream.context().ordinal()
        );
        // A kernel that may write leaves the only current copy on the device, where it then stays.
        let address = self
            .reduce(1, buffer.unchecked(), op::Max, |_, at| at.as_ptr().addr() as u64)?
            .wait()?;
        // SAFETY: the memory has this many elements, and the borrow keeps all else from it.
        let mut loan = Loan(Some(unsafe { stream.upgrade_device_ptr(address, buffer.len()) }));
        let result = work(&mut loan.0.as_mut().expect("it has not ended").as_view_mut());
        let failed =
            |why| ErrorKind::Runtime.because(format!("work of `cudarc` has failed: {why}"));
        loan.end().map(|()| result).map_err(failed)
    }
}
