//! A stream as the executor of the queues whose home it is.

use super::{Stream, place};
use crate::device::error::{Error, Result};
use crate::device::{Device, First};
use crate::exec::node::{Node, Nodes};
use crate::exec::{Action, Client, Command, Executor, GUEST, Lease, Work, kernel::KernelRun};
use falx_base::sync::Ordering;
use falx_hal::{self as hal, Priority, native::Handle};

impl<C: Client> Executor<C> for Stream<C> {
    fn device(&self) -> &'static Device {
        self.device
    }

    fn for_queue(&'static self, priority: Priority) -> &'static dyn Executor<C> {
        let stream = self.set.assign(priority);
        // Until then the driver may not have started the device, which takes far longer.
        if self.device.has_had(First::Load) {
            stream.warm_up();
        }
        stream
    }

    fn issues_ahead(&self) -> bool {
        true
    }

    fn prepare(&self, kernel: &mut KernelRun) -> Result<()> {
        kernel.begin_probe(1, || {
            self.device.loading.load(Ordering::Relaxed) == 0 && self.set.is_idle()
        });
        Ok(())
    }

    /// Putting code on a GPU waits for the kernels there, and stops all launches meanwhile. So if there
    /// are any, another thread does it once they have ended.
    fn prerequisite(&self, work: &Work) -> Option<Command<C>> {
        let Action::Kernel(kernel) = &work.action else { return None };
        let program = kernel.to_upload()?;
        let running = Some(self.set.newest()).filter(|running| !running.is_empty())?;
        // If it fails, so does the launch, which says why.
        Some(C::spawn(running, move || _ = program.device.call(|_| program.code.upload())))
    }

    fn schedule(&'static self, command: Command<C>, ready: &mut Nodes<C>) {
        C::run(&command, GUEST, ready);
    }

    fn execute(
        &'static self,
        command: &Command<C>,
        work: Box<Work>,
        after: Nodes<C>,
        _: usize,
        ready: &mut Nodes<C>,
    ) {
        let stream = if command.may_overlap { self.set.choose(self, &after) } else { self };
        stream.issue(command, (work, after), ready);
    }

    fn join(&self, after: &Nodes<C>, work: &mut Work, is_timed: bool) -> Result<Handle> {
        self.follow(after, work, is_timed)
    }

    fn assist(&self, command: &Command<C>, _: bool, ready: &mut Nodes<C>) {
        place(command).inspect(|(stream, position)| stream.wait(*position, ready));
    }

    fn poll(&self, command: &Node<C>, ready: &mut Nodes<C>) {
        place(command).inspect(|(stream, position)| stream.sweep(*position, ready));
    }

    fn hasten(&self, command: &Node<C>) {
        place(command).inspect(|(stream, position)| stream.want(*position));
    }

    fn is_idle(&self) -> bool {
        self.set.is_idle()
    }

    fn blame(&self, error: Error) -> Error {
        self.set.blame(error)
    }

    fn run_blocking(
        &self,
        enqueue: &mut dyn FnMut(&mut dyn hal::Stream) -> hal::Result<()>,
    ) -> Result<()> {
        self.set.run_blocking(enqueue)
    }

    fn expose(&self, call: &mut dyn FnMut(&mut dyn hal::Stream)) -> Result<()> {
        self.device.call(|adapter| {
            let mut issuer = self.issuer();
            self.is_exposed.store(true, Ordering::Relaxed);
            self.flush(&mut issuer);
            let native = self.open(&mut issuer.native, adapter)?;
            if self.flight.lock().timeline.has_uncovered() {
                self.record(native)?;
            }
            call(native);
            Ok(())
        })
    }

    fn adopt(&self, native: Box<dyn hal::Stream>) -> Result<(&'static dyn Executor<C>, Lease)> {
        let (stream, lease) = self.set.adopt(native);
        Ok((stream, lease))
    }

    fn stop(&self) {
        self.set.stop();
    }
}
