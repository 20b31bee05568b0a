//! The one queue of a device, which takes the operations of all its streams.
//!
//! Barriers cut it into *epochs*. Launches from different streams may share one, and so overlap.
//!
//! A submission costs many times what recording a launch does, so operations that follow each other
//! quickly share a *batch*. Each batch signals the next value of a timeline semaphore.

use crate::{error::Call, lock, memory::Allocation, physical::Physical};
use ash::vk;
use falx_hal::{Error, ErrorKind, Result, now};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// A batch stays open until this long after the submission before it.
const BATCH_NS: u64 = 50_000;
/// How long a wait for a GPU polls. Waking from the driver's own takes tens of microseconds.
const POLL_NS: u64 = 2_000_000;

pub struct Queue {
    api: ash::Device,
    semaphore: vk::Semaphore,
    polls: bool,
    /// The highest value that the semaphore is known to have.
    reached: AtomicU64,
    is_open: AtomicBool,
    state: Mutex<State>,
}

struct State {
    queue: vk::Queue,
    pool: vk::CommandPool,
    open: Option<Batch>,
    /// Oldest first. The last has the value `submitted`.
    running: VecDeque<Batch>,
    spare: Vec<vk::CommandBuffer>,
    submitted: u64,
    /// When the open batch is to be submitted.
    deadline: u64,
    /// That of the latest operation.
    stage: Stage,
    /// How many barriers there have been.
    epoch: u64,
    /// Why the operations of some batch have not run, although their streams have taken them.
    failure: Option<Error>,
}

struct Batch {
    commands: vk::CommandBuffer,
    pipeline: vk::Pipeline,
    kept: Vec<Arc<Allocation>>,
    has_barrier: bool,
}

/// The part of the device that does an operation.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Compute,
    Transfer,
}

impl Stage {
    /// Its flag, and those of its reads and of its writes.
    fn flags(self) -> (vk::PipelineStageFlags, vk::AccessFlags, vk::AccessFlags) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        match self {
            Self::Compute => (Stages::COMPUTE_SHADER, Access::SHADER_READ, Access::SHADER_WRITE),
            Self::Transfer => (Stages::TRANSFER, Access::TRANSFER_READ, Access::TRANSFER_WRITE),
        }
    }
}

/// The right to add to the open batch.
pub struct Recorder<'a> {
    queue: &'a Queue,
    state: MutexGuard<'a, State>,
    pub commands: vk::CommandBuffer,
}

impl Queue {
    pub fn new(physical: &Physical, api: &ash::Device, family: u32) -> Result<Self> {
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let flags = vk::CommandPoolCreateFlags::TRANSIENT
            | vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        // SAFETY: the device was made with a queue of that family, and with timeline semaphores.
        let (queue, semaphore, pool) = unsafe {
            (
                api.get_device_queue(family, 0),
                api.create_semaphore(
                    &vk::SemaphoreCreateInfo::default().push_next(&mut timeline),
                    None,
                ),
                api.create_command_pool(
                    &vk::CommandPoolCreateInfo::default().flags(flags).queue_family_index(family),
                    None,
                ),
            )
        };
        let (open, running, spare, submitted, deadline, epoch, failure) = Default::default();
        let (pool, stage) = (pool.of("vkCreateCommandPool")?, Stage::Compute);
        Ok(Self {
            api: api.clone(),
            semaphore: semaphore.of("vkCreateSemaphore")?,
            polls: physical.properties.device_type != vk::PhysicalDeviceType::CPU,
            reached: AtomicU64::new(0),
            is_open: AtomicBool::new(false),
            state: Mutex::new(State {
                queue,
                pool,
                open,
                running,
                spare,
                submitted,
                deadline,
                stage,
                epoch,
                failure,
            }),
        })
    }

