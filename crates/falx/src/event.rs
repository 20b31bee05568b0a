//! Events: waiting, awaiting and profiling.

use crate::Result;
use crate::error::ensure;
use crate::outcome::Outcome;
use falx_core::command::{Command, Moment, Status};
use std::task::{Context, Poll};
use std::{fmt, pin::Pin, sync::Arc, time::Duration};

/// Stands for a command that has been submitted. Dropping it changes nothing.
///
/// It is also a future, which works with any executor:
///
/// ```
/// # use falx::*;
/// async fn squares(queue: &Queue) -> Result<Vec<usize>> {
///     let mut squares = Buffer::filled(3, 0)?;
///     queue.for_each(3, &mut squares, |i, square| *square = i * i)?.await?;
///     squares.to_vec()
/// }
/// assert_eq!(pollster::block_on(squares(&Queue::new()?))?, [0, 1, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    pub(crate) command: Arc<Command>,
    pub(crate) outcome: Arc<Outcome>,
    pub(crate) is_profiled: bool,
    pub(crate) is_recorded: bool,
}

/// When a command ran, on one clock that all queues share.
///
/// ```
/// # use falx::*;
/// let queue = Queue::builder().profiling().build()?;
/// let profile = queue.for_each(1000, (), |_, ()| ())?.profile()?;
/// assert!(profile.submitted <= profile.started && profile.started <= profile.ended);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    /// When it was submitted.
    pub submitted: Duration,
    /// When it started.
    pub started: Duration,
    /// When it ended.
    pub ended: Duration,
}

impl Profile {
    /// How long it ran.
    ///
    /// ```
    /// # use {falx::*, std::{thread::sleep, time::Duration}};
    /// let queue = Queue::builder().profiling().build()?;
    /// let nap = queue.host_task((), |()| sleep(Duration::from_millis(2)))?;
    /// assert!(nap.profile()?.duration() >= Duration::from_millis(2));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn duration(&self) -> Duration {
        self.ended.saturating_sub(self.started)
    }
}

impl Event {
    /// Waits for the command, and helps to run it.
    ///
    /// # Errors
    ///
    /// The command's own failure, or that which has [poisoned](crate::Buffer#poison) one of its
    /// buffers. [`Queue::wait`](crate::Queue::wait) then does not repeat it.
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::new()?;
    /// let bad = queue.for_each(1, (), |_, ()| panic!())?;
    /// let good = queue.for_each(1, (), |_, ()| ())?;
    /// assert!(good.wait().is_ok() && bad.wait().is_err() && queue.wait().is_ok());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn wait(&self) -> Result<()> {
        self.command.wait()?;
        self.outcome.report()
    }

    /// Whether the command has ended, well or not.
    ///
    /// ```
    /// let event = falx::Queue::new()?.for_each(1, (), |_, ()| ())?;
    /// event.wait()?;
    /// assert!(event.is_complete());
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn is_complete(&self) -> bool {
        self.command.status() == Status::Complete
    }

    /// Waits for the command, and tells when it ran.
    ///
    /// # Errors
    ///
    /// Those of [`Event::wait`], or [`Invalid`](crate::ErrorKind::Invalid) if the queue does not
    /// [profile](crate::QueueBuilder::profiling).
    ///
    /// ```
    /// let queue = falx::Queue::builder().profiling().build()?;
    /// println!("{:?}", queue.for_each(1000, (), |_, ()| ())?.profile()?.duration());
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn profile(&self) -> Result<Profile> {
        ensure!(
            self.is_profiled,
            Invalid,
            "this event has no times; make its queue with `Queue::builder().profiling()`"
        );
        self.wait()?;
        let time = |moment| self.command.time(moment).map(Duration::from_nanos);
        let (submitted, started) = (time(Moment::Submit)?, time(Moment::Start)?);
        Ok(Profile { submitted, started, ended: time(Moment::End)? })
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        match !self.is_complete() && self.command.wake_when_finished(context.waker()) {
            true => Poll::Pending,
            false => Poll::Ready(self.wait()),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("status", &self.command.status()).finish()
    }
}
