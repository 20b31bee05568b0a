//! A queue, as far as ordering and running its commands goes.

use super::executors::{self, Executor};
use super::sink::{AsyncErrors, Deliver, ErrorSink};
use super::{backlog::Backlog, command::Route, history::Awaited, wait::Waiter};
use crate::device::{Device, context::Context, error::Result, module::Object};
use crate::exec::Lease;
use falx_base::sync::{AtomicBool, AtomicU64, Ordering};
use falx_base::{os, process};
use falx_hal::{self as hal, Priority, Stream};
use std::sync::Arc;

/// How a queue behaves.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueueOptions {
    /// Each command waits for the one before.
    pub in_order: bool,
    /// Commands record their times.
    pub profiling: bool,
    /// How its commands rank beside those of other queues.
    pub priority: hal::Priority,
}

/// Takes commands for one device. Dropping it does not wait for them.
pub struct CommandQueue {
    /// Its device.
    pub device: &'static Device,
    /// How it behaves.
    pub options: QueueOptions,
    /// Counts queues from 1.
    pub(crate) number: u64,
    pub(crate) sink: Arc<ErrorSink>,
    pub(crate) executor: Executor,
    /// Whether all its commands go into its executor's own stream.
    is_confined: AtomicBool,
    pub(super) lease: Option<Lease>,
    pub(super) backlog: Arc<Backlog>,
}

impl CommandQueue {
    pub(crate) fn new(
        context: Arc<Context>,
        device: &'static Device,
        options: QueueOptions,
        handler: Option<Object>,
        stream: Option<Box<dyn Stream>>,
    ) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (executor, lease) =
            stream.map(|stream| executors::of(device).adopt(stream)).transpose()?.unzip();
        let backlog = Backlog::registered();
        Ok(Self {
            device,
            options,
            number: COUNT.fetch_add(1, Ordering::Relaxed) + 1,
            sink: ErrorSink::new(Arc::downgrade(&backlog), context, handler),
            executor: executor.unwrap_or_else(|| executors::of(device).for_queue(options.priority)),
            is_confined: AtomicBool::new(
                options.in_order || lease.is_some() || options.priority == Priority::High,
            ),
            lease,
            backlog,
        })
    }

    /// From now on all its commands go into its executor's own stream.
    pub(crate) fn confine(&self) {
        self.is_confined.store(true, Ordering::Relaxed);
    }

    /// Lends its stream, which from now on gets all its commands.
    pub(crate) fn with_stream<R>(&self, mut call: impl FnMut(&mut dyn Stream) -> R) -> Result<R> {
        self.confine();
        let mut result = None;
        self.executor.expose(&mut |stream| result = Some(call(stream)))?;
        Ok(result.expect("the stream has been lent"))
    }

    /// Whether its independent commands may go into different streams.
    pub(super) fn overlaps(&self) -> bool {
        !self.is_confined.load(Ordering::Relaxed)
    }

    /// The way of its kernels.
    pub(crate) fn route(&self) -> Route {
        Route::Executor(self.executor)
    }

    /// Its context.
    pub fn context(&self) -> &Arc<Context> {
        &self.sink.context
    }

    /// Whether every command has finished.
    pub fn is_empty(&self) -> bool {
        let awaited = Awaited::queue(self);
        let is_empty = self.backlog.all(|command| command.is_finished() || command.is_stale());
        is_empty.then(|| awaited.seen()).is_some()
    }

    pub(crate) fn wait(&self) -> Result<()> {
        let (mut waiter, awaited) = (Waiter::new(), Awaited::queue(self));
        let mut follow_ups = self.backlog.follow_ups();
        let mut commands = self.backlog.unfinished(|_| true);
        if self.executor.issues_ahead() {
            // One wait for the newest command covers its whole stream.
            commands.reverse();
            commands.iter().for_each(|command| command.note_bystander());
        }
        let mut outcome = Ok(());
        loop {
            outcome = outcome.and(waiter.wait_all(&commands));
            let before = std::mem::replace(&mut follow_ups, self.backlog.follow_ups());
            if before == follow_ups {
                break;
            }
            commands = self.backlog.unfinished(|command| command.is_follow_up);
        }
        awaited.waited("a queue");
        outcome.map_err(|never| {
            self.backlog.prune(|command| command.is_stale());
            never.explain()
        })
    }

    /// Takes the asynchronous errors that have arisen so far.
    pub fn take_errors(&self) -> Option<AsyncErrors> {
        self.sink.take()
    }

    /// Says that the program's last reference is going, and takes the errors to deliver now. During
    /// exit, those for the default handler are only printed, as it would change the exit status.
    /// Errors that arise later go to `deliver`.
    pub fn abandon(&self, deliver: Option<Deliver>) -> Option<AsyncErrors> {
        let mut errors = self.take_errors();
        let unhandled =
            errors.take_if(|errors| errors.handler().is_none() && process::is_exiting());
        self.sink.abandon(deliver);
        for error in unhandled.iter().flat_map(|unhandled| &unhandled.errors) {
            os::warn(format_args!("asynchronous error: {error}"));
        }
        errors
    }
}

impl Drop for CommandQueue {
    fn drop(&mut self) {
        // Finished commands would keep the handler and the context alive.
        self.backlog.prune(|_| false);
    }
}
