//! Models the scheduler's building blocks under every interleaving that `loom` can tell apart.
//!
//! The real `node` and `sched` are compiled again here, over a `sync` module made of loom's types.

extern crate self as falx_base;

#[path = "../src/exec/node.rs"]
#[allow(dead_code, reason = "the models need only part of it")]
mod node;
#[path = "../../base/src/sched/mod.rs"]
#[allow(dead_code, reason = "the models need only part of it")]
mod sched;

mod sync {
    pub use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering, fence};
    pub use loom::sync::{Condvar, Mutex};
    pub use loom::thread::yield_now as nap;
    pub use std::sync::Arc;

    pub struct SpinLock<T>(Mutex<T>);

    impl<T> SpinLock<T> {
        pub fn new(value: T) -> Self {
            Self(Mutex::new(value))
        }

        pub fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }

    pub fn spin_until(_pauses: u32, mut done: impl FnMut() -> bool) -> bool {
        done()
    }
}

use loom::{cell::UnsafeCell, thread};
use node::{Node, Nodes, Stage, Until};
use sched::Start;
use sched::compute_pool::{ComputePool, Duty, Job};
use sched::gate::{Epoch, Gate};
use sched::split::Split;
use sched::task_pool::TaskPool;
use std::time::Duration;
use sync::{Arc, AtomicUsize, Ordering};

/// Explores the schedules with up to this many preemptions.
fn model(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(body);
}

/// Plain data. Loom fails the model if two threads touch it without being ordered.
#[derive(Default)]
struct Data(UnsafeCell<u32>);

// SAFETY: loom checks every access.
unsafe impl Sync for Data {}

impl Data {
    fn set(&self, value: u32) {
        // SAFETY: as above.
        self.0.with_mut(|data| unsafe { *data = value });
    }

    fn get(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|data| unsafe { *data })
    }
}

/// Loom's timeouts never expire, so a lost wake-up shows as a deadlock.
fn wait<T>(node: &Node<T>) {
    while let Some(signal) = node.signal() {
        signal.wait(Duration::MAX);
    }
}

fn finish<T>(node: &Node<T>) -> Nodes<T> {
    let mut ready = Nodes::new();
    node.finish(&mut ready);
    ready
}

type Task = Arc<Node<Data>>;

impl Job for Task {
    fn is_over(&self) -> bool {
        false
    }
}

fn task() -> Task {
    let node = Node::new(Data::default());
    node.arm();
    node
}

fn perform(node: &Task) {
    if node.claim() {
        node.set(node.get() + 1);
        finish(node);
    }
}

fn expect_done_once(node: &Task) {
    wait(node);
    assert_eq!(node.get(), 1);
}

/// Starts the threads that a pool asks for. The task `None` occupies a thread for good.
fn staff_task_pool(pool: &Arc<TaskPool<Option<Task>>>, Start(count): Start) {
    for _ in 0..count {
        let pool = pool.clone();
        thread::spawn(move || {
            let mut has_served = false;
            while let Some((task, more)) = pool.next(std::mem::replace(&mut has_served, true)) {
                staff_task_pool(&pool, more);
                let Some(node) = task else { return };
                perform(&node);
            }
        });
    }
}

/// The same for a pool.
fn staff_compute_pool(pool: &Arc<ComputePool<Option<Task>, Task>>, Start(count): Start) {
    for _ in 0..count {
        let pool = pool.clone();
        thread::spawn(move || {
            let worker = pool.arrive();
            while let Some((duty, more)) = pool.next(worker, false) {
                staff_compute_pool(&pool, more);
                let (Duty::Run(Some(node)) | Duty::Help(node)) = duty else { return };
                perform(&node);
            }
        });
    }
}

#[test]
fn a_worker_of_a_pool_that_is_falling_asleep_misses_no_task() {
    model(3, || {
        let pool = Arc::new(TaskPool::new(2));
        for node in [task(), task()] {
            staff_task_pool(&pool, pool.push(Some(node.clone())));
            expect_done_once(&node);
        }
        pool.stop();
    });
}

#[test]
fn a_poller_that_is_falling_asleep_misses_no_task() {
    model(2, || {
        let pool = Arc::new(ComputePool::new(1));
        for node in [task(), task()] {
            staff_compute_pool(&pool, pool.push(Some(node.clone())));
            expect_done_once(&node);
        }
        pool.stop();
    });
}

#[test]
fn an_invitation_reaches_its_worker_and_ends_a_doze() {
    model(3, || {
        let pool = Arc::new(ComputePool::<(), Task>::new(2));
        assert_eq!(pool.invite(&task(), 1..2).0, 1);
        assert_eq!(pool.arrive(), 1);
        assert!(pool.next(1, false).is_some());
        let worker = thread::spawn({
            let pool = pool.clone();
            move || matches!(pool.next(1, true), Some((Duty::Help(_), _)))
        });
        assert_eq!(pool.invite(&task(), 1..2).0, 0);
        assert!(worker.join().unwrap());
    });
}

