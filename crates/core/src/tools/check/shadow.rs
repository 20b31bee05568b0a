//! Shadow memory: who has read, and who has written, each byte during one launch.
//!
//! A page of the program's memory has *planes* of cells: one for reads and one for writes of each
//! *class*, which is a size of 1, 2, 4 or 8 bytes. Most pages only ever see one class, so one cell
//! stands for a whole access, and yet neighbouring bytes are told apart. A plane is made on first
//! use.
//!
//! Threads share cells without locking. If two accesses come within nanoseconds, neither may see the
//! other, but no cell ever tells of an access that did not happen.

use falx_base::sync::{AtomicU64, AtomicUsize, Lock, Ordering};
pub use falx_image::stepwise::PAGE_BYTES;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicPtr;

pub const CHUNK_BYTES: usize = 1 << 28;
pub const CLASSES: usize = 4;
const CHUNK_PAGES: usize = CHUNK_BYTES / PAGE_BYTES;

/// What earlier launches have left. All of it is zero but for the planes.
static SPARE_CHUNKS: Lock<Vec<&'static Chunk>> = Lock::new(Vec::new());
static SPARE_PLANES: Lock<[Vec<Box<[AtomicU64]>>; CLASSES]> =
    Lock::new([const { Vec::new() }; CLASSES]);

/// The cells for one page, one class and one direction. A cell of zero means no access.
pub struct Plane {
    pub class: usize,
    pub writes: bool,
    cells: Box<[AtomicU64]>,
}

impl Plane {
    fn new(class: usize, writes: bool) -> Self {
        let spare = SPARE_PLANES.lock()[class].pop();
        let new = || (0..PAGE_BYTES >> class).map(|_| AtomicU64::new(0)).collect();
        let plane = Self { class, writes, cells: spare.unwrap_or_else(new) };
        plane.wipe();
        plane
    }

    fn wipe(&self) {
        // SAFETY: atomics may be changed through a shared reference, and no thread is using these.
        unsafe { self.cells.as_ptr().cast_mut().write_bytes(0, self.cells.len()) };
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.cells)
    }

    /// The cell for a byte of the page.
    pub fn at(&self, offset: usize) -> u64 {
        self.cells[offset >> self.class].load(Ordering::Relaxed)
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        SPARE_PLANES.lock()[self.class].push(std::mem::take(&mut self.cells));
    }
}

/// Finds the planes of one page.
pub struct Page {
    /// A bit for each class that has a plane.
    classes: AtomicUsize,
    planes: [[AtomicPtr<AtomicU64>; 2]; CLASSES],
}

impl Page {
    #[inline(always)]
    pub fn classes(&self) -> usize {
        self.classes.load(Ordering::Relaxed)
    }

    /// The cell for `address`, if its plane exists.
    #[inline(always)]
    pub fn cell(&self, class: usize, writes: bool, address: usize) -> Option<&AtomicU64> {
        let plane = self.planes[class][usize::from(writes)].load(Ordering::Acquire);
        // SAFETY: a plane covers the page, and its shadow keeps it for as long as it is listed here.
        (!plane.is_null()).then(|| unsafe { &*plane.add((address % PAGE_BYTES) >> class) })
    }
}

/// The pages of an aligned stretch of addresses.
pub struct Chunk {
    pages: [Page; CHUNK_PAGES],
    /// By class and direction, the planes that kernels fill by themselves: those that came first to
    /// their page, until another comes. See [`falx_image::stepwise::Shortcut`].
    directories: [[[AtomicUsize; CHUNK_PAGES]; 2]; CLASSES],
}

