//! The variant that a search starts from, and how its candidates are made.

use super::search::{EXACT_ARGUMENTS, Search};
use crate::program::compiler::{Compiler, Subject};
use crate::program::{Program, profile, registry::Holder};
use falx_image::jit::{Lowered, Specialisation};
use falx_image::{KernelKind, facts::Facts, tuning::Choice};
use std::sync::Arc;

/// A variant as the compiler makes it when left to itself.
pub(in crate::program) struct Origin {
    pub holder: Holder,
    pub specialisation: Option<Specialisation>,
    pub program: Arc<Program>,
    pub choices: Vec<Choice>,
    pub compiler: Compiler,
}

impl Origin {
    pub(super) fn place(&self) -> profile::Place<'_> {
        let identity = profile::Identity {
            kernel: self.holder.index as u32,
            device: profile::device_name(self.program.device),
            specialisation: self.specialisation.clone(),
        };
        profile::Place { compiler: &self.compiler, image: &self.holder.image, identity }
    }

    pub(super) fn facts(&self) -> Option<&Facts> {
        self.specialisation.as_ref()?.facts.as_ref()
    }

    /// Whether a search knows more of the arguments than the variant does, or may come to.
    pub(super) fn differs_from(&self, search: &Search) -> bool {
        // The variant that takes every group size is the one for arguments that keep changing.
        let is_general = self.program.kernel.kind == KernelKind::NdRange
            && !self.specialisation.as_ref().is_some_and(Specialisation::fixes_groups);
        !is_general && search.steady.as_ref().is_none_or(|steady| Some(steady) != self.facts())
    }

    pub(super) fn specialisation_of(
        &self,
        search: &Search,
        trial: usize,
    ) -> Option<Specialisation> {
        let mut wanted = self.specialisation.clone().unwrap_or_default();
        wanted.settings = search.trials[trial].settings.clone();
        if wanted.settings.remove(EXACT_ARGUMENTS).is_some() {
            wanted.facts.clone_from(&search.steady);
        }
        Some(wanted)
    }

    pub(super) fn with_subject<R>(
        &self,
        specialisation: &Option<Specialisation>,
        ask: impl FnOnce(Subject) -> R,
    ) -> R {
        ask(Subject::new(&self.holder.reference(), self.program.device, specialisation))
    }

    /// Loads a candidate, if it can take every launch that the variant's own code can.
    pub(super) fn load(
        &self,
        Lowered { binary, choices }: Lowered,
    ) -> Option<(Arc<Program>, Vec<Choice>)> {
        let own = &self.program;
        let program =
            Program::load(&own.kernel, own.device, binary, self.compiler.cache.as_ref()).ok()?;
        let groups = self.specialisation.as_ref().filter(|known| known.fixes_groups());
        let needed = groups.map(|known| known.group_size.iter().product()).or(own.max_group_items);
        let fits =
            program.max_group_items.is_none_or(|most| needed.is_some_and(|needed| needed <= most));
        let is_alike =
            program.binary.fault_sites == own.binary.fault_sites && program.prints == own.prints;
        (fits && is_alike).then_some((program, choices))
    }
}
