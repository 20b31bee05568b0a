//! The device images of the programs and libraries that are loaded.
//!
//! Names are counted: a kernel's id and a symbol's export last until the last image that holds the
//! name is removed. An image is read only when something needs it, and only under the registry's
//! lock, which keeps its library from being unmapped.

use crate::device::Device;
use crate::device::backend::Backend;
use crate::device::error::{Errc, Result};
use crate::program::{Entry, Slot, features};
use falx_base::sync::{Lock, Ordering};
use falx_image::abi::{self, KernelRef, Unit};
use falx_image::jit::{Request, Specialisation};
use falx_image::{Binary, Document, Image, Kernel, Need, Needs, Target, Uses, envelope};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

static REGISTRY: Lock<Registry, { falx_base::rank::REGISTRY }> = Lock::new(Registry {
    units: BTreeMap::new(),
    opened: 0,
    unindexed: BTreeSet::new(),
    names: BTreeMap::new(),
    exporters: BTreeMap::new(),
    free_slots: BTreeMap::new(),
});

/// The address of a unit.
type UnitKey = usize;
/// A unit, and an index into its kernels.
type KernelKey = (UnitKey, usize);

struct Registry {
    units: BTreeMap<UnitKey, Registered>,
    opened: u64,
    /// The units whose names are not in the two maps yet.
    unindexed: BTreeSet<UnitKey>,
    /// By identity: the id, which outlives its images, and the kernels that have the name now.
    names: BTreeMap<String, (&'static KernelId, BTreeSet<KernelKey>)>,
    exporters: BTreeMap<String, BTreeSet<UnitKey>>,
    /// By the identity of their kernels.
    free_slots: BTreeMap<String, Vec<&'static Slot>>,
}

struct Registered {
    /// The address of its module, or zero if its layout is unknown.
    module: usize,
    /// When it was opened.
    order: u64,
    bytes: &'static [u8],
    hash: OnceLock<[u8; 32]>,
    image: OnceLock<std::result::Result<Image<'static>, String>>,
    slots: Vec<&'static Slot>,
    /// By kernel, those of `slots` that hold what was built without a launch, and belong to no descriptor.
    bundled: BTreeMap<usize, &'static Slot>,
}

impl Registered {
    /// The hash of all its image's bytes: the code, the attributes, and any field to come.
    fn hash(&self) -> [u8; 32] {
        *self.hash.get_or_init(|| blake3::hash(self.bytes).into())
    }

    fn image(&self) -> Result<&Image<'static>> {
        let read = || match self.bytes {
            [] => Ok(Image::default()),
            bytes => Image::from_bytes(bytes).map_err(|error| error.to_string()),
        };
        self.image.get_or_init(read).as_ref().map_err(|why| Errc::Build.because(why))
    }
}

fn key(unit: *const Unit) -> UnitKey {
    unit.addr()
}

impl Registry {
    /// A unit's record. One that was closed at exit, and so is still mapped, is opened again.
    fn open(&mut self, unit: &Unit) -> &mut Registered {
        self.units.entry(key(unit)).or_insert_with(|| {
            self.opened += 1;
            self.unindexed.insert(key(unit));
            let (order, slots, bundled) = (self.opened, Vec::new(), BTreeMap::new());
            if unit.abi_version != abi::VERSION {
                let why = format!(
                    "this program comes from a newer falx: it has ABI version {}, and this release \
                     knows version {}. Upgrade falx, or rebuild the program with this release",
                    unit.abi_version,
                    abi::VERSION
                );
                return Registered {
                    module: 0,
                    order,
                    bytes: &[],
                    hash: OnceLock::new(),
                    image: OnceLock::from(Err(why)),
                    slots,
                    bundled,
                };
            }
            let bytes = if unit.image.is_null() {
                &[]
            } else {
                // SAFETY: a unit's image is valid until the unit is closed, which removes this.
                unsafe { std::slice::from_raw_parts(unit.image, unit.image_size as usize) }
            };
            Registered {
                module: unit.module.addr(),
                order,
                bytes,
                hash: OnceLock::new(),
                image: OnceLock::new(),
                slots,
                bundled,
            }
        })
    }

