//! The instances of `device_global` variables, one for each device and context, and the tables in
//! which kernels find them.
//!
//! The host's object holds the first value. Its first byte is zero until the runtime has met it,
//! which tells a library that has been loaded again from the one that had its address before.

use super::usm;
use crate::api::group::{Group, UsmOp};
use crate::api::queue::Queue;
use crate::device::context::Context;
use crate::device::error::{Errc, Result};
use crate::graph::queue::QueueOptions;
use crate::program::registry;
use falx_base::sync::Lock;
use falx_hal::MemoryKind;
use falx_image::abi::KernelRef;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Weak};

/// The host's object of a variable.
#[derive(Clone, Copy)]
pub struct Variable {
    /// Where it is.
    pub address: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment.
    pub align: usize,
}

/// By the address of an image and a variable's identity. Only those of loaded images are looked up.
static ANNOUNCED: Lock<BTreeMap<usize, BTreeMap<String, Variable>>> = Lock::new(BTreeMap::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    /// A copy of the object at this address.
    Instance(usize),
    /// These device addresses.
    Table(Vec<u64>),
}

/// Device memory, which is freed with this.
struct Block {
    address: usize,
    /// Keeps another context from taking the address in the key.
    context: Weak<Context>,
}

impl Drop for Block {
    fn drop(&mut self) {
        _ = usm::free(self.address);
    }
}

/// The addresses of a context and a device, and what the block holds.
type Key = (usize, usize, Content);
type Blocks = BTreeMap<Key, Block>;

static BLOCKS: Lock<Blocks> = Lock::new(BTreeMap::new());

/// Notes a variable that the image at `image` uses. Each time it is loaded, `index` counts from 0.
pub fn announce(image: usize, index: u32, identity: String, variable: Variable) {
    let mut announced = ANNOUNCED.lock();
    let variables = announced.entry(image).or_default();
    if index == 0 {
        variables.clear();
    }
    variables.insert(identity, variable);
}

/// The device address of a variable's instance for a queue's device and context.
///
/// # Safety
///
/// `variable` must describe a `device_global` in a loaded module.
pub unsafe fn instance(queue: &Queue, variable: Variable) -> Result<usize> {
    let Variable { address, size, align } = variable;
    // SAFETY: the object's first byte is there for this, and only this touches it.
    let is_known = unsafe { AtomicU8::from_ptr(std::ptr::with_exposed_provenance_mut(address)) };
    let mut blocks = BLOCKS.lock();
    let former = (is_known.swap(1, Ordering::Relaxed) == 0)
        .then(|| take_out(&mut blocks, |key, _| key.2 == Content::Instance(address)));
    drop((blocks, former));
    // SAFETY: the caller promises the object.
    unsafe { block(queue, Content::Instance(address), address, size, align) }
}

/// The device address of the table for a kernel that has room for one; zero if it needs none.
pub(crate) fn table(reference: &KernelRef, queue: &Queue) -> Result<usize> {
    let needs = registry::needs(reference)?;
    let identities: BTreeSet<_> = needs.variables().collect();
    if identities.is_empty() {
        return Ok(0);
    }
    let target = queue.device.info.target;
    let images: Vec<_> = registry::with_request(reference, target, &None, |request, _| {
        [&request.image].into_iter().chain(&request.libraries).map(|i| i.as_ptr().addr()).collect()
    })?;
    let locate = |identity: &str| {
        let announced = ANNOUNCED.lock();
        let variable = images.iter().find_map(|image| announced.get(image)?.get(identity).copied());
        drop(announced);
        let damaged = || Errc::Build.because("this device image is damaged: a variable is missing");
        // SAFETY: an image that is loaded has announced it.
        Ok(unsafe { instance(queue, variable.ok_or_else(damaged)?) }? as u64)
    };
    let table: Vec<_> = identities.into_iter().map(locate).collect::<Result<_>>()?;
    let (source, size) = (table.as_ptr().expose_provenance(), size_of_val(&*table));
    // SAFETY: `table` outlives the call.
    unsafe { block(queue, Content::Table(table.clone()), source, size, 8) }
}

/// The block with this content, which is copied from the host's memory at `source` if it is new.
unsafe fn block(
    queue: &Queue,
    content: Content,
    source: usize,
    size: usize,
    align: usize,
) -> Result<usize> {
    let (context, device) = (queue.context(), queue.device);
    let key = (Arc::as_ptr(context).addr(), std::ptr::from_ref(device).addr(), content);
    if let Some(block) = BLOCKS.lock().get(&key) {
        return Ok(block.address);
    }
    let orphans = take_out(&mut BLOCKS.lock(), |_, block| block.context.strong_count() == 0);
    drop(orphans);

    // An allocation keeps its context alive, so the user's is not the owner.
    let owner = Context::of_one_platform(vec![device.root()], None, None);
    let address = usm::allocate(&owner, Some(device), MemoryKind::Device, size, align)?;
    let address = address.ok_or_else(|| {
        let name = &device.info.name;
        Errc::MemoryAllocation.because(format!("{name} lacks {size} bytes for a device_global"))
    })?;
    let mut new = Some(Block { address, context: Arc::downgrade(context) });
    // The user's queue may be held up, or recording.
    let uploads = Queue::new(Some(owner), device, QueueOptions::default(), None)?;
    let mut group = Group::new(&uploads);
    // SAFETY: the caller promises the source, and the copy ends here.
    unsafe { group.usm_op(UsmOp::Copy { target: address, source, size }) }?;
    group.submit()?.wait()?;

    // If another thread has been quicker, `new` is freed after the lock is released.
    let address = BLOCKS.lock().entry(key).or_insert_with(|| new.take().expect("once")).address;
    Ok(address)
}

/// Removes blocks, for the caller to free once it has released the lock.
fn take_out(blocks: &mut Blocks, unwanted: impl Fn(&Key, &Block) -> bool) -> Blocks {
    let gone;
    (gone, *blocks) = std::mem::take(blocks).into_iter().partition(|(key, b)| unwanted(key, b));
    gone
}
