//! Starting and stopping. `docs/lifecycle.md` says what users can rely on.
//!
//! The runtime has no static destructors and is never unmapped, so any call is valid at any time.
//! What changes as a process ends is how long the runtime waits, and which back ends still work.
//!

//! | Event | What happens |
//! |---|---|
//! | The main thread's thread-locals end | `precede_lazy_drivers`: let drivers that compile on their own threads finish, within limits |
//! | The handler of the first submission | `give_head_start`: let what is under way finish, within limits |
//! | A back end's exit handler, unless [`driver_handlers`] are held | `close_backend`: drain its devices, bring buffers home, close it |
//! | A library's guard | [`close_unit`]: drain its commands, cancel the rest, unregister it |
//! | The program's guard | [`close_unit`]: drain its commands. It is never unmapped, so it stays |
//! | The last guard that is older than the drivers | `close_drivers`: close the other back ends, and run the handlers that were held |
//! | The runtime's own end | `finish`: drain everything. A runtime that is [`embedded`] in a library then ends its threads |
//! | `fork` | `fork`: the child leaves the parent's threads, commands and drivers behind |

mod drain;
pub mod embedded;
mod environment;
mod wiring;

pub use wiring::install;

use crate::device::{backend::Backend, driver_handlers, module::Module, platform};
use crate::graph::buffer;
use crate::program;
use drain::{Patience, drain};
use falx_base::process::{self, Phase, advance, phase};
use falx_base::sync::{AtomicBool, Lock, Ordering};
use falx_base::{fork, os};
use falx_image::abi::Unit;
use std::{collections::BTreeSet, sync::Once};

/// Set once `exit` has run its handlers, and has come to the program's and libraries' finalizers.
static IS_FINALIZING: AtomicBool = AtomicBool::new(false);
/// The open units of libraries that were loaded before any driver whose handlers are held. Their
/// finalizers come before the driver's, and may use its devices.
static OLDER_UNITS: Lock<BTreeSet<usize>> = Lock::new(BTreeSet::new());

fn is_finalizing() -> bool {
    IS_FINALIZING.load(Ordering::Relaxed)
}

/// Hooks the runtime into the process, once.
fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        fork::watch();
        os::at_end(finish);
        // The loader may have been given a relative path, and the program may change folder.
        program::jit::runtime_folder();
    });
}

/// At the first submission, registers a handler that runs before the destructors of all the static
/// objects that exist by then.
fn note_submission() {
    extern "C" fn handler() {
        process::note_main_has_left();
        if phase() < Phase::Alone {
            program::stop();
            drain::give_head_start();
        }
    }
    os::at_exit(handler);
}

/// Registers a translation unit.
///
/// # Safety
///
/// The unit, its module and its image must stay valid until [`close_unit`] has returned.
pub unsafe fn open_unit(unit: &'static Unit) {
    start();
    program::registry::add(unit);
    let address = std::ptr::from_ref(unit).addr();
    if !platform::backends().iter().any(Backend::works_to_the_end) && !os::is_in_program(address) {
        OLDER_UNITS.lock().insert(address);
    }
}

/// Makes it safe to unmap the program or library of a unit.
///
/// # Safety
///
/// The unit must have been opened.
pub unsafe fn close_unit(unit: &'static Unit) {
    if phase() < Phase::Alone {
        // SAFETY: the caller promises this.
        unsafe { end_unit(unit) };
        let mut older = OLDER_UNITS.lock();
        older.remove(&std::ptr::from_ref(unit).addr());
        let is_last = older.is_empty() && is_finalizing();
        drop(older);
        if is_last {
            close_drivers();
        }
    }
}

unsafe fn end_unit(unit: &'static Unit) {
    // SAFETY: an open unit is valid.
    let Some(module) = (unsafe { Module::of_unit(unit) }) else {
        return program::registry::remove(unit);
    };
    if os::is_in_program(std::ptr::from_ref(unit).addr()) {
        IS_FINALIZING.store(true, Ordering::Relaxed);
        advance(Phase::Exiting);
        drain(Patience::at_exit(), |command| command.module == Some(module));
        // The libraries' finalizers come next. A driver that was opened before `main` has its
        // destructors run by its own finalizer, which is earlier than any handler of that time.
        let closing_early =
            platform::backends().iter().filter(|backend| !backend.works_to_the_end());
        return closing_early.for_each(close_backend);
    }

    drain(Patience::at_unload(), |command| command.module == Some(module));
    buffer::write_back_through(module);
    module.unload(|| {
        // Commands that start from here on skip their action. Those that are running must end.
        for command in drain(Patience::none(), |command| command.belongs_to(module)) {
            command.cancel();
        }
    });
    program::registry::remove(unit);
}

/// The back ends whose handlers have not run yet. Handlers run in reverse order, as this pops.
static HANDLERS: Lock<Vec<&'static Backend>> = Lock::new(Vec::new());

/// Has a back end closed before the destructors that its driver has registered so far.
fn close_at_exit(backend: &'static Backend) {
    extern "C" fn handler() {
        if phase() < Phase::Alone {
            advance(Phase::Exiting);
            let backend = HANDLERS.lock().pop();
            backend.into_iter().for_each(close_backend);
        }
    }
    let mut handlers = HANDLERS.lock();
    handlers.push(backend);
    os::at_exit(handler);
}

/// A driver that compiles on its own threads registers destructors there at any time, so no handler
/// is sure to come before them. Only the end of the exiting thread's thread-locals does.
fn precede_lazy_drivers() {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            let backends = platform::backends().iter();
            let lazy = backends.filter(|backend| {
                backend.compiles_late() && backend.needs_closing() && !backend.works_to_the_end()
            });
            lazy.for_each(drain::let_driver_finish);
        }
    }
    thread_local!(static GUARD: Guard = const { Guard });
    if os::thread_locals_start_exit() {
        _ = GUARD.try_with(|_| ());
    }
}

fn close_backend(backend: &'static Backend) {
    if backend.needs_closing() {
        program::stop();
        drain(Patience::at_exit(), |command| command.uses(backend));
        drain::drain_transfers();
        buffer::bring_home(backend);
        backend.close();
    }
}

fn close_drivers() {
    platform::backends().iter().for_each(close_backend);
    driver_handlers::release();
}

/// Says that a library is being unloaded, or that its turn has come at exit.
pub fn finalize_library(library: usize) {
    if driver_handlers::holds_for(library) {
        // A driver may unload a part of itself at any time, and carries on without it.
        if is_finalizing() && !driver_handlers::is_in_driver() {
            close_drivers();
        }
        driver_handlers::finalize(library);
    }
}

extern "C" fn finish() {
    if phase() < Phase::Alone {
        advance(Phase::Exiting);
        drain(Patience::at_exit(), |_| true);
        program::stop();
        close_drivers();
        embedded::leave();
    }
}
