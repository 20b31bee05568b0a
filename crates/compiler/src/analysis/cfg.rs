//! A function's control-flow graph, with its dominators and loops.

use crate::ir::{Block, Value};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// The reachable blocks of a reducible function whose loops each have one latch.
///
/// Blocks are numbered so that every edge but a back edge goes up, each loop is the run of numbers
/// from its header to its latch, and within a loop so is what each block dominates.
pub struct Cfg {
    pub blocks: Vec<Block>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The immediate dominator. The entry has itself.
    pub dominator: Vec<usize>,
    /// The header of the innermost loop that holds each block.
    pub loop_of: Vec<Option<usize>>,
    /// For each header, its latch.
    pub latch: HashMap<usize, usize>,
    number: HashMap<Block, usize>,
}

impl Cfg {
    /// `None` if the function is irreducible, or has a loop with several latches.
    pub fn new(function: Value) -> Option<Self> {
        let rough = Self::numbered(reverse_postorder(function.entry()))?;
        Self::numbered(rough.compact_order())
    }

    pub fn number(&self, block: Block) -> Option<usize> {
        self.number.get(&block).copied()
    }

    /// The headers of the loops around a block, from the inside out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        let outer = |&header: &usize| self.loop_of[self.dominator[header]].filter(|_| header != 0);
        std::iter::successors(self.loop_of[block], outer)
    }

    /// Analyses blocks that are in a topological order, back edges aside.
    fn numbered(blocks: Vec<Block>) -> Option<Self> {
        let number: HashMap<_, _> = blocks.iter().zip(0..).map(|(&block, n)| (block, n)).collect();
        let numbers = |block: &Block| block.successors().iter().map(|next| number[next]).collect();
        let successors: Vec<Vec<usize>> = blocks.iter().map(numbers).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        let mut latch = HashMap::new();
        for (from, targets) in successors.iter().enumerate() {
            for &to in targets {
                predecessors[to].push(from);
                if to <= from && latch.insert(to, from).is_some_and(|other| other != from) {
                    return None;
                }
            }
        }

        let mut dominator = vec![0; blocks.len()];
        for block in 1..blocks.len() {
            let forward = predecessors[block].iter().copied().filter(|&from| from < block);
            dominator[block] = forward.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (dominator[a.max(b)], a.min(b));
                }
                a
            })?;
        }

        // Outer loops come first, so inner ones overwrite them.
        let mut loop_of = vec![None; blocks.len()];
        for header in (0..blocks.len()).filter(|header| latch.contains_key(header)) {
            loop_of[header] = Some(header);
            let mut pending = vec![latch[&header]];
            while let Some(block) = pending.pop() {
                if block < header {
                    return None;
                }
                if loop_of[block].replace(header) != Some(header) {
                    pending.extend(&predecessors[block]);
                }
            }
        }
        Some(Self { blocks, successors, predecessors, dominator, loop_of, latch, number })
    }

    /// A preorder of the dominator tree, in which a loop's exits follow the whole loop.
    fn compact_order(&self) -> Vec<Block> {
        let mut within = vec![Vec::new(); self.blocks.len()];
        let mut after = within.clone();
        for block in 1..self.blocks.len() {
            let parent = self.dominator[block];
            let is_left = |header: &usize| self.loops_around(block).all(|other| other != *header);
            match self.loops_around(parent).take_while(is_left).last() {
                Some(outermost) => after[outermost].push(block),
                None => within[parent].push(block),
            }
        }
        let mut order = Vec::new();
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            order.push(self.blocks[block]);
            pending.extend(within[block].iter().chain(&after[block]).rev());
        }
        order
    }
}

/// The blocks that `entry` reaches, each after those that dominate it.
pub fn reverse_postorder(entry: Block) -> Vec<Block> {
    let mut order = Vec::new();
    let mut seen = HashSet::from([entry]);
    let mut path = vec![(entry, entry.successors())];
    while let Some((block, unvisited)) = path.last_mut() {
        match unvisited.pop() {
            Some(next) if seen.insert(next) => path.push((next, next.successors())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// All that can be reached from `starts` by steps of `next`, they included, in depth-first order.
pub fn reach<T: Copy + Eq + Hash, Next: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> Next,
) -> Vec<T> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut pending: Vec<_> = starts.into_iter().collect();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            order.push(node);
            pending.extend(next(node));
        }
    }
    order
}
