//! Memory. A driver allocates slowly, and may allow only 4096 allocations, so small ones share *blocks*.

use crate::addresses::{Mapping, Window};
use crate::context::{Context, get_or_make};
use crate::{error::Call, lock, physical::Physical};
use ash::{khr, vk};
use falx_hal::{Error, ErrorKind, Memory, MemoryKind, Result};
use range_alloc::RangeAllocator;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

/// The size of a block that allocations share, and that of the largest of those.
const SHARED_BYTES: usize = 16 << 20;
const MAX_SHARING_BYTES: usize = SHARED_BYTES / 4;
/// How many shared blocks of each sort stay when they are empty.
const SPARE_BLOCKS: usize = 2;
/// The size of a block is a multiple of this, and so of every size of page.
const BLOCK_STEP: usize = 2 << 20;
/// The same for an allocation.
const STEP: usize = 256;

pub fn max_block_bytes(physical: &Physical) -> u64 {
    let most = physical
        .properties_1_1
        .max_memory_allocation_size
        .min(physical.properties_1_3.max_buffer_size);
    most.min(isize::MAX as u64) & !(BLOCK_STEP as u64 - 1)
}

/// A device's memory.
pub struct Heaps {
    mapping: Mapping,
    maps: khr::map_memory2::Device,
    window: OnceLock<Window>,
    table: Mutex<Table>,
}

/// Both by the address that the program sees.
#[derive(Default)]
struct Table {
    blocks: BTreeMap<usize, Block>,
    /// The end and the kind of each allocation.
    live: BTreeMap<usize, (usize, MemoryKind)>,
}

/// One allocation of the driver's, with a buffer over all of it.
struct Block {
    context: &'static Context,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    is_on_host: bool,
    is_placed: bool,
    /// Its start as kernels see it.
    pointer: usize,
    /// The addresses that the program sees, which are the host's if it has any.
    ranges: RangeAllocator<usize>,
}

/// A place in a buffer.
#[derive(Clone, Copy)]
pub struct Location {
    pub buffer: vk::Buffer,
    pub offset: u64,
    /// How many bytes the buffer has from there on.
    pub room: usize,
    /// The place as kernels see it.
    pub pointer: usize,
}

pub struct Allocation {
    context: &'static Context,
    /// What the program sees.
    pub address: usize,
    size: usize,
    pub pointer: usize,
    pub location: Location,
}

impl Heaps {
    pub fn new(physical: &Physical, api: &ash::Device) -> Self {
        let maps = khr::map_memory2::Device::new(&physical.instance.api, api);
        Self {
            mapping: Mapping::of(physical),
            maps,
            window: OnceLock::new(),
            table: Mutex::default(),
        }
    }

    /// It is known once there is any memory.
    pub fn skew(&self) -> usize {
        self.window.get().map_or(0, |window| window.skew)
    }

    pub fn locate(&self, address: usize) -> Option<Location> {
        lock(&self.table).blocks.range(..=address).next_back()?.1.locate(address)
    }

    pub fn identify(&self, address: usize) -> Option<MemoryKind> {
        let (_, &(end, kind)) = lock(&self.table).live.range(..=address).next_back()?;
        (address < end).then_some(if kind == MemoryKind::Buffer {
            MemoryKind::Device
        } else {
            kind
        })
    }
}

