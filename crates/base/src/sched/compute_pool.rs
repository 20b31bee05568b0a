//! The threads that compute, and how work reaches them.
//!
//! Each thread is a numbered *worker*, and gets two kinds of duty. A *task* is for any one thread,
//! and waits in a queue that only one idle thread, the *poller*, watches. An *invitation* to a job
//! goes to a particular worker, and spreads from worker to worker as a tree. So a job for a hundred
//! threads meets no lock or counter that they all share.
//!
//! Threads start on demand, spin briefly when they run out of work, sleep, and in the end
//! leave. A poller that a submitter keeps beating to its tasks *dozes*: nobody pays to wake
//! it, and it looks at the queue only now and then.

use super::{LINGER, Padded, Start};
use crate::sync::{
    AtomicBool, AtomicU64, AtomicUsize, Condvar, Mutex, Ordering, SpinLock, fence, spin_until,
};
use std::{collections::VecDeque, ops::Range, time::Duration};

/// How long a poller stays away when the tasks that it meets are not worth handing over.
const DOZE: Duration = Duration::from_micros(100);
const RETRACTIONS_BEFORE_DOZING: u64 = 4;
/// The poller's long pause lets a thread that submits and then waits get to its command first.
const POLLS_PER_LOOK: u32 = 32;
/// How many workers a thread invites one by one. It has half of any more invited by another thread.
const FAN_OUT: usize = 8;

/// Work that several threads share.
pub trait Job: Clone {
    /// Whether it is too late to take part.
    fn is_over(&self) -> bool;
}

/// What a thread is to do.
pub enum Duty<T, J> {
    Run(T),
    Help(J),
}

/// A pool. Its owner starts the threads that it asks for, and has each call [`ComputePool::arrive`] and
/// then [`ComputePool::next`].
pub struct ComputePool<T, J> {
    workers: Box<[Padded<Worker<J>>]>,
    tasks: Padded<SpinLock<VecDeque<T>>>,
    /// The length of the queue, and how many tasks it has had. Both change under its lock.
    queued: AtomicUsize,
    pushed: AtomicU64,
    has_poller: Padded<AtomicBool>,
    is_stopped: AtomicBool,
}

struct Worker<J> {
    mailbox: Mutex<Mailbox<J>>,
    wake: Condvar,
    /// Whether its thread is to look for a duty. Both flags change under the mailbox's lock.
    is_called: AtomicBool,
    is_busy: AtomicBool,
}

struct Mailbox<J> {
    presence: Presence,
    /// Each with the workers that this thread is to invite in turn.
    invitations: VecDeque<(J, Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Absent,
    Starting,
    Awake,
    Asleep,
}

impl<J> Worker<J> {
    /// Leaves something in the mailbox, and gets the thread's attention. `leave` is told whether the
    /// thread is free, and so is the caller.
    fn call(&self, start: &mut Start, leave: impl FnOnce(&mut Mailbox<J>, bool)) -> bool {
        let mut mailbox = self.mailbox.lock().unwrap();
        let is_free = !self.is_busy.load(Ordering::Relaxed);
        leave(&mut mailbox, is_free);
        self.is_called.store(true, Ordering::Relaxed);
        match mailbox.presence {
            Presence::Absent => (mailbox.presence, start.0) = (Presence::Starting, start.0 + 1),
            Presence::Asleep => {
                mailbox.presence = Presence::Awake;
                drop(mailbox);
                self.wake.notify_one();
            }
            Presence::Starting | Presence::Awake => {}
        }
        is_free
    }

    /// Sleeps until it is called, but for no longer than `limit`; it may return early. If nothing has
    /// called it by then, it is left `at_limit`. Returns whether it is still there.
    fn sleep(&self, limit: Duration, at_limit: Presence) -> bool {
        let mut mailbox = self.mailbox.lock().unwrap();
        if !self.is_called.load(Ordering::Relaxed) {
            mailbox.presence = Presence::Asleep;
            let slept;
            (mailbox, slept) = self.wake.wait_timeout(mailbox, limit).unwrap();
            let is_unwanted = slept.timed_out() && mailbox.presence == Presence::Asleep;
            mailbox.presence = if is_unwanted { at_limit } else { Presence::Awake };
        }
        mailbox.presence == Presence::Awake
    }
}

impl<T, J: Job> ComputePool<T, J> {
    pub fn new(width: usize) -> Self {
        let worker = |_| {
            Padded(Worker {
                mailbox: Mutex::new(Mailbox {
                    presence: Presence::Absent,
                    invitations: VecDeque::new(),
                }),
                wake: Condvar::new(),
                is_called: AtomicBool::new(false),
                is_busy: AtomicBool::new(false),
            })
        };
        Self {
            workers: (0..width).map(worker).collect(),
            tasks: Padded(SpinLock::new(VecDeque::new())),
            queued: AtomicUsize::new(0),
            pushed: AtomicU64::new(0),
            has_poller: Padded(AtomicBool::new(false)),
            is_stopped: AtomicBool::new(false),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queued.load(Ordering::Relaxed) == 0
    }

    fn change_tasks<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut tasks = self.tasks.lock();
        let result = change(&mut tasks);
        self.queued.store(tasks.len(), Ordering::Relaxed);
        result
    }

