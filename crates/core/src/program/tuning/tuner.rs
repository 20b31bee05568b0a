//! Carries out one search: it has the candidates compiled, and says which code runs next.

use super::probe::{Pair, Probe, Turn};
use super::samples::Sample;
use super::search::Search;
use super::{Mode, Origin};

use crate::program::{Arguments, Code, Program, background, profile};
use falx_base::{fork, rank, sync::Lock};

use falx_image::facts::{Fact, Facts};
use std::sync::Arc;

/// A shorter launch is mostly overhead, and pays for nothing.
const BRIEF_NS: u64 = 15_000;
/// From here on, timing every launch, and each part of it, costs next to nothing.
const LONG_NS: u64 = 1_000_000;
/// A program may submit thousands of launches before one ends. So many pairs of them may wait for a
/// candidate that could be slow.
const PAIRS_IN_FLIGHT: usize = 3;

pub(super) struct Tuner {
    origin: Arc<Origin>,
    state: Lock<State, { rank::TUNER }>,
}

/// How a launch has begun.
#[derive(Clone, Copy)]
pub(super) struct Start {
    /// The one whose code it was given.
    trial: usize,
    /// Whether the steady facts are true of it.
    is_admitted: bool,
}

struct State {
    search: Search,
    /// By trial.
    candidates: Vec<Candidate>,
    /// Whether the steady facts say more than the variant's.
    has_exact_facts: bool,
    is_over: bool,
    /// Whether this run has been counted.
    has_worked: bool,
    launches: u64,
    /// How many launches there had been at the last one that was timed.
    launches_timed: u64,
    /// How long that took.
    launch_ns: Option<u64>,
    /// What [`Search::used_ns`] was when the profile was last told.
    noted_ns: u64,
    /// The second half of the pair that the last launch began.
    next: Option<Turn>,
    random: fastrand::Rng,
}

#[derive(Default)]
struct Candidate {
    code: Loading,
    pairs_in_flight: usize,
}

#[derive(Default)]
enum Loading {
    #[default]
    Absent,
    Started,
    Done(Arc<Program>),
}

/// Unloading takes other locks.
fn discard(what: impl Sized + 'static) {
    fork::outside_locks(move || drop(what));
}

impl State {
    fn program(&self, trial: usize) -> Option<&Arc<Program>> {
        if let Loading::Done(program) = &self.candidates[trial].code { Some(program) } else { None }
    }

    /// The best trial that has its code.
    fn champion(&self) -> (usize, &Arc<Program>) {
        let loaded =
            [self.search.best, 0].into_iter().find_map(|trial| Some((trial, self.program(trial)?)));
        loaded.expect("the first is never unloaded")
    }

    /// The open trials that can be timed now.
    fn challengers(&self) -> impl Iterator<Item = (usize, &Arc<Program>)> {
        let is_open = |&trial: &usize| !self.is_over && self.search.trials[trial].is_open();
        (0..self.candidates.len())
            .filter(is_open)
            .filter_map(|trial| Some((trial, self.program(trial)?)))
    }

    fn is_wanted(&self, trial: usize) -> bool {
        trial == 0
            || trial == self.search.best
            || !self.is_over && self.search.trials[trial].is_open()
    }

    /// Whether a trial is to be compiled now. One for exact arguments gets its survey first, and then waits
    /// for a launch to show their values.
    fn is_missing(&self, trial: usize) -> bool {
        let Search { trials, survey, steady, .. } = &self.search;
        self.is_wanted(trial)
            && matches!(self.candidates[trial].code, Loading::Absent)
            && !(trials[trial].is_exact() && survey.is_some() && steady.is_none())
    }

    /// Whether all the code that is there suits a launch.
    fn suits(&self, start: Start) -> bool {
        start.is_admitted || self.search.steady.is_none()
    }

    fn unload(&mut self, is_due: impl Fn(&Self, usize) -> bool) {
        for trial in 0..self.candidates.len() {
            if self.program(trial).is_some() && is_due(self, trial) {
                discard(std::mem::take(&mut self.candidates[trial].code));
            }
        }
    }
}

