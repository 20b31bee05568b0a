//! What users ask of a command through its event.

use super::command::{Command, Commands, Record, Route};
use super::sink::{AsyncErrors, ErrorSink};
use super::{history::Awaited, run, wait::Waiter};
use crate::device::context::Context;
use crate::device::error::{Errc, Error, Result, ensure};
use crate::exec::Moment;
use crate::exec::node::Stage;
use falx_base::{os, sync::Ordering};
use std::sync::{Arc, Weak};
use std::{task::Waker, time::Duration};

/// How far a command has come, numbered as `sycl::info::event_command_status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has not started.
    Submitted,
    /// It has started, or is in a device's stream.
    Running,
    /// It has ended.
    Complete,
}

impl Command {
    /// Makes a command that has already finished.
    pub fn finished() -> Arc<Self> {
        Self::finished_in(None)
    }

    pub(crate) fn finished_in(sink: Option<Arc<ErrorSink>>) -> Arc<Self> {
        let command = Self::new(Record { sink, ..Record::new(Route::Inline) });
        command.finish(&mut Default::default());
        command
    }

    /// Makes the event that stands for a node of a graph.
    pub(crate) fn recorded(
        node: Arc<dyn std::any::Any + Send + Sync>,
        sink: Arc<ErrorSink>,
    ) -> Arc<Self> {
        let command =
            Self::new(Record { node: Some(node), sink: Some(sink), ..Record::new(Route::Inline) });
        command.finish(&mut Default::default());
        command
    }

    /// Fails if it was only recorded to a graph.
    pub fn check_runs(&self) -> Result<()> {
        ensure!(
            self.node.is_none(),
            Invalid,
            "this event stands for a node of a graph, and never runs; use the event of the \
             graph's submission"
        );
        Ok(())
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        if let Route::Executor(executor) = self.route {
            let mut ready = Commands::new();
            executor.poll(self, &mut ready);
            run::dispatch(ready);
        }
        match self.stage() {
            _ if self.is_stale() => Status::Complete,
            Stage::Waiting if self.first.as_ref().is_some_and(|first| first.is_finished()) => {
                Status::Running
            }
            Stage::Waiting | Stage::Ready => Status::Submitted,
            Stage::Running | Stage::Issued => Status::Running,
            Stage::Finished => {
                Awaited::command(self).seen();
                Status::Complete
            }
        }
    }

    /// Waits for it, and helps to run it and what it depends on.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        self.check_runs()?;
        let awaited = Awaited::command(self);
        Waiter::new()
            .wait(self)
            .map(|()| awaited.waited("an event"))
            .map_err(|never| never.explain())
    }

    /// Has a task woken when it finishes. Returns false if there is nothing to wait for.
    pub fn wake_when_finished(&self, waker: &Waker) -> bool {
        let subscribed =
            !self.is_stale() && self.signal().is_some_and(|signal| signal.subscribe(waker));
        self.hasten();
        subscribed
    }

    /// Its queue's context, if it came from a queue.
    pub(crate) fn context(&self) -> Option<&Arc<Context>> {
        Some(&self.sink.as_ref()?.context)
    }

    /// The index of its queue's back end, if it came from a queue.
    pub fn backend(&self) -> Option<u32> {
        Some(self.context()?.devices()[0].backend.index)
    }

    /// Notes a new reference of the program's, through which it could ask for errors.
    pub fn note_held(&self) {
        self.sink.as_ref().inspect(|sink| sink.add_asker());
    }

    /// Notes that such a reference is going.
    pub fn note_dropped(&self) {
        self.sink.as_ref().inspect(|sink| sink.remove_asker());
    }

    /// Makes an error an asynchronous one of its queue.
    pub(crate) fn report(&self, error: Error) {
        match &self.sink {
            Some(sink) => sink.report(error),
            None => os::warn(format_args!("{error}")),
        }
    }

    /// The unfinished commands of queues that it waits for directly.
    pub fn wait_list(&self) -> Vec<Arc<Self>> {
        if self.is_stale() {
            return Vec::new();
        }
        let slot = self.slot.lock();
        slot.after
            .iter()
            .filter(|other| other.sink.is_some() && !other.is_finished())
            .cloned()
            .collect()
    }

    /// Takes the errors of one queue that has any, among its own and those that it depends on.
    pub fn take_errors(&self) -> Option<AsyncErrors> {
        let upstream = self.upstream.iter().filter_map(Weak::upgrade);
        self.sink.clone().into_iter().chain(upstream).find_map(|sink| sink.take())
    }

    /// The time of a moment in nanoseconds. It waits until that is known.
    pub fn time(self: &Arc<Self>, moment: Moment) -> Result<u64> {
        self.check_runs()?;
        if let Some(first) = self.first.as_ref().filter(|_| moment != Moment::End) {
            return first.time(moment);
        }
        let is_hidden = self.history.as_ref().is_some_and(|entry| entry.hides_times);
        let times = self.times.as_ref().filter(|_| !is_hidden).ok_or_else(|| {
            Errc::Invalid.because(
                "this event has no profiling times; make its queue with \
                 `property::queue::enable_profiling`, and finalize a graph with \
                 `property::graph::enable_profiling`",
            )
        })?;
        let is_known = || times[moment as usize].load(Ordering::Acquire) != 0;
        if moment == Moment::Start && matches!(self.route, Route::Task) && !self.is_stale() {
            self.let_start(is_known)?;
        }
        if !is_known() {
            self.wait()?;
        } else if moment == Moment::End {
            Awaited::command(self).seen();
        }
        Ok(times[moment as usize].load(Ordering::Acquire))
    }

    /// Waits for a host task to start, and not to end, because it may be waiting for this thread.
    /// This gives up if the pool has no thread for it, as under the loader's lock on Windows.
    fn let_start(&self, has_started: impl Fn() -> bool) -> Result<()> {
        const LONGEST_PAUSE: Duration = Duration::from_secs(1);
        let after = self.slot.lock().after.clone();
        Waiter::new().wait_all(&after).map_err(|never| never.explain())?;
        let mut pause = Duration::from_micros(10);
        while !has_started() && pause < LONGEST_PAUSE {
            std::thread::sleep(pause);
            pause *= 2;
        }
        Ok(())
    }
}
