//! What a launch costs and needs: no allocation, no waiter, and on a device no event.

mod fake;

use fake::{Closure, Library, device::DEVICES};
use falx_core::buffer::AccessMode;
use falx_core::command::{Command, Group, Status};
use falx_core::replay::{FinalizeOptions, Graph, GraphOptions};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

/// The number of a kernel that is known to end, and of one that is not.
const BOUNDED: u8 = 1;
const UNBOUNDED: u8 = 2;
const LIMIT: Duration = Duration::from_secs(30);

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A kernel, and the one number that it works on.
struct Counter(Library, Box<Cell<u32>>);

impl Counter {
    fn new(kernel: u8) -> Self {
        let mut library = Library::load(&fake::image("step", kernel, Default::default()));
        library.scratch_bytes = 0;
        Self(library, Box::default())
    }

    fn launch(&self, group: Group<'_>) -> Arc<Command> {
        let closure = Closure { data: [self.1.as_ptr() as usize, 0], ..Closure::default() };
        self.0.launch(group, closure, &[], 1).unwrap()
    }
}

fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < LIMIT);
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_launch_that_one_thread_runs_allocates_nothing() {
    for kernel in [BOUNDED, UNBOUNDED] {
        let (counter, queue) = (Counter::new(kernel), fake::queue(0, true));
        // The first launches allocate, and so does a wait that has to sleep for a worker.
        eventually(|| {
            let before = ALLOCATIONS.get();
            (0..20).for_each(|_| counter.launch(Group::new(&queue)).wait().unwrap());
            ALLOCATIONS.get() == before
        });
    }
}

#[test]
fn only_a_kernel_that_is_known_to_end_runs_inside_its_submission() {
    let (bounded, queue) = (Counter::new(BOUNDED), fake::queue(0, false));
    let events = [(); 8].map(|()| bounded.launch(Group::new(&queue)));
    assert!(events.iter().all(|event| event.status() == Status::Complete));
    assert!(events.windows(2).all(|pair| !Arc::ptr_eq(&pair[0], &pair[1])));

    let (unbounded, log) = (Counter::new(UNBOUNDED), &*Box::leak(Box::default()));
    let closure = Closure { data: [unbounded.1.as_ptr() as usize, 0], log: Some(log), id: 0 };
    // The kernel cannot end while its log is locked.
    let locked = log.lock().unwrap();
    let event = unbounded.0.launch(Group::new(&queue), closure, &[], 1).unwrap();
    drop(locked);
    event.wait().unwrap();
}

#[test]
fn a_command_runs_although_nobody_waits() {
    for device in [0, 1] {
        let (counter, queue) = (Counter::new(UNBOUNDED), fake::queue(device, true));
        // After round trips like these the workers doze, and a stream has no event.
        (0..50).for_each(|_| counter.launch(Group::new(&queue)).wait().unwrap());
        let event = counter.launch(Group::new(&queue));
        eventually(|| event.status() == Status::Complete);
        drop(counter.launch(Group::new(&queue)));
        eventually(|| queue.is_empty());
    }
}

#[test]
fn a_task_is_woken_when_its_command_finishes() {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    let (counter, queue) = (Counter::new(UNBOUNDED), fake::queue(2, true));
    let ((open, gate), (bell, rung)) = (mpsc::channel::<()>(), mpsc::channel());
    fake::task(Group::new(&queue), None, move |_| _ = gate.recv());
    let (event, waker) = (counter.launch(Group::new(&queue)), Waker::from(Arc::new(Bell(bell))));
    assert!(event.wake_when_finished(&waker));
    drop(open);
    rung.recv_timeout(LIMIT).unwrap();
    assert_eq!(counter.1.get(), 2);
    assert!(!event.wake_when_finished(&waker));
}

#[test]
fn a_wait_for_one_command_does_not_include_the_next() {
    let (counter, queue) = (Counter::new(UNBOUNDED), fake::queue(3, true));
    // The completion thread would otherwise move the stream on by asking about it.
    DEVICES[3].is_idle_until_waited_for.store(true, SeqCst);
    let first = counter.launch(Group::new(&queue));
    counter.launch(Group::new(&queue));
    first.wait().unwrap();
    assert_eq!(counter.1.get(), 2);
    queue.wait().unwrap();
    assert_eq!(counter.1.get(), 8);
}

#[test]
fn independent_commands_of_an_out_of_order_queue_go_into_different_streams() {
    let (counters, queue) = ([(); 2].map(|()| Counter::new(UNBOUNDED)), fake::queue(4, false));
    DEVICES[4].is_idle_until_waited_for.store(true, SeqCst);
    let [first, second] = counters.each_ref().map(|counter| counter.launch(Group::new(&queue)));
    second.wait().unwrap();
    assert_eq!([counters[0].1.get(), counters[1].1.get()], [0, 2]);
    first.wait().unwrap();
}

#[test]
fn a_graph_runs_on_a_device_that_has_no_graphs_and_no_addresses() {
    let (library, queue) =
        (Library::load(&fake::image("step", 1, Default::default())), fake::queue(5, false));
    let mut data = [0; 16];
    let buffer = fake::buffer(&mut data);
    buffer.set_write_back(false);
    let options = GraphOptions { allows_buffers: true, ..GraphOptions::default() };
    let graph = Graph::new(None, queue.device, options).unwrap();
    graph.begin_recording(&queue).unwrap();
    for _ in 0..2 {
        let accessors = [fake::access(&buffer, AccessMode::Write)];
        library.launch(Group::new(&queue), Closure::default(), &accessors, 16).unwrap();
    }
    graph.end_recording(None).unwrap();
    let executable = graph.finalize(FinalizeOptions::default()).unwrap();
    for _ in 0..2 {
        let mut group = Group::new(&queue);
        group.run_graph(&executable).unwrap();
        group.submit().unwrap();
    }
    buffer.set_write_back(true);
    drop(buffer);
    assert_eq!(data, [40; 16]);
}

#[test]
fn long_chains_from_two_threads_lose_and_reorder_nothing() {
    let queue = fake::queue(6, true);
    let chains = || {
        let (counter, mut expected) = (Counter::new(UNBOUNDED), 0);
        for length in [40, 700, 1, 300] {
            for _ in 1..length {
                counter.launch(Group::new(&queue));
            }
            counter.launch(Group::new(&queue)).wait().unwrap();
            (0..length).for_each(|_| expected = fake::step(expected, 0, UNBOUNDED.into()));
            assert_eq!(counter.1.get(), expected);
        }
    };
    std::thread::scope(|scope| [(); 2].map(|()| drop(scope.spawn(chains))));
}