impl Tuner {
    pub fn new(origin: Arc<Origin>, search: Search) -> Arc<Self> {
        let mut candidates: Vec<_> = search.trials.iter().map(|_| Candidate::default()).collect();
        candidates[0].code = Loading::Done(origin.program.clone());
        let has_exact_facts = origin.differs_from(&search);
        let state = State {
            candidates,
            has_exact_facts,
            is_over: search.is_over(has_exact_facts),
            has_worked: false,
            launches: 0,
            launches_timed: 0,
            launch_ns: None,
            noted_ns: search.used_ns,
            next: None,
            random: fastrand::Rng::with_seed(search.runs.into()),
            search,
        };
        Arc::new(Self { origin, state: Lock::new(state) })
    }

    /// Takes up an earlier run's search. Its winner is there from the first launch on, and so are the
    /// challengers unless a launch `is_waiting`: a program may submit all its launches at once.
    pub fn resume(origin: Arc<Origin>, search: Search, is_waiting: bool) -> Arc<Self> {
        let tuner = Self::new(origin.clone(), search.clone());
        let is_live = !tuner.state.lock().is_over && !is_waiting;
        for (index, trial) in search.trials.iter().enumerate().skip(1) {
            if index == search.best || is_live && trial.is_open() && trial.was_loaded {
                let wanted = origin.specialisation_of(&search, index);
                let cached =
                    origin.with_subject(&wanted, |subject| origin.compiler.cached(subject));
                if let Some((program, _)) = cached.and_then(|lowered| origin.load(lowered)) {
                    tuner.state.lock().candidates[index].code = Loading::Done(program);
                }
            }
        }
        tuner.advance(&mut tuner.state.lock());
        tuner
    }

    /// The code that launches may get as things stand.
    pub fn programs(&self) -> Vec<Arc<Program>> {
        let state = self.state.lock();
        [state.champion()].into_iter().chain(state.challengers()).map(|own| own.1.clone()).collect()
    }

    /// The code for a launch. Its exact facts are `seen` if the variant has facts.
    pub fn code(self: &Arc<Self>, arguments: &Arguments, seen: Option<&[Fact]>) -> Code {
        let mut state = self.state.lock();
        let Search { survey, trials, best, .. } = &state.search;
        let survey = survey.as_ref().filter(|_| !state.is_over || trials[*best].is_exact());
        let own = arguments.observe(survey, self.origin.program.device);
        let seen = seen.or(survey.map(|_| &own[..]));
        seen.inspect(|seen| self.admit(&mut state, seen));
        let (trial, program) = state.champion();
        let program = program.clone();
        if state.is_over {
            return program.into();
        }
        state.launches += 1;
        let is_shuffled = *Mode::current() == Mode::Shuffle;
        if is_shuffled {
            state.search.used_ns = u64::MAX;
            self.advance(&mut state);
        }
        let is_long = is_shuffled || state.launch_ns.is_some_and(|time| time >= LONG_NS);
        let is_sample = is_long || state.launches.is_power_of_two();
        let probe = (is_sample || state.challengers().next().is_some()).then(|| {
            let may_split = is_long || is_sample && state.launch_ns.is_none();
            let launches = if is_sample { state.launches - state.launches_timed } else { 0 };
            state.launches_timed += launches;
            Box::new(Probe::new(
                self.clone(),
                Start { trial, is_admitted: seen.is_some() },
                arguments.launch,
                launches,
                may_split,
            ))
        });
        Code { program, probe }
    }

    /// Makes the steady facts true of one more launch, and drops the code that has relied on more. So all
    /// code that is there at any time suits every launch that has come this way.
    fn admit(self: &Arc<Self>, state: &mut State, seen: &[Fact]) {
        let Search { steady, survey, .. } = &mut state.search;
        let coarse = self.origin.facts();
        match steady {
            Some(steady) if steady.iter().zip(seen).all(|(own, &seen)| own.admits(seen)) => return,
            Some(steady) => {
                let mut coarse = coarse.into_iter().flat_map(Facts::iter);
                for (own, &seen) in steady.iter_mut().zip(seen) {
                    let coarse = coarse.next();
                    if !own.admits(seen) {
                        *own = coarse.unwrap_or_else(|| own.coarse().relaxed(seen));
                    }
                }
            }
            None => {
                let fields = survey
                    .iter()
                    .flat_map(|own| &own.fields)
                    .map(|&field| (field, Fact::default()));
                let unknown = || Facts { fields: fields.collect(), ..Facts::default() };
                let all =
                    steady.insert(coarse.cloned().unwrap_or_else(unknown)).iter_mut().zip(seen);
                all.filter(|(_, seen)| coarse.is_none() || seen.exact().is_some())
                    .for_each(|(own, seen)| *own = *seen);
            }
        }
        state.has_exact_facts = self.origin.differs_from(&state.search);
        state.unload(|state, trial| state.search.trials[trial].is_exact());
        discard(state.next.take());
        self.advance(state);
        if state.noted_ns != 0 {
            self.note(state);
        }
    }