impl Allocation {
    /// Shared memory is the host's: nothing moves it, and the host reads a device's slowly.
    pub fn new(
        context: &'static Context,
        kind: MemoryKind,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let is_on_host = matches!(kind, MemoryKind::Host | MemoryKind::Shared);
        let most = max_block_bytes(&context.physical) as usize;
        let too_large = || {
            let why = format!(
                "cannot allocate {size} bytes at a multiple of {align}: the driver allows {most} at once"
            );
            Error::new(ErrorKind::OutOfMemory, why)
        };
        let size = size
            .checked_next_multiple_of(STEP)
            .filter(|&size| size <= most)
            .ok_or_else(too_large)?;
        let take = |block: &mut Block| {
            let address = block.ranges.allocate_range_aligned(size, align).ok()?.start;
            Some((address, block.locate(address)?))
        };
        let shared = || {
            let blocks = &mut lock(&context.heaps.table).blocks;
            blocks
                .values_mut()
                .filter(|block| block.is_shared() && block.is_on_host == is_on_host)
                .find_map(take)
        };
        let in_new_block = || {
            let bytes = size.saturating_add(align).min(most);
            let bytes = if bytes <= MAX_SHARING_BYTES {
                SHARED_BYTES
            } else {
                bytes.next_multiple_of(BLOCK_STEP)
            };
            let mut block = Block::new(context, is_on_host, bytes)?;
            let taken = take(&mut block).ok_or_else(too_large)?;
            lock(&context.heaps.table).blocks.insert(block.ranges.initial_range().start, block);
            Ok(taken)
        };
        let (address, location) =
            (size <= MAX_SHARING_BYTES).then(shared).flatten().map_or_else(in_new_block, Ok)?;
        lock(&context.heaps.table).live.insert(address, (address + size, kind));
        Ok(Self { context, address, size, pointer: location.pointer, location })
    }

