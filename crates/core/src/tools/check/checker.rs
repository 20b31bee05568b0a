//! Checks each access that the work-items of one thread make.
//!
//! An earlier access *precedes* the present one if it is the same work-item's, or if a barrier of
//! their work-group or sub-group lies between. Order through atomics is judged generously, without
//! regard to which atomic: a work-group that has acquired follows all that have released.

use super::bounds::Window;
use super::launch::{Fields, Launch};
use super::shadow::{CLASSES, PAGE_BYTES, Page, Shadow};
use super::{bounds, report};
use falx_base::sync::AtomicU64;
use falx_base::sync::Ordering::Relaxed;
use falx_image::KernelKind;
use falx_image::stepwise::{MEMO_ENTRIES, Shortcut, Shortcuts, SiteKind};
use std::sync::Arc;

/// What the running work-group has done with atomics and fences.
#[derive(Default)]
struct Synchronisation {
    is_acquiring: bool,
    is_releasing: bool,
    has_read: bool,
    /// Since its last barrier.
    has_released: bool,
}

pub struct Checker {
    /// By site: where it last was found to be within bounds.
    windows: Box<[Window]>,
    by_site: Box<[Shortcut]>,
    pub shortcuts: Shortcuts,
    fields: Fields,
    synchronisation: Synchronisation,
    /// A read of local memory that nothing had written: its cell and address. If a write follows
    /// before the next barrier, that is a race instead.
    unwritten: Option<(u64, usize)>,
    local: Shadow,
    memory: bounds::Memory,
    launch: Arc<Launch>,
}

impl Checker {
    pub fn new(launch: Arc<Launch>, closure: usize, local: usize) -> Self {
        let by_site: Box<[_]> = vec![Shortcut::default(); launch.code.site_count()].into();
        let Fields { index, group, .. } = launch.fields;
        let has_groups = launch.code.program.kernel.kind == KernelKind::NdRange;
        Self {
            windows: vec![Window::default(); launch.code.site_count()].into(),
            shortcuts: Shortcuts {
                stamp: 0,
                stamp_step: 1 << if has_groups { index } else { group },
                site_mask: (1 << index) - 1,
                group_floor: 0,
                before_barrier: 0,
                epoch: 0,
                by_site: by_site.as_ptr(),
                salt: 0,
                memo: [0; MEMO_ENTRIES],
            },
            by_site,
            fields: launch.fields,
            synchronisation: Synchronisation::default(),
            unwritten: None,
            local: Shadow::in_pairs(),
            memory: bounds::Memory::new(launch.clone(), closure, local),
            launch,
        }
    }

    #[inline]
    pub fn begin_group(&mut self, group: u64) {
        let own = &mut self.shortcuts;
        own.group_floor = group << self.fields.group;
        (own.stamp, own.before_barrier, own.epoch) = (own.group_floor + 1, 0, 0);
        own.forget_all();
        self.synchronisation = Synchronisation::default();
        self.local.wipe();
    }

    #[inline]
    pub fn switch_to(&mut self, index: usize) {
        let own = &mut self.shortcuts;
        own.stamp = own.group_floor + own.epoch + ((index as u64) << self.fields.index) + 1;
    }

    pub fn pass_sub_group_barrier(&mut self) {
        let own = &mut self.shortcuts;
        own.forget_all();
        let (next, end) = (own.epoch + (1 << self.fields.epoch), 1 << self.fields.group);
        // When the epochs run out, all accesses within the group count as ordered.
        if next < end { own.epoch = next } else { own.before_barrier = end }
    }

    pub fn pass_barrier(&mut self) {
        self.pass_sub_group_barrier();
        self.shortcuts.before_barrier = self.shortcuts.before_barrier.max(self.shortcuts.epoch);
        self.synchronisation.has_released = false;
    }

