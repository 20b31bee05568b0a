//! A kernel that the driver has built, and its launches.

use crate::sys::{self, Address, Owned, Status};
use crate::{build, context::Mirror, device::ClDevice, lock, memory, query::Usm};
use crate::{shape::Shape, stream::ClStream, transfer::Spot};
use falx_hal::{Aspect, DriverCache, Error, ErrorKind, KernelLaunch, Program, Result};
use falx_image::spirv::{Arguments, BUFFER_SLOTS, Features};
use falx_image::{Binary, Kernel, KernelKind, abi};
use opencl_sys::*;
use smallvec::{SmallVec, smallvec};
use std::{ptr, sync::Arc, sync::Mutex};

pub struct ClKernel {
    device: ClDevice,
    kernel: Owned<sys::Kernel>,
    /// The kernel keeps the code, but Intel's runtime voids the program's handle, which users get.
    _program: Arc<Owned<sys::Program>>,
    kind: KernelKind,
    dimensions: u32,
    sub_group_size: u32,
    arguments: Arguments,
    max_items: u32,
    /// The local memory that lowering and the driver have left for the launch.
    max_local_bytes: u64,
    /// A kernel's arguments are its state, so one thread at a time sets them and enqueues it.
    state: Mutex<State>,
}

/// What the kernel was last told.
#[derive(Default)]
struct State {
    local_bytes: usize,
    svm_edition: u64,
}

/// A copy of host memory that a launch works on.
struct Staged {
    address: Address,
    size: usize,
    buffer: Owned<sys::Mem>,
}

impl ClKernel {
    pub fn build(
        device: ClDevice,
        kernel: &Kernel,
        binary: &Binary,
        cache: Option<&dyn DriverCache>,
    ) -> Result<Self> {
        let (api, description) = (device.context.api, device.description.clone());
        let program = build::program(&device, &binary.code, cache)?;
        let name = [binary.entry.as_bytes(), b"\0"].concat();
        // SAFETY: the program is built, and the name is terminated.
        let made =
            unsafe { Owned::new(api, api.clCreateKernel(program.handle(), name.as_ptr().cast())?) };
        let ask = |name| {
            // SAFETY: the kernel is alive, and both answers have eight bytes.
            sys::number::<u64>(|room, to, size| unsafe {
                api.clGetKernelWorkGroupInfo(made.handle(), description.id, name, room, to, size)
            })
        };
        let (max_items, used) = (ask(CL_KERNEL_WORK_GROUP_SIZE)?, ask(CL_KERNEL_LOCAL_MEM_SIZE)?);
        // SAFETY: the kernel is alive, and `list` gives room for as much as it says.
        let required = sys::list::<u64>(|room, to, size| unsafe {
            api.clGetKernelWorkGroupInfo(
                made.handle(),
                description.id,
                CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                room,
                to,
                size,
            )
        })?;
        // Lowering asks for that in a range kernel that takes a spin lock.
        let is_alone = kernel.kind == KernelKind::Range && required == [1, 1, 1];
        let max_items = if is_alone { 1 } else { max_items };
        let built = Self {
            device,
            kernel: made,
            _program: program,
            kind: kernel.kind,
            dimensions: kernel.dimensions.into(),
            sub_group_size: binary.sub_group_size,
            arguments: Arguments::new(kernel.closure_size, description.target.features),
            max_items: max_items.min(description.info.max_group_items.into()) as u32,
            max_local_bytes: description.info.local_memory_bytes.saturating_sub(used),
            state: Mutex::default(),
        };
        built.allow_all_usm()?;
        Ok(built)
    }

    pub fn handle(&self) -> sys::Kernel {
        self.kernel.handle()
    }

    /// The driver cannot see which pointers a closure holds, or which those lead to.
    fn allow_all_usm(&self) -> Status {
        let description = &self.device.description;
        let kinds = [
            (CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, Aspect::UsmDeviceAllocations),
            (CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, Aspect::UsmHostAllocations),
            (CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, Aspect::UsmSharedAllocations),
        ];
        let has = |aspect| description.usm == Usm::Intel && description.info.aspects.has(aspect);
        let mut kinds = kinds.into_iter().filter(|&(_, aspect)| has(aspect));
        kinds.try_for_each(|(name, _)| self.set_info(name, &[CL_TRUE]))
    }

    /// SVM has no such switch: it takes the list of allocations, unless all memory is SVM.
    fn allow_all_svm(&self, state: &mut State) -> Status {
        if let Usm::Svm(capabilities) = self.device.description.usm
            && capabilities & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM == 0
        {
            let svm = lock(&self.device.context.svm);
            if svm.edition != state.svm_edition && !svm.addresses.is_empty() {
                self.set_info(CL_KERNEL_EXEC_INFO_SVM_PTRS, &svm.addresses)?;
                state.svm_edition = svm.edition;
            }
        }
        Ok(())
    }

    fn set_info<T>(&self, name: u32, value: &[T]) -> Status {
        let (api, kernel) = (self.kernel.api, self.kernel.handle());
        // SAFETY: the kernel is alive, and the driver copies the value.
        unsafe { api.clSetKernelExecInfo(kernel, name, size_of_val(value), value.as_ptr().cast()) }
    }

    /// With a null `value`, the argument is local memory.
    fn set_argument<T>(&self, index: u32, size: usize, value: *const T) -> Status {
        // SAFETY: the callers hold the state's lock, and point to `size` bytes or to nothing.
        unsafe { self.kernel.api.clSetKernelArg(self.kernel.handle(), index, size, value.cast()) }
    }

