//! Compiles, on idle cores, the kernels that a first run is likely to launch next.
//!
//! An application tends to launch kernels that were written near each other, and in like ways. So once it
//! has had to wait for several, each new kernel has its neighbours compiled into the cache: their code if its
//! launch needed no facts, and else their surveys, as only a launch can tell its facts.

use super::background::{self, SPECULATION};
use super::compiler::{Compiler, Subject};
use super::{registry::Holder, tuning};
use crate::device::Device;
use falx_base::sync::Lock;
use falx_image::{KernelKind, jit::Specialisation};
use std::collections::BTreeMap;

/// A program that has had to wait for so many kernels is taken to have more to come.
const MISSES_BEFORE_SPECULATING: usize = 6;
/// The places of a kernel's neighbours in its image, the likeliest first.
const NEIGHBOURS: [isize; 6] = [1, 2, 3, 4, -1, -2];
/// Each guess that a launch bears out pays for so many more. A program starts with the credit of four.
const GUESSES_PER_HIT: usize = 3;
const FIRST_CREDIT: usize = 4 * GUESSES_PER_HIT;

static HISTORY: Lock<History> = Lock::new(History::new());

/// A kernel, by its image's checksum and its index there.
type Name = ([u8; 32], usize);

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Guessed,
    Launched,
}

struct History {
    kernels: BTreeMap<Name, Fate>,
    /// How many kernels were not in the cache at their first launch.
    misses: usize,
    /// How many more guesses may be made.
    credit: usize,
    /// That of the latest kernel with work-groups.
    group_size: Option<[u32; 3]>,
}

impl History {
    const fn new() -> Self {
        Self { kernels: BTreeMap::new(), misses: 0, credit: FIRST_CREDIT, group_size: None }
    }

    fn is_speculating(&self) -> bool {
        self.misses >= MISSES_BEFORE_SPECULATING
    }

    /// Returns whether that calls for guesses.
    fn launch(&mut self, name: Name, is_cached: bool) -> bool {
        match self.kernels.insert(name, Fate::Launched) {
            Some(Fate::Launched) => return false,
            Some(Fate::Guessed) => self.credit += GUESSES_PER_HIT,
            None if is_cached => return false,
            None => self.misses += 1,
        }
        self.is_speculating()
    }

    /// Returns whether the guess is new, and paid for.
    fn guess(&mut self, name: Name) -> bool {
        let is_due = self.credit != 0 && !self.kernels.contains_key(&name);
        if is_due {
            self.kernels.insert(name, Fate::Guessed);
            self.credit -= 1;
        }
        is_due
    }
}

fn name(holder: &Holder) -> Name {
    (holder.image, holder.index)
}

/// Whether the program has had to wait for many kernels.
pub(super) fn is_on() -> bool {
    HISTORY.lock().is_speculating()
}

/// Takes note of a launch that needs new code, before that is compiled.
pub(super) fn follow(compiler: &Compiler, subject: Subject, is_cached: bool) {
    let Subject { reference, device, specialisation, .. } = subject;

    let Some(holder) = Holder::of(reference).filter(|_| tuning::is_on(device)) else {
        return;
    };
    let mut history = HISTORY.lock();
    if let Some(own) = specialisation.as_ref().filter(|_| holder.kernel.kind == KernelKind::NdRange)
    {
        history.group_size = Some(own.group_size);
    }
    let (is_due, group_size) = (history.launch(name(&holder), is_cached), history.group_size);
    drop(history);
    let has_facts = specialisation.as_ref().is_some_and(|own| own.facts.is_some());
    let steps = NEIGHBOURS.into_iter().filter(|_| is_due);
    for neighbour in steps.filter_map(|step| holder.neighbour(step)) {
        let Some(question) = question(&neighbour, has_facts, group_size) else { continue };
        if neighbour.suits(device) && HISTORY.lock().guess(name(&neighbour)) {
            let compiler = compiler.clone();
            SPECULATION.push(move || _ = ask(&compiler, &neighbour, device, question));
        }
    }
}

enum Question {
    Survey,
    Code(Option<Specialisation>),
}

/// What a kernel is going to need if it is launched as its neighbour was, where that can be known.
fn question(holder: &Holder, has_facts: bool, group_size: Option<[u32; 3]>) -> Option<Question> {
    Some(match holder.kernel.kind {
        KernelKind::Single => Question::Code(None),
        _ if has_facts => Question::Survey,
        KernelKind::Range => Question::Code(None),
        KernelKind::NdRange => {
            let group_size = group_size.filter(|_| holder.kernel.steady_fields.is_empty())?;
            Question::Code(Some(Specialisation { group_size, ..Specialisation::default() }))
        }
    })
}

/// Whatever fails here fails again at the launch, which says why.
fn ask(
    compiler: &Compiler,
    holder: &Holder,
    device: &'static Device,
    question: Question,
) -> Option<()> {
    let is_still_due = HISTORY.lock().kernels.get(&name(holder)) == Some(&Fate::Guessed);
    // A launch may come to wait for it.
    let compiler = compiler.in_background(background::terms(false)).filter(|_| is_still_due)?;
    let reference = holder.reference();
    let subject = Subject { is_guess: true, ..Subject::new(&reference, device, &None) };
    match &question {
        Question::Survey => compiler.survey(subject).ok().map(drop),
        Question::Code(specialisation) => {
            compiler.lower(Subject { specialisation, ..subject }).ok().map(drop)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many guesses a first run of these kernels makes, and how many of its launches they foresee.
    fn guesses(launches: impl Iterator<Item = usize>, is_cached: bool) -> (usize, usize) {
        let (mut history, mut made, mut right) = (History::new(), 0, 0);
        for index in launches {
            right += usize::from(history.kernels.get(&([0; 32], index)) == Some(&Fate::Guessed));
            if history.launch(([0; 32], index), is_cached) {
                let near = NEIGHBOURS.iter().filter_map(|&step| index.checked_add_signed(step));
                made += near.filter(|&other| history.guess(([0; 32], other))).count();
            }
        }
        (made, right)
    }

    #[test]
    fn kernels_that_are_launched_in_order_are_all_foreseen_but_the_first_few() {
        assert_eq!(guesses(0..100, false), (98, 94));
    }

    #[test]
    fn a_library_of_which_few_kernels_are_launched_soon_gets_no_more_guesses() {
        assert_eq!(guesses((0..100).map(|index| 50 * index), false), (FIRST_CREDIT, 0));
    }

    #[test]
    fn a_warm_run_guesses_nothing() {
        assert_eq!(guesses(0..100, true), (0, 0));
    }
}