    /// Notes that every work-item has reached a barrier, or the end. One that has failed an assertion
    /// has left its part of local memory unwritten, and that is reported otherwise.
    #[inline]
    pub fn end_phase(&mut self, has_failed: bool) {
        if let Some((cell, address)) = self.unwritten.take().filter(|_| !has_failed) {
            report::unwritten(&self.launch.access(cell), &self.memory.describe(0, address));
        }
    }

    /// Reports a work-item that waits at a site, and one that is elsewhere or has ended.
    pub fn diverged(&self, present: (usize, u32), absent: (usize, Option<u32>)) -> ! {
        let (launch, group) = (&self.launch, self.shortcuts.group_floor >> self.fields.group);
        let at = |index: usize, site| {
            launch.access(
                self.shortcuts.group_floor
                    + ((index as u64) << self.fields.index)
                    + u64::from(site)
                    + 1,
            )
        };
        let missing = absent.1.map(|site| at(absent.0, site));
        let missing = missing.ok_or_else(|| launch.work_item(group, absent.0 as u64));
        report::divergence(&at(present.0, present.1), missing)
    }

    pub fn order(&mut self, acquires: bool, releases: bool) {
        self.synchronisation.is_acquiring |= acquires;
        self.synchronisation.is_releasing |= releases;
    }

    /// Whether a cell is empty or tells of an access that precedes the present one, short of
    /// looking at sub-groups.
    #[inline(always)]
    fn plainly_precedes(&self, cell: u64) -> bool {
        (cell == 0)
            | (cell.wrapping_sub(self.shortcuts.group_floor) < self.shortcuts.before_barrier)
            | ((cell ^ self.shortcuts.stamp) >> self.fields.index == 0)
    }

    fn precedes(&self, cell: u64) -> bool {
        let Fields { epoch, group, .. } = self.fields;
        let lanes = u64::from(self.launch.code.program.binary.sub_group_size).ilog2();
        self.plainly_precedes(cell)
            || (cell ^ self.shortcuts.stamp) >> group == 0
                && cell >> epoch < self.shortcuts.stamp >> epoch
                && self.fields.index(cell ^ self.shortcuts.stamp) >> lanes == 0
    }

    /// Checks a plain access of `1 << CLASS` bytes that the kernel could not settle by itself.
    #[inline(always)]
    pub fn sized_access<const WRITES: bool, const CLASS: usize>(
        &mut self,
        site: u32,
        origin: usize,
        address: usize,
    ) {
        let window = &self.windows[site as usize];
        if !window.admits(origin, address, 1 << CLASS) || !address.is_multiple_of(1 << CLASS) {
            return self.access(site, origin, address, 1 << CLASS);
        }
        let Some(page) = window.chunk.map(|chunk| chunk.page(address)) else { return };
        let Some(own) = page.cell(CLASS, WRITES, address).filter(|_| page.classes() == 1 << CLASS)
        else {
            return self.access(site, origin, address, 1 << CLASS);
        };
        let other = page.cell(CLASS, !WRITES, address).map_or(0, |cell| cell.load(Relaxed));
        if !self.plainly_precedes(other) || !WRITES && other == 0 && window.is_local {
            return self.access(site, origin, address, 1 << CLASS);
        }
        if self.plainly_precedes(own.load(Relaxed)) {
            own.store(self.shortcuts.stamp + u64::from(site), Relaxed);
        } else if WRITES || self.shortcuts.epoch != self.shortcuts.before_barrier {
            return self.access(site, origin, address, 1 << CLASS);
        }

        if window.is_local && WRITES {
            self.shortcuts.forget(address, 1 << CLASS);
        } else if window.is_local
            && other - self.shortcuts.group_floor < self.shortcuts.before_barrier
        {
            self.shortcuts.remember(origin, address, CLASS);
        }
    }

