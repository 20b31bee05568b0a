//! Events.

use crate::error::{excuse, fallible, falx_async_errors, falx_error, guarded, taken};
use crate::falx_event;
use crate::handle::{lend, list, release, retain, share};
use falx_core::command::{Command, Moment, Status};
use std::{mem::MaybeUninit, sync::Arc};

/// Makes a reference for the caller.
pub(crate) fn hand_out(event: Arc<Command>) -> *const falx_event {
    event.note_held();
    Arc::into_raw(event)
}

/// Makes an event that is complete. Every function also takes null as such an event.
#[unsafe(no_mangle)]
pub extern "C" fn falx_event_create() -> *const falx_event {
    guarded(|| Arc::into_raw(Command::finished()))
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_event_retain(event: *const falx_event) {
    // SAFETY: the contract.
    unsafe {
        event.as_ref().inspect(|event| event.note_held());
        retain(event)
    }
}

/// Drops a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_event_release(event: *const falx_event) {
    // SAFETY: the contract.
    unsafe {
        guarded(|| event.as_ref().inspect(|event| event.note_dropped()));
        release(event)
    }
}

/// The back end of the event's queue, as for `falx_platform_backend`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_event_backend(event: Option<&falx_event>) -> u32 {
    // An event without a queue counts as coming from a default one.
    let default = || {
        crate::install();
        falx_core::platform::Selector::default().select().map_or(0, |device| device.backend.index)
    };
    event.and_then(Command::backend).unwrap_or_else(|| guarded(default))
}

/// The event's `info::event_command_status`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_event_status(event: Option<&falx_event>) -> u32 {
    guarded(|| event.map(Command::status)).unwrap_or(Status::Complete) as u32
}

/// Waits for the event's command.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_event_wait(event: *const falx_event) -> Option<Box<falx_error>> {
    guarded(|| {
        fallible(|| {
            // SAFETY: the contract.
            if event.is_null() { Ok(()) } else { unsafe { lend(event) }.wait().or_else(excuse) }
        })
    })
}

/// As `falx_queue_take_errors`, for one queue that has errors among the event's own and those of
/// the events that it depends on. Call it until it gives null.
#[unsafe(no_mangle)]
pub extern "C" fn falx_event_take_errors(
    event: Option<&falx_event>,
) -> Option<Box<falx_async_errors>> {
    taken(|| event?.take_errors())
}

/// Gives the time in nanoseconds of the command's submission (0), start (1) or end (2), and waits
/// until that is known. Without `FALX_QUEUE_PROFILING` it is `errc::invalid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_event_profile(
    event: *const falx_event,
    moment: u32,
    nanoseconds: &mut MaybeUninit<u64>,
) -> Option<Box<falx_error>> {
    let moment = [Moment::Submit, Moment::Start, Moment::End][moment.min(2) as usize];
    fallible(|| {
        // SAFETY: the contract.
        nanoseconds.write(unsafe { share(event) }.unwrap_or_else(Command::finished).time(moment)?);
        Ok(())
    })
}

/// Lists the unfinished events that this one waits for directly, and returns their number, which
/// never grows. Each one written is a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_event_wait_list(
    event: Option<&falx_event>,
    events: *mut *const falx_event,
    capacity: usize,
) -> usize {
    // SAFETY: the contract.
    guarded(|| unsafe {
        list(event.map(Command::wait_list).unwrap_or_default(), hand_out, events, capacity)
    })
}
