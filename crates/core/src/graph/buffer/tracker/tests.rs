use super::*;
use Location::{Device, Own};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use std::collections::BTreeSet;

impl User for u32 {
    fn is_finished(&self) -> bool {
        *self >= 1000
    }
}

fn access(
    tracker: &mut Tracker<u32>,
    bytes: Range<usize>,
    at: Location,
    write: bool,
    command: u32,
) -> Vec<u32> {
    let mut after = Vec::new();
    tracker.access(&bytes, at, write, &command, &mut after);
    after.sort_unstable();
    after.dedup();
    after
}

fn fetch(
    tracker: &mut Tracker<u32>,
    bytes: Range<usize>,
    to: Location,
) -> Vec<(Range<usize>, Location, Location)> {
    let mut transfers = Vec::new();
    tracker.fetch(&bytes, to, Some(Own), |transfer| {
        transfers.push((transfer.bytes, transfer.from, transfer.to));
        100 + transfers.len() as u32
    });
    transfers
}

#[test]
fn readers_follow_the_writer_but_not_each_other_and_the_next_writer_follows_all() {
    let tracker = &mut Tracker::new(8, None);
    assert_eq!(access(tracker, 0..8, Own, true, 1), [0u32; 0]);
    assert_eq!(access(tracker, 0..8, Own, false, 2), [1]);
    assert_eq!(access(tracker, 2..4, Own, false, 3), [1]);
    assert_eq!(access(tracker, 4..8, Own, true, 4), [1, 2]);
    assert_eq!(access(tracker, 0..8, Own, true, 5), [1, 2, 3, 4]);
    assert_eq!(tracker.segments.overlapping(&(0..8)).count(), 1);
}

#[test]
fn only_the_bytes_that_are_stale_move_and_only_once() {
    let tracker = &mut Tracker::new(8, Some(Own));
    access(tracker, 2..4, Device(0), true, 1);
    assert_eq!(fetch(tracker, 0..8, Own), [(2..4, Device(0), Own)]);
    assert_eq!(fetch(tracker, 0..8, Own), []);
    assert_eq!(access(tracker, 0..8, Own, false, 2), [101]);
}

#[test]
fn data_goes_from_one_device_to_another_through_the_host() {
    let tracker = &mut Tracker::new(8, None);
    access(tracker, 0..4, Device(0), true, 1);
    assert_eq!(fetch(tracker, 0..8, Device(1)), [(0..4, Device(0), Own), (0..4, Own, Device(1))]);
}

#[test]
fn finished_readers_do_not_pile_up() {
    let tracker = &mut Tracker::new(8, None);
    (1000..9000).for_each(|reader| _ = access(tracker, 0..8, Own, false, reader));
    assert!(tracker.users(&(0..8)).count() < 10);
}

/// A command that has finished or not, as its number says.
#[derive(Clone, Copy)]
struct Node(usize, bool);

impl User for Node {
    fn is_finished(&self) -> bool {
        self.1
    }
}

/// The direct predecessors of each command and each join. The last is the command being ordered.
#[derive(Default)]
struct Edges {
    all: Vec<Vec<usize>>,
    current: Vec<usize>,
}

impl Order<Node> for Edges {
    fn follow(&mut self, other: Node) {
        self.current.push(other.0);
    }

    fn join(&mut self, commands: &mut Vec<Node>) {
        self.all.push(commands.drain(..).map(|command| command.0).collect());
        commands.push(Node(self.all.len() - 1, false));
    }
}

impl Edges {
    fn submit(
        &mut self,
        tracker: &mut Tracker<Node>,
        bytes: Range<usize>,
        write: bool,
        is_finished: bool,
    ) -> usize {
        let own = self.all.len();
        self.all.push(Vec::new());
        tracker.access(&bytes, Own, write, &Node(own, is_finished), self);
        self.all[own] = std::mem::take(&mut self.current);
        own
    }

    fn ancestors(&self, node: usize) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![node]);
        while let Some(next) = pending.pop() {
            pending.extend(self.all[next].iter().filter(|&&other| found.insert(other)));
        }
        found
    }
}

#[test]
fn rows_and_whole_reads_in_any_order_need_few_edges() {
    const ROWS: usize = 2000;
    let row = |index: usize| (index..index + 1, true);
    let (rows, wholes) =
        (|| (0..ROWS).rev().map(row), || std::iter::repeat_n((0..ROWS, false), ROWS));
    let alternating = rows().zip(wholes()).flat_map(|(row, whole)| [row, whole]);
    let orders: [Vec<_>; 3] =
        [rows().chain(wholes()).collect(), wholes().chain(rows()).collect(), alternating.collect()];
    for (accesses, is_finished) in orders.iter().flat_map(|order| [(order, false), (order, true)]) {
        let (mut tracker, mut edges) = (Tracker::new(ROWS, Some(Own)), Edges::default());
        for (bytes, write) in accesses {
            edges.submit(&mut tracker, bytes.clone(), *write, is_finished);
        }
        assert!(edges.all.iter().map(Vec::len).sum::<usize>() < 4 * MANY * ROWS);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]

    #[test]
    fn a_command_follows_just_what_its_conflicts_imply(steps in vec((0..12usize, 0..60usize), 1..200)) {
        let (mut tracker, mut edges) = (Tracker::new(60, Some(Own)), Edges::default());
        let mut model = Vec::<(usize, Range<usize>, bool, BTreeSet<usize>)>::new();
        for (kind, at) in steps {
            let (bytes, write) = match kind {
                0..6 => (at..at + 1, true),
                6..9 => (0..60, false),
                9 => (10..50, false),
                _ => (at..60.min(at + 5), kind == 10),
            };
            let own = edges.submit(&mut tracker, bytes.clone(), write, false);
            let conflicts = model.iter().filter(|old| (write || old.2) && old.1.start < bytes.end && bytes.start < old.1.end);
            let expected: BTreeSet<_> = conflicts.flat_map(|old| old.3.iter().copied().chain([old.0])).collect();
            let found = edges.ancestors(own).into_iter().filter(|node| model.iter().any(|old| old.0 == *node));
            prop_assert_eq!(&found.collect::<BTreeSet<_>>(), &expected);
            model.push((own, bytes, write, expected));
        }
    }
}
