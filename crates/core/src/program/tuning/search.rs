//! Which code to try next, and which is the best so far. It knows no clock, thread or compiler.
//!
//! The search changes one choice of the best code at a time, and tries each value once. One that has
//! helped on top of an earlier best is tried again on top of the present one.

use super::samples::{self, MARGIN, Sample};
use falx_image::facts::{Facts, Survey};
use falx_image::tuning::{Choice, Settings};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// The choice that is the runtime's own: whether arguments that have never changed are constants.
pub const EXACT_ARGUMENTS: &str = "exact-arguments";

/// A kernel pays for each candidate by running for this long.
const PRICE_NS: u64 = 5_000_000;
const MAX_TRIALS: usize = 20;
/// A search that this many runs have worked on is not going to end, and is left as it is.
const MAX_RUNS: u32 = 16;

/// The search for the fastest code of one variant, for launches of about one size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// See [`Self::items`].
    pub(crate) size_class: u8,
    /// How long they have run, over all runs, until it ended.
    pub(super) used_ns: u64,
    /// How many runs have compiled or timed for it.
    pub(super) runs: u32,
    /// The fields to look at, once a variant that has no facts has earned some.
    pub(super) survey: Option<Survey>,
    /// The variant's facts, with the exact values of the arguments that have never changed.
    pub(super) steady: Option<Facts>,
    /// The first is the compiler's own choice.
    pub trials: Vec<Trial>,
    /// Which of them is the fastest.
    pub best: usize,
}

/// A candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Where it departs from the compiler's own choices.
    pub settings: Settings,
    /// The trial that it differs from in one choice.
    parent: usize,
    /// What the compiler has offered for it, once it has been compiled.
    pub choices: Vec<Choice>,
    /// Whether a device has loaded it, so that its driver will be quick to do that again.
    pub(super) was_loaded: bool,
    /// How it has fared.
    pub outcome: Outcome,
}

/// How a candidate has fared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// It is too early to say.
    Open(Vec<Sample>),
    /// Its time, as a multiple of that of the compiler's own choice.
    Timed(f32),
    /// It could not be compiled or loaded.
    Failed,
}

impl Trial {
    pub(super) fn is_open(&self) -> bool {
        matches!(self.outcome, Outcome::Open(_))
    }

    pub(super) fn pairs(&self) -> usize {
        if let Outcome::Open(samples) = &self.outcome { samples.len() } else { 0 }
    }

    fn time(&self) -> Option<f32> {
        if let Outcome::Timed(time) = self.outcome { Some(time) } else { None }
    }

    pub(super) fn is_exact(&self) -> bool {
        self.settings.contains_key(EXACT_ARGUMENTS)
    }

    fn has(&self, name: &str, value: u32) -> bool {
        self.settings.get(name) == Some(&value)
            || self.choices.iter().any(|choice| choice.name == name && choice.taken == value)
    }

    /// Whether each may run some parts of one launch.
    pub(super) fn may_share_launch(&self, other: &Self) -> bool {
        fn fixed(trial: &Trial) -> impl Iterator<Item = (&str, u32)> {
            let own = trial.choices.iter().filter(|choice| choice.needs_whole_launch());
            own.map(|choice| (&*choice.name, choice.taken))
        }
        fixed(self).eq(fixed(other))
    }
}

impl Search {
    pub(super) fn new(size_class: u8, choices: Vec<Choice>) -> Self {
        let own = Trial {
            settings: Settings::new(),
            parent: 0,
            choices,
            was_loaded: true,
            outcome: Outcome::Timed(1.0),
        };
        Self {
            size_class,
            used_ns: 0,
            runs: 0,
            survey: None,
            steady: None,
            trials: vec![own],
            best: 0,
        }
    }

    /// How many work-items its launches have.
    pub fn items(&self) -> RangeInclusive<u64> {
        let least = 16u64.saturating_pow(self.size_class.into());
        least..=least.saturating_mul(16) - 1
    }

