//! Executors: they run the commands that are ready, and decide nothing about their order.
//!
//! A device's commands run either on the [`host`]'s threads or in [`stream`]s. The layer above is
//! their [`Client`], which they know only through that trait.

pub mod closure;
pub mod host;
pub mod kernel;
pub mod memory;
pub mod node;
pub mod operation;
pub mod output;
mod replay;
mod staging;
mod state;
pub mod stream;
mod work;

pub(crate) use replay::{Replay, SharedWork};
pub use state::Moment;
pub(crate) use state::{Slot, State};
pub use work::FailureHandler;
pub(crate) use work::{Action, Backing, Bound, NativeTask, Work};

use crate::device::Device;
use crate::device::error::{Errc, Error, Result};
use crate::exec::node::{Node, Nodes};
use falx_hal::{self as hal, Priority, native::Handle};
use kernel::KernelRun;
use std::{ops::Deref, sync::Arc};

/// The number of a thread that is not a worker of the compute pool.
pub const GUEST: usize = usize::MAX;

/// A command of some client's.
pub(crate) type Command<C> = Arc<Node<C>>;

/// What a command carries, and how an executor gives it back.
pub(crate) trait Client:
    Deref<Target = State<Self>> + Sized + Send + Sync + 'static
{
    /// The executor that runs it, if any does.
    fn executor(&self) -> Option<&'static dyn Executor<Self>>;

    /// Runs a ready command unless another thread has claimed it, and adds what that frees to `ready`.
    fn run(command: &Command<Self>, worker: usize, ready: &mut Nodes<Self>);

    /// Finishes a command that has run, and adds what that frees to `ready`.
    fn end(command: &Command<Self>, work: Box<Work>, outcome: Result<()>, ready: &mut Nodes<Self>);

    /// Sends ready commands on their way.
    fn dispatch(ready: Nodes<Self>);

    /// Has `task` run on a thread that may block, once the commands in `after` have finished.
    fn spawn(after: Nodes<Self>, task: impl FnOnce() + Send + 'static) -> Command<Self>;
}

/// Runs commands on one device. Each queue has one, which other queues may share.
///
/// The provided methods suit an executor whose device has no streams.
pub(crate) trait Executor<C: Client>: Sync {
    fn device(&self) -> &'static Device;

    /// The executor for another queue of its device.
    fn for_queue(&'static self, priority: Priority) -> &'static dyn Executor<C>;

    /// Whether the device keeps its commands in order, so that one can be issued as soon as its
    /// predecessors there have been. Issuing never waits for a command.
    fn issues_ahead(&self) -> bool;

    /// Gives a new launch what it needs from the start.
    fn prepare(&self, _kernel: &mut KernelRun) -> Result<()> {
        Ok(())
    }

    /// A command of the executor's own that has to finish before `work` can start.
    fn prerequisite(&self, _work: &Work) -> Option<Command<C>> {
        None
    }

    /// Sees to it that some thread, perhaps this one, calls [`Client::run`] for a ready command.
    fn schedule(&'static self, command: Command<C>, ready: &mut Nodes<C>);

    /// Says that the calling thread is going to run a scheduled command itself.
    fn retract(&self, _command: &Command<C>) {}

    /// Starts a command that this thread has claimed. It follows those in `after`, which are finished
    /// or issued. Some thread calls [`Client::end`] for it in the end.
    fn execute(
        &'static self,
        command: &Command<C>,
        work: Box<Work>,
        after: Nodes<C>,
        worker: usize,
        ready: &mut Nodes<C>,
    );

    /// Readies its stream for the work of a native command that follows `after`, and gives the native
    /// queue. The command is executed once that work is there.
    fn join(&self, _after: &Nodes<C>, _work: &mut Work, _is_timed: bool) -> Result<Handle> {
        Err(no_streams())
    }

    /// Does what a waiting thread can for a command that has started, which may be to block.
    /// `has_news` says that [`State::news`] has changed since the thread last came.
    fn assist(&self, command: &Command<C>, has_news: bool, ready: &mut Nodes<C>);

    /// Ends a command if it turns out to be complete, without blocking.
    fn poll(&self, _command: &Node<C>, _ready: &mut Nodes<C>) {}

    /// Says that something is waiting for a command to finish.
    fn hasten(&self, _command: &Node<C>) {}

    /// Whether freeing something of its device's would wait for no kernel.
    fn is_idle(&self) -> bool {
        true
    }

    /// Names the kernels that may have caused an error of a device that is lost.
    fn blame(&self, error: Error) -> Error {
        error
    }

    /// Gives `enqueue` an idle stream of its own, and waits for what it puts there.
    fn run_blocking(
        &self,
        _enqueue: &mut dyn FnMut(&mut dyn hal::Stream) -> hal::Result<()>,
    ) -> Result<()> {
        Err(no_streams())
    }

    /// Lends its stream to code that may give it to the user.
    fn expose(&self, _call: &mut dyn FnMut(&mut dyn hal::Stream)) -> Result<()> {
        Err(no_streams())
    }

    /// An executor on a stream of the user's, which it uses for as long as the second result lives.
    fn adopt(&self, _stream: Box<dyn hal::Stream>) -> Result<(&'static dyn Executor<C>, Lease)> {
        Err(no_streams())
    }

    /// Has each of its threads end as soon as it is idle.
    fn stop(&self);
}

/// Keeps a stream of the user's in use.
pub(crate) type Lease = Arc<dyn Send + Sync>;

fn no_streams() -> Error {
    Errc::FeatureNotSupported.because("this device has no streams")
}

/// Sends `ready` on its way, but runs a chain of commands that `stay` on this thread. It returns how
/// many it ran.
pub(crate) fn follow<C: Client>(
    mut ready: Nodes<C>,
    worker: usize,
    stays: impl Fn(&C) -> bool,
) -> u64 {
    let mut count = 0;
    loop {
        let own = ready.iter().position(|next| stays(next)).map(|index| ready.remove(index));
        C::dispatch(std::mem::take(&mut ready));
        let Some(command) = own else { return count };
        state::prefetch(&command);
        C::run(&command, worker, &mut ready);
        count += 1;
    }
}
