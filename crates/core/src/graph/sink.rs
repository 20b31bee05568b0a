//! Where a queue's asynchronous errors wait for their handler.

use super::backlog::Backlog;
use crate::device::context::Context;
use crate::device::error::Error;
use crate::device::module::{Module, Object};
use falx_base::sync::{AtomicUsize, Lock, Ordering};
use falx_base::{fork, os, process};
use std::sync::{Arc, OnceLock, Weak};

/// Gives errors to their handler, in the code of a module.
pub type Deliver = (Box<dyn Fn(AsyncErrors) + Send + Sync>, Option<Module>);

/// Holds a queue's asynchronous errors. Its commands keep it alive after the queue has gone.
///
/// Errors wait here while the program could still ask for them, through the queue or an event. From
/// then on they are delivered as they arise.
pub(crate) struct ErrorSink {
    pub backlog: Weak<Backlog>,
    pub context: Arc<Context>,
    handler: Option<Object>,
    errors: Lock<Vec<Error>>,
    /// How many references the program has to the queue and its events.
    askers: AtomicUsize,
    deliver: OnceLock<Deliver>,
}

impl ErrorSink {
    pub fn new(
        backlog: Weak<Backlog>,
        context: Arc<Context>,
        handler: Option<Object>,
    ) -> Arc<Self> {
        Arc::new(Self {
            backlog,
            context,
            handler,
            errors: Lock::new(Vec::new()),
            askers: AtomicUsize::new(1),
            deliver: OnceLock::new(),
        })
    }

    pub fn report(self: &Arc<Self>, error: Error) {
        self.errors.lock().push(error);
        if self.askers.load(Ordering::SeqCst) == 0 {
            self.deliver_late();
        }
    }

    pub fn take(self: &Arc<Self>) -> Option<AsyncErrors> {
        let errors = std::mem::take(&mut *self.errors.lock());
        (!errors.is_empty()).then(|| AsyncErrors { sink: self.clone(), errors })
    }

    pub fn add_asker(&self) {
        self.askers.fetch_add(1, Ordering::Relaxed);
    }

    pub fn remove_asker(self: &Arc<Self>) {
        if self.askers.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.deliver_late();
        }
    }

    /// Says that the program has let go of the queue.
    pub fn abandon(self: &Arc<Self>, deliver: Option<Deliver>) {
        deliver.into_iter().for_each(|deliver| _ = self.deliver.set(deliver));
        self.remove_asker();
    }

    /// Once `main` has returned, a handler may refer to variables that are gone, and the default one
    /// would change the exit status. The errors are printed then.
    #[cold]
    fn deliver_late(self: &Arc<Self>) {
        let Some(errors) = self.take() else { return };
        fork::outside_locks(move || {
            let (sink, mut left) = (errors.sink.clone(), Some(errors));
            if let Some((deliver, module)) =
                sink.deliver.get().filter(|_| !process::has_left_main())
            {
                Module::call(*module, || left.take().into_iter().for_each(deliver));
            }
            left.iter().flat_map(|left| &left.errors).for_each(print_late);
        });
    }
}

fn print_late(error: &Error) {
    os::warn(format_args!("an error arose after its queue was destroyed: {error}"));
}

impl Drop for ErrorSink {
    fn drop(&mut self) {
        self.errors.get_mut().iter().for_each(print_late);
    }
}

/// Asynchronous errors that have been taken from a queue, for the taker to deliver.
pub struct AsyncErrors {
    sink: Arc<ErrorSink>,
    /// The errors, oldest first.
    pub errors: Vec<Error>,
}

impl AsyncErrors {
    /// The queue's handler, or else its context's.
    pub fn handler(&self) -> Option<&Object> {
        let handlers = self.sink.handler.iter().chain(self.sink.context.handler());
        handlers.into_iter().find(|handler| handler.is_usable())
    }

    /// The context that they arose in.
    pub fn context(&self) -> &Arc<Context> {
        &self.sink.context
    }
}