#[test]
fn a_command_runs_once_when_its_waiter_races_a_worker_for_it() {
    model(3, || {
        let (pool, node) = (Arc::new(ComputePool::new(1)), task());
        staff_compute_pool(&pool, pool.push(Some(node.clone())));
        pool.retract(|_| true);
        perform(&node);
        expect_done_once(&node);
        pool.stop();
    });
}

#[test]
fn a_task_never_waits_for_a_busy_thread_while_another_is_free() {
    model(2, || {
        let (pool, node) = (Arc::new(ComputePool::new(2)), task());
        staff_compute_pool(&pool, pool.push(None));
        staff_compute_pool(&pool, pool.push(Some(node.clone())));
        expect_done_once(&node);
        pool.stop();
    });
}

#[test]
fn a_pool_serves_as_many_tasks_at_once_as_it_is_wide() {
    model(2, || {
        let (pool, node) = (Arc::new(TaskPool::new(2)), task());
        staff_task_pool(&pool, pool.push(None));
        staff_task_pool(&pool, pool.push(Some(node.clone())));
        expect_done_once(&node);
        pool.stop();
    });
}

#[test]
fn a_command_becomes_ready_once_and_sees_what_both_predecessors_wrote() {
    model(3, || {
        let predecessors = [(); 2].map(|()| Node::new(Data::default()));
        let successor = Node::new(Data::default());
        let run = {
            let (predecessors, successor) = (predecessors.clone(), successor.clone());
            move || {
                assert!(successor.claim());
                successor.set(predecessors.iter().map(|node| node.get()).sum());
                finish(&successor);
            }
        };
        for node in predecessors.clone() {
            let run = run.clone();
            thread::spawn(move || {
                node.set(21);
                finish(&node).iter().for_each(|_| run());
            });
        }
        predecessors.iter().for_each(|node| node.precede(&successor, Until::Finished));
        if successor.arm() {
            run();
        }
        wait(&successor);
        assert_eq!(successor.get(), 42);
    });
}

#[test]
fn issuing_frees_only_the_successors_on_the_same_device() {
    model(3, || {
        let [first, on_device, on_host] = [(); 3].map(|()| Node::new(()));
        let issuer = thread::spawn({
            let first = first.clone();
            move || {
                let mut ready = Nodes::new();
                first.issue(&mut ready);
                ready.len()
            }
        });
        first.precede(&on_device, Until::Issued);
        first.precede(&on_host, Until::Finished);
        let freed = usize::from(on_device.arm()) + usize::from(on_host.arm());
        assert_eq!(freed + issuer.join().unwrap(), 1);
        assert_eq!((on_device.stage(), on_host.stage()), (Stage::Ready, Stage::Waiting));
        assert_eq!(finish(&first).len(), 1);
    });
}

#[test]
fn one_thread_ends_a_split_and_sees_every_part_done_once() {
    model(3, || {
        let shared = Arc::new((Split::new(0..3, 1, 2), [(); 3].map(|()| Data::default())));
        let join = move |thread| {
            let (split, parts) = &*shared;
            let mark = |part: u64| parts[part as usize].set(parts[part as usize].get() + 1);
            let last = split.join(thread, |range| range.for_each(mark));
            assert!(!last || parts.iter().all(|part| part.get() == 1));
            usize::from(last)
        };
        let other = thread::spawn({
            let join = join.clone();
            move || join(usize::MAX)
        });
        assert_eq!(join(0) + other.join().unwrap(), 1);
    });
}

#[test]
fn shutdown_never_overlaps_a_call_and_admits_no_late_one() {
    model(3, || {
        let shared = Arc::new((Gate::new(), Data::default(), AtomicUsize::new(0)));
        let caller = thread::spawn({
            let shared = shared.clone();
            move || {
                let (gate, destroyed, calls) = &*shared;
                for _ in 0..2 {
                    if let Some(_entered) = gate.enter(Epoch::default()) {
                        assert_eq!(destroyed.get(), 0);
                        calls.fetch_add(1, Ordering::Relaxed);
                    }
                }
            }
        });
        let (gate, destroyed, calls) = &*shared;
        assert!(gate.close());
        gate.wait_until_empty(|| true);
        destroyed.set(1);
        let before = calls.load(Ordering::Relaxed);
        gate.reopen();
        caller.join().unwrap();
        assert_eq!(calls.load(Ordering::Relaxed), before);
        assert!(gate.enter(gate.epoch()).is_some());
    });
}
