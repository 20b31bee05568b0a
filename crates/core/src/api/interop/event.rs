//! Events.

use super::{Class, Handle};
use crate::device::Device;
use crate::device::backend::{Backend, Owned};
use crate::device::context::Context;
use crate::device::error::{Errc, Result};
use crate::device::native::Reference;
use crate::graph::command::Command;
use crate::graph::submit;
use crate::graph::submit::Hold;
use falx_hal as hal;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

/// The longest that a native event's completion goes unnoticed.
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// The native events of a command, which it keeps for as long as it lives.
struct Events {
    references: Arc<[Reference]>,
    /// The device's own event, whose handle an API without reference counts would use again.
    _recorded: Option<Arc<Owned<dyn hal::Event>>>,
}

/// Makes an event that completes when all of the user's native ones have.
pub unsafe fn adopt_events(context: &Arc<Context>, handles: &[Handle]) -> Result<Arc<Command>> {
    let device = context.devices()[0];
    // SAFETY: the contract.
    let adopt = |&handle| unsafe { Reference::new(device, Class::Event, handle) };
    let references = handles.iter().map(adopt).collect::<Result<Arc<[_]>>>()?;
    let hold = Hold::external(context.clone());
    let command = hold.0.clone();
    let events = Events { references: references.clone(), _recorded: None };
    command.native.get_or_init(|| Box::new(events));
    if !references.iter().all(|event| matches!(is_complete(event), Ok(true))) {
        submit::spawn(Default::default(), move || {
            match references.iter().try_for_each(watch) {
                Ok(()) => {}
                // The back end has closed, so what depends on the events must never start.
                Err(_) if falx_base::process::is_exiting() => return std::mem::forget(hold),
                Err(error) => hold.0.report(error),
            }
            drop(references);
            drop(hold);
        });
    }
    Ok(command)
}

fn is_complete(event: &Reference) -> Result<bool> {
    // SAFETY: the reference keeps the event alive.
    event.device.native(|native| unsafe { native.is_complete(event.handle) })
}

/// Polls, because the user may never complete the event, and a wait inside the driver would then
/// keep the back end from closing at exit.
fn watch(event: &Reference) -> Result<()> {
    let mut pause = Duration::from_micros(10);
    while !is_complete(event)? {
        std::thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
    Ok(())
}

/// Native events that complete no sooner than a command of `backend`'s.
pub fn event_handles(backend: &'static Backend, command: &Arc<Command>) -> Result<Vec<Reference>> {
    let device = match command.context() {
        Some(context) => context.working_device(context.devices()[0])?,
        // An event without a queue counts as coming from a default one.
        None => crate::device::selector::Selector::default().select()?,
    };
    device.backend.check_is(backend)?;
    if command.native.get().is_none() {
        let events = stand_for(command, device)?;
        command.native.get_or_init(|| Box::new(events));
    }
    let events = command.native.get().and_then(|events| events.downcast_ref::<Events>());
    let events = events.ok_or_else(|| Errc::Invalid.because("this event has no native one"))?;
    events.references.iter().map(Reference::duplicate).collect()
}

/// The device's own event if the command is in a stream, and otherwise a bare one.
fn stand_for(command: &Arc<Command>, device: &'static Device) -> Result<Events> {
    if let Some(recorded) = crate::exec::stream::event_after(command) {
        let handle = device.native(|native| Ok(native.event(&**recorded)))?;
        // SAFETY: the adapter's event keeps its handle alive.
        let reference = unsafe { Reference::new(device, Class::Event, handle) }?;
        return Ok(Events { references: [reference].into(), _recorded: Some(recorded) });
    }
    let bare = |complete| {
        let handle = device.native(|native| native.bare_event(complete))?;
        Result::Ok(handle.map(|handle| Reference { device, class: Class::Event, handle }))
    };
    let pending = if command.is_finished() { None } else { bare(false)? };
    let references = if let Some(pending) = pending {
        let waker = Waker::from(Arc::new(Completer(pending.duplicate()?)));
        if !command.wake_when_finished(&waker) {
            waker.wake();
        }
        [pending].into()
    } else {
        command.wait()?;
        bare(true)?.into_iter().collect()
    };
    Ok(Events { references, _recorded: None })
}

/// Completes a bare event when it is woken.
struct Completer(Reference);

impl Wake for Completer {
    fn wake(self: Arc<Self>) {
        _ = self.0.device.native(|native| {
            // SAFETY: the reference keeps the event alive.
            unsafe { native.complete(self.0.handle) };
            Ok(())
        });
    }
}
