//! The threads that compute, and how work reaches them.
//!
//! Each thread has a numbered *seat*, and gets two kinds of duty. A *ticket* is for any one thread,
//! and waits in a queue that only one idle thread, the *lookout*, watches. An *invitation* to a job
//! goes to a particular seat, and spreads from seat to seat as a tree. So a job for a hundred
//! threads meets no lock or counter that they all share.
//!
//! Threads start on demand, spin briefly when they run out of work, sleep, and in the end
//! leave. A lookout that a submitter keeps beating to its tickets *dozes*: nobody pays to wake
//! it, and it looks at the queue only now and then.

use super::{LINGER, Padded, Start};
use crate::sync::{AtomicBool, AtomicU64, AtomicUsize, Condvar, Latch, Mutex, Ordering};
use crate::sync::{fence, spin_until};
use std::{collections::VecDeque, ops::Range, time::Duration};

/// How long a lookout stays away when the tickets that it meets are not worth handing over.
const DOZE: Duration = Duration::from_micros(100);
const RETRACTIONS_BEFORE_DOZING: u64 = 4;
/// The lookout's long pause lets a thread that submits and then waits get to its command first.
const POLLS_PER_LOOK: u32 = 32;
/// How many seats a thread invites one by one. It has half of any more invited by another thread.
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

/// A crew. Its owner starts the threads that it asks for, and has each call [`Crew::arrive`] and
/// then [`Crew::next`].
pub struct Crew<T, J> {
    seats: Box<[Padded<Seat<J>>]>,
    tickets: Padded<Latch<VecDeque<T>>>,
    /// The length of the queue, and how many tickets it has had. Both change under its latch.
    queued: AtomicUsize,
    pushed: AtomicU64,
    has_lookout: Padded<AtomicBool>,
    is_stopped: AtomicBool,
}

struct Seat<J> {
    desk: Mutex<Desk<J>>,
    wake: Condvar,
    /// Whether its thread is to look for a duty. Both flags change under the desk's lock.
    is_called: AtomicBool,
    is_busy: AtomicBool,
}

struct Desk<J> {
    presence: Presence,
    /// Each with the seats that this thread is to invite in turn.
    invitations: VecDeque<(J, Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Absent,
    Starting,
    Awake,
    Asleep,
}

impl<J> Seat<J> {
    /// Leaves something on the desk, and gets the thread's attention. `leave` is told whether the
    /// thread is free, and so is the caller.
    fn call(&self, start: &mut Start, leave: impl FnOnce(&mut Desk<J>, bool)) -> bool {
        let mut desk = self.desk.lock().unwrap();
        let is_free = !self.is_busy.load(Ordering::Relaxed);
        leave(&mut desk, is_free);
        self.is_called.store(true, Ordering::Relaxed);
        match desk.presence {
            Presence::Absent => (desk.presence, start.0) = (Presence::Starting, start.0 + 1),
            Presence::Asleep => {
                desk.presence = Presence::Awake;
                drop(desk);
                self.wake.notify_one();
            }
            Presence::Starting | Presence::Awake => {}
        }
        is_free
    }

    /// Sleeps until it is called, but for no longer than `limit`; it may return early. If nothing has
    /// called it by then, it is left `at_limit`. Returns whether it is still there.
    fn sleep(&self, limit: Duration, at_limit: Presence) -> bool {
        let mut desk = self.desk.lock().unwrap();
        if !self.is_called.load(Ordering::Relaxed) {
            desk.presence = Presence::Asleep;
            let slept;
            (desk, slept) = self.wake.wait_timeout(desk, limit).unwrap();
            let is_unwanted = slept.timed_out() && desk.presence == Presence::Asleep;
            desk.presence = if is_unwanted { at_limit } else { Presence::Awake };
        }
        desk.presence == Presence::Awake
    }
}

impl<T, J: Job> Crew<T, J> {
    pub fn new(width: usize) -> Self {
        let seat = |_| {
            Padded(Seat {
                desk: Mutex::new(Desk { presence: Presence::Absent, invitations: VecDeque::new() }),
                wake: Condvar::new(),
                is_called: AtomicBool::new(false),
                is_busy: AtomicBool::new(false),
            })
        };
        Self {
            seats: (0..width).map(seat).collect(),
            tickets: Padded(Latch::new(VecDeque::new())),
            queued: AtomicUsize::new(0),
            pushed: AtomicU64::new(0),
            has_lookout: Padded(AtomicBool::new(false)),
            is_stopped: AtomicBool::new(false),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queued.load(Ordering::Relaxed) == 0
    }

    fn change_tickets<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut tickets = self.tickets.lock();
        let result = change(&mut tickets);
        self.queued.store(tickets.len(), Ordering::Relaxed);
        result
    }

