//! A kernel on its way to a target: what is known about it, and the running of passes.

use super::atomics;
use crate::Error;
use crate::analysis::provenance::Provenance;
use crate::ir::{Builtin, Machine, Module, Value};
use falx_image::Kernel;
use falx_image::facts::Facts;
use falx_image::tuning::{Choice, Settings};
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// The function that runs one work-item, given the closure.
pub const WORK_ITEM: &str = "falx.work_item";

/// All that the shared passes know of a target.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// What `builtin::__falx_architecture` gives.
    pub architecture: u32,
    pub max_group_items: u32,
    /// The alignment that the closure and private variables are sure to get. `None` is any.
    pub guaranteed_align: Option<u32>,
    pub atomics: atomics::Model,
    /// Whether a second, unrolled copy of a loop with barriers is worth compiling.
    pub unrolls_barrier_loops: bool,
    /// Whether it can deal the phases of a hierarchical kernel out to threads.
    pub spreads_phases: bool,
    /// Whether it can run one work-item at a time, for the checker or a debugger.
    pub runs_stepwise: bool,
    /// Whether it ends the whole work-group at a Rust panic, in a way of its own.
    pub ends_groups_at_panics: bool,
}

pub struct Context<'a> {
    pub module: Module,
    pub kernel: &'a Kernel,
    /// By axis, if all launches have the same.
    pub group_size: Option<[u32; 3]>,
    /// How many work-items stand for each of the launch's, by axis. A hierarchical kernel is launched
    /// with one for each [team](super::teams).
    pub spread: [u32; 3],
    /// What is known of the range and the closure.
    pub facts: Option<&'a Facts>,
    /// The choices that the request has made.
    pub settings: Option<&'a Settings>,
    pub capabilities: Capabilities,
    /// LLVM's code generator, if the target uses one.
    pub machine: Option<&'a Machine>,
    pub observer: &'a Observer<'a>,
}

/// What is known.
impl Context<'_> {
    pub fn work_item(&self) -> Value {
        self.module.function(WORK_ITEM).expect("it is yet to be inlined")
    }

    pub fn machine(&self) -> &Machine {
        self.machine.expect("the target has a code generator")
    }

    pub fn group_items(&self) -> Option<u32> {
        self.group_size.map(|size| size.iter().product())
    }

    /// A number that the range's size along an axis does not exceed. Without a spread it is 2^n - 1.
    pub fn size_bound(&self, axis: usize) -> u64 {
        let size = self.facts.map(|facts| facts.global_size[axis]).unwrap_or_default();
        let launched = u64::MAX >> (size.bits | !size.known).leading_zeros().clamp(1, 63);
        launched.saturating_mul(self.spread[axis].into())
    }

    /// Each id that the work-item asks for along a fixed axis, with a number that it stays below. `axes`
    /// has the launch's axis for each of the work-item's.
    pub fn id_bounds(&self, axes: [usize; 3]) -> impl Iterator<Item = (Value, u64)> {
        let bounded = move |id: Value| {
            let axis = *axes.get(usize::try_from(id.operand(0).as_int()?).ok()?)?;
            let group = self.group_size.map(|size| u64::from(size[axis]));
            let end = match id.builtin()? {
                Builtin::LocalId => group.unwrap_or(self.capabilities.max_group_items.into()),
                Builtin::GroupId => self.size_bound(axis).div_ceil(group.unwrap_or(1)),
                _ => self.size_bound(axis),
            };
            Some((id, end))
        };
        let ids = [Builtin::GlobalId, Builtin::GroupId, Builtin::LocalId];
        ids.into_iter().flat_map(|id| self.module.calls_of(id)).filter_map(bounded)
    }

    /// It describes the work-item as it is now.
    pub fn provenance(&self) -> Provenance {
        Provenance::new(&self.module, self.work_item(), self.facts)
    }

    /// Makes a choice that changes speed alone: `default`, unless the request asks for one of the
    /// `others`. The runtime tries those, the first first, on kernels that run for long enough.
    pub fn choose(&self, name: &str, default: u32, others: impl IntoIterator<Item = u32>) -> u32 {
        let mut values = vec![default];
        for value in others {
            if !values.contains(&value) {
                values.push(value);
            }
        }
        let wanted = self.settings.and_then(|settings| settings.get(name));
        let taken = values.remove(values.iter().position(|own| Some(own) == wanted).unwrap_or(0));
        let mut choices = self.observer.choices.borrow_mut();
        let choice = Choice { name: name.into(), taken, others: values };
        match choices.iter_mut().find(|earlier| earlier.name == name) {
            Some(earlier) => *earlier = choice,
            None => choices.push(choice),
        }
        taken
    }

    /// The kernel's name in the few characters that every target allows. Profilers show it.
    pub fn symbol(&self) -> String {
        let words = self.kernel.name.split(|letter: char| !letter.is_ascii_alphanumeric());
        words.filter(|word| !word.is_empty()).fold("falx".to_owned(), |all, word| all + "_" + word)
    }
}