    /// # Safety
    /// As for [`falx_hal::Stream::launch`]. `stream` belongs to this kernel's device.
    pub unsafe fn launch(&self, launch: &KernelLaunch<'_>, stream: &mut ClStream) -> Result<()> {
        let (description, context) = (&self.device.description, &self.device.context);
        let has_groups = self.kind == KernelKind::NdRange;
        let shape = match has_groups {
            true => Shape::of_work_groups(launch.launch, self.sub_group_size),
            false => Shape::of_range(launch.launch.global, &description.info, self.max_items),
        };
        let (wanted, limit) = (launch.local_bytes, self.max_local_bytes);
        if wanted as u64 > limit {
            let why = format!("the kernel asks for {wanted} bytes of local memory, of {limit}");
            return Err(Error::new(ErrorKind::OutOfMemory, why));
        }

        let mut words: SmallVec<[u64; 32]> = smallvec![0; self.arguments.words];
        // SAFETY: the layout has room for both. Padding becomes whatever the memory holds.
        unsafe {
            let (start, closure) = (words.as_mut_ptr(), launch.closure);
            ptr::copy_nonoverlapping(closure.as_ptr(), start.cast(), closure.len());
            start.add(self.arguments.launch).cast::<abi::Launch>().write(*launch.launch);
        }
        let mut state = lock(&self.state);
        let mut staged = Vec::new();
        if !description.target.features.contains(Features::POINTERS) {
            let buffers = self.fill_slots(launch, &mut words, &mut staged)?;
            for (slot, buffer) in (1 + u32::from(has_groups)..).zip(&buffers) {
                self.set_argument(slot, size_of::<sys::Mem>(), buffer)?;
            }
        }
        let (size, holder) = (size_of_val(&words[..]), words.as_ptr());
        let _kept_until_enqueued = if self.arguments.by_value {
            self.set_argument(0, size, holder).map(|()| None)?
        } else {
            let flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
            // SAFETY: the driver copies the words now.
            let buffer = unsafe { context.buffer(flags, size, holder.expose_provenance()) }?;
            self.set_argument(0, size_of::<sys::Mem>(), &buffer.handle()).map(|()| Some(buffer))?
        };
        // OpenCL allows no empty local memory.
        let local_bytes = (wanted + description.local_slack).max(1);
        if has_groups && state.local_bytes != local_bytes {
            self.set_argument(1, local_bytes, ptr::null::<u8>())?;
            state.local_bytes = local_bytes;
        }
        self.allow_all_svm(&mut state)?;

        let (api, kernel, axes) = (context.api, self.kernel.handle(), self.dimensions);
        let (global, local) = (shape.global.as_ptr(), shape.local.as_ptr());
        // SAFETY: every argument is set, and the caller vouches for the memory.
        unsafe {
            stream.enqueue(|queue, event| {
                api.clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    axes,
                    std::ptr::null(),
                    global,
                    local,
                    0,
                    ptr::null(),
                    event,
                )
            })?;
            for Staged { address, size, buffer } in staged {
                stream.copy_row(Spot::Pointer(address), Spot::Object(buffer.handle(), 0), size)?;
            }
        }
        Ok(())
    }

    /// Turns the words that stand for memory into offsets, notes them in the slot table, and returns
    /// the buffer for each slot.
    fn fill_slots(
        &self,
        launch: &KernelLaunch<'_>,
        words: &mut [u64],
        staged: &mut Vec<Staged>,
    ) -> Result<[sys::Mem; BUFFER_SLOTS]> {
        let mut places = Vec::new();
        for binding in launch.bindings {
            let buffer = memory::object_of(binding.memory)?;
            places.push((binding.closure_offset / 8, buffer, binding.offset));
        }
        // The runtime's own memory is known only by its address.
        let context = &self.device.context;
        let (words, table) = words.split_at_mut(self.arguments.slots);
        for (index, address) in words.iter().map(|&word| word as usize).enumerate() {
            match context.mirror_at(address) {
                Some((Mirror::Device { buffer, .. }, offset)) => {
                    places.push((index, buffer, offset))
                }
                Some((Mirror::Host { size }, offset)) => {
                    let is_fault = address as u64 == launch.launch.fault;
                    if !is_fault && offset != 0 {
                        continue;
                    }
                    if staged.iter().all(|staged| staged.address != address) {
                        // Other launches use the fault records beside this one.
                        let size = if is_fault { size_of::<abi::Fault>() } else { size };
                        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
                        // SAFETY: the range is in the mirror, which the host has finished writing.
                        let buffer = unsafe { context.buffer(flags, size, address) }?;
                        staged.push(Staged { address, size, buffer });
                    }
                    let copy = staged.iter().find(|staged| staged.address == address);
                    places.extend(copy.map(|copy| (index, copy.buffer.handle(), 0)));
                }
                None => {}
            }
        }

        let mut buffers = [sys::Mem::default(); BUFFER_SLOTS];
        for (index, buffer, offset) in places {
            let is_free = |slot: &sys::Mem| [buffer, sys::Mem::default()].contains(slot);
            let slot = buffers.iter().position(is_free).ok_or_else(|| {
                let name = &self.device.description.info.name;
                let why = format!("a kernel on {name} can use at most {BUFFER_SLOTS} buffers");
                Error::new(ErrorKind::Unsupported, why)
            })?;
            (buffers[slot], words[index]) = (buffer, offset as u64);
            table[index / 8] |= (slot as u64 + 1) << (index % 8 * 8);
        }
        Ok(buffers)
    }
}

impl Program for ClKernel {
    fn max_group_items(&self) -> Option<u32> {
        Some(self.max_items)
    }
}