    /// Queues a ticket.
    pub fn push(&self, ticket: T) -> Start {
        self.change_tickets(|tickets| {
            tickets.push_back(ticket);
            self.pushed.store(self.pushed.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        });
        self.staff()
    }

    /// Takes back the newest ticket if it is `unwanted`, so that no thread wakes up for it.
    pub fn retract(&self, unwanted: impl FnOnce(&T) -> bool) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        self.change_tickets(|tickets| {
            tickets.back().is_some_and(unwanted).then(|| tickets.pop_back())
        })?
    }

    /// Sees to it that a queued ticket is noticed. A busy thread looks when it is done.
    fn staff(&self) -> Start {
        let mut start = Start(0);
        // It pairs with the fences of threads that become idle, or stop being the lookout.
        fence(Ordering::SeqCst);
        if !self.is_empty() && !self.has_lookout.load(Ordering::Relaxed) {
            let mut free = self.seats.iter().filter(|seat| !seat.is_busy.load(Ordering::Relaxed));
            free.any(|seat| seat.call(&mut start, |_, _| {}));
        }
        start
    }

    /// Invites the threads in `seats` to a job. A busy one comes when it is done.
    pub fn invite(&self, job: &J, mut seats: Range<usize>) -> Start {
        let mut start = Start(0);
        while !seats.is_empty() && !job.is_over() {
            let upper = if seats.len() > FAN_OUT { seats.len() / 2 } else { 1 };
            let head = seats.end - upper;
            let rest = head + 1..seats.end;
            let delegated = self.seats[head].call(&mut start, |desk, is_free| {
                desk.invitations.retain(|(earlier, _)| !earlier.is_over());
                desk.invitations
                    .push_back((job.clone(), if is_free { rest.clone() } else { 0..0 }));
            });
            if !delegated {
                start.0 += self.invite(job, rest).0;
            }
            seats.end = head;
        }
        start
    }

    fn settle_one_start(&self, presence: Presence) -> usize {
        // Others settle seats meanwhile, so the one that is left may be one that has been passed.
        let settles = |&seat: &usize| {
            let mut desk = self.seats[seat].desk.lock().unwrap();
            let is_starting = desk.presence == Presence::Starting;
            if is_starting {
                desk.presence = presence;
            }
            is_starting
        };
        (0..self.seats.len()).cycle().find(settles).expect("a crew has seats")
    }

    /// Gives a new thread its seat.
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
        self.seats.iter().for_each(|seat| _ = seat.call(&mut Start(0), |_, _| {}));
    }

    /// Waits for a duty; `None` tells the calling thread to end. A thread `dozes` after a ticket
    /// that was hardly worth handing over, because following a submitter that closely slows both of
    /// them several times over.
    pub fn next(&self, number: usize, mut dozes: bool) -> Option<(Duty<T, J>, Start)> {
        let seat = &self.seats[number];
        let pushed = || self.pushed.load(Ordering::Relaxed);
        let (mut is_lookout, mut pushed_before) = (false, pushed());
        loop {
            let mut desk = seat.desk.lock().unwrap();
            seat.is_called.store(false, Ordering::Relaxed);
            let invitation = desk.invitations.pop_front();
            let ticket = (invitation.is_none()
                && self.queued.load(Ordering::Relaxed) > usize::from(dozes))
            .then(|| self.change_tickets(VecDeque::pop_front));
            let duty = (invitation.map(|(job, seats)| (Duty::Help(job), seats)))
                .or(ticket.flatten().map(|ticket| (Duty::Run(ticket), 0..0)));
            seat.is_busy.store(duty.is_some(), Ordering::Relaxed);
            drop(desk);
            if let Some((duty, seats)) = duty {
                if is_lookout {
                    self.has_lookout.store(false, Ordering::Relaxed);
                }
                let invited =
                    if let Duty::Help(job) = &duty { self.invite(job, seats).0 } else { 0 };
                return Some((duty, Start(invited + self.staff().0)));
            } else if self.is_stopped.load(Ordering::Relaxed) {
                return None;
            }

            is_lookout = is_lookout
                || !self.has_lookout.load(Ordering::Relaxed)
                    && !self.has_lookout.swap(true, Ordering::Relaxed);
            let is_beaten = pushed() - pushed_before >= RETRACTIONS_BEFORE_DOZING;
            if (std::mem::take(&mut dozes) || is_beaten) && is_lookout {
                pushed_before = pushed();
                seat.sleep(DOZE, Presence::Awake);
                continue;
            }

            let (pushed_earlier, mut polls) = (pushed(), 0);
            let has_news = || {
                polls += 1;
                seat.is_called.load(Ordering::Relaxed)
                    || is_lookout && polls % POLLS_PER_LOOK == 1 && !self.is_empty()
            };
            if spin_until(2, has_news) || is_lookout && pushed() != pushed_earlier {
                continue;
            }
            if std::mem::take(&mut is_lookout) {
                self.has_lookout.store(false, Ordering::Relaxed);
            }
            fence(Ordering::SeqCst);
            if self.is_empty() {
                if !seat.sleep(LINGER, Presence::Absent) {
                    return None;
                }
                pushed_before = pushed();
            }
        }
    }
}
