//! Errors.

use super::module::Object;
use falx_hal as hal;
use std::fmt;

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
            return Err($crate::device::error::Errc::$code.because(format!($($message)+)));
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
