//! Times one launch for its tuner, as a whole or part by part.

use super::{Mode, samples::Sample, tuner::Start, tuner::Tuner};
use crate::program::Program;
use falx_base::sync::{AtomicU64, Ordering};
use falx_hal as hal;
use falx_image::abi;
use std::sync::{Arc, OnceLock, Weak};

/// A thread needs several parts to find pairs among them.
const FEWEST_PARTS_PER_THREAD: u64 = 8;

/// Two pieces of work that two codes are timed on. It reports when both its turns have gone.
pub(super) struct Pair {
    tuner: Weak<Tuner>,
    /// The champion and the challenger.
    trials: [usize; 2],
    /// For each, its nanoseconds and its units of work.
    times: [OnceLock<[u64; 2]>; 2],
    is_of_parts: bool,
}

impl Pair {
    pub fn begin(
        tuner: &Arc<Tuner>,
        sides: [(usize, &Arc<Program>); 2],
        is_of_parts: bool,
    ) -> [Turn; 2] {
        let (tuner, trials) = (Arc::downgrade(tuner), sides.map(|side| side.0));
        let pair = Arc::new(Self { tuner, trials, times: Default::default(), is_of_parts });
        [0, 1].map(|side| Turn { program: sides[side].1.clone(), pair: Some((pair.clone(), side)) })
    }

    fn sample(&self) -> Option<Sample> {
        let pace = |side: usize| {
            self.times[side].get().map(|time| time.map(|number| number.max(1) as f32))
        };
        let ([rival, rival_units], [own, units]) = (pace(0)?, pace(1)?);
        Some(Sample {
            time: own / units / (rival / rival_units),
            weight: own.min(rival),
            is_of_parts: self.is_of_parts,
        })
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        self.tuner.upgrade().inspect(|tuner| tuner.end_pair(self.trials, self.sample()));
    }
}

/// The code for one piece of work.
pub(crate) struct Turn {
    program: Arc<Program>,
    /// With its side there.
    pair: Option<(Arc<Pair>, usize)>,
}

impl Turn {
    pub(super) fn alone(program: &Arc<Program>) -> Self {
        Self { program: program.clone(), pair: None }
    }

    fn took(&self, nanoseconds: u64, units: u64) {
        self.pair.as_ref().inspect(|(pair, side)| _ = pair.times[*side].set([nanoseconds, units]));
    }
}

/// Goes with a launch that its tuner wants timed, and reports when it is dropped.
pub(crate) struct Probe {
    tuner: Arc<Tuner>,
    start: Start,
    units: u64,
    /// How many launches it stands for. With none, it is there only in case it gets a turn.
    launches: u64,
    /// Whether each part gets its own code.
    is_split: bool,
    /// What the whole launch runs instead.
    turn: Option<Turn>,
    /// The time of all its threads together, and how many they are.
    nanoseconds: AtomicU64,
    threads: u64,
}

impl Probe {
    pub(super) fn new(
        tuner: Arc<Tuner>,
        start: Start,
        launch: &abi::Launch,
        launches: u64,
        may_split: bool,
    ) -> Self {
        let units = launch.groups.iter().product();
        Self {
            tuner,
            start,
            units,
            launches,
            is_split: may_split,
            turn: None,
            nanoseconds: 0.into(),
            threads: 1,
        }
    }

    /// Gets ready for a launch that `threads` share in `parts`, and gives its code if that changes.
    /// `is_idle` says whether putting code on the device would wait for nothing.
    pub fn begin(&mut self, threads: u64, parts: u64, is_idle: bool) -> Option<Arc<Program>> {
        let fewest =
            if *Mode::current() == Mode::Shuffle { 2 } else { FEWEST_PARTS_PER_THREAD * threads };
        (self.threads, self.is_split) = (threads.min(parts), self.is_split && parts >= fewest);
        self.turn = self.tuner.turn_for_launch(self.start, self.is_split, is_idle);
        self.is_split &= self.turn.is_none();
        self.turn.as_ref().map(|turn| turn.program.clone())
    }

    /// Whether its time is of any use, now that it has begun. Timing breaks a GPU's chain of launches.
    pub fn is_needed(&self) -> bool {
        self.launches != 0 || self.turn.is_some()
    }

    /// Says how long the device took.
    pub fn took(&self, nanoseconds: u64) {
        self.nanoseconds.fetch_add(nanoseconds, Ordering::Relaxed);
    }

    /// Has `run` do a part of so many `units`, with the code that it is given or else the launch's.
    /// `next` is the calling thread's, from one part to the next.
    pub fn time_part<R>(
        &self,
        next: &mut Option<Turn>,
        units: u64,
        run: impl FnOnce(Option<&Program>) -> R,
    ) -> R {
        let turn = next.take().or_else(|| {
            let turn;
            (turn, *next) = self.is_split.then(|| self.tuner.turn_for_part(self.start))??;
            Some(turn)
        });
        let start = hal::now();
        let outcome = run(turn.as_ref().map(|turn| &*turn.program));
        let time = hal::now() - start;
        self.took(time);
        turn.inspect(|turn| turn.took(time, units));
        // A long launch pays as it goes, so that it can gain from its own candidates.
        if self.is_split {
            self.tuner.pay(time / self.threads, None);
        }
        outcome
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let time = *self.nanoseconds.get_mut() / self.threads;
        if time != 0 {
            self.turn.as_ref().inspect(|turn| turn.took(time, self.units));
            self.tuner
                .pay(time.saturating_mul(self.launches - u64::from(self.is_split)), Some(time));
        }
    }
}