    /// Queues a task.
    pub fn push(&self, task: T) -> Start {
        self.change_tasks(|tasks| {
            tasks.push_back(task);
            self.pushed.store(self.pushed.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        });
        self.staff()
    }

    /// Takes back the newest task if it is `unwanted`, so that no thread wakes up for it.
    pub fn retract(&self, unwanted: impl FnOnce(&T) -> bool) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        self.change_tasks(|tasks| tasks.back().is_some_and(unwanted).then(|| tasks.pop_back()))?
    }

    /// Sees to it that a queued task is noticed. A busy thread looks when it is done.
    fn staff(&self) -> Start {
        let mut start = Start(0);
        // It pairs with the fences of threads that become idle, or stop being the poller.
        fence(Ordering::SeqCst);
        if !self.is_empty() && !self.has_poller.load(Ordering::Relaxed) {
            let mut free =
                self.workers.iter().filter(|worker| !worker.is_busy.load(Ordering::Relaxed));
            free.any(|worker| worker.call(&mut start, |_, _| {}));
        }
        start
    }

    /// Invites the threads in `workers` to a job. A busy one comes when it is done.
    pub fn invite(&self, job: &J, mut workers: Range<usize>) -> Start {
        let mut start = Start(0);
        while !workers.is_empty() && !job.is_over() {
            let upper = if workers.len() > FAN_OUT { workers.len() / 2 } else { 1 };
            let head = workers.end - upper;
            let rest = head + 1..workers.end;
            let delegated = self.workers[head].call(&mut start, |mailbox, is_free| {
                mailbox.invitations.retain(|(earlier, _)| !earlier.is_over());
                mailbox
                    .invitations
                    .push_back((job.clone(), if is_free { rest.clone() } else { 0..0 }));
            });
            if !delegated {
                start.0 += self.invite(job, rest).0;
            }
            workers.end = head;
        }
        start
    }

    fn settle_one_start(&self, presence: Presence) -> usize {
        // Others settle workers meanwhile, so the one that is left may be one that has been passed.
        let settles = |&worker: &usize| {
            let mut mailbox = self.workers[worker].mailbox.lock().unwrap();
            let is_starting = mailbox.presence == Presence::Starting;
            if is_starting {
                mailbox.presence = presence;
            }
            is_starting
        };
        (0..self.workers.len()).cycle().find(settles).expect("a pool has workers")
    }

    /// Gives a new thread its number.
    pub fn arrive(&self) -> usize {
        self.settle_one_start(Presence::Awake)
    }

    /// Says that a thread could not be started.
    pub fn not_started(&self) {
        self.settle_one_start(Presence::Absent);
    }

    /// Has every thread end as soon as it is idle.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.workers.iter().for_each(|worker| _ = worker.call(&mut Start(0), |_, _| {}));
    }

    /// Waits for a duty; `None` tells the calling thread to end. A thread `dozes` after a task
    /// that was hardly worth handing over, because following a submitter that closely slows both of
    /// them several times over.
    pub fn next(&self, number: usize, mut dozes: bool) -> Option<(Duty<T, J>, Start)> {
        let worker = &self.workers[number];
        let pushed = || self.pushed.load(Ordering::Relaxed);
        let (mut is_poller, mut pushed_before) = (false, pushed());
        loop {
            let mut mailbox = worker.mailbox.lock().unwrap();
            worker.is_called.store(false, Ordering::Relaxed);
            let invitation = mailbox.invitations.pop_front();
            let task = (invitation.is_none()
                && self.queued.load(Ordering::Relaxed) > usize::from(dozes))
            .then(|| self.change_tasks(VecDeque::pop_front));
            let duty = (invitation.map(|(job, workers)| (Duty::Help(job), workers)))
                .or(task.flatten().map(|task| (Duty::Run(task), 0..0)));
            worker.is_busy.store(duty.is_some(), Ordering::Relaxed);
            drop(mailbox);
            if let Some((duty, workers)) = duty {
                if is_poller {
                    self.has_poller.store(false, Ordering::Relaxed);
                }
                let invited =
                    if let Duty::Help(job) = &duty { self.invite(job, workers).0 } else { 0 };
                return Some((duty, Start(invited + self.staff().0)));
            } else if self.is_stopped.load(Ordering::Relaxed) {
                return None;
            }

            is_poller = is_poller
                || !self.has_poller.load(Ordering::Relaxed)
                    && !self.has_poller.swap(true, Ordering::Relaxed);
            let is_beaten = pushed() - pushed_before >= RETRACTIONS_BEFORE_DOZING;
            if (std::mem::take(&mut dozes) || is_beaten) && is_poller {
                pushed_before = pushed();
                worker.sleep(DOZE, Presence::Awake);
                continue;
            }

            let (pushed_earlier, mut polls) = (pushed(), 0);
            let has_news = || {
                polls += 1;
                worker.is_called.load(Ordering::Relaxed)
                    || is_poller && polls % POLLS_PER_LOOK == 1 && !self.is_empty()
            };
            if spin_until(2, has_news) || is_poller && pushed() != pushed_earlier {
                continue;
            }
            if std::mem::take(&mut is_poller) {
                self.has_poller.store(false, Ordering::Relaxed);
            }
            fence(Ordering::SeqCst);
            if self.is_empty() {
                if !worker.sleep(LINGER, Presence::Absent) {
                    return None;
                }
                pushed_before = pushed();
            }
        }
    }
}
