//! Shadow memory: who has read, and who has written, each byte during one launch.
//!
//! A page of the program's memory has *planes* of cells: one for reads and one for writes of each
//! *class*, which is a size of 1, 2, 4 or 8 bytes. Most pages only ever see one class, so one cell
//! stands for a whole access, and yet neighbouring bytes are told apart. A plane is made on first
//! use.
//!
//! Threads share cells without locking. If two accesses come within nanoseconds, neither may see the
//! other, but no cell ever tells of an access that did not happen.

use crate::sync::{AtomicU64, AtomicUsize, Lock, Ordering};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicPtr;

pub const PAGE_BYTES: usize = 1 << 12;
pub const CHUNK_BYTES: usize = 1 << 28;
pub const CLASSES: usize = 4;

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
        let mut plane = Self { class, writes, cells: spare.unwrap_or_else(new) };
        plane.wipe();
        plane
    }

    fn wipe(&mut self) {
        self.cells.iter_mut().for_each(|cell| *cell.get_mut() = 0);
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
    /// A bit for each class that has a plane, and above those one for each direction.
    state: AtomicUsize,
    planes: [[AtomicPtr<AtomicU64>; 2]; CLASSES],
}

impl Page {
    #[inline(always)]
    pub fn classes(&self) -> usize {
        self.state.load(Ordering::Relaxed) % (1 << CLASSES)
    }

    /// If it has just this plane: the address and the value of a word that changes when it gets more.
    #[inline(always)]
    pub fn guard(&self, class: usize, writes: bool) -> Option<(usize, usize)> {
        let state = self.state.load(Ordering::Relaxed);
        (state == Self::bits(class, writes))
            .then(|| (self.state.as_ptr().expose_provenance(), state))
    }

    fn bits(class: usize, writes: bool) -> usize {
        1 << class | 1 << (CLASSES + usize::from(writes))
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
pub struct Chunk([Page; CHUNK_BYTES / PAGE_BYTES]);

impl Chunk {
    fn new() -> &'static Self {
        let layout = std::alloc::Layout::new::<Self>();
        // SAFETY: zeros are a valid chunk. It is never freed, and costs only the pages that are used.
        let chunk = unsafe { std::alloc::alloc_zeroed(layout).cast::<Self>().as_ref() };
        chunk.unwrap_or_else(|| std::alloc::handle_alloc_error(layout))
    }

    #[inline(always)]
    pub fn page(&self, address: usize) -> &Page {
        &self.0[address % CHUNK_BYTES / PAGE_BYTES]
    }
}

/// Each plane, with the address of its page.
pub type Planes = Vec<(usize, Plane)>;

#[derive(Default)]
pub struct Shadow(Lock<(BTreeMap<usize, &'static Chunk>, Planes)>);

impl Shadow {
    /// The chunk for an address. It may be used until the next [`Shadow::take`].
    pub fn chunk(&self, address: usize) -> &'static Chunk {
        let spare = || SPARE_CHUNKS.lock().pop().unwrap_or_else(Chunk::new);
        self.0.lock().0.entry(address / CHUNK_BYTES).or_insert_with(spare)
    }

    /// Makes sure that one of its pages has a plane for an access, and returns that plane's class.
    /// It prefers a class that the page has already, into whose pieces the access can be cut.
    #[inline]
    pub fn prepare(&self, page: &Page, writes: bool, address: usize, size: usize) -> usize {
        let largest = (address | size | 8).trailing_zeros() as usize;
        let fitting = page.classes() % (2 << largest);
        let class = fitting.checked_ilog2().map_or(largest, |class| class as usize);
        if page.cell(class, writes, address).is_none() {
            self.add_plane(page, class, writes, address);
        }
        class
    }

    /// Gives a page a plane, unless another thread just has.
    #[cold]
    fn add_plane(&self, page: &Page, class: usize, writes: bool, address: usize) {
        let plane = Plane::new(class, writes);
        let slot = &page.planes[class][usize::from(writes)];
        let planes = &mut self.0.lock().1;
        if slot.load(Ordering::Relaxed).is_null() {
            planes.push((address - address % PAGE_BYTES, plane));
            page.state.fetch_or(Page::bits(class, writes), Ordering::Relaxed);
            slot.store(planes[planes.len() - 1].1.cells.as_ptr().cast_mut(), Ordering::Release);
        }
    }

    /// Forgets every access, but stays ready for more of the same.
    pub fn wipe(&mut self) {
        let cells = self.0.get_mut().1.iter().flat_map(|(_, plane)| &plane.cells);
        cells.for_each(|cell| cell.store(0, Ordering::Relaxed));
    }

    /// Empties it, once no thread is using it.
    pub fn take(&self) -> Planes {
        let (chunks, planes) = std::mem::take(&mut *self.0.lock());
        for (address, plane) in &planes {
            let page = chunks[&(address / CHUNK_BYTES)].page(*address);
            page.state.store(0, Ordering::Relaxed);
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