    /// Its first byte, if it is on the host.
    pub fn as_ptr(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Memory for Allocation {
    fn address(&self) -> Option<usize> {
        Some(self.address)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut table = lock(&self.context.heaps.table);
        table.live.remove(&self.address);
        let start = self.address - self.location.offset as usize;
        let block = table.blocks.get_mut(&start).expect("a block outlasts its allocations");
        block.ranges.free_range(self.address..self.address + self.size);
        let (is_empty, is_shared, is_on_host) =
            (block.ranges.is_empty(), block.is_shared(), block.is_on_host);
        let is_spare = |block: &&Block| {
            block.is_shared() && block.is_on_host == is_on_host && block.ranges.is_empty()
        };
        if is_empty && (!is_shared || table.blocks.values().filter(is_spare).count() > SPARE_BLOCKS)
        {
            let block = table.blocks.remove(&start);
            // The driver may take long.
            drop(table);
            drop(block);
        }
    }
}

impl Block {
    fn new(context: &'static Context, is_on_host: bool, bytes: usize) -> Result<Self> {
        let Context { api, heaps, physical, .. } = context;
        let most = physical.properties.limits.max_memory_allocation_count;
        if lock(&heaps.table).blocks.len() >= most as usize {
            let why = format!("the driver allows only {most} large allocations at once");
            return Err(Error::new(ErrorKind::OutOfMemory, why));
        }
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS
            | vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(bytes as u64).usage(usage);
        // SAFETY: the size is within the device's limit.
        let buffer = unsafe { api.create_buffer(&info, None) }.of("vkCreateBuffer")?;
        let (memory, ranges) = (vk::DeviceMemory::null(), RangeAllocator::new(0..bytes));
        let mut block =
            Self { context, buffer, memory, is_on_host, is_placed: false, pointer: 0, ranges };

        // SAFETY: the buffer is new, and the memory suits it and has a device address.
        let address = unsafe {
            let mut needs = api.get_buffer_memory_requirements(buffer);
            needs.size = needs.size.next_multiple_of(physical.placed_map_align.max(1) as u64);
            let mut flags = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let info = (vk::MemoryAllocateInfo::default().allocation_size(needs.size))
                .memory_type_index(memory_type(physical, &needs, is_on_host)?)
                .push_next(&mut flags);
            block.memory = api.allocate_memory(&info, None).of("vkAllocateMemory")?;
            api.bind_buffer_memory(buffer, block.memory, 0).of("vkBindBufferMemory")?;
            api.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
                as usize
        };
        let window = get_or_make(&heaps.window, || Window::around(address, heaps.mapping))?;
        block.pointer = window.pointer(address, bytes)?;
        let start = if is_on_host { block.map()? } else { block.pointer };
        block.ranges = RangeAllocator::new(start..start + bytes);
        Ok(block)
    }

    /// Gives the host's address.
    fn map(&mut self) -> Result<usize> {
        let Context { api, heaps, physical, .. } = self.context;
        let mut start = std::ptr::null_mut();
        if heaps.mapping == Mapping::Placed {
            if !self.pointer.is_multiple_of(physical.placed_map_align.max(1)) {
                let why = "the driver gives memory an address that the host cannot map it at";
                return Err(Error::new(ErrorKind::Unsupported, why));
            }
            let mut place = vk::MemoryMapPlacedInfoEXT::default()
                .placed_address(std::ptr::with_exposed_provenance_mut(self.pointer));
            let info = (vk::MemoryMapInfoKHR::default().flags(vk::MemoryMapFlags::PLACED_EXT))
                .memory(self.memory)
                .size(vk::WHOLE_SIZE)
                .push_next(&mut place);
            // SAFETY: the addresses are in the window, and belong to this block alone, as the device's do.
            unsafe { (heaps.maps.fp().map_memory2_khr)(api.handle(), &info, &mut start) }
                .result()
                .of("vkMapMemory2")?;
            self.is_placed = true;
        } else {
            // SAFETY: the memory is visible to the host, and is not mapped yet.
            start = unsafe {
                api.map_memory(self.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
            }
            .of("vkMapMemory")?;
        }
        if heaps.mapping != Mapping::Apart && start.addr() != self.pointer {
            let why = "the driver gives memory other addresses on the host than on the device";
            return Err(Error::new(ErrorKind::Unsupported, why));
        }
        Ok(start.expose_provenance())
    }

    fn is_shared(&self) -> bool {
        self.ranges.initial_range().len() == SHARED_BYTES
    }

    fn locate(&self, address: usize) -> Option<Location> {
        let all = Some(self.ranges.initial_range()).filter(|all| all.contains(&address))?;
        let (offset, room) = (address - all.start, all.end - address);
        Some(Location {
            buffer: self.buffer,
            offset: offset as u64,
            room,
            pointer: self.pointer + offset,
        })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Context { api, heaps, .. } = self.context;
        // SAFETY: no command uses it any more. Freeing null does nothing.
        unsafe {
            if self.is_placed {
                // The window must get no hole, which other memory of the process could go into.
                let info = vk::MemoryUnmapInfoKHR::default()
                    .flags(vk::MemoryUnmapFlagsKHR::RESERVE_EXT)
                    .memory(self.memory);
                _ = (heaps.maps.fp().unmap_memory2_khr)(api.handle(), &info);
            }
            api.destroy_buffer(self.buffer, None);
            api.free_memory(self.memory, None);
        }
    }
}

/// A driver lists the types so that the first with some properties is the best for them.
fn memory_type(
    physical: &Physical,
    needs: &vk::MemoryRequirements,
    is_on_host: bool,
) -> Result<u32> {
    use vk::MemoryPropertyFlags as Flags;
    let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    let wishes = if is_on_host {
        [coherent | Flags::HOST_CACHED, coherent]
    } else {
        [Flags::DEVICE_LOCAL; 2]
    };
    let first = |wish| {
        (0..).zip(physical.memory.memory_types_as_slice()).find(|(index, own)| {
            needs.memory_type_bits >> index & 1 != 0
                && own.property_flags.contains(wish)
                // That needs a feature of its own.
                && !own.property_flags.contains(Flags::DEVICE_COHERENT_AMD)
                && needs.size <= physical.memory.memory_heaps[own.heap_index as usize].size
        })
    };
    let short = || {
        Error::new(
            ErrorKind::OutOfMemory,
            format!("no heap of the device has {} bytes", needs.size),
        )
    };
    wishes.into_iter().find_map(first).map(|(index, _)| index).ok_or_else(short)
}
