//! Random command graphs from several threads, against a sequential model.

mod fake;

use fake::{Closure, Library};
use falx_core::buffer::{AccessMode, Accessor, Part, Target};
use falx_core::command::{Command, Group};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use std::ops::Range;
use std::sync::{Arc, Mutex};

const BLOCK: usize = 16;
const BUFFERS: usize = 3;
const THREADS: usize = 3;
/// The device of each queue, and whether it is in order.
const QUEUES: [(usize, bool); 5] = [(0, false), (0, true), (1, false), (1, true), (2, false)];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Kernel,
    HostTask,
    HostAccessor,
}

/// Updates part of one buffer from part of the next.
#[derive(Clone, Debug)]
struct Op {
    kind: Kind,
    queue: usize,
    buffer: usize,
    blocks: usize,
    /// The first block of the target and of the source.
    starts: [usize; 2],
    /// Whether it depends on the event of the thread's previous command.
    chained: bool,
    waited: bool,
}

impl Op {
    /// The buffer and the elements of the target, and of the source if it has one.
    fn operands(&self) -> Vec<(usize, Range<usize>)> {
        let operand = |side: usize| {
            let start = self.starts[side] % (5 - self.blocks) * BLOCK;
            ((self.buffer + side) % BUFFERS, start..start + self.blocks * BLOCK)
        };
        (0..if self.kind == Kind::HostAccessor { 1 } else { 2 }).map(operand).collect()
    }

    /// Whether it must run after an `earlier` one of the same thread, because of data or a queue.
    fn follows(&self, earlier: &Self) -> bool {
        let overlap = |a: &(usize, Range<usize>), b: &(usize, Range<usize>)| {
            a.0 == b.0 && a.1.start < b.1.end && b.1.start < a.1.end
        };
        let writes_to =
            |a: &Self, b: &Self| b.operands().iter().any(|other| overlap(&a.operands()[0], other));
        let queued = self.kind != Kind::HostAccessor && earlier.kind != Kind::HostAccessor;
        earlier.waited
            || writes_to(self, earlier)
            || writes_to(earlier, self)
            || (queued && self.queue == earlier.queue && QUEUES[self.queue].1)
    }
}

fn op() -> impl Strategy<Value = Op> {
    let kind = prop_oneof![6 => Just(Kind::Kernel), 2 => Just(Kind::HostTask), 1 => Just(Kind::HostAccessor)];
    (
        kind,
        0..QUEUES.len(),
        0..BUFFERS,
        1..5usize,
        [0..4usize, 0..4usize],
        prop::bool::weighted(0.3),
        prop::bool::weighted(0.05),
    )
        .prop_map(|(kind, queue, buffer, blocks, starts, chained, waited)| Op {
            kind,
            queue,
            buffer,
            blocks,
            starts,
            chained,
            waited,
        })
}

/// Runs the operations, thread `t` taking every one whose index is `t` modulo [`THREADS`]. Returns
/// the order in which they ran.
fn execute(ops: &[Op], data: &mut [Vec<u32>]) -> Vec<usize> {
    let log: &'static Mutex<Vec<usize>> = Box::leak(Box::default());
    let library = Library::load(&fake::image("step", 1, Default::default()));
    let queues = QUEUES.map(|(device, in_order)| fake::queue(device, in_order));
    let buffers: Vec<_> = data.iter_mut().map(|data| fake::buffer(data)).collect();
    let view = |(buffer, elements): (usize, Range<usize>)| {
        buffers[buffer]
            .sub_buffer(Part { offset: [elements.start, 0, 0], range: [elements.len(), 1, 1] })
            .unwrap()
    };
    let submit = |id: usize, op: &Op, previous: Option<Arc<Command>>| {
        let views: Vec<_> = op.operands().into_iter().map(view).collect();
        let (closure, items) =
            (Closure { log: Some(log), id, ..Closure::default() }, op.blocks * BLOCK);
        if op.kind == Kind::HostAccessor {
            let accessor = Accessor::new(&views[0], None, AccessMode::Write, Target::Host).unwrap();
            Closure { data: [accessor.address().unwrap(), 0], ..closure }.run(0..items, 1);
            return None;
        }
        let accessors =
            [fake::access(&views[0], AccessMode::Write), fake::access(&views[1], AccessMode::Read)];
        let mut group = Group::new(&queues[op.queue]);
        previous.into_iter().filter(|_| op.chained).for_each(|event| group.depend(event));
        if op.kind == Kind::Kernel {
            return Some(library.launch(group, closure, &accessors, items).unwrap());
        }
        closure.capture(&mut group, &accessors).unwrap();
        // SAFETY: the task is given the closure that has just been captured.
        Some(fake::task(group, None, move |closure| unsafe {
            (*closure.cast::<Closure>()).run(0..items, 1)
        }))
    };
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || {
                let mut previous = None;
                for (id, op) in ops.iter().enumerate().skip(thread).step_by(THREADS) {
                    previous = submit(id, op, previous);
                    previous.iter().filter(|_| op.waited).for_each(|event| event.wait().unwrap());
                }
            });
        }
    });
    // Only the write-back waits for the commands.
    drop(buffers);
    assert!(queues.iter().all(|queue| queue.take_errors().is_none()));
    std::mem::take(&mut log.lock().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2020), cases: 150, ..Default::default() })]

    #[test]
    fn the_result_is_that_of_one_sequential_order_that_keeps_every_dependency(ops in vec(op(), 1..90)) {
        let mut model: Vec<Vec<u32>> = (0..BUFFERS as u32).map(|b| (0..4 * BLOCK as u32).map(|i| 100 * b + i).collect()).collect();
        let mut data = model.clone();
        let order = execute(&ops, &mut data);

        let mut ran = vec![false; ops.len()];
        for &id in &order {
            let op = &ops[id];
            for earlier in (id % THREADS..id).step_by(THREADS) {
                let chained = op.chained && op.kind != Kind::HostAccessor && earlier + THREADS == id;
                prop_assert!(ran[earlier] || !(chained || op.follows(&ops[earlier])), "{id} ran before {earlier}");
            }
            prop_assert!(!std::mem::replace(&mut ran[id], true), "{id} ran twice");
            let operands = op.operands();
            for (step, i) in operands[0].1.clone().enumerate() {
                let source = operands.get(1).map_or(0, |(buffer, elements)| model[*buffer][elements.start + step]);
                model[op.buffer][i] = fake::step(model[op.buffer][i], source, 1);
            }
        }
        prop_assert_eq!(order.len(), ops.len());
        prop_assert_eq!(data, model);
    }
}

#[test]
fn a_long_chain_is_released_without_recursion() {
    let queue = fake::queue(0, true);
    let mut data = [0];
    let buffer = fake::buffer(&mut data);
    let hold = Accessor::new(&buffer, None, AccessMode::Write, Target::Host).unwrap();
    let mut first = Group::new(&queue);
    first.require(&fake::access(&buffer, AccessMode::Read)).unwrap();
    first.submit().unwrap();
    (0..200_000).for_each(|_| _ = Group::new(&queue).submit().unwrap());
    assert!(!queue.is_empty());
    drop(hold);
    assert!(queue.is_empty());
}
