//! The runtime's copy of a kernel's or a host task's closure.
//!
//! A closure is opaque, but its accessors announce themselves while it is copy-constructed. That
//! tells the runtime where to write each buffer's address, once it knows where the command runs.

use crate::buffer::{Accessor, Bound};
use crate::{Module, Object, Result};
use falx_hal::HostMemory;
use smallvec::SmallVec;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::{cell::RefCell, ffi::c_void};

/// The size and the alignment of the storage that passes from one closure to the next.
const SMALL: (usize, usize) = (256, 16);

/// A closure in the runtime's storage.
pub struct Closure {
    /// Destroys it, before the storage goes.
    object: Option<Object>,
    storage: HostMemory,
    size: usize,
    /// Offsets in the closure, each with the index of the buffer whose address belongs there.
    pub patches: SmallVec<[(usize, usize); 4]>,
}

impl Closure {
    /// Makes storage for one, from `spare` if it fits there.
    #[inline]
    pub fn new(size: usize, align: usize, spare: &mut Option<HostMemory>) -> Result<Self> {
        let storage = match spare.take_if(|_| size <= SMALL.0 && align <= SMALL.1) {
            Some(storage) => storage,
            None => HostMemory::new(size.max(SMALL.0), align.max(SMALL.1))?,
        };
        Ok(Self { object: None, storage, size, patches: SmallVec::new() })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.storage.as_ptr()
    }

    pub fn bytes(&self) -> &[MaybeUninit<u8>] {
        // SAFETY: the storage has this size.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.size) }
    }

    /// Notes that the storage holds an object, which any thread may `destroy` while `module` stays.
    pub unsafe fn constructed(
        &mut self,
        destroy: Option<unsafe extern "C" fn(*mut c_void)>,
        module: Option<Module>,
    ) {
        // SAFETY: the caller promises this. No closure is dropped under a lock, so the call is
        // never put off until the storage has gone.
        self.object = Some(unsafe { Object::new(self.as_ptr().cast(), destroy, module) });
    }

    pub fn take_object(&mut self) -> Option<Object> {
        self.object.take()
    }

    /// Destroys the object, and gives the storage if it is small enough to keep.
    pub fn retire(self) -> Option<HostMemory> {
        drop(self.object);
        (self.size <= SMALL.0).then_some(self.storage)
    }

    pub fn patch(&mut self, buffers: &[Bound]) {
        for &(offset, buffer) in &self.patches {
            let address = buffers[buffer].place(0).address().unwrap_or(0);
            // SAFETY: `note_accessor` has checked that the field is inside the closure.
            unsafe { self.as_ptr().add(offset).cast::<usize>().write_unaligned(address) };
        }
    }
}

/// What has announced itself in a closure.
pub struct Contents {
    start: usize,
    size: usize,
    /// The offset of each accessor's data pointer, and the accessor, which is only compared.
    pub accessors: SmallVec<[(usize, *const Accessor); 4]>,
    pub has_local_accessor: bool,
}

impl Contents {
    const fn new(start: usize, size: usize) -> ManuallyDrop<Self> {
        let accessors = SmallVec::new_const();
        ManuallyDrop::new(Self { start, size, accessors, has_local_accessor: false })
    }
}

thread_local! {
    /// It has no destructor, because registering one would take the loader's lock.
    static CAPTURING: RefCell<ManuallyDrop<Contents>> = const { RefCell::new(Contents::new(0, 0)) };
}

/// Listens while this thread constructs a closure.
pub struct Capture {
    /// What the thread was listening for before.
    outer: ManuallyDrop<Contents>,
}

impl Capture {
    pub fn begin(closure: &Closure) -> Self {
        let outer = CAPTURING.replace(Contents::new(closure.as_ptr().addr(), closure.size));
        Self { outer }
    }

    pub fn end(self) -> Contents {
        ManuallyDrop::new(self).restore()
    }

    fn restore(&mut self) -> Contents {
        CAPTURING.with_borrow_mut(|contents| std::mem::swap(contents, &mut self.outer));
        ManuallyDrop::into_inner(std::mem::replace(&mut self.outer, Contents::new(0, 0)))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.restore();
    }
}

fn note(address: usize, size: usize, add: impl FnOnce(&mut Contents, usize)) {
    CAPTURING.with_borrow_mut(|contents| {
        if let Some(offset) = address.checked_sub(contents.start)
            && offset.saturating_add(size) <= contents.size
        {
            add(contents, offset);
        }
    });
}

/// Announces a copy of an accessor, whose data pointer is at `field`.
pub fn note_accessor(accessor: &Accessor, field: usize) {
    note(field, size_of::<usize>(), |contents, offset| contents.accessors.push((offset, accessor)));
}

/// Announces a copy of a local accessor.
pub fn note_local_accessor(address: usize) {
    note(address, 1, |contents, _| contents.has_local_accessor = true);
}
