//! Queues, and host tasks.

use crate::algorithms::chain::Spares;
use crate::args::{Args, ForHost, InTask};
use crate::failure::Unreported;
use crate::graph::Recording;
use crate::submission::Submission;
use crate::{Device, Event, Result};
use falx_core::QueueOptions;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// Takes commands for one device. A clone is the same queue, and any thread may use it.
///
/// Commands run side by side unless their buffers order them. Dropping a queue does not wait:
/// what can run is finished before the program ends.
///
/// ```
/// # use falx::*;
/// let queue = Queue::new()?;
/// let mut squares = Buffer::filled(4, 0)?;
/// queue.for_each(4, &mut squares, |i, square| *square = i * i)?;
/// assert_eq!(squares.as_slice()?, [0, 1, 4, 9]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Queue {
    pub(crate) shared: Arc<Shared>,
    /// What every command from this handle waits for.
    pub(crate) after: Vec<Event>,
}

pub(crate) struct Shared {
    pub core: Arc<falx_core::Queue>,
    pub unreported: Arc<Unreported>,
    pub recording: Option<Recording>,
    pub chains: Spares,
    aside: OnceLock<Queue>,
}

/// Makes a [`Queue`] with options.
///
/// ```
/// # use falx::*;
/// let queue = Queue::builder().device(Device::cpu()?).in_order().profiling().build()?;
/// assert_eq!(queue.device().kind(), DeviceKind::Cpu);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct QueueBuilder {
    device: Option<Device>,
    options: QueueOptions,
}

impl QueueBuilder {
    /// Uses this device, not [the best](Device::best).
    ///
    /// ```
    /// # use falx::*;
    /// assert_eq!(Queue::builder().device(Device::cpu()?).build()?.device(), Device::cpu()?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn device(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Has each command wait for the one before.
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::builder().in_order().build()?;
    /// let first = queue.host_task((), |()| ())?;
    /// queue.host_task((), move |()| assert!(first.is_complete()))?.wait()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn in_order(mut self) -> Self {
        self.options.in_order = true;
        self
    }

    /// Has commands record their times, for [`Event::profile`].
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::builder().profiling().build()?;
    /// assert!(queue.for_each(1, (), |_, ()| ())?.profile().is_ok());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn profiling(mut self) -> Self {
        self.options.profiling = true;
        self
    }

    /// Makes the queue.
    ///
    /// ```
    /// falx::Queue::builder().build()?.wait()?;
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn build(self) -> Result<Queue> {
        let device = self.device.map_or_else(Device::best, Ok)?;
        let core = falx_core::Queue::new(None, device.0, self.options, None)?;
        Ok(Shared::queue(core, Arc::default(), None))
    }
}

impl Queue {
    /// Makes a queue on [the best device](Device::best).
    ///
    /// ```
    /// println!("running on {}", falx::Queue::new()?.device());
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Makes a queue on a device.
    ///
    /// ```
    /// # use falx::*;
    /// for device in Device::all()? {
    ///     assert_eq!(Queue::on(device)?.sum(5, (), |i, ()| i)?.wait()?, 10);
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn on(device: Device) -> Result<Self> {
        Self::builder().device(device).build()
    }

    /// Starts to make a queue with options.
    ///
    /// ```
    /// let queue = falx::Queue::builder().in_order().build()?;
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn builder() -> QueueBuilder {
        QueueBuilder::default()
    }

    /// Its device.
    ///
    /// ```
    /// assert!(falx::Queue::new()?.device().compute_units() > 0);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn device(&self) -> Device {
        Device(self.shared.core.device)
    }

    /// The same queue, through which each command also waits for `events`. Buffers need none of this.
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::new()?;
    /// let first = queue.for_each(1000, (), |_, ()| ())?;
    /// queue.after([first.clone()]).host_task((), move |()| assert!(first.is_complete()))?.wait()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn after(&self, events: impl IntoIterator<Item = Event>) -> Self {
        let mut queue = self.clone();
        queue.after.extend(events);
        queue
    }

    /// Waits for the commands that have been submitted so far.
    ///
    /// # Errors
    ///
    /// The first failure among the queue's commands that has not been reported yet.
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::new()?;
    /// queue.for_each(1, (), |_, ()| panic!())?;
    /// assert!(queue.wait().is_err());
    /// assert!(queue.wait().is_ok());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn wait(&self) -> Result<()> {
        self.shared.core.wait()?;
        self.shared.unreported.take()
    }

    /// Runs any code on a thread of the host, in its turn among the commands that use its buffers.
    /// It gets `&[T]` for `&buffer`, and `&mut [T]` for `&mut buffer`. It does not run if one of
    /// them is [poisoned](crate::Buffer#poison).
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::new()?;
    /// let mut numbers = Buffer::from_slice(&[3, 1, 2])?;
    /// queue.host_task(&mut numbers, |numbers| numbers.sort())?;
    /// queue.for_each(3, &mut numbers, |_, number| *number *= 10)?;
    /// assert_eq!(numbers.as_slice()?, [10, 20, 30]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn host_task<A, F>(&self, args: A, task: F) -> Result<Event>
    where
        A: Args<Bound: ForHost>,
        F: FnOnce(InTask<'_, A>) + Send + 'static,
    {
        let mut submission = Submission::on_host(self);
        let bound = args.bind(&mut submission)?;
        // SAFETY: the buffers are this command's for as long as the task runs.
        submission.host_task(bound, |bound| task(unsafe { bound.for_host() }))
    }
}

impl Shared {
    pub fn queue(
        core: Arc<falx_core::Queue>,
        unreported: Arc<Unreported>,
        recording: Option<Recording>,
    ) -> Queue {
        let (chains, aside) = Default::default();
        let shared = Arc::new(Self { core, unreported, recording, chains, aside });
        Queue { shared, after: Vec::new() }
    }

    /// A queue on the same device, for commands of this crate's own that nothing must hold back.
    pub fn aside(&self) -> Result<&Queue> {
        match self.aside.get() {
            Some(queue) => Ok(queue),
            None => Queue::on(Device(self.core.device)).map(|new| self.aside.get_or_init(|| new)),
        }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let QueueOptions { in_order, profiling, .. } = self.shared.core.options;
        let mut queue = f.debug_struct("Queue");
        queue.field("device", &self.device()).field("in_order", &in_order);
        queue.field("profiling", &profiling).finish()
    }
}
