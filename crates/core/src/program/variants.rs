//! Which of a kernel's variants a launch runs.
//!
//! Every launch of a work-group kernel asks for code made for its group size and steady fields. A
//! large launch of any kernel also asks for code made for its [`Facts`].

use crate::device::{Device, usm};
use crate::program::{Code, Entry, Program, tuning::Tuning};
use falx_image::facts::{Fact, Facts, Field, FieldKind, Survey};
use falx_image::{Kernel, KernelKind, abi, jit::Constants, jit::Specialisation};
use smallvec::SmallVec;
use std::{mem::MaybeUninit, sync::Arc};

/// How many variants a kernel gets on one device, before the general one serves.
const MAX_VARIANTS: usize = 8;
/// How many variants with specialization constants a kernel keeps. The cache has the others.
const MAX_VARIANTS_WITH_CONSTANTS: usize = 64;

/// What a launch gives its kernel.
pub(crate) struct Arguments<'a> {
    pub launch: &'a abi::Launch,
    /// The closure, which is built, but may lack its buffers' addresses.
    pub closure: &'a [MaybeUninit<u8>],
    /// Identifies the buffer whose address belongs at an offset in the closure. The number is zero
    /// for one that wraps a back end's memory, which may be any.
    pub buffer_at: &'a dyn Fn(usize) -> Option<usize>,
    /// The specialization constants that the kernel reads and that have been set.
    pub constants: &'a Constants,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Buffer(usize),
    Usm(usize),
}

impl Arguments<'_> {
    fn read(&self, offset: u32, bytes: u8) -> u64 {
        let field = self.closure.iter().skip(offset as usize).take(bytes.into());
        // SAFETY: the kernel itself reads these bytes, so they are no padding.
        field.rev().fold(0, |value, byte| value << 8 | u64::from(unsafe { byte.assume_init() }))
    }

    /// Whether the runtime has yet to write a buffer's address there.
    fn is_in_address(&self, offset: u32) -> bool {
        (self.buffer_at)(offset as usize & !7).is_some()
    }

    fn items(&self) -> u64 {
        self.launch.global.iter().product()
    }

    /// Whether it is small enough to start without facts.
    pub(super) fn is_modest(&self, device: &Device) -> bool {
        self.items() < device.info.target.items_for_facts().end
    }

    /// What code for it is compiled for, given what is to be known of its arguments.
    pub(super) fn specialisation(
        &self,
        kernel: &Kernel,
        facts: Option<Facts>,
    ) -> Option<Specialisation> {
        let is_special =
            kernel.kind == KernelKind::NdRange || facts.is_some() || !self.constants.is_empty();
        is_special.then(|| Specialisation {
            group_size: self.group_size(),
            steady_values: self.steady_values(kernel).collect(),
            facts,
            constants: self.constants.clone(),
            ..Specialisation::default()
        })
    }

    fn group_size(&self) -> [u32; 3] {
        self.launch.local.map(|size| size as u32)
    }

    fn steady_values(&self, kernel: &Kernel) -> impl Iterator<Item = u64> {
        let fields = kernel.steady_fields.iter().filter(|_| kernel.kind == KernelKind::NdRange);
        fields.map(|&offset| self.read(offset, 8))
    }

    /// The exact facts for the range's three sizes, and then for each field. There are none without a survey.
    #[inline]
    pub(super) fn observe(&self, survey: Option<&Survey>, device: &Device) -> SmallVec<[Fact; 16]> {
        survey.map_or_else(SmallVec::new, |survey| self.look_at(survey, device))
    }

    fn look_at(&self, survey: &Survey, device: &Device) -> SmallVec<[Fact; 16]> {
        let mut owners = SmallVec::<[_; 8]>::new();
        let mut number = |owner: Owner| {
            owners.push(owner);
            owners.iter().position(|&earlier| earlier == owner)?.try_into().ok()
        };
        let field = |&Field { offset, kind }: &Field| match kind {
            FieldKind::Integer { .. } if self.is_in_address(offset) => Fact::default(),
            FieldKind::Integer { bytes } => Fact::exactly(self.read(offset, bytes)),
            FieldKind::Pointer => match ((self.buffer_at)(offset as usize), self.read(offset, 8)) {
                (Some(0), _) | (None, 0) => Fact::default(),
                // On the host, a buffer may live in the user's memory.
                (Some(id), _) => {
                    Fact::of_pointer(!device.info.uses_host_memory, number(Owner::Buffer(id)))
                }
                (None, address) => Fact::of_pointer(
                    address.is_multiple_of(Fact::ALIGN),
                    usm::owner_of(address as usize).map(Owner::Usm).and_then(&mut number),
                ),
            },
        };
        let sizes = self.launch.global.into_iter().map(Fact::exactly);
        sizes.chain(survey.fields.iter().map(field)).collect()
    }
}