    pub fn record(&self) -> Result<Recorder<'_>> {
        let mut state = lock(&self.state);
        state.failure.clone().map_or(Ok(()), Err)?;
        let commands = match &state.open {
            Some(batch) => batch.commands,
            None => self.begin(&mut state)?,
        };
        Ok(Recorder { queue: self, state, commands })
    }

    fn begin(&self, state: &mut State) -> Result<vk::CommandBuffer> {
        if state.spare.is_empty() && !state.running.is_empty() {
            self.ask()?;
        }
        self.recycle(state);
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(state.pool)
            .command_buffer_count(1);
        // SAFETY: the lock guards the pool and its buffers. A spare one has run, and beginning resets it.
        let commands = unsafe {
            let allocate = || self.api.allocate_command_buffers(&info).map(|new| new[0]);
            let commands =
                state.spare.pop().map_or_else(allocate, Ok).of("vkAllocateCommandBuffers")?;
            let once = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            self.api.begin_command_buffer(commands, &once).of("vkBeginCommandBuffer")?;
            commands
        };
        state.open = Some(Batch {
            commands,
            pipeline: vk::Pipeline::null(),
            kept: Vec::new(),
            has_barrier: false,
        });
        self.is_open.store(true, Ordering::Release);
        Ok(commands)
    }

    /// Lets go of what the batches that have ended hold.
    fn recycle(&self, state: &mut State) {
        let unfinished = state.submitted.saturating_sub(self.reached.load(Ordering::Acquire));
        while state.running.len() as u64 > unfinished {
            state.spare.extend(state.running.pop_front().map(|batch| batch.commands));
        }
    }

    fn submit(&self, state: &mut State) -> Result<()> {
        state.failure.clone().map_or(Ok(()), Err)?;
        let Some(batch) = state.open.take() else { return Ok(()) };
        let both = [Stage::Compute, Stage::Transfer].map(Stage::flags);
        let host = (
            vk::PipelineStageFlags::HOST,
            vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE,
        );
        self.barrier(batch.commands, (both[0].0 | both[1].0, both[0].2 | both[1].2), host);
        let (commands, semaphores, values) =
            ([batch.commands], [self.semaphore], [state.submitted + 1]);
        let mut timeline =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .command_buffers(&commands)
            .signal_semaphores(&semaphores)
            .push_next(&mut timeline);
        // SAFETY: the lock guards the queue and the buffer, and the values rise.
        let outcome = unsafe {
            (self.api.end_command_buffer(batch.commands).of("vkEndCommandBuffer")).and_then(|()| {
                self.api.queue_submit(state.queue, &[info], vk::Fence::null()).of("vkQueueSubmit")
            })
        };
        if let Err(error) = outcome {
            return Err(state.failure.insert(Error { kind: ErrorKind::Lost, ..error }).clone());
        }
        self.is_open.store(false, Ordering::Release);
        state.running.push_back(batch);
        (state.submitted, state.deadline) = (values[0], now() + BATCH_NS);
        Ok(())
    }

    fn barrier(
        &self,
        commands: vk::CommandBuffer,
        before: (vk::PipelineStageFlags, vk::AccessFlags),
        after: (vk::PipelineStageFlags, vk::AccessFlags),
    ) {
        let memory =
            [vk::MemoryBarrier::default().src_access_mask(before.1).dst_access_mask(after.1)];
        // SAFETY: the caller has the lock, and the buffer is being recorded.
        unsafe {
            self.api.cmd_pipeline_barrier(
                commands,
                before.0,
                after.0,
                vk::DependencyFlags::empty(),
                &memory,
                &[],
                &[],
            )
        };
    }

    /// The value that follows all the operations so far.
    pub fn end(&self) -> u64 {
        let state = lock(&self.state);
        state.submitted + u64::from(self.is_open.load(Ordering::Relaxed))
    }

    fn ask(&self) -> Result<u64> {
        // SAFETY: the semaphore is a timeline.
        let value = unsafe { self.api.get_semaphore_counter_value(self.semaphore) }
            .of("vkGetSemaphoreCounterValue")?;
        // Some drivers let go of all who wait in this way.
        let value = Some(value)
            .filter(|&value| value != u64::MAX)
            .ok_or(vk::Result::ERROR_DEVICE_LOST)
            .of("a batch")?;
        Ok(self.reached.fetch_max(value, Ordering::AcqRel).max(value))
    }

    /// Any question also submits the open batch, so that none stays open for long.
    pub fn has_reached(&self, value: u64) -> Result<bool> {
        if self.is_open.load(Ordering::Acquire) {
            self.submit(&mut lock(&self.state))?;
        }
        Ok(self.reached.load(Ordering::Acquire) >= value || self.ask()? >= value)
    }

    pub fn wait(&self, value: u64) -> Result<()> {
        let mut is_done = self.has_reached(value)?;
        let start = now();
        while !is_done && self.polls && now() - start < POLL_NS {
            std::hint::spin_loop();
            is_done = self.ask()? >= value;
        }
        if !is_done {
            let (semaphores, values) = ([self.semaphore], [value]);
            let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
            // SAFETY: the batch that signals the value has been submitted.
            unsafe { self.api.wait_semaphores(&info, u64::MAX) }.of("vkWaitSemaphores")?;
            self.ask()?;
        }
        let mut state = lock(&self.state);
        self.recycle(&mut state);
        // The device may be idle now, so the next operation starts at once.
        state.deadline = 0;
        Ok(())
    }
}

impl Recorder<'_> {
    fn batch(&mut self) -> &mut Batch {
        self.state.open.as_mut().expect("a recorder has opened it")
    }

    /// Makes what comes next, in `stage`, follow all that came before. Each barrier is a link in a chain.
    pub fn follow(&mut self, stage: Stage) {
        let (before, _, written) = std::mem::replace(&mut self.state.stage, stage).flags();
        let (after, reads, writes) = stage.flags();
        self.queue.barrier(self.commands, (before, written), (after, reads | writes));
        self.state.epoch += 1;
        self.batch().has_barrier = true;
    }

    /// Makes the next dispatch follow the operations of `epoch` and of those before. A batch always
    /// starts with a barrier, since the core asks for no order after what it has seen to end.
    pub fn follow_epoch(&mut self, epoch: u64) {
        if epoch >= self.epoch() || self.state.stage != Stage::Compute || !self.batch().has_barrier
        {
            self.follow(Stage::Compute);
        }
    }

    /// That of the latest operation.
    pub fn epoch(&self) -> u64 {
        self.state.epoch
    }

    pub fn bind(&mut self, pipeline: vk::Pipeline) {
        if std::mem::replace(&mut self.batch().pipeline, pipeline) != pipeline {
            // SAFETY: the buffer is being recorded, and the core keeps the program until it has run.
            unsafe {
                self.queue.api.cmd_bind_pipeline(
                    self.commands,
                    vk::PipelineBindPoint::COMPUTE,
                    pipeline,
                )
            };
        }
    }

    /// Keeps some memory until the batch has ended.
    pub fn keep(&mut self, memory: Arc<Allocation>) {
        self.batch().kept.push(memory);
    }

    /// The value that the batch signals.
    pub fn value(&self) -> u64 {
        self.state.submitted + 1
    }

    /// Submits the batch if its time has come.
    pub fn finish(mut self) -> Result<()> {
        if now() >= self.state.deadline { self.queue.submit(&mut self.state) } else { Ok(()) }
    }
}