/// Running passes. While one is run alone the others are left out, and their results are the default.
impl Context<'_> {
    pub fn pass<T: Default>(&self, name: &'static str, run: impl FnOnce(&Self) -> T) -> T {
        if !self.observer.admits(name) {
            return T::default();
        }
        let start = Instant::now();
        let result = run(self);
        self.observer.note(name, start.elapsed());
        self.show(name, || self.module.to_string());
        result
    }

    pub fn try_pass<T: Default>(
        &self,
        name: &'static str,
        run: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.pass(name, |context| Some(run(context))).unwrap_or_else(|| Ok(T::default()))
    }

    /// A pass that tells whether it has changed anything, and LLVM's passes that then clean up.
    pub fn pass_then(&self, name: &'static str, run: impl FnOnce(&Self) -> bool, clean_up: &str) {
        self.pass(name, |context| {
            if run(context) {
                self.module.run(clean_up)
            }
        });
    }

    /// A pass that inlines the work-item into a new function, which later passes work on.
    pub fn wrap(&self, name: &'static str, run: impl FnOnce(&Self) -> Value) -> Value {
        let latest = || self.module.definitions().pop().expect("the module has code");
        self.pass(name, |context| Some(run(context))).unwrap_or_else(latest)
    }

    /// LLVM's own passes, written as for `opt`, with the costs of the target's code generator.
    pub fn llvm(&self, name: &'static str, passes: &str) {
        self.pass(name, |_| match self.machine {
            Some(machine) => machine.run(&self.module, passes),
            None => self.module.run(passes),
        });
    }

    /// The same, on some functions.
    pub fn llvm_on(&self, name: &'static str, functions: &[Value], passes: &str) {
        self.pass(name, |_| {
            functions.iter().for_each(|&function| self.machine().run_on(function, passes))
        });
    }

    /// Names a point that is worth looking at, and checks that the module is sound there.
    pub fn stage(&self, name: &'static str) -> Result<(), Error> {
        self.try_pass(name, |_| {
            self.module.verify().map_err(|why| Error::Bug(format!("at stage {name}: {why}")))
        })
    }

    /// Generates the code, unless a pass is being run alone, or an earlier stage is all that is wanted.
    pub fn generate(
        &self,
        code: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        if self.observer.runs_alone || !self.observer.seen.borrow().is_empty() {
            return Ok(Vec::new());
        }
        let start = Instant::now();
        code().inspect(|_| self.observer.note("assembly", start.elapsed()))
    }

    /// Offers a text under a name. The last of that name is the one that is seen.
    pub fn show(&self, name: &'static str, text: impl FnOnce() -> String) {
        self.observer.note(name, Duration::ZERO);
        if self.observer.wanted == Some(name) {
            self.observer.seen.replace(text());
        }
    }
}

/// Whoever wants to see the module after a pass.
#[derive(Default)]
pub struct Observer<'a> {
    pub wanted: Option<&'a str>,
    /// Whether that pass is the only one to run.
    pub runs_alone: bool,
    pub seen: RefCell<String>,
    /// The names that have been offered, in order, with the time that each has taken.
    pub times: RefCell<Vec<(&'static str, Duration)>>,
    pub has_run: Cell<bool>,
    pub choices: RefCell<Vec<Choice>>,
}

impl Observer<'_> {
    fn note(&self, name: &'static str, time: Duration) {
        let mut times = self.times.borrow_mut();
        match times.iter_mut().find(|known| known.0 == name) {
            Some((_, total)) => *total += time,
            None => times.push((name, time)),
        }
    }

    fn admits(&self, pass: &str) -> bool {
        !self.runs_alone || self.wanted == Some(pass) && !self.has_run.replace(true)
    }
}