#[derive(Clone)]
pub(super) struct Variant {
    pub device: &'static Device,
    pub specialisation: Option<Specialisation>,
    /// Code that was compiled ahead of time serves every launch, so that none needs `falx-jit`.
    pub is_prebuilt: bool,
    /// As the compiler makes it when left to itself.
    pub program: Arc<Program>,
    pub tuning: Option<Arc<Tuning>>,
}

impl Variant {
    fn has_constants(&self, constants: &Constants) -> bool {
        self.specialisation.as_ref().map_or(constants.is_empty(), |own| own.constants == *constants)
    }

    fn facts(&self) -> Option<impl Iterator<Item = Fact>> {
        Some(self.specialisation.as_ref()?.facts.as_ref()?.iter())
    }

    /// The code for a launch that it fits, which has the exact facts `seen` if they have been looked at.
    #[inline]
    fn run(&self, arguments: &Arguments, seen: Option<&[Fact]>) -> Choice {
        let tuned = self.tuning.as_ref().and_then(|tuning| tuning.code(arguments, seen));
        Choice::Run(tuned.unwrap_or_else(|| self.program.clone().into()))
    }

    fn has_groups_of(&self, kernel: &Kernel, arguments: &Arguments) -> bool {
        self.specialisation.as_ref().map_or(kernel.kind != KernelKind::NdRange, |own| {
            own.group_size == arguments.group_size()
                && own.steady_values.iter().copied().eq(arguments.steady_values(kernel))
        })
    }
}

/// What a launch has to do for its code.
pub(super) enum Choice {
    Run(Code),
    /// Get the kernel's survey, and choose again.
    Survey,
    Build(Option<Specialisation>),
}

impl Entry {
    pub(super) fn find(
        &self,
        device: &'static Device,
        wanted: &Option<Specialisation>,
    ) -> Option<&Variant> {
        self.variants.iter().find(|own| own.device == device && own.specialisation == *wanted)
    }

    /// Keeps a variant, and takes out the oldest with constants if there are then too many.
    pub(super) fn add(&mut self, variant: Variant) -> Option<Variant> {
        if self.find(variant.device, &variant.specialisation).is_some() {
            return Some(variant);
        }
        self.variants.push(variant);
        let has_some = |&at: &usize| !self.variants[at].has_constants(&Constants::new());
        let mut places = (0..self.variants.len()).rev().filter(has_some);
        places.nth(MAX_VARIANTS_WITH_CONSTANTS).map(|oldest| self.variants.remove(oldest))
    }

    pub(super) fn choose(&self, device: &'static Device, arguments: &Arguments) -> Choice {
        let kernel = &*self.kernel;
        let run = |variant: &Variant| variant.run(arguments, None);
        let variants = self.variants.iter().filter(|variant| {
            variant.device == device && variant.has_constants(arguments.constants)
        });
        if let Some(prebuilt) = variants.clone().next().filter(|first| first.is_prebuilt) {
            return run(prebuilt);
        }
        let is_large = arguments.items() >= device.info.target.items_for_facts().start
            && !(self.forgoes_facts && arguments.is_modest(device));
        let survey = match &self.survey {
            _ if !is_large => None,
            None => return Choice::Survey,
            known => known.as_ref(),
        };
        let mut observed = arguments.observe(survey, device);
        let seen = survey.map(|_| &observed[..]);

        let alike = variants.clone().filter(|variant| variant.has_groups_of(kernel, arguments));
        let fits = |variant: &&Variant| match (variant.facts(), seen) {
            (Some(own), Some(seen)) => own.zip(seen).all(|(own, &seen)| own.admits(seen)),
            (own, seen) => own.is_none() && seen.is_none(),
        };
        if let Some(variant) = alike.clone().find(fits) {
            return variant.run(arguments, seen);
        }
        if variants.count() >= MAX_VARIANTS {
            let wanted = Specialisation::general(arguments.constants);
            return self.find(device, &wanted).map_or(Choice::Build(wanted), run);
        }

        let facts = survey.map(|survey| {
            let facts = &mut observed;
            facts.iter_mut().for_each(|fact| *fact = fact.coarse());
            let latest = alike.rev().find_map(Variant::facts).into_iter().flatten();
            facts.iter_mut().zip(latest).for_each(|(fact, latest)| *fact = latest.relaxed(*fact));
            let fields = survey.fields.iter().copied().zip(facts.drain(3..)).collect();
            Facts { global_size: [facts[0], facts[1], facts[2]], fields }
        });

        Choice::Build(arguments.specialisation(kernel, facts))
    }
}