    /// Follows up any change: it unloads the losers, and has the next candidates compiled.
    fn advance(self: &Arc<Self>, state: &mut State) {
        state.is_over = state.search.is_over(state.has_exact_facts);
        state.unload(|state, trial| !state.is_wanted(trial));
        let is_shuffled = *Mode::current() == Mode::Shuffle;
        let is_started = |own: &&Candidate| matches!(own.code, Loading::Started);
        while is_shuffled
            || state.candidates.iter().filter(is_started).count() < background::TUNING.width()
        {
            let mut known = [state.search.best].into_iter().chain(0..state.candidates.len());
            let absent = known.find(|&trial| state.is_missing(trial));
            let new = || (!state.is_over).then(|| state.search.extend(state.has_exact_facts))?;
            let Some(trial) = absent.or_else(new) else { return };
            state.candidates.resize_with(state.search.trials.len(), Candidate::default);
            state.candidates[trial].code = Loading::Started;
            if !state.is_over && !std::mem::replace(&mut state.has_worked, true) {
                state.search.runs += 1;
                self.note(state);
            }
            let tuner = Arc::downgrade(self);
            // Most is to be gained where most time goes, and from the first candidates.
            let urgency = state.search.used_ns / state.search.trials.len() as u64;
            let compile = move || _ = tuner.upgrade().map(|tuner| tuner.compile(trial));
            fork::outside_locks(move || {
                if is_shuffled {
                    compile()
                } else {
                    background::TUNING.push_with_urgency(urgency, compile)
                }
            });
        }
    }

    fn compile(self: &Arc<Self>, trial: usize) {
        let state = self.state.lock();
        let wanted = self.origin.specialisation_of(&state.search, trial);
        // A program whose first run has not ended the search gives only its idle time from then on.
        let terms = background::terms(state.search.runs > 1);
        let needs_survey = state.search.trials[trial].is_exact() && state.search.steady.is_none();
        drop(state);
        let compiler = self.origin.compiler.in_background(terms);
        let survey = compiler.as_ref().filter(|_| needs_survey).and_then(|compiler| {
            self.origin.with_subject(&None, |subject| compiler.survey(subject).ok())
        });
        let lowered = compiler.filter(|_| !needs_survey).and_then(|compiler| {
            self.origin.with_subject(&wanted, |subject| compiler.lower(subject).ok())
        });
        let loaded = lowered
            .filter(|_| background::is_running())
            .and_then(|lowered| self.origin.load(lowered));
        // A failure says nothing about the candidate if its kernel has gone.
        if !background::is_running()
            || self.origin.program.device.check().is_err()
            || self.origin.holder.with_entry(|_| ()).is_none()
        {
            return;
        }
        loaded.as_ref().inspect(|(program, _)| program.upload_if_idle());

        let mut state = self.state.lock();
        state.candidates[trial].code = Loading::Absent;
        match &loaded {
            _ if survey.is_some() => state.search.survey = survey,
            // An argument has changed meanwhile.
            _ if wanted != self.origin.specialisation_of(&state.search, trial) => {}
            Some((program, choices)) => {
                state.search.trials[trial].choices.clone_from(choices);
                state.search.trials[trial].was_loaded = true;
                state.candidates[trial].code = Loading::Done(program.clone());
            }
            None => state.search.fail(trial),
        }
        self.advance(&mut state);
        self.note(&mut state);
        drop(state);
        profile::save();
    }

    /// Tells the profile.
    fn note(&self, state: &mut State) {
        if *Mode::current() == Mode::Measure {
            state.noted_ns = state.search.used_ns;
            self.origin.place().note_search(state.search.clone());
        }
    }

