//! The way out of the checks.

use crate::kernel::builtins;
use crate::{Data, is_device};

/// An address that a kernel may use, with nothing checked or ordered for it.
///
/// One comes from [`Buffer::usm_ptr`](crate::Buffer::usm_ptr), to capture or to store in a buffer,
/// or from [`Buffer::unchecked`](crate::Buffer::unchecked), as a kernel's argument.
///
/// ```
/// # use falx::*;
/// let queue = Queue::new()?;
/// let memory = Buffer::usm(&queue, Usm::Device, 4, 0)?;
/// let start = memory.usm_ptr().unwrap();
/// // SAFETY: each work-item has its own element, and nothing else uses the memory meanwhile.
/// queue.for_each(4, (), move |i, ()| unsafe { start.as_ptr().add(3 - i).write(i) })?.wait()?;
/// assert_eq!(memory.to_vec()?, [3, 2, 1, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct DevicePtr<T>(*mut T);

// SAFETY: it is only an address, and following it is unsafe.
unsafe impl<T> Send for DevicePtr<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for DevicePtr<T> {}
// SAFETY: as above.
unsafe impl<T: 'static> Data for DevicePtr<T> {}

impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

impl<T> DevicePtr<T> {
    /// Wraps an address, such as one from another library.
    ///
    /// ```
    /// let address = std::ptr::null_mut::<f32>();
    /// assert_eq!(falx::DevicePtr::new(address).as_ptr(), address);
    /// ```
    pub const fn new(address: *mut T) -> Self {
        Self(address)
    }

    /// The address. Code that follows it must know that its device can reach the memory, that the
    /// memory stays allocated, and that nothing races with it.
    ///
    /// ```
    /// # use falx::*;
    /// let memory = Buffer::usm(&Queue::new()?, Usm::Host, 1, 7)?;
    /// // SAFETY: the host can reach this kind, and no command uses it.
    /// assert_eq!(unsafe { memory.usm_ptr().unwrap().as_ptr().read() }, 7);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn as_ptr(self) -> *mut T {
        if is_device() { builtins::__falx_vouch(self.0.cast()).cast() } else { self.0 }
    }
}