    pub(crate) fn validate(&self) -> Result<(), &'static str> {
        let is_whole = self.trials.get(self.best).is_some_and(|best| best.time().is_some())
            && self.trials.iter().all(|trial| trial.parent < self.trials.len());
        if is_whole { Ok(()) } else { Err("a search names a trial that it does not have") }
    }

    /// Whether nothing is left to time or to try. `has_exact_facts` says that some argument has a steady
    /// value which the variant does not know.
    pub(super) fn is_over(&self, has_exact_facts: bool) -> bool {
        self.runs > MAX_RUNS
            || !self.trials.iter().any(Trial::is_open) && self.proposal(has_exact_facts).is_none()
    }

    /// Adds the next candidate, if there is one and the kernel has paid for it.
    pub(super) fn extend(&mut self, has_exact_facts: bool) -> Option<usize> {
        let is_paid = self.used_ns >= PRICE_NS * self.trials.len() as u64;
        let settings = is_paid.then(|| self.proposal(has_exact_facts))??;
        let outcome = Outcome::Open(Vec::new());
        self.trials.push(Trial {
            settings,
            parent: self.best,
            choices: Vec::new(),
            was_loaded: false,
            outcome,
        });
        Some(self.trials.len() - 1)
    }

    fn proposal(&self, has_exact_facts: bool) -> Option<Settings> {
        let best = Some(&self.trials[self.best]).filter(|_| self.trials.len() < MAX_TRIALS)?;
        let at_rank = |rank: usize| {
            let offered = best
                .choices
                .iter()
                .filter_map(move |choice| Some((&*choice.name, *choice.others.get(rank)?)));
            let mut changes: Vec<_> = offered.collect();
            if rank == 0 && has_exact_facts {
                changes.insert(changes.len().min(1), (EXACT_ARGUMENTS, 1));
            }
            changes
        };
        let ranks = best.choices.iter().map(|choice| choice.others.len()).fold(1, usize::max);
        let changes: Vec<_> = (0..ranks).flat_map(at_rank).collect();
        // Changes are combined one at a time, each on top of the last verdict.
        let is_settled = !self.trials.iter().any(Trial::is_open);
        let has_helped = |&&(name, value): &&(&str, u32)| {
            is_settled
                && self.trials.iter().any(|trial| {
                    let parent = &self.trials[trial.parent];
                    let is_faster = trial
                        .time()
                        .zip(parent.time())
                        .is_some_and(|(own, before)| own < MARGIN * before);
                    is_faster
                        && trial.has(name, value)
                        && !parent.has(name, value)
                        && !best.settings.contains_key(name)
                })
        };
        let is_new = |&&(name, value): &&(&str, u32)| {
            !self.trials.iter().any(|trial| trial.has(name, value))
        };
        let with = |&(name, value): &(&str, u32)| {
            let mut settings = best.settings.clone();
            settings.insert(name.into(), value);
            settings
        };
        let mut proposals =
            changes.iter().filter(has_helped).chain(changes.iter().filter(is_new)).map(with);
        proposals.find(|settings| self.trials.iter().all(|trial| trial.settings != *settings))
    }

    /// Takes the time of a `challenger` as a multiple of that of a `rival`, which has been the best.
    pub(super) fn add(&mut self, challenger: usize, rival: usize, sample: Sample) {
        let time_of = |trial: usize| self.trials[trial].time();
        let Some((rival, best)) = time_of(rival).zip(time_of(self.best)) else { return };
        let outcome = &mut self.trials[challenger].outcome;
        let Outcome::Open(samples) = outcome else { return };
        samples.push(Sample { time: sample.time * rival, ..sample });
        if let Some(time) = samples::verdict(samples, best) {
            *outcome = Outcome::Timed(time);
            if time < MARGIN * best {
                self.best = challenger;
            }
        }
    }

    /// Gives up a candidate, which may be the best.
    pub(super) fn fail(&mut self, trial: usize) {
        self.trials[trial].outcome = Outcome::Failed;
        if self.best == trial {
            let timed = (0..).zip(&self.trials).filter_map(|(at, trial)| Some((at, trial.time()?)));
            self.best = timed.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFFERS: [(&str, [u32; 3]); 2] = [("lanes", [16, 1, 32]), ("jam", [1, 2, 4])];

    fn choices(settings: &Settings) -> Vec<Choice> {
        let choice = |(name, values): (&str, [u32; 3])| {
            let taken = settings.get(name).copied().unwrap_or(values[0]);
            Choice {
                name: name.into(),
                taken,
                others: values.into_iter().filter(|&own| own != taken).collect(),
            }
        };
        OFFERS.map(choice).into()
    }

    /// Searches to the end, compiling `width` candidates before it times any.
    fn search(width: usize, time: fn(&str, u32) -> f32) -> Search {
        let time = |trial: &Trial| {
            trial.settings.iter().map(|(name, &value)| time(name, value)).product::<f32>()
        };
        let mut search = Search { used_ns: u64::MAX, ..Search::new(0, choices(&Settings::new())) };
        while !search.is_over(true) {
            let batch: Vec<_> = (0..width).map_while(|_| search.extend(true)).collect();
            for trial in batch {
                search.trials[trial].choices = choices(&search.trials[trial].settings);
                while search.trials[trial].is_open() {
                    let time = time(&search.trials[trial]) / time(&search.trials[search.best]);
                    search.add(
                        trial,
                        search.best,
                        Sample { time, weight: 1e5, is_of_parts: false },
                    );
                }
            }
        }
        search
    }

    #[test]
    fn gains_are_combined_however_many_candidates_are_compiled_at_once() {
        for width in [1, 2, 8] {
            let search = search(width, |name, value| match (name, value) {
                ("lanes", 32) => 0.8,
                ("jam", 2) | (EXACT_ARGUMENTS, _) => 0.9,
                ("jam", 4) => 0.95,
                _ => 1.5,
            });
            let expected = [("lanes".into(), 32), ("jam".into(), 2), (EXACT_ARGUMENTS.into(), 1)];
            assert_eq!(search.trials[search.best].settings, expected.into(), "{width}");
            assert!(search.trials.len() <= 10, "{width}");
        }
    }

    #[test]
    fn equals_leave_the_compilers_choice_alone_and_each_is_tried_once() {
        let search = search(1, |_, _| 0.99);
        assert_eq!((search.best, search.trials.len()), (0, 6));
    }

    #[test]
    fn a_kernel_gets_only_the_candidates_that_it_has_paid_for() {
        let mut search =
            Search { used_ns: 2 * PRICE_NS, ..Search::new(0, choices(&Settings::new())) };
        assert_eq!([(); 3].map(|()| search.extend(false)), [Some(1), Some(2), None]);
    }

    #[test]
    fn when_the_best_fails_the_next_best_takes_over() {
        let mut search =
            search(1, |name, value| if name == "lanes" { 0.9 - value as f32 / 100.0 } else { 2.0 });
        search.fail(search.best);
        assert_eq!(search.trials[search.best].settings, [("lanes".into(), 1)].into());
    }
}