    /// Makes a slot that is emptied when `unit`, which is open, is removed.
    fn new_slot(&mut self, unit: UnitKey, reference: usize, kernel: Arc<Kernel>) -> &'static Slot {
        let free = self.free_slots.get_mut(&kernel.id).and_then(|free| {
            let equal = free.iter().position(|slot| slot.kernel.as_ref() == Some(&kernel))?;
            Some(free.swap_remove(equal))
        });
        let new =
            || &*Box::leak(Box::new(Slot { kernel: Some(kernel.clone()), entry: Lock::default() }));
        let slot = free.unwrap_or_else(new);
        *slot.entry.lock() = Some(Entry {
            reference,
            kernel,
            survey: None,
            forgoes_facts: false,
            variants: Vec::new(),
        });
        self.units.get_mut(&unit).expect("it is open").slots.push(slot);
        slot
    }

    fn index(&mut self) {
        for unit in std::mem::take(&mut self.unindexed) {
            let Ok(image) = self.units[&unit].image() else { continue };
            for (index, kernel) in image.kernels.iter().enumerate() {
                let new = || (&*Box::leak(Box::new(KernelId::new(kernel))), BTreeSet::new());
                self.names.entry(kernel.id.clone()).or_insert_with(new).1.insert((unit, index));
            }
            for export in &image.exports {
                self.exporters.entry(export.symbol.clone()).or_default().insert(unit);
            }
        }
    }

    /// The unit and the index of the kernel that a descriptor names, ready for [`Self::link`].
    fn resolve(&mut self, reference: &KernelRef) -> Result<KernelKey> {
        let unit = if std::ptr::addr_eq(reference.slot.load(Ordering::Acquire), &DETACHED) {
            let unloaded = || Errc::Build.because("its library has been unloaded");
            self.units.get_mut(&key(reference.unit)).ok_or_else(unloaded)?
        } else {
            // SAFETY: a descriptor that is in use is in a loaded module, and so is its unit.
            self.open(unsafe { &*reference.unit })
        };
        let image = unit.image()?;
        let kernel = image.kernels.get(reference.index as usize);
        let kernel = kernel.ok_or_else(|| {
            Errc::Build.because("this device image is damaged: a kernel is missing")
        })?;
        if !kernel.needs.imports.is_empty() {
            self.index();
        }
        Ok((key(reference.unit), reference.index as usize))
    }

    /// A kernel as launches see it: with the local memory of the functions that it imports.
    fn linked_kernel(&self, (unit, index): KernelKey) -> Result<Arc<Kernel>> {
        let mut kernel = self.units[&unit].image()?.kernels[index].clone();
        if let Some(bytes) =
            self.link((unit, index)).ok().and_then(|(_, needs)| needs.group_memory())
        {
            kernel.needs.items.retain(|item| !matches!(item, Need::GroupMemory(_)));
            kernel.needs.items.push(Need::GroupMemory(bytes));
        }
        Ok(Arc::new(kernel))
    }

    /// There is none for a kernel with an import that nothing exports.
    fn holder(&self, (unit, index): KernelKey) -> Option<Holder> {
        let (own, kernel) = (&self.units[&unit], self.linked_kernel((unit, index)).ok()?);
        let (image, needs) = (envelope::checksum(own.bytes)?, self.link((unit, index)).ok()?.1);
        Some(Holder { unit, order: own.order, image, index, kernel, needs })
    }

    /// Follows a kernel's imports. It gives the units that supply them, in the order in which they
    /// are preferred, and all that the kernel needs. The error is a symbol that nothing exports.
    fn link(
        &self,
        (unit, index): KernelKey,
    ) -> std::result::Result<(Vec<&Registered>, Needs), String> {
        let own = &self.units[&unit];
        let rank = |unit: &&Registered| (unit.module != own.module, unit.order);
        let Ok(image) = own.image() else { return Ok(Default::default()) };
        let mut pending: Vec<&Needs> = vec![&image.kernels[index].needs];
        let (mut seen, mut libraries, mut all) = (BTreeSet::new(), Vec::new(), Needs::default());
        while let Some(needs) = pending.pop() {
            all.uses |= needs.uses;
            all.items.extend_from_slice(&needs.items);
            for symbol in needs.imports.iter().filter(|symbol| seen.insert(*symbol)) {
                let exporters = self.exporters.get(symbol).into_iter().flatten();
                let exporter =
                    exporters.map(|unit| &self.units[unit]).min_by_key(rank).ok_or(symbol)?;
                let exports = exporter.image().into_iter().flat_map(|image| &image.exports);
                pending.extend(
                    exports.filter(|export| export.symbol == *symbol).map(|export| &export.needs),
                );
                libraries.push(exporter);
            }
        }
        libraries.sort_by_key(rank);
        libraries.dedup_by_key(|library| library.order);
        libraries.retain(|library| library.order != own.order);
        Ok((libraries, all))
    }
}