    /// Begins a pair of the champion and a challenger that `suits`, and gives its turns in a random order.
    fn pair(
        self: &Arc<Self>,
        state: &mut State,
        is_of_parts: bool,
        suits: impl Fn(&State, usize, &Program) -> bool,
    ) -> Option<[Turn; 2]> {
        let (rival, champion) = state.champion();
        let fit = |&(trial, program): &(usize, &Arc<Program>)| {
            rival == state.search.best && suits(state, trial, program)
        };
        let fitting: Vec<_> = state.challengers().filter(fit).collect();
        let mut random = state.random.clone();
        let (challenger, program) = match Mode::current() {
            Mode::Shuffle => random.choice(fitting),
            // With few launches, verdicts on some candidates are worth more than a start on all.
            _ => fitting.into_iter().min_by_key(|&(trial, _)| {
                let own = &state.search.trials[trial];
                (
                    (own.pairs() + state.candidates[trial].pairs_in_flight) / PAIRS_IN_FLIGHT,
                    !own.is_exact(),
                )
            }),
        }?;
        let mut turns = Pair::begin(self, [(rival, champion), (challenger, program)], is_of_parts);
        random.shuffle(&mut turns);
        state.random = random;
        state.candidates[challenger].pairs_in_flight += 1;
        Some(turns)
    }

    /// Another code for a whole launch, or one to compare that with. A launch that `is_split` leaves to its
    /// parts all that they can compare. `is_idle` says whether an upload would wait for nothing.
    pub fn turn_for_launch(
        self: &Arc<Self>,
        start: Start,
        is_split: bool,
        is_idle: bool,
    ) -> Option<Turn> {
        let mut state = Some(self.state.lock()).filter(|state| state.suits(start))?;
        state.next.take().or_else(|| {
            let [first, second] = self.pair(&mut state, false, |state, trial, program| {
                let Search { trials, best, .. } = &state.search;
                state.candidates[trial].pairs_in_flight < PAIRS_IN_FLIGHT
                    && (is_idle || !program.code.needs_upload())
                    && !(is_split && trials[trial].may_share_launch(&trials[*best]))
            })?;
            state.next = Some(second);
            Some(first)
        })
    }

    /// The code for a part of a launch, if there is a better one by now,
    /// and the turn for the same thread's next part.
    pub fn turn_for_part(self: &Arc<Self>, start: Start) -> Option<(Turn, Option<Turn>)> {
        let mut state = Some(self.state.lock()).filter(|state| state.suits(start))?;
        let may_mix = |state: &State, trial: usize| {
            state.search.trials[trial].may_share_launch(&state.search.trials[start.trial])
        };
        let (champion, program) = state.champion();
        if !may_mix(&state, champion) {
            return None;
        }
        let alone = (Turn::alone(program), None);
        let pair = self.pair(&mut state, true, |state, trial, _| may_mix(state, trial));
        Some(pair.map_or(alone, |[first, second]| (first, Some(second))))
    }

    /// Takes what a pair has measured, if both its turns have run.
    pub fn end_pair(self: &Arc<Self>, [rival, challenger]: [usize; 2], sample: Option<Sample>) {
        let mut state = self.state.lock();
        state.candidates[challenger].pairs_in_flight -= 1;
        if let Some(sample) = sample.filter(|_| *Mode::current() == Mode::Measure) {
            let was_open = state.search.trials[challenger].is_open();
            state.search.add(challenger, rival, sample);
            self.advance(&mut state);
            self.note(&mut state);
            if was_open && !state.search.trials[challenger].is_open() {
                fork::outside_locks(|| background::TUNING.push(profile::save));
            }
        }
    }

    /// Counts time that the kernel has taken. `launch_ns` is that of a whole launch, if one has ended.
    pub fn pay(self: &Arc<Self>, used_ns: u64, launch_ns: Option<u64>) {
        let mut state = self.state.lock();
        state.launch_ns = launch_ns.or(state.launch_ns);
        if state.is_over || launch_ns.is_some_and(|time| time < BRIEF_NS) {
            return;
        }
        state.search.used_ns = state.search.used_ns.saturating_add(used_ns);
        if state.search.used_ns - state.noted_ns
            >= LONG_NS.max(state.noted_ns / 16).min(4 * LONG_NS)
        {
            self.advance(&mut state);
            self.note(&mut state);
        }
    }
}
