//! The order in which blocks run when lanes disagree about a branch.
//!
//! This is partial control-flow linearisation (Moll and Hack, PLDI 2018). Blocks run in the order
//! of their numbers. At a divergent branch, lanes *wait* at both targets, and control goes to the
//! lowest place at which any may be waiting. Uniform branches stay branches.

use super::cfg::Cfg;
use super::uniformity::{Rule, Shapes};
use crate::ir::Block;
use std::collections::BTreeSet;

/// Somewhere that control can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub block: usize,
    /// Whether this is the point after `block`, the latch of a divergent loop, at which the loop
    /// repeats if any lane is still in it.
    pub is_loop_end: bool,
}

impl Place {
    pub fn start_of(block: usize) -> Self {
        Self { block, is_loop_end: false }
    }

    pub fn end_of_loop(latch: usize) -> Self {
        Self { block: latch, is_loop_end: true }
    }
}

/// Where control goes next. `None` is out of the function.
pub type Next = Option<Place>;

/// All vectors are indexed by block.
pub struct Schedule {
    pub is_divergent_branch: Vec<bool>,
    /// For a header: whether lanes may leave its loop at different times.
    pub is_divergent_loop: Vec<bool>,
    /// Whether lanes may arrive together that came by different ways, or at different times.
    pub is_join: Vec<bool>,
    /// The block whose mask this one has. That is itself, or else one that dominates it.
    pub mask_from: Vec<usize>,
    /// Where control goes after the block: one place for each edge of a uniform branch, else one.
    pub next: Vec<Vec<Next>>,
    /// Where control goes instead of the block, if no lane waits there.
    pub skip: Vec<Next>,
    /// For the latch of a divergent loop: where control goes once no lane is in the loop.
    pub after_loop: Vec<Next>,
}

impl Schedule {
    /// Shapes and the schedule depend on each other, so both are repeated until neither changes.
    pub fn settle(cfg: &Cfg, shapes: &mut Shapes, rule: impl Rule) -> Self {
        let mut schedule = Self::new(cfg, shapes);
        while shapes.refine(cfg, &schedule, &rule) {
            schedule = Self::new(cfg, shapes);
        }
        schedule
    }

    fn new(cfg: &Cfg, shapes: &Shapes) -> Self {
        let count = cfg.blocks.len();
        let diverges = |block: &Block| shapes.diverges(block.terminator());
        let mut schedule = Self {
            is_divergent_branch: cfg.blocks.iter().map(diverges).collect(),
            is_divergent_loop: vec![false; count],
            is_join: vec![false; count],
            mask_from: (0..count).collect(),
            next: vec![Vec::new(); count],
            skip: vec![None; count],
            after_loop: vec![None; count],
        };
        let waited_at = loop {
            let before = schedule.is_divergent_loop.clone();
            let waited_at = schedule.route(cfg);
            if before == schedule.is_divergent_loop {
                break waited_at;
            }
        };
        for (block, is_waited_at) in waited_at.into_iter().enumerate().skip(1) {
            if let Some(source) = schedule.inherited_mask(cfg, block, is_waited_at) {
                schedule.mask_from[block] = source;
            }
        }
        schedule
    }

    /// Finds what follows each block, and returns whether lanes ever wait at it.
    fn route(&mut self, cfg: &Cfg) -> Vec<bool> {
        let mut router = Router::new(cfg.blocks.len());
        for block in 0..cfg.blocks.len() {
            let mut waiting = router.take(Place::start_of(block));
            if self.is_divergent_loop[block] {
                waiting.insert(Place::end_of_loop(cfg.latch[&block]));
            }
            self.skip[block] = router.go(waiting.clone());
            for &to in cfg.successors[block].iter().filter(|&&to| to > block) {
                self.note_edge(cfg, block, to, &waiting);
            }

            let targets = cfg.successors[block].iter().map(|&to| match to <= block {
                true if self.is_divergent_loop[to] => Place::end_of_loop(block),
                _ => Place::start_of(to),
            });
            let is_forward = |place: &Place| place.is_loop_end || place.block > block;
            self.next[block] = if self.is_divergent_branch[block] || targets.len() == 0 {
                waiting.extend(targets.filter(is_forward));
                waiting.iter().for_each(|&place| router.note_waiting(place));
                vec![router.go(waiting)]
            } else {
                let along = |to| match is_forward(&to) {
                    true => router.go(waiting.iter().copied().chain([to]).collect()),
                    false => Some(to),
                };
                targets.map(along).collect()
            };
            let waiting = router.take(Place::end_of_loop(block));
            self.after_loop[block] = router.go(waiting);
        }
        router.waited_at
    }

    /// Notes what follows from lanes taking a forward edge while others are `waiting`.
    fn note_edge(&mut self, cfg: &Cfg, from: usize, to: usize, waiting: &BTreeSet<Place>) {
        self.is_join[to] |= waiting.contains(&Place::start_of(to));
        for header in cfg.loops_around(from).take_while(|header| cfg.latch[header] < to) {
            let some_stay = waiting.first().is_some_and(|place| place.block <= cfg.latch[&header]);
            self.is_divergent_loop[header] |= some_stay || self.is_divergent_branch[from];
            self.is_join[to] |= self.is_divergent_loop[header];
        }
    }

    /// An earlier block that always runs for the same lanes as `block`.
    fn inherited_mask(&self, cfg: &Cfg, block: usize, is_waited_at: bool) -> Option<usize> {
        if cfg.latch.contains_key(&block) {
            return (!self.is_divergent_loop[block]).then(|| self.mask_from[cfg.dominator[block]]);
        }
        let mut dominators = std::iter::successors(Some(cfg.dominator[block]), |&d| {
            (d != 0).then(|| cfg.dominator[d])
        });
        let peer = dominators.find(|&dominator| cfg.loop_of[dominator] == cfg.loop_of[block])?;
        if all_paths_reach(cfg, peer, block) {
            return Some(self.mask_from[peer]);
        }
        let source = self.mask_from[cfg.predecessors[block][0]];
        let agree = cfg.predecessors[block].iter().all(|&from| self.mask_from[from] == source);
        (agree && !is_waited_at).then_some(source)
    }
}

/// Whether every lane at `from` gets to `to` in the same round of the loop that holds both.
fn all_paths_reach(cfg: &Cfg, from: usize, to: usize) -> bool {
    let mut reached = BTreeSet::from([from]);
    while let Some(block) = reached.pop_first().filter(|&block| block != to) {
        let successors = &cfg.successors[block];
        if successors.is_empty() || successors.iter().any(|&next| next <= from || next > to) {
            return false;
        }
        reached.extend(successors.iter().filter(|&&next| next > block));
    }
    true
}

/// Tracks, for each place, the later places at which lanes may be waiting when control gets there.
struct Router {
    waiting: std::collections::HashMap<Place, BTreeSet<Place>>,
    waited_at: Vec<bool>,
}

impl Router {
    fn new(blocks: usize) -> Self {
        Self { waiting: Default::default(), waited_at: vec![false; blocks] }
    }

    fn take(&mut self, place: Place) -> BTreeSet<Place> {
        self.waiting.remove(&place).unwrap_or_default()
    }

    fn note_waiting(&mut self, place: Place) {
        self.waited_at[place.block] |= !place.is_loop_end;
    }

    /// Goes to the first of `places`, and leaves lanes waiting at the others.
    fn go(&mut self, mut places: BTreeSet<Place>) -> Next {
        let first = places.pop_first()?;
        places.iter().for_each(|&place| self.note_waiting(place));
        self.waiting.entry(first).or_default().extend(places);
        Some(first)
    }
}