pub fn add(unit: &Unit) {
    REGISTRY.lock().open(unit);
}

pub fn remove(unit: &Unit) {
    let mut guard = REGISTRY.lock();
    let registry = &mut *guard;
    let Some(removed) = registry.units.remove(&key(unit)) else { return };
    let mut dropped: Vec<_> = removed
        .slots
        .iter()
        .flat_map(|slot| slot.entry.lock().take())
        .flat_map(|entry| entry.variants)
        .collect();
    for &slot in &removed.slots {
        let id = slot.kernel.as_ref().map(|kernel| kernel.id.clone()).unwrap_or_default();
        registry.free_slots.entry(id).or_default().push(slot);
    }

    if !registry.unindexed.remove(&key(unit))
        && let Ok(image) = removed.image()
    {
        for (index, kernel) in image.kernels.iter().enumerate() {
            registry
                .names
                .get_mut(&kernel.id)
                .map(|(_, holders)| holders.remove(&(key(unit), index)));
        }
        for export in &image.exports {
            let exporters = registry.exporters.get_mut(&export.symbol);
            if exporters
                .is_some_and(|exporters| exporters.remove(&key(unit)) && exporters.is_empty())
            {
                registry.exporters.remove(&export.symbol);
            }
        }
        // Code that was linked with this image must not outlive it: its successor may differ.
        let slots = registry.units.values().flat_map(|unit| &unit.slots);
        for slot in slots.filter(|_| !image.exports.is_empty()) {
            if let Some(entry) =
                slot.entry.lock().as_mut().filter(|entry| !entry.kernel.needs.imports.is_empty())
            {
                dropped.append(&mut entry.variants);
            }
        }
    }
    // Unloading code can be slow.
    drop(guard);
}

/// Unloads every kernel, and lets go of what has been read from the images.
pub fn clear() {
    let units = std::mem::take(&mut REGISTRY.lock().units);
    for slot in units.values().flat_map(|unit| &unit.slots) {
        let entry = slot.entry.lock().take();
        drop(entry);
    }
}

/// Gives a descriptor its slot, unless it has a live one, and returns the kernel there.
pub(super) fn attach(reference: &KernelRef) -> Result<&'static Arc<Kernel>> {
    let mut registry = REGISTRY.lock();
    if super::with_entry(reference, |_| ()).is_none() {
        let (unit, index) = registry.resolve(reference)?;
        let kernel = registry.linked_kernel((unit, index))?;
        let slot = registry.new_slot(unit, std::ptr::from_ref(reference).addr(), kernel);
        reference.slot.store(std::ptr::from_ref(slot).cast_mut().cast(), Ordering::Release);
    }
    Ok(Slot::of(reference).and_then(|slot| slot.kernel.as_ref()).expect("it has been attached"))
}

/// What a kernel needs, with what the imports need if they can be found.
pub(crate) fn needs(reference: &KernelRef) -> Result<Needs> {
    let mut registry = REGISTRY.lock();
    let (unit, index) = registry.resolve(reference)?;
    let own = &registry.units[&unit].image()?.kernels[index].needs;
    Ok(registry.link((unit, index)).map_or_else(|_| own.clone(), |(_, needs)| needs))
}

