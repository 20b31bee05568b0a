//! Finishes what can run, and only that.

use crate::device::backend::Backend;
use crate::graph::backlog;
use crate::graph::command::Command;
use crate::graph::wait::Waiter;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long a drain goes on taking up the commands that host tasks submit during it. A task that
/// always submits itself again would otherwise keep it going for ever.
const FOLLOW_UP_LIMIT: Duration = Duration::from_secs(5);

/// How long [`give_head_start`] waits for the next command to finish.
const STALL_LIMIT: Duration = Duration::from_secs(1);

/// When a drain stops taking up new commands, counted from the end of its first round.
pub enum Patience {
    Never,
    Own(OnceLock<Instant>),
    Shared(&'static OnceLock<Instant>),
}

impl Patience {
    pub fn none() -> Self {
        Self::Never
    }

    pub fn at_unload() -> Self {
        if falx_base::process::is_exiting() { Self::at_exit() } else { Self::Own(OnceLock::new()) }
    }

    /// All the drains of one exit share a limit.
    pub fn at_exit() -> Self {
        static SINCE: OnceLock<Instant> = OnceLock::new();
        Self::Shared(&SINCE)
    }

    fn lasts(&self) -> bool {
        let since = match self {
            Self::Never => return false,
            Self::Own(since) => since,
            Self::Shared(since) => since,
        };
        since.get_or_init(Instant::now).elapsed() < FOLLOW_UP_LIMIT
    }
}

/// Waits for the `wanted` commands, and returns those that can never finish. What other threads of
/// the program submit meanwhile is their own affair.
pub fn drain(patience: Patience, wanted: impl Fn(&Command) -> bool) -> Vec<Arc<Command>> {
    let mut waiter = Waiter::draining();
    let mut stuck = Vec::new();
    let mut round = backlog::unfinished(&wanted);
    loop {
        stuck.extend(round.into_iter().filter(|command| waiter.wait(command).is_err()));
        round = backlog::unfinished(|command| {
            command.is_nested && wanted(command) && !waiter.found_stuck(command)
        });
        if round.is_empty() || !patience.lasts() {
            return stuck;
        }
    }
}

/// Waits for the transfers that queued commands need, such as a host task that reads a GPU's results.
pub fn drain_transfers() {
    let mut waiter = Waiter::draining();
    for transfer in backlog::unfinished(|_| true).iter().flat_map(|next| next.transfers_before()) {
        _ = waiter.wait(&transfer);
    }
}

/// Lets the commands that are under way finish before static destructors take away what they use.
///
/// A command may also be waiting for such a destructor to tell it to stop. So this runs nothing
/// itself, and leaves what is slow to the drain that follows the destructors.
pub fn give_head_start() {
    wait_while_busy(backlog::unfinished(|_| true), STALL_LIMIT);
}

/// Lets the driver of `backend` finish what it has been given, which it may still have to compile.
pub fn let_driver_finish(backend: &Backend) {
    wait_while_busy(backlog::unfinished(|command| command.uses(backend)), FOLLOW_UP_LIMIT);
}

fn wait_while_busy(mut left: Vec<Arc<Command>>, stall_limit: Duration) {
    let start = Instant::now();
    let mut progress = start;
    while left.iter().any(|command| command.is_under_way_elsewhere())
        && progress.elapsed() < stall_limit
        && start.elapsed() < FOLLOW_UP_LIMIT
    {
        std::thread::sleep(
            start.elapsed().clamp(Duration::from_micros(50), Duration::from_millis(10)),
        );
        let before = left.len();
        left.retain(|command| !command.is_finished());
        if left.len() < before {
            progress = Instant::now();
        }
    }
}