impl Chunk {
    fn new() -> &'static Self {
        let layout = std::alloc::Layout::new::<Self>();
        // SAFETY: zeros are a valid chunk. It is never freed, and costs only the pages that are used.
        let chunk = unsafe { std::alloc::alloc_zeroed(layout).cast::<Self>().as_ref() };
        chunk.unwrap_or_else(|| std::alloc::handle_alloc_error(layout))
    }

    #[inline(always)]
    pub fn page(&self, address: usize) -> &Page {
        &self.pages[address % CHUNK_BYTES / PAGE_BYTES]
    }

    /// The biased address of a directory, given any address that the chunk stands for.
    pub fn directory(&self, class: usize, writes: bool, address: usize) -> usize {
        let start = self.directories[class][usize::from(writes)].as_ptr().expose_provenance();
        start.wrapping_sub(address / CHUNK_BYTES * CHUNK_PAGES * size_of::<usize>())
    }

    fn entry(&self, class: usize, writes: bool, address: usize) -> &AtomicUsize {
        &self.directories[class][usize::from(writes)][address % CHUNK_BYTES / PAGE_BYTES]
    }

    /// Takes a page's planes out of the directories.
    fn unlist(&self, address: usize) {
        let page = self.page(address);
        for (class, writes) in (0..CLASSES).flat_map(|class| [(class, false), (class, true)]) {
            if page.cell(class, writes, address).is_some() {
                self.entry(class, writes, address).store(0, Ordering::Relaxed);
            }
        }
    }
}

/// Each plane, with the address of its page.
pub type Planes = Vec<(usize, Plane)>;

#[derive(Default)]
pub struct Shadow {
    parts: Lock<(BTreeMap<usize, &'static Chunk>, Planes), { falx_base::rank::SHADOW }>,
    /// Whether the planes for reads and for writes are made, and listed, together.
    in_pairs: bool,
}

impl Shadow {
    /// For local memory, where what is written is read.
    pub fn in_pairs() -> Self {
        Self { parts: Lock::default(), in_pairs: true }
    }

    /// The chunk for an address. It may be used until the next [`Shadow::take`].
    pub fn chunk(&self, address: usize) -> &'static Chunk {
        let spare = || SPARE_CHUNKS.lock().pop().unwrap_or_else(Chunk::new);
        self.parts.lock().0.entry(address / CHUNK_BYTES).or_insert_with(spare)
    }

    /// Makes sure that one of its pages has a plane for an access, and returns that plane's class.
    /// It prefers a class that the page has already, into whose pieces the access can be cut.
    #[inline]
    pub fn prepare(&self, chunk: &Chunk, writes: bool, address: usize, size: usize) -> usize {
        let (page, largest) = (chunk.page(address), (address | size | 8).trailing_zeros() as usize);
        let fitting = page.classes() % (2 << largest);
        let class = fitting.checked_ilog2().map_or(largest, |class| class as usize);
        if page.cell(class, writes, address).is_none() {
            self.add_planes(chunk, class, writes, address - address % PAGE_BYTES);
        }
        class
    }

    /// Gives the page at `start` a plane, or a pair of them, unless another thread just has.
    #[cold]
    fn add_planes(&self, chunk: &Chunk, class: usize, writes: bool, start: usize) {
        let new = [Some(writes), self.in_pairs.then_some(!writes)];
        let new = new.map(|writes| writes.map(|writes| Plane::new(class, writes)));
        let (page, planes) = (chunk.page(start), &mut self.parts.lock().1);
        if page.cell(class, writes, start).is_some() {
            return;
        }
        let is_first = page.classes.fetch_or(1 << class, Ordering::Relaxed) == 0;
        chunk.unlist(start);
        for plane in new.into_iter().flatten() {
            let writes = plane.writes;
            planes.push((start, plane));
            let cells = planes[planes.len() - 1].1.cells.as_ptr().cast_mut();
            page.planes[class][usize::from(writes)].store(cells, Ordering::Release);
            if is_first {
                let biased = cells.expose_provenance().wrapping_sub(start.wrapping_mul(8 >> class));
                chunk.entry(class, writes, start).store(biased, Ordering::Release);
            }
        }
    }

    /// Forgets every access, but stays ready for more of the same.
    pub fn wipe(&mut self) {
        self.parts.get_mut().1.iter().for_each(|(_, plane)| plane.wipe());
    }

    /// Empties it, once no thread is using it.
    pub fn take(&self) -> Planes {
        let (chunks, planes) = std::mem::take(&mut *self.parts.lock());
        for (address, plane) in &planes {
            let chunk = chunks[&(address / CHUNK_BYTES)];
            let page = chunk.page(*address);
            chunk.entry(plane.class, plane.writes, *address).store(0, Ordering::Relaxed);
            page.classes.store(0, Ordering::Relaxed);
            page.planes[plane.class][usize::from(plane.writes)]
                .store(std::ptr::null_mut(), Ordering::Relaxed);
        }
        SPARE_CHUNKS.lock().extend(chunks.into_values());
        planes
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        self.take();
    }
}