/// The best binary for `target` that the kernel's own program or library was built with.
pub(super) fn prebuilt(reference: &KernelRef, target: Target) -> Option<Binary> {
    let registry = REGISTRY.lock();
    let own = registry.units.get(&key(reference.unit))?;
    let code_hash = own.image().ok()?.code_hash;
    let siblings = registry.units.values().filter(|unit| unit.module == own.module);
    let all = siblings.filter_map(|unit| unit.image().ok()).flat_map(|image| &image.prebuilt);
    let usable = all.filter(|p| {
        p.code_hash == code_hash && p.kernel == reference.index && target.accepts(p.target)
    });
    usable.max_by_key(|prebuilt| prebuilt.target).map(|prebuilt| prebuilt.binary.clone())
}

/// Whether the program or a library was built with any binary for the back end of this name.
pub(crate) fn has_prebuilt_for(backend: &str) -> bool {
    let registry = REGISTRY.lock();
    let images = registry.units.values().filter_map(|unit| unit.image().ok());
    images.flat_map(|image| &image.prebuilt).any(|prebuilt| prebuilt.target.backend() == backend)
}

/// Looks at the request that would lower a kernel, and at the hashes of the images in it.
pub(crate) fn with_request<R>(
    reference: &KernelRef,
    target: Target,
    specialisation: &Option<Specialisation>,
    look: impl FnOnce(&Request<'_>, &[[u8; 32]]) -> R,
) -> Result<R> {
    let mut registry = REGISTRY.lock();
    let (unit, index) = registry.resolve(reference)?;
    let (libraries, _) = registry.link((unit, index)).map_err(|symbol| {
        Errc::Build.because(format!(
            "it calls `{symbol}`, which no loaded program or library defines for devices; mark the \
             definition SYCL_EXTERNAL, and compile it with falx++"
        ))
    })?;
    let own = &registry.units[&unit];
    let hashes: Vec<_> = [own].iter().chain(&libraries).map(|unit| unit.hash()).collect();
    let request = Request {
        image: own.bytes,
        kernel: reference.index,
        libraries: libraries.iter().map(|library| library.bytes).collect(),
        target,
        specialisation: specialisation.clone(),
    };
    Ok(look(&request, &hashes))
}

/// A loaded image that has not been read.
#[derive(Clone, Copy)]
pub(super) struct Unread {
    unit: UnitKey,
    pub checksum: [u8; 32],
}

/// The loaded images, oldest first.
pub(super) fn images() -> Vec<Unread> {
    let registry = REGISTRY.lock();
    let mut units: Vec<_> = registry.units.iter().collect();
    units.sort_by_key(|(_, own)| own.order);
    let unread = |(&unit, own): (_, &Registered)| {
        Some(Unread { unit, checksum: envelope::checksum(own.bytes)? })
    };
    units.into_iter().filter_map(unread).collect()
}

impl Unread {
    /// One of its kernels, if it is still loaded.
    pub fn holder(&self, index: u32) -> Option<Holder> {
        Holder::of(&detached(self.unit, index)).filter(|holder| holder.image == self.checksum)
    }
}

/// Stands for a kernel name. It lives as long as the process, and is the same whenever an image
/// with that name is loaded.
#[derive(Debug)]
pub struct KernelId {
    identity: String,
    name: CString,
    /// The back end with whose API the user has built the kernel, if any.
    native_to: Option<&'static str>,
}

impl KernelId {
    fn new(kernel: &Kernel) -> Self {
        Self {
            identity: kernel.id.clone(),
            name: CString::new(kernel.name.as_str()).unwrap_or_default(),
            native_to: None,
        }
    }

    /// The id of every kernel of that name that the user builds with a back end's API.
    pub(crate) fn native(backend: &'static Backend, name: &str) -> &'static Self {
        // No image has an identity with a null character in it.
        let identity = format!("{}\0{name}", backend.name());
        let name = CString::new(name).unwrap_or_default();
        let mut registry = REGISTRY.lock();
        let entry = registry.names.entry(identity.clone()).or_insert_with(|| {
            let id = Self { identity, name, native_to: Some(backend.name()) };
            (Box::leak(Box::new(id)), BTreeSet::new())
        });
        entry.0
    }

    /// Finds the id of a kernel that a loaded image holds.
    pub fn find(identity: &str) -> Result<&'static Self> {
        let mut registry = REGISTRY.lock();
        registry.index();
        let held = registry.names.get(identity).filter(|(_, holders)| !holders.is_empty());
        held.map(|(id, _)| *id).ok_or_else(|| {
            Errc::Runtime
                .because(format!("no loaded program or library has a kernel named `{identity}`"))
        })
    }

    /// The ids of the kernels of all loaded images.
    pub fn all() -> Vec<&'static Self> {
        let mut registry = REGISTRY.lock();
        registry.index();
        registry
            .names
            .values()
            .filter(|(_, holders)| !holders.is_empty())
            .map(|(id, _)| *id)
            .collect()
    }

    /// The kernel's name, for people.
    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// What the loaded kernels with this name use between them, or `None` if there are none or one
    /// has an import that nothing exports.
    pub fn uses(&self) -> Option<Uses> {
        let mut registry = REGISTRY.lock();
        registry.index();
        let holders =
            Some(&registry.names[&self.identity].1).filter(|holders| !holders.is_empty())?;
        holders.iter().try_fold(Uses::default(), |mut all, &kernel| {
            all |= registry.link(kernel).ok()?.1.uses;
            Some(all)
        })
    }

    /// Whether a loaded image holds the kernel, and `device` has all that it uses.
    pub fn is_compatible(&self, device: &Device) -> bool {
        if let Some(backend) = self.native_to {
            return backend == device.backend.name();
        }
        let holders = self.holders();
        !holders.is_empty() && holders.iter().all(|holder| holder.suits(device))
    }

    /// The loaded kernels with this name; none if one has an import that nothing exports.
    pub(crate) fn holders(&self) -> Vec<Holder> {
        let mut registry = REGISTRY.lock();
        registry.index();
        let holders = registry.names[&self.identity].1.iter().map(|&key| registry.holder(key));
        holders.collect::<Option<_>>().unwrap_or_default()
    }
}