    /// Checks any access.
    #[inline(never)]
    pub fn access(&mut self, site: u32, origin: usize, mut address: usize, size: usize) {
        let (kind, cell) = (self.launch.code.kind(site), self.shortcuts.stamp + u64::from(site));
        if kind.is_atomic() {
            self.note_atomic(kind);
        }
        let (first, mut left, mut is_unwritten) = (address, size, kind.reads() && size != 0);
        while left != 0 {
            let run = left.min(PAGE_BYTES - address % PAGE_BYTES);
            if !self.windows[site as usize].admits(origin, address, run) {
                let found = self.memory.window(origin, address, run, &self.local);
                let report = |fault| report::outside(&self.launch.access(cell), size, fault);
                let window = found.unwrap_or_else(report);
                let class = (size | 8).trailing_zeros() as usize;
                self.by_site[site as usize] = window.shortcut(class, kind.writes());
                self.windows[site as usize] = window;
            }
            let window = &self.windows[site as usize];
            is_unwritten &= window.is_local;
            if window.is_local && kind.writes() {
                self.shortcuts.forget(address, run);
            }
            if let Some(chunk) = window.chunk {
                let shadow = if window.is_local { &self.local } else { &self.launch.shadow };
                let page = chunk.page(address);
                // Making a plane is slow, so it comes first: other threads go unseen from the
                // comparison until the cells are written.
                let class = shadow.prepare(chunk, kind.writes(), address, run);
                is_unwritten &= !self.compare(page, (cell, kind), (origin, address, run));
                let pieces = (address..address + run).step_by(1 << class);
                for own in pieces.filter_map(|piece| page.cell(class, kind.writes(), piece)) {
                    self.replace(own, cell, kind);
                }
            }
            (address, left) = (address + run, left - run);
        }
        // Padding is never written, so one written byte is enough.
        if is_unwritten {
            self.unwritten.get_or_insert((cell, first));
        }
    }

    fn note_atomic(&mut self, kind: SiteKind) {
        let own = &mut self.synchronisation;
        own.has_read |= kind.reads();
        if kind.writes() && own.is_releasing && !std::mem::replace(&mut own.has_released, true) {
            self.launch.release(self.shortcuts.group_floor >> self.fields.group);
        }
        if (own.is_acquiring || own.is_releasing) && !self.launch.synchronises.load(Relaxed) {
            self.launch.synchronises.store(true, Relaxed);
        }
    }

    /// Reports any race with earlier accesses to some bytes of a page, and tells whether one wrote.
    fn compare(
        &self,
        page: &Page,
        (cell, kind): (u64, SiteKind),
        run: (usize, usize, usize),
    ) -> bool {
        let ((origin, address, size), classes) = (run, page.classes());
        let mut was_written = false;
        for class in (0..CLASSES).filter(|class| classes >> class & 1 != 0) {
            for unit in address >> class..=(address + size - 1) >> class {
                let at = |writes| {
                    page.cell(class, writes, unit << class).map_or(0, |old| old.load(Relaxed))
                };
                let (write, read) = (at(true), if kind.writes() { at(false) } else { 0 });
                was_written |= write != 0;
                if let Some(earlier) =
                    [write, read].into_iter().find(|&old| self.races_with(old, kind))
                {
                    let what = self.memory.describe(origin, address.max(unit << class));
                    report::race(&self.launch.access(earlier), &self.launch.access(cell), &what);
                }
            }
        }
        was_written
    }

    #[inline]
    fn races_with(&self, old: u64, kind: SiteKind) -> bool {
        let (own, group) = (&self.synchronisation, self.fields.group);
        let is_published = || match (old ^ self.shortcuts.stamp) >> group {
            0 => own.has_released,
            _ => self.launch.has_released(old >> group),
        };
        old != 0
            && self.launch.code.kind(self.fields.site(old)).conflicts_with(kind)
            && !self.precedes(old)
            && !(own.is_acquiring && own.has_read && is_published())
    }

    /// Of two accesses that may be concurrent, the older stays. Whatever races with the newer
    /// either races with that too, or is its own work-item's.
    fn replace(&self, own: &AtomicU64, cell: u64, kind: SiteKind) {
        let old = own.load(Relaxed);
        if self.precedes(old) || self.launch.code.kind(self.fields.site(old)).conflicts_with(kind) {
            own.store(cell, Relaxed);
        }
    }
}
