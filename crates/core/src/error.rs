//! Errors, and the place where asynchronous ones wait for their handler.

use crate::lifecycle::{self, fork};
use crate::sync::{AtomicUsize, Lock, Ordering};
use crate::{Context, Module, Object, Queue, os};
use falx_hal as hal;
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

/// The result of a call into the runtime.
pub type Result<T> = std::result::Result<T, Error>;

/// The kind of an error, named and numbered as `sycl::errc`.
#[allow(missing_docs, reason = "the specification defines each")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errc {
    Runtime = 1,
    Kernel,
    Accessor,
    NdRange,
    Event,
    KernelArgument,
    Build,
    Invalid,
    MemoryAllocation,
    Platform,
    Profiling,
    FeatureNotSupported,
    KernelNotSupported,
    BackendMismatch,
}

impl Errc {
    /// Makes an error of this kind.
    #[cold]
    pub fn because(self, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            code: self,
            message: message.into(),
            payload: None,
            is_in_destructor: false,
        }))
    }
}

/// Returns an error of the given [`Errc`], with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $code:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Errc::$code.because(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// A failure, with a message that names the cause and, where there is one, the remedy.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    code: Errc,
    message: String,
    payload: Option<Object>,
    is_in_destructor: bool,
}

impl Error {
    /// Wraps what a host task threw.
    pub fn thrown(payload: Object) -> Self {
        let mut error = Errc::Runtime.because("a host task threw an exception");
        error.0.payload = Some(payload);
        error
    }

    /// Its kind.
    pub fn code(&self) -> Errc {
        self.0.code
    }

    /// Its message.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What a host task threw, unless the library that threw it has been unloaded since.
    pub fn payload(&self) -> Option<&Object> {
        self.0.payload.as_ref().filter(|payload| payload.is_usable())
    }

    /// Marks it as that of an endless wait in a destructor, which runs at exit or as a command ends.
    pub(crate) fn in_destructor(mut self) -> Self {
        self.0.is_in_destructor = true;
        self
    }

    /// Whether it is so marked. C++ gets no exception then, which would end the process. Other
    /// callers must not take the wait to have succeeded.
    pub fn is_in_destructor(&self) -> bool {
        self.0.is_in_destructor
    }

    /// Says what was being done when it happened.
    pub(crate) fn during(mut self, activity: fmt::Arguments<'_>) -> Self {
        self.0.message = format!("{activity}: {}", self.0.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

impl From<hal::Error> for Error {
    fn from(error: hal::Error) -> Self {
        let code = match error.kind {
            hal::ErrorKind::OutOfMemory => Errc::MemoryAllocation,
            hal::ErrorKind::Unsupported => Errc::FeatureNotSupported,
            hal::ErrorKind::Build => Errc::Build,
            hal::ErrorKind::LaunchShape => Errc::NdRange,
            hal::ErrorKind::Invalid => Errc::Invalid,
            hal::ErrorKind::Lost | hal::ErrorKind::Other => Errc::Runtime,
        };
        code.because(error.message)
    }
}

/// Gives errors to their handler, in the code of a module.
pub type Deliver = (Box<dyn Fn(AsyncErrors) + Send + Sync>, Option<Module>);

/// Holds a queue's asynchronous errors. Its commands keep it alive after the queue has gone.
///
/// Errors wait here while the program could still ask for them, through the queue or an event. From
/// then on they are delivered as they arise.
pub(crate) struct ErrorSink {
    pub queue: Weak<Queue>,
    pub context: Arc<Context>,
    handler: Option<Object>,
    errors: Lock<Vec<Error>>,
    /// How many references the program has to the queue and its events.
    askers: AtomicUsize,
    deliver: OnceLock<Deliver>,
}

impl ErrorSink {
    pub fn new(queue: Weak<Queue>, context: Arc<Context>, handler: Option<Object>) -> Arc<Self> {
        Arc::new(Self {
            queue,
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
                sink.deliver.get().filter(|_| !lifecycle::has_left_main())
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