/// The slot of the descriptors that the runtime makes itself, whose units may be unloaded at any
/// time. It stays empty.
static DETACHED: Slot = Slot { kernel: None, entry: Lock::new(None) };

fn detached(unit: UnitKey, index: u32) -> KernelRef {
    KernelRef {
        unit: std::ptr::without_provenance(unit),
        index,
        slot: std::ptr::from_ref(&DETACHED).cast_mut().cast::<std::ffi::c_void>().into(),
    }
}

/// A kernel of an image that may be unloaded at any time.
#[derive(Clone)]
pub(crate) struct Holder {
    unit: UnitKey,
    /// Tells its unit from a later one at the same address.
    order: u64,
    /// Its image's checksum.
    pub(super) image: [u8; 32],
    pub(super) index: usize,
    pub kernel: Arc<Kernel>,
    /// With those of its imports.
    pub needs: Needs,
}

impl Holder {
    pub(super) fn of(reference: &KernelRef) -> Option<Self> {
        let mut registry = REGISTRY.lock();
        let key = registry.resolve(reference).ok()?;
        registry.holder(key)
    }

    /// The kernel that lies `step` places from it in its image.
    pub(super) fn neighbour(&self, step: isize) -> Option<Self> {
        let index = self.index.checked_add_signed(step)?.try_into().ok()?;
        Unread { unit: self.unit, checksum: self.image }.holder(index)
    }

    pub fn suits(&self, device: &Device) -> bool {
        features::check_support(&self.kernel, &self.needs, device).is_ok()
    }

    pub fn is(&self, reference: &KernelRef) -> bool {
        (key(reference.unit), reference.index as usize) == (self.unit, self.index)
    }

    /// Looks at what has been built of it without a launch, unless its library has been unloaded.
    pub(super) fn with_entry<R>(&self, look: impl FnOnce(&mut Entry) -> R) -> Option<R> {
        let mut registry = REGISTRY.lock();
        let unit = registry.units.get(&self.unit).filter(|unit| unit.order == self.order)?;
        if !unit.bundled.contains_key(&self.index) {
            let slot = registry.new_slot(self.unit, 0, self.kernel.clone());
            registry.units.get_mut(&self.unit)?.bundled.insert(self.index, slot);
        }
        registry.units[&self.unit].bundled[&self.index].entry.lock().as_mut().map(look)
    }

    /// A descriptor to build it by.
    pub(super) fn reference(&self) -> KernelRef {
        detached(self.unit, self.index as u32)
    }
}
