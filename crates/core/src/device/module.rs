//! The user's programs and libraries, and the objects whose code is in them.

use falx_base::fork;
use falx_base::sched::gate::{Epoch, Gate};
use falx_base::sync::{Lock, Ordering};
use falx_image::abi;
use std::time::{Duration, Instant};
use std::{cell::Cell, collections::BTreeMap, ffi::c_void, fmt};

/// A gate for each address at which a module has been. Reloading a library reuses its gate.
static GATES: Lock<BTreeMap<usize, &'static Gate>> = Lock::new(BTreeMap::new());

thread_local! {
    /// How many calls through a module's gate this thread is in.
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

/// One stay of a program or library in the process.
#[derive(Clone, Copy)]
pub struct Module {
    gate: &'static Gate,
    epoch: Epoch,
}

impl Module {
    /// The module that `module` stands for, unless it is null.
    ///
    /// # Safety
    ///
    /// `module` must be null or the address of a loaded `__falx_module`.
    pub unsafe fn new(module: *const abi::Module) -> Option<Self> {
        // SAFETY: the caller promises this.
        let slot = &unsafe { module.as_ref() }?.slot;
        // SAFETY: only this function fills the slot, with a gate that is never freed.
        let known = unsafe { slot.load(Ordering::Acquire).cast::<Gate>().as_ref() };
        let gate = known.unwrap_or_else(|| {
            let new = || &*Box::leak(Box::new(Gate::new()));
            let gate = *GATES.lock().entry(module.addr()).or_insert_with(new);
            slot.store(std::ptr::from_ref(gate).cast_mut().cast(), Ordering::Release);
            gate
        });
        Some(Self { gate, epoch: gate.epoch() })
    }

    /// The module of a valid unit, unless the unit has a layout that this release does not know.
    pub(crate) unsafe fn of_unit(unit: &abi::Unit) -> Option<Self> {
        // SAFETY: a valid unit of this version points to its module.
        (unit.abi_version == abi::VERSION).then(|| unsafe { Self::new(unit.module) })?
    }

    pub(crate) fn is_loaded(self) -> bool {
        self.gate.admits(self.epoch)
    }

    pub(crate) fn has_same_address(self, other: Self) -> bool {
        std::ptr::eq(self.gate, other.gate)
    }

    /// Calls the module's code unless it has been unloaded, and keeps it loaded meanwhile.
    pub(crate) fn call(module: Option<Self>, call: impl FnOnce()) {
        let Some(module) = module else { return call() };
        if let Some(_entered) = module.gate.enter(module.epoch) {
            CALLS.set(CALLS.get() + 1);
            call();
            CALLS.set(CALLS.get() - 1);
        }
    }

    /// Ends this stay: no call starts from now on, `settle` runs, and calls in progress end.
    ///
    /// At exit a library stays mapped, and another's destructor may still use it. That begins a new
    /// stay, as loading it again would.
    pub(crate) fn unload(self, settle: impl FnOnce()) {
        if self.gate.close() {
            settle();
            // The call may be this thread's own, or that of a thread which a `fork` left behind.
            let (sure, start) = (CALLS.get() == 0 && fork::generation() == 0, Instant::now());
            self.gate.wait_until_empty(|| sure || start.elapsed() < Duration::from_secs(1));
            self.gate.reopen();
        }
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        self.has_same_address(*other) && self.epoch == other.epoch
    }
}

/// Something of the user's that the runtime keeps, and destroys with the user's code.
///
/// That code never runs under a lock, and never after its module has been unloaded: the object is
/// leaked then.
pub struct Object {
    data: *mut c_void,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    module: Option<Module>,
}

// SAFETY: `Object::new` requires it.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    /// Takes over an object.
    ///
    /// # Safety
    ///
    /// While `module` is loaded, any thread must be able to use `data` and to `destroy` it once.
    pub unsafe fn new(
        data: *mut c_void,
        destroy: Option<unsafe extern "C" fn(*mut c_void)>,
        module: Option<Module>,
    ) -> Self {
        Self { data, destroy, module }
    }

    /// The user's pointer.
    pub fn data(&self) -> *mut c_void {
        self.data
    }

    pub(crate) fn module(&self) -> Option<Module> {
        self.module
    }

    pub(crate) fn is_usable(&self) -> bool {
        self.module.is_none_or(Module::is_loaded)
    }

    /// Gives the pointer to code of the object's module, unless that has been unloaded.
    pub(crate) fn with(&self, call: impl FnOnce(*mut c_void)) {
        Module::call(self.module, || call(self.data));
    }

    /// Destroys it although its module is being unloaded. Only the unloading thread may.
    pub(crate) fn destroy_during_unload(mut self) {
        self.module = None;
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let Self { data, destroy: Some(destroy), module } = *self else { return };
        // SAFETY: `Object::new` allows this once, while the module is loaded.
        fork::outside_locks(move || Module::call(module, || unsafe { destroy(data) }));
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Object").field(&self.data).finish()
    }
}
